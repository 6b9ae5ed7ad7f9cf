"""Reads CSV and TSV."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from posteriori.arrays import Array, Ints
from posteriori.errors import DataError, counted
from posteriori.files.cells import ROWS_IN_A_RUN, SAMPLE_ROWS, Cells, Header, Shortcut
from posteriori.files.opening import LONGEST_ROW, File, prefetched
from posteriori.files.options import ScanOptions, hint
from posteriori.kernels.delimited import (
    CELL,
    CELLS,
    FILLED,
    LINE,
    QUOTED,
    ROW,
    count_bare,
    split_rows,
)

_SEPARATORS = "\t;|,"  # by preference: a comma is the likeliest to be part of a value
_SEPARATOR_LINE = re.compile(rb'"?sep=([^\r\n])"?[,;\t ]*(\r\n|\r|\n)', re.IGNORECASE)
_ONE_COLUMN_OF_DECIMALS = re.compile(rb"[^,;\t|\n]+\n(?=[^,]*,)((-?[\d.]+(,\d+)?)?\r?\n)+\Z")
_UNQUOTED_BY_R = re.compile(r"[-+.,:/\d eE]*|NA|NaN|-?Inf|TRUE|FALSE|true|false")
_SAMPLE_CELLS = 200_000


@dataclass(frozen=True)
class _Split:
    """The result of the kernel."""

    read: int
    text: Array
    rows: Ints
    next_line: int

    @classmethod
    def of(
        cls,
        text: bytes,
        line: int,
        separator: str,
        most_rows: int,
        *,
        marks: bool = False,
        drop_na: bool = False,
        keep_empty: bool = False,
    ) -> "_Split":
        out, rows = np.empty(2 * len(text) + 2, np.uint8), np.empty((most_rows, 3), np.int64)
        read, written, n_rows, line = split_rows(
            np.frombuffer(text, np.uint8),
            line,
            ord(separator),
            marks,
            drop_na,
            keep_empty,
            out,
            rows,
        )
        return cls(read, out[:written], rows[:n_rows], line)

    def cells(self) -> list[list[str]]:
        rows = self.text.tobytes().decode().split(chr(ROW))[:-1]
        return [row.split(chr(CELL))[1:] for row in rows]


@dataclass(frozen=True)
class _CsvFormat:
    """How a file is written, judged by its first rows."""

    separator: str
    header: Header
    header_line: int  # 0 if there is no header
    usual_cells: int  # more than there are names, if the rows end in a separator
    quotes_text: bool

    @classmethod
    def of(
        cls,
        text: bytes,
        line: int,
        separator: str | None,
        file: File,
        given: int | None,
        note: Callable[[str], None],
    ) -> "_CsvFormat":
        n_rows = SAMPLE_ROWS + (given or 0)
        separator = separator or _guess_separator(text, line, n_rows)
        sample = _Split.of(text, line, separator, n_rows, marks=True)
        kept = np.flatnonzero(sample.rows[:, FILLED])
        if not len(kept):
            raise (
                _unclosed(file, sample.next_line)
                if text[sample.read :]
                else DataError(f"{file.name} is empty.")
            )
        cells = sample.cells()
        marked = [
            cells[i]
            for i in kept[: max(_SAMPLE_CELLS // sample.rows[:, CELLS].max(), 20) + (given or 0)]
        ]
        rows = [[cell.removeprefix(chr(QUOTED)) for cell in row] for row in marked]
        lines = sample.rows[kept, LINE].tolist()[: len(rows)]
        # R's write.table leaves the column of row names out of the header.
        is_short = {len(row) for row in rows[1:]} == {len(rows[0]) + 1} and any(
            row[-1] for row in rows[1:]
        )
        if is_short and given != 0 and all(row[0].startswith(chr(QUOTED)) for row in marked):
            rows[0].insert(0, "")
        header = Header.find(rows, lines, f"{file.name}, line", given, note)
        usual = Counter(map(len, rows[header.row + 1 :] or rows)).most_common(1)[0][0]
        quotes_text = _quotes_text(marked[max(header.row, 0) :], separator)
        return cls(separator, header, lines[header.row] if given != 0 else 0, usual, quotes_text)

    def cells(self, frame: pl.DataFrame, origin: str, lines: Ints) -> Cells:
        named = self.header.select(frame, origin, lines)
        return Cells(named, origin, lines, doubtful_dots=self.separator != ",")


def _guess_separator(text: bytes, line: int, n_rows: int) -> str:
    """The one that gives most rows the same number of cells, if that is more than one."""

    def regular_rows(separator: str) -> int:
        counts = Counter(_Split.of(text, line, separator, n_rows).rows[:, CELLS].tolist())
        cells, n_regular = max(counts.items(), key=lambda item: item[::-1], default=(1, 0))
        return n_regular if cells > 1 else 0

    if _ONE_COLUMN_OF_DECIMALS.match(text[:1000].rpartition(b"\n")[0] + b"\n"):
        return ";"
    best = max(_SEPARATORS, key=regular_rows)
    return best if regular_rows(best) else ","


def _quotes_text(rows: list[list[str]], separator: str) -> bool:
    """Whether words are quoted even where they need not be, and never bare."""
    special = {separator, '"', "\n"}
    needless = any(c[:1] == chr(QUOTED) and not special & set(c) for row in rows for c in row)
    body = (cell for row in rows[1:] for cell in row)
    return needless and all(c[:1] == chr(QUOTED) or _UNQUOTED_BY_R.fullmatch(c) for c in body)


def read(
    file: File, options: ScanOptions, note: Callable[[str], None], shortcut: Callable[[], Shortcut]
) -> Iterator[Cells]:
    """At least one run of cells. Every row has as many as the header, or it is an error."""
    blocks = prefetched(file.blocks(options.encoding))
    text, line, separator = next(blocks, b""), 1, options.separator
    if stated := _SEPARATOR_LINE.match(text):
        text, line, separator = text[stated.end() :], 2, separator or stated[1].decode("latin-1")
    csv_format = _CsvFormat.of(text + b"\n", line, separator, file, options.header, note)
    origin, n_empty = f"{file.name}, line", 0
    for block in chain([b""], blocks, [None]):
        text += b"\n" * bool(text) if block is None else block
        if line > csv_format.header_line and (
            cells := _bare_table(text, line, csv_format, origin, shortcut())
        ):
            text, line = b"", line + len(cells.lines)
            yield cells
        while text:
            split = _Split.of(
                text,
                line,
                csv_format.separator,
                ROWS_IN_A_RUN,
                drop_na=csv_format.quotes_text,
                keep_empty=len(csv_format.header.names) == 1,
            )
            text, line = text[split.read :], split.next_line
            if len(split.rows):
                cells = _table(split, csv_format, origin, shortcut())
                below_header = split.rows[:, LINE] > csv_format.header_line
                n_empty += int(below_header.sum()) - len(cells.lines)
                yield cells
            if len(split.rows) < ROWS_IN_A_RUN:
                break
        if len(text) > LONGEST_ROW:
            break
    if text:
        raise _unclosed(file, line)
    if n_empty:
        note(f"Left out {counted(n_empty, 'row')} of {file.name} in which every cell is empty.")


def _parse(text: bytes, names: list[str], shortcut: Shortcut, **syntax: Any) -> pl.DataFrame:
    """Strings or, where that is known to mean the same, finite numbers."""

    def attempt(text: bytes, known: Shortcut) -> pl.DataFrame:
        schema = {str(j): known.types.get(str(j), pl.String) for j in range(len(names))}
        options: Any = {
            "null_values": dict(known.blanks) or None,
            "decimal_comma": known.mark == ",",
        }
        return pl.read_csv(
            text, has_header=False, quote_char=None, schema=schema, **options, **syntax
        )

    if shortcut.types:
        # Beside decimal commas polars reads points too, which mark thousands. So hide them.
        hides = shortcut.mark == "," and b"." in text
        with suppress(pl.exceptions.ComputeError):
            numbered = shortcut.spelled({str(j): name for j, name in enumerate(names)})
            frame = attempt(text.replace(b".", b"\0") if hides else text, numbered)
            if hides:
                frame = frame.with_columns(
                    pl.col(pl.String).str.replace_all("\0", ".", literal=True)
                )
            columns = [
                column.cast(pl.Float64) if column.dtype == pl.Int64 else column
                for column in frame.get_columns()
            ]
            if all(math.isfinite(column.sum()) for column in columns if column.dtype == pl.Float64):
                return pl.DataFrame(columns)
    return attempt(text, Shortcut())


def _bare_table(
    text: bytes, line: int, csv_format: _CsvFormat, origin: str, shortcut: Shortcut
) -> Cells | None:
    """Text that needs no rewriting goes to polars as it is. None if this is not such text."""
    names, separator = csv_format.header.names, csv_format.separator
    if len(names) < 2 or not text or csv_format.quotes_text:
        return None
    n_separators, n_rows, others = count_bare(
        np.frombuffer(text, np.uint8), np.uint8(ord(separator))
    )
    if others or n_separators != n_rows * (len(names) - 1):
        return None
    try:  # polars refuses a row that is too long, so by the count none is too short
        frame = _parse(text, names, shortcut, separator=separator, truncate_ragged_lines=False)
    except pl.exceptions.PolarsError:
        return None
    may_have_empty_rows = min(frame.null_count().row(0)) > 0
    if may_have_empty_rows and frame.select(pl.all_horizontal(pl.all().is_null()).any()).item():
        return None
    lines = np.arange(line, line + n_rows)
    return csv_format.cells(frame, origin, lines)


def _unclosed(file: File, line: int) -> DataError:
    return DataError(
        f"{file.name}, line {line}: a quote opens and never closes, or the row is longer than "
        f"{LONGEST_ROW // 2**20} MB. Close the quote, or check that the file is complete."
    )


def _table(split: _Split, csv_format: _CsvFormat, origin: str, shortcut: Shortcut) -> Cells:
    lines, n_cells, filled = split.rows.T
    width = len(csv_format.header.names)
    # With one column, an empty line is a row with a blank.
    body = (lines > csv_format.header_line) & ((filled > 0) | (width == n_cells) & (width == 1))
    trailing = (n_cells == csv_format.usual_cells) & (n_cells > width) & (filled <= width)
    wrong = body & (n_cells != width) & ~trailing
    if wrong.any():
        row, names, line = wrong.argmax(), csv_format.header.names, csv_format.header_line
        usual = f"the header on line {line}" if line else "the usual line"
        remedy = (
            f"Column {names[n_cells[row]]!r} is the first without one. Add the cells, or delete "
            "the line"
            if n_cells[row] < width
            else f"There is more after the last column, {names[-1]!r}. Put quotes around a value "
            f"that holds {csv_format.separator!r}"
        )
        if line and (n_cells[body] == width + 1).all() and body.sum() > 2:
            remedy = (
                "So has every row. If they start with their names, as R writes them, add a name "
                "for that column at the start of the header"
            )
        raise DataError(
            f"{origin} {lines[row]} has {counted(n_cells[row], 'cell')}, but {usual} "
            f"has {width:,}. {remedy}. If the separator is not "
            f"{csv_format.separator!r}, use {hint('separator', 'SIGN')}."
        )
    # The first row tells polars the width, so it gets one that is as wide as the table.
    text = bytes([CELL] * width + [ROW]) + split.text.data
    options = {"separator": chr(CELL), "eol_char": chr(ROW), "truncate_ragged_lines": True}
    frame = _parse(text, ["", *csv_format.header.names], shortcut, **options)[1:, 1:]
    if not body.all():
        frame, lines = frame.filter(body), lines[body]
    return csv_format.cells(frame, origin, lines)
