"""Matches a user's table to a schema, and serves its rows as batches."""

from collections.abc import Mapping, Sequence
from itertools import repeat
from operator import length_hint
from typing import Any, TypeAlias

import numpy as np

from posteriori.arrays import Bools, Floats, Ints
from posteriori.data.batch import Batch
from posteriori.data.documents import Documents
from posteriori.data.frames import FrameTable
from posteriori.data.inputs import as_table
from posteriori.data.interpreter import Interpreter
from posteriori.data.kinds import InputSpec, user_kind
from posteriori.data.notations import TICKS
from posteriori.data.notices import report_respellings
from posteriori.data.schema import Column, Schema
from posteriori.data.schema_union import refuse_changed_type
from posteriori.data.table import Reader, Table
from posteriori.data.values import Level, tidy, yes_or_no
from posteriori.errors import DataError, listing, named, notify

Spans: TypeAlias = Mapping[Column, tuple[float, float]]  # the first and last day of date columns

NO_SPANS: Spans = {}
_MANY_ABSENT = 5  # columns; a table that lacks so many, and all, may be the wrong way round


class Encoded:
    """A table that can be read under a schema, any run of rows at a time and from any thread."""

    def __init__(
        self,
        interpreter: Interpreter,
        schema: Schema,
        codes: Reader | None,  # of the category columns
        spans: Spans = NO_SPANS,
        filled: Reader | None = None,  # likewise, with 0 for any value. None if all were seen.
    ) -> None:
        table, input_spec = interpreter.table, interpreter.input_spec
        self.schema, self.n_rows = schema, table.n_rows
        self.beyond: set[Column] = set()  # the columns in which a date lay outside its span
        self._interpreter, self._codes, self._spans = interpreter, codes, spans
        self._filled = filled
        # For each indicator, the codes of False and True, and of neither.
        by_indicator = (schema.level_codes[name] for name in schema.blank_indicators)
        self._indicator_codes = np.array(
            [[known.get(False, -1), known.get(True, -1), -1] for known in by_indicator], np.int32
        )
        self.cells_in_a_row = interpreter.numbers_in_a_row
        self.cells_in_a_row += len(schema.level_owners if input_spec.indicators else schema.levels)
        self._texts = []
        for position in schema.texts.tolist() if input_spec.text else ():
            documents = table.documents(int(interpreter.places(position)))
            sample = documents[:: len(documents) // 100 + 1]
            self.cells_in_a_row += sum(map(length_hint, sample)) // (4 * len(sample) or 1) + 1
            self._texts.append(documents)

    @property
    def in_place(self) -> bool:
        """Whether batches are views of the user's array."""
        table, schema = self._interpreter.table, self.schema
        return table.is_plain and len(schema.numbers) == table.width and not schema.meanings

    def batch(self, rows: slice) -> Batch:
        numbers = self._interpreter.numbers(rows)
        codes = (
            self._codes(rows) if self._codes else np.empty((rows.stop - rows.start, 0), np.int32)
        )
        unseen = self._unseen(rows, codes)
        if len(self._indicator_codes):
            states = self._interpreter.blanks(rows, numbers)
            indicators = self._indicator_codes[np.arange(states.shape[1]), states]
            codes = np.ascontiguousarray(np.hstack([codes, indicators]))
        numbers, all_dates = self._within_spans(numbers) if self._spans else (numbers, {})
        texts = [documents[rows] for documents in self._texts]
        minimum = self._interpreter.input_spec.minimum
        return Batch(
            self.schema, minimum, numbers, codes, texts, all_dates=all_dates, unseen=unseen
        )

    def _unseen(self, rows: slice, codes: Ints) -> dict[Column, Bools]:
        if self._filled is None:
            return {}
        are_unseen = (codes < 0) & (self._filled(rows) == 0)
        return dict(zip(self.schema.category_names, are_unseen.T, strict=False))

    def _within_spans(self, numbers: Any) -> tuple[Floats, dict[Column, Floats]]:
        """What a date says of the class is not known beyond the dates that were learned."""
        numbers, all_dates = np.array(numbers, order="K"), {}
        for column, (first, last) in self._spans.items():
            days = numbers[:, self.schema.variable_of[column]]
            if (are_beyond := ((days < first) | (days > last)) & np.isfinite(days)).any():
                all_dates[column] = days.copy()
                days[are_beyond] = np.nan
                self.beyond.add(column)
        return numbers, all_dates


def encode(
    X: Any,
    schema: Schema,
    input_spec: InputSpec,
    model: str,
    n_jobs: int | None,
    spans: Spans = NO_SPANS,
) -> Encoded:
    """Rows to predict. A level that the schema lacks is read as a blank."""
    table = as_table(X)
    interpreter = Interpreter(table, schema, locate(table, schema, model), input_spec)
    if len(schema.levels) == len(schema.blank_indicators):
        return Encoded(interpreter, schema, None, spans)
    categories, levels = interpreter.categories(n_jobs)
    codes, filled = codes_of_levels(levels, schema), None
    if input_spec.marks_unseen and any(-1 in of_column for of_column in codes):
        filled = categories.reader([[-(level is None) for level in each] for each in levels])
    return Encoded(interpreter, schema, categories.reader(codes), spans, filled)


def locate(table: Table, schema: Schema, model: str) -> Ints | None:
    """Where the table has each of the schema's columns, or -1. None if each is in its own place."""
    if isinstance(table, Documents):
        if not schema.is_just_text:
            raise DataError(
                f"X is a list of documents, but {model} was fitted on a table. Give a table with "
                f"the column {listing(schema.columns)}."
            )
        return np.where(np.arange(len(schema.kinds)) == schema.texts[0], 0, -1)
    present, wanted = table.names, schema.names
    if isinstance(table, FrameTable) and table.is_numbered and present != wanted:
        # A selection of pandas' numbered columns is named by those numbers, and so is the whole.
        numbers = wanted or tuple(map(str, schema.columns))
        if all(map(str.isdigit, numbers)):
            present, wanted = table.labels, numbers
    if present and wanted:
        if present == wanted:
            return None
        positions = {name: i for i, name in enumerate(present)}
        absent = [
            name
            for name, kind in zip(wanted, schema.kinds, strict=True)
            if name not in positions and user_kind(kind) != "ignore"
        ]
        if absent:
            raise DataError(
                f"The table lacks the {named('column', absent)}, which the model was fitted with. "
                f"The table has {listing(present, 20)}. {_remedy(absent, schema)}"
            )
        return np.array([positions.get(name, -1) for name in wanted])
    if table.width != len(schema.kinds):
        raise DataError(
            f"X has {table.width} features, but {model} is expecting {len(schema.kinds)} features "
            "as input. Without names on both sides, columns are matched by position."
        )
    return None


def column_positions(table: Table, schema: Schema, model: str) -> Ints:
    """The result of `locate`, but always as an array."""
    places = locate(table, schema, model)
    return np.arange(table.width) if places is None else places


def level_codes(
    column: Column, known: Mapping[Level, int], levels: Sequence[Level | None]
) -> list[int]:
    """The code of each level, or -1."""
    lookup: Mapping[Any, int] = known
    if truths := yes_or_no(known):  # which a table may hold as booleans, or as 0 and 1
        lookup = {**known, **{truth: known[level] for truth, level in truths.items()}}
    codes = list(map(lookup.get, levels, repeat(-1)))
    if -1 in codes or truths:
        refuse_changed_type(column, known, (level for level in levels if level is not None))
    if -1 in codes:  # files are read with tidy spaces and accents, and frames as they are
        return [
            lookup.get(tidy(str(level)), -1) if code < 0 and level is not None else code
            for level, code in zip(levels, codes, strict=True)
        ]
    return codes


def codes_of_levels(levels: list[list[Level | None]], schema: Schema) -> list[list[int]]:
    """For each category column, the code of each level that a table has, or -1."""
    codes = []
    for (column, known), column_levels in zip(schema.level_codes.items(), levels, strict=False):
        codes.append(level_codes(column, known, column_levels))
        if -1 not in codes[-1]:
            continue
        pairs = enumerate(zip(column_levels, codes[-1], strict=True))
        unseen = {i: level for i, (level, code) in pairs if code < 0 and level is not None}
        if unseen and (spellings := schema.spellings(column)):
            words = {i: tidy(level) for i, level in unseen.items() if isinstance(level, str)}
            respelled = {i: spellings[word] for i, word in words.items() if word in spellings}
            for i, level in respelled.items():
                codes[-1][i] = known[level]
            report_respellings({words[i]: level for i, level in respelled.items()}, column)
        if schema.is_tick(column):
            _report_odd_ticks(column, [level for i, level in unseen.items() if codes[-1][i] < 0])
        elif len(unseen) > 1 and max(codes[-1]) < 0:
            notify(
                f"The model has seen none of the values of column {column!r}, such as "
                f"{listing(unseen.values(), 3)}. It knows {listing(known, 3)}."
            )
    return codes


def _report_odd_ticks(column: Column, unseen: list[Level]) -> None:
    if odd := [level for level in unseen if str(level).strip().lower() not in TICKS]:
        notify(f"Column {column!r} is ticked or blank, so {listing(odd, 3)} was read as a tick.")


def _remedy(absent: Sequence[Any], schema: Schema) -> str:
    """For a table that lacks these of the model's columns."""
    if len(absent) >= max(len(schema.nodes), _MANY_ABSENT):
        return "If it has a row for each of those, add --transposed (in Python, transposed=True)."
    return f"Add {'it; it' if len(absent) == 1 else 'them; they'} may be blank."
