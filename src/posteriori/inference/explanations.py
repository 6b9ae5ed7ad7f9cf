"""All the contributions to predictions, as a table in the user's own names, values and words."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from posteriori.data.batch import Batch
from posteriori.data.inputs import as_table
from posteriori.data.results import Columns, as_column, concatenate, like_input
from posteriori.errors import DataError
from posteriori.inference.answers import source_to_predict
from posteriori.inference.cell_texts import features_and_values
from posteriori.inference.decision import normalised
from posteriori.inference.predictor import Chunk, Predictor
from posteriori.inference.reasons import ABSENT, NO_COLUMN, SAME_ODDS, ClassPair, Reasons

PRIOR, OTHER = "(prior)", "(other)"
CHUNK_CELLS = 2**18


def explain(predictor: Predictor, X: Any, top: int | None, n_jobs: int | None) -> Any:
    """For each row, a line for the prior and then the contributions from the largest in size."""
    source = source_to_predict(predictor, X)
    require_two_classes(predictor)
    task = partial(_explain_table, predictor, top, source.threads(n_jobs))
    return like_input(_renumbered(source.add_up(lambda: task, None, None)), X)


def require_two_classes(predictor: Predictor) -> None:
    if len(predictor.schema.classes) < 2:
        raise DataError("The model has only one class, so there is nothing to explain.")


def itemised(
    chunk: Chunk, itemise: Callable[[Batch, ClassPair], Reasons]
) -> tuple[ClassPair, Reasons]:
    """Each row's decision against the most probable other class, and its lines, with the prior."""
    chunk.batch.check()
    decision, scores = chunk.predictor.decision, chunk.scores
    joint = scores + decision.log_priors
    possible = np.isfinite(joint.max(axis=1))  # the other rows get the priors
    odds = np.where(possible[:, None], joint, decision.log_priors)
    predicted = decision.choose(normalised(scores, decision.log_priors, as_logs=False))
    others = np.maximum(odds, np.finfo(float).min)
    others[np.arange(len(scores)), predicted] = -np.inf
    are_likeliest = others >= others.max(axis=1, keepdims=True) - SAME_ODDS
    pair = ClassPair(predicted, are_likeliest.argmax(axis=1))
    priors = pair.gap(np.broadcast_to(decision.log_priors, odds.shape))
    with np.errstate(invalid="ignore"):  # a class that is ruled out has infinite terms
        reasons = itemise(chunk.batch, pair)
    reasons = reasons.take(possible[reasons.rows] & np.isfinite(priors[reasons.rows]))
    of_priors = Reasons.of_cells(priors[:, None], np.array([NO_COLUMN]))
    return pair, Reasons.join([of_priors, reasons])


def _explain_table(
    predictor: Predictor, top: int | None, n_jobs: int | None, X: Any, *unused: Any
) -> list[Columns]:
    chunks = predictor.map_chunks(partial(_lines, top), as_table(X), n_jobs, CHUNK_CELLS)
    return [concatenate(list(chunks))]


def _renumbered(explanations: Sequence[Columns]) -> Columns:
    """Those of consecutive tables as one, with the rows numbered throughout."""
    n_rows, renumbered = 0, []
    for lines in explanations:
        renumbered.append({**lines, "row": lines["row"] + n_rows})
        n_rows += int(lines["row"].max(initial=-1)) + 1
    return concatenate(renumbered)


def _lines(top: int | None, chunk: Chunk) -> Columns:
    pair, reasons = itemised(chunk, chunk.predictor.likelihood.reasons)
    lines = _ranked(reasons.added_up())
    if top is not None:
        lines = _shortened(lines, top, len(chunk.batch))
    features, values = features_and_values(chunk, lines, as_learned=False)
    labels = as_column(chunk.predictor.schema.classes.tolist())
    return {
        "row": lines.rows.astype(np.int64) + chunk.first_row,
        "predicted": labels[pair.predicted[lines.rows]],
        "against": labels[pair.against[lines.rows]],
        "feature": features,
        "value": values,
        "contribution": lines.values,
    }


def _ranked(lines: Reasons) -> Reasons:
    is_prior = (lines.columns == NO_COLUMN) & (lines.words != ABSENT)
    named = replace(lines, words=np.where(is_prior, PRIOR, lines.words))
    return named.take(np.lexsort((-abs(lines.values), ~is_prior, lines.rows)))


def _shortened(lines: Reasons, top: int, n_rows: int) -> Reasons:
    """Each row's prior and largest contributions, and then a line with the sum of the others."""
    is_kept = lines.ranks <= top
    rest = np.bincount(lines.rows[~is_kept], lines.values[~is_kept], n_rows).astype(float)
    others = Reasons.of(np.arange(n_rows), np.full(n_rows, NO_COLUMN), rest, OTHER)
    both = Reasons.join([lines.take(is_kept), others])
    return both.take(np.argsort(both.rows, kind="stable"))
