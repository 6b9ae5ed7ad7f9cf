"""Rows as hashes, by which equal and nearly equal ones are found, and how likely a match is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from posteriori.arrays import Array, Bools, Floats, Ints
from posteriori.data.batch import Batch
from posteriori.data.blocks import Sparse, as_matrix
from posteriori.data.tokens import Tokeniser

_EQUAL_MEASUREMENTS = 1e-6  # the chance that two rows have the same fractional number
_COMMON_VALUE = 0.02  # a share of the rows; a fraction that is so common is a code, not measured
_TRIES = 32  # random sets of columns; a half avoids four given ones with a chance of 1 in 16
_MOST_COMPARED_CELLS = 2**22
_ODD_NUMBER = np.uint64(0x9E3779B97F4A7C15)  # 2**64 over the golden ratio, as hashes commonly use


@dataclass(frozen=True)
class _Bag:
    """A cell that holds many items: the words of a document, or a row of a sparse matrix."""

    rows: Ints  # of each item
    keys: Array

    @classmethod
    def of_words(cls, documents: Sequence[Any]) -> "_Bag":
        tokens = Tokeniser(ngrams=1, presence=False, buckets=None)(documents)
        return cls(np.repeat(np.arange(len(documents)), np.diff(tokens.indptr)), tokens.keys)

    def add_up(self, values: Array, n_rows: int) -> Array:
        totals = np.zeros(n_rows, values.dtype)
        np.add.at(totals, self.rows, values)
        return totals


@dataclass(frozen=True)
class HashedCells:
    """Some rows, with a 64-bit hash for each cell. The bags are the last columns."""

    keys: Array  # rows x columns
    numbers: Floats  # the first columns, as they are
    bags: list[_Bag]

    @classmethod
    def of(cls, batch: Batch) -> "HashedCells":
        bags = [_Bag.of_words(documents) for documents in batch.texts]
        if isinstance(batch.numbers, Sparse):
            entries = as_matrix(batch.numbers, len(batch.schema.numbers)).tocoo()
            keys = np.empty(entries.nnz, np.uint64)
            _write_bits(entries.data, keys)
            bags.append(_Bag(entries.row, _mix(_mix(keys) + entries.col.astype(np.uint64))))
        numbers = np.empty((len(batch), 0)) if isinstance(batch.numbers, Sparse) else batch.dense
        n_numbers, n_columns = numbers.shape[1], numbers.shape[1] + batch.codes.shape[1]
        keys = np.empty((len(batch), n_columns + len(bags)), np.uint64)
        _write_bits(numbers, keys[:, :n_numbers])
        keys[:, n_numbers:n_columns] = batch.codes
        for column, bag in enumerate(bags, n_columns):
            keys[:, column] = bag.add_up(bag.keys, len(batch))
        return cls(_mix_by_column(keys), numbers, bags)

    @property
    def are_fractions(self) -> Bools:
        """Rows x columns."""
        is_fraction = np.zeros(self.keys.shape, bool)
        is_fraction[:, : self.numbers.shape[1]] = self.numbers > np.floor(self.numbers)
        return is_fraction


def hash_numbers(numbers: Floats) -> Array:
    """Rows x columns."""
    keys = np.empty(numbers.shape, np.uint64)
    _write_bits(numbers, keys)
    return _mix_by_column(keys)


def _write_bits(numbers: Floats, out: Array) -> None:
    """Zero and NaN each have several patterns of bits, of which one is taken."""
    values = np.add(numbers, 0.0, out=out.view(float))
    values[np.isnan(values)] = np.inf


def _mix(keys: Array) -> Array:
    """Spreads every bit over the others, in place, so that sums of different keys seldom agree."""
    keys ^= keys >> np.uint64(32)
    keys *= _ODD_NUMBER
    keys ^= keys >> np.uint64(29)
    return keys


def _mix_by_column(keys: Array) -> Array:
    """So that one value has another key in each column."""
    keys += np.arange(keys.shape[1], dtype=np.uint64) * _ODD_NUMBER
    return _mix(keys)


class Frequencies:
    """How common each value and word is among some distinct rows, counted by its hash."""

    def __init__(self, cells: HashedCells) -> None:
        self._n_rows = len(cells.keys)
        keys = np.concatenate([cells.keys.ravel(), *(bag.keys for bag in cells.bags)])
        self._mask = np.uint64(2 ** (len(keys).bit_length() + 1) - 1)
        self._counts = np.bincount(self._slots(keys), minlength=int(self._mask) + 1)

    def _slots(self, keys: Array) -> Ints:
        return (keys & self._mask).view(np.int64)

    def counts(self, keys: Array) -> Ints:
        return self._counts[self._slots(keys)]

    def _shares(self, keys: Array) -> Floats:
        return np.clip(self.counts(keys), 1, self._n_rows) / self._n_rows

    def log_chances(self, cells: HashedCells) -> Floats:
        """For each cell, the log probability that another row has the same value there."""
        shares = self._shares(cells.keys)
        shares[cells.are_fractions & (shares < _COMMON_VALUE)] = _EQUAL_MEASUREMENTS
        logs = np.log(shares)
        for column, bag in enumerate(cells.bags, logs.shape[1] - len(cells.bags)):
            logs[:, column] = bag.add_up(np.log(self._shares(bag.keys)), len(logs))
        return logs


def similar_pairs(keys: Array, most_changing: int) -> Ints:
    """Pairs of rows, as 2 x pairs, that are equal in some random set of up to half the columns."""
    (n_rows, width), random = keys.shape, np.random.default_rng(0)
    codes = []
    for n_columns in [(width + 1) // 2, (width - most_changing + 1) // 2] * (_TRIES // 2):
        columns = (random.permutation(width) < n_columns).astype(np.uint64)
        row_keys, shuffled = keys @ columns, random.permutation(n_rows)
        order = shuffled[np.argsort(row_keys[shuffled], kind="stable")]
        neighbours = np.sort([order[:-1], order[1:]], axis=0)
        first, second = neighbours[:, np.diff(row_keys[order]) == 0]
        codes.append(first * n_rows + second)
    pairs = random.permutation(np.unique(np.concatenate(codes)))[: _MOST_COMPARED_CELLS // width]
    return np.array(np.divmod(pairs, n_rows))
