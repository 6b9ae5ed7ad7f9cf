"""Loops that score rows under Gaussian classes, and check their cells as they read them.

Rows are transposed, one in each lane, so that the vectors are full however few the
columns and classes are. A cell is *odd* if it is blank or beyond `LARGEST`. Those loops score odd
cells as blanks, and return how many lanes held one. All arrays but the rows are C-ordered.
"""

import math
from typing import Any

import numpy as np

from posteriori.arrays import Bools, Floats, Ints
from posteriori.kernels import lanes, tiles
from posteriori.kernels.cells import LARGEST
from posteriori.kernels.compiler import exact_inner, exact_kernel
from posteriori.kernels.lanes import LANES, Lanes
from posteriori.kernels.tiles import PANEL

_ROOT_OF_2_PI = math.sqrt(2 * math.pi)
_TILES = 4  # tiles of rows share each read of a panel, which for many columns is not in the cache


def panels_of(matrix: Floats) -> Floats:
    """A matrix as panels x its lines x PANEL. Columns of zeros come first, to fill the panels."""
    depth, n_outputs = matrix.shape
    n_panels, n_padding = -(-n_outputs // PANEL), -n_outputs % PANEL
    padded = np.zeros((depth, n_panels * PANEL))
    padded[:, n_padding:] = matrix
    return np.ascontiguousarray(padded.reshape(depth, n_panels, PANEL).transpose(1, 0, 2))


def depths_of(panels: Floats) -> Ints:
    """For classes x panels, how many lines of each panel it takes to reach the last not zero."""
    used: Bools = panels.any(axis=(0, 3))
    return (used * np.arange(1, panels.shape[2] + 1)).max(axis=1, initial=0)


@exact_inner
def _column(block: Floats, start: int, j: int) -> Lanes:
    """Column j of the rows from `start` on, in any order in memory. Prefetches later rows too."""
    down, across, count = block.strides[0] >> 3, block.strides[1] >> 3, block.shape[0] - start
    lanes.prefetch(block, (start + _TILES * LANES) * down + j * max(across, LANES))
    if down == 1 and count >= LANES:
        return lanes.load(block, start + j * across)
    return lanes.gather(block, start * down + j * across, down, count)


def _filled(block: Floats, centres: Floats) -> tuple[Floats, int]:
    """With the centres in the odd cells, and how many those are."""
    is_usual = np.abs(block) <= LARGEST
    n_odd = is_usual.size - int(np.count_nonzero(is_usual))
    return np.ascontiguousarray(np.where(is_usual, block, centres) if n_odd else block), n_odd


def _matrix_of(panels: Floats, n_outputs: int) -> Floats:
    """Undoes `panels_of`."""
    n_panels, depth, _ = panels.shape
    padded = panels.transpose(1, 0, 2).reshape(depth, n_panels * PANEL)
    return padded[:, n_panels * PANEL - n_outputs :]


def _product(rows: Floats, matrix: Floats) -> Floats:
    """The matrix's columns x the rows, as NumPy is slow along short lines."""
    columns = np.ascontiguousarray(rows.T)
    return tiles.sum_in_order(np.multiply(matrix[:, :, None], columns[:, None], order="C"))


def _work_for_each_class(block: Floats, *others: Any) -> int:
    scores = others[-1]
    return block.size * scores.shape[1]


def _write_linear_in_numpy(
    block: Floats, units: Floats, panels: Floats, intercepts: Floats, scores: Floats
) -> int:
    filled, n_odd = _filled(block, units[0])
    slopes = _matrix_of(panels, scores.shape[1])
    scores[:] = _product((filled - units[0]) * units[1], slopes).T + intercepts
    return n_odd


@exact_kernel(_write_linear_in_numpy, work=_work_for_each_class)
def write_linear(
    block: Floats, units: Floats, panels: Floats, intercepts: Floats, scores: Floats
) -> int:
    """The standardised rows times the panels. `units` holds the centres and the factors."""
    (n_rows, n_classes), width = scores.shape, block.shape[1]
    tile, n_odd = np.empty((width, LANES)), 0
    for start in range(0, n_rows, LANES):
        for j in range(width):
            x = _column(block, start, j)
            n_odd += lanes.count_beyond(x, LARGEST)
            z = lanes.where_within(x, LARGEST, (x - units[0, j]) * units[1, j], 0.0)
            lanes.store(tile, j * LANES, z)
        k = n_classes - len(panels) * PANEL
        for p in range(len(panels)):
            for total in tiles.exact_product(
                tile, 0, LANES, panels, p * width * PANEL, PANEL, width
            ):
                if k >= 0:
                    score = total + intercepts[k]
                    lanes.scatter(scores, start * n_classes + k, n_classes, n_rows - start, score)
                k += 1
    return n_odd


def _work_of_squares(block: Floats, *others: Any) -> int:
    return _work_for_each_class(block, *others) * (block.shape[1] // 8 + 1)


def _write_quadratic_in_numpy(
    block: Floats,
    units: Floats,
    means: Floats,
    panels: Floats,
    depths: Ints,
    peaks: Floats,
    scores: Floats,
) -> int:
    filled, n_odd = _filled(block, units[0])
    for k, peak in enumerate(peaks):
        whitened = _product(
            (filled - means[k]) * units[1], _matrix_of(panels[k], len(depths) * PANEL)
        )
        squares = (whitened * whitened).reshape(len(depths), PANEL, len(block))
        by_panel = tiles.sum_in_order(squares.swapaxes(0, 1))
        scores[:, k] = peak - 0.5 * tiles.sum_in_order(by_panel)
    return n_odd


@exact_kernel(_write_quadratic_in_numpy, work=_work_of_squares)
def write_quadratic(
    block: Floats,
    units: Floats,
    means: Floats,
    panels: Floats,
    depths: Ints,
    peaks: Floats,
    scores: Floats,
) -> int:
    """Each class's peak, less half of the squares of the deviations times its own panels.

    Deviations are taken from the class's mean in the rows' own units, so an outlier in another
    class costs them no digits. Panel p has only zeros after `depths[p]` lines: a triangle is half.
    """
    (n_rows, n_classes), width, n_odd = scores.shape, block.shape[1], 0
    tile, deviations = np.empty((_TILES * width, LANES)), np.empty((_TILES * width, LANES))
    squares = np.empty((_TILES, LANES))
    for first in range(0, n_rows, _TILES * LANES):
        n_tiles = min(_TILES, (n_rows - first + LANES - 1) // LANES)
        for t in range(n_tiles):
            for j in range(width):
                x = _column(block, first + t * LANES, j)
                n_odd += lanes.count_beyond(x, LARGEST)
                filled = lanes.where_within(x, LARGEST, x, units[0, j])
                lanes.store(tile, (t * width + j) * LANES, filled)
        for k in range(n_classes):
            for t in range(n_tiles):
                lanes.store(squares, t * LANES, lanes.spread(0.0))
                for j in range(width):
                    deviation = lanes.load(tile, (t * width + j) * LANES) - means[k, j]
                    lanes.store(deviations, (t * width + j) * LANES, deviation * units[1, j])
            for p in range(len(depths)):
                place = (k * len(depths) + p) * width * PANEL
                for t in range(n_tiles):
                    a, b, c, d, e, f = tiles.exact_product(
                        deviations, t * width * LANES, LANES, panels, place, PANEL, depths[p]
                    )
                    tiles.add(squares, t * LANES, a * a + b * b + c * c + d * d + e * e + f * f)
            for t in range(n_tiles):
                start, score = first + t * LANES, peaks[k] - 0.5 * lanes.load(squares, t * LANES)
                lanes.scatter(scores, start * n_classes + k, n_classes, n_rows - start, score)
    return n_odd


def _add_independent_in_numpy(
    block: Floats, means: Floats, slopes: Floats, peaks: Floats, scores: Floats
) -> int:
    cells = np.ascontiguousarray(block.T)[:, None]  # arrays are columns x classes x rows
    is_usual = np.abs(cells) <= LARGEST
    z = np.subtract(cells, means.T[:, :, None], order="C") * slopes.T[:, :, None]
    heights, squares = (
        tiles.sum_in_order(np.where(is_usual, terms, 0)) for terms in (peaks.T[:, :, None], z * z)
    )
    scores += (heights - squares).T
    return is_usual.size - int(np.count_nonzero(is_usual))


@exact_kernel(_add_independent_in_numpy, work=_work_for_each_class)
def add_independent(
    block: Floats, means: Floats, slopes: Floats, peaks: Floats, scores: Floats
) -> int:
    """Adds `peak - (slope * (x - mean))**2` for each filled cell. Arrays are classes x columns."""
    (n_rows, width), n_classes = block.shape, len(means)
    tile, peak_sums, total_odd = np.empty((width, LANES)), np.empty(n_classes), 0
    for k in range(n_classes):
        peak_sums[k] = 0.0
        for j in range(width):
            peak_sums[k] += peaks[k, j]
    for start in range(0, n_rows, LANES):
        count, n_odd = n_rows - start, 0
        for j in range(width):
            x = _column(block, start, j)
            lanes.store(tile, j * LANES, x)
            n_odd += lanes.count_beyond(x, LARGEST)
        total_odd += n_odd
        for k in range(0, n_classes, 2):  # two sums at a time hide each other's latency
            m = min(k + 1, n_classes - 1)
            sum_k, sum_m = lanes.spread(0.0), lanes.spread(0.0)
            if n_odd:  # a complete row gets the same bits here as below
                height_k, height_m = lanes.spread(0.0), lanes.spread(0.0)
                for j in range(width):
                    x = lanes.load(tile, j * LANES)
                    z_k, z_m = (x - means[k, j]) * slopes[k, j], (x - means[m, j]) * slopes[m, j]
                    sum_k += lanes.where_within(x, LARGEST, z_k * z_k, 0.0)
                    sum_m += lanes.where_within(x, LARGEST, z_m * z_m, 0.0)
                    height_k += lanes.where_within(x, LARGEST, peaks[k, j], 0.0)
                    height_m += lanes.where_within(x, LARGEST, peaks[m, j], 0.0)
                sum_k, sum_m = height_k - sum_k, height_m - sum_m
            else:
                for j in range(width):
                    x = lanes.load(tile, j * LANES)
                    z_k, z_m = (x - means[k, j]) * slopes[k, j], (x - means[m, j]) * slopes[m, j]
                    sum_k, sum_m = sum_k + z_k * z_k, sum_m + z_m * z_m
                sum_k, sum_m = peak_sums[k] - sum_k, peak_sums[m] - sum_m
            sum_k += lanes.gather(scores, start * n_classes + k, n_classes, count)
            sum_m += lanes.gather(scores, start * n_classes + m, n_classes, count)
            lanes.scatter(scores, start * n_classes + k, n_classes, count, sum_k)
            lanes.scatter(scores, start * n_classes + m, n_classes, count, sum_m)
    return total_odd


def _standardise_in_numpy(block: Floats, units: Floats, out: Floats) -> None:
    out[:] = np.where(np.isnan(block), 0, (block - units[0]) * units[1])


@exact_kernel(_standardise_in_numpy)
def standardise(block: Floats, units: Floats, out: Floats) -> None:
    """`(block - centres) * factors`, with 0 for blanks."""
    for i in range(block.shape[0]):
        for j in range(block.shape[1]):
            x = block[i, j]
            out[i, j] = (x - units[0, j]) * units[1, j] if x == x else 0.0


def _integrate_blanks_in_numpy(
    z: Floats, blank: Bools, order: Ints, precision: Floats, pulls: Floats, scores: Floats
) -> None:
    """All rows with the same number of blanks at once, along the last axis of each array."""
    sizes = np.count_nonzero(blank[order], axis=1)
    for size in np.unique(sizes).tolist():
        rows = order[sizes == size]
        columns = blank[rows].nonzero()[1].reshape(len(rows), size).T
        pull = tiles.sum_in_order(precision.T[:, columns] * z[rows].T[:, None])
        # Below P[m, m] stands a line v for each class, so that factoring also solves for those.
        rests = np.concatenate([precision[columns[:, None], columns], pull - pulls[:, columns]])
        inverse_diagonal = np.empty(columns.shape)
        for c in range(size):
            inverse_diagonal[c] = 1.0 / np.sqrt(rests[c, c])
            factor = rests[c + 1 :, c]
            factor *= inverse_diagonal[c]
            rests[c + 1 :, c + 1 :] -= factor[:, None] * factor[: size - c - 1]
        volumes = tiles.sum_in_order(tiles.log_in_numpy(inverse_diagonal * _ROOT_OF_2_PI))
        totals = tiles.sum_in_order(np.square(rests[size:]).swapaxes(0, 1))
        scores[rows] += (0.5 * totals + volumes).T


def _work_of_integrating(
    z: Floats, blank: Bools, order: Ints, precision: Floats, pulls: Floats, _: Floats
) -> int:
    sizes = np.count_nonzero(blank[order], axis=1)
    return int(sizes @ (z.shape[1] + sizes * (sizes // 4 + len(pulls))))


@exact_kernel(_integrate_blanks_in_numpy, work=_work_of_integrating)
def integrate_blanks(
    z: Floats, blank: Bools, order: Ints, precision: Floats, pulls: Floats, scores: Floats
) -> None:
    """Turns log densities of rows whose blanks were set to 0 into those of their other cells.

    With P the precision, m the blank columns and v = (P (z - mean))[m], integrating them out adds
    v' inv(P[m, m]) v / 2 - log det(P[m, m] / 2 pi) / 2. `pulls[k]` is P times the k-th mean. Rows
    come in `order`, which puts equal patterns together, so that they share one Cholesky factor.
    """
    width = z.shape[1]
    most_blanks = 0
    for i in order:
        size = 0
        for j in range(width):
            size += blank[i, j]
        most_blanks = max(most_blanks, size)
    columns = np.zeros(most_blanks, np.int64)
    factor = np.empty((most_blanks, most_blanks))
    pull = np.empty(most_blanks)
    solved = np.empty(most_blanks)
    size, volume = 0, 0.0
    for i in order:
        n_blanks, same_pattern = 0, True
        for j in range(width):
            if blank[i, j]:
                same_pattern &= columns[n_blanks] == j
                columns[n_blanks] = j
                n_blanks += 1
        if n_blanks != size or not same_pattern:
            size, volume = n_blanks, 0.0
            for a in range(size):
                for b in range(a + 1):
                    rest = precision[columns[a], columns[b]]
                    for c in range(b):
                        rest -= factor[a, c] * factor[b, c]
                    factor[a, b] = rest * factor[b, b] if b < a else 1.0 / np.sqrt(rest)
                volume += math.log(factor[a, a] * _ROOT_OF_2_PI)  # the diagonal is inverted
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
