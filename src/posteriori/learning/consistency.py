"""Whether a summary that comes from a file is one that a model's options could have made."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from posteriori.data.batch import Batch
from posteriori.data.plan import NO_PLAN, Plan
from posteriori.data.schema import Schema
from posteriori.errors import DataError, require
from posteriori.learning.recipe import Recipe
from posteriori.stats.comoments import Comoments
from posteriori.stats.components import Components
from posteriori.stats.counts import Counts
from posteriori.stats.moments import Moments
from posteriori.stats.nested import Nested
from posteriori.stats.statistic import ACCURACY, Statistic
from posteriori.stats.summary import Summary

DISAGREE = "its options disagree with its statistics"


def check(recipe: Recipe, summary: Summary, predict_only: bool) -> None:
    """Compares the summary with what the recipe gathers from no rows in the same schema.

    Gathering no rows starts no kernel that learns, so a process that only predicts compiles none.
    """
    schema = summary.schema
    require(recipe.priors == "uniform" or _are_amounts(recipe.priors), "its priors are not shares")
    require(_are_amounts(recipe.costs), "its costs are not amounts")
    if summary.is_empty and _includes(recipe.given_plan(schema), schema.plan):
        return  # it has chosen nothing yet, and any rows will replace its statistics
    require(recipe.accepts_plan(schema), DISAGREE)
    require(_includes(schema.plan, recipe.given_plan(schema)), DISAGREE)
    if not summary.is_empty:
        no_rows = Batch.blank(schema, 0).labelled(np.empty(0, np.int32))
        expected = Summary.of(no_rows, recipe.gather)
        _compare(summary, expected, recipe.estimate_types() if predict_only else {})
        recipe.check_summary(summary)
        for child in recipe.children(summary):
            check(*child, predict_only)


def _includes(plan: Plan, part: Plan) -> bool:
    """Whether all that is chosen in the part is chosen alike in the plan."""
    try:
        return part == NO_PLAN or (type(plan) is type(part) and plan.unite(part) == plan)
    except DataError:
        return False


def _are_amounts(option: Any) -> bool:
    """How many there must be depends on the classes, and some of those may be still to come."""
    values = list(option.values()) if isinstance(option, Mapping) else option
    amounts = np.array(0 if values is None else values, float)
    return bool((np.isfinite(amounts) & (amounts >= 0)).all())


def _compare(found: Summary, expected: Summary, estimate_types: Mapping[str, type]) -> None:
    require(found.parts.keys() == expected.parts.keys(), DISAGREE)
    for name, part in found.parts.items():
        if type(part) is estimate_types.get(name):
            continue
        require(_form(part) == _form(expected.parts[name]), DISAGREE)
        if isinstance(part, Nested):
            pairs = zip(part.summaries, expected.part(name, Nested).summaries, strict=True)
            for inner, expected_inner in pairs:
                require(_lies_within(inner, expected_inner.schema), DISAGREE)
                require(_has_the_rows(inner, found), "its statistics disagree with each other")
                if not found.schema.child_schemas:  # a child's recipe compares its own
                    _compare(inner, expected_inner, {})


def _form(part: Statistic) -> tuple[Any, ...]:
    """What tells one kind of statistic from another, whatever their rows."""
    match part:
        case Counts():
            return type(part), part.axis
        case Moments():
            return Moments, part.weight.axis
        case Components() | Comoments():
            return Comoments, part.by_class
    return (type(part),)


def _lies_within(inner: Summary, schema: Schema) -> bool:
    """An inner summary has a schema of its own, which may lack classes, levels and kinds."""
    united = schema.unite(inner.schema.keep(inner.class_weights > 0, inner.counts("levels").any(0)))
    return (
        (united.kinds, united.levels) == (schema.kinds, schema.levels)
        and len(united.classes) == len(schema.classes)
        and inner.schema.plan == schema.plan
    )


def _has_the_rows(inner: Summary, outer: Summary) -> bool:
    if outer.schema.plan.lowers_weights:
        return True
    counts = [summary.part("classes", Counts) for summary in (inner, outer)]
    noise = sum(float(part.noise.sum()) * len(part.values) for part in counts)
    return math.isclose(*(part.values.sum() for part in counts), rel_tol=ACCURACY, abs_tol=noise)
