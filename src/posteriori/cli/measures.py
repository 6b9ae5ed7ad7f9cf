"""How good a model is, as `fit` and `evaluate` print it."""

from typing import TYPE_CHECKING, Any

import numpy as np

from posteriori.cli.display import print_json, print_sentences, print_table
from posteriori.data.results import as_records
from posteriori.errors import counted, shorten
from posteriori.learning.fitted import Fitted
from posteriori.learning.overview import weight_text
from posteriori.stats.sample import SAMPLE_ROWS
from posteriori.validation.evaluation import Evaluation
from posteriori.validation.evaluation_sheets import class_texts, leading_measures
from posteriori.validation.evaluation_tables import band_table, class_table, cutoff_table
from posteriori.validation.headline import Headline
from posteriori.validation.measure_texts import MEASURE_NAMES, figure_text, interval_text, rows_text

if TYPE_CHECKING:
    from posteriori.meta.sets.coverage import Coverage

_MOST_CLASSES, _MOST_MISTAKES = 10, 5  # lines
_ENOUGH_FOR_RECALL = 5  # held-out rows of a class
_MATRIX_WIDTH = 80  # characters


def print_estimate(result: Evaluation | None, fitted: Fitted[Any]) -> None:
    """The measures that suit the problem, beside those of the best fixed answer."""
    if len(classes := fitted.schema.classes.tolist()) == 1:
        print_sentences(
            [
                f"All rows have the class {shorten(classes[0])}, so the model gives every row that "
                "answer. Check the target, or add rows of another class with `posteriori update`."
            ]
        )
        return
    if result is None:
        print_sentences(["Its quality was not estimated. Run `posteriori evaluate` on other rows."])
        return
    headline = Headline.of(result, fitted)
    fixed_answer = shorten(headline.label(headline.fixed_answer))
    baseline = "Majority class" if result.costs is None else f"Always {fixed_answer}"
    lines = (
        [
            headline.title(measure),
            figure_text(headline.value(measure), 3),
            interval_text(*headline.interval(measure), 3),
            figure_text(headline.baseline(measure), 3),
        ]
        for measure in headline.measures
        if measure != "recall" or not _is_too_rare(headline)
    )
    title = f"On {counted(len(result.truth), 'held-out row')}"
    print_table([title, "This model", "95% interval", baseline], lines, 1)
    print_sentences(_remarks(headline, fitted))


def _is_too_rare(headline: Headline) -> bool:
    k = headline.rare_class
    return k is not None and int(np.sum(headline.result.truth == k)) < _ENOUGH_FOR_RECALL


def _remarks(headline: Headline, fitted: Fitted[Any]) -> list[str]:
    def is_clearly_better(measure: str) -> bool:
        (low, high), baseline = headline.interval(measure), headline.baseline(measure)
        return high < baseline if measure in ("cost", "log_loss") else low > baseline

    remarks = []
    if is_too_rare := _is_too_rare(headline):
        assert headline.rare_class is not None
        label = shorten(headline.label(headline.rare_class))
        remarks.append(f"The class {label} has too few held-out rows to measure its recall.")
    if not any(is_clearly_better(measure) for measure in headline.measures if measure != "recall"):
        remarks.append("The model is not clearly better than giving every row the same answer.")
    elif headline.value("log_loss") > headline.baseline("log_loss"):
        remarks.append("Its probabilities are worse than the class shares. Try --calibrate.")
    elif headline.needs_costs and not is_too_rare:
        remarks.append("To find more of the rare class, say with --cost what missing one costs.")
    if fitted.recipe.name == "AutoBayes" and fitted.summary.n_rows > 2 * SAMPLE_ROWS:
        remarks.append(
            f"The estimate is from {SAMPLE_ROWS:,} rows. The model has learned more, and is likely "
            "to do better."
        )
    return remarks


