"""What the commands print. Users' names and values stay plain text, whatever they hold."""

import json
import logging
import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from posteriori.errors import counted, listing, plain
from posteriori.files.terminal import harmless, standard_stream
from posteriori.stats.sample import SAMPLE_ROWS

_MOST_LINES = 60
_CHOSEN = ("bins", "arcs", "score", "best_params", "members", "skipped", "selected")
_METRICS = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "log_loss": "Log-loss",
    "brier": "Brier score",
    "auc": "Area under ROC",
    "calibration_error": "Calibration error",
    "cost": "Mean cost",
}


def _table(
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


def _as_json(facts: Any) -> None:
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


def _rows(weight: float) -> str:
    return f"{weight:,.0f}" if weight == round(weight) else f"{weight:,.6g}"


def describe(model: Any, as_json: bool = False) -> None:
    """The model's options, classes and columns, and what its file holds of the data."""
    classes = zip(
        model.classes_.tolist(), model.class_count_.tolist(), model.priors_.tolist(), strict=True
    )
    levels, left_out = model.categories_, model.left_out_
    *wrappers, inner = model._layers
    options: dict[str, Any] = {}
    for layer in (inner, *wrappers[::-1]):
        options |= layer.get_params(deep=False)
    options.pop("model", None)
    if as_json:
        costs = options["costs"]
        if isinstance(costs, dict):
            options["costs"] = [
                {"true": t, "predicted": p, "cost": c} for (t, p), c in costs.items()
            ]
        columns = [
            {"name": name, "kind": kind, "levels": levels.get(name), "left_out": left_out.get(name)}
            for name, kind in model.kinds_.items()
        ]
        return _as_json(
            {
                "model": type(inner).__name__,
                "wrapped_in": [type(wrapper).__name__ for wrapper in wrappers],
                "options": options,
                "target": model.target_,
                "rows": model.class_count_.sum(),
                "classes": [{"label": k, "rows": n, "prior": prior} for k, n, prior in classes],
                "columns": columns,
                **{
                    name: getattr(own, f"{name}_")
                    for own in (*wrappers, inner)
                    for name in _CHOSEN
                    if hasattr(own, f"{name}_")
                },
                "top_words": [
                    {"column": column, "label": label, "words": words}
                    for column, label, words in _top_words(model)
                ],
                "holds": model.holds_,
            }
        )

    settings = ", ".join(
        f"{name}={value!r}" for name, value in inner.get_params().items() if value is not None
    )
    print(plain(f"{type(inner).__name__}({settings})"))
    for wrapper in wrappers:
        chosen = (
            listing(wrapper.best_params_) if hasattr(wrapper, "best_params_") else wrapper.method
        )
        print(plain(f"{type(wrapper).__name__} by cross-validation: {chosen}."))
    target = f" to predict {model.target_!r}" if model.target_ else ""
    print(plain(f"Learned from {_rows(model.class_count_.sum())} rows{target}."), end="\n\n")
    _table(
        ["Class", "Rows", "Prior"], ([k, _rows(n), f"{prior:.3f}"] for k, n, prior in classes), 1
    )

    edges, parents = getattr(inner, "bins_", {}), defaultdict(list)
    for parent, child in getattr(inner, "arcs_", []):
        parents[child].append(parent)

    dates = {model._schema.columns[i] for i in model._schema.positions("date")} - edges.keys()

    def note(name: Any) -> str:
        if name in dates:
            return "dates, in days"
        if name in edges:
            return counted(len(edges[name]) + 1, "bin")
        if name in levels:
            return f"{counted(len(levels[name]), 'level')}: {listing(levels[name], 4)}"
        return f"left out: {left_out[name]}" if name in left_out else ""

    kinds = model.kinds_
    n_first = _MOST_LINES if len(kinds) <= _MOST_LINES else 10
    shown = [name for i, name in enumerate(kinds) if i < n_first or kinds[name] != "numeric"]
    lines = [[name, kinds[name], note(name)] for name in shown]
    if len(shown) < len(kinds):
        lines.append([f"and {len(kinds) - len(shown):,} more", "numeric", ""])
    _table(["Column", "Kind", ""], lines)
    if selected := getattr(inner, "selected_", None):
        print(
            plain(f"max_features keeps, from the best: {listing(selected, _MOST_LINES)}."),
            end="\n\n",
        )
    if members := getattr(inner, "members_", None):
        _table(["Member", "Weight", "Log-loss when chosen"], map(_member, members), 1)
        if model._fitted.summary.n_rows > SAMPLE_ROWS:
            print("They were chosen on a sample, in which rare classes have more rows.", end="\n\n")
    if parents:
        _table(
            ["Column", "Depends on"],
            ([child, ", ".join(map(str, own))] for child, own in parents.items()),
        )
    return None


def _member(member: dict[str, Any]) -> list[str]:
    options = ", ".join(
        f"{name}={own!r}" for name, own in member["options"].items() if name != "kinds"
    )
    loss = "n/a" if member["log_loss"] is None else f"{member['log_loss']:.3f}"
    return [f"{member['model']}({options})", f"{member['weight']:.2f}", loss]


def _top_words(model: Any) -> list[tuple[Any, Any, list[str]]]:
    model = model._layers[-1]
    found = model.top_words() if hasattr(model, "top_words") else {}
    return [
        (column, label, words)
        for column in found
        for label, words in found[column].items()
        if words
    ]


def top_words(model: Any) -> None:
    if lines := [(column, label, " | ".join(words)) for column, label, words in _top_words(model)]:
        _table(["Column", "Class", "Most telling words"], lines)


def change(verb: str, before: float, after: float) -> None:
    print(f"{verb} {_rows(abs(after - before))} rows. The model now has {_rows(after)}.")


def privacy(model: Any) -> None:
    print(f"The file is not anonymous. It holds {'; '.join(model.holds_)}.")


def evaluation(result: Any, as_json: bool) -> None:
    classes, confusion = result.classes.tolist(), result.confusion.tolist()
    metrics = {name: getattr(result, name) for name in _METRICS}
    if as_json:
        return _as_json(
            {"rows": len(result.proba), **metrics, "classes": classes, "confusion": confusion}
        )
    lines = [
        [_METRICS[name], "n/a" if math.isnan(v) else f"{v:.4f}"] for name, v in metrics.items()
    ]
    _table([f"On {counted(len(result.proba), 'row')}", ""], lines, 1)
    counts = (
        [label, *(f"{n:,}" for n in row)] for label, row in zip(classes, confusion, strict=True)
    )
    return _table(["True \\ predicted", *classes], counts, 1)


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
    _table(header, ([name, *(f"{own:.3f}" for own in values)] for name, *values in lines), 1)


def comparison(table: Any, as_json: bool) -> None:
    if as_json:
        return _as_json(table.to_dicts())
    lines = (
        [name, f"{accuracy:.3f} ± {a:.3f}", f"{loss:.3f} ± {b:.3f}", f"{seconds:.2f}"]
        for name, accuracy, a, loss, b, seconds in table.rows()
    )
    return _table(["Model", "Accuracy", "Log-loss", "Seconds"], lines, 1)


def ranking(table: Any, top: int, as_json: bool) -> None:
    if as_json:
        return _as_json(table.head(top).to_dicts())
    lines = [[name, f"{nats:.4f}"] for name, nats in table.head(top).rows()]
    lines += [[f"and {len(table) - top:,} more", ""]] * (len(table) > top)
    return _table(["Feature", "Mutual information (nats)"], lines, 1)
