"""The search for the cuts of one boosted table, on a sample of the rows.

A *cut* is (input, low, high), and asks whether a row's bin of that input lies in that range. Bin 0
holds the blanks. Cuts are chosen one after another, and each divides all the cells so far.

Three things make the search quick. Neighbouring bins are merged, in other places for each table.
A row's gradient and hessian are whole numbers in the two halves of one int64, so one addition
serves both. And only the smaller half of a cell is counted, as the other follows by subtraction.
"""

import numpy as np

from posteriori.arrays import Array, Bools, Floats, Ints
from posteriori.kernels import lanes
from posteriori.kernels.compiler import inner, kernel
from posteriori.kernels.lanes import LANES

LAST_BIN = 254
MERGED_BINS = 64  # at most, with that of the blanks

_HESSIAN, _GRADIENT = 0, 1  # the halves of a sum
_index = np.uint64  # spares Numba the test for a negative index


@inner
def _merge_bins(n_bins: int, phase: int, merged: Array) -> int:
    """Fills in the merged bin of each bin, and returns how many merged bins there are."""
    step = max(-(-n_bins // (MERGED_BINS - 2)), 1)
    current, filled, merged[0] = 1, phase % step, 0
    for b in range(1, n_bins + 1):
        merged[b], filled = current, filled + 1
        if filled == step:
            current, filled = current + 1, 0
    return merged[n_bins] + 1


@inner
def _copy_rows(bins: Array, rows: Array, tried: Ints, merged: Array, sample: Array) -> None:
    """Fills in rows x groups of `LANES` inputs. A group's merged bins are the bytes of one word."""
    cells = bins.reshape(-1)
    for group in range(sample.shape[1]):
        starts = tried[group * LANES :][:LANES] * bins.shape[1]
        merged_bins = merged[group * LANES :].reshape(-1)
        for i in range(len(rows)):
            word = _index(0)
            for lane in range(LANES):
                place = _index(256 * lane + cells[_index(starts[lane] + rows[i])])
                word |= _index(merged_bins[place]) << _index(8 * lane)
            sample[i, group] = word


@inner
def _byte(word: np.uint64, lane: int) -> np.uint64:
    return (word >> _index(8 * lane)) & _index(255)


@inner
def _pack(gradients: Floats, hessians: Floats, packed: Ints) -> float:
    """Scales them so that no sum of either passes 2 ** 30, and returns the scale."""
    total = 1e-30
    for i in range(len(packed)):
        total += abs(gradients[i]) + hessians[i]
    scale = 2.0**30 / total
    for i in range(len(packed)):
        packed[i] = (np.int64(gradients[i] * scale) << 32) + np.int64(hessians[i] * scale)
    return scale


@inner
def _count(sample: Array, packed: Ints, rows: Array, starts: Ints, histogram: Ints) -> None:
    """A histogram has a block for each group, which is merged bins x inputs."""
    histogram[:] = 0
    for i in range(len(rows)):
        row = rows[i]
        pair = packed[row]
        for group in range(len(starts) - 1):
            word, start = sample[row, group], _index(starts[group])
            for lane in range(LANES):
                histogram[start + _byte(word, lane) * _index(LANES) + _index(lane)] += pair


@inner
def _add_gains(
    histogram: Ints, first: int, start: int, stop: int, signs: Floats, ridge: float, gains: Floats
) -> None:
    """For one cell and group, the gain from a cut above each bin. Those before `first` go high."""
    gradient, hessian = lanes.spread(0.0), lanes.spread(ridge)
    for at in range(start, stop, LANES):
        gradient += lanes.load_halves(histogram, at, _GRADIENT)
        hessian += lanes.load_halves(histogram, at, _HESSIAN)
    uncut = gradient * gradient / hessian
    low_gradient, low_hessian = lanes.spread(0.0), lanes.spread(ridge)
    for at in range(start + first * LANES, stop, LANES):
        low_gradient += lanes.load_halves(histogram, at, _GRADIENT)
        low_hessian += lanes.load_halves(histogram, at, _HESSIAN)
        high_gradient, high_hessian = gradient - low_gradient, hessian + ridge - low_hessian
        low, high = low_gradient * high_hessian, high_gradient * low_hessian
        gain = (low_gradient * low + high_gradient * high) / (low_hessian * high_hessian) - uncut
        wrong_way = lanes.minimum(lanes.load(signs, at) * (high - low), 0.0)
        gain = lanes.where_within(wrong_way, 0.0, gain, 0.0)
        lanes.store(gains, at, lanes.load(gains, at) + gain)


@inner
def _divide(sample: Array, j: int, low: int, high: int, rows: Array, spare: Array) -> int:
    """Moves the rows that are outside a range of merged bins to the front, and counts them."""
    n_outside = n_inside = np.int64(0)
    for i in range(len(rows)):
        row = rows[i]
        merged_bin = _byte(sample[row, _index(j // LANES)], j % LANES)
        is_inside = np.int64(merged_bin - _index(low) <= _index(high - low))
        rows[_index(n_outside)] = spare[_index(n_inside)] = row
        n_outside, n_inside = n_outside + 1 - is_inside, n_inside + is_inside
    for i in range(n_inside):
        rows[_index(n_outside + i)] = spare[i]
    return int(n_outside)


@kernel
def choose_cuts(
    bins: Array,
    n_bins: Ints,
    has_blanks: Bools,
    directions: Array,
    rows: Array,
    gradients: Floats,
    hessians: Floats,
    tried: Ints,
    phases: Ints,
    ridge: float,
    histograms: Ints,
    cuts: Ints,
) -> None:
    """Fills in the cuts, each with the greatest gain in a Newton step after those before it.

    `bins` is inputs x all rows. `directions` is inputs x bins: the sign that a step above that bin
    must have, or 0. `tried` lists a multiple of `LANES` inputs, and `phases` a random number for
    each. `histograms` is room for `MERGED_BINS` sums for each of them, in half of the cells.
    """
    n_tried, n_cells = len(tried), 1 << len(cuts)
    merged, n_merged = np.empty((n_tried, 256), np.uint8), np.empty(n_tried, np.int64)
    starts = np.zeros(n_tried // LANES + 1, np.int64)
    blank_sides = np.ones(n_tried // LANES, np.int64)  # 2 in a group that has blanks
    signs = np.zeros(n_tried * MERGED_BINS)
    for j in range(n_tried):
        group = j // LANES
        n_merged[j] = _merge_bins(n_bins[tried[j]], phases[j], merged[j])
        starts[group + 1] = max(starts[group + 1], starts[group] + n_merged[j] * LANES)
        blank_sides[group] = max(blank_sides[group], 1 + has_blanks[tried[j]])
        for b in range(1, n_bins[tried[j]] + 1):
            signs[starts[group] + merged[j, b] * LANES + j % LANES] = directions[tried[j], b]
    size = starts[-1]

    sample = np.empty((len(rows), n_tried // LANES), np.uint64)
    packed = np.empty(len(rows), np.int64)
    _copy_rows(bins, rows, tried, merged, sample)
    ridge *= _pack(gradients, hessians, packed)

    # The rows of cell c are order[firsts[c]:stops[c]]. Cut d sends some of them to c + 2 ** d.
    order, spare = np.empty(len(rows), np.uint32), np.empty(len(rows), np.uint32)
    for i in range(len(rows)):
        order[i] = i
    firsts, stops = np.zeros(n_cells, np.int64), np.zeros(n_cells, np.int64)
    stops[0], gains = len(rows), np.empty((2, size))
    for d in range(len(cuts)):
        gains[:], half = 0, (1 << d) >> 1
        for old in range(max(half, 1)):
            new = old + half
            smaller = old if stops[old] - firsts[old] < stops[new] - firsts[new] else new
            of_old, of_new = histograms[old * size :][:size], histograms[new * size :][:size]
            if d > 1 and stops[old] == firsts[old] and stops[new] == firsts[new]:
                continue
            _count(sample, packed, order[firsts[smaller] : stops[smaller]], starts, of_new)
            if smaller != new:
                for at in range(size):
                    of_old[at], of_new[at] = of_new[at], of_old[at] - of_new[at]
            elif d:
                for at in range(size):
                    of_old[at] -= of_new[at]
            for cell in range(old, new + 1, max(half, 1)):
                for group in range(len(blank_sides) if stops[cell] - firsts[cell] > 1 else 0):
                    start, stop, of_cell = (
                        starts[group],
                        starts[group + 1],
                        histograms[cell * size :],
                    )
                    for side in range(blank_sides[group]):
                        _add_gains(of_cell, side, start, stop, signs, ridge, gains[side])

        best_gain, best, top, blanks_go_high = 0.0, -1, 0, 0
        for j in range(n_tried):
            has_blank = np.int64(has_blanks[tried[j]])
            for side in range(1 + has_blank):
                for b in range(1 - has_blank + side, n_merged[j] - 1):
                    gain = gains[side, starts[j // LANES] + b * LANES + j % LANES]
                    if gain > best_gain:
                        best_gain, best, top, blanks_go_high = gain, j, b, side
        if best < 0:  # nothing gains, so the remaining cuts take no rows
            for rest in range(d, len(cuts)):
                cuts[rest, 0] = cuts[0, 0] if d else tried[0]
                cuts[rest, 1] = cuts[rest, 2] = LAST_BIN
            return

        last_low_bin = 0
        for b in range(1, n_bins[tried[best]] + 1):
            last_low_bin += merged[best, b] <= top
        cuts[d, 0] = tried[best]
        cuts[d, 1], cuts[d, 2] = (
            (1, last_low_bin) if blanks_go_high else (last_low_bin + 1, LAST_BIN)
        )
        low, high = (1, top) if blanks_go_high else (top + 1, LAST_BIN)
        for cell in range(1 << d if d + 1 < len(cuts) else 0):
            of_cell_rows = order[firsts[cell] : stops[cell]]
            middle = firsts[cell] + _divide(sample, best, low, high, of_cell_rows, spare)
            firsts[cell + (1 << d)], stops[cell + (1 << d)] = middle, stops[cell]
            stops[cell] = middle
