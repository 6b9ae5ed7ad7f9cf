"""Plots of rows on a model's discriminant axes."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.batch import Batch, LabelledBatch
from posteriori.data.held import HeldTable
from posteriori.errors import DataError, listing
from posteriori.estimators.base import fitted_of
from posteriori.inference.predictor import Predictor
from posteriori.plot import style
from posteriori.plot.rows import HALO, ellipses, note_sample, read_rows, scatter, thinned
from posteriori.sources.dispatch import rereadable
from posteriori.validation.cohort import Cohort
from posteriori.validation.folds import Folds
from posteriori.validation.held_out import out_of_fold, score_splits

_MOST_ARROWS = 6
_LETTER_WIDTH, _LINE_HEIGHT = 0.017, 0.052  # of an arrow's name, as shares of the plot


def biplot(
    model: Any,
    X: Any,
    y: Any,
    pca: bool = False,
    ax: Any = None,
    *,
    held_out: bool = False,
    groups: Any = None,
) -> Any:
    """The rows on the first two discriminant axes, with 95% ellipses and the columns as arrows.

    With `pca`, the principal components of the standardised columns stand beside them, and `ax` is
    a pair. With one axis, it draws `scores`.

    Training rows lie further apart than new ones will: with more columns than rows, even noise
    forms tight clusters. With `held_out`, each row is placed by a fit that did not see it, nor any
    row of its `groups`.
    """
    if pca and ax is None:
        from matplotlib import pyplot

        size = 2 * style.SIZE[0], style.SIZE[1]
        ax = pyplot.subplots(1, 2, figsize=size, layout="constrained")[1]
    model = copy.copy(model)  # which no other thread can update meanwhile
    X = rereadable(X)
    panel, shares = ax[0] if pca else ax, model.explained_variance_ratio_
    cohort, batch = read_rows(model, X, y, groups)
    if len(shares) > 1:
        names = (f"Axis {i + 1} ({shares[i]:.0%})" for i in (0, 1))
        panel = style.axes(panel, _title("Discriminant axes", held_out), *names)
        _view(panel, _project(model, cohort, batch, held_out)[:, :2], batch)
        if len(shares) > 2:
            style.note(panel, f"These are the first 2 of {len(shares)} axes.")
        note_sample(panel, cohort)
    else:
        panel = scores(model, X, y, panel, held_out=held_out, groups=groups)
    if not pca:
        return panel
    _principal_components(ax[1], batch)
    note_sample(ax[1], cohort)
    return ax


def scores(
    model: Any, X: Any, y: Any, ax: Any = None, *, held_out: bool = False, groups: Any = None
) -> Any:
    """Histograms by class of the first discriminant axis or, in other models, of the log-odds.

    Each class's bars sum to 1. `held_out` and `groups` are as in `biplot`.
    """
    model = copy.copy(model)  # which no other thread can update meanwhile
    cohort, batch = read_rows(model, X, y, groups)
    if len(getattr(model, "explained_variance_ratio_", ())):
        values, name = _project(model, cohort, batch, held_out)[:, 0], "Discriminant score"
    elif len(model.classes_) == 2:
        values = np.clip(_log_odds(model, cohort, batch, held_out), -50, 50)
        name = f"Log-odds of {style.label(model.classes_[1])}"
    else:
        raise DataError("This plot takes two classes, or a model with a discriminant axis.")
    ax = style.axes(ax, _title("Scores by class", held_out), name, "Share of the class")
    edges, occurring = np.histogram_bin_edges(values, 30), np.unique(batch.labels).tolist()
    handles = []
    for k in occurring:
        counts = np.histogram(values[batch.labels == k], edges)[0]
        handles.append(
            ax.stairs(counts / counts.sum(), edges, fill=True, color=style.colour(k), alpha=0.55)
        )
    style.legend(ax, handles, style.labels(batch.schema.classes[occurring].tolist(), 18))
    note_sample(ax, cohort)
    return ax


def _title(subject: str, held_out: bool) -> str:
    return f"{subject}, on held-out rows" if held_out else subject


def _log_odds(model: Any, cohort: Cohort, batch: LabelledBatch, held_out: bool) -> Floats:
    if not held_out:
        return np.diff(model.predict_log_proba(HeldTable(batch)))[:, 0]
    folds = Folds.of(5, cohort, seed=0)
    logs = out_of_fold(fitted_of(model).recipe, cohort, folds)[
        np.argsort(np.concatenate(folds.tests))
    ]
    return np.diff(logs[:, np.searchsorted(cohort.classes, model.classes_)])[:, 0]


def _keep_predictor(predictor: Predictor, *rows: Any) -> list[Predictor]:
    return [predictor]


def _project(model: Any, cohort: Cohort, batch: LabelledBatch, held_out: bool) -> Floats:
    """The rows on the model's axes.

    A fit without a fold has axes of another order, sign and tilt. The regression that takes its
    training rows to their places on the model's axes takes its held-out rows there too.
    """
    points = np.asarray(model.transform(HeldTable(batch)))
    if not held_out:
        return points
    folds, placed = Folds.of(5, cohort, seed=0), np.empty_like(points)
    recipe = fitted_of(model).nesting[-1].recipe  # which has the axes
    for i, (result,) in enumerate(score_splits([recipe], cohort, folds, _keep_predictor)):
        if isinstance(result, DataError):
            raise result
        predictor, train, test = result[0], folds.train(i), folds.tests[i]
        on_axes = predictor.likelihood.transform(batch.under(predictor.schema))
        on_axes = np.c_[on_axes, np.ones(len(batch))]
        placed[test] = on_axes[test] @ np.linalg.lstsq(on_axes[train], points[train])[0]
    return placed


def _standardised(batch: Batch) -> Floats:
    """With each blank at its column's mean."""
    features = batch.features()
    filled = np.maximum((~np.isnan(features)).sum(axis=0), 1)
    centred = np.nan_to_num(features - np.nansum(features, axis=0) / filled)
    deviations = centred.std(axis=0)
    return centred / np.where(deviations > 0, deviations, np.inf)


