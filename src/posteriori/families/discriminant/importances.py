"""The importances of the models that are linear in some features, which need no drawn rows."""

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.schema import Schema
from posteriori.families.discriminant.bases import AdditiveBasis, KernelBasis
from posteriori.families.discriminant.flexible_likelihoods import Expanded
from posteriori.families.discriminant.likelihood import LinearDiscriminant
from posteriori.inference.importances import (
    class_variance,
    of_columns,
    swap_variances,
    table_variances,
)
from posteriori.stats.margins import Margins
from posteriori.stats.nested import Nested
from posteriori.stats.summary import Summary

# A pair of rows costs a similarity to each landmark for each column.
_FEWEST_PAIRS, _MOST_PAIRS, _SIMILARITIES = 64, 2000, 2**26


def of_linear(model: LinearDiscriminant, summary: Summary) -> Floats:
    schema, priors, slopes = summary.schema, model.decision.priors, model.slopes
    margins, n_numbers = Margins.of(summary), len(schema.numbers)
    assert margins
    of_numbers = class_variance(slopes[:n_numbers] * np.sqrt(margins.variances)[:, None], priors)
    shares = summary.counts("levels").sum(axis=0) / summary.class_weights.sum()
    of_levels = table_variances(slopes[n_numbers:], shares, schema.level_owners, priors)
    variances = np.r_[of_numbers * margins.filled, of_levels]
    return np.sqrt(of_columns(variances, schema.feature_owners, schema))


def of_expanded(model: Expanded, summary: Summary) -> Floats:
    schema = summary.schema
    if isinstance(model.basis, AdditiveBasis):
        (features,) = summary.part("within", Nested).summaries
        return np.sqrt(_of_ramps(model.basis, model.linear, features, schema))
    return np.sqrt(_of_kernel(model.basis, model.linear, schema))


def _of_ramps(
    basis: AdditiveBasis, linear: LinearDiscriminant, features: Summary, schema: Schema
) -> Floats:
    """The covariances of a column's features follow from their means.

    A ramp is 1 wherever a later one is above 0, and two indicators are never both 1.
    """
    margins, priors, sources = Margins.of(features), linear.decision.priors, basis.sources
    assert margins
    slopes = linear.slopes - (linear.slopes @ priors)[:, None]
    means, variances = margins.means, margins.variances[:, None] * slopes**2
    means = means + np.isin(np.arange(len(means)), basis.lowered)
    earlier = np.zeros(len(priors))
    for i, column in enumerate(sources):
        if i and column != sources[i - 1]:
            earlier[:] = 0
        variances[i] += 2 * earlier * means[i] * slopes[i]
        earlier += ((i < len(basis.columns)) - means[i]) * slopes[i]
    parts = variances @ priors * margins.filled
    return np.maximum(of_columns(parts, basis.owners(schema), schema), 0)


def _of_kernel(basis: KernelBasis, linear: LinearDiscriminant, schema: Schema) -> Floats:
    """The landmarks stand in for the rows, and swap their cells with each other."""
    positions, n_landmarks = basis.coordinates.positions(schema), len(basis)
    affordable = _SIMILARITIES // (n_landmarks * max(len(np.unique(positions)), 1))
    n_pairs = int(np.clip(affordable, _FEWEST_PAIRS, _MOST_PAIRS))
    random = np.random.default_rng(0)
    rows = np.resize(random.permutation(n_landmarks), n_pairs)
    donors = (rows + random.integers(1, max(n_landmarks, 2), n_pairs)) % n_landmarks
    slopes, variances = linear.slopes, np.zeros(len(schema.kinds))
    for first, changes in basis.changes_by_swaps(rows, donors, slopes):
        variances[positions[first]] += swap_variances(changes, linear.decision.priors)
    return variances
