"""What a single Python value in a cell stands for."""

import datetime as dt
import sys
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from posteriori.arrays import Array, Ints

Level: TypeAlias = str | int | float | bool

DAY = np.timedelta64(1, "D")
EPOCH = np.datetime64("1970-01-01")
_NUMBERS = (Real, Decimal, dt.date, dt.timedelta, np.datetime64)


@dataclass(frozen=True)
class Distinct:
    """A column as its distinct values, and each row's position among them; -1 is blank."""

    values: list[Any]
    codes: Ints

    @classmethod
    def of(cls, column: Array) -> "Distinct":
        """Raises `TypeError` for a cell that holds a container."""
        if column.dtype.kind in "biuf":
            values, codes = np.unique(column, return_inverse=True)
            return cls(values.tolist(), codes).without_blanks()
        cells = column.tolist()
        positions = {value: i for i, value in enumerate(dict.fromkeys(cells))}
        codes = np.fromiter(map(positions.__getitem__, cells), np.int32, len(cells))
        return cls(list(positions), codes).without_blanks()

    def without_blanks(self) -> "Distinct":
        """Gives the code -1 to the values that are blanks."""
        kept = np.array([not is_blank(value) for value in self.values], bool)
        if kept.all():
            return self
        recoded = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1).astype(np.int32)
        values = [value for value, keep in zip(self.values, kept, strict=True) if keep]
        return Distinct(values, recoded[self.codes])


def is_blank(value: Any) -> bool:
    """None, NaN, NaT or pandas' NA."""
    if isinstance(value, str):
        return False
    missing = getattr(sys.modules.get("pandas"), "NA", None)
    return value is None or value is missing or bool(value != value)


def is_boolean(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


def is_number(value: Any) -> bool:
    """Dates and durations are numbers too, in days."""
    return isinstance(value, _NUMBERS) and not is_boolean(value)


def as_number(value: Any) -> float:
    """Raises `ValueError` or `TypeError` for a value that is no number."""
    if isinstance(value, dt.datetime) and value.tzinfo:
        value = value.astimezone(dt.UTC).replace(tzinfo=None)
    if isinstance(value, dt.date | np.datetime64):
        return float((np.datetime64(value) - EPOCH) / DAY)
    if isinstance(value, dt.timedelta | np.timedelta64):
        return float(np.timedelta64(value) / DAY)
    return float(value)


def as_level(value: Any) -> Level:
    """The one form in which a category is kept, so that 1 and 1.0 are the same level."""
    if is_boolean(value):
        return bool(value)
    if not is_number(value):
        return str(value)
    if isinstance(value, int | np.integer) and not isinstance(value, np.timedelta64):
        return int(value)
    number = as_number(value)
    return int(number) if number.is_integer() else number


def in_order(levels: Any) -> tuple[Level, ...]:
    """Distinct levels in an order that does not depend on the rows: numbers, then strings."""
    return tuple(sorted(set(levels), key=lambda level: (isinstance(level, str), level)))
