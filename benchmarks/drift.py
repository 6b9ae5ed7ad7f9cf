"""Ways to live with a model, month by month, on Parquet tables in time order with a target `class`.

A month is a run of rows with one value in the column `month` or, in a table without it, a fixed
number of rows. Every model starts from the first six months, and predicts each later one before it
sees its labels. All run at their defaults. It needs the package lightgbm.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.metrics import log_loss
from timing import print_header, print_line, versions

import posteriori as po

WINDOW = 6  # months
FADE = (WINDOW - 1) / (WINDOW + 1)  # which gives the rows the same mean age as in that window
PEER = "LightGBM, refitted on six months"

Months = list[pd.DataFrame]


def months_of(table: pd.DataFrame, month_rows: int) -> Months:
    numbers = np.arange(len(table)) // month_rows
    if "month" in table:
        numbers = (table["month"] != table["month"].shift()).cumsum().to_numpy()
    words = table.select_dtypes(exclude=["number", "bool"]).columns
    table = table.astype(dict.fromkeys(words, "category"))
    return [month for _, month in table.groupby(numbers)]


def refitted(months: Months) -> Iterator[Any]:
    for t in range(WINDOW, len(months)):
        window = pd.concat(months[t - WINDOW : t])
        model = LGBMClassifier(verbose=-1).fit(window.drop(columns="class"), window["class"])
        yield model.predict_proba(months[t].drop(columns="class"))


def updated(model: Any, months: Months, factor: float) -> Iterator[Any]:
    """It goes on from a model that has learned the first months."""
    model = model.with_params()
    for month in months[WINDOW:]:
        yield model.predict_proba(month)
        model.fade(factor).partial_fit(month, "class")


def adapted_with_labels(model: Any, months: Months) -> Iterator[Any]:
    yield model.predict_proba(months[WINDOW])
    for t in range(WINDOW + 1, len(months)):
        yield model.adapt(months[t - 1], "class").predict_proba(months[t])


def ways(months: Months) -> dict[str, Callable[[], Any]]:
    """Each gives the probabilities for the later months."""
    first, later = pd.concat(months[:WINDOW]), months[WINDOW:]
    model = po.AutoBayes(reversible=True).fit(first, "class")
    return {
        PEER: lambda: refitted(months),
        "Frozen": lambda: map(model.predict_proba, later),
        "`adapt` without labels": lambda: (model.adapt(m).predict_proba(m) for m in later),
        "`adapt` with last month's labels": lambda: adapted_with_labels(model, months),
        "Updates": lambda: updated(model, months, 1),
        f"Updates after `fade({FADE:.2f})`": lambda: updated(model, months, FADE),
        "Updates after `fade(0.5)`": lambda: updated(model, months, 0.5),
    }


def main(path: Path, month_rows: int, by_month: bool) -> None:
    months = months_of(pd.read_parquet(path), month_rows)
    later, labels = months[WINDOW:], months[0]["class"].cat.categories
    losses = {
        name: [log_loss(m["class"], p, labels=labels) for m, p in zip(later, way(), strict=True)]
        for name, way in ways(months).items()
    }
    sizes = list(map(len, later))
    print(f"\n{path.stem}: the log-loss in {len(later)} months of {sum(sizes):,} rows in all")
    print_header("", "Mean of the rows", "Over LightGBM's", "Mean of the months", "Over LightGBM's")
    for name, values in losses.items():
        cells = [name]
        for weights in sizes, None:
            ours, peer = (np.average(each, weights=weights) for each in (values, losses[PEER]))
            cells += [f"{ours:.3f}", f"{ours / peer:.2f}"]
        print_line(cells)
    if by_month:
        print_header("Month", "Rows", f"Share of {labels[-1]}", *losses, n_words=0)
        for t, month in enumerate(later):
            share = f"{(month['class'] == labels[-1]).mean():.0%}"
            cells = [f"{values[t]:.3f}" for values in losses.values()]
            print_line([WINDOW + t + 1, f"{len(month):,}", share, *cells])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--month-rows", type=int, default=1440, help="30 days of half hours")
    parser.add_argument("--by-month", action="store_true", help="print each month as well")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", po.DataWarning)
    print(versions())
    for table in arguments.tables:
        main(table, arguments.month_rows, arguments.by_month)
