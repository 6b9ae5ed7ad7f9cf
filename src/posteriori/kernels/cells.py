"""Loops that check cells and turn them into codes."""

import numpy as np

from posteriori.arrays import Array, Bools, Floats, Ints
from posteriori.kernels.compiler import exact_kernel, inner

_TILE, _FEW_BINS = 128, 128
LARGEST = 1e140  # sums of weighted squares of such numbers still fit in a float
SMALL = 256  # whole numbers below this index a table, which beats sorting or hashing them


def _count_blank_and_outside_in_numpy(values: Floats, low: float, high: float) -> tuple[int, int]:
    n_blank = int(np.count_nonzero(np.isnan(values)))
    return n_blank, int(np.count_nonzero((values < low) | (values > high)))


@exact_kernel(_count_blank_and_outside_in_numpy)
def count_blank_and_outside(values: Floats, low: float, high: float) -> tuple[int, int]:
    """How many values are blank, and how many lie outside [low, high]."""
    n_blank = 0
    n_inside = 0
    for i in range(values.shape[0]):
        x = values[i]
        n_blank += x != x
        n_inside += (x >= low) & (x <= high)
    return n_blank, values.shape[0] - n_blank - n_inside


def _count_outside_in_numpy(indices: Ints, size: int) -> int:
    return int(np.count_nonzero((indices < 0) | (indices >= size)))


@exact_kernel(_count_outside_in_numpy)
def count_outside(indices: Ints, size: int) -> int:
    """How many indices are no position in an axis of this size."""
    n_outside = 0
    for i in range(indices.shape[0]):
        n_outside += (indices[i] < 0) | (indices[i] >= size)
    return n_outside


@inner
def _small_whole(x: float) -> np.uint64:
    """The value itself if it is small and whole, and otherwise `SMALL` or more."""
    if isinstance(x, int):
        return np.uint64(x)
    whole = np.int32(x if (x >= 0) & (x < SMALL) else 0)
    return np.uint64(whole if whole == x else SMALL)


def _mark_small_in_numpy(values: Array, seen: Bools) -> None:
    cells = values.reshape(-1, len(seen))
    wholes = cells.astype(np.uint8)  # which differ from the cells that are not small and whole
    starts = (SMALL + 1) * np.arange(len(seen))
    places = starts + np.where(wholes == cells, wholes.astype(int), SMALL)
    seen.reshape(-1)[places[cells == cells]] = True


