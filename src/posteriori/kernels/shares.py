"""The class counts of each row's level, or pair of levels, without the row's own fold."""

import numpy as np

from posteriori.arrays import Array, Floats, Ints
from posteriori.kernels.compiler import kernel


@kernel
def count_in_other_folds(
    levels: Ints, labels: Ints, weights: Floats, fold_starts: Ints, totals: Floats, counts: Floats
) -> None:
    """Fills in `totals`, levels x classes and 0 at first, and `counts`, rows x classes.

    The rows are in the order of their folds, which begin at `fold_starts`.
    """
    for i in range(len(levels)):
        totals[np.uint32(levels[i]), np.uint32(labels[i])] += weights[i]
    for fold in range(len(fold_starts) - 1):
        start, stop = np.uint64(fold_starts[fold]), np.uint64(fold_starts[fold + 1])
        for i in range(start, stop):
            totals[np.uint32(levels[i]), np.uint32(labels[i])] -= weights[i]
        for i in range(start, stop):
            for k in range(totals.shape[1]):
                counts[i, k] = max(totals[np.uint32(levels[i]), k], 0)
        for i in range(start, stop):
            totals[np.uint32(levels[i]), np.uint32(labels[i])] += weights[i]


@kernel
def pair_gain(
    counts: Floats,
    prior: Floats,
    first: Floats,
    second: Floats,
    labels: Ints,
    weights: Floats,
    smoothing: float,
) -> float:
    """The log-likelihood that a combination's counts add to naive Bayes on its two parts.

    `first` and `second` are those parts' likelihood ratios, rows x classes like the counts. The
    counts are smoothed toward naive Bayes by this many rows.
    """
    ratios = np.empty(len(labels), np.float32)
    for i in range(len(labels)):
        total, total_product, label = 0.0, 0.0, np.uint32(labels[i])
        for k in range(counts.shape[1]):
            total += counts[i, k]
            total_product += prior[k] * first[i, k] * second[i, k]
        product = prior[label] * first[i, label] * second[i, label]
        ratios[i] = (counts[i, label] * total_product / product + smoothing) / (total + smoothing)
    gain = 0.0
    for i in range(len(labels)):
        gain += weights[i] * np.log(ratios[i])
    return gain


@kernel
def bin_shares(counts: Floats, pseudo_counts: Floats, k: int, edges: Floats, bins: Array) -> None:
    """The bin, from 1, of class k's smoothed share in each line of counts."""
    shares, smoothing = np.empty(len(counts), np.float32), 0.0
    for other in range(len(pseudo_counts)):
        smoothing += pseudo_counts[other]
    for i in range(len(counts)):
        total = smoothing
        for other in range(counts.shape[1]):
            total += counts[i, other]
        shares[i], bins[i] = (counts[i, k] + pseudo_counts[k]) / total, 1
    for e in range(len(edges)):
        edge = np.float32(edges[e])
        for i in range(len(counts)):
            bins[i] += np.uint8(shares[i] >= edge)
