"""How time and memory follow the threads, the rows, the columns, the classes and the blanks."""

import tracemalloc
from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import Any

import joblib
import tables
from timing import best_time, milliseconds, print_header, print_line, versions

import posteriori as po

ROWS, WIDTH, CLASSES = 100_000, 30, 5
MODELS = {
    po.GaussianNB: tables.blobs,
    po.LDA: tables.blobs,
    po.QDA: tables.blobs,
    po.CategoricalNB: tables.levels,
    po.MultinomialNB: lambda n_rows, width, k: tables.counts(n_rows, 1000 * width, k, 2 * width),
    po.TAN: tables.tree,
}


def calls(model: Any, X: Any, y: Any) -> list[Callable[[], Any]]:
    return [partial(model.fit, X, y), partial(model.predict_proba, X)]


def times(model: Any, X: Any, y: Any) -> list[float]:
    return [best_time(call, 1) for call in calls(model, X, y)]


def over(tops: list[float], bottoms: list[float]) -> str:
    return " / ".join(f"{a / b:.1f}" for a, b in zip(tops, bottoms, strict=True))


def megabytes(call: Callable[[], Any]) -> float:
    """The peak beyond what was there before. NumPy and Numba both report to `tracemalloc`."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def growth() -> None:
    print(f"\nFit / predict_proba, from {ROWS:,} x {WIDTH} and {CLASSES} classes")
    changes = "Rows x 10", "Columns x 10", "Classes x 10"
    print_header("Model", "Time (ms)", *changes, "5% blanks")
    shapes = (10 * ROWS, WIDTH, CLASSES), (ROWS, 10 * WIDTH, CLASSES), (ROWS, WIDTH, 10 * CLASSES)
    for Model, make in MODELS.items():
        X, y = make(ROWS, WIDTH, CLASSES)
        base = times(Model(), X, y)
        factors = [over(times(Model(), *make(*shape)), base) for shape in shapes]
        gappy = (
            ""
            if Model is po.MultinomialNB
            else over(times(Model(), tables.with_blanks(X), y), base)
        )
        print_line([f"`{Model.__name__}`", " / ".join(map(milliseconds, base)), *factors, gappy])


def growth_of_boosting() -> None:
    """These choose their own rounds, so a larger table may also take more of those."""
    rows, width, classes = 30_000, 20, 3
    print(f"\nFit / predict_proba, from {rows:,} x {width} and {classes} classes")
    print_header("Model", "Time (ms)", "Rows x 10", "Columns x 10", "Classes x 10")
    shapes = (10 * rows, width, classes), (rows, 10 * width, classes), (rows, width, 10 * classes)
    for Model in po.BoostedBayes, po.AutoBayes:
        base = times(Model(), *tables.blobs(rows, width, classes))
        factors = [over(times(Model(), *tables.blobs(*shape)), base) for shape in shapes]
        print_line([f"`{Model.__name__}`", " / ".join(map(milliseconds, base)), *factors])


def threads_and_memory() -> None:
    cores = joblib.cpu_count()
    counts = sorted({min(2**i, cores) for i in range(1, cores.bit_length() + 1)})
    print(f"\nFit / predict_proba, on {10 * ROWS:,} x {WIDTH} and {CLASSES} classes")
    speeds = (f"Gain from {n} threads" for n in counts)
    memory = "Input (MB)", "Fit, on top (MB)", "Output (MB)", "Predict, on top (MB)"
    print_header("Model", "1 thread (ms)", *speeds, *memory)
    for Model, make in MODELS.items():
        X, y = make(10 * ROWS, WIDTH, CLASSES)
        alone, output = times(Model(n_jobs=1), X, y), 8 * len(y) * CLASSES / 1e6
        gains = [over(alone, times(Model(n_jobs=n), X, y)) for n in counts]
        fit, predict = map(megabytes, calls(Model(), X, y))
        sizes = (f"{own:.0f}" for own in (tables.size(X) / 1e6, fit, output, predict - output))
        print_line([f"`{Model.__name__}`", " / ".join(map(milliseconds, alone)), *gains, *sizes])


def small_tables() -> None:
    print("\nFit / predict_proba: the time on one thread over that with the default")
    sizes = 100, 1000, 10_000, 20_000, 40_000
    print_header("Model", *(f"{n_rows:,} rows" for n_rows in sizes))
    for Model, make in MODELS.items():
        sets = (make(n_rows, WIDTH, CLASSES) for n_rows in sizes)
        gains = (over(times(Model(n_jobs=1), *own), times(Model(), *own)) for own in sets)
        print_line([f"`{Model.__name__}`", *gains])


def updates() -> None:
    print_header(
        "Messages learned", "Words", "An update of 100 (ms)", "Next prediction (ms)", n_words=0
    )
    new, labels = tables.messages(10_000, seed=1)
    for n_messages in (10_000, 1_000_000):
        model = po.MultinomialNB().fit(*tables.messages(n_messages))
        model.predict(new[:1])
        n_words, start = len(model.vocabulary_[0]), perf_counter()
        for i in range(0, len(new), 100):
            model.partial_fit(new[i : i + 100], labels[i : i + 100])
        middle = perf_counter()
        model.predict(new[:1])
        spent = (middle - start) / 100, perf_counter() - middle
        print_line([f"{n_messages:,}", f"{n_words:,}", *map(milliseconds, spent)])


if __name__ == "__main__":
    print(versions())
    growth()
    growth_of_boosting()
    threads_and_memory()
    small_tables()
    updates()
