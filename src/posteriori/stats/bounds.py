"""Bounds on the values of a column, on a grid too coarse to give any of them away.

The grid's step is the least power of two that covers the values in seven steps or fewer. So values
from 18.3 to 71.9 have the bounds 16 and 72. These grids nest: rounding the bounds of two sets of
rows, and then those of their union, gives the same as rounding once.
"""

import numpy as np

from posteriori.arrays import Floats

_STEP_BITS = 3  # the values are covered in fewer than 2**3 steps
_LEAST_STEP = float(np.finfo(float).smallest_subnormal)


def _floor(values: Floats, step: Floats) -> Floats:
    """In whole steps. The quotient of a tiny negative value can underflow to 0, a step too high."""
    steps: Floats = np.floor(values / step)
    return steps - (steps * step > values)


@np.errstate(invalid="ignore", over="ignore")
def grid_step(low: Floats, high: Floats, bits: int = _STEP_BITS) -> Floats:
    """0 where the bounds are equal, infinite or those of no rows."""
    span = high - low
    step = np.maximum(np.ldexp(1.0, np.frexp(span)[1] - bits), _LEAST_STEP)
    below, above = _floor(np.array([low, -high]), step)
    step[below + above <= -(2**bits)] *= 2
    return np.where((span > 0) & (span < np.inf), step, 0)


@np.errstate(invalid="ignore", divide="ignore")
def rounded_outward(low: Floats, high: Floats, bits: int = _STEP_BITS) -> tuple[Floats, Floats]:
    """Equal bounds stay as they are. If one is infinite, both are, but for a lower bound of 0."""
    step, ends = grid_step(low, high, bits), np.array([low, -high])  # to round both down
    # A step of 0 gives NaN, which fmin passes over. Adding to 0 turns -0.0 into 0.0.
    rounded = np.fmin(_floor(ends, step) * step, ends)
    lower, upper = 0.0 + rounded[0], 0.0 - rounded[1]
    if (ends == -np.inf).any():
        is_open = (low == -np.inf) | (high == np.inf)
        lower[is_open], upper[is_open] = np.where(low[is_open] < 0, -np.inf, 0), np.inf
    return lower, upper
