"""What each cell and word of a row adds to the log-odds of one class against another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Array, Floats, Ints
from posteriori.data.batch import Batch
from posteriori.data.values import Distinct

NO_COLUMN = -1  # for what belongs with the prior
ABSENT = "(absent)"  # in the place of a word: all those that a row lacks
LARGEST_SCALED = 1e6  # contributions are cut here before they are scaled, as some are infinite
SAME_ODDS = 1e-9  # log-odds that are closer than this differ only by rounding


class ClassPair(NamedTuple):
    """For each row, the two classes that are compared."""

    predicted: Ints
    against: Ints

    def gap(self, scores: Floats) -> Floats:
        """From rows x classes."""
        rows = np.arange(len(scores))
        with np.errstate(invalid="ignore"):
            return scores[rows, self.predicted] - scores[rows, self.against]


@dataclass(frozen=True)
class Reasons:
    """A list of contributions. Those of the same row, column and word add up."""

    rows: Ints
    columns: Ints  # positions in the table
    words: Array  # empty for a whole cell
    counts: Floats  # of a word in its document, or of an entry of a sparse matrix; else NaN
    values: Floats

    @classmethod
    def of_cells(cls, values: Floats, columns: Ints) -> "Reasons":
        """From rows x these columns."""
        rows = np.repeat(np.arange(len(values)), len(columns))
        return cls.of(rows, np.tile(columns, len(values)), values.reshape(-1))

    @classmethod
    def of(cls, rows: Ints, columns: Ints, values: Floats, word: str = "") -> "Reasons":
        return cls(
            rows, columns, np.full(len(rows), word, object), np.full(len(rows), np.nan), values
        )

    @classmethod
    def join(cls, parts: Sequence["Reasons"]) -> "Reasons":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def take(self, places: Array) -> "Reasons":
        return Reasons(*(array[places] for array in vars(self).values()))

    @property
    def ranks(self) -> Ints:
        """The place of each line among those of its row, from 0. The rows must be in order."""
        return np.arange(len(self.rows)) - np.searchsorted(self.rows, self.rows)

    def added_up(self) -> "Reasons":
        """One line for each row, column and word, in the order in which they first appear."""
        is_word = self.words != ""
        words = np.zeros(len(is_word), np.int64)
        words[is_word] = Distinct.of(self.words[is_word]).codes + 1
        keys = np.stack([words, self.columns, self.rows])
        order = np.lexsort(keys)
        starts = np.flatnonzero(np.diff(keys[:, order], prepend=-1).any(axis=0))
        firsts = order[starts]
        with np.errstate(invalid="ignore"):  # infinite terms of both signs
            values = np.add.reduceat(self.values[order], starts) + 0.0  # which leaves no -0.0
        counts = np.fmax.reduceat(self.counts[order], starts)
        return replace(self.take(firsts), counts=counts, values=values).take(np.argsort(firsts))

    def times(self, factor: float) -> "Reasons":
        return replace(self, values=self.values * factor)

    def summing_to(self, targets: Floats, steepest: float) -> "Reasons":
        """Scaled to each row's target, by a factor of up to `steepest`. None changes its sign.

        What the factor cannot reach is spread over the contributions by their size, until those of
        one sign are used up. Any rest goes to the prior.
        """
        lines = self.added_up()
        rows, values = lines.rows, np.nan_to_num(lines.values.clip(-LARGEST_SCALED, LARGEST_SCALED))
        sums, sizes = (np.bincount(rows, terms, len(targets)) for terms in (values, abs(values)))
        factors = np.maximum(abs(targets), steepest * SAME_ODDS) / np.maximum(abs(sums), SAME_ODDS)
        factors = np.minimum(factors, steepest)
        shortfalls = targets - factors * sums
        tilts = np.clip(shortfalls / np.maximum(sizes, SAME_ODDS), -factors, factors)
        scaled = replace(lines, values=values * factors[rows] + abs(values) * tilts[rows])
        rest = Reasons.of_cells((shortfalls - tilts * sizes)[:, None], np.array([NO_COLUMN]))
        return Reasons.join([scaled, rest])


def sequential_contributions(
    scores: Callable[[Batch], Floats], batch: Batch, pair: ClassPair, orders: Sequence[Ints]
) -> Reasons:
    """How the log-odds move as the variables of a blank row are filled in, averaged over orders."""
    schema = batch.schema
    values, n_numbers = np.zeros((len(batch), len(schema.nodes))), len(schema.numbers)
    for order in orders:
        numbers, codes = np.full_like(batch.dense, np.nan), np.full_like(batch.codes, -1)
        before: Floats = np.zeros(len(batch))
        for v in order.tolist():
            if v < n_numbers:
                numbers[:, v] = batch.dense[:, v]
            else:
                codes[:, v - n_numbers] = batch.codes[:, v - n_numbers]
            after = pair.gap(scores(replace(batch, numbers=numbers, codes=codes)))
            values[:, v] += np.subtract(
                after, before, where=np.isfinite(before), out=np.zeros(len(batch))
            )
            before = after
    return Reasons.of_cells(values / len(orders), np.r_[schema.numbers, schema.categories])


def forward_and_reverse(batch: Batch) -> list[Ints]:
    """The variables by name, and in reverse: so each comes before each other one once."""
    order = np.argsort(np.array(batch.schema.nodes), kind="stable")
    return [order, order[::-1]]
