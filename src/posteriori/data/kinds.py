"""Decides what kind of column each one is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from posteriori.arrays import Bools, Ints
from posteriori.data.table import ArrayTable, Storage, Table
from posteriori.data.values import is_boolean, is_number
from posteriori.errors import DataError, shorten
from posteriori.kernels import threads

Kind: TypeAlias = Literal["numeric", "category", "text", "ignore", "identifier", "blank"]

USER_KINDS = ("numeric", "category", "text", "ignore")
WHY_LEFT_OUT: Mapping[Kind, str] = {
    "ignore": "its kind was given as 'ignore'",
    "identifier": "it is an identifier, which can give the label away",
    "text": "it is text, which this model cannot use",
    "blank": "it has been blank so far",
}

_IDENTIFIER_ROWS = 50
_FIRST_ROWS = 64
_CHUNK_CELLS = 2**20


@dataclass(frozen=True)
class Reading:
    """How a model wants its columns read."""

    numbers: Kind = "numeric"
    booleans: Kind = "category"
    counts: bool = False  # numbers may not be negative, and a sparse matrix stays sparse
    indicators: bool = False  # each level becomes a column, which makes rows wider


def user_kind(kind: Kind) -> str:
    """The kind as users see it: the two that only inference gives are ways of being ignored."""
    return kind if kind in USER_KINDS else "ignore"


def positions(kinds: Sequence[Kind], kind: Kind) -> Ints:
    """Where a kind occurs. The widest tables are all of one kind, and that case is quick."""
    if kinds.count(kinds[0]) == len(kinds):
        return np.arange(len(kinds) if kinds[0] == kind else 0)
    return np.flatnonzero(np.array(kinds, object) == kind)


def infer(table: Table, columns: Ints, reading: Reading, identifiers: bool) -> list[Kind]:
    """The kinds of these columns. `identifiers` says whether the table can have any."""
    identifiers = identifiers and table.names is not None and table.n_rows >= _IDENTIFIER_ROWS
    storage = table.storage[columns]
    kinds = np.array([reading.numbers, reading.booleans], object)[np.minimum(storage, 1)]
    if isinstance(table, ArrayTable) and table.is_sparse:
        return kinds.tolist()
    native = np.flatnonzero(storage <= Storage.BOOLEAN)
    kinds[native[_blank_throughout(table, columns[native])]] = "blank"
    for i in np.flatnonzero(storage > Storage.BOOLEAN):
        kinds[i] = _infer_from_values(table, int(columns[i]), reading, identifiers)
    if identifiers:
        numbers = np.flatnonzero((storage != Storage.CATEGORICAL) & (kinds == "numeric"))
        if reading.numbers != "numeric":
            numbers = np.flatnonzero(storage == Storage.NUMBER)
        kinds[numbers[_consecutive(table, columns[numbers])]] = "identifier"
    return kinds.tolist()


def _blank_throughout(table: Table, columns: Ints) -> Bools:
    """Reads no further than it must: usually the first rows settle every column."""
    blank: Bools = np.isnan(table.numbers(columns)(slice(0, min(table.n_rows, _FIRST_ROWS)))).all(
        axis=0
    )
    if blank.any():
        rest = np.flatnonzero(blank)
        read = table.numbers(columns[rest])
        for rows in threads.cut(table.n_rows, _CHUNK_CELLS // len(rest)):
            blank[rest] &= np.isnan(read(rows)).all(axis=0)
            if not blank.any():
                break
    return blank


def _consecutive(table: Table, columns: Ints) -> Bools:
    """Which columns hold consecutive whole numbers, in any order."""
    first = np.sort(table.numbers(columns)(slice(0, _IDENTIFIER_ROWS)), axis=0)
    with np.errstate(invalid="ignore"):  # infinity is reported when the rows are read
        found = (first == np.floor(first)).all(axis=0) & (np.diff(first, axis=0) > 0).all(axis=0)
        found &= first[-1] - first[0] < table.n_rows
        for i in np.flatnonzero(found):
            values = table.numbers(columns[i : i + 1])(slice(0, table.n_rows))
            found[i] = (np.diff(np.sort(values[:, 0])) == 1).all()
    return found


def _infer_from_values(table: Table, column: int, reading: Reading, identifiers: bool) -> Kind:
    distinct = table.distinct(column)
    values = distinct.values
    if not values:
        return "blank"
    strings = [value for value in values if isinstance(value, str)]
    if not strings:
        if table.storage[column] == Storage.CATEGORICAL:
            return "category"
        if all(map(is_boolean, values)):
            return reading.booleans
        return reading.numbers if all(map(_counts_as_number, values)) else "category"
    if len(strings) < len(values):
        if reading.numbers == "numeric" and any(map(is_number, values)):
            raise DataError(
                f"Column {table.label(column)!r} mixes numbers with strings such as "
                f"{shorten(strings[0])}. Correct or blank those cells, or give the column the "
                "kind 'category'."
            )
        return "category"
    filled = distinct.codes[distinct.codes >= 0]
    if 2 * len(values) <= len(filled):
        return "category"
    words = np.array([len(value.split(maxsplit=1000)) for value in values])
    if words[filled].mean() >= 3:
        return "text"
    never_repeats = len(values) == len(filled) >= _IDENTIFIER_ROWS
    return "identifier" if identifiers and never_repeats and words.max() <= 1 else "category"


def _counts_as_number(value: Any) -> bool:
    return is_number(value) or is_boolean(value)
