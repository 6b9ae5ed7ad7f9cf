"""Tells the user when a Gaussian model loses ranking power to the shapes of its columns.

Most real columns are not bell-shaped, and mostly that does no harm. So the notice takes two
findings, both from the excerpt of rows that a fit has drawn anyway. A few extreme values make most
of some column's variance, which is quick to see. And naive Bayes on bins, which assumes no shape,
ranks the same rows clearly better than the model does.
"""

from typing import Any

import numpy as np
from scipy import sparse

from posteriori.arrays import Bools, Floats, Ints
from posteriori.data.batch import LabelledBatch
from posteriori.errors import listing, notify, quietly
from posteriori.inference.decision import normalised
from posteriori.kernels import threads
from posteriori.learning.fitted import Fitted
from posteriori.stats.excerpt import DrawnRows
from posteriori.stats.margins import Margins
from posteriori.validation.measures import roc_auc_by_row

_LEAST_ROWS, _MOST_ROWS, _MOST_CELLS = 200, 1200, 2**16  # on which the two are compared
_LEAST_IN_A_CLASS = 10
_SCREENED_ROWS = 256
_LEAST_GEARY_RATIO = 0.6  # a Gaussian's is 0.80, an exponential's 0.74, and a log-normal's 0.58
_N_BINS = 8
_GAIN_THAT_MATTERS = 0.05  # in Gini
_CLEAR = 2  # standard errors. It is one test, and the model has learned the rows, which favours it.


