"""Reads a table's cells by what a schema says that they mean."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from posteriori.arrays import Bools, Ints
from posteriori.data.batch import infinite
from posteriori.data.batch_table import BatchTable
from posteriori.data.blocks import Block
from posteriori.data.categories import Categories
from posteriori.data.kinds import InputSpec
from posteriori.data.placeholders import are_placeholders
from posteriori.data.schema import Column, Schema
from posteriori.data.table import ArrayTable, Table
from posteriori.data.values import Level, are_strings, as_level, is_blank_text
from posteriori.errors import DataError
from posteriori.kernels import threads

_CHUNK_CELLS = 2**20


class Interpreter:
    """The cells of one table. It needs no levels in the schema, so training finds them with it."""

    def __init__(self, table: Table, schema: Schema, places: Any, input_spec: InputSpec) -> None:
        """`places` is where the table has each column, or None if each is in its own place."""
        self.table, self.input_spec, self._schema, self._places = table, input_spec, schema, places
        columns = self.places(schema.numbers)
        self._read: Callable[[slice], Block]
        is_sparse = isinstance(table, ArrayTable) and table.is_sparse
        if is_sparse and schema.blank_indicators:
            raise DataError("A sparse matrix has zeros for its gaps, so leave out `blanks`.")
        if is_sparse and (input_spec.counts or input_spec.sparse) and not _changes_numbers(schema):
            assert isinstance(table, ArrayTable)
            self._read, self.numbers_in_a_row = table.compressed(columns), table.cells_in_a_row
        else:
            has_ways = schema.conventions.ways and not table.are_native(columns).all()
            ways = schema.conventions.ways.items() if has_ways else ()
            by_place = {int(self.places(schema.position(c, "ways"))): way for c, way in ways}
            self._read = table.numbers(columns, by_place, schema.conventions)
            self.numbers_in_a_row = len(columns)
        self._blank_levels = {
            position: self._blank_rows(position)
            for position in schema.blank_indicators.values()
            if schema.kinds[position] in ("category", "blank")
        }

    def places(self, positions: Any) -> Any:
        return positions if self._places is None else self._places[positions]

    def numbers(self, rows: slice) -> Block:
        """The numeric columns of these rows, with NaN for each placeholder."""
        numbers: Any = self._read(rows)
        if self._schema.placeholders:
            numbers = np.array(numbers, order="K")
        for j, placeholders in self._schema.placeholders.items():
            numbers[are_placeholders(numbers[:, j], placeholders), j] = np.nan
        return numbers

    def categories(self, n_jobs: int | None) -> tuple[Categories, list[list[Level | None]]]:
        """The category columns, and the level that each of their values is. None is a blank."""
        schema, positions = self._schema, self._schema.positions("category")
        categories, levels = Categories(self.table, self.places(positions), n_jobs), []
        if categories.are_all_small and not (schema.meanings or schema.conventions.blanks):
            return categories, categories.values  # such numbers are levels as they stand
        for position, values in zip(positions.tolist(), categories.values, strict=True):
            meaning = schema.meaning(column := schema.columns[position])
            found: list[Any] = list(values) if are_strings(values) else _as_levels(values, column)
            may_be_blank = meaning.is_tick or schema.conventions.blanks or str in map(type, found)
            blank_texts = set(schema.blank_texts(column) if may_be_blank else ())
            if blank_texts and not (
                are_strings(found) and blank_texts.isdisjoint(map(str.strip, found))
            ):
                found = [None if is_blank_text(level, blank_texts) else level for level in found]
            if meaning.spellings:
                found = [meaning.spellings.get(level, level) for level in found]
            levels.append(found)
        return categories, levels

    def blanks(self, rows: slice, numbers: Any) -> Ints:
        """Rows x indicators, given the `numbers` of those rows: 1, 0, or -1 if it is not known."""
        positions = np.fromiter(self._schema.blank_indicators.values(), int)
        blanks = np.empty((rows.stop - rows.start, len(positions)), np.int8)
        are_numeric = np.array(
            [each not in self._blank_levels for each in positions.tolist()], bool
        )
        numeric = np.searchsorted(self._schema.numbers, positions[are_numeric])
        blanks[:, are_numeric] = np.isnan(numbers)[:, numeric]
        for k in np.flatnonzero(~are_numeric).tolist():
            blanks[:, k] = self._blank_levels[positions[k]][rows]
        if isinstance(self.table, BatchTable):  # a plot asks about some columns, and not the others
            for k, name in enumerate(self._schema.blank_indicators):
                if (states := self.table.indicator_states(name, rows)) is not None:
                    blanks[:, k] = states
        return blanks

    def indicator_levels(self) -> list[tuple[Level, ...]]:
        """For each blank indicator, which of False and True occur."""
        if not self._schema.blank_indicators:
            return []
        occur = np.zeros((2, len(self._schema.blank_indicators)), bool)
        for rows in threads.chunks(self.table.n_rows, _CHUNK_CELLS // len(self._schema.kinds)):
            blanks = self.blanks(rows, self.numbers(rows))
            occur |= [(blanks == 0).any(axis=0), (blanks == 1).any(axis=0)]
        return [(False,) * filled + (True,) * blank for filled, blank in occur.T.tolist()]

    def _blank_rows(self, position: int) -> Bools:
        schema = self._schema
        if schema.kinds[position] == "blank":  # and so not read
            return np.ones(self.table.n_rows, bool)
        texts = schema.blank_texts(schema.columns[position])
        return self.table.distinct(int(self.places(position))).are_blank(texts)


def _as_levels(values: list[Any], column: Column) -> list[Level]:
    levels = list(map(as_level, values))
    if math.inf in levels or -math.inf in levels:
        raise infinite(column)
    return levels


def _changes_numbers(schema: Schema) -> bool:
    return bool(schema.placeholders or schema.with_spans)
