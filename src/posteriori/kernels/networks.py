"""Loops that score rows under a product of tables.

Table f holds a line of `logs` for each combination of the states of `members[f]`, at `offsets[f]`
plus the sum of those states times `strides[f]`. A stride of 0 pads the list.
"""

import math
from typing import Any

import numpy as np

from posteriori.arrays import Bools, Floats, Ints
from posteriori.kernels import tiles
from posteriori.kernels.compiler import exact_inner, exact_kernel

_WIDEST = 64  # columns in one step; so many are past any cap


def _work_of_tables(
    states: Ints, members: Ints, strides: Ints, offsets: Ints, logs: Floats, *_: Any
) -> int:
    return len(states) * (members.size + len(offsets) * logs.shape[1])


def _add_table_terms_in_numpy(
    states: Ints,
    members: Ints,
    strides: Ints,
    offsets: Ints,
    logs: Floats,
    scores: Floats,
    has_blanks: Bools,
) -> None:
    of_members = states[:, members]  # rows x tables x members
    has_blanks[:] = (of_members < 0).any(axis=(1, 2))
    lines = offsets + np.einsum("ifa,fa->if", of_members[~has_blanks], strides)
    scores[~has_blanks] += tiles.sum_lines_in_numpy(logs, lines)


@exact_kernel(_add_table_terms_in_numpy, work=_work_of_tables)
def add_table_terms(
    states: Ints,
    members: Ints,
    strides: Ints,
    offsets: Ints,
    logs: Floats,
    scores: Floats,
    has_blanks: Bools,
) -> None:
    """Adds each table's line to the complete rows, and marks the others in `has_blanks`."""
    lines = np.empty(len(offsets), np.int64)
    for i in range(states.shape[0]):
        signs = 0
        for f in range(len(offsets)):
            line = offsets[f]
            for a in range(members.shape[1]):
                state = states[i, np.uint32(members[f, a])]
                signs |= state
                line += state * strides[f, a]
            lines[f] = line
        has_blanks[i] = signs < 0
        if signs >= 0:
            tiles.add_lines(logs, lines, None, 0, len(lines), scores, i)


@exact_inner
def _log_sum(terms: Floats, n_terms: int, k: int) -> float:
    top = -np.inf
    for s in range(n_terms):
        top = max(top, terms[s, k])
    if top == -np.inf:
        return top
    total = 0.0
    for s in range(n_terms):
        total += math.exp(terms[s, k] - top)  # NumPy's own would round differently in Python
    return top + math.log(total)


def _work_of_elimination(
    states: Ints, rows: Ints, members: Ints, strides: Ints, offsets: Ints, logs: Floats, *_: Any
) -> int:
    """At most, in a tree: a row visits each table, and a blank every cell of about one."""
    n_blanks = np.count_nonzero(states[rows] < 0)
    return len(rows) * members.size + n_blanks * logs.size // states.shape[1]


