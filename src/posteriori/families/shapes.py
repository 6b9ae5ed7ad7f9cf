"""The option `monotone`, which holds the effect of a numeric column to a shape."""

from collections.abc import Mapping
from typing import Any

from posteriori.data.schema import Column, Schema
from posteriori.errors import DataError
from posteriori.learning.options import NONE, Rule, one_of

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
CLEAR_TURN = 6.0  # nats over the better monotone fit; noise seldom gains half of that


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
