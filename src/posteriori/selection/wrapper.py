"""What `Tuned` and `Calibrated` share: a model within, and a choice made by cross-validation."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

from posteriori.arrays import Floats, Ints
from posteriori.data.batch import LabelledBatch
from posteriori.data.kinds import Reading
from posteriori.data.schema import Schema
from posteriori.errors import require
from posteriori.estimators.base import BayesClassifier
from posteriori.estimators.dataset import Dataset
from posteriori.estimators.learning import Learner
from posteriori.inference.decision import Decision
from posteriori.selection import stored_choices
from posteriori.selection.crossing import Estimator
from posteriori.selection.survey import Survey
from posteriori.stats.statistic import Statistic
from posteriori.stats.summary import Summary


class Choosing(BayesClassifier[Any]):
    """A model that cross-validates in its first fit, and keeps what that showed."""

    cv: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn from these rows alone, as any model does.

        Rows of one of the `groups` stay in one fold. It gives a value for each row, or names a
        column, which is then no input.
        """
        return self._fit(X, y, sample_weight, groups)

    def _check_options(self) -> None:
        if hasattr(self.cv, "__next__"):  # it can be read only once, and cannot be copied
            self.cv = list(self.cv)
        super()._check_options()

    def _chooses(self, schema: Schema) -> bool:
        return True

    def _learn_each(self, data: Dataset, known: Summary, subsets: Sequence[Ints]) -> list[Summary]:
        return [self._learn(replace(data, only=subset), known) for subset in subsets]


def _inner(name: str) -> Any:
    return property(lambda self: getattr(self.model, name), doc="That of the model within.")


class Wrapper(Choosing):
    """Its statistics are those of the model within, and so are the options that it lacks."""

    _key: ClassVar[str]  # of its choice in the summary

    model: Any
    priors, costs, kinds, n_jobs = map(_inner, ("priors", "costs", "kinds", "n_jobs"))

    @abstractmethod
    def _cross_validate(self, survey: Survey) -> Any:
        """The choice, in plain values."""

    def _within(self, chosen: Mapping[str, Any]) -> Estimator:
        """The model within, with the options that were chosen for it."""
        return self.model

    @property
    def _reading(self) -> Reading:  # type: ignore[override]
        return self.model._reading

    @property
    def _cost(self) -> int:  # type: ignore[override]
        return 20 * self.model._cost

    def _check_options(self) -> None:
        inner = self.model
        if not isinstance(inner, BayesClassifier):
            raise TypeError(
                f"{type(self).__name__} takes one of posteriori's models, such as LDA(), not "
                f"{inner!r}."
            )
        inner._check_options()
        while isinstance(inner, Wrapper):
            if inner._key == self._key:
                raise ValueError(f"The model is already {type(self).__name__}.")
            inner = inner.model
        super()._check_options()

    def _without_choice(self, summary: Summary) -> Summary:
        chosen = {key: choice for key, choice in summary.chosen.items() if key != self._key}
        return replace(summary, chosen=chosen)

    def _check_learned(self, summary: Summary) -> None:
        if self._key in summary.chosen or not summary.is_empty:
            is_whole = {
                "tuning": stored_choices.is_tuning,
                "calibration": stored_choices.is_calibration,
            }
            require(is_whole[self._key](summary.chosen[self._key]), f"its {self._key} is altered")
        inner = self._within(summary.chosen)
        inner._check_options()
        inner._check_learned(self._without_choice(summary))

    def _learn(self, data: Dataset, known: Summary | None) -> Summary:
        if known is None or self._key not in known.chosen:
            survey = Survey.of(self, data, known)
            if not len(survey):
                return self.model._learn(replace(data, quiet=True), known)
            chosen = {self._key: self._cross_validate(survey.held(self))}
            known = replace(survey.known_for(self._within(chosen)), chosen=chosen)
            data = replace(survey.data, expects_more=data.expects_more)
        summary = self._within(known.chosen)._learn(data, known)
        return replace(summary, chosen={**summary.chosen, **known.chosen})

    def _learner(self, data: Dataset, known: Summary | None) -> Learner:
        return self.model._learner(data, known)

    def _size(self, schema: Schema, n_rows: int) -> int:
        return self.model._size(schema, n_rows)

    def _gather(self, batch: LabelledBatch) -> Mapping[str, Statistic]:
        return self.model._gather(batch)

    def _estimate(self, summary: Summary, decision: Decision) -> Any:
        return self._build(summary)[0]

    def _build(self, summary: Summary) -> tuple[Any, Decision]:
        return self._within(summary.chosen)._build(summary)

    def set_params(self, **params: Any) -> Self:
        """An option of the model within may go without its prefix `model__`."""
        own = self.get_params(deep=False)
        return super().set_params(
            **{
                name if name.split("__")[0] in own else f"model__{name}": value
                for name, value in params.items()
            }
        )

    @property
    def model_(self) -> Any:
        """The fitted model within, by itself."""
        fitted = self._fitted
        inner = type(self)(**fitted.options)._within(fitted.summary.chosen)._with_options({})
        inner._state = inner._pending(self._without_choice(fitted.summary), fitted.history)
        return inner

    @property
    def feature_importances_(self) -> Floats:
        """Those of `model_`, if it has any."""
        return self.model_.feature_importances_

    @property
    def _layers(self) -> list[Any]:
        return [self, *self.model_._layers]

    def __sklearn_tags__(self) -> Any:
        tags = self.model.__sklearn_tags__()
        tags.transformer_tags = None
        return tags
