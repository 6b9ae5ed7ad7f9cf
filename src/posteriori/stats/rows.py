"""The rows themselves: the smaller statistic while they are fewer than the columns."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from posteriori.arrays import (
    Floats,
    Ints,
    are_counts,
    are_floats,
    are_positions,
)
from posteriori.data.batch import LabelledBatch
from posteriori.data.move import Move
from posteriori.data.schema import Schema
from posteriori.kernels.cells import LARGEST
from posteriori.registry import stored
from posteriori.stats.comoments import Comoments
from posteriori.stats.moments import Moments
from posteriori.stats.statistic import SLACK, Statistic, check_size, never_learned


def scatter_size(schema: Schema, n_rows: int, by_class: bool) -> int:
    """How many numbers `gather_scatter` needs."""
    width = len(schema.feature_owners)
    return n_rows * width if n_rows < width else Comoments.size(schema, by_class)


def gather_scatter(batch: LabelledBatch, by_class: bool) -> "Rows | Comoments":
    """What a full covariance is estimated from, in its smaller form."""
    if len(batch) >= len(batch.schema.feature_owners):
        return Comoments.gather(batch, by_class)
    batch.check()
    return Rows(
        by_class, batch.dense.copy(), batch.codes, batch.labels.copy(), batch.weights.copy()
    )


def within_scatter(spread: Statistic, schema: Schema) -> Floats:
    """The pooled scatter, from either form."""
    assert isinstance(spread, Rows | Comoments)
    return spread.as_comoments(schema).scatter.sum(axis=0)


def feature_moments(spread: Statistic, schema: Schema) -> Moments:
    """The moments of each feature in each class, from either form."""
    assert isinstance(spread, Rows | Comoments)
    if isinstance(spread, Comoments):
        return spread.moments
    batch = spread.batch(schema)
    return Moments.gather(batch.features(), batch, "features")


@stored("rows")
@dataclass(frozen=True)
class Rows:
    """Stands in for `Comoments`, and turns into them once there are as many rows as features."""

    reveals = "the training rows themselves, as they are fewer than the columns"

    by_class: bool
    numbers: Floats
    codes: Ints
    labels: Ints
    weights: Floats

    def batch(self, schema: Schema) -> LabelledBatch:
        return LabelledBatch(
            schema, -LARGEST, self.numbers, self.codes, (), self.labels, self.weights
        )

    def as_comoments(self, schema: Schema) -> Comoments:
        return Comoments.gather(self.batch(schema), self.by_class)

    def plus(self, other: "Rows | Comoments", schema: Schema) -> "Rows | Comoments":
        if isinstance(other, Comoments):
            return other.plus(self, schema)
        n_rows = len(self.labels) + len(other.labels)
        check_size(scatter_size(schema, n_rows, self.by_class), schema)
        rows = self.batch(schema).followed_by(other.batch(schema))
        both = Rows(self.by_class, rows.dense, rows.codes, rows.labels, rows.weights)
        return both if n_rows < len(schema.feature_owners) else both.as_comoments(schema)

    def minus(self, other: "Rows | Comoments", schema: Schema) -> "Rows | Comoments":
        if isinstance(other, Comoments):
            return self.as_comoments(schema).minus(other, schema)
        rows_by_key = defaultdict(list)
        for i, key in enumerate(self._keys()):
            rows_by_key[key].append(i)
        weights = self.weights.copy()
        for row, (key, weight) in enumerate(zip(other._keys(), other.weights, strict=True)):
            owed = weight
            for i in rows_by_key[key]:
                taken = min(owed, weights[i])
                weights[i] -= taken
                owed -= taken
            if owed > SLACK * weight:
                raise never_learned(f"the model holds no row like row {row}")
        kept = weights > SLACK * self.weights
        return Rows(
            self.by_class, self.numbers[kept], self.codes[kept], self.labels[kept], weights[kept]
        )

    def _keys(self) -> Iterator[tuple[int, bytes, bytes]]:
        for label, numbers, codes in zip(self.labels, self.numbers, self.codes, strict=True):
            # NaN and zero each have several bit patterns.
            yield int(label), np.nan_to_num(numbers + 0.0, nan=np.inf).tobytes(), codes.tobytes()

    def moved(self, move: Move) -> "Rows":
        batch = self.batch(move.old).moved(move)
        return Rows(self.by_class, batch.dense, batch.codes, batch.labels, self.weights)

    def scaled(self, factor: float) -> "Rows":
        return replace(self, weights=self.weights * factor)

    def check_within(self, weights: Floats, schema: Schema) -> None:
        """Rows are removed whole, so they cannot outnumber their classes."""

    def agrees_with(self, schema: Schema) -> bool:
        n_rows, n_levels = len(self.labels), len(schema.level_owners)
        if not are_positions(self.codes, n_rows, len(schema.levels), start=-1, stop=n_levels):
            return False
        filled = self.codes >= 0
        return (
            isinstance(self.by_class, bool)
            and np.array_equal(schema.level_owners[self.codes[filled]], np.nonzero(filled)[1])
            and are_floats(self.numbers, n_rows, len(schema.numbers))
            and not (abs(self.numbers) > LARGEST).any()
            and are_positions(self.labels, n_rows, stop=len(schema.classes))
            and are_counts(self.weights, n_rows)
            and bool(self.weights.all())
        )
