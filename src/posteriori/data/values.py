"""What a single Python value in a cell stands for."""

import datetime as dt
import sys
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import count
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from posteriori.arrays import Array, Bools, Floats, Ints

Level: TypeAlias = str | int | float | bool

DAY = np.timedelta64(1, "D")
MICROSECONDS_IN_A_DAY = 86_400e6
EPOCH = np.datetime64("1970-01-01")
_EPOCH, _DAY = dt.datetime(1970, 1, 1), dt.timedelta(days=1)
_NUMBERS = (Real, Decimal, dt.date, dt.timedelta, np.datetime64)
_NO_AND_YES = (("no", "yes"), ("n", "y"), ("false", "true"), ("f", "t"), ("0", "1"))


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
        positions = defaultdict[Any, int](count().__next__)  # in the order of first appearance
        codes = np.fromiter(map(positions.__getitem__, column.tolist()), np.int32, len(column))
        return cls(list(positions), codes).without_blanks()

    def without_blanks(self) -> "Distinct":
        """Gives the code -1 to the values that are blanks."""
        if are_strings(self.values):
            return self
        kept = np.array([not is_blank(value) for value in self.values], bool)
        if kept.all():
            return self
        recoded = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1).astype(np.int32)
        values = [value for value, keep in zip(self.values, kept, strict=True) if keep]
        return Distinct(values, recoded[self.codes])

    def are_blank(self, texts: Collection[str]) -> Bools:
        """For each row. These texts are blanks too, with any spaces around them."""
        marks = [is_blank_text(value, texts) for value in self.values] if texts else []
        return np.array([*marks, True])[self.codes] if any(marks) else self.codes < 0


def is_blank_text(value: Any, texts: Collection[str]) -> bool:
    return (value.strip() if isinstance(value, str) else str(as_level(value))) in texts


def is_blank(value: Any) -> bool:
    """None, NaN, NaT or pandas' NA."""
    if isinstance(value, str):
        return False
    missing = getattr(sys.modules.get("pandas"), "NA", None)
    return value is None or value is missing or bool(value != value)


def is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | np.ndarray)


def is_boolean(value: Any) -> bool:
    return isinstance(value, bool | np.bool_)


def is_number(value: Any) -> bool:
    """Dates and durations are numbers too, in days."""
    return isinstance(value, _NUMBERS) and not is_boolean(value)


def is_date(value: Any) -> bool:
    return isinstance(value, dt.date | np.datetime64)


def as_number(value: Any) -> float:
    """Raises `ValueError` or `TypeError` for a value that is no number."""
    if type(value) is float:
        return value
    if isinstance(value, str) and value[4:5] == value[7:8] == "-":
        value = dt.datetime.fromisoformat(value)
    if isinstance(value, dt.datetime) and value.tzinfo:
        value = value.astimezone(dt.UTC).replace(tzinfo=None)
    if type(value) is dt.datetime:  # ten times as quick as NumPy's way, and the same
        return (value - _EPOCH) / _DAY
    if is_date(value):
        return float((np.datetime64(value) - EPOCH) / DAY)
    if isinstance(value, dt.timedelta | np.timedelta64):
        return float(np.timedelta64(value) / DAY)
    return float(value)


def as_times(days: Floats) -> Array:
    """Days since 1970 as times, to the microsecond. NaN, and what is out of range, become NaT."""
    with np.errstate(over="ignore"):
        microseconds = np.round(days * MICROSECONDS_IN_A_DAY)
    return np.where(abs(microseconds) < 2.0**62, microseconds, np.nan).astype("datetime64[us]")


def as_level(value: Any) -> Level:
    """The one form in which a category is kept, so that 1 and 1.0 are the same level."""
    if type(value) is str or type(value) is int:
        return value
    if is_boolean(value):
        return bool(value)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if not is_number(value):
        return str(value)
    if isinstance(value, int | np.integer) and not isinstance(value, np.timedelta64):
        return int(value)
    number = as_number(value)
    return int(number) if number.is_integer() else number


def yes_or_no(levels: Collection[Level]) -> dict[bool, Level]:
    """The levels that True and False stand for, if they are words such as Yes and No."""
    for words in _NO_AND_YES if len(levels) <= 2 else ():
        truths: dict[bool, Level] = {
            bool(words.index(word)): level
            for level in levels
            if isinstance(level, str) and (word := level.strip().lower()) in words
        }
        if len(truths) == len(levels):
            return truths
    return {}


def in_order(levels: Any) -> tuple[Level, ...]:
    """Distinct levels in an order that does not depend on the rows: numbers, then strings."""
    distinct = list(dict.fromkeys(levels))  # which keeps any runs that are in order already
    if are_strings(distinct):
        return tuple(sorted(distinct))
    return tuple(sorted(distinct, key=lambda level: (isinstance(level, str), level)))


def are_strings(values: Iterable[Any]) -> bool:
    """Columns of many levels mostly hold only strings, which need no look at each in Python."""
    return set(map(type, values)) <= {str}


def tidy(text: str) -> str:
    """Without the spaces around it, and with its accents composed."""
    return unicodedata.normalize("NFC", text.strip())


def loosely(text: str) -> str:
    """What two spellings of one name have in common."""
    return unicodedata.normalize("NFKC", text).strip().casefold()


def respell(names: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """The names, each in its wanted spelling where there is no doubt which that is."""
    lacking, spare = set(wanted) - set(names), set(names) - set(wanted)
    spellings: dict[str, tuple[list[str], list[str]]] = {}
    for side, unmatched in enumerate([spare, lacking] if lacking else []):
        for name in unmatched:
            spellings.setdefault(loosely(name), ([], []))[side].append(name)
    changes = {old[0]: new[0] for old, new in spellings.values() if len(old) == len(new) == 1}
    return [changes.get(name, name) for name in names]
