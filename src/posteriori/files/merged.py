"""Fills the merged cells of a sheet, of which a workbook stores only the first."""

import zipfile
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias
from xml.etree import ElementTree

from python_calamine import MergedCellsNotSupported

Row: TypeAlias = list[str | float | None]

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


@dataclass(frozen=True)
class Merge:
    rows: range  # numbered from 1, as the sheet shows them
    columns: range  # from 0, which is the first column that holds anything


def load_sheet(book: Any, name: str, path: Path) -> tuple[Any, list[Merge]]:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        corners = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        corners = list(_merges_in_opendocument(path, name))
    margin = sheet.start[1] if sheet.start else 0
    return sheet, [
        Merge(range(top + 1, bottom + 2), range(left - margin, right - margin + 1))
        for (top, left), (bottom, right) in corners
        if 0 <= left - margin < sheet.width  # any other is empty
    ]


def _merges_in_opendocument(
    path: Path, sheet_name: str
) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    """The first and last cell of each, which calamine tells only for Excel's formats."""

    def count(element: ElementTree.Element, attribute: str) -> int:
        return int(element.get(f"{_ODS}number-{attribute}", 1))

    with zipfile.ZipFile(path) as archive, archive.open("content.xml") as content:
        current_sheet, row = None, 0
        for event, element in ElementTree.iterparse(content, ("start", "end")):
            if event == "start" and element.tag == f"{_ODS}table":
                current_sheet, row = element.get(f"{_ODS}name"), 0
            elif event == "end" and element.tag == f"{_ODS}table-row":
                column = 0
                for cell in element if current_sheet == sheet_name else ():
                    height, width = count(cell, "rows-spanned"), count(cell, "columns-spanned")
                    if height * width > 1:
                        yield (row, column), (row + height - 1, column + width - 1)
                    column += count(cell, "columns-repeated")
                row += count(element, "rows-repeated")
                element.clear()


def filled_down(rows: Iterator[tuple[int, Row]], merges: list[Merge]) -> Iterator[tuple[int, Row]]:
    """Gives a merged cell's value to each of its rows."""
    starting = defaultdict(list)
    for merge in merges:
        starting[merge.rows.start].append(merge)
    values: dict[Merge, str | float | None] = {}
    for number, row in rows:
        values = {merge: value for merge, value in values.items() if number in merge.rows}
        values |= {merge: row[merge.columns.start] for merge in starting.get(number, ())}
        for merge, value in values.items():
            row[merge.columns.start] = value
        yield number, row


def filled_across(
    rows: Iterator[tuple[int, Row]], merges: list[Merge], named: Collection[int]
) -> Iterator[tuple[int, Row]]:
    """Gives a merged cell's value to each of its named columns, unless it is a caption.

    A caption, such as a footnote, is alone in its row.
    """
    waiting = sorted((m for m in merges if len(m.columns) > 1), key=lambda m: -m.rows.start)
    current: list[Merge] = []
    for number, row in rows:
        while waiting and waiting[-1].rows.start <= number:
            current.append(waiting.pop())
        current = [merge for merge in current if number in merge.rows]
        for merge in current if row.count(None) < len(row) - 1 else ():
            for j in (j for j in merge.columns if j in named):
                row[j] = row[merge.columns.start]
        yield number, row
