"""The ways in which people write numbers, dates, booleans and blanks.

Each reading turns strings into values, with null for a string that it cannot read.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import polars as pl

SPREADSHEET_ERRORS = ["#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NAME?", "#NULL!", "#NV"]
# These are blanks among numbers, dates and booleans. Among words they may be values.
BLANK_WORDS = [
    *("na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "none", "\\n", "?", ".", "-", "--"),
    *("\N{EN DASH}", "\N{EM DASH}", *map(str.lower, SPREADSHEET_ERRORS)),
]
BOOLEANS = {"true": True, "false": False}
# A number that loses nothing by being stored as one: not 007 or 1.10.
PLAIN_NUMBER = r"^-?(0|[1-9]\d{0,14})(\.0+|\.\d{0,14}[1-9])?$"

# Starts a number that the file holds as such, among cells of text. No convention applies to it.
EXACT = "\x01"

_CURRENCY = r"\p{Sc}"
_TIMES = ["", " %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", " %H:%M:%S%.f%#z", " %H:%M%#z"]
_TIME = r"( \d\d?:\d\d.*)?$"


def plain_numbers(mark: str, cells: pl.Series) -> pl.Series:
    pointed = cells if mark == "." else cells.str.replace_many([".", ","], ["_", "."])
    return pointed.cast(pl.Float64, strict=False)


def _numbers(mark: str, cells: pl.Series) -> pl.Series:
    """Also reads thousands separators, a currency sign, (5) as -5, and 5% as 0.05."""
    values = plain_numbers(mark, cells)
    failed = (values.is_null() & cells.is_not_null()).arg_true()
    if not len(failed):
        return values
    text = cells[failed].str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-", literal=True)
    text = text.str.replace(r"^\((.*)\)$", "-$1")
    text = text.str.replace(rf"^([-+]?){_CURRENCY} ?| ?{_CURRENCY}$", "$1").str.strip_chars()
    bare = text.str.replace(" ?%$", "")
    exact = text.str.extract(f"^{EXACT}(.*)").cast(pl.Float64, strict=False)
    between = "[ '\N{RIGHT SINGLE QUOTATION MARK}" + ("," if mark == "." else ".") + "]"
    whole = rf"[1-9][0-9]{{0,2}}({between}[0-9]{{3}})+|[0-9]*"
    valid = bare.str.contains(rf"^[-+]?({whole})({re.escape(mark)}[0-9]*)?([eE][-+]?[0-9]+)?$")
    digits = bare.str.replace_all(between, "").str.replace(",", ".", literal=True)
    repaired = digits.cast(pl.Float64, strict=False) / (1 + 99 * (bare != text).cast(pl.Float64))
    return values.scatter(failed, repaired.set(~valid, None).fill_null(exact))


def _dates(order: str, cells: pl.Series) -> pl.Series:
    """Times without a zone are taken as they stand, and the others are turned into UTC."""
    first = ["%d", "%m"] if order == "dmy" else ["%m", "%d"]
    forms = {
        r"\d{4}-\d\d?-\d\d?": "%Y-%m-%d",
        r"\d\d?-\d\d?-\d{4}": "-".join([*first, "%Y"]),
        r"\d\d?-\d\d?-\d\d": "-".join([*first, "%y"]),
        r"\d\d?-[A-Za-z]{3,9}-\d{4}": "%d-%B-%Y",
        r"\d\d?-[A-Za-z]{3,9}-\d\d": "%d-%B-%y",
        r"[A-Za-z]{3,9}-\d\d?-\d{4}": "%B-%d-%Y",
    }
    text = (
        cells.str.replace(
            r"^(\d\d?)\.(\d\d?)\.(\d{4})", "$3-$2-$1"
        )  # dots always put the day first
        .str.replace(r"^(\d\d)\.(\d\d)\.(\d\d)( |$)", "20$3-$2-$1$4")
        .str.replace(r"^(\w+)[-/. ](\w+)(?:[-/]|,? )(\d+)T?( ?)", "$1-$2-$3 ")
        .str.replace(r"^(\d{4})\.(\d\d)\.(\d\d)", "$1-$2-$3")
        .str.replace(" UTC$", "")
        .str.strip_chars()
    )
    values = pl.Series(cells.name, [None], pl.Datetime("us")).new_from_index(0, len(cells))
    for pattern, form in forms.items():
        rows = text.str.contains(f"^{pattern}{_TIME}").arg_true()
        for time in _TIMES:
            if len(rows):
                read = text[rows].str.to_datetime(form + time, time_unit="us", strict=False)
                values.scatter(rows, read.dt.replace_time_zone(None))
                rows = rows.filter(read.is_null())
    return values


def _booleans(cells: pl.Series) -> pl.Series:
    return cells.str.to_lowercase().replace_strict(BOOLEANS, default=None, return_dtype=pl.Boolean)


@dataclass(frozen=True, eq=False)
class Notation:
    """One type of value, and its readings by the value of the option that chooses between them."""

    noun: str
    option: str
    readings: Mapping[str, Callable[[pl.Series], pl.Series]]

    def readable(self, cells: pl.Series) -> pl.Series:
        """Which cells any reading can read."""
        is_read = pl.DataFrame(
            {key: read(cells).is_not_null() for key, read in self.readings.items()}
        )
        return is_read.select(pl.any_horizontal(pl.all())).to_series()


NUMBER = Notation("number", "decimal", {mark: partial(_numbers, mark) for mark in ".,"})
DATE = Notation("date", "date_order", {order: partial(_dates, order) for order in ("dmy", "mdy")})
BOOLEAN = Notation("boolean", "", {"": _booleans})


def is_blank_word(cells: pl.Series) -> pl.Series:
    return cells.str.to_lowercase().is_in(BLANK_WORDS).fill_null(False)
