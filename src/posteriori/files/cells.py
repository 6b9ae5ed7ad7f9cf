"""What every reader gives: runs of cells that know where they came from."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from posteriori.arrays import Ints
from posteriori.data.values import tidy
from posteriori.errors import DataError, counted, listing
from posteriori.files.options import hint

ROWS_IN_A_RUN = 2**17
SAMPLE_ROWS = 200
# Starts a number that the file holds as such, among cells of text. No convention applies to it.
EXACT = "\x01"


@dataclass(frozen=True)
class Cells:
    """Some rows of a file. A column of strings is yet to be read, unless it is `literal`."""

    frame: pl.DataFrame
    origin: str  # such as "loans.csv, line" or "loans.xlsx, sheet '2024', row"
    lines: Ints
    literal: frozenset[str] = frozenset()  # the file itself says that these are strings
    doubtful_dots: bool = False  # people who write such a file often mean 1234 by 1.234

    is_typed_by_hand: bool = True  # if not, a program wrote it, and added no totals

    def place(self, row: int, column: str | None = None) -> str:
        where = f"{self.origin} {self.lines[row]}"
        return where if column is None else f"{where}, column {column!r}"


@dataclass(frozen=True)
class Shortcut:
    """The columns that the parser itself can read as numbers, by what earlier rows have settled."""

    types: Mapping[str, Any] = field(default_factory=dict)
    blanks: Mapping[str, str] = field(default_factory=dict)  # the word for a blank in each column
    mark: str = "."

    def spelled(self, names: Mapping[str, str]) -> "Shortcut":
        """For these columns alone. `names` maps each new name to the one that it has here."""
        types, blanks = (
            {new: by_name[old] for new, old in names.items() if old in by_name}
            for by_name in (self.types, self.blanks)
        )
        return Shortcut(types, blanks, self.mark)


def column_of(name: str, values: Sequence[str | float | None]) -> pl.Series:
    """Cells of a format that tells numbers from text. The numbers stay exactly what they are."""
    types = set(map(type, values)) - {type(None)}
    if types and str not in types:
        numbers = pl.Series(name, values, strict=False)
        whole = numbers.cast(pl.Int64, strict=False)
        return whole if whole.count() == numbers.count() and (whole == numbers).all() else numbers
    text = (
        v if v is None or isinstance(v, str) else EXACT + repr(v).removesuffix(".0") for v in values
    )
    return pl.Series(name, list(text), pl.String)


def as_text(column: pl.Series) -> pl.Series:
    """The cells as a person would read them."""
    text = column.cast(pl.String)
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text.str.strip_prefix(EXACT)


def unnamed(j: int) -> str:
    return f"column {j + 1}"


@dataclass(frozen=True)
class Header:
    """Where the table starts among the first rows of a sheet or a text file."""

    row: int  # -1 if there is no header
    names: list[str]  # an empty one is a column with neither a name nor values

    @classmethod
    def find(
        cls,
        rows: Sequence[Sequence[str]],
        lines: Sequence[int],
        origin: str,
        header_line: int | None,
        note: Callable[[str], None],
    ) -> "Header":
        """Skips a title and the like: rows that fill at most half of the table's width."""
        usual_width = Counter(map(len, rows)).most_common(1)[0][0]
        if header_line == 0:
            return cls(-1, [unnamed(j) for j in range(usual_width)])
        used = {j for row in rows if len(row) == usual_width for j, cell in enumerate(row) if cell}
        if header_line is None:
            row = _first_wide_row(rows, used)
            if row:
                note(
                    f"{origin} {lines[row]} was taken for the header, and {counted(row, 'row')} "
                    f"above it left out. If that is wrong, use {hint('header', 'NUMBER')}."
                )
        elif header_line in lines:
            row = lines.index(header_line)
        else:
            raise DataError(f"{origin} {header_line} is empty, so it cannot be the header.")

        numbers = [name for name in rows[row] if re.fullmatch(r"-?\d+[.,]\d+", name)]
        if header_line is None and 2 * len(numbers) >= len(rows[row]):
            note(
                f"{origin} {lines[row]} was taken for the header, though it holds numbers such as "
                f"{numbers[0]}. If the file has no header, use {hint('header', '0')}."
            )
        below = {j for cells in rows[row + 1 :] for j, cell in enumerate(cells) if cell}
        names = [tidy(name) or unnamed(j) * (j in below) for j, name in enumerate(rows[row])]
        while names and not names[-1]:
            names.pop()
        twice = [name for name, count in Counter(names).items() if name and count > 1]
        if twice:
            raise DataError(
                f"{origin} {lines[row]}: more than one column is named {listing(twice)}. Give each "
                f"its own name or, if this is not the header, use {hint('header', 'NUMBER')}."
            )
        return cls(row, names)

    def select(self, frame: pl.DataFrame, origin: str, lines: Ints) -> pl.DataFrame:
        """Names the frame's columns. A value under no name is an error."""
        names = self.names + [""] * (frame.width - len(self.names))
        for j, column in enumerate(frame.get_columns()):
            if not names[j] and column.null_count() < len(column):
                raise DataError(
                    f"{origin} {lines[column.is_not_null().arg_max()]}: cell {j + 1} holds a "
                    "value, but the header has no name there. Name the column, or empty the cell."
                )
        frame = frame if all(names) else frame[:, [j for j, name in enumerate(names) if name]]
        frame.columns = [name for name in names if name]
        return frame


def _first_wide_row(rows: Sequence[Sequence[str]], used: set[int]) -> int:
    def filled(row: Sequence[str]) -> set[int]:
        return {j for j, cell in enumerate(row) if cell}

    def is_complete(row: Sequence[str]) -> bool:  # pandas and R leave the first name empty
        return bool(filled(row)) and used - {0} <= filled(row)

    wide = (i for i, row in enumerate(rows) if is_complete(row) or 2 * len(filled(row)) > len(used))
    first = next(wide, 0)
    # Details of an export, or names of groups of columns, can be wide too. The header is then the
    # first complete row, which holds no numbers and whose cells do not come again below it.
    complete = next(
        (i for i in range(first, min(first + 10, len(rows))) if is_complete(rows[i])), first
    )
    below = {cell for row in rows[complete + 1 :] for cell in enumerate(row)}
    names = [(j, cell) for j, cell in enumerate(rows[complete]) if cell]
    is_header = all(name not in below and not name[1].lstrip("-")[:1].isdigit() for name in names)
    return complete if is_header else first
