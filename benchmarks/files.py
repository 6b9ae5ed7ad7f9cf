"""The forms of a CSV against the parser alone, then the commands at 1 and 10 million rows.

It writes about 6 GB to a temporary folder, and needs Linux to read the peak memory.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from timing import best_time, milliseconds, print_header, print_line, versions
from workloads import MILLION, csv_table

import posteriori as po


def forms(rows: pl.DataFrame, path: Path) -> None:
    random = np.random.default_rng(0)
    gappy = rows.with_columns(
        c.set(pl.Series(random.random(len(c)) < 0.01), None) for c in rows[:, :-1]
    )
    words = pl.Series(["north", "south", "east", "far west"])
    mixed = rows.with_columns(
        words[random.integers(4, size=len(rows))].alias(f"x{j}") for j in range(10)
    )
    european = {"separator": ";", "decimal_comma": True}
    print_header(
        "CSV of 1,000,000 x 20", "polars reads it (ms)", "`LDA` fits it (ms)", "Over polars"
    )
    for name, table, writing, reading in [
        ("4 decimals", rows, {}, {}),
        ("17 digits", rows, {"float_precision": None}, {}),
        ("1% of cells `NA`", gappy, {"null_value": "NA"}, {"null_values": "NA"}),
        ("Decimal commas", rows, european, european),
        ("10 columns of words", mixed, {}, {}),
    ]:
        table.write_csv(path, **{"float_precision": 4, **writing})
        parser = best_time(partial(pl.read_csv, path, **reading))
        ours = best_time(partial(po.LDA().fit, po.scan(path), "label"))
        print_line([name, milliseconds(parser), milliseconds(ours), f"{ours / parser:.1f}"])


def measure(*words: object) -> list[str]:
    """A whole command's seconds and peak resident megabytes."""
    program = (
        "import atexit, pathlib, re, sys; from posteriori.cli.app import main;"
        "status = pathlib.Path('/proc/self/status').read_text;"
        "atexit.register(lambda: print(re.search(r'VmHWM:\\s*(\\d+)', status())[1])); main()"
    )
    start = time.perf_counter()
    output = subprocess.check_output([sys.executable, "-c", program, *map(str, words)])
    return [f"{time.perf_counter() - start:.1f}", f"{int(output.split()[-1]) / 1000:,.0f}"]


def growth(rows: pl.DataFrame, folder: Path) -> None:
    print_header("File", "Size (MB)", "fit (s)", "Peak (MB)", "predict (s)", "Peak (MB)")
    for form in ("csv", "parquet"):
        for millions in (1, 10):
            path, model = folder / f"rows.{form}", folder / "model"
            getattr(pl.concat([rows.lazy()] * millions), f"sink_{form}")(path)
            fit = measure("fit", path, "--target", "label", "--model", "lda", "-o", model)
            output = os.devnull if form == "csv" else folder / "out.parquet"
            predict = measure("predict", model, path, "-o", output)
            size = f"{path.stat().st_size / 1e6:,.0f}"
            print_line([f"{millions * MILLION:,} x 20, {form}", size, *fit, *predict])
            path.unlink()


if __name__ == "__main__":
    print(versions())
    warnings.simplefilter("ignore", po.DataWarning)
    with tempfile.TemporaryDirectory() as name:
        forms(csv_table(), Path(name, "rows.csv"))
        growth(csv_table(), Path(name))
