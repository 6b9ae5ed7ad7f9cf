"""Where the bulk of each numeric column lies, by which a change of units is noticed."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from posteriori.arrays import Floats, Ints, are_finite
from posteriori.data.blocks import Sparse
from posteriori.data.schema import Column
from posteriori.stats.deciles import LEAST_ROWS, exponents_of, round_to
from posteriori.stats.excerpt import DrawnRows

_MOST_COLUMNS = 256  # of a wider table, where units change for many columns or matter little
_LEAST_CLASS_ROWS, _MOST_CLASS_ROWS = 4, 32
_NEGLIGIBLE = 0.01  # of the weight, as when rows have faded


@dataclass(frozen=True)
class UsualRanges:
    """Zeros are left out, as no change of units moves them. The figures are rounded outwards."""

    keys: tuple[Column, ...]
    # 3 x keys. The low and the high end span the middle 80% of the rows and the median of each
    # class. The third line is the least median size of a value, in all rows or in a class.
    bounds: Floats

    @classmethod
    def empty(cls) -> "UsualRanges":
        return cls((), np.empty((3, 0)))

    @classmethod
    def of(cls, rows: DrawnRows) -> "UsualRanges":
        """Dates have a notice of their own, and the entries of a sparse matrix have no units."""
        batch, schema = rows.batch, rows.batch.schema
        if isinstance(batch.numbers, Sparse) or len(batch) < LEAST_ROWS // 2:
            return cls.empty()
        positions = schema.positions("numeric")
        positions = positions[:: len(positions) // (_MOST_COLUMNS + 1) + 1]
        values = batch.numbers[:, np.searchsorted(schema.numbers, positions)].T
        has_zeros = (are_zeros := values == 0).any(axis=1)
        values = np.where(are_zeros, np.nan, values)
        low, high = _quantiles(values, [0.1, 0.9], LEAST_ROWS // 2)
        (size,) = _quantiles(abs(values), [0.5], LEAST_ROWS // 2)
        if (are_flat := low == high).any():  # such a value may be a code, with real ones beside it
            others = np.where(values[are_flat] == low[are_flat, None], np.nan, values[are_flat])
            least, greatest = _quantiles(others, [0.1, 0.9], LEAST_ROWS // 2)
            low[are_flat] = np.fmin(low[are_flat], least)
            high[are_flat] = np.fmax(high[are_flat], greatest)
        are_known = ~np.isnan(size) & ((low < high) | has_zeros)  # a constant tells a model nothing
        of_classes = _by_class(values, batch.labels)
        (medians,), (sizes,) = (
            _quantiles(cells, [0.5], _LEAST_CLASS_ROWS) for cells in (of_classes, abs(of_classes))
        )
        low, high = np.fmin.reduce([low, *medians.T]), np.fmax.reduce([high, *medians.T])
        size = np.fmin.reduce([size, *sizes.T])
        low, high, size = low[are_known], high[are_known], size[are_known]
        exponents = exponents_of(np.where(high > low, high - low, 5 * size) / 5)
        bounds = [
            round_to(low, exponents, np.floor),
            round_to(high, exponents, lambda x: np.floor(x) + 1),
            round_to(size, exponents_of(size), np.floor),
        ]
        return cls(
            tuple(schema.columns[i] for i in positions[are_known].tolist()), np.array(bounds)
        )

    def unite(self, other: "UsualRanges", our_share: float) -> "UsualRanges":
        """Those that cover both, unless our rows have a negligible share of the weight."""
        if not self.keys or not other.keys:
            return self if self.keys else other
        ours, theirs = (dict(zip(r.keys, r.bounds.T, strict=True)) for r in (self, other))
        for key in ours.keys() & theirs.keys() if our_share > _NEGLIGIBLE else ():
            pair = ours[key], theirs[key]
            theirs[key] = np.where([True, False, True], np.minimum(*pair), np.maximum(*pair))
        return self._of_dict(ours | theirs)

    def among(self, keys: Collection[Column]) -> "UsualRanges":
        kept = [j for j, key in enumerate(self.keys) if key in keys]
        return UsualRanges(tuple(self.keys[j] for j in kept), self.bounds[:, kept])

    def is_valid(self) -> bool:
        return (
            len(set(self.keys)) == len(self.keys)
            and are_finite(self.bounds, 3, len(self.keys))
            and bool((self.bounds[0] <= self.bounds[1]).all() and (self.bounds[2] >= 0).all())
        )

    @classmethod
    def _of_dict(cls, bounds: Mapping[Column, Floats]) -> "UsualRanges":
        return cls(tuple(bounds), np.array(list(bounds.values())).reshape(-1, 3).T.copy())


def _by_class(values: Floats, labels: Ints) -> Floats:
    """Columns x classes x some evenly spread rows of each, and then blanks."""
    counts, ranks = np.bincount(labels), np.arange(_MOST_CLASS_ROWS)
    classes = np.flatnonzero(counts >= _LEAST_CLASS_ROWS)
    starts, sizes = (counts.cumsum() - counts)[classes, None], counts[classes, None]
    places = starts + np.minimum(ranks * np.maximum(sizes / len(ranks), 1), sizes - 1).astype(int)
    return np.where(ranks < sizes, values[:, np.argsort(labels, kind="stable")[places]], np.nan)


def _quantiles(values: Floats, shares: Sequence[float], least_rows: int) -> Floats:
    """For each share, along the last axis, of the filled cells. NaN where there are too few.

    Each lies halfway between two cells, and neither is the least or the greatest.
    """
    cells = np.sort(values, axis=-1)
    n_filled = cells.shape[-1] - np.isnan(cells).sum(axis=-1, keepdims=True)
    ranks = np.maximum(np.clip(((n_filled - 1) * shares).astype(int), 1, n_filled - 3), 0)
    middles = (np.take_along_axis(cells, ranks, -1) + np.take_along_axis(cells, ranks + 1, -1)) / 2
    return np.moveaxis(np.where(n_filled >= least_rows, middles, np.nan), -1, 0)
