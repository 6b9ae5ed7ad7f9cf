"""`Scorecard` and optbinning's scorecard, on Parquet tables with a target `class` of two values.

A table is split 70 to 30, stratified, and up to 100,000 training and 50,000 test rows are kept.
Both run at their defaults. optbinning is told which columns are categories, and gives blanks their
own weight of evidence. It needs the package optbinning.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import optbinning
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from timing import best_time, print_header, print_line, versions

import posteriori as po


def fit_ours(X: pd.DataFrame, y: Any) -> Any:
    return po.Scorecard().fit(X, y)


def fit_peer(X: pd.DataFrame, y: Any) -> Any:
    categories = X.select_dtypes(exclude=["number", "bool"]).columns.tolist()
    binning = optbinning.BinningProcess(list(X.columns), categorical_variables=categories)
    card = optbinning.Scorecard(binning, LogisticRegression(max_iter=1000))
    return card.fit(X, y, metric_missing="empirical")


def measure(table: pd.DataFrame, n_splits: int) -> list[float]:
    """The mean Gini of each, the seconds of each to fit and predict, and our columns."""
    X, y = table.drop(columns="class"), np.unique(table["class"], return_inverse=True)[1]
    ginis, seconds, n_columns = [], [], []
    for seed in range(n_splits):
        train, test = train_test_split(range(len(y)), test_size=0.3, random_state=seed, stratify=y)
        train, test = train[:100_000], test[:50_000]
        rows = X.iloc[train], y[train], X.iloc[test]
        for fit in fit_ours, fit_peer:
            ginis.append(2 * roc_auc_score(y[test], risks(fit, *rows)) - 1)
            if not seed:
                seconds.append(best_time(partial(risks, fit, *rows), 1))
        n_columns.append(len(fit_ours(*rows[:2]).weights_))
    return [np.mean(ginis[::2]), np.mean(ginis[1::2]), *seconds, np.mean(n_columns)]


def risks(fit: Any, learned: pd.DataFrame, y: Any, tested: pd.DataFrame) -> Any:
    return fit(learned, y).predict_proba(tested)[:, 1]


def main(paths: list[Path], n_splits: int) -> None:
    warnings.simplefilter("ignore")
    print(f"{versions()}, optbinning {optbinning.__version__}")
    print_header("Table", "Columns kept", "Gini", "optbinning's", "Seconds", "Times as fast")
    results = []
    for path in paths:
        table = pd.read_parquet(path)
        results.append(measure(table, n_splits))
        print_result(path.stem, f"{results[-1][4]:.0f} of {table.shape[1] - 1}", *results[-1][:4])
    print_result("Mean", "", *np.mean(results, axis=0)[:4])


def print_result(
    name: str, kept: str, gini: float, theirs: float, seconds: float, their_seconds: float
) -> None:
    print_line(
        [
            name,
            kept,
            f"{gini:.3f}",
            f"{theirs:.3f}",
            f"{seconds:.2f}",
            f"{their_seconds / seconds:.1f}",
        ]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--splits", type=int, default=1, help="to average the Gini over")
    arguments = parser.parse_args()
    main(arguments.tables, arguments.splits)
