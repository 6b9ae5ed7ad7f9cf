"""How new rows are spread over the bins of each column and of the score, beside the training rows.

The population stability index is PSI = sum((new - old) * log(new / old)), over the bins' shares.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.batch import Batch
from posteriori.data.schema import Column
from posteriori.data.values import Level
from posteriori.inference.answers import source_to_predict
from posteriori.inference.measuring import measure_columns, measure_scores
from posteriori.inference.new_rows import NewRows
from posteriori.inference.predictor import Predictor
from posteriori.learning.dataset import Dataset
from posteriori.learning.fitted import Fitted
from posteriori.stats.deciles import LEAST_ROWS, Deciles

_LEAST_COVERED = 0.4  # the share of the training rows that a histogram must describe
_LEAST_LEVEL_SHARE, _LEAST_LEVEL_ROWS = 0.02, 5  # rarer levels share one bin


def read_new_rows(predictor: Predictor, X: Any, y: Any, n_jobs: int | None) -> NewRows:
    """In one pass over any source. `y` may be None."""
    source = source_to_predict(predictor, X, y)
    n_jobs = source.threads(n_jobs)
    if y is None:
        return source.add_up_unordered(partial(NewRows.of, predictor, n_jobs))
    return Dataset(source, y).add_up(lambda: partial(NewRows.of_labelled, predictor, n_jobs), 1)


def _n_learned(fitted: Fitted[Any]) -> float:
    """Rows that have faded count for less, unless all have, which changes nothing."""
    n_rows, weight = fitted.summary.n_rows, float(fitted.summary.class_weights.sum())
    is_faded = fitted.has_faded and weight >= LEAST_ROWS
    return max(min(n_rows, weight) if is_faded else n_rows, 1)


def n_described(fitted: Fitted[Any]) -> float:
    """The number of rows of equal weight that would be as exact as the model's reference."""
    reference = fitted.reference
    return 1 / (1 / _n_learned(fitted) + reference.noise / (reference.weight**2 or 1))


@dataclass(frozen=True)
class Comparison:
    """The shares of the rows in each bin. The last bin is that of the blanks."""

    key: Any  # a column or, for a score, its label
    old: Floats
    new: Floats
    n_old: float  # the rows of equal weight that would give these shares as exactly
    n_new: float

    @cached_property
    def psi(self) -> float:
        """No share counts as less than half a row of the smaller side."""
        least = 0.5 / max(min(self.n_old, self.n_new), 1)
        old, new = np.maximum(self.old, least), np.maximum(self.new, least)
        return float((new - old) @ np.log(new / old))

    @property
    def degrees_of_freedom(self) -> int:
        return max(int(np.count_nonzero(self.old + self.new)) - 1, 1)

    @property
    def chance(self) -> float:
        """The mean PSI of rows from the same population, which is a multiple of a chi-square."""
        return self.degrees_of_freedom * (1 / self.n_old + 1 / self.n_new)


@dataclass(frozen=True)
class OrderedComparison(Comparison):
    edges: Floats


@dataclass(frozen=True)
class LevelComparison(Comparison):
    """The bins are `levels`, then all rarer ones together, the unseen ones, and the blanks."""

    levels: Sequence[Level]


@dataclass(frozen=True)
class Comparer:
    """Compares some new rows with the training rows of a model that is `described`."""

    fitted: Fitted[Any]
    batch: Batch
    weights: Floats

    def columns(self) -> Iterator[Comparison]:
        """Those of which the model knows the spread."""
        columns, values = measure_columns(self.batch)
        yield from self._ordered(self.fitted.reference.columns.of_keys(columns), values)
        schema = self.fitted.schema
        for j, column in enumerate(schema.category_names):
            if column not in schema.blank_indicators:
                yield self._of_levels(j, column)

    def scores(self, scores: Floats) -> Iterator[OrderedComparison]:
        """Of each scored class, given the rows' `plain_scores`."""
        summary, deciles = self.fitted.summary, self.fitted.reference.scores
        labels = summary.schema.classes.tolist()
        return self._ordered(
            deciles, measure_scores(scores, labels, summary.class_weights, deciles.keys)
        )

    @cached_property
    def _n_new(self) -> float:
        return float(self.weights.sum() ** 2 / (self.weights @ self.weights))

    @cached_property
    def _n_learned(self) -> float:
        return _n_learned(self.fitted)

    def _ordered(self, deciles: Deciles, values: Floats) -> Iterator[OrderedComparison]:
        n_old, weight = n_described(self.fitted), self.fitted.summary.class_weights.sum()
        new = deciles.count(values, self.weights / self.weights.sum())
        sizes = np.isfinite(deciles.edges).sum(axis=1)
        for j in np.flatnonzero((sizes > 0) & (deciles.totals > _LEAST_COVERED * weight)).tolist():
            bins, edges = [*range(sizes[j] + 1), -1], deciles.edges[j, : sizes[j]]
            old = deciles.shares[j, bins].astype(float)
            yield OrderedComparison(deciles.keys[j], old, new[j, bins], n_old, self._n_new, edges)

    @cached_property
    def _level_shares(self) -> Floats:
        summary = self.fitted.summary
        return summary.counts("levels").sum(axis=0) / summary.class_weights.sum()

    def _of_levels(self, j: int, column: Column) -> LevelComparison:
        known, weights = self.fitted.schema.level_codes[column], self.weights / self.weights.sum()
        first, codes = next(iter(known.values()), 0), self.batch.codes[:, j]
        old = self._level_shares[first : first + len(known)]
        new = np.bincount(codes[codes >= 0] - first, weights[codes >= 0], len(known))
        unseen = weights[self.batch.unseen[column]].sum() if column in self.batch.unseen else 0.0
        least = max(_LEAST_LEVEL_SHARE, _LEAST_LEVEL_ROWS / min(self._n_learned, self._n_new))
        are_apart = (old + new) / 2 >= min(least, 0.1)
        # New rows bring unseen levels as often as the training rows had a level once (Good, 1953).
        once = old[~are_apart & (old * self._n_learned < 1.5)].sum()
        old_rest = [max(old[~are_apart].sum() - once, 0), once, _beyond_rounding(1 - old.sum())]
        new_rest = [new[~are_apart].sum(), unseen, _beyond_rounding(1 - new.sum() - unseen)]
        return LevelComparison(
            column,
            np.r_[old[are_apart], old_rest],
            np.r_[new[are_apart], new_rest],
            self._n_learned,
            self._n_new,
            [level for level, is_apart in zip(known, are_apart.tolist(), strict=True) if is_apart],
        )


def _beyond_rounding(share: float) -> float:
    return share if share > 1e-9 else 0.0
