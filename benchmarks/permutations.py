"""Whether `permutation_test` gives a uniform p on noise, and its processor time.

    python benchmarks/permutations.py uniform [RUNS]
    python benchmarks/permutations.py time

Each run on noise takes 19 permutations, so p should be at most 0.05 in 5% of the runs, and at most
0.5 in half of them. The times are beside those of scikit-learn's `permutation_test_score`.
"""

import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import StratifiedKFold, permutation_test_score

import posteriori as po

ROWS = np.arange(40)
# The model, the number of columns, the labels, the groups, and the row that each one is a copy of.
DESIGNS = {
    "wide LDA": (po.LDA(), 600, ROWS % 2, None, ROWS),
    "groups with one label each": (po.LDA(), 600, ROWS // 4 % 2, ROWS // 4, ROWS),
    "pairs with both labels": (po.LDA(), 600, ROWS % 2, ROWS // 2, ROWS),
    "an oversampled class": (po.LDA(), 10, ROWS < 20, None, np.where(ROWS < 20, ROWS % 5, ROWS)),
    "5 of 200 columns selected": (po.GaussianNB(max_features=5), 200, ROWS % 2, None, ROWS),
}


def uniformity(n_runs: int) -> None:
    for name, (model, width, y, groups, originals) in DESIGNS.items():
        random, p_values = np.random.default_rng(0), []
        for _ in range(n_runs):
            X = random.normal(size=(len(y), width))[originals]
            if groups is not None:
                X += random.normal(size=X.shape)[groups]
            test = po.permutation_test(
                model, X, y, 19, 3, groups, scoring="log_loss", random_state=random
            )
            p_values.append(test.p)
        shares = (f"{np.mean(np.array(p_values) <= p):.1%} up to {p}" for p in (0.05, 0.2, 0.5))
        print(name, *shares, sep=", ", flush=True)


def seconds_for_each(test: Callable[[int], Any], n: int) -> float:
    test(1)  # compiles
    start = time.process_time()
    test(n)
    return (time.process_time() - start) / n


def scikit_learn(X: np.ndarray, y: np.ndarray, n: int) -> Any:
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    return permutation_test_score(LinearDiscriminantAnalysis(), X, y, cv=folds, n_permutations=n)


def refits(X: np.ndarray, y: np.ndarray, n: int) -> Any:
    random = np.random.default_rng(0)
    return [po.cross_validate(po.LDA(), X, random.permutation(y)) for _ in range(n)]


def times() -> None:
    for shape in (72, 7000), (500, 20):
        X, y = np.random.default_rng(0).normal(size=shape), np.arange(shape[0]) % 2
        for name, test, n in [
            ("permutation_test", partial(po.permutation_test, po.LDA(), X, y), 199),
            ("cross_validate in a loop", partial(refits, X, y), 19),
            ("scikit-learn", partial(scikit_learn, X, y), 19),
        ]:
            print(shape, name, f"{1000 * seconds_for_each(test, n):.0f} ms", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", po.DataWarning)
    if sys.argv[1] == "time":
        times()
    else:
        uniformity(int(sys.argv[2]) if sys.argv[2:] else 200)
