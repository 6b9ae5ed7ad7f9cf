"""The loops behind each column's mean and scatter. Rows go by class, so sums stay in registers."""

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.kernels import lanes, tiles
from posteriori.kernels.compiler import inner, kernel_of
from posteriori.kernels.lanes import LANES

# The mean is CENTRE plus SHIFT. While rows are added, SHIFT and SCATTER are sums about the centre.
CENTRE, COUNT, SHIFT, SCATTER, LOW, HIGH, PRINTS, PRINT_SQUARES = range(8)
SLOTS = 8

_PAGE_CELLS, _RUN = 2**14, 64  # a page stays in the L2 cache, and a run of rows in L1
_PILOT_ROWS, _ATTEMPTS = 16, 4  # rows for each class


@inner
def _add_run(
    block: Floats,
    order: Ints,
    start: int,
    stop: int,
    ahead: int,
    weights: Floats,
    unweighted: bool,
    sums: Floats,
) -> int:
    """Adds the rows `order[start:stop]` to one class's sums, slots x columns.

    For each cell that it reads, it prefetches one of the next page, which starts at `ahead`.
    """
    width, step = block.shape[1], sums.shape[1]
    zero, blanks = lanes.spread(0.0), 0
    for j in range(0, width, LANES):
        later = ahead + start * width + j * (stop - start)  # as many cells on as it has read
        centre = lanes.load(sums, CENTRE * step + j)
        low, high = lanes.load(sums, LOW * step + j), lanes.load(sums, HIGH * step + j)
        count, drift, squares, prints, print_squares = zero, zero, zero, zero, zero
        if unweighted:  # weights of 1 and no blanks take half the work
            for r in range(start, stop):
                lanes.prefetch(block, later + (r - start) * LANES)
                x = tiles.cells(block, order[np.uint64(r)] * width + j)
                deviation, mark = x - centre, lanes.fingerprint(x)
                low, high = lanes.minimum(x, low), lanes.maximum(x, high)
                drift, squares = drift + deviation, squares + deviation * deviation
                prints, print_squares = prints + mark, print_squares + mark * mark
            count = lanes.spread(float(stop - start))
        if not unweighted or lanes.count_beyond(drift, np.inf):
            count, drift, squares, prints, print_squares = zero, zero, zero, zero, zero
            for r in range(start, stop):
                lanes.prefetch(block, later + (r - start) * LANES)
                row = order[np.uint64(r)]
                x = tiles.cells(block, row * width + j)
                weight = lanes.where_within(x, np.inf, weights[np.uint64(row)], 0.0)
                deviation = lanes.where_within(x, np.inf, x - centre, 0.0)
                mark = lanes.fingerprint(x)
                low, high = lanes.minimum(x, low), lanes.maximum(x, high)
                count, blanks = count + weight, blanks | lanes.count_beyond(x, np.inf)
                drift = drift + weight * deviation
                squares = squares + weight * deviation * deviation
                prints, print_squares = prints + weight * mark, print_squares + weight * mark * mark
        lanes.store(sums, LOW * step + j, low)
        lanes.store(sums, HIGH * step + j, high)
        tiles.add(sums, COUNT * step + j, count)
        tiles.add(sums, SHIFT * step + j, drift)
        tiles.add(sums, SCATTER * step + j, squares)
        tiles.add(sums, PRINTS * step + j, prints)
        tiles.add(sums, PRINT_SQUARES * step + j, print_squares)
    return blanks


