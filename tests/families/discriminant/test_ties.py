"""Blanks in columns that are tied to others, as a total is to its parts or a make to its models."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import posteriori as po
from posteriori.families.discriminant.factors import Whitened


def cars(seed, n_rows=400):
    random = np.random.default_rng(seed)
    y = random.integers(3, size=n_rows)
    model = (random.integers(7, size=n_rows) + y * (random.random(n_rows) < 0.5)) % 8
    parts = random.normal(size=(3, n_rows)) + y * random.normal(size=(3, 1))
    table = pd.DataFrame(parts.T, columns=["a", "b", "free"]).assign(
        total=parts[0] + 2 * parts[1],
        twin=-3 * parts[0],
        model=[f"model {i}" for i in model],
        make=[f"make {i // 3}" for i in model],
    )
    return table, y


def with_blanks(table, seed):
    return table.mask(np.random.default_rng(seed).random(table.shape) < 0.3)


def by_the_formula(table, y, row):
    """LDA of the columns that the row has filled, with a pseudo-inverse."""
    features = pd.get_dummies(pd.concat([table, row]).dropna(axis=1), dtype=float).to_numpy()
    X, x = features[:-1], features[-1]
    means = np.array([X[y == k].mean(axis=0) for k in range(3)])
    covariance = (X - means[y]).T @ (X - means[y]) / (len(y) - 3)
    distances = ((x - means) @ np.linalg.pinv(covariance, 1e-10) * (x - means)).sum(axis=1)
    return softmax(np.log(np.bincount(y)) - distances / 2)


@pytest.mark.parametrize("seed", range(3))
def test_a_row_is_scored_by_its_filled_columns(seed):
    table, y = cars(seed)
    rows = with_blanks(table[:40], seed)
    found = po.LDA(shrinkage=0).fit(table, y).predict_proba(rows)
    expected = [by_the_formula(table, y, rows[i : i + 1]) for i in range(len(rows))]
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_a_row_gets_the_same_bits_alone():
    table, y = cars(0)
    model, rows = po.LDA(shrinkage=0).fit(table, y), with_blanks(table[:40], 0)
    alone = [model.predict_proba(rows[i : i + 1])[0] for i in range(len(rows))]
    np.testing.assert_array_equal(alone, model.predict_proba(rows))


def test_the_reasons_add_up_to_the_log_odds():
    table, y = cars(1)
    model, rows = po.LDA(shrinkage=0).fit(table, y), with_blanks(table[:40], 1)
    logs = np.sort(model.predict_log_proba(rows), axis=1)
    sums = model.explain(rows).groupby("row")["contribution"].sum()
    np.testing.assert_allclose(sums, logs[:, -1] - logs[:, -2], atol=1e-9)


def test_a_blank_or_a_new_level_does_not_factor_the_covariance_again(monkeypatch):
    """With thousands of levels, that takes seconds for each pattern of blanks."""
    table, y = cars(2)
    model, calls, restrict = po.LDA(shrinkage=0).fit(table, y), [], Whitened.restrict
    monkeypatch.setattr(Whitened, "restrict", lambda *given: calls.append(1) or restrict(*given))
    rows = table[:9].assign(model="a new one", total=np.nan)
    model.explain(rows)
    model.predict_proba(rows)
    assert not calls
