"""Whether a summary that comes from a file is one that a model's options could have made."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from posteriori.data.batch import Batch
from posteriori.data.schema import Design, Schema
from posteriori.errors import require
from posteriori.estimators.learning import Hooks
from posteriori.families.discriminant.bases import AdditiveBasis, KernelBasis
from posteriori.families.discriminant.outliers import Outliers
from posteriori.families.discriminant.subclasses import Subclasses
from posteriori.families.networks.graph import Graph
from posteriori.meta.members import Members
from posteriori.stats.comoments import Comoments
from posteriori.stats.counts import Counts
from posteriori.stats.moments import Moments
from posteriori.stats.nested import Nested
from posteriori.stats.rows import Rows
from posteriori.stats.statistic import ACCURACY, Statistic
from posteriori.stats.summary import UNCAPPED_SHRINKAGE, Summary

DISAGREE = "its options disagree with its statistics"


def check(model: Hooks, options: Mapping[str, Any], summary: Summary) -> None:
    """Compares the summary with what the model gathers from no rows in the same schema.

    Gathering no rows starts no kernel that learns, so a process that only predicts compiles none.
    """
    schema, priors, costs = summary.schema, options["priors"], options["costs"]
    require(priors == "uniform" or _are_amounts(priors), "its priors are not shares")
    require(summary.chosen in ({}, {UNCAPPED_SHRINKAGE: True}), DISAGREE)
    require(_are_amounts(costs), "its costs are not amounts")
    require(_suits(schema.design, options) or (summary.is_empty and not schema.design), DISAGREE)
    label = schema.design.target if isinstance(schema.design, Graph) else schema.target
    given = model._given(replace(schema, edges={}, design=None), label)
    require(given.edges.items() <= schema.edges.items(), DISAGREE)
    require(given.design in (None, schema.design), DISAGREE)
    if not summary.is_empty:  # the statistics of an empty one are replaced by those of any rows
        no_rows = Batch.blank(schema, 0).labelled(np.empty(0, np.int32))
        _compare(summary, Summary.of(no_rows, model._gather))


def _are_amounts(option: Any) -> bool:
    """How many there must be depends on the classes, and some of those may be still to come."""
    values = list(option.values()) if isinstance(option, Mapping) else option
    amounts = np.array(0 if values is None else values, float)
    return bool((np.isfinite(amounts) & (amounts >= 0)).all())


def _suits(design: Design | None, options: Mapping[str, Any]) -> bool:
    match design:
        case Outliers():
            return bool(options["robust"])
        case KernelBasis():
            chosen = options["basis"], options["kernel"], options["width"]
            return chosen == ("kernel", design.shape, design.width) and (
                len(design) <= options["n_basis"]
            )
        case AdditiveBasis():
            return options["basis"] == "additive"
        case Subclasses():
            return max(Counter(design.labels).values()) <= options["n_subclasses"]
        case Graph():
            return "arcs" in options and design.augmented == ("k" in options)
        case Members():
            return "members" in options
    return design is None and not _chooses_a_design(options)


def _chooses_a_design(options: Mapping[str, Any]) -> bool:
    """A model with one of these options always does, and one with `robust` does if that is set."""
    design_options = "basis", "n_subclasses", "arcs", "members"
    return any(name in options for name in design_options) or bool(options.get("robust"))


def _compare(found: Summary, expected: Summary) -> None:
    require(found.parts.keys() == expected.parts.keys(), DISAGREE)
    for name, part in found.parts.items():
        require(_form(part) == _form(expected.parts[name]), DISAGREE)
        if isinstance(part, Nested):
            pairs = zip(part.summaries, expected.part(name, Nested).summaries, strict=True)
            for inner, expected_inner in pairs:
                require(_lies_within(inner, expected_inner.schema), DISAGREE)
                require(_has_the_rows(inner, found), "its statistics disagree with each other")
                _compare(inner, expected_inner)


def _form(part: Statistic) -> tuple[Any, ...]:
    """What tells one kind of statistic from another, whatever their rows."""
    match part:
        case Counts():
            return type(part), part.axis
        case Moments():
            return Moments, part.weight.axis
        case Rows() | Comoments():
            return Comoments, part.by_class
    return (type(part),)


def _lies_within(inner: Summary, schema: Schema) -> bool:
    """An inner summary has a schema of its own, which may lack classes, levels and kinds."""
    united = schema.unite(inner.schema.keep(inner.class_weights > 0, inner.counts("levels").any(0)))
    return (
        (united.kinds, united.levels) == (schema.kinds, schema.levels)
        and len(united.classes) == len(schema.classes)
        and (united.edges, inner.schema.design) == (schema.edges, schema.design)
    )


def _has_the_rows(inner: Summary, outer: Summary) -> bool:
    if isinstance(outer.schema.design, Outliers):  # which lowers their weights
        return True
    counts = [summary.part("classes", Counts) for summary in (inner, outer)]
    noise = sum(float(part.noise.sum()) * len(part.values) for part in counts)
    return math.isclose(*(part.values.sum() for part in counts), rel_tol=ACCURACY, abs_tol=noise)
