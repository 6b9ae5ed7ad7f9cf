"""One look at all the labelled rows, from which folds are made. Kinds are settled by it too."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np

from posteriori.arrays import Array, Floats, Ints
from posteriori.data.batch import LabelledBatch
from posteriori.data.examples import LabelledTable
from posteriori.data.held import HeldTable
from posteriori.data.inputs import as_array
from posteriori.data.labels import Labels, unite_classes
from posteriori.data.table import ArrayTable
from posteriori.data.values import Distinct
from posteriori.errors import DataError, quietly
from posteriori.estimators.base import BayesClassifier
from posteriori.estimators.dataset import Dataset
from posteriori.selection.copies import find_originals
from posteriori.sources.source import Memory
from posteriori.stats.sample import sample_size
from posteriori.stats.summary import Summary

HELD_CELLS = 2**24  # up to this many are read once and kept
_CHUNK_CELLS = 2**17
# The sample that shows how common values are, and in which columns copies differ.
_COPIES_CELLS, _LEAST_COPIES_ROWS, _MOST_COPIES_ROWS = 2**18, 200, 5000


@dataclass(frozen=True)
class _Marks:
    """Some labelled rows. `columns` has their partitions, numbers, weights, groups and keys."""

    labels: Labels
    columns: tuple[Array, ...]

    @classmethod
    def join(cls, parts: list["_Marks"]) -> "_Marks":
        parts = [part for part in parts if len(part.labels.codes)] or parts[:1]
        classes = reduce(unite_classes, (part.labels.classes for part in parts))
        codes = [np.searchsorted(classes, own.labels.classes)[own.labels.codes] for own in parts]
        columns = map(np.concatenate, zip(*(part.columns for part in parts), strict=True))
        return cls(Labels(classes, np.concatenate(codes)), tuple(columns))

    def thinned(self, most: int | None, balance: bool) -> "_Marks":
        """The rows of the least keys, and perhaps enough of each class to judge it."""
        keys, codes = self.columns[-1], self.labels.codes
        if most is None or len(keys) <= most:
            return self
        kept = keys <= np.partition(keys, most - 1)[most - 1]
        floor = balance * most // (4 * len(self.labels.classes))
        short = np.bincount(codes[kept], minlength=len(self.labels.classes)) < floor
        rows = np.flatnonzero(short[codes])
        rows = rows[np.lexsort((keys[rows], codes[rows]))]
        kept[rows[np.arange(len(rows)) - np.searchsorted(codes[rows], codes[rows]) < floor]] = True
        return _Marks(self.labels.take(kept), tuple(own[kept] for own in self.columns))


@dataclass(frozen=True)
class _Notes:
    marks: list[_Marks]
    ends: dict[int, int]  # by partition, the number after its last row, labelled or not
    n_labelled: int
    is_array: bool  # of numbers, which is as quick to read as anything
    is_sparse: bool
    most: int | None
    balance: bool

    @classmethod
    def of(
        cls, groups: str | None, most: int | None, balance: bool, rows: LabelledTable
    ) -> "_Notes":
        table, n_rows = rows.table, rows.table.n_rows
        found: Array = np.zeros(n_rows, bool)
        if groups is not None:
            distinct = table.distinct((table.names or ()).index(groups))
            found = np.array([*distinct.values, None], object)[distinct.codes]
        weights = np.ones(n_rows) if rows.weights is None else rows.weights
        keys = np.random.default_rng([rows.part, rows.first]).random(n_rows) if most else found
        marks = _Marks(
            rows.labels, (np.full(n_rows, rows.part, np.int32), rows.numbers, weights, found, keys)
        )
        is_array = type(table) is ArrayTable and not table.storage.any()
        ends = {rows.part: rows.first + rows.everything.n_rows}
        return cls(
            [marks.thinned(most, balance)],
            ends,
            n_rows,
            is_array,
            getattr(table, "is_sparse", False),
            most,
            balance,
        )

    def __add__(self, other: "_Notes") -> "_Notes":
        ends = self.ends | {
            part: max(end, self.ends.get(part, 0)) for part, end in other.ends.items()
        }
        marks = self.marks + other.marks
        marks = [_Marks.join(marks).thinned(self.most, self.balance)] if self.most else marks
        return replace(self, marks=marks, ends=ends, n_labelled=self.n_labelled + other.n_labelled)


@dataclass(frozen=True)
class Survey:
    """Arrays run over the rows that have a label and a weight. Folds are positions among those."""

    model: BayesClassifier[Any]  # for the way in which it reads the columns
    data: Dataset
    summary: Summary  # without rows, in the schema of them all
    numbers: Ints  # in `data`
    rows: Ints  # in what the user gave
    n_given: int  # labelled or not
    n_labelled: int  # drawn or not
    truth: Ints
    weights: Floats
    groups: Ints | None
    is_quick: bool  # to read again
    is_sparse: bool
    is_nested: bool  # in a split of another cross-validation

    @classmethod
    def of(
        cls,
        model: BayesClassifier[Any],
        data: Dataset,
        known: Summary | None = None,
        most: int | None = None,
        balance: bool = False,
    ) -> "Survey":
        """With `most`, of about that many rows drawn at random, or fewer of a wide table.

        To `balance` is to draw more of the rare classes.
        """
        data.source.check_order(data.groups)
        named = data.groups if isinstance(data.groups, str) else None
        note = partial(_Notes.of, named, most, balance)
        summary, notes = model._learner(data, known).survey(data, note)
        schema = replace(summary.schema, edges={}, design=None)
        if known:  # a split keeps the classes that it lacks, which priors and costs may name
            schema = replace(schema, classes=unite_classes(known.schema.classes, schema.classes))
        marks = _Marks.join(notes.marks).thinned(most and sample_size(schema, most), balance)
        parts, numbers, weights, found, _ = marks.columns
        starts, n_given = data.starts, max(notes.ends.values())
        if not starts:
            ends = np.array([notes.ends.get(part, 0) for part in range(max(notes.ends) + 1)])
            firsts, n_given = np.cumsum(ends) - ends, int(ends.sum())
            starts, numbers = dict(enumerate(firsts.tolist())), numbers + firsts[parts]
        truth = np.searchsorted(schema.classes, marks.labels.classes)[marks.labels.codes]
        groups = None
        if data.groups is not None:
            codes = Distinct.of(found if named else _given(data.groups, n_given)[numbers]).codes
            groups = np.where(
                codes < 0, len(codes) + np.arange(len(codes)), codes
            )  # a blank is alone
        is_all = len(numbers) == notes.n_labelled
        return cls(
            model,
            replace(
                data,
                starts=starts,
                only=data.only if is_all else numbers,
                quiet=True,
                expects_more=False,
            ),
            summary.under(schema),
            numbers,
            numbers,
            n_given,
            notes.n_labelled,
            truth,
            weights,
            groups,
            is_quick=data.source.is_whole and notes.is_array and (is_all or notes.is_sparse),
            is_sparse=notes.is_sparse,
            is_nested=data.only is not None,
        )

    def __len__(self) -> int:
        return len(self.truth)

    @property
    def classes(self) -> Array:
        return self.summary.schema.classes

    @property
    def full_weights(self) -> Floats:
        """Scaled as in estimation."""
        return self.weights * max(1, len(self) / self.weights.sum())

    def known_for(self, model: BayesClassifier[Any]) -> Summary:
        """What the model would know once kinds were settled."""
        ignored = [column for column, kind in (model.kinds or {}).items() if kind == "ignore"]
        return self.summary.under(
            model._given(self.summary.schema.without(ignored), self.data.label)
        )

    def collect(self, model: BayesClassifier[Any]) -> LabelledBatch:
        """All its rows, as this model reads them."""
        batches = model._learner(self.data, self.summary).map_batches(self.data, lambda rows: rows)
        while len(batches) > 1:
            batches = [
                reduce(LabelledBatch.followed_by, batches[i : i + 2])
                for i in range(0, len(batches), 2)
            ]
        if not np.array_equal(
            batches[0].schema.classes[batches[0].labels], self.classes[self.truth]
        ):
            raise DataError(
                "The rows came in another order when they were read again. Call persist() on a "
                "Dask frame, or cache() on a Spark frame."
            )
        return batches[0]

    def _only(self, positions: Ints) -> Dataset:
        is_all = len(positions) == len(self)
        return self.data if is_all else replace(self.data, only=self.numbers[positions])

    @cached_property
    def originals(self) -> Ints | None:
        """For each row, the first of its copies. None if no row has a copy."""
        learner = self.model._learner(self.data, self.summary)

        def read(positions: Ints, task: Callable[[LabelledBatch], Array]) -> Array:
            return np.concatenate(learner.map_batches(self._only(positions), task, _CHUNK_CELLS))

        width = 1 if self.is_sparse else len(self.summary.schema.kinds)
        n_drawn = int(np.clip(_COPIES_CELLS // width, _LEAST_COPIES_ROWS, _MOST_COPIES_ROWS))
        drawn = np.sort(np.random.default_rng(0).permutation(len(self))[:n_drawn])
        with quietly():
            sample = replace(self, data=self._only(drawn), truth=self.truth[drawn]).collect(
                self.model
            )
            return find_originals(sample, self.truth, read)

    def held(self, model: BayesClassifier[Any]) -> "Survey":
        """The same from memory, if they are few enough and would take time to read again."""
        if self.is_quick or len(self) * len(self.summary.schema.kinds) > HELD_CELLS:
            return self
        batch = self.collect(model)
        if not isinstance(batch.numbers, np.ndarray):
            return self
        weights = None if (self.weights == 1).all() else self.weights
        data = Dataset(
            Memory(HeldTable(batch)),
            self.classes[self.truth],
            weights,
            self.groups,
            quiet=True,
            name=self.data.label,
        )
        return replace(self, data=data, numbers=np.arange(len(self)), is_quick=True)


def _given(groups: Any, n_rows: int) -> Array:
    array = as_array(groups)
    if array.shape != (n_rows,):
        raise DataError(f"groups has the shape {array.shape}, but X has {n_rows:,} rows.")
    return array
