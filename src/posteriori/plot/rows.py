"""Plots of rows beside the model that was fitted to them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patheffects import withStroke

from posteriori.arrays import Floats, Ints
from posteriori.data.batch import Batch, LabelledBatch
from posteriori.data.examples import nothing_labelled
from posteriori.data.held import HeldTable
from posteriori.errors import DataError, quietly
from posteriori.estimators.dataset import Dataset
from posteriori.plot import style
from posteriori.selection.survey import Survey

MOST_PLOTTED = 2000
_MOST_ARROWS, _MOST_LEVELS = 6, 10
_HALO = [withStroke(linewidth=2.5, foreground="white")]


def _rows(model: Any, X: Any, y: Any) -> LabelledBatch:
    known = model._fitted.summary
    with quietly():
        survey = Survey.of(model, Dataset(model._source(X, known.schema), y), known, MOST_PLOTTED)
        if not len(survey):
            raise nothing_labelled()
        return survey.collect(model)


def _variable(batch: Batch, column: Any) -> int:
    schema = batch.schema
    name = schema.column(column, "column")
    if name not in schema.variable_of:
        raise DataError(f"Column {name!r} is neither numeric nor a category in this model.")
    return schema.variable_of[name]


def _scatter(ax: Any, points: Floats, labels: Ints, classes: Any, ellipses: bool) -> None:
    """Many classes are named at their centres, where a legend could not be matched to them."""
    handles, occurring = [], np.unique(labels).tolist()
    circle = np.exp(1j * np.linspace(0, 2 * np.pi, 60))
    for k in occurring:
        own = points[labels == k]
        handles.append(
            ax.plot(
                *own.T,
                style.marker(k),
                color=style.colour(k),
                markersize=3,
                alpha=0.55,
                markeredgewidth=0,
            )[0]
        )
        if ellipses and len(own) > 2:
            values, vectors = np.linalg.eigh(np.cov(own.T))
            outline = (
                np.c_[circle.real, circle.imag] * np.sqrt(5.991 * np.maximum(values, 0)) @ vectors.T
            )
            ax.plot(
                *(own.mean(axis=0) + outline).T,
                color=style.colour(k),
                linewidth=0.9,
                alpha=0.4 if len(occurring) > style.MOST_IN_A_LEGEND else 1,
            )
        if len(occurring) > style.MOST_IN_A_LEGEND:
            ax.annotate(
                style.label(classes[k], 12),
                own.mean(axis=0),
                ha="center",
                va="center",
                fontsize=8,
                weight="bold",
                path_effects=_HALO,
            )
    if len(occurring) <= style.MOST_IN_A_LEGEND:
        style.legend(ax, handles, [style.label(classes[k], 18) for k in occurring])


def _arrows(ax: Any, points: Floats, scaled: Floats, names: Sequence[str]) -> None:
    """Each feature's correlation with the two axes, for those that they show best."""
    centred = points - points.mean(axis=0)
    pulls = scaled.T @ (centred / np.maximum(centred.std(axis=0), 1e-12)) / len(points)
    tips = pulls * 0.8 * np.quantile(abs(centred), 0.99, axis=0)
    taken: list[int] = []
    for j in np.argsort(-(pulls**2).sum(axis=1))[: 5 * _MOST_ARROWS]:
        # One that would lie on another is left out, or neither name could be read.
        if len(taken) < _MOST_ARROWS and all(
            (abs(pulls[j] - pulls[i]) > [0.8, 0.16]).any() for i in taken
        ):
            taken.append(j)
            tip = points.mean(axis=0) + tips[j]
            ax.annotate(
                "",
                tip,
                points.mean(axis=0),
                arrowprops={"arrowstyle": "->", "color": "#222222", "linewidth": 0.9},
            )
            up = "bottom" if pulls[j, 1] > 0 else "top"
            ax.annotate(
                style.label(names[j], 20),
                tip,
                ha="center",
                va=up,
                fontsize=8,
                style="italic",
                path_effects=_HALO,
            )


def _standardised(batch: Batch) -> Floats:
    features = batch.features()
    filled = np.maximum((~np.isnan(features)).sum(axis=0), 1)
    centred = np.nan_to_num(features - np.nansum(features, axis=0) / filled)
    deviations = centred.std(axis=0)
    return centred / np.where(deviations > 0, deviations, np.inf)


