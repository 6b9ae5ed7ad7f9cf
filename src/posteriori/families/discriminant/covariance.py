"""Sample covariances from scatter, with blanks and without.

They cover the features that vary, in units of the pooled standard deviation, so that no tolerance
depends on the user's units. A feature that is constant in a class correlates with nothing there.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from posteriori.arrays import Bools, Floats, Ints
from posteriori.data.schema import Schema
from posteriori.families.discriminant.matrices import ZERO_EIGENVALUE, Full, LowRank
from posteriori.families.marginals import Marginals
from posteriori.stats.comoments import Comoments
from posteriori.stats.components import Components
from posteriori.stats.moments import ratio
from posteriori.stats.nested import Nested
from posteriori.stats.scatter import Spread, spread_of
from posteriori.stats.summary import Summary

_WEIGHT_TOLERANCE = 1e-9  # weights that differ by less than this share differ by rounding
_MOST_CORRELATION = 100  # in size, for those that are judged pair by pair
_PAIRWISE_FEATURES = 4096  # bounds the matrix that a few heavy rows can ask for


@dataclass(frozen=True)
class SampleCovariance:
    marginals: Marginals
    weight: float
    has_rows: Bools  # a declared class may have none, and must then change nothing
    counts: Floats  # classes x features that vary: the weight of the cells that are filled
    pooled: Any  # a `Matrix`, of the same form as those of `classes`
    classes: tuple[Any, ...]  # empty unless they were asked for

    @classmethod
    def of(
        cls, spread: Spread, schema: Schema, weights: Floats, ddof: int, by_class: bool
    ) -> "SampleCovariance":
        """The method follows from the weight of the rows, never from the form they are kept in."""
        weight = weights.sum() * (1 + _WEIGHT_TOLERANCE)
        pairwise = _is_pairwise(schema, weights)
        source: _FromComponents | _FromSums
        if isinstance(spread, Components) and not pairwise:
            source = _FromComponents(spread)
        else:
            source = _FromSums(spread.as_comoments(schema), weights, pairwise)
        marginals = Marginals.of(source.moments, ddof, schema)
        varies = marginals.varies
        variances = marginals.variances[:, varies] / marginals.pooled[varies]
        pooled = source.matrix(None, varies, marginals.varies_within, np.ones(variances.shape[1]))
        classes = range(len(schema.classes) if by_class else 0)
        class_matrices = tuple(
            source.matrix(k, varies, marginals.has_variance[k], variances[k]) for k in classes
        )
        return cls(
            marginals, weight, weights > 0, source.moments.count[:, varies], pooled, class_matrices
        )

    @cached_property
    def freedoms(self) -> Floats:
        """Each class's degrees of freedom. With blanks, the mean of those of its features."""
        return np.maximum(self.counts - 1, 0).sum(axis=1) / max(self.counts.shape[1], 1)

    @cached_property
    def pooled_spectrum(self) -> tuple[Floats, Floats]:
        """The eigenvalues and eigenvectors, for the features that vary within the classes."""
        usable = self.marginals.varies_within[self.marginals.varies]
        return np.linalg.eigh(self.pooled.take(usable).dense())


def _is_pairwise(schema: Schema, weights: Floats) -> bool:
    weight = weights.sum() * (1 + _WEIGHT_TOLERANCE)
    return bool(len(schema.feature_owners) <= min(weight, _PAIRWISE_FEATURES))


def without_blank_flags(summary: Summary) -> Summary:
    """A summary that estimates alike once a file has dropped the flags of which cells were blank.

    Components whose flags the estimate would read become comoments. That happens where a few rows
    with blanks weigh as much as many.
    """
    if isinstance(within := summary.parts.get("within"), Nested):
        inner = Nested(tuple(map(without_blank_flags, within.summaries)))
        return replace(summary, parts={**summary.parts, "within": inner})
    spread = spread_of(summary)
    if spread.groups.any() and _is_pairwise(summary.schema, summary.class_weights):
        spread = spread.as_comoments(summary.schema)
    return replace(summary, parts={**summary.parts, "spread": spread})


class _FromComponents:
    """Correlations of the rows with each blank at its class's mean, which keeps the rank low."""

    def __init__(self, components: Components) -> None:
        self.moments, self._deviations = components.moments, components.deviations

    def matrix(self, k: int | None, varies: Bools, usable: Bools, variances: Floats) -> LowRank:
        """The covariance of class k, or the pooled one for None."""
        rows = np.concatenate(self._deviations if k is None else self._deviations[k : k + 1])
        rows, usable = rows if varies.all() else rows[:, varies], usable[varies]
        rows *= ratio(np.sqrt(variances) * usable, np.sqrt(np.einsum("ij,ij->j", rows, rows)))
        return LowRank(((1.0, rows),), variances * ~usable)


