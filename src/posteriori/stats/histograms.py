"""Fine histograms on grids that nest, so that any two of them add up."""

from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np

from posteriori.arrays import (
    Bools,
    Floats,
    are_counts,
    are_finite,
    is_count,
)
from posteriori.data.batch import LabelledBatch
from posteriori.data.cuts import ValueCounts
from posteriori.data.move import Move, moved
from posteriori.data.schema import Column, Schema
from posteriori.registry import stored
from posteriori.stats.counts import subtract_all
from posteriori.stats.statistic import ACCURACY, never_learned

MOST_CELLS = 4096
_BITS = 52  # without them all, a sign and an exponent are left, and those are few enough


def _rounded(values: Floats, dropped: int) -> Floats:
    """Each value without its last bits."""
    return (np.add(values, 0.0).view(np.int64) & -(1 << dropped)).view(float)


def _bits_to_drop(values: Floats, fewest: int) -> int:
    """How many bits must go for some sorted values to fill few enough cells."""

    def is_enough(dropped: int) -> bool:
        return bool(np.count_nonzero(np.diff(_rounded(values, dropped))) < MOST_CELLS)

    return fewest if is_enough(fewest) else bisect_left(range(_BITS), True, fewest, key=is_enough)


@stored("histogram")
@dataclass(frozen=True)
class Histogram:
    """Only the cells that hold a value are kept, so an outlier costs one cell and no detail.

    A cell is the values that agree but for their last bits. So a long tail gets wide cells, and a
    finer histogram fits into a coarser one exactly. While values are few, each is its own cell.
    """

    dropped: int  # bits
    edges: Floats  # the ends of the cells that are nearer to zero, sorted
    counts: Floats  # classes x cells
    noise: float  # as in `Counts`

    @classmethod
    def gather(cls, column: Floats, batch: LabelledBatch) -> "Histogram":
        if not len(column):
            return _empty(len(batch.schema.classes))
        dropped = _bits_to_drop(np.unique(column[~np.isnan(column)]), 0)
        cells = np.where(np.isnan(column), np.nan, _rounded(column, dropped))
        value_counts = ValueCounts.of(cells, batch.labels, batch.weights, len(batch.schema.classes))
        counts = value_counts.counts(np.arange(len(value_counts.values)))
        return cls(dropped, value_counts.values, np.ascontiguousarray(counts.T), 0.0)

    def widths(self, values: Floats) -> Floats:
        """The width of the cell around each value. It is negative for a value below zero."""
        return np.spacing(values) * (2.0**self.dropped - 1)

    @property
    def centres(self) -> Floats:
        return self.edges + self.widths(self.edges) / 2

    def _on(self, edges: Floats, dropped: int) -> Floats:
        counts = np.zeros((len(edges), len(self.counts)))
        np.add.at(counts, np.searchsorted(edges, _rounded(self.edges, dropped)), self.counts.T)
        return np.ascontiguousarray(counts.T)

    def _edges_with(self, other: "Histogram", dropped: int) -> Floats:
        return np.unique(_rounded(np.r_[self.edges, other.edges], dropped))

    def plus(self, other: "Histogram") -> "Histogram":
        dropped = max(self.dropped, other.dropped)
        dropped = _bits_to_drop(self._edges_with(other, dropped), dropped)
        edges = self._edges_with(other, dropped)
        counts = self._on(edges, dropped) + other._on(edges, dropped)
        return Histogram(dropped, edges, counts, self.noise + other.noise)

    def minus(self, other: "Histogram", column: Column) -> "Histogram":
        edges = self._edges_with(other, self.dropped)
        ours, theirs = self._on(edges, self.dropped), other._on(edges, self.dropped)
        counts, noise = subtract_all(ours, theirs, self.noise, "their weights")
        if other.dropped > self.dropped or (counts < 0).any():
            raise never_learned(f"their class never held those values in column {column!r}")
        kept = counts.any(axis=0)
        return Histogram(self.dropped if kept.any() else 0, edges[kept], counts[:, kept], noise)


def _empty(n_classes: int) -> Histogram:
    return Histogram(0, np.empty(0), np.empty((n_classes, 0)), 0.0)


@stored("histograms")
@dataclass(frozen=True)
class Histograms:
    """One for each numeric column, which is empty where none is wanted."""

    reveals = (
        f"each class's values in the kernel columns, rounded only past {MOST_CELLS:,} of them, and "
        "so any row that stands out in them all"
    )

    columns: tuple[Histogram, ...]

    @classmethod
    def gather(cls, batch: LabelledBatch, wanted: Bools) -> "Histograms":
        batch.check()
        empty = _empty(len(batch.schema.classes))
        return cls(
            tuple(
                Histogram.gather(np.ascontiguousarray(column), batch) if is_wanted else empty
                for column, is_wanted in zip(batch.dense.T, wanted, strict=True)
            )
        )

    def plus(self, other: "Histograms", schema: Schema) -> "Histograms":
        return Histograms(tuple(map(Histogram.plus, self.columns, other.columns)))

    def minus(self, other: "Histograms", schema: Schema) -> "Histograms":
        return Histograms(tuple(map(Histogram.minus, self.columns, other.columns, schema.nodes)))

    def moved(self, move: Move) -> "Histograms":
        histograms = [
            replace(histogram, counts=moved(histogram.counts, move.classes))
            for histogram in self.columns
        ]
        return Histograms(
            tuple(histograms[i] if i >= 0 else _empty(len(move.classes)) for i in move.numbers)
        )

    def scaled(self, factor: float) -> "Histograms":
        return Histograms(
            tuple(
                replace(histogram, counts=histogram.counts * factor, noise=histogram.noise * factor)
                for histogram in self.columns
            )
        )

    def check_within(self, weights: Floats, schema: Schema) -> None:
        for histogram, column in zip(self.columns, schema.nodes, strict=False):
            if (histogram.counts.sum(axis=1) > weights * (1 + ACCURACY) + histogram.noise).any():
                raise never_learned(f"their class had fewer blanks in column {column!r}")

    def agrees_with(self, schema: Schema) -> bool:
        return len(self.columns) == len(schema.numbers) and all(
            are_finite(column.edges, len(column.edges))
            and are_counts(column.counts, len(schema.classes), len(column.edges))
            and is_count(column.noise)
            and type(column.dropped) is int
            and 0 <= column.dropped <= _BITS
            and (np.diff(column.edges) > 0).all()
            for column in self.columns
        )
