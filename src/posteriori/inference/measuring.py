"""The quantities by which new rows are compared with the training rows."""

from collections.abc import Sequence
from operator import length_hint

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.batch import Batch
from posteriori.data.blocks import Sparse
from posteriori.data.schema import Column
from posteriori.data.values import Level
from posteriori.inference.decision import normalised
from posteriori.inference.predictor import Predictor
from posteriori.kernels import threads

_MOST_SPARSE_COLUMNS = 1000
_MOST_SCORED_CLASSES = 20
_SUREST = 1e4  # keeps the logs finite
_CERTAIN = 12  # log-odds beyond this change no decision, and swing most from fit to fit
_BLUR = 0.15  # a standard deviation, on a scale that is the log-odds near 0 and their log beyond
_CHUNK_CELLS = 2**20


def measure_columns(batch: Batch) -> tuple[list[Column], Floats]:
    """Names and values: the numbers, unless they are many and sparse, and the texts' lengths."""
    schema = batch.schema
    columns = list(schema.nodes[: len(schema.numbers)])
    if isinstance(batch.numbers, Sparse) and len(columns) > _MOST_SPARSE_COLUMNS:
        columns = []
    values = batch.dense.copy() if columns else np.empty((len(batch), 0))
    for column, days in batch.all_dates.items():
        values[:, schema.variable_of[column]] = days
    lengths = [[length_hint(text) or np.nan for text in texts] for texts in batch.texts]
    return columns + schema.text_columns[: len(lengths)], np.column_stack([values, *lengths])


def plain_scores(predictor: Predictor, batch: Batch) -> Floats:
    """Rows x classes: the logs of shares that sum to 1, free of the priors and of `adapt`."""
    likelihood, n_classes = predictor.likelihood.before_adaptation(), len(predictor.schema.classes)
    n_numbers = 0 if isinstance(batch.numbers, Sparse) else len(predictor.schema.feature_owners)
    chunks = threads.chunks(
        len(batch), _CHUNK_CELLS // (n_numbers + predictor.row_cells + n_classes)
    )
    with threads.single_threaded_blas:
        scores = [likelihood.scores(batch.take(np.arange(c.start, c.stop))) for c in chunks]
    return np.maximum(normalised(np.concatenate(scores).astype(float)), -_SUREST)


def scored_labels(labels: Sequence[Level], class_weights: Floats) -> list[Level]:
    """The commonest classes or, of two, the second. Each has a score against the rest."""
    order = np.argsort(-class_weights, kind="stable")[:_MOST_SCORED_CLASSES]
    classes = np.sort(order[class_weights[order] > 0]).tolist()
    return [labels[k] for k in classes[len(classes) <= 2 :]]


def measure_scores(
    scores: Floats, labels: Sequence[Level], class_weights: Floats, scored: Sequence[Level]
) -> Floats:
    """Rows x scored labels: the log-odds of each against the rest, a little blurred.

    Many rows can share a score, and it moves a little with each update. Without the blur, they
    would all cross an edge together.
    """
    odds = np.empty((len(scores), len(scored)))
    for i, k in enumerate(map(labels.index, scored)):
        others = (class_weights > 0) & (np.arange(len(labels)) != k)
        odds[:, i] = scores[:, k] - np.logaddexp.reduce(scores[:, others], axis=1, initial=-_SUREST)
    return np.arcsinh(odds.clip(-_CERTAIN, _CERTAIN)) + np.random.default_rng(0).normal(
        0, _BLUR, odds.shape
    )
