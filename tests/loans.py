"""Made-up loans whose true risk is known, for the tests of scorecards."""

from functools import lru_cache

import numpy as np
import pandas as pd
from scipy.special import expit

PURPOSES = {"car": 0, "Home": 0, "study": 0.7, "boat": 0.7, "small business": -0.8}


def loans(seed=0, n_rows=6000):
    """The table with its target `risk`, and each row's probability of "bad"."""
    table, risks = _loans(seed, n_rows)
    return table.copy(), risks.copy()


@lru_cache(8)
def _loans(seed, n_rows):
    random = np.random.default_rng(seed)
    income = random.lognormal(10, 0.6, n_rows).round()
    age = random.integers(18, 80, n_rows)
    late = np.where(random.random(n_rows) < 0.02, 98, random.poisson(0.5, n_rows))
    debt = np.where(random.random(n_rows) < 0.1, np.nan, random.beta(2, 3, n_rows).round(1))
    purpose = random.choice(list(PURPOSES), n_rows).astype(object)
    is_owner = random.random(n_rows) < 0.4
    log_odds = (
        -2.6
        - 0.9 * (np.log(income) - 10)
        + ((age - 48) / 25) ** 2
        + np.where(late == 98, -1, 0.7 * np.minimum(late, 3))
        + np.nan_to_num(2.5 * (debt - 0.4), nan=1)
        + [PURPOSES[each] for each in purpose]
        - 0.6 * is_owner
    )
    purpose[random.random(n_rows) < 0.03] = None
    table = pd.DataFrame(
        {
            "income": income,
            "age": age,
            "late": late,
            "debt": debt,
            "purpose": purpose,
            "owner": np.where(is_owner, "yes", "no"),
            "noise": random.normal(size=n_rows),
            "risk": np.where(random.random(n_rows) < expit(log_odds), "bad", "good"),
        }
    )
    return table, expit(log_odds)
