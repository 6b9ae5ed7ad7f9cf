"""Hands loops to Numba, and keeps their machine code on disk."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numba
import numpy as np
from numba.core import caching, config
from numba.extending import overload, typeof_impl

from posteriori.kernels import intrinsics  # noqa: F401  (tells Numba about lanes)
from posteriori.kernels.compiler import Loop, unsigned

# Numba sees edits to a kernel's own file only, but these go into the code of others too.
_SHARED_FILES = "cells.py", "compiler.py", "intrinsics.py", "jit.py", "lanes.py", "tiles.py"
_SHARED_STAMP = zlib.crc32(
    b"".join(files(__package__).joinpath(name).read_bytes() for name in _SHARED_FILES)
)
# A full disk, no access or a damaged file only costs a compilation.
_CACHE_ERRORS = OSError, EOFError, UnpicklingError

_folders_in_use: set[str] = set()
_reads_own_cache = True


def folders_in_use() -> list[str]:
    """Those from which this process has read machine code, or to which it has written some."""
    return sorted(_folders_in_use)


def ignore_own_cache() -> None:
    """From now on, what only this account has is compiled again, for the cache that all share."""
    global _reads_own_cache
    _reads_own_cache = False


def dispatcher(loop: Loop) -> Any:
    """It compiles the loop for the types of each call."""
    options = {
        "nogil": True,
        # Reassociation lets sums vectorise. Full fast-math would also make every NaN test false.
        "fastmath": False if loop.is_exact else {"reassoc", "contract"},
        "error_model": "numpy",
        "no_cfunc_wrapper": True,
    }
    if loop.is_inner:
        return numba.njit(forceinline=True, no_cpython_wrapper=True, **options)(loop.function)
    compiled = numba.njit(**options)(loop.function)
    compiled._cache = _Caches(loop.function)  # where `cache=True` puts Numba's own
    return compiled


def is_on_disk(compiled: Any) -> bool:
    """Whether a dispatcher's caches hold current machine code, for any types."""
    return compiled._cache.has_any()


@typeof_impl.register(Loop)  # type: ignore[untyped-decorator]
def _type_of_loop(loop: Loop, _: Any) -> Any:
    """So that one loop can call another."""
    return numba.typeof(loop.compiled)


@overload(unsigned, strict=False)  # type: ignore[untyped-decorator]
def _compiled_unsigned(index: Any) -> Any:
    return lambda index: np.uint64(index)


def _cache_type(locator: Any) -> Any:
    """Numba's cache in that place, but read even if it was copied or cannot be written."""

    class Locator(locator):  # type: ignore[misc]
        @classmethod
        def from_function(cls, function: Callable[..., Any], path: str) -> "Locator":
            return cls(function, path)

        def get_source_stamp(self) -> int:
            return zlib.crc32(Path(self._py_file).read_bytes(), _SHARED_STAMP)

    class Implementation(caching.CompileResultCacheImpl):  # type: ignore[misc]
        _locator_classes = (Locator,)

    class Cache(caching.FunctionCache):  # type: ignore[misc]
        _impl_class = Implementation

    return Cache


_BESIDE_THE_PACKAGE = _cache_type(caching.InTreeCacheLocator)
_IN_NUMBA_CACHE_DIR = _cache_type(caching.UserProvidedCacheLocator)
_OF_THE_ACCOUNT = _cache_type(caching.UserWideCacheLocator)


class _Caches(caching.NullCache):  # type: ignore[misc]
    """That of the installation, and the account's own for what cannot be written there."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._caches = []
        # Unless the source is no file, or Numba's settings forbid it.
        with suppress(OSError, RuntimeError):
            shared = _IN_NUMBA_CACHE_DIR if config.CACHE_DIR else _BESIDE_THE_PACKAGE
            self._caches = [shared(function), _OF_THE_ACCOUNT(function)]

    def has_any(self) -> bool:
        for cache in self._caches:
            with suppress(*_CACHE_ERRORS):
                if cache._cache_file._load_index():
                    return True
        return False

    def load_overload(self, *arguments: Any) -> Any:
        for cache in self._caches if _reads_own_cache else self._caches[:1]:
            with suppress(*_CACHE_ERRORS):
                if (found := cache.load_overload(*arguments)) is not None:
                    _folders_in_use.add(cache.cache_path)
                    return found
        return None

    def save_overload(self, *arguments: Any) -> None:
        for cache in self._caches:
            try:
                cache.save_overload(*arguments)
            except _CACHE_ERRORS:
                # Numba writes the index first, so it may now point to the code of an older release.
                with suppress(OSError):
                    Path(cache._cache_file._index_path).unlink()
            else:
                _folders_in_use.add(cache.cache_path)
                return
