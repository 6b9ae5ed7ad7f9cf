"""Reads a clean CSV file: UTF-8, commas, one header line, and empty cells for blanks."""

import sys
from collections.abc import Collection
from pathlib import Path

import polars as pl

from posteriori.errors import DataError, shorten


def read_csv(
    path: Path, words: Collection[str] = (), numbers: Collection[str] = ()
) -> pl.DataFrame:
    """A column is numeric if every cell is a number, unless it is among `words` or `numbers`."""
    content = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    try:
        table = pl.read_csv(content, infer_schema=False)
    except pl.exceptions.PolarsError as error:
        raise DataError(f"{path} is not a clean CSV file: {str(error).splitlines()[0]}") from None
    for name in table.columns:
        cells = table[name]
        parsed = cells.cast(pl.Float64, strict=False)
        unparsed = cells.filter(parsed.is_null()).drop_nulls()
        if name in words or (name not in numbers and len(unparsed) > parsed.count()):
            continue
        if len(unparsed):
            raise DataError(
                f"Column {name!r} of {path} holds numbers, but also {shorten(unparsed[0])}. "
                f"Correct or empty that cell, or fit with --kind {name}=category."
            )
        table = table.with_columns(parsed)
    return table
