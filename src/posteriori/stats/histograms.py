"""Fine histograms on grids that need no agreeing on, so that any two of them add up."""

from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np

from posteriori.arrays import Bools, Floats
from posteriori.data.batch import LabelledBatch
from posteriori.data.cuts import Tally
from posteriori.data.schema import Column, Move, Schema, moved
from posteriori.stats.counts import subtract_all
from posteriori.stats.statistic import ACCURACY, never_learned

MOST_CELLS = 4096


def _floored(values: Floats, width: float) -> Floats:
    """The lower edge of each value's cell."""
    if not width:
        return values
    with np.errstate(over="ignore"):
        edges = np.floor(values / width) * width
    return np.where(np.isfinite(edges), edges, values)


def _least_width(values: Floats, width: float) -> float:
    """The least power of two, from this width on, at which sorted values fill few enough cells."""
    if len(values) <= MOST_CELLS:
        return width
    finest, coarsest = np.frexp([np.diff(values).min(), np.ptp(values) / MOST_CELLS])[1].tolist()
    powers = range(finest - 1, coarsest + 2)

    def is_enough(power: int) -> bool:
        return bool(np.count_nonzero(np.diff(_floored(values, 2.0**power))) < MOST_CELLS)

    return max(width, 2.0 ** powers[bisect_left(powers, True, key=is_enough)])


@dataclass(frozen=True)
class Histogram:
    """Only the cells that hold a value are kept, so an outlier costs one cell and no detail.

    Cells are `width` wide and start at its multiples. It is a power of two, so a finer histogram
    fits into a coarser one exactly. While there are few distinct values, each is its own cell.
    """

    width: float
    edges: Floats  # the lower ones, sorted
    counts: Floats  # classes x cells
    noise: float  # as in `Counts`

    @classmethod
    def gather(cls, column: Floats, batch: LabelledBatch) -> "Histogram":
        width = _least_width(np.unique(column[~np.isnan(column)]), 0.0)
        n_classes = len(batch.schema.classes)
        tally = Tally.of(_floored(column, width), batch.labels, batch.weights, n_classes)
        return cls(width, tally.values, np.ascontiguousarray(tally.counts.T), 0.0)

    @property
    def centres(self) -> Floats:
        return self.edges + self.width / 2

    def _on(self, edges: Floats, width: float) -> Floats:
        counts = np.zeros((len(edges), len(self.counts)))
        np.add.at(counts, np.searchsorted(edges, _floored(self.edges, width)), self.counts.T)
        return np.ascontiguousarray(counts.T)

    def _edges_with(self, other: "Histogram", width: float) -> Floats:
        return np.unique(_floored(np.r_[self.edges, other.edges], width))

    def plus(self, other: "Histogram") -> "Histogram":
        width = max(self.width, other.width)
        width = _least_width(self._edges_with(other, width), width)
        edges = self._edges_with(other, width)
        counts = self._on(edges, width) + other._on(edges, width)
        return Histogram(width, edges, counts, self.noise + other.noise)

    def minus(self, other: "Histogram", column: Column) -> "Histogram":
        edges = self._edges_with(other, self.width)
        ours, theirs = self._on(edges, self.width), other._on(edges, self.width)
        counts, noise = subtract_all(ours, theirs, self.noise, "their weights")
        if other.width > self.width or (counts < 0).any():
            raise never_learned(f"their class never held those values in column {column!r}")
        kept = counts.any(axis=0)
        return Histogram(self.width if kept.any() else 0.0, edges[kept], counts[:, kept], noise)


def _empty(n_classes: int) -> Histogram:
    return Histogram(0.0, np.empty(0), np.empty((n_classes, 0)), 0.0)


@dataclass(frozen=True)
class Histograms:
    """One for each numeric column, which is empty where none is wanted."""

    reveals = f"each class's values in the kernel columns, rounded only past {MOST_CELLS:,} of them"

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
        own = [replace(own, counts=moved(own.counts, move.classes)) for own in self.columns]
        return Histograms(
            tuple(own[i] if i >= 0 else _empty(len(move.classes)) for i in move.numbers)
        )

    def scaled(self, factor: float) -> "Histograms":
        return Histograms(
            tuple(
                replace(own, counts=own.counts * factor, noise=own.noise * factor)
                for own in self.columns
            )
        )

    def check_within(self, weights: Floats, schema: Schema) -> None:
        for own, column in zip(self.columns, schema.nodes, strict=False):
            if (own.counts.sum(axis=1) > weights * (1 + ACCURACY) + own.noise).any():
                raise never_learned(f"their class had fewer blanks in column {column!r}")

    def fits(self, schema: Schema) -> bool:
        return len(self.columns) == len(schema.numbers) and all(
            own.counts.shape == (len(schema.classes), *own.edges.shape)
            and own.edges.ndim == 1
            and (np.diff(own.edges) > 0).all()
            for own in self.columns
        )
