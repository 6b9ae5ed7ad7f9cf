"""Loops for kernels in the statistical sense: kernel densities and radial basis functions."""

import numpy as np

from posteriori.arrays import Floats
from posteriori.kernels import lanes, tiles
from posteriori.kernels.compiler import exact_kernel
from posteriori.kernels.lanes import LANES


def _add_interpolated_in_numpy(
    values: Floats, knots: Floats, table: Floats, scores: Floats
) -> None:
    (rows,) = np.nonzero(values == values)
    low = np.clip(np.searchsorted(knots, values[rows], "right") - 1, 0, len(knots) - 2)
    shares = (values[rows] - knots[low]) / (knots[low + 1] - knots[low])
    scores[rows] += table[low] + shares[:, None] * (table[low + 1] - table[low])


@exact_kernel(_add_interpolated_in_numpy, work=lambda values, knots, table, scores: scores.size)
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


@exact_kernel(_radial_in_numpy)
def radial(
    products: Floats, squares: Floats, others: Floats, scale: float, is_squared: bool, slope: float
) -> None:
    """Turns inner products into (1 + slope * r) * exp(-r), in place.

    r is `scale` times the distance, or times its square. Rows are forgotten by the bits of these
    values, which is one more reason for it to be exact.
    """
    n_rows, width = products.shape
    for i in range(n_rows):
        for j in range(0, width, LANES):
            place, count = i * width + j, width - j
            lengths = squares[i] + lanes.load_some(others, j, count)
            square = lanes.maximum(lengths - 2.0 * lanes.load_some(products, place, count), 0.0)
            r = scale * (square if is_squared else lanes.sqrt(square))
            lanes.store_some(products, place, count, (1.0 + slope * r) * tiles.exp(0.0 - r))
