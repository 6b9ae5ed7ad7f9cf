"""The headline workloads: what each side does, how their answers are compared, and the least work.

Both sides go through their public API, with our defaults and the peer's fastest solver.
"""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import tables
from sklearn import discriminant_analysis as da, naive_bayes as nb
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline

import posteriori as po

MILLION = 1_000_000
BNLEARN = """
library(bnlearn)
folder <- commandArgs(TRUE)[1]
d <- read.csv(file.path(folder, "rows.csv"), colClasses = "factor")
learn <- function() bn.fit(tree.bayes(d, "y", root = "x0"), d, method = "bayes")
write.csv(arcs(learn()), file.path(folder, "arcs.csv"), row.names = FALSE)
cat(min(replicate(5, system.time(learn())[["elapsed"]])))
"""


@dataclass(frozen=True)
class Job:
    name: str
    ours: Callable[[], Any]
    peer: Callable[[], Any] | float  # or its seconds, if it runs in another language
    gap: Callable[[], float]  # the largest difference between the answers, once both have run
    targets: tuple[float, float]  # the floor and the goal, for the peer's time over ours
    n_bytes: float  # that must be read and written
    n_operations: float = 0  # floating-point ones, in the cheapest known way
    tolerance: float = 1e-6


def model_gap(ours: Any, peer: Any, X: Any) -> float:
    """Under the peer's divisor, and with no shrinkage that it lacks."""
    options = ours.get_params()
    changes = {"ddof": 0} if "ddof" in options else {}
    changes |= {"shrinkage": 0} if options.get("shrinkage") == "auto" else {}
    return float(abs(ours.with_params(**changes).predict_proba(X) - peer.predict_proba(X)).max())


def fit_and_predict(
    ours: Any, peer: Any, X: Any, y: Any, shape: str, *sides: tuple[float, float, float]
) -> Iterator[Job]:
    """Each side is the floor, the goal, and the operations for one row."""
    name, n_rows = f"`{type(ours).__name__}`", len(y)
    for title, method, arguments, n_bytes, (floor, goal, n_operations) in [
        (f"{name} fit, {shape}", "fit", (X, y), y.nbytes, sides[0]),
        (f"{name} predict_proba", "predict_proba", (X,), 8 * n_rows * (y.max() + 1), sides[1]),
    ]:
        yield Job(
            title,
            lambda method=method, arguments=arguments: getattr(ours, method)(*arguments),
            lambda method=method, arguments=arguments: getattr(peer, method)(*arguments),
            lambda: model_gap(ours, peer, X[:5000]),
            (floor, goal),
            tables.size(X) + n_bytes,
            n_rows * n_operations,
        )


def gaussians() -> Iterator[Job]:
    p, k = 50, 10
    X, y = tables.blobs(MILLION, p, k)
    shape, triangle = "1,000,000 x 50, 10 classes", p * (p + 1)
    yield from fit_and_predict(
        po.GaussianNB(), nb.GaussianNB(), X, y, shape, (15, 30, 4 * p), (25, 45, 4 * p * k)
    )
    ours, peer = po.LDA(), da.LinearDiscriminantAnalysis(solver="lsqr")
    yield from fit_and_predict(ours, peer, X, y, "same data", (9, 18, triangle), (3, 6, 2 * p * k))
    row = X[:1].copy()
    yield Job(
        "`LDA` predict_proba, one row",
        lambda: ours.predict_proba(row),
        lambda: peer.predict_proba(row),
        lambda: model_gap(ours, peer, row),
        (15, 25),
        8 * (p + p * k + k),
        2 * p * k,
    )
    quadratic = da.QuadraticDiscriminantAnalysis(solver="eigen")
    yield from fit_and_predict(
        po.QDA(), quadratic, X, y, "same data", (4, 9, triangle), (7, 10, k * triangle)
    )


def counting() -> Iterator[Job]:
    X, y = tables.levels(MILLION, 30, 10)
    shape = "1,000,000 x 30, 8 levels, 10 classes"
    yield from fit_and_predict(
        po.CategoricalNB(), nb.CategoricalNB(), X, y, shape, (60, 120, 30), (12, 30, 30 * 10)
    )
    X, y = tables.counts(200_000, 50_000, 20)
    shape = "sparse 200,000 x 50,000, words by Zipf's law, 20 classes"
    yield from fit_and_predict(
        po.MultinomialNB(), nb.MultinomialNB(), X, y, shape, (3, 8, 60), (2.5, 5, 2 * 60 * 20)
    )


