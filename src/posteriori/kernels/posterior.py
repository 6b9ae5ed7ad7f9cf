"""Bayes' rule on rows of log-likelihoods."""

import numpy as np

from posteriori.arrays import Floats
from posteriori.kernels import lanes, tiles
from posteriori.kernels.compiler import exact_kernel
from posteriori.kernels.lanes import LANES

_LARGEST_FLOAT = np.finfo(float).max


def _normalise_in_numpy(scores: Floats, log_priors: Floats, as_logs: bool, out: Floats) -> int:
    joint = np.add(scores.T, log_priors[:, None], order="C")  # NumPy is slow along short rows
    top = joint.max(axis=0)
    (impossible,) = np.nonzero(~np.isfinite(top))
    if len(impossible):
        joint[:, impossible], top[impossible] = log_priors[:, None], log_priors.max()
    joint -= top
    shares = tiles.exp_in_numpy(joint)
    totals = tiles.sum_in_order(shares)
    out.T[:] = joint - tiles.log_in_numpy(totals) if as_logs else shares * (1 / totals)
    return len(impossible)


@exact_kernel(_normalise_in_numpy)
def normalise(scores: Floats, log_priors: Floats, as_logs: bool, out: Floats) -> int:
    """Adds the priors and writes each row's probabilities, or their logarithms.

    A row that no class allows gets the priors. Returns the number of such rows.
    """
    n_rows, width = scores.shape
    tile, n_impossible = np.empty((width + 1, LANES)), 0
    for start in range(0, n_rows, LANES):
        count = n_rows - start
        top, total = lanes.spread(-np.inf), lanes.spread(0.0)
        for k in range(width):
            joint = lanes.gather(scores, start * width + k, width, count) + log_priors[k]
            lanes.store(tile, k * LANES, joint)
            top, total = lanes.maximum(joint, top), total + joint
        checked = lanes.where_within(total, np.inf, top, np.nan)  # a NaN anywhere spoils the row
        if lanes.count_beyond(checked, _LARGEST_FLOAT):
            top = lanes.spread(-np.inf)
            lanes.store(tile, width * LANES, checked)
            for row in range(min(count, LANES)):
                n_impossible += not np.isfinite(tile[width, row])
            for k in range(width):
                joint = lanes.where_within(
                    checked, _LARGEST_FLOAT, lanes.load(tile, k * LANES), log_priors[k]
                )
                lanes.store(tile, k * LANES, joint)
                top = lanes.maximum(joint, top)

        total = lanes.spread(0.0)
        for k in range(width):
            log_odds = lanes.load(tile, k * LANES) - top
            share = tiles.exp(log_odds)
            lanes.store(tile, k * LANES, log_odds if as_logs else share)
            total += share
        scale = lanes.log(total) if as_logs else 1.0 / total
        for k in range(width):
            term = lanes.load(tile, k * LANES)
            lanes.scatter(
                out, start * width + k, width, count, term - scale if as_logs else term * scale
            )
    return n_impossible


def _log_sum_in_numpy(terms: Floats, out: Floats) -> None:
    top = np.fmax.reduce(terms, axis=0, initial=-_LARGEST_FLOAT)
    out[:] = top + tiles.log_in_numpy(tiles.sum_in_order(tiles.exp_in_numpy(terms - top)))


@exact_kernel(_log_sum_in_numpy)
def log_sum(terms: Floats, out: Floats) -> None:
    """The logarithm of the sum of the exponentials, down each column."""
    n_terms, width = terms.shape
    for j in range(0, width, LANES):
        top, total = lanes.spread(-_LARGEST_FLOAT), lanes.spread(0.0)
        for t in range(n_terms):
            top = lanes.maximum(tiles.cells(terms, t * width + j), top)
        for t in range(n_terms):
            total += tiles.exp(tiles.cells(terms, t * width + j) - top)
        lanes.store_some(out, j, width - j, top + lanes.log(total))
