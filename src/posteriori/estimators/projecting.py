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
from posteriori.estimators.predictor import Output, Predictor, for_each_class
from posteriori.estimators.sharing import learning, on_snapshot
from posteriori.sources.source import FLOAT, Layout


def _scores_layout(predictor: Predictor) -> Layout:
    is_binary = len(predictor.schema.classes) == 2
    return Layout(FLOAT, "score") if is_binary else for_each_class("score_", predictor)


def _write_scores(predictor: Predictor, batch: Batch, out: Floats) -> None:
    scores, log_priors = predictor.model.scores(batch), predictor.decision.log_priors
    if out.ndim == 1:
        out[:] = np.diff(scores + log_priors)[:, 0]
    else:
        np.add(scores, log_priors, out=out)


def _projection_layout(predictor: Predictor) -> Layout:
    return Layout(FLOAT, "lda", range(len(predictor.model.ratios)))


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
        return self._ask(X, Output(_scores_layout, _write_scores))


class Projecting(TransformerMixin, Scoring[Model]):
    """A model with Fisher's projection."""

    def transform(self, X: Any) -> Any:
        """Centred scores of unit variance within the classes, on at most min(p, K - 1) axes.

        On each axis, the first class that is clearly off the origin lies on the negative side. A
        row with blanks gets its expected scores.
        """
        return self._ask(X, Output(_projection_layout, _write_projection))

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


# scikit-learn has wrapped both by now, to name the columns of `set_output` from the state.
Projecting.transform = on_snapshot(Projecting.transform)  # type: ignore[method-assign]
Projecting.fit_transform = learning(Projecting.fit_transform)  # type: ignore[method-assign]
