"""The base estimator, which gives every model all its public methods from a few hooks."""

import copy
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import IO, Any, ClassVar, Generic, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import NotFittedError

from posteriori.arrays import Array, Floats
from posteriori.data.batch import LabelledBatch
from posteriori.data.documents import Documents
from posteriori.data.examples import Labelled, nothing_labelled
from posteriori.data.kinds import WHY_LEFT_OUT, Reading, user_kind
from posteriori.data.labels import label_name, read_labels, unite_classes
from posteriori.data.schema import Column, Schema
from posteriori.data.values import Level
from posteriori.errors import shorten
from posteriori.estimators import options
from posteriori.estimators.fitted import Fitted, Model
from posteriori.estimators.learning import Learner, fold_labelled
from posteriori.estimators.predicting import write_predictions
from posteriori.estimators.predictor import Predictor, Write
from posteriori.files.wants import Wants
from posteriori.models.decision import Decision
from posteriori.sources.choosing import as_source
from posteriori.sources.scan import Scan
from posteriori.sources.source import FLOAT, Answer, Source, Total
from posteriori.stats.statistic import Statistic
from posteriori.stats.summary import Summary
from posteriori.storage import file

# Options that lead to bins or a graph. Models that reached the same ones may differ in these.
_CHOICES = ("bins", "arcs", "k", "max_parents", "required", "forbidden")
_FIXED = (*_CHOICES, "criterion", "numeric", "ngrams", "presence", "buckets")  # by the first fit


