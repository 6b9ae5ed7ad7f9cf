"""The one way in which a loop is compiled."""

import zlib
from collections.abc import Callable
from importlib.resources import files
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Reassociation lets sums vectorise. Full fast-math would also make every NaN test false.
OPTIONS = {
    "nogil": True,
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
_SHARED = b"".join(
    files(__package__).joinpath(own).read_bytes() for own in ("cells.py", "lanes.py", "tiles.py")
)


def kernel(function: Function) -> Function:
    """Compile on first call, without the interpreter lock, and cache the code on disk.

    The cache sees edits to a kernel's own file only, so its entry is named after the shared files.
    """
    function.__qualname__ += f"_{zlib.crc32(_SHARED):x}"
    try:
        return cast(Function, numba.njit(cache=True, **OPTIONS)(function))
    except RuntimeError:  # no folder is writable
        return cast(Function, numba.njit(**OPTIONS)(function))


def inner(function: Function) -> Function:
    """A part of kernels, which is compiled into them and cannot be called from Python."""
    return cast(
        Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **OPTIONS)(function)
    )
