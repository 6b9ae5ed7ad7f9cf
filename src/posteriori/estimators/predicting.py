"""Predictions from files to a file, a run of rows at a time."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

import polars as pl

from posteriori.data.values import respell
from posteriori.errors import DataError, listing
from posteriori.estimators import options
from posteriori.estimators.explaining import as_columns, explain
from posteriori.estimators.predictor import PROBA, Predictor
from posteriori.files import writing
from posteriori.files.cells import as_text
from posteriori.files.spec import ColumnSpec, ReadAs
from posteriori.files.terminal import harmless
from posteriori.sources.scan import Scan
from posteriori.storage.atomic import replacing


def write_predictions(
    predictor: Predictor,
    data: Scan,
    output: str | os.PathLike[str] | IO[bytes],
    keep: Sequence[str],
    reasons: int,
    n_jobs: int | None,
) -> None:
    if not isinstance(data, Scan):
        raise TypeError("predict_file reads files: give it a path, or posteriori.scan(path).")
    options.check({"reasons": reasons})
    runs = _runs(
        predictor,
        data,
        list(dict.fromkeys([keep] if isinstance(keep, str) else keep)),
        reasons,
        n_jobs,
    )
    if not isinstance(output, str | os.PathLike):
        writing.write(runs, harmless(output), "")
        return
    data.refuse_to_replace(output)
    with replacing(output) as stream:
        writing.write(runs, stream, Path(output).suffix)


def _copied(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        raise DataError(f"Cannot keep the column {column.name!r}, which holds {column.dtype}.")
    return as_text(column) if column.dtype == pl.String else column


def _runs(
    predictor: Predictor, data: Scan, keep: list[str], reasons: int, n_jobs: int | None
) -> Iterator[pl.DataFrame]:
    classes = predictor.schema.classes.tolist()
    answer = PROBA.layout(predictor)
    if taken := [
        name
        for name in keep
        if name in ("prediction", *answer.columns, *(f"reason_{i + 1}" for i in range(reasons)))
    ]:
        raise DataError(
            f"Cannot keep the column {listing(taken)}: the output has one of that name."
        )
    spec = ColumnSpec.to_predict(predictor.schema, predictor.reading)
    spec = replace(
        spec,
        named=dict.fromkeys(keep, ReadAs.NOTHING) | dict(spec.named),
        verbatim=respell(keep, list(spec.named)),
    )
    for run in data.expecting(lambda: spec).runs():
        written = run.cells.frame
        kept = respell(keep, written.columns)
        if absent := [name for name in kept if name not in written.columns]:
            raise DataError(
                f"There is no column {listing(absent)} to keep. The columns are "
                f"{listing(written.columns, 20)}."
            )
        table = run.table
        if predictor.schema.names is None:  # matched by position, so the kept columns must go
            table = table[:, [name for name in table.columns if name not in kept]]
        proba = predictor.answer(PROBA, n_jobs, table)
        choices = pl.Series("prediction", classes).gather(predictor.decision.choose(proba))
        shares = pl.DataFrame(proba, answer.columns, orient="row")
        why = (
            as_columns(explain(predictor, table, reasons, n_jobs), len(proba), reasons)
            if reasons
            else ()
        )
        yield pl.DataFrame([*map(_copied, written[:, kept]), choices, *shares, *why])