@exact_kernel(_mark_small_in_numpy)
def mark_small(values: Array, seen: Bools) -> None:
    """Marks `seen[j, v]` for each small whole value v of column j, and `seen[j, SMALL]` for others.

    `values` holds the cells row after row. They set bits, in a pass for each 64 values in use.
    """
    width, none, one = len(seen), np.uint64(0), np.uint64(1)
    period = width * (_TILE // width + 1)  # several rows of a narrow table fill the vectors
    bits, used = np.empty(period, np.uint64), none
    for low in range(0, SMALL, 64):
        for j in range(period):
            bits[j] = 0
        for first in range(0, len(values), period):
            for j in range(np.uint64(min(period, len(values) - first))):
                x = values[np.uint64(first) + j]
                offset = _small_whole(x) - np.uint64(low)
                bits[j] |= one << offset if offset < np.uint64(64) else none
                used |= _small_whole(x) if x == x else none
        for j in range(period):
            for bit in range(64):
                if not bits[j] >> np.uint64(bit):
                    break
                seen[j % width, low + bit] |= ((bits[j] >> np.uint64(bit)) & one) > 0
        if used < low + 64:
            break
    if used >= SMALL:
        for i in range(len(values)):
            if _small_whole(values[i]) >= SMALL and values[i] == values[i]:
                seen[i % width, SMALL] = True


def _look_up_small_in_numpy(values: Array, table: Ints, codes: Ints) -> None:
    is_filled, columns = values == values, np.arange(len(values)) % len(table)
    codes[:] = np.where(is_filled, table[columns, np.where(is_filled, values, 0).astype(int)], -1)


@exact_kernel(_look_up_small_in_numpy)
def look_up_small(values: Array, table: Ints, codes: Ints) -> None:
    """`table[j, v]` for each value v of column j, and -1 for a blank. The rest are all small."""
    entries, start = table.reshape(-1), 0
    for i in range(values.shape[0]):
        x = values[i]
        codes[i] = entries[np.uint64(start + np.int64(x))] if x == x else -1
        start += SMALL
        if start == entries.shape[0]:
            start = 0


def _shift_small_in_numpy(values: Array, table: Ints, codes: Ints) -> None:
    shifted = (values.reshape(-1, len(table)) + table).reshape(-1)
    codes[:] = np.where(values == values, shifted, -1)


@exact_kernel(_shift_small_in_numpy)
def shift_small(values: Array, table: Ints, codes: Ints) -> None:
    """`look_up_small` in vector code, where a column's codes are its values plus `table[j]`."""
    period = len(table) * (_TILE // len(table) + 1)
    shifts = np.empty(period, np.int32)
    for j in range(period):
        shifts[j] = table[j % len(table)]
    for first in range(0, len(values), period):
        for j in range(np.uint64(min(period, len(values) - first))):
            x = values[np.uint64(first) + j]
            codes[np.uint64(first) + j] = np.int32(x) + shifts[j] if x == x else -1


def _look_up_columns_in_numpy(
    columns: Ints, entries: Ints, starts: Ints, places: Ints, codes: Ints
) -> None:
    codes[:, places] = entries[columns.T + starts]


@exact_kernel(_look_up_columns_in_numpy)
def look_up_columns(columns: Ints, entries: Ints, starts: Ints, places: Ints, codes: Ints) -> None:
    """From values that lie column after column to their codes, row after row.

    The value v of column j has the code `entries[starts[j] + v]`, which goes to column `places[j]`.
    That holds for a blank too, where v is -1.
    """
    for i in range(columns.shape[1]):
        for j in range(columns.shape[0]):
            codes[i, np.uint32(places[j])] = entries[np.uint64(starts[j] + columns[j, i])]


def _count_occurrences_in_numpy(codes: Ints, counts: Ints) -> None:
    counts += np.bincount(codes + 1, minlength=len(counts))


@exact_kernel(_count_occurrences_in_numpy)
def count_occurrences(codes: Ints, counts: Ints) -> None:
    """`counts` has a place for -1, and then one for each code."""
    for code in codes:
        counts[np.uint32(code + 1)] += 1


def _renumber_in_numpy(codes: Ints, numbers: Ints, firsts: Ints) -> int:
    places = np.sort(np.unique(codes, return_index=True)[1])
    firsts[: len(places)], numbers[codes[places] + 1] = places, np.arange(len(places))
    codes[:] = numbers[codes + 1]
    return len(places)


@exact_kernel(_renumber_in_numpy)
def renumber(codes: Ints, numbers: Ints, firsts: Ints) -> int:
    """Numbers codes of -1 or more as they first appear, in place, and notes where.

    `numbers` is all -1, with a place for each code. Returns how many there are.
    """
    n_distinct = 0
    for i in range(len(codes)):
        slot = np.uint32(codes[i] + 1)
        if numbers[slot] < 0:
            numbers[slot], firsts[n_distinct] = n_distinct, i
            n_distinct += 1
        codes[i] = numbers[slot]
    return n_distinct


@exact_kernel(work=lambda indptr, indices, *_: len(indptr) + len(indices))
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


def _find_bins_in_numpy(block: Floats, edges: Floats, firsts: Ints, states: Ints) -> None:
    # Complex numbers sort by their real part first, so one search serves all columns.
    columns, firsts = np.arange(block.shape[1]), firsts[: block.shape[1] + 1]
    edges = edges[firsts[0] : firsts[-1]]
    sorted_edges, cells = np.empty(len(edges), complex), np.empty(block.shape, complex)
    sorted_edges.real, sorted_edges.imag = np.repeat(columns, np.diff(firsts)), edges
    cells.real, cells.imag = columns, block
    bins = np.searchsorted(sorted_edges, cells, "right") + (firsts[0] - 1)
    states[:] = np.where((block == block) & (bins >= firsts[:-1]), bins, -1)


@exact_kernel(_find_bins_in_numpy, work=lambda block, edges, *_: block.size + len(edges))
def find_bins(block: Floats, edges: Floats, firsts: Ints, states: Ints) -> None:
    """The bin of each cell, counted on from `firsts[j]` in column j, and -1 for a blank.

    `edges` holds the lower edge of every bin. A column without bins is blank throughout.
    """
    tile, below = np.empty(_TILE), np.empty(_TILE, np.int64)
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
                    n_bins = firsts[j + 1] - firsts[j]
                    while n_bins > 1:
                        middle = edges[firsts[j] + below[t] + (n_bins >> 1)]
                        below[t] += (n_bins >> 1) * (middle <= tile[t])
                        n_bins -= n_bins >> 1
                    below[t] += tile[t] == tile[t]
            for t in range(n_rows):
                states[start + t, j] = firsts[j] + below[t] - 1 if below[t] else -1
