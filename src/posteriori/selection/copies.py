"""Finds the rows that are copies of each other, so that cross-validation can keep them together.

A model that has learned one copy of a row recognises the others, which flatters it. But equal rows
are not always copies: in a table of three yes-or-no columns, every row has its equals. So rows
count as copies only if chance cannot explain their match, and if such matches also agree in their
labels. Copies may differ in a few columns, such as the date of the export that each came from.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from scipy.special import pdtrc

from posteriori.arrays import Array, Bools, Floats, Ints
from posteriori.data.batch import Batch, LabelledBatch
from posteriori.data.blocks import Sparse, as_matrix
from posteriori.data.tokens import Tokeniser

# Applies a function to the rows at some sorted positions, a batch at a time.
ReadRows: TypeAlias = Callable[[Ints, Callable[[LabelledBatch], Array]], Array]

_UNLIKELY = 1e-3  # the probability of so many equals, below which they are copies
_FEW_EXPECTED = 0.5  # equals of a row; where chance gives it more, new rows will equal it too
_EQUAL_MEASUREMENTS = 1e-6  # the chance that two rows have the same fractional number
_COMMON_VALUE = 0.02  # a share of the rows; a fraction that is so common is a code, not measured
_LEAST_DISTINCT = 10  # rows; a table with fewer lists its cases, and new rows will be among them
_USUAL_ROW_SHARE, _USUAL_ROW_COUNT = 0.05, 50  # a row that passes both will recur in new data too
_LEAST_AGREEMENT = 0.5  # Cohen's kappa of the labels of equal rows

_MOST_CHANGING = 4  # columns in which copies may differ
_RARE_MATCH = 0.01  # the chance of agreeing in the other columns, below which a pair is of note
_LEAST_PAIRS = 10  # of nearly equal rows, from which to tell those columns
_LEAST_NEAR_AGREEMENT = 0.8  # stricter, since rows that share an address are nearly equal too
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
class _Cells:
    """Some rows, with a 64-bit hash for each cell. The bags are the last columns."""

    keys: Array  # rows x columns
    numbers: Floats  # the first columns, as they are
    bags: list[_Bag]

    @classmethod
    def of(cls, batch: Batch) -> "_Cells":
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
        keys += np.arange(keys.shape[1], dtype=np.uint64) * _ODD_NUMBER  # to tell columns apart
        return cls(_mix(keys), numbers, bags)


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


class _Frequencies:
    """How common each value and word is among some distinct rows, counted by its hash."""

    def __init__(self, cells: _Cells) -> None:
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

    def log_chances(self, cells: _Cells) -> Floats:
        """For each cell, the log probability that another row has the same value there."""
        shares = self._shares(cells.keys)
        of_numbers = shares[:, : cells.numbers.shape[1]]
        of_numbers[(cells.numbers % 1 > 0) & (of_numbers < _COMMON_VALUE)] = _EQUAL_MEASUREMENTS
        logs = np.log(shares)
        for column, bag in enumerate(cells.bags, logs.shape[1] - len(cells.bags)):
            logs[:, column] = bag.add_up(np.log(self._shares(bag.keys)), len(logs))
        return logs


def find_originals(sample: LabelledBatch, labels: Ints, read: ReadRows) -> Ints | None:
    """For each row, the first of its copies, which may be itself. None if no row has a copy.

    `labels` are those of all rows. The sample tells how common the values are, and in which columns
    copies differ.
    """
    positions = np.arange(len(labels))
    distinct = sample.take(np.sort(_first_of_each(_Cells.of(sample).keys.sum(axis=1))))
    cells = _Cells.of(distinct)
    frequencies, chance_disagreement = _Frequencies(cells), _chance_disagreement(labels)
    lasting = ~_changing_columns(cells, frequencies, distinct.labels, chance_disagreement)

    row_keys = read(positions, partial(_row_keys, lasting))
    _, firsts, sets, sizes = np.unique(
        row_keys, return_index=True, return_inverse=True, return_counts=True
    )
    is_usual = sizes > max(_USUAL_ROW_SHARE * len(labels), _USUAL_ROW_COUNT)
    repeated = np.sort(firsts[(sizes > 1) & ~is_usual])
    if len(firsts) < _LEAST_DISTINCT or not len(repeated):
        return None

    log_chances = read(repeated, partial(_log_chance_of_rows, frequencies, lasting))
    is_original = np.zeros(len(labels), bool)
    expected, n_equals = len(firsts) * np.exp(log_chances), sizes[sets[repeated]] - 1
    is_original[repeated] = (expected < _FEW_EXPECTED) & (pdtrc(n_equals - 1, expected) < _UNLIKELY)
    originals = np.where(is_original[firsts[sets]], firsts[sets], positions)
    copies = np.flatnonzero(originals != positions)
    if not len(copies):
        return None
    disagreement = np.mean(labels[copies] != labels[originals[copies]])
    return originals if disagreement <= (1 - _LEAST_AGREEMENT) * chance_disagreement else None


def _first_of_each(keys: Array) -> Ints:
    return np.unique(keys, return_index=True)[1]


def _row_keys(columns: Bools, batch: Batch) -> Array:
    keys = _Cells.of(batch).keys
    return keys.sum(axis=1) - keys[:, ~columns].sum(axis=1)


def _log_chance_of_rows(frequencies: _Frequencies, columns: Bools, batch: Batch) -> Floats:
    """That of another row being equal in these columns, if the columns were independent."""
    return frequencies.log_chances(_Cells.of(batch)) @ columns


def _chance_disagreement(labels: Ints) -> float:
    """How often two rows that have nothing to do with each other differ in their label."""
    return float(1 - ((np.bincount(labels) / len(labels)) ** 2).sum())


def _changing_columns(
    cells: _Cells, frequencies: _Frequencies, labels: Ints, chance_disagreement: float
) -> Bools:
    """Marks the columns in which copies differ, given distinct rows.

    Nearly equal rows that arise by themselves differ now in one column and now in another. Copies
    always differ in the same few.
    """
    width = cells.keys.shape[1]
    none, most = np.zeros(width, bool), min(_MOST_CHANGING, width // 2)
    n_unique_cells = (frequencies.counts(cells.keys) == 1).sum(axis=1)
    candidates = np.flatnonzero(n_unique_cells <= most)
    if not most or len(candidates) < _LEAST_PAIRS:
        return none

    first, second = candidates[_similar_pairs(cells.keys[candidates], most)]
    differs = cells.keys[first] != cells.keys[second]
    log_chances = (frequencies.log_chances(cells)[first] * ~differs).sum(axis=1)
    are_near = (differs.sum(axis=1) <= most) & (log_chances < np.log(_RARE_MATCH))
    if np.count_nonzero(are_near) < _LEAST_PAIRS:
        return none

    # A pattern is a set of columns in which some pairs differ.
    packed = np.packbits(differs[are_near], axis=1)
    _, examples, pattern_of_pair, counts = np.unique(
        packed.view(f"V{packed.shape[1]}")[:, 0],
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    patterns, top = differs[are_near][examples], counts.argmax()
    disagreements = np.bincount(pattern_of_pair, (labels[first] != labels[second])[are_near])
    agree = disagreements / counts <= (1 - _LEAST_NEAR_AGREEMENT) * chance_disagreement
    are_common = counts >= max(counts[top] / 3, _LEAST_PAIRS)
    are_nested = (patterns <= patterns[top]).all(axis=1) | (patterns >= patterns[top]).all(axis=1)
    if not (agree[top] and are_common[top]) or (are_common & ~are_nested).any():
        return none
    changing = patterns[are_common & agree].any(axis=0)
    return changing if changing.sum() <= most else patterns[top]


def _similar_pairs(keys: Array, most_changing: int) -> Ints:
    """Pairs of rows, as 2 x pairs, that are equal in some random set of up to half the columns."""
    (n_rows, width), random = keys.shape, np.random.default_rng(0)
    found = []
    for n_columns in [(width + 1) // 2, (width - most_changing + 1) // 2] * (_TRIES // 2):
        columns = (random.permutation(width) < n_columns).astype(np.uint64)
        row_keys, shuffled = keys @ columns, random.permutation(n_rows)
        order = shuffled[np.argsort(row_keys[shuffled], kind="stable")]
        neighbours = np.sort([order[:-1], order[1:]], axis=0)
        first, second = neighbours[:, np.diff(row_keys[order]) == 0]
        found.append(first * n_rows + second)
    pairs = random.permutation(np.unique(np.concatenate(found)))[: _MOST_COMPARED_CELLS // width]
    return np.array(np.divmod(pairs, n_rows))
