"""The list of a source's labelled rows, made table by table. It may keep only a random part."""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from posteriori.arrays import Array, Bools, Floats, Ints
from posteriori.data.examples import LabelledTable
from posteriori.data.labels import Labels, unite_classes
from posteriori.data.table import ArrayTable

_SLACK = 1.3  # the lists may grow by this factor before they are thinned again


@dataclass(frozen=True)
class RowList:
    """Some labelled rows, without their cells."""

    labels: Labels
    partitions: Ints
    row_numbers: Ints
    weights: Floats
    groups: Array  # the cells of the column that holds them, if one does
    keys: Array  # random, if rows are to be drawn

    @property
    def _arrays(self) -> tuple[Array, ...]:
        return self.partitions, self.row_numbers, self.weights, self.groups, self.keys

    @classmethod
    def join(cls, lists: list["RowList"]) -> "RowList":
        lists = [rows for rows in lists if len(rows.row_numbers)] or lists[:1]
        classes = reduce(unite_classes, (rows.labels.classes for rows in lists))
        codes = [np.searchsorted(classes, rows.labels.classes)[rows.labels.codes] for rows in lists]
        arrays = map(np.concatenate, zip(*(rows._arrays for rows in lists), strict=True))
        return cls(Labels(classes, np.concatenate(codes)), *arrays)

    def thinned(self, most_rows: int | None, balance: bool) -> "RowList":
        if most_rows is None or len(self.keys) <= most_rows:
            return self
        kept = drawn(self.keys, self.labels.codes, len(self.labels.classes), most_rows, balance)
        return RowList(self.labels.take(kept), *(array[kept] for array in self._arrays))


def drawn(keys: Floats, labels: Ints, n_classes: int, most_rows: int, balance: bool) -> Bools:
    """Marks the rows of the least keys and, to `balance`, enough of each class to judge it."""
    kept = keys <= np.partition(keys, most_rows - 1)[most_rows - 1]
    quota = balance * most_rows // (4 * n_classes)
    is_short = np.bincount(labels[kept], minlength=n_classes) < quota
    rows = np.flatnonzero(is_short[labels])
    rows = rows[np.lexsort((keys[rows], labels[rows]))]
    rank_in_class = np.arange(len(rows)) - np.searchsorted(labels[rows], labels[rows])
    kept[rows[rank_in_class < quota]] = True
    return kept


@dataclass(frozen=True)
class RowCensus:
    """The lists of some tables, and what else they show of the source. These add up."""

    lists: list[RowList]
    ends: dict[int, int]  # by partition, the number after its last row, labelled or not
    n_labelled: int
    is_array: bool  # of numbers, which is as quick to read as anything
    is_sparse: bool
    names: frozenset[str]  # of the columns
    most_rows: int | None
    balance: bool

    @classmethod
    def of(
        cls, group_column: str | None, most_rows: int | None, balance: bool, rows: LabelledTable
    ) -> "RowCensus":
        table, n_rows = rows.table, rows.table.n_rows
        groups: Array = np.zeros(n_rows, bool)
        keys = groups  # neither takes much memory where it has no use
        if group_column is not None:
            distinct = table.distinct((table.names or ()).index(group_column))
            groups = np.array([*distinct.values, None], object)[distinct.codes]
        if most_rows:
            keys = np.random.default_rng([rows.partition, rows.first]).random(n_rows)
        weights = np.ones(n_rows) if rows.weights is None else rows.weights
        partitions = np.full(n_rows, rows.partition, np.int32)
        listed = RowList(rows.labels, partitions, rows.row_numbers, weights, groups, keys)
        return cls(
            [listed.thinned(most_rows, balance)],
            {rows.partition: rows.first + rows.full_table.n_rows},
            n_rows,
            is_array=type(table) is ArrayTable and not table.storage.any(),
            is_sparse=getattr(table, "is_sparse", False),
            names=frozenset(table.names or ()),
            most_rows=most_rows,
            balance=balance,
        )

    def __add__(self, other: "RowCensus") -> "RowCensus":
        later_ends = {
            partition: max(end, self.ends.get(partition, 0))
            for partition, end in other.ends.items()
        }
        lists, n_labelled = self.lists + other.lists, self.n_labelled + other.n_labelled
        n_listed = sum(len(rows.keys) for rows in lists)
        if self.most_rows and n_listed > _SLACK * self.most_rows:
            lists = [RowList.join(lists).thinned(self.most_rows, self.balance)]
        return replace(self, lists=lists, ends=self.ends | later_ends, n_labelled=n_labelled)
