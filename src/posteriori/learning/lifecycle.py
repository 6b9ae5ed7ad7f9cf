"""The steps of a model's life. Each returns a new `Fitted`, so a failure changes nothing."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from posteriori import registry
from posteriori.data.examples import nothing_labelled
from posteriori.data.labels import read_labels
from posteriori.data.notices import placeholder_text, report_spellings
from posteriori.data.placeholders import are_placeholders
from posteriori.data.schema import Schema
from posteriori.errors import DataError, quietly, shorten
from posteriori.learning import consistency
from posteriori.learning.dataset import Dataset
from posteriori.learning.fitted import Fitted, L
from posteriori.learning.recipe import Ability, Difference, Recipe
from posteriori.learning.training import learn
from posteriori.sources.dispatch import as_source
from posteriori.stats.extremes import extremes
from posteriori.stats.nested import spelled_like
from posteriori.stats.summary import Summary
from posteriori.storage import file
from posteriori.storage.file import History


def fit(recipe: Recipe, X: Any, y: Any, weights: Any = None, groups: Any = None) -> Fitted[Any]:
    """A model of these rows alone."""
    summary = learn(recipe, Dataset(as_source(X, recipe.reading, None), y, weights, groups))
    if summary.is_empty:
        raise nothing_labelled()
    return Fitted(recipe, summary).require_predictor()


def update(
    fitted: Fitted[Any] | None,
    recipe: Recipe,
    X: Any,
    y: Any,
    weights: Any = None,
    classes: Any = None,
) -> Fitted[Any] | None:
    """A model of these rows as well, under `recipe`. None while there are no rows or classes."""
    known = None if fitted is None else _known_schema(fitted, recipe, Ability.UPDATE)
    labels = np.empty(0) if classes is None else read_labels(classes).classes
    source = as_source(X, recipe.reading, known)
    data = Dataset(source, y, weights, expects_more=True, declared=labels.tolist())
    earlier = None if fitted is None else recipe.make_room(fitted.summary, data)
    summary = learn(recipe, data, earlier.schema if earlier else None)
    if classes is not None:
        declared = replace(summary.schema, classes=labels, declared=tuple(labels.tolist()))
        summary = summary.under(summary.schema.unite(declared))
    if earlier is not None:
        return Fitted(recipe, _joined(earlier, summary), History.UPDATED)
    return Fitted(recipe, summary) if len(summary.schema.classes) else None


def forget(fitted: Fitted[L], recipe: Recipe, X: Any, y: Any, weights: Any = None) -> Fitted[L]:
    """A model without these rows, under `recipe`."""
    known = _known_schema(fitted, recipe, Ability.FORGET)
    summary = learn(recipe, Dataset(as_source(X, recipe.reading, known), y, weights), known)
    return Fitted(recipe, recipe.after_forgetting(fitted.summary - summary), History.UPDATED)


def merge(first: Fitted[L], second: Fitted[L]) -> Fitted[L]:
    """A model of the rows of both, with the options of the first."""
    if type(first.recipe) is not type(second.recipe):
        raise TypeError(f"Cannot merge a {second.recipe.name} into a {first.recipe.name}.")
    _require(first, Ability.MERGE)
    _refuse_to_merge(
        first.recipe.differences(second.recipe),
        "The models' options differ: {}. Make them agree with with_params or, where that refuses, "
        "a new fit.",
    )
    summary = spelled_like(second.summary, first.schema)
    first.schema.unite(summary.schema)  # refuses plans that differ
    _refuse_to_merge(
        _needing_rows(first.recipe, first.schema, second.recipe, second.schema),
        "The models chose options that gather different statistics: {}. Teach one the other's "
        "rows with partial_fit.",
    )
    report_spellings(summary.schema, first.schema)
    return Fitted(first.recipe, _joined(first.summary, summary), History.UPDATED)


def _joined(ours: Summary, theirs: Summary) -> Summary:
    """Refuses a number that some of the rows had as a blank, and the others as a value."""
    summary = ours + theirs
    schema = summary.schema
    for j, placeholders in schema.placeholders.items():
        column = schema.nodes[j]
        if ours.schema.meaning(column).placeholders != theirs.schema.meaning(column).placeholders:
            if (intervals := extremes(summary)) is None:
                continue
            starts, ends = (bounds[:, j] for bounds in intervals)
            if any(are_placeholders(np.clip(p, starts, ends), [p]).any() for p in placeholders):
                raise DataError(
                    f"Column {column!r} has {placeholder_text(schema, column)} for a blank in "
                    "some rows, but other rows were learned with it as a value, or with one near "
                    "it. Fit on all the rows at once, or give the column the kind 'numeric'."
                )
    return summary


def with_options(fitted: Fitted[L], changes: Mapping[str, Any]) -> Fitted[L]:
    """A model with other options, from the same statistics."""
    recipe = fitted.recipe.with_options(**changes)
    _refuse_changes(d for d in fitted.recipe.differences(recipe) if d.option.stage.needs_rows)
    summary = (
        recipe.drop_choices(fitted.summary, set(_names(changes))) if changes else fitted.summary
    )
    _refuse_changes(_needing_rows(fitted.recipe, fitted.schema, recipe, summary.schema))
    return Fitted[L](recipe, summary, fitted.history).require_predictor()


def save(fitted: Fitted[Any], path: str | os.PathLike[str]) -> None:
    for recipe, _ in fitted.recipe.with_descendants(fitted.schema):
        if recipe.name not in registry.models():
            raise TypeError(f"Only registered models can be saved; pickle a {recipe.name}.")
    file.write(file.Saved(fitted.recipe, fitted.summary, fitted.history), path, _restore)


def load(path: str | os.PathLike[str]) -> Fitted[Any]:
    saved = file.read(path)
    with file.refusing_damage(path):
        return _restore(saved)


def _restore(saved: file.Saved) -> Fitted[Any]:
    with quietly():
        consistency.check(saved.recipe, saved.summary)
    return Fitted(saved.recipe, saved.summary, saved.history, saved.erased)


def _known_schema(fitted: Fitted[Any], recipe: Recipe, ability: Ability) -> Schema:
    """That for further rows. It has the kinds, so the option `kinds` no longer counts."""
    _require(fitted, ability)
    _refuse_changes(
        difference
        for difference in fitted.recipe.differences(recipe)
        if difference.option.stage.needs_rows and difference.name != "kinds"
    )
    return fitted.schema


def _require(fitted: Fitted[Any], ability: Ability) -> None:
    for recipe, schema in fitted.recipe.with_descendants(fitted.schema):
        if reason := recipe.why_not(ability, schema):
            held = f"This {fitted.recipe.name} holds a {recipe.name}. "
            raise ValueError(f"{held * (recipe is not fitted.recipe)}{recipe.name} {reason}.")


def _needing_rows(
    ours: Recipe, our_schema: Schema, theirs: Recipe, their_schema: Schema
) -> Iterator[Difference]:
    """The differences that matter to the statistics, also in the options that tuning chose."""
    for (a, _), (b, _) in zip(
        ours.with_descendants(our_schema), theirs.with_descendants(their_schema), strict=False
    ):
        yield from (d for d in a.differences(b) if d.option.stage.needs_rows)


def _refuse_changes(differences: Iterator[Difference]) -> None:
    for difference in differences:
        raise ValueError(
            f"{difference.name} decides what is learned from the rows, so it takes a new fit."
        )


def _refuse_to_merge(differences: Iterator[Difference], message: str) -> None:
    conflicts = dict.fromkeys(
        f"{d.name} is {shorten(d.ours)} and {shorten(d.theirs)}"
        for d in differences
        if not d.option.may_differ
    )
    if conflicts:
        raise ValueError(message.format("; ".join(conflicts)))


def _names(changes: Mapping[str, Any]) -> Iterator[str]:
    """Those of the options that are set. Giving a whole model sets all of its own."""
    for name, value in changes.items():
        yield name.rpartition("__")[2]
        if isinstance(value, Recipe):
            yield from _names(value.options)
