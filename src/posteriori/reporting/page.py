"""Writes the report's sections, and puts them into one HTML file."""

import base64
import io
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import jinja2
import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from posteriori import plot
from posteriori.data.held import HeldTable
from posteriori.errors import DataError, counted, listing, plain, quietly
from posteriori.estimators.base import BayesClassifier
from posteriori.plot import style
from posteriori.plot.rows import MOST_PLOTTED
from posteriori.reporting.checks import checks
from posteriori.reporting.study import Study
from posteriori.selection.analysis import stepwise
from posteriori.selection.auto import AutoBayes
from posteriori.selection.validation import shuffled_estimate
from posteriori.sheets import Sheet
from posteriori.storage.atomic import replacing

_MOST_AXES, _MOST_FEATURES, _MOST_CLASSES = 4, 15, 12


@dataclass(frozen=True)
class Picture:
    source: str
    caption: str


Block = str | Sheet | Picture


def report(model: Any, X: Any, y: Any, path: str | os.PathLike[str], groups: Any = None) -> None:
    """Write one HTML page, which needs no network, about a model and the rows that it learns from.

    It gives a verdict, the data as it was understood, the quality on held-out rows, the model, and
    checks of its assumptions. The page shows some of the data: levels, ranges and plotted rows.

    Parameters
    ----------
    model : estimator or None
        One that is not fitted is copied and fitted. Its quality is always cross-validated on
        these rows. None is `AutoBayes`. That and the discriminant models also get a
        discriminant analysis of the numeric columns.
    X, y
        As in `fit`. Past 20,000 rows, all but the fit itself uses a sample.
    groups : array-like or str, optional
        As in `cross_validate`.
    """
    if model is not None and not isinstance(model, BayesClassifier):
        raise TypeError(f"report takes one of posteriori's models or None, not {model!r}.")
    if hasattr(X, "refuse_to_replace"):
        X.refuse_to_replace(path)
    with replacing(path) as file:
        study = Study.of(AutoBayes() if model is None else model, X, y, groups)
        analyse = isinstance(study.model, AutoBayes) or study.is_discriminant
        with quietly():
            found = list(checks(study, analyse))
            sections = {
                "Data": _data(study),
                "Performance": _performance(study),
                "Model": _model(study),
            }
            if analyse and study.complete:
                sections["Discriminant analysis"] = _analysis(study)
            written = {title: list(blocks) for title, blocks in sections.items()}
            verdict = _verdict(study, [check.title for check in found if check.advice])
        template = jinja2.Environment(
            autoescape=True, finalize=lambda own: own if hasattr(own, "__html__") else plain(own)
        ).from_string(files(__package__).joinpath("page.html").read_text("utf-8"))
        title = f"Predicting {study.survey.data.label or 'the class'}"
        file.write(
            template.render(title=title, verdict=verdict, sections=written, checks=found).encode()
        )


def _pictures(
    draw: Callable[..., Any], *captions: str, height: float = style.SIZE[1]
) -> Iterator[Picture]:
    """A figure for each caption. A plot that does not suit these rows is left out."""
    figures = [Figure((style.SIZE[0], height), layout="constrained") for _ in captions]
    with (
        warnings.catch_warnings(),
        suppress(DataError),
        mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "", "text.usetex": False}),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text
        draw(*(figure.subplots() for figure in figures))
        for figure, caption in zip(figures, captions, strict=True):
            figure.savefig(buffer := io.BytesIO(), format="svg", metadata={"Date": None})
            yield Picture(
                f"data:image/svg+xml;base64,{base64.b64encode(buffer.getvalue()).decode()}", caption
            )


def _verdict(study: Study, concerns: list[str]) -> list[str]:
    result, n_rows = study.result, len(study.result.truth)
    majority, best = study.schema.classes.tolist()[study.shares.argmax()], study.shares.max()
    margin = 2 * np.sqrt((result.accuracy * (1 - result.accuracy) + 1 / n_rows) / n_rows)
    lines = [
        f"On {counted(n_rows, 'row')} that it had not seen, {type(study.model).__name__} is right "
        f"{result.accuracy:.1%} of the time, give or take {100 * margin:.1f} points. Always "
        f"answering {majority!r} is right {best:.1%} of the time."
    ]
    if result.costs is not None:
        lines.append(
            f"Its mean cost is {result.cost:.3f}, against "
            f"{(study.shares @ result.costs).min():.3f} for the best fixed answer."
        )
    gain = 1 - result.log_loss / study.entropy
    if gain > 0.02:
        lines.append(f"Its probabilities remove {gain:.0%} of the uncertainty about the label.")
    else:
        lines.append("Its probabilities are no better than the class frequencies alone.")
    if telling := [
        name for name, nats in study.ranking.head(3).rows() if nats > 0.01 * study.entropy
    ]:
        lines.append(f"Taken one at a time, what tells most is {listing(telling)}.")
    lines.append(
        f"Checks to look into: {'; '.join(concerns)}." if concerns else "No check raised a concern."
    )
    return lines