def print_evaluation(result: Evaluation, sets: list["Coverage"], has_given_event: bool) -> None:
    """Among more than two classes, the event is mentioned only where the user has a use for it."""
    shows_event = result.is_binary or has_given_event or result.segment_columns is not None
    lines = (
        [
            MEASURE_NAMES[name],
            figure_text(getattr(result, name)),
            interval_text(*result.intervals[name]),
        ]
        for name in leading_measures(result)
        if shows_event or name not in ("sensitivity", "specificity")
    )
    print_table([f"On {rows_text(result.size)}", "", "95% interval"], lines, 1)
    if shows_event:
        observed = result.class_sizes[result.event_index] / result.size
        expected = result.risks.expected.sum() / result.size
        rates = f"{observed:.2%} of the rows, where the model expects {expected:.2%}"
        print_sentences([f"The event is {shorten(result.event)}: {rates}."])
    if len(result.classes) > 2:  # of two, each one's sensitivity is the other's specificity
        _print_classes(result)
    _print_confusion(result)
    if sets:
        from posteriori.meta.sets.outputs import ATYPICAL

        names = ["Sets", "Rows", "Covered", "Mean size", "Empty", f"Typicality under {ATYPICAL}"]
        print_table(names, map(_sets_line, sets), 1)
    if result.segment_columns is not None:
        header = [result.subject.by, "Rows", "Expected", "Observed", "Gini", "95% interval"]
        print_table(header, map(_segment_line, as_records(result.segment_columns)), 1)


def _print_classes(result: Evaluation) -> None:
    """Of many, those that are missed most often."""
    lines = list(zip(result.classes.tolist(), *class_texts(result).values(), strict=True))
    title = "Class"
    if len(lines) > _MOST_CLASSES:
        title = f"Worst {_MOST_CLASSES} of {len(lines):,} classes"
        lines = [lines[k] for k in np.argsort(result.sensitivities, kind="stable")[:_MOST_CLASSES]]
    print_table([title, "Sensitivity (95% interval)", "Specificity"], lines, 1)


def _print_confusion(result: Evaluation) -> None:
    """The confusion matrix or, if that is too wide, its largest cells off the diagonal."""
    labels = result.classes.tolist()
    header = ["True \\ predicted", *labels]
    if len(labels) <= 3 or sum(len(str(title)) + 3 for title in header) <= _MATRIX_WIDTH:
        rows = zip(labels, result.confusion.tolist(), strict=True)
        print_table(header, ([label, *map(weight_text, row)] for label, row in rows), 1)
        return
    mistakes = result.confusion * (1 - np.eye(len(labels)))
    commonest = np.argsort(-mistakes, axis=None, kind="stable")[:_MOST_MISTAKES]
    lines = [
        [labels[true], labels[predicted], weight_text(mistakes[true, predicted])]
        for true, predicted in zip(*np.divmod(commonest, len(labels)), strict=True)
        if mistakes[true, predicted]
    ]
    if lines:
        print_table(["Commonest mistakes", "Predicted as", "Rows"], lines, 2)


def print_as_json(result: Evaluation, sets: list["Coverage"]) -> None:
    print_json(
        {
            "rows": result.totals.n_rows,
            "weight": result.size,
            "event": result.event,
            **{name: getattr(result, name) for name in MEASURE_NAMES},
            "intervals": result.intervals,
            "classes": result.classes.tolist(),
            "confusion": result.confusion.tolist(),
            "by_class": as_records(class_table(result)),
            "bands": as_records(band_table(result, 10)),
            "cutoffs": as_records(cutoff_table(result)),
            "segments": result.segment_columns and as_records(result.segment_columns),
            **({"sets": [line._asdict() for line in sets]} if sets else {}),
        }
    )


def _sets_line(line: "Coverage") -> list[Any]:
    covered, empty, atypical = (f"{x:.1%}" for x in (line.covered, line.empty, line.atypical))
    return [line.label, weight_text(line.rows), covered, f"{line.mean_size:.2f}", empty, atypical]


def _segment_line(line: dict[str, Any]) -> list[str]:
    return [
        line["segment"],
        weight_text(line["rows"]),
        f"{line['expected']:.2%}",
        f"{line['observed']:.2%}",
        figure_text(line["gini"]),
        interval_text(line["gini_low"], line["gini_high"]),
    ]
