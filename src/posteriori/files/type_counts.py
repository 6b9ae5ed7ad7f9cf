"""Watches the columns that were read as words for signs that they hold numbers after all."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from posteriori.errors import DataError, shorten
from posteriori.files.cells import Cells
from posteriori.files.judging import are_strays
from posteriori.files.options import hint, kind_hint

_VALUE = r"^[-+]?\d*[.,]?\d+([eE][-+]?\d+)?$|^(\d+[-/]\d+[-/]\d+|\d+\.\d+\.\d{4})([ T][\d:.]+)?$"
_NEARLY_A_VALUE = r"^\D{0,4}\d[\d.,/ -]*[.,/-]\d+\D{0,4}$|^[A-Za-z]{3}-\d\d$"
_SUSPECT_SHARE = 0.25  # of the cells


@dataclass
class TypeCounts:
    """One column's tally over all the rows, so that their order decides nothing."""

    filled: int = 0
    values: int = 0  # numbers and dates
    nearly: int = 0  # those, and lookalikes that no notation reads
    first_word: str = ""
    example: str = ""

    def add(self, text: pl.Series, cells: Cells, repeats: pl.Series | None) -> None:
        def count(marks: pl.Series) -> int:
            return int((marks if repeats is None else repeats.filter(marks)).sum())

        is_value = text.str.contains(_VALUE)
        is_nearly = is_value | text.str.contains(_NEARLY_A_VALUE)
        if not self.first_word and len(rows := (~is_value).arg_true()):
            self.first_word = f"{cells.place(rows[0], text.name)}: {shorten(text[rows[0]])}"
        if not self.example and len(rows := is_nearly.arg_true()):
            self.example = text[rows[0]]
        self.filled += count(text.is_not_null())
        self.values += count(is_value)
        self.nearly += count(is_nearly)

    def report(self, name: str, note: Callable[[str], None]) -> None:
        if self.first_word and are_strays(self.filled - self.values, self.values):
            raise DataError(
                f"{self.first_word} is a word among numbers or dates. Correct the cell. If it "
                f"means a blank, use {hint('blanks', 'WORD')}. If the column holds codes, fit with "
                f"{kind_hint(name, 'category')}."
            )
        if self.nearly > _SUSPECT_SHARE * self.filled:
            note(
                f"Column {name!r} mixes numbers and words, as in {shorten(self.example)}, so its "
                "values were read as names. If they are measurements, write them as plain numbers."
            )
