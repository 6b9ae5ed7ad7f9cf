"""Predictions for held-out rows, from statistics that are gathered once and added up."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any, TypeAlias

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.data.batch import LabelledBatch
from posteriori.data.encoding import encode
from posteriori.data.examples import Examples, LabelledTable
from posteriori.errors import DataError, UnreadyError, quietly
from posteriori.estimators.base import BayesClassifier
from posteriori.estimators.predictor import Predictor
from posteriori.files.spec import ColumnSpec
from posteriori.inference.decision import normalised
from posteriori.kernels import threads
from posteriori.selection.folds import Folds
from posteriori.selection.survey import Survey
from posteriori.stats.summary import Summary

Estimator: TypeAlias = BayesClassifier[Any]
# What to keep of one model's answers for some held-out rows, given with their positions in the
# survey. It must add up.
Judge: TypeAlias = Callable[[Predictor, LabelledBatch, Ints], Any]

MOST_REFITS = 100_000
_FEW_CELLS = 2**19  # to judge, in all; fewer are not worth a thread
_MOST_PIECES = 32  # summaries at a time
_MOST_NUMBERS = 2**24  # in the summaries or the models that one pass holds


def log_proba(predictor: Predictor, batch: LabelledBatch, positions: Ints) -> list[Floats]:
    """The judge that keeps everything."""
    return [normalised(predictor.model.scores(batch), predictor.decision.log_priors)]


def held_out(
    variants: Sequence[Estimator], survey: Survey, folds: Folds, judge: Judge
) -> list[list[Any]]:
    """The judge's result for each split and variant. Variants must gather the same statistics.

    The result is the error where a variant's options do not suit a split's rows.
    """
    if len(folds.tests) > MOST_REFITS:
        raise DataError(
            f"This would estimate {len(folds.tests):,} models, and the limit is {MOST_REFITS:,}. "
            "Use a number of folds."
        )
    results: list[list[Any]] = [[None] * len(variants) for _ in folds.tests]
    waiting: dict[int, dict[int, Predictor]] = {}
    model, load = variants[0], 0

    def flush() -> None:
        tests = [(folds.tests[i], list(own.values())) for i, own in waiting.items()]
        for (i, own), found in zip(
            waiting.items(), _judge_all(model, survey, tests, judge), strict=True
        ):
            for v, result in zip(own, found, strict=True):
                results[i][v] = result
        waiting.clear()

    with quietly(), threads.single_threaded_blas:
        for i, learned in enumerate(_training(model, survey, folds)):
            # Every split knows every class, so that priors, costs and columns are the same in all.
            schema = replace(learned.schema, classes=survey.classes)
            summary = learned.under(schema).at_full_weight()
            size = max(model._size(summary.schema, summary.n_rows), _MOST_NUMBERS // 1024)
            for v, variant in enumerate(variants):
                try:
                    waiting.setdefault(i, {})[v] = variant._predictor(summary)
                except UnreadyError as error:
                    results[i][v] = error
                if (load := load + size) > _MOST_NUMBERS:
                    flush()
                    load = 0
        flush()
    return results


def out_of_fold(model: Estimator, survey: Survey, folds: Folds) -> Floats:
    """The log probabilities of the held-out rows, one split after another."""
    logs = _left_out(model, survey) if folds.are_single else None
    if logs is not None:
        logs = logs[np.concatenate(folds.tests)]
        unsure = np.flatnonzero(np.isnan(logs).any(axis=1))
        if len(unsure):
            logs[unsure] = _refitted(
                model, survey, Folds(len(survey), [folds.tests[i] for i in unsure.tolist()])
            )
        return logs
    return _refitted(model, survey, folds)


def _refitted(model: Estimator, survey: Survey, folds: Folds) -> Floats:
    parts = []
    for (result,) in held_out([model], survey, folds, log_proba):
        if isinstance(result, UnreadyError):
            raise result
        parts += result
    return np.concatenate(parts)


def _training(model: Estimator, survey: Survey, folds: Folds) -> Iterator[Summary]:
    """The summary of each split's training rows."""
    known = survey.known_for(model)

    def learn(subsets: Sequence[Ints]) -> list[Summary]:
        return model._learn_each(survey.data, known, [survey.numbers[own] for own in subsets])

    def others(outside: Summary, tests: Sequence[Ints]) -> Iterator[Summary]:
        """Many tests are taken in groups, so that few summaries are held at a time."""
        groups = [tests[own] for own in threads.cut(len(tests), -(-len(tests) // _MOST_PIECES))]
        pieces = learn([np.sort(np.concatenate(group)) for group in groups])
        afters = list(accumulate(pieces[:0:-1], Summary.__add__, initial=outside))
        before = None
        for group, piece in zip(groups, pieces, strict=True):
            rest = before + afters.pop() if before else afters.pop()
            yield from others(rest, group) if len(group) > 1 else [rest]
            before = before + piece if before else piece

    if folds.trains is None and not model._chooses(known.schema):
        (never_tested,) = learn([np.delete(np.arange(len(survey)), np.concatenate(folds.tests))])
        yield from others(never_tested, folds.tests)
        return
    step = min(
        _MOST_PIECES,
        1 + _MOST_NUMBERS // (len(survey) + 64 * model._size(known.schema, len(survey))),
    )
    for start in range(0, len(folds.tests), step):
        yield from learn(
            [folds.train(i) for i in range(start, min(start + step, len(folds.tests)))]
        )


@dataclass(frozen=True)
class _Test:
    positions: Ints
    numbers: Ints
    truth: Ints
    predictors: Sequence[Predictor]  # of one schema


@dataclass(frozen=True)
class _Results:
    by_test: list[list[Any]]  # empty for a test that has no rows here

    def __add__(self, other: "_Results") -> "_Results":
        return _Results(list(map(_added, self.by_test, other.by_test)))


def _added(ours: list[Any], theirs: list[Any]) -> list[Any]:
    return [a + b for a, b in zip(ours, theirs, strict=True)] if ours and theirs else ours or theirs


def _judge_all(
    model: Estimator,
    survey: Survey,
    splits: Sequence[tuple[Ints, Sequence[Predictor]]],
    judge: Judge,
) -> list[list[Any]]:
    """One pass. Each chunk is encoded once, and judged under all its models while in the cache."""
    if not splits:
        return []
    tests = [_Test(test, survey.numbers[test], survey.truth[test], own) for test, own in splits]
    data, n_jobs = survey.data, survey.data.source.threads(model.n_jobs)
    data = data.expecting(
        lambda: ColumnSpec.of(survey.summary.schema, {}, model._reading, data.y, data.weights)
    )
    return data.fold(lambda: partial(_judge_table, tests, judge, n_jobs), n_jobs).by_test


def _judge_table(
    tests: Sequence[_Test], judge: Judge, n_jobs: int | None, table: LabelledTable
) -> _Results:
    work, results = [], [[] for _ in tests]  # type: ignore[var-annotated]
    n_cells = 0
    for i, test in enumerate(tests):
        if not test.predictors or not len(places := table.find(test.numbers)):
            continue
        rows, first = table.take(places), test.predictors[0]
        start = np.searchsorted(test.numbers, rows.first)
        truth, positions = (part[start:][: len(places)] for part in (test.truth, test.positions))
        if not np.array_equal(first.schema.classes[truth], rows.labels.classes[rows.labels.codes]):
            raise DataError(
                "The rows changed, or came in another order, between two readings. Save or cache "
                "them first."
            )
        with quietly():
            encoded = encode(rows.table, first.schema, first.reading, first.name, n_jobs)
        examples = Examples(encoded, truth, rows.weights)
        n_cells += len(places) * first.width(encoded) * len(test.predictors)
        work += [(i, examples, chunk, positions[chunk]) for chunk in first.chunks(encoded)]

    def task(item: tuple[int, Examples, slice, Ints]) -> list[Any]:
        i, examples, chunk, positions = item
        batch = examples.batch(chunk)
        batch.check()
        return [judge(predictor, batch, positions) for predictor in tests[i].predictors]

    n_jobs = n_jobs if n_cells > _FEW_CELLS else 1
    for (i, *_), found in zip(work, threads.run(task, work, n_jobs), strict=True):
        results[i] = _added(results[i], found)
    return _Results(results)


def _left_out(model: Estimator, survey: Survey) -> Floats | None:
    """Leave-one-out by the model's formula, with NaN where it has none."""
    known = survey.known_for(model)
    if (survey.weights != 1).any() or model._chooses(known.schema):
        return None
    with quietly():
        learned = model._learn(survey.data, known)
        if len(learned.schema.classes) < len(survey.classes):  # an outer split took one away
            return None
        summary = learned.at_full_weight()
        everything = np.arange(len(survey)), [model._predictor(summary)]
    judge = partial(_judge_left_out, type(model)(**model.get_params(deep=False)), summary)
    return np.concatenate(_judge_all(model, survey, [everything], judge)[0][0])


def _judge_left_out(
    model: Estimator, summary: Summary, predictor: Predictor, batch: LabelledBatch, positions: Ints
) -> list[Floats]:
    scores = model._left_out(summary, predictor.model, batch)
    rest = summary.class_weights - (batch.labels[:, None] == np.arange(len(summary.class_weights)))
    if scores is None:
        return [np.full(rest.shape, np.nan)]
    unsure = ~np.isfinite(scores).all(axis=1) | (rest == 0).any(axis=1)
    priors = np.log(np.maximum(rest, 1)) if model.priors is None else predictor.decision.log_priors
    return [np.where(unsure[:, None], np.nan, normalised(scores + priors))]
