"""The mean and scatter of each column in each class."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from posteriori.arrays import (
    Bools,
    Floats,
    are_counts,
    are_finite,
    are_floats,
)
from posteriori.data.batch import LabelledBatch
from posteriori.data.move import Move, moved
from posteriori.data.schema import Schema
from posteriori.kernels.cells import LARGEST
from posteriori.kernels.lanes import LANES
from posteriori.kernels.moments import HIGH, LOW, SLOTS, write_moments
from posteriori.registry import stored
from posteriori.stats.bounds import grid_step, rounded_outward
from posteriori.stats.counts import Counts
from posteriori.stats.statistic import (
    ACCURACY,
    ROUNDING,
    SLACK,
    Axis,
    refuse_inexact,
    refuse_unlearned,
    rounded_up,
)

_ARRAYS = ("mean", "residue", "scatter", "low", "high", "prints", "print_squares", "peak")
MOMENT_ARRAYS = len(_ARRAYS) + 1  # with the weights
_FLAT = 1e-9  # fingerprints whose variance is below this are all the same
_OUTLYING = 6  # standard deviations of the rows that remain


def ratio(top: Floats, bottom: Floats) -> Floats:
    """`top / bottom`, or 0 where the bottom is not positive."""
    return top / np.where(bottom > 0, bottom, np.inf)


def few_rows_fact(count: Floats) -> str:
    """What moments of these weights, classes x columns, reveal beyond means and variances."""
    sizes = count.max(axis=1, initial=0)
    has_few = ((sizes > 0) & (sizes <= 2)).any()
    return "; the values of any class or subclass of just one or two rows" * bool(has_few)


@stored("moments")
@dataclass(frozen=True)
class Moments:
    """Centred moments of the cells that are not blank. Every array is classes x columns.

    A constant column is told by `low == high`, but those bounds cannot shrink when rows are
    removed, and a scatter near zero may as well mean that an outlier took all the digits with it.
    So each value also leaves a *fingerprint* between 0 and 1. Fingerprints have no outliers, so
    their variance survives any removal, and it is zero only if the values are equal.
    """

    weight: Counts
    mean: Floats
    residue: Floats  # what `mean` lacks of the true mean; it keeps merges exact at large offsets
    scatter: Floats  # the weighted sum of squared deviations from the mean
    low: Floats  # rounded outward, as `bounds.py` says; infinite once an outlier has been removed
    high: Floats
    prints: Floats
    print_squares: Floats
    peak: Floats  # bounds the error: the scatters from which rows were removed, each rounded up

    @property
    def reveals(self) -> str:
        facts = "each class's means and variances, and rough bounds on its values even if forgotten"
        return facts + few_rows_fact(self.count)

    @classmethod
    def gather(cls, block: Floats, batch: LabelledBatch, axis: Axis) -> "Moments":
        """The block holds the batch's numbers, and so this checks them too."""
        width = block.shape[1]
        sums = np.zeros((len(batch.schema.classes), SLOTS, width + LANES))
        sums[:, LOW], sums[:, HIGH] = np.inf, -np.inf  # the bounds of no rows
        has_blanks = block.size > 0 and write_moments(block, batch.labels, batch.weights, sums) > 0
        by_slot = np.ascontiguousarray(sums[..., :width].transpose(1, 0, 2))
        centre, count, shift, scatter, low, high, prints, print_squares = by_slot
        batch.check_if(has_blanks or max(-low.min(initial=0), high.max(initial=0)) > LARGEST)
        centre, residue = _two_sum(centre, shift)
        low, high = rounded_outward(low, high)
        # Fingerprints are kept less 1, so that those of a new level's zeros are zero.
        print_squares += count - 2 * prints
        prints -= count
        weight, peak = Counts.of(axis, count), np.zeros_like(count)
        return cls(weight, centre, residue, scatter, low, high, prints, print_squares, peak)

    @property
    def count(self) -> Floats:
        return self.weight.values

    @cached_property
    def constant(self) -> Bools:
        """Where there is one value at most."""
        spread = self.print_squares - self.prints * ratio(self.prints, self.count)
        flat = (spread <= _FLAT * self.count) & (self.scatter <= SLACK * self.peak)
        return flat | (self.low >= self.high)

    @property
    def finite_bounds(self) -> tuple[Floats, Floats]:
        """In the place of an infinite bound, the furthest that a row of weight 1 can lie."""
        reach, is_open = np.sqrt(self.scatter), self.high == np.inf
        return (
            np.where(is_open, np.maximum(self.mean - reach, self.low), self.low),
            np.where(is_open, self.mean + reach, self.high),
        )

    def offset_from(self, other: "Moments") -> Floats:
        """This mean less the other's, where both have one."""
        offset = (self.mean - other.mean) + (self.residue - other.residue)
        return np.where((self.count > 0) & (other.count > 0), offset, 0)

    @cached_property
    def total(self) -> "Moments":
        """The moments of all classes together, as one class."""

        def add(array: Floats) -> Floats:
            return array.sum(axis=0, keepdims=True)

        count = add(self.count)
        heaviest = self.mean[self.count.argmax(axis=0), np.arange(count.size)][None]
        offsets = (self.mean - heaviest) + self.residue
        shift = ratio(add(self.count * offsets), count)
        return Moments(
            Counts.of(self.weight.axis, count),
            *_two_sum(heaviest, shift),
            add(self.scatter + self.count * (offsets - shift) ** 2),
            self.low.min(axis=0, keepdims=True),
            self.high.max(axis=0, keepdims=True),
            add(self.prints),
            add(self.print_squares),
            add(self.peak),
        )

    def _combine(self, other: "Moments", weight: Counts, sign: int) -> "Moments":
        """Chan's formula, which removes rows when the sign is -1."""
        offset = other.offset_from(self)
        share = sign * ratio(other.count, weight.values)
        has_rows = self.count > 0
        mean, residue = _two_sum(
            np.where(has_rows, self.mean, other.mean),
            np.where(has_rows, self.residue + offset * share, other.residue),
        )
        return Moments(
            weight,
            mean,
            residue,
            self.scatter + sign * other.scatter + offset**2 * self.count * share,
            *rounded_outward(np.minimum(self.low, other.low), np.maximum(self.high, other.high)),
            self.prints + sign * other.prints,
            self.print_squares + sign * other.print_squares,
            self.peak + other.peak,
        )

    def plus(self, other: "Moments", schema: Schema) -> "Moments":
        if not self.count.size:
            return self
        return self._combine(other, self.weight.plus(other.weight, schema), 1)

    def minus(self, other: "Moments", schema: Schema) -> "Moments":
        rest = self.without(other, schema)
        peak = self.peak + np.where(other.count > 0, self.scatter, 0)
        lost = ~rest.constant & (ROUNDING * peak > ACCURACY * rest.scatter)
        refuse_inexact(lost, schema, self.weight.axis)
        return rest

    def without(self, other: "Moments", schema: Schema) -> "Moments":
        """`minus`, for a caller that sees to the digits of the scatter itself."""
        axis = self.weight.axis
        rest = self._combine(other, self.weight.minus(other.weight, schema), -1)
        before = np.where(other.count > 0, self.scatter, 0)
        peak = rest.peak + rounded_up(before)
        rest = replace(rest, peak=rest.peak + before)
        emptied = rest.count == 0

        # The sums that remain must be those of some rows, inside the bounds of what was learned.
        spread = rest.print_squares - rest.prints * ratio(rest.prints, rest.count)
        print_slack = ACCURACY * self.count
        refuse_unlearned(
            (other.low < self.low)
            | (other.high > self.high)
            | (rest.scatter < -ACCURACY * rest.peak)
            | (spread < -print_slack)
            | emptied & (np.maximum(abs(rest.prints), abs(rest.print_squares)) > print_slack),
            schema,
            axis,
        )

        constant = rest.constant
        squared_error = ratio(rest.peak, rest.count) * ratio(self.count, rest.count)
        mean_error = ROUNDING * np.sqrt(squared_error)
        zero = constant & (abs(rest.mean) <= mean_error) & (abs(rest.prints) <= _FLAT * self.count)
        lost = constant & ~zero & (mean_error > ACCURACY * abs(rest.mean))
        refuse_inexact(lost & ~emptied, schema, axis)
        is_open = rest._lost_an_outlier(other) & (peak > 0)
        low, high = rounded_outward(rest.low, np.where(is_open, np.inf, rest.high))

        def cleared(array: Floats, where: Bools = emptied, fill: float = 0) -> Floats:
            return np.where(where | emptied, fill, array)

        return Moments(
            rest.weight,
            cleared(rest.mean, zero),
            cleared(rest.residue, zero),
            cleared(rest.scatter, constant),
            cleared(low, fill=np.inf),
            cleared(high, fill=-np.inf),
            cleared(rest.prints),
            cleared(rest.print_squares),
            cleared(peak),
        )

    def _lost_an_outlier(self, removed: "Moments") -> Bools:
        """Where the bounds would show a removed value that lay far from all that remain."""
        step = grid_step(removed.low, removed.high)
        furthest = np.maximum(removed.high - self.mean, self.mean - removed.low) - step
        deviation = np.sqrt(np.maximum(ratio(self.scatter, self.count), 0))
        is_flag = (self.low == 0) & (self.high == 1)
        return (furthest > _OUTLYING * deviation) & (self.low < self.high) & ~is_flag

    def moved(self, move: Move) -> "Moments":
        weight = self.weight.moved(move)
        places = move.numbers if weight.axis == "numbers" else move.features
        arrays = {name: moved(getattr(self, name), move.classes, places) for name in _ARRAYS}
        arrays["low"][weight.values == 0] = np.inf
        arrays["high"][weight.values == 0] = -np.inf
        return Moments(weight, **arrays)

    def scaled(self, factor: float) -> "Moments":
        names = ("scatter", "prints", "print_squares", "peak")
        arrays = {name: getattr(self, name) * factor for name in names}
        return replace(self, weight=self.weight.scaled(factor), **arrays)

    def check_within(self, weights: Floats, schema: Schema) -> None:
        self.weight.check_within(weights, schema)

    def agrees_with(self, schema: Schema) -> bool:
        shape, filled = self.count.shape, self.count > 0
        signed = self.mean, self.residue, self.prints, self.print_squares
        return (
            type(self.weight) is Counts
            and self.weight.agrees_with(schema)
            and all(are_finite(array, *shape) for array in signed)
            and all(are_counts(array, *shape) for array in (self.scatter, self.peak))
            and all(are_floats(array, *shape) for array in (self.low, self.high))
            and bool(np.where(filled, self.low <= self.high, self.low >= self.high).all())
            and bool(((self.low < np.inf) & (self.high > -np.inf))[filled].all())
            and self._is_within_bounds(filled & (self.peak == 0))
        )

    def _is_within_bounds(self, where: Bools) -> bool:
        low, mean, high = self.low[where], (self.mean + self.residue)[where], self.high[where]
        slack = ACCURACY * (abs(low) + abs(high))
        return bool(((low - slack <= mean) & (mean <= high + slack) & (slack < np.inf)).all())


def _two_sum(a: Floats, b: Floats) -> tuple[Floats, Floats]:
    """The rounded sum, and what the rounding lost."""
    total = a + b
    return total, b - (total - a)
