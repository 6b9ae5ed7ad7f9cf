"""The shapes to which the option `monotone` holds a column's effect."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import xlogy

from posteriori.arrays import Array, Floats, Ints, is_finite
from posteriori.data.schema import Column, Schema
from posteriori.errors import DataError
from posteriori.learning.options import NONE, Rule, one_of
from posteriori.registry import stored

SIGNS = {"rising": 1, "falling": -1}
MONOTONE = (
    NONE
    | one_of("auto")
    | Rule(
        lambda given: (
            isinstance(given, Mapping) and all(map(one_of(*SIGNS, "auto").accepts, given.values()))
        ),
        "a dict that gives columns 'rising', 'falling' or 'auto'",
    )
)

_SHAPE_GROUPS = 20  # of bins, in which a shape is sought
_CLEAR_TURN = 6.0  # nats over the better monotone fit; noise seldom gains half of that


@stored("shape")
@dataclass(frozen=True)
class Shape:
    """How the probability of the second class moves as the column rises."""

    sign: int
    turn: float | None = None  # the value above which the sign is reversed

    def signs_at(self, edges: Floats) -> Ints:
        return np.where(edges < (np.inf if self.turn is None else self.turn), self.sign, -self.sign)

    def __str__(self) -> str:
        before, after = sorted(SIGNS, key=lambda word: SIGNS[word] != self.sign)
        return before if self.turn is None else f"{before} up to {self.turn:g}, then {after}"

    def is_valid(self) -> bool:
        return self.sign in (-1, 1) and (self.turn is None or is_finite(self.turn))


def requested_shapes(option: Any, schema: Schema) -> dict[Column, str]:
    """By numeric column: "rising", "falling" or "auto"."""
    numeric = schema.nodes[: len(schema.numbers)]
    if option and len(schema.classes) > 2:
        raise DataError(
            f"monotone needs two classes, but there are {len(schema.classes):,}. Fit without it, "
            "or on one class against the rest."
        )
    if not isinstance(option, Mapping):
        return dict.fromkeys(numeric if option else (), "auto")
    requested = {schema.column(key, "monotone"): word for key, word in option.items()}
    for column in requested.keys() - set(numeric):
        if schema.kind_of(column) in ("category", "text"):
            raise DataError(
                f"monotone names the column {column!r}, which is not numeric and so has no order. "
                "Give its levels numbers, or leave it out of monotone."
            )
    return {column: word for column, word in requested.items() if column in numeric}


def settle_shape(
    wanted: Shape | str, edges: Floats, bins: Array, labels: Ints, weights: Floats
) -> Shape:
    """For "auto": the monotone shape that fits best, or one turn if that is clearly better."""
    if wanted != "auto":
        return wanted if isinstance(wanted, Shape) else Shape(SIGNS[wanted])
    totals, events = (
        np.bincount(bins, w, 256)[1 : len(edges) + 2] for w in (weights, weights * labels)
    )
    if not totals.any():
        return Shape(1)
    # Small bins are joined, lest their noise pass for a turn.
    groups = (np.cumsum(totals) - totals / 2) * _SHAPE_GROUPS // totals.sum()
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    sizes, events = np.add.reduceat(totals, starts) + 1e-9, np.add.reduceat(events, starts)

    def fit(part: slice, sign: int) -> float:
        rates = events[part] / sizes[part]
        rates = isotonic_regression(rates, weights=sizes[part], increasing=sign > 0).x
        return float(
            (xlogy(events[part], rates) + xlogy(sizes[part] - events[part], 1 - rates)).sum()
        )

    merits = {Shape(sign): fit(slice(None), sign) + _CLEAR_TURN for sign in (1, -1)}
    for group, start in enumerate(starts.tolist()[1:], 1):
        for sign in 1, -1:
            merit = fit(slice(group), sign) + fit(slice(group, None), -sign)
            merits[Shape(sign, float(edges[start - 1]))] = merit
    return max(merits, key=lambda shape: round(merits[shape], 6))


def signs_of_cuts(cuts: Ints, directions: Array) -> Ints:
    """The sign of the step into each cut's range. One that leaves out the high bins is reversed."""
    inputs, lows, highs = cuts.T
    return np.where(lows > 1, directions[inputs, lows - 1], -directions[inputs, highs]).astype(
        np.int64
    )
