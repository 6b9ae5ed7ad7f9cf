"""Other shapes and types, on none of which scikit-learn may be the quicker.

Each cell is its time over ours, to fit and to predict probabilities. Words given as arguments
choose the lines to run.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import tables
from scipy import sparse
from sklearn import discriminant_analysis as da, naive_bayes as nb
from sklearn.utils.validation import has_fit_parameter
from timing import best_time, print_header, print_line, versions
from workloads import model_gap

import posteriori as po


def dense_counts(*shape: int) -> tuple[Any, Any]:
    X, y = tables.levels(*shape)
    return np.maximum(X - 3.0, 0), y


def sparse_counts(n_rows: int, width: int, n_classes: int) -> tuple[Any, Any]:
    return tables.counts(n_rows, 200 * width, n_classes, min(width, 60))


def as_pandas(X: Any) -> pd.DataFrame | None:
    return None if sparse.issparse(X) else pd.DataFrame(X).add_prefix("x")


MODELS = {
    "`GaussianNB`": (po.GaussianNB, nb.GaussianNB, tables.blobs),
    "`LDA`": (po.LDA, partial(da.LinearDiscriminantAnalysis, solver="lsqr"), tables.blobs),
    "`QDA`": (po.QDA, partial(da.QuadraticDiscriminantAnalysis, solver="eigen"), tables.blobs),
    "`CategoricalNB`": (po.CategoricalNB, nb.CategoricalNB, tables.levels),
    "`BernoulliNB`": (po.BernoulliNB, nb.BernoulliNB, dense_counts),
    "`MultinomialNB`": (po.MultinomialNB, nb.MultinomialNB, dense_counts),
    "The same, sparse": (po.MultinomialNB, nb.MultinomialNB, sparse_counts),
}
USUAL = 200_000, 50, 10
VARIANTS: dict[str, tuple[tuple[int, int, int], Callable[[Any], Any] | None]] = {
    "float32": (USUAL, lambda X: X.astype("f4")),
    "Fortran order": (USUAL, lambda X: X.tocsc() if sparse.issparse(X) else np.asfortranarray(X)),
    "pandas": (USUAL, as_pandas),
    "pandas, 2 classes": ((200_000, 50, 2), as_pandas),
    "polars": (USUAL, lambda X: None if sparse.issparse(X) else pl.DataFrame(X)),
    "Weights": (USUAL, None),
    "200,000 x 50, 2 classes": ((200_000, 50, 2), None),
    "60,000 x 20, 200 classes": ((60_000, 20, 200), None),
    "20,000 x 500, 2 classes": ((20_000, 500, 2), None),
    "500,000 x 3, 3 classes": ((500_000, 3, 3), None),
    "5,000 x 20, 3 classes": ((5000, 20, 3), None),
    "200 x 5, 2 classes": ((200, 5, 2), None),
}


def ratios(variant: str, Ours: Any, Peer: Any, make: Any) -> list[float]:
    """Empty where scikit-learn cannot do the job."""
    (shape, convert), ours, peer = VARIANTS[variant], Ours(), Peer()
    X, y = make(*shape)
    X = convert(X) if convert else X
    weights = {"sample_weight": 1.0 + np.arange(len(y)) % 3} if variant == "Weights" else {}
    if X is None or (weights and not has_fit_parameter(peer, "sample_weight")):
        return []
    fits = [best_time(partial(own.fit, X, y, **weights), 0.5) for own in (peer, ours)]
    predictions = [best_time(partial(own.predict_proba, X), 0.5) for own in (peer, ours)]
    tolerance = 1e-2 if variant == "float32" else 1e-5  # scikit-learn sums in float32
    if not model_gap(ours, peer, X[:2000]) < tolerance:
        sys.exit(f"The answers of {Ours.__name__} differ for {variant}.")
    return [fits[0] / fits[1], predictions[0] / predictions[1]]


if __name__ == "__main__":
    print(versions())
    print_header("Table", *MODELS)
    least = np.inf
    for variant in [
        name for name in VARIANTS if any(word in name for word in sys.argv[1:] or [""])
    ]:
        found = [ratios(variant, *model) for model in MODELS.values()]
        print_line([variant, *(" / ".join(f"{ratio:.1f}" for ratio in own) for own in found)])
        least = min(least, *(ratio for own in found for ratio in own))
    sys.exit(int(least < 1))
