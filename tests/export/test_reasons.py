"""Reasons in SQL are those of Python, to the letter."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import posteriori as po

COSTS = {("bad", "good"): 4}
ODD = 'it\'s {a} "b" \\ 100% ?'


@cache
def loans(n_classes, n_rows=600):
    random = np.random.default_rng(n_classes)
    k = random.choice(n_classes, n_rows, p=[[0.25, 0.75], [0.2, 0.5, 0.3]][n_classes - 2])
    income = random.normal(30 + 6 * k, 8)
    X = pd.DataFrame(
        {
            "income": income,
            "debt": (random.normal(9 - 2 * k, 3) + income / 5).round(1),
            "late": random.poisson(2 - 0.7 * k),
            ODD: np.array(["rent", ODD, "=own", "x"])[np.minimum(random.poisson(0.6 + k / 2), 3)],
            "opened": pd.Timestamp("2020-01-01")
            + pd.to_timedelta((random.normal(40 + 9 * k, 20) * 4).round() * 6, unit="h"),
        }
    )
    for column in "income", ODD:
        X[column] = X[column].mask(random.random(n_rows) < 0.25 - 0.1 * k)
    return X, np.array(["bad", "good", "so-so"])[k]


def applications(X, other_blanks=True):
    rows = X[:60].copy()
    rows.loc[0, ODD], rows.loc[1, "opened"] = "boat", pd.Timestamp("2031-05-06")
    if other_blanks:
        rows.loc[2:9, "debt"] = rows.loc[6:14, "late"] = rows.loc[15] = None
    return rows


def as_lists(table):
    reasons = table.filter(like="reason_").astype(object)
    return reasons.where(reasons.notna(), None).to_numpy().tolist()


def assert_same_reasons(in_database, model, rows, **options):
    found = in_database(model, rows, options={"reasons": 3, **options})
    expected = as_lists(model.reasons(rows, 3, **options))
    assert found.prediction.tolist() == model.predict(rows).tolist()
    assert as_lists(found) == expected
    assert sum(reasons[0] is not None for reasons in expected) > len(rows) / 2


OPTIONS = {"costs": COSTS, "blanks": "evidence"}
MODELS = {
    "nb": po.NaiveBayes(**OPTIONS),
    "nb of kernels": po.NaiveBayes(numeric="kernel", priors="uniform"),
    "nb of bins": po.NaiveBayes(numeric="bins", max_features=3, **OPTIONS),
    "lda": po.LDA(**OPTIONS),
    "additive": po.FlexibleDA(basis="additive", n_basis=8, **OPTIONS),
    "tan": po.TAN(bins=3, **OPTIONS),
    "boosted": po.BoostedBayes(depth=1, rounds=30, costs=COSTS),
    "boosted deeper": po.BoostedBayes(depth=3, rounds=8, costs=COSTS),
    "tuned": po.Tuned(po.NaiveBayes(**OPTIONS), cv=2),
    "calibrated": po.Calibrated(po.NaiveBayes(**OPTIONS), cv=2),
    "isotonic": po.Calibrated(po.LDA(**OPTIONS), "isotonic", cv=2),
    "auto": po.AutoBayes(members=["nb", "tan"], cv=2, costs=COSTS),
}


@cache
def fitted(name, n_classes):
    return clone(MODELS[name]).fit(*loans(n_classes))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.filterwarnings("ignore::posteriori.DataWarning")
def test_a_sum_of_terms_gives_the_reasons_of_python(in_database, name, n_classes):
    model = fitted(name, n_classes)
    rows = applications(loans(n_classes)[0], name not in ("lda", "additive", "isotonic"))
    assert_same_reasons(in_database, model, rows)
