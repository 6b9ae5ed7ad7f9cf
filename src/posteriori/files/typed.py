"""Reads the formats whose values have types of their own: Parquet and JSON Lines."""

import json
import os
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import polars as pl

from posteriori.errors import DataError
from posteriori.files.cells import ROWS_IN_A_RUN, Cells, column_of
from posteriori.files.opening import LONGEST_ROW, File
from posteriori.files.options import ScanOptions

_PARQUET_CELLS = 2**22
_AS_THEY_ARE = (str, int, float, type(None))
_JSON_CELLS = 2**19  # each is a Python object for a while


def read_parquet(file: File) -> Iterator[Cells]:
    # Without this, polars panics on a zone such as +05:30, even in a column that is not read.
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    try:
        table = pl.scan_parquet(file.path, glob=False, hive_partitioning=False)
        schema, n_rows = table.collect_schema(), table.select(pl.len()).collect().item()
        step = max(_PARQUET_CELLS // max(len(schema), 1), 100)
        # pandas stores an unnamed index as a column.
        table = table.drop("^__index_level_\\d+__$")
        for start in range(0, max(n_rows, 1), step):
            frame = pl.DataFrame(list(map(_plain, table.slice(start, step).collect())))
            file.done = (start + len(frame)) / max(n_rows, 1)
            lines = np.arange(len(frame)) + start + 1
            yield Cells(
                frame, f"{file.name}, row", lines, frozenset(schema), is_typed_by_hand=False
            )
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise DataError(
            f"{file.name} is damaged or cut short, or has a column of a type that cannot be read, "
            "such as a decimal of over 38 digits. Copy it again, or write it with plain types."
        ) from error


def _plain(column: pl.Series) -> pl.Series:
    """In a type that polars can compute with. Times in an unknown zone are given in UTC."""
    if isinstance(column.dtype, pl.BaseExtension):
        column = column.ext.storage()
    if isinstance(column.dtype, pl.Datetime) and not _is_known_zone(column.dtype.time_zone):
        return column.cast(pl.Datetime(column.dtype.time_unit, "UTC"))
    return column


def _is_known_zone(zone: str | None) -> bool:
    try:
        pl.Series([0], dtype=pl.Datetime).dt.replace_time_zone(zone)
    except pl.exceptions.ComputeError:
        return False
    return True


def read_json_lines(file: File, options: ScanOptions) -> Iterator[Cells]:
    """Reads the file twice, since a key may first appear on the last line."""
    names = list({name: None for _, record in _records(file, options) for name in record})
    records = _records(file, options)
    step = min(_JSON_CELLS // max(len(names), 1) + 1, ROWS_IN_A_RUN)
    while run := list(islice(records, step)):
        columns, literal = [], set()
        for name in names:
            values = [record.get(name) for _, record in run]
            types = set(map(type, values)) - {type(None)}
            if types == {list} and all(isinstance(t, str) for v in values for t in v or ()):
                columns.append(pl.Series(name, values, pl.List(pl.String)))  # a document's tokens
                continue
            if types != {str}:
                values = [v if type(v) in _AS_THEY_ARE else json.dumps(v) for v in values]
            columns.append(column_of(name, values))
            if types == {str} and not columns[-1].str.contains(r"^\d{4}-\d\d-\d\d").all():
                literal.add(name)
        lines = np.array([line for line, _ in run])
        yield Cells(
            pl.DataFrame(columns),
            f"{file.name}, line",
            lines,
            frozenset(literal),
            is_typed_by_hand=False,
        )


def _records(file: File, options: ScanOptions) -> Iterator[tuple[int, dict[str, Any]]]:
    rest, number = b"", 0
    for block in chain(file.blocks(options.encoding), [b"\n"]):
        *lines, rest = (rest + block).split(b"\n")
        if len(rest) > LONGEST_ROW:
            raise DataError(f"{file.name} has a line of more than {LONGEST_ROW // 2**20} MB.")
        for line in lines:
            number += 1
            if line.strip():
                yield number, _record(line, f"{file.name}, line {number}")


def _record(line: bytes, place: str) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise DataError(f"{place} is not one whole JSON object. Write one object on each line.")
    return record
