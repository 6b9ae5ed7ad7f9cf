"""A small table of results that reads well in a terminal, in a notebook and on a page."""

import html
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from posteriori.arrays import Array
from posteriori.errors import plain

MOST_LINES = 30


def _text(value: Any, is_p_value: bool, digits: int) -> str:
    if not isinstance(value, float | np.floating):
        return (
            f"{value:,}"
            if isinstance(value, int | np.integer) and not isinstance(value, bool)
            else plain(value)
        )
    value = float(value)
    if math.isnan(value):
        return "not valid" if is_p_value else "n/a"
    if is_p_value and value < 1e-4:
        return "< 0.0001"
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e15 else f"{value:.{digits}g}"


@dataclass(frozen=True, repr=False)
class Sheet:
    """Labelled lines. A column is `sheet["F"]` or `sheet.F`, and `np.array(sheet)` has them all."""

    title: str
    index: Sequence[Any] | Array
    columns: Mapping[str, Any]
    note: str = ""
    index_name: str = ""  # what the lines are, which heads their labels in a data frame
    p_columns: tuple[str, ...] = ("p", "fdr")  # those that hold p-values, if it has them
    digits: int = 4  # significant ones, in print

    @classmethod
    def of(
        cls, title: str, index_name: str, index: Sequence[Any], names: Iterable[Any], matrix: Array
    ) -> "Sheet":
        """A matrix. Its names may be the user's, so none of them marks p-values."""
        columns = dict(zip(map(str, names), matrix.T, strict=True))
        return cls(title, index, columns, index_name=index_name, p_columns=())

    def __getitem__(self, name: str) -> Array:
        return np.asarray(self.columns[name])

    def __getattr__(self, name: str) -> Array:
        if name not in self.__dict__.get("columns", ()):
            raise AttributeError(name)
        return self[name]

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return np.array(list(self.columns.values()), dtype).reshape(-1, len(self)).T

    def __len__(self) -> int:
        return len(self.index)

    @property
    def is_wide(self) -> bool:
        """Whether it needs the whole width of a page."""
        return sum(max(map(len, column)) + 3 for column in zip(*self._cells()[0], strict=True)) > 56

    def take(self, lines: Sequence[int]) -> "Sheet":
        columns = {name: [cells[i] for i in lines] for name, cells in self.columns.items()}
        return replace(self, index=[self.index[i] for i in lines], columns=columns)

    def noted(self, sentence: str) -> "Sheet":
        """With this at the start of the note."""
        return replace(self, note=f"{sentence} {self.note}".strip())

    def _cells(self) -> tuple[list[list[str]], str]:
        """The text of each line's cells, with the header first, and the note."""
        shown = range(min(len(self), MOST_LINES))
        lines = [
            [
                plain(self.index[i]),
                *(
                    _text(cells[i], name in self.p_columns, self.digits)
                    for name, cells in self.columns.items()
                ),
            ]
            for i in shown
        ]
        more = f"And {len(self) - len(shown):,} more. " * (len(self) > len(shown))
        return [["", *map(plain, self.columns)], *lines], more + self.note

    def __repr__(self) -> str:
        cells, note = self._cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = (
            "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])
            for first, *rest in cells
        )
        return "\n".join([self.title, *lines, note]).rstrip()

    def _repr_html_(self) -> str:
        (header, *lines), note = self._cells()
        are_words = [
            False,
            *(len(cells) > 0 and isinstance(cells[0], str) for cells in self.columns.values()),
        ]

        def row(cells: list[str], tag: str) -> str:
            tags = ["th", *[tag] * len(self.columns)]
            marked = zip(
                tags,
                (' class="words"' * is_words for is_words in are_words),
                map(html.escape, cells),
                strict=True,
            )
            return (
                "<tr>"
                + "".join(f"<{name}{attribute}>{cell}</{name}>" for name, attribute, cell in marked)
                + "</tr>"
            )

        body = "".join(row(line, "td") for line in lines)
        table = f"<caption>{html.escape(self.title)}</caption><thead>{row(header, 'th')}</thead>"
        return (
            f"<table>{table}<tbody>{body}</tbody></table>"
            + f'<p class="note">{html.escape(note)}</p>' * bool(note)
        )


class Sheets:
    """A result that prints as its sheets."""

    def sheets(self) -> list[Sheet]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self.sheets()))

    def _repr_html_(self) -> str:
        return "".join(sheet._repr_html_() for sheet in self.sheets())
