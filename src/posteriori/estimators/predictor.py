"""Answers questions about the rows of one table. It is all that a worker needs to predict."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from posteriori.arrays import Array, Floats
from posteriori.data.batch import Batch
from posteriori.data.encoding import Encoded, encode
from posteriori.data.kinds import Reading
from posteriori.data.schema import Schema
from posteriori.errors import counted, notify
from posteriori.inference.decision import Decision
from posteriori.kernels import threads
from posteriori.kernels.posterior import normalise
from posteriori.sources.source import FLOAT, Layout

_CHUNK_CELLS = 2**19  # fewer are not worth a thread, and twice as many still fit the cache
_FEW_CELLS = 2**12  # too few for BLAS to start threads, so there is nothing to hold


class Output(NamedTuple):
    """A kind of answer. Kernels check no bounds, so the predictor that fills it also shapes it."""

    layout: Callable[["Predictor"], Layout]
    write: Callable[["Predictor", Batch, Any], int | None]  # may count the rows no class allows


@dataclass(frozen=True)
class Predictor:
    name: str
    schema: Schema
    reading: Reading
    model: Any  # a `Likelihood`
    decision: Decision
    row_cells: int  # the numbers that the model makes of a row

    def width(self, rows: Encoded) -> int:
        return rows.cells_in_a_row + self.row_cells + len(self.schema.classes)

    def chunks(self, rows: Encoded) -> list[slice]:
        width = self.width(rows)
        cells = min(max(rows.n_rows * width // 16, _CHUNK_CELLS), 2 * _CHUNK_CELLS)
        # Work done once for each pattern of blanks grows with the columns, and so must a chunk.
        n_columns = width - len(self.schema.classes)
        return threads.cut(rows.n_rows, max(cells // width, min(n_columns, 2**23 // width)))

    def answer(self, output: Output, n_jobs: int | None, X: Any) -> Array:
        """Encodes, checks and scores each chunk of rows while it is in the cache."""
        rows = encode(X, self.schema, self.reading, self.name, n_jobs)
        out = self._allocate(output, rows.n_rows)

        def task(chunk: slice) -> int:
            return self._write(output, rows.batch(chunk), out[chunk])

        if rows.n_rows:
            _report_impossible(sum(threads.run(task, self.chunks(rows), n_jobs)))
        return out

    def is_a_batch(self, X: Any) -> bool:
        """Whether it is a few rows that need no encoding, as when a service scores each one."""
        return (
            type(X) is np.ndarray
            and X.ndim == 2
            and X.dtype == FLOAT
            and X.shape[1] == len(self.schema.numbers) == len(self.schema.kinds)
            and 0 < len(X) * (X.shape[1] + self.row_cells + len(self.schema.classes)) <= _FEW_CELLS
            and X.flags.aligned
        )

    def answer_batch(self, output: Output, X: Floats) -> Array:
        out, codes = self._allocate(output, len(X)), np.empty((len(X), 0), np.int32)
        _report_impossible(
            self._write(output, Batch(self.schema, self.reading.least, X, codes, ()), out)
        )
        return out

    def _allocate(self, output: Output, n_rows: int) -> Array:
        answer = output.layout(self)
        return np.empty(answer.shape(n_rows), answer.dtype)

    def _write(self, output: Output, batch: Batch, out: Array) -> int:
        impossible = output.write(self, batch, out)
        batch.check()  # also the columns that the model had no use for
        return impossible or 0

    def _normalise(self, batch: Batch, as_logs: bool, out: Floats) -> int:
        scores = np.ascontiguousarray(self.model.scores(batch), float)
        return normalise(scores, self.decision.log_priors, as_logs, out)

    def write_proba(self, batch: Batch, out: Floats) -> int:
        return self._normalise(batch, False, out)

    def write_log_proba(self, batch: Batch, out: Floats) -> int:
        return self._normalise(batch, True, out)

    def write_joint(self, batch: Batch, out: Floats) -> None:
        out[:] = self.model.log_joint(batch, self.decision.log_priors)

    def write_density(self, batch: Batch, out: Floats) -> None:
        out[:] = self.model.log_density(batch, self.decision.log_priors)

    def write_choice(self, batch: Batch, out: Array) -> int:
        proba = np.empty((len(batch), len(self.decision.priors)))
        impossible = self.write_proba(batch, proba)
        out[:] = self.schema.classes[self.decision.choose(proba)]
        return impossible


def for_each_class(prefix: str, predictor: Predictor) -> Layout:
    return Layout(FLOAT, prefix, predictor.schema.classes.tolist())


def _one_label(predictor: Predictor) -> Layout:
    return Layout(predictor.schema.classes.dtype, "prediction")


def _one_density(predictor: Predictor) -> Layout:
    return Layout(FLOAT, "log_density")


CHOICE = Output(_one_label, Predictor.write_choice)
PROBA = Output(partial(for_each_class, "p_"), Predictor.write_proba)
LOG_PROBA = Output(partial(for_each_class, "log_p_"), Predictor.write_log_proba)
LOG_JOINT = Output(partial(for_each_class, "log_joint_"), Predictor.write_joint)
LOG_DENSITY = Output(_one_density, Predictor.write_density)


def _report_impossible(n_rows: int) -> None:
    if n_rows:
        notify(
            f"Gave the priors to {counted(n_rows, 'row')} that no class allows. Look for values "
            "far out of range or, if alpha is 0, raise it."
        )
