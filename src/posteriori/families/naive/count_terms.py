"""The naive Bayes terms of a matrix of counts. All three are linear in the row."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from posteriori.arrays import Bools, Floats, Ints
from posteriori.data.batch import Batch, LabelledBatch
from posteriori.data.blocks import Block, Sparse, as_matrix, blanks, presence, without_blanks
from posteriori.families.naive.terms import log_shares
from posteriori.inference.reasons import ABSENT, NO_COLUMN, Reasons
from posteriori.inference.sampling import Random, draw_categorical
from posteriori.kernels import scores as kernels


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

    def at(self, columns: Ints, classes: Ints) -> Floats:
        logs = self.finite[columns, classes]
        return (
            logs if self.vetoes is None else np.where(self.vetoes[columns, classes], -np.inf, logs)
        )


def _word_logs(totals: Floats, used: Bools, alpha: float) -> tuple[Floats, Floats]:
    """`log_shares` of the columns in use, already in a table's order, and each class's total."""
    n_used = int(np.count_nonzero(used))
    lengths = totals.sum(axis=1) if n_used == len(used) else totals @ used
    denominators, table = lengths + alpha * n_used, np.empty(totals.shape[::-1])
    with np.errstate(divide="ignore"):
        kernels.write_log_shares(totals, float(alpha), np.log(denominators), table)
    table[:, denominators == 0] = -np.log(max(n_used, 1))
    table[~used] = 0
    return table.T, lengths


def _product(block: Block, table: Floats) -> Floats:
    if not isinstance(block, Sparse):
        return block @ table
    product = np.zeros((len(block.indptr) - 1, table.shape[1]))
    kernels.add_sparse_product(*block, table, product)
    return product


@dataclass(frozen=True)
class CountTerms(ABC):
    logs: Floats  # classes x columns
    used: Bools

    @abstractmethod
    def add_to(self, scores: Floats, batch: Batch) -> None: ...

    @abstractmethod
    def of_entries(self, entries: Any, classes: Ints) -> tuple[Floats, Floats | None]:
        """The term of each entry of a sparse matrix, and of each row's absent columns."""

    @abstractmethod
    def draw(self, labels: Ints, random: Random) -> Any:
        """A sparse matrix of counts."""

    def log_factor(self, block: Block) -> Floats | float:
        """The log density minus the score, as rows x classes."""
        return 0.0

    def itemise_block(self, block: Block, classes: Ints) -> Reasons:
        """With the block's own columns. Only the counts above zero are listed one by one."""
        entries = as_matrix(block, len(self.used)).tocoo()
        values, absent = self.of_entries(entries, classes)
        reasons = replace(Reasons.of(entries.row, entries.col, values), counts=entries.data)
        reasons = reasons.take(self.used[entries.col])
        if absent is None:
            return reasons
        return Reasons.join(
            [
                reasons,
                Reasons.of(np.arange(len(absent)), np.full(len(absent), NO_COLUMN), absent, ABSENT),
            ]
        )

    def itemise(self, batch: Batch, classes: Ints) -> Reasons:
        reasons = self.itemise_block(batch.numbers, classes)
        return replace(reasons, columns=np.append(batch.schema.numbers, NO_COLUMN)[reasons.columns])

    def draw_into(self, batch: LabelledBatch, random: Random) -> None:
        batch.dense[:, self.used] = self.draw(batch.labels, random)[:, self.used].toarray()


