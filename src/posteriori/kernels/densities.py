"""Loops for kernels in the statistical sense: kernel densities and radial basis functions."""

import numpy as np

from posteriori.arrays import Floats
from posteriori.kernels import lanes, tiles
from posteriori.kernels.compiler import kernel_of
from posteriori.kernels.lanes import LANES


def _add_bumps_in_numpy(
    points: Floats, weights: Floats, width: float, reach: float, knots: Floats, out: Floats
) -> None:
    firsts = np.searchsorted(knots, points - reach)
    lengths = np.searchsorted(knots, points + reach, "right") - firsts
    i = np.repeat(np.arange(len(points)), lengths)
    j = np.arange(len(i)) + (firsts + lengths - lengths.cumsum())[i]
    z = (knots[j] - points[i]) / width
    out += np.bincount(j, weights[i] * np.exp(-0.5 * z * z), len(out))


@kernel_of(_add_bumps_in_numpy, work=lambda points, *others: len(points) * len(others[-1]) // 2)
def add_bumps(
    points: Floats, weights: Floats, width: float, reach: float, knots: Floats, out: Floats
) -> None:
    """Adds a Gaussian of each point's weight at the knots within its reach. Both are sorted."""
    first = 0
    for i in range(points.shape[0]):
        while first < knots.shape[0] and knots[first] < points[i] - reach:
            first += 1
        for j in range(first, knots.shape[0]):
            if knots[j] > points[i] + reach:
                break
            z = (knots[j] - points[i]) / width
            out[j] += weights[i] * np.exp(-0.5 * z * z)


def _add_interpolated_in_numpy(
    values: Floats, knots: Floats, table: Floats, scores: Floats
) -> None:
    (rows,) = np.nonzero(values == values)
    low = np.clip(np.searchsorted(knots, values[rows], "right") - 1, 0, len(knots) - 2)
    shares = (values[rows] - knots[low]) / (knots[low + 1] - knots[low])
    scores[rows] += table[low] + shares[:, None] * (table[low + 1] - table[low])


@kernel_of(_add_interpolated_in_numpy, work=lambda *arrays: arrays[-1].size)
def add_interpolated(values: Floats, knots: Floats, table: Floats, scores: Floats) -> None:
    """Adds the straight line through the table's two nearest rows, for each value but a blank."""
    for i in range(values.shape[0]):
        x, low, size = values[i], 0, knots.shape[0] - 1
        if x == x:
            while size > 1:
                half = size >> 1
                low += half * (knots[np.uint32(low + half)] <= x)
                size -= half
            share = (x - knots[low]) / (knots[low + 1] - knots[low])
            for k in range(table.shape[1]):
                scores[i, k] += table[low, k] + share * (table[low + 1, k] - table[low, k])


def _radial_in_numpy(
    products: Floats, squares: Floats, others: Floats, scale: float, is_squared: bool, slope: float
) -> None:
    distances = np.maximum(squares[:, None] + others - 2 * products, 0)
    r = scale * (distances if is_squared else np.sqrt(distances))
    products[:] = (1 + slope * r) * tiles.exp_in_numpy(-r)


@kernel_of(_radial_in_numpy, work=lambda products, *_: products.size // 2, exactly=True)
def radial(
    products: Floats, squares: Floats, others: Floats, scale: float, is_squared: bool, slope: float
) -> None:
    """Turns inner products into (1 + slope * r) * exp(-r), in place.

    r is `scale` times the distance, or times its square. Rows are forgotten by the bits of these
    values, so those must be the same in both forms and on every processor.
    """
    n_rows, width = products.shape
    for i in range(n_rows):
        for j in range(0, width, LANES):
            place, count = i * width + j, width - j
            lengths = squares[i] + lanes.load_some(others, j, count)
            square = lanes.maximum(lengths - 2.0 * lanes.load_some(products, place, count), 0.0)
            r = scale * (square if is_squared else lanes.sqrt(square))
            lanes.store_some(products, place, count, (1.0 + slope * r) * tiles.exact_exp(0.0 - r))
