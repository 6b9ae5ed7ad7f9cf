"""The reasons for predictions, as a table in the user's own names, values and words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from posteriori.arrays import Array, Bools, Floats, Ints
from posteriori.data.batch import Batch
from posteriori.data.blocks import Sparse, as_matrix
from posteriori.data.encoding import column_positions
from posteriori.data.inputs import as_table
from posteriori.data.results import Columns, as_column, concatenate, like_input
from posteriori.data.schema import Schema
from posteriori.data.values import Distinct, as_level, as_times
from posteriori.errors import DataError
from posteriori.inference.answers import source_to_predict
from posteriori.inference.decision import normalised
from posteriori.inference.predictor import Chunk, Output, Predictor
from posteriori.inference.reasons import ABSENT, NO_COLUMN, ClassPair, Reasons
from posteriori.sources.source import Layout

PRIOR, OTHER, BLANK = "(prior)", "(other)", "(blank)"
_CHUNK_CELLS = 2**18


def explain(predictor: Predictor, X: Any, top: int | None, n_jobs: int | None) -> Any:
    """For each row, a line for the prior and then the contributions from the largest in size."""
    source = source_to_predict(predictor, X)
    _require_two_classes(predictor)
    task = partial(_explain_table, predictor, top, source.threads(n_jobs))
    return like_input(_renumbered(source.add_up(lambda: task, None, None)), X)


@dataclass(frozen=True)
class TopReasons(Output):
    """Each row's largest contributions, written out as in `income = 12 (-0.83)`."""

    chunk_cells = _CHUNK_CELLS

    top: int

    def layout(self, predictor: Predictor) -> Layout:
        _require_two_classes(predictor)
        return Layout(np.dtype(object), "reason_", range(1, self.top + 1))

    def write(self, chunk: Chunk, out: Array) -> None:
        lines = _lines(self.top, chunk)
        rows = lines["row"] - chunk.first_row
        ranks = _ranks(rows)
        is_last = np.diff(rows, append=len(out)) > 0  # the sum of the others
        shown = (ranks > 0) & ~is_last & (lines["contribution"] != 0)
        parts = (lines[name][shown].tolist() for name in ("feature", "value", "contribution"))
        out[rows[shown], ranks[shown] - 1] = [
            f"{feature} ({amount:+.2f})"
            if value is None
            else f"{feature} = {value} ({amount:+.2f})"
            for feature, value, amount in zip(*parts, strict=True)
        ]


def _require_two_classes(predictor: Predictor) -> None:
    if len(predictor.schema.classes) < 2:
        raise DataError("The model has only one class, so there is nothing to explain.")


def _explain_table(
    predictor: Predictor, top: int | None, n_jobs: int | None, X: Any, *unused: Any
) -> list[Columns]:
    chunks = predictor.map_chunks(partial(_lines, top), as_table(X), n_jobs, _CHUNK_CELLS)
    return [concatenate(list(chunks))]


def _renumbered(explanations: Sequence[Columns]) -> Columns:
    """Those of consecutive tables as one, with the rows numbered throughout."""
    n_rows, renumbered = 0, []
    for lines in explanations:
        renumbered.append({**lines, "row": lines["row"] + n_rows})
        n_rows += int(lines["row"].max(initial=-1)) + 1
    return concatenate(renumbered)


def _lines(top: int | None, chunk: Chunk) -> Columns:
    batch, schema = chunk.batch, chunk.predictor.schema
    batch.check()
    pair, reasons = _reasons(chunk)
    lines = _ranked(_added_up(reasons))
    if top is not None:
        lines = _shortened(lines, top, len(batch))
    features, values = lines.words.copy(), _level_texts(chunk, lines)
    is_cell = lines.words == ""
    features[is_cell] = _names(schema, lines.columns[is_cell])
    is_number = is_cell & np.isin(lines.columns, schema.numbers)
    values[is_number] = _cell_texts(batch, lines.take(is_number))
    is_evidence = is_number & (values == None) & (lines.values != 0)  # noqa: E711
    values[is_evidence | (is_cell & _are_indicated_blanks(batch, lines))] = BLANK
    is_word = ~is_cell & (lines.columns != NO_COLUMN)
    values[is_word] = _count_texts(schema, lines.take(is_word))
    labels = as_column(schema.classes.tolist())
    return {
        "row": lines.rows.astype(np.int64) + chunk.first_row,
        "predicted": labels[pair.predicted[lines.rows]],
        "against": labels[pair.against[lines.rows]],
        "feature": features,
        "value": values,
        "contribution": lines.values,
    }


def _reasons(chunk: Chunk) -> tuple[ClassPair, Reasons]:
    decision, scores = chunk.predictor.decision, chunk.scores
    joint = scores + decision.log_priors
    possible = np.isfinite(joint.max(axis=1))  # the other rows get the priors
    odds = np.where(possible[:, None], joint, decision.log_priors)
    predicted = decision.choose(normalised(scores, decision.log_priors, as_logs=False))
    others = np.maximum(odds, np.finfo(float).min)
    others[np.arange(len(scores)), predicted] = -np.inf
    pair = ClassPair(predicted, others.argmax(axis=1))
    priors = pair.gap(np.broadcast_to(decision.log_priors, odds.shape))
    with np.errstate(invalid="ignore"):  # a class that is ruled out has infinite terms
        reasons = chunk.predictor.likelihood.reasons(chunk.batch, pair)
    reasons = reasons.take(possible[reasons.rows] & np.isfinite(priors[reasons.rows]))
    of_priors = Reasons.of_cells(priors[:, None], np.array([NO_COLUMN]))
    return pair, Reasons.join([of_priors, reasons])


