"""Runs chunks of rows on threads, with results that do not depend on how many there are."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that the controller finds it)
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _libraries() -> list[Any]:
    return ThreadpoolController().lib_controllers


@cache
def _cores() -> int:
    import joblib  # which a job of one chunk does without

    return joblib.cpu_count()


class _BlasHold:
    """Holds BLAS to one thread. The setting is global, so callers share one hold."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._held: list[tuple[Any, int]] = []
        self._limits: list[int] = []

    def __enter__(self) -> list[int]:
        """The limits on the process's threads from before the hold."""
        with self._lock:
            if not self._holders:
                # threadpoolctl, joblib, Dask and Spark all state their limits through these pools.
                limits = [(library, library.num_threads or 0) for library in _libraries()]
                self._limits = [limit for _, limit in limits if limit]
                self._held = [(lib, n) for lib, n in limits if lib.user_api == "blas" and n > 1]
                for library, _ in self._held:
                    library.set_num_threads(1)
            self._holders += 1
            return self._limits

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                for library, limit in self._held:
                    library.set_num_threads(limit)


single_threaded_blas = _BlasHold()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=single_threaded_blas.reset)


def chunks(n_rows: int, most_rows: int) -> list[slice]:
    """Equal chunks of at most `most_rows`: one, or an even number so that threads end together."""
    if n_rows <= most_rows:
        return [slice(0, n_rows)]
    n_chunks = min(n_rows, 2 * -(-n_rows // (2 * max(most_rows, 1))))
    edges = [n_rows * i // n_chunks for i in range(n_chunks + 1)]
    return [slice(start, stop) for start, stop in pairwise(edges)]


def count(n_jobs: int | None) -> int:
    """How many threads the option `n_jobs` stands for."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    with single_threaded_blas as limits:
        allowed = min([_cores(), *limits])
    return allowed if n_jobs is None else max(1, allowed + 1 + n_jobs)


def run(
    task: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None
) -> Iterator[Result]:
    """The task's result for each item, such as a chunk, in order.

    The pool lives for this call alone, which keeps it safe under `fork` and under callers' own
    threads. Few items are in flight at a time, so unread results never pile up.
    """
    with single_threaded_blas:
        if len(items) <= 1 or (workers := min(count(n_jobs), len(items))) == 1:
            yield from map(task, items)
            return
        with ThreadPoolExecutor(workers, thread_name_prefix="posteriori") as pool:
            pending: deque[Future[Result]] = deque()
            for item in items:
                pending.append(pool.submit(copy_context().run, task, item))
                if len(pending) > 2 * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
