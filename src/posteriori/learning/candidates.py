"""What a family offers to `AutoBayes`: the models that are worth trying on a given table."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any

from posteriori import registry
from posteriori.data.schema import Column, Schema
from posteriori.export.inputs import Target
from posteriori.learning.recipe import Recipe

TOO_WIDE_TO_EXPORT = "there are too many columns to export"


@dataclass(frozen=True)
class Problem:
    """What is known of a table before any model is tried on it."""

    schema: Schema
    n_rows: float  # in the whole source
    holds_counts: bool  # it is a sparse matrix with nothing negative
    has_few_candidates: bool = False  # as the user has limited them, so each should take part
    most_columns: int | None = None  # that a model may read, if its export cannot take all


class UnsuitableError(Exception):
    """Says why a candidate is not tried on this table."""


@dataclass(frozen=True)
class Candidate:
    """A model with some settings to try. The option `members` calls it by its name."""

    name: str
    model: str  # the name of its class, by which `members` may call it too
    propose: Callable[[Problem], list[Recipe]]  # which should keep each fit within seconds
    rank: int  # from 10 for the simplest, in steps of 10; of two equally good ones, the lower wins
    exports: tuple[Target, ...] = ()  # that answer every row, also one with blanks
    is_reversible: bool = True  # forgetting rows leaves nothing of them in its plan
    on_request: bool = False  # it is tried only if `members` names it
    # A winner as it is fitted to all rows, if it was tried in a cheaper form.
    in_full: Callable[[Recipe, Problem], Recipe] = lambda recipe, problem: recipe
    # A quick form of its proposals, which shows whether its family can add to boosted tables.
    probe: Callable[[list[Recipe], Problem], list[Recipe]] | None = None


def all_candidates() -> list[Candidate]:
    """Those of every family, by rank."""
    offered = (getattr(engine, "CANDIDATES", ()) for engine in registry.engines())
    return sorted((candidate for family in offered for candidate in family), key=lambda c: c.rank)


def combinations(recipe: Recipe, **grid: list[Any]) -> list[Recipe]:
    """The recipe with each combination of these values."""
    return [
        recipe.with_options(**dict(zip(grid, values, strict=True)))
        for values in product(*grid.values())
    ]


def first_only(recipes: list[Recipe], problem: Problem) -> list[Recipe]:
    return recipes[:1]


def ignoring(columns: list[Column]) -> dict[Column, str] | None:
    """The option `kinds` that leaves these columns out."""
    return dict.fromkeys(columns, "ignore") or None


def require_columns(problem: Problem) -> None:
    if not problem.schema.nodes:
        raise UnsuitableError("there are no numeric or category columns")
