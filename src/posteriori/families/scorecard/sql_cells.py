"""How a card's query reads each cell, and tests it for each bin, in SQL that an analyst can check.

A cell that is not of its column's kind stops the query, as a cast fails. None falls in a wrong bin.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

import numpy as np

from posteriori.data.reason_texts import BLANK, UNSEEN, time_texts
from posteriori.data.schema import Column, Schema
from posteriori.data.values import Level, yes_or_no
from posteriori.export.dialects import SQLite, identifier
from posteriori.export.levels import blank_numbers, blank_spellings, codes_by_number, spellings
from posteriori.export.request import source_name
from posteriori.export.sql_reasons import reason_printer_of
from posteriori.export.written.reader import Reader
from posteriori.families.scorecard.bins import ColumnBins, LevelBins, NumberBins

_WHOLE_DOUBLES = 2**53


class Cells(ABC):
    """Those of one column. `read` takes them from the table, and the other methods from `name`."""

    def __init__(self, column: Column, name: str, schema: Schema, reader: Reader) -> None:
        self.name, self._column, self._schema = name, column, schema
        self._reader, self._dialect = reader, reader.dialect
        self._source = f"t.{identifier(source_name(column))}"

    @abstractmethod
    def read(self) -> str: ...

    def respelled(self) -> str:
        """The next step's value."""
        return self.name

    @abstractmethod
    def tests(self) -> tuple[list[tuple[str, int]], int]:
        """Conditions to try in turn, each with its bin, and the bin if none holds."""

    @abstractmethod
    def as_text(self) -> str:
        """The value, as a reason gives it."""

    def _read_number(self, blanks: Iterable[float]) -> str:
        """By way of its text, in which single precision has the 0.7 that it was given."""
        conventions, source = self._schema.conventions, self._source
        way = conventions.ways.get(self._column)
        if self._schema.kind_of(self._column) == "date":
            number = self._reader.days(source, way)
        elif way == "," or conventions.blanks:
            number = self._reader.number(source, way)
        elif isinstance(self._dialect, SQLite):
            number = self._dialect.number(source)
        else:
            number = f"NULLIF(CAST(CAST({source} AS TEXT) AS DOUBLE PRECISION), 'NaN')"
        for blank in blanks:
            number = f"NULLIF({number}, {self._literal(blank)})"
        return number

    def _literal(self, value: Level) -> str:
        if isinstance(value, str):
            return self._dialect.literal(value)
        if isinstance(self._dialect, SQLite):
            return self._dialect.exact(value)
        text = repr(float(value)).removesuffix(".0")
        return text if len(text) < 16 else self._dialect.exact(value)

    def _is_among(self, values: Sequence[Level]) -> str:
        listed = ", ".join(map(self._literal, values))
        return f"{self.name} = {listed}" if len(values) == 1 else f"{self.name} IN ({listed})"

    def _tests_of_groups(self, groups: Sequence[Sequence[Level]]) -> list[tuple[str, int]]:
        tests = ((self._is_among(group), i) for i, group in enumerate(groups) if group)
        return [(f"{self.name} IS NULL", len(groups)), *tests]


class NumberCells(Cells):
    def __init__(self, bins: NumberBins, name: str, schema: Schema, reader: Reader) -> None:
        super().__init__(bins.column, name, schema, reader)
        self._bins = bins

    def read(self) -> str:
        """Single precision turns the placeholder 999999999 into 1e9."""
        placeholders = self._schema.placeholders.get(self._schema.variable_of[self._column], ())
        singles = (float(str(np.float32(value))) for value in placeholders if abs(value) < 1e38)
        return self._read_number(dict.fromkeys([*placeholders, *singles]))

    def tests(self) -> tuple[list[tuple[str, int]], int]:
        bins = self._bins
        blank = f"{self.name} IS NULL", len(bins) - 1
        special = (self._is_among([value]) for value in bins.special)
        ranges = (f"{self.name} < {self._edge(edge)}" for edge in bins.edges)
        numbered = [*enumerate(special, bins.n_ranges), *enumerate(ranges)]
        return [blank, *((test, i) for i, test in numbered)], len(bins.edges)

    def _edge(self, edge: float) -> str:
        if self._schema.kind_of(self._column) != "date":
            return self._literal(edge)
        return f"{self._literal(edge)} /* {time_texts(np.array([edge]))[0]} */"

    def as_text(self) -> str:
        printer = reason_printer_of(self._dialect)
        is_date = self._schema.kind_of(self._column) == "date"
        return printer.time_text(self.name) if is_date else printer.number_text(self.name)


