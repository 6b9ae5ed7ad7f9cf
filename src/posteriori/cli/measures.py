"""What `evaluate` prints."""

import math
from typing import Any

from posteriori.cli.display import as_rows, print_json, print_table
from posteriori.data.results import as_records
from posteriori.errors import plain, shorten
from posteriori.meta.sets.coverage import Coverage
from posteriori.meta.sets.outputs import ATYPICAL
from posteriori.validation.evaluation import MEASURE_NAMES, Evaluation, rows_text


def as_json(result: Evaluation, sets: list[Coverage]) -> None:
    print_json(
        {
            "rows": result.totals.n_rows,
            "weight": result.size,
            "event": result.event,
            **{name: getattr(result, name) for name in MEASURE_NAMES},
            "intervals": result.intervals,
            "classes": result.classes.tolist(),
            "confusion": result.confusion.tolist(),
            "by_class": as_records(result.class_columns),
            "bands": as_records(result.band_columns(10)),
            "cutoffs": as_records(result.cutoff_columns()),
            "segments": result.segment_columns and as_records(result.segment_columns),
            **({"sets": [line._asdict() for line in sets]} if sets else {}),
        }
    )


def as_tables(result: Evaluation, sets: list[Coverage]) -> None:
    events = result.class_sizes[result.event_index]
    expected = result.risks.expected.sum() / result.size
    print(
        plain(
            f"The event is {shorten(result.event)}: {events / result.size:.2%} of the rows, where "
            f"the model expects {expected:.2%}."
        ),
        end="\n\n",
    )
    lines = [
        [
            MEASURE_NAMES[name],
            _figure(getattr(result, name)),
            _span(*result.intervals.get(name, ())),
        ]
        for name in _leading_measures(result)
    ]
    print_table([f"On {rows_text(result.size)}", "", "95% interval"], lines, 1)
    classes = result.classes.tolist()
    counts = zip(classes, result.confusion.tolist(), strict=True)
    print_table(["True \\ predicted", *classes], ([k, *map(as_rows, row)] for k, row in counts), 1)
    if sets:
        names = ["Sets", "Rows", "Covered", "Mean size", "Empty", f"Typicality under {ATYPICAL}"]
        print_table(names, map(_sets_line, sets), 1)
    if result.segment_columns is not None:
        header = [result.subject.by, "Rows", "Expected", "Observed", "Gini", "95% interval"]
        print_table(header, map(_segment_line, as_records(result.segment_columns)), 1)


def _sets_line(line: Coverage) -> list[Any]:
    covered, empty, atypical = (f"{x:.1%}" for x in (line.covered, line.empty, line.atypical))
    return [line.label, as_rows(line.rows), covered, f"{line.mean_size:.2f}", empty, atypical]


def _leading_measures(result: Evaluation) -> list[str]:
    """Cost where there are costs, then the ranking of two classes or the accuracy among more."""
    of_event = ["sensitivity", "specificity"]
    names = (
        ["auc", "gini", "ks", *of_event, "accuracy", "balanced_accuracy"]
        if result.is_binary
        else ["accuracy", "balanced_accuracy", "auc", *of_event]
    )
    return [
        *["cost"] * (result.costs is not None),
        *names,
        "log_loss",
        "brier",
        "calibration_error",
    ]


def _segment_line(line: dict[str, Any]) -> list[str]:
    return [
        line["segment"],
        as_rows(line["rows"]),
        f"{line['expected']:.2%}",
        f"{line['observed']:.2%}",
        _figure(line["gini"]),
        _span(line["gini_low"], line["gini_high"]),
    ]


def _figure(value: float) -> str:
    return "n/a" if math.isnan(value) else f"{value:.4f}"


def _span(low: float = math.nan, high: float = math.nan) -> str:
    return "" if math.isnan(low) else f"{low:.4f} to {high:.4f}"