def _added_up(reasons: Reasons) -> Reasons:
    """One line for each row, column and word, in the order in which they first appear."""
    is_word = reasons.words != ""
    words = np.zeros(len(is_word), np.int64)
    words[is_word] = Distinct.of(reasons.words[is_word]).codes + 1
    keys = np.stack([words, reasons.columns, reasons.rows])
    order = np.lexsort(keys)
    starts = np.flatnonzero(np.diff(keys[:, order], prepend=-1).any(axis=0))
    firsts = order[starts]
    sums = replace(
        reasons.take(firsts),
        counts=np.fmax.reduceat(reasons.counts[order], starts),
        values=np.add.reduceat(reasons.values[order], starts) + 0.0,  # which leaves no -0.0
    )
    return sums.take(np.argsort(firsts))


def _ranked(lines: Reasons) -> Reasons:
    is_prior = (lines.columns == NO_COLUMN) & (lines.words != ABSENT)
    named = replace(lines, words=np.where(is_prior, PRIOR, lines.words))
    return named.take(np.lexsort((-abs(lines.values), ~is_prior, lines.rows)))


def _ranks(rows: Ints) -> Ints:
    """The place of each line among those of its row. The prior's is 0."""
    return np.arange(len(rows)) - np.searchsorted(rows, rows)


def _shortened(lines: Reasons, top: int, n_rows: int) -> Reasons:
    """Each row's prior and largest contributions, and then a line with the sum of the others."""
    is_kept = _ranks(lines.rows) <= top
    rest = np.bincount(lines.rows[~is_kept], lines.values[~is_kept], n_rows).astype(float)
    others = Reasons.of(np.arange(n_rows), np.full(n_rows, NO_COLUMN), rest, OTHER)
    both = Reasons.join([lines.take(is_kept), others])
    return both.take(np.argsort(both.rows, kind="stable"))


def _are_indicated_blanks(batch: Batch, lines: Reasons) -> Bools:
    """The lines of blank cells that are evidence."""
    schema, found = batch.schema, np.zeros(len(lines.rows), bool)
    for name, position in schema.blank_indicators.items():
        if True in (levels := schema.level_codes[name]):
            of_column = np.flatnonzero(lines.columns == position)
            codes = batch.codes[:, schema.variable_of[name] - len(schema.numbers)]
            found[of_column] = codes[lines.rows[of_column]] == levels[True]
    return found


def _names(schema: Schema, columns: Ints) -> Array:
    distinct, places = np.unique(columns, return_inverse=True)
    return np.array([str(schema.columns[i]) for i in distinct.tolist()], object)[places]


def _number_texts(numbers: Floats) -> Array:
    """Such as 12 or 0.5, and None for a blank."""
    texts = pl.Series(numbers, nan_to_null=True).cast(pl.String).to_list()
    return np.array([text and text.removesuffix(".0") for text in texts], object)


def _time_texts(days: Floats) -> Array:
    """To the second, or as a date at midnight, and None for a blank."""
    seconds = (as_times(days) + np.timedelta64(500, "ms")).astype("datetime64[s]")
    texts = np.datetime_as_string(seconds).tolist()
    texts = [text.removesuffix("T00:00:00").replace("T", " ") for text in texts]
    return np.where(np.isnat(seconds), np.array(None), np.array(texts, object))


def _cell_texts(batch: Batch, lines: Reasons) -> Array:
    """The values of these lines' numeric columns."""
    if not len(lines.rows):
        return np.empty(0, object)
    schema, numbers = batch.schema, batch.numbers
    matrix = as_matrix(numbers, len(schema.numbers)) if isinstance(numbers, Sparse) else numbers
    values = np.asarray(matrix[lines.rows, np.searchsorted(schema.numbers, lines.columns)]).ravel()
    for column, days in batch.all_dates.items():
        of_column = lines.columns == schema.position(column, "dates")
        values[of_column] = days[lines.rows[of_column]]
    texts, is_date = _number_texts(values), np.isin(lines.columns, schema.positions("date"))
    texts[is_date] = _time_texts(values[is_date])
    return texts


def _count_texts(schema: Schema, lines: Reasons) -> Array:
    """How often these lines' words occur and, in a table, in which column."""
    counts = _number_texts(lines.counts)
    if schema.is_just_text:
        return counts
    pairs = zip(counts, _names(schema, lines.columns), strict=True)
    return np.array([f"{n} in {name}" if n else f"in {name}" for n, name in pairs], object)


def _level_texts(chunk: Chunk, lines: Reasons) -> Array:
    """These lines' category cells, even those that the model has never seen. Others are None."""
    texts, schema = np.full(len(lines.rows), None, object), chunk.predictor.schema
    if chunk.table is None:
        return texts
    places = column_positions(chunk.table, schema, chunk.predictor.name)
    order = np.argsort(lines.columns, kind="stable")
    for position in schema.positions("category").tolist():
        span = np.searchsorted(lines.columns, [position, position + 1], sorter=order)
        of_column = order[slice(*span)]
        cells = chunk.table.distinct(int(places[position]))
        codes = cells.codes[lines.rows[of_column] + chunk.first_row]
        used, inverse = np.unique(codes, return_inverse=True)
        levels = [None if code < 0 else str(as_level(cells.values[code])) for code in used.tolist()]
        texts[of_column] = np.array(levels, object)[inverse]
    return texts
