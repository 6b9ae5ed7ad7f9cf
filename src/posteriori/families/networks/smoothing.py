"""From counts to the conditional probabilities of a network's tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.stats.counts import by_column, runs_of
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
        totals, coarser = by_column(counts, owners), coarser[..., None, :]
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
    children, width = runs_of(owners)[1], len(owners)
    cells = np.flatnonzero(counts > 0)
    lines, states = np.divmod(cells, width)
    seen, owner = counts.take(cells), children[states]
    others, all_others = np.maximum(seen - 1, 0), np.maximum(totals.take(cells) - 1, 0)
    # The coarser table lacks only the last parent, whose axis is the last but one.
    target = coarser.take(lines // counts.shape[-2] * width + states)
    log_weights = np.empty((children[-1] + 1, len(_STRENGTHS)))
    with np.errstate(divide="ignore"):
        for g, strength in enumerate(_STRENGTHS.tolist()):
            logs = np.log((others + strength * target) / (all_others + strength))
            log_weights[:, g] = np.bincount(owner, seen * logs, len(log_weights))
    log_weights += _LOG_PRIOR
    weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
    return _STRENGTH_FACTOR * np.exp(weights @ np.log(_STRENGTHS) / weights.sum(axis=1))[children]
