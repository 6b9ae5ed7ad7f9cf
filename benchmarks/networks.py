"""TAN against R's bnlearn, which is skipped where `Rscript` or the package is absent."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from timing import best_time

import posteriori as po

FLOOR, ROWS_A_SECOND = 2, 1_000_000
PEER = """
library(bnlearn)
folder <- commandArgs(TRUE)[1]
d <- read.csv(file.path(folder, "rows.csv"), colClasses = "factor")
learn <- function() bn.fit(tree.bayes(d, "y", root = "x0"), d, method = "bayes")
fit <- learn()
write.csv(arcs(fit), file.path(folder, "arcs.csv"), row.names = FALSE)
best <- function(call) min(replicate(5, system.time(call())[["elapsed"]]))
cat(best(learn), best(function() predict(fit, d, prob = TRUE)))
"""


def tree(n_rows: int, width: int, n_levels: int, n_classes: int) -> tuple[Any, Any]:
    """Each column mostly follows the class and an earlier column."""
    random = np.random.default_rng(0)
    y = random.integers(n_classes, size=n_rows)
    X = random.integers(n_levels, size=(n_rows, width))
    for j in range(1, width):
        rule = random.integers(n_levels, size=(n_classes, n_levels))
        X[:, j] = np.where(random.random(n_rows) < 0.3, rule[y, X[:, random.integers(j)]], X[:, j])
    return X, y


def bnlearn(frame: pl.DataFrame) -> tuple[float, float, set[tuple[str, str]]] | None:
    """Its seconds to fit and to predict, and its arcs between the columns."""
    probe = ["Rscript", "-e", "library(bnlearn)"]
    if not shutil.which("Rscript") or subprocess.run(probe, capture_output=True).returncode:
        return None
    with tempfile.TemporaryDirectory() as folder:
        frame.write_csv(Path(folder, "rows.csv"))
        Path(folder, "peer.R").write_text(PEER)
        times = subprocess.check_output(["Rscript", Path(folder, "peer.R"), folder], text=True)
        arcs = {arc for arc in pl.read_csv(Path(folder, "arcs.csv")).rows() if arc[0] != "y"}
    fit, predict = map(float, times.split())
    return fit, predict, arcs


def main() -> bool:
    X, y = tree(200_000, 30, 8, 5)
    names = [f"x{j}" for j in range(X.shape[1])]
    numbers = pl.DataFrame(X, names)
    levels = numbers.cast(pl.String).cast(pl.Categorical)
    peer = bnlearn(numbers.with_columns(y=y))
    print("200,000 x 30, 8 levels, 5 classes\n")
    if not peer:
        print("R or its package bnlearn is not installed, so the peer is skipped.\n")
    print("| Model | Input | fit (ms) | Ratio | predict_proba (rows a second) | With 5% blanks |")
    print("|---|---|--:|--:|--:|--:|")
    if peer:
        print(f"| bnlearn's TAN | factors | {peer[0] * 1e3:.0f} | | {len(y) / peer[1]:,.0f} | |")
    gappy = np.where(np.random.default_rng(0).random(X.shape) < 0.05, np.nan, X)
    passed = True
    for model, form, rows in [
        (po.TAN(), "integers", X),
        (po.TAN(), "polars categories", levels),
        (po.TAN(), "pandas categories", levels.to_pandas()),
        (po.AODE(), "integers", X),
        (po.KDB(), "integers", X),
    ]:
        fit = best_time(lambda model=model, rows=rows: model.fit(rows, y))[0]
        rate, with_blanks = (
            len(y) / best_time(lambda model=model, own=own: model.predict_proba(own))[0]
            if rows is X or own is rows
            else 0
            for own in (rows, gappy)
        )
        is_tan = isinstance(model, po.TAN)
        ratio = f"{peer[0] / fit:.1f}" if peer and is_tan else ""
        passed &= not is_tan or (rate > ROWS_A_SECOND and (not peer or peer[0] > FLOOR * fit))
        cells = f"{fit * 1e3:.0f} | {ratio} | {rate:,.0f} | {f'{with_blanks:,.0f}' * (rows is X)}"
        print(f"| `{type(model).__name__}` | {form} | {cells} |")
    if peer:
        agree = set(po.TAN(root="x0").fit(numbers, y).arcs_) == peer[2]
        print(f"\nThe two trees {'are the same' if agree else 'DIFFER'}.")
        passed &= agree
    return passed


if __name__ == "__main__":
    sys.exit(not main())
