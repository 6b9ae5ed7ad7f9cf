"""The steps of a model's life. Each returns a new `Fitted`, so a failure changes nothing."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from numbers import Real
from operator import is_
from typing import Any

import numpy as np

from posteriori import registry
from posteriori.data.examples import nothing_labelled
from posteriori.data.inputs import library_of
from posteriori.data.labels import read_labels
from posteriori.data.notices import placeholder_text, report_spellings
from posteriori.data.placeholders import are_placeholders
from posteriori.data.schema import Schema
from posteriori.errors import DataError, notify, quietly, shorten
from posteriori.kernels import threads
from posteriori.learning import consistency, describing
from posteriori.learning.dataset import Dataset
from posteriori.learning.fitted import Fitted, L
from posteriori.learning.options import FLAG, Rule, Stage, is_within
from posteriori.learning.recipe import Ability, Difference, Recipe
from posteriori.learning.training import learn
from posteriori.sources.dispatch import as_source
from posteriori.sources.smallness import kernels_for
from posteriori.stats.components import ROWS_WITH_BLANKS
from posteriori.stats.excerpt import EXCERPT, DrawnRows, Excerpt
from posteriori.stats.extremes import extremes
from posteriori.stats.nested import Nested, spelled_like
from posteriori.stats.reference import NO_REFERENCE
from posteriori.stats.scatter import has_filled_blanks, with_blanks_filled
from posteriori.stats.summary import Summary
from posteriori.storage import file
from posteriori.storage.file import History
from posteriori.storage.ledger import NO_FILES

_FACTOR = Rule(lambda f: is_within(f, Real, 0, 1) and f > 0, "a number above 0, and at most 1")
_VANISHED = 1e-100  # the share of all weight at which a class or a level has no rows left
_LEAST_WEIGHT = 1e-30  # of all the rows together: beside any new row, less would be the same


def fit(recipe: Recipe, X: Any, y: Any, weights: Any = None, groups: Any = None) -> Fitted[Any]:
    """A model of these rows alone."""
    data = Dataset(as_source(X, recipe.input_spec, None), y, weights, groups)
    with kernels_for(X):
        fitted = _learn(recipe, data, None)
        if fitted.summary.is_empty:
            raise nothing_labelled()
        summary = _as_kept(recipe, recipe.pruned(fitted.summary))
        fitted = replace(fitted, summary=summary, library=library_of(X))
        recipe.unwrapped.review(fitted.require_predictor())
    return fitted


def _as_kept(recipe: Recipe, summary: Summary) -> Summary:
    """A model that can neither merge nor forget keeps no sums that only those would need."""
    return summary if _is_exact(recipe, summary.schema) else with_blanks_filled(summary)


def _is_exact(recipe: Recipe, schema: Schema) -> bool:
    return any(not _refusal(recipe, schema, ability) for ability in (Ability.MERGE, Ability.FORGET))


def _learn(recipe: Recipe, data: Dataset, known: Schema | None) -> Fitted[Any]:
    """A model of these rows alone, which may have none."""
    summary = learn(recipe, data, known, keeps_excerpt=True)
    parts = dict(summary.parts)
    excerpt, summary = parts.pop(EXCERPT, None), replace(summary, parts=parts)
    if summary.is_empty:
        return Fitted(recipe, summary)
    assert isinstance(excerpt, Excerpt)
    ledger = NO_FILES.after_learning(_checksums(data, recipe, summary.schema))
    weight_column = data.weights if isinstance(data.weights, str) else None
    return Fitted(recipe, summary, excerpt=excerpt, ledger=ledger, weight_column=weight_column)


def _checksums(data: Dataset, recipe: Recipe, schema: Schema) -> Sequence[int]:
    return data.read_as(schema, {}, recipe.input_spec).source.checksums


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
    source = as_source(X, recipe.input_spec, known)
    data = Dataset(source, y, weights, expects_more=True, declared=labels.tolist())
    data = replace(data, earlier_weights=fitted.weight_column) if fitted else data
    with kernels_for(X):
        earlier = None if fitted is None else recipe.make_room(fitted.summary, data)
        added = _learn(recipe, data, earlier.schema if earlier else None)
    summary = added.summary
    if classes is not None:
        declared = replace(summary.schema, classes=labels, declared=tuple(labels.tolist()))
        summary = summary.under(summary.schema.unite(declared))
    if fitted is not None and earlier is not None:
        return _of_both(fitted, added, recipe, _as_kept(recipe, _joined(earlier, summary)))
    if not len(summary.schema.classes):
        return None
    return replace(added, summary=_as_kept(recipe, summary))


def fade(fitted: Fitted[L], factor: float) -> Fitted[L]:
    """A model in which the weight of every row so far is multiplied by the factor."""
    _FACTOR.check("factor", factor)
    _require(fitted, Ability.FADE)
    if factor == 1 or fitted.summary.is_empty:
        return fitted
    factor = min(max(float(factor), _LEAST_WEIGHT / fitted.summary.class_weights.sum()), 1.0)
    summary = fitted.summary.scaled(factor)
    if (left := _without_vanished(summary)) is not summary:
        summary = fitted.recipe.after_forgetting(left)
    fitted = _with_summary(fitted, fitted.recipe, summary)
    return replace(
        fitted,
        reference=fitted.reference.scaled(factor),
        excerpt=fitted.excerpt and fitted.excerpt.scaled(factor),
        has_faded=True,
        shifts={label: shift * factor for label, shift in fitted.shifts.items()},
    )


def _without_vanished(summary: Summary) -> Summary:
    """Without the classes and levels whose weights would soon be too small for a float."""
    parts = dict(summary.parts)
    for name, part in summary.parts.items():
        if isinstance(part, Nested):
            inner = tuple(map(_without_vanished, part.summaries))
            parts[name] = part if all(map(is_, inner, part.summaries)) else Nested(inner)
    if not all(map(is_, parts.values(), summary.parts.values())):
        summary = replace(summary, parts=parts)
    least = _VANISHED * summary.class_weights.sum()
    weights = np.r_[summary.class_weights, summary.counts("levels").max(axis=0, initial=0)]
    return summary.without_empty(least) if ((weights > 0) & (weights <= least)).any() else summary


def forget(fitted: Fitted[L], recipe: Recipe, X: Any, y: Any, weights: Any = None) -> Fitted[L]:
    """A model without these rows, under `recipe`."""
    known = _known_schema(fitted, recipe, Ability.FORGET)
    if fitted.has_faded:
        raise ValueError(
            f"This {recipe.name} has faded, and does not know what each row weighs now, so it "
            "cannot forget rows. Fit it again without them."
        )
    data = Dataset(
        as_source(X, recipe.input_spec, known), y, weights, earlier_weights=fitted.weight_column
    )
    with kernels_for(X):
        removed = _learn(recipe, data, known)
    rest = recipe.after_forgetting(fitted.summary - removed.summary)
    if not removed.excerpt:
        return _with_summary(fitted, recipe, rest)
    fitted = _described_without(fitted, removed.excerpt.rows(known), rest)
    left = float(rest.class_weights.sum() / fitted.summary.class_weights.sum())
    labels = set(rest.schema.classes.tolist())
    fitted = replace(
        fitted,
        ledger=fitted.ledger.after_forgetting(_checksums(data, recipe, known)),
        shifts={label: shift * left for label, shift in fitted.shifts.items() if label in labels},
    )
    return _with_summary(fitted, recipe, rest)


def _described_without(fitted: Fitted[L], gone: DrawnRows, rest: Summary) -> Fitted[L]:
    """With some rows taken out of its excerpt if they can be found there, or else its reference."""
    if rest.is_empty:
        return replace(fitted, reference=NO_REFERENCE, excerpt=None)
    if excerpt := fitted.excerpt:
        rows = excerpt.rows(fitted.schema)
        if gone.is_complete and (rows.is_complete or not fitted.reference.weight):
            rows, gone = rows.without(gone)
            rows = replace(rows, batch=rows.batch.under(rest.schema))
            rows = rows.take(np.flatnonzero(rows.batch.labels >= 0))
            fitted = replace(
                fitted, excerpt=replace(excerpt, pieces=(rows,)) if len(rows) else None
            )
        else:
            fitted = fitted.described
    reference = describing.without(fitted.reference, gone, fitted.recipe, fitted.summary)
    return replace(fitted, reference=reference.within(rest.schema))


def merge(first: Fitted[L], second: Fitted[L]) -> Fitted[L]:
    """A model of the rows of both, with the options of the first."""
    if type(first.recipe) is not type(second.recipe):
        raise TypeError(f"Cannot merge a {second.recipe.name} into a {first.recipe.name}.")
    second.require_statistics()
    for fitted in first, second:
        _require(fitted, Ability.MERGE)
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
    names = dict(zip(second.schema.columns, summary.schema.columns, strict=True))
    second = replace(
        second,
        reference=second.reference.renamed(names),
        excerpt=second.excerpt and second.excerpt.spelled_like(first.schema),
    )
    return _of_both(first, second, first.recipe, _joined(first.summary, summary))


def _of_both(first: Fitted[L], second: Fitted[L], recipe: Recipe, summary: Summary) -> Fitted[L]:
    """The model of a summary that has the rows of two others."""
    if summary.schema.levels != first.schema.levels:  # refuses more than a fit would take
        recipe.statistics_size(summary.schema, summary.n_rows)
    ours, theirs = _with_summary(first, recipe, summary), _with_summary(second, recipe, summary)
    excerpt = ours.excerpt or theirs.excerpt
    if ours.excerpt and theirs.excerpt:
        excerpt = ours.excerpt.plus(theirs.excerpt, summary.schema)
    labels = {**ours.shifts, **theirs.shifts}
    return replace(
        ours,
        reference=ours.reference.plus(theirs.reference),
        excerpt=excerpt,
        ledger=ours.ledger.plus(theirs.ledger),
        weight_column=ours.weight_column or theirs.weight_column,
        has_faded=ours.has_faded or theirs.has_faded,
        has_guessed_labels=ours.has_guessed_labels or theirs.has_guessed_labels,
        shifts={k: ours.shifts.get(k, 0) + theirs.shifts.get(k, 0) for k in labels},
    )


def _with_summary(
    fitted: Fitted[L], recipe: Recipe, summary: Summary, history: History = History.UPDATED
) -> Fitted[L]:
    """The stored scores go if the model now estimates in another way, or has other classes."""
    reference = fitted.reference
    if reference.scores.keys and (
        _classes_with_rows(summary) != _classes_with_rows(fitted.summary)
        or any(d.option.stage is Stage.ESTIMATING for d in fitted.recipe.differences(recipe))
    ):
        reference = reference.without_scores()
    return replace(fitted, recipe=recipe, summary=summary, history=history, reference=reference)


def _classes_with_rows(summary: Summary) -> list[Any]:
    return summary.schema.classes[summary.class_weights > 0].tolist()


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
    if any(
        d.option.stage is Stage.ESTIMATING
        for d in _differences_within(fitted.recipe, fitted.schema, recipe, summary.schema)
    ):
        fitted.require_statistics()
    if "max_features" in _names(changes):
        summary = recipe.pruned(summary)
        fitted = replace(fitted, reference=fitted.reference.within(summary.schema))
    if "priors" in _names(changes):
        fitted = replace(fitted, shifts={})
    return _with_summary(fitted, recipe, summary, fitted.history).require_predictor()


def save(fitted: Fitted[Any], path: str | os.PathLike[str], predict_only: bool = False) -> None:
    FLAG.check("predict_only", predict_only)
    for recipe, _ in fitted.recipe.with_descendants(fitted.schema):
        if recipe.name not in registry.models():
            raise TypeError(f"Only registered models can be saved; pickle a {recipe.name}.")
    if not fitted.predict_only:
        fitted = _for_prediction(fitted) if predict_only else fitted.described
    saved = {each.name: getattr(fitted, each.name) for each in fields(file.Saved)}
    file.write(file.Saved(**saved), path, _restore)
    if not fitted.predict_only and ROWS_WITH_BLANKS in fitted.summary.reveals:
        notify(
            f"The file holds {ROWS_WITH_BLANKS}, as the rows are fewer than the columns. To share "
            "the model, save it with predict_only=True, or use `posteriori export --predict-only`."
        )


def _for_prediction(fitted: Fitted[L]) -> Fitted[L]:
    """Without what its recipe has no need of. Writing the file makes the statistics lean."""
    recipe, weight = fitted.recipe, fitted.summary.class_weights.sum()
    with threads.single_threaded_blas, quietly():
        summary = fitted.require_predictor().summary.at_full_weight()  # as for the predictor
        summary = recipe.for_prediction(summary, [recipe])
    if (factor := float(weight / summary.class_weights.sum())) != 1:
        summary = replace(summary.scaled(factor), shortfall=fitted.summary.shortfall)
    return replace(
        fitted,
        summary=summary,
        reference=fitted.ranges_alone().within(fitted.schema),
        excerpt=None,
        ledger=NO_FILES,
        predict_only=True,
    )


def load(path: str | os.PathLike[str]) -> Fitted[Any]:
    saved = file.read(path)
    with file.refusing_damage(path):
        return _restore(saved)


def _restore(saved: file.Saved) -> Fitted[Any]:
    with quietly():
        consistency.check(saved.recipe, saved.summary, saved.predict_only)
    return Fitted(**vars(saved))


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
    fitted.require_statistics()
    if refusal := _refusal(fitted.recipe, fitted.schema, ability):
        raise ValueError(refusal)
    if has_filled_blanks(fitted.summary) and _is_exact(fitted.recipe, fitted.schema):
        raise ValueError(
            f"This {fitted.recipe.name} was fitted within another model, which kept no record of "
            "which rows had blanks. For this, fit it by itself."
        )


def _refusal(outer: Recipe, outer_schema: Schema, ability: Ability) -> str | None:
    """Why a model, or one within it, lacks the ability. None if all have it."""
    for recipe, schema in outer.with_descendants(outer_schema):
        if reason := recipe.why_not(ability, schema):
            held = "" if recipe is outer else f"This {outer.name} holds a {recipe.name}. "
            return f"{held}{recipe.name} {reason}."
    return None


def _needing_rows(
    ours: Recipe, our_schema: Schema, theirs: Recipe, their_schema: Schema
) -> Iterator[Difference]:
    """The differences that matter to the statistics, also in the options that tuning chose."""
    differences = _differences_within(ours, our_schema, theirs, their_schema)
    return (d for d in differences if d.option.stage.needs_rows)


def _differences_within(
    ours: Recipe, our_schema: Schema, theirs: Recipe, their_schema: Schema
) -> Iterator[Difference]:
    """Those between two recipes, and between all the recipes within them."""
    for (a, _), (b, _) in zip(
        ours.with_descendants(our_schema), theirs.with_descendants(their_schema), strict=False
    ):
        yield from a.differences(b)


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
