"""A round of boosting, but for the search for its cuts.

`proba` is classes x rows, in single precision. Each kernel that reads it takes the rows from
`start` to `stop`. With two classes only the second has gradients and values, so arrays of those
cover the *last* classes.
"""

import numpy as np

from posteriori.arrays import Array, Bools, Floats, Ints
from posteriori.kernels.compiler import inner, kernel

_ZERO, _ONE = np.float32(0), np.float32(1)
_LEAST_PROBA = np.float32(1e-15)
_POOLING_SWEEPS = 3
_TILE = 1024  # rows


@inner
def _uniform(counter: np.uint32) -> np.float32:
    """A random number from 0 to 1, by a hash that is quick in vector registers."""
    bits = np.uint32(counter * np.uint32(0x9E3779B1))
    bits = np.uint32((bits ^ (bits >> np.uint32(15))) * np.uint32(0x85EBCA77))
    return np.float32(np.int32(bits >> np.uint32(8))) * np.float32(2.0**-24)


@kernel
def draw_rows(
    proba: Floats,
    labels: Ints,
    weights: Floats,
    start: int,
    stop: int,
    contrast: Bools,
    n_wanted: float,
    seed: int,
) -> tuple[Array, Floats, Floats]:
    """Some rows with their gradients and hessians, for the classes of `contrast` against the rest.

    A row is drawn in proportion to how badly it is fitted, and then weighs more by as much as it
    was unlikely to be drawn (Ibragimov and Gusev, 2019).
    """
    n_rows, labels, weights = stop - start, labels[start:stop], weights[start:stop]
    gradients, hessians = np.zeros(n_rows, np.float32), np.zeros(n_rows, np.float32)
    for k in range(len(proba)):
        of_class = proba[k, start:stop]
        for i in range(n_rows if contrast[k] else 0):
            gradients[i] += np.float32(labels[i] == k) - of_class[i]
            hessians[i] += of_class[i]
    total = _ZERO
    for i in range(n_rows):
        gradients[i] *= weights[i]
        hessians[i] *= weights[i] * max(_ONE - hessians[i], _ZERO)
        total += abs(gradients[i]) + hessians[i]

    sure, factors = np.float32(total / n_wanted), np.empty(n_rows, np.float32)
    for i in range(n_rows):
        size = abs(gradients[i]) + hessians[i]
        is_drawn = _uniform(np.uint32(seed + start + i)) * sure < size
        factors[i] = max(sure / size, _ONE) if is_drawn else _ZERO
    rows, n_drawn = np.empty(n_rows, np.uint32), 0
    for i in range(n_rows):
        rows[np.uint64(n_drawn)] = i
        n_drawn += factors[i] > 0
    for place in range(n_drawn):
        row = rows[place]
        gradients[place] = gradients[row] * factors[row]
        hessians[place] = hessians[row] * factors[row]
        rows[place] += start
    # As copies, which free the room of the rows that were not drawn.
    return rows[:n_drawn].copy(), gradients[:n_drawn].copy(), hessians[:n_drawn].copy()


@kernel
def sum_gradients(
    proba: Floats, labels: Ints, weights: Floats, start: int, stop: int, cells: Array, sums: Floats
) -> None:
    """Adds to `sums`, which is the last classes x cells x (gradient, hessian)."""
    labels, weights, cells = labels[start:stop], weights[start:stop], cells[start:stop]
    terms = np.empty((_TILE, 2))
    pairs = terms.reshape(-1).view(np.complex128)  # whose halves the processor adds at once
    for k in range(len(proba) - len(sums), len(proba)):
        by_cell = sums[k - len(proba)].reshape(-1).view(np.complex128)
        for tile in range(0, len(cells), _TILE):
            of_class, n_rows = proba[k, start + tile :], min(_TILE, len(cells) - tile)
            tile_labels, tile_weights, tile_cells = labels[tile:], weights[tile:], cells[tile:]
            for i in range(n_rows):
                gradient = tile_weights[i] * (np.float32(tile_labels[i] == k) - of_class[i])
                pairs[i] = complex(gradient, tile_weights[i] * of_class[i] * (_ONE - of_class[i]))
            for i in range(n_rows):
                by_cell[tile_cells[i]] += pairs[i]


