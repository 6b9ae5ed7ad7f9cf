"""Data frames as tables."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from posteriori.arrays import Ints
from posteriori.data.table import Reader, Storage, Table
from posteriori.data.tokens import Index
from posteriori.data.values import MICROSECONDS_IN_A_DAY, Distinct
from posteriori.errors import DataError, listing
from posteriori.forking import polars_pool
from posteriori.kernels import threads
from posteriori.kernels.cells import renumber

_HASHED_ROWS = range(2**15, 2**21)  # fewer would be left to Python, and more take much memory
_LEAST_CELLS_FOR_THREADS = 2**19


class FrameTable(Table):
    """A pandas, polars or pyarrow table. The numbers 0, 1, 2 that pandas gives are no names."""

    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        if not frame.implementation.is_pandas_like():
            polars_pool.require()
        if frame.implementation.is_pyarrow():  # which lacks kernels for some of its own types
            from posteriori.data.arrow import to_polars

            frame = nw.from_native(to_polars(frame.to_native()))
        labels: list[Any] = frame.columns
        self.labels = tuple(map(str, labels))
        self.is_numbered = all(isinstance(label, int) for label in labels)
        self.names = None if labels == [*range(len(labels))] else self.labels
        if len(set(self.labels)) < len(labels):
            raise duplicate_names_error(self.labels)
        self.frame, self._keys = frame, labels
        self.n_rows, self.width = frame.shape
        self._dtypes = frame.schema.dtypes()
        self._storage = np.array([_storage(dtype) for dtype in self._dtypes], np.int8)
        self._distinct = {}
        self._readers: dict[tuple[int, ...], Reader] = {}

    @property
    def storage(self) -> Ints:
        return self._storage

    def native(self, columns: Ints) -> Reader:
        if not len(columns):
            return lambda rows: np.empty((rows.stop - rows.start, 0))
        if (key := tuple(columns.tolist())) not in self._readers:
            self._readers[key] = self._reader(list(key))
        return self._readers[key]

    def _reader(self, positions: list[int]) -> Reader:
        is_all = len(positions) == self.width and positions == [*range(self.width)]
        part = self.frame if is_all else self.frame[:, positions]
        converted = [
            _as_numbers(self._series(column))
            for column in positions
            if not isinstance(self._dtypes[column], _PLAIN_NUMBERS)
        ]
        if converted:
            part = part.with_columns(converted)
        if part.implementation.is_pandas_like():
            return _pandas_reader(part.to_native())
        native = part.to_native()
        if not self.has_types:  # a run of a text file is small, and is read more than once
            return native.to_numpy().__getitem__
        return lambda rows: native.slice(rows.start, rows.stop - rows.start).to_numpy()

    def _series(self, column: int) -> nw.Series[Any]:
        """By its name, since narwhals lists all the columns to find one by its position."""
        return self.frame.get_column(self._keys[column])

    def take(self, rows: Ints) -> Table:
        return FrameTable(self.frame[rows])

    def documents(self, column: int) -> list[Any]:
        return self._series(column).to_list()

    def without(self, names: Sequence[str]) -> "FrameTable":
        kept = [i for i, label in enumerate(self.labels) if label not in names]
        table = FrameTable(self.frame[:, kept])
        table.n_rows = self.n_rows  # which a frame without columns forgets
        table.conventions, table.has_types = self.conventions, self.has_types
        return table

    def find_distinct(self, columns: Ints, n_jobs: int | None) -> None:
        """Only strings gain: categories are quick, and objects hold the interpreter lock."""
        if self.n_rows < _HASHED_ROWS.start:
            return
        strings = [
            column
            for column in columns.tolist()
            if column not in self._distinct
            and self._dtypes[column] == nw.String
            and not _holds_objects(self._series(column).to_native().dtype)
        ]
        if self.n_rows * len(strings) >= _LEAST_CELLS_FOR_THREADS:
            list(threads.run(self.distinct, strings, n_jobs))

    def _factorise(self, column: int) -> Distinct:
        series = self._series(column)
        dtype = self._dtypes[column]
        if dtype.is_nested():
            raise TypeError
        if isinstance(dtype, nw.Date | nw.Datetime | nw.Duration):
            series = _as_numbers(series)
        native = series.to_native()
        if series.implementation.is_pandas_like():  # eight times as fast as the general way
            if native.dtype == "category":
                firsts, codes = _renumbered(native.array.codes)
                return Distinct(native.array.take(firsts).tolist(), codes).without_blanks()
            with suppress(NotImplementedError):  # for some of Arrow's types
                codes, values = native.factorize()
                return Distinct(values.tolist(), codes.astype(np.int32)).without_blanks()
        elif dtype in (nw.String, nw.Categorical, nw.Enum):
            firsts, codes = factorise(native)
            return Distinct(native[firsts].to_list(), codes).without_blanks()
        return Distinct.of(np.fromiter(series.to_list(), object, len(series)))


def factorise(words: pl.Series) -> tuple[Ints, Ints]:
    """Where each distinct cell first appears, null included, and each cell's place among those."""
    if words.dtype == pl.String and len(words) in _HASHED_ROWS:
        # Three times as quick. Among a million strings, two share a hash once in 30 million times.
        return Index.build(words.hash().to_numpy(writable=True))[1:]
    if words.dtype == pl.String:  # a mapping of its own, which leaves nothing behind in polars
        words = words.cast(pl.Categorical(pl.Categories.random()))
    codes = words.to_physical()
    return _renumbered(
        (codes.cast(pl.Int32).fill_null(-1) if codes.has_nulls() else codes).to_numpy()
    )


