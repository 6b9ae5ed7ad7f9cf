"""One look at all the labelled rows, from which folds are made. Kinds are settled by it too."""

from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from posteriori.arrays import Array, Floats, Ints
from posteriori.data.batch import LabelledBatch
from posteriori.data.examples import Labelled
from posteriori.data.held import HeldTable
from posteriori.data.inputs import as_array
from posteriori.data.table import ArrayTable
from posteriori.data.values import Distinct
from posteriori.errors import DataError, listing
from posteriori.estimators.base import BayesClassifier
from posteriori.estimators.dataset import Dataset
from posteriori.sources.source import Memory
from posteriori.stats.summary import Summary

HELD_CELLS = 2**24  # up to this many are read once and kept


@dataclass(frozen=True)
class _Note:
    part: int
    end: int  # the number after its last row, labelled or not
    numbers: Ints
    classes: Array
    codes: Ints
    weights: Floats
    groups: Array | None
    is_array: bool  # of numbers, which is as quick to read as anything


def _note(groups: str | None, rows: Labelled) -> _Note:
    table, found = rows.table, None
    if groups is not None:
        if groups not in (table.names or ()):
            raise DataError(
                f"There is no column {groups!r} of groups. The columns are "
                f"{listing(table.names or (), 20)}."
            )
        distinct = table.distinct((table.names or ()).index(groups))
        found = np.array([*distinct.values, None], object)[distinct.codes]
    weights = np.ones(table.n_rows) if rows.weights is None else rows.weights
    is_array = type(table) is ArrayTable and not table.storage.any()
    end = rows.first + rows.everything.n_rows
    return _Note(
        rows.part,
        end,
        rows.numbers,
        rows.labels.classes,
        rows.labels.codes,
        weights,
        found,
        is_array,
    )


@dataclass(frozen=True)
class Survey:
    """Arrays run over the rows that have a label and a weight. Folds are positions among those."""

    data: Dataset
    summary: Summary  # without rows, in the schema of them all
    numbers: Ints  # in `data`
    rows: Ints  # in what the user gave
    n_given: int  # labelled or not
    truth: Ints
    weights: Floats
    groups: Ints | None
    is_quick: bool  # to read again
    is_nested: bool  # in a split of another cross-validation

    @classmethod
    def of(
        cls, model: BayesClassifier[Any], data: Dataset, known: Summary | None = None
    ) -> "Survey":
        named = data.groups if isinstance(data.groups, str) else None
        summary, notes = model._learner(data, known).survey(data, partial(_note, named))
        starts, n_given = dict(data.starts), 0
        ends = {note.part: note.end for note in sorted(notes, key=lambda note: note.end)}
        for part in sorted(ends):
            n_given = ends[part] if data.starts else starts.setdefault(part, n_given) + ends[part]
        notes = [note for note in notes if len(note.codes)] or notes[:1]
        numbers = np.concatenate(
            [note.numbers + (0 if data.starts else starts[note.part]) for note in notes]
        )
        classes = summary.schema.classes
        truth = np.concatenate(
            [np.searchsorted(classes, note.classes)[note.codes] for note in notes]
        )
        groups = None
        if data.groups is not None:
            given = (
                np.concatenate([note.groups for note in notes])
                if named
                else _given(data.groups, n_given)[numbers]
            )
            codes = Distinct.of(given).codes
            groups = np.where(
                codes < 0, len(codes) + np.arange(len(codes)), codes
            )  # a blank is alone
        weights = np.concatenate([note.weights for note in notes])
        data = replace(data, starts=starts, quiet=True, expects_more=False)
        schema = replace(summary.schema, edges={}, design=None)
        is_quick = data.source.is_whole and notes[0].is_array
        return cls(
            data,
            summary.under(schema),
            numbers,
            numbers,
            n_given,
            truth,
            weights,
            groups,
            is_quick,
            data.only is not None,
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
        return self.summary.under(model._given(self.summary.schema, self.data.label))

    def take(self, places: Ints) -> "Survey":
        """Only the rows at these sorted positions."""
        return replace(
            self,
            data=replace(self.data, only=self.numbers[places]),
            numbers=self.numbers[places],
            rows=self.rows[places],
            truth=self.truth[places],
            weights=self.weights[places],
            groups=None if self.groups is None else self.groups[places],
        )

    def collect(self, model: BayesClassifier[Any]) -> LabelledBatch:
        """All its rows, as this model reads them."""
        batches = model._learner(self.data, self.summary).collect(self.data)
        while len(batches) > 1:
            batches = [
                reduce(LabelledBatch.followed_by, batches[i : i + 2])
                for i in range(0, len(batches), 2)
            ]
        return batches[0]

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
