"""Rows with their labels and weights."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from operator import is_not
from typing import Any

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.data.batch import LabelledBatch
from posteriori.data.encoding import Encoded, codes_of_levels, locate
from posteriori.data.frames import FrameTable
from posteriori.data.inputs import as_table
from posteriori.data.interpreter import Interpreter
from posteriori.data.kinds import InputSpec
from posteriori.data.labels import Labels, read_labels, read_weights
from posteriori.data.records import RecordTable
from posteriori.data.schema import Schema
from posteriori.data.table import Table
from posteriori.data.values import in_order
from posteriori.errors import DataError, counted, listing


class Unlabelled(Enum):
    """What becomes of the rows whose label is blank."""

    UNEXPECTED = auto()  # left out with a notice if the target is a column, and otherwise refused
    SKIPPED = auto()
    # With these two, all the rows that are read get the one label 0.
    INCLUDED = auto()
    ALONE = auto()


@dataclass(frozen=True)
class LabelledTable:
    """The rows that have a label and a weight above zero, without the columns that hold those."""

    table: Table
    labels: Labels
    weights: Floats | None
    full_table: Table  # also the rows that were left out
    n_unlabelled: int
    places: Ints | None = None  # the rows' positions in `full_table`; None if they are all of it
    partition: int = 0  # of the source
    first: int = 0  # the number there of the first row of `full_table`

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        sample_weight: Any,
        n_jobs: int | None,
        groups: str | None = None,
        unlabelled: Unlabelled = Unlabelled.UNEXPECTED,
        known_classes: Collection[Any] = (),
    ) -> "LabelledTable":
        """`y` and `sample_weight` may name columns."""
        table = as_table(X)
        labels = read_labels(_column(table, y), n_jobs, known_classes)
        weights = read_weights(_column(table, sample_weight), table.n_rows)
        if len(labels.codes) != table.n_rows:
            is_turned = 0 <= table.width - len(labels.codes) <= 2 < len(labels.codes)
            raise DataError(
                f"X has {counted(table.n_rows, 'row')}, but y has {len(labels.codes):,}."
                + " If X has a column for each sample, transpose it." * is_turned
            )
        used = labels.codes >= 0
        n_unlabelled = table.n_rows - int(np.count_nonzero(used))
        if n_unlabelled and unlabelled is Unlabelled.UNEXPECTED and not isinstance(y, str):
            raise DataError(
                "y contains NaN or another blank, such as an empty string, first in row "
                f"{np.argmin(used)}. Drop such rows, or give y as the name of a column to have "
                "them left out. SemiSupervised can learn from them."
            )
        if unlabelled in (Unlabelled.INCLUDED, Unlabelled.ALONE):
            used = ~used if unlabelled is Unlabelled.ALONE else np.ones_like(used)
            labels = Labels(np.arange(min(table.n_rows, 1)), np.zeros(table.n_rows, np.int32))
        if isinstance(groups, str):
            _column(table, groups)
        named = [name for name in (y, sample_weight) if isinstance(name, str)]
        if named and isinstance(table, FrameTable | RecordTable):
            table = table.without(named)
        if weights is not None:
            used &= weights > 0
        rows = cls(table, labels, weights, table, n_unlabelled)
        return rows if used.all() else rows.take(np.flatnonzero(used))

    @property
    def row_numbers(self) -> Ints:
        """The number of each row in the source."""
        return self.first + (np.arange(self.table.n_rows) if self.places is None else self.places)

    def take(self, rows: Ints) -> "LabelledTable":
        return replace(
            self,
            table=self.table.take(rows),
            labels=self.labels.take(rows),
            weights=None if self.weights is None else self.weights[rows],
            places=rows if self.places is None else self.places[rows],
        )

    def respelled(self, spellings: Mapping[str, str]) -> "LabelledTable":
        return replace(self, labels=self.labels.respelled(spellings)) if spellings else self

    def find(self, numbers: Ints) -> Ints:
        """Where the rows of these sorted numbers are, as far as they are here."""
        low, high = np.searchsorted(numbers, [self.first, self.first + self.full_table.n_rows])
        wanted = numbers[low:high] - self.first
        if self.places is None:
            return wanted
        rows = np.searchsorted(self.places, wanted)
        return rows[np.append(self.places, -1)[rows] == wanted]

    def among(self, numbers: Ints) -> "LabelledTable":
        return self.take(self.find(numbers))

    def encode(
        self, schema: Schema, input_spec: InputSpec, model: str, n_jobs: int | None
    ) -> "Examples":
        """Under the schema's columns and kinds, but with these rows' own levels and classes."""
        interpreter = Interpreter(self.table, schema, locate(self.table, schema, model), input_spec)
        categories, found = (
            interpreter.categories(n_jobs) if len(schema.positions("category")) else (None, [])
        )
        levels = [
            in_order(filter(partial(is_not, None), column)) for column in found
        ] + interpreter.indicator_levels()
        schema = replace(schema, classes=self.labels.classes, levels=tuple(levels))
        codes = categories.reader(codes_of_levels(found, schema)) if categories else None
        rows = Encoded(interpreter, schema, codes)
        return Examples(rows, self.labels.codes, self.weights)


def _column(table: Table, given: Any) -> Any:
    """The values, which are given as such or as the name of a column."""
    if not isinstance(given, str):
        return given
    if not isinstance(table, FrameTable | RecordTable) or not table.names:
        raise DataError(f"X has no column names, so give the values, and not the name {given!r}.")
    if given not in table.names:
        raise DataError(
            f"There is no column {given!r}. The columns are {listing(table.names, 20)}."
        )
    position = table.names.index(given)
    return table.column(position) if isinstance(table, RecordTable) else table.frame[:, position]


@dataclass(frozen=True)
class Examples:
    """Encoded rows to learn from."""

    rows: Encoded
    labels: Ints
    weights: Floats | None

    def batch(self, rows: slice) -> LabelledBatch:
        weights = None if self.weights is None else self.weights[rows]
        return self.rows.batch(rows).labelled(self.labels[rows], weights)


def nothing_labelled() -> DataError:
    return DataError("There are no rows to use: none has a label and a non-zero weight.")
