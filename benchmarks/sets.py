"""`Conformal` on tables whose target is the column `class`: its sets, and how it finds strangers.

python benchmarks/sets.py coverage TABLE...   # each row is tested once, in five folds
python benchmarks/sets.py strangers TABLE...  # each class in turn is left out of training
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold

import posteriori as po

FLAGGED = 0.05


def read(path: Path) -> tuple[pd.DataFrame, Any]:
    table = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
    return table.drop(columns="class"), table["class"].to_numpy()


def fits(model: Any, X: pd.DataFrame, y: Any) -> Iterator[tuple[Any, Any]]:
    """Each split's model, and the rows that it has not seen."""
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        yield model.fit(X.iloc[train], y[train]), test


def coverage(model: Any, path: Path) -> None:
    X, y = read(path)
    classes, truth, sizes = np.unique(y, return_inverse=True, return_counts=True)
    sets, typicality = np.zeros((len(y), len(classes)), bool), np.empty(len(y))
    for fitted, test in fits(model, X, y):
        sets[np.ix_(test, np.isin(classes, fitted.classes_))] = fitted.predict_set(X.iloc[test])
        typicality[test] = fitted.typicality(X.iloc[test])
    n_covered = np.bincount(truth, sets[np.arange(len(y)), truth])
    shares = n_covered / sizes
    by_class = ", ".join(f"{share:.3f}" for share in shares)
    if len(classes) > 4:
        by_class = f"{shares.min():.3f} to {shares.max():.3f}, mean {shares.mean():.3f}"
    print(
        f"| {path.stem} | {len(y):,} | {len(classes)} | {by_class} | {sets.sum(axis=1).mean():.2f} "
        f"| {(~sets.any(axis=1)).mean():.1%} | {(typicality < FLAGGED).mean():.1%} |",
        flush=True,
    )


def strangers(model: Any, path: Path) -> None:
    X, y = read(path)
    for label in np.unique(y):
        known, unknown = X[y != label], X[y == label]
        genuine, strange, empty = [], [], []
        for fitted, test in fits(model, known, y[y != label]):
            genuine += fitted.typicality(known.iloc[test]).tolist()
            strange += fitted.typicality(unknown).tolist()
            empty += (~fitted.predict_set(unknown).any(axis=1)).tolist()
        print(
            f"| {path.stem} | {label} | {np.less(strange, FLAGGED).mean():.1%} "
            f"| {np.median(strange):.1g} | {np.mean(empty):.1%} "
            f"| {np.less(genuine, FLAGGED).mean():.1%} |",
            flush=True,
        )


HEADERS = {
    "coverage": "Table | Rows | Classes | Coverage by class | Mean size | Empty | Flagged",
    "strangers": "Table | Left out | Flagged | Median typicality | Empty sets | Genuine flagged",
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=HEADERS)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--model", default="LDA", help="the name of its class")
    parser.add_argument("--level", default=0.9, type=float)
    given = parser.parse_args()
    warnings.simplefilter("ignore", po.DataWarning)
    conformal = po.Conformal(getattr(po, given.model)(), given.level)
    print(f"| {HEADERS[given.measure]} |")
    for table in given.tables:
        (coverage if given.measure == "coverage" else strangers)(conformal, table)
