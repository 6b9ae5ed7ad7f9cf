"""Loops that check cells and turn them into codes."""

import numpy as np

from posteriori.arrays import Array, Bools, Floats, Ints
from posteriori.kernels.compiler import kernel

_TILE, _FEW_BINS = 128, 128
SMALL = 256  # whole numbers below this index a table, which beats sorting or hashing them


@kernel
def survey(values: Floats, low: float, high: float) -> tuple[int, int]:
    """How many values are blank, and how many lie outside [low, high]."""
    blank = 0
    inside = 0
    for i in range(values.shape[0]):
        x = values[i]
        blank += x != x
        inside += (x >= low) & (x <= high)
    return blank, values.shape[0] - blank - inside


@kernel
def count_outside(indices: Ints, size: int) -> int:
    """How many indices are no position in an axis of this size."""
    outside = 0
    for i in range(indices.shape[0]):
        outside += (indices[i] < 0) | (indices[i] >= size)
    return outside


@kernel
def mark_small(values: Array, seen: Bools) -> None:
    """Marks `seen[j, v]` for each small whole value v of column j, and `seen[j, SMALL]` for others.

    `values` holds the cells row after row, so that a table of one column is no slower.
    """
    marks, start = seen.reshape(-1), 0
    for i in range(values.shape[0]):
        x = values[i]
        if x >= 0 and x < SMALL and np.int64(x) == x:
            marks[np.uint64(start + np.int64(x))] = True
        elif x == x:
            marks[start + SMALL] = True
        start += SMALL + 1
        if start == marks.shape[0]:
            start = 0


@kernel
def look_up_small(values: Array, table: Ints, codes: Ints) -> None:
    """`table[j, v]` for each value v of column j, and -1 for a blank. The rest are all small."""
    entries, start = table.reshape(-1), 0
    for i in range(values.shape[0]):
        x = values[i]
        codes[i] = entries[np.uint64(start + np.int64(x))] if x == x else -1
        start += SMALL
        if start == entries.shape[0]:
            start = 0


@kernel
def mark_presence(indptr: Ints, indices: Ints, data: Floats, last_row: Ints, out: Floats) -> None:
    """1 for each positive sparse entry, counting once a cell that is stored twice; blanks stay."""
    for i in range(indptr.shape[0] - 1):
        for e in range(indptr[i], indptr[i + 1]):
            j = np.uint32(indices[e])
            if data[e] == 0 or last_row[j] == i:
                out[e] = 0.0
            else:
                last_row[j] = i
                out[e] = 1.0 if data[e] > 0 else data[e]


@kernel
def find_bins(block: Floats, edges: Floats, firsts: Ints, states: Ints) -> None:
    """The bin of each cell, counted on from `firsts[j]` in column j, and -1 for a blank.

    `edges` holds the lower edge of every bin. A column without bins is blank throughout.
    """
    tile, below = np.zeros(_TILE), np.zeros(_TILE, np.int64)
    for start in range(0, block.shape[0], _TILE):
        n_rows = min(_TILE, block.shape[0] - start)
        for j in range(block.shape[1]):
            for t in range(n_rows):
                tile[t], below[t] = block[start + t, j], 0
            if firsts[j + 1] - firsts[j] <= _FEW_BINS:  # counting has no branch to mispredict
                for e in range(firsts[j], firsts[j + 1]):
                    edge = edges[e]
                    for t in range(n_rows):
                        below[t] += edge <= tile[t]
            else:
                for t in range(n_rows):
                    size = firsts[j + 1] - firsts[j]
                    while size > 1:
                        below[t] += (size >> 1) * (
                            edges[firsts[j] + below[t] + (size >> 1)] <= tile[t]
                        )
                        size -= size >> 1
                    below[t] += tile[t] == tile[t]
            for t in range(n_rows):
                states[start + t, j] = firsts[j] + below[t] - 1 if below[t] else -1
