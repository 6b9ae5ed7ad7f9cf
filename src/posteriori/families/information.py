"""The mutual information of single columns and words with the class, in nats.

A column is judged by its filled cells, and the result scaled by their share of the rows.
"""

import numpy as np
from scipy import special, stats

from posteriori.arrays import Floats, Ints
from posteriori.kernels import threads
from posteriori.stats.counts import by_column
from posteriori.stats.moments import ratio

_FEW_ROWS = 64
_NODES, _NODE_WEIGHTS = special.roots_hermitenorm(32)


def of_values(counts: Floats, filled: Floats, weight: float) -> Floats:
    """Each value's part, from its counts and those of its whole column, both classes x values."""
    expected = filled * ratio(counts.sum(axis=0), filled.sum(axis=0))
    return special.xlogy(counts, ratio(counts, expected)).sum(axis=0) / weight


def of_columns(counts: Floats, sizes: Ints, weight: float) -> Floats:
    """That of each column, from the counts of all their values and how many each has."""
    owners = np.repeat(np.arange(len(sizes)), sizes)
    parts = of_values(counts, by_column(counts, owners), weight)
    return np.bincount(owners, parts, len(sizes)).astype(float)


def by_chance(counts: Floats, sizes: Ints, weight: float) -> Floats:
    """About what `of_columns` gives where the labels have nothing to do with the column."""
    owners = np.repeat(np.arange(len(sizes)), sizes)
    filled, rows = by_column(counts, owners), counts.sum(axis=0)
    shares, few = ratio(filled, filled.sum(axis=0)), rows <= _FEW_ROWS
    # The mean of x log(x / its mean) for a binomial count x, which tends to (1 - share) / 2.
    excess = (1 - shares) / 2 * (shares > 0) * ~few
    for x in range(1, _FEW_ROWS + 1):
        own = few & (rows >= x)
        chances = stats.binom.pmf(x, rows[own].round(), shares[:, own])
        excess[:, own] += special.xlogy(
            chances * x, ratio(np.ones(1) * x, shares[:, own] * rows[own])
        )
    totals = np.bincount(owners, excess.sum(axis=0), len(sizes))
    return np.maximum(totals - (np.count_nonzero(counts.any(axis=1)) - 1) / 2, 0) / weight


def of_table(counts: Floats) -> float:
    """That of the two axes of a table with each other."""
    return float(of_values(counts, counts.sum(axis=1, keepdims=True), counts.sum() or 1).sum())


def of_presence(present: Floats, filled: Floats, weight: float) -> Floats:
    filled = np.broadcast_to(filled, present.shape)
    absent = np.maximum(filled - present, 0)
    return of_values(present, filled, weight) + of_values(absent, filled, weight)


def of_amounts(totals: Floats, filled: Floats, weight: float) -> Floats:
    """That of the presence of counts that are Poisson within each class."""
    return of_presence(filled * -np.expm1(-ratio(totals, filled)), filled, weight)


def of_gaussians(means: Floats, variances: Floats, filled: Floats, weight: float) -> Floats:
    """By quadrature over each class's own distribution. Arrays are classes x columns."""
    deviations, total = np.sqrt(variances), np.zeros(means.shape[1])
    shares = ratio(filled, filled.sum(axis=0))
    nodes, node_weights = _NODES[:, None, None], _NODE_WEIGHTS / _NODE_WEIGHTS.sum()
    with np.errstate(divide="ignore"):
        log_shares = np.log(shares)
    for own in threads.cut(means.shape[1], 2**15 // len(means)):
        m, d = means[:, own], deviations[:, own]
        for k in range(len(means)):
            logs = -0.5 * ((m[k] - m + nodes * d[k]) / d) ** 2 - np.log(d)
            gains = logs[:, k] - np.logaddexp.reduce(logs + log_shares[:, own], axis=1)
            total[own] += filled[k, own] * (node_weights @ gains)
    return total / weight


def of_poissons(rates: Floats, filled: Floats, weight: float) -> Floats:
    """Over the counts in each class, grouped where there are many. Arrays are classes x columns."""
    values = []
    for own, weights in zip(np.maximum(rates, 0).T, filled.T, strict=True):
        edges = np.unique(
            np.floor(own[:, None] + np.sqrt(own[:, None] + 1) * np.linspace(-8, 8, 65))
        )
        below = special.pdtr(edges[edges >= 0], own[:, None])
        counts = weights[:, None] * np.maximum(np.diff(below, prepend=0, append=1), 0)
        values.append(of_values(counts, weights[:, None], weight).sum())
    return np.array(values)
