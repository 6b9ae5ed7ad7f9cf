"""The one way in which a loop is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Reassociation lets sums vectorise. Full fast-math would also make every NaN test false.
_OPTIONS = {
    "nogil": True,
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    "forceinline": True,
}


def kernel(function: Function) -> Function:
    """Compile on first call, without the interpreter lock, and cache the code on disk.

    The cache misses edits to other files, so a kernel calls only kernels of its own file.
    """
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # no folder is writable
        return cast(Function, numba.njit(**_OPTIONS)(function))
