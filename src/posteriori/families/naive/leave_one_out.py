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


def _one_hot(labels: Ints, n_classes: int) -> Floats:
    return (labels[:, None] == np.arange(n_classes)).astype(float)


def gaussian(
    moments: Moments, marginals: Marginals, used: Bools, batch: LabelledBatch, ddof: int
) -> Floats:
    """Independent Gaussians. A class that is constant in a column follows the pooled variance."""
    cells, labels = batch.dense[:, used], batch.labels
    counts = moments.count[:, used]
    means = marginals.means[:, used]
    has_variance = marginals.has_variance[:, used]
    scatter, filled = moments.scatter[:, used] * has_variance, ~np.isnan(cells)
    n_others = counts[labels] - 1
    deviations = np.where(filled, cells - means[labels], 0)
    stretch = counts[labels] / np.maximum(n_others, 1)
    remaining = scatter[labels] - stretch * deviations**2
    freedom = counts.sum(axis=0) - 1 - ddof * np.count_nonzero(counts, axis=0)
    pooled = (scatter.sum(axis=0) - stretch * deviations**2) / np.maximum(freedom, 1)
    loses_digits = remaining < _LEAST_SHARE * scatter[labels]
    no_formula = (n_others < 1) | has_variance[labels] & loses_digits
    no_formula |= (freedom < 1) | ~has_variance.any(axis=0) | ~counts.all(axis=0)
    scores = np.empty((len(batch), len(counts)))
    for k in range(len(counts)):
        is_member = (labels == k)[:, None]
        variances = np.where(
            is_member, remaining / np.maximum(n_others - ddof, 1), marginals.variances[k, used]
        )
        variances = np.where(no_formula | ~filled, 1, np.where(has_variance[k], variances, pooled))
        gaps = np.where(is_member, stretch * deviations, cells - means[k])
        terms = np.where(filled, gaps**2 / variances + np.log(variances), 0)
        scores[:, k] = -0.5 * terms.sum(axis=1)
    scores[(no_formula & filled).any(axis=1)] = np.nan
    return scores


def categorical(counts: Floats, owners: Ints, codes: Ints, labels: Ints, alpha: float) -> Floats:
    """Category columns. A level that only this row has would be unseen, and so says nothing."""
    totals, sizes = by_column(counts, owners).T, np.bincount(owners)[owners]
    is_member, scores = _one_hot(labels, len(counts)), np.zeros((len(labels), len(counts)))
    repeated = np.r_[counts.sum(axis=0) > 1, False]
    for column_codes in codes.T:
        rows = np.flatnonzero(repeated[column_codes])
        level, removed = column_codes[rows], is_member[rows]
        scores[rows] += np.log(
            (counts.T[level] - removed + alpha)
            / (totals[level] - removed + alpha * sizes[level, None])
        )
    return scores


def multinomial(
    totals: Floats, rows: Any, labels: Ints, alpha: float, shrinks: bool, complement: bool
) -> Floats:
    """Multinomial counts, as a sparse matrix. If the vocabulary `shrinks`, a row's own words go."""
    entries, removed = rows.tocoo(), _one_hot(labels, len(totals))
    is_lost = shrinks & (totals.sum(axis=0)[entries.col] == entries.data)
    if complement:
        totals, removed = totals.sum(axis=0) - totals, 1 - removed

    def by_row(terms: Floats) -> Floats:
        return np.bincount(entries.row, terms, len(labels)).astype(float)

    counts, sizes = entries.data * ~is_lost, np.maximum(totals.shape[1] - by_row(is_lost), 1)
    scores = np.empty(removed.shape)
    for k, totals_k in enumerate(totals):
        numerators = (
            np.maximum(totals_k[entries.col] - removed[entries.row, k] * entries.data, 0) + alpha
        )
        denominators = (
            np.maximum(totals_k.sum() - removed[:, k] * by_row(entries.data), 0) + alpha * sizes
        )
        scores[:, k] = by_row(counts * np.log(numerators)) - by_row(counts) * np.log(denominators)
    return -scores if complement else scores


def bernoulli(
    present: Floats, filled: Floats, rows: Any, labels: Ints, alpha: float, shrinks: bool
) -> Floats:
    """The same for whether each word is there. `filled` counts each class's documents."""
    entries, scores = rows.tocoo(), np.empty((len(labels), len(present)))
    is_lost = shrinks & (present.sum(axis=0)[entries.col] == 1)
    for k, present_k in enumerate(present):
        removed = (labels == k).astype(int)
        remaining = np.maximum(filled[k] - np.array([[0], [1]]), 0)
        log_totals = np.log(remaining + 2 * alpha)
        log_absent = np.log(np.maximum(remaining - present_k, 0) + alpha) - log_totals
        by_entry = removed[entries.row]
        log_present = (
            np.log(np.maximum(present_k[entries.col] - by_entry, 0) + alpha)
            - log_totals[by_entry, 0]
        )
        changes = log_present * ~is_lost - log_absent[by_entry, entries.col]
        all_absent = log_absent.sum(axis=1)[removed]
        scores[:, k] = all_absent + np.bincount(entries.row, changes, len(labels))
    return scores