@inner
def _add_pages(block: Floats, labels: Ints, weights: Floats, n_rows: int, sums: Floats) -> int:
    """Memory is read in order, and only the rows within a page are sorted by class."""
    n_classes, width, blanks = len(sums), block.shape[1], 0
    page_rows = max(min(_PAGE_CELLS // width, 1024), 4 * n_classes)
    order, starts = np.empty(page_rows, np.int64), np.empty(n_classes + 2, np.int64)
    for first in range(0, n_rows, page_rows):
        end, unweighted = min(first + page_rows, n_rows), weights[first] == 1
        for i in range(np.uint64(first), np.uint64(end)):
            unweighted &= weights[i] == 1
        tiles.order_by_class(labels, first, end, starts, order)
        for k in range(n_classes):
            for start in range(starts[k], starts[k + 1], _RUN):
                stop = min(start + _RUN, starts[k + 1])
                blanks |= _add_run(
                    block, order, start, stop, end * width, weights, unweighted, sums[k]
                )
    return blanks


def _fingerprints(block: Floats) -> Floats:
    """As `lanes.fingerprint` makes them."""
    halves = np.add(block, 0.0, order="C").view(np.uint32)
    marks = (halves[:, ::2] ^ halves[:, 1::2]) * np.uint32(0x9E3779B1) * 2.0**-32
    marks += 1
    return marks


def _write_moments_in_numpy(block: Floats, labels: Ints, weights: Floats, sums: Floats) -> int:
    n_classes, slots = len(sums), sums[..., : block.shape[1]].transpose(1, 0, 2)
    by_class, sizes = tiles.class_weights(labels, weights, n_classes), np.bincount(labels)
    (present,), ordered = sizes.nonzero(), block.take(labels.argsort(kind="stable"), axis=0)
    starts = (sizes.cumsum() - sizes)[present]
    slots[LOW], slots[HIGH] = np.inf, -np.inf
    slots[LOW, present] = np.fmin(np.fmin.reduceat(ordered, starts), np.inf)
    slots[HIGH, present] = np.fmax(np.fmax.reduceat(ordered, starts), -np.inf)

    is_blank = np.isnan(block)
    n_blank = int(np.count_nonzero(is_blank))

    def class_sums(cells: Floats) -> Floats:
        return by_class @ (np.where(is_blank, 0, cells) if n_blank else cells)

    counts = by_class @ ~is_blank if n_blank else by_class.sum(axis=1, keepdims=True)
    varies = slots[LOW] < slots[HIGH]
    centres = np.where(varies, class_sums(block) / counts, np.where(counts, slots[LOW], 0))
    deviations = np.subtract(block, centres.take(labels, axis=0), out=ordered)
    drifts = class_sums(deviations)
    shifts = np.where(varies, drifts / counts, 0)
    slots[CENTRE], slots[COUNT], slots[SHIFT] = centres, counts, shifts
    slots[SCATTER] = np.maximum(
        class_sums(np.square(deviations, out=deviations)) - drifts * shifts, 0
    )
    slots[PRINTS] = class_sums(marks := _fingerprints(block))
    slots[PRINT_SQUARES] = class_sums(np.square(marks, out=marks))
    return n_blank


@kernel_of(
    _write_moments_in_numpy, work=lambda block, _, __, sums: block.size + len(block) * len(sums)
)
def write_moments(block: Floats, labels: Ints, weights: Floats, sums: Floats) -> int:
    """Fills classes x slots x (columns + LANES), which start as 0. Returns 0 if no cell is blank.

    It sums deviations from the means of the first rows, and again if those prove far off.
    """
    (n_rows, width), n_classes, blanks = block.shape, len(sums), 0
    for attempt in range(_ATTEMPTS):
        for k in range(n_classes):
            for j in range(width):
                sums[k, CENTRE, j] += sums[k, SHIFT, j]
            for slot in range(1, SLOTS):
                for j in range(width):
                    sums[k, slot, j] = np.inf if slot == LOW else -np.inf if slot == HIGH else 0.0
        n_read = n_rows if attempt else min(n_rows, _PILOT_ROWS * n_classes)
        blanks, is_near = _add_pages(block, labels, weights, n_read, sums), attempt > 0
        for k in range(n_classes):
            class_sums = sums[k]
            for j in range(width):
                drift, squares = class_sums[SHIFT, j], class_sums[SCATTER, j]
                if class_sums[LOW, j] < class_sums[HIGH, j]:
                    class_sums[SHIFT, j] = drift / class_sums[COUNT, j]
                    class_sums[SCATTER, j] = max(squares - drift * class_sums[SHIFT, j], 0.0)
                    is_near &= squares <= 4 * class_sums[SCATTER, j]
                else:
                    class_sums[CENTRE, j] = class_sums[LOW, j] if class_sums[COUNT, j] else 0.0
                    class_sums[SHIFT, j] = class_sums[SCATTER, j] = 0.0
        if is_near:
            break
    return blanks
