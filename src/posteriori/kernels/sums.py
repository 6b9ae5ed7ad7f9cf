"""Loops that add up rows by class. NaN is a blank, and so is the code -1."""

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.kernels import tiles
from posteriori.kernels.cells import LARGEST
from posteriori.kernels.compiler import exact_kernel, inner, kernel_of

_TILE = 64  # sparse rows, which stay in the cache between two loops
_WORDS = 120  # in a set of bits; a power of two would put all sets in the same lines of the cache


def _add_at(table: Floats, lines: Ints, columns: Ints, amounts: Floats) -> None:
    """For a table in C's order, several times as fast as `np.add.at` with two indices."""
    places = lines.astype(int) * table.shape[1] + columns
    np.add.at(table.reshape(-1), places.reshape(-1), amounts.reshape(-1))


def _add_classes_in_numpy(labels: Ints, weights: Floats, counts: Floats) -> float:
    counts += np.bincount(labels, weights, len(counts))
    return float((1 - weights[weights < 1]).sum())


@kernel_of(_add_classes_in_numpy)
def add_classes(labels: Ints, weights: Floats, counts: Floats) -> float:
    """The weight of each class. Returns by how much the weights below 1 fall short of it."""
    for i in range(labels.shape[0]):
        counts[np.uint32(labels[i])] += weights[i]
    shortfall = 0.0
    for i in range(weights.shape[0]):
        shortfall += 1 - weights[i] if weights[i] < 1 else 0.0
    return shortfall


def _add_levels_in_numpy(codes: Ints, labels: Ints, weights: Floats, counts: Floats) -> None:
    rows, columns = np.nonzero(codes >= 0)
    _add_at(counts, labels[rows], codes[rows, columns], weights[rows])


@exact_kernel(_add_levels_in_numpy)
def add_levels(codes: Ints, labels: Ints, weights: Floats, counts: Floats) -> None:
    """The weight of each level in each class."""
    for i in range(codes.shape[0]):
        k, w = np.uint32(labels[i]), weights[i]
        for j in range(codes.shape[1]):
            if codes[i, j] >= 0:
                counts[k, np.uint32(codes[i, j])] += w


def _add_flags_in_numpy(block: Floats, labels: Ints, weights: Floats, counts: Floats) -> None:
    is_zero, is_one = block == 0, block == 1
    flags = np.array([is_zero, is_one, (block == block) & ~is_zero & ~is_one], float)
    counts += tiles.class_weights(labels, weights, counts.shape[1]) @ flags


@kernel_of(
    _add_flags_in_numpy, work=lambda block, _, __, counts: block.size + len(block) * counts.shape[1]
)
def add_flags(block: Floats, labels: Ints, weights: Floats, counts: Floats) -> None:
    """The weight of zeros, of ones and of other values, in `counts[0]`, `[1]` and `[2]`."""
    for i in range(block.shape[0]):
        k, w = np.uint32(labels[i]), weights[i]
        for j in range(block.shape[1]):
            x = block[i, j]
            counts[0, k, j] += w if x == 0 else 0.0
            counts[1, k, j] += w if x == 1 else 0.0
            counts[2, k, j] += w if (x == x) & (x != 0) & (x != 1) else 0.0


def _add_dense_in_numpy(block: Floats, labels: Ints, weights: Floats, totals: Floats) -> int:
    _add_at(totals, labels[:, None], np.arange(block.shape[1]), weights[:, None] * block)
    return block.size - int(np.count_nonzero((block >= 0) & (block <= LARGEST)))


@kernel_of(_add_dense_in_numpy)
def add_dense(block: Floats, labels: Ints, weights: Floats, totals: Floats) -> int:
    """The weighted sum of each column in each class. Returns how many cells were not counts."""
    n_odd = 0
    for i in range(block.shape[0]):
        k, w = np.uint32(labels[i]), weights[i]
        for j in range(block.shape[1]):
            totals[k, j] += w * block[i, j]
            n_odd += not ((block[i, j] >= 0) & (block[i, j] <= LARGEST))
    return n_odd


