"""The evidence of what some columns mean. It adds up, so any source leads to the same decisions."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from posteriori.arrays import Bools, Ints
from posteriori.data import identifiers
from posteriori.data.examples import LabelledTable
from posteriori.data.identifiers import WholeNumbers
from posteriori.data.labels import Labels
from posteriori.data.meaning import Conventions
from posteriori.data.notations import BLANK_TEXTS, DATE, NUMBER
from posteriori.data.number_profile import NumberProfile, added
from posteriori.data.patterns import sample_rows
from posteriori.data.placeholders import Extremes
from posteriori.data.string_profile import StringProfile
from posteriori.data.table import ArrayTable, Storage, Table
from posteriori.data.values import is_blank, is_boolean, is_date, is_list, is_number
from posteriori.errors import CellTypeError

_FEW_STRINGS = 100
_SKIMMED_ROWS = 2000


class CellType:
    """The types of a column's cells, as bits. The first four follow `Storage`."""

    NUMBERS, DATES, BOOLEANS, LEVELS, STRINGS, TOKENS = 1, 2, 4, 8, 16, 32


class KnownKind:
    """What is known of a column's kind already. The less that is, the more is profiled."""

    NONE = 0
    NUMERIC = 1
    CATEGORY = 2


class ProfileScope(NamedTuple):
    """What to look at in one table."""

    columns: Ints
    known_kinds: Ints
    has_keys: bool  # the table can have identifiers
    is_whole: bool  # there are no other rows, so that its profile is never added to another


@dataclass(frozen=True)
class Profile:
    """Arrays have an entry for each column of the scope, and dicts are keyed by its position."""

    n_rows: int  # also those without a label
    labels: Counter[Any]
    cell_types: Ints
    strings: Mapping[int, StringProfile]
    whole_numbers: Mapping[int, WholeNumbers]  # of the columns that may be keys
    extremes: Extremes
    blanks: Mapping[int, Counter[Any]]  # of the columns that have any, by label
    profiled_labels: Counter[Any]  # the rows that `extremes` and `blanks` cover, by label
    is_skimmed: bool  # whether those rows are only a sample
    has_types: bool
    file_ways: frozenset[tuple[str, str]]  # each column with the ways in which files wrote it
    file_conventions: Conventions

    @classmethod
    def of(
        cls, rows: LabelledTable, scope: ProfileScope, may_skim: bool, n_jobs: int | None
    ) -> "Profile":
        """With `may_skim`, extremes and blanks come from a sample, unless it looks suspicious."""
        table = rows.table
        table.find_distinct(scope.columns, n_jobs)
        contents = _Contents.of(table, scope)
        is_skimmed = may_skim and table.n_rows > 4 * _SKIMMED_ROWS and not contents.ways
        drawn = sample_rows(table.n_rows, _SKIMMED_ROWS) if is_skimmed else None
        profiled_labels, numbers = contents.profile_numbers(rows, drawn, n_jobs)
        if is_skimmed and not contents.are_clean(numbers):
            is_skimmed, (profiled_labels, numbers) = (
                False,
                contents.profile_numbers(rows, None, n_jobs),
            )

        cell_types = contents.cell_types
        if not contents.is_sparse or not table.n_rows:
            are_blank = contents.are_native & np.isnan(numbers.extremes.lows)
            are_blank[list(numbers.extremes.suspects)] = False
            cell_types = np.where(are_blank, 0, cell_types)
        are_words = rows.labels.classes.dtype.kind in "OU"  # whose spellings count
        return cls(
            rows.full_table.n_rows,
            rows.labels.sizes() if is_skimmed and are_words else profiled_labels,
            cell_types,
            contents.strings,
            contents.whole_numbers() if scope.has_keys else {},
            numbers.extremes,
            numbers.blanks,
            profiled_labels,
            is_skimmed,
            rows.full_table.has_types,
            frozenset(rows.full_table.conventions.ways.items()),
            rows.full_table.conventions,
        )

    def __add__(self, other: "Profile") -> "Profile":
        if not self.labels or not other.labels:
            return replace(self if self.labels else other, n_rows=self.n_rows + other.n_rows)
        ours, theirs = self.whole_numbers, other.whole_numbers
        return replace(
            self,
            n_rows=self.n_rows + other.n_rows,
            labels=self.labels + other.labels,
            cell_types=self.cell_types | other.cell_types,
            strings=added(self.strings, other.strings),
            whole_numbers={i: ours[i] + theirs[i] for i in ours.keys() & theirs.keys()},
            extremes=self.extremes + other.extremes,
            blanks=added(self.blanks, other.blanks),
            profiled_labels=self.profiled_labels + other.profiled_labels,
            file_ways=self.file_ways | other.file_ways,
        )


