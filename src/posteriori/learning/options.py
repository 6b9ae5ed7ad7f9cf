"""How a recipe declares an option: its default, the values that it takes, and when it is read."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import MISSING, dataclass, field
from enum import Enum, auto
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from posteriori.errors import listing, shorten
from posteriori.storage.codec import as_plain


class Stage(Enum):
    """When an option is first read. Changing one of the first three takes a new fit."""

    READING = auto()  # of the columns
    PLANNING = auto()  # by any method that makes the plan
    GATHERING = auto()  # by `gather`
    ESTIMATING = auto()  # by `estimate`, and by none of those
    DECIDING = auto()  # from the likelihood, by priors and costs
    RUNNING = auto()  # which changes no result

    @property
    def needs_rows(self) -> bool:
        return self in (Stage.READING, Stage.PLANNING, Stage.GATHERING)


@dataclass(frozen=True)
class Rule:
    """The values that an option takes. `a | b` takes those of either."""

    accepts: Callable[[Any], bool]
    wording: str  # which ends the sentence "alpha must be ..."

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            lambda value: self.accepts(value) or other.accepts(value),
            f"{self.wording} or {other.wording}",
        )

    def check(self, name: str, value: Any) -> None:
        if not self.accepts(value):
            raise ValueError(f"{name} must be {self.wording}, not {shorten(value)}.")


class Option(NamedTuple):
    rule: Rule
    stage: Stage
    may_differ: bool  # in two models that merge, provided that their plans agree


def option(default: Any, rule: Rule, stage: Stage, may_differ: bool = False) -> Any:
    """A field of a recipe."""
    return field(default=default, metadata={Option: Option(rule, stage, may_differ)})


def required_option(rule: Rule, stage: Stage) -> Any:
    return option(MISSING, rule, stage)


def number(low: float, high: float = math.inf) -> Rule:
    span = f"of {low:g} or more" if high == math.inf else f"from {low:g} to {high:g}"
    return Rule(lambda value: is_within(value, Real, low, high), f"a number {span}")


def whole(low: int, high: float = math.inf) -> Rule:
    span = f"of {low} or more" if high == math.inf else f"from {low} to {high:,}"
    return Rule(lambda value: is_within(value, Integral, low, high), f"a whole number {span}")


def one_of(*words: str) -> Rule:
    wording = " or ".join(map(repr, words)) if len(words) < 3 else f"one of {listing(words)}"
    return Rule(lambda value: isinstance(value, str) and value in words, wording)


NONE = Rule(lambda value: value is None, "None")
FLAG = Rule(lambda value: isinstance(value, bool | np.bool_), "True or False")
SEED = Rule((NONE | whole(0, 2**32 - 1)).accepts, whole(0).wording)
CHECKED_LATER = Rule(lambda value: True, "anything")  # as priors are, against the classes


def is_within(value: Any, number_type: Any, low: float, high: float = math.inf) -> bool:
    is_number = isinstance(value, number_type) and not isinstance(value, bool)
    return is_number and low <= value <= high and math.isfinite(value)


def is_list(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str | Mapping)


def same(ours: Any, theirs: Any) -> bool:
    """Whether two values of an option say the same, be they lists, arrays or dicts."""
    return ours is theirs or as_plain(ours) == as_plain(theirs)


def distinct_names(names: str | Sequence[str]) -> list[str]:
    """From an argument that gives one column or several."""
    return list(dict.fromkeys([names] if isinstance(names, str) else names))
