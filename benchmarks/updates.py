"""`AutoBayes` after a run of updates, beside one fit to the same rows.

The tables are CSV or Parquet with the target `class`. Each is split 70 to 30, and the training rows
are fed in several ways. With `--in-time`, the rows stay in their order, and each batch is predicted
by a model of the earlier ones.
"""

import argparse
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from timing import print_header, print_line, versions

import posteriori as po

N_BATCHES = 8
WAYS = "Eight batches", "Sorted by class", "Ten rows, then the rest", "Batches of ten"


def read(path: Path) -> pd.DataFrame:
    return pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)


def in_batches(table: pd.DataFrame, n_batches: int) -> list[pd.DataFrame]:
    return [table.iloc[rows] for rows in np.array_split(np.arange(len(table)), n_batches)]


def updated(batches: list[pd.DataFrame]) -> Any:
    model = po.AutoBayes()
    for batch in batches:
        model.partial_fit(batch, "class")
    return model


def accuracies(table: pd.DataFrame, most_rows: int) -> list[float]:
    """That of one fit, and then those of the ways."""
    train, test = train_test_split(table, test_size=0.3, random_state=0, stratify=table["class"])
    train = train[:most_rows]
    ways = (
        [train],
        in_batches(train, N_BATCHES),
        in_batches(train.sort_values("class", kind="stable"), N_BATCHES),
        [train[:10], train[10:]],
        in_batches(train, len(train) // 10),
    )
    return [updated(batches).score(test, "class") for batches in ways]


def in_any_order(paths: list[Path], most_rows: int) -> None:
    print("\nThe accuracy of one fit, and the points that updates gain on it")
    print_header("Table", "One fit", *WAYS)
    gains = []
    for path in paths:
        refit, *others = accuracies(read(path), most_rows)
        gains.append(100 * (np.array(others) - refit))
        print_line([path.stem, f"{refit:.3f}", *(f"{gain:+.1f}" for gain in gains[-1])])
    print_line(["Mean", "", *(f"{gain:+.1f}" for gain in np.mean(gains, axis=0))])
    print_line(["Worst", "", *(f"{gain:+.1f}" for gain in np.min(gains, axis=0))])
    print_line(["Within 3 points", "", *(np.array(gains) >= -3).sum(axis=0)])


def in_time(paths: list[Path]) -> None:
    """A random fifth of the rows is kept back, to show what the last model still knows."""
    print("\nAccuracy / log-loss")
    print_header("Table", "Tested on", "Refits", "Updates", n_words=2)
    for path in paths:
        train, kept_back = train_test_split(read(path), test_size=0.2, random_state=0)
        batches, model = in_batches(train.sort_index(), 12), po.AutoBayes()
        results = []
        for t, tested in enumerate([*batches[1:], kept_back]):
            refit = po.AutoBayes().fit(pd.concat(batches[: t + 1]), "class")
            models = refit, model.partial_fit(batches[t], "class")
            evaluations = (po.evaluate(each, tested, "class") for each in models)
            results.append([(each.accuracy, each.log_loss) for each in evaluations])
        lines = {"The next batch": np.mean(results[:-1], axis=0), "Rows of all times": results[-1]}
        for name, pairs in lines.items():
            print_line([path.stem, name, *(f"{right:.3f} / {loss:.3f}" for right, loss in pairs)])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--in-time", action="store_true", help="the rows are in time order")
    parser.add_argument("--most-rows", type=int, default=1000, help="to train on, in any order")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", po.DataWarning)
    print(versions())
    if arguments.in_time:
        in_time(arguments.tables)
    else:
        in_any_order(arguments.tables, arguments.most_rows)
