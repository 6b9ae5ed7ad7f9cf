"""Reads the numbers, dates and booleans of one file, by the conventions that its cells reveal."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

import polars as pl

from posteriori.errors import DataError, shorten
from posteriori.files.cells import Cells, Shortcut
from posteriori.files.notations import DATE, NUMBER, Notation, plain_numbers
from posteriori.files.options import ScanOptions, hint, kind_hint

_EVIDENCE_ROWS = 200


class Conventions:
    """Which readings each column of a file still allows.

    A cell such as 1,234 or 01/02/2024 has two. The other cells of its column decide, then the other
    columns, then the files before it; failing all, it is an error. Only 1.234 is a decimal unless
    something hints otherwise.
    """

    def __init__(
        self,
        options: ScanOptions,
        note: Callable[[str], None],
        earlier: "Conventions | None",
        whole_column: Callable[[str], Iterator[pl.Series]],
    ) -> None:
        self._options, self._note, self._whole_column = options, note, whole_column
        self._earlier: dict[Notation, set[str]] = {}
        if earlier:
            self._earlier = {notation: earlier._hints(notation) for notation in (NUMBER, DATE)}
        self._plain: dict[str, str | None] = {}  # columns of plain numbers, and a word for a blank
        self._allowed: dict[str, list[str]] = {}
        self._proven: defaultdict[Notation, set[str]] = defaultdict(set)

    def _hints(self, notation: Notation) -> set[str]:
        return self._proven[notation] or self._earlier.get(notation, set())

    def read_plain_numbers(self, text: pl.Series) -> pl.Series | None:
        """The values, if all are finite numbers such as 12.5. That is the usual and quick case."""
        if self._options.decimal == "," or "," in self._hints(NUMBER) or not text.count():
            return None
        values = text.cast(pl.Float64, strict=False)
        return (
            values
            if values.null_count() == text.null_count() and math.isfinite(values.sum())
            else None
        )

    def read(
        self,
        cells: Cells,
        columns: Mapping[str, tuple[pl.Series, Notation]],
        plain: Mapping[str, pl.Series],
    ) -> dict[str, pl.Series]:
        """The values of these columns and of the plain ones, which the others may cast doubt on."""
        readings = {
            name: self._narrow(cells, text, notation) for name, (text, notation) in columns.items()
        }
        notations = {name: notation for name, (_, notation) in columns.items()}
        in_doubt = any(
            notations[name] is NUMBER and len(fits) > 1 for name, fits in readings.items()
        )
        if in_doubt or "," in self._proven[NUMBER]:
            for name in plain:
                readings[name], notations[name] = (
                    self._narrow(cells, cells.frame[name], NUMBER),
                    NUMBER,
                )
        else:
            self._accept(cells, plain)
        chosen = {
            name: self._choose(cells, fits, notations[name]) for name, fits in readings.items()
        }
        self._plain = dict.fromkeys(plain) | self._plain
        for name in (name for name in chosen if notations[name] is NUMBER):
            self._judge_plainness(cells.frame[name], chosen[name])
        return dict(plain) | chosen

    def _judge_plainness(self, text: pl.Series, values: pl.Series) -> None:
        """Notes whether a parser that is told the decimal mark and one blank gives these values."""
        self._plain.pop(text.name, None)
        if text.dtype == pl.String:
            mark, *others = self._allowed[text.name]
            parsed = text.cast(pl.Int64, strict=False) if others else plain_numbers(mark, text)
            words = text.filter(values.is_null()).drop_nulls().unique()
            if len(words) < 2 and parsed.count() >= values.count():
                self._plain[text.name] = words[0] if len(words) else None

    @property
    def shortcut(self) -> Shortcut:
        """A column that both marks can still read has been whole so far, and is parsed so."""
        allowed = {name: self._allowed.get(name, []) for name in self._plain}
        mark = "," if [","] in allowed.values() else "."
        types = {
            name: pl.Float64 if marks == [mark] else pl.Int64
            for name, marks in allowed.items()
            if len(marks) != 1 or marks == [mark]
        }
        return Shortcut(
            types,
            {name: word for name, word in self._plain.items() if word and name in types},
            mark,
        )

    def _accept(self, cells: Cells, plain: Mapping[str, pl.Series]) -> None:
        """Notes which columns have a decimal point."""
        text = {name: cells.frame.get_column(name) for name in plain}
        pointed = [
            name
            for name, values in plain.items()
            if self._allowed.get(name) != ["."]
            and text[name].cast(pl.Int64, strict=False).null_count() > values.null_count()
        ]
        for name in pointed:
            if not self._proven[NUMBER]:
                self._narrow(cells, text[name].head(_EVIDENCE_ROWS), NUMBER)
        if not self._proven[NUMBER]:
            readings = [self._narrow(cells, text[name], NUMBER) for name in pointed]
            for fits in readings:
                self._choose(cells, fits, NUMBER)  # which refuses a column that is in real doubt
        self._allowed |= {name: ["."] for name in pointed}

    def _narrow(self, cells: Cells, text: pl.Series, notation: Notation) -> dict[str, pl.Series]:
        """The different ways to read all the cells. Readings that fail are ruled out for good."""
        given = getattr(self._options, notation.option, None)
        allowed = self._allowed.get(text.name) or ([given] if given else list(notation.readings))
        attempts = {key: notation.readings[key](text) for key in allowed}
        fits = {
            key: parsed
            for key, parsed in attempts.items()
            if parsed.null_count() == text.null_count()
        }
        if not fits:
            nearest = min(attempts.values(), key=pl.Series.null_count)
            raise _unreadable(
                cells, text, notation, (nearest.is_null() & text.is_not_null()).arg_true()[0]
            )
        self._allowed[text.name] = list(fits)
        if len(fits) == 1 < len(allowed):
            self._proven[notation].update(fits)
        (key, first), *others = fits.items()
        return {key: first} if all(first.equals(other) for _, other in others) else fits

    def _choose(
        self, cells: Cells, readings: Mapping[str, pl.Series], notation: Notation
    ) -> pl.Series:
        if len(readings) == 1:
            return next(iter(readings.values()))
        (one, first), (other, second) = readings.items()
        row = (first != second).arg_true()[0]
        cell = cells.frame[row, first.name]
        message = (
            f"{cells.place(row, first.name)}: {shorten(cell)} can mean {first[row]} or "
            f"{second[row]}, and nothing in the file tells which. For the first, use "
            f"{hint(notation.option, one)}; for the second, {hint(notation.option, other)}."
        )
        hints = self._hints(notation)
        if notation is NUMBER and "," not in cell and hints != {"."}:
            text = cells.frame[first.name]
            if hints == {","} and not cells.doubtful_dots:
                hints = set()  # between commas, "1,2" is as likely a list
            elif not hints and not _like_thousands(text, cells.doubtful_dots):
                hints = {"."}
                if cells.doubtful_dots:
                    self._note(f"{message} It was read as the first.")
        if len(hints) != 1:
            hints = self._look_ahead(first.name, notation)
            self._proven[notation] |= hints
        if len(hints) != 1:
            raise DataError(message)
        self._allowed[first.name] = list(hints)
        return readings[next(iter(hints))]

    def _look_ahead(self, name: str, notation: Notation) -> set[str]:
        """Reads on until a cell allows only one reading: a sorted log reaches the 13th late."""
        for text in self._whole_column(name):
            counts = {key: read(text).count() for key, read in notation.readings.items()}
            if len(set(counts.values())) > 1:
                return {max(counts, key=counts.__getitem__)}
        return set()


def _like_thousands(text: pl.Series, is_likely: bool) -> bool:
    """950 beside 3.750: a program that meant decimals would pad both, or neither."""
    is_padded = is_likely or text.str.contains(r"\.\d\d0$").any()
    return bool(is_padded and text.str.contains(r"^-?\d+$").any())


def _unreadable(cells: Cells, text: pl.Series, notation: Notation, row: int) -> DataError:
    cell, place = text[row], cells.place(row, text.name)
    if notation.readable(text[row : row + 1]).item():
        return DataError(
            f"{place}: the {notation.noun} {shorten(cell)} is written in another way than the "
            f"rest. Write them all alike, or choose the way with {hint(notation.option, 'VALUE')}."
        )
    return DataError(
        f"{place}: {shorten(cell)} is not a {notation.noun}, as the column needs. Correct the "
        "cell, or delete the row if it holds totals, units or a second header. If the word means "
        f"a blank, use {hint('blanks', 'WORD')}. If the column holds codes, fit with "
        f"{kind_hint(text.name, 'category')}."
    )
