"""Plots of an `Evaluation`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import metrics

from posteriori.errors import DataError
from posteriori.plot import style
from posteriori.selection.evaluation import Evaluation


def confusion(result: Evaluation, ax: Any = None) -> Any:
    """Counts, shaded by their share of the true class."""
    ax = style.axes(ax, "Confusion", "Predicted", "True")
    counts, n = result.confusion, len(result.classes)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    size, shown = float(np.clip(150 / n, 5.5, 10)), range(0, n, 1 + n // 41)
    names = [style.label(result.classes[k], 16) for k in shown]
    slant = (
        {"rotation": 90 if n > 10 else 35, "ha": "center" if n > 10 else "right"}
        if sum(map(len, names)) > 40
        else {}
    )
    ax.set_xticks(shown, names, fontsize=size, **slant)
    ax.set_yticks(shown, names, fontsize=size)
    for i, j in np.argwhere(counts) if n <= 30 else ():
        shade = "white" if shares[i, j] > 0.55 else "black"
        ax.text(
            j, i, f"{counts[i, j]:,}", ha="center", va="center", color=shade, fontsize=size * 0.9
        )
    return ax


def _against_the_rest(result: Evaluation) -> Iterator[tuple[int, Any, Any]]:
    """Of two classes, only the rarer."""
    sizes = result.confusion.sum(axis=1)
    occurring = np.flatnonzero(sizes)
    if len(occurring) < 2:
        raise DataError("This plot takes rows of at least two classes.")
    for k in (
        occurring if len(occurring) > 2 else [occurring[::-1][sizes[occurring[::-1]].argmin()]]
    ):
        yield int(k), result.truth == k, result.proba[:, k]


def _curves(result: Evaluation, ax: Any, curve: Any) -> None:
    found = {
        k: ax.plot(*curve(is_it, shares), linewidth=1.5, **style.line(k))[0]
        for k, is_it, shares in _against_the_rest(result)
    }
    names = [style.label(result.classes[k], 18) for k in found]
    style.legend(ax, list(found.values()), names)
    if len(names) == 1:
        ax.set_title(f"{ax.get_title()}, for {names[0]}", fontsize=11)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))


def roc(result: Evaluation, ax: Any = None) -> Any:
    """Each class against the rest."""
    ax = style.axes(
        ax,
        f"ROC (area {result.auc:.3f})",
        "Share of other rows flagged",
        "Share of the class found",
    )
    ax.plot([0, 1], [0, 1], color=style.GREY, linewidth=0.7, linestyle=":")
    _curves(result, ax, lambda *own: metrics.roc_curve(*own)[:2])
    return ax


def precision_recall(result: Evaluation, ax: Any = None) -> Any:
    """Each class against the rest."""
    ax = style.axes(
        ax,
        "Precision and recall",
        "Share of the class found",
        "Share of flagged rows that are right",
    )
    _curves(
        result, ax, lambda *own: metrics.precision_recall_curve(*own, drop_intermediate=True)[1::-1]
    )
    return ax


def reliability(result: Evaluation, ax: Any = None) -> Any:
    """How often something is true, against its stated probability. Larger dots hold more rows."""
    ax = style.axes(
        ax, "Reliability", "Stated probability of the likeliest class", "How often it was right"
    )
    stated, right = result.proba.max(axis=1), result.proba.argmax(axis=1) == result.truth
    bins = np.minimum(stated * 10, 9).astype(int)
    sizes = np.bincount(bins)
    x, y = (np.bincount(bins, own)[sizes > 0] / sizes[sizes > 0] for own in (stated, right))
    n = sizes[sizes > 0]
    middle, half = (y * n + 2) / (n + 4), 2 * np.sqrt(y * (1 - y) * n + 1) / (n + 4)  # Wilson's
    ax.plot([0, 1], [0, 1], color=style.GREY, linewidth=0.7, linestyle=":")
    ax.vlines(x, middle - half, middle + half, color=style.colour(0), alpha=0.35, linewidth=3)
    ax.scatter(x, y, 8 + 160 * np.sqrt(n / n.sum()), color=style.colour(0), zorder=3)
    ax.set(xlim=(max(x.min() - 0.1, 0), 1.03), ylim=(-0.04, 1.05))
    return ax


def cost_curve(result: Evaluation, ax: Any = None) -> Any:
    """For two classes, the mean cost against the probability from which the rarer is predicted."""
    if len(result.classes) != 2:
        raise DataError(f"A threshold takes two classes, and there are {len(result.classes)}.")
    ((k, is_it, shares),) = _against_the_rest(result)
    costs = 1 - np.eye(2) if result.costs is None else result.costs
    thresholds = np.linspace(0, 1, 201)
    total = 0.0
    for true, own in (k, shares[is_it]), (1 - k, shares[~is_it]):
        below = np.searchsorted(np.sort(own), thresholds)
        total += below * costs[true, 1 - k] + (len(own) - below) * costs[true, k]
    what = "Share of mistakes" if result.costs is None else "Mean cost"
    ax = style.axes(
        ax,
        "Cost against threshold",
        f"Predict {style.label(result.classes[k])} from this probability",
        what,
    )
    ax.plot(thresholds, total / len(shares), color=style.colour(0))
    alarm, miss = costs[1 - k, k] - costs[1 - k, 1 - k], costs[k, 1 - k] - costs[k, k]
    if alarm > 0 and miss > 0:
        ax.axvline(alarm / (alarm + miss), color=style.GREY, linestyle=":")
        ax.annotate(
            " in use",
            (alarm / (alarm + miss), 0.95),
            xycoords=("data", "axes fraction"),
            fontsize=8,
            color=style.GREY,
        )
    ax.set_ylim(bottom=0)
    return ax
