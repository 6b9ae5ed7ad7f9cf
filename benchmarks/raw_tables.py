"""`AutoBayes` and CatBoost on a folder of raw Parquet tables, whose target is the column `class`.

A table is split 70 to 30, stratified, and up to 100,000 training and 50,000 test rows are kept.
Both run at their defaults, and CatBoost is told which columns are categories.
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

import posteriori as po


def measure(table: pd.DataFrame) -> list[float]:
    """The test log-loss and the seconds of `AutoBayes`, and then those of CatBoost."""
    X, y = table.drop(columns="class"), np.unique(table["class"], return_inverse=True)[1]
    train, test = train_test_split(np.arange(len(y)), test_size=0.3, random_state=0, stratify=y)
    train, test = train[:100_000], test[:50_000]
    categories = X.select_dtypes(exclude=["number", "bool"]).columns.tolist()
    without_blanks = X.assign(
        **{name: X[name].astype(object).fillna("").map(str) for name in categories}
    )
    peer = CatBoostClassifier(cat_features=categories, verbose=0, allow_writing_files=False)
    results = []
    for model, rows in (po.AutoBayes(), X), (peer, without_blanks):
        start = time.perf_counter()
        proba = model.fit(rows.iloc[train], y[train]).predict_proba(rows.iloc[test])
        results += [log_loss(y[test], proba), time.perf_counter() - start]
    return results


def main(folder: Path) -> None:
    warnings.simplefilter("ignore", po.DataWarning)
    print("Log-loss / seconds\n\n| Table | Rows | AutoBayes | CatBoost |\n|---|--:|--:|--:|")
    results = []
    for path in sorted(folder.glob("*.parquet")):
        table = pd.read_parquet(path)
        results.append(measure(table))
        cells = "{:.3f} / {:.0f} | {:.3f} / {:.0f}".format(*results[-1])
        print(f"| {path.stem} | {len(table):,} | {cells} |", flush=True)
    our_losses, our_seconds, their_losses, their_seconds = np.transpose(results)
    ratios = our_losses / their_losses
    print(
        f"\nOur log-loss over CatBoost's: {np.exp(np.log(ratios).mean()):.3f} as a geometric mean, "
        f"and {ratios.max():.2f} at worst. It is higher on {(ratios > 1).sum()} of {len(ratios)} "
        f"tables. CatBoost takes {their_seconds.sum() / our_seconds.sum():.1f} times as long."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    main(parser.parse_args().folder)
