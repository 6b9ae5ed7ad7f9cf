"""Queries and readers as a source of rows.

A reader can be read only once, and a query may give other rows, or another order, at each run. A
model reads its source several times and numbers the rows. So the first pass copies the tables to a
temporary file, which every pass reads. The copy lasts for one call: the next runs the query again.
"""

import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import IO, Any

import numpy as np
import polars as pl

from posteriori.arrays import Array
from posteriori.errors import DataError, listing
from posteriori.files.space import naming_full_temporary_folder
from posteriori.forking import polars_pool
from posteriori.sources import streams
from posteriori.sources.queries import has_certain_order
from posteriori.sources.source import (
    Layout,
    Source,
    TaskFactory,
    Total,
    add_up_in_order,
    is_per_row,
)

_CAUSE = (
    "A query that joins, groups, sorts or samples may give its rows in another order at each run"
)


class Lazy(Source):
    """A polars `LazyFrame`, a DuckDB relation, or a reader, cursor or iterator of frames."""

    def __init__(self, X: Any) -> None:
        polars_pool.require()
        self._X = X

    @cached_property
    def tables(self) -> Iterable[Any]:
        return _Copy(streams.read_tables(self._X))

    def add_up(self, start: TaskFactory[Total], y: Any, weights: Any) -> Total:
        if y is None:  # then the task is to answer for each row, as in `explain`
            self._require_certain_order()
        self.check_order(y, weights)
        return add_up_in_order(start, self.tables, y, weights)

    def map(self, task: Callable[[Any], Array], layout: Layout) -> Array:
        self._require_certain_order()
        return np.concatenate([task(table) for table in self.tables])

    def check_order(self, *given: Any) -> None:
        super().check_order(*given)
        for values in filter(is_per_row, given):
            if streams.is_stream(values):
                raise DataError(
                    "Labels, weights and groups cannot be a query or a reader. Make them columns "
                    "of X, and give their names."
                )
            if not self._has_certain_order:
                raise DataError(
                    f"{_CAUSE}, so X cannot be matched with these labels, weights or groups. Make "
                    "them columns of X, and give their names."
                )

    @cached_property
    def _has_certain_order(self) -> bool:
        return has_certain_order(self._X)

    def _require_certain_order(self) -> None:
        if not self._has_certain_order:
            raise DataError(
                f"{_CAUSE}, so an answer could not be matched with its row. Use predict_file and "
                "keep a key, or load the rows into a data frame and give that."
            )


class _Copy:
    """Tables in a file without a name, which the system removes even if the process is killed.

    Nothing else can open it, so pickle is safe, and each table keeps the types that it came with.
    """

    def __init__(self, tables: Iterable[Any]) -> None:
        self._file = tempfile.TemporaryFile(prefix="posteriori-")  # noqa: SIM115
        self._starts: list[int] = []
        remove = weakref.finalize(self, _discard, self._file)
        try:
            for table in tables:
                self._append(table)
        except BaseException:
            remove()
            raise

    def _append(self, table: Any) -> None:
        types = table.schema if isinstance(table, pl.DataFrame) else {}
        if objects := [name for name, dtype in types.items() if dtype == pl.Object]:
            raise DataError(
                f"Column {listing(objects)} holds Python objects. Drop it, or convert it to "
                "strings or numbers."
            )
        self._starts.append(self._file.tell())
        with naming_full_temporary_folder():
            pickle.dump(table, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()

    def __iter__(self) -> Iterator[Any]:
        for start in self._starts:
            self._file.seek(start)
            yield pickle.load(self._file)


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # on a full disk, closing tries to write again
        file.close()
