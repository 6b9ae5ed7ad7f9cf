"""How every benchmark takes a time, and what the machine could do at best."""

import platform
import time
import timeit
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import joblib
import numpy as np


def best_time(call: Callable[[], Any], budget: float = 2) -> float:
    """The best of about `budget` seconds of runs, after a warm-up. Quick calls are looped."""
    call()
    once = timeit.timeit(call, number=1)
    time.sleep(0.1 * budget)  # the other side's BLAS threads spin for a while after their product
    loops = max(1, int(0.02 / once))
    repeat = max(3, min(40, int(budget / (once * loops))))
    return min(timeit.repeat(call, number=loops, repeat=repeat)) / loops


@dataclass(frozen=True)
class Machine:
    """What all the cores together can do in a second."""

    bytes: float
    operations: float

    @classmethod
    def measure(cls) -> "Machine":
        cores, matrix = joblib.cpu_count(), np.random.default_rng(0).random((3000, 3000))
        parts = np.ones((cores, 2**27 // cores))  # 1 GiB, which no cache holds
        with ThreadPoolExecutor(cores) as pool:
            reading = best_time(lambda: list(pool.map(np.max, parts)))
        return cls(
            parts.nbytes / reading, 2 * len(matrix) ** 3 / best_time(lambda: matrix @ matrix)
        )

    def limit(self, n_bytes: float, n_operations: float) -> float:
        """The least time for a job that moves so many bytes and takes so many operations."""
        return max(n_bytes / self.bytes, n_operations / self.operations)

    def __str__(self) -> str:
        return (
            f"Memory reads at {self.bytes / 1e9:.0f} GB/s, and matrix products run at "
            f"{self.operations / 1e9:.0f} GFLOP/s."
        )


def versions() -> str:
    packages = (f"{name} {version(name)}" for name in ("scikit-learn", "numpy", "numba", "polars"))
    return f"{joblib.cpu_count()} cores, Python {platform.python_version()}, {', '.join(packages)}"


def milliseconds(seconds: float) -> str:
    return (
        f"{seconds * 1e3:,.0f}"
        if seconds >= 0.01
        else np.format_float_positional(seconds * 1e3, 2, fractional=False, trim="-")
    )


def print_header(*titles: str, n_words: int = 1) -> None:
    """That of a Markdown table whose first columns hold words, and the others numbers."""
    print(f"\n| {' | '.join(titles)} |\n|{'---|' * n_words}{'--:|' * (len(titles) - n_words)}")


def print_line(cells: Iterable[object]) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
