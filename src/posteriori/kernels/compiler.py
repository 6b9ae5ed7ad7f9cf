"""The one way in which a loop is compiled."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

# Reassociation lets sums vectorise. Full fast-math would also make every NaN test false.
OPTIONS = {
    "nogil": True,
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
_SHARED_SOURCE = b"".join(
    files(__package__).joinpath(name).read_bytes() for name in ("cells.py", "lanes.py", "tiles.py")
)
_CACHE_ERRORS = OSError, EOFError, UnpicklingError


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """A cache whose failures (a full disk, a damaged file, no access) only cost a compilation."""

    def load_overload(self, *args: Any) -> Any:
        with suppress(*_CACHE_ERRORS):
            return super().load_overload(*args)
        return None

    def save_overload(self, *args: Any) -> None:
        try:
            super().save_overload(*args)
        except _CACHE_ERRORS:
            # Numba writes the index first, so it may now point to the code of an older release.
            with suppress(OSError):
                Path(self._cache_file._index_path).unlink()


def kernel(function: Function) -> Function:
    """Compile on first call, without the interpreter lock, and cache the code on disk.

    The cache sees edits to a kernel's own file only, so its entry is named after the shared files.
    """
    function.__qualname__ += f"_{zlib.crc32(_SHARED_SOURCE):x}"
    compiled = numba.njit(**OPTIONS)(function)
    with suppress(RuntimeError):  # no folder is writable
        compiled._cache = _OptionalCache(function)  # what `cache=True` does, with Numba's own class
    return cast(Function, compiled)


def inner(function: Function) -> Function:
    """A part of kernels, which is compiled into them and cannot be called from Python."""
    return cast(
        Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **OPTIONS)(function)
    )
