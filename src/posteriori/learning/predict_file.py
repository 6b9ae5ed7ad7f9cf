"""What `predict_file` and the command `predict` write for each row."""

import os
from collections.abc import Sequence
from typing import IO, Any

from posteriori.inference.answers import write_answers
from posteriori.inference.explanations import TopReasons
from posteriori.inference.outputs import Prediction, Proba
from posteriori.learning.fitted import Fitted
from posteriori.learning.options import distinct_names, whole
from posteriori.sources.dispatch import rereadable
from posteriori.sources.lazy import Lazy
from posteriori.sources.scan import Scan, scan


def predict_file(
    fitted: Fitted[Any],
    data: Any,
    destination: str | os.PathLike[str] | IO[bytes],
    keep: Sequence[str],
    n_reasons: int,
    n_jobs: int | None,
) -> None:
    data = scan(data) if isinstance(data, str | os.PathLike) else rereadable(data)
    if not isinstance(data, Scan | Lazy):
        raise TypeError(
            "predict_file reads files, lazy queries and readers. For a table in memory, use "
            "predict and predict_proba."
        )
    whole(0, 1000).check("reasons", n_reasons)
    outputs = [Prediction(), Proba(), *([TopReasons(n_reasons)] if n_reasons else [])]
    keep = distinct_names(keep)
    write_answers(fitted.predictor, outputs, data, destination, keep, n_jobs, fitted.far_rows())