class NumberedLevelCells(Cells):
    """A category whose levels are all numbers, which a database may print as 7, 7.0 or 7.00."""

    def __init__(self, bins: LevelBins, name: str, schema: Schema, reader: Reader) -> None:
        super().__init__(bins.column, name, schema, reader)
        self._bins, self._levels = bins, list(schema.level_codes[bins.column])

    def read(self) -> str:
        return self._read_number(map(float, blank_numbers(self._schema, self._column)))

    def tests(self) -> tuple[list[tuple[str, int]], int]:
        return self._tests_of_groups(self._bins.groups), self._bins.other

    def as_text(self) -> str:
        known = "".join(f" WHEN {self._is_among([n])} THEN '{n}'" for n in self._levels)
        return f"CASE WHEN {self.name} IS NULL THEN '{BLANK}'{known} ELSE '{UNSEEN}' END"


class LevelCells(Cells):
    """Any other category. It is read as text, and then respelled as the model spells it."""

    def __init__(self, bins: LevelBins, name: str, schema: Schema, reader: Reader) -> None:
        super().__init__(bins.column, name, schema, reader)
        self._bins, self._levels = bins, list(schema.level_codes[bins.column])

    def read(self) -> str:
        dialect, text = self._dialect, f"CAST({self._source} AS TEXT)"
        if all(str(level) == str(level).strip() for level in self._levels):
            text = f"TRIM({text}, {dialect.usual_spaces})"
        return f"{text} {dialect.by_bytes}"

    def respelled(self) -> str:
        texts = list(map(str, self._levels))
        others: dict[str, list[Level]] = {"NULL": []}
        others["NULL"] += [
            text for text in blank_spellings(self._schema, self._column) if text not in texts
        ]
        for text, code in self._spellings().items():
            if text != texts[code]:
                others.setdefault(self._literal(texts[code]), []).append(text)
        cases = [f"WHEN {self._is_among(of)} THEN {level}" for level, of in others.items() if of]
        return case([*cases, f"ELSE {self.name}"]) if cases else self.name

    def _spellings(self) -> dict[str, int]:
        """With what a database prints if it has loaded Yes as a boolean, or 007 as a number."""
        levels = self._levels
        codes = spellings(levels, True, self._schema.spellings(self._column))
        for truth, level in yes_or_no(levels).items():
            codes = dict.fromkeys(spellings([truth], False), levels.index(level)) | codes
        for number, code in codes_by_number(levels).items():
            codes = dict.fromkeys(spellings([number], False), code) | codes
        return dict(sorted(codes.items(), key=lambda item: item[::-1]))

    def tests(self) -> tuple[list[tuple[str, int]], int]:
        groups = [list(map(str, group)) for group in self._bins.groups]
        return self._tests_of_groups(groups), self._bins.other

    def as_text(self) -> str:
        is_known = self._is_among(list(map(str, self._levels)))
        other = f"WHEN {self.name} IS NULL THEN '{BLANK}' ELSE '{UNSEEN}'"
        return f"CASE WHEN {is_known} THEN {self.name} {other} END"


def case(lines: Sequence[str]) -> str:
    return "\n      ".join(["CASE", *lines]) + "\n    END"


def cells_of(bins: ColumnBins, name: str, schema: Schema, reader: Reader) -> Cells:
    if isinstance(bins, NumberBins):
        return NumberCells(bins, name, schema, reader)
    are_numbers = all(
        type(level) in (int, float) and abs(float(level)) < _WHOLE_DOUBLES
        for level in schema.level_codes[bins.column]
    )
    return (NumberedLevelCells if are_numbers else LevelCells)(bins, name, schema, reader)
