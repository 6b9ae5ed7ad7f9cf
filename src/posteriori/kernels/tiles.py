"""The inner loops that kernels of several files share."""

import math
from typing import Any

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.kernels import lanes
from posteriori.kernels.compiler import exact_inner, inner, kernel_of
from posteriori.kernels.lanes import LANES, Lanes

PANEL = 6  # sums of lanes at a time, which take 12 of the 16 registers of AVX2

_LOG_2, _LOG2_E = math.log(2), 1 / math.log(2)
_EXPONENT_BIAS = 2.0**52 + 1023 + 64
_TAYLOR = tuple(1 / math.factorial(n) for n in reversed(range(14)))


@inner
def cells(array: Floats, place: int) -> Lanes:
    """The cells from a place on, which may run into the next line. Past the end they are 0."""
    count = array.size - place
    return lanes.load(array, place) if count >= LANES else lanes.load_some(array, place, count)


@inner
def add(array: Floats, place: int, values: Lanes) -> None:
    lanes.store(array, place, lanes.load(array, place) + values)


@inner
def prefetch_line(array: Floats, line: int) -> None:
    width = array.shape[1]
    for j in range(0, width + LANES - 1, LANES):
        lanes.prefetch(array, line * width + min(j, width - 1))


def _exp(x: Lanes) -> Lanes:
    """exp(x) for x <= 0, to 1e-13 or better. The C library's takes one number at a time."""
    x = lanes.maximum(x, -746.0)
    power = lanes.floor(x * _LOG2_E + 0.5)
    rest, series = x - power * _LOG_2, lanes.spread(0.0)
    for term in _TAYLOR:
        series = series * rest + term
    # Adding 2**52 leaves a whole number in the last bits, from where it shifts into the exponent.
    # It is raised by 64 and the result lowered again, to reach the smallest floats too.
    return series * lanes.as_exponent(power + _EXPONENT_BIAS) * 2.0**-64


exp, exact_exp = inner(_exp), exact_inner(_exp)


def exp_in_numpy(x: Floats) -> Floats:
    """Takes the steps of `exact_exp`, and gives the same bits."""
    x = np.maximum(x, -746.0)
    power = np.floor(x * _LOG2_E + 0.5)
    rest, series = x - power * _LOG_2, np.zeros(x.shape)
    for term in _TAYLOR:
        series *= rest
        series += term
    return series * ((power + _EXPONENT_BIAS).view(np.int64) << 52).view(float) * 2.0**-64


@inner
def product(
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


@inner
def add_lines(
    table: Floats, lines: Ints, factors: Any, start: int, stop: int, scores: Floats, row: int
) -> None:
    """Adds to a row the table's lines `lines[start:stop]`, times any factors. -1 adds nothing."""
    width = table.shape[1]
    for k in range(0, width, LANES):
        total = lanes.load_some(scores, row * width + k, width - k)
        for e in range(np.uint64(start), np.uint64(stop)):
            place, factor = lines[e] * width + k, 1.0 if factors is None else factors[e]
            if 0 <= place <= table.size - LANES:  # lanes that run into the next line are not stored
                total += factor * lanes.load(table, place)
            elif place >= 0:
                total += factor * lanes.load_some(table, place, width - k)
        lanes.store_some(scores, row * width + k, width - k, total)


def class_weights(labels: Ints, weights: Floats, n_classes: int) -> Floats:
    """Classes x rows, whose product with the rows adds them up by class."""
    return (labels == np.arange(n_classes)[:, None]) * weights


def _order_by_class_in_numpy(labels: Ints, first: int, end: int, starts: Ints, order: Ints) -> None:
    order[: end - first] = first + np.argsort(labels[first:end], kind="stable")
    starts[:] = np.searchsorted(labels[order[: end - first]], np.arange(len(starts)))


@kernel_of(_order_by_class_in_numpy)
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
