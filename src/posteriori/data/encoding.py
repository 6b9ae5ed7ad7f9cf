"""Matches a user's table to a schema, and serves its rows as batches."""

import math
from collections.abc import Callable, Mapping
from operator import length_hint
from typing import Any

import numpy as np

from posteriori.arrays import Ints
from posteriori.data.batch import Batch, infinite
from posteriori.data.blocks import Block
from posteriori.data.categories import Categories
from posteriori.data.documents import Documents
from posteriori.data.frames import FrameTable
from posteriori.data.inputs import as_table
from posteriori.data.kinds import Reading, user_kind
from posteriori.data.schema import Column, Schema, refuse_lookalikes
from posteriori.data.table import ArrayTable, Reader, Table
from posteriori.data.values import Level, as_level, tidy, yes_or_no
from posteriori.errors import DataError, listing, notify


class Encoded:
    """A table that can be read under a schema, any run of rows at a time and from any thread."""

    def __init__(
        self,
        table: Table,
        schema: Schema,
        positions: Ints | None,
        codes: Reader | None,
        reading: Reading,
    ) -> None:
        self.schema, self.n_rows = schema, table.n_rows
        self._codes = codes
        numbers = schema.numbers if positions is None else positions[schema.numbers]
        self._minimum = reading.minimum
        self._numbers: Callable[[slice], Block]
        if (reading.counts or reading.sparse) and isinstance(table, ArrayTable) and table.is_sparse:
            self._numbers, self.cells_in_a_row = table.compressed(numbers), table.cells_in_a_row
        else:
            self._numbers, self.cells_in_a_row = table.numbers(numbers), len(numbers)
        self._table = table
        self.cells_in_a_row += len(schema.level_owners if reading.indicators else schema.levels)
        self._texts = []
        for position in schema.texts.tolist() if reading.text else ():
            documents = table.documents(position if positions is None else int(positions[position]))
            sample = documents[:: len(documents) // 100 + 1]
            self.cells_in_a_row += sum(map(length_hint, sample)) // (4 * len(sample) or 1) + 1
            self._texts.append(documents)

    @property
    def in_place(self) -> bool:
        """Whether batches are views of the user's array."""
        return self._table.is_plain and len(self.schema.numbers) == self._table.width

    def batch(self, rows: slice) -> Batch:
        codes = (
            self._codes(rows) if self._codes else np.empty((rows.stop - rows.start, 0), np.int32)
        )
        texts = [documents[rows] for documents in self._texts]
        return Batch(self.schema, self._minimum, self._numbers(rows), codes, texts)


def encode(X: Any, schema: Schema, reading: Reading, model: str, n_jobs: int | None) -> Encoded:
    """Rows to predict. A level that the schema lacks is read as a blank."""
    table = as_table(X)
    positions = locate(table, schema, model)
    if not schema.levels:
        return Encoded(table, schema, positions, None, reading)
    columns = schema.categories if positions is None else positions[schema.categories]
    categories = Categories(table, columns, n_jobs)
    return Encoded(
        table,
        schema,
        positions,
        code_reader(categories, levels_of(categories, schema), schema),
        reading,
    )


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
                f"The table lacks the column {listing(absent)}, which the model was fitted with. "
                f"Add it; it may be blank. The table has {listing(present, 20)}."
            )
        return np.array([positions.get(name, -1) for name in wanted])
    if table.width != len(schema.kinds):
        raise DataError(
            f"X has {table.width} features, but {model} is expecting {len(schema.kinds)} features "
            "as input. Without names on both sides, columns are matched by position."
        )
    return None


def column_positions(table: Table, schema: Schema, model: str) -> Ints:
    """`locate`, always as an array."""
    places = locate(table, schema, model)
    return np.arange(table.width) if places is None else places


def levels_of(categories: Categories, schema: Schema) -> list[list[Level]]:
    levels = [list(map(as_level, values)) for values in categories.values]
    for position, column_levels in zip(schema.categories, levels, strict=True):
        if math.inf in column_levels or -math.inf in column_levels:
            raise infinite(schema.columns[position])
    return levels


def level_codes(column: Column, known: Mapping[Level, int], levels: list[Level]) -> list[int]:
    """The code of each level, or -1."""
    refuse_lookalikes(column, known, levels)
    if truths := yes_or_no(known):  # which a table may hold as booleans, or as 0 and 1
        known = {**known, **{truth: known[level] for truth, level in truths.items()}}
    codes = [known.get(level, -1) for level in levels]
    if -1 in codes:  # files are read with tidy spaces and accents, and frames as they are
        return [known.get(level, known.get(tidy(str(level)), -1)) for level in levels]
    return codes


def code_reader(categories: Categories, levels: list[list[Level]], schema: Schema) -> Reader:
    codes = []
    for (column, known), column_levels in zip(schema.level_codes.items(), levels, strict=True):
        codes.append(level_codes(column, known, column_levels))
        if len(column_levels) > 1 and max(codes[-1]) < 0:
            notify(
                f"The model has seen none of the values of column {column!r}, such as "
                f"{listing(column_levels, 3)}. It knows {listing(known, 3)}."
            )
    return categories.reader(codes)
