"""`monotone` holds a column's effect to its shape, whatever the other columns are."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import posteriori as po

GRID = np.linspace(-4, 4, 400)
ROUNDING = 1e-9


def table(seed, n_rows=3000, direction=1):
    """No effect is quite monotone, and `up` has blanks."""
    random = np.random.default_rng(seed)
    up, down, hill, free = random.normal(size=(4, n_rows))
    log_odds = direction * up + np.sin(4 * up) + up * free - down + np.cos(3 * down) - 2 * abs(hill)
    up[random.random(n_rows) < 0.1] = np.nan
    X = pd.DataFrame({"up": up, "down": down, "hill": hill, "free": free})
    X["shop"] = random.choice(["a", "b", "c"], n_rows)
    return X, log_odds + (X.shop == "a") + 1.5 + random.logistic(size=n_rows) > 0


def steps(model, column):
    """Rows x the steps along the grid. A third of the other cells are blank."""
    rows = table(9, 40)[0]
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.3)
    dense = rows.loc[rows.index.repeat(len(GRID))].assign(**{column: np.tile(GRID, len(rows))})
    return np.diff(logit(model.predict_proba(dense)[:, 1]).reshape(len(rows), -1))


def assert_moves(steps, sign):
    assert (sign * steps).min() > -ROUNDING
    assert (sign * steps).sum(axis=1).mean() > 1


def test_the_shapes_hold_in_a_fit_and_in_an_update_that_speaks_against_them():
    shapes = {"up": "rising", "down": "falling"}
    model = po.BoostedBayes(monotone=shapes).fit(*table(0))
    assert model.shapes_ == shapes
    assert steps(model, "hill").min() < -0.1 < 0.1 < steps(model, "hill").max()
    X, y = table(1, direction=-1)
    updated = po.BoostedBayes(monotone=shapes).fit(*table(0)).partial_fit(X, y & (X.free > -1))
    assert abs(steps(updated, "free") - steps(model, "free")).max() > 0.5
    for each in model, updated:
        assert_moves(steps(each, "up"), 1)
        assert_moves(steps(each, "down"), -1)


def test_auto_finds_each_shape_with_its_turn():
    X, y = table(0)
    model = po.BoostedBayes(monotone="auto").fit(X, y)
    words = model.shapes_["hill"].replace(",", "").split()
    turn = float(words.pop(3))
    assert (" ".join(words), model.shapes_["down"]) == ("rising up to then falling", "falling")
    assert abs(turn) < 0.4
    assert_moves(steps(model, "hill")[:, GRID[1:] < turn], 1)
    assert_moves(steps(model, "hill")[:, GRID[:-1] > turn], -1)
    assert_moves(steps(model, "down"), -1)


@pytest.mark.parametrize(
    ("monotone", "n_classes", "message"),
    [
        ({"shop": "rising"}, 2, "'shop', which is not numeric"),
        ({"upp": "rising"}, 2, "names the column 'upp'"),
        ({"up": "up"}, 2, "'rising', 'falling' or 'auto'"),
        ("auto", 3, "needs two classes"),
    ],
)
def test_what_is_refused(monotone, n_classes, message):
    with pytest.raises(ValueError, match=message):
        po.BoostedBayes(monotone=monotone).fit(table(0, 60)[0], np.arange(60) % n_classes)
