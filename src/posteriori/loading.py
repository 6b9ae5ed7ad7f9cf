"""Turns a model file back into an estimator."""

import os
from typing import Any

from posteriori.errors import ModelFileError
from posteriori.estimators.restoring import UnknownModelError, restore
from posteriori.storage import file


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. It can go on learning. Loading runs no code from the file.

    Raises
    ------
    ModelFileError
        If the file is cut short, altered, no model file, or from a newer release.
    """
    saved = file.read(path)
    with file.refusing_damage(path):
        try:
            return restore(saved)
        except UnknownModelError as error:
            raise ModelFileError(
                f"{path} holds a model or an option that this release of posteriori lacks "
                f"({error}). Upgrade posteriori to open it."
            ) from error
