"""The loops behind the scatter between columns."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.kernels import lanes, tiles
from posteriori.kernels.compiler import kernel_of
from posteriori.kernels.lanes import LANES
from posteriori.kernels.tiles import PANEL

_NARROW = 128  # columns; with more, BLAS makes up for the time that it takes to pack them
_RUN = 64  # rows of a narrow table


class Residuals(NamedTuple):
    """Rows less their class's mean, times the root of their weight, with 0 for blanks.

    After those comes a flag for each of the columns `flagged`: that root, or 0 if it is blank.
    """

    block: Floats
    labels: Ints
    weights: Floats
    mean: Floats
    residue: Floats
    flagged: Ints

    @property
    def width(self) -> int:
        return self.block.shape[1] + len(self.flagged)

    def of(self, rows: Ints) -> Floats:
        out = np.empty((len(rows), self.width))
        _write_rows(*self, rows, out)
        return out

    def products(self, order: Ints, starts: Ints) -> Floats:
        """For each set of rows, `order[starts[k]:starts[k + 1]]`, the sum of their products."""
        out = np.zeros((len(starts) - 1, self.width, self.width))
        if self.width <= _NARROW:
            _write_products(*self, order, starts, out)
            return out
        for k, scatter in enumerate(out):
            for start in range(starts[k], starts[k + 1], 4 * self.width):
                piece = self.of(order[start : min(start + 4 * self.width, starts[k + 1])])
                scatter += piece.T @ piece
        return out


def _write_rows_in_numpy(
    block: Floats,
    labels: Ints,
    weights: Floats,
    mean: Floats,
    residue: Floats,
    flagged: Ints,
    rows: Ints,
    out: Floats,
) -> None:
    cells, classes, width = block.take(rows, axis=0), labels[rows], block.shape[1]
    if len(flagged):
        out[:, width:] = ~np.isnan(cells[:, flagged])
    cells -= mean.take(classes, axis=0)
    np.subtract(cells, residue.take(classes, axis=0), out=out[:, :width])
    out[np.isnan(out)] = 0
    out *= np.sqrt(weights[rows])[:, None]


@kernel_of(_write_rows_in_numpy)
def _write_rows(
    block: Floats,
    labels: Ints,
    weights: Floats,
    mean: Floats,
    residue: Floats,
    flagged: Ints,
    rows: Ints,
    out: Floats,
) -> None:
    width = block.shape[1]
    for position in range(len(rows)):
        i = rows[position]
        k = labels[np.uint64(i)]
        root = np.sqrt(weights[np.uint64(i)])
        place = position * out.shape[1]
        for j in range(0, width, LANES):
            x = tiles.cells(block, i * width + j)
            deviation = x - tiles.cells(mean, k * width + j)
            deviation = lanes.where_within(
                deviation, np.inf, deviation - tiles.cells(residue, k * width + j), 0.0
            )
            if place + j + LANES <= out.size:  # what runs into the next row is written again
                lanes.store(out, place + j, root * deviation)
            else:
                lanes.store_some(out, place + j, width - j, root * deviation)
        for g in range(len(flagged)):
            out[position, width + g] = 0.0 if np.isnan(block[i, flagged[g]]) else root


def _write_products_in_numpy(
    block: Floats,
    labels: Ints,
    weights: Floats,
    mean: Floats,
    residue: Floats,
    flagged: Ints,
    order: Ints,
    starts: Ints,
    out: Floats,
) -> None:
    residuals = np.empty((len(order), out.shape[1]))
    _write_rows_in_numpy(block, labels, weights, mean, residue, flagged, order, residuals)
    for k, (start, stop) in enumerate(pairwise(starts.tolist())):
        out[k] = residuals[start:stop].T @ residuals[start:stop]


@kernel_of(_write_products_in_numpy)
def _write_products(
    block: Floats,
    labels: Ints,
    weights: Floats,
    mean: Floats,
    residue: Floats,
    flagged: Ints,
    order: Ints,
    starts: Ints,
    out: Floats,
) -> None:
    """Sums the upper triangle in blocks, which may overhang, and fetches the next rows too."""
    width = out.shape[1]
    step = width + LANES
    piece, sums = np.zeros((_RUN + LANES, width)), np.empty((width + PANEL, step))
    n_blocks = (width // PANEL + 1) * (width // LANES + 1) // 2 + 1  # about, in the triangle
    share = _RUN // n_blocks + 1  # of the next rows, for each block
    for k in range(len(out)):
        for i in range(len(sums)):
            for j in range(step):
                sums[i, j] = 0.0
        for start in range(starts[k], starts[k + 1], _RUN):
            stop = min(start + _RUN, starts[k + 1])
            _write_rows(block, labels, weights, mean, residue, flagged, order[start:stop], piece)
            ahead = stop
            for i in range(0, width, PANEL):
                for j in range(i, width, LANES):
                    for r in range(ahead, min(ahead + share, stop + _RUN, len(order))):
                        tiles.prefetch_line(block, order[r])
                    ahead += share
                    place = i * step + j
                    for total in tiles.product(piece, j, width, piece, i, width, stop - start):
                        tiles.add(sums, place, total)
                        place += step
        for i in range(width):
            for j in range(i, width):
                out[k, i, j] = out[k, j, i] = sums[i, j]
