"""Answers questions about the rows of one table. It is all that a worker needs to predict."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from posteriori.arrays import Array, Floats
from posteriori.data.batch import Batch
from posteriori.data.encoding import Encoded, encode
from posteriori.data.kinds import Reading
from posteriori.data.schema import Schema
from posteriori.errors import counted, notify
from posteriori.kernels import posterior, threads
from posteriori.models.decision import Decision
from posteriori.sources.source import Answer

# Fills the output for one batch. It may return a count of rows that no class allows.
Write: TypeAlias = Callable[["Predictor", Batch, Any], int | None]

_CHUNK_CELLS = 2**18  # a chunk and its scores stay in the processor's cache
_FEW_CELLS = 2**12  # too few for BLAS to start threads, so there is nothing to hold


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

    def answer(self, write: Write, answer: Answer, n_jobs: int | None, X: Any) -> Array:
        """Encodes, checks and scores each chunk of rows while it is in the cache."""
        rows = encode(X, self.schema, self.reading, self.name, n_jobs)
        out = np.empty(answer.shape(rows.n_rows), answer.dtype)

        def task(chunk: slice) -> int:
            batch = rows.batch(chunk)
            batch.check()
            return write(self, batch, out[chunk]) or 0

        width = self.width(rows)
        if rows.n_rows * width <= _FEW_CELLS:
            impossible = rows.n_rows and task(slice(0, rows.n_rows))
        else:
            # Work done once for each pattern of blanks grows with the width, and so must a chunk.
            chunks = threads.cut(
                rows.n_rows, max(_CHUNK_CELLS // width, min(width, 2**23 // width))
            )
            impossible = sum(threads.run(task, chunks, n_jobs))
        if impossible:
            notify(
                f"Gave the priors to {counted(impossible, 'row')} that no class allows. Look for "
                "values far out of range or, if alpha is 0, raise it."
            )
        return out

    def write_log_odds(self, batch: Batch, out: Floats) -> int:
        return posterior.log_odds(self.model.scores(batch), self.decision.log_priors, out)

    def write_proba(self, batch: Batch, out: Floats) -> int:
        impossible = self.write_log_odds(batch, out)
        posterior.softmax(out)
        return impossible

    def write_log_proba(self, batch: Batch, out: Floats) -> int:
        impossible = self.write_log_odds(batch, out)
        out -= np.log(np.exp(out).sum(axis=1, keepdims=True))
        return impossible

    def write_joint(self, batch: Batch, out: Floats) -> None:
        np.add(self.model.log_likelihood(batch), self.decision.log_priors, out=out)

    def write_density(self, batch: Batch, out: Floats) -> None:
        joint = self.model.log_likelihood(batch) + self.decision.log_priors
        out[:] = np.logaddexp.reduce(joint, axis=1)
        if hasattr(self.model, "log_orders"):
            out += self.model.log_orders(batch)

    def write_choice(self, batch: Batch, out: Array) -> int:
        odds = np.empty((len(batch), len(self.decision.priors)))
        impossible = self.write_log_odds(batch, odds)
        out[:] = self.schema.classes[self.decision.choose(odds)]
        return impossible
