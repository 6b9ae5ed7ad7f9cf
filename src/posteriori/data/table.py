"""One view of arrays, sparse matrices and data frames, which converts them a chunk at a time."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
from narwhals.exceptions import DuplicateError
from scipy import sparse

from posteriori.arrays import Array, Floats, Ints
from posteriori.data.blocks import Sparse
from posteriori.data.values import DAY, EPOCH, Distinct, as_number, is_blank, is_list
from posteriori.errors import CellTypeError, DataError, listing, shorten
from posteriori.kernels import cells

Reader: TypeAlias = Callable[[slice], Array]

_MICROSECONDS_IN_A_DAY = 86_400e6


class Storage(IntEnum):
    """How a column is held, which says how it can be read and hints at its kind."""

    NUMBER = 0
    DATE = 1
    BOOLEAN = 2
    CATEGORICAL = 3
    OTHER = 4


class Table(ABC):
    """Rows and columns that are never copied whole."""

    names: tuple[str, ...] | None
    n_rows: int
    width: int
    _distinct: dict[int, Distinct]

    @property
    @abstractmethod
    def storage(self) -> Ints:
        """The `Storage` of each column."""

    @abstractmethod
    def native(self, columns: Ints) -> Reader:
        """Reads columns that are held as numbers or booleans, in any numeric type and order."""

    @abstractmethod
    def take(self, rows: Ints) -> "Table":
        """Only these rows."""

    @abstractmethod
    def documents(self, column: int) -> list[Any]:
        """The column's cells, as Python values."""

    @abstractmethod
    def _factorise(self, column: int) -> Distinct: ...

    @property
    def is_plain(self) -> bool:
        """Whether it is already what the kernels read, so that a chunk is a view and no copy."""
        return False

    def label(self, column: int) -> str | int:
        """What the user calls a column."""
        return self.names[column] if self.names else int(column)

    def distinct(self, column: int) -> Distinct:
        """The column's distinct values, found once."""
        if column not in self._distinct:
            try:
                self._distinct[column] = self._factorise(column)
            except TypeError as error:
                raise CellTypeError(
                    f"Column {self.label(column)!r} holds lists or other containers, but each "
                    "argument must be a string, a number, a date or a blank. Give the column the "
                    "kind 'ignore', or spread it over several columns."
                ) from error
        return self._distinct[column]

    def numbers(self, columns: Ints) -> Reader:
        """Reads any columns as C-ordered float64, with NaN for blanks."""
        is_native = self.storage[columns] <= Storage.BOOLEAN
        read = self.native(columns[is_native])
        parsed = {i: self._parse(int(columns[i])) for i in np.flatnonzero(~is_native)}

        def read_all(rows: slice) -> Floats:
            if not parsed:
                return np.ascontiguousarray(read(rows), np.float64)
            block = np.empty((rows.stop - rows.start, len(columns)))
            block[:, is_native] = read(rows)
            for i, (values, codes) in parsed.items():
                block[:, i] = values[codes[rows]]
            return block

        return read_all

    def _parse(self, column: int) -> tuple[Floats, Ints]:
        distinct = self.distinct(column)
        values = np.full(len(distinct.values) + 1, np.nan)
        for i, value in enumerate(distinct.values):
            try:
                values[i] = as_number(value)
            except (TypeError, ValueError, OverflowError):
                raise DataError(
                    f"Column {self.label(column)!r} is numeric, but holds {shorten(value)}. "
                    "Correct or blank that cell, or fit with the kind 'category' for the column."
                ) from None
        return values, distinct.codes


