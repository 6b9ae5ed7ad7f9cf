"""Notices a row of totals at the end of a file."""

import math
import re
from collections import Counter, defaultdict

import polars as pl

from posteriori.errors import DataError
from posteriori.files.cells import Cells

_WORDS = re.compile(
    r"((grand|sub)[ -]?)?"
    r"(totals?|totale|totaal|sum|summe|somme|suma|gesamt(summe)?|average|mean):?",
    re.IGNORECASE,
)
_ENOUGH = 4  # non-zero cells, for a sum to be more than chance
_FIRST_ROWS = 1000


class Totals:
    """Follows the sums of a file's numeric columns, to compare its last row with them."""

    def __init__(self) -> None:
        self._sums: defaultdict[str, float] = defaultdict(float)
        self._nonzero: Counter[str] = Counter()  # counted only until there are enough
        self._words: Counter[str] = Counter()  # how often each column has held one like "Total"

    def add(self, table: pl.DataFrame) -> None:
        for column in table.get_columns():
            name, dtype = column.name, column.dtype
            if dtype.is_numeric():
                self._sums[name] += float(column.cast(pl.Float64).sum())
                if self._nonzero[name] < _ENOUGH:
                    self._nonzero[name] += sum(map(bool, column.head(_FIRST_ROWS).to_list()))
            elif dtype == pl.String:
                self._words[name] += int(column.str.contains(f"(?i)^{_WORDS.pattern}$").sum())

    def check_last_row(self, table: pl.DataFrame, cells: Cells) -> None:
        """Call it after `add`. One sign could be chance, so it takes two."""
        if not len(table):
            return
        row = table.row(-1, named=True)
        filled = [name for name, value in row.items() if value is not None]
        numbers = [name for name in filled if name in self._sums and row[name]]
        sums = [
            name
            for name in numbers
            if self._nonzero[name] >= _ENOUGH
            and math.isclose(self._sums[name], 2 * row[name], rel_tol=1e-4)
        ]
        words = [name for name in filled if name not in self._sums]
        titled = [n for n in words if self._words.get(n) == 1 and _WORDS.fullmatch(str(row[n]))]
        lacks_words = len(filled) < len(row) and words == titled
        all_sums = len(sums) == len(numbers) > 0
        if (
            (titled and (sums or words == titled))
            or (all_sums and lacks_words)
            or (len(sums) > 2 and all_sums)
        ):
            raise DataError(
                f"{cells.place(len(table) - 1, (titled or sums)[0])}: this is a row of totals, "
                "which would be taken for one more example. Delete it."
            )
