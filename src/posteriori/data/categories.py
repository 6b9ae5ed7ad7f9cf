"""Finds the values in a table's category columns, and turns the cells into codes."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np

from posteriori.arrays import Array, Bools, Ints
from posteriori.data.table import Reader, Storage, Table
from posteriori.kernels import cells, threads

_CHUNK_CELLS = 2**21
_TILE_ROWS = 2**13  # so that a copy of the columns stays in the processor's cache


class Categories:
    """The category columns of one table. `values[i]` lists what the i-th one holds."""

    def __init__(self, table: Table, columns: Ints, n_jobs: int | None) -> None:
        self._table, self._columns = table, columns
        self._small = table.storage[columns] == Storage.NUMBER.value
        seen, has_others = self._mark_small(n_jobs)
        self._small[self._small] = ~has_others
        table.find_distinct(columns[~self._small], n_jobs)
        self._seen = seen[~has_others]  # the columns of small values x those values
        found, sizes = iter(self._seen.nonzero()[1].tolist()), iter(self._seen.sum(axis=1).tolist())
        self.values: list[list[Any]] = [
            list(islice(found, next(sizes))) if small else table.distinct(column).values
            for column, small in zip(columns.tolist(), self._small.tolist(), strict=True)
        ]

    @property
    def are_all_small(self) -> bool:
        """Whether every column holds only small whole numbers, and blanks."""
        return bool(self._small.all())

    def _mark_small(self, n_jobs: int | None) -> tuple[Bools, Bools]:
        columns = self._columns[self._small]
        seen = np.zeros((len(columns), cells.SMALL + 1), bool)
        if len(columns):
            read = self._table.native(columns)

            def mark(rows: slice) -> Bools:
                marks = np.zeros_like(seen)
                cells.mark_small(_for_kernel(read(rows)), marks)
                return marks

            chunks = threads.chunks(self._table.n_rows, _CHUNK_CELLS // len(columns))
            for marks in threads.run(mark, chunks, n_jobs) if chunks[1:] else map(mark, chunks):
                seen |= marks
        return seen[:, :-1], seen[:, -1]

    def reader(self, codes: Sequence[Sequence[int]]) -> Reader:
        """Reads the columns with `codes[i][v]` in place of `values[i][v]`, and -1 for a blank."""
        small = np.flatnonzero(self._small)
        owners, values = self._seen.nonzero()
        of_values = np.array([code for i in small.tolist() for code in codes[i]], np.int32)
        recode, table = cells.shift_small, np.zeros(len(small), np.int32)
        table[owners] = of_values - values
        if (table[owners] + values != of_values).any():
            recode, table = cells.look_up_small, np.full(self._seen.shape, -1, np.int32)
            table[owners, values] = of_values
        read_small = self._table.native(self._columns[small])
        others = np.flatnonzero(~self._small)
        distinct = [self._table.distinct(column) for column in self._columns[others].tolist()]
        # Just before each column's start lies an entry for its blanks, whose value is -1.
        entries = np.array([code for i in others.tolist() for code in (-1, *codes[i])], np.int32)
        sizes = np.array([len(codes[i]) for i in others.tolist()], int)
        starts = np.cumsum(sizes + 1) - sizes

        def read(rows: slice) -> Ints:
            small_codes = np.empty((rows.stop - rows.start, len(small)), np.int32)
            if len(small):
                recode(_for_kernel(read_small(rows)), table, small_codes.reshape(-1))
            if not distinct:
                return small_codes
            all_codes = np.empty((len(small_codes), len(self._columns)), np.int32)
            all_codes[:, small] = small_codes
            columns = [column.codes[rows] for column in distinct]
            for tile in threads.chunks(len(all_codes), _TILE_ROWS):
                stacked = np.array([column[tile] for column in columns], np.int32)
                cells.look_up_columns(stacked, entries, starts, others, all_codes[tile])
            return all_codes

        return read


def count_occurrences(codes: Ints, n_values: int) -> Ints:
    """How often each code occurs, apart from the blanks at -1."""
    counts = np.zeros(n_values + 1, int)
    cells.count_occurrences(np.ascontiguousarray(codes, np.int32), counts)
    return counts[1:]


def _for_kernel(block: Array) -> Array:
    """Flat, and of two types only, so that the kernels compile twice at most."""
    dtype = np.float64 if block.dtype.kind == "f" else np.int64
    return np.ascontiguousarray(block, dtype).reshape(-1)