class BayesClassifier(ClassifierMixin, BaseEstimator, ABC, Generic[Model]):
    """Bayes' rule over class-conditional distributions that are a function of sums.

    A model says how its columns are read, which statistics it gathers, and how they become a
    likelihood. A method that fails leaves the estimator as it was.
    """

    _reading: ClassVar[Reading] = Reading()
    _state: Fitted[Model]

    priors: options.Priors
    costs: options.Costs
    kinds: options.Kinds
    n_jobs: int | None

    @abstractmethod
    def _gather(self, batch: LabelledBatch) -> Mapping[str, Statistic]:
        """The model's statistics of one batch. Those of the classes and levels come anyway."""

    @abstractmethod
    def _estimate(self, summary: Summary, decision: Decision) -> Model:
        """The likelihood that follows from the statistics and the options."""

    def _size(self, schema: Schema, n_rows: int) -> int:
        """About how many numbers the statistics hold."""
        return len(schema.classes) * len(schema.feature_owners)

    def _given(self, schema: Schema, label: str | None) -> Schema:
        """The first schema, with the edges and the design that the options give.

        Kinds are not inferred yet. `label` is what the labels are called, if anything.
        """
        return schema

    def _sample_size(self, schema: Schema) -> int:
        """How many rows to draw for `_choose`, as the part "drawn". 0 gathers straight away."""
        return 0

    def _choose(self, summary: Summary, label: str | None) -> Schema | None:
        """The schema with what is to be fixed before the rows are read again. None if nothing."""
        return None

    def _build(self, summary: Summary) -> tuple[Model, Decision]:
        classes, weights = summary.schema.classes, summary.class_weights
        decision = Decision.of(self.priors, self.costs, classes, weights)
        return self._estimate(summary, decision), decision

    # Learning

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from these rows alone.

        Parameters
        ----------
        X : array, sparse matrix, data frame, documents, `scan`, or a Dask or Spark collection
            One row for each example. Cells may be blank.
        y : array-like or str
            The labels, or the name of the column of `X` that holds them.
        sample_weight : array-like or str, optional
            A weight counts as that many repeats of the row.
        """
        summary = self._summarise(X, y, sample_weight, None)
        if summary.is_empty:
            raise nothing_labelled()
        self._state = self._ready(summary)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from these rows as well. They may bring new classes and categories.

        `classes` names classes that are to be in `classes_` even before they have rows; until
        then their probability is 0. The other arguments are those of `fit`.
        """
        known = self._state.summary if self.__sklearn_is_fitted__() else None
        summary = self._summarise(X, y, sample_weight, known.schema if known else None, True)
        if classes is not None:
            labels = read_labels(classes).classes
            declared = replace(summary.schema, classes=labels, declared=tuple(labels.tolist()))
            summary = summary.under(summary.schema.unite(declared))
        if known or len(summary.schema.classes):
            self._state = self._pending(known + summary if known else summary)
        return self

    def forget(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Remove rows learned earlier, given with the same labels and weights.

        Raises `DataError` if the statistics show that they were never learned, or if they lie so
        far out that what remains would have fewer than six correct digits.
        """
        known = self._fitted.summary
        self._state = self._pending(known - self._summarise(X, y, sample_weight, known.schema))
        return self

    def merge(self, other: Self) -> Self:
        """A new model, as if fitted on the rows of both. Their options and kinds must agree."""
        if type(other) is not type(self):
            raise TypeError(f"Cannot merge a {type(other).__name__} into a {type(self).__name__}.")
        ours, theirs = self._fitted.options, other._fitted.options
        differences = [
            f"{name} is {shorten(ours[name])} and {shorten(theirs[name])}"
            for name in ours
            if name not in (*_CHOICES, "kinds", "n_jobs")
            and not options.same(ours[name], theirs[name])
        ]
        if differences:
            raise ValueError(
                f"The models' options differ: {'; '.join(differences)}. Make them agree with "
                "with_params or, where that refuses, a new fit."
            )
        merged = self._with_options(ours)
        summary = other._fitted.summary
        summary = replace(summary, schema=summary.schema.spelled_like(self._schema))
        merged._state = merged._pending(self._fitted.summary + summary)
        return merged

    def with_params(self, **params: Any) -> Self:
        """A new fitted model with other options, from the statistics that this one holds."""
        fitted = self._fitted
        self._refuse_new_reading(params, ("kinds", *_FIXED))
        changed = self._with_options({**fitted.options, **params})
        changed._state = changed._ready(fitted.summary)
        return changed

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, which `posteriori.load` reads. An old one is replaced in one step.

        The file is not anonymous: it holds labels, levels, words, each class's extreme values
        and, for discriminant analysis with fewer rows than columns, the rows themselves.
        """
        if not type(self).__module__.startswith("posteriori."):
            raise TypeError(f"Only posteriori's own models can be saved; pickle a {type(self)}.")
        file.write(
            file.Saved(type(self).__name__, self._fitted.options, self._fitted.summary), path
        )

    def _summarise(
        self, X: Any, y: Any, sample_weight: Any, known: Schema | None, expects_more: bool = False
    ) -> Summary:
        values = self.get_params(deep=False)
        options.check(values)
        bare = type(self)(**values)  # workers get the hooks without what was learned
        if known:
            self._refuse_new_reading(values, _FIXED)
        source = self._source(X, known)
        kinds = {**source.kinds, **(self.kinds or {})}
        learner = Learner(bare, kinds, known, self.n_jobs, label_name(y), expects_more)
        return learner.learn(source, y, sample_weight)

    def _source(self, X: Any, known: Schema | None) -> Source:
        expects_documents = known.is_just_text if known else self._reading.counts
        if expects_documents and self._reading.text:
            X = Documents.of(X, expected=True) or X
        return as_source(X)

    def _refuse_new_reading(self, values: Mapping[str, Any], names: Sequence[str]) -> None:
        for name in values.keys() & names & self._fitted.options.keys():
            if not options.same(values[name], self._fitted.options[name]):
                raise ValueError(
                    f"{name} decides what is learned from the rows, so it takes a new fit."
                )

    def _with_options(self, values: Mapping[str, Any]) -> Self:
        return clone(self).set_params(**copy.deepcopy(dict(values)))

    def _pending(self, summary: Summary) -> Fitted[Model]:
        """Copies the options, so that a later change waits for the next call that learns."""
        values = copy.deepcopy(self.get_params(deep=False))
        options.check(values)
        return Fitted(
            type(self).__name__, self._reading, summary, values, type(self)(**values)._build
        )

    def _ready(self, summary: Summary) -> Fitted[Model]:
        fitted = self._pending(summary)
        _ = fitted.model
        return fitted

    # Predicting

    def predict(self, X: Any) -> Any:
        """The class of least expected cost: without `costs`, the most probable one.

        Like the other predictions, it is a lazy array for Dask, and for Spark the frame with a
        further column, `prediction`.
        """
        return self._ask(
            X, Predictor.write_choice, Answer(self._schema.classes.dtype, "prediction")
        )

    def predict_proba(self, X: Any) -> Any:
        """P(class | row), rows x classes. Blanks and unseen categories are summed out."""
        return self._ask(X, Predictor.write_proba, self._for_each_class("p_"))

    def predict_log_proba(self, X: Any) -> Any:
        """log P(class | row), which stays exact where the probability underflows."""
        return self._ask(X, Predictor.write_log_proba, self._for_each_class("log_p_"))

    def predict_joint_log_proba(self, X: Any) -> Any:
        """log P(row, class)."""
        return self._ask(X, Predictor.write_joint, self._for_each_class("log_joint_"))

    def predict_file(
        self, data: Scan, output: str | os.PathLike[str] | IO[bytes], keep: Sequence[str] = ()
    ) -> None:
        """Write `prediction` and `p_<class>` for each row of a scan, in bounded memory.

        The output is CSV, TSV, Parquet or Excel by its suffix, and CSV if it is a binary stream.
        A file is replaced only once all rows are written. `keep` names columns to copy in front.
        """
        write_predictions(self._fitted.predictor, data, output, keep, self.n_jobs)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of `predict`. `y` may be the name of a column."""
        classes = self._schema.classes

        def count(rows: Labelled, choices: Array) -> Floats:
            right = choices == rows.labels.classes[rows.labels.codes]
            weights = np.ones(len(right)) if rows.weights is None else rows.weights
            return np.array([weights[right].sum(), weights.sum()])

        answer = Answer(classes.dtype, "prediction")
        right, total = self._test(X, y, sample_weight, Predictor.write_choice, answer, count)
        if not total:
            raise nothing_labelled()
        return float(right / total)

    def _for_each_class(self, prefix: str) -> Answer:
        return Answer(FLOAT, prefix, self._schema.classes.tolist())

    def _task(self, source: Source, write: Write, answer: Answer) -> Callable[[Any], Array]:
        return partial(self._fitted.predictor.answer, write, answer, source.threads(self.n_jobs))

    def _ask(self, X: Any, write: Write, answer: Answer) -> Any:
        source = self._source(X, self._schema).expecting(
            lambda: Wants.to_predict(self._schema, self._reading)
        )
        return source.map(self._task(source, write, answer), answer)

    def _test(
        self,
        X: Any,
        y: Any,
        weights: Any,
        write: Write,
        answer: Answer,
        compare: Callable[[Labelled, Array], Total],
    ) -> Total:
        """Adds up a comparison of the labelled rows with the answers for them."""
        schema = self._schema
        source = self._source(X, self._schema).expecting(
            lambda: Wants.to_predict(schema, self._reading, y, weights)
        )
        predict = self._task(source, write, answer)

        def task(rows: Labelled) -> Total:
            unite_classes(schema.classes, rows.labels.classes)  # refuses labels of another type
            return compare(rows, predict(rows.table))

        return fold_labelled(source, y, weights, lambda: task, 1)

    # What was learned

    @property
    def _fitted(self) -> Fitted[Model]:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._state

    @property
    def _schema(self) -> Schema:
        return self._fitted.summary.schema

    @property
    def classes_(self) -> Array:
        """The labels, sorted."""
        return self._schema.classes.copy()

    @property
    def class_count_(self) -> Floats:
        """The total weight of each class's rows."""
        return self._fitted.summary.class_weights.copy()

    @property
    def priors_(self) -> Floats:
        """The prior probability of each class."""
        return self._fitted.decision.priors.copy()

    @property
    def kinds_(self) -> dict[Column, str]:
        """Each column's kind: "numeric", "category", "text" or "ignore"."""
        return dict(zip(self._schema.columns, map(user_kind, self._schema.kinds), strict=True))

    @property
    def left_out_(self) -> dict[Column, str]:
        """The columns that take no part, and why."""
        kinds = zip(self._schema.columns, self._schema.kinds, strict=True)
        return {
            column: WHY_LEFT_OUT[kind]
            for column, kind in kinds
            if kind in WHY_LEFT_OUT and not (kind == "text" and self._reading.text)
        }

    @property
    def categories_(self) -> dict[Column, list[Level]]:
        """The levels of each category column."""
        return {column: list(codes) for column, codes in self._schema.level_codes.items()}

    @property
    def target_(self) -> str | None:
        """The name of the target column, if `y` was given as one."""
        return self._schema.target

    @property
    def holds_(self) -> list[str]:
        """What the model, and so its file, reveals of the training data."""
        parts = self._fitted.summary.parts.values()
        return [
            "column names, labels and category levels",
            *dict.fromkeys(part.reveals for part in parts if part.reveals),
        ]

    @property
    def n_features_in_(self) -> int:
        """The number of input columns."""
        return len(self._schema.kinds)

    @property
    def feature_names_in_(self) -> Array:
        """The names of the input columns, if they had any."""
        if self._schema.names is None:
            raise AttributeError("The model was fitted on columns without names.")
        return np.array(self._schema.names, object)

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = self._reading.counts
        tags.input_tags.categorical = self._reading.numbers == "category"
        return tags
