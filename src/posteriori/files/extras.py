"""Imports the libraries that only some formats need."""

from importlib import import_module
from typing import Any

from posteriori.errors import DataError


def import_extra(module: str, extra: str, reason: str) -> Any:
    """`reason` is a clause such as "loans.sav is an SPSS file"."""
    try:
        return import_module(module)
    except ImportError as error:
        raise DataError(
            f"{reason}, and reading that takes {module.partition('.')[0]}. Install the extra "
            f'{extra!r}: run pip install ".[{extra}]" in your clone of posteriori.'
        ) from error
