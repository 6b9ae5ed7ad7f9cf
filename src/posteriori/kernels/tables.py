"""Sums of small tables: their scores, and how those are shared among the columns.

`bins` is inputs x rows. `cuts` is tables x depth x (input, low, high), and bit d of a row's cell is
set if its bin lies in the range of cut d. `values` is tables x cells x outputs, and `shares`,
tables x cells, has the share of the training rows in each cell. Both are in whole units.

A cut that reads an `UNKNOWN` bin is averaged out: the row takes those bits from each training row
in turn, and keeps its others. The cuts that are averaged out form a *mask*.
"""

import numpy as np

from posteriori.arrays import Array, Bools, Floats, Ints
from posteriori.kernels.compiler import exact_inner, exact_kernel, inner, kernel

UNKNOWN = 255
SHARE_UNITS = 2**15  # in all of a table's cells

_TILE = 2048  # rows


@exact_inner
def _find_cells(bins: Array, cuts: Ints, start: int, cells: Array) -> None:
    cells[:] = 0
    for d in range(len(cuts)):
        column, bit = bins[cuts[d, 0], start:], np.uint8(1 << d)
        low, width = np.uint8(cuts[d, 1]), np.uint8(cuts[d, 2] - cuts[d, 1])
        for i in range(len(cells)):
            cells[i] |= bit if np.uint8(column[i] - low) <= width else np.uint8(0)


@exact_inner
def _find_masks(bins: Array, cuts: Ints, start: int, masks: Array) -> None:
    masks[:] = 0
    for d in range(len(cuts)):
        column, bit = bins[cuts[d, 0], start:], np.uint8(1 << d)
        for i in range(len(masks)):
            masks[i] |= bit if column[i] == UNKNOWN else np.uint8(0)


@exact_inner
def _sum_out(shares: Array, mask: int, margin: Floats) -> None:
    """The share of the training rows that have each pattern of bits within the mask."""
    margin[:] = 0
    for cell in range(len(shares)):
        margin[cell & mask] += shares[cell] / SHARE_UNITS


@exact_inner
def _average(values: Array, cell: int, mask: int, margin: Floats, k: int) -> float:
    known, pattern = np.int64(cell) & ~np.int64(mask), np.int64(mask)
    total = margin[0] * values[known, k]
    while pattern:
        total += margin[pattern] * values[known | pattern, k]
        pattern = (pattern - 1) & mask
    return total


@kernel
def find_cells(bins: Array, cuts: Ints, start: int, stop: int, cells: Array) -> None:
    """The cell of each of these rows in one table."""
    _find_cells(bins, cuts, start, cells[start:stop])


def _add_tables_in_numpy(
    bins: Array, has_unknown: Bools, cuts: Ints, values: Array, shares: Array, scores: Floats
) -> None:
    """All terms are short enough to add up exactly, so their order changes no bit.

    It looks for unknown bins in every input. `has_unknown` only saves the compiled loop that time.
    """
    cells, masks = np.zeros((2, len(cuts), bins.shape[1]), np.uint8)
    for d, (inputs, lows, highs) in enumerate(cuts.transpose(1, 2, 0)):
        read, bit = bins[inputs], np.uint8(1 << d)
        lows, highs = lows.astype(np.uint8)[:, None], highs.astype(np.uint8)[:, None]
        cells |= ((read >= lows) & (read <= highs)) * bit
        masks |= (read == UNKNOWN) * bit
    lines = cells + values.shape[1] * np.arange(len(cuts))[:, None]
    terms = values.reshape(-1, values.shape[2]).take(lines, axis=0)
    tables, rows = masks.nonzero()
    terms[tables, rows] = 0
    scores += terms.sum(axis=0).T

    cell, mask = cells[tables, rows], masks[tables, rows]
    averages = np.zeros((len(rows), values.shape[2]))
    for donor in range(values.shape[1] if len(rows) else 0):
        mixed = (cell & ~mask) | (donor & mask)
        averages += shares[tables, donor, None].astype(float) * values[tables, mixed]
    np.add.at(scores.T, rows, averages / SHARE_UNITS)


def _work_of_tables(bins: Array, has_unknown: Bools, cuts: Ints, values: Array, *_: Array) -> int:
    n_tables, n_cells, n_outputs = values.shape
    n_unknown = np.count_nonzero(bins == UNKNOWN, axis=1)[cuts[:, :, 0]].sum()
    return (n_tables * bins.shape[1] + int(n_unknown) * n_cells) * n_outputs // 2


