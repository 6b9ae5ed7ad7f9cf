"""A fitted model: what was learned, and the predictions that follow from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from posteriori.arrays import Array, Floats
from posteriori.data.batch import Batch
from posteriori.data.encoding import Encoded
from posteriori.errors import UnreadyError, counted, notify
from posteriori.kernels import posterior, threads
from posteriori.models.decision import Decision, Likelihood
from posteriori.stats.summary import Summary

Model = TypeVar("Model", bound=Likelihood)

_CHUNK_CELLS = 2**18  # a chunk and its scores stay in the processor's cache
_FEW_CELLS = 2**12  # too few for BLAS to start threads, so there is nothing to hold


@dataclass(frozen=True)
class Fitted(Generic[Model]):
    """Never changes. The model is estimated when first needed, so a run of updates stays cheap."""

    summary: Summary
    options: Mapping[str, Any]  # as they were when the rows were learned
    estimate: Callable[[Summary, Decision], Model]

    @cached_property
    def decision(self) -> Decision:
        weights = self.summary.class_weights
        if self.summary.is_empty:
            raise UnreadyError("The model has no rows. Teach it some with partial_fit.")
        priors, costs = self.options["priors"], self.options["costs"]
        return Decision.of(priors, costs, self.summary.schema.classes, weights)

    @cached_property
    def model(self) -> Model:
        with threads.single_threaded_blas():  # so that no bit depends on the number of threads
            decision = self.decision
            return self.estimate(self.summary.at_full_weight(), decision)

    def __getstate__(self) -> dict[str, Any]:
        return {"summary": self.summary, "options": self.options, "estimate": self.estimate}

    def fill(
        self,
        out: Array,
        rows: Encoded,
        write: Callable[[Batch, Any], int | None],
        n_jobs: int | None,
    ) -> None:
        """Has `write` fill each chunk of the output. It may return a count of impossible rows."""

        def task(chunk: slice) -> int:
            batch = rows.batch(chunk)
            batch.check()
            return write(batch, out[chunk]) or 0

        width = rows.cells_in_a_row + len(rows.schema.classes)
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

    def write_scores(self, batch: Batch, out: Floats) -> None:
        np.add(self.model.scores(batch), self.decision.log_priors, out=out)

    def write_choice(self, batch: Batch, out: Array) -> int:
        odds = np.empty((len(batch), len(self.decision.priors)))
        impossible = self.write_log_odds(batch, odds)
        out[:] = self.summary.schema.classes[self.decision.choose(odds)]
        return impossible
