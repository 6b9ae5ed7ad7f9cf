"""Which cells many rows share, and which rows repeat another, as several visits of one person do.

A cluster of repeats would give their row away, so `condensation` gets only the first of them.
"""

import numpy as np

from posteriori.arrays import Bools, Floats, Ints
from posteriori.learning.condensation import CLUSTER_ROWS

_MOST_COMMON = 256  # values of a numeric column
_FEW_VALUES = 32  # with no more, a column's values are no measurements that could name a row
_MOST_REPEATS = 50  # more rows than this with the same measurements are no one person's
_CHANCE = 0.02  # that some other row has the same measurements, below which they are a repeat
_RUNS = 12  # of neighbouring columns, that are compared


def without_repeats(
    table: Floats, n_numbers: int, labels: Ints, weights: Floats
) -> tuple[Bools, Bools, Floats]:
    """Marks the common cells and the rows to keep, and gives those the weights of their repeats.

    Copies of a row stay if all its cells are common, since their number is then what matters.
    """
    n_rows, are_blank = len(table), np.isnan(table)
    values = np.empty(table.shape, np.int64)
    for j, column in enumerate(table.T):
        values[:, j] = np.unique(column, return_inverse=True)[1]
    are_fine = values.max(axis=0, initial=0) >= _FEW_VALUES
    persons = _persons(values[:, :n_numbers][:, are_fine[:n_numbers]])
    is_original = _firsts(values) == np.arange(n_rows)
    is_first = is_original & (persons == np.arange(n_rows))

    are_common = np.zeros(table.shape, bool)
    for j, column in enumerate(values.T):
        counts, least = np.bincount(column, is_first if are_fine[j] else None), CLUSTER_ROWS
        if j < n_numbers and len(counts) > _MOST_COMMON:
            least = max(least, np.partition(counts, -_MOST_COMMON)[-_MOST_COMMON] + 1)
        are_common[:, j] = (counts >= least)[column] & ~are_blank[:, j]

    has_repeats = np.bincount(persons, minlength=n_rows)[persons] > 1
    copies = np.where((are_common | are_blank).all(axis=1), np.arange(n_rows), _firsts(values))
    heirs = _firsts(np.c_[np.where(has_repeats, persons, copies), labels])
    is_kept = heirs == np.arange(n_rows)
    return are_common, is_kept, np.bincount(heirs, weights, n_rows)[is_kept]


def _persons(values: Ints) -> Ints:
    """For each row, the first that agrees with it in more columns than chance would bring about."""
    n_rows, width = values.shape
    persons = np.arange(n_rows)
    chances = np.array([np.bincount(column)[column] / n_rows for column in values.T]).T
    for start in np.unique(np.linspace(0, width - 1, _RUNS).astype(int)) if width > 1 else ():
        columns = (start + np.arange(width)) % width
        of_runs = n_rows * np.cumprod(chances[:, columns[:_RUNS]], axis=1)
        usual = max(int(np.sum(np.median(of_runs, axis=0) >= _CHANCE)) + 1, 2)
        for n_columns in usual, usual + 2:  # it takes more to single out a row of usual values
            firsts = _firsts(values[:, columns[:n_columns]])
            is_repeat = of_runs[:, :n_columns][:, -1] < _CHANCE
            is_repeat &= np.bincount(firsts)[firsts] <= _MOST_REPEATS
            persons = np.where(is_repeat, np.minimum(persons, persons[firsts]), persons)
    return persons[persons]


def _firsts(values: Ints) -> Ints:
    """For each row, the first one that has the same values."""
    multipliers = np.random.default_rng(0).integers(2**62, size=values.shape[1]) * 2 + 1
    hashes = (values * multipliers).sum(axis=1)  # which wraps around
    _, firsts, places = np.unique(hashes, return_index=True, return_inverse=True)
    return firsts[places]