def _add_sparse_in_numpy(
    indptr: Ints, indices: Ints, data: Floats, labels: Ints, weights: Floats, totals: Floats
) -> int:
    entries, rows = slice(indptr[0], indptr[-1]), np.repeat(np.arange(len(labels)), np.diff(indptr))
    _add_at(totals, labels[rows], indices[entries], weights[rows] * data[entries])
    return len(rows) - int(np.count_nonzero((data[entries] >= 0) & (data[entries] <= LARGEST)))


@kernel_of(_add_sparse_in_numpy, work=lambda indptr, *_: len(indptr) + indptr[-1] - indptr[0])
def add_sparse(
    indptr: Ints, indices: Ints, data: Floats, labels: Ints, weights: Floats, totals: Floats
) -> int:
    """`add_dense` for compressed rows.

    The check has a loop of its own: the shorter the loop that adds, the more lines of `totals` the
    processor fetches at once.
    """
    n_odd = 0
    for start in range(0, len(labels), _TILE):
        stop = min(start + _TILE, len(labels))
        for i in range(start, stop):
            k, w = np.uint32(labels[i]), weights[i]
            for e in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
                totals[k, np.uint32(indices[e])] += w * data[e]
        for e in range(np.uint64(indptr[start]), np.uint64(indptr[stop])):
            n_odd += not ((data[e] >= 0) & (data[e] <= LARGEST))
    return n_odd


def _work_of_pairs(states: Ints, rows: Ints, *others: Floats) -> int:
    table = others[-1]
    return (len(rows) + len(table)) * len(table) // 4


def _add_pairs_in_numpy(states: Ints, rows: Ints, weights: Floats, table: Floats) -> None:
    marks = np.zeros((len(rows), len(table) + 1))  # the last is for blanks
    marks[np.arange(len(rows))[:, None], states[rows]] = 1
    table += np.triu(marks[:, :-1].T * weights[rows] @ marks[:, :-1])


@kernel_of(_add_pairs_in_numpy, work=_work_of_pairs)
def add_pairs(states: Ints, rows: Ints, weights: Floats, table: Floats) -> None:
    """The weight of each pair of states in some rows, on and above the diagonal."""
    filled = np.empty(states.shape[1], np.uint32)
    for i in rows:
        n_filled, w = np.uint64(0), weights[i]
        for j in range(states.shape[1]):
            filled[n_filled] = states[i, j]
            n_filled += np.uint64(states[i, j] >= 0)
        for a in range(n_filled):
            line = table[filled[a]]
            for b in range(a, n_filled):
                line[filled[b]] += w


@inner
def _count_bits(x: np.uint64) -> np.uint64:
    """How many bits are set. The compiler knows this form, and uses the processor's own count."""
    x -= (x >> np.uint64(1)) & np.uint64(0x5555555555555555)
    x = (x & np.uint64(0x3333333333333333)) + ((x >> np.uint64(2)) & np.uint64(0x3333333333333333))
    x = (x + (x >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return (x * np.uint64(0x0101010101010101)) >> np.uint64(56)


def _add_plain_pairs_in_numpy(states: Ints, rows: Ints, table: Floats) -> None:
    _add_pairs_in_numpy(states, rows, np.ones(len(states)), table)


@exact_kernel(_add_plain_pairs_in_numpy, work=_work_of_pairs)
def add_plain_pairs(states: Ints, rows: Ints, table: Floats) -> None:
    """`add_pairs` for rows of weight 1. Each state marks its rows in a set of bits."""
    bits = np.empty((len(table) + 1, _WORDS), np.uint64)  # the first is for blanks
    for start in range(0, len(rows), 64 * _WORDS):
        size = min(64 * _WORDS, len(rows) - start)
        n_words = (size + 63) // 64
        for a in range(len(bits)):
            for word in range(n_words):
                bits[a, word] = 0
        for t in range(size):
            word, bit, row = t >> 6, np.uint64(1) << np.uint64(t & 63), states[rows[start + t]]
            for j in range(len(row)):
                bits[np.uint32(row[j] + 1), word] |= bit
        for a in range(len(table)):
            for b in range(a, len(table)):
                both = np.uint64(0)
                for word in range(n_words):
                    both += _count_bits(bits[a + 1, word] & bits[b + 1, word])
                table[a, b] += both
