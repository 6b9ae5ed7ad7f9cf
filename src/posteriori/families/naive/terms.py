"""The naive Bayes terms of Gaussian columns, bins, categories, and columns of 0 and 1."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from posteriori.arrays import Bools, Floats, Ints
from posteriori.data.batch import Batch, LabelledBatch
from posteriori.data.schema import Schema
from posteriori.families.marginals import Marginals
from posteriori.families.separators import report_exact_levels
from posteriori.inference.reasons import Reasons
from posteriori.inference.sampling import Random, fill_from_table
from posteriori.kernels import scores as kernels
from posteriori.kernels.gaussians import add_independent
from posteriori.stats.counts import by_column


class Terms(Protocol):
    def add_to(self, scores: Floats, batch: Batch) -> None:
        """Adds the log-likelihood of some columns, leaving blank cells out."""

    def itemise(self, batch: Batch, classes: Ints) -> Reasons:
        """The same cell by cell, for one class in each row."""

    def draw_into(self, batch: LabelledBatch, random: Random) -> None:
        """Draws its columns, given the labels."""


def log_shares(counts: Floats, totals: Floats, n_levels: Ints | int, alpha: float) -> Floats:
    """log (count + alpha) / (total + alpha x levels), or an even share if that is 0 / 0."""
    denominators = totals + alpha * n_levels
    with np.errstate(divide="ignore", invalid="ignore"):
        shares = counts + alpha
        shares /= denominators
        if not denominators.all():
            shares = np.where(denominators > 0, shares, np.divide(1, n_levels))
        return np.log(shares, out=shares)


@dataclass(frozen=True)
class NormalTerms:
    """Arrays are classes x columns. A column left out has no slope or peak."""

    used: Bools
    variances: Floats
    means: Floats
    slopes: Floats
    peaks: Floats

    @classmethod
    def of(cls, marginals: Marginals, used: Bools) -> "NormalTerms":
        variances = np.where(used, marginals.variances, 1)
        slopes, peaks = used * np.sqrt(0.5 / variances), used * np.log(2 * np.pi * variances) / -2
        return cls(used, marginals.variances, marginals.means, slopes, peaks)

    def add_to(self, scores: Floats, batch: Batch) -> None:
        n_odd = add_independent(batch.in_any_order, self.means, self.slopes, self.peaks, scores)
        batch.check_if(n_odd > 0)

    def itemise(self, batch: Batch, classes: Ints) -> Reasons:
        means, slopes, peaks = (
            table[:, self.used][classes] for table in (self.means, self.slopes, self.peaks)
        )
        cells = batch.dense[:, self.used]
        with np.errstate(over="ignore"):
            values = np.where(np.isnan(cells), 0, peaks - (slopes * (cells - means)) ** 2)
        return Reasons.of_cells(values, batch.schema.numbers[self.used])

    def draw_into(self, batch: LabelledBatch, random: Random) -> None:
        """A constant column gets its value, although it takes no part."""
        drawn = self.used | ~self.variances.any(axis=0)
        means = self.means[:, drawn][batch.labels]
        variances = self.variances[:, drawn][batch.labels]
        batch.dense[:, drawn] = random.normal(means, np.sqrt(variances))


def _log_table(counts: Floats, column_of: Ints, alpha: float, kept: Bools) -> Floats:
    """Values x classes, given the column of each value. A column that is not kept has zeros."""
    if not len(column_of):
        return np.empty((0, len(counts)))
    table = log_shares(
        counts, by_column(counts, column_of), np.bincount(column_of)[column_of], alpha
    )
    table[:, ~kept[column_of]] = 0
    return np.ascontiguousarray(table.T)


def _looked_up(table: Floats, codes: Ints, classes: Ints) -> Floats:
    return np.vstack([table, np.zeros(table.shape[1])])[codes, classes[:, None]]


@dataclass(frozen=True)
class BinTerms:
    table: Floats  # bins x classes
    kept: Ints

    @classmethod
    def of(cls, counts: Floats, sizes: Ints, alpha: float, kept: Bools) -> "BinTerms":
        return cls(
            _log_table(counts, np.repeat(np.arange(len(sizes)), sizes), alpha, kept),
            np.flatnonzero(kept),
        )

    def add_to(self, scores: Floats, batch: Batch) -> None:
        kernels.add_level_terms(batch.bins(), self.table, scores)

    def itemise(self, batch: Batch, classes: Ints) -> Reasons:
        values = _looked_up(self.table, batch.bins()[:, self.kept], classes)
        return Reasons.of_cells(values, batch.schema.numbers[self.kept])

    def draw_into(self, batch: LabelledBatch, random: Random) -> None:
        fill_from_table(batch, self.table, self.kept, 0, random)


@dataclass(frozen=True)
class LevelTerms:
    table: Floats  # levels x classes
    kept: Ints

    @classmethod
    def of(cls, counts: Floats, schema: Schema, alpha: float, kept: Bools) -> "LevelTerms":
        report_exact_levels(counts, schema)
        return cls(_log_table(counts, schema.level_owners, alpha, kept), np.flatnonzero(kept))

    def add_to(self, scores: Floats, batch: Batch) -> None:
        if self.table.size:
            kernels.add_level_terms(batch.codes, self.table, scores)

    def itemise(self, batch: Batch, classes: Ints) -> Reasons:
        values = _looked_up(self.table, batch.codes[:, self.kept], classes)
        return Reasons.of_cells(values, batch.schema.categories[self.kept])

    def draw_into(self, batch: LabelledBatch, random: Random) -> None:
        variables, first = len(batch.schema.numbers) + self.kept, len(batch.schema.lower_edges)
        fill_from_table(batch, self.table, variables, first, random)


@dataclass(frozen=True)
class FlagTerms:
    """Numeric columns of zeros and ones, as categories. Any other value is an unseen level."""

    columns: Ints
    table: Floats  # the zeros of all flags, then their ones, x classes

    @classmethod
    def of(cls, zeros: Floats, ones: Floats, columns: Ints, alpha: float) -> "FlagTerms":
        counts = np.hstack([zeros[:, columns], ones[:, columns]])
        totals = np.tile(zeros[:, columns] + ones[:, columns], 2)
        return cls(columns, np.ascontiguousarray(log_shares(counts, totals, 2, alpha).T))

    def codes(self, batch: Batch) -> Ints:
        values = batch.dense[:, self.columns]
        zero_codes = np.arange(len(self.columns), dtype=np.int32)
        codes = np.where(
            values == 0, zero_codes, np.where(values == 1, zero_codes + len(zero_codes), -1)
        )
        return np.ascontiguousarray(codes)

    def add_to(self, scores: Floats, batch: Batch) -> None:
        kernels.add_level_terms(self.codes(batch), self.table, scores)

    def itemise(self, batch: Batch, classes: Ints) -> Reasons:
        values = _looked_up(self.table, self.codes(batch), classes)
        return Reasons.of_cells(values, batch.schema.numbers[self.columns])

    def draw_into(self, batch: LabelledBatch, random: Random) -> None:
        shares = np.exp(self.table[len(self.columns) :].T)[batch.labels]
        batch.dense[:, self.columns] = random.random(shares.shape) < shares
