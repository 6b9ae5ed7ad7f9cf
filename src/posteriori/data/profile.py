"""The evidence of what some columns mean. It adds up, so any source leads to the same decisions."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum, IntFlag
from functools import reduce
from operator import add
from typing import Any, TypeVar

import numpy as np

from posteriori.arrays import Array, Bools, Ints
from posteriori.data import identifiers
from posteriori.data.blanks import by_label
from posteriori.data.examples import LabelledTable
from posteriori.data.identifiers import WholeNumbers
from posteriori.data.meaning import Conventions
from posteriori.data.notations import BLANK_TEXTS, DATE, NUMBER
from posteriori.data.placeholders import Extremes
from posteriori.data.strings import Strings
from posteriori.data.table import ArrayTable, Storage, Table
from posteriori.data.values import is_blank, is_boolean, is_date, is_list, is_number
from posteriori.errors import CellTypeError
from posteriori.kernels import threads

Evidence = TypeVar("Evidence", Strings, Counter[Any])

_CHUNK_CELLS = 2**20
_FEW_STRINGS = 100
# A model reads an array as fast as memory gives it, so the search of a large one must skip rows.
_WHOLE_ARRAY_CELLS, _LEAST_SEARCHED_ROWS, _LONGEST_STRIDE = 2**16, 2000, 97


class Held(IntFlag):
    """What a column has held. The first four follow `Storage`."""

    NUMBERS, DATES, BOOLEANS, LEVELS, STRINGS, TOKENS = 1, 2, 4, 8, 16, 32


class Question(IntEnum):
    """What is asked about a column, which says how closely it must be looked at."""

    EVERYTHING = 0
    QUANTITY = 1  # it is known to be numeric
    LEVELS = 2  # it is known to be a category


@dataclass(frozen=True)
class _Numbers:
    """What the columns that can be read as numbers show."""

    extremes: Extremes
    blanks: Mapping[int, Counter[Any]]  # of the columns that have any, by label

    def __add__(self, other: "_Numbers") -> "_Numbers":
        return _Numbers(self.extremes + other.extremes, _added(self.blanks, other.blanks))


@dataclass(frozen=True)
class Profile:
    """Arrays run over the columns that were asked about, and keys are positions among those."""

    n_rows: int  # also those without a label
    labels: Counter[Any]
    held: Ints
    strings: Mapping[int, Strings]
    whole_numbers: Mapping[int, WholeNumbers]  # of the columns that may be keys
    extremes: Extremes
    blanks: Mapping[int, Counter[Any]]  # of the columns that have any, by label
    searched: Counter[Any]  # the rows that the last two come from, by label
    file_ways: frozenset[tuple[str, str]]  # each column with the ways in which files wrote it
    file_conventions: Conventions

    @classmethod
    def of(
        cls,
        rows: LabelledTable,
        columns: Ints,
        questions: Ints,
        has_keys: bool,
        is_whole: bool,
        n_jobs: int | None,
    ) -> "Profile":
        """`is_whole` says that there are no other rows, so that this is never added to another."""
        table, classes = rows.table, rows.labels.classes.tolist()
        storage = table.storage[columns]
        held, strings, blanks = np.left_shift(1, storage), {}, {}
        are_numbers = storage <= Storage.BOOLEAN
        for i in np.flatnonzero(~are_numbers).tolist():
            column = int(columns[i])
            held[i] = _held(table, column)
            if held[i] & Held.STRINGS:
                cells, are_levels = table.distinct(column), questions[i] == Question.LEVELS
                strings[i] = Strings.of_levels(cells) if are_levels else Strings.of(cells, is_whole)
            are_numbers[i] = _reads_as_numbers(table, column, held[i], strings.get(i), questions[i])
            if i in strings:
                strings[i] = strings[i].read_as(table.written(column) if are_numbers[i] else None)
            are_numbers[i] = are_numbers[i] and bool(table.written(column).readings)
            if not are_numbers[i] and held[i] != Held.TOKENS:
                blanks[i] = _blank_rows(table, column, rows.labels.codes, classes)

        is_sparse = isinstance(table, ArrayTable) and table.is_sparse
        numeric = np.flatnonzero(are_numbers & (not is_sparse) & (table.n_rows > 0))
        ways = {int(columns[i]): min(strings[i].ways or ".") for i in strings if are_numbers[i]}
        are_dates = (held & Held.DATES) > 0
        are_dates[[i for i in strings if (strings[i].ways or set()) & {*DATE.ways}]] = True
        searched, labels = _to_search(table, rows.labels.codes, len(numeric))
        numbers = _search(searched, columns, numeric, ways, are_dates, labels, classes, n_jobs)

        is_native = storage <= Storage.BOOLEAN
        seem_blank = (
            is_native & np.isnan(numbers.extremes.lows) & (not is_sparse or not table.n_rows)
        )
        seem_blank[list(numbers.extremes.suspects)] = False
        if searched is not table and seem_blank.any():
            seem_blank[seem_blank] = _blank_throughout(table, columns[seem_blank])
        held[seem_blank] = 0
        open_numbers = numeric[questions[numeric] == Question.EVERYTHING]
        all_labels = rows.labels.sizes()
        return cls(
            rows.full_table.n_rows,
            all_labels,
            held,
            strings,
            _whole_numbers(table, columns, open_numbers, ways) if has_keys else {},
            numbers.extremes,
            {i: rows for i, rows in (blanks | dict(numbers.blanks)).items() if rows.total()},
            all_labels if searched is table else by_label(labels, classes),
            frozenset(rows.full_table.conventions.ways.items()),
            rows.full_table.conventions,
        )

    def __add__(self, other: "Profile") -> "Profile":
        if not self.labels or not other.labels:
            return replace(self if self.labels else other, n_rows=self.n_rows + other.n_rows)
        ours, theirs = self.whole_numbers, other.whole_numbers
        return Profile(
            self.n_rows + other.n_rows,
            self.labels + other.labels,
            self.held | other.held,
            _added(self.strings, other.strings),
            {i: ours[i] + theirs[i] for i in ours.keys() & theirs.keys()},
            self.extremes + other.extremes,
            _added(self.blanks, other.blanks),
            self.searched + other.searched,
            self.file_ways | other.file_ways,
            self.file_conventions,
        )


def _added(ours: Mapping[int, Evidence], theirs: Mapping[int, Evidence]) -> dict[int, Evidence]:
    return {**ours, **theirs, **{i: ours[i] + theirs[i] for i in ours.keys() & theirs.keys()}}


def _held(table: Table, column: int) -> int:
    """Of a column that is not stored as numbers."""
    try:
        values = table.distinct(column).values
    except CellTypeError:
        if not all(map(_is_token_list, table.documents(column))):
            raise
        return Held.TOKENS
    held = sum(set(map(_held_by, {type(value): value for value in values}.values())))
    return held | Held.LEVELS if held and table.storage[column] == Storage.CATEGORICAL else held


def _held_by(value: Any) -> Held:
    if isinstance(value, str):
        return Held.STRINGS
    if is_boolean(value):
        return Held.BOOLEANS
    return Held.DATES if is_date(value) else Held.NUMBERS if is_number(value) else Held.LEVELS


def _is_token_list(cell: Any) -> bool:
    return all(isinstance(token, str) for token in cell) if is_list(cell) else is_blank(cell)


def _reads_as_numbers(
    table: Table, column: int, held: int, strings: Strings | None, question: int
) -> bool:
    """Whether that is worth a try. Few strings may yet prove to be part of a numeric column."""
    if question != Question.EVERYTHING or held & (Held.LEVELS | Held.TOKENS):
        return question == Question.QUANTITY and held != Held.TOKENS
    if strings is None or len(table.distinct(column).values) <= _FEW_STRINGS:
        return True
    is_typed = held == Held.STRINGS and bool((table.storage == Storage.NUMBER).any())
    return strings.tally.notation(is_typed) in (NUMBER, DATE)


def _blank_rows(table: Table, column: int, labels: Ints, classes: list[Any]) -> Counter[Any]:
    cells = table.distinct(column)
    return by_label(labels[cells.are_blank(BLANK_TEXTS)], classes)


def _to_search(table: Table, labels: Ints, width: int) -> tuple[Table, Ints]:
    """All rows, or every so-many-th of a large array of numbers."""
    if type(table) is not ArrayTable or table.storage.max(initial=0) > Storage.BOOLEAN:
        return table, labels
    most = min(table.n_rows * width // _WHOLE_ARRAY_CELLS, table.n_rows // _LEAST_SEARCHED_ROWS)
    stride = next((n for n in (_LONGEST_STRIDE, 47, 23, 11) if n <= most), 1)  # primes
    return (table, labels) if stride == 1 else (table.every(stride), labels[::stride])


def _search(
    table: Table,
    columns: Ints,
    numeric: Ints,
    ways: Mapping[int, str],
    are_dates: Bools,
    labels: Ints,
    classes: list[Any],
    n_jobs: int | None,
) -> _Numbers:
    """One pass over the columns at the positions `numeric`, for their extremes and blanks."""
    lows, highs = np.full((2, len(columns)), np.nan)
    if not len(numeric):
        return _Numbers(Extremes(lows, highs, {}), {})
    wanted = columns[numeric]
    read = table.numbers(wanted, ways) if table.has_strings(wanted) else table.native(wanted)

    def search(rows: slice) -> _Numbers:
        cells = read(rows)
        extremes, has_blanks = Extremes.of(cells, are_dates[numeric], labels[rows], classes)
        blanks = {
            j: by_label(labels[rows][np.isnan(cells[:, j])], classes)
            for j in np.flatnonzero(has_blanks).tolist()
        }
        return _Numbers(extremes, blanks)

    chunks = threads.chunks(table.n_rows, max(_CHUNK_CELLS // len(numeric), 64))
    found = reduce(add, threads.run(search, chunks, n_jobs) if chunks[1:] else map(search, chunks))
    lows[numeric], highs[numeric] = found.extremes.lows, found.extremes.highs
    suspects = {int(numeric[j]): values for j, values in found.extremes.suspects.items()}
    blanks = {int(numeric[j]): rows for j, rows in found.blanks.items()}
    return _Numbers(Extremes(lows, highs, suspects), blanks)


def _blank_throughout(table: Table, columns: Ints) -> Bools:
    """Reads no further than it must."""
    read, blank = table.numbers(columns), np.ones(len(columns), bool)
    for rows in threads.chunks(table.n_rows, _CHUNK_CELLS // len(columns)):
        blank &= np.isnan(read(rows)).all(axis=0)
        if not blank.any():
            break
    return blank


def _whole_numbers(
    table: Table, columns: Ints, numeric: Ints, ways: Mapping[int, str]
) -> dict[int, WholeNumbers]:
    """Of those columns at the positions `numeric` that may be keys."""

    def read(positions: Ints, n_rows: int) -> Array:
        return table.numbers(columns[positions], ways)(slice(0, n_rows))

    if not len(numeric):
        return {}
    first_rows = read(numeric, min(table.n_rows, identifiers.FIRST_ROWS))
    candidates, found = numeric[identifiers.may_be_keys(first_rows)], {}
    for chunk in threads.chunks(len(candidates), _CHUNK_CELLS // table.n_rows):
        if len(positions := candidates[chunk]):
            values = read(positions, table.n_rows)
            for j in np.flatnonzero(identifiers.are_whole(values)).tolist():
                found[int(positions[j])] = WholeNumbers.of(values[:, j])
    return found
