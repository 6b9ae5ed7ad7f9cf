"""What every statistic can do, and the refusals that they share."""

from typing import Any, Literal, Protocol, TypeAlias

import numpy as np

from posteriori.arrays import Bools, Floats, Ints
from posteriori.data.move import Move
from posteriori.data.schema import Schema
from posteriori.errors import DataError

# "amounts" are the numbers again, for sums of their values and not of rows.
Axis: TypeAlias = Literal["none", "numbers", "amounts", "bins", "levels", "features"]

EPSILON = float(np.finfo(float).eps)
LARGEST_STATISTIC = 2 * 2**30  # bytes

# A difference is off by about ROUNDING times what was there before, and must be good to ACCURACY.
ROUNDING = 8 * EPSILON
ACCURACY = 1e-6
# Rounding, even over many merges, never moves a sum by more than this share of its size.
SLACK = 1e-11


class Statistic(Protocol):
    """An immutable record of what was observed. Both sides of a sum follow the same schema."""

    @property
    def reveals(self) -> str:
        """What it tells of the rows, in the user's words."""

    def plus(self, other: Any, schema: Schema) -> "Statistic": ...

    def minus(self, other: Any, schema: Schema) -> "Statistic":
        """Raises `DataError` if the rows cannot have been learned, or too few digits remain."""

    def moved(self, move: Move) -> "Statistic":
        """The same record under another schema."""

    def scaled(self, factor: float) -> "Statistic":
        """As if every weight had been multiplied by the factor."""

    def check_within(self, weights: Floats, schema: Schema) -> None:
        """Refuses to hold more rows than the classes, of these weights, have left."""

    def agrees_with(self, schema: Schema) -> bool:
        """Whether all types, shapes and ranges agree with the schema. Kernels rely on it."""


def rounded_up(sizes: Floats) -> Floats:
    """To a power of 16, for a bound on the error of a removal.

    The exact size of a sum from before the removal, less what remains, would be the removed row.
    """
    return np.where(sizes > 0, np.ldexp(1.0, -4 * (-np.frexp(sizes)[1] // 4)), 0)


def owners(schema: Schema, axis: Axis) -> Ints:
    """For each place on an axis, the position of its column."""
    match axis:
        case "numbers" | "amounts":
            return schema.numbers
        case "bins":
            return np.repeat(schema.numbers, schema.sizes[: len(schema.numbers)])
        case "levels":
            return schema.categories[schema.level_owners]
        case "features":
            return schema.feature_owners
    return np.array([-1])


def check_size(floats: int, schema: Schema) -> None:
    """Refuses a statistic that is past the limit, before it is allocated."""
    if 8 * floats <= LARGEST_STATISTIC:
        return
    n_levels = [len(levels) for levels in schema.levels]
    if sum(n_levels) > max(len(schema.numbers), len(schema.classes)) and max(n_levels) > 20:
        column = schema.columns[schema.categories[np.argmax(n_levels)]]
        cause = f"Column {column!r} has {max(n_levels):,} levels: group them, or ignore the column."
    elif len(schema.lower_edges) > len(schema.numbers):
        cause = (
            f"There are {len(schema.lower_edges):,} bins and {len(schema.classes):,} classes: use "
            "fewer columns, or fewer bins, as with bins='mdl' or bins=3."
        )
    else:
        cause = (
            f"There are {len(schema.feature_owners):,} columns and {len(schema.classes):,} "
            "classes: use fewer, or a smaller model. Naive Bayes needs least."
        )
    raise DataError(
        f"The model's statistics would take {8 * floats / 2**30:,.1f} GiB, and the limit is "
        f"{LARGEST_STATISTIC // 2**30} GiB. {cause}"
    )


def never_learned(evidence: str) -> DataError:
    return DataError(
        f"Cannot forget rows that were never learned: {evidence}. Give the same values, labels and "
        "weights as when they were learned, and forget each row only once."
    )


def refuse_unlearned(wrong: Bools, schema: Schema, axis: Axis) -> None:
    """`wrong` marks, by class and place, where a removal cannot be right."""
    if wrong.any():
        k, place = np.argwhere(wrong)[0]
        label, position = schema.classes.tolist()[k], owners(schema, axis)[place]
        if position < 0:
            raise never_learned(f"the class {label!r} has fewer rows than that")
        column = schema.columns[position]
        raise never_learned(f"the class {label!r} never held those values in column {column!r}")


def refuse_inexact(lost: Bools, schema: Schema, axis: Axis) -> None:
    """`lost` marks, by class and place, where a removal leaves too few correct digits."""
    if lost.any():
        position = owners(schema, axis)[np.argwhere(lost)[0][1]]
        place = "their weights" if position < 0 else f"column {schema.columns[position]!r}"
        raise too_few_digits(place)


def too_few_digits(place: str) -> DataError:
    return DataError(
        f"Cannot forget these rows: in {place} they lie so far from the others that too few "
        "correct digits would remain. Fit again without them."
    )
