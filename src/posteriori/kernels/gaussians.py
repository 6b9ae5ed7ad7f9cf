"""Loops that score rows under Gaussian classes, and check their cells as they read them.

Rows are turned on their side, one in each lane, so that the vectors are full however few the
columns and classes are. Each loop returns how many lanes held a blank or a number beyond `LARGEST`,
and scores those cells as blanks.
"""

import numpy as np

from posteriori.arrays import Bools, Floats, Ints
from posteriori.kernels import lanes, tiles
from posteriori.kernels.cells import LARGEST
from posteriori.kernels.compiler import inner, kernel
from posteriori.kernels.lanes import LANES, Lanes
from posteriori.kernels.tiles import PANEL

_TILES = 4  # that share each reading of a panel, which for many columns comes from afar


def panels_of(matrix: Floats, offsets: Floats) -> Floats:
    """`rows @ matrix + offsets`, laid out as panels x (the offsets, then each column) x PANEL.

    Outputs of zero come first, to fill the panels.
    """
    depth, n_panels, spare = len(matrix) + 1, -(-len(offsets) // PANEL), -len(offsets) % PANEL
    padded = np.zeros((depth, n_panels * PANEL))
    padded[0, spare:], padded[1:, spare:] = offsets, matrix
    return np.ascontiguousarray(padded.reshape(depth, n_panels, PANEL).transpose(1, 0, 2))


def depths_of(panels: Floats) -> Ints:
    """For classes x panels, how many lines of each panel it takes to reach the last not zero."""
    used: Bools = panels.any(axis=(0, 3))
    return panels.shape[2] - used[:, ::-1].argmax(axis=1)


@inner
def _column(block: Floats, start: int, j: int) -> Lanes:
    """Column j of the rows from `start` on, in any order in memory. It asks for later rows too."""
    down, across, count = block.strides[0] >> 3, block.strides[1] >> 3, block.shape[0] - start
    lanes.prefetch(block, (start + _TILES * LANES) * down + j * max(across, LANES))
    if down == 1 and count >= LANES:
        return lanes.load(block, start + j * across)
    return lanes.gather(block, start * down + j * across, down, count)


@inner
def _read(block: Floats, start: int, units: Floats, turned: Floats, tile: int) -> int:
    """Puts a line of ones and then the standardised rows in a tile, with 0 for blanks."""
    width, odd = block.shape[1], 0
    place = tile * (width + 1) * LANES
    lanes.store(turned, place, lanes.spread(1.0))
    for j in range(width):
        x = _column(block, start, j)
        odd += lanes.count_beyond(x, LARGEST)
        z = lanes.where_within(x, LARGEST, (x - units[0, j]) * units[1, j], 0.0)
        lanes.store(turned, place + (j + 1) * LANES, z)
    return odd


@kernel
def write_linear(block: Floats, units: Floats, panels: Floats, scores: Floats) -> int:
    """One output of the panels for each class. `units` holds the centres and the factors."""
    (n_rows, n_classes), depth = scores.shape, panels.shape[1]
    turned, odd = np.empty((depth, LANES)), 0
    for start in range(0, n_rows, LANES):
        odd += _read(block, start, units, turned, 0)
        k = n_classes - len(panels) * PANEL
        for p in range(len(panels)):
            for total in tiles.product(turned, 0, LANES, panels, p * depth * PANEL, PANEL, depth):
                if k >= 0:
                    lanes.scatter(scores, start * n_classes + k, n_classes, n_rows - start, total)
                k += 1
    return odd


@kernel
def write_quadratic(
    block: Floats, units: Floats, panels: Floats, depths: Ints, peaks: Floats, scores: Floats
) -> int:
    """Each class's peak, less half of the squares of the outputs of its own panels.

    Panel p has only zeros after its first `depths[p]` lines, which for a triangle saves half.
    """
    (n_rows, n_classes), depth = scores.shape, panels.shape[2]
    turned, squares, odd = np.empty((_TILES, depth, LANES)), np.empty((_TILES, LANES)), 0
    for first in range(0, n_rows, _TILES * LANES):
        n_tiles = min(_TILES, (n_rows - first + LANES - 1) // LANES)
        for t in range(n_tiles):
            odd += _read(block, first + t * LANES, units, turned, t)
        for k in range(n_classes):
            for t in range(n_tiles):
                lanes.store(squares, t * LANES, lanes.spread(0.0))
            for p in range(len(depths)):
                place = (k * len(depths) + p) * depth * PANEL
                for t in range(n_tiles):
                    a, b, c, d, e, f = tiles.product(
                        turned, t * depth * LANES, LANES, panels, place, PANEL, depths[p]
                    )
                    more = a * a + b * b + c * c + d * d + e * e + f * f
                    tiles.add(squares, t * LANES, more)
            for t in range(n_tiles):
                start, score = first + t * LANES, peaks[k] - 0.5 * lanes.load(squares, t * LANES)
                lanes.scatter(scores, start * n_classes + k, n_classes, n_rows - start, score)
    return odd


@kernel
def add_independent(
    block: Floats, means: Floats, slopes: Floats, peaks: Floats, scores: Floats
) -> int:
    """Adds `peak - (slope * (x - mean))**2` for each filled cell. Arrays are classes x columns."""
    (n_rows, width), n_classes = block.shape, len(means)
    turned, heights, all_odd = np.empty((width, LANES)), np.empty(n_classes), 0
    for k in range(n_classes):
        heights[k] = 0.0
        for j in range(width):
            heights[k] += peaks[k, j]
    for start in range(0, n_rows, LANES):
        count, odd = n_rows - start, 0
        for j in range(width):
            x = _column(block, start, j)
            lanes.store(turned, j * LANES, x)
            odd += lanes.count_beyond(x, LARGEST)
        all_odd += odd
        for k in range(0, n_classes, 2):  # two sums at a time hide each other's delay
            m = min(k + 1, n_classes - 1)
            ours, theirs = lanes.spread(0.0), lanes.spread(0.0)
            if odd:
                for j in range(width):
                    x = lanes.load(turned, j * LANES)
                    y, z = (x - means[k, j]) * slopes[k, j], (x - means[m, j]) * slopes[m, j]
                    ours += lanes.where_within(x, LARGEST, peaks[k, j] - y * y, 0.0)
                    theirs += lanes.where_within(x, LARGEST, peaks[m, j] - z * z, 0.0)
            else:
                for j in range(width):
                    x = lanes.load(turned, j * LANES)
                    y, z = (x - means[k, j]) * slopes[k, j], (x - means[m, j]) * slopes[m, j]
                    ours, theirs = ours + y * y, theirs + z * z
                ours, theirs = heights[k] - ours, heights[m] - theirs
            ours += lanes.gather(scores, start * n_classes + k, n_classes, count)
            theirs += lanes.gather(scores, start * n_classes + m, n_classes, count)
            lanes.scatter(scores, start * n_classes + k, n_classes, count, ours)
            lanes.scatter(scores, start * n_classes + m, n_classes, count, theirs)
    return all_odd


@kernel
def standardise(block: Floats, units: Floats, out: Floats) -> int:
    """`(block - centres) * factors`, with 0 for blanks."""
    odd = 0
    for i in range(block.shape[0]):
        for j in range(block.shape[1]):
            x = block[i, j]
            out[i, j] = (x - units[0, j]) * units[1, j] if abs(x) <= LARGEST else 0.0
            odd += not abs(x) <= LARGEST
    return odd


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
