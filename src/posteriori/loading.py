"""Turns a model file back into an estimator."""

import os
from typing import Any

from posteriori.errors import ModelFileError
from posteriori.estimators.augmented import AODE, KDB, TAN
from posteriori.estimators.base import BayesClassifier
from posteriori.estimators.counts import BernoulliNB, ComplementNB, MultinomialNB
from posteriori.estimators.discriminant import LDA, QDA, RDA
from posteriori.estimators.flexible import FlexibleDA, MixtureDA
from posteriori.estimators.graphs import BayesNet
from posteriori.estimators.naive import CategoricalNB, GaussianNB, NaiveBayes
from posteriori.selection.auto import AutoBayes
from posteriori.selection.calibrated import Calibrated
from posteriori.selection.tuned import Tuned
from posteriori.storage import file
from posteriori.storage.codec import Described

_MODELS: dict[str, type[BayesClassifier[Any]]] = {
    model.__name__: model
    for model in (
        *(LDA, QDA, RDA, FlexibleDA, MixtureDA),
        *(NaiveBayes, GaussianNB, CategoricalNB),
        *(MultinomialNB, BernoulliNB, ComplementNB),
        *(TAN, AODE, KDB, BayesNet),
        *(Tuned, Calibrated, AutoBayes),
    )
}


def _create(described: Described) -> BayesClassifier[Any]:
    options = {
        name: _create(own) if isinstance(own, Described) else own
        for name, own in described.options.items()
    }
    return _MODELS[described.model](**options)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. It can go on learning. Loading runs no code from the file.

    Raises
    ------
    ModelFileError
        If the file is cut short, altered, no model file, or from a newer release.
    """
    saved = file.read(path)
    try:
        model = _create(Described(saved.model, saved.options))
        model._state = model._pending(saved.summary)
    except (KeyError, TypeError, ValueError) as error:
        raise ModelFileError(
            f"{path} holds a model or an option that this release of posteriori lacks "
            f"({saved.model}: {error}). Upgrade posteriori to open it."
        ) from error
    return model