@kernel
def sum_weights(weights: Floats, cells: Array, totals: Floats) -> None:
    for i in range(len(cells)):
        totals[cells[i]] += weights[i]


@kernel
def newton_steps(sums: Floats, ridge: float, pull: float, rate: float, values: Floats) -> None:
    """Fills in cells x classes. A cell is shrunk toward the one that its last cut divided.

    That is `(gradient + pull * parent) / (hessian + pull + ridge)`, so a cell with few rows does as
    its neighbours do.
    """
    n_cells = len(values)
    tree = np.empty((2 * n_cells, 2))  # the n cells of each depth stand from n on
    for k in range(len(sums)):
        for cell in range(n_cells):
            tree[n_cells + cell, 0], tree[n_cells + cell, 1] = sums[k, cell, 0], sums[k, cell, 1]
        n = n_cells // 2
        while n:
            for cell in range(n):
                for part in range(2):
                    tree[n + cell, part] = tree[2 * n + cell, part] + tree[3 * n + cell, part]
            n //= 2
        values[0, k], n = 0, 1
        while n <= n_cells:
            for cell in range(n - 1, -1, -1):
                parent = values[cell & max(n // 2 - 1, 0), k]
                gradient, hessian = tree[n + cell, 0], tree[n + cell, 1]
                values[cell, k] = (gradient + pull * parent) / (hessian + pull + ridge)
            n *= 2
        for cell in range(n_cells):
            values[cell, k] = min(max(rate * values[cell, k], -2.0), 2.0)


@kernel
def make_monotone(values: Floats, weights: Floats, signs: Ints) -> None:
    """Moves the cells' values so that each cut with a sign makes a step of that sign, or none.

    Pairs of cells that break the rule are pooled. What that leaves is mended by taking the middle
    between the monotone tables just above and just below.
    """
    for _ in range(_POOLING_SWEEPS):
        for d in range(len(signs)):
            for outside in range(len(values)):
                inside = outside | (1 << d)
                if signs[d] * (values[inside] - values[outside]) < 0:
                    total = values[inside] * weights[inside] + values[outside] * weights[outside]
                    values[inside] = values[outside] = total / (weights[inside] + weights[outside])
    above, below = values.copy(), values.copy()
    for d in range(len(signs)):
        for outside in range(len(values) if signs[d] else 0):
            inside = outside | (1 << d)
            lesser, greater = (outside, inside) if signs[d] > 0 else (inside, outside)
            above[greater] = max(above[greater], above[lesser])
            below[lesser] = min(below[lesser], below[greater])
    for cell in range(len(values)):
        values[cell] = (above[cell] + below[cell]) / 2


@kernel
def apply_table(proba: Floats, start: int, stop: int, cells: Array, values: Floats) -> None:
    """Bayes' rule: multiplies each row by the exponentials of its cell's values, and normalises."""
    cells, first = cells[start:stop], len(proba) - values.shape[1]
    factors, totals = np.empty(len(values), np.float32), np.zeros(len(cells), np.float32)
    for k in range(len(proba)):
        of_class = proba[k, start:stop]
        if k >= first:
            for cell in range(len(values)):
                factors[cell] = np.exp(values[cell, k - first])
            for i in range(len(cells)):
                of_class[i] *= factors[cells[i]]
        for i in range(len(cells)):
            totals[i] += of_class[i]
    for k in range(len(proba)):
        of_class = proba[k, start:stop]
        for i in range(len(cells)):
            of_class[i] = max(of_class[i] / totals[i], _LEAST_PROBA)
