"""The loops behind means and scatter, which read rows out of order at close to memory speed."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from posteriori.arrays import Floats, Ints
from posteriori.kernels.compiler import kernel

# The running sums lie as [class, tile, slot, column in the tile]. With their distances known at
# compile time, the loop vectorises without checks for overlap. The spare slot staggers the classes
# over the cache's sets.
TILE = 64
CENTRE, COUNT, DRIFT, SQUARES, LOW, HIGH, PRINTS, PRINT_SQUARES, _SPARE = range(9)
SLOTS = 9

_AHEAD = 6400  # bytes


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(context: Any, address: Any) -> Any:
    """Asks for a line of memory ahead of its use. Any address is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        word, pointer = ir.IntType(32), context.get_value_type(types.voidptr)
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), word(0), word(3), word(1)])

    return types.void(types.intp), generate


@kernel
def _prefetch_row(address: np.int64, width: int) -> None:
    for offset in range(0, min(8 * width, _AHEAD), 64):
        _prefetch(address + offset)


@kernel
def _fingerprint(x: float) -> float:
    """A hash of all the bits of x, as a number in [1, 2). Zero gives 1."""
    bits = np.float64(x + 0.0).view(np.uint64)  # adding zero turns -0.0 into 0.0
    folded = (bits ^ (bits >> np.uint64(32))) & np.uint64(0xFFFFFFFF)
    mixed = (folded * np.uint64(0x9E3779B1)) << np.uint64(32)
    return np.uint64((mixed >> np.uint64(12)) | np.uint64(0x3FF0000000000000)).view(np.float64)


@kernel
def _add_rows(block: Floats, rows: Any, weights: Any, sums: Floats, start: int) -> None:
    """Adds a few rows of one class, which share each load and store of its sums.

    Without weights, each row weighs 1 and a blank spoils the sums: that compiles to a faster loop.
    """
    width = block.shape[1]
    for tile in range((width + TILE - 1) // TILE):
        for j in range(min(TILE, width - tile * TILE)):
            at = start + tile * SLOTS * TILE + j
            centre = sums[np.uint64(at + CENTRE * TILE)]
            low, high = sums[np.uint64(at + LOW * TILE)], sums[np.uint64(at + HIGH * TILE)]
            count, drift, squares, prints, print_squares = 0.0, 0.0, 0.0, 0.0, 0.0
            for r in range(len(rows)):
                x = block[np.uint64(rows[r]), np.uint64(tile * TILE + j)]
                weight, deviation, mark = 1.0, x - centre, _fingerprint(x)
                if weights is not None:
                    weight = weights[r] if x == x else 0.0
                    deviation = deviation if x == x else 0.0
                low = x if x < low else low
                high = x if x > high else high
                count += weight
                drift += weight * deviation
                squares += weight * deviation * deviation
                prints += weight * mark
                print_squares += weight * mark * mark
            sums[np.uint64(at + LOW * TILE)], sums[np.uint64(at + HIGH * TILE)] = low, high
            sums[np.uint64(at + COUNT * TILE)] += count
            sums[np.uint64(at + DRIFT * TILE)] += drift
            sums[np.uint64(at + SQUARES * TILE)] += squares
            sums[np.uint64(at + PRINTS * TILE)] += prints
            sums[np.uint64(at + PRINT_SQUARES * TILE)] += print_squares


@kernel
def _add_moments(block: Floats, labels: Ints, weights: Any, waiting: Ints, sums: Floats) -> None:
    """Adds all rows to the flat running sums. `waiting` is zeros, classes x 5.

    Rows wait until their class has four, an order that defeats the processor's own prefetching.
    """
    n_rows, width = block.shape
    size = sums.shape[0] // waiting.shape[0]
    ahead = np.int64(block.ctypes.data) + _AHEAD
    for i in range(n_rows):
        _prefetch_row(ahead + 8 * width * i, width)
        k = np.int64(labels[i])
        n = waiting[k, 0] + 1
        waiting[k, 0], waiting[k, n] = n % 4, i
        if n == 4:
            a, b, c = waiting[k, 1], waiting[k, 2], waiting[k, 3]
            if weights is None:
                _add_rows(block, (a, b, c, i), None, sums, k * size)
            else:
                own = weights[a], weights[b], weights[c], weights[i]
                _add_rows(block, (a, b, c, i), own, sums, k * size)
    for c in range(waiting.shape[0]):
        for n in range(1, waiting[c, 0] + 1):
            i = waiting[c, n]
            _add_rows(block, (i,), (1.0 if weights is None else weights[i],), sums, c * size)


def sums_about(centre: Floats, block: Floats, labels: Ints, weights: Floats | None) -> Floats:
    """The sums of deviations from a centre, slots x classes x columns."""
    n_classes, width = centre.shape
    n_tiles = -(-width // TILE)
    padded = np.zeros((n_classes, n_tiles * TILE))
    padded[:, :width] = centre
    sums = np.zeros((n_classes, n_tiles, SLOTS, TILE))
    sums[:, :, CENTRE] = padded.reshape(n_classes, n_tiles, TILE)
    sums[:, :, LOW], sums[:, :, HIGH] = np.inf, -np.inf
    if width:
        _add_moments(block, labels, weights, np.zeros((n_classes, 5), np.int64), sums.reshape(-1))
    by_slot = sums.transpose(2, 0, 1, 3)[:_SPARE].reshape(_SPARE, n_classes, n_tiles * TILE)
    return np.ascontiguousarray(by_slot[:, :, :width])


@kernel
def write_residuals(
    block: Floats,
    order: Ints,
    labels: Ints,
    weights: Floats,
    mean: Floats,
    residue: Floats,
    out: Floats,
) -> None:
    """The rows in `order`, less their class's mean, times the root of their weight; blanks 0."""
    for position in range(order.shape[0]):
        later = order[min(position + 8, order.shape[0] - 1)]
        _prefetch_row(np.int64(block.ctypes.data) + 8 * block.shape[1] * later, block.shape[1])
        i = np.uint64(order[position])
        k, root = np.uint32(labels[i]), np.sqrt(weights[i])
        for j in range(block.shape[1]):
            deviation = block[i, j] - mean[k, j]
            deviation = deviation if deviation == deviation else residue[k, j]
            out[position, j] = root * (deviation - residue[k, j])
