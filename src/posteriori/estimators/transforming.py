"""What the estimators share that are also transformers."""

from typing import Any

from sklearn.base import TransformerMixin

from posteriori.arrays import Floats
from posteriori.estimators.base import BayesClassifier
from posteriori.estimators.locking import holds_lock, on_snapshot
from posteriori.learning.fitted import L
from posteriori.sources.dispatch import rereadable


class Transforming(TransformerMixin, BayesClassifier[L]):
    """A subclass supplies `transform` and `get_feature_names_out`."""

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        # scikit-learn has wrapped it by now, to name the columns of `set_output` from the state.
        if "transform" in vars(cls):
            cls.transform = on_snapshot(cls.transform)

    @holds_lock
    def fit_transform(self, X: Any, y: Any, sample_weight: Any = None) -> Floats:
        """`fit`, then `transform` of the same rows."""
        X = rereadable(X)
        return self.fit(X, y, sample_weight).transform(X)
