"""Where to cut a numeric column into bins. Cuts lie about halfway between values that were seen."""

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
        runs = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(self.values)))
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
        shares = (weights.sum() - np.cumsum(np.r_[0, heaviest])) / np.arange(n_bins, 0, -1)
        weights = np.minimum(weights, shares.min())
        centres = (np.cumsum(weights) - weights / 2) / weights.sum()
        return np.flatnonzero(np.diff(np.floor(centres * n_bins + 1e-9))) + 1

    def _supervised(self, n_candidates: int = _CANDIDATES) -> Ints:
        """Fayyad and Irani's: the best cut of each part, while it shortens the description."""
        candidates = np.r_[0, self._quantiles(n_candidates), len(self.values)]
        below = np.vstack([np.zeros(self.n_classes), self.counts(candidates[:-1]).cumsum(axis=0)])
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
        below = np.r_[0, self._value_weights.cumsum()] / self.weights.sum()
        if self.n_classes == 1:  # later classes will meet this one in its tails
            tails = np.searchsorted(below, np.r_[_TAILS, 1 - _TAILS] - 1e-9)
            return np.union1d(even, tails[tails < len(self.values)])
        gaps = abs(below[even, None] - below[supervised]).min(axis=1, initial=1)
        return np.union1d(supervised, even[gaps > 0.5 / EVEN_BINS + 1e-9])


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


def _code_length(counts: Floats) -> Floats:
    """The weight times the entropy of the classes, along the last axis."""
    totals = counts.sum(axis=-1)
    return xlogy(totals, totals) - xlogy(counts, counts).sum(axis=-1)


def _best_cut(below: Floats) -> int:
    """How many of the steps, whose running counts these are, lie under the cut. 0 for no cut."""
    whole, left = below[-1], below[:-1]
    weight = whole.sum()
    if not len(left) or weight <= 1:
        return 0
    right = np.maximum(whole - left, 0)
    best = int(np.round((_code_length(left) + _code_length(right)) / weight, 12).argmin())
    parts = np.stack([whole, left[best], right[best]])
    lengths, n_classes = _code_length(parts), np.count_nonzero(parts > 1e-9 * weight, axis=1)
    signs = np.array([1, -1, -1])
    penalty = np.log(weight - 1) + np.log(3.0 ** min(n_classes[0], 600) - 2)
    penalty -= signs @ (n_classes * lengths / np.maximum(parts.sum(axis=1), 1e-300))
    return best + 1 if signs @ lengths > max(penalty, 1e-9 * weight) else 0