@dataclass(frozen=True)
class _Contents:
    """What the columns of one table hold, and which of them can be read as numbers."""

    table: Table
    scope: ProfileScope
    cell_types: Ints
    strings: dict[int, StringProfile]
    are_native: Bools  # stored as numbers, dates or booleans
    numeric: Ints  # the positions of the native columns, and of others that parse as numbers
    words: list[int]  # the positions of the other columns, except lists of tokens
    ways: dict[int, str]  # how to parse each numeric column that is not native
    is_sparse: bool

    @classmethod
    def of(cls, table: Table, scope: ProfileScope) -> "_Contents":
        cell_types = np.left_shift(1, table.storage[scope.columns])
        are_native = table.are_native(scope.columns)
        are_numeric, strings, words, ways = are_native.copy(), {}, [], {}
        for i in np.flatnonzero(~are_native).tolist():
            column, known_kind = int(scope.columns[i]), scope.known_kinds[i]
            cell_types[i], found = _cell_types(table, column), None
            if cell_types[i] & CellType.STRINGS and known_kind == KnownKind.CATEGORY:
                found = StringProfile.of_levels(table.distinct(column))
            elif cell_types[i] & CellType.STRINGS:
                found = StringProfile.of(table.distinct(column), scope.is_whole)
            is_tried = _may_be_numbers(table, column, cell_types[i], found, known_kind)
            parsed = table.parsed(column) if is_tried else None
            if found:
                strings[i] = found.read_as(parsed)
            if parsed and parsed.by_way:
                are_numeric[i], ways[column] = True, next(iter(parsed.by_way))
            elif cell_types[i] != CellType.TOKENS:
                words.append(i)
        is_sparse = isinstance(table, ArrayTable) and table.is_sparse
        numeric = (
            np.flatnonzero(are_numeric) if table.n_rows and not is_sparse else np.empty(0, int)
        )
        return cls(table, scope, cell_types, strings, are_native, numeric, words, ways, is_sparse)

    def profile_numbers(
        self, rows: LabelledTable, drawn: Ints | None, n_jobs: int | None
    ) -> tuple[Counter[Any], NumberProfile]:
        """The class sizes and the profile of the `drawn` rows, or of all rows."""
        chosen: Any = slice(None) if drawn is None else drawn
        labels, columns = Labels(rows.labels.classes, rows.labels.codes[chosen]), self.scope.columns
        table = self.table if drawn is None or not len(self.numeric) else self.table.take(drawn)
        numeric = columns[self.numeric]
        read = table.numbers(numeric, self.ways) if self.ways else table.native(numeric)
        are_dates = (self.cell_types & CellType.DATES) > 0
        are_dates[[i for i in self.strings if self.ways.get(columns[i]) in DATE.ways]] = True
        numbers = NumberProfile.of(read, are_dates[self.numeric], labels, n_jobs)
        numbers, blanks = numbers.placed(self.numeric, len(columns)), {}
        for i in self.words:
            cells = self.table.distinct(int(columns[i]))
            if (
                are_blank := replace(cells, codes=cells.codes[chosen]).are_blank(BLANK_TEXTS)
            ).any():
                blanks[i] = labels.sizes(are_blank)
        return labels.sizes(), replace(numbers, blanks={**blanks, **numbers.blanks})

    def are_clean(self, numbers: NumberProfile) -> bool:
        """Whether there is no sign of a placeholder, of a tick or of a column without values."""
        extremes = numbers.extremes
        vary = extremes.lows < extremes.highs
        vary[self.words] = [
            len(self.table.distinct(self.scope.columns[i]).values) > 2 for i in self.words
        ]
        suspects = (
            extremes.are_apart(np.array([*found]), i) for i, found in extremes.suspects.items()
        )
        return not any(map(np.any, suspects)) and bool(vary[list(numbers.blanks)].all())

    def whole_numbers(self) -> dict[int, WholeNumbers]:
        """The profiles of the undecided columns that may be identifiers."""
        positions = self.numeric[self.scope.known_kinds[self.numeric] == KnownKind.NONE]
        found = identifiers.find_whole_numbers(self.table, self.scope.columns[positions], self.ways)
        return {int(positions[j]): whole for j, whole in found.items()}


def _cell_types(table: Table, column: int) -> int:
    """The `CellType` bits of a column that is not stored as numbers."""
    try:
        values = table.distinct(column).values
    except CellTypeError:
        if not all(map(_is_token_list, table.documents(column))):
            raise
        return CellType.TOKENS
    cell_types = sum(set(map(_cell_type, {type(value): value for value in values}.values())))
    return (
        cell_types | CellType.LEVELS
        if cell_types and table.storage[column] == Storage.CATEGORICAL
        else cell_types
    )


def _cell_type(value: Any) -> int:
    if isinstance(value, str):
        return CellType.STRINGS
    if is_boolean(value):
        return CellType.BOOLEANS
    return (
        CellType.DATES
        if is_date(value)
        else CellType.NUMBERS
        if is_number(value)
        else CellType.LEVELS
    )


def _is_token_list(cell: Any) -> bool:
    return all(isinstance(token, str) for token in cell) if is_list(cell) else is_blank(cell)


def _may_be_numbers(
    table: Table, column: int, cell_types: int, strings: StringProfile | None, known_kind: int
) -> bool:
    """Whether parsing is worth a try. A few strings may be strays in a numeric column."""
    if known_kind != KnownKind.NONE or cell_types & (CellType.LEVELS | CellType.TOKENS):
        return known_kind == KnownKind.NUMERIC and cell_types != CellType.TOKENS
    if strings is None or len(table.distinct(column).values) <= _FEW_STRINGS:
        return True
    is_typed = cell_types == CellType.STRINGS and bool((table.storage == Storage.NUMBER).any())
    return strings.patterns.notation(is_typed) in (NUMBER, DATE)