def biplot(model: Any, X: Any, y: Any, pca: bool = False, ax: Any = None) -> Any:
    """The rows on the first two discriminant axes, with 95% ellipses and the columns as arrows.

    With `pca`, the principal components of the standardised columns stand beside them, and `ax` is
    a pair. With one axis, it draws `scores`.
    """
    if pca and ax is None:
        from matplotlib import pyplot

        size = 2 * style.SIZE[0], style.SIZE[1]
        ax = pyplot.subplots(1, 2, figsize=size, layout="constrained")[1]
    batch, own = _rows(model, X, y), ax[0] if pca else ax
    scaled, schema = _standardised(batch), batch.schema
    points, shares = np.asarray(model.transform(HeldTable(batch))), model.explained_variance_ratio_
    views = [(own, "Discriminant axes", "Axis", points, shares)] if len(shares) > 1 else []
    if not views:
        own = scores(model, X, y, own)
    if pca:
        left, lengths, _ = np.linalg.svd(np.c_[scaled, np.zeros(len(scaled))], full_matrices=False)
        views.append(
            (
                ax[1],
                "Principal components",
                "Component",
                left * lengths,
                lengths**2 / ((lengths**2).sum() or 1),
            )
        )
    for i, (panel, title, name, points, shares) in enumerate(views):
        panel = style.axes(panel, title, *(f"{name} {n + 1} ({shares[n]:.0%})" for n in (0, 1)))
        _scatter(panel, points[:, :2], batch.labels, schema.classes, ellipses=True)
        _arrows(panel, points[:, :2], scaled, schema.feature_names)
        own = own if i or pca else panel
    return ax if pca else own


def scores(model: Any, X: Any, y: Any, ax: Any = None) -> Any:
    """Histograms by class of the first discriminant axis or, in other models, of the log-odds."""
    batch = _rows(model, X, y)
    if len(getattr(model, "explained_variance_ratio_", ())):
        values, name = np.asarray(model.transform(HeldTable(batch)))[:, 0], "Discriminant score"
    elif len(model.classes_) == 2:
        values = np.clip(np.diff(model.predict_log_proba(HeldTable(batch)))[:, 0], -50, 50)
        name = f"Log-odds of {style.label(model.classes_[1])}"
    else:
        raise DataError("This plot takes two classes, or a model with a discriminant axis.")
    ax = style.axes(ax, "Scores by class", name, "Rows")
    edges, occurring = np.histogram_bin_edges(values, 30), np.unique(batch.labels).tolist()
    handles = [
        ax.stairs(
            np.histogram(values[batch.labels == k], edges)[0],
            edges,
            fill=True,
            color=style.colour(k),
            alpha=0.55,
        )
        for k in occurring
    ]
    style.legend(ax, handles, [style.label(batch.schema.classes[k], 18) for k in occurring])
    return ax


def _span(values: Floats) -> tuple[float, float]:
    """Without the furthest values, which would squeeze the rest."""
    low, high = np.quantile(values, [0.002, 0.998], method="nearest") if len(values) else (0, 0)
    margin = 0.08 * (high - low) or 1
    return low - margin, high + margin


def regions(
    model: Any, X: Any, y: Any, columns: Sequence[Any] | None = None, ax: Any = None
) -> Any:
    """What the model predicts from two numeric columns alone, by default its first two."""
    batch = _rows(model, X, y)
    pair = [_variable(batch, column) for column in columns] if columns is not None else [0, 1]
    if len(pair) != 2 or max(pair) >= len(batch.schema.numbers):
        raise DataError("This plot takes two numeric columns.")
    points = batch.dense[:, pair]
    filled = ~np.isnan(points).any(axis=1)
    spans = [_span(own) for own in points[filled].T]
    across, up = np.meshgrid(*(np.linspace(*span, 90) for span in spans))
    choices = []
    for own in np.array_split(
        np.c_[across.ravel(), up.ravel()], 1 + across.size * batch.dense.shape[1] // 2**22
    ):
        grid = Batch.blank(batch.schema, len(own))
        grid.dense[:, pair] = np.maximum(own, batch.least)
        choices.append(np.searchsorted(model.classes_, model.predict(HeldTable(grid))))
    ax = style.axes(
        ax, "Decisions from two columns", *(style.label(batch.schema.nodes[v], 36) for v in pair)
    )
    shades = ListedColormap(
        [style.colour(k) for k in np.searchsorted(batch.schema.classes, model.classes_)]
    )
    image = np.concatenate(choices).reshape(across.shape)
    ax.imshow(
        image,
        cmap=shades,
        vmin=-0.5,
        vmax=shades.N - 0.5,
        alpha=0.18,
        extent=np.ravel(spans),
        origin="lower",
        aspect="auto",
        interpolation="none",
    )
    _scatter(ax, points[filled], batch.labels[filled], batch.schema.classes, ellipses=False)
    ax.set(xlim=spans[0], ylim=spans[1])
    return ax


