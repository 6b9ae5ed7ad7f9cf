"""From counts to the conditional probabilities of a network's tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.stats.counts import by_column
from posteriori.stats.moments import ratio

Method: TypeAlias = Literal["backoff", "laplace"]

_STRENGTHS = 2.0 ** np.arange(-1, 12, 2)
_LOG_PRIOR = -0.5 * (np.log(_STRENGTHS / 8) / 1.5) ** 2
_STRENGTH_FACTOR = 2  # the errors of many tables add up in a posterior


@dataclass(frozen=True)
class Smoothing:
    method: Method
    alpha: float

    def first(self, counts: Floats, owners: Ints) -> Floats:
        """P(state), with no parents. `owners` gives the variable of each state, in runs."""
        sizes = by_column(np.ones(len(owners)), owners)
        return self._blend(counts, by_column(counts, owners), 1 / sizes, sizes)

    def step(self, coarser: Floats, counts: Floats, owners: Ints) -> Floats:
        """P(state | parents), backing off to `coarser`: the same without the last parent.

        `counts` has an axis for each parent, and then one for the states of one or more children.
        """
        if self.method == "laplace" or not counts.size:
            return self.first(counts, owners)
        totals = by_column(counts, owners)
        coarser = np.broadcast_to(coarser[..., None, :], counts.shape)
        return self._blend(counts, totals, coarser, _strengths(counts, totals, coarser, owners))

    def chain(self, count_tables: Sequence[Floats]) -> Floats:
        """The table of one child, from its counts with no parents, with one, and so on."""
        owners = np.zeros(len(count_tables[0]), int)
        shares = self.first(count_tables[0], owners)
        for counts in count_tables[1:]:
            shares = self.step(shares, counts, owners)
        return shares

    def _blend(self, counts: Floats, totals: Floats, target: Floats, strengths: Floats) -> Floats:
        strengths = self.alpha * strengths
        shares = ratio(counts + strengths * target, totals + strengths)
        return shares if self.alpha else np.where(totals > 0, shares, target)


def _strengths(counts: Floats, totals: Floats, coarser: Floats, owners: Ints) -> Floats:
    """How many rows the coarser table is worth to each child, judged by leaving each row out.

    A weighted mean of the candidates changes smoothly with the counts, where the best would jump.
    """
    children = np.cumsum(np.diff(owners, prepend=owners[0]) != 0)
    is_seen = counts > 0
    seen, owner = counts[is_seen], np.broadcast_to(children, counts.shape)[is_seen]
    others, all_others, target = (
        np.maximum(seen - 1, 0),
        np.maximum(totals[is_seen] - 1, 0),
        coarser[is_seen],
    )
    log_weights = np.tile(_LOG_PRIOR, (children[-1] + 1, 1))
    for g, strength in enumerate(_STRENGTHS.tolist()):
        with np.errstate(divide="ignore"):
            logs = np.log((others + strength * target) / (all_others + strength))
        log_weights[:, g] += np.bincount(owner, seen * logs, len(log_weights))
    weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
    return _STRENGTH_FACTOR * np.exp(weights @ np.log(_STRENGTHS) / weights.sum(axis=1))[children]
