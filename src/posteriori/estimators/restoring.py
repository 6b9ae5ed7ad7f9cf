"""Builds the model that a file describes."""

from typing import Any

import posteriori
from posteriori.errors import quietly
from posteriori.estimators.answering import Answering
from posteriori.storage.codec import Described
from posteriori.storage.file import Saved


class UnknownModelError(ValueError):
    """A model, an option or an option's value that this release lacks."""


def restore(saved: Saved) -> Any:
    """Checks the statistics against the options. Estimating waits for the first prediction."""
    try:
        model = _create(Described(saved.model, saved.options))
        model._state = model._pending(saved.summary, saved.history)
    except (TypeError, ValueError) as error:
        raise UnknownModelError(f"{saved.model}: {error}") from error
    with quietly():
        model._check_learned(saved.summary)
    return model


def _create(described: Described) -> Any:
    """Only the public models are ever built, whatever name the file gives."""
    model = getattr(posteriori, described.model) if described.model in posteriori.__all__ else None
    if not (isinstance(model, type) and issubclass(model, Answering)):
        raise ValueError(f"there is no model {described.model!r}")
    options = {
        name: _create(value) if isinstance(value, Described) else value
        for name, value in described.options.items()
    }
    return model(**options)
