"""What the commands print. Users' names and values stay plain text, whatever they hold."""

import json
import logging
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from posteriori.errors import counted, plain
from posteriori.files.terminal import harmless, standard_stream

_METRICS = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "log_loss": "Log-loss",
    "brier": "Brier score",
    "auc": "Area under ROC",
    "calibration_error": "Calibration error",
    "cost": "Mean cost",
}


def print_table(
    header: Sequence[object], rows: Iterable[Sequence[object]], numbers_from: int = 99
) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for i, title in enumerate(header):
        table.add_column(
            Text(plain(title)), justify="right" if i >= numbers_from else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    console = Console(width=None if Console().is_terminal else 10_000)
    with console.capture() as shown:
        console.print(table)
    print("\n".join(map(str.rstrip, shown.get().split("\n"))))


@contextmanager
def progress() -> Iterator[None]:
    """Shows on a terminal what the library says that it is doing."""
    console, log = Console(stderr=True), logging.getLogger("posteriori")
    if not console.is_terminal:
        yield
        return
    with console.status("Fitting") as status:
        handler, level = logging.Handler(), log.level
        handler.emit = lambda record: status.update(Text(plain(record.getMessage())))  # type: ignore[method-assign]
        log.addHandler(handler)
        log.setLevel(logging.INFO)
        try:
            yield
        finally:
            log.removeHandler(handler)
            log.setLevel(level)


def print_json(facts: Any) -> None:
    """In UTF-8 whatever the locale, and with JSON's escapes for what cannot be printed."""

    def escaped(found: re.Match[str]) -> str:
        return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in found[0])

    text = json.dumps(_as_plain_values(facts), indent=2, ensure_ascii=False)
    data(re.sub(r"[^\n -~]+", escaped, text) + "\n")


def _as_plain_values(value: Any) -> Any:
    """JSON has no splitters, no NaN and no infinity."""
    if isinstance(value, dict):
        return {key: _as_plain_values(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_plain_values, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value if isinstance(value, str | int | float | None) else repr(value)


def data(text: str) -> None:
    """Prints what another program is to read."""
    harmless(standard_stream("output")).write(text.encode())


def as_rows(weight: float) -> str:
    return f"{weight:,.0f}" if weight == round(weight) else f"{weight:,.6g}"


def change(verb: str, before: Any, after: Any) -> None:
    old, new = (fitted.summary.class_weights.sum() for fitted in (before, after))
    n_rows = as_rows(round(abs(new - old), 6))
    total = f"{'the weight of ' * after.has_faded}{as_rows(new)}"
    print(f"{verb} {n_rows} rows. The model now has {total}.")


def evaluation(result: Any, as_json: bool) -> None:
    classes, confusion = result.classes.tolist(), result.confusion.tolist()
    metrics = {name: getattr(result, name) for name in _METRICS}
    if as_json:
        return print_json(
            {"rows": len(result.proba), **metrics, "classes": classes, "confusion": confusion}
        )
    lines = [
        [_METRICS[name], "n/a" if math.isnan(v) else f"{v:.4f}"] for name, v in metrics.items()
    ]
    print_table([f"On {counted(len(result.proba), 'row')}", ""], lines, 1)
    counts = (
        [label, *(f"{n:,}" for n in row)] for label, row in zip(classes, confusion, strict=True)
    )
    return print_table(["True \\ predicted", *classes], counts, 1)


def estimate(result: Any) -> None:
    """Beside always answering with the class frequencies."""
    if result is None:
        print("Its quality was not estimated. Run `posteriori evaluate` on other rows.")
        return
    counts = result.confusion.sum(axis=1)
    shares = counts[counts > 0] / counts.sum()
    entropy = -sum(share * math.log(share) for share in shares) + 0.0
    lines = [
        ["This model", result.accuracy, result.log_loss],
        ["Majority class", shares.max(), entropy],
    ]
    header = [f"On {counted(int(counts.sum()), 'held-out row')}", "Accuracy", "Log-loss"]
    if result.costs is not None:  # then the answer to beat is the cheapest, not the commonest
        fixed = counts @ result.costs / counts.sum()
        k = fixed.argmin()
        lines[1][:2] = f"Always {result.classes.tolist()[k]!r}", counts[k] / counts.sum()
        header, lines = [*header, "Mean cost"], [[*lines[0], result.cost], [*lines[1], fixed[k]]]
    print_table(
        header, ([name, *(f"{value:.3f}" for value in values)] for name, *values in lines), 1
    )


def comparison(table: Any, as_json: bool) -> None:
    if as_json:
        return print_json(table.to_dicts())
    lines = (
        [name, f"{accuracy:.3f} ± {a:.3f}", f"{loss:.3f} ± {b:.3f}", f"{seconds:.2f}"]
        for name, accuracy, a, loss, b, seconds in table.rows()
    )
    return print_table(["Model", "Accuracy", "Log-loss", "Seconds"], lines, 1)


def drift(table: Any, top: int, as_json: bool) -> None:
    lines = list(zip(*(values.tolist() for values in table.values()), strict=True))
    if as_json:
        return print_json([dict(zip(table, line, strict=True)) for line in lines[:top]])
    shown = [[name, "n/a" if math.isnan(psi) else f"{psi:.3f}", text] for name, psi, text in lines]
    rest = [[f"and {len(lines) - top:,} more", "", ""]] * (len(lines) > top)
    return print_table(["Feature", "PSI", "Change"], shown[:top] + rest)


def priors(before: Any, after: Any) -> None:
    old, new = (fitted.predictor.decision.priors for fitted in (before, after))
    lines = zip(after.schema.classes.tolist(), old, new, strict=True)
    print_table(
        ["Class", "Prior", "Adapted"], ([k, f"{a:.3f}", f"{b:.3f}"] for k, a, b in lines), 1
    )


def ranking(table: Any, top: int, as_json: bool) -> None:
    if as_json:
        return print_json(table.head(top).to_dicts())
    lines = [[name, f"{nats:.4f}"] for name, nats in table.head(top).rows()]
    lines += [[f"and {len(table) - top:,} more", ""]] * (len(table) > top)
    return print_table(["Feature", "Mutual information (nats)"], lines, 1)
