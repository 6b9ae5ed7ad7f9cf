"""The generated data that the benchmarks share."""

from typing import Any

import numpy as np
from scipy import sparse


def blobs(n_rows: int, width: int, n_classes: int) -> tuple[Any, Any]:
    """Gaussian classes that overlap."""
    random = np.random.default_rng(0)
    y = random.permutation(n_rows) % n_classes
    X = random.normal(size=(n_rows, width))
    X += random.normal(scale=2 / np.sqrt(width), size=(n_classes, width))[y]
    return X, y


def levels(n_rows: int, width: int, n_classes: int) -> tuple[Any, Any]:
    """The same, cut into 8 levels."""
    X, y = blobs(n_rows, width, n_classes)
    return np.digitize(X, np.linspace(-1.2, 1.2, 7)), y


def counts(n_rows: int, width: int, n_classes: int, n_words: int = 80) -> tuple[Any, Any]:
    """A sparse matrix with so many words in a row, by Zipf's law. Common ones lie anywhere."""
    random, shares = np.random.default_rng(0), 1 / np.arange(1, width + 1)
    words = random.choice(random.permutation(width), n_rows * n_words, p=shares / shares.sum())
    starts = np.arange(0, len(words) + 1, n_words, dtype=np.int32)
    X = sparse.csr_array((np.ones(len(words)), words.astype(np.int32), starts), (n_rows, width))
    X.sum_duplicates()
    return X, random.permutation(n_rows) % n_classes


def tree(n_rows: int, width: int, n_classes: int) -> tuple[Any, Any]:
    """Columns of 8 levels, each of which partly follows the class and an earlier column."""
    random = np.random.default_rng(0)
    y = random.integers(n_classes, size=n_rows)
    X = random.integers(8, size=(n_rows, width))
    for j in range(1, width):
        rule = random.integers(8, size=(n_classes, 8))
        X[:, j] = np.where(random.random(n_rows) < 0.3, rule[y, X[:, random.integers(j)]], X[:, j])
    return X, y


def messages(n_messages: int, seed: int = 0) -> tuple[list[str], Any]:
    """About 15 words each, by Zipf's law, so that the vocabulary keeps growing."""
    random = np.random.default_rng(seed)
    y = random.integers(2, size=n_messages)
    ends = np.sort(random.integers(15 * n_messages, size=n_messages - 1))
    ranks = np.split(random.zipf(1.3, 15 * n_messages), ends)
    return [
        " ".join(f"w{rank + k:x}" for rank in own.tolist())
        for own, k in zip(ranks, y.tolist(), strict=True)
    ], y


def with_blanks(X: Any) -> Any:
    return np.where(np.random.default_rng(0).random(X.shape) < 0.05, np.nan, X)


def size(X: Any) -> int:
    """In bytes."""
    return X.data.nbytes + X.indices.nbytes + X.indptr.nbytes if sparse.issparse(X) else X.nbytes
