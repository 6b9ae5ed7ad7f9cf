"""Quantiles of weighted values."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from posteriori.arrays import Floats

LEAST_ROWS = 4  # behind any point that a plan keeps, so that it is no single row


def quantiles(points: Floats, weights: Floats, shares: Any) -> Floats:
    """Of sorted values. Halfway between two where a share falls between them."""
    below = np.cumsum(weights) / weights.sum()
    low, high = (np.searchsorted(below, np.add(shares, nudge)) for nudge in (-1e-9, 1e-9))
    return points[low] / 2 + points[np.minimum(high, len(points) - 1)] / 2


def column_quantiles(
    cells: Floats, weights: Floats, shares: Sequence[float] | Floats, n_rows: int = 1
) -> Floats:
    """`quantiles` of each column's filled cells, as shares x columns. NaN where there are none.

    Each is the mean of `n_rows` neighbouring ones. That way a plan can keep it, and hold no cell.
    """
    if not len(cells):
        return np.full((len(shares), cells.shape[1]), np.nan)
    columns = np.ascontiguousarray(cells.T)
    order, lines = np.argsort(columns, axis=1), np.arange(len(columns))[:, None]
    n_filled = (~np.isnan(columns)).sum(axis=1, keepdims=True)
    below = np.cumsum(weights[order] * (np.arange(len(cells)) < n_filled), axis=1)
    totals = below[:, -1:]
    step = 1 / np.maximum(totals, n_rows)  # the share of one row

    starts = np.clip(np.asarray(shares) - n_rows * step / 2, 0, 1 - n_rows * step)
    neighbours = starts + ((np.arange(n_rows) + 0.5)[:, None, None] * step)  # x columns x shares
    wanted = (neighbours + np.array([-1e-9, 1e-9])[:, None, None, None]) * totals
    places = np.empty(wanted.shape, int)
    for j, column_below in enumerate(below):
        places[:, :, j] = column_below.searchsorted(wanted[:, :, j])
    places = np.minimum(places, np.maximum(n_filled - 1, 0))
    low, high = columns[lines, order[lines, places]]
    return (low / 2 + high / 2).mean(axis=0).T
