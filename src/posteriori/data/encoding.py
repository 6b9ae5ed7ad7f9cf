"""Matches a user's table to a schema, and serves its rows as batches."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.data.batch import LARGEST, Batch, LabelledBatch, infinite
from posteriori.data.blocks import Block
from posteriori.data.categories import Categories
from posteriori.data.kinds import WHY_LEFT_OUT, Kind, Reading, infer, positions, user_kind
from posteriori.data.labels import Labels, read_labels, read_weights, unite_classes
from posteriori.data.schema import Column, Schema, refuse_lookalikes
from posteriori.data.table import ArrayTable, FrameTable, Reader, Table, as_table
from posteriori.data.values import Level, as_level, in_order
from posteriori.errors import DataError, counted, listing, notify


class Encoded:
    """A table that can be read under a schema, any run of rows at a time and from any thread."""

    def __init__(
        self, table: Table, schema: Schema, numbers: Ints, codes: Reader | None, reading: Reading
    ) -> None:
        self.schema, self.n_rows = schema, table.n_rows
        self._codes = codes
        self._least = 0.0 if reading.counts else -LARGEST
        self._numbers: Callable[[slice], Block]
        if reading.counts and isinstance(table, ArrayTable) and table.is_sparse:
            self._numbers, self.cells_in_a_row = table.compressed(numbers), table.cells_in_a_row
        else:
            self._numbers, self.cells_in_a_row = table.numbers(numbers), len(numbers)
        self._table = table
        self.cells_in_a_row += len(schema.level_owners if reading.indicators else schema.levels)

    @property
    def in_place(self) -> bool:
        """Whether batches are views of the user's array."""
        return self._table.is_plain and len(self.schema.numbers) == self._table.width

    def batch(self, rows: slice) -> Batch:
        codes = (
            self._codes(rows) if self._codes else np.empty((rows.stop - rows.start, 0), np.int32)
        )
        return Batch(self.schema, self._least, self._numbers(rows), codes)


class Examples:
    """Encoded rows with their labels and weights."""

    def __init__(self, rows: Encoded, labels: Ints, weights: Floats | None) -> None:
        self.rows, self._labels, self._weights = rows, labels, weights

    def batch(self, rows: slice) -> LabelledBatch:
        batch = self.rows.batch(rows)
        weights = np.ones(len(batch)) if self._weights is None else self._weights[rows]
        return LabelledBatch(
            batch.schema, batch.least, batch.numbers, batch.codes, self._labels[rows], weights
        )


def encode(X: Any, schema: Schema, reading: Reading, model: str, n_jobs: int | None) -> Encoded:
    """Rows to predict. A level that the schema lacks is read as a blank."""
    table = X if isinstance(X, Table) else as_table(X)
    places = _locate(table, schema, None, model)
    numbers = schema.numbers if places is None else places[schema.numbers]
    if not schema.levels:
        return Encoded(table, schema, numbers, None, reading)
    columns = schema.categories if places is None else places[schema.categories]
    found = Categories(table, columns, n_jobs)
    return Encoded(
        table, schema, numbers, _code_reader(found, _levels(found, schema), schema), reading
    )


def read_examples(
    X: Any,
    y: Any,
    sample_weight: Any,
    *,
    known: Schema | None,
    kinds: Mapping[Column, Any],
    reading: Reading,
    model: str,
    n_jobs: int | None,
) -> Examples:
    """Rows to learn from, under a schema of their own levels and classes.

    Columns and kinds come from `known` where it has them, then from `kinds`, then from the values.
    """
    table = as_table(X)
    target = y if isinstance(y, str) else None
    labels = _target_labels(table, y, model, n_jobs)
    weights = read_weights(sample_weight, table.n_rows)
    if known is None:
        known = _first_schema(table, target, kinds, model)
    elif target in (known.names or ()):
        raise DataError(f"Column {target!r} is one of the model's inputs, so it is not its target.")
    places = _locate(table, known, target, model)
    if places is None:
        places = np.arange(table.width)
    elif table.names and known.names:
        extra = set(table.names) - {*known.names, target, known.target}
        if extra:
            notify(f"Left out the column {listing(sorted(extra))}, which the first fit lacked.")
    schema = Schema(
        known.names, _decide(table, known, places, reading), (), labels.classes, target=target
    )
    table, labels, weights = _usable(table, labels, weights)
    found = Categories(table, places[schema.categories], n_jobs)
    levels = _levels(found, schema)
    schema = replace(schema, levels=tuple(map(in_order, levels)), classes=labels.classes)
    codes = _code_reader(found, levels, schema)
    encoded = Encoded(table, schema, places[schema.numbers], codes, reading)
    return Examples(encoded, labels.codes, weights)


@dataclass(frozen=True)
class TestRows:
    """Rows whose labels are known, to compare with predictions."""

    table: Table
    labels: Labels
    weights: Floats | None


def read_test_rows(X: Any, y: Any, sample_weight: Any, schema: Schema, model: str) -> TestRows:
    """The rows that have a label and a weight above zero."""
    table = as_table(X)
    labels = _target_labels(table, y, model, 1)
    table, labels, weights = _usable(table, labels, read_weights(sample_weight, table.n_rows))
    if not table.n_rows:
        raise DataError("There are no rows to evaluate: none has a label and a non-zero weight.")
    unite_classes(schema.classes, labels.classes)  # refuses labels of another type
    if isinstance(y, str) and isinstance(table, FrameTable) and schema.names is None:
        table = FrameTable(table.frame.drop(y))
    return TestRows(table, labels, weights)


