"""Dask arrays and data frames as a source of rows."""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any

import dask
import dask.array as da
import numpy as np

from posteriori.arrays import Array
from posteriori.data.inputs import as_array
from posteriori.errors import DataError
from posteriori.sources.source import Answer, Place, Source, Start, Total, is_per_row

_FAN_IN = 4


class DaskSource(Source):
    """Each partition is summarised where it lies, and the summaries are added in a fixed tree."""

    has_workers = True

    def __init__(self, X: Any) -> None:
        if getattr(X, "ndim", None) not in (1, 2):
            raise DataError("X must be a Dask data frame, series or array.")
        self._X = X.rechunk({1: -1}) if isinstance(X, da.Array) and X.ndim == 2 else X

    def fold(self, start: Start[Total], y: Any, weights: Any) -> Total:
        shared = dask.delayed(start, traverse=False)
        parts = zip(_partitions(self._X), self._cut(y), self._cut(weights), strict=True)
        results = [dask.delayed(_run_task)(shared, i, *part) for i, part in enumerate(parts)]
        while len(results) > 1:
            groups = (results[i : i + _FAN_IN] for i in range(0, len(results), _FAN_IN))
            results = [dask.delayed(_add_up)(*group) for group in groups]
        return results[0].compute()

    def map(self, task: Callable[[Any], Array], answer: Answer) -> Any:
        """A lazy array with a chunk for each partition."""
        if not isinstance(self._X, da.Array):
            task(self._X._meta)  # so that an absent column is an error now, and not at compute
        shared = dask.delayed(task, traverse=False)
        chunks = [
            da.from_delayed(dask.delayed(_call)(shared, part), answer.shape(n_rows), answer.dtype)
            for part, n_rows in zip(_partitions(self._X), _lengths(self._X), strict=True)
        ]
        return da.concatenate(chunks)

    def _cut(self, given: Any) -> list[Any]:
        """Labels or weights, in a piece for each partition."""
        lengths = _lengths(self._X)
        if not is_per_row(given):
            return [given] * len(lengths)
        if dask.is_dask_collection(given):
            own = _lengths(given)
            if len(own) == len(lengths) and not (abs(np.subtract(own, lengths)) > 0).any():
                return _partitions(given)
            given = _sized(given)
        else:
            given = da.from_array(as_array(given), chunks=-1)
        if np.isnan(lengths).any():
            lengths = dask.compute(*map(dask.delayed(len), _partitions(self._X)))
        if len(given) != sum(lengths):
            raise DataError(
                f"X has {sum(lengths):,} rows, but y or the weights have {len(given):,}."
            )
        return _partitions(given.rechunk({0: tuple(lengths)}))


def _partitions(collection: Any) -> list[Any]:
    return (
        list(np.ravel(collection.to_delayed()))
        if isinstance(collection, da.Array)
        else collection.to_delayed()
    )


def _lengths(collection: Any) -> tuple[Any, ...]:
    """The number of rows in each partition, or NaN where only computing would tell."""
    return (
        collection.chunks[0]
        if isinstance(collection, da.Array)
        else (np.nan,) * collection.npartitions
    )


def _sized(collection: Any) -> Any:
    array = collection if isinstance(collection, da.Array) else collection.to_dask_array()
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape[0]) else array


def _run_task(start: Callable[[], Callable[..., Total]], number: int, *part: Any) -> Total:
    return start()(*part, Place(number, 0))


def _add_up(*results: Total) -> Total:
    return reduce(add, results)


def _call(task: Callable[[Any], Array], table: Any) -> Array:
    return task(table)
