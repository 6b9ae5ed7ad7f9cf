"""The look-ups of triples, and of the ranges of a number, against simulations and brute force."""

import numpy as np
import pandas as pd
import pytest
from support import assert_close, assert_same, assert_shapley_values, lockers

import posteriori as po


@pytest.fixture(scope="module", params=[2, 3], ids=["two classes", "three classes"])
def model(request):
    return po.BoostedBayes(depth=3, rounds=40).fit(*lockers(0, 8000, request.param))


def test_a_triple_is_found_whose_cells_have_classes_by_lot(model):
    X, y = lockers(1, 3000, len(model.classes_))
    assert {"hall", "row", "height"} in map(set, model.combinations_)
    assert model.score(X, y) > 0.85


def test_single_values_of_a_number_are_found_in_a_few_rounds():
    """Twenty tables of one cut could tell at most 41 ranges apart, and the code has 200."""
    random = np.random.default_rng(0)
    codes, is_risky = random.integers(200, size=4000), random.random(200) < 0.5
    y = random.random(4000) < np.where(is_risky[codes], 0.9, 0.1)
    model = po.BoostedBayes(depth=1, rounds=20).fit(pd.DataFrame({"code": codes * 1.5}), y)
    assert (model.predict(pd.DataFrame({"code": np.arange(200) * 1.5})) == is_risky).mean() > 0.98


def test_a_smooth_effect_gets_no_look_up():
    random = np.random.default_rng(0)
    x = random.normal(size=4000)
    model = po.BoostedBayes(depth=1, rounds=5).fit(x[:, None], x > random.logistic(size=4000))
    curve = model.predict_proba(np.linspace(-3, 3, 500)[:, None])[:, 1]
    assert np.count_nonzero(np.diff(curve)) <= 10  # each cut has two ends


def test_reasons_are_the_shapley_values_of_the_columns(model):
    X = lockers(1, 12, len(model.classes_))[0]
    X.loc[[0, 1], "height"], X.loc[[1, 2], "hall"], X.loc[3, "row"] = np.nan, None, "unseen"
    X.loc[4, "code"], X.loc[5, "height"] = np.nan, 1000
    assert_shapley_values(model, X)


def test_a_saved_model_gives_the_same_answers(model, tmp_path):
    X = lockers(1, 500, len(model.classes_))[0]
    model.save(tmp_path / "m")
    assert_same(po.load(tmp_path / "m"), model, X.mask(np.eye(*X.shape, dtype=bool)), 0)


def test_a_depth_of_one_stays_additive():
    X, y = lockers(0, 8000, 2)
    model = po.BoostedBayes(depth=1, rounds=40).fit(X, y)
    a, b = X[:200], X[200:400].reset_index(drop=True)

    def odds(rows):
        return np.diff(model.predict_log_proba(rows))

    for column in X:
        swapped = odds(a.assign(**{column: b[column]})) + odds(b.assign(**{column: a[column]}))
        assert_close(swapped, odds(a) + odds(b))


@pytest.mark.parametrize("column", ["height", "code"])
def test_no_look_up_gets_around_monotone(column):
    X, y = lockers(0, 8000, 2)
    model = po.BoostedBayes(depth=3, rounds=40, monotone={column: "rising"}).fit(X, y)
    values = np.unique(X[column])
    grid = X.iloc[np.repeat(np.arange(30), len(values))].assign(**{column: np.tile(values, 30)})
    assert np.diff(model.predict_proba(grid)[:, 1].reshape(30, -1)).min() >= -1e-12
