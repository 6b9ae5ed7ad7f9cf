"""Any kind of answer, for the rows of any source: as an array, or written to a file."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import polars as pl

from posteriori.arrays import Array
from posteriori.data.values import respell
from posteriori.errors import DataError, listing
from posteriori.files import writing
from posteriori.files.cells import as_text
from posteriori.files.spec import ColumnSpec, ReadAs
from posteriori.files.terminal import harmless
from posteriori.inference.predictor import Output, Predictor
from posteriori.sources.dispatch import as_source
from posteriori.sources.scan import Scan
from posteriori.sources.source import Layout, Source
from posteriori.storage.atomic import replacing


def source_to_predict(predictor: Predictor, X: Any, y: Any = None, weights: Any = None) -> Source:
    """The rows, read as the model learned them."""
    schema, reading = predictor.schema, predictor.reading
    source = as_source(X, reading, schema)
    return source.expecting(lambda _: ColumnSpec.to_predict(schema, reading, y, weights))


def answer(predictor: Predictor, output: Output, X: Any, n_jobs: int | None = None) -> Any:
    """An array, which is lazy for Dask. For Spark, the frame with the answer's columns added."""
    if predictor.is_a_batch(X):
        return predictor.answer_batch(output, X)
    source = source_to_predict(predictor, X)
    task = partial(_answer_table, predictor, output, source.threads(n_jobs))
    return source.map(task, output.layout(predictor))


def _answer_table(predictor: Predictor, output: Output, n_jobs: int | None, table: Any) -> Array:
    return predictor.answer([output], table, n_jobs)[0]


def write_answers(
    predictor: Predictor,
    outputs: Sequence[Output],
    data: Scan,
    destination: str | os.PathLike[str] | IO[bytes],
    keep: Sequence[str] = (),
    n_jobs: int | None = None,
) -> None:
    """Writes the columns to `keep`, and then those of each output, a run of rows at a time."""
    tables = _tables(predictor, outputs, data, keep, n_jobs)
    if not isinstance(destination, str | os.PathLike):
        writing.write(tables, harmless(destination), "")
        return
    data.refuse_to_replace(destination)
    with replacing(destination) as stream:
        writing.write(tables, stream, Path(destination).suffix)


def _tables(
    predictor: Predictor,
    outputs: Sequence[Output],
    data: Scan,
    keep: Sequence[str],
    n_jobs: int | None,
) -> Iterator[pl.DataFrame]:
    layouts = [output.layout(predictor) for output in outputs]
    if taken := [name for name in keep if any(name in layout.columns for layout in layouts)]:
        raise DataError(
            f"Cannot keep the column {listing(taken)}: the output has one of that name."
        )
    spec = ColumnSpec.to_predict(predictor.schema, predictor.reading)
    spec = replace(
        spec,
        named=dict.fromkeys(keep, ReadAs.NOTHING) | dict(spec.named),
        verbatim=respell(keep, list(spec.named)),
    )
    for run in data.expecting(lambda _: spec).runs():
        as_written = run.cells.frame
        kept = respell(keep, as_written.columns)
        if absent := [name for name in kept if name not in as_written.columns]:
            raise DataError(
                f"There is no column {listing(absent)} to keep. The columns are "
                f"{listing(as_written.columns, 20)}."
            )
        table = run.table
        if predictor.schema.names is None:  # matched by position, so the kept columns must go
            table = table[:, [name for name in table.columns if name not in kept]]
        columns = list(map(_copied, as_written[:, kept]))
        for layout, values in zip(layouts, predictor.answer(outputs, table, n_jobs), strict=True):
            columns += _as_series(layout, values)
        yield pl.DataFrame(columns)


def _copied(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        raise DataError(f"Cannot keep the column {column.name!r}, which holds {column.dtype}.")
    return as_text(column) if column.dtype == pl.String else column


def _as_series(layout: Layout, values: Array) -> list[pl.Series]:
    """Numbers of any width get the same type in a file, but for uint64, which Int64 cannot hold."""
    dtype = {"b": pl.Boolean, "i": pl.Int64, "u": pl.Int64, "f": pl.Float64}.get(layout.dtype.kind)
    if layout.dtype == "uint64":
        dtype = pl.UInt64
    columns = values.reshape(len(values), len(layout.columns)).T
    return [
        pl.Series(name, column, dtype) if dtype else pl.Series(name, column.tolist(), pl.String)
        for name, column in zip(layout.columns, columns, strict=True)
    ]
