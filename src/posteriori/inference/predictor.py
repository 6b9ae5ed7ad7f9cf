"""Runs a model over the rows of one table. A `Predictor` is all that a worker needs for that."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, TypeVar

import numpy as np

from posteriori.arrays import Array, Floats
from posteriori.data.batch import Batch
from posteriori.data.encoding import Encoded, Spans, encode
from posteriori.data.inputs import as_table
from posteriori.data.kinds import InputSpec
from posteriori.data.notices import report_dates_beyond
from posteriori.data.schema import Schema
from posteriori.data.table import Table
from posteriori.errors import counted, notify
from posteriori.inference.decision import Decision
from posteriori.inference.far_rows import FarRows
from posteriori.inference.likelihood import Likelihood
from posteriori.kernels import threads
from posteriori.kernels.posterior import normalise
from posteriori.sources.source import FLOAT, Layout

Result = TypeVar("Result")

_CHUNK_CELLS = 2**19  # fewer are not worth a thread, and twice as many still fit the cache
_FEW_CELLS = 2**12  # too few for BLAS to start threads, so there is nothing to hold


class Output(ABC):
    """A kind of answer: one or several values for each row, all of one type.

    That is all it takes for the answer to work in memory, in files, and on Dask and Spark.
    """

    chunk_cells: ClassVar[int | None] = None  # for one that needs much memory for each cell

    @abstractmethod
    def layout(self, predictor: "Predictor") -> Layout:
        """The type of its values, and the names of its columns."""

    @abstractmethod
    def write(self, chunk: "Chunk", out: Array) -> None:
        """Writes the answers for the chunk's rows into `out`."""


@dataclass(slots=True)
class Chunk:
    """Some rows that are put to a model, few enough to stay in the processor's cache."""

    predictor: "Predictor"
    batch: Batch
    table: Table | None = None  # which they come from; None if they were plain numbers already
    first_row: int = 0  # in that table
    n_impossible: int = 0  # rows that no class allows
    _scores: Floats | None = None

    @property
    def scores(self) -> Floats:
        """Those of `Predictor.scores`. All outputs share them, so none may change them."""
        if self._scores is None:
            self._scores = self.predictor.scores(self.batch)
        return self._scores

    def posterior(self, as_logs: bool = False, out: Floats | None = None) -> Floats:
        """Bayes' rule: P(class | row), rows x classes."""
        scores, log_priors = self.scores, self.predictor.decision.log_priors
        out = np.empty(scores.shape) if out is None else out
        self.n_impossible = normalise(scores, log_priors, as_logs, out)
        return out


