"""Dask arrays and data frames as a source of rows."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from itertools import pairwise
from operator import add
from typing import Any

import dask
import dask.array as da
import numpy as np

from posteriori.arrays import Array
from posteriori.data.inputs import as_array, repeatable_dask
from posteriori.errors import DataError
from posteriori.sources.order import require_certain_order, require_same_order
from posteriori.sources.source import Layout, Place, Source, TaskFactory, Total, is_per_row

_FAN_IN = 4


class _CutDifferently(Exception):
    """A partition of X has another number of rows than its labels or weights."""


class DaskSource(Source):
    """Each partition is summarised where it lies, and the summaries are added in a fixed tree."""

    has_workers = True

    def __init__(self, X: Any) -> None:
        if getattr(X, "ndim", None) not in (1, 2):
            raise DataError("X must be a Dask data frame, series or array.")
        self._X = X.rechunk({1: -1}) if isinstance(X, da.Array) and X.ndim == 2 else X
        self._may_be_cut_alike = True

    def add_up(self, start: TaskFactory[Total], y: Any, weights: Any) -> Total:
        """Rows are matched by position.

        Collections are usually cut alike, which only computing can tell. So partitions are first
        paired as they are, and rows are counted only if that fails.
        """
        if y is None:  # then the task is to answer for each row, as in `explain`
            require_certain_order(self._X)
        for given in filter(is_per_row, (y, weights)):
            require_same_order(self._X, given)
        # Optimised one by one, X and y would each repeat the steps that they share, and a step
        # such as a shuffle need not give the same order twice.
        has_collections = any(map(dask.is_dask_collection, (y, weights)))
        tables = _partitions(self._X, optimise=not has_collections)
        if self._may_be_cut_alike:
            with suppress(_CutDifferently):
                return _add_up_partitions(
                    start, tables, *(_paired(given, tables) for given in (y, weights))
                )
            self._may_be_cut_alike = False
        lengths = _count_rows(self._X, tables)
        return _add_up_partitions(start, tables, *(_cut(given, lengths) for given in (y, weights)))

    def map(self, task: Callable[[Any], Array], layout: Layout) -> Any:
        """A lazy array with a chunk for each partition."""
        require_certain_order(self._X)
        tables = _partitions(self._X, optimise=True)
        if isinstance(self._X, da.Array):
            lengths = self._X.chunks[0]
        else:
            lengths = [np.nan] * len(tables)
            task(self._X._meta)  # so that an absent column is an error now, and not at compute
        shared = dask.delayed(task, traverse=False)
        chunks = [
            da.from_delayed(dask.delayed(_call)(shared, table), layout.shape(n_rows), layout.dtype)
            for table, n_rows in zip(tables, lengths, strict=True)
        ]
        return da.concatenate(chunks)

    def check_order(self, *given: Any) -> None:
        for values in filter(is_per_row, given):
            require_same_order(self._X, values)
            with repeatable_dask():  # under which both are read, each by itself
                require_certain_order(self._X)


def _partitions(collection: Any, optimise: bool) -> list[Any]:
    with repeatable_dask():
        partitions = collection.to_delayed(optimize_graph=optimise)
    return list(np.ravel(partitions)) if isinstance(collection, da.Array) else partitions


def _count_rows(collection: Any, partitions: Sequence[Any]) -> Sequence[int]:
    if isinstance(collection, da.Array) and not np.isnan(collection.shape[0]):
        return collection.chunks[0]
    return dask.compute(*map(dask.delayed(len), partitions))


def _paired(given: Any, tables: Sequence[Any]) -> list[Any]:
    """Labels or weights for each table, without computing anything."""
    if not is_per_row(given):
        return [given] * len(tables)
    if dask.is_dask_collection(given):
        partitions = _partitions(given, optimise=False)
        if len(partitions) == len(tables):
            return partitions
    raise _CutDifferently


def _cut(given: Any, lengths: Sequence[int]) -> list[Any]:
    """Labels or weights in pieces of these lengths."""
    if not is_per_row(given):
        return [given] * len(lengths)
    bounds = np.cumsum([0, *lengths]).tolist()
    if not dask.is_dask_collection(given):
        array = as_array(given)
        _check_length(len(array), bounds[-1])
        return [array[start:stop] for start, stop in pairwise(bounds)]
    partitions = _partitions(given, optimise=False)
    firsts = np.cumsum([0, *_count_rows(given, partitions)])
    _check_length(firsts[-1], bounds[-1])
    pieces = []
    for start, stop in pairwise(bounds):
        overlaps = np.minimum(firsts[1:], stop) > np.maximum(firsts[:-1], start)
        parts = [
            dask.delayed(_rows)(partitions[i], max(start - firsts[i], 0), stop - firsts[i])
            for i in np.flatnonzero(overlaps)
        ]
        pieces.append(dask.delayed(np.concatenate)(parts) if parts else np.empty(0, object))
    return pieces


def _check_length(n_given: int, n_rows: int) -> None:
    if n_given != n_rows:
        raise DataError(f"X has {n_rows:,} rows, but y or the weights have {n_given:,}.")


def _rows(partition: Any, start: int, stop: int) -> Array:
    return as_array(getattr(partition, "iloc", partition)[start:stop])


def _add_up_partitions(
    start: TaskFactory[Total], tables: list[Any], labels: list[Any], weights: list[Any]
) -> Total:
    shared = dask.delayed(start, traverse=False)
    parts = zip(tables, labels, weights, strict=True)
    results = [dask.delayed(_run_task)(shared, i, *part) for i, part in enumerate(parts)]
    while len(results) > 1:
        groups = (results[i : i + _FAN_IN] for i in range(0, len(results), _FAN_IN))
        results = [dask.delayed(_add_up)(*group) for group in groups]
    return results[0].compute()


def _run_task(start: TaskFactory[Total], number: int, table: Any, y: Any, weights: Any) -> Total:
    if any(is_per_row(given) and given.shape[0] != table.shape[0] for given in (y, weights)):
        raise _CutDifferently
    return start()(table, y, weights, Place(number, 0))


def _add_up(*results: Total) -> Total:
    return reduce(add, results)


def _call(task: Callable[[Any], Array], table: Any) -> Array:
    return task(table)
