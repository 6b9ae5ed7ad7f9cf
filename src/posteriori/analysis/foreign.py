"""A fitted scikit-learn classifier, fed from any source in the form that it was fitted on."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from posteriori.analysis.encoders import learned_blanks, learned_words, with_learned_words
from posteriori.arrays import Floats
from posteriori.data.documents import Documents
from posteriori.data.frames import FrameTable
from posteriori.data.inputs import library_of
from posteriori.data.kinds import InputSpec
from posteriori.data.table import ArrayTable, Storage, Table
from posteriori.errors import DataError, listing
from posteriori.files.expected_columns import ExpectedColumns, ReadAs
from posteriori.forking import fork_safe_openmp
from posteriori.sources.dispatch import as_source
from posteriori.sources.source import Source
from posteriori.validation.classifiers import Answers, Classifier, without_spare
from posteriori.validation.evaluation import rarest


class ForeignClassifier(Classifier):
    """The model's `predict` decides. Without probabilities, `decision_function` ranks the rows."""

    def __init__(self, model: Any, X: Any) -> None:
        is_estimator = hasattr(model, "__sklearn_tags__") and not isinstance(model, type)
        if not is_estimator or not is_classifier(model):
            raise TypeError(f"evaluate takes a fitted classifier, not {model!r}.")
        check_is_fitted(model)
        if not isinstance(classes := model.classes_, np.ndarray) or classes.ndim != 1:
            raise DataError("The classifier predicts several targets, but evaluate takes one.")
        self._model, self.classes, self._library = model, classes, library_of(X)
        names = getattr(model, "feature_names_in_", None)
        self._names = None if names is None else list(map(str, names))
        words = learned_words(model)
        self._words = {name: words[name] for name in self._names or () if name in words}
        self._width = getattr(model, "n_features_in_", None)  # a vectoriser of texts has none

    @property
    def _final_step(self) -> Any:
        model = getattr(self._model, "best_estimator_", self._model)
        return model[-1] if hasattr(model, "steps") else model

    @property
    def name(self) -> str:
        outer, inner = type(self._model).__name__, type(self._final_step).__name__
        return inner if inner == outer else f"{outer}({inner})"

    @property
    def event(self) -> Any:
        """The model's `event_`, the rarest class in training, the 1 of 0 and 1, or else None."""
        last = self._final_step
        if hasattr(last, "event_"):
            return last.event_
        labels = self.classes.tolist()
        if (sizes := getattr(last, "class_count_", None)) is not None:
            return labels[rarest(sizes)]
        return labels[1] if labels in ([0, 1], [-1, 1]) else None

    def source(self, X: Any, y: Any, weights: Any) -> Source:
        named: dict[str, Any] = dict.fromkeys(self._names or (), ReadAs.ANYTHING)
        named |= dict.fromkeys(self._words, ReadAs.TEXT)
        if isinstance(y, str):
            named[y] = dict.fromkeys(self.classes.tolist())
        if isinstance(weights, str):
            named[weights] = ReadAs.NUMBERS
        unnamed = ReadAs.TEXT if self._width is None else ReadAs.ANYTHING
        others = ReadAs.NOTHING if self._names else unnamed
        spec = ExpectedColumns(named, others, target=y if isinstance(y, str) else None)
        input_spec = InputSpec(counts=True, text=True) if self._width is None else InputSpec()
        return as_source(X, input_spec, None).expecting(lambda _: spec)

    def answer(self, table: Table, spare: Sequence[str], has_workers: bool) -> Answers:
        """A model does not say which library it was fitted from, so each form is tried in turn."""
        first, *others = self._forms(table, spare)
        with fork_safe_openmp():
            try:
                return self._answer(first())
            except (AttributeError, IndexError, KeyError, TypeError, ValueError):
                for form in others:
                    with suppress(AttributeError, IndexError, KeyError, TypeError, ValueError):
                        return self._answer(form())
                raise

    def _answer(self, X: Any) -> Answers:
        model, order = self._model, np.argsort(self.classes)
        choice = order[np.searchsorted(self.classes, np.ravel(model.predict(X)), sorter=order)]
        if hasattr(model, "predict_proba"):
            return Answers(choice, np.asarray(model.predict_proba(X), float))
        return Answers(choice, np.full((len(choice), len(order)), np.nan), self._margins(X))

    def _margins(self, X: Any) -> Floats | None:
        if not hasattr(self._model, "decision_function"):
            return None
        margins = np.asarray(self._model.decision_function(X), float)
        if margins.ndim == 1:
            return np.c_[-margins, margins]
        are_of_pairs = any(
            name.endswith("decision_function_shape") and value == "ovo"
            for name, value in self._model.get_params().items()
        )
        return None if are_of_pairs or margins.shape[1] != len(self.classes) else margins

    def _forms(self, table: Table, spare: Sequence[str]) -> list[Callable[[], Any]]:
        """The ways to give it the columns that it was fitted on, the likeliest first."""
        if isinstance(table, Documents):
            return [lambda: table.documents(0)]
        if isinstance(table, ArrayTable):
            return [lambda: table.native_array]
        if self._names and table.names:
            if absent := [name for name in self._names if name not in table.names]:
                raise DataError(
                    f"The table lacks the column {listing(absent)}, which the model was fitted "
                    f"with. The table has {listing(table.names, 20)}."
                )
            places = {name: j for j, name in enumerate(table.names)}
            if isinstance(table, FrameTable):
                table = with_learned_words(table, self._words)
            return self._frames(table, [places[name] for name in self._names])
        table = without_spare(table, spare, self._width or 1)
        if self._width not in (None, table.width):
            raise DataError(
                f"X has {table.width} features, but the model is expecting {self._width}. It was "
                "fitted without names, so columns are matched by position."
            )
        frames = self._frames(table, list(range(table.width)))
        if self._width is not None:
            return [lambda: np.asarray(frames[0]()), *frames]
        are_documents = table.width == 1 and not table.are_native(np.array([0]))[0]
        if are_documents:  # as a vectoriser takes them
            return [lambda: [text if isinstance(text, str) else "" for text in table.documents(0)]]
        return frames

    def _frames(self, table: Table, columns: list[int]) -> list[Callable[[], Any]]:
        """In pandas, on which most models are fitted, unless something speaks for polars."""
        as_pandas = partial(_as_pandas, table, columns)
        if not isinstance(table, FrameTable):
            cells = [table.documents(j) for j in columns]
            return [as_pandas] if find_spec("pandas") else [lambda: np.array(cells, object).T]
        as_it_is = table.frame[:, columns].to_native
        if self._library == "pandas" or not find_spec("pandas"):
            return [as_it_is]
        blanks = learned_blanks(self._model)
        is_for_polars = None in blanks if blanks else self._library == "polars"
        return [as_it_is, as_pandas] if is_for_polars else [as_pandas, as_it_is]


def _as_pandas(table: Table, columns: list[int]) -> Any:
    """A pandas frame with NaN for every blank, since an imputer would take None for a level."""
    import pandas as pd

    def cells(j: int) -> Any:
        if not isinstance(table, FrameTable):
            values = pd.Series(table.documents(j))
        elif table.frame.implementation.is_pandas_like():
            values = table.frame[:, j].to_native()
        else:
            dtype = "category" if table.storage[j] == Storage.CATEGORICAL else None
            values = pd.Series(table.frame[:, j].to_numpy(), dtype=dtype)
        if values.dtype == object or isinstance(values.dtype, pd.StringDtype):
            return values.astype(object).where(values.notna(), np.nan)
        return values

    return pd.DataFrame({table.label(j): cells(j) for j in columns})
