"""Plots of an `Evaluation`."""

from typing import Any

import numpy as np
from sklearn import metrics

from posteriori.errors import DataError, listing
from posteriori.plot import style
from posteriori.validation.evaluation import Evaluation

_MOST_COUNTED = 30  # classes, in a confusion matrix
_DOTTED: dict[str, Any] = {"color": style.GREY, "linewidth": 0.7, "linestyle": ":"}


def confusion(result: Evaluation, ax: Any = None) -> Any:
    """Counts, shaded by their share of the true class."""
    ax = style.axes(ax, "Confusion", "Predicted", "True")
    counts, n = result.confusion, len(result.classes)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    size, shown = float(np.clip(150 / n, 5.5, 10)), range(0, n, 1 + n // 41)
    names = style.labels([result.classes[k] for k in shown], 16)
    slant = (
        {"rotation": 90 if n > 10 else 35, "ha": "center" if n > 10 else "right"}
        if sum(map(len, names)) > 40
        else {}
    )
    ax.set_xticks(shown, names, fontsize=size, **slant)
    ax.set_yticks(shown, names, fontsize=size)
    for i, j in np.argwhere(counts) if n <= _MOST_COUNTED else ():
        shade = "white" if shares[i, j] > 0.55 else "black"
        ax.text(
            j, i, f"{counts[i, j]:,}", ha="center", va="center", color=shade, fontsize=size * 0.9
        )
    if n > _MOST_COUNTED:
        unnamed = f", and only {len(shown)} of the {n:,} classes are named" * (len(shown) < n)
        style.note(ax, f"There is no room for the counts{unnamed}.")
    return ax


def _judged_classes(result: Evaluation) -> list[int]:
    """Those that have rows. Of two, only the rarer, or on a tie the second."""
    sizes = result.confusion.sum(axis=1)
    occurring = np.flatnonzero(sizes).tolist()
    if len(occurring) < 2:
        raise DataError("This plot takes rows of at least two classes.")
    return occurring if len(occurring) > 2 else [min(occurring[::-1], key=sizes.__getitem__)]


def _name_curves(result: Evaluation, ax: Any, curves: dict[int, Any]) -> None:
    names = style.labels([result.classes[k] for k in curves], 18)
    style.legend(ax, list(curves.values()), names)
    if len(names) == 1:
        ax.set_title(f"{ax.get_title()}, for {names[0]}", fontsize=11)
    if absent := result.classes[~result.confusion.any(axis=1)].tolist():
        style.note(ax, f"There are no rows of the class {listing(absent)}.")
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))


def roc(result: Evaluation, ax: Any = None) -> Any:
    """Each class against the rest. The dotted line is guessing."""
    judged, curves = _judged_classes(result), {}
    area = f"{'mean ' * (len(judged) > 1)}area {result.auc:.3f}"
    ax = style.axes(ax, f"ROC ({area})", "False positive rate", "True positive rate (recall)")
    ax.plot([0, 1], [0, 1], **_DOTTED)
    for k in judged:
        false_rate, true_rate, _ = metrics.roc_curve(result.truth == k, result.proba[:, k])
        (curves[k],) = ax.plot(false_rate, true_rate, linewidth=1.5, **style.line(k))
    _name_curves(result, ax, curves)
    return ax


def precision_recall(result: Evaluation, ax: Any = None) -> Any:
    """Each class against the rest. A dotted line is guessing, which gives the class's share."""
    judged, curves = _judged_classes(result), {}
    ax = style.axes(ax, "Precision and recall", "Recall", "Precision")
    for k in judged:
        precision, recall, _ = metrics.precision_recall_curve(
            result.truth == k, result.proba[:, k], drop_intermediate=True
        )
        precision[-1] = precision[-2]  # scikit-learn ends on 1, which no threshold gives
        (curves[k],) = ax.step(recall, precision, where="post", linewidth=1.5, **style.line(k))
        if len(judged) <= style.MOST_IN_A_LEGEND:
            ax.axhline(np.mean(result.truth == k), **{**_DOTTED, "color": style.colour(k)})
    if len(judged) <= style.MOST_IN_A_LEGEND:
        style.note(ax, "A dotted line is guessing, whose precision is the share of the class.")
    _name_curves(result, ax, curves)
    return ax


def cost_curve(result: Evaluation, ax: Any = None) -> Any:
    """For two classes, the mean cost against the probability from which the rarer is predicted."""
    if len(result.classes) != 2:
        raise DataError(f"A threshold takes two classes, and there are {len(result.classes)}.")
    (k,) = _judged_classes(result)
    costs = 1 - np.eye(2) if result.costs is None else result.costs
    thresholds, means = np.linspace(0, 1, 201), np.zeros(201)
    for true in 0, 1:
        stated = np.sort(result.proba[result.truth == true, k])
        below = np.searchsorted(stated, thresholds)
        total = below * costs[true, 1 - k] + (len(stated) - below) * costs[true, k]
        means += total / len(result.truth)
    ax = style.axes(
        ax,
        "Cost against threshold",
        f"Threshold on the probability of {style.label(result.classes[k])}",
        "Error rate" if result.costs is None else "Mean cost",
    )
    fixed = costs[result.truth].mean(axis=0).min()
    lines = {
        "the model": ax.plot(thresholds, means, color=style.colour(0))[0],
        "the best fixed answer": ax.axhline(fixed, color=style.GREY, linewidth=0.9, linestyle="--"),
    }
    alarm, miss = costs[1 - k, k] - costs[1 - k, 1 - k], costs[k, 1 - k] - costs[k, k]
    if alarm > 0 and miss > 0:
        in_use = alarm / (alarm + miss)
        lines["the threshold in use"] = ax.axvline(in_use, color=style.GREY, linestyle=":")
        # With a rare class, the cost of flagging every row would flatten the rest of the curve.
        if 0 < (top := 3 * max(fixed, np.interp(in_use, thresholds, means))) < means.max():
            ax.set_ylim(top=top)
            style.note(ax, f"The curve is cut off; it rises to {means.max():.3g}.")
    ax.set_ylim(bottom=min(0, means.min()))
    style.legend(ax, list(lines.values()), list(lines))
    return ax
