"""A fitted model: a recipe, the summary of its rows, and what follows from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.kinds import WHY_LEFT_OUT, user_kind
from posteriori.data.schema import Column, Schema
from posteriori.data.values import Level
from posteriori.errors import UnreadyError, quietly
from posteriori.inference.far_rows import Limits
from posteriori.inference.likelihood import Likelihood
from posteriori.inference.predictor import Predictor
from posteriori.kernels import threads
from posteriori.learning import describing
from posteriori.learning.options import whole
from posteriori.learning.readings import describe_readings
from posteriori.learning.recipe import Child, Recipe, TopWords
from posteriori.stats.excerpt import Excerpt
from posteriori.stats.lean import lean
from posteriori.stats.reference import NO_REFERENCE, Reference
from posteriori.stats.summary import Summary
from posteriori.storage.file import History
from posteriori.storage.ledger import NO_FILES, Ledger

L = TypeVar("L", bound=Likelihood)

_ROUNDING, _GREATEST = 1e-10, 1e200  # of an importance, in log-odds
_LEAST_SHIFTED = 1e-6  # the share of its weight that a class keeps, whatever its shift


@dataclass(frozen=True)
class Fitted(Generic[L]):
    """Its likelihood is estimated when it is first needed, so a run of updates stays cheap."""

    recipe: Recipe
    summary: Summary
    history: History = History.FITTED
    reference: Reference = NO_REFERENCE  # of its rows, but for those that the excerpt stands for
    excerpt: Excerpt | None = None  # which never leaves this process
    ledger: Ledger = NO_FILES
    has_faded: bool = False
    weight_column: str | None = None  # of the table, if one held the weights
    has_guessed_labels: bool = False  # as the model within `SemiSupervised` may have
    # By label, what `adapt` added to the weight of each class, so that later rows count as well.
    shifts: Mapping[Level, float] = field(default_factory=dict)
    predict_only: bool = False  # so that its summary is padded, as `stats.lean` says
    erased: tuple[str, ...] = ()  # what only the older file that it was loaded from holds
    # That of the table it was fitted to, which its own tables follow. It is not in the file.
    library: str = "polars"

    @cached_property
    def predictor(self) -> Predictor:
        if self.summary.is_empty:
            raise UnreadyError("The model has no rows. Teach it some with partial_fit.")
        with threads.single_threaded_blas:  # so that no bit depends on the number of threads
            return self._adapted_recipe.predictor(self.summary.at_full_weight())

    @property
    def _adapted_recipe(self) -> Recipe:
        if not self.shifts or self.recipe.priors is not None or self.summary.is_empty:
            return self.recipe
        weights = self.summary.class_weights
        shifted = weights + [self.shifts.get(label, 0) for label in self.schema.classes.tolist()]
        return self.recipe.with_options(priors=np.maximum(shifted, _LEAST_SHIFTED * weights))

    @cached_property
    def described(self) -> "Fitted[L]":
        """The same model without an excerpt, and with a reference of all its rows."""
        reference = self.reference
        if self.excerpt:
            rows = self.excerpt.rows(self.schema)
            reference = describing.with_rows(reference, rows, self.recipe, self.summary)
        return replace(self, reference=reference.within(self.schema), excerpt=None)

    def limits(self) -> Limits:
        """A method, so that a prediction can put off making them until it has rows to check."""
        return self._limits

    @cached_property
    def _limits(self) -> Limits:
        """Of no column if it knows the ranges of few of its rows, as in an old file."""
        reference = self.ranges_alone()
        are_known = 2 * reference.weight > self.summary.class_weights.sum()
        columns = self.schema.variable_of if are_known else ()
        return Limits.of(reference.ranges.among(columns), self.schema)

    def ranges_alone(self) -> Reference:
        """The part of `described.reference` that a prediction reads, which is quick to make."""
        ranges, weight = self.reference.ranges, self.reference.weight
        if self.excerpt:
            rows = self.excerpt.rows(self.schema)
            ranges = describing.ranges_with(self.reference, rows)
            weight += float(rows.weights.sum())
        return Reference(ranges=ranges, weight=weight)

    @property
    def is_given(self) -> bool:
        """Whether it was made from given parameters. Its counts of rows then mean nothing."""
        return self.history is History.GIVEN

    @property
    def is_wide(self) -> bool:
        """Whether it learned from more columns than rows, if it kept them or not."""
        n_columns = sum(
            kind in ("numeric", "date", "category", "unused") for kind in self.schema.kinds
        )
        return (
            not self.is_given
            and max(n_columns, len(self.schema.feature_owners)) > self.summary.n_rows
        )

    def require_rows(self, purpose: str) -> None:
        if self.is_given:
            raise UnreadyError(
                f"This {self.recipe.name} was made by from_parameters, so it lacks the training "
                f"rows that {purpose} takes. Fit a model to rows for that."
            )

    def require_statistics(self) -> None:
        """Refuses whatever a model that is only for prediction no longer has the means for."""
        self.require_rows("this")
        if self.predict_only:
            raise ValueError(
                f"This {self.recipe.name} was saved with predict_only, so it lacks the statistics "
                "that this takes. Use the model that it was saved from, or fit it again."
            )

    def require_predictor(self) -> "Fitted[L]":
        """Itself, once it is known that it can predict."""
        _ = self.predictor
        return self

    @property
    def likelihood(self) -> L:
        return cast(L, self.predictor.likelihood)

    @property
    def schema(self) -> Schema:
        return self.summary.schema

    @cached_property
    def children(self) -> list["Fitted[Any]"]:
        """The models within it, each a whole model by itself."""
        children = self.recipe.children(self.summary)
        shifts = self.shifts if self.recipe.wrapped else {}
        if self.recipe.hides_priors(self.schema):
            shifts = {}
            children = [Child(recipe.with_options(priors=None), each) for recipe, each in children]
        return [
            Fitted(
                *child,
                self.history,
                has_faded=self.has_faded,
                has_guessed_labels=self.recipe.guesses_labels(self.schema),
                shifts=shifts,
                predict_only=self.predict_only,
                library=self.library,
            )
            for child in children
        ]

    @property
    def nesting(self) -> list["Fitted[Any]"]:
        """Itself, the model that it wraps, the one that that wraps, and so on."""
        return (
            [self, *self.require_predictor().children[0].nesting] if self.recipe.wrapped else [self]
        )

    @property
    def kinds(self) -> dict[Column, str]:
        return dict(zip(self.schema.columns, map(user_kind, self.schema.kinds), strict=True))

    @property
    def left_out(self) -> dict[Column, str]:
        """The columns that take no part, and why."""
        recipe, schema = self.recipe, self.schema
        while recipe.wrapped and schema.child_schemas:
            recipe, schema = recipe.wrapped, schema.child_schemas[0]
        return {
            column: recipe.why_unused(schema, column) if kind == "unused" else WHY_LEFT_OUT[kind]
            for column, kind in zip(self.schema.columns, self.schema.kinds, strict=True)
            if kind in WHY_LEFT_OUT and not (kind == "text" and self.recipe.input_spec.text)
        }

    @property
    def categories(self) -> dict[Column, list[Level]]:
        levels, indicators = self.schema.level_codes, self.schema.blank_indicators
        return {column: list(codes) for column, codes in levels.items() if column not in indicators}

    @property
    def readings(self) -> dict[Column, list[str]]:
        """What was decided about each column beyond its kind, in the user's words."""
        return describe_readings(self.summary)

    @property
    def facts(self) -> dict[str, Any]:
        """What it chose from the rows, in plain values."""
        return self.recipe.facts(self)

    @cached_property
    def influence(self) -> Floats:
        """The recipe's importances as shares of their sum, or zeros if no column has an effect."""
        self.require_predictor()
        with threads.single_threaded_blas, quietly():
            importances = np.nan_to_num(self.recipe.importances(self), posinf=_GREATEST)
        importances = np.where(importances > _ROUNDING, importances, 0)
        return importances / (importances.sum() or 1)

    @property
    def importances(self) -> Floats:
        """They sum to 1: if no column has an effect, those that take part share equally."""
        if self.influence.any():
            return self.influence.copy()
        left_out = self.left_out
        takes_part = np.array([column not in left_out for column in self.schema.columns])
        shares = takes_part if takes_part.any() else ~takes_part
        return shares / shares.sum()

    def top_words(self, n: int = 10) -> TopWords:
        whole(0).check("n", n)
        return self.recipe.top_words(self, n)

    @property
    def reveals(self) -> list[str]:
        """What the model, and so its file, tells of the rows."""
        names = "column names, labels and category levels"
        if self.is_given:
            return ["column names and labels", "the means, covariances and priors that were given"]
        if self.predict_only:
            ranges = ["the usual range of each numeric column"] * bool(self.reference.ranges.keys)
            return [names, *ranges, *lean(self.summary).reveals]
        return [
            *self.erased,
            names,
            *["rounded deciles of the columns and the score"]
            * bool(self.excerpt or self.reference.weight),
            *self.ledger.reveals,
            *self.summary.reveals,
        ]

    def __getstate__(self) -> dict[str, Any]:
        return {each.name: getattr(self.described, each.name) for each in fields(self)}