@dataclass(frozen=True)
class Predictor:
    name: str  # of the model, for messages
    schema: Schema
    input_spec: InputSpec
    likelihood: Likelihood
    decision: Decision
    row_cells: int  # the numbers that the model makes of a row
    spans: Spans  # beyond which a date is a blank
    further_outputs: Sequence[Output] = ()  # for a file of predictions, after the likelihood's

    @cached_property
    def labels(self) -> list[Any]:
        return self.schema.classes.tolist()

    def scores(self, batch: Batch) -> Floats:
        """The log-likelihoods, up to a constant for each row, in the form that kernels rely on."""
        scores = np.ascontiguousarray(self.likelihood.scores(batch), float)
        if scores.shape != (shape := (len(batch.codes), len(self.labels))):
            raise RuntimeError(
                f"The scores of {self.name} have the shape {scores.shape}, not {shape}."
            )
        return scores

    def answer(
        self, outputs: Sequence[Output], X: Any, n_jobs: int | None, far_rows: FarRows | None = None
    ) -> list[Array]:
        """Encodes, checks and scores each chunk of rows while it is in the cache."""
        table = as_table(X)
        arrays = [self._allocate(output, table.n_rows) for output in outputs]
        checker = far_rows if far_rows and far_rows.add_table(table.n_rows) else None

        def write(chunk: Chunk) -> tuple[int, Floats | None]:
            rows = slice(chunk.first_row, chunk.first_row + len(chunk.batch))
            for output, array in zip(outputs, arrays, strict=True) if len(chunk.batch) else ():
                output.write(chunk, array[rows])
            chunk.batch.check()  # also the columns that the model had no use for
            return chunk.n_impossible, checker.sample(chunk.batch, rows.start) if checker else None

        chunk_cells = min(filter(None, (output.chunk_cells for output in outputs)), default=None)
        impossible, samples = zip(*self.map_chunks(write, table, n_jobs, chunk_cells), strict=True)
        _report_impossible(sum(impossible))
        if checker:
            checker.keep(samples)
        return arrays

    def map_chunks(
        self,
        task: Callable[[Chunk], Result],
        table: Table,
        n_jobs: int | None,
        chunk_cells: int | None = None,
    ) -> Iterator[Result]:
        """The task's result for each chunk, in order. A table without rows is one chunk."""
        encoded = self.encode(table, n_jobs)

        def run(rows: slice) -> Result:
            return task(Chunk(self, encoded.batch(rows), table, rows.start))

        yield from threads.run(run, self.chunks(encoded, chunk_cells), n_jobs)
        report_dates_beyond({c: span for c, span in self.spans.items() if c in encoded.beyond})

    def encode(self, table: Table, n_jobs: int | None) -> Encoded:
        return encode(table, self.schema, self.input_spec, self.name, n_jobs, self.spans)

    def width(self, rows: Encoded) -> int:
        """The numbers that it takes to score one row."""
        return rows.cells_in_a_row + self.row_cells + len(self.schema.classes)

    def chunks(self, rows: Encoded, cells: int | None = None) -> list[slice]:
        width = self.width(rows)
        if cells:
            return threads.chunks(rows.n_rows, cells // width)
        cells = min(max(rows.n_rows * width // 16, _CHUNK_CELLS), 2 * _CHUNK_CELLS)
        # Work done once for each pattern of blanks grows with the columns, and so must a chunk.
        n_columns = width - len(self.schema.classes)
        return threads.chunks(rows.n_rows, max(cells // width, min(n_columns, 2**23 // width)))

    def is_a_batch(self, X: Any) -> bool:
        """Whether it is a few rows that need no encoding, as when a service scores each one."""
        return (
            type(X) is np.ndarray
            and X.ndim == 2
            and X.dtype == FLOAT
            and 0 < len(X) <= self._most_plain_rows
            and X.shape[1] == len(self.schema.kinds)
            and X.flags.aligned
        )

    @cached_property
    def _most_plain_rows(self) -> int:
        """None at all, unless every column holds numbers that mean what they say."""
        schema, n_columns = self.schema, len(self.schema.kinds)
        if len(schema.numbers) < n_columns or schema.meanings or schema.placeholders:
            return 0
        return _FEW_CELLS // (n_columns + self.row_cells + len(schema.classes))

    def answer_batch(self, output: Output, X: Floats, far_rows: FarRows | None) -> Array:
        out, codes = self._allocate(output, len(X)), np.empty((len(X), 0), np.int32)
        chunk = Chunk(self, Batch(self.schema, self.input_spec.minimum, X, codes, ()))
        output.write(chunk, out)
        chunk.batch.check()
        _report_impossible(chunk.n_impossible)
        if far_rows and far_rows.add_table(len(X)):
            far_rows.keep([far_rows.sample(chunk.batch, 0)])
        return out

    def _allocate(self, output: Output, n_rows: int) -> Array:
        """Kernels check no bounds, so the predictor that fills an array also shapes it."""
        layout = output.layout(self)
        return np.empty(layout.shape(n_rows), layout.dtype)


def _report_impossible(n_rows: int) -> None:
    if n_rows:
        notify(
            f"Gave the priors to {counted(n_rows, 'row')} that no class allows. Look for values "
            "far out of range or, if alpha is 0, raise it."
        )
