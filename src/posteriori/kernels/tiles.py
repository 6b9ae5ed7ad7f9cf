"""The inner loops that kernels of several files share."""

import math
from typing import Any

import numpy as np
from scipy.special import xlogy

from posteriori.arrays import Floats, Ints
from posteriori.kernels import lanes
from posteriori.kernels.compiler import exact_inner, exact_kernel, inner, unsigned
from posteriori.kernels.lanes import LANES, Lanes

PANEL = 6  # sums of lanes at a time, which take 12 of the 16 registers of AVX2

_AHEAD = 16  # lines of a table that are fetched before their turn
_LOG2_E = 1 / math.log(2)
# log 2 in two parts, of which the first has so few digits that its multiples are exact.
_LOG_2_HEAD, _LOG_2_TAIL = 0.6931471803691238, 1.9082149292705877e-10
_EXPONENT_BIAS = 2.0**52 + 1023 + 64
_TAYLOR = tuple(1 / math.factorial(n) for n in reversed(range(13)))


@exact_inner
def cells(array: Floats, place: int) -> Lanes:
    """The cells from a place on, which may run into the next line. Past the end they are 0."""
    count = array.size - place
    return lanes.load(array, place) if count >= LANES else lanes.load_some(array, place, count)


@exact_inner
def add(array: Floats, place: int, values: Lanes) -> None:
    lanes.store(array, place, lanes.load(array, place) + values)


@exact_inner
def prefetch_line(array: Floats, line: int) -> None:
    width = array.shape[1]
    for j in range(0, width + LANES - 1, LANES):
        lanes.prefetch(array, line * width + min(j, width - 1))


@exact_inner
def exp(x: Lanes) -> Lanes:
    """exp(x) for x <= 0, to 1e-13 or better. The C library's takes one number at a time."""
    x = lanes.maximum(x, -746.0)
    power = lanes.floor(x * _LOG2_E + 0.5)
    rest, series = x - power * _LOG_2_HEAD - power * _LOG_2_TAIL, lanes.spread(0.0)
    for term in _TAYLOR:
        series = series * rest + term
    # Adding 2**52 leaves a whole number in the last bits, from where it shifts into the exponent.
    # It is raised by 64 and the result lowered again, to reach the smallest floats too.
    return series * lanes.as_exponent(power + _EXPONENT_BIAS) * 2.0**-64


def exp_in_numpy(x: Floats) -> Floats:
    """Takes the steps of `exp`, and gives the same bits."""
    x = np.fmax(x, -746.0)
    power = np.floor(x * _LOG2_E + 0.5)
    rest, series = x - power * _LOG_2_HEAD - power * _LOG_2_TAIL, np.zeros(x.shape)
    for term in _TAYLOR:
        series *= rest
        series += term
    return series * ((power + _EXPONENT_BIAS).view(np.int64) << 52).view(float) * 2.0**-64


def _product(
    left: Floats, i: int, left_step: int, right: Floats, j: int, right_step: int, n_steps: int
) -> tuple[Lanes, ...]:
    """A block of a matrix product: sums of the lanes at place i times each of a panel at j."""
    a = b = c = d = e = f = lanes.spread(0.0)
    for _ in range(n_steps):
        x = lanes.load(left, i)
        a += x * lanes.fetch(right, j)
        b += x * lanes.fetch(right, j + 1)
        c += x * lanes.fetch(right, j + 2)
        d += x * lanes.fetch(right, j + 3)
        e += x * lanes.fetch(right, j + 4)
        f += x * lanes.fetch(right, j + 5)
        i, j = i + left_step, j + right_step
    return a, b, c, d, e, f


product, exact_product = inner(_product), exact_inner(_product)


def sum_in_order(terms: Floats) -> Floats:
    """Down the first axis, one term after another as a loop does.

    NumPy's sum adds whole lines in that order, but pairs the terms of a single column.
    """
    is_one_column = terms.size == len(terms) > 0
    if is_one_column:
        return terms.cumsum(axis=0)[-1]
    return np.ascontiguousarray(terms).sum(axis=0)


def log_in_numpy(x: Floats) -> Floats:
    """The C library's, which compiled loops call too. NumPy has its own on some processors."""
    return xlogy(1, x)


