"""Coarse histograms of some named quantities, with about a tenth of the rows in each bin.

An edge is a round number among the values of several rows, so it gives no cell away. A value that
many rows share gets a narrow bin of its own. Histograms with other edges add by interpolation, and
get new edges only at the ends, or where a bin has grown too full.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from posteriori.arrays import Bools, Floats, Ints, are_counts, are_floats, are_of_type
from posteriori.stats.moments import ratio

LEAST_ROWS = 20  # from which edges are chosen
_ROWS_IN_A_BIN = 20
_BINS, _BINS_IF_WIDE, _WIDE = 10, 4, 500  # columns
_LEEWAY = 0.2  # of a bin, by which an edge may miss its quantile
_TOO_EMPTY, _FULL, _TOO_FULL = 0.4, 1.45, 1.8  # times a bin's due share
_LEAST_TIES, _COMMON = 5, 0.02  # the rows, and their share, that make a value a common one
NEAR_ZERO = 1e-100  # how far from 0 the edges around it lie


@dataclass(frozen=True)
class Deciles:
    """A value belongs to the bin of the first edge that it does not exceed."""

    keys: tuple[Any, ...]
    edges: Floats  # keys x edges, rising, and then infinite where a key has fewer
    shares: Floats  # keys x (bins, and then blanks), in single precision
    totals: Floats  # the weight of each key's rows

    @classmethod
    def empty(cls) -> "Deciles":
        return cls((), np.empty((0, 0)), np.empty((0, 2), np.float32), np.empty(0))

    @classmethod
    def _of_weights(cls, keys: Sequence[Any], edges: Floats, weights: Floats) -> "Deciles":
        totals = weights.sum(axis=1)
        return cls(tuple(keys), edges, ratio(weights, totals[:, None]).astype(np.float32), totals)

    @property
    def weights(self) -> Floats:
        return self.shares * self.totals[:, None]

    def of_keys(self, keys: Sequence[Any]) -> "Deciles":
        """In this order. A key that it lacks has no rows."""
        if tuple(keys) == self.keys:
            return self
        known = {key: i for i, key in enumerate(self.keys)}
        places = np.array([known.get(key, -1) for key in keys], int)
        edges = np.vstack([self.edges, np.full(self.edges.shape[1], np.inf)])
        shares = np.vstack([self.shares, np.zeros(self.shares.shape[1], np.float32)])
        return Deciles(tuple(keys), edges[places], shares[places], np.r_[self.totals, 0][places])

    def among(self, keys: Collection[Any]) -> "Deciles":
        """Only those of these keys that have rows."""
        pairs = zip(self.keys, self.totals.tolist(), strict=True)
        return self.of_keys([key for key, total in pairs if total and key in keys])

    def count(self, values: Floats, weights: Floats) -> Floats:
        """The weight of some rows in each bin, and of their blanks. Values are rows x keys."""
        return _count(self.edges, values, weights)

    def with_rows(self, keys: Sequence[Any], values: Floats, weights: Floats) -> "Deciles":
        """The histograms of these keys, with these rows as well."""
        known = self.of_keys(keys)
        edges = _united(known.edges, _choose_edges(values, weights))
        return known.plus(Deciles._of_weights(keys, edges, _count(edges, values, weights)))

    def without_rows(self, keys: Sequence[Any], values: Floats, weights: Floats) -> "Deciles":
        """Both sides may come from samples, so a bin that is overdrawn is empty."""
        known = self.of_keys(keys)
        rest = Deciles._of_weights(
            keys, known.edges, np.maximum(known.weights - known.count(values, weights), 0)
        )
        totals = np.maximum(known.totals - weights.sum(), 0) * (rest.totals > 0)
        return replace(rest, totals=totals)

    def plus(self, other: "Deciles") -> "Deciles":
        keys = tuple(dict.fromkeys(self.keys + other.keys))
        ours, theirs = self.of_keys(keys), other.of_keys(keys)
        due = 1 / _most_bins(len(keys))
        edges = _united(ours.edges, theirs.edges)
        weights: Floats = ours._split_like(theirs, edges) + theirs._split_like(ours, edges)
        # Our weights are exact at our own edges, so we take theirs only where we need them.
        bins = _bins(edges, ours.edges)
        are_ours = np.diff(bins, axis=1) > 0
        are_full = _bin_totals(_filled_shares(weights), bins) > _TOO_FULL * due
        are_needed = (are_full | _are_outer(bins, ours.edges))[:, :-1]
        edges, weights = _joined(edges, weights, are_ours | are_needed)
        edges, weights = _joined(edges, weights, _are_worth_keeping(_filled_shares(weights), due))
        return Deciles._of_weights(keys, edges, weights)

    def scaled(self, factor: float) -> "Deciles":
        return replace(self, totals=self.totals * factor)

    def is_valid(self) -> bool:
        n_keys, n_edges = self.edges.shape
        return (
            len(set(self.keys)) == len(self.keys)
            and are_floats(self.edges, len(self.keys), n_edges)
            and np.array_equal(self.edges, _united(self.edges, self.edges[:, :0]))
            and are_of_type(self.shares, np.float32, n_keys, n_edges + 2)
            and bool((self.shares >= 0).all() and np.allclose(self.shares.sum(axis=1), 1))
            and are_counts(self.totals, n_keys)
        )

    def _split_like(self, other: "Deciles", edges: Floats) -> Floats:
        """Its weights in finer bins.

        A bin is divided as the other's rows are, if it holds a like share of them, or else evenly.
        An outer bin has no width, so it follows the other's rows unless it holds nearly all.
        """
        bins, are_bins = _bins(edges, self.edges), np.isfinite(np.c_[np.zeros(len(edges)), edges])
        ours, theirs = (
            np.nan_to_num(np.diff(each._shares_up_to(edges), prepend=0, append=1)).clip(0)
            for each in (self, other)
        )
        their_totals = _bin_totals(theirs, bins)
        ours = np.where((their_totals > 0) & (theirs == 0), 0, ours)  # as between whole numbers
        our_totals = _bin_totals(ours, bins)
        likeness = np.where(
            _are_outer(bins, self.edges),
            1 - their_totals.clip(0, 1) ** 8,
            np.minimum(2 * ratio(our_totals, their_totals), 1) ** 2,
        )
        shape = likeness * ratio(theirs, their_totals) + (1 - likeness) * ratio(ours, our_totals)
        shape = np.where(our_totals > 0, shape, theirs) + 1e-12 * are_bins
        weights = self.weights
        filled = np.take_along_axis(weights, bins, axis=1) * ratio(shape, _bin_totals(shape, bins))
        return np.c_[filled, weights[:, -1]]

    def _shares_up_to(self, points: Floats) -> Floats:
        """Of the filled cells, or NaN if unknown. An outer bin counts as wide as the next."""
        n_keys, n_edges = self.edges.shape
        if not n_edges:
            return np.full(points.shape, np.nan)
        each, sizes = np.arange(n_keys), np.isfinite(self.edges).sum(axis=1)
        last = np.maximum(sizes - 1, 0)
        edges = np.nan_to_num(self.edges, posinf=0)
        knots = np.c_[2 * edges[:, 0] - edges[each, np.minimum(last, 1)], edges, np.zeros(n_keys)]
        knots[each, sizes + 1] = 2 * edges[each, last] - edges[each, np.maximum(last - 1, 0)]
        shares = _filled_shares(self.shares.astype(float))
        bins = (points[:, :, None] > self.edges[:, None]).sum(axis=2)
        low, high, share, total = (
            np.take_along_axis(array, bins, axis=1)
            for array in (knots, knots[:, 1:], shares, shares.cumsum(axis=1))
        )
        within = ratio(np.clip(points, low, high) - low, high - low)
        within = np.where(points >= high, 1, within)
        return np.where(sizes[:, None] > 0, total - share * (1 - within), np.nan)


def round_to(values: Floats, exponents: Floats, rounding: Any) -> Floats:
    """To multiples of these powers of ten, as the floats that are written so."""
    powers = 10.0 ** np.abs(exponents)
    return np.where(
        exponents < 0, rounding(values * powers) / powers, rounding(values / powers) * powers
    )


def exponents_of(sizes: Floats) -> Floats:
    """Those of the greatest powers of ten that do not exceed them."""
    return np.floor(np.log10(np.clip(sizes, NEAR_ZERO, 1 / NEAR_ZERO)))


def _most_bins(n_keys: int) -> int:
    return _BINS if n_keys <= _WIDE else _BINS_IF_WIDE


def _choose_edges(values: Floats, weights: Floats) -> Floats:
    """Keys x edges, in no order, with infinity for none."""
    n_rows, n_keys = values.shape
    if n_rows < LEAST_ROWS:
        return np.empty((n_keys, 0))
    order = np.argsort(values.T, axis=1)
    cells, each = np.take_along_axis(values.T, order, axis=1), np.arange(n_keys)
    n_filled = (are_filled := ~np.isnan(cells)).sum(axis=1)
    below = (weights[order] * are_filled).cumsum(axis=1)
    n_bins = np.clip(n_filled // _ROWS_IN_A_BIN, 2, _most_bins(n_keys))
    edges = []
    for k in range(1, n_bins.max(initial=0)):
        first, last = (
            np.minimum((below < (below[:, -1] * rank / n_bins)[:, None]).sum(axis=1), n_rows - 1)
            for rank in (k - _LEEWAY, k + _LEEWAY)
        )
        # One heavy row must not make an edge by itself.
        first = np.clip(np.minimum(first, last - _LEAST_TIES + 1), 1, None)
        last = np.minimum(np.maximum(last, first + _LEAST_TIES - 1), n_filled - 2)
        is_wanted = (k < n_bins) & (n_filled >= LEAST_ROWS)
        low, high = (np.where(is_wanted, cells[each, rank], np.nan) for rank in (first, last))
        pair = np.full((2, n_keys), np.inf)
        apart, tied = low < high, low == high
        pair[0, apart] = _round_number_between(low[apart], high[apart])
        pair[:, tied] = _edges_around(low[tied], cells[tied])
        edges += [_after_common_values(each, cells, n_filled) for each in pair]
    return np.array(edges).reshape(len(edges), n_keys).T


def _round_number_between(low: Floats, high: Floats) -> Floats:
    """It may be the lower value, but not the higher, so that it parts the two."""
    return round_to((low + high) / 2, exponents_of(high - low), lambda x: np.ceil(x - 0.5))


def _after_common_values(edges: Floats, cells: Floats, n_filled: Ints) -> Floats:
    """An edge that follows a common value moves next to it, so that other samples get the same."""
    keys = np.flatnonzero(np.isfinite(edges))
    cells, edges = cells[keys], edges.copy()
    n_below = (cells <= edges[keys, None]).sum(axis=1)
    before = np.where(n_below > 0, cells[np.arange(len(keys)), n_below - 1], np.nan)
    n_ties = (cells == before[:, None]).sum(axis=1)
    are_common = n_ties >= np.maximum(_COMMON * n_filled[keys], _LEAST_TIES)
    edges[keys[are_common]] = _edges_around(before[are_common], cells[are_common])[1]
    return edges


def _edges_around(common: Floats, cells: Floats) -> Floats:
    """On either side of a value of each key, to four digits or until no other value is between."""
    distances = abs(cells - common[:, None])
    gaps = np.where(distances > 0, distances, np.inf).min(axis=1, initial=np.inf)
    exponents = exponents_of(np.minimum(gaps / 5, abs(common) / 999))
    return round_to(common, exponents, lambda x: np.round(x) + np.array([[-1], [1]]))


def _bins(fine: Floats, coarse: Floats) -> Ints:
    """For each bin between the fine edges, the one between the coarse edges that holds it."""
    tops = np.c_[fine, np.full(len(fine), np.inf)]
    return (tops[:, :, None] > coarse[:, None]).sum(axis=2)


def _are_outer(bins: Ints, edges: Floats) -> Bools:
    return (bins == 0) | (bins == np.isfinite(edges).sum(axis=1, keepdims=True))


def _add_by_bin(values: Floats, bins: Ints, n_bins: int) -> Floats:
    """Keys x bins, from values and their bins that are keys x anything."""
    places = bins + np.arange(len(bins))[:, None] * n_bins
    sums = np.bincount(places.ravel(), values.ravel(), len(bins) * n_bins)
    return sums.reshape(len(bins), n_bins).astype(float)


def _bin_totals(values: Floats, bins: Ints) -> Floats:
    """For each value, the sum of those in its bin."""
    return np.take_along_axis(_add_by_bin(values, bins, bins.max(initial=0) + 1), bins, axis=1)


def _joined(edges: Floats, weights: Floats, kept: Bools) -> tuple[Floats, Floats]:
    """Only these edges, and the weights between them."""
    coarse = _only(edges, kept)
    filled = _add_by_bin(weights[:, :-1], _bins(edges, coarse), coarse.shape[1] + 1)
    return coarse, np.c_[filled, weights[:, -1]]


def _count(edges: Floats, values: Floats, weights: Floats) -> Floats:
    bins = np.zeros(values.shape, np.int16)
    for edge in edges.T:
        bins += values > edge
    bins[np.isnan(values)] = edges.shape[1] + 1
    return _add_by_bin(np.broadcast_to(weights, values.T.shape), bins.T, edges.shape[1] + 2)


def _united(ours: Floats, theirs: Floats) -> Floats:
    edges = np.sort(np.hstack([ours, theirs]), axis=1)
    are_new = np.isfinite(edges)
    are_new[:, 1:] &= edges[:, 1:] > edges[:, :-1]
    return _only(edges, are_new)


def _only(edges: Floats, kept: Bools) -> Floats:
    edges = np.sort(np.where(kept, edges, np.inf), axis=1)
    return edges[:, : np.isfinite(edges).sum(axis=1).max(initial=0)]


def _filled_shares(weights: Floats) -> Floats:
    return ratio(weights[:, :-1], weights[:, :-1].sum(axis=1, keepdims=True))


def _are_worth_keeping(shares: Floats, due: float) -> Bools:
    """An edge stays if it leaves enough rows on both sides, or borders on a common value."""
    above = 1 - shares.cumsum(axis=1)
    kept = np.zeros((len(shares), shares.shape[1] - 1), bool)
    since = np.zeros(len(shares))  # the share since the last edge that was kept
    for i in range(kept.shape[1]):
        since += shares[:, i]
        kept[:, i] = np.minimum(since, above[:, i]) >= _TOO_EMPTY * due
        kept[:, i] |= shares[:, i] > _FULL * due
        is_first = ~kept[:, :i].any(axis=1)
        kept[:, i] |= (shares[:, i + 1] > _FULL * due) & (is_first | (since > due / 10))
        since[kept[:, i]] = 0
    return kept