class ArrayTable(Table):
    """A NumPy array or a SciPy matrix of compressed rows."""

    def __init__(self, array: Any, rows: Ints | None = None) -> None:
        self._array, self._rows = array, rows
        self.names = None
        self.n_rows = array.shape[0] if rows is None else len(rows)
        self.width = array.shape[1]
        self.is_sparse = not isinstance(array, np.ndarray)
        self._distinct = {}

    @property
    def is_plain(self) -> bool:
        array = self._array
        return (
            self._rows is None
            and not self.is_sparse
            and array.flags.c_contiguous
            and array.dtype == float
        )

    @property
    def storage(self) -> Ints:
        kind = self._array.dtype.kind
        held = (
            Storage.NUMBER if kind in "iuf" else Storage.BOOLEAN if kind == "b" else Storage.OTHER
        )
        return np.full(self.width, int(held), np.int8)

    def native(self, columns: Ints) -> Reader:
        whole = len(columns) == self.width  # columns always come in their own order here

        def read(rows: slice) -> Array:
            if not len(columns):
                return np.empty((rows.stop - rows.start, 0))
            block = self._array[rows if self._rows is None else self._rows[rows]]
            block = block if whole else block[:, columns]
            return block.toarray() if self.is_sparse else block

        return read

    def numbers(self, columns: Ints) -> Reader:
        if self._array.dtype.kind not in "biuf":
            return super().numbers(columns)
        read = self.native(columns)
        return lambda rows: np.ascontiguousarray(read(rows), np.float64)

    @property
    def cells_in_a_row(self) -> int:
        """How many values a row of a sparse matrix stores, on average."""
        return -(-self._array.nnz // max(self._array.shape[0], 1))

    def compressed(self, columns: Ints) -> Callable[[slice], Sparse]:
        """Reads a sparse matrix without making it dense."""
        matrix = self._array if len(columns) == self.width else self._array[:, columns]

        def read(rows: slice) -> Sparse:
            part = matrix
            if self._rows is not None:
                part, rows = matrix[self._rows[rows]], slice(0, rows.stop - rows.start)
            indptr = part.indptr[rows.start : rows.stop + 1]
            entries = slice(indptr[0], indptr[-1])
            block = Sparse(
                indptr - indptr[0],
                np.ascontiguousarray(part.indices[entries]),
                np.ascontiguousarray(part.data[entries], np.float64),
            )
            in_order = (np.diff(indptr) >= 0).all() and block.indptr[-1] == len(block.data)
            if not in_order or cells.count_outside(block.indices, len(columns)):
                raise DataError("The sparse matrix has indices outside its shape. Build it again.")
            return block

        return read

    def take(self, rows: Ints) -> Table:
        return ArrayTable(self._array, rows if self._rows is None else self._rows[rows])

    def documents(self, column: int) -> list[Any]:
        return self._column(column).tolist()

    def _factorise(self, column: int) -> Distinct:
        return Distinct.of(self._column(column))

    def _column(self, column: int) -> Array:
        values = self._array[:, [column]]
        values = (values.toarray() if self.is_sparse else values)[:, 0]
        return values if self._rows is None else values[self._rows]


class Documents(ArrayTable):
    """A list or a series of documents, as one text column."""

    def __init__(self, array: Array, title: str | None) -> None:
        super().__init__(array)
        self.title = title  # the name of a series

    def take(self, rows: Ints) -> Table:
        return Documents(self._array[rows], self.title)

    @classmethod
    def of(cls, X: Any, expected: bool = False) -> "Documents | None":
        """None unless the items are strings or lists of strings.

        Lists of equal length are the rows of a table, and blanks alone say nothing, unless
        documents are `expected`. Even then, a sentence in such a list is a cell and no token.
        """
        title = getattr(X, "name", None) if getattr(X, "ndim", 1) == 1 else None
        series = nw.from_native(X, series_only=True, pass_through=True)
        if isinstance(series, nw.Series):
            X, expected = series.to_list(), expected or series.dtype == nw.String
        elif hasattr(X, "to_pylist") and not hasattr(X, "schema"):  # an Arrow array
            X = X.to_pylist()
        elif getattr(X, "ndim", 0) == 1 and not hasattr(X, "dask") and hasattr(X, "tolist"):
            X = X.tolist()
        if not isinstance(X, list | tuple) or not _are_documents(X, expected):
            return None
        is_named = isinstance(title, str) and title and isinstance(series, nw.Series)
        return cls(np.fromiter(X, object, len(X))[:, None], title if is_named else None)


def _are_documents(items: Sequence[Any], expected: bool) -> bool:
    types = set(map(type, items))
    if not any(issubclass(kind, list | tuple | np.ndarray) for kind in types):
        has_strings = any(issubclass(kind, str | bytes) for kind in types)
        return has_strings or (expected and all(map(is_blank, items)))
    are_even = all(map(is_list, items)) and len(set(map(len, items))) == 1
    if are_even and not expected:
        return False
    tokens = (token for item in items if is_list(item) for token in item)
    return all(
        isinstance(token, str) and not (are_even and token.count(" ") > 1) for token in tokens
    )


class FrameTable(Table):
    """A pandas, polars or pyarrow table. The numbers 0, 1, 2 that pandas gives are no names."""

    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        if frame.implementation.is_pyarrow():  # which lacks kernels for some of its own types
            frame = nw.from_native(pl.DataFrame(frame.to_native()))
        labels: list[Any] = frame.columns
        self.labels = tuple(map(str, labels))
        self.is_numbered = all(isinstance(label, int) for label in labels)
        self.names = None if labels == [*range(len(labels))] else self.labels
        if len(set(self.labels)) < len(labels):
            raise _repeated(self.labels)
        self.frame = frame
        self.n_rows, self.width = frame.shape
        self._dtypes = frame.schema.dtypes()
        self._storage = np.array([_storage(dtype) for dtype in self._dtypes], np.int8)
        self._distinct = {}

    @property
    def storage(self) -> Ints:
        return self._storage

    def native(self, columns: Ints) -> Reader:
        if not len(columns):
            return lambda rows: np.empty((rows.stop - rows.start, 0))
        positions: list[int] = columns.tolist()
        part = self.frame if positions == [*range(self.width)] else self.frame[:, positions]
        converted = [
            _as_numbers(part[:, i])
            for i, column in enumerate(positions)
            if not isinstance(self._dtypes[column], _PLAIN_NUMBERS)
        ]
        if converted:
            part = part.with_columns(converted)
        if part.implementation.is_pandas_like():
            return _pandas_reader(part.to_native())
        return lambda rows: part[rows].to_numpy()

    def take(self, rows: Ints) -> Table:
        return FrameTable(self.frame[rows])

    def documents(self, column: int) -> list[Any]:
        return self.frame[:, column].to_list()

    def without(self, names: Sequence[str]) -> "FrameTable":
        kept = [i for i, label in enumerate(self.labels) if label not in names]
        table = FrameTable(self.frame[:, kept])
        table.n_rows = self.n_rows  # which a frame without columns forgets
        return table

    def _factorise(self, column: int) -> Distinct:
        series = self.frame[:, column]
        dtype = self._dtypes[column]
        if dtype.is_nested():
            raise TypeError
        if isinstance(dtype, nw.Date | nw.Datetime | nw.Duration):
            series = _as_numbers(series)
        if series.implementation.is_pandas_like():  # eight times as fast as the general way
            codes, values = series.to_native().factorize()
            return Distinct(values.tolist(), codes.astype(np.int32)).without_blanks()
        if dtype not in (nw.String, nw.Categorical, nw.Enum) or series.null_count() == len(series):
            return Distinct.of(np.array(series.to_list(), object))
        values = series.drop_nulls().unique().to_list()
        codes = series.replace_strict(
            values, list(range(len(values))), default=-1, return_dtype=nw.Int32
        )
        return Distinct(values, codes.to_numpy())


_PLAIN_NUMBERS = (nw.dtypes.FloatType, nw.Int64, nw.Int32, nw.Int16, nw.Int8, nw.UInt8, nw.UInt16)


def _storage(dtype: Any) -> Storage:
    if dtype.is_numeric() or isinstance(dtype, nw.Duration):
        return Storage.NUMBER
    if isinstance(dtype, nw.Date | nw.Datetime):
        return Storage.DATE
    if isinstance(dtype, nw.Boolean):
        return Storage.BOOLEAN
    return Storage.CATEGORICAL if isinstance(dtype, nw.Categorical | nw.Enum) else Storage.OTHER


def _as_numbers(series: nw.Series[Any]) -> nw.Series[Any]:
    """Booleans and decimals as floats; dates as days since 1970, and durations as days."""
    if isinstance(series.dtype, nw.Duration):
        return series.dt.total_microseconds().cast(nw.Float64) / _MICROSECONDS_IN_A_DAY
    if isinstance(series.dtype, nw.Date | nw.Datetime):
        return series.dt.timestamp("us").cast(nw.Float64) / _MICROSECONDS_IN_A_DAY
    return series.cast(nw.Float64)


def _pandas_reader(frame: Any) -> Reader:
    """Nullable columns would come out as objects unless pandas is told what a blank becomes."""
    if all(isinstance(dtype, np.dtype) for dtype in set(frame.dtypes)):
        return lambda rows: frame.iloc[rows].to_numpy()
    return lambda rows: frame.iloc[rows].to_numpy(np.float64, na_value=np.nan)


def _repeated(names: Sequence[Any]) -> DataError:
    twice = [name for name, count in Counter(names).items() if count > 1]
    return DataError(f"More than one column is named {listing(twice)}. Give each its own name.")


def as_array(values: Any) -> Array:
    """Like `np.asarray`, but numbers beside strings stay numbers, and masked cells are blank."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise DataError("The rows differ in length. Fill short rows with None.") from error
    if array.dtype.kind in "US" and not isinstance(values, np.ndarray):
        return np.asarray(values, object)
    if isinstance(values, np.ma.MaskedArray):
        blank: Any = np.nan if array.dtype.kind in "iuf" else None
        return np.where(np.ma.getmaskarray(values), blank, array)
    return array


def as_table(X: Any) -> Table:
    """Wraps whatever the user gave, without copying it."""
    if type(X) is not np.ndarray or X.ndim == 1:
        if isinstance(X, Table):
            return X
        if documents := Documents.of(X):
            return documents
        try:
            frame = nw.from_native(X, pass_through=True)
        except DuplicateError:
            raise _repeated(getattr(X, "column_names", None) or list(X.columns)) from None
        if isinstance(frame, nw.DataFrame):
            return FrameTable(frame)
        if isinstance(frame, nw.LazyFrame):
            raise DataError("X is a lazy frame. Collect it first.")
        X = X if sparse.issparse(X) else as_array(X)
    if (
        isinstance(X, np.ndarray)
        and X.ndim < 2
        and (X.dtype.names or (X.size and isinstance(X.flat[0], dict)))
    ):
        raise DataError("X holds dicts or records. Make a pandas or polars DataFrame of it.")
    if X.ndim != 2:
        raise DataError(
            f"X must be a table of rows and columns, but its shape is {X.shape}. Reshape your "
            "data: X.reshape(-1, 1) makes one column, and X.reshape(1, -1) one row."
        )
    if X.dtype.kind == "c":
        raise DataError("Complex data not supported. Give the two parts a column each.")
    if X.dtype.kind in "Mm":
        X = (X - EPOCH if X.dtype.kind == "M" else X) / DAY
    return ArrayTable(X if isinstance(X, np.ndarray) else X.tocsr())
