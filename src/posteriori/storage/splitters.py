"""scikit-learn's splitters as a name and plain options, and a stand-in for any other splitter."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from sklearn import model_selection

# Only these are ever built, whatever name a file gives.
_KEPT: Mapping[str, Any] = {
    name: getattr(model_selection, name)
    for name in (
        *("KFold", "GroupKFold", "StratifiedKFold", "StratifiedGroupKFold"),
        *("RepeatedKFold", "RepeatedStratifiedKFold", "TimeSeriesSplit", "PredefinedSplit"),
        *("ShuffleSplit", "GroupShuffleSplit", "StratifiedShuffleSplit"),
        *("LeaveOneOut", "LeavePOut", "LeaveOneGroupOut", "LeavePGroupsOut"),
    )
}


@dataclass(frozen=True)
class UnsavedSplitter:
    """Takes the place of one that is code. Only a new fit needs it, and that is refused."""

    name: str

    def split(self, *_: Any, **__: Any) -> NoReturn:
        raise ValueError(
            f"The model's cv was a {self.name} that its file could not keep. To fit again, give "
            "the splitter once more with set_params."
        )


def describe(splitter: Any) -> tuple[str, dict[str, Any] | None]:
    """Its name, and its options that are not at their defaults. None if those do not define it."""
    if isinstance(splitter, UnsavedSplitter):
        return splitter.name, None
    kind, options = type(splitter), {}
    if _KEPT.get(kind.__name__) is not kind:
        return kind.__name__, None
    values = getattr(splitter, "cvargs", {}) | vars(splitter)  # repeated ones have `n_splits` there
    for name, parameter in inspect.signature(kind).parameters.items():
        value = values[name]
        if not _is_plain(value):  # such as a random generator
            return kind.__name__, None
        if type(value) is not type(parameter.default) or value != parameter.default:
            options[name] = np.asarray(value).tolist()
    return kind.__name__, options


def create(name: str, options: Mapping[str, Any] | None) -> Any:
    if options is None:
        return UnsavedSplitter(name)
    if not all(map(_is_plain, options.values())):
        raise ValueError(f"the options of its {name} are not numbers")
    return _KEPT[name](**options)


def _is_plain(value: Any) -> bool:
    return value is None or np.asarray(value).dtype.kind in "biuf"
