"""The driver: it reads the rows as often as a recipe asks, and returns their summary.

A fit is up to three kinds of pass. One draws a sample, for a recipe that plans from one. Any number
gather statistics from which the recipe revises its plan. The last gathers under the final plan.
Most models need only that one.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import add

import numpy as np

from posteriori.arrays import Ints
from posteriori.data.batch import LabelledBatch
from posteriori.data.examples import LabelledTable
from posteriori.data.notices import report_early_choice
from posteriori.data.plan import Plan
from posteriori.data.schema import Schema
from posteriori.errors import quietly
from posteriori.kernels import threads
from posteriori.learning.dataset import Dataset
from posteriori.learning.first_pass import FirstPass
from posteriori.learning.recipe import Recipe
from posteriori.stats.excerpt import with_excerpt
from posteriori.stats.sample import SAMPLE, Sample, draw, sample_size
from posteriori.stats.summary import Summary

# A fold with fewer cells is not worth a thread. One with more keeps several busy with its chunks.
_LEAST_FOR_A_THREAD, _MOST_FOR_A_THREAD = 2**17, 2**21


def learn(
    recipe: Recipe, data: Dataset, known: Schema | None = None, keeps_excerpt: bool = False
) -> Summary:
    """The summary of these rows alone, under the kinds and the plan that are `known`.

    With `keeps_excerpt` it has the further part `EXCERPT`, which the caller takes out.
    """
    is_first_fit = known is None
    data, known = recipe.prepare(data, known)
    n_jobs = data.source.threads(recipe.n_jobs)
    collect = partial(
        _summarise, recipe, may_sample=True, n_jobs=n_jobs, keeps_excerpt=keeps_excerpt
    )
    first = FirstPass.over(data, recipe, known, collect)
    fit = _Progress(
        recipe, first.summary.schema, keeps_excerpt=keeps_excerpt, drops_columns=is_first_fit
    )
    (fit,) = _drive(first.data, [fit.after(first.summary, data.expects_more)], _is_done)
    assert fit.summary
    first.report(fit.summary.schema)
    return fit.summary


def learn_each(
    recipe: Recipe, data: Dataset, known: Schema, subsets: Sequence[Ints]
) -> list[Summary]:
    """`learn` for each of some sets of rows, in shared passes. The kinds must be settled."""
    fits = [
        _Progress(recipe, recipe.prepare(replace(data, only=subset), known)[1] or known, subset)
        for subset in subsets
    ]
    fits = _drive(data.read_as(known, {}, recipe.input_spec), fits, _is_done)
    return [fit.summary for fit in fits if fit.summary]


def choose_plan(recipe: Recipe, data: Dataset, known: Schema) -> Plan:
    """The plan that `learn` would end with, without its last pass. The kinds must be settled."""
    fit = _Progress(recipe, recipe.prepare(data, known)[1] or known)
    (fit,) = _drive(data.read_as(known, {}, recipe.input_spec), [fit], _is_planned)
    return fit.schema.plan


def draw_sample(recipe: Recipe, data: Dataset, known: Schema) -> LabelledBatch | None:
    """One pass for some of the rows of an update, under their own levels and classes."""
    key = known.kinds, tuple(known.blank_indicators), recipe.input_spec
    if key not in data.samples:
        n_jobs = data.source.threads(recipe.n_jobs)

        def collect(schema: Schema, rows: LabelledTable) -> Summary:
            return _sample(recipe, schema.without_values(), rows, sample_size(schema), n_jobs)

        with quietly():  # the pass that gathers gives the notices
            summary = FirstPass.over(replace(data, quiet=True), recipe, known, collect).summary
        data.samples[key] = None if summary.is_empty else Sample.within(summary).batch
    batch = data.samples[key]
    return None if batch is None else under_plan(batch, known.plan)


def learn_batch(recipe: Recipe, batch: LabelledBatch) -> Summary:
    """`learn` for rows that are in memory, from the plan that their schema has."""
    if recipe.sample_size(batch.schema):
        sample = Sample(batch, np.zeros(len(batch)), capacity=len(batch) + 1)
        batch = under_plan(batch, recipe.plan_from_sample(sample))
    while recipe.needs_revision(batch.schema):
        batch = under_plan(batch, recipe.revise_plan(Summary.of(batch, recipe.gather)))
    return Summary.of(batch, recipe.gather)


def under_plan(batch: LabelledBatch, plan: Plan) -> LabelledBatch:
    return replace(batch, schema=replace(batch.schema, plan=plan))


@dataclass(frozen=True)
class _Progress:
    """How far one fit has come."""

    recipe: Recipe
    schema: Schema  # with the plan so far
    subset: Ints | None = None  # the numbers of its rows, unless it has them all
    may_sample: bool = True
    keeps_excerpt: bool = False
    drops_columns: bool = False  # that the plan has no use for. A split keeps all, like the others.
    summary: Summary | None = None  # once the last pass is made

    def after(self, summary: Summary, expects_more: bool) -> "_Progress":
        """The same fit, one pass later."""
        recipe, schema = self.recipe, summary.schema
        if not summary.is_empty:
            recipe.check_columns(schema)
        if summary.is_empty or not (SAMPLE in summary.parts or recipe.needs_revision(schema)):
            return replace(self, summary=recipe.with_unlabelled_rows(summary))
        with threads.single_threaded_blas:  # so that no bit depends on the number of threads
            if SAMPLE in summary.parts:
                plan = recipe.plan_from_sample(Sample.within(summary))
            else:
                plan = recipe.revise_plan(summary.at_full_weight())
                if plan == schema.plan:
                    raise RuntimeError(
                        f"{recipe.name} would pass over the rows for ever: it needs a revision, "
                        "but its plan stays the same. Keep a count of the steps in the plan."
                    )
        if expects_more and plan != schema.plan:
            report_early_choice(summary.n_rows)
        schema = replace(schema, plan=plan)
        if self.drops_columns:
            schema = schema.with_unused(recipe.unused_columns(schema))
        return replace(self, schema=schema, may_sample=False)


def _is_done(fit: _Progress) -> bool:
    return fit.summary is not None


def _is_planned(fit: _Progress) -> bool:
    draws_a_sample = fit.may_sample and fit.recipe.sample_size(fit.schema)
    return _is_done(fit) or not (draws_a_sample or fit.recipe.needs_revision(fit.schema))


def _drive(
    data: Dataset, fits: Sequence[_Progress], is_finished: Callable[[_Progress], bool]
) -> list[_Progress]:
    """Reads the rows until every fit is finished. Each reading serves all that are not."""
    fits = list(fits)
    while waiting := [i for i, fit in enumerate(fits) if not is_finished(fit)]:
        summaries = _read(replace(data, quiet=True), [fits[i] for i in waiting])
        for i, summary in zip(waiting, summaries, strict=True):
            fits[i] = fits[i].after(summary, data.expects_more)
    return fits


@dataclass(frozen=True)
class _Summaries:
    by_fit: list[Summary]

    def __add__(self, other: "_Summaries") -> "_Summaries":
        return _Summaries(list(map(add, self.by_fit, other.by_fit)))


def _sample(
    recipe: Recipe, schema: Schema, rows: LabelledTable, capacity: int, n_jobs: int | None
) -> Summary:
    drawn, keys = draw(rows, capacity)
    rows = rows.take(drawn) if rows.table.n_rows > capacity else rows
    examples = rows.encode(schema, recipe.input_spec, recipe.unwrapped.name, n_jobs)
    batch = examples.batch(slice(0, len(keys)))
    batch.check()
    return Summary.of(batch, lambda batch: {SAMPLE: Sample(batch, keys, capacity)})


def _read(data: Dataset, fits: Sequence[_Progress]) -> list[Summary]:
    n_jobs, target = data.source.threads(fits[0].recipe.n_jobs), data.target

    def summarise_each(rows: LabelledTable) -> _Summaries:
        n_rows = sum(len(rows.find(fit.subset)) for fit in fits if fit.subset is not None)
        cells_for_each = n_rows * rows.table.width // len(fits)
        is_each_on_a_thread = (
            len(fits) > 1 and _LEAST_FOR_A_THREAD <= cells_for_each < _MOST_FOR_A_THREAD
        )
        fit_jobs, chunk_jobs = (n_jobs, 1) if is_each_on_a_thread else (1, n_jobs)

        def summarise(fit: _Progress) -> Summary:
            schema = replace(fit.schema, target=target)
            subset = rows if fit.subset is None else rows.among(fit.subset)
            return _summarise(
                fit.recipe, schema, subset, fit.may_sample, chunk_jobs, fit.keeps_excerpt
            )

        return _Summaries(list(threads.run(summarise, fits, fit_jobs)))

    return data.add_up(lambda: summarise_each, n_jobs).by_fit


def _summarise(
    recipe: Recipe,
    schema: Schema,
    rows: LabelledTable,
    may_sample: bool,
    n_jobs: int | None,
    keeps_excerpt: bool,
) -> Summary:
    """One table's share of a pass: a sample of its rows, or their statistics."""
    schema, n_rows, name = schema.without_values(), rows.table.n_rows, recipe.unwrapped.name
    if may_sample and n_rows and (capacity := recipe.sample_size(schema)):
        return _sample(recipe, schema, rows, capacity, n_jobs)
    examples = rows.encode(schema, recipe.input_spec, name, n_jobs)
    size = recipe.statistics_size(examples.rows.schema, n_rows)
    gather = with_excerpt(recipe.gather, examples.rows) if keeps_excerpt else recipe.gather
    return Summary.gather(examples, gather, size, recipe.row_cells(schema), n_jobs)
