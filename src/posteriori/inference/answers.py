"""Any kind of answer, for the rows of any source. `answer_files` writes them to a file."""

from collections.abc import Callable
from functools import partial
from typing import Any

from posteriori.arrays import Array
from posteriori.files.expected_columns import ExpectedColumns
from posteriori.inference.far_rows import FarRows, Limits
from posteriori.inference.predictor import Output, Predictor
from posteriori.sources.dispatch import as_source
from posteriori.sources.smallness import kernels_for
from posteriori.sources.source import Source


def source_to_predict(predictor: Predictor, X: Any, y: Any = None, weights: Any = None) -> Source:
    """The rows, read as the model learned them."""
    schema, input_spec = predictor.schema, predictor.input_spec
    source = as_source(X, input_spec, schema)
    return source.expecting(lambda _: ExpectedColumns.to_predict(schema, input_spec, y, weights))


def answer(
    predictor: Predictor,
    output: Output,
    X: Any,
    n_jobs: int | None = None,
    limits: Callable[[], Limits] | None = None,
) -> Any:
    """An array, which is lazy for Dask. For Spark, the frame with the answer's columns added.

    With `limits`, rows far from them get a notice. Those of Dask and Spark do not, as they are read
    after the call is over.
    """
    is_a_batch = predictor.is_a_batch(X)
    if is_a_batch and len(X) == 1:  # whose time the limits would double
        return predictor.answer_batch(output, X, None)
    far_rows = FarRows(limits) if limits else None
    if is_a_batch:
        result = predictor.answer_batch(output, X, far_rows)
    else:
        source = source_to_predict(predictor, X)
        far_rows = None if source.has_workers else far_rows
        task = partial(_answer_table, predictor, output, source.threads(n_jobs), far_rows)
        with kernels_for(X):
            result = source.map(task, output.layout(predictor))
    if far_rows:
        far_rows.report()
    return result


def _answer_table(
    predictor: Predictor, output: Output, n_jobs: int | None, far_rows: FarRows | None, table: Any
) -> Array:
    return predictor.answer([output], table, n_jobs, far_rows)[0]