def genes(path: Path | None) -> Iterator[Job]:
    X, y = tables.blobs(63, 2308, 4)
    if path:
        table = pl.read_csv(path)
        X, y = table[:, :-1].to_numpy(), table[:, -1].to_numpy()
    ours, peer = po.LDA(shrinkage=0.5), da.LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.5)

    def gap() -> float:
        # scikit-learn shrinks toward a multiple of the identity, which is the diagonal only once
        # the columns have equal variance within the classes. Each class takes its own multiple,
        # and those average to the same.
        Z = X / np.sqrt(np.diagonal(ours.within_scatter_))
        return model_gap(ours.fit(Z, y), peer.fit(Z, y), (Z + Z[::-1]) / 2)

    name = f"`LDA(shrinkage=0.5)` fit, {'genes' if path else 'generated'} {len(X)} x {X.shape[1]:,}"
    yield Job(
        name,
        lambda: ours.fit(X, y).coef_,  # which is solved for on request
        lambda: peer.fit(X, y).coef_,
        gap,
        (200, 600),
        X.nbytes,
        len(X) * X.size,
    )


def text(path: Path | None) -> Iterator[Job]:
    if path:
        table = pl.read_csv(path).sample(220_000, with_replacement=True, seed=0)
        X, y = table.drop("label").to_series().to_list(), table["label"].to_numpy()
    else:
        X, y = tables.messages(220_000)
    ours, peer = po.MultinomialNB(), make_pipeline(CountVectorizer(), nb.MultinomialNB())

    def gap() -> float:
        """The default tokenisers differ, so the answers are compared on the peer's tokens."""
        tokens = list(map(peer[0].build_analyzer(), X))
        same = po.MultinomialNB(presence=False).fit(tokens, y)
        return float(abs(same.predict_proba(tokens[:5000]) - peer.predict_proba(X[:5000])).max())

    name = f"`MultinomialNB` fit, raw text, 220,000 {'real' if path else 'generated'} messages"
    yield Job(name, lambda: ours.fit(X, y), lambda: peer.fit(X, y), gap, (6, 15), sum(map(len, X)))


def network() -> Iterator[Job]:
    """The answers differ by the number of arcs that only one tree has."""
    probe = ["Rscript", "-e", "library(bnlearn)"]
    if not shutil.which("Rscript") or subprocess.run(probe, capture_output=True).returncode:
        print("TAN is skipped: its peer needs R with bnlearn.", file=sys.stderr)
        return
    X, y = tables.tree(200_000, 30, 5)
    frame = pl.DataFrame(X, [f"x{j}" for j in range(30)]).cast(pl.String).cast(pl.Categorical)
    with tempfile.TemporaryDirectory() as folder:
        frame.with_columns(y=y).write_csv(Path(folder, "rows.csv"))
        Path(folder, "peer.R").write_text(BNLEARN)
        seconds = float(subprocess.check_output(["Rscript", Path(folder, "peer.R"), folder]))
        arcs = {arc for arc in pl.read_csv(Path(folder, "arcs.csv")).rows() if arc[0] != "y"}
    ours = po.TAN(root="x0")
    yield Job(
        "`TAN` fit, 200,000 x 30 categories, 8 levels, 5 classes",
        lambda: ours.fit(frame, y),
        seconds,
        lambda: len(arcs ^ set(ours.arcs_)),
        (3, 8),
        4 * X.size + y.nbytes,
        len(X) * 30 * 31 / 2,
    )


def tuning() -> Iterator[Job]:
    """The columns have about equal variances, so both sides' shrinkages mean nearly the same."""
    n, p, k = 50_000, 100, 10
    (X, y), grid = tables.blobs(n, p, k), {"shrinkage": np.linspace(0, 0.95, 20)}
    ours = po.Tuned(po.LDA(), grid, cv=10)
    same_folds = StratifiedKFold(10, shuffle=True, random_state=0)
    peer = GridSearchCV(
        da.LinearDiscriminantAnalysis(solver="lsqr"),
        grid,
        cv=same_folds,
        scoring="neg_log_loss",
        n_jobs=-1,
    )
    yield Job(
        "`Tuned(LDA)`, 20 shrinkages x 10 folds, 50,000 x 100, 10 classes",
        lambda: ours.fit(X, y),
        lambda: peer.fit(X, y),
        lambda: abs(ours.cv_results_["log_loss"] + peer.cv_results_["mean_test_score"]).max(),
        (40, 80),
        X.nbytes,
        n * p * (p + 1) + 20 * 2 * n * p * k + 200 * p**3 / 3,
        1e-4,
    )


def csv_table() -> pl.DataFrame:
    X, y = tables.blobs(MILLION, 20, 10)
    return pl.DataFrame(X, [f"x{j}" for j in range(20)]).with_columns(label=y)


def files() -> Iterator[Job]:
    ours, peer, table = po.LDA(), da.LinearDiscriminantAnalysis(solver="lsqr"), csv_table()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")

        def read_and_fit() -> None:
            rows = pd.read_csv(path)
            peer.fit(rows, rows.pop("label"))

        for form, precision in [("4 decimals", 4), ("17 digits", None)]:
            table.write_csv(path, float_precision=precision)
            yield Job(
                f"`LDA` from a CSV of 1,000,000 x 20, {form}",
                lambda: ours.fit(po.scan(path), "label"),
                read_and_fit,
                lambda: model_gap(ours, peer, pd.read_csv(path, nrows=5000).drop(columns="label")),
                (1.4, 2.5),
                path.stat().st_size,
                MILLION * 20 * 21,
            )
