"""A model with prediction sets and a test of novelty, both set by how it did on held-out rows."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self, get_args

import numpy as np

from posteriori.arrays import Floats, Ints, is_finite
from posteriori.data.batch import Batch, LabelledBatch
from posteriori.data.kinds import Reading
from posteriori.data.plan import Plan
from posteriori.data.schema import Column, Schema
from posteriori.data.values import Level
from posteriori.errors import UnreadyError, listing, notify, quietly
from posteriori.inference.predictor import Predictor
from posteriori.kernels import threads
from posteriori.learning.fitted import Fitted
from posteriori.learning.options import Rule, Stage, is_within, option
from posteriori.learning.recipe import Ability, Difference, Recipe
from posteriori.learning.training import learn
from posteriori.meta.sets.distances import Distance, Distances, DistancesRecipe, Form
from posteriori.meta.sets.outputs import InSet, Typicality, can_exclude, nonconformity, shortfalls
from posteriori.meta.sets.strangeness import Yardstick
from posteriori.meta.sets.tails import Evidence, Tail
from posteriori.meta.tuned import TunedRecipe
from posteriori.meta.wrapper import Wrapper, WrapperPlan, starting_plan
from posteriori.registry import stored
from posteriori.stats.statistic import Statistic
from posteriori.stats.summary import Summary
from posteriori.validation.cohort import Cohort
from posteriori.validation.folds import Folds
from posteriori.validation.held_out import score_splits

_MOST_SCORES = 2**21  # held-out rows times classes; more would add only memory
_LEVEL = Rule(
    lambda level: is_within(level, Real, 0, 1) and 0 < level < 1,
    "a number between 0 and 1, such as 0.9",
)
_WOULD_GO_STALE = "as its sets would no longer keep their level. Fit it again"
_CHANGES = {
    Ability.UPDATE: "learn further rows",
    Ability.MERGE: "be merged",
    Ability.FORGET: "forget rows",
    Ability.FADE: "fade",
}

Measure = Callable[[Predictor, Batch], Floats]  # whose first axis is the rows


@stored("conformal")
@dataclass(frozen=True, eq=False)
class HeldOutScores(WrapperPlan):
    reveals = "rounded quantiles of the scores of held-out rows"

    form: Form
    shrinkage: float
    yardstick: Yardstick
    strangeness: Tail
    shortfalls: tuple[Tail, ...]  # for each class, which a later call can never change
    nonconformities: tuple[Tail, ...]

    def agrees_with(self, schema: Schema) -> bool:
        tails = self.strangeness, *self.shortfalls, *self.nonconformities
        return (
            self.form in get_args(Form)
            and is_finite(self.shrinkage)
            and 0 < self.shrinkage <= 1
            and isinstance(self.yardstick, Yardstick)
            and self.yardstick.is_valid(len(self.yardstick.spreads), len(schema.classes))
            and len(self.shortfalls) == len(self.nonconformities) == len(schema.classes)
            and all(isinstance(tail, Tail) and tail.is_valid() for tail in tails)
            and all((tail.bounds >= 0).all() for tail in tails[1:])
        )


class ConformalRecipe(Wrapper):
    """Beside its model's summary it gathers that of a `DistancesRecipe`."""

    abilities = Ability.DENSITY
    plan_type = HeldOutScores

    level: float = option(0.9, _LEVEL, Stage.DECIDING)

    @property
    def reading(self) -> Reading:  # type: ignore[override]
        return replace(self.model.reading, marks_unseen=True)

    # Planning

    def choose(self, cohort: Cohort) -> HeldOutScores:
        child_plan, rows = starting_plan(self.model, cohort), cohort.in_memory()
        folds = Folds.of(self.cv, rows).thinned(_MOST_SCORES // len(rows.classes))
        with quietly(), threads.single_threaded_blas:  # the passes that follow give the notices
            return _HeldOut(rows, folds).plan(self.model.with_options(priors=None), child_plan)

    def unused_columns(self, schema: Schema) -> list[Column]:
        """A stranger may differ in just the columns that do not tell the known classes apart."""
        return []

    # Gathering

    def _distances(self, plan: HeldOutScores) -> DistancesRecipe:
        return DistancesRecipe(reading=self.reading, form=plan.form, shrinkage=plan.shrinkage)

    def gather(self, batch: LabelledBatch) -> Mapping[str, Statistic]:
        if not isinstance(plan := batch.schema.plan, HeldOutScores):
            return {}
        return {**super().gather(batch), **self._distances(plan).gather(batch)}

    def statistics_size(self, schema: Schema, n_rows: int) -> int:
        size = super().statistics_size(schema, n_rows)
        if isinstance(schema.plan, HeldOutScores):
            size += self._distances(schema.plan).statistics_size(schema, n_rows)
        return size

    def row_cells(self, schema: Schema) -> int:
        cells = super().row_cells(schema)
        if isinstance(schema.plan, HeldOutScores):
            cells += self._distances(schema.plan).row_cells(schema)
        return cells

    # Estimating

    def predictor(self, summary: Summary) -> Predictor:
        ((recipe, child),), plan = self.children(summary), _plan_of(summary.schema)
        model = recipe.predictor(child)
        with quietly():  # priors can move a likelihood too, as they do the axes of `LDA`
            without_priors = recipe.with_options(priors=None)
            plain = model if recipe.priors is None else without_priors.predictor(child)
            distances = self._distances(plan).estimate(summary)
        classes = np.flatnonzero(summary.class_weights)
        typicality = Typicality(distances, plan.yardstick, plan.strangeness, classes)
        tails = {k: (plan.shortfalls[k], plan.nonconformities[k]) for k in classes.tolist()}
        if small := self._always_in_set(summary):
            notify(
                f"The class {listing(small)} is in every set, so no set is empty. To leave a class "
                f"out at the level {self.level:g} takes {self._rows_needed} independent held-out "
                "rows of it. Add rows, lower the level, or find strangers by their typicality."
            )
        return replace(
            model,
            name=self.name,
            reading=self.reading,
            row_cells=self.row_cells(summary.schema),
            further_outputs=(InSet(plain, typicality, tails, self.level), typicality),
        )

    @property
    def _rows_needed(self) -> int:
        return math.ceil(round(self.level / (1 - self.level), 6))

    def _always_in_set(self, summary: Summary) -> list[Level]:
        sizes = np.array([tail.size for tail in _plan_of(summary.schema).nonconformities])
        is_too_small = ~can_exclude(1 / (1 + sizes), self.level) & (summary.class_weights > 0)
        return summary.schema.classes[is_too_small].tolist()

    def facts(self, fitted: Fitted[Any]) -> dict[str, Any]:
        tails, small = _plan_of(fitted.schema).nonconformities, self._always_in_set(fitted.summary)
        return {
            "sets": [
                {"label": k, "held_out_rows": tail.size, "always_in_set": k in small}
                for k, tail in zip(fitted.schema.classes.tolist(), tails, strict=True)
            ]
        }

    def describe_choice(self, fitted: Fitted[Any]) -> str:
        small = self._always_in_set(fitted.summary)
        always = f", and always hold {listing(small)}" if small else ""
        return f"sets that cover each class at the level {self.level:g}{always}"

    # Living on

    def why_not(self, ability: Ability, schema: Schema) -> str | None:
        return f"cannot {_CHANGES[ability]}, {_WOULD_GO_STALE}" if ability in _CHANGES else None

    def differences(self, other: Recipe) -> Iterator[Difference]:
        """The held-out scores are those of the model as it was estimated then."""
        for difference in super().differences(other):
            if difference.option.stage is Stage.ESTIMATING:
                yield difference._replace(option=difference.option._replace(stage=Stage.PLANNING))
            else:
                yield difference

    def drop_choices(self, summary: Summary, names: Collection[str]) -> Summary:
        if super().drop_choices(summary, names).schema.plan != summary.schema.plan:
            raise ValueError(f"{self.name} cannot undo a choice of its model, {_WOULD_GO_STALE}.")
        return summary

    def for_prediction(self, summary: Summary, users: Sequence[Self]) -> Summary:
        distances = self._distances(_plan_of(summary.schema))
        return distances.for_prediction(super().for_prediction(summary, users), [distances])

    def accepts_plan(self, schema: Schema) -> bool:
        n_parts = 2 + len(schema.texts) * self.reading.text
        return super().accepts_plan(schema) and len(_plan_of(schema).yardstick.spreads) == n_parts

    def check_summary(self, summary: Summary) -> None:
        self._distances(_plan_of(summary.schema)).check_summary(summary)


def without_sets(recipe: Recipe) -> Recipe:
    """One that gives the same probabilities, and is quicker to fit."""
    return recipe.model if isinstance(recipe, ConformalRecipe) else recipe


def _plan_of(schema: Schema) -> HeldOutScores:
    assert isinstance(schema.plan, HeldOutScores)
    return schema.plan


class _HeldOut:
    """Scores each held-out row by its split's model and by that of all rows, and keeps the worse.

    That is nearly always the split's. But where many rows are equal, the splits scatter their one
    score, and a threshold among those scores could leave out all of these rows at once.
    """

    def __init__(self, cohort: Cohort, folds: Folds) -> None:
        self.cohort, self.folds, self.positions = cohort, folds, np.concatenate(folds.tests)
        self.truth = cohort.labels[self.positions]
        related = folds.originals if cohort.groups is None else cohort.groups
        units = self.positions if related is None else related[self.positions]
        self.evidence = Evidence(folds.weights(cohort), units)

    def plan(self, model: Recipe, child_plan: Plan) -> HeldOutScores:
        evidence = self.evidence
        distances = DistancesRecipe.suiting(self.cohort)
        # Every split gets the same shrinkage, as distances under different ones do not compare.
        summary = self._learn(distances, self.cohort.schema.plan)
        shrinkage = distances.estimate(summary).shrinkage
        yardstick, strangeness = self._strangeness(replace(distances, shrinkage=shrinkage), summary)

        # A row of a class that its split lacks is a stranger there.
        genuine = np.flatnonzero(self.folds.of_learned_classes(self.cohort))
        of_strangeness = Tail.of(strangeness[genuine], evidence.take(genuine))
        typicality = of_strangeness.extended_p_values(strangeness)
        typicality[genuine] = of_strangeness.own_p_values(
            strangeness[genuine], evidence.take(genuine)
        )

        gaps, of_gaps, of_both = self._shortfalls(model, child_plan), [], []
        for k in range(len(self.cohort.classes)):
            rows = np.flatnonzero(self.truth == k)
            of_gaps.append(Tail.of(gaps[rows], evidence.take(rows)))
            p_values = of_gaps[k].own_p_values(gaps[rows], evidence.take(rows))
            of_both.append(Tail.of(nonconformity(p_values, typicality[rows]), evidence.take(rows)))
        tails = of_strangeness, tuple(of_gaps), tuple(of_both)
        return HeldOutScores((child_plan,), distances.form, shrinkage, yardstick, *tails)

    def _shortfalls(self, model: Recipe, plan: Plan) -> Floats:
        """That of each row's own class."""
        whole = model.predictor(self._learn(model, plan))
        if isinstance(model, TunedRecipe):  # tuned in each split, it would be another model there
            (model,) = model.child_recipes(plan)
        both = self._measure(model, whole, shortfalls)
        return np.maximum(*both)[np.arange(len(self.truth)), self.truth]

    def _strangeness(self, recipe: DistancesRecipe, summary: Summary) -> tuple[Yardstick, Floats]:
        def measure(predictor: Predictor, batch: Batch) -> Floats:
            assert isinstance(predictor.likelihood, Distances)
            return np.moveaxis(np.array(predictor.likelihood.measure(batch)), 2, 0)

        both = self._measure(recipe, recipe.predictor(summary), measure)
        held_out, learned = (Distance(*np.moveaxis(each, 0, 2)) for each in both)
        own = Distance(*(each[:, np.arange(len(self.truth)), self.truth] for each in held_out))
        yardstick = Yardstick.of(own, self.truth, len(self.cohort.classes))
        classes = np.unique(self.cohort.labels)
        return yardstick, np.maximum(
            yardstick.strangeness(held_out, classes), yardstick.strangeness(learned, classes)
        )

    def _learn(self, recipe: Recipe, plan: Plan) -> Summary:
        """From all rows, and with every class."""
        summary = learn(recipe, self.cohort.data, replace(self.cohort.schema, plan=plan))
        return summary.under(replace(summary.schema, classes=self.cohort.classes)).at_full_weight()

    def _measure(self, recipe: Recipe, whole: Predictor, measure: Measure) -> tuple[Floats, Floats]:
        """Of the held-out rows, by the splits' models and by the `whole` one."""

        def by_split(predictor: Predictor, batch: LabelledBatch, positions: Ints) -> list[Floats]:
            return [measure(predictor, batch)]

        def by_whole(batch: LabelledBatch) -> Floats:
            return measure(whole, batch.under(whole.schema))

        parts = []
        for (result,) in score_splits([recipe], self.cohort, self.folds, by_split):
            if isinstance(result, UnreadyError):
                raise result
            parts += result
        tested, places = np.unique(self.positions, return_inverse=True)
        return np.concatenate(parts), np.concatenate(self.cohort.take(tested).map(by_whole))[places]
