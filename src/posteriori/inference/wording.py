"""Reads the user's own texts for reasons, from a mapping or a file, and finds their columns."""

import json
import os
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeAlias

from posteriori.data.reason_texts import Wording
from posteriori.data.schema import Schema
from posteriori.data.values import is_blank, loosely
from posteriori.errors import DataError, counted, listing, shorten
from posteriori.files.cells import as_text
from posteriori.files.spec import ColumnSpec, ReadAs
from posteriori.sources.scan import scan

GivenWording: TypeAlias = Mapping[Any, str] | str | os.PathLike[str] | None


def read_wording(given: GivenWording, schema: Schema, n_reasons: int) -> Wording:
    """A column whose text is blank has none."""
    if given is None:
        return {}
    if not n_reasons:
        raise ValueError(
            "A wording needs a number of reasons, such as --reasons 4 (in Python, reasons=4)."
        )
    columns = _Columns(schema)
    if isinstance(given, str | os.PathLike):
        is_json = Path(given).suffix.lower() == ".json"
        entries = _read_json(given) if is_json else _read_table(given, columns)
    elif hasattr(given, "keys"):  # a dict, or a pandas series
        entries = list(dict(given).items())
    else:
        raise TypeError(
            f"wording must be a dict of texts by column, or a path, not {shorten(given)}."
        )

    wording: dict[int, str] = {}
    for name, text in entries:
        position = columns.position(name)
        if not isinstance(text, str):
            if isinstance(text, float | None) and is_blank(text):
                continue
            raise DataError(f"The wording for {shorten(name)} must be text, not {shorten(text)}.")
        if text.strip() and wording.setdefault(position, text) != text:
            raise DataError(f"The wording has two texts for {shorten(name)}. Keep one of them.")
    return wording


class _Columns:
    """Finds a column by its name, in any case where that leaves no doubt."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._exact = {str(column): i for i, column in enumerate(schema.columns)}
        self._loose: dict[str, list[str]] = {}
        for name in self._exact:
            self._loose.setdefault(loosely(name), []).append(name)

    def position(self, given: Any) -> int:
        name, alike = str(given), self._loose.get(loosely(str(given)), [])
        if name in self._exact or len(alike) == 1:
            return self._exact[name if name in self._exact else alike[0]]
        if name in self._schema.blank_indicators:
            column = self._schema.columns[self._schema.blank_indicators[name]]
            raise DataError(f"Being blank counts with its column. Give the text for {column!r}.")
        meant = self.resembling(name)
        raise DataError(
            f"The wording names the column {shorten(given)}, which the model does not know. "
            + (
                f"Did you mean {meant[0]!r}?"
                if meant
                else f"Its columns are {listing(self._schema.columns, 20)}."
            )
        )

    def resembling(self, name: str) -> list[str]:
        closest = get_close_matches(loosely(name), self._loose, 1, 0.8)
        return self._loose[closest[0]] if closest else []


def _read_json(path: str | os.PathLike[str]) -> list[tuple[Any, Any]]:
    try:
        entries = json.loads(Path(path).read_bytes(), object_pairs_hook=tuple)
    except ValueError as error:
        raise DataError(f"{path} is no valid JSON: {error}.") from None
    if not isinstance(entries, tuple):
        raise DataError(f'{path} must hold one object, such as {{"income": "Income is too low"}}.')
    return list(entries)


def _read_table(path: str | os.PathLike[str], columns: _Columns) -> list[tuple[Any, Any]]:
    """The first line is a header unless it names a column, if only with a slip of the pen."""
    entries: list[tuple[str, str]] = []
    for run in scan(path, header=0).expecting(lambda _: ColumnSpec({}, ReadAs.TEXT)).runs():
        cells = [as_text(column).to_list() for column in run.table]
        if len(cells) != 2:
            raise DataError(
                f"{path} has {counted(len(cells), 'column')}, but a wording has two: the name of "
                "a column, and its text. In a CSV file, put a text with commas in quotes."
            )
        pairs = (
            ((name or "").strip(), (text or "").strip()) for name, text in zip(*cells, strict=True)
        )
        entries += filter(any, pairs)
    if entries and not columns.resembling(entries[0][0]):
        header, *entries = entries
        if not entries:
            columns.position(header[0])  # which says that it is unknown
    return entries
