"""A run of rows as plain arrays, with one block for each kind of column."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.data.blocks import Block, Sparse, stored
from posteriori.data.schema import Column, Schema
from posteriori.errors import DataError
from posteriori.kernels import cells

LARGEST = 1e140  # sums of weighted squares of such numbers still fit in a float


@dataclass(slots=True)
class Batch:
    """Rows that are ready for the kernels: C-ordered, with every code in range.

    Checking the numbers takes a pass over memory, so it is left to `check`. Whoever reads them
    calls it, unless their own pass has shown that they lie within `LARGEST`.
    """

    schema: Schema
    least: float  # the least number allowed
    numbers: Block  # float64, with NaN for a blank; sparse only for the models of counts
    codes: Ints  # positions among the levels of all category columns; -1 is blank or unseen
    texts: Sequence[Sequence[Any]]  # the documents of each text column
    _blanks: int | None = field(default=None, init=False)

    def check(self) -> int:
        """Refuses numbers that are out of range. Returns how many are blank."""
        if self._blanks is None:
            blanks, outside = cells.survey(stored(self.numbers).reshape(-1), self.least, LARGEST)
            if outside:
                raise self._out_of_range()
            self._blanks = blanks
        return self._blanks

    @property
    def has_blank_numbers(self) -> bool:
        return self.check() > 0

    @property
    def has_blanks(self) -> bool:
        return self.has_blank_numbers or (self.codes.size > 0 and bool(self.codes.min() < 0))

    @property
    def dense(self) -> Floats:
        """The numbers, for the models that are never given sparse ones."""
        assert isinstance(self.numbers, np.ndarray)
        return self.numbers

    def features(self) -> Floats:
        """The numbers, then an indicator for each level, which is blank where its column is."""
        owners, n_numbers = self.schema.level_owners, self.dense.shape[1]
        if not len(owners):
            return self.dense
        codes = self.codes[:, owners]
        features = np.empty((len(self), n_numbers + len(owners)))
        features[:, :n_numbers] = self.dense
        features[:, n_numbers:] = codes == np.arange(len(owners))
        features[:, n_numbers:][codes < 0] = np.nan
        return features

    def __len__(self) -> int:
        return len(self.codes)

    def _out_of_range(self) -> DataError:
        block, values = self.numbers, stored(self.numbers).reshape(-1)
        cell = int(np.argmax((values < self.least) | (values > LARGEST)))
        number = block.indices[cell] if isinstance(block, Sparse) else cell % block.shape[1]
        column, value = self.schema.columns[self.schema.numbers[number]], values[cell]
        if math.isinf(value):
            return infinite(column)
        if abs(value) > LARGEST:
            return DataError(
                f"Column {column!r} holds {value:g}, beyond the limit of {LARGEST:g}. Blank that "
                "cell, or use larger units."
            )
        return DataError(
            f"Negative values in data: column {column!r} holds {value:g}, but this model takes "
            "counts. Use NaiveBayes for measurements."
        )


@dataclass(slots=True)
class LabelledBatch(Batch):
    """Rows to learn from."""

    labels: Ints  # positions among the classes
    weights: Floats  # all positive


def infinite(column: Column) -> DataError:
    return DataError(f"Column {column!r} holds infinity. Replace it with a blank or a number.")
