"""Splits of the surveyed rows into those to learn from and those to test on."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import model_selection as splitters

from posteriori.arrays import Bools, Floats, Ints
from posteriori.data.batch import Batch
from posteriori.errors import DataError, counted
from posteriori.selection.survey import Survey

_UNLIKELY = 1e-3
_FEW_GROUPS = 5000  # stratifying more takes seconds, and they even out by themselves


@dataclass(frozen=True)
class Folds:
    """Sorted positions among the survey's rows."""

    n_rows: int
    tests: Sequence[Ints]
    trains: Sequence[Ints] | None = None  # None if the tests are apart and each learns all the rest

    def train(self, i: int) -> Ints:
        return (
            np.delete(np.arange(self.n_rows), self.tests[i])
            if self.trains is None
            else self.trains[i]
        )

    def part(self, splits: slice) -> "Folds":
        return Folds(self.n_rows, self.tests[splits], self.trains and self.trains[splits])

    def fair(self, survey: Survey) -> Bools:
        """Which held-out rows, one split after another, are of a class that their split learned."""
        truth, sizes, parts = survey.truth, np.bincount(survey.truth), []
        for i, test in enumerate(self.tests):
            own = np.bincount(
                truth[test if self.trains is None else self.trains[i]], minlength=len(sizes)
            )
            parts.append((sizes - own if self.trains is None else own)[truth[test]] > 0)
        return np.concatenate(parts)

    def weights(self, survey: Survey) -> Floats:
        """Those of the held-out rows. One that is held out twice counts half each time."""
        places = np.concatenate(self.tests)
        return survey.full_weights[places] / np.bincount(places)[places]

    @property
    def are_single(self) -> bool:
        """Whether every row is left out by itself."""
        return self.trains is None and len(self.tests) == self.n_rows

    @classmethod
    def of(cls, cv: Any, survey: Survey, seed: int | None = None) -> "Folds":
        """A number of folds is stratified, and keeps groups whole. With a seed it shuffles."""
        if survey.is_nested and survey.groups is not None and not np.ptp(survey.groups):
            survey = replace(survey, groups=None)  # the outer split has left just the one
        folds = cls._made(cv, survey, seed)
        for i, test in enumerate(folds.tests if survey.groups is not None else ()):
            assert survey.groups is not None
            if np.isin(survey.groups[test], survey.groups[folds.train(i)]).any():
                raise DataError(
                    "cv puts rows of one group on both sides of a split. With groups, give a "
                    "number of folds, or a splitter such as GroupKFold."
                )
        return folds

    @classmethod
    def shuffled(cls, n_folds: int, survey: Survey, batch: Batch, seed: int) -> "Folds":
        """Unless groups are given, copies of a row stay in its fold. `batch` holds the rows."""
        originals = None if survey.groups is not None else _originals(batch)
        if originals is None:
            return cls.of(n_folds, survey, seed)
        firsts, places = np.unique(originals, return_inverse=True)
        distinct = cls.of(n_folds, replace(survey, truth=survey.truth[firsts]), seed)
        return cls(len(survey), [np.flatnonzero(np.isin(places, test)) for test in distinct.tests])

    @classmethod
    def _made(cls, cv: Any, survey: Survey, seed: int | None) -> "Folds":
        n_rows, groups = len(survey), survey.groups
        if n_rows < 2:
            raise DataError(
                "Cross-validation needs two labelled rows, but there is "
                f"{counted(n_rows, 'sample')}."
            )
        if isinstance(cv, str | splitters.LeaveOneOut):
            if groups is None:
                return cls(n_rows, list(np.arange(n_rows)[:, None]))
            cv = splitters.LeaveOneGroupOut()
        if isinstance(cv, splitters.PredefinedSplit):
            cv = cv.split()
        if not isinstance(cv, Integral) and not hasattr(cv, "split"):
            return cls.listed(
                n_rows, ([_positions(own, survey) for own in _pair(split)] for split in cv)
            )
        with warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", "The least populated class|The groups parameter|The number of unique"
            )
            splitter = _stratified(int(cv), survey, seed) if isinstance(cv, Integral) else cv
            return cls.listed(
                n_rows, splitter.split(np.empty((n_rows, 0)), survey.classes[survey.truth], groups)
            )

    @classmethod
    def listed(cls, n_rows: int, splits: Iterable[Sequence[Ints]]) -> "Folds":
        tests: list[Ints] = []
        trains: list[Ints] | None = None
        tested = np.zeros(n_rows, bool)
        for train, test in (
            (np.sort(train), np.unique(test)) for train, test in splits if len(test)
        ):
            if not len(train):
                raise DataError(f"Split {len(tests)} of cv has no labelled rows to learn from.")
            is_rest = len(train) + len(test) == n_rows and np.array_equal(
                train, np.delete(np.arange(n_rows), test)
            )
            if trains is None and (not is_rest or tested[test].any()):
                trains = [cls(n_rows, tests).train(i) for i in range(len(tests))]
            if trains is not None:
                trains.append(train)
            tests.append(test)
            tested[test] = True
        if not tests:
            raise DataError("cv gives no split with labelled rows to test on.")
        return cls(n_rows, tests, trains)


