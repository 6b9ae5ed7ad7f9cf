"""A model with prediction sets and a test of novelty, both set by how it did on held-out rows."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np

from posteriori.data.batch import LabelledBatch
from posteriori.data.kinds import InputSpec
from posteriori.data.schema import Column, Schema
from posteriori.data.values import Level
from posteriori.errors import listing, notify, quietly
from posteriori.inference.predictor import Predictor
from posteriori.kernels import threads
from posteriori.learning.fitted import Fitted
from posteriori.learning.options import Rule, Stage, is_within, option
from posteriori.learning.recipe import Ability, Difference, Recipe
from posteriori.meta.sets.distances import DistancesRecipe
from posteriori.meta.sets.held_out import HeldOutRows, HeldOutScores, panel_selector
from posteriori.meta.sets.outputs import InSet, Typicality, can_exclude
from posteriori.meta.wrapper import Wrapper, starting_plan
from posteriori.stats.statistic import Statistic
from posteriori.stats.summary import Summary
from posteriori.validation.cohort import Cohort

_LEVEL = Rule(
    lambda level: is_within(level, Real, 0, 1) and 0 < level < 1,
    "a number between 0 and 1, such as 0.9",
)
_REFIT_NEEDED = "as its sets would no longer keep their level. Fit it again"
_CHANGES = {
    Ability.UPDATE: "learn further rows",
    Ability.MERGE: "be merged",
    Ability.FORGET: "forget rows",
    Ability.FADE: "fade",
}


class ConformalRecipe(Wrapper):
    """Beside its model's summary it gathers that of a `DistancesRecipe`."""

    abilities = Ability.DENSITY
    plan_type = HeldOutScores

    level: float = option(0.9, _LEVEL, Stage.DECIDING)

    @property
    def input_spec(self) -> InputSpec:  # type: ignore[override]
        return replace(self.model.input_spec, marks_unseen=True)

    # Planning

    def choose(self, cohort: Cohort) -> HeldOutScores:
        child_plan, rows = starting_plan(self.model, cohort), HeldOutRows(cohort, self.cv)
        with quietly(), threads.single_threaded_blas:  # the passes that follow give the notices
            return rows.score(self.model.with_options(priors=None), child_plan)

    def unused_columns(self, schema: Schema) -> list[Column]:
        """Only a panel drops columns. A novel row may differ in just those that a model ignores."""
        has_panel = isinstance(schema.plan, HeldOutScores) and panel_selector(self, schema)
        return super().unused_columns(schema) if has_panel else []

    def pruned(self, summary: Summary) -> Summary:
        return summary

    # Gathering

    def _distances(self, plan: HeldOutScores) -> DistancesRecipe:
        return DistancesRecipe(input_spec=self.input_spec, form=plan.form, shrinkage=plan.shrinkage)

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
            unweighted = model if recipe.priors is None else without_priors.predictor(child)
            distances = self._distances(plan).estimate(summary)
        classes = np.flatnonzero(summary.class_weights)
        typicality = Typicality(distances, plan.yardstick, plan.strangeness, classes)
        tails = {k: (plan.shortfalls[k], plan.nonconformities[k]) for k in classes.tolist()}
        if small := self._always_in_set(summary):
            subject = f"classes {listing(small)} are" if small[1:] else f"class {listing(small)} is"
            notify(
                f"The {subject} in every set, so no set is empty. At the level "
                f"{self.level:g}, a class needs {self._rows_needed} independent held-out rows "
                "before it can be left out of a set. Add rows, lower the level, or find novel rows "
                "by their typicality."
            )
        ignored = recipe.unused_columns(child.schema)
        in_set = InSet(
            unweighted,
            typicality,
            tails,
            self.level,
            plan.usual_blanks,
            ignored,
            plan.distances_classify,
        )
        return replace(
            model,
            name=self.name,
            input_spec=self.input_spec,
            row_cells=self.row_cells(summary.schema),
            further_outputs=(in_set, typicality),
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

    # After the fit

    def why_not(self, ability: Ability, schema: Schema) -> str | None:
        return f"cannot {_CHANGES[ability]}, {_REFIT_NEEDED}" if ability in _CHANGES else None

    def differences(self, other: Recipe) -> Iterator[Difference]:
        """The held-out scores are those of the model as it was estimated then."""
        for difference in super().differences(other):
            if difference.option.stage is Stage.ESTIMATING:
                yield difference._replace(option=difference.option._replace(stage=Stage.PLANNING))
            else:
                yield difference

    def drop_choices(self, summary: Summary, names: Collection[str]) -> Summary:
        if super().drop_choices(summary, names).schema.plan != summary.schema.plan:
            raise ValueError(f"{self.name} cannot undo a choice of its model, {_REFIT_NEEDED}.")
        return summary

    def for_prediction(self, summary: Summary, users: Sequence[Self]) -> Summary:
        distances = self._distances(_plan_of(summary.schema))
        return distances.for_prediction(super().for_prediction(summary, users), [distances])

    def accepts_plan(self, schema: Schema) -> bool:
        n_parts = 2 + len(schema.texts) * self.input_spec.text
        return super().accepts_plan(schema) and len(_plan_of(schema).yardstick.spreads) == n_parts

    def check_summary(self, summary: Summary) -> None:
        self._distances(_plan_of(summary.schema)).check_summary(summary)


def _plan_of(schema: Schema) -> HeldOutScores:
    assert isinstance(schema.plan, HeldOutScores)
    return schema.plan
