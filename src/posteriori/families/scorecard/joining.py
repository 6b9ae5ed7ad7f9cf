"""Joins small bins that stand in some order into a few, of the greatest likelihood under rules."""

from dataclasses import dataclass

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.families.scorecard.evidence import (
    event_rates,
    likelihood_gains,
    weights_of_evidence,
)
from posteriori.families.shapes import CLEAR_TURN, SIGNS
from posteriori.kernels.partitions import best_partition

_LEAST_GAIN = 1.0  # what a further bin must add to the log-likelihood, by Akaike's criterion
_LEAST_SHARE = 0.002  # and of the gain of all the small bins, which is more with many rows
_DEARER = 1.2


@dataclass(frozen=True)
class BinRules:
    totals: Floats  # the rows of the other class, and the events
    least_rows: float
    least_rows_of_a_flag: float  # for a column that `least_rows` would leave no cut at all
    most_bins: int
    shape: str | None  # of the event rate: "rising", "falling", "auto", or None for any


def join_bins(counts: Floats, rules: BinRules, surcharges: Floats | float = 0) -> Ints:
    """The positions of the small bins that start a large one, but for the first.

    Each cut has a price in log-likelihood, which its surcharge raises by that share.
    """
    prices = np.ones((counts.shape[1] + 1, 1))  # by the start of a run
    prices[1:-1, 0] += surcharges
    below = np.cumsum(np.c_[np.zeros(2), counts], axis=1)
    runs = np.maximum(below[:, None, :] - below[:, :, None], 0)  # classes x starts x stops
    is_large = runs.sum(axis=0) >= rules.least_rows * (1 - 1e-9)
    if not (is_large[0] & is_large[:, -1]).any():
        is_large = runs.sum(axis=0) >= rules.least_rows_of_a_flag * (1 - 1e-9)
    if not is_large[0, -1]:
        return np.empty(0, int)
    gain = np.where(is_large, np.round(likelihood_gains(runs, rules.totals), 7), -np.inf)
    rates, evidence = np.round(event_rates(runs), 12), weights_of_evidence(runs, rules.totals)
    prices *= max(
        _LEAST_GAIN, _LEAST_SHARE * (likelihood_gains(counts, rules.totals).sum() - gain[0, -1])
    )
    while True:
        options = [
            _best(gain - prices, rates, evidence, signs, CLEAR_TURN * (len(signs) - 1))
            for signs in _phases(rules.shape)
        ]
        starts = max(options, key=lambda option: option[0])[1]
        if len(starts) < rules.most_bins:
            return starts
        prices *= _DEARER


def _phases(shape: str | None) -> list[tuple[int, ...]]:
    if shape == "auto":
        return [(1,), (-1,), (1, -1), (-1, 1)]
    return [(0 if shape is None else SIGNS[shape],)]


def _best(
    merits: Floats, rates: Floats, evidence: Floats, signs: tuple[int, ...], handicap: float
) -> tuple[float, Ints]:
    totals = np.full((len(signs), *merits.shape), -np.inf)
    links = np.zeros((*totals.shape, 2), np.int64)
    best_partition(merits, rates, evidence, np.array(signs, float), totals, links)
    stop, starts = len(merits) - 1, []
    phase, start = np.unravel_index(totals[:, :, stop].argmax(), totals.shape[:2])
    merit = float(totals[phase, start, stop]) - handicap
    while start:
        starts.append(start)
        (phase, start), stop = links[phase, start, stop], start
    return merit, np.array(starts[::-1], int)