def _originals(batch: Batch) -> Ints | None:
    """For each row, the first that equals it if chance cannot explain that. None if none does."""
    if not isinstance(batch.numbers, np.ndarray) or not batch.schema.nodes:
        return None
    cells = np.c_[np.nan_to_num(batch.dense + 0.0, nan=np.inf), batch.codes]
    rows = np.ascontiguousarray(cells).view(np.dtype((np.void, 8 * cells.shape[1])))[:, 0]
    _, firsts, places = np.unique(rows, return_index=True, return_inverse=True)
    if len(firsts) in (1, len(rows)):
        return None
    twins = np.full(len(firsts), np.log(len(firsts)))  # expected, if the columns were independent
    for column in cells[firsts].T:
        _, own, counts = np.unique(column, return_inverse=True, return_counts=True)
        twins += np.log(counts[own] / len(firsts))
    originals = np.where(twins[places] < np.log(_UNLIKELY), firsts[places], np.arange(len(rows)))
    return None if (originals == np.arange(len(rows))).all() else originals


def _stratified(n_folds: int, survey: Survey, seed: int | None) -> Any:
    """As many folds as there are rows or groups for."""
    order = {"shuffle": seed is not None, "random_state": seed}
    largest = int(np.bincount(survey.truth).max())
    if survey.groups is None:
        if largest >= n_folds:
            return splitters.StratifiedKFold(n_folds, **order)
        return splitters.KFold(min(n_folds, len(survey)), shuffle=True, random_state=seed or 0)
    n_groups = len(np.unique(survey.groups))
    if n_groups < 2:
        raise DataError("Cross-validation by groups needs at least two of them.")
    if largest >= n_folds and n_groups <= _FEW_GROUPS:
        return splitters.StratifiedGroupKFold(min(n_folds, n_groups), **order)
    return splitters.GroupKFold(min(n_folds, n_groups))


def _pair(split: Any) -> Sequence[Any]:
    if not hasattr(split, "__len__") or len(split) != 2:
        raise DataError(
            "A list given as cv must hold pairs: the rows to learn from and to test on."
        )
    return split


def _positions(given: Any, survey: Survey) -> Ints:
    """From the user's row numbers or marks, without the rows that take no part."""
    rows = np.asarray(given)
    if rows.dtype == bool and rows.shape == (survey.n_given,):
        rows = np.flatnonzero(rows)
    if rows.size and (
        rows.ndim != 1
        or rows.dtype.kind not in "iu"
        or not 0 <= rows.min() <= rows.max() < survey.n_given
    ):
        raise DataError(f"The splits of cv must hold row numbers from 0 to {survey.n_given - 1:,}.")
    return np.searchsorted(survey.rows, rows[np.isin(rows, survey.rows)])
