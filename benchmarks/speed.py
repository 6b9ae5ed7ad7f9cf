"""posteriori against scikit-learn's fastest solvers, through the public API with its defaults.

The answers are compared under `ddof=0`, which is scikit-learn's divisor.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse
from sklearn import discriminant_analysis as da
from sklearn import naive_bayes as nb
from sklearn.model_selection import GridSearchCV
from timing import Job, report

import posteriori as po


def blobs(n_rows: int, width: int, n_classes: int) -> tuple[Any, Any]:
    random = np.random.default_rng(0)
    y = random.permutation(n_rows) % n_classes
    X = random.normal(size=(n_rows, width))
    X += random.normal(scale=2 / np.sqrt(width), size=(n_classes, width))[y]
    return X, y


def levels(n_rows: int, width: int, n_classes: int) -> tuple[Any, Any]:
    X, y = blobs(n_rows, width, n_classes)
    return np.digitize(X, np.linspace(-1.2, 1.2, 7)), y


def documents(n_rows: int, width: int, n_classes: int, entries: int) -> tuple[Any, Any]:
    random = np.random.default_rng(0)
    X = sparse.random_array((n_rows, width), density=entries / n_rows / width, rng=random).tocsr()
    X.data = np.ceil(3 * X.data)
    return X, random.integers(n_classes, size=n_rows)


def model_gap(ours: Any, peer: Any, X: Any) -> float:
    if "ddof" in ours.get_params():
        ours = ours.with_params(ddof=0)
    return float(np.abs(ours.predict_proba(X) - peer.predict_proba(X)).max())


def fit_and_predict(
    ours: Any, peer: Any, X: Any, y: Any, floors: tuple[float, float], shape: str, **extra: Any
) -> Iterator[Job]:
    name = f"`{type(ours).__name__}`"

    def gap(*_: Any) -> float:
        return model_gap(ours, peer, X[:5000])

    yield Job(
        f"{name} fit, {shape}",
        lambda: ours.fit(X, y),
        lambda: peer.fit(X, y),
        gap,
        floors[0],
        **extra,
    )
    yield Job(
        f"{name} predict_proba",
        lambda: ours.predict_proba(X),
        lambda: peer.predict_proba(X),
        gap,
        floors[1],
        **extra,
    )


def genes(path: Path | None) -> Job:
    X, y = blobs(63, 2308, 4)
    if path:
        table = pl.read_csv(path)
        X, y = table[:, :-1].to_numpy(), table[:, -1].to_numpy()
    ours, peer = po.LDA(shrinkage=0.5), da.LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.5)

    def gap(*_: Any) -> float:
        # scikit-learn shrinks toward a multiple of the identity, which is the diagonal only once
        # the columns have equal variance within the classes. Each class takes its own multiple,
        # and those average to the same.
        Z = X / np.sqrt(np.diagonal(ours.within_scatter_))
        return model_gap(ours.fit(Z, y), peer.fit(Z, y), (Z + Z[::-1]) / 2)

    name = f"`LDA(shrinkage=0.5)` fit, {'genes' if path else 'generated'} {len(X)} x {X.shape[1]:,}"
    return Job(name, lambda: ours.fit(X, y), lambda: peer.fit(X, y), gap, 50)


def tuning() -> Job:
    """The columns have about equal variances, so both sides' shrinkages mean nearly the same."""
    X, y = blobs(50_000, 100, 10)
    grid = {"shrinkage": np.linspace(0, 0.95, 20)}
    ours = po.Tuned(po.LDA(), grid, cv=10)
    peer = GridSearchCV(
        da.LinearDiscriminantAnalysis(solver="lsqr"), grid, cv=10, scoring="neg_log_loss", n_jobs=-1
    )

    def gap(*_: Any) -> float:
        return float(abs(ours.cv_results_["log_loss"] + peer.cv_results_["mean_test_score"]).max())

    name = "`Tuned(LDA)`, 20 shrinkages x 10 folds, 50,000 x 100, 10 classes"
    return Job(name, lambda: ours.fit(X, y), lambda: peer.fit(X, y), gap, 20, 1e-4)


def headline(gene_file: Path | None) -> Iterator[Job]:
    X, y = blobs(1_000_000, 50, 10)
    shape = "1,000,000 x 50, 10 classes"
    yield from fit_and_predict(po.GaussianNB(), nb.GaussianNB(), X, y, (15, 10), shape)
    ours, peer = po.LDA(), da.LinearDiscriminantAnalysis(solver="lsqr")
    yield from fit_and_predict(ours, peer, X, y, (6, 1.5), "same data")
    row = X[:1].copy()
    yield Job(
        "`LDA` predict_proba, one row",
        lambda: ours.predict_proba(row),
        lambda: peer.predict_proba(row),
        lambda *_: model_gap(ours, peer, row),
        5,
    )
    quadratic = da.QuadraticDiscriminantAnalysis(solver="eigen")
    yield from fit_and_predict(po.QDA(), quadratic, X, y, (3, 3), "same data")
    X, y = levels(1_000_000, 30, 10)
    shape = "1,000,000 x 30, 8 levels, 10 classes"
    yield from fit_and_predict(po.CategoricalNB(), nb.CategoricalNB(), X, y, (30, 6), shape)
    X, y = documents(200_000, 50_000, 20, 12_000_000)
    shape = "sparse 200,000 x 50,000, 12 million entries, 20 classes"
    yield from fit_and_predict(po.MultinomialNB(), nb.MultinomialNB(), X, y, (3, 2), shape)
    yield genes(gene_file)
    yield tuning()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--genes", type=Path, help="a CSV of wide data with the class last")
    sys.exit(not report(headline(parser.parse_args().genes)))
