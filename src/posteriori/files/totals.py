"""Notices a row of totals at the end of a file."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any

import polars as pl

from posteriori.errors import DataError
from posteriori.files.cells import FileCells

_TOTAL_WORD = r"(?i)\b(sub)?(totals?|totale|totaal|sum|summe|somme|suma|gesamt\w*)\b"
_TOTAL_ALONE = re.compile(r"(grand )?totals?:?", re.IGNORECASE)
_ENOUGH = 6  # non-zero cells, for a sum alone to be more than chance
_FIRST_ROWS, _LAST_ROWS = 1000, 5  # notes and averages may follow the totals


class TotalsDetector:
    """Follows the sums of a file's numeric columns, to compare its last rows with them."""

    def __init__(
        self, whole_column: Callable[[str], Iterator[pl.Series]], blanks: Sequence[str]
    ) -> None:
        self._whole_column, self._blanks = whole_column, blanks
        self._sums: defaultdict[str, float] = defaultdict(float)
        self._nonzero: Counter[str] = Counter()  # counted only until there are enough

    def add(self, table: pl.DataFrame) -> None:
        for column in table.get_columns():
            name, dtype = column.name, column.dtype
            if dtype.is_numeric() and column.count():
                self._sums[name] += float(column.cast(pl.Float64).sum())
                if self._nonzero[name] < _ENOUGH:
                    self._nonzero[name] += sum(map(bool, column.head(_FIRST_ROWS).to_list()))

    def check_last_rows(self, table: pl.DataFrame, cells: FileCells) -> None:
        """Call it after `add`."""
        above = dict(self._sums)
        for i in reversed(range(len(table))[-_LAST_ROWS:]):
            row = table.row(i, named=True)
            above = {name: total - float(row[name] or 0) for name, total in above.items()}
            if column := self._revealing_column(row, above, is_late=i >= _ENOUGH):
                raise DataError(
                    f"{cells.place(i, column)}: this is a row of totals, which would be taken for "
                    "one more example. Delete it."
                )

    def _revealing_column(
        self, row: Mapping[str, Any], above: Mapping[str, float], is_late: bool
    ) -> str | None:
        """A column that shows the row to be totals. One sign could be chance, so it takes two."""
        numbers = [name for name in above if row[name]]
        sums = [name for name in numbers if math.isclose(above[name], row[name], rel_tol=2e-4)]
        words = {name: value for name, value in row.items() if isinstance(value, str)}
        has_sums = any(self._nonzero[summed] > 2 for summed in sums)
        for name, word in words.items():
            is_alone = is_late and len(words) == 1 and _TOTAL_ALONE.fullmatch(word)
            is_suspect = (has_sums or is_alone) and re.search(_TOTAL_WORD, word)
            if is_suspect and not self._has_several_total_words(name):
                return name
        if sums and sums == numbers and all(self._nonzero[name] >= _ENOUGH for name in sums):
            return sums[0] if len(sums) > 1 or None in row.values() else None
        return None

    def _has_several_total_words(self, name: str) -> bool:
        """It reads the file again, as searching every cell the first time would slow all files."""
        counts = (
            (cells.str.contains(_TOTAL_WORD) & ~cells.is_in(self._blanks)).sum()
            for cells in self._whole_column(name)
        )
        return any(so_far > 1 for so_far in accumulate(counts))
