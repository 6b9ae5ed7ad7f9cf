"""The plot of how far probabilities can be taken at their word."""

from typing import Any

import numpy as np
from scipy import stats

from posteriori.arrays import Bools, Floats, Ints
from posteriori.plot import style
from posteriori.validation.evaluation import Evaluation

_DOTTED: dict[str, Any] = {"color": style.GREY, "linewidth": 0.7, "linestyle": ":"}


def forecasts(result: Evaluation, k: int | None) -> tuple[Floats, Bools, Ints]:
    """The probability of class k or else of the likeliest, whether it came true, and its bin.

    The ten bins of a single class end at its greatest probability, which may be small.
    """
    if k is None:
        stated, came_true = result.proba.max(axis=1), result.proba.argmax(axis=1) == result.truth
        return stated, came_true, np.minimum(stated * 10, 9).astype(int)
    stated = result.proba[:, k]
    return stated, result.truth == k, np.minimum(stated / (stated.max() or 1) * 10, 9).astype(int)


def reliability(result: Evaluation, ax: Any = None, *, label: Any = None) -> Any:
    """How often something is true, against its stated probability, with Wilson's 95% intervals.

    It is the probability of the class `label`: by default the rarer of two, and of more classes
    each row's likeliest. Larger dots hold more rows.
    """
    labels = result.classes.tolist()
    k = None if label is None else style.class_place(labels, label)
    if k is None and len(labels) == 2 and result.confusion.any(axis=1).all():
        k = 1 - int(result.confusion.sum(axis=1)[::-1].argmin())
    subject = "the likeliest class" if k is None else style.label(labels[k])
    ax = style.axes(ax, "Reliability", f"Predicted probability of {subject}", "Observed frequency")
    stated, came_true, bins = forecasts(result, k)
    _, bins, sizes = np.unique(bins, return_inverse=True, return_counts=True)
    means, hits = np.bincount(bins, stated) / sizes, np.bincount(bins, came_true).astype(int)
    tests = map(stats.binomtest, hits.tolist(), sizes.tolist())
    lows, highs = np.array([test.proportion_ci(method="wilson") for test in tests]).T
    ax.plot([0, 1], [0, 1], **_DOTTED)
    ax.vlines(means, lows, highs, color=style.colour(0), alpha=0.35, linewidth=3)
    areas = 8 + 160 * np.sqrt(sizes / sizes.sum())
    ax.scatter(means, hits / sizes, areas, color=style.colour(0), zorder=3)
    if k is None:
        ax.set(xlim=(np.clip(means.min() - 0.1, 0, 0.5), 1.03), ylim=(-0.04, 1.05))
    else:
        right = stated.max() or 1
        top = max(right, highs.max())
        ax.set(xlim=(-0.04 * right, 1.04 * right), ylim=(-0.04 * top, 1.05 * top))
    return ax
