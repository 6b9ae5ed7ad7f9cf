"""What the commands print. Users' names and values stay plain text, whatever they hold."""

import json
import math
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from posteriori.errors import counted, listing

_MOST_LINES = 60
_METRICS = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "log_loss": "Log-loss",
    "brier": "Brier score",
    "auc": "Area under ROC",
    "calibration_error": "Calibration error",
    "cost": "Mean cost",
}


def plain(value: object) -> str:
    """Control characters could steer the terminal, so they are spelled out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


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
    console = Console()
    Console(width=None if console.is_terminal else 10_000).print(table)
    print()


def _as_json(facts: dict[str, Any]) -> None:
    print(json.dumps(facts, indent=2, ensure_ascii=False))


def _rows(weight: float) -> str:
    return f"{weight:,.0f}" if weight == round(weight) else f"{weight:,.6g}"


def describe(model: Any, as_json: bool = False) -> None:
    """The model's options, classes and columns, and what its file holds of the data."""
    classes = zip(
        model.classes_.tolist(), model.class_count_.tolist(), model.priors_.tolist(), strict=True
    )
    levels, left_out = model.categories_, model.left_out_
    options = model.get_params()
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
                "model": type(model).__name__,
                "options": options,
                "target": model.target_,
                "rows": model.class_count_.sum(),
                "classes": [{"label": k, "rows": n, "prior": prior} for k, n, prior in classes],
                "columns": columns,
                "top_words": [
                    {"column": column, "label": label, "words": words}
                    for column, label, words in _top_words(model)
                ],
                "holds": model.holds_,
            }
        )

    settings = ", ".join(
        f"{name}={value!r}" for name, value in options.items() if value is not None
    )
    print(plain(f"{type(model).__name__}({settings})"))
    target = f" to predict {model.target_!r}" if model.target_ else ""
    print(plain(f"Learned from {_rows(model.class_count_.sum())} rows{target}."), end="\n\n")
    _table(
        ["Class", "Rows", "Prior"], ([k, _rows(n), f"{prior:.3f}"] for k, n, prior in classes), 1
    )

    def note(name: Any) -> str:
        if name in levels:
            return f"{counted(len(levels[name]), 'level')}: {listing(levels[name], 4)}"
        return f"left out: {left_out[name]}" if name in left_out else ""

    kinds = model.kinds_
    shown = [name for i, name in enumerate(kinds) if i < _MOST_LINES or kinds[name] != "numeric"]
    lines = [[name, kinds[name], note(name)] for name in shown]
    if len(shown) < len(kinds):
        lines.append([f"and {len(kinds) - len(shown):,} more", "numeric", ""])
    return _table(["Column", "Kind", ""], lines)


def _top_words(model: Any) -> list[tuple[Any, Any, list[str]]]:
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
        defined = {name: None if math.isnan(value) else value for name, value in metrics.items()}
        return _as_json(
            {"rows": len(result.proba), **defined, "classes": classes, "confusion": confusion}
        )
    lines = [
        [_METRICS[name], "n/a" if math.isnan(v) else f"{v:.4f}"] for name, v in metrics.items()
    ]
    _table([f"On {counted(len(result.proba), 'row')}", ""], lines, 1)
    counts = (
        [label, *(f"{n:,}" for n in row)] for label, row in zip(classes, confusion, strict=True)
    )
    return _table(["True \\ predicted", *classes], counts, 1)