def _data(study: Study) -> Iterator[Block]:
    batch, schema, model = study.batch, study.schema, study.model
    yield (
        f"{counted(study.survey.n_labelled, 'labelled row')}, "
        f"{counted(len(schema.kinds), 'column')} and {len(schema.classes):,} classes."
    )
    if len(batch) < study.survey.n_labelled:
        yield f"The tables and checks use a sample of {len(batch):,} rows."
    if len(batch) > MOST_PLOTTED:
        yield f"Plots of rows show a sample of {MOST_PLOTTED:,}."
    sizes = np.bincount(batch.labels, minlength=len(schema.classes))
    yield Sheet(
        "Classes",
        schema.classes.tolist(),
        {"rows": sizes, "share (%)": (100 * sizes / sizes.sum()).round(1)},
    )
    kinds, left_out = model.kinds_, model.left_out_
    ranks = {name: i for i, name in enumerate(study.ranking["feature"])}
    names = (
        list(kinds)
        if len(kinds) <= 30
        else sorted(kinds, key=lambda name: ranks.get(str(name), -1))[:30]
    )
    blanks, contents = zip(*(_column(study, name, left_out) for name in names), strict=True)
    more = f"And {len(kinds) - len(names):,} more that tell less." * (len(kinds) > len(names))
    yield Sheet(
        "Columns, as they were understood",
        names,
        {"kind": [kinds[name] for name in names], "blank (%)": blanks, "holds": contents},
        more,
    )
    yield from (f"Notice: {notice}" for notice in study.notices)


def _column(study: Study, name: Any, left_out: dict[Any, str]) -> tuple[float, str]:
    batch, schema = study.batch, study.schema
    if name in left_out or name not in schema.variable_of:
        return np.nan, f"left out: {left_out[name]}" if name in left_out else "words"
    v = schema.variable_of[name]
    if v >= len(schema.numbers):
        levels = schema.level_codes[name]
        blank = np.mean(batch.codes[:, v - len(schema.numbers)] < 0)
        return round(100 * blank, 1), f"{counted(len(levels), 'level')}: {listing(levels, 3)}"
    cells = study.X[:, [v]].toarray() if study.survey.is_sparse else batch.dense[:, v]
    filled = cells[~np.isnan(cells)]
    is_date = schema.kinds[schema.numbers[v]] == "date"
    ends = [
        np.datetime64(int(own), "D") if is_date else f"{own:.6g}"
        for own in (np.quantile(filled, [0, 1, 0.5]) if len(filled) else ())
    ]
    holds = "{} to {}, median {}".format(*ends) if ends else ""
    return round(100 * (1 - len(filled) / len(cells)), 1), holds


def _performance(study: Study) -> Iterator[Block]:
    result, shares = study.result, study.shares
    yield (
        "The model was fitted again for each of several shuffled folds, and judged on the rows "
        "that it had not seen. The baseline ignores the columns."
    )
    n_classes = np.count_nonzero(shares)
    lines = {
        "Accuracy": (result.accuracy, shares.max(), "The share of right answers"),
        "Balanced accuracy": (
            result.balanced_accuracy,
            1 / n_classes,
            "The same, with each class counting equally",
        ),
        "Log-loss": (
            result.log_loss,
            study.entropy,
            "How surprised it is by the truth; lower is better",
        ),
        "Area under ROC": (result.auc, 0.5, "How well it ranks the rows; 1 is perfect"),
    }
    ours, theirs, meanings = zip(*lines.values(), strict=True)
    yield Sheet(
        "On held-out rows",
        list(lines),
        {"model": np.round(ours, 3), "baseline": np.round(theirs, 3), "meaning": meanings},
    )
    yield from _pictures(
        lambda ax: plot.confusion(result, ax),
        "Right answers lie on the diagonal.",
        height=3.6 + 1.2 * (n_classes > 10),
    )
    yield from _pictures(
        lambda ax: plot.reliability(result, ax),
        "Honest probabilities lie on the dotted line, or their 95% bars reach it. Larger dots "
        "hold more rows.",
    )
    yield from _pictures(
        lambda ax: plot.roc(result, ax),
        "Nearer the top left is better. The dotted line is guessing.",
    )
    yield from _pictures(
        lambda ax: plot.precision_recall(result, ax), "Nearer the top right is better."
    )
    if len(result.classes) == 2:
        yield from _pictures(
            lambda ax: plot.cost_curve(result, ax),
            "If the probabilities are honest, the threshold in use lies near the lowest point.",
        )