@exact_kernel(work=_work_of_elimination)
def eliminate(
    states: Ints,
    rows: Ints,
    members: Ints,
    strides: Ints,
    offsets: Ints,
    logs: Floats,
    children: Ints,
    firsts: Ints,
    order: Ints,
    cap: float,
    scores: Floats,
) -> int:
    """Adds the log of the tables' product, summed over each row's blanks, to the scores of `rows`.

    Tables come with children before their parents. Blanks are summed out in `order`: the factors
    that hold one wait in its bucket, and their sum over it is a new factor for a later bucket. In
    a tree that is a message to the next column. Returns the first row that takes more than `cap`
    terms, or -1.
    """
    n_tables, width, n_classes = len(offsets), states.shape[1], logs.shape[1]
    n_factors = n_tables + width
    ranks, sizes, largest = np.empty(width, np.int64), np.empty(width, np.int64), 1
    for v in range(width):
        ranks[order[v]], sizes[v] = v, firsts[v + 1] - firsts[v]
        largest = max(largest, sizes[v])
    scopes = np.empty((n_factors, _WIDEST), np.int64)  # each factor's blank columns
    steps = np.empty((n_factors, _WIDEST), np.int64)  # and their strides
    lengths, bases = np.empty(n_factors, np.int64), np.empty(n_factors, np.int64)
    heads, links = np.empty(width, np.int64), np.empty(n_factors, np.int64)
    needed, shifts = np.empty(width, np.bool_), np.zeros(width, np.int64)
    terms, work = np.empty((largest, n_classes)), np.empty((256, n_classes))

    for i in rows:
        for v in range(width):
            heads[v], needed[v] = -1, states[i, v] >= 0
        for f in range(n_tables):
            if children[f] >= 0 and not needed[children[f]]:
                continue  # nothing below this blank is filled, so its table sums to 1
            base, length, first = offsets[f], 0, width
            for a in range(members.shape[1]):
                v = members[f, a]
                base += max(states[i, v], firsts[v]) * strides[f, a]
                if strides[f, a] and states[i, v] < 0 and sizes[v] > 1:
                    scopes[f, length], steps[f, length], needed[v] = v, strides[f, a], True
                    length, first = length + 1, min(first, ranks[v])
            if length:
                lengths[f], bases[f], links[f], heads[first] = length, base, heads[first], f
            else:
                for k in range(n_classes):
                    scores[i, k] += logs[base, k]

        new, used, cost = n_tables, 0, 0.0
        for rank in range(width):
            if heads[rank] < 0:
                continue
            v, f = order[rank], heads[rank]
            length, n_cells, first = 0, 1, width
            while f >= 0:
                for a in range(lengths[f]):
                    u, is_new = scopes[f, a], scopes[f, a] != v
                    for b in range(length):
                        is_new &= scopes[new, b] != u
                    if is_new:
                        scopes[new, length], steps[new, length] = u, n_cells
                        length, n_cells = length + 1, n_cells * sizes[u]
                        first = min(first, ranks[u])
                        if n_cells > cap:
                            return i
                f = links[f]
            cost += float(n_cells) * sizes[v] * n_classes
            if cost > cap:
                return i
            if used + n_cells > len(work):
                larger = np.empty((2 * (used + n_cells), n_classes))
                for cell in range(used):
                    for k in range(n_classes):
                        larger[cell, k] = work[cell, k]
                work = larger

            for cell in range(used, used + n_cells):
                for s in range(sizes[v]):
                    for k in range(n_classes):
                        terms[s, k] = 0.0
                f = heads[rank]
                while f >= 0:
                    base, step = bases[f], 0
                    for a in range(lengths[f]):
                        base += shifts[scopes[f, a]] * steps[f, a]
                        step += steps[f, a] * (scopes[f, a] == v)
                    for s in range(sizes[v]):
                        line = base + s * step
                        for k in range(n_classes):
                            terms[s, k] += logs[line, k] if f < n_tables else work[line, k]
                    f = links[f]
                for k in range(n_classes):
                    work[cell, k] = _log_sum(terms, sizes[v], k)
                for a in range(length):  # counts through the new factor's cells, and back to zero
                    u = scopes[new, a]
                    shifts[u] = shifts[u] + 1 if shifts[u] + 1 < sizes[u] else 0
                    if shifts[u]:
                        break

            if length:
                lengths[new], bases[new], links[new], heads[first] = length, used, heads[first], new
                new, used = new + 1, used + n_cells
            else:
                for k in range(n_classes):
                    scores[i, k] += work[used, k]
    return -1


@exact_kernel(work=lambda arcs, _: len(arcs) ** 3)
def mark_detours(arcs: Bools, detours: Bools) -> None:
    """Marks where a path of two or more arcs leads from one node to another, as Warshall does."""
    n_nodes = arcs.shape[0]
    for via in range(n_nodes):
        for a in range(n_nodes):
            if arcs[a, via] | detours[a, via]:
                for b in range(n_nodes):
                    detours[a, b] |= arcs[via, b] | detours[via, b]
