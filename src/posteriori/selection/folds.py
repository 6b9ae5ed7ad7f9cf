"""Splits of the surveyed rows into those to learn from and those to test on."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from numbers import Integral
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn import model_selection as splitters

from posteriori.arrays import Array, Bools, Floats, Ints
from posteriori.errors import DataError, counted, notify
from posteriori.selection.survey import Survey

_TIME_SPLITS = 5
# Leave-one-out keeps its textbook meaning and its formulas, unless a class of this many rows has
# this share of copies. Tables that were never oversampled or exported twice seldom come near it.
_JUDGED_CLASS_SIZE, _MANY_COPIES = 10, 0.45
_FEW_GROUPS = 5000  # stratifying more takes seconds, and they even out by themselves


@dataclass(frozen=True)
class Folds:
    """Sorted positions among the survey's rows."""

    n_rows: int
    tests: Sequence[Ints]
    trains: Sequence[Ints] | None = None  # None if the tests are apart and each learns all the rest
    originals: Ints | None = None  # the first of each row's copies, if those are kept together

    def train(self, i: int) -> Ints:
        return (
            np.delete(np.arange(self.n_rows), self.tests[i])
            if self.trains is None
            else self.trains[i]
        )

    def part(self, splits: slice) -> "Folds":
        return replace(self, tests=self.tests[splits], trains=self.trains and self.trains[splits])

    def thinned(self, most: int) -> "Folds":
        """With about this many held-out rows at most: some of the splits, or a part of the last."""
        n_splits = len(self.tests) * most // sum(map(len, self.tests))
        if n_splits >= len(self.tests) or self.are_single:
            return self
        if n_splits:
            return self.part(slice(-n_splits, None))
        test = np.sort(np.random.default_rng(0).permutation(self.tests[-1])[:most])
        return replace(self, tests=[test], trains=[self.train(-1)])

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
        """How much evidence each held-out row is.

        One that is held out twice counts half each time. Copies add no evidence, so all weights
        shrink by the share of the rows that are copies.
        """
        places = np.concatenate(self.tests)
        n_distinct = self.n_rows if self.originals is None else len(np.unique(self.originals))
        return survey.full_weights[places] / np.bincount(places)[places] * n_distinct / self.n_rows

    @property
    def are_single(self) -> bool:
        """Whether every row is left out by itself."""
        return self.trains is None and len(self.tests) == self.n_rows

    @classmethod
    def of(cls, cv: Any, survey: Survey, seed: int = 0) -> "Folds":
        """The splits that the option `cv` stands for."""
        if len(survey) < 2:
            raise DataError(
                "Cross-validation needs two labelled rows, but there is "
                f"{counted(len(survey), 'sample')}."
            )
        if survey.is_nested and survey.groups is not None and not np.ptp(survey.groups):
            survey = replace(survey, groups=None)  # the outer split has left just the one
        if isinstance(cv, Integral):
            return cls._shuffled(int(cv), survey, seed)
        if isinstance(cv, str) and cv == "time":
            return cls._in_time_order(survey)
        if isinstance(cv, str | splitters.LeaveOneOut):
            return cls._leaving_one_out(survey)
        folds = cls._given(cv, survey)
        for i, test in enumerate(folds.tests if survey.groups is not None else ()):
            assert survey.groups is not None
            if np.isin(survey.groups[test], survey.groups[folds.train(i)]).any():
                raise DataError(
                    "cv puts rows of one group on both sides of a split. With groups, give a "
                    "number of folds, or a splitter such as GroupKFold."
                )
        return folds

    @classmethod
    def _shuffled(cls, n_folds: int, survey: Survey, seed: int) -> "Folds":
        """Stratified folds that keep together each group, and each row's copies."""
        truth, groups = survey.truth, survey.groups
        originals = survey.originals
        if groups is not None and originals is not None:
            groups, originals = _joined(groups, originals, n_folds), None
        if originals is None:
            splits = _splits(_stratified(n_folds, truth, groups, seed), truth, groups)
            return cls(len(survey), [test for _, test in splits if len(test)])
        report_copies(originals)
        distinct, places = np.unique(originals, return_inverse=True)
        splits = _splits(_stratified(n_folds, truth[distinct], None, seed), truth[distinct], None)
        tests = [np.flatnonzero(np.isin(places, test)) for _, test in splits]
        return cls(len(survey), tests, None, originals)

    @classmethod
    def _in_time_order(cls, survey: Survey) -> "Folds":
        """Each split tests the rows that follow those it learns, but for their groups or copies."""
        originals = survey.originals if survey.groups is None else None
        related = survey.groups if originals is None else originals
        if len(survey) < 3:
            raise DataError("cv='time' needs three labelled rows, but there are two.")
        splitter = splitters.TimeSeriesSplit(min(_TIME_SPLITS, len(survey) - 1))
        splits = list(_splits(splitter, survey.truth, None))
        if related is not None:
            splits = [
                (train, test[~np.isin(related[test], related[train])]) for train, test in splits
            ]
            if not any(len(test) for _, test in splits):
                raise DataError(
                    "cv='time' leaves no row to test on: each of the later rows is a copy of an "
                    "earlier one, or in its group. Give a number of folds."
                )
        return replace(cls.listed(len(survey), splits), originals=originals)

    @classmethod
    def _leaving_one_out(cls, survey: Survey) -> "Folds":
        """Each row or group in turn. Where copies abound, they go with their row."""
        n_rows = len(survey)
        if survey.groups is not None:
            splits = _splits(splitters.LeaveOneGroupOut(), survey.truth, survey.groups)
            return cls.listed(n_rows, splits)
        originals = survey.originals
        if originals is None or not _has_many_copies(survey.truth, originals):
            return cls(n_rows, list(np.arange(n_rows)[:, None]))
        order = np.argsort(originals, kind="stable")
        tests = np.split(order, np.flatnonzero(np.diff(originals[order])) + 1)
        return cls(n_rows, tests, None, originals)

    @classmethod
    def _given(cls, cv: Any, survey: Survey) -> "Folds":
        """From the user's splitter or list of splits."""
        if isinstance(cv, splitters.PredefinedSplit):
            cv = cv.split()
        if hasattr(cv, "split"):
            splits = _splits(cv, survey.classes[survey.truth], survey.groups)
            return cls.listed(len(survey), splits)
        return cls.listed(
            len(survey), ([_positions(rows, survey) for rows in _pair(split)] for split in cv)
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


def report_copies(originals: Ints | None) -> None:
    """Where most rows are copies, it matters much that they were taken for such."""
    if originals is not None and (n_distinct := len(np.unique(originals))) <= len(originals) / 2:
        notify(
            f"The {len(originals):,} rows look like copies of {n_distinct:,}, so cross-validation "
            "keeps each row's copies together, and judges a model on rows unlike any that it has "
            "seen. If new data will repeat these very rows, give "
            "cv=StratifiedKFold(shuffle=True, random_state=0)."
        )


def why_flat(cv: Any) -> str:
    """Why a model may do no better than guessing on the rows that this `cv` holds out."""
    if isinstance(cv, Integral):
        return "The columns seem to tell little about the label."
    return (
        "Either the columns tell little, or the rows that cv holds out are unlike those that it "
        "learns from, as in a sorted table. A number of folds shuffles them."
    )


def _joined(groups: Ints, originals: Ints, n_folds: int) -> Ints:
    """Groups that share copies of a row become one, if enough are left to fill the folds."""
    names, groups = np.unique(groups, return_inverse=True)
    links = coo_array((np.ones(len(groups)), (groups, groups[originals])), (len(names),) * 2)
    n_joined, joined = connected_components(links, directed=False)
    return joined[groups] if n_joined >= n_folds else groups


def _has_many_copies(truth: Ints, originals: Ints) -> bool:
    sizes, n_copies = np.bincount(truth), np.bincount(truth, originals != np.arange(len(truth)))
    return bool(((sizes >= _JUDGED_CLASS_SIZE) & (n_copies > _MANY_COPIES * sizes)).any())


def _splits(splitter: Any, labels: Array, groups: Ints | None) -> Iterator[tuple[Ints, Ints]]:
    """Without scikit-learn's warnings about small classes and unused groups, which are in order."""
    with warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "The least populated class|The groups parameter|The number of unique"
        )
        splits = iter(splitter.split(np.empty((len(labels), 0)), labels, groups))
        first = list(islice(splits, 1))
    return chain(first, splits)


def _stratified(n_folds: int, truth: Ints, groups: Ints | None, seed: int) -> Any:
    """A splitter, with as many folds as there are rows or groups for."""
    shuffled = {"shuffle": True, "random_state": seed}
    can_stratify = np.bincount(truth).max() >= n_folds
    if groups is None:
        splitter = splitters.StratifiedKFold if can_stratify else splitters.KFold
        return splitter(min(n_folds, len(truth)), **shuffled)
    n_groups = len(np.unique(groups))
    if n_groups < 2:
        raise DataError("Cross-validation by groups needs at least two of them.")
    stratifies = can_stratify and n_groups <= _FEW_GROUPS
    splitter = splitters.StratifiedGroupKFold if stratifies else splitters.GroupKFold
    return splitter(min(n_folds, n_groups), **shuffled)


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