def _model(study: Study) -> Iterator[Block]:
    model, inner, X, y = study.model, study.layers[-1], study.X, study.y
    described = " ".join(repr(inner._with_options({"kinds": None})).split())
    wrappers = "".join(f", within {type(own).__name__}" for own in study.layers[-2::-1])
    is_blend = isinstance(inner, AutoBayes)
    blend = " It tried many models on these rows, and blends those below." * is_blend
    yield f"The model is {described.removesuffix('()')}{wrappers}.{blend}"
    if members := getattr(inner, "members_", None):
        options = [
            ", ".join(f"{name}={own}" for name, own in member["options"].items() if name != "kinds")
            for member in members
        ]
        yield Sheet(
            "Its members",
            [own["model"] for own in members],
            {"weight": [round(own["weight"], 2) for own in members], "options": options},
        )
    for column, words in (inner.top_words(8) if hasattr(inner, "top_words") else {}).items():
        yield Sheet(
            f"Words that speak for each class, in {column}",
            list(words),
            {"words": [" | ".join(own) for own in words.values()]},
        )
    yield from _pictures(
        lambda ax: plot.mutual_information(study.ranking, ax=ax),
        "Columns that repeat each other all score well here.",
    )
    first = X[:1] if study.survey.is_sparse else HeldTable(study.batch.take(np.arange(1)))
    yield from _pictures(
        lambda ax: plot.waterfall(model, first, ax=ax),
        f"The reasons for row {study.survey.rows[0] + 1}. Bars to the right speak for the "
        "prediction.",
    )
    for tuned in (own for own in study.layers if hasattr(own, "cv_results_")):
        yield from _pictures(
            lambda ax, own=tuned: plot.tuning(own, ax=ax), "The marked value was chosen."
        )
    if hasattr(inner, "arcs_"):
        yield from _pictures(
            lambda ax: plot.graph(inner, ax),
            "Each arrow leads to a column that depends on the one before.",
            height=max(3.6, 0.17 * min(len(inner.arcs_), 60)),
        )
    names = {} if study.survey.is_sparse else {str(name): name for name in study.schema.nodes}
    ranked = [names[name] for name in study.ranking["feature"] if name in names]
    fitted = (
        "Shading is the data; any lines or dots are what the model fitted."
        if model._has_density
        else "The data, by class."
    )
    for column in ranked[:4]:
        yield from _pictures(lambda ax, own=column: plot.distribution(model, X, y, own, ax), fitted)
    if (
        len(numbers := [name for name in ranked if name not in study.schema.level_codes]) > 1
        and len(names) <= 100
    ):
        yield from _pictures(
            lambda ax: plot.regions(model, X, y, numbers[:2], ax),
            "What it would predict if it knew only these two.",
        )


def _analysis(study: Study) -> Iterator[Block]:
    inner = study.layers[-1]
    options = {name: getattr(inner, name) for name in ("robust",) if study.is_discriminant}
    model, X, y = study.discriminant(**options)
    model.fit(X, y)
    result, width = model.canonical(), len(model.features_)
    yield (
        f"Linear discriminant analysis of the {counted(width, 'numeric column')}, on the "
        f"{len(y):,} rows that have them all. It finds the directions along which the classes lie "
        f"furthest apart. By itself it is right on {shuffled_estimate(model, X, y).accuracy:.1%} "
        "of held-out rows."
    )
    if not len(result.eigenvalues):
        return
    views = [
        "The view that parts the classes best, on the training rows.",
        "The view that keeps most variance, without regard to the classes. Ellipses hold about "
        "95% of a class.",
    ]
    yield from (
        _pictures(lambda *axes: plot.biplot(model, X, y, True, axes), *views)
        if width > 1
        else _pictures(lambda ax: plot.scores(model, X, y, ax), views[0])
    )
    for sheet in result.sheets(_MOST_FEATURES):
        if len(sheet.columns) > _MOST_CLASSES and sheet is result.distances:
            continue
        later = [f"axis {i + 1}" for i in range(_MOST_AXES, len(result.eigenvalues))]
        yield Sheet(
            sheet.title,
            sheet.index,
            {name: own for name, own in sheet.columns.items() if name not in later},
            sheet.note,
        )
    if 1 < width <= 500:
        steps = stepwise(X, y, kinds=model.kinds)
        columns = {name: steps[name].to_list() for name in ("action", "feature", "wilks", "F")}
        yield Sheet(
            "Stepwise selection",
            steps["step"].to_list(),
            columns,
            "There are no p-values: they do not hold after selection.",
        )
