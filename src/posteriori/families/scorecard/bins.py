"""The bins of a column, of which the last is for blanks, and the way from cells into them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from posteriori.arrays import Array, Floats, Ints, is_finite
from posteriori.data.batch import Batch
from posteriori.data.schema import Column, Schema
from posteriori.data.validity import are_among, are_levels, are_numeric
from posteriori.data.values import Level
from posteriori.export.graph import Expression
from posteriori.export.inputs import Inputs
from posteriori.kernels.cells import find_bins
from posteriori.registry import stored

MOST_BINS = 256  # of a column, so that a byte holds one


@stored("number bins")
@dataclass(frozen=True)
class NumberBins:
    """The ranges between the edges, each from its lower edge on, and then each special value."""

    column: Column
    edges: tuple[float, ...]
    special: tuple[float, ...]

    @property
    def n_ranges(self) -> int:
        return len(self.edges) + 1

    def __len__(self) -> int:
        return self.n_ranges + len(self.special) + 1

    def as_option(self) -> list[float]:
        return list(self.edges)

    def steps(self) -> tuple[Floats, Ints]:
        """The numbers at which the bin changes, and the bins before, between and after them.

        Single precision holds 0.7 as 0.69999999, so that very number counts as 0.7.
        """
        exceptions = {value: self.n_ranges + i for i, value in enumerate(self.special)}
        written = {edge: i + 1 for i, edge in enumerate(self.edges) if _as_single(edge) < edge}
        for value, position in (written | exceptions).items():
            if value % 1 and float(str(np.float32(_as_single(value)))) == value:
                exceptions.setdefault(_as_single(value), position)
        values = np.array(list(exceptions), float)
        changes = np.unique(np.r_[self.edges, values, np.nextafter(values, np.inf)])
        positions = np.searchsorted(self.edges, changes, "right")
        positions[np.searchsorted(changes, values)] = list(exceptions.values())
        return changes, np.r_[0, positions]

    def export(self, inputs: Inputs, values: Floats) -> Expression:
        """The line of `values` for each row's bin."""
        changes, positions = self.steps()
        step = inputs.numbers([self.column]).bin(changes.tolist())
        return (
            inputs.filled([self.column]).where_above(0, step, -1).look_up(values[[*positions, -1]])
        )

    def agrees_with(self, schema: Schema) -> bool:
        return are_numeric((self.column,), schema) and all(
            isinstance(numbers, tuple)
            and all(map(is_finite, numbers))
            and all(low < high for low, high in pairwise(numbers))
            for numbers in (self.edges, self.special)
        )


def _as_single(value: float) -> float:
    return float(np.float32(value)) if abs(value) < 2**24 else value


@stored("level bins")
@dataclass(frozen=True)
class LevelBins:
    """A bin for each group of levels."""

    column: Column
    groups: tuple[tuple[Level, ...], ...]
    other: int  # the bin of any level that is in no group

    def __len__(self) -> int:
        return len(self.groups) + 1

    def as_option(self) -> list[list[Level]]:
        return [list(group) for group in self.groups if group]

    def bins_of_levels(self, schema: Schema) -> Ints:
        """For each level that the schema has in this column."""
        bin_of = {level: i for i, group in enumerate(self.groups) for level in group}
        levels = schema.level_codes[self.column]
        return np.array([bin_of.get(level, self.other) for level in levels], int)

    def export(self, inputs: Inputs, values: Floats) -> Expression:
        """The line of `values` for each row's bin."""
        lines = values[[*self.bins_of_levels(inputs.schema), self.other]]
        filled = inputs.code(self.column).look_up(lines)
        return inputs.is_empty(self.column).where_above(0, values[-1], filled)

    def agrees_with(self, schema: Schema) -> bool:
        if not (isinstance(self.groups, tuple) and all(map(are_levels, self.groups))):
            return False
        levels = [level for group in self.groups for level in group]
        return (
            are_among((self.column,), schema.level_codes.keys() - schema.blank_indicators.keys())
            and len(set(levels)) == len(levels)
            and type(self.other) is int
            and 0 <= self.other < len(self)
        )


ColumnBins: TypeAlias = NumberBins | LevelBins


def first_bins(columns: Sequence[ColumnBins]) -> Ints:
    """Where each column's bins start among those of all columns, and then the number of all."""
    return np.cumsum([0, *map(len, columns)])


def by_column(values: Array, columns: Sequence[ColumnBins]) -> list[Array]:
    """Splits an array whose last axis runs over the bins of all these columns."""
    return np.split(values, first_bins(columns)[1:], axis=-1)[:-1]


class Binner:
    """Finds the bins of some columns, for batches of one schema."""

    def __init__(self, columns: Sequence[ColumnBins], schema: Schema) -> None:
        self._blank_bins = np.array([len(bins) - 1 for bins in columns], np.uint8)
        self._numeric = [j for j, bins in enumerate(columns) if isinstance(bins, NumberBins)]
        self._numbers = np.array(
            [schema.variable_of[columns[j].column] for j in self._numeric], int
        )
        steps = [bins.steps() for bins in columns if isinstance(bins, NumberBins)]
        self._lower_edges = np.array([x for changes, _ in steps for x in (-np.inf, *changes)])
        self._first_steps = np.cumsum([0, *(len(positions) for _, positions in steps)])
        self._bins_of_steps = np.array([i for _, bins in steps for i in bins], np.uint8)

        self._categories: list[tuple[int, int, LevelBins]] = []
        self._bins_of_codes = np.zeros(len(schema.level_owners) + 1, np.uint8)
        for j, bins in enumerate(columns):
            if isinstance(bins, LevelBins):
                self._categories.append(
                    (j, schema.variable_of[bins.column] - len(schema.numbers), bins)
                )
                codes = list(schema.level_codes[bins.column].values())
                self._bins_of_codes[codes] = bins.bins_of_levels(schema)

    def __call__(self, batch: Batch) -> Array:
        """Rows x columns, as bytes."""
        batch.check()
        found = np.empty((len(batch), len(self._blank_bins)), np.uint8)
        if self._numeric and len(batch):
            numbers = np.ascontiguousarray(batch.in_any_order[:, self._numbers])
            steps = np.empty(numbers.shape, np.int32)
            find_bins(numbers, self._lower_edges, self._first_steps, steps)
            blanks = self._blank_bins[self._numeric]
            found[:, self._numeric] = np.where(steps < 0, blanks, self._bins_of_steps[steps])
        for j, place, bins in self._categories:
            codes = batch.codes[:, place]
            found[:, j] = np.where(codes < 0, self._blank_bins[j], self._bins_of_codes[codes])
            if bins.column in batch.unseen:
                found[batch.unseen[bins.column], j] = bins.other
        return found
