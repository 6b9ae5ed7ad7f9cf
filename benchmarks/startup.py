"""Whole commands on a small table, beside a script that fits scikit-learn's LDA to it and saves it.

A first run starts with no compiled loops. It fails if a ratio is above its ceiling.
"""

import compileall
import os
import subprocess
import sys
import tempfile
import time
from math import inf
from pathlib import Path

from sklearn.datasets import load_breast_cancer, load_wine
from timing import print_header, print_line, versions

import posteriori as po

PEER = """
import joblib, pandas
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
table = pandas.read_csv("rows.csv")
joblib.dump(LinearDiscriminantAnalysis().fit(table, table.pop("target")), "rows.joblib")
"""
IN_PYTHON = """
import pandas, posteriori
table = pandas.read_csv("rows.csv")
posteriori.AutoBayes().fit(table, "target").predict_proba(table)
"""
FIT = ["-m", "posteriori", "fit", "rows.csv", "--target", "target"]
PREDICT = ["-m", "posteriori", "predict", "rows.model", "rows.csv"]
# Each with its table, and its ceilings for the first run and for later ones.
PROGRAMS = {
    "`fit --model lda`": (load_wine, [*FIT, "--model", "lda"], 2, 1),
    "`fit`, the default model": (load_wine, FIT, 4, 2),
    "`predict`, with that": (load_wine, PREDICT, 2, 0.8),
    "Both in Python, with pandas": (load_wine, ["-c", IN_PYTHON], 4, 2),
    "`fit`, the default model, on the tumours": (load_breast_cancer, FIT, inf, inf),
    "`predict`, with that model": (load_breast_cancer, PREDICT, 2, 0.8),
}
N_RUNS = 5


def seconds(arguments: list[str], folder: str, cache: str) -> float:
    start, environment = time.perf_counter(), {**os.environ, "NUMBA_CACHE_DIR": cache}
    environment["XDG_CACHE_HOME"] = cache
    command = [sys.executable, *arguments]
    subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)
    return time.perf_counter() - start


def best_seconds(arguments: list[str], folder: str) -> list[float]:
    """Of the peer, of a first run and of a later one, which take turns."""
    runs = []
    for _ in range(N_RUNS):
        with tempfile.TemporaryDirectory() as cache:
            runs.append([seconds(each, folder, cache) for each in (["-c", PEER], *[arguments] * 2)])
    return [min(times) for times in zip(*runs, strict=True)]


def main(folder: str) -> bool:
    compileall.compile_dir(Path(po.__file__).parent, quiet=1)  # as pip does when it installs
    print(versions())
    print_header(
        "Program", "Script (s)", "First run (s)", "Over the script", "Later (s)", "Over it"
    )
    passed = True
    for name, (load, arguments, *ceilings) in PROGRAMS.items():
        load(as_frame=True).frame.to_csv(Path(folder, "rows.csv"), index=False)
        (peer, *ours), cells = best_seconds(arguments, folder), []
        for taken, ceiling in zip(ours, ceilings, strict=True):
            passed &= (is_within := taken <= ceiling * peer)
            cells += [f"{taken:.2f}", f"{taken / peer:.2f}" + " TOO SLOW" * (not is_within)]
        print_line([name, f"{peer:.2f}", *cells])
    return passed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        sys.exit(not main(name))
