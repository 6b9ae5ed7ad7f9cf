"""Rows of almost no weight, such as those that have faded for long."""

import numpy as np
import pandas as pd
import pytest
from support import assert_close

import posteriori as po


@pytest.mark.filterwarnings("ignore::posteriori.DataWarning")  # of the rare level and the blanks
@pytest.mark.parametrize("Model", [po.LDA, po.QDA])
@pytest.mark.parametrize("weight", [1e-12, 1e-13, 1e-15])
def test_a_level_and_a_column_that_only_slight_rows_have_change_nothing(Model, weight):
    y, weights = np.arange(80) % 2, np.r_[[weight] * 10, [2] * 70]
    for seed in range(6):
        random = np.random.default_rng(seed)
        X = pd.DataFrame({"a": random.normal(y), "b": random.normal(size=80)})
        X["c"], X["d"] = random.choice(["u", "v"], 80), random.normal(size=80)
        X.loc[:5, "c"], X.loc[10:, "d"] = "w", np.nan
        model = Model(shrinkage=0).fit(X, y, weights)
        without = Model(shrinkage=0).fit(X[10:], y[10:], weights[10:])
        assert np.isfinite(model.predict_proba(X)).all()
        assert_close(model.predict_proba(X[10:]), without.predict_proba(X[10:]), 1e-3)
