"""One view of arrays, sparse matrices and data frames, which converts them a chunk at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping
from enum import IntEnum
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from posteriori.arrays import Array, Bools, Floats, Ints
from posteriori.data.blocks import Sparse
from posteriori.data.meaning import NO_CONVENTIONS, Conventions
from posteriori.data.parsing import ParsedStrings
from posteriori.data.values import Distinct
from posteriori.errors import CellTypeError, DataError
from posteriori.kernels import cells

Reader: TypeAlias = Callable[[slice], Array]


class Storage(IntEnum):
    """How a column is held, which says how it can be read and hints at its kind."""

    NUMBER = 0
    DATE = 1
    BOOLEAN = 2
    CATEGORICAL = 3
    OTHER = 4


def _as_floats(block: Array) -> Floats:
    block = np.asarray(block, np.float64)
    return block if block.flags.aligned else block.copy()


class Table(ABC):
    """Rows and columns that are never copied whole."""

    names: tuple[str, ...] | None
    n_rows: int
    width: int
    has_types: bool = True  # if not, as in a CSV file, nobody chose to store a cell as a string
    conventions: Conventions = NO_CONVENTIONS  # by which it was read from a file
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

    def find_distinct(self, columns: Ints, n_jobs: int | None) -> None:  # noqa: B027
        """Finds the `distinct` values of these columns now, where threads make that quicker."""

    def are_native(self, columns: Ints) -> Bools:
        """Which of these columns are stored as numbers, dates or booleans."""
        return self.storage[columns] <= Storage.BOOLEAN.value

    def parsed(self, column: int, conventions: Conventions = NO_CONVENTIONS) -> ParsedStrings:
        """The column's distinct values as numbers, read once."""
        if (key := (column, conventions.blanks, conventions.has_late_century)) not in self._parsed:
            self._parsed[key] = ParsedStrings.of(self.distinct(column).values, conventions)
        return self._parsed[key]

    @cached_property
    def _parsed(self) -> dict[Hashable, ParsedStrings]:
        return {}

    def numbers(
        self,
        columns: Ints,
        ways: Mapping[int, str] | None = None,
        conventions: Conventions = NO_CONVENTIONS,
    ) -> Reader:
        """Reads any columns as float64 in any order, with NaN for blanks.

        Strings that can be read in two ways are read in the way that `ways` gives their column.
        """
        is_native = self.are_native(columns)
        read, parsed = self.native(columns[is_native]), {}
        if is_native.all():
            return lambda rows: _as_floats(read(rows))
        for i in np.flatnonzero(~is_native).tolist():
            column = int(columns[i])
            way = ways.get(column) if ways else None
            values = self.parsed(column, conventions).numbers(self.label(column), way)
            parsed[i] = np.append(values, np.nan), self.distinct(column).codes

        def read_all(rows: slice) -> Floats:
            block = np.empty((rows.stop - rows.start, len(columns)), order="F")
            block[:, is_native] = read(rows)
            for i, (values, codes) in parsed.items():
                block[:, i] = values[codes[rows]]
            return block

        return read_all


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

    @cached_property
    def storage(self) -> Ints:
        kind = self._array.dtype.kind
        storage = (
            Storage.NUMBER if kind in "iuf" else Storage.BOOLEAN if kind == "b" else Storage.OTHER
        )
        return np.full(self.width, int(storage), np.int8)

    def native(self, columns: Ints) -> Reader:
        whole = len(columns) == self.width  # columns always come in their own order here

        def read(rows: slice) -> Array:
            if not len(columns):
                return np.empty((rows.stop - rows.start, 0))
            block = self._array[rows if self._rows is None else self._rows[rows]]
            block = block if whole else block[:, columns]
            return block.toarray() if self.is_sparse else block

        return read

    @property
    def native_array(self) -> Any:
        """The array or the matrix, with only this table's rows."""
        return self._array if self._rows is None else self._array[self._rows]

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
