"""Where to cut a numeric column into bins. Cuts lie about halfway between values that were seen."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
from scipy.special import xlogy

from posteriori.arrays import Floats, Ints
from posteriori.data.values import MICROSECONDS_IN_A_DAY
from posteriori.kernels.cells import find_bins

Rule: TypeAlias = Literal["auto", "mdl"] | int

EVEN_BINS = 8
_FEW_VALUES, _MANY_BINS = 10, 100
_TAILS = 2.0 ** -np.arange(4, 9)  # shares of the rows
_CANDIDATES = 512  # of a column's quantiles, among which supervised cuts are sought


@dataclass(frozen=True)
class ValueCounts:
    """A column's distinct values in order, and the rows that hold them."""

    values: Floats
    places: Ints  # of each filled row among the values
    labels: Ints
    weights: Floats
    n_classes: int

    @classmethod
    def of(cls, column: Floats, labels: Ints, weights: Floats, n_classes: int) -> "ValueCounts":
        filled = ~np.isnan(column)
        if not filled.all():
            column, labels, weights = column[filled], labels[filled], weights[filled]
        values = np.unique(column)
        positions = np.empty((len(column), 1), np.int32)
        find_bins(column[:, None].copy(), values, np.array([0, len(values)]), positions)
        return cls(values, positions[:, 0], labels, weights, n_classes)

    def counts(self, starts: Ints) -> Floats:
        """The weight of each class in each run of values, given where the runs start."""
        runs = np.bincount(starts, minlength=len(self.values)).cumsum() - 1
        cells = runs[self.places] * self.n_classes + self.labels
        counts = np.bincount(cells, self.weights, len(starts) * self.n_classes)
        return counts.astype(float, copy=False).reshape(len(starts), self.n_classes)

    @cached_property
    def _value_weights(self) -> Floats:
        return np.bincount(self.places, self.weights, len(self.values)).astype(float)

    def cut(self, rule: Rule, are_times: bool) -> tuple[float, ...]:
        if rule == "auto":
            positions = self._automatic()
        else:
            positions = self._supervised() if rule == "mdl" else self._quantiles(rule)
        return tuple(edges_below(self.values, positions, are_times).tolist())

    def _quantiles(self, n_bins: int) -> Ints:
        """The positions, among the values, that divide the weight most evenly."""
        if len(self.values) <= n_bins:
            return np.arange(1, len(self.values))
        weights = self._value_weights
        # A value that would fill a bin by itself gets one, and the others share the rest.
        heaviest = np.sort(weights)[::-1][: n_bins - 1]
        shares = (weights.sum() - _running_totals(heaviest)) / np.arange(n_bins, 0, -1)
        weights = np.minimum(weights, shares.min())
        bins = np.floor((weights.cumsum() - weights / 2) / weights.sum() * n_bins + 1e-9)
        return (bins[1:] != bins[:-1]).nonzero()[0] + 1

    def _supervised(self, n_candidates: int = _CANDIDATES) -> Ints:
        """Fayyad and Irani's: the best cut of each part, while it shortens the description."""
        candidates = np.concatenate([[0], self._quantiles(n_candidates), [len(self.values)]])
        below = _running_totals(self.counts(candidates[:-1]))
        cuts, parts = [], [(0, len(candidates) - 1)]
        while parts:
            start, stop = parts.pop()
            if step := _best_cut(below[start + 1 : stop + 1] - below[start]):
                cuts.append(start + step)
                parts += [(start, start + step), (start + step, stop)]
        return candidates[sorted(cuts)]

    def _automatic(self) -> Ints:
        """Supervised cuts miss what a column tells beside others, so quantiles fill the gaps."""
        if len(self.values) <= _FEW_VALUES:
            return self._quantiles(_FEW_VALUES)
        supervised, even = self._supervised(), self._quantiles(EVEN_BINS)
        if len(supervised) >= _MANY_BINS:
            supervised = self._supervised(_MANY_BINS)
        below = _running_totals(self._value_weights) / self.weights.sum()
        if self.n_classes == 1:  # later classes will meet this one in its tails
            tails = np.searchsorted(below, np.r_[_TAILS, 1 - _TAILS] - 1e-9)
            return np.union1d(even, tails[tails < len(self.values)])
        gaps = abs(below[even, None] - below[supervised]).min(axis=1, initial=1)
        return np.union1d(supervised, even[gaps > 0.5 / EVEN_BINS + 1e-9])


def _running_totals(terms: Floats) -> Floats:
    """Down the first axis, starting with the 0 before the first term."""
    totals = np.zeros((len(terms) + 1, *terms.shape[1:]))
    terms.cumsum(axis=0, out=totals[1:])
    return totals


def edges_below(values: Floats, positions: Ints, are_times: bool) -> Floats:
    """Between the distinct, sorted values at these positions and those just before them."""
    below, above = values[positions - 1], values[positions]
    middles = below / 2 + above / 2
    edges = np.where(middles > below, middles, above)
    for safer in _beside_milliseconds(middles) if are_times else _beside_singles(middles):
        edges = np.where((below < safer) & (safer <= above), safer, edges)
    return edges


def _beside_singles(middles: Floats) -> tuple[Floats, Floats]:
    """Edges that no value crosses when it is rounded to single precision, the better ones last.

    The middle of 3.3 and 3.4 is a likely value itself, and a `real` column holds it as 3.3499999.
    So the edge goes halfway between two singles, where rounding moves every value away from it.
    A middle such as 99.5, which that column holds exactly, stays.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        singles = middles.astype(np.float32)
        upper, lower = (
            (singles.astype(float) + np.nextafter(singles, np.float32(end))) / 2
            for end in (np.inf, -np.inf)
        )
    is_exact = singles == middles
    is_exact[is_exact] = singles[is_exact].astype(str).astype(float) == middles[is_exact]
    return upper, np.where(is_exact, middles, lower)


def _beside_milliseconds(middles: Floats) -> tuple[Floats]:
    """Likewise for times in days, which databases round to milliseconds. Noon and midnight stay."""
    in_a_day = MICROSECONDS_IN_A_DAY / 1000
    return (np.where(middles % 0.5 == 0, middles, (np.round(middles * in_a_day) - 0.5) / in_a_day),)


def _best_cut(below: Floats) -> int:
    """How many of the steps, whose running counts these are, lie under the cut. 0 for no cut."""
    if len(below) < 2 or np.count_nonzero(below[-1]) < 2:
        return 0
    sides = np.array([below, np.maximum(below[-1] - below, 0)])  # x steps x classes
    totals = sides.sum(axis=2)
    if (weight := float(totals[0, -1])) <= 1:
        return 0
    lengths = xlogy(totals, totals) - xlogy(sides, sides).sum(axis=2)  # weight times entropy
    best = int(((lengths[0, :-1] + lengths[1, :-1]) / weight).round(12).argmin())
    parts = (0, 0, 1), (-1, best, best)  # the whole, and its two sides
    n_classes = (sides[parts] > 1e-9 * weight).sum(axis=1)
    whole, left, right = n_classes * lengths[parts] / np.maximum(totals[parts], 1e-300)
    penalty = math.log(weight - 1) + math.log(3.0 ** min(n_classes[0], 600) - 2)
    penalty -= whole - left - right
    gain = lengths[0, -1] - lengths[0, best] - lengths[1, best]
    return best + 1 if gain > max(penalty, 1e-9 * weight) else 0