def report_costly_shapes(fitted: Fitted[Any], is_gaussian: Bools) -> None:
    """`is_gaussian` marks the numeric columns that the model takes to be so."""
    schema, excerpt = fitted.schema, fitted.excerpt
    most_rows = min(_MOST_ROWS, _MOST_CELLS // max(len(schema.nodes), 1))
    if not excerpt or not is_gaussian.any() or min(fitted.summary.n_rows, most_rows) < _LEAST_ROWS:
        return
    if not (margins := Margins.of(fitted.nesting[-1].summary)):
        return
    ratios = _geary_ratios(excerpt.glimpse(schema, _SCREENED_ROWS).dense, margins)
    if not (is_suspect := is_gaussian & (ratios < _LEAST_GEARY_RATIO)).any():
        return

    batch = _balanced(excerpt.rows(schema), most_rows)
    sizes = np.bincount(batch.labels, minlength=len(schema.classes))
    if np.count_nonzero(sizes) < 2:
        return
    with threads.single_threaded_blas, quietly(), np.errstate(divide="ignore"):
        scores, log_shares = fitted.predictor.scores(batch), np.log(sizes / len(batch))
    states, labels = _states(batch), batch.labels
    evidence = _evidence(states, labels, len(sizes))
    ours, of_bins = (_gini_by_row(normalised(s, log_shares), labels) for s in (scores, evidence))
    gains = of_bins - ours
    if gains.mean() < max(_GAIN_THAT_MATTERS, _CLEAR * _standard_error(gains, labels)):
        return

    # The worst are those that would tell most, and are furthest from the shape.
    suspects = np.flatnonzero(is_suspect)
    stakes = [_information(states[:, [j]], labels, log_shares) for j in suspects]
    order = np.argsort(-(1 - ratios[suspects]) * stakes, kind="stable")
    worst = [schema.nodes[j] for j in suspects[order]]
    columns = (
        f"column {listing(worst)} is" if len(worst) == 1 else f"columns {listing(worst, 3)} are"
    )
    scorecard = " Scorecard (--model scorecard)," * (len(schema.classes) == 2)
    notify(
        f"{fitted.recipe.unwrapped.name} takes numbers to be bell-shaped, but the {columns} far "
        f"from it. On {len(batch):,} of the rows it ranks the classes with a Gini of "
        f"{ours.mean():.2f}, where bins reach {of_bins.mean():.2f}. Use "
        'NaiveBayes(numeric="bins") (on the command line, --model nb --set numeric=bins),'
        f"{scorecard} or the default model, AutoBayes."
    )


def _geary_ratios(cells: Floats, margins: Margins) -> Floats:
    """Each column's mean absolute deviation over its standard deviation; 1 if it has two values.

    The standard deviation is that of all rows, as the few that inflate it may not be drawn.
    """
    deviations = abs(cells - margins.means)
    is_filled = ~np.isnan(cells)
    totals = np.sum(deviations, axis=0, where=is_filled)
    spreads = is_filled.sum(axis=0) * np.sqrt(margins.variances)
    ratios = np.divide(totals, spreads, out=np.ones(len(totals)), where=spreads > 0)
    for j in np.flatnonzero(ratios < _LEAST_GEARY_RATIO).tolist():
        ratios[j] = 1 if margins.is_binary(j) else ratios[j]
    return ratios


def _balanced(drawn: DrawnRows, most_rows: int) -> LabelledBatch:
    """Equally many of each class where there are enough, drawn in proportion to their weights.

    A class of very few is left out, since its rows' ranks would be noise.
    """
    labels, weights = drawn.batch.labels, drawn.weights
    classes = np.flatnonzero(np.bincount(labels) >= _LEAST_IN_A_CLASS)
    n_each, rows = most_rows // max(len(classes), 1), [np.empty(0, int)]
    for k in classes:
        members = np.flatnonzero(labels == k)
        ends = weights[members].cumsum()
        chosen = np.unique(np.searchsorted(ends, (np.arange(n_each) + 0.5) / n_each * ends[-1]))
        if len(chosen) >= _LEAST_IN_A_CLASS:
            rows.append(members[chosen])
    return drawn.batch.take(np.concatenate(rows))


def _states(batch: LabelledBatch) -> Ints:
    """Each number's bin, by quantiles, and each level, numbered across the columns; or else -1."""
    cells = batch.dense
    n_filled = np.count_nonzero(~np.isnan(cells), axis=0)
    places = np.arange(1, _N_BINS)[:, None] * n_filled // _N_BINS
    starts = len(batch.schema.level_owners) + _N_BINS * np.arange(cells.shape[1])
    bins = np.tile(starts, (len(cells), 1))
    for edges in np.take_along_axis(np.sort(cells, axis=0), places, axis=0):
        bins += cells > edges
    return np.hstack([np.where(np.isnan(cells), -1, bins), batch.codes])


def _evidence(states: Ints, labels: Ints, n_classes: int) -> Floats:
    """Naive Bayes's log-likelihoods, rows x classes, with each row left out of its own counts."""
    rows, columns = np.nonzero(states >= 0)
    seen, first, places = np.unique(states[rows, columns], return_index=True, return_inverse=True)
    owners, own = columns[first], (places, labels[rows])
    counts = np.bincount(places * n_classes + labels[rows], minlength=len(seen) * n_classes)
    smoothed = counts.reshape(len(seen), n_classes) + 1.0
    totals = np.zeros((states.shape[1], n_classes))
    np.add.at(totals, owners, smoothed)
    totals = totals[owners]
    log_shares = np.log(smoothed / totals)
    has_state = sparse.csr_array((np.ones(len(rows)), (rows, places)), (len(labels), len(seen)))
    evidence = has_state @ log_shares
    without_row = np.log((smoothed[own] - 1) / (totals[own] - 1))
    evidence[np.arange(len(labels)), labels] = np.bincount(rows, without_row, len(labels))
    return evidence


def _information(states: Ints, labels: Ints, log_shares: Floats) -> float:
    """By how much these columns lower the log-loss."""
    evidence = _evidence(states, labels, len(log_shares))
    right = normalised(evidence, log_shares)[np.arange(len(labels)), labels]
    return max(float(np.mean(right - log_shares[labels])), 0)


def _gini_by_row(proba: Floats, labels: Ints) -> Floats:
    """Their mean is the Gini coefficient of each class against the rest, averaged."""
    return roc_auc_by_row(proba, labels) / len(np.unique(labels))


def _standard_error(parts: Floats, labels: Ints) -> float:
    """DeLong's, of their mean. The parts count each pair of rows twice, at half its worth."""
    means = np.bincount(labels, parts) / np.maximum(np.bincount(labels), 1)
    return 2 * float(np.std(parts - means[labels]) / np.sqrt(len(parts)))
