"""`LDA(max_features="auto")` on Parquet tables with more columns than rows, and the target `class`.

Accuracy and log-loss are over five stratified folds, repeated twice, with every choice made within
the split. With `--rscript`, one fit to all rows is timed beside R's pamr with its cross-validation.
"""

import argparse
import subprocess
import tempfile
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import RepeatedStratifiedKFold
from timing import best_time, print_header, print_line, versions

import posteriori as po

_PAMR = """
table <- read.csv(commandArgs(TRUE)[1])
data <- list(x = t(as.matrix(table[names(table) != "class"])), y = factor(table$class))
once <- function() system.time(pamr::pamr.cv(pamr::pamr.train(data), data))[[3]]
progress <- capture.output(seconds <- replicate(5, once()))
cat(min(seconds))
"""


def quality(model: Any, table: pd.DataFrame, seed: int) -> list[float]:
    """The accuracy, the log-loss and the median size of the panel."""
    measures, sizes = [], []
    splits = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=seed)
    for train, test in splits.split(table, table["class"]):
        result = po.evaluate(model.fit(table.iloc[train], "class"), table.iloc[test], "class")
        measures.append([result.accuracy, result.log_loss])
        sizes.append(len(getattr(model, "selected_", model.kinds_)))
    return [*np.mean(measures, axis=0), np.median(sizes)]


def pamr_seconds(rscript: Path, table: pd.DataFrame) -> float:
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder, "table.csv"), index=False)
        (script := Path(folder, "pamr.R")).write_text(_PAMR)
        return float(subprocess.check_output([rscript, script, path]))


def main(paths: list[Path], rscript: Path | None, seed: int, auto: bool) -> None:
    warnings.simplefilter("ignore", po.DataWarning)
    model = po.AutoBayes() if auto else po.LDA(max_features="auto")
    print(versions())
    print_header(
        "Table", "Accuracy", "Log-loss", "Median columns", "Seconds", "Times as fast as pamr"
    )
    results = []
    for path in paths:
        table, times = pd.read_parquet(path), ["", ""]
        results.append(quality(model, table, seed))
        if rscript:
            X, y = table.drop(columns="class").to_numpy(), table["class"].to_numpy()
            seconds = best_time(partial(model.fit, X, y))
            times = [f"{seconds:.3f}", f"{pamr_seconds(rscript, table) / seconds:.0f}"]
        accuracy, loss, size = results[-1]
        print_line([path.stem, f"{accuracy:.3f}", f"{loss:.2f}", f"{size:,.0f}", *times])
    accuracy, loss, _ = np.mean(results, axis=0)
    print_line(["Mean", f"{accuracy:.3f}", f"{loss:.2f}", "", "", ""])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--rscript", type=Path, help="R's Rscript, with the package pamr")
    parser.add_argument("--seed", type=int, default=0, help="of the folds")
    parser.add_argument("--auto", action="store_true", help="measure AutoBayes instead")
    arguments = parser.parse_args()
    main(arguments.tables, arguments.rscript, arguments.seed, arguments.auto)
