"""The reasons, importances and effects of `BoostedBayes`, against their definitions."""

import notices
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from support import assert_close, assert_explains, assert_shapley_values, knowing

import posteriori as po


def test_reasons_are_the_shapley_values_of_the_columns(shops):
    model, X = shops.model, shops.X[:12].copy()
    X.loc[[0, 1], "x"], X.loc[[1, 2], "shop"], X.loc[3, "item"] = np.nan, None, "unseen"
    assert_shapley_values(model, X)


@notices.may_give(notices.BEYOND)
def test_a_date_to_come_is_named_among_the_reasons(shops):
    X = shops.X[:5].assign(day=pd.Timestamp("2031-03-08 15:00"))
    assert_explains(shops.model, X)
    lines = shops.model.explain(X).query("feature == 'day'")
    assert set(lines.value) == {"2031-03-08 15:00:00"}
    assert (lines.contribution != 0).all()


def test_a_learned_blank_is_a_reason():
    random = np.random.default_rng(0)
    X, y = pd.DataFrame({"x": random.normal(size=600)}), random.random(600) < 0.3
    X.loc[y & (random.random(600) < 0.6), "x"] = np.nan
    lines = po.BoostedBayes().fit(X, y).explain(X[X.x.isna()][:1]).set_index("feature")
    assert lines.value["x"] == "(blank)"
    assert lines.contribution["x"] > 2


def test_importances_are_the_spread_from_swapping_a_column(shops):
    model, X, spreads = shops.model, shops.X, []
    for column in X:
        swapped = X.assign(**{column: np.roll(X[column].to_numpy(), 1)})
        changes = model.predict_log_proba(swapped) - model.predict_log_proba(X)
        changes -= (changes @ model.priors_)[:, None]
        spreads.append(np.sqrt((changes**2 @ model.priors_).mean()))
    assert_close(model.feature_importances_, np.divide(spreads, sum(spreads)), 0.03)  # sampling


@pytest.mark.parametrize("other", [None, "shop"])
def test_the_effect_is_the_answer_when_nothing_else_is_known(shops, other):
    ax = po.plot.effect(shops.model, "x", other, label="p", ax=Figure().subplots())
    curve = max(ax.lines, key=lambda line: len(line.get_xdata()))
    level = other and ax.get_legend().get_texts()[0].get_text()
    x, drawn = curve.get_data()
    rows = shops.X.iloc[[0] * len(x)].assign(x=x, shop=level)
    assert_close(drawn, shops.model.predict_proba(knowing(rows, ["x", other]))[:, 0])
