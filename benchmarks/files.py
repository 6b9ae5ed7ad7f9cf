"""Fitting and predicting from files: speed against pandas, then memory at 1 and 10 million rows.

Writes about 6 GB to a temporary folder.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import polars as pl
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from speed import blobs, model_gap
from timing import Job, report

import posteriori as po

MILLION = 1_000_000


def table() -> pl.DataFrame:
    X, y = blobs(MILLION, 20, 10)
    return pl.DataFrame(X, [f"x{j}" for j in range(20)]).with_columns(label=y)


def against_pandas(path: Path, name: str) -> Job:
    def peer() -> LinearDiscriminantAnalysis:
        rows = pd.read_csv(path)
        y = rows.pop("label")
        return LinearDiscriminantAnalysis(solver="lsqr").fit(rows, y)

    def gap(ours: po.LDA, theirs: LinearDiscriminantAnalysis) -> float:
        return model_gap(ours, theirs, pd.read_csv(path, nrows=5000).drop(columns="label"))

    return Job(name, lambda: po.LDA().fit(po.scan(path), "label"), peer, gap, 1.1)


def measure(*words: object) -> str:
    """A whole command's seconds and peak resident megabytes. Needs Linux."""
    program = (
        "import atexit, pathlib, re, sys; from posteriori.cli.app import main;"
        "status = pathlib.Path('/proc/self/status').read_text;"
        "atexit.register(lambda: print(re.search(r'VmHWM:\\s*(\\d+)', status())[1])); main()"
    )
    start = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-c", program, *map(str, words)])
    return f"{time.perf_counter() - start:.1f} | {int(output.split()[-1]) / 1000:,.0f}"


def growth(rows: pl.DataFrame, folder: Path) -> None:
    print("\n| File | Size (MB) | fit (s) | (MB) | predict (s) | (MB) |\n|---|--:|--:|--:|--:|--:|")
    for form in ("csv", "parquet"):
        for millions in (1, 10):
            path, model = folder / f"rows.{form}", folder / "model"
            getattr(pl.concat([rows.lazy()] * millions), f"sink_{form}")(path)
            fit = measure("fit", path, "--target", "label", "--model", "lda", "-o", model)
            output = os.devnull if form == "csv" else folder / "out.parquet"
            predict = measure("predict", model, path, "-o", output)
            size = path.stat().st_size / 1e6
            print(f"| {millions * MILLION:,} x 20, {form} | {size:,.0f} | {fit} | {predict} |")
            path.unlink()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        rows, folder = table(), Path(name)
        rows.write_csv(folder / "long.csv")
        rows.write_csv(folder / "short.csv", float_precision=4)
        passed = report(
            against_pandas(folder / f"{file}.csv", f"`LDA` from a CSV of 1,000,000 x 20, {digits}")
            for file, digits in [("long", "17 digits"), ("short", "4 decimals")]
        )
        growth(rows, folder)
    sys.exit(not passed)
