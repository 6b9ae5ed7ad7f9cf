"""A fitted model: a recipe, the summary of its rows, and what follows from them."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Generic, TypeVar, cast

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.kinds import WHY_LEFT_OUT, user_kind
from posteriori.data.schema import Column, Schema
from posteriori.data.values import Level
from posteriori.errors import UnreadyError, quietly
from posteriori.inference.likelihood import Likelihood
from posteriori.inference.predictor import Predictor
from posteriori.kernels import threads
from posteriori.learning.options import whole
from posteriori.learning.readings import describe_readings
from posteriori.learning.recipe import Recipe, TopWords
from posteriori.stats.summary import Summary
from posteriori.storage.file import History

L = TypeVar("L", bound=Likelihood)

_ROUNDING, _GREATEST = 1e-10, 1e200  # of an importance, in log-odds


@dataclass(frozen=True)
class Fitted(Generic[L]):
    """Its likelihood is estimated when it is first needed, so a run of updates stays cheap."""

    recipe: Recipe
    summary: Summary
    history: History = History.FITTED
    erased: tuple[str, ...] = ()  # what only the older file that it was loaded from holds

    @cached_property
    def predictor(self) -> Predictor:
        if self.summary.is_empty:
            raise UnreadyError("The model has no rows. Teach it some with partial_fit.")
        with threads.single_threaded_blas:  # so that no bit depends on the number of threads
            return self.recipe.predictor(self.summary.at_full_weight())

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
        return [Fitted(*child, self.history) for child in self.recipe.children(self.summary)]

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
        return {
            column: WHY_LEFT_OUT[kind]
            for column, kind in zip(self.schema.columns, self.schema.kinds, strict=True)
            if kind in WHY_LEFT_OUT and not (kind == "text" and self.recipe.reading.text)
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
        return [*self.erased, "column names, labels and category levels", *self.summary.reveals]

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}