def _principal_components(ax: Any, batch: LabelledBatch) -> None:
    scaled = np.c_[_standardised(batch), np.zeros(len(batch))]  # so that there are two
    left, lengths, _ = np.linalg.svd(scaled, full_matrices=False)
    shares = lengths**2 / ((lengths**2).sum() or 1)
    style.axes(
        ax, "Principal components", *(f"Component {i + 1} ({shares[i]:.0%})" for i in (0, 1))
    )
    _view(ax, left[:, :2] * lengths[:2], batch)


def _view(ax: Any, points: Floats, batch: LabelledBatch) -> None:
    scatter(ax, points, batch.labels, batch.schema.classes)
    ellipses(ax, points, batch.labels, batch.schema.classes)
    dots = thinned(batch.labels)
    _arrows(ax, points[dots], _standardised(batch.take(dots)), batch.schema.feature_names)


def _arrows(ax: Any, points: Floats, scaled: Floats, names: Sequence[str]) -> None:
    """Each feature's correlations with the two axes, for the features that they show best."""
    centre = points.mean(axis=0)
    centred = points - centre
    correlations = scaled.T @ (centred / np.maximum(centred.std(axis=0), 1e-12)) / len(points)
    tips = centre + correlations * 0.8 * np.quantile(abs(centred), 0.99, axis=0)
    order = np.argsort(-(correlations**2).sum(axis=1), kind="stable").tolist()
    ax.update_datalim(tips[order[:_MOST_ARROWS]])  # an arrow that ends outside would vanish
    ax.autoscale_view()
    corner, far_corner = np.array([ax.get_xlim(), ax.get_ylim()]).T
    taken: list[tuple[float, float, float]] = []
    best = order[:_MOST_ARROWS]
    shown = dict(zip(best, style.labels([names[j] for j in best], 20), strict=True))
    for j in sorted(best, key=lambda j: abs(correlations[j, 1])):
        arrow = {"arrowstyle": "->", "color": "#222222", "linewidth": 0.9, "shrinkA": 0}
        ax.annotate("", tips[j], centre, arrowprops=arrow)
        name, tip = shown[j], (tips[j] - corner) / (far_corner - corner)
        taken.append(_free_place(tip, len(name), correlations[j, 1] > 0, taken))
        ax.annotate(
            name,
            tips[j],
            taken[-1][:2],
            textcoords="axes fraction",
            ha="center",
            va="center",
            fontsize=8,
            style="italic",
            path_effects=HALO,
            zorder=4,
            arrowprops={"arrowstyle": "-", "color": style.GREY, "linewidth": 0.5, "shrinkA": 0},
        )
    if rest := [names[j] for j in order[_MOST_ARROWS:]]:
        style.note(
            ax,
            f"Only the {_MOST_ARROWS} strongest of {len(names):,} arrows are drawn, and not those "
            f"of {listing(rest, 4)}.",
        )


def _free_place(
    tip: Floats, n_letters: int, points_up: bool, taken: list[tuple[float, float, float]]
) -> tuple[float, float, float]:
    """A name's centre and half its width, as shares of the plot, clear of the other names."""
    half, step = n_letters * _LETTER_WIDTH / 2, _LINE_HEIGHT if points_up else -_LINE_HEIGHT
    x, y = float(np.clip(tip[0], half, 1 - half)), tip[1] + 0.7 * step
    while any(
        abs(x - other_x) < half + other_half and abs(y - other_y) < _LINE_HEIGHT
        for other_x, other_y, other_half in taken
    ):
        y += step / 4
    return x, y, half
