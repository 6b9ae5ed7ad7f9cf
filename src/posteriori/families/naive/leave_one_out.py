"""The scores that learned rows of weight 1 would have if each had been left out.

A row changes its own class's sums by one term, so its scores follow from those of the whole. Where
its removal would change the form of the model, the row gets NaN.
"""

from typing import Any

import numpy as np

from posteriori.arrays import Bools, Floats, Ints
from posteriori.data.batch import LabelledBatch
from posteriori.families.marginals import Marginals
from posteriori.stats.counts import by_column
from posteriori.stats.moments import Moments

_LEAST_SHARE = 1e-5  # of a variance that must remain, or the formula would lose its digits


def _own(labels: Ints, n_classes: int) -> Floats:
    return (labels[:, None] == np.arange(n_classes)).astype(float)


def normal(
    moments: Moments, marginals: Marginals, used: Bools, batch: LabelledBatch, ddof: int
) -> Floats:
    """Independent Gaussians. A class that is constant in a column follows the pooled variance."""
    cells, labels = batch.dense[:, used], batch.labels
    counts = moments.count[:, used]
    means = marginals.means[:, used]
    has_own = marginals.has_variance[:, used]
    scatter, filled = moments.scatter[:, used] * has_own, ~np.isnan(cells)
    rest = counts[labels] - 1
    deviations = np.where(filled, cells - means[labels], 0)
    stretch = counts[labels] / np.maximum(rest, 1)
    remaining = scatter[labels] - stretch * deviations**2
    freedom = counts.sum(axis=0) - 1 - ddof * np.count_nonzero(counts, axis=0)
    pooled = (scatter.sum(axis=0) - stretch * deviations**2) / np.maximum(freedom, 1)
    unsure = (rest < 1) | has_own[labels] & (remaining < _LEAST_SHARE * scatter[labels])
    unsure |= (freedom < 1) | ~has_own.any(axis=0) | ~counts.all(axis=0)
    scores = np.empty((len(batch), len(counts)))
    for k in range(len(counts)):
        own = (labels == k)[:, None]
        variances = np.where(
            own, remaining / np.maximum(rest - ddof, 1), marginals.variances[k, used]
        )
        variances = np.where(unsure | ~filled, 1, np.where(has_own[k], variances, pooled))
        gaps = np.where(own, stretch * deviations, cells - means[k])
        terms = np.where(filled, gaps**2 / variances + np.log(variances), 0)
        scores[:, k] = -0.5 * terms.sum(axis=1)
    scores[(unsure & filled).any(axis=1)] = np.nan
    return scores


def values(counts: Floats, owners: Ints, codes: Ints, labels: Ints, alpha: float) -> Floats:
    """Category columns. A level that only this row has would be unseen, and so says nothing."""
    totals, sizes = by_column(counts, owners).T, np.bincount(owners)[owners]
    own, scores = _own(labels, len(counts)), np.zeros((len(labels), len(counts)))
    repeated = np.r_[counts.sum(axis=0) > 1, False]
    for column in codes.T:
        rows = np.flatnonzero(repeated[column])
        level, less = column[rows], own[rows]
        scores[rows] += np.log(
            (counts.T[level] - less + alpha) / (totals[level] - less + alpha * sizes[level, None])
        )
    return scores


def words(
    totals: Floats, rows: Any, labels: Ints, alpha: float, shrinks: bool, complement: bool
) -> Floats:
    """Multinomial counts, as a sparse matrix. If the vocabulary `shrinks`, a row's own words go."""
    entries, less = rows.tocoo(), _own(labels, len(totals))
    is_lost = shrinks & (totals.sum(axis=0)[entries.col] == entries.data)
    if complement:
        totals, less = totals.sum(axis=0) - totals, 1 - less

    def by_row(terms: Floats) -> Floats:
        return np.bincount(entries.row, terms, len(labels)).astype(float)

    counts, sizes = entries.data * ~is_lost, np.maximum(totals.shape[1] - by_row(is_lost), 1)
    scores = np.empty(less.shape)
    for k, own in enumerate(totals):
        tops = np.maximum(own[entries.col] - less[entries.row, k] * entries.data, 0) + alpha
        bottoms = np.maximum(own.sum() - less[:, k] * by_row(entries.data), 0) + alpha * sizes
        scores[:, k] = by_row(counts * np.log(tops)) - by_row(counts) * np.log(bottoms)
    return -scores if complement else scores


def presence(
    present: Floats, filled: Floats, rows: Any, labels: Ints, alpha: float, shrinks: bool
) -> Floats:
    """The same for whether each word is there. `filled` counts each class's documents."""
    entries, scores = rows.tocoo(), np.empty((len(labels), len(present)))
    is_lost = shrinks & (present.sum(axis=0)[entries.col] == 1)
    for k, own in enumerate(present):
        less = (labels == k).astype(int)
        remaining = np.maximum(filled[k] - np.array([[0], [1]]), 0)
        bottoms = np.log(remaining + 2 * alpha)
        absent = np.log(np.maximum(remaining - own, 0) + alpha) - bottoms
        side = less[entries.row]
        there = np.log(np.maximum(own[entries.col] - side, 0) + alpha) - bottoms[side, 0]
        changes = there * ~is_lost - absent[side, entries.col]
        scores[:, k] = absent.sum(axis=1)[less] + np.bincount(entries.row, changes, len(labels))
    return scores
