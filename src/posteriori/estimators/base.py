"""The base estimator, which gives every model all its public methods from a few hooks."""

import copy
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

from sklearn.base import clone

from posteriori.arrays import Floats, Ints
from posteriori.data.batch import LabelledBatch
from posteriori.data.examples import nothing_labelled
from posteriori.data.labels import read_labels
from posteriori.data.schema import Schema
from posteriori.errors import shorten
from posteriori.estimators import consistency, options
from posteriori.estimators.answering import Answering
from posteriori.estimators.dataset import Dataset
from posteriori.estimators.fitted import Fitted, Model
from posteriori.estimators.learning import Learner
from posteriori.estimators.predictor import Predictor
from posteriori.estimators.restoring import restore
from posteriori.estimators.sharing import learning, on_snapshot
from posteriori.inference.decision import Decision
from posteriori.stats.statistic import Statistic
from posteriori.stats.summary import UNCAPPED_SHRINKAGE, Summary
from posteriori.storage import file
from posteriori.storage.file import History


def _copied(values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: (clone if name == "model" else copy.deepcopy)(own) for name, own in values.items()
    }


class BayesClassifier(Answering[Model], ABC):
    """Bayes' rule over class-conditional distributions that are a function of sums.

    A model says how its columns are read, which statistics it gathers, and how they become a
    likelihood. A method that fails leaves the estimator as it was.
    """

    _cost: int = 1  # of a fit, in that of a model that only gathers

    def __init__(
        self,
        *,
        priors: options.Priors = None,
        costs: options.Costs = None,
        kinds: options.Kinds = None,
        n_jobs: int | None = None,
    ) -> None:
        self.priors = priors
        self.costs = costs
        self.kinds = kinds
        self.n_jobs = n_jobs

    @abstractmethod
    def _gather(self, batch: LabelledBatch) -> Mapping[str, Statistic]:
        """The model's statistics of one batch. Those of the classes and levels come anyway."""

    @abstractmethod
    def _estimate(self, summary: Summary, decision: Decision) -> Model:
        """The likelihood that follows from the statistics and the options."""

    def _size(self, schema: Schema, n_rows: int) -> int:
        """About how many numbers the statistics hold."""
        return len(schema.classes) * len(schema.feature_owners)

    def _row_cells(self, schema: Schema) -> int:
        """How many numbers the model makes of one row, beyond the row's own."""
        return 0

    def _given(self, schema: Schema, label: str | None) -> Schema:
        """The first schema, with the edges and the design that the options give.

        Kinds are not inferred yet. `label` is what the labels are called, if anything.
        """
        return schema

    def _sample_size(self, schema: Schema) -> int:
        """How many rows to draw for `_choose`, as the part "drawn". 0 gathers straight away."""
        return 0

    def _chooses(self, schema: Schema) -> bool:
        """Whether `_choose` has anything to do, so that statistics of parts of the rows differ."""
        return self._sample_size(schema) > 0

    def _choose(self, summary: Summary, label: str | None) -> Schema | None:
        """The schema with what is to be fixed before the rows are read again. None if nothing."""
        return None

    def _grid(self, schema: Schema, n_rows: int) -> Mapping[str, Sequence[Any]]:
        """What `Tuned` tries by default."""
        return {}

    def _left_out(self, summary: Summary, model: Model, batch: LabelledBatch) -> Floats | None:
        """The scores of rows of weight 1 as if each had not been learned, where a formula has them.

        Rows of NaN, or with None all of them, are estimated again without that row.
        """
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
        return self._fit(X, y, sample_weight, None)

    @learning
    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Self:
        self._check_options()
        summary = self._learn(Dataset(self._source(X, None), y, sample_weight, groups), None)
        if summary.is_empty:
            raise nothing_labelled()
        self._state = self._ready(summary)
        return self

    @learning
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from these rows as well. They may bring new classes and categories.

        `classes` names classes that are to be in `classes_` even before they have rows; until
        then their probability is 0. The other arguments are those of `fit`.
        """
        known = self._state.summary if self.__sklearn_is_fitted__() else None
        summary = self._summarise(X, y, sample_weight, known, expects_more=True)
        if classes is not None:
            labels = read_labels(classes).classes
            declared = replace(summary.schema, classes=labels, declared=tuple(labels.tolist()))
            summary = summary.under(summary.schema.unite(declared))
        if known or len(summary.schema.classes):
            history = History.UPDATED if known else History.FITTED
            self._state = self._pending(known + summary if known else summary, history)
        return self

    @learning
    def forget(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Remove rows learned earlier, given with the same labels and weights.

        Raises `DataError` if the statistics show that they were never learned, or if they lie so
        far out that what remains would have fewer than six correct digits.
        """
        known = self._fitted.summary
        rest = known - self._summarise(X, y, sample_weight, known)
        self._state = self._pending(rest, History.UPDATED)
        return self

    def merge(self, other: Self) -> Self:
        """A new model, as if fitted on the rows of both. Their options and kinds must agree."""
        if type(other) is not type(self):
            raise TypeError(f"Cannot merge a {type(other).__name__} into a {type(self).__name__}.")
        first, second = self._fitted, other._fitted
        ours, theirs = options.flat(first.options), options.flat(second.options)
        differences = [
            f"{name} is {shorten(ours[name])} and {shorten(theirs[name])}"
            for name in ours
            if name in theirs
            if name not in (*options.CHOICES, "kinds", "n_jobs")
            and not options.same(ours[name], theirs[name])
        ]
        if differences:
            raise ValueError(
                f"The models' options differ: {'; '.join(differences)}. Make them agree with "
                "with_params or, where that refuses, a new fit."
            )
        merged = self._with_options(first.options)
        schema = second.summary.schema.spelled_like(first.summary.schema)
        both = first.summary + replace(second.summary, schema=schema)
        merged._state = merged._pending(both, History.UPDATED)
        return merged

    @on_snapshot
    def with_params(self, **params: Any) -> Self:
        """A new fitted model with other options, from the statistics that this one holds."""
        fitted = self._fitted
        self._refuse_new_reading(params, ("kinds", *options.FIXED))
        changed = self._with_options({**fitted.options, **params})
        changed._state = changed._ready(self._overruled(fitted.summary, params), fitted.history)
        return changed

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, which `posteriori.load` reads. An old one is replaced in one step.

        The file is not anonymous: it holds labels, levels, words, each class's extreme values
        and, for discriminant analysis with fewer rows than columns, the rows themselves.
        """
        for model in self, *self.get_params().values():
            if isinstance(model, BayesClassifier) and not model.__module__.startswith(
                "posteriori."
            ):
                raise TypeError(
                    f"Only posteriori's own models can be saved; pickle a {type(model)}."
                )
        fitted = self._fitted
        saved = file.Saved(type(self).__name__, fitted.options, fitted.summary, fitted.history)
        file.write(saved, path, restore)

    def _check_options(self) -> None:
        options.check(options.flat(self.get_params(deep=False)))

    def _check_learned(self, summary: Summary) -> None:
        """Refuses a summary, read from a file, that these options cannot have made."""
        consistency.check(self, self.get_params(deep=False), summary)

    def _summarise(
        self, X: Any, y: Any, sample_weight: Any, known: Summary | None, expects_more: bool = False
    ) -> Summary:
        self._check_options()
        if known:
            self._refuse_new_reading(self.get_params(deep=False), options.FIXED)
        source = self._source(X, known.schema if known else None)
        return self._learn(Dataset(source, y, sample_weight, expects_more=expects_more), known)

    def _learn(self, data: Dataset, known: Summary | None) -> Summary:
        """The summary of these rows alone, with what `known` has fixed."""
        return self._learner(data, known).learn(data)

    def _learn_each(self, data: Dataset, known: Summary, subsets: Sequence[Ints]) -> list[Summary]:
        return self._learner(data, known).learn_each(data, subsets)

    def _overruled(self, summary: Summary, params: Mapping[str, Any]) -> Summary:
        """Without any earlier choice of these options."""
        if "shrinkage" not in options.flat(params):
            return summary
        chosen = {
            key: choice for key, choice in summary.chosen.items() if key != UNCAPPED_SHRINKAGE
        }
        return replace(summary, chosen=chosen)

    def _predictor(self, summary: Summary) -> Predictor:
        return Predictor(
            type(self).__name__,
            summary.schema,
            self._reading,
            *self._build(summary),
            self._row_cells(summary.schema),
        )

    def _learner(self, data: Dataset, known: Summary | None) -> Learner:
        bare = type(self)(**self.get_params(deep=False))  # for workers: without what was learned
        groups = {data.groups: "ignore"} if isinstance(data.groups, str) else {}
        kinds = {**data.source.kinds, **groups, **(self.kinds or {})}
        return Learner(bare, kinds, known.schema if known else None, self.n_jobs, data.label)

    def _refuse_new_reading(self, values: Mapping[str, Any], names: Sequence[str]) -> None:
        old, new = options.flat(self._fitted.options), options.flat(values)
        for name in new.keys() & old.keys() & {*names, "model"}:
            if not options.same(new[name], old[name]):
                raise ValueError(
                    f"{name} decides what is learned from the rows, so it takes a new fit."
                )

    def _with_options(self, values: Mapping[str, Any]) -> Self:
        return clone(self).set_params(**_copied(values))

    def _pending(self, summary: Summary, history: History = History.FITTED) -> Fitted[Model]:
        """Copies the options, so that a later change waits for the next call that learns."""
        self._check_options()
        values = _copied(self.get_params(deep=False))
        return Fitted(summary, values, type(self)(**values)._predictor, history)

    def _ready(self, summary: Summary, history: History = History.FITTED) -> Fitted[Model]:
        fitted = self._pending(summary, history)
        _ = fitted.model
        return fitted
