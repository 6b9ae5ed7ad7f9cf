"""Keeps a forked process from waiting for threads that only its parent has.

A fork copies the state of a thread pool, but none of its threads. Work that the child hands to
such a pool is never done. polars and GNU's OpenMP each keep such a pool, and start no other.
"""

import os
import re
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

_THREADS = Path("/proc/self/task")
_FIRST_PROCESS = os.getpid()


class _PolarsPool:
    """What this process knows of polars' thread pool, which starts at its first use."""

    def __init__(self) -> None:
        self._was_required = False
        self._ran_before_fork = False
        self._is_lost = False

    def require(self) -> None:
        """Call it before any work that polars may hand to its threads."""
        if self._is_lost:
            raise RuntimeError(
                "Files, polars frames and pyarrow tables are read with polars' threads, and this "
                "process lost them when it was forked. Start it with "
                'multiprocessing.get_context("spawn"), or give it arrays or pandas frames.'
            )
        self._was_required = True

    def before_fork(self) -> None:
        """Only Linux lists threads by name, which also shows a pool that other code started."""
        self._ran_before_fork = _has_polars_threads() if _THREADS.is_dir() else self._was_required

    def after_fork_in_child(self) -> None:
        self._is_lost |= self._ran_before_fork


def _has_polars_threads() -> bool:
    prefix = re.escape(os.environ.get("POLARS_THREAD_NAME", "polars"))
    for thread in _THREADS.iterdir():
        with suppress(OSError):  # the thread has just ended
            name = (thread / "comm").read_text(errors="replace").strip()
            if re.fullmatch(rf"({prefix}|async-executor)-\d*", name):
                return True
    return False


def fork_safe_openmp() -> AbstractContextManager[object]:
    """Holds OpenMP, which some of scikit-learn's models use, to one thread in a forked process."""
    from threadpoolctl import threadpool_limits

    return nullcontext() if os.getpid() == _FIRST_PROCESS else threadpool_limits(1, "openmp")


polars_pool = _PolarsPool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=polars_pool.before_fork, after_in_child=polars_pool.after_fork_in_child
    )