def distribution(model: Any, X: Any, y: Any, column: Any, ax: Any = None) -> Any:
    """One column in each class: the data as bars, and what the model fitted as lines or dots.

    A model without a density over the column has only the bars. A category shows its commonest
    levels in the largest classes.
    """
    batch = _rows(model, X, y)
    v, reading = _variable(batch, column), model._reading
    is_number = v < len(batch.schema.numbers)
    places = np.searchsorted(batch.schema.classes, model.classes_)

    def density(probe: Batch) -> Floats:
        """Rows x the batch's classes. NaN is not drawn."""
        found = np.full((len(probe), len(batch.schema.classes)), np.nan)
        if model._has_density and not (reading.counts if is_number else reading.indicators):
            with quietly():
                joint = np.exp(model.predict_joint_log_proba(HeldTable(probe)))
            found[:, places] = joint / np.where(model.priors_ > 0, model.priors_, np.nan)
        return found

    ax = style.axes(ax, style.label(batch.schema.nodes[v], 36))
    if is_number:
        _lanes(ax, model, batch, v, density)
    else:
        _bars(ax, batch, v, density)
    return ax


def _largest(labels: Ints, most: int) -> list[int]:
    sizes = np.bincount(labels)
    return np.sort(np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), most)]).tolist()


def _lanes(ax: Any, model: Any, batch: LabelledBatch, v: int, density: Any) -> None:
    """A lane for each class, as histograms on top of each other would blur."""
    values, shown = batch.dense[:, v], _largest(batch.labels, 30)
    edges = np.linspace(*_span(values[~np.isnan(values)]), 31)
    if not np.nan_to_num(values % 1).any() and np.ptp(edges) < 60:
        edges = np.arange(np.ceil(edges[0]) - 0.5, edges[-1] + 0.5)
    grid, probe = np.linspace(edges[0], edges[-1], 200), Batch.blank(batch.schema, 200)
    curves = _as_density(
        model, batch.schema.nodes[v], grid, lambda own: density(_with(probe, v, own))
    )
    for lane, k in enumerate(shown[::-1]):
        own = values[(batch.labels == k) & ~np.isnan(values)]
        heights = np.histogram(own, edges)[0] / max(len(own), 1) / np.diff(edges)
        scale = 0.85 / (heights.max() or np.inf)
        ax.stairs(
            lane + heights * scale,
            edges,
            baseline=lane,
            fill=True,
            color=style.colour(k),
            alpha=0.6,
        )
        ax.plot(grid, lane + np.minimum(curves[:, k] * scale, 1.1), color="#222222", linewidth=1)
    names = [style.label(batch.schema.classes[k], 16) for k in shown[::-1]]
    ax.set_yticks(np.arange(len(shown)) + 0.3, names, fontsize=np.clip(170 / len(shown), 5.5, 10))
    ax.tick_params(left=False)


def _bars(ax: Any, batch: LabelledBatch, v: int, density: Any) -> None:
    schema, j = batch.schema, v - len(batch.schema.numbers)
    codes, shown, handles = batch.codes[:, j], _largest(batch.labels, style.MOST_IN_A_LEGEND), []
    counts = np.bincount(codes[codes >= 0], minlength=1)
    common = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), _MOST_LEVELS)]
    probe, step = Batch.blank(batch.schema, len(common)), 0.8 / len(shown)
    probe.codes[:, j] = common
    fitted = density(probe)
    for i, k in enumerate(shown):
        own = codes[(batch.labels == k) & (codes >= 0)]
        lines = np.arange(len(common)) + (i + 0.5) * step - 0.4
        shares = (own[:, None] == common).sum(axis=0) / max(len(own), 1)
        handles.append(ax.barh(lines, shares, step, color=style.colour(k), alpha=0.7))
        ax.plot(fitted[:, k], lines, "o", color="#222222", markersize=2.5)
    levels = {code: level for level, code in schema.level_codes[schema.nodes[v]].items()}
    ax.set_yticks(range(len(common)), [style.label(levels[code]) for code in common], fontsize=9)
    ax.set_xlabel("Share of the class")
    ax.invert_yaxis()
    style.legend(ax, handles, [style.label(schema.classes[k], 18) for k in shown])


def _with(probe: Batch, v: int, points: Floats) -> Batch:
    numbers = probe.dense.copy()
    numbers[:, v] = points
    return replace(probe, numbers=numbers)


def _as_density(model: Any, name: Any, grid: Floats, density: Any) -> Floats:
    """A bin's probability is spread over its width, and a count's over its unit."""
    inner = model._layers[-1]
    numeric = getattr(inner, "numeric", "")
    if (numeric.get(name) if isinstance(numeric, dict) else numeric) == "poisson":
        return density(np.maximum(grid.round(), 0)) * (grid > -0.5)[:, None]
    if name not in (edges := getattr(inner, "bins_", {})):
        return density(grid)
    bins = np.searchsorted(edges[name], grid, "right")
    return density(grid) / (np.bincount(bins)[bins] * (grid[1] - grid[0]))[:, None]
