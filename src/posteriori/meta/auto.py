"""The model that tries the families' candidates, and blends the best few."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import deepcopy
from dataclasses import field, replace
from numbers import Integral
from typing import Any

import numpy as np

from posteriori.data.batch import LabelledBatch
from posteriori.data.blocks import Sparse
from posteriori.data.kinds import Reading
from posteriori.data.notices import report_blank_classes
from posteriori.data.plan import Plan
from posteriori.data.schema import Schema
from posteriori.errors import DataError, listing, notify, quietly
from posteriori.families.separators import report_exact_levels
from posteriori.inference.decision import Decision
from posteriori.inference.predictor import Predictor
from posteriori.kernels import threads
from posteriori.learning.candidates import Candidate, Problem, UnsuitableError, all_candidates
from posteriori.learning.dataset import Dataset
from posteriori.learning.fitted import Fitted
from posteriori.learning.options import CHECKED_LATER, NONE, SEED, Stage, option, whole
from posteriori.learning.recipe import Ability, Blanks, Recipe, TopWords
from posteriori.learning.training import choose_plan
from posteriori.meta.blend import Blend, BlendPlan, Member, generous_bounds
from posteriori.meta.composite import Composite
from posteriori.meta.selection import select, untested
from posteriori.stats.sample import SAMPLE_ROWS
from posteriori.stats.summary import Summary
from posteriori.validation.cohort import Cohort
from posteriori.validation.folds import Folds, report_copies, why_flat

_LOG = logging.getLogger(__name__)

_ENOUGH_HELD_OUT = 2500  # rows, after which further folds are not worth their time
_ENOUGH_OF_A_CLASS = 100
_MOST_SCORES = 2**20  # held-out rows times classes, which are kept for each candidate
_LEAST_HELD_OUT = 100
_MOST_MEMBERS = 5
_FLAT_WEIGHT = 0.1  # of all members together, below which they hardly move the priors
_FEW_ROWS = 2000
_THREADED_ROWS = 500  # with fewer, threads would only queue for the interpreter


class AutoBayesRecipe(Composite):
    """It chooses its members, and they their plans, on a sample. One pass fits them to all rows."""

    reading = Reading(text=True, sparse=True, learns_from_blanks=True)
    abilities = ~Ability.DENSITY
    plan_type = BlendPlan

    blanks: Blanks = field(default=(), init=False)  # no option, as its reading sees to them
    max_members: int | None = option(None, NONE | whole(1), Stage.PLANNING)
    members: Any = option(None, CHECKED_LATER, Stage.PLANNING)
    random_state: int | None = option(0, SEED, Stage.PLANNING)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.members is not None:
            _named_candidates(self.members)

    def cohort(self, data: Dataset, known: Schema | None) -> Cohort:
        _LOG.info("Reading the rows")
        cohort = Cohort.of(self, data, known, SAMPLE_ROWS, balance=True)
        if len(cohort) and not data.expects_more and not cohort.is_nested:
            cohort.decision_for(self)  # which refuses wrong priors before the search, not after it
        return cohort

    def choose(self, cohort: Cohort) -> BlendPlan:
        with quietly():
            in_memory = cohort.in_memory()
            sample = in_memory.collect()
            plan = self._choose_blend(in_memory, sample)
        report_blank_classes(sample)
        is_shuffled = isinstance(self.cv, Integral)
        if is_shuffled and in_memory.groups is None:
            report_copies(in_memory.originals)
        is_flat = sum(member.weight for member in plan.members) < _FLAT_WEIGHT
        if is_flat and len(cohort.classes) > 1 and not is_shuffled:
            notify(
                "The model gives every row about the class frequencies, because no candidate told "
                f"held-out rows apart. {why_flat(self.cv)}"
            )
        _LOG.info("Fitting %d chosen models to all rows", len(plan.members))
        return plan

    def child_recipes(self, plan: Plan) -> Sequence[Recipe]:
        return [member.recipe for member in plan.members] if isinstance(plan, BlendPlan) else []

    def sample_size(self, schema: Schema) -> int:
        """The members keep the plans that they made from the first sample."""
        return 0

    def row_cells(self, schema: Schema) -> int:
        """Each member gets the numbers clipped, and some make an indicator of each level."""
        return max(
            (
                recipe.row_cells(child)
                + len(child.feature_owners) * recipe.reading.indicators
                + len(schema.numbers) * (not recipe.reading.counts)
                for recipe, child in self.child_pairs(schema)
            ),
            default=0,
        )

    def predictor(self, summary: Summary) -> Predictor:
        schema, plan, decision = summary.schema, summary.schema.plan, self.decision(summary)
        assert isinstance(plan, BlendPlan)
        if plan.n_rows < min(_FEW_ROWS, summary.class_weights.sum() / 10):
            notify(
                "The model chose its members, and how far to trust them, from "
                f"{plan.n_rows:,.0f} rows. It now has {summary.class_weights.sum():,.0f}, and "
                "would do better if it were fitted again."
            )
        report_exact_levels(summary.counts("levels"), schema, with_blanks=False)  # `choose` did
        with quietly():
            predictors = [recipe.predictor(child) for recipe, child in self.children(summary)]
        log_shares = Decision.of(None, None, schema.classes, summary.class_weights).log_priors
        biases = np.array([plan.biases.get(label, 0.0) for label in schema.classes.tolist()])
        blend = Blend(plan, predictors, log_shares, biases)
        return self.predictor_of(blend, decision, summary)

    def facts(self, fitted: Fitted[Blend]) -> dict[str, Any]:
        plan = fitted.likelihood.plan
        total_weight = sum(member.weight for member in plan.members)
        members = [
            {
                "model": member.recipe.name,
                "options": deepcopy(member.recipe.changed_options),
                "weight": member.weight / total_weight,
                "log_loss": member.log_loss,
            }
            for member in plan.members
        ]
        return {"members": members, "skipped": dict(plan.skipped)}

    def top_words(self, fitted: Fitted[Any], n: int) -> TopWords:
        with quietly():  # as when the members were estimated for the blend
            return super().top_words(fitted, n)

    def _choose_blend(self, cohort: Cohort, sample: LabelledBatch) -> BlendPlan:
        numbers = sample.numbers
        n_rows = cohort.full_weights.sum() * cohort.n_labelled / len(cohort)
        holds_counts = isinstance(numbers, Sparse) and not (numbers.data < 0).any()
        problem = Problem(cohort.schema, round(n_rows, 3), holds_counts)
        proposals, skipped = self._proposals(problem)
        groups, n_jobs = (
            _by_statistics(proposals),
            self.n_jobs if len(cohort) > _THREADED_ROWS else 1,
        )
        if len(np.unique(cohort.labels)) < 2:
            selection = untested(groups[0][0], len(cohort.classes))
        else:
            most_members = self.max_members or _MOST_MEMBERS
            selection = select(groups, cohort, self._folds(cohort), most_members, n_jobs)

        def settle(member: Member) -> tuple[Plan, Member]:
            """Lets a winner make its choices from the whole sample."""
            recipe = proposals[member.recipe].in_full(member.recipe, problem)
            with quietly():
                plan = choose_plan(recipe, cohort.data, cohort.schema_for(recipe))
            return plan, replace(member, recipe=recipe.with_options(n_jobs=None))

        plans, members = zip(*threads.run(settle, selection.members, n_jobs), strict=True)
        return BlendPlan(
            plans,
            members,
            *generous_bounds(sample),
            biases=dict(zip(cohort.classes.tolist(), selection.biases.tolist(), strict=True)),
            member_prior_share=selection.member_prior_share,
            prior_share=selection.prior_share,
            n_rows=round(float(cohort.full_weights.sum()), 6),
            skipped=skipped | selection.failures,
        )

    def _proposals(self, problem: Problem) -> tuple[dict[Recipe, Candidate], dict[str, str]]:
        """The recipes to try, each with its candidate, and why other candidates have none."""
        proposals, skipped = dict[Recipe, Candidate](), dict[str, str]()
        for candidate in _named_candidates(self.members):
            try:
                recipes = candidate.propose(problem)
            except UnsuitableError as reason:
                skipped[candidate.name] = str(reason)
            else:  # they run side by side, so each gets one thread
                proposals |= {recipe.with_options(n_jobs=1): candidate for recipe in recipes}
        if not proposals:
            reasons = "; ".join(f"{name}: {reason}" for name, reason in skipped.items())
            raise DataError(f"None of the families in `members` suits the table ({reasons}).")
        return proposals, skipped

    def _folds(self, cohort: Cohort) -> Folds:
        """Those of `cv`, but no more of them than the choice needs and memory allows."""
        folds = Folds.of(self.cv, cohort, int(self.random_state or 0))
        if isinstance(self.cv, Integral):
            distinct = slice(None) if folds.originals is None else np.unique(folds.originals)
            sizes = np.sort(np.bincount(cohort.labels[distinct], minlength=2))
            share = max(_ENOUGH_HELD_OUT / sizes.sum(), _ENOUGH_OF_A_CLASS / max(sizes[-2], 1))
            folds = folds.select(slice(int(np.ceil(share * len(folds.tests)))))
        return folds.thinned(max(_MOST_SCORES // len(cohort.classes), _LEAST_HELD_OUT))


def _by_statistics(recipes: Iterable[Recipe]) -> list[list[Recipe]]:
    groups = defaultdict(list)
    for recipe in recipes:
        groups[recipe.statistics_key].append(recipe)
    return list(groups.values())


def _named_candidates(members: Any) -> list[Candidate]:
    """By their own names, or by their models' classes or the names of those."""
    candidates = all_candidates()
    if members is None:
        return [candidate for candidate in candidates if not candidate.on_request]
    if isinstance(members, str | type):
        members = members.split(",") if isinstance(members, str) else [members]
    named: list[Candidate] = []
    for member in members:
        name = (member.__name__ if isinstance(member, type) else str(member)).strip().lower()
        if not (matches := [candidate for candidate in candidates if name in _names(candidate)]):
            names = listing([candidate.name for candidate in candidates], 20)
            raise ValueError(f"members names {member!r}, but the families are {names}.")
        named += matches
    if not named:
        raise ValueError("members must name at least one family.")
    return [candidate for candidate in candidates if candidate in named]


def _names(candidate: Candidate) -> tuple[str, ...]:
    model = candidate.model.lower()
    return candidate.name, model, model.removesuffix("da")


def default_comparison(schema: Schema, are_counts: bool) -> dict[str, Recipe]:
    """What `compare` tries by default, by the names in its table."""
    return {"AutoBayes": AutoBayesRecipe()}
