"""What `predict_file` and the command `predict` write for each row."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

from posteriori.inference.answer_files import write_answers
from posteriori.inference.far_rows import FarRows
from posteriori.inference.outputs import Prediction, Proba
from posteriori.inference.top_reasons import MOST_REASONS, TopReasons
from posteriori.inference.wording import GivenWording, read_wording
from posteriori.learning.fitted import Fitted
from posteriori.learning.options import distinct_names, whole
from posteriori.sources.dispatch import rereadable
from posteriori.sources.lazy import Lazy
from posteriori.sources.scan import Scan, scan
from posteriori.storage.atomic import Guarded
from posteriori.storage.replaceable import guarded, holds_predictions


def predict_file(
    fitted: Fitted[Any],
    data: Any,
    destination: str | os.PathLike[str] | IO[bytes],
    keep: Sequence[str],
    n_reasons: int,
    wording: GivenWording,
    n_jobs: int | None,
) -> None:
    data = scan(data) if isinstance(data, str | os.PathLike) else rereadable(data)
    if not isinstance(data, Scan | Lazy):
        raise TypeError(
            "predict_file reads files, lazy queries and readers. For a table in memory, use "
            "predict and predict_proba."
        )
    whole(0, MOST_REASONS).check("reasons", n_reasons)
    texts = read_wording(wording, fitted.schema, n_reasons)
    if _are_one_file(wording, destination):
        raise ValueError(f"{wording} is the wording, which would be lost. Choose another output.")
    outputs = [Prediction(), Proba(), *fitted.likelihood.further_outputs()]
    outputs += fitted.predictor.further_outputs
    outputs += [TopReasons(n_reasons, texts)] if n_reasons else []
    keep = distinct_names(keep)
    if isinstance(destination, str | os.PathLike) and not isinstance(destination, Guarded):
        destination = _guarded(Path(destination), data, len(fitted.schema.classes), keep)
    write_answers(
        fitted.predictor, outputs, data, destination, keep, n_jobs, FarRows(fitted.limits)
    )


def _guarded(path: Path, data: Scan | Lazy, n_classes: int, keep: Sequence[str]) -> Guarded:
    """Only earlier predictions may be replaced. The command has guarded its path already."""
    kept_again, fault = None, "is not a table of predictions, and would be lost"
    if isinstance(data, Scan):
        data.refuse_to_replace(path)
    else:  # a query or a reader does not say which files it reads
        kept_again = keep
        fault = "holds more than predictions and the columns to keep, and may be an input"
    refusal = f"{path} {fault}. Remove it, or choose another output."
    return guarded(path, lambda: holds_predictions(path, n_classes, kept_again), refusal)


def _are_one_file(*given: Any) -> bool:
    paths = [Path(a) for a in given if isinstance(a, str | os.PathLike) and Path(a).exists()]
    return len(paths) == 2 and paths[0].samefile(paths[1])
