"""The contest that gives `AutoBayes` its members, with time spent only where it can gain.

Boosted tables go first, on all the rows that they can hold. The other candidates are tried on a
sample, against the same held-out rows. On a large table a few quick probes come first, and the rest
are tried only if those add much. Whoever adds little to boosted tables is left out.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from posteriori.arrays import Ints
from posteriori.data.plan import Plan
from posteriori.errors import quietly
from posteriori.families.boosted import BoostedBayesRecipe
from posteriori.families.boosted.recipe import enough_splits
from posteriori.kernels import threads
from posteriori.learning.candidates import Candidate, Problem
from posteriori.learning.recipe import Recipe
from posteriori.learning.training import choose_plan
from posteriori.meta.blend import Member
from posteriori.meta.selection import Known, Selection, select, untested
from posteriori.meta.weighting import LUCK
from posteriori.validation.cohort import Cohort
from posteriori.validation.folds import Folds

_ENOUGH_HELD_OUT = 2500  # rows, after which further folds are not worth their time
_ENOUGH_OF_A_CLASS = 100
_MOST_SCORES = 2**20  # held-out rows times classes, which are kept for each candidate
_LEAST_HELD_OUT = 100
_THREADED_ROWS = 500  # with fewer, threads would only queue for the interpreter
_LEADING_SHARE = 0.3  # of the weights; a member with less stays in the form in which it was tried
_PROBED_ROWS = 3000  # from which the whole field is tried only if the probes are promising
# Shares of the loss of boosted tables: what other members must save, and what probes must.
_WORTH_KEEPING, _PROMISING = 0.002, 0.01


@dataclass(frozen=True)
class Result:
    selection: Selection
    plans: tuple[Plan, ...]  # of its members
    skipped: dict[str, str] = field(default_factory=dict)  # by candidate, why it was not tried


@dataclass(frozen=True)
class Contest:
    proposals: Mapping[Candidate, list[Recipe]]
    problem: Problem
    cohort: Cohort  # all the rows that boosted tables can hold
    drawn: Ints  # the positions there of the sample
    sample: Cohort
    cv: Any
    seed: int
    most_members: int
    may_probe: bool
    n_jobs: int | None

    def run(self) -> Result:
        recipes = [recipe for recipes in self.proposals.values() for recipe in recipes]
        boosted = next((r for r in recipes if isinstance(r, BoostedBayesRecipe)), None)
        others = [recipe for recipe in recipes if recipe is not boosted]
        if not np.ptp(self.sample.labels):
            return self._settled(untested(recipes[0], len(self.sample.classes)), {})
        if boosted is None:
            return self._settled(
                self._select(others, None, Folds.of(self.cv, self.sample, self.seed)), {}
            )
        folds = Folds.of(self.cv, self.cohort, self.seed)
        splits = enough_splits(folds)
        if others and sum(map(len, splits.tests)) < min(_LEAST_HELD_OUT, len(self.cohort) / 2):
            result = self._settled(self._select(others, None, folds.among(self.drawn)), {})
            return replace(result, skipped={"boosted": "each split of cv holds out too few rows"})
        return self._around(boosted.with_options(random_state=self.seed), others, folds, splits)

    def _around(
        self, boosted: BoostedBayesRecipe, others: list[Recipe], folds: Folds, splits: Folds
    ) -> Result:
        cohort = self.cohort
        plan, held_out = boosted.with_options(n_jobs=self.n_jobs).cross_fit(cohort, folds, splits)
        shares = np.bincount(cohort.labels, cohort.weights, len(cohort.classes))
        held_out -= np.log(np.where(shares > 0, shares / shares.sum(), 1))
        places = np.empty(len(cohort), np.int32)
        places[np.concatenate(splits.tests)] = np.arange(len(held_out))

        def alone() -> Selection:
            """It is calibrated on all its held-out rows."""
            tested = splits.thinned(_most_held_out(cohort))
            known = Known(boosted, held_out[places[np.concatenate(tested.tests)]])
            return select([], known, cohort, tested, 1, 1)

        if not others:
            return self._settled(alone(), {boosted: plan})
        tested = self._enough(splits.among(self.drawn))
        known = Known(boosted, held_out[places[self.drawn[np.concatenate(tested.tests)]]])
        bar = self._select([], known, tested).loss

        def saves(selection: Selection, share: float) -> bool:
            return bar - selection.loss > max(2 * LUCK, share * bar)

        skipped: dict[str, str] = {}
        if self.may_probe and len(cohort) >= _PROBED_ROWS:
            selection = self._select(self._probes, known, tested)
            if saves(selection, _PROMISING):
                selection = self._select(others, known, tested)
            else:
                reason = "quick trials showed little to add to boosted tables"
                skipped = {
                    c.name: reason
                    for c, recipes in self.proposals.items()
                    if boosted.name != c.model and not c.probe(recipes)
                }
            if not saves(selection, _WORTH_KEEPING):
                selection = alone()
        else:
            selection = self._select(others, known, tested)
        if [member.recipe for member in selection.members] == [boosted]:
            selection = alone()
        return replace(self._settled(selection, {boosted: plan}), skipped=skipped)

    @cached_property
    def _probes(self) -> list[Recipe]:
        return [
            probe
            for candidate, recipes in self.proposals.items()
            for probe in candidate.probe(recipes)
        ]

    @property
    def _sample_jobs(self) -> int | None:
        return self.n_jobs if len(self.sample) > _THREADED_ROWS else 1

    def _select(self, recipes: list[Recipe], known: Known | None, folds: Folds) -> Selection:
        folds = folds if known else self._enough(folds)
        return select(
            _by_statistics(recipes), known, self.sample, folds, self.most_members, self._sample_jobs
        )

    def _enough(self, folds: Folds) -> Folds:
        """No more of the sample's folds than the choice needs and memory allows."""
        sample = self.sample
        if isinstance(self.cv, Integral):
            distinct = (
                slice(None)
                if folds.originals is None
                else np.unique(folds.originals, return_index=True)[1]
            )
            sizes = np.sort(np.bincount(sample.labels[distinct], minlength=2))
            share = max(_ENOUGH_HELD_OUT / sizes.sum(), _ENOUGH_OF_A_CLASS / max(sizes[-2], 1))
            folds = folds.select(slice(int(np.ceil(share * int(self.cv)))))
        return folds.thinned(_most_held_out(sample))

    def _settled(self, selection: Selection, plans: Mapping[Recipe, Plan]) -> Result:
        """Lets each winner that has no plan yet make its choices from the whole sample."""
        sample = self.sample
        in_full = {
            recipe: candidate.in_full
            for candidate, recipes in self.proposals.items()
            for recipe in recipes
        }

        least_weight = _LEADING_SHARE * sum(member.weight for member in selection.members)

        def settle(member: Member) -> tuple[Plan, Member]:
            recipe = member.recipe
            if (plan := plans.get(recipe)) is None:
                if recipe in in_full and member.weight >= least_weight:
                    recipe = in_full[recipe](recipe, self.problem)
                with quietly():
                    plan = choose_plan(recipe, sample.data, sample.schema_for(recipe))
            return plan, replace(member, recipe=recipe.with_options(n_jobs=None))

        settled, members = zip(
            *threads.run(settle, selection.members, self._sample_jobs), strict=True
        )
        return Result(replace(selection, members=list(members)), settled)


def _most_held_out(cohort: Cohort) -> int:
    return max(_MOST_SCORES // len(cohort.classes), _LEAST_HELD_OUT)


def _by_statistics(recipes: Iterable[Recipe]) -> list[list[Recipe]]:
    groups = defaultdict(list)
    for recipe in recipes:
        groups[recipe.statistics_key].append(recipe)
    return list(groups.values())
