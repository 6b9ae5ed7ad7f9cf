"""The options of all models, and what each may be. One name means one thing everywhere."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from posteriori.data.kinds import USER_KINDS
from posteriori.data.values import as_number, is_number
from posteriori.errors import listing, shorten
from posteriori.storage.codec import comparable

MOST_BINS = 10_000
METHODS = ("sigmoid", "isotonic", "temperature")
SCORINGS = ("log_loss", "accuracy", "balanced_accuracy", "brier", "auc", "cost")
SHAPES = ("matern", "laplace", "gaussian")
DENSITIES = ("gaussian", "kernel", "poisson", "bins")

# Options that lead to a choice, such as bins or a graph. Models that merge may differ in these.
CHOICES = ("bins", "arcs", "k", "max_parents", "required", "forbidden", "cv", "grid")
# Options that only the first fit reads.
FIXED = (
    *CHOICES,
    *("criterion", "numeric", "ngrams", "presence", "buckets", "method", "scoring"),
    *("basis", "n_basis", "kernel", "width", "weigh", "n_subclasses", "robust"),
    *("members", "max_members", "random_state"),
)

Priors: TypeAlias = Literal["uniform"] | ArrayLike | Mapping[Any, float] | None
Costs: TypeAlias = ArrayLike | Mapping[tuple[Any, Any], float] | None
Kinds: TypeAlias = Mapping[Any, str] | None
Bins: TypeAlias = Literal["auto", "mdl"] | int | Mapping[Any, Any]
Arcs: TypeAlias = Sequence[Sequence[Any]] | None
Shrinkage: TypeAlias = float | Literal["auto"]


def _within(value: Any, low: float, high: float = math.inf, kind: Any = Real) -> bool:
    is_number = isinstance(value, kind) and not isinstance(value, bool)
    return is_number and low <= value <= high and math.isfinite(value)


def _one_of(value: Any, words: Sequence[str]) -> bool:
    return isinstance(value, str) and value in words


def _is_list(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str | Mapping)


def _is_rule(value: Any) -> bool:
    return _one_of(value, ("auto", "mdl")) or _within(value, 1, MOST_BINS, Integral)


def _are_edges(value: Any) -> bool:
    if not _is_list(value) or not all(is_number(edge) and edge == edge for edge in value):
        return False
    return len(value) <= MOST_BINS and all(
        low < high for low, high in pairwise(map(as_number, value))
    )


def _values(option: Any) -> Collection[Any]:
    return option.values() if isinstance(option, Mapping) else [option]


def _is_cv(value: Any) -> bool:
    if isinstance(value, str):
        return value in ("loo", "time")
    return _within(value, 2, kind=Integral) or hasattr(value, "split") or _is_list(value)


_FLAG = (lambda v: isinstance(v, bool | np.bool_), "True or False")
_WHOLE = (lambda v: _within(v, 0, kind=Integral), "a whole number of 0 or more")
_NONE_OR_WHOLE = (lambda v: v is None or _WHOLE[0](v), f"None or {_WHOLE[1]}")
_ARCS = (
    lambda v: v is None or (_is_list(v) and all(_is_list(arc) and len(arc) == 2 for arc in v)),
    "None or a list of pairs (parent, child)",
)
_NONE_OR_COUNT = (
    lambda v: v is None or _within(v, 1, kind=Integral),
    "None or a whole number of 1 or more",
)
_RULES: Mapping[str, tuple[Callable[[Any], bool], str]] = {
    "alpha": (lambda v: _within(v, 0), "a number of 0 or more"),
    "arcs": _ARCS,
    "required": _ARCS,
    "forbidden": _ARCS,
    "bins": (
        lambda v: (
            _is_rule(v)
            or (
                isinstance(v, Mapping)
                and all(_is_rule(own) or _are_edges(own) for own in v.values())
            )
        ),
        f"'auto', 'mdl', a number up to {MOST_BINS:,}, or a dict that gives columns one of those "
        "or rising edges",
    ),
    "criterion": (lambda v: _one_of(v, ("bic", "bdeu")), "'bic' or 'bdeu'"),
    "k": _WHOLE,
    "basis": (lambda v: _one_of(v, ("kernel", "additive")), "'kernel' or 'additive'"),
    "kernel": (lambda v: _one_of(v, SHAPES), f"one of {listing(SHAPES)}"),
    "n_basis": (lambda v: _within(v, 1, 10_000, Integral), "a whole number from 1 to 10,000"),
    "n_subclasses": (lambda v: _within(v, 1, 1000, Integral), "a whole number from 1 to 1,000"),
    "penalty": (lambda v: _within(v, 1e-6), "a number of 1e-6 or more"),
    "width": (lambda v: _within(v, 0.01, 100), "a number from 0.01 to 100"),
    "weigh": _FLAG,
    "robust": _FLAG,
    "random_state": (
        lambda v: v is None or _within(v, 0, 2**32 - 1, Integral),
        "a whole number of 0 or more",
    ),
    "max_members": _NONE_OR_COUNT,
    "n": _WHOLE,
    "repeats": (lambda v: _within(v, 1, 10_000, Integral), "a whole number from 1 to 10,000"),
    "grid": (
        lambda v: (
            v is None
            or all(
                isinstance(own, Mapping)
                and all(_is_list(values) and len(values) for values in own.values())
                for own in (v if _is_list(v) else [v])
            )
        ),
        "None, a dict that gives options a list of values each, or a list of such dicts",
    ),
    "reasons": (lambda v: _within(v, 0, 1000, Integral), "a whole number from 0 to 1,000"),
    "top": _NONE_OR_WHOLE,
    "cv": (
        _is_cv,
        "a number of folds from 2 on, 'loo', 'time', a splitter or a list of (train, test) rows",
    ),
    "method": (lambda v: _one_of(v, METHODS), f"one of {listing(METHODS)}"),
    "scoring": (lambda v: _one_of(v, SCORINGS), f"one of {listing(SCORINGS)}"),
    "max_parents": _NONE_OR_WHOLE,
    "numeric": (
        lambda v: all(_one_of(own, DENSITIES) for own in _values(v)),
        f"one of {listing(DENSITIES)}, or a dict that gives columns one of them",
    ),
    "root": (lambda v: v is None or isinstance(v, str | Integral), "None or a column"),
    "smoothing": (lambda v: _one_of(v, ("backoff", "laplace")), "'backoff' or 'laplace'"),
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
    "presence": _FLAG,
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
    return comparable(ours) == comparable(theirs)


def flat(options: Mapping[str, Any]) -> dict[str, Any]:
    """With the options of a wrapped model in its place. Where both have one, the outer counts."""
    inner = options.get("model")
    options = {name.split("__")[-1]: value for name, value in options.items()}
    if not hasattr(inner, "get_params"):
        return options
    own = flat(inner.get_params(deep=False))  # type: ignore[union-attr]
    return {**own, **options, "model": [type(inner).__name__, own.get("model")]}
