"""Loops that add up rows by class. NaN is a blank, and so is the code -1."""

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.kernels.compiler import kernel


@kernel
def order_by_class(labels: Ints, starts: Ints, order: Ints) -> None:
    """A stable counting sort: class k's rows are `order[starts[k]:starts[k + 1]]`.

    `starts` comes in as zeros, with two places more than there are classes.
    """
    for i in range(labels.shape[0]):
        starts[labels[i] + 2] += 1
    for k in range(2, starts.shape[0]):
        starts[k] += starts[k - 1]
    for i in range(labels.shape[0]):
        order[starts[labels[i] + 1]] = i
        starts[labels[i] + 1] += 1


@kernel
def add_classes(labels: Ints, weights: Floats, counts: Floats) -> float:
    """The weight of each class. Returns by how much the weights below 1 fall short of it."""
    for i in range(labels.shape[0]):
        counts[np.uint32(labels[i])] += weights[i]
    shortfall = 0.0
    for i in range(weights.shape[0]):
        shortfall += 1 - weights[i] if weights[i] < 1 else 0.0
    return shortfall


@kernel
def add_levels(codes: Ints, labels: Ints, weights: Floats, counts: Floats) -> None:
    """The weight of each level in each class."""
    for i in range(codes.shape[0]):
        k, w = np.uint32(labels[i]), weights[i]
        for j in range(codes.shape[1]):
            if codes[i, j] >= 0:
                counts[k, np.uint32(codes[i, j])] += w


@kernel
def add_flags(block: Floats, labels: Ints, weights: Floats, counts: Floats) -> None:
    """The weight of zeros, of ones and of other values, in `counts[0]`, `[1]` and `[2]`."""
    for i in range(block.shape[0]):
        k, w = np.uint32(labels[i]), weights[i]
        for j in range(block.shape[1]):
            x = block[i, j]
            counts[0, k, j] += w if x == 0 else 0.0
            counts[1, k, j] += w if x == 1 else 0.0
            counts[2, k, j] += w if (x == x) & (x != 0) & (x != 1) else 0.0


@kernel
def add_dense(block: Floats, labels: Ints, weights: Floats, totals: Floats) -> None:
    """The weighted sum of each column in each class. The block has no blanks."""
    for i in range(block.shape[0]):
        k, w = np.uint32(labels[i]), weights[i]
        for j in range(block.shape[1]):
            totals[k, j] += w * block[i, j]


@kernel
def add_sparse(
    indptr: Ints, indices: Ints, data: Floats, labels: Ints, weights: Floats, totals: Floats
) -> None:
    """`add_dense` for compressed rows."""
    for i in range(labels.shape[0]):
        k, w = np.uint32(labels[i]), weights[i]
        for e in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
            totals[k, np.uint32(indices[e])] += w * data[e]


@kernel
def add_pairs(states: Ints, order: Ints, labels: Ints, weights: Floats, counts: Floats) -> None:
    """The weight of each pair of states in each class, on and above the diagonal.

    `order` puts each class's rows together, so that one class's table stays in the cache.
    """
    filled = np.empty(states.shape[1], np.uint32)
    for i in order:
        size, w, table = np.uint64(0), weights[i], counts[labels[i]]
        for j in range(states.shape[1]):
            filled[size] = states[i, j]
            size += np.uint64(states[i, j] >= 0)
        for a in range(size):
            line = table[filled[a]]
            for b in range(a, size):
                line[filled[b]] += w
