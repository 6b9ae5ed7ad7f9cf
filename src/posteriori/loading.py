"""Turns a model file back into an estimator."""

import os
from typing import Any

import posteriori
from posteriori.errors import ModelFileError
from posteriori.estimators.base import BayesClassifier
from posteriori.storage import file
from posteriori.storage.codec import Described


def _create(described: Described) -> BayesClassifier[Any]:
    """Only the public models are ever built, whatever name the file gives."""
    model = getattr(posteriori, described.model) if described.model in posteriori.__all__ else None
    if not (isinstance(model, type) and issubclass(model, BayesClassifier)):
        raise KeyError(described.model)
    options = {
        name: _create(own) if isinstance(own, Described) else own
        for name, own in described.options.items()
    }
    return model(**options)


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
