"""Maps from a model's probabilities to ones that hold on rows that it has not seen."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
import scipy
from scipy import special

from posteriori.arrays import Floats, Ints
from posteriori.inference.decision import normalised
from posteriori.inference.reasons import NO_COLUMN, ClassPair, Reasons

Curve: TypeAlias = list[list[float]]  # some rising log-odds, and what they become

MOST_LOG_ODDS = 1e4  # log-odds beyond this are all alike
# The share of rows taken to have any label, so that no single one bends a slope.
_MISLABELLED = 1e-3
_SPREAD = 2  # the prior deviation of the logarithm of a slope, and of a height
_LOG_SLOPES = np.arange(1.5, -10, -1.5).tolist()


def log_ratios(logs: Floats, log_shares: Floats, prior_share: float) -> Floats:
    """The log of a posterior over the prior, from that of the posterior.

    A share of each row's probability is first spread as the priors are, so that none is 0 or 1.
    """
    with np.errstate(divide="ignore"):
        mixed = np.log((1 - prior_share) * np.exp(logs) + prior_share * np.exp(log_shares))
    return np.subtract(mixed, log_shares, where=np.isfinite(log_shares), out=np.zeros(logs.shape))


def even_priors(log_shares: Floats) -> Floats:
    """The same log prior for all classes that have rows."""
    return np.where(np.isfinite(log_shares), 0, -np.inf)


def rescale_reasons(
    reasons: Reasons, pair: ClassPair, scores: Floats, shifts: Floats, steepest: float
) -> Reasons:
    """Reasons that sum to other scores, of which `shifts` belong with the prior."""
    shift = pair.gap(np.broadcast_to(shifts, scores.shape))
    scaled = reasons.summing_to(pair.gap(scores) - shift, steepest)
    return Reasons.join([scaled, Reasons.of_cells(shift[:, None], np.array([NO_COLUMN]))])


def _against_the_rest(logs: Floats) -> Floats:
    """Each class's log-odds, which stay exact where its probability rounds to 1."""
    logs = np.maximum(logs, -MOST_LOG_ODDS)
    top = np.arange(len(logs)), logs.argmax(axis=1)
    others = logs.copy()
    others[top] = -np.inf
    odds = logs - np.log1p(-np.exp(others))
    odds[top] = logs[top] - np.logaddexp.reduce(others, axis=1)
    return np.clip(odds, -MOST_LOG_ODDS, MOST_LOG_ODDS)


def _best_log_slope(loss: Callable[[float], float], tolerance: float) -> float:
    """The logarithm of the best slope. The loss may have several dips, so a grid comes first."""
    start = min(_LOG_SLOPES, key=lambda log_slope: round(loss(log_slope), 6))
    bounds = start - 1.5, start + 1.5
    return float(
        scipy.optimize.minimize_scalar(loss, bounds=bounds, options={"xatol": tolerance}).x
    )


def inverse_temperature(
    logs: Floats,
    truth: Ints,
    weights: Floats,
    offsets: Floats,
    tolerance: float,
    prior_share: float = _MISLABELLED,
) -> float:
    """The most probable factor for the logs, to which the offsets are then added.

    That share of each row's probability is spread as the classes are.
    """
    logs = np.maximum(normalised(logs), -MOST_LOG_ODDS)
    mislabelled = prior_share * np.bincount(truth, weights)[truth] / (weights.sum() or 1)
    by_class = np.ascontiguousarray(logs.T)  # NumPy is slow along short rows
    true_cells, offsets = truth * np.intp(len(truth)) + np.arange(len(truth)), offsets[:, None]

    def loss(log_power: float) -> float:
        joint = math.exp(log_power) * by_class + offsets
        odds = np.exp(joint - joint.max(axis=0))
        shares = odds.take(true_cells) / odds.sum(axis=0)
        return float((log_power / _SPREAD) ** 2 / 2 - weights @ np.log(shares + mislabelled))

    return float(np.exp(_best_log_slope(loss, tolerance)))


