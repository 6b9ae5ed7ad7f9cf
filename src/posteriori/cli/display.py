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
    print(f"{verb} {n_rows} row{'s' * (n_rows != '1')}. The model now has {total}.")


def estimate(result: Any, fitted: Any) -> None:
    """The measures that suit the problem, beside those of the best fixed answer."""
    from posteriori.validation.headline import Headline
    from posteriori.validation.measure_texts import interval_text

    if result is None:
        print("Its quality was not estimated. Run `posteriori evaluate` on other rows.")
        return
    headline = Headline.of(result, fitted)
    measures, fixed = headline.measures, headline.label(headline.fixed_answer)
    baseline = "Majority class" if result.costs is None else f"Always {fixed!r}"
    lines = [
        ["This model", *(f"{headline.value(measure):.3f}" for measure in measures)],
        ["  95% interval", *(interval_text(*headline.interval(m), 3) for m in measures)],
        [baseline, *(f"{headline.baseline(measure):.3f}" for measure in measures)],
    ]
    print_table(
        [f"On {counted(len(result.truth), 'held-out row')}", *map(headline.title, measures)],
        lines,
        1,
    )
    if headline.needs_costs:
        print("To find more of the rare class, say with --cost what missing one costs.", end="\n\n")


def comparison(table: Any, as_json: bool) -> None:
    from posteriori.validation.measure_texts import with_interval

    if as_json:
        return print_json(table.to_dicts())

    def cell(line: dict[str, Any], name: str) -> str:
        return with_interval(line[name], line[f"{name}_low"], line[f"{name}_high"])

    lines = (
        [line["model"], cell(line, "accuracy"), cell(line, "log_loss"), f"{line['seconds']:.2f}"]
        for line in table.to_dicts()
    )
    return print_table(["Model", "Accuracy (95% interval)", "Log-loss", "Seconds"], lines, 1)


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