def _renumbered(codes: Ints) -> tuple[Ints, Ints]:
    """From a frame's own codes, with -1 for a blank. They may include some that no row has."""
    codes = codes.astype(np.int32)
    firsts = np.empty(int(codes.max(initial=0)) + 2, np.int64)
    return firsts[: renumber(codes, np.full(len(firsts), -1, np.int32), firsts)], codes


_PLAIN_NUMBERS = (nw.dtypes.FloatType, nw.Int64, nw.Int32, nw.Int16, nw.Int8, nw.UInt8, nw.UInt16)


def _storage(dtype: Any) -> Storage:
    if dtype.is_numeric() or isinstance(dtype, nw.Duration):
        return Storage.NUMBER
    if isinstance(dtype, nw.Date | nw.Datetime):
        return Storage.DATE
    if isinstance(dtype, nw.Boolean):
        return Storage.BOOLEAN
    return Storage.CATEGORICAL if isinstance(dtype, nw.Categorical | nw.Enum) else Storage.OTHER


def _holds_objects(native_dtype: Any) -> bool:
    """Without pyarrow, pandas keeps even its own strings as Python objects."""
    return isinstance(native_dtype, np.dtype) or getattr(native_dtype, "storage", "") == "python"


def _as_numbers(series: nw.Series[Any]) -> nw.Series[Any]:
    """Booleans and decimals as floats; dates as days since 1970, and durations as days."""
    if isinstance(series.dtype, nw.Duration):
        return _as_days(series.dt.total_microseconds().cast(nw.Float64))
    if isinstance(series.dtype, nw.Date | nw.Datetime):
        return _as_days(series.dt.timestamp("us").cast(nw.Float64))
    return series.cast(nw.Float64)


def _as_days(microseconds: nw.Series[Any]) -> nw.Series[Any]:
    """polars would multiply by the reciprocal, which can move a time across a bin's edge."""
    if not microseconds.implementation.is_polars():
        return microseconds / MICROSECONDS_IN_A_DAY
    days = microseconds.to_numpy() / MICROSECONDS_IN_A_DAY
    return nw.from_native(pl.Series(microseconds.name, days, nan_to_null=True), series_only=True)


def _pandas_reader(frame: Any) -> Reader:
    """Nullable columns would come out as objects unless pandas is told what a blank becomes."""
    if all(isinstance(dtype, np.dtype) for dtype in set(frame.dtypes)):
        return lambda rows: frame.iloc[rows].to_numpy()
    return lambda rows: frame.iloc[rows].to_numpy(np.float64, na_value=np.nan)


def duplicate_names_error(names: Sequence[Any]) -> DataError:
    twice = [name for name, count in Counter(names).items() if count > 1]
    return DataError(f"More than one column is named {listing(twice)}. Give each its own name.")