@exact_kernel(_add_tables_in_numpy, work=_work_of_tables)
def add_tables(
    bins: Array, has_unknown: Bools, cuts: Ints, values: Array, shares: Array, scores: Floats
) -> None:
    """Adds to outputs x rows. `has_unknown` must mark each input that has an unknown bin."""
    n_cells = values.shape[1]
    margins, table_of_margin = np.empty((n_cells, n_cells)), np.full(n_cells, -1)
    line = np.empty(n_cells)
    for start in range(0, bins.shape[1], _TILE):
        n_rows = min(_TILE, bins.shape[1] - start)
        cells, masks = np.empty(n_rows, np.uint8), np.empty(n_rows, np.uint8)
        for t in range(len(cuts)):
            table, reads_unknown = values[t], False
            _find_cells(bins, cuts[t], start, cells)
            for k in range(len(scores)):
                of_output = scores[k, start:]
                if n_rows < n_cells:
                    for i in range(n_rows):
                        of_output[i] += table[cells[i], k]
                    continue
                for cell in range(n_cells):
                    line[cell] = table[cell, k]
                for i in range(n_rows):
                    of_output[i] += line[cells[i]]
            for d in range(cuts.shape[1]):
                reads_unknown |= has_unknown[cuts[t, d, 0]]
            if not reads_unknown:
                continue
            _find_masks(bins, cuts[t], start, masks)
            for i in range(n_rows):
                cell, mask = int(cells[i]), int(masks[i])
                if mask and table_of_margin[mask] != t:
                    table_of_margin[mask] = t
                    _sum_out(shares[t], mask, margins[mask])
                for k in range(len(scores) if mask else 0):
                    scores[k, start + i] += (
                        _average(table, cell, mask, margins[mask], k) - table[cell, k]
                    )


@inner
def _list_players(cuts: Ints, owners: Ints, players: Ints, masks: Ints) -> int:
    """Lists the owners of a table's inputs, each with the mask of its cuts, and counts them."""
    n_players = 0
    for d in range(len(cuts)):
        for side in range(owners.shape[1]):
            owner, place = owners[cuts[d, 0], side], 0
            while place < n_players and players[place] != owner:
                place += 1
            if place == n_players:
                players[place], masks[place], n_players = owner, 0, n_players + 1
            masks[place] |= 1 << d
    return n_players


@kernel
def add_shapley_values(
    bins: Array, owners: Ints, cuts: Ints, values: Array, shares: Array, contributions: Floats
) -> None:
    """Adds to rows x columns x outputs. `owners` is inputs x the columns that each one reads.

    A set of columns is worth the table's value with all cuts averaged out that read any other. That
    is a sum of dividends (Harsanyi, 1963), one for each set of cuts, and Shapley's value gives all
    the columns that those cuts read an equal part of it.
    """
    n_rows, n_cells, n_outputs = bins.shape[1], values.shape[1], values.shape[2]
    cells, masks = np.empty(n_rows, np.uint8), np.empty(n_rows, np.uint8)
    players, cuts_of = np.empty((2, owners.shape[1] * cuts.shape[1]), np.int64)
    margins, dividends = np.empty((n_cells, n_cells)), np.empty(n_cells)
    portions = np.empty((len(players), n_cells))  # of the dividend of each set of cuts
    # Rows of the same cell and mask get the same, so the last one that was worked out is kept.
    kept, kept_mask = np.empty((n_cells, len(players), n_outputs)), np.empty(n_cells, np.int64)
    for t in range(len(cuts)):
        n_players, kept_mask[:] = _list_players(cuts[t], owners, players, cuts_of), -1
        for subset in range(n_cells):
            _sum_out(shares[t], subset, margins[subset])
            n_readers = 0
            for p in range(n_players):
                n_readers += (cuts_of[p] & subset) != 0
            for p in range(n_players):
                portions[p, subset] = 1 / n_readers if cuts_of[p] & subset else 0
        _find_cells(bins, cuts[t], 0, cells)
        _find_masks(bins, cuts[t], 0, masks)
        for i in range(n_rows):
            cell, unknown = int(cells[i]), int(masks[i])
            for k in range(n_outputs if kept_mask[cell] != unknown else 0):
                for subset in range(n_cells):
                    mask = unknown | (n_cells - 1 - subset)
                    dividends[subset] = _average(values[t], cell, mask, margins[mask], k)
                for d in range(cuts.shape[1]):
                    for subset in range(n_cells):
                        if subset & (1 << d):
                            dividends[subset] -= dividends[subset ^ (1 << d)]
                for p in range(n_players):
                    total = 0.0
                    for subset in range(n_cells):
                        total += portions[p, subset] * dividends[subset]
                    kept[cell, p, k] = total
            kept_mask[cell] = unknown
            for p in range(n_players):
                for k in range(n_outputs):
                    contributions[i, players[p], k] += kept[cell, p, k]


@kernel
def add_swaps(bins: Array, owners: Ints, cuts: Ints, values: Array, changes: Floats) -> None:
    """Adds to owners x outputs x rows what is lost if a row takes the next one's bins of an owner.

    The last row of `bins` only gives, so `changes` has one row fewer.
    """
    cells, line = np.empty(bins.shape[1], np.uint8), np.empty(values.shape[1], np.float32)
    players, cuts_of = np.empty((2, owners.shape[1] * cuts.shape[1]), np.int64)
    for t in range(len(cuts)):
        _find_cells(bins, cuts[t], 0, cells)
        n_players, donors = _list_players(cuts[t], owners, players, cuts_of), cells[1:]
        for k in range(values.shape[2]):
            for cell in range(len(line)):
                line[cell] = values[t, cell, k]
            for p in range(n_players):
                of_player, mask = changes[players[p], k], np.uint8(cuts_of[p])
                for i in range(len(of_player)):
                    swapped = np.uint8(cells[i] ^ ((cells[i] ^ donors[i]) & mask))
                    of_player[i] += line[cells[i]] - line[swapped]
