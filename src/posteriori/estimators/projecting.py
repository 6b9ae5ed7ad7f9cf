"""The methods of the models that have discriminant scores, and of those with Fisher's axes."""

from typing import Any

import numpy as np
from sklearn.base import TransformerMixin

from posteriori.arrays import Array, Floats
from posteriori.data.batch import Batch
from posteriori.data.schema import Schema
from posteriori.errors import UnreadyError
from posteriori.estimators.base import BayesClassifier
from posteriori.estimators.fitted import Model
from posteriori.estimators.predictor import Predictor
from posteriori.sources.source import FLOAT, Answer


def _write_scores(predictor: Predictor, batch: Batch, out: Floats) -> None:
    np.add(predictor.model.scores(batch), predictor.decision.log_priors, out=out)


def _write_difference(predictor: Predictor, batch: Batch, out: Floats) -> None:
    out[:] = np.diff(predictor.model.scores(batch) + predictor.decision.log_priors)[:, 0]


def _write_projection(predictor: Predictor, batch: Batch, out: Floats) -> None:
    out[:] = predictor.model.transform(batch)


def check_axes(n_components: int | None, schema: Schema) -> None:
    n_classes, n_features = len(schema.classes), len(schema.feature_owners)
    if (n_components or 0) > (most := min(n_features, n_classes - 1)):
        raise UnreadyError(
            f"n_components is {n_components}, but it can be at most {most}: the data has "
            f"{n_classes} class(es) and {n_features} feature(s)."
        )


class Scoring(BayesClassifier[Model]):
    """A model with discriminant scores."""

    def decision_function(self, X: Any) -> Any:
        """The discriminant score of each class or, with two classes, the second less the first."""
        if len(self._schema.classes) == 2:
            return self._ask(X, _write_difference, Answer(FLOAT, "score"))
        return self._ask(X, _write_scores, self._for_each_class("score_"))


class Projecting(TransformerMixin, Scoring[Model]):
    """A model with Fisher's projection."""

    def transform(self, X: Any) -> Any:
        """Centred scores of unit variance within the classes, on at most min(p, K - 1) axes.

        On each axis, the first class that is clearly off the origin lies on the negative side. A
        row with blanks gets its expected scores.
        """
        axes = range(len(self.explained_variance_ratio_))
        return self._ask(X, _write_projection, Answer(FLOAT, "lda", axes))

    def fit_transform(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """`fit`, then `transform` of the same rows."""
        return self.fit(X, y, sample_weight).transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the axes: `lda0`, `lda1` and so on, whatever the input's names."""
        return np.array([f"lda{i}" for i in range(len(self.explained_variance_ratio_))], object)

    @property
    def explained_variance_ratio_(self) -> Floats:
        """Each axis's share of the variance between the classes."""
        return self._fitted.predictor.model.ratios.copy()
