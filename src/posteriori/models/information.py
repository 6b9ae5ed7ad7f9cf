"""The mutual information of single columns and words with the class, in nats.

A column is judged by its filled cells, and the result scaled by their share of the rows.
"""

from collections.abc import Sequence

import numpy as np
from scipy import special

from posteriori.arrays import Bools, Floats, Ints
from posteriori.stats.moments import ratio

_NODES, _NODE_WEIGHTS = special.roots_hermitenorm(32)


def of_values(counts: Floats, filled: Floats, weight: float) -> Floats:
    """Each value's part, from its counts and those of its whole column, both classes x values."""
    expected = filled * ratio(counts.sum(axis=0), filled.sum(axis=0))
    return special.xlogy(counts, ratio(counts, expected)).sum(axis=0) / weight


def of_presence(present: Floats, filled: Floats, weight: float) -> Floats:
    filled = np.broadcast_to(filled, present.shape)
    return of_values(present, filled, weight) + of_values(
        np.maximum(filled - present, 0), filled, weight
    )


def of_amounts(totals: Floats, filled: Floats, weight: float) -> Floats:
    """That of the presence of counts that are Poisson within each class."""
    return of_presence(filled * -np.expm1(-ratio(totals, filled)), filled, weight)


def of_gaussians(means: Floats, variances: Floats, filled: Floats, weight: float) -> Floats:
    """By quadrature over each class's own distribution. Arrays are classes x columns."""
    deviations, total = np.sqrt(variances), np.zeros(means.shape[1])
    shares = ratio(filled, filled.sum(axis=0))
    for k in range(len(means)):
        for node, node_weight in zip(_NODES, _NODE_WEIGHTS / _NODE_WEIGHTS.sum(), strict=True):
            logs = -0.5 * ((means[k] - means + node * deviations[k]) / deviations) ** 2 - np.log(
                deviations
            )
            total += node_weight * filled[k] * (logs[k] - special.logsumexp(logs, 0, shares))
    return total / weight


def best(groups: Sequence[Floats], ranks: Ints, n_kept: int) -> list[Bools]:
    """Marks the greatest over all the groups. Ties go by rank, and then by place."""
    values = np.round(np.concatenate(groups), 12)
    kept = np.zeros(len(values), bool)
    kept[np.lexsort((ranks, -values))[:n_kept]] = True
    kept &= values > -np.inf
    return np.split(kept, np.cumsum([len(group) for group in groups])[:-1])
