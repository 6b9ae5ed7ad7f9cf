"""Tells which source the user gave, without importing an engine that they do not use."""

import os
from typing import Any

import numpy as np

from posteriori.data.documents import Documents
from posteriori.data.kinds import Reading
from posteriori.data.schema import Schema
from posteriori.errors import DataError
from posteriori.sources.source import Memory, Source


def as_source(X: Any, reading: Reading, known: Schema | None) -> Source:
    """Whether a list is one of documents depends on the model, and on what it was fitted to."""
    expects_documents = known.is_just_text if known else reading.counts
    if expects_documents and reading.text:
        X = Documents.of(X, expected=True) or X
    if type(X) is np.ndarray:
        return Memory(X)
    if isinstance(X, Source):
        return X
    if isinstance(X, str | os.PathLike):
        raise DataError("X is one string or path. Give [X] for a document, or scan(X) for a file.")
    package = type(X).__module__.partition(".")[0]
    if package == "dask":
        from posteriori.sources.dask import DaskSource

        return DaskSource(X)
    if package == "pyspark":
        from posteriori.sources.spark import SparkSource

        return SparkSource(X)
    return Memory(X)
