"""Weighted counts by class: of rows, of levels, of flags and of the entries of a count matrix."""

from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from posteriori.arrays import (
    Bools,
    Floats,
    Ints,
    are_counts,
)
from posteriori.data.batch import LabelledBatch
from posteriori.data.blocks import Block, Sparse, blanks, without_blanks
from posteriori.data.move import Move, moved
from posteriori.data.schema import Schema
from posteriori.kernels import sums
from posteriori.registry import stored
from posteriori.stats.statistic import (
    ACCURACY,
    ROUNDING,
    SLACK,
    Axis,
    Statistic,
    owners,
    refuse_inexact,
    refuse_unlearned,
    rounded_up,
    too_few_digits,
)

_PART_OF_A_ROW = 0.01  # noise above this could hide a count that matters


def subtract(before: Floats, taken: Floats, noise: Floats) -> tuple[Floats, Floats, Bools]:
    """What remains of some counts, each place's new noise, and where too few digits are left."""
    inexact = (before % 1 != 0) | (taken % 1 != 0) | (before > 2**53)
    noise = np.maximum(noise, SLACK * rounded_up(np.max(before * inexact, axis=0, initial=0)))
    rest, touched = before - taken, taken > 0
    lost = inexact & touched & (noise > _PART_OF_A_ROW) & (ROUNDING * before > ACCURACY * abs(rest))
    rest[touched & (abs(rest) <= noise)] = 0
    return rest, noise, lost


def subtract_all(before: Floats, taken: Floats, noise: float, place: str) -> tuple[Floats, float]:
    """`subtract` for counts that keep one bound on their noise. Refuses to lose too many digits."""
    rest, bound, lost = subtract(before.reshape(-1, 1), taken.reshape(-1, 1), np.array([noise]))
    if lost.any():
        raise too_few_digits(place)
    return rest.reshape(before.shape), bound.item()


@stored("counts")
@dataclass(frozen=True)
class Counts:
    """Sums of terms that are never negative. They are exact while the terms are whole numbers."""

    reveals = "counts by class"

    axis: Axis
    values: Floats  # classes x places
    noise: Floats  # for each place, a bound on the error that removals of fractions have left

    @classmethod
    def of(cls, axis: Axis, values: Floats) -> "Counts":
        return cls(axis, values, np.zeros(values.shape[1]))

    def plus(self, other: "Counts", schema: Schema) -> "Counts":
        return type(self)(self.axis, self.values + other.values, self.noise + other.noise)

    def minus(self, other: "Counts", schema: Schema) -> "Counts":
        values, noise, lost = subtract(self.values, other.values, self.noise)
        refuse_inexact(lost, schema, self.axis)
        refuse_unlearned(values < 0, schema, self.axis)
        return replace(self, values=values, noise=noise)

    def moved(self, move: Move) -> "Counts":
        # Along the features, these count the rows that are not blank: so has a new level's column.
        axes: dict[Axis, Ints] = {
            "numbers": move.numbers,
            "amounts": move.numbers,
            "levels": move.levels,
            "features": move.siblings,
        }
        places = move.bins if self.axis == "bins" else axes.get(self.axis)
        return Counts(
            self.axis, moved(self.values, move.classes, places), moved(self.noise, places)
        )

    def scaled(self, factor: float) -> "Counts":
        return replace(self, values=self.values * factor, noise=self.noise * factor)

    def check_within(self, weights: Floats, schema: Schema) -> None:
        values, limits = self.values, weights[:, None]
        if self.axis in ("bins", "levels"):
            variables = owners(schema, "bins") if self.axis == "bins" else schema.level_owners
            values = by_column(values, variables)
        elif self.axis == "amounts":
            limits = np.where(limits > 0, np.inf, 0)
        refuse_unlearned(values > limits * (1 + ACCURACY) + self.noise, schema, self.axis)

    def agrees_with(self, schema: Schema) -> bool:
        width = len(owners(schema, self.axis))
        return (
            self.axis in get_args(Axis)
            and are_counts(self.values, len(schema.classes), width)
            and are_counts(self.noise, width)
        )


def by_column(counts: Floats, columns: Ints) -> Floats:
    """For each place on the last axis, the sum over the run of places that belong to its column."""
    if not len(columns):
        return counts
    starts, runs = runs_of(columns)
    return np.add.reduceat(counts, starts, axis=-1).take(runs, axis=-1)


def runs_of(columns: Ints) -> tuple[Ints, Ints]:
    """Where each run of equal entries starts, and the number of each entry's run."""
    is_first = np.ones(len(columns), bool)
    is_first[1:] = columns[1:] != columns[:-1]
    return is_first.nonzero()[0], is_first.cumsum() - 1


def count_classes(batch: LabelledBatch) -> tuple[Counts, float]:
    """The weight of each class, and by how much the weights below 1 fall short of it."""
    values = np.zeros(len(batch.schema.classes))
    shortfall = sums.add_classes(batch.labels, batch.weights, values) if len(batch) else 0.0
    return Counts.of("none", values[:, None]), shortfall


def count_codes(codes: Ints, batch: LabelledBatch, axis: Axis) -> Counts:
    """The weight of each level, or of each bin, in each class."""
    values = np.zeros((len(batch.schema.classes), len(owners(batch.schema, axis))))
    if values.size and len(batch):
        sums.add_levels(codes, batch.labels, batch.weights, values)
    return Counts.of(axis, values)


def count_flags(batch: LabelledBatch) -> dict[str, Statistic]:
    """How often each numeric column holds 0, 1 and anything else."""
    values = np.zeros((3, len(batch.schema.classes), len(batch.schema.numbers)))
    if values.size and len(batch):
        sums.add_flags(batch.dense, batch.labels, batch.weights, values)
    return {
        name: Counts.of("numbers", counts)
        for name, counts in zip(("zeros", "ones", "others"), values, strict=True)
    }


@stored("filled")
@dataclass(frozen=True)
class Filled(Counts):
    """The weight of each numeric column's filled cells: one place for all, until a blank is met."""

    def moved(self, move: Move) -> "Filled":
        places = move.numbers
        if self.values.shape[1] == 1:
            places = np.minimum(places, 0) if (places < 0).any() else np.array([0])
        return replace(
            self, values=moved(self.values, move.classes, places), noise=moved(self.noise, places)
        )

    def agrees_with(self, schema: Schema) -> bool:
        return super().agrees_with(schema) or Counts("none", self.values, self.noise).agrees_with(
            schema
        )


def count_entries(block: Block, batch: LabelledBatch, axis: Axis) -> dict[str, Statistic]:
    """The sum of each column of a count matrix, and the weight of its filled cells."""

    def add(block: Block) -> tuple[Floats, int]:
        values = np.zeros((len(batch.schema.classes), len(batch.schema.numbers)))
        if not len(batch):
            return values, 0
        if isinstance(block, Sparse):
            return values, sums.add_sparse(*block, batch.labels, batch.weights, values)
        return values, sums.add_dense(block, batch.labels, batch.weights, values)

    totals, n_odd = add(block)
    batch.check_if(n_odd > 0 or block is not batch.block)  # presence hides some faults
    filled = weights = count_classes(batch)[0].values
    if batch.has_blank_numbers:
        totals, filled = add(without_blanks(block))[0], weights - add(blanks(block))[0]
        filled[filled <= SLACK * weights] = 0
    return {"totals": Counts.of(axis, totals), "filled": Filled.of("numbers", filled)}
