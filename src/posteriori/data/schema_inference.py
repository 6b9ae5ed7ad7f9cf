"""Decides what each column means, from the profile of its cells. Every source comes through here.

A column whose kind the user gave is taken as it stands, and none of the guesses apply to it.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from posteriori.arrays import Ints
from posteriori.data import spellings
from posteriori.data.blanks import MANY_ROWS, BlankTest
from posteriori.data.kinds import InputSpec, Kind
from posteriori.data.meaning import USUAL, Conventions, Meaning
from posteriori.data.notations import CROSSES, DATE, NUMBER, TICKS, span_short_years
from posteriori.data.parsing import ambiguity_error, is_plain_decimal
from posteriori.data.placeholders import are_placeholders
from posteriori.data.profile import CellType, KnownKind, Profile
from posteriori.data.schema import Column, Schema
from posteriori.data.values import as_number, is_number

_LEAST_TICK_ROWS = 20
_TICK_BLANKS = 0.05  # of the rows. With fewer, they must tell something about the class.
_ROWS_FOR_INTERACTIONS = 500
_CHANCE = 0.01  # that blanks which tell nothing are taken for evidence, in any column of a table
_NOTICE_CHANCE, _NOTICE_SHARE = 1e-4, 0.02  # the latter of the entropy of the class


@dataclass(frozen=True)
class InferenceRequest:
    """What is to be decided from some rows, and what is known before them."""

    schema: Schema  # in which the kind "blank" is an undecided one
    input_spec: InputSpec
    given: frozenset[int]  # the positions of the columns whose kind the user gave
    positions: Ints  # of the columns to look at
    named_labels: frozenset[Any]
    special: Mapping[int, Collection[Any]]  # by position, the values that are no placeholders
    is_first: bool  # no rows were learned before
    has_keys: bool  # the table can have identifiers

    @classmethod
    def of(
        cls,
        schema: Schema,
        input_spec: InputSpec,
        given: Collection[int],
        places: Ints,
        named_labels: frozenset[Any],
        special: Mapping[int, Collection[Any]],
        *,
        is_first: bool,
        is_update: bool,
        is_frame: bool,
    ) -> "InferenceRequest":
        """`places` is where the table has each column, or -1.

        After the first rows, only an update can bring placeholders, but any rows new spellings.
        """
        wanted: list[Kind] = ["blank", "numeric", "date"] if is_first or is_update else ["blank"]
        positions = schema.positions(*wanted, "category") if is_first else schema.positions(*wanted)
        if not is_first and schema.respellable:
            positions = np.union1d(positions, schema.respellable)
        has_keys = is_frame and len(schema.kinds) > 1
        positions = positions[places[positions] >= 0]
        return cls(
            schema,
            input_spec,
            frozenset(given),
            positions,
            named_labels,
            special,
            is_first,
            has_keys,
        )

    @cached_property
    def known_kinds(self) -> Ints:
        known_kinds = np.full(len(self.schema.kinds), KnownKind.NUMERIC, np.int8)
        known_kinds[self.schema.positions("category")] = KnownKind.CATEGORY
        known_kinds[self.schema.positions("blank")] = KnownKind.NONE
        return known_kinds[self.positions]


class SchemaInference:
    """The decisions that follow from a profile.

    Unless `is_final`, more rows may come and resolve an ambiguity, so it is not yet an error.
    """

    def __init__(self, request: InferenceRequest, profile: Profile, is_final: bool) -> None:
        self._request, self._profile, self._is_final = request, profile, is_final
        self._known, self._input_spec = request.schema, request.input_spec
        self._is_undecided = request.known_kinds == KnownKind.NONE
        self._kinds = self._kinds_by_type()
        for i in profile.strings:
            self._kinds[i] = self._kind_of_strings(i)
        for i in filter(self._holds_keys, profile.whole_numbers):
            self._kinds[i] = "identifier"
        self._placeholders = {i: self._find_placeholders(i) for i in profile.extremes.suspects}
        self._ticks = set(filter(self._is_ticked_or_blank, profile.blanks))
        for i in self._ticks:
            self._kinds[i] = "category"

    def column(self, i: int) -> Column:
        return self._known.columns[self._request.positions[i]]

    @cached_property
    def schema(self) -> Schema:
        """The known schema with the new kinds, meanings and conventions, but without levels."""
        known, positions = self._known, self._request.positions
        meanings = {**known.meanings, **dict(self._meanings())}
        conventions = known.conventions.unite(Conventions(dict(self._ways())))
        return replace(
            known.without_values(),
            kinds=_replaced(known.kinds, positions, self._kinds),
            meanings={column: meaning for column, meaning in meanings.items() if meaning != USUAL},
            label_meaning=self._label_meaning(),
            conventions=conventions,
        )

    @property
    def file_conventions(self) -> Conventions:
        """A column that the files wrote in both ways has no usual one."""
        n_ways = Counter(column for column, _ in self._profile.file_ways)
        ways = sorted(pair for pair in self._profile.file_ways if n_ways[pair[0]] == 1)
        names = set(self._known.names or ()) if ways else ()
        return replace(
            self._profile.file_conventions, ways={name: way for name, way in ways if name in names}
        )

    # Kinds

    def _kinds_by_type(self) -> Any:
        """An array of kinds. An undecided column gets the one that its cell types suggest."""
        input_spec, cell_types = self._input_spec, self._profile.cell_types
        kinds = np.empty(len(cell_types), object)
        kinds.fill(input_spec.numbers)
        kinds[cell_types == 0] = "blank"
        kinds[cell_types == CellType.DATES] = (
            "date" if input_spec.numbers == "numeric" else input_spec.numbers
        )
        kinds[cell_types == CellType.BOOLEANS] = input_spec.booleans
        kinds[cell_types & (CellType.LEVELS | CellType.STRINGS) > 0] = "category"
        kinds[cell_types & CellType.TOKENS > 0] = "text"
        if not self._is_undecided.all():
            settled = np.flatnonzero(~self._is_undecided)
            kinds[settled] = [
                self._known.kinds[p] for p in self._request.positions[settled].tolist()
            ]
            are_quantities = self._request.known_kinds == KnownKind.NUMERIC
            kinds[are_quantities & (cell_types == CellType.DATES) & self._request.is_first] = "date"
        return kinds

    @cached_property
    def _has_types(self) -> bool:
        """Whether types are informative. They are not if all columns were loaded as strings."""
        if (
            not self._profile.has_types
            or (self._profile.cell_types & (CellType.NUMBERS | CellType.DATES)).any()
        ):
            return self._profile.has_types
        return not any(s.patterns.has_only_plain_numbers for s in self._profile.strings.values())

    def _kind_of_strings(self, i: int) -> Kind:
        strings, cell_types, input_spec = (
            self._profile.strings[i],
            self._profile.cell_types[i],
            self._input_spec,
        )
        is_typed = cell_types == CellType.STRINGS and self._has_types
        notation = strings.patterns.notation(is_typed)
        if not self._is_undecided[i]:
            is_given = self._request.is_first and self._kinds[i] == "numeric"
            return "date" if is_given and notation is DATE else self._kinds[i]
        if not strings.n_filled:  # then any other cells decide
            others = cell_types & ~(CellType.STRINGS | CellType.LEVELS)
            is_quantity = (
                others in (CellType.NUMBERS, CellType.DATES) and input_spec.numbers == "numeric"
            )
            if not is_quantity:
                return "category" if others else "blank"
            return "date" if others == CellType.DATES else "numeric"
        if not strings.patterns.has_values and cell_types & (CellType.NUMBERS | CellType.DATES):
            # Other tables hold those as such. These strings are words for a blank, or faults.
            notation = NUMBER if cell_types & CellType.NUMBERS else DATE
        if is_typed and strings.are_few_labels:
            notation = None
        may_be_quantity = input_spec.numbers == "numeric" and not cell_types & CellType.LEVELS
        if (
            may_be_quantity
            and notation in (NUMBER, DATE)
            and (strings.is_readable or self._is_final)
        ):
            return "date" if notation is DATE else "numeric"
        if cell_types & ~CellType.LEVELS != CellType.STRINGS:
            return self._kinds[i]
        is_alone = len(self._known.kinds) == 1
        return strings.kind_of_words(self._request.has_keys, input_spec.counts, is_alone)

    def _holds_keys(self, i: int) -> bool:
        if self._kinds[i] != self._input_spec.numbers or self._profile.cell_types[i] & (
            CellType.DATES | CellType.BOOLEANS
        ):
            return False
        is_first_column = self._request.positions[i] == 0
        return self._profile.whole_numbers[i].are_keys(str(self.column(i)), is_first_column)

    def _is_ticked_or_blank(self, i: int) -> bool:
        """Such as x or nothing. Any other single value may be a constant with gaps."""
        n_rows = self._profile.profiled_labels.total()
        if not self._is_undecided[i] or not (value := self._only_value(i)):
            return False
        if n_rows < _LEAST_TICK_ROWS:
            return value in CROSSES
        are_many = self._profile.blanks[i].total() >= _TICK_BLANKS * n_rows
        return (are_many and value in TICKS) or self._are_blanks_informative(i)

    def _only_value(self, i: int) -> str | None:
        """The value of a column that holds only one word in any spelling, or only 1 or True."""
        extremes, strings = self._profile.extremes, self._profile.strings.get(i)
        if strings and self._kinds[i] == "category":
            words = spellings.distinct_words(strings.counts or ())
            return min(words) if len(words) == 1 else None
        is_one = extremes.lows[i] == extremes.highs[i] == 1 and not extremes.suspects.get(i)
        return "1" if is_one else None

    # Meanings

    def _meanings(self) -> Iterator[tuple[Column, Meaning]]:
        """Each column that may need a `Meaning`, with that meaning."""
        profile, request = self._profile, self._request
        are_dates = np.flatnonzero(profile.cell_types & CellType.DATES).tolist()
        for i in sorted({*profile.strings, *profile.blanks, *self._placeholders, *are_dates}):
            kind, column = self._kinds[i], self.column(i)
            meaning = self._known.meaning(column)
            if kind not in ("numeric", "date", "category"):
                continue
            if request.positions[i] not in request.given:
                meaning = self._inferred_meaning(i, meaning)
            is_new = request.is_first or self._is_undecided[i]
            if is_new and self._input_spec.learns_from_blanks and self._needs_indicator(i):
                meaning = replace(meaning, has_blank_indicator=True)
            yield column, meaning

    def _inferred_meaning(self, i: int, meaning: Meaning) -> Meaning:
        kind, strings = self._kinds[i], self._profile.strings.get(i)
        if placeholders := self._placeholders.get(i):
            meaning = replace(
                meaning, placeholders=tuple(sorted({*meaning.placeholders, *placeholders}))
            )
        if self._is_undecided[i]:
            # Reading a placeholder as a blank must not lose what it tells.
            is_informative = i in self._ticks or (
                bool(placeholders) and self._are_blanks_informative(i)
            )
            meaning = replace(
                meaning,
                has_span=kind == "date",
                has_blank_indicator=meaning.has_blank_indicator or is_informative,
                is_tick=i in self._ticks,
            )
        if strings and strings.counts and kind == "category" and not meaning.is_exact:
            levels = self._known.level_codes.get(self.column(i), {}) if self._known.levels else {}
            meaning = _with_respellings(meaning, strings.counts, levels)
        return meaning

    def _label_meaning(self) -> Meaning:
        meaning, labels = self._known.label_meaning, self._profile.labels
        if meaning.is_exact or not isinstance(next(iter(labels), None), str):
            return meaning
        return _with_respellings(
            meaning, labels, self._request.named_labels.union(self._known.classes.tolist())
        )

    def _find_placeholders(self, i: int) -> list[float]:
        is_given = self._request.positions[i] in self._request.given
        if is_given or self._input_spec.counts or self._kinds[i] not in ("numeric", "date"):
            return []
        found = self._profile.extremes.placeholders(
            i, self._kinds[i] == "date", is_update=not self._is_undecided[i]
        )
        special = self._request.special.get(int(self._request.positions[i]), ())
        numbers = np.array([as_number(value) for value in special if is_number(value)])
        return [value for value in found if not are_placeholders(numbers, [value]).any()]

    def _ways(self) -> Iterator[tuple[Column, str]]:
        """How each string column writes numbers or dates. An ambiguous one follows the others."""
        columns = {
            i: strings
            for i, strings in self._profile.strings.items()
            if strings.ways and self._kinds[i] in ("numeric", "date")
        }
        proven = {way for s in columns.values() if s.ways and len(s.ways) == 1 for way in s.ways}
        for i, strings in columns.items():
            ways, cell, column = strings.ways or frozenset(), strings.doubtful_cell, self.column(i)
            hints = ways & (proven or set(self._known.conventions.ways.values()))
            if len(ways) == 1 or len(hints) == 1:
                yield column, min(hints or ways)
            elif cell and column not in self._known.conventions.ways:
                is_decimal = is_plain_decimal(cell) and not strings.patterns.suggest_thousands
                if self._is_final and not is_decimal:
                    raise ambiguity_error(column, cell)
                yield column, "." if "." in ways else min(ways)

    # Blanks

    @cached_property
    def _blank_tests(self) -> dict[int, BlankTest]:
        """The test of each column that has blanks or placeholders."""
        profile, tests = self._profile, {}
        for i in {*profile.blanks, *self._placeholders}:
            rows = (profile.extremes.suspects[i][value] for value in self._placeholders.get(i, ()))
            if test := BlankTest.of(
                sum(rows, profile.blanks.get(i, Counter())), profile.profiled_labels
            ):
                tests[i] = test
        return tests

    def _needs_indicator(self, i: int) -> bool:
        """Whether blanks predict the class or, in a category, may do so in an interaction."""
        n_blank = sum(self._profile.blanks.get(i, {}).values())
        may_interact = n_blank >= MANY_ROWS and self._profile.n_rows >= _ROWS_FOR_INTERACTIONS
        return self._are_blanks_informative(i) or (self._kinds[i] == "category" and may_interact)

    def _are_blanks_informative(self, i: int) -> bool:
        tests = self._blank_tests
        return i in tests and tests[i].p * len(tests) < _CHANCE

    @property
    def unused_evidence(self) -> dict[Column, BlankTest]:
        """The columns whose blanks predict the class but are ignored, strongest first."""
        tests = self._blank_tests
        return {
            self.column(i): test
            for i, test in sorted(tests.items(), key=lambda item: -item[1].share_explained)
            if test.p * len(tests) < _NOTICE_CHANCE
            and test.share_explained > _NOTICE_SHARE
            and self._kinds[i] in ("numeric", "date", "category")
            and not self.schema.meaning(self.column(i)).has_blank_indicator
        }

    @property
    def lookalikes(self) -> dict[Column, str]:
        """The columns that became categories though many cells look like numbers, with one such."""
        return {
            self.column(i): cell
            for i, strings in self._profile.strings.items()
            if self._is_undecided[i]
            and self._kinds[i] == "category"
            and self._input_spec.numbers == "numeric"
            if not self._profile.cell_types[i] & CellType.LEVELS
            and (cell := strings.patterns.lookalike)
        }

    @property
    def wrapped_centuries(self) -> list[Column]:
        """The date columns of text that reach both ends of the range of two-digit years.

        Dates of birth do so when 45 and 85 were meant as 1945 and 1985.
        """
        profile, extremes = self._profile, self._profile.extremes
        texts = profile.strings if profile.has_types else range(len(self._kinds))
        return [
            self.column(i)
            for i in texts
            if self._kinds[i] == "date" and span_short_years(extremes.lows[i], extremes.highs[i])
        ]

    @property
    def blank_words(self) -> dict[Column, list[str]]:
        """The words such as NA that were met in each string column of numbers or dates."""
        return {
            self.column(i): words
            for i, strings in self._profile.strings.items()
            if self._kinds[i] in ("numeric", "date") and (words := strings.patterns.blank_words)
        }


def _with_respellings(meaning: Meaning, counts: Counter[str], known: Collection[Any]) -> Meaning:
    fresh = {word: n for word, n in counts.items() if word not in meaning.spellings}
    found = spellings.find_respellings(fresh, known)
    return replace(meaning, spellings={**meaning.spellings, **found}) if found else meaning


def _replaced(kinds: tuple[Kind, ...], positions: Ints, new_kinds: Any) -> tuple[Kind, ...]:
    if len(positions) < len(kinds):
        all_kinds = np.array(kinds, object)
        all_kinds[positions] = new_kinds
        new_kinds = all_kinds
    return tuple(new_kinds.tolist())
