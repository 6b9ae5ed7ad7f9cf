"""How a reason is ranked and written. `export.sql_reasons` follows the same rules in SQL.

They are chosen so that the last bits of a number, in which engines differ, change no text.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from posteriori.arrays import Array, Floats
from posteriori.data.values import as_times

Wording: TypeAlias = Mapping[int, str]  # the user's texts, by the positions of their columns

BLANK, UNSEEN = "(blank)", "(unseen)"  # in the place of a value
MILLION = 10**6  # amounts are compared in whole millionths
INFINITE_AMOUNT = 1e9  # and all from here on are alike
VALUE_DIGITS = 12
NUDGE = 1 + 1e-14  # so that every engine rounds a value's last half up


def in_millionths(amounts: Floats) -> Floats:
    return np.floor(np.clip(amounts, 0, INFINITE_AMOUNT) * MILLION + 0.5)


@dataclass(frozen=True)
class AmountFormat:
    """How an amount is written, such as `+0.83` or `42 points lost`."""

    template: str = "+{}"
    decimals: int = 2
    template_for_one: str | None = None  # such as "{} point lost"

    @property
    def step(self) -> int:
        """The millionths in the last digit. An amount under half of that is no reason."""
        return MILLION // int(10**self.decimals)

    def write(self, millionths: float) -> str:
        if millionths >= INFINITE_AMOUNT * MILLION:
            return self.template.format("inf")
        amount = (millionths + self.step // 2) // self.step / 10**self.decimals
        template = self.template_for_one if amount == 1 else None
        return (template or self.template).format(f"{amount:.{self.decimals}f}")


def first_with_same_text(wording: Wording) -> dict[int, int]:
    """For each column that has a text, the first that shares it. Their sum ranks in its place."""
    firsts: dict[str, int] = {}
    return {column: firsts.setdefault(wording[column], column) for column in sorted(wording)}


def number_texts(numbers: Floats) -> Array:
    """Such as 12 or 0.5, and None for a blank."""
    distinct, places = np.unique(numbers * NUDGE + 0.0, return_inverse=True)
    rounded = (float(f"{number:.{VALUE_DIGITS}g}") for number in distinct.tolist())
    return np.array([None if x != x else f"{x:.15g}" for x in rounded], object)[places]


def time_texts(days: Floats) -> Array:
    """To the second, or as a date at midnight, and None for a blank."""
    seconds = (as_times(days) + np.timedelta64(500, "ms")).astype("datetime64[s]")
    texts = np.datetime_as_string(seconds).tolist()
    texts = [text.removesuffix("T00:00:00").replace("T", " ") for text in texts]
    return np.where(np.isnat(seconds), np.array(None), np.array(texts, object))
