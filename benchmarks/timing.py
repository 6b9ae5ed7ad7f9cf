"""Times posteriori and a peer on the same job, and checks that their answers agree."""

import platform
import time
import timeit
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import joblib


@dataclass(frozen=True)
class Job:
    name: str
    ours: Callable[[], Any]
    peer: Callable[[], Any]
    gap: Callable[[Any, Any], float]  # the largest difference between the two answers
    floor: float = 1.0  # the least ratio that we accept
    tolerance: float = 1e-6


def best_time(call: Callable[[], Any]) -> tuple[float, Any]:
    """The best of two seconds of runs after a warm-up, and the answer. Quick calls are looped."""
    answer = call()
    once = timeit.timeit(call, number=1)
    time.sleep(0.2)  # the other side's BLAS threads spin for a while after their last product
    loops = max(1, int(0.02 / once))
    runs = timeit.repeat(call, number=loops, repeat=max(2, min(40, int(2 / (once * loops)))))
    return min(runs) / loops, answer


def report(jobs: Iterable[Job]) -> bool:
    """Prints a Markdown table. True if every answer agrees and every floor is reached."""
    packages = ", ".join(f"{p} {version(p)}" for p in ("scikit-learn", "numpy", "numba"))
    print(f"{joblib.cpu_count()} cores, Python {platform.python_version()}, {packages}\n")
    print("| Workload | Peer (ms) | posteriori (ms) | Ratio | Floor | Answers differ by |")
    print("|---|--:|--:|--:|--:|--:|")
    passed = True
    for job in jobs:
        (theirs, expected), (ours, answer) = best_time(job.peer), best_time(job.ours)
        gap, ratio = job.gap(answer, expected), theirs / ours
        verdict = " MISSED" * (ratio < job.floor) + " DISAGREE" * (not gap <= job.tolerance)
        passed &= not verdict
        times = " | ".join(f"{t * 1e3:,.{0 if t >= 0.01 else 3}f}" for t in (theirs, ours))
        print(f"| {job.name} | {times} | {ratio:.1f}{verdict} | {job.floor:g} | {gap:.0e} |")
    return passed