def _usable(
    table: Table, labels: Labels, weights: Floats | None
) -> tuple[Table, Labels, Floats | None]:
    used = labels.codes >= 0 if weights is None else (labels.codes >= 0) & (weights > 0)
    if used.all():
        return table, labels, weights
    rows = np.flatnonzero(used)
    return table.take(rows), labels.take(rows), None if weights is None else weights[rows]


def _target_labels(table: Table, y: Any, model: str, n_jobs: int | None) -> Labels:
    """The labels, given as such or as the name of a column. Only a named column may have blanks."""
    if y is None:
        raise DataError(
            f"{model} requires y to be passed, but the target y is None. Give the labels, or the "
            "name of their column."
        )
    if isinstance(y, str):
        if not isinstance(table, FrameTable) or not table.names:
            raise DataError(f"X has no column names, so y must be the labels, not the name {y!r}.")
        if y not in table.names:
            raise DataError(
                f"There is no column {y!r}. The columns are {listing(table.names, 20)}."
            )
        labels = read_labels(table.frame[:, table.names.index(y)], n_jobs)
        blank = int(np.count_nonzero(labels.codes < 0))
        if blank:
            notify(f"Left out {counted(blank, 'row')} with a blank in the target column {y!r}.")
        return labels
    labels = read_labels(y, n_jobs)
    if len(labels.codes) != table.n_rows:
        raise DataError(f"X has {counted(table.n_rows, 'row')}, but y has {len(labels.codes):,}.")
    if table.n_rows and labels.codes.min() < 0:
        raise DataError(
            f"y contains NaN or another blank, first in row {np.argmin(labels.codes)}. Drop such "
            "rows, or give y as the name of a column to have them left out."
        )
    return labels


def _first_schema(
    table: Table, target: str | None, kinds: Mapping[Column, Kind], model: str
) -> Schema:
    names = table.names and tuple(name for name in table.names if name != target)
    width = table.width - (target is not None)
    if not width:
        raise DataError(
            f"X has 0 feature(s) (shape=({table.n_rows}, 0)) while a minimum of 1 is required by "
            f"{model}."
        )
    given: list[Kind] = ["blank"] * width
    columns: Sequence[Column] = names or range(width)
    places = {column: i for i, column in enumerate(columns)} if kinds else {}
    for column, kind in kinds.items():
        column = str(column) if names else column
        if column not in places:
            raise DataError(
                f"`kinds` names the column {column!r}, but the input columns are "
                f"{listing(places, 20)}."
            )
        given[places[column]] = kind
        if kind == "text":
            _report(column, kind)
    return Schema(names or None, tuple(given), (), np.empty(0))


def _decide(table: Table, known: Schema, places: Ints, reading: Reading) -> tuple[Kind, ...]:
    """Infers the kinds of the columns that have been blank so far."""
    undecided = positions(known.kinds, "blank")
    undecided = undecided[places[undecided] >= 0]
    if not len(undecided) or not table.n_rows:
        return known.kinds
    inferred = infer(table, places[undecided], reading, identifiers=len(known.kinds) > 1)
    for kind in ("identifier", "text"):
        for position in undecided[positions(inferred, kind)]:
            _report(known.columns[position], kind)
    if len(inferred) == len(known.kinds):
        return tuple(inferred)
    kinds = np.array(known.kinds, object)
    kinds[undecided] = inferred
    return tuple(kinds)


def _report(column: Column, kind: Kind) -> None:
    notify(
        f"Left out the column {column!r}: {WHY_LEFT_OUT[kind]}. To use it, give it another kind."
    )


def _locate(table: Table, schema: Schema, target: str | None, model: str) -> Ints | None:
    """Where the table has each of the schema's columns, or -1. None if each is in its own place."""
    found, wanted = table.names, schema.names
    if isinstance(table, FrameTable) and table.is_numbered and found != wanted:
        # A selection of pandas' numbered columns is named by those numbers, and so is the whole.
        numbers = wanted or tuple(map(str, schema.columns))
        if all(map(str.isdigit, numbers)):
            found, wanted = table.labels, numbers
    if found and wanted:
        if found == wanted:
            return None
        places = {name: i for i, name in enumerate(found)}
        absent = [
            name
            for name, kind in zip(wanted, schema.kinds, strict=True)
            if name not in places and user_kind(kind) != "ignore"
        ]
        if absent:
            raise DataError(
                f"The table lacks the column {listing(absent)}, which the model was fitted with. "
                f"Add it; it may be blank. The table has {listing(found, 20)}."
            )
        return np.array([places.get(name, -1) for name in wanted])
    width = table.width - (target is not None)
    if width != len(schema.kinds):
        raise DataError(
            f"X has {width} features, but {model} is expecting {len(schema.kinds)} features as "
            "input. Without names on both sides, columns are matched by position."
        )
    if target is None or table.names is None:
        return None
    return np.delete(np.arange(table.width), table.names.index(target))


def _levels(found: Categories, schema: Schema) -> list[list[Level]]:
    levels = [list(map(as_level, values)) for values in found.values]
    for position, own in zip(schema.categories, levels, strict=True):
        if math.inf in own or -math.inf in own:
            raise infinite(schema.columns[position])
    return levels


def _code_reader(found: Categories, levels: list[list[Level]], schema: Schema) -> Reader:
    codes = []
    for (column, known), own in zip(schema.level_codes.items(), levels, strict=True):
        refuse_lookalikes(column, known, own)
        codes.append([known.get(level, -1) for level in own])
        if len(own) > 1 and max(codes[-1]) < 0:
            notify(
                f"The model has seen none of the values of column {column!r}, such as "
                f"{listing(own, 3)}. It knows {listing(known, 3)}."
            )
    return found.reader(codes)