def _sigmoid(odds: Floats, is_member: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Platt's line, as the most probable logarithm of its slope and its height."""
    base_rate = np.average(is_member, weights=weights)
    centre = special.logit(base_rate)
    odds = odds - centre  # so that a slope of 0 gives the base rate, and one of 1 changes nothing

    def loss_and_gradient(line: Floats) -> tuple[float, Floats]:
        steepened = np.exp(line[0]) * odds
        plain = special.expit(centre + steepened + line[1])
        mixed = (1 - _MISLABELLED) * plain + _MISLABELLED * base_rate
        likelihoods = np.where(is_member, mixed, 1 - mixed)
        pulls = (
            weights * (2 * is_member - 1) * (1 - _MISLABELLED) * plain * (1 - plain) / likelihoods
        )
        loss = line @ line / _SPREAD**2 / 2 - weights @ np.log(likelihoods)
        return float(loss), line / _SPREAD**2 - [pulls @ steepened, pulls.sum()]

    start = _best_log_slope(lambda log_slope: loss_and_gradient(np.array([log_slope, 0]))[0], 0.1)
    line = scipy.optimize.minimize(loss_and_gradient, [start, 0], jac=True, method="BFGS").x
    # Rounding flattens the loss near its minimum, so the last digits come from the gradient.
    step = scipy.optimize.root(lambda step: loss_and_gradient(line + step)[1], [0, 0]).x
    if abs(step).max() < 0.01:  # a root further away may be no minimum
        line = line + step
    ends = np.array([-MOST_LOG_ODDS, MOST_LOG_ODDS])
    return ends, centre + np.exp(line[0]) * (ends - centre) + line[1]


def _isotonic(odds: Floats, is_member: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Lines between the middles of the steps, so that rows on one step keep their order."""
    # Platt's targets, which allow for the next row being of the other kind.
    yes, no = weights @ is_member, weights @ (1 - is_member)
    targets = np.where(is_member, (yes + 1) / (yes + 2), 1 / (no + 2))
    points, places = np.unique(odds.round(9), return_inverse=True)
    totals = np.bincount(places, weights)
    fit = scipy.optimize.isotonic_regression(
        np.bincount(places, weights * targets) / totals, weights=totals
    )
    starts = np.flatnonzero(np.diff(fit.x, prepend=-1) > 1e-12)
    shares = np.add.reduceat(totals * special.expit(points), starts)
    middles = special.logit(shares / np.add.reduceat(totals, starts))
    lasts = np.r_[starts[1:], len(points)] - 1
    return np.clip(middles, points[starts], points[lasts]), special.logit(fit.x[starts])


def calibrate(
    method: str, logs: Floats, truth: Ints, weights: Floats
) -> tuple[float, dict[int, Curve]]:
    """The map: a power of the probabilities, and a curve for each class that has one."""
    classes = np.unique(truth).tolist()
    if len(classes) < 2:
        return 1.0, {}
    if method == "temperature":
        return inverse_temperature(logs, truth, weights, np.zeros(logs.shape[1]), 1e-5), {}
    odds, fit_curve = _against_the_rest(logs), _sigmoid if method == "sigmoid" else _isotonic
    curves = {k: fit_curve(odds[:, k], (truth == k) * 1.0, weights) for k in classes}
    return 1.0, {k: [points.tolist() for points in curve] for k, curve in curves.items()}


def apply_calibration(logs: Floats, power: float, curves: Sequence[Curve | None]) -> Floats:
    """Log probabilities after the map, which are still to be normalised."""
    logs = power * np.maximum(logs, -MOST_LOG_ODDS)
    if any(curves):
        odds = _against_the_rest(logs)
        for k, curve in enumerate(curves):
            corrected = np.interp(odds[:, k], curve[0], curve[1]) if curve else odds[:, k]
            logs[:, k] = special.log_expit(corrected)
    return logs
