"""Quantiles of weighted values."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from posteriori.arrays import Floats


def quantiles(points: Floats, weights: Floats, shares: Any) -> Floats:
    """Of sorted values. Halfway between two where a share falls between them."""
    below = np.cumsum(weights) / weights.sum()
    low, high = (np.searchsorted(below, np.add(shares, nudge)) for nudge in (-1e-9, 1e-9))
    return points[low] / 2 + points[np.minimum(high, len(points) - 1)] / 2


def column_quantiles(cells: Floats, weights: Floats, shares: Sequence[float]) -> Floats:
    """`quantiles` of each column's filled cells, as shares x columns. NaN where there are none."""
    if not len(cells):
        return np.full((len(shares), cells.shape[1]), np.nan)
    columns = np.ascontiguousarray(cells.T)
    order, lines = np.argsort(columns, axis=1), np.arange(len(columns))
    below = np.cumsum(
        weights[order] * (np.arange(len(cells)) < (~np.isnan(columns)).sum(axis=1)[:, None]), axis=1
    )

    def at(share: float) -> Floats:
        return columns[lines, order[lines, (below >= share * below[:, -1:]).argmax(axis=1)]] / 2

    return np.array([at(share - 1e-9) + at(share + 1e-9) for share in shares])
