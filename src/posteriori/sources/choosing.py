"""Tells which source the user gave, without importing an engine that they do not use."""

import os
from typing import Any

import numpy as np

from posteriori.errors import DataError
from posteriori.sources.source import Memory, Source


def as_source(X: Any) -> Source:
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
