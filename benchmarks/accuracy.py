"""`AutoBayes` and its peers on a folder of CSV tables, each with its target in the column `class`.

A table is split 70 to 30, stratified, three times if it has under 1,500 rows and otherwise once.
Peers run at their defaults on one-hot columns, and one that is not installed is skipped.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.model_selection import StratifiedShuffleSplit

import posteriori as po


def catboost() -> Any:
    from catboost import CatBoostClassifier

    return CatBoostClassifier(verbose=0, allow_writing_files=False)


MODELS: dict[str, Callable[[], Any]] = {
    "AutoBayes": po.AutoBayes,
    "CatBoost": catboost,
    "HistGradientBoosting": lambda: HistGradientBoostingClassifier(random_state=0),
    "RandomForest": lambda: RandomForestClassifier(random_state=0, n_jobs=-1),
}


def measure(name: str, table: pd.DataFrame, target: str) -> tuple[float, float, float]:
    """Mean accuracy and log-loss, and the seconds of all fits and predictions."""
    X, y = table.drop(columns=target), np.unique(table[target], return_inverse=True)[1]
    if name != "AutoBayes":
        X = pd.DataFrame(pd.get_dummies(X).to_numpy(float))
    splits = StratifiedShuffleSplit(3 if len(y) < 1500 else 1, test_size=0.3, random_state=0)
    results = []
    for train, test in splits.split(X, y):
        start = time.perf_counter()
        proba = MODELS[name]().fit(X.iloc[train], y[train]).predict_proba(X.iloc[test])
        seconds, right = time.perf_counter() - start, proba[np.arange(len(test)), y[test]]
        results.append(
            [
                np.mean(proba.argmax(axis=1) == y[test]),
                -np.log(np.maximum(right, 1e-15)).mean(),
                seconds,
            ]
        )
    accuracy, loss, seconds = np.mean(results, axis=0)
    return accuracy, loss, seconds * len(results)


def main(paths: list[Path], names: list[str], target: str) -> None:
    if "CatBoost" in names and not find_spec("catboost"):
        print("CatBoost is not installed, so it is skipped.\n")
        names.remove("CatBoost")
    warnings.simplefilter("ignore", po.DataWarning)
    tables = {path.stem: pd.read_csv(path) for path in paths}

    def target_of(table: pd.DataFrame) -> str:
        return target if target in table else table.columns[-1]

    for name in names:  # so that neither imports nor compiling are timed
        first = next(iter(tables.values()))
        measure(name, first[:200], target_of(first))
    print("Accuracy / log-loss / seconds\n")
    print(f"| Table | Rows | {' | '.join(names)} |\n|---|--:|{'--:|' * len(names)}")
    results = []
    for title, table in tables.items():
        results.append([measure(name, table, target_of(table)) for name in names])
        cells = " | ".join(f"{a:.3f} / {loss:.3f} / {s:.1f}" for a, loss, s in results[-1])
        print(f"| {title} | {len(table):,} | {cells} |", flush=True)
    means = np.mean(results, axis=0) * [1, 1, len(results)]
    print(
        "| Mean, and all seconds | | "
        f"{' | '.join(f'{a:.4f} / {loss:.4f} / {s:.0f}' for a, loss, s in means)} |"
    )
    if names[:2] == ["AutoBayes", "CatBoost"]:
        gaps = [
            row[1][0] - row[0][0]
            for row, table in zip(results, tables.values(), strict=True)
            if len(table) > 1000
        ]
        print(f"\nCatBoost takes {means[1, 2] / means[0, 2]:.1f} times as long.")
        print(
            f"Its largest lead on a table of over 1,000 rows is {100 * max(gaps, default=0):.1f} "
            "points."
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path, help="a folder, or files")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--target", default="class", help="where a table lacks it, its last column")
    asked = parser.parse_args()
    main(
        [
            own
            for path in asked.tables
            for own in (sorted(path.glob("*.csv")) if path.is_dir() else [path])
        ],
        asked.models,
        asked.target,
    )
