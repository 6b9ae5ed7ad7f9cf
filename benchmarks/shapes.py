"""Other shapes and types against scikit-learn, then memory and growth with the rows."""

import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from sklearn import discriminant_analysis as da
from sklearn import naive_bayes as nb
from speed import blobs, fit_and_predict
from timing import Job, best_time, report

import posteriori as po


def variants() -> Iterator[Job]:
    X, y = blobs(200_000, 50, 10)
    tables = {
        "float32": (X.astype("f4"), y),
        "Fortran order": (np.asfortranarray(X), y),
        "pandas": (pd.DataFrame(X).add_prefix("x"), y),
        "polars": (pl.DataFrame(X), y),
        "2 classes": blobs(200_000, 50, 2),
        "200 classes": blobs(120_000, 20, 200),
        "500 columns": blobs(20_000, 500, 2),
        "200 rows": blobs(200, 5, 2),
    }
    for name, table in tables.items():
        for ours, peer in [
            (po.GaussianNB(), nb.GaussianNB()),
            (po.LDA(), da.LinearDiscriminantAnalysis(solver="lsqr")),
            (po.QDA(), da.QuadraticDiscriminantAnalysis(solver="eigen")),
        ]:
            tolerance = 1e-3 if name == "float32" else 1e-6  # scikit-learn sums in float32
            yield from fit_and_predict(ours, peer, *table, (1, 1), name, tolerance=tolerance)


def megabytes(call: Callable[[], Any]) -> float:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def resources() -> None:
    print("\n| Table | Size (MB) | Model | fit (ms) | fit (MB) | predict_proba (ms) | (MB) |")
    print("|---|--:|---|--:|--:|--:|--:|")
    for n_rows, width, blanks in [
        (10**5, 50, 0),
        (10**6, 50, 0),
        (10**6, 50, 0.05),
        (100, 50_000, 0),
    ]:
        X, y = blobs(n_rows, width, 10)
        X[np.random.default_rng(0).random(X.shape) < blanks] = np.nan
        name = f"{n_rows:,} x {width:,}" + f", {blanks:.0%} blank" * (blanks > 0)
        for model in (po.GaussianNB(), po.LDA(), po.QDA()):
            calls = partial(model.fit, X, y), partial(model.predict_proba, X)
            cells = " | ".join(f"{best_time(c)[0] * 1e3:,.0f} | {megabytes(c):,.0f}" for c in calls)
            print(f"| {name} | {X.nbytes / 1e6:,.0f} | `{type(model).__name__}` | {cells} |")


if __name__ == "__main__":
    report(variants())
    resources()