class _FromSums:
    """The same correlations or, if `pairwise`, those of the rows in which both cells are filled."""

    def __init__(self, sums: Comoments, weights: Floats, pairwise: bool) -> None:
        self.moments, self._sums, self._weights = sums.moments, sums, weights
        self._pairwise = pairwise and sums.pairs.shape[1] > 1

    def matrix(self, k: int | None, varies: Bools, usable: Bools, variances: Floats) -> Full:
        sums, usable = self._sums, usable & varies
        scatter = sums.scatter.sum(axis=0) if k is None else sums.scatter[k]
        if usable.all() and not self._pairwise:
            factors = np.sqrt(variances / np.diagonal(scatter))
            return Full(scatter * np.outer(factors, factors))
        scatter = scatter[usable][:, usable]
        roots = np.sqrt(np.diagonal(scatter))
        correlation = scatter / roots / roots[:, None]
        if self._pairwise and usable.any():
            pairs = sums.pairs.sum(axis=0) if k is None else sums.pairs[k]
            weight = self._weights.sum() if k is None else self._weights[k]
            groups = sums.groups[usable]
            correlation = _pairwise(correlation, pairs[groups][:, groups], groups, weight)
        matrix = np.eye(len(variances))
        matrix[np.ix_(usable[varies], usable[varies])] = correlation
        deviations = np.sqrt(variances)
        return Full(matrix * deviations * deviations[:, None])


def _pairwise(filled_in: Floats, pairs: Floats, groups: Ints, weight: float) -> Floats:
    """Correlations judged pair by pair, from those with blanks at the mean and each pair's weight.

    Those between features that are never blank are exact. What the others add to them rests on
    different rows for each pair, so its small eigenvalues are mostly noise, and may be negative.
    Each is raised smoothly to about the size of that noise, which vanishes as the rows grow.
    """
    roots = np.sqrt(np.diagonal(pairs))
    overlap = pairs / roots / roots[:, None]
    overlap[overlap < _WEIGHT_TOLERANCE] = 0
    overlap[overlap > 1 - _WEIGHT_TOLERANCE] = 1
    incomplete = np.diagonal(pairs) < weight * (1 - _WEIGHT_TOLERANCE)
    if (overlap == 1).all() or not incomplete.any():
        return filled_in
    correlation = _clipped_by_group(ratio(filled_in, overlap), groups)
    variance = (1 - overlap**2) / np.maximum(pairs, 1) * (1 + np.minimum(correlation**2, 1))

    eigenvalues, vectors = np.linalg.eigh(correlation[np.ix_(~incomplete, ~incomplete)])
    nonzero = eigenvalues > ZERO_EIGENVALUE
    loadings = correlation[np.ix_(incomplete, ~incomplete)] @ (
        vectors[:, nonzero] / np.sqrt(eigenvalues[nonzero])
    )
    explained = loadings @ loadings.T
    residual = correlation[np.ix_(incomplete, incomplete)] - explained
    raised = _raise_to_noise(residual, variance[incomplete].sum(axis=1))
    correlation[np.ix_(incomplete, incomplete)] = explained + raised
    return correlation


def _clipped_by_group(correlation: Floats, groups: Ints) -> Floats:
    """Features that meet only in rows of almost no weight can "correlate" without bound.

    The square of that would take the digits of all else. The correlations between two groups are
    scaled down together, so that those with a column's indicators still cancel.
    """
    if abs(correlation).max() <= _MOST_CORRELATION:
        return correlation
    blocks, excess = np.ix_(groups, groups), np.ones((groups.max() + 1,) * 2)
    np.maximum.at(excess, blocks, abs(correlation) / _MOST_CORRELATION)
    return correlation / excess[blocks]


def _raise_to_noise(matrix: Floats, noise_by_feature: Floats) -> Floats:
    eigenvalues, vectors = np.linalg.eigh(matrix)
    # Equal eigenvalues share their noise, since their vectors are arbitrary.
    tied = np.cumsum(np.diff(eigenvalues, prepend=eigenvalues[0]) > 100 * ZERO_EIGENVALUE)
    noise = (np.bincount(tied, noise_by_feature @ vectors**2) / np.bincount(tied))[tied]
    positive = np.maximum(eigenvalues, 0)
    raised = np.maximum((positive + np.sqrt(positive**2 + noise)) / 2, -eigenvalues)
    raised[abs(eigenvalues) <= ZERO_EIGENVALUE] = 0  # such as the sum of a column's indicators
    return (vectors * raised) @ vectors.T
