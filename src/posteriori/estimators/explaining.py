"""The reasons for predictions, as a table in the user's own names, values and words."""

from typing import Any

import numpy as np
import polars as pl

from posteriori.arrays import Floats
from posteriori.data.batch import Batch
from posteriori.data.blocks import Sparse, as_matrix
from posteriori.data.encoding import encode, locate
from posteriori.data.inputs import as_table
from posteriori.data.schema import Schema
from posteriori.data.table import Table
from posteriori.data.values import MICROSECONDS_IN_A_DAY, as_level
from posteriori.errors import DataError
from posteriori.estimators.predictor import Predictor
from posteriori.kernels import threads
from posteriori.models.decision import normalised
from posteriori.models.reasons import ABSENT, NO_COLUMN, Contest, Reasons

PRIOR, OTHER = "(prior)", "(other)"
_CHUNK_CELLS = 2**18


def explain(predictor: Predictor, X: Any, top: int | None, n_jobs: int | None) -> pl.DataFrame:
    """For each row, the prior and then the contributions from the largest to the smallest."""
    schema, table = predictor.schema, as_table(X)
    if len(schema.classes) < 2:
        raise DataError("The model has only one class, so there is nothing to explain.")
    rows = encode(table, schema, predictor.reading, predictor.name, n_jobs)
    names, labels = _names(schema), pl.Series(schema.classes.tolist())
    levels = _Levels(table, schema, predictor.name)

    def task(chunk: slice) -> pl.DataFrame:
        batch = rows.batch(chunk)
        batch.check()
        contest, reasons = _reasons(predictor, batch)
        lines = _ranked(reasons, top)
        own, columns = lines["row"].to_numpy(), lines["column"].to_numpy()
        word, count = pl.col("word"), _text(pl.col("count"))
        is_word = (word != "") & (pl.col("column") >= 0)
        column_name = pl.lit(names.gather(np.maximum(columns, 0)))
        if not schema.is_just_text:
            count = pl.concat_str(
                count, pl.lit("in"), column_name, separator=" ", ignore_nulls=True
            )
        cells = pl.lit(_cells(batch, lines)).fill_null(
            pl.lit(levels.at(own + chunk.start, columns))
        )
        return lines.select(
            row=pl.col("row") + chunk.start,
            predicted=labels.gather(contest.predicted[own]),
            against=labels.gather(contest.against[own]),
            feature=pl.when(word != "").then(word).otherwise(column_name),
            value=pl.when(is_word).then(count).otherwise(cells),
            contribution="contribution",
        )

    chunks = threads.cut(rows.n_rows, _CHUNK_CELLS // predictor.width(rows))
    return pl.concat(list(threads.run(task, chunks, n_jobs)))


def _reasons(predictor: Predictor, batch: Batch) -> tuple[Contest, Reasons]:
    decision, scores = predictor.decision, predictor.model.scores(batch)
    joint = scores + decision.log_priors
    possible = np.isfinite(joint.max(axis=1))  # the other rows get the priors
    odds = np.where(possible[:, None], joint, decision.log_priors)
    predicted = decision.choose(normalised(scores, decision.log_priors, as_logs=False))
    others = np.maximum(odds, np.finfo(float).min)
    others[np.arange(len(batch)), predicted] = -np.inf
    contest = Contest(predicted, others.argmax(axis=1))
    priors = contest.gap(np.broadcast_to(decision.log_priors, odds.shape))
    with np.errstate(invalid="ignore"):  # a class that is ruled out has infinite terms
        reasons = predictor.model.reasons(batch, contest)
    reasons = reasons.take(possible[reasons.rows] & np.isfinite(priors[reasons.rows]))
    of_priors = Reasons.of_cells(priors[:, None], np.array([NO_COLUMN]))
    return contest, Reasons.join([of_priors, reasons])


def _ranked(reasons: Reasons, top: int | None) -> pl.DataFrame:
    is_prior = (pl.col("column") == NO_COLUMN) & (pl.col("word") != ABSENT)
    lines = (
        pl.DataFrame(
            {
                "row": reasons.rows.astype(np.int64),
                "column": reasons.columns.astype(np.int64),
                "word": pl.Series(reasons.words.tolist(), dtype=pl.String),
                "count": pl.Series(reasons.counts, nan_to_null=True),
                "contribution": reasons.values + 0.0,
            }
        )
        .group_by("row", "column", "word", maintain_order=True)
        .agg(pl.col("count").max(), pl.col("contribution").sum())
        .with_columns(word=pl.when(is_prior).then(pl.lit(PRIOR)).otherwise("word"))
        .sort("row", ~is_prior, -pl.col("contribution").abs(), maintain_order=True)
    )
    if top is None:
        return lines
    is_kept = pl.int_range(pl.len()).over("row") <= top
    rest = lines.group_by("row", maintain_order=True).agg(
        pl.col("contribution").slice(top + 1).sum()
    )
    rest = rest.with_columns(column=pl.lit(NO_COLUMN, pl.Int64), word=pl.lit(OTHER))
    return pl.concat([lines.filter(is_kept), rest], how="diagonal").sort("row", maintain_order=True)


def _names(schema: Schema) -> pl.Series:
    return (
        pl.Series(schema.names)
        if schema.names
        else pl.int_range(len(schema.kinds), eager=True).cast(pl.String)
    )


def _text(numbers: pl.Expr) -> pl.Expr:
    return numbers.cast(pl.String).str.strip_suffix(".0")


def as_times(days: pl.Expr) -> pl.Expr:
    return (
        (days * MICROSECONDS_IN_A_DAY).round().cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
    )


def _cells(batch: Batch, lines: pl.DataFrame) -> pl.Series:
    """The text of the lines' numbers and dates."""
    schema, rows, columns = batch.schema, lines["row"].to_numpy(), lines["column"].to_numpy()
    values: Floats = lines["count"].to_numpy().copy()
    own, numbers = np.isin(columns, schema.numbers), batch.numbers
    if own.any():
        matrix = as_matrix(numbers, len(schema.numbers)) if isinstance(numbers, Sparse) else numbers
        values[own] = matrix[rows[own], np.searchsorted(schema.numbers, columns[own])]
    dates = (
        [i for i in schema.numbers.tolist() if schema.kinds[i] == "date"]
        if "date" in schema.kinds
        else []
    )
    value = pl.col("value")
    time = as_times(value).dt.round("1s").dt.to_string("%F %T").str.strip_suffix(" 00:00:00")
    frame = pl.DataFrame(
        {"value": pl.Series(values, nan_to_null=True), "is_date": np.isin(columns, dates)}
    )
    return frame.select(pl.when("is_date").then(time).otherwise(_text(value))).to_series()


class _Levels:
    """The text of the category cells, also of those that the model has never seen."""

    def __init__(self, table: Table, schema: Schema, model: str) -> None:
        places = locate(table, schema, model)
        self._columns = {}
        texts: list[str | None] = []
        for position in schema.categories.tolist():
            distinct = table.distinct(position if places is None else int(places[position]))
            self._columns[position] = len(texts) + 1, distinct.codes
            texts += [None, *(str(as_level(value)) for value in distinct.values)]
        self._texts = pl.Series([*texts, None], dtype=pl.String)

    def at(self, rows: Any, columns: Any) -> pl.Series:
        places, order = np.full(len(rows), len(self._texts) - 1), np.argsort(columns, kind="stable")
        for position, (first, codes) in self._columns.items():
            own = order[slice(*np.searchsorted(columns, [position, position + 1], sorter=order))]
            places[own] = first + codes[rows[own]]
        return self._texts.gather(places)


def as_columns(lines: pl.DataFrame, n_rows: int, top: int) -> pl.DataFrame:
    """One row for each row, with its largest contributions written out."""
    signed = pl.lit(
        pl.Series([f"{amount:+.2f}" for amount in lines["contribution"]], dtype=pl.String)
    )
    text = pl.format(
        "{} ({})", pl.concat_str("feature", "value", separator=" = ", ignore_nulls=True), signed
    )
    place = pl.int_range(pl.len()).over("row")
    lines = lines.with_columns(place=place, text=text).filter(
        place < pl.len().over("row") - 1, pl.col("contribution") != 0
    )
    columns = []
    for i in range(1, top + 1):
        own = lines.filter(pl.col("place") == i)
        blank = pl.repeat(None, n_rows, dtype=pl.String, eager=True)
        columns.append(blank.scatter(own["row"], own["text"]).alias(f"reason_{i}"))
    return pl.DataFrame(columns)
