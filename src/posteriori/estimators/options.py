"""The options of all models, and what each may be. One name means one thing everywhere."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from posteriori.data.kinds import USER_KINDS
from posteriori.errors import listing, shorten
from posteriori.storage.codec import pack_option, unpack_option

Priors: TypeAlias = Literal["uniform"] | ArrayLike | Mapping[Any, float] | None
Costs: TypeAlias = ArrayLike | Mapping[tuple[Any, Any], float] | None
Kinds: TypeAlias = Mapping[Any, str] | None
Shrinkage: TypeAlias = float | Literal["auto"]


def _within(value: Any, low: float, high: float = math.inf, kind: Any = Real) -> bool:
    is_number = isinstance(value, kind) and not isinstance(value, bool)
    return is_number and low <= value <= high and math.isfinite(value)


_NONE_OR_COUNT = (
    lambda v: v is None or _within(v, 1, kind=Integral),
    "None or a whole number of 1 or more",
)
_RULES: Mapping[str, tuple[Callable[[Any], bool], str]] = {
    "alpha": (lambda v: _within(v, 0), "a number of 0 or more"),
    "buckets": (
        lambda v: v is None or _within(v, 1, 2**32, Integral),
        "None or a whole number from 1 to 2**32",
    ),
    "ddof": (lambda v: _within(v, 0, 1, Integral), "0 or 1"),
    "kinds": (
        lambda v: (
            v is None or (isinstance(v, Mapping) and all(k in USER_KINDS for k in v.values()))
        ),
        f"a dict that gives columns one of the kinds {listing(USER_KINDS)}",
    ),
    "max_features": _NONE_OR_COUNT,
    "min_count": (lambda v: _within(v, 1), "a number of 1 or more"),
    "ngrams": (lambda v: _within(v, 1, 5, Integral), "the most words in a run, from 1 to 5"),
    "presence": (lambda v: isinstance(v, bool | np.bool_), "True or False"),
    "n_components": _NONE_OR_COUNT,
    "n_jobs": (
        lambda v: v is None or (_within(v, -math.inf, kind=Integral) and v != 0),
        "None or a whole number other than 0",
    ),
    "pooling": (lambda v: _within(v, 0, 1), "a number from 0 to 1"),
    "ridge": (lambda v: _within(v, 0), "a number of 0 or more"),
    "shrinkage": (
        lambda v: v == "auto" if isinstance(v, str) else _within(v, 0, 1),
        "'auto' or a number from 0 to 1",
    ),
}


def check(options: Mapping[str, Any]) -> None:
    """Priors and costs are checked later, against the classes."""
    for name in options.keys() & _RULES.keys():
        valid, wanted = _RULES[name]
        if not valid(options[name]):
            raise ValueError(f"{name} must be {wanted}, not {shorten(options[name])}.")


def same(ours: Any, theirs: Any) -> bool:
    """Whether two values of an option say the same, be they lists, arrays or dicts."""
    return unpack_option(pack_option(ours)) == unpack_option(pack_option(theirs))
