"""Loops that score rows. `scores` holds log-likelihoods, rows by classes, and is added to."""

import numpy as np

from posteriori.arrays import Bools, Floats, Ints
from posteriori.kernels.compiler import kernel

_TILE = 64


@kernel
def add_normal_terms(
    block: Floats, means: Floats, slopes: Floats, peaks: Floats, scores: Floats
) -> None:
    """Adds `peak - (slope * (x - mean))**2` for each cell that is not blank.

    Rows are turned on their side a tile at a time, so that the inner loop is long however few the
    columns and classes are.
    """
    n_rows, width = block.shape
    tile = np.zeros(_TILE)
    sums = np.empty((means.shape[1], _TILE))
    for start in range(0, n_rows, _TILE):
        size = min(_TILE, n_rows - start)
        for k in range(means.shape[1]):
            for t in range(size):
                sums[k, t] = 0.0
        for j in range(width):
            for t in range(size):
                tile[t] = block[start + t, j]
            for k in range(means.shape[1]):
                mean, slope, peak = means[j, k], slopes[j, k], peaks[j, k]
                for t in range(size):
                    z = slope * (tile[t] - mean)
                    sums[k, t] += peak - z * z if z == z else 0.0
        for t in range(size):
            for k in range(means.shape[1]):
                scores[start + t, k] += sums[k, t]


@kernel
def add_level_terms(codes: Ints, table: Floats, scores: Floats) -> None:
    """Adds the table's row for each code other than -1."""
    for i in range(codes.shape[0]):
        for j in range(codes.shape[1]):
            if codes[i, j] >= 0:
                level = np.uint32(codes[i, j])
                for k in range(table.shape[1]):
                    scores[i, k] += table[level, k]


@kernel
def add_sparse_product(
    indptr: Ints, indices: Ints, data: Floats, table: Floats, scores: Floats
) -> None:
    """Adds the product of compressed rows and a table."""
    for i in range(scores.shape[0]):
        for e in range(np.uint64(indptr[i]), np.uint64(indptr[i + 1])):
            j, x = np.uint32(indices[e]), data[e]
            for k in range(table.shape[1]):
                scores[i, k] += x * table[j, k]


@kernel
def standardise(block: Floats, centre: Floats, factor: Floats, out: Floats) -> None:
    """`(block - centre) * factor`, with 0 for blanks."""
    for i in range(block.shape[0]):
        for j in range(block.shape[1]):
            x = block[i, j]
            out[i, j] = (x - centre[j]) * factor[j] if x == x else 0.0


@kernel
def squared_distances(points: Floats, centre: Floats, out: Floats) -> None:
    """The squared distance of each point from the centre."""
    for i in range(points.shape[0]):
        total = 0.0
        for j in range(points.shape[1]):
            d = points[i, j] - centre[j]
            total += d * d
        out[i] = total


@kernel
def integrate_blanks(
    z: Floats, blank: Bools, order: Ints, precision: Floats, pulls: Floats, scores: Floats
) -> None:
    """Turns log densities of rows whose blanks were set to 0 into those of their other cells.

    With P the precision, m the blank columns and v = (P (z - mean))[m], integrating them out adds
    v' inv(P[m, m]) v / 2 - log det(P[m, m] / 2 pi) / 2. `pulls[k]` is P times the k-th mean. Rows
    come in `order`, which puts equal patterns together, so that they share one Cholesky factor.
    """
    width = z.shape[1]
    most = 0
    for i in order:
        size = 0
        for j in range(width):
            size += blank[i, j]
        most = max(most, size)
    columns = np.zeros(most, np.int64)
    factor = np.empty((most, most))
    pull = np.empty(most)
    solved = np.empty(most)
    size, volume = 0, 0.0
    for i in order:
        found, same = 0, True
        for j in range(width):
            if blank[i, j]:
                same &= columns[found] == j
                columns[found] = j
                found += 1
        if found != size or not same:
            size, volume = found, 0.0
            for a in range(size):
                for b in range(a + 1):
                    rest = precision[columns[a], columns[b]]
                    for c in range(b):
                        rest -= factor[a, c] * factor[b, c]
                    factor[a, b] = rest * factor[b, b] if b < a else 1.0 / np.sqrt(rest)
                volume += np.log(factor[a, a] * np.sqrt(2.0 * np.pi))  # the diagonal is inverted
        for a in range(size):
            total = 0.0
            for j in range(width):
                total += precision[columns[a], j] * z[i, j]
            pull[a] = total
        for k in range(pulls.shape[0]):
            total = 0.0
            for a in range(size):
                rest = pull[a] - pulls[k, columns[a]]
                for c in range(a):
                    rest -= factor[a, c] * solved[c]
                solved[a] = rest * factor[a, a]
                total += solved[a] * solved[a]
            scores[i, k] += 0.5 * total + volume
