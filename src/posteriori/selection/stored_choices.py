"""Whether what a file says was chosen by cross-validation is whole."""

from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any

from posteriori.arrays import is_count, is_finite
from posteriori.data.validity import are_levels


def is_tuning(choice: Mapping[str, Any]) -> bool:
    candidates, scores = choice["candidates"], choice["scores"]
    return (
        _is_list(candidates, lambda options: isinstance(options, dict))
        and _is_list(scores, lambda score: score is None or is_finite(score))
        and len(candidates) == len(scores) > 0
        and isinstance(choice["best"], dict)
    )


def is_calibration(choice: Mapping[str, Any]) -> bool:
    def is_rising(values: Any) -> bool:
        return _is_list(values, is_finite) and all(a <= b for a, b in pairwise(values))

    curves = choice["curves"]
    return (
        _is_positive(choice["power"])
        and are_levels(tuple(curves))
        and all(is_rising(x) and is_rising(y) and len(x) == len(y) > 0 for x, y in curves.values())
    )


def is_blend(choice: Mapping[str, Any], n_members: int) -> bool:
    return (
        _is_list(choice["powers"], _is_positive)
        and _is_list(choice["weights"], _is_positive)
        and _is_list(choice["losses"], lambda loss: loss is None or is_finite(loss))
        and {len(choice[name]) for name in ("powers", "weights", "losses")} == {n_members}
        and are_levels(tuple(choice["biases"]))
        and all(map(is_finite, choice["biases"].values()))
        and _is_list(choice["doubts"], lambda doubt: _is_positive(doubt) and doubt < 1)
        and len(choice["doubts"]) == 2
        and is_count(choice["rows"])
        and all(isinstance(text, str) for pair in choice["skipped"].items() for text in pair)
    )


def _is_list(values: Any, is_valid: Callable[[Any], bool]) -> bool:
    return isinstance(values, list) and all(map(is_valid, values))


def _is_positive(value: Any) -> bool:
    return is_finite(value) and value > 0
