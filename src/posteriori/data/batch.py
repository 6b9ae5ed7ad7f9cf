"""A run of rows as plain arrays, with one block for each kind of column."""

import math
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Self, TypeVar

import numpy as np

from posteriori.arrays import Bools, Floats, Ints
from posteriori.data.blocks import Block, Sparse, as_matrix, stored, taken
from posteriori.data.move import Move, moved, recoded
from posteriori.data.schema import Column, Schema
from posteriori.errors import DataError
from posteriori.kernels import cells, tiles
from posteriori.kernels.cells import LARGEST

Result = TypeVar("Result")


@dataclass(slots=True)
class Batch:
    """Rows that are ready for the kernels, with every code in range.

    Checking the numbers takes a pass over memory, so it is left to `check`. Whoever reads them
    calls it first, or checks them in their own pass and calls `check_if`.
    """

    schema: Schema
    minimum: float  # the least number allowed
    numbers: Block  # float64 in any order, with NaN for a blank; or sparse, for models of counts
    codes: Ints  # positions among the levels of all category columns; -1 is blank or unseen
    texts: Sequence[Sequence[Any]]  # the documents of each text column
    # Of the date columns in which some dates were blanked, for lying beyond the known time.
    all_dates: Mapping[Column, Floats] = field(default_factory=dict, kw_only=True)
    # If the `InputSpec` asks for them: the cells of category columns that are unseen, not blank.
    unseen: Mapping[Column, Bools] = field(default_factory=dict, kw_only=True)
    _blanks: int | None = field(default=None, init=False)
    _shared: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @classmethod
    def blank(cls, schema: Schema, n_rows: int) -> "Batch":
        numbers = np.full((n_rows, len(schema.numbers)), np.nan)
        codes = np.full((n_rows, len(schema.levels)), -1, np.int32)
        return Batch(schema, -LARGEST, numbers, codes, [[None] * n_rows for _ in schema.texts])

    def labelled(self, labels: Ints, weights: Floats | None = None) -> "LabelledBatch":
        weights = np.ones(len(self)) if weights is None else weights
        cells = self.numbers, self.codes, self.texts
        return LabelledBatch(
            self.schema,
            self.minimum,
            *cells,
            labels,
            weights,
            all_dates=self.all_dates,
            unseen=self.unseen,
        )

    def with_numbers(self, schema: Schema, numbers: Block) -> Self:
        """The same rows, with these numbers as their only columns."""
        return replace(
            self,
            schema=schema,
            minimum=-LARGEST,
            numbers=numbers,
            codes=self.codes[:, :0],
            texts=(),
        )

    def shared(self, key: Hashable, make: Callable[[], Result]) -> Result:
        """Something made from the rows once, for all models that score them. It is read-only."""
        if key not in self._shared:
            self._shared[key] = make()
        return self._shared[key]

    def check(self) -> int:
        """Refuses numbers that are out of range. Returns how many are blank."""
        if self._blanks is None:
            blanks, outside = cells.count_blank_and_outside(
                stored(self.block).reshape(-1), self.minimum, LARGEST
            )
            if outside:
                raise self._out_of_range()
            self._blanks = blanks
        return self._blanks

    def check_if(self, may_be_odd: bool) -> None:
        """After a pass over all the numbers, which tells if any may be blank or out of range."""
        if may_be_odd:
            self.check()
        else:
            self._blanks = 0

    @property
    def has_blank_numbers(self) -> bool:
        return self.check() > 0

    @property
    def has_blanks(self) -> bool:
        return self.has_blank_numbers or (self.codes.size > 0 and bool(self.codes.min() < 0))

    @property
    def block(self) -> Block:
        """The numbers, row after row. A frame's come by column, and are reordered on demand."""
        if isinstance(self.numbers, np.ndarray):
            self.numbers = np.ascontiguousarray(self.numbers)
        return self.numbers

    @property
    def dense(self) -> Floats:
        if isinstance(block := self.block, np.ndarray):
            return block
        return self.shared("dense", lambda: as_matrix(block, len(self.schema.numbers)).toarray())

    @property
    def in_any_order(self) -> Floats:
        """`dense` for the kernels that read by row or by column."""
        return self.numbers if isinstance(self.numbers, np.ndarray) else self.dense

    def numbers_of(self, columns: Sequence[Column]) -> Floats:
        """These numeric columns, by name. One that the batch lacks is blank."""
        self.check()
        positions = np.array([self.schema.variable_of.get(column, -1) for column in columns], int)
        if (positions >= 0).all():
            return self.dense[:, positions]
        return moved(self.dense, None, positions, fill=np.nan)

    def features(self) -> Floats:
        """The numbers, then an indicator for each level, which is blank where its column is."""
        owners, n_numbers = self.schema.level_owners, self.dense.shape[1]
        if not len(owners):
            return self.dense
        features = np.zeros((len(self), n_numbers + len(owners)))
        features[:, :n_numbers] = self.dense
        places = self.codes + (np.arange(len(self)) * features.shape[1] + n_numbers)[:, None]
        if (is_blank := self.codes < 0).any():
            features[:, n_numbers:][is_blank[:, owners]] = np.nan
            places = places[~is_blank]
        features.reshape(-1)[places] = 1
        return features

    def bins(self) -> Ints:
        """The bin of each number, as its position among the bins of all columns; -1 is blank."""
        self.check()
        bins = np.empty(self.dense.shape, np.int32)
        if bins.size:
            cells.find_bins(self.dense, self.schema.lower_edges, self.schema.state_starts, bins)
        return bins

    def states(self) -> Ints:
        """The bins, then the levels, as positions among all states."""
        if not len(self.schema.numbers):
            return self.codes
        levels = np.where(self.codes < 0, self.codes, self.codes + len(self.schema.lower_edges))
        return np.hstack([self.bins(), levels]) if levels.shape[1] else self.bins()

    def take(self, rows: Ints) -> Self:
        """Only these rows."""
        return replace(self, **self._fields_of(rows))

    def _fields_of(self, rows: Ints) -> dict[str, Any]:
        return {
            "numbers": taken(self.numbers, rows, len(self.schema.numbers)),
            "codes": self.codes[rows],
            "texts": [[documents[i] for i in rows.tolist()] for documents in self.texts],
            "all_dates": {column: days[rows] for column, days in self.all_dates.items()},
            "unseen": {column: marks[rows] for column, marks in self.unseen.items()},
        }

    def keeping(self, columns: Collection[int]) -> Self:
        """With blanks in all but the columns at these positions, and in the others' indicators."""
        schema, kept = self.schema, list(columns)
        numbers = np.where(np.isin(schema.numbers, kept), self.dense, np.nan)
        codes = np.where(np.isin(schema.categories, kept), self.codes, np.int32(-1))
        pairs = zip(schema.texts.tolist(), self.texts, strict=False)
        texts = [documents if i in kept else [None] * len(self) for i, documents in pairs]
        return replace(self, numbers=numbers, codes=codes, texts=texts)

    def under(self, schema: Schema) -> Self:
        """The same rows under another schema. A level that it lacks becomes a blank."""
        move = Move.between(self.schema, schema)
        return self.moved(move) if move else replace(self, schema=schema)

    def moved(self, move: Move) -> Self:
        numbers, texts = self.numbers, self.texts
        if not np.array_equal(move.numbers, np.arange(len(self.schema.numbers))):
            numbers = moved(self.dense, None, move.numbers, fill=np.nan)
        codes = moved(recoded(self.codes, move.levels), None, move.categories, fill=-1)
        if texts or not len(self.schema.texts):
            texts = [texts[i] if i >= 0 else [None] * len(self) for i in move.texts]
        return replace(self, schema=move.schema, numbers=numbers, codes=codes, texts=texts)

    def __len__(self) -> int:
        return len(self.codes)

    def _out_of_range(self) -> DataError:
        block, values = self.numbers, stored(self.numbers).reshape(-1)
        cell = int(np.argmax((values < self.minimum) | (values > LARGEST)))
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

    def by_class(self) -> tuple[Ints, Ints]:
        """`order` and `starts`, such that class k has the rows `order[starts[k]:starts[k + 1]]`."""

        def sort() -> tuple[Ints, Ints]:
            order = np.empty(len(self), np.int64)
            starts = np.zeros(len(self.schema.classes) + 2, np.int64)
            tiles.order_by_class(self.labels, 0, len(self), starts, order)
            return order, starts[:-1]

        return self.shared("by class", sort)

    def rows_of_classes(self) -> list[Ints]:
        order, starts = self.by_class()
        return [order[start:stop] for start, stop in pairwise(starts.tolist())]

    def take(self, rows: Ints) -> Self:
        return replace(
            self, **self._fields_of(rows), labels=self.labels[rows], weights=self.weights[rows]
        )

    def moved(self, move: Move) -> Self:
        return replace(Batch.moved(self, move), labels=recoded(self.labels, move.classes))

    def followed_by(self, other: Self) -> Self:
        both = self, other
        all_dates = {
            c: np.concatenate([b.all_dates.get(c, b.numbers_of([c])[:, 0]) for b in both])
            for c in {**self.all_dates, **other.all_dates}
        }
        unseen = {
            c: np.concatenate([b.unseen.get(c, np.zeros(len(b), bool)) for b in both])
            for c in {**self.unseen, **other.unseen}
        }
        return replace(
            self,
            numbers=np.concatenate([self.dense, other.dense]),
            codes=np.concatenate([self.codes, other.codes]),
            texts=[[*head, *tail] for head, tail in zip(self.texts, other.texts, strict=False)],
            labels=np.concatenate([self.labels, other.labels]),
            weights=np.concatenate([self.weights, other.weights]),
            all_dates=all_dates,
            unseen=unseen,
        )


def infinite(column: Column) -> DataError:
    return DataError(f"Column {column!r} holds infinity. Replace it with a blank or a number.")
