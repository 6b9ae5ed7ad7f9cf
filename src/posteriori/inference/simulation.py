"""Rows drawn from a model, and the error that it would make on them."""

from typing import Any

import numpy as np
import polars as pl

from posteriori.arrays import Array
from posteriori.data.batch import Batch, LabelledBatch
from posteriori.data.values import as_times, is_list
from posteriori.inference.predictor import Predictor
from posteriori.inference.sampling import Random
from posteriori.kernels import threads

_ERROR_ROWS, _LEAST_ERROR_ROWS, _ERROR_CELLS = 250_000, 2000, 2**26
_CHUNK_CELLS = 2**20


def sample(predictor: Predictor, n_rows: int, random_state: Any) -> tuple[Any, Array]:
    """Rows in the user's terms, and their labels."""
    batch = _draw(predictor, n_rows, np.random.default_rng(random_state))
    return _decode(batch), batch.schema.classes[batch.labels]


def _draw(predictor: Predictor, n_rows: int, random: Random) -> LabelledBatch:
    priors = predictor.decision.priors
    labels = random.choice(len(priors), n_rows, p=priors)
    batch = Batch.blank(predictor.schema, n_rows).labelled(labels)
    with threads.single_threaded_blas:
        predictor.likelihood.draw_into(batch, random)
    _blank_as_indicated(batch)
    return batch


def _blank_as_indicated(batch: Batch) -> None:
    schema, n_numbers = batch.schema, len(batch.schema.numbers)
    for name, position in schema.blank_indicators.items():
        codes = batch.codes[:, schema.variable_of[name] - n_numbers]
        are_blank = codes == schema.level_codes[name].get(True, -2)
        if (v := schema.variable_of.get(schema.columns[position])) is None:
            continue
        if v < n_numbers:
            batch.dense[are_blank, v] = np.nan
        else:
            batch.codes[are_blank, v - n_numbers] = -1


def _decode(batch: LabelledBatch) -> Any:
    """A polars table if the columns have names, and otherwise an array or a list of documents."""
    schema = batch.schema
    if not schema.names and len(schema.numbers) == len(schema.kinds):
        return batch.dense
    if schema.kinds == ("text",) and not schema.names:
        return batch.texts[0]
    levels = np.array([*(level for column in schema.levels for level in column), None], object)
    cells: dict[int, Any] = dict(zip(schema.numbers.tolist(), batch.dense.T, strict=True))
    cells |= zip(schema.positions("category").tolist(), levels[batch.codes.T], strict=False)
    cells |= zip(
        schema.texts.tolist(), (np.fromiter(column, object) for column in batch.texts), strict=True
    )
    if schema.names:
        return pl.DataFrame(
            _series(schema.names[i], as_times(values) if schema.kinds[i] == "date" else values)
            for i, values in sorted(cells.items())
        )
    array: Array = np.full((len(batch), len(schema.kinds)), None, object)
    for i, column in cells.items():
        array[:, i] = column
    is_plain = not len(schema.texts) and all(type(level) in (int, float) for level in levels[:-1])
    return array.astype(float) if is_plain else array


def _series(name: str, values: Array) -> pl.Series:
    if values.dtype != object:
        return pl.Series(name, values, nan_to_null=True)
    cells = values.tolist()
    are_tokens = any(map(is_list, cells))
    return pl.Series(name, cells, pl.List(pl.String) if are_tokens else None, strict=False)


def bayes_error(predictor: Predictor) -> float:
    likelihood, schema = predictor.likelihood, predictor.schema
    # A level that is drawn from Gaussian indicators is no longer Gaussian.
    if (
        not schema.levels
        and (exact := likelihood.exact_error(predictor.decision.priors)) is not None
    ):
        return exact
    width = len(schema.feature_owners) + len(schema.classes) + 200 * len(schema.texts)
    n_rows = min(_ERROR_ROWS, max(_ERROR_CELLS // width, _LEAST_ERROR_ROWS))
    random, mistakes = np.random.default_rng(0), 0
    for chunk in threads.chunks(n_rows, _CHUNK_CELLS // width):
        batch = _draw(predictor, chunk.stop - chunk.start, random)
        joint = likelihood.scores(batch) + predictor.decision.log_priors
        mistakes += int(np.count_nonzero(joint.argmax(axis=1) != batch.labels))
    return mistakes / n_rows
