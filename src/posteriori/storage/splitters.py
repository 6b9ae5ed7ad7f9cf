"""A scikit-learn splitter as its name and plain options. Only splitting imports scikit-learn."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

# Only these are ever built, whatever name a file gives.
_KEPT = (
    *("KFold", "GroupKFold", "StratifiedKFold", "StratifiedGroupKFold"),
    *("RepeatedKFold", "RepeatedStratifiedKFold", "TimeSeriesSplit", "PredefinedSplit"),
    *("ShuffleSplit", "GroupShuffleSplit", "StratifiedShuffleSplit"),
    *("LeaveOneOut", "LeavePOut", "LeaveOneGroupOut", "LeavePGroupsOut"),
)


@dataclass(frozen=True, repr=False)
class NamedSplitter:
    name: str
    options: Mapping[str, Any] | None  # None for one that is code, which a file cannot keep

    def __post_init__(self) -> None:
        if self.options is None:
            return
        if self.name not in _KEPT or not all(map(_is_plain, self.options.values())):
            raise ValueError(f"it has no splitter {self.name} with such options")

    @classmethod
    def of(cls, splitter: Any) -> "NamedSplitter":
        """With the options that are not at their defaults."""
        if isinstance(splitter, cls):
            return splitter
        name, options = type(splitter).__name__, {}
        if name not in _KEPT or not splitter.__module__.startswith("sklearn."):
            return cls(name, None)
        values = getattr(splitter, "cvargs", {}) | vars(splitter)  # as in the repeated ones
        for option, parameter in inspect.signature(type(splitter)).parameters.items():
            value = values[option]
            if not _is_plain(value):  # such as a random generator
                return cls(name, None)
            if type(value) is not type(parameter.default) or value != parameter.default:
                options[option] = np.asarray(value).tolist()
        return cls(name, options)

    def __repr__(self) -> str:
        if self.options is None:
            return f"<a {self.name} that was not saved>"
        return f"{self.name}({', '.join(f'{k}={v!r}' for k, v in self.options.items())})"

    def restore(self) -> Any:
        """The splitter itself, if the file could keep it."""
        if self.options is None:
            return self
        from sklearn import model_selection

        return getattr(model_selection, self.name)(**self.options)

    def split(self, *arguments: Any) -> Any:
        if self.options is None:
            raise ValueError(
                f"The model's cv was a {self.name} that its file could not keep. To fit again, "
                "give the splitter once more with set_params."
            )
        return self.restore().split(*arguments)


def _is_plain(value: Any) -> bool:
    return value is None or np.asarray(value).dtype.kind in "biuf"
