"""The estimator that also learns from rows without a label."""

from typing import Any

import numpy as np

from posteriori.arrays import Floats
from posteriori.estimators.composite import WrapperClassifier
from posteriori.meta.semi_supervised import SemiSupervisedRecipe, em_plan


class SemiSupervised(WrapperClassifier, recipe=SemiSupervisedRecipe):
    """A model that also learns, by EM, from the rows whose label is blank.

    EM shares each such row among the classes by its probabilities, estimates the model again from
    all rows, and repeats that. This helps if the model suits the columns, and harms if it does not.
    So EM's model is kept only if the labelled rows bear it out. Otherwise a notice says so, and the
    model is that of the labelled rows.

    A blank is an empty cell of the target column, or None or NaN in an array. The label -1 never
    is. The result has the methods and fitted attributes of the model within, but it cannot be
    updated, merged or made to forget.

    Parameters
    ----------
    model : estimator
        `LDA`, `QDA`, `RDA`, or any kind of naive Bayes. Its `priors` and `costs` apply to the
        result, and take no part in EM.

    Attributes
    ----------
    n_steps_ : int
        The steps of EM that were kept. It is 0 if the unlabelled rows were left out.
    n_unlabelled_ : int
        The number of rows without a label.
    labelled_count_ : ndarray of shape (classes,)
        The weight of each class's labelled rows. `class_count_` adds its share of the others.
    model_ : estimator
        The fitted model within, by itself.

    References
    ----------
    Nigam, McCallum, Thrun and Mitchell (2000), Text classification from labeled and unlabeled
    documents using EM.

    Examples
    --------
    >>> import numpy as np
    >>> import posteriori as po
    >>> truth = np.arange(1000) % 2
    >>> X = np.random.default_rng(0).normal(size=(1000, 50)) + 0.5 * truth[:, None]
    >>> y = np.where(np.arange(1000) < 16, truth, None)
    >>> round(po.LDA().fit(X[:16], truth[:16]).score(X, truth), 2)
    0.84
    >>> round(po.SemiSupervised(po.LDA()).fit(X, y).score(X, truth), 2)
    0.94
    """

    _calibrates = False

    def __init__(self, model: Any) -> None:
        self.model = model

    @property
    def n_steps_(self) -> int:
        """The steps of EM that were kept, or 0 if the unlabelled rows were left out."""
        return em_plan(self._fitted).n_steps

    @property
    def n_unlabelled_(self) -> int:
        """The number of rows without a label."""
        return em_plan(self._fitted).n_unlabelled

    @property
    def labelled_count_(self) -> Floats:
        """The total weight of each class's labelled rows."""
        fitted = self._fitted
        weights = em_plan(fitted).labelled
        return np.array([weights[label] for label in fitted.schema.classes.tolist()])
