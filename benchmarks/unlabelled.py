"""What `SemiSupervised` gains over its model, in points of accuracy, when few rows have labels.

    python benchmarks/unlabelled.py                    # simulations, and scikit-learn's tables
    python benchmarks/unlabelled.py tables/*.csv       # whose target is `class` or `label`

Each draw takes up to 1,500 rows of a table, and holds out a third of them for the test. Of the
rest, 3, 5 or 10 rows a class keep their labels. In half of the draws each class gets that many,
and in the others as many are shared out by the sizes of the classes, with at least two for each.
"""

import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn import datasets
from sklearn.base import clone

import posteriori as po

MOST_ROWS = 1500
LABELS_A_CLASS = 3, 5, 10


def gaussians(n_classes: int, width: int, distance: float) -> tuple[pl.DataFrame, Any]:
    """With one covariance, and means about so many standard deviations apart."""
    random = np.random.default_rng(width)
    y = random.integers(n_classes, size=MOST_ROWS)
    means = random.normal(scale=distance / np.sqrt(2 * width), size=(n_classes, width))
    return pl.DataFrame(random.normal(size=(MOST_ROWS, width)) + means[y]), y


def topics(n_classes: int) -> tuple[pl.DataFrame, Any]:
    """Documents of 40 words out of 1,000, whose frequencies differ by class."""
    random = np.random.default_rng(0)
    y = random.integers(n_classes, size=MOST_ROWS)
    rates = np.exp(random.normal(scale=0.5, size=(n_classes, 1000))) / np.arange(20, 1020)
    rates /= rates.sum(axis=1, keepdims=True)
    texts = [" ".join(f"w{n}" for n in random.choice(1000, 40, p=rates[k])) for k in y]
    return pl.DataFrame({"text": texts}), y


def tables() -> Iterator[tuple[str, pl.DataFrame, Any]]:
    for path in map(Path, sys.argv[1:]):
        table = pl.read_csv(path, infer_schema_length=None)
        target = "class" if "class" in table.columns else "label"
        yield path.stem, table.drop(target), table[target].to_numpy()
    if len(sys.argv) == 1:
        yield "2 Gaussians, 50 columns", *gaussians(2, 50, 4)
        yield "5 Gaussians, 20 columns", *gaussians(5, 20, 4.5)
        yield "3 topics", *topics(3)
        for name in "digits", "wine", "breast_cancer":
            X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
            yield name, pl.DataFrame(X), y


def accuracies(
    model: Any, X: pl.DataFrame, y: Any, n_labels: int, is_even: bool, seed: int
) -> tuple[float, float, bool]:
    """Of the model, and of `SemiSupervised`, with whether that kept its EM."""
    rows = np.random.default_rng(seed).permutation(len(y))[:MOST_ROWS]
    test, train = np.split(rows, [len(rows) // 3])
    classes, sizes = np.unique(y, return_counts=True)
    quotas = n_labels * (np.ones(len(sizes)) if is_even else sizes / sizes.mean())
    pairs = zip(classes, np.maximum(quotas.round().astype(int), 2), strict=True)
    labelled = np.concatenate([train[y[train] == label][:quota] for label, quota in pairs])
    labels = np.where(np.isin(train, labelled), y[train], None)
    both = po.SemiSupervised(model).fit(X[train], labels)
    # The columns get the same kinds, so that the gain is that of EM alone.
    alone = clone(model).set_params(kinds=both.kinds_).fit(X[labelled], y[labelled])
    return alone.score(X[test], y[test]), both.score(X[test], y[test]), both.n_steps_ > 0


def line(name: str, model: str, results: list[tuple[float, float, bool]]) -> str:
    alone, both, are_kept = np.array(results).T
    gains = 100 * (both - alone)
    return (
        f"| {name} | {model} | {alone.mean():.3f} | {both.mean():.3f} | {gains.mean():+.1f} | "
        f"{are_kept.mean():.0%} | {(gains <= -2).sum()} of {len(gains)} | {gains.min():+.1f} |"
    )


def main() -> None:
    warnings.simplefilter("ignore", po.DataWarning)
    print("| Table | Model | Alone | With EM | Gain | EM is kept | Loses 2 points | Worst |")
    by_model = defaultdict(list)
    for name, X, y in tables():
        for model in [po.MultinomialNB()] if "text" in X.columns else [po.LDA(), po.NaiveBayes()]:
            draws = enumerate(product(LABELS_A_CLASS, (True, False)), start=100)
            results = [accuracies(model, X, y, *draw, seed) for seed, draw in draws]
            by_model[type(model).__name__] += results
            print(line(name, type(model).__name__, results), flush=True)
    for model_name, results in by_model.items():
        print(line("All", model_name, results))


if __name__ == "__main__":
    main()