@dataclass(frozen=True)
class WordTerms(CountTerms):
    """Each count times its column's weight."""

    table: LogTable
    length: float = 0  # the mean of a row's counts together

    @classmethod
    def multinomial(cls, totals: Floats, filled: Floats, used: Bools, alpha: float) -> "WordTerms":
        logs, lengths = _word_logs(totals, used, alpha)
        return cls(
            logs, used, LogTable.of(logs), lengths.sum() / (filled.sum(axis=0).max(initial=0) or 1)
        )

    @classmethod
    def complement(cls, totals: Floats, used: Bools, alpha: float) -> "WordTerms":
        others = np.maximum(totals.sum(axis=0) - totals, 0)
        logs = -_word_logs(others, used, alpha)[0]
        # Unsmoothed, a word of one class alone weighs infinitely for it: it rules out the others.
        certain = np.isposinf(logs)
        weights = np.where(certain.any(axis=0), np.where(certain, 0, -np.inf), logs)
        return cls(logs, used, LogTable.of(weights))

    def add_to(self, scores: Floats, batch: Batch) -> None:
        counts = without_blanks(batch.block) if batch.has_blank_numbers else batch.block
        scores += _product(counts, self.table.finite)
        if self.table.vetoes is not None:
            scores[_product(counts, self.table.vetoes) > 0] = -np.inf

    def of_entries(self, entries: Any, classes: Ints) -> tuple[Floats, None]:
        logs = self.table.at(entries.col, classes[entries.row])
        return np.where(np.isnan(entries.data), 0, entries.data * logs), None

    def draw(self, labels: Ints, random: Random) -> Any:
        """The model is given each row's length, so that is Poisson with the same mean in all."""
        rows = np.repeat(np.arange(len(labels)), random.poisson(self.length, len(labels)))
        logs = np.where(self.used, self.logs, -np.inf)
        columns = (
            draw_categorical(logs, labels[rows], random.random(len(rows))) if len(rows) else rows
        )
        return sparse.csr_array(
            (np.ones(len(rows)), (rows, columns)), (len(labels), len(self.used))
        )

    def log_factor(self, block: Block) -> Floats:
        """The ways to order a row's counts, over the chance that none falls into a blank column."""
        counts = as_matrix(without_blanks(block), len(self.used))
        lengths = (counts @ self.used)[:, None]
        counts.data = gammaln(counts.data + 1)
        log_orderings = gammaln(lengths + 1) - (counts @ self.used)[:, None]
        blank_shares = as_matrix(blanks(block), len(self.used)) @ (np.exp(self.logs) * self.used).T
        return log_orderings - lengths * np.log(np.maximum(1 - blank_shares, 1e-300))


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
class PresenceTerms(CountTerms):
    """Whether each count is above zero. Absence is evidence too."""

    finite: _PresenceSum
    vetoes: _PresenceSum | None

    @classmethod
    def of(cls, present: Floats, filled: Floats, used: Bools, alpha: float) -> "PresenceTerms":
        absent = np.where(np.isclose(present, filled, 1e-12, 0), 0, filled - present)
        logs = [
            np.where(used, log_shares(counts, filled, 2, alpha), 0) for counts in (present, absent)
        ]
        if_present, if_absent = map(LogTable.of, logs)
        vetoes = None
        if if_present.vetoes is not None or if_absent.vetoes is not None:
            vetoes = _PresenceSum.of(
                *(np.isneginf(table).T.astype(float, order="C") for table in logs)
            )
        return cls(logs[0], used, _PresenceSum.of(if_present.finite, if_absent.finite), vetoes)

    def add_to(self, scores: Floats, batch: Batch) -> None:
        block = presence(batch.block, self.logs.shape[1])
        scores += self.finite.over(block, batch.has_blank_numbers)
        if self.vetoes is not None:
            scores[self.vetoes.over(block, batch.has_blank_numbers) > 0] = -np.inf

    def of_entries(self, entries: Any, classes: Ints) -> tuple[Floats, Floats]:
        entry_classes = classes[entries.row]

        def sum_absent(table: _PresenceSum) -> Floats:
            listed = np.bincount(
                entries.row, table.absent[entries.col, entry_classes], len(classes)
            )
            return table.none_present[classes] - listed

        absent = sum_absent(self.finite)
        if self.vetoes is not None:
            absent[sum_absent(self.vetoes) > 0] = -np.inf
        return np.where(np.isnan(entries.data), 0, self.logs[entry_classes, entries.col]), absent

    def draw(self, labels: Ints, random: Random) -> Any:
        shares, step = np.exp(self.logs) * self.used, 2**20 // (len(self.used) + 1) + 1
        chunks = (shares[chunk] for chunk in np.split(labels, range(step, len(labels), step)))
        return sparse.vstack(
            [sparse.csr_array(random.random(chances.shape) < chances) for chances in chunks],
            dtype=float,
        )