def sum_lines_in_numpy(table: Floats, lines: Ints) -> Floats:
    """As `add_lines`, for each row of `lines`."""
    terms = (
        table.take(lines.T, axis=0) if len(table) else np.zeros((*lines.T.shape, table.shape[1]))
    )
    terms[lines.T < 0] = 0
    return sum_in_order(terms)


@exact_inner
def _add_some(array: Floats, place: int, count: int, values: Lanes) -> None:
    """A store of only some lanes is slow, so it is kept for the last cells."""
    if count >= LANES:
        add(array, place, values)
    elif count > 0:
        lanes.store_some(array, place, count, lanes.load_some(array, place, count) + values)


@exact_inner
def _sum_lines(
    table: Floats, k: int, n_sums: int, lines: Ints, factors: Any, start: int, stop: int
) -> tuple[Lanes, Lanes, Lanes]:
    """One to three sums of lanes, from column k on. Those past the last column mean nothing."""
    a = b = c = lanes.spread(0.0)
    width = table.shape[1]
    for e in range(np.uint64(start), np.uint64(stop)):
        if factors is not None and n_sums > 1:  # such a table is too large for the cache
            ahead = lines[unsigned(min(np.int64(e) + _AHEAD, len(lines) - 1))] * width + k
            for i in range(n_sums + 1):
                lanes.prefetch(table, ahead + min(i * LANES, width - k - 1))
        place, factor = lines[e] * width + k, 1.0 if factors is None else factors[e]
        if 0 <= place <= table.size - n_sums * LANES:
            a += factor * lanes.load(table, place)
            if n_sums > 1:
                b += factor * lanes.load(table, place + LANES)
            if n_sums > 2:
                c += factor * lanes.load(table, place + 2 * LANES)
        elif place >= 0:
            a += factor * lanes.load_some(table, place, width - k)
            b += factor * lanes.load_some(table, place + LANES, width - k - LANES)
            c += factor * lanes.load_some(table, place + 2 * LANES, width - k - 2 * LANES)
    return a, b, c


@exact_inner
def add_lines(
    table: Floats, lines: Ints, factors: Any, start: int, stop: int, scores: Floats, row: int
) -> None:
    """Adds to a row the table's lines `lines[start:stop]`, times any factors. -1 adds nothing."""
    width = table.shape[1]
    if width <= LANES:
        total = _sum_lines(table, 0, 1, lines, factors, start, stop)[0]
        _add_some(scores, row * width, width, total)
        return
    for k in range(0, width, 3 * LANES):
        n_left, place = width - k, row * width + k
        if n_left <= 2 * LANES:  # each branch becomes a loop of its own, without tests
            a, b, c = _sum_lines(table, k, 2, lines, factors, start, stop)
        else:
            a, b, c = _sum_lines(table, k, 3, lines, factors, start, stop)
        _add_some(scores, place, n_left, a)
        _add_some(scores, place + LANES, n_left - LANES, b)
        _add_some(scores, place + 2 * LANES, n_left - 2 * LANES, c)


def class_weights(labels: Ints, weights: Floats, n_classes: int) -> Floats:
    """Classes x rows, whose product with the rows adds them up by class."""
    return (labels == np.arange(n_classes)[:, None]) * weights


def _order_by_class_in_numpy(labels: Ints, first: int, end: int, starts: Ints, order: Ints) -> None:
    order[: end - first] = first + np.argsort(labels[first:end], kind="stable")
    starts[:] = np.searchsorted(labels[order[: end - first]], np.arange(len(starts)))


@exact_kernel(_order_by_class_in_numpy)
def order_by_class(labels: Ints, first: int, end: int, starts: Ints, order: Ints) -> None:
    """A stable counting sort of some rows: class k's are `order[starts[k]:starts[k + 1]]`.

    `starts` has two places more than there are classes.
    """
    for k in range(len(starts)):
        starts[k] = 0
    for i in range(np.uint64(first), np.uint64(end)):
        starts[np.uint64(labels[i] + 2)] += 1
    for k in range(2, len(starts)):
        starts[k] += starts[k - 1]
    for i in range(np.uint64(first), np.uint64(end)):
        order[np.uint64(starts[np.uint64(labels[i] + 1)])] = i
        starts[np.uint64(labels[i] + 1)] += 1
