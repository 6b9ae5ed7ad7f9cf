"""The naive Bayes terms of a matrix of counts. All three are linear in the row."""

from dataclasses import dataclass

import numpy as np

from posteriori.arrays import Bools, Floats
from posteriori.data.batch import Batch
from posteriori.data.blocks import Block, Sparse, blanks, presence, without_blanks
from posteriori.kernels import scores as kernels
from posteriori.models.naive import log_shares


@dataclass(frozen=True)
class LogTable:
    """Log probabilities, columns x classes, with the impossible kept apart so 0 x log 0 is 0."""

    finite: Floats
    vetoes: Floats | None  # 1 where the probability is zero

    @classmethod
    def of(cls, logs: Floats) -> "LogTable":
        """From classes x columns."""
        table = np.ascontiguousarray(logs.T)
        if table.min(initial=0) > -np.inf:
            return cls(table, None)
        vetoes = np.isneginf(table)
        return cls(np.where(vetoes, 0, table), vetoes.astype(float))


def _product(block: Block, table: Floats) -> Floats:
    if not isinstance(block, Sparse):
        return block @ table
    product = np.zeros((len(block.indptr) - 1, table.shape[1]))
    kernels.add_sparse_product(*block, table, product)
    return product


@dataclass(frozen=True)
class WordTerms:
    """Each count times its column's weight."""

    logs: Floats  # classes x columns
    table: LogTable

    @classmethod
    def multinomial(cls, totals: Floats, used: Bools, alpha: float) -> "WordTerms":
        logs = log_shares(totals, (totals @ used)[:, None], int(used.sum()), alpha)
        logs[:, ~used] = 0
        return cls(logs, LogTable.of(logs))

    @classmethod
    def complement(cls, totals: Floats, used: Bools, alpha: float) -> "WordTerms":
        others = np.maximum(totals.sum(axis=0) - totals, 0)
        logs = -log_shares(others, (others @ used)[:, None], int(used.sum()), alpha)
        logs[:, ~used] = 0
        # Unsmoothed, a word of one class alone weighs infinitely for it: it rules out the others.
        certain = np.isposinf(logs)
        weights = np.where(certain.any(axis=0), np.where(certain, 0, -np.inf), logs)
        return cls(logs, LogTable.of(weights))

    def add_to(self, scores: Floats, batch: Batch) -> None:
        counts = without_blanks(batch.numbers) if batch.has_blank_numbers else batch.numbers
        scores += _product(counts, self.table.finite)
        if self.table.vetoes is not None:
            scores[_product(counts, self.table.vetoes) > 0] = -np.inf


@dataclass(frozen=True)
class _PresenceSum:
    """A sum over all columns that only visits those that are present or blank."""

    none_present: Floats
    absent: Floats
    change: Floats

    @classmethod
    def of(cls, present: Floats, absent: Floats) -> "_PresenceSum":
        return cls(absent.sum(axis=0), absent, present - absent)

    def over(self, block: Block, has_blanks: bool) -> Floats:
        if not has_blanks:
            return self.none_present + _product(block, self.change)
        return self.over(without_blanks(block), False) - _product(blanks(block), self.absent)


@dataclass(frozen=True)
class PresenceTerms:
    """Whether each count is above zero. Absence is evidence too."""

    logs: Floats  # of presence, classes x columns
    finite: _PresenceSum
    vetoes: _PresenceSum | None

    @classmethod
    def of(cls, present: Floats, filled: Floats, used: Bools, alpha: float) -> "PresenceTerms":
        absent = np.where(np.isclose(present, filled, 1e-12, 0), 0, filled - present)
        logs = [np.where(used, log_shares(own, filled, 2, alpha), 0) for own in (present, absent)]
        yes, no = map(LogTable.of, logs)
        vetoes = None
        if yes.vetoes is not None or no.vetoes is not None:
            vetoes = _PresenceSum.of(*(np.isneginf(own).T.astype(float, order="C") for own in logs))
        return cls(logs[0], _PresenceSum.of(yes.finite, no.finite), vetoes)

    def add_to(self, scores: Floats, batch: Batch) -> None:
        block = presence(batch.numbers, self.logs.shape[1])
        scores += self.finite.over(block, batch.has_blank_numbers)
        if self.vetoes is not None:
            scores[self.vetoes.over(block, batch.has_blank_numbers) > 0] = -np.inf
