"""The evidence from which kinds are inferred. It adds up, so any source gives the same kinds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from posteriori.arrays import Array, Bools, Ints
from posteriori.data.kinds import Kind, Reading
from posteriori.data.table import ArrayTable, Storage, Table
from posteriori.data.tokens import UNSPACED
from posteriori.data.values import is_blank, is_boolean, is_date, is_list, is_number
from posteriori.errors import CellTypeError, DataError, shorten
from posteriori.kernels import threads

# What a column has held, as bits. The first four follow `Storage`.
_NUMBERS, _DATES, _BOOLEANS, _LEVELS, _STRINGS, _TOKENS = 1, 2, 4, 8, 16, 32

_IDENTIFIER_ROWS = 50
_FIRST_ROWS = 64
_CHUNK_CELLS = 2**20
_SKETCH = 4096  # hashes: they count distinct strings exactly up to here, and to 2% beyond


@dataclass(frozen=True)
class _Consecutive:
    """Whole numbers, none of them blank, that may yet prove to be consecutive."""

    low: int
    high: int
    total: int

    def __add__(self, other: "_Consecutive") -> "_Consecutive":
        return _Consecutive(
            min(self.low, other.low), max(self.high, other.high), self.total + other.total
        )

    def is_consecutive(self, n_rows: int) -> bool:
        spans = self.high - self.low + 1 == n_rows
        return spans and 2 * self.total == n_rows * (self.low + self.high)


@dataclass(frozen=True)
class _Strings:
    example: str
    filled: int
    words: int
    has_spaces: bool
    repeats: bool
    distinct: float
    sketch: Array  # the least hashes of the distinct strings

    @classmethod
    def of(cls, strings: list[str], counts: Ints, is_whole: bool) -> "_Strings":
        words = np.array(list(map(_count_words, strings)))
        sketch = (
            np.empty(0, np.uint64)
            if is_whole
            else np.sort(pl.Series(strings).hash().to_numpy())[:_SKETCH].copy()
        )
        filled, repeats = int(counts.sum()), bool(counts.max() > 1)
        return cls(
            strings[0],
            filled,
            int(words @ counts),
            bool(words.max() > 1),
            repeats,
            len(strings),
            sketch,
        )

    def __add__(self, other: "_Strings") -> "_Strings":
        both = np.union1d(self.sketch, other.sketch)
        repeats = self.repeats or other.repeats or len(both) < len(self.sketch) + len(other.sketch)
        distinct = len(both) if len(both) < _SKETCH else (_SKETCH - 1) * 2.0**64 / both[_SKETCH - 1]
        return _Strings(
            self.example,
            self.filled + other.filled,
            self.words + other.words,
            self.has_spaces or other.has_spaces,
            repeats,
            distinct,
            both[:_SKETCH],
        )

    def kind(self, identifiers: bool, of_counts: bool, is_alone: bool) -> Kind:
        """The models of counts are made for text, and messages repeat, so they lean toward it."""
        if self.words >= 3 * self.filled and (of_counts or 2 * self.distinct > self.filled):
            return "text"
        if of_counts and is_alone and self.has_spaces:
            return "text"
        is_key = not self.repeats and not self.has_spaces and self.filled >= _IDENTIFIER_ROWS
        return "identifier" if identifiers and is_key else "category"


@dataclass(frozen=True)
class Profile:
    """What some columns hold. Keys are positions among those columns."""

    n_rows: int
    held: Ints
    runs: Mapping[int, _Consecutive]
    strings: Mapping[int, _Strings]

    @classmethod
    def of(cls, used: Table, full_table: Table, columns: Ints, is_whole: bool) -> "Profile":
        """Rows that are left out count only toward a run of numbers, which a gap would break.

        `is_whole` says that there are no other rows, so that this is never added to another.
        """
        storage = used.storage[columns]
        held = np.left_shift(1, storage)
        native = np.flatnonzero(storage <= Storage.BOOLEAN)
        if not (isinstance(used, ArrayTable) and used.is_sparse and used.n_rows):
            held[native[_blank_throughout(used, columns[native])]] = 0
        strings = {}
        for i in np.flatnonzero(storage > Storage.BOOLEAN).tolist():
            try:
                distinct = used.distinct(int(columns[i]))
            except CellTypeError:
                cells = used.documents(int(columns[i]))
                if not all(map(_is_token_list, cells)):
                    raise
                held[i] = _TOKENS
                continue
            bits = set(map(_type_bit, {type(value): value for value in distinct.values}.values()))
            held[i] = sum(bits | {_LEVELS} if bits and storage[i] == Storage.CATEGORICAL else bits)
            if bits == {_STRINGS}:
                counts = np.bincount(distinct.codes + 1)[1:]
                strings[i] = _Strings.of(distinct.values, counts, is_whole)
            elif _STRINGS in bits:
                words = [value for value in distinct.values if isinstance(value, str)]
                strings[i] = _Strings.of(words[:1], np.array([2]), is_whole)
        runs = {}
        if used.names and full_table.n_rows:
            numbers = np.flatnonzero(full_table.storage[columns] == Storage.NUMBER)
            runs = {
                int(numbers[i]): run
                for i, run in _find_runs(full_table, columns[numbers], is_whole).items()
            }
        return cls(full_table.n_rows, held, runs, strings)

    def __add__(self, other: "Profile") -> "Profile":
        if not self.n_rows or not other.n_rows:
            return self if self.n_rows else other
        runs = {i: run + other.runs[i] for i, run in self.runs.items() if i in other.runs}
        strings = {**self.strings, **other.strings}
        for i in self.strings.keys() & other.strings.keys():
            strings[i] = self.strings[i] + other.strings[i]
        return Profile(self.n_rows + other.n_rows, self.held | other.held, runs, strings)

    def kinds(
        self, reading: Reading, identifiers: bool, names: Sequence[Any], positions: Ints
    ) -> tuple[Kind, ...]:
        """The kind of each column. `identifiers` says whether the table can have any."""
        dates = "date" if reading.numbers == "numeric" else reading.numbers
        by_held = np.full(2 * _TOKENS, "category", object)
        by_held[_TOKENS:] = "text"
        by_held[:_LEVELS] = reading.numbers
        by_held[[0, _DATES, _BOOLEANS]] = "blank", dates, reading.booleans
        if not self.strings and not self.runs and not np.ptp(self.held):
            return (by_held[self.held[0]],) * len(self.held)
        kinds = by_held[self.held]
        for i, strings in self.strings.items():
            if self.held[i] & ~_LEVELS == _STRINGS:
                kinds[i] = strings.kind(identifiers, reading.counts, len(names) == 1)
            elif (
                self.held[i] & (_NUMBERS | _DATES)
                and not self.held[i] & _LEVELS
                and reading.numbers == "numeric"
            ):
                raise DataError(
                    f"Column {names[positions[i]]!r} mixes numbers with strings such as "
                    f"{shorten(strings.example)}. Correct or blank those cells, or give the column "
                    "the kind 'category' or 'text'."
                )
        if identifiers and self.n_rows >= _IDENTIFIER_ROWS:
            kinds[[i for i, run in self.runs.items() if run.is_consecutive(self.n_rows)]] = (
                "identifier"
            )
        return tuple(kinds.tolist())


def _is_token_list(cell: Any) -> bool:
    return all(isinstance(token, str) for token in cell) if is_list(cell) else is_blank(cell)


def _count_words(string: str) -> int:
    """Up to a thousand. Where a script has no spaces, two letters make about a word."""
    words = len(string.split(maxsplit=1000))
    return words if string.isascii() else max(words, len(UNSPACED.findall(string, 0, 2000)) // 2)


def _type_bit(value: Any) -> int:
    if isinstance(value, str):
        return _STRINGS
    if is_boolean(value):
        return _BOOLEANS
    return _DATES if is_date(value) else _NUMBERS if is_number(value) else _LEVELS


def _blank_throughout(table: Table, columns: Ints) -> Bools:
    """Reads no further than it must: usually the first rows settle every column."""
    blank: Bools = np.isnan(table.numbers(columns)(slice(0, min(table.n_rows, _FIRST_ROWS)))).all(
        axis=0
    )
    if blank.any():
        rest = np.flatnonzero(blank)
        read = table.numbers(columns[rest])
        for rows in threads.chunks(table.n_rows, _CHUNK_CELLS // len(rest)):
            blank[rest] &= np.isnan(read(rows)).all(axis=0)
            if not blank.any():
                break
    return blank


def _find_runs(table: Table, columns: Ints, is_whole: bool) -> dict[int, _Consecutive]:
    """The columns that hold whole numbers without a repeat."""

    def are_distinct_and_whole(values: Array) -> Bools:
        ordered = np.sort(values, axis=0)
        whole = (ordered == np.floor(ordered)) & (abs(ordered) < 2**53)
        return whole.all(axis=0) & (ordered[1:] > ordered[:-1]).all(axis=0)

    first = table.numbers(columns)(slice(0, min(table.n_rows, _FIRST_ROWS)))
    may_run = are_distinct_and_whole(first)
    if is_whole:
        with np.errstate(invalid="ignore"):  # infinity is refused later
            may_run &= (np.ptp(first, axis=0) < table.n_rows) & (table.n_rows >= _IDENTIFIER_ROWS)
    candidates, runs = np.flatnonzero(may_run), {}
    for chunk in (
        threads.chunks(len(candidates), _CHUNK_CELLS // table.n_rows) if len(candidates) else ()
    ):
        values = table.numbers(columns[candidates[chunk]])(slice(0, table.n_rows))
        kept = are_distinct_and_whole(values)
        for i, column in zip(candidates[chunk][kept].tolist(), values.T[kept], strict=True):
            low = int(column.min())
            above = int((column - low).astype(np.int64).sum())
            runs[i] = _Consecutive(low, int(column.max()), low * table.n_rows + above)
    return runs
