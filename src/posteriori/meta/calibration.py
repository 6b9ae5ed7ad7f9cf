"""Maps from a model's probabilities to ones that hold on rows that it has not seen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, special

from posteriori.arrays import Floats, Ints
from posteriori.data.batch import Batch
from posteriori.inference.decision import log_sum_exp, normalised
from posteriori.inference.likelihood import Likelihood
from posteriori.inference.reasons import NO_COLUMN, ClassPair, Reasons

DOUBT = 1e-6  # in a calibrated model
FAR = 1e4  # log-odds beyond this are all alike
_WILD = 1e-3  # the share of rows taken to have any label, so that no single one bends a slope
_SPREAD = 2  # the prior deviation of the logarithm of a slope, and of a height
_LOG_SLOPES = np.arange(1.5, -10, -1.5).tolist()


def with_doubt(logs: Floats, log_shares: Floats, doubt: float) -> Floats:
    """With a share of each row's probability spread as the priors are, so none is 0 or 1."""
    with np.errstate(divide="ignore"):
        return np.log((1 - doubt) * np.exp(logs) + doubt * np.exp(log_shares))


def rescaled(
    reasons: Reasons, pair: ClassPair, scores: Floats, shifts: Floats, steepest: float
) -> Reasons:
    """Reasons that sum to other scores, of which `shifts` belong with the prior."""
    shift = pair.gap(np.broadcast_to(shifts, scores.shape))
    scaled = reasons.summing_to(pair.gap(scores) - shift, steepest)
    return Reasons.join([scaled, Reasons.of_cells(shift[:, None], np.array([NO_COLUMN]))])


def _against_the_rest(logs: Floats) -> Floats:
    """Each class's log-odds, which stay exact where its probability rounds to 1."""
    logs = np.maximum(logs, -FAR)
    top = np.arange(len(logs)), logs.argmax(axis=1)
    others = logs.copy()
    others[top] = -np.inf
    odds = logs - np.log1p(-np.exp(others))
    odds[top] = logs[top] - np.logaddexp.reduce(others, axis=1)
    return np.clip(odds, -FAR, FAR)


def _least(loss: Callable[[float], float], tolerance: float) -> float:
    """The logarithm of the best slope. The loss may have several dips, so a grid comes first."""
    start = min(_LOG_SLOPES, key=lambda own: round(loss(own), 6))
    bounds = start - 1.5, start + 1.5
    return float(optimize.minimize_scalar(loss, bounds=bounds, options={"xatol": tolerance}).x)


def inverse_temperature(
    logs: Floats, truth: Ints, weights: Floats, offsets: Floats, tolerance: float
) -> float:
    """The most probable factor for the logs, to which the offsets are then added."""
    logs, rows = np.maximum(normalised(logs), -FAR), np.arange(len(truth))
    wild = _WILD * np.bincount(truth, weights)[truth] / (weights.sum() or 1)

    def loss(log_power: float) -> float:
        shares = normalised(np.exp(log_power) * logs, offsets, as_logs=False)
        return float((log_power / _SPREAD) ** 2 / 2 - weights @ np.log(shares[rows, truth] + wild))

    return float(np.exp(_least(loss, tolerance)))


def _sigmoid(odds: Floats, is_it: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Platt's line, by Fisher scoring of the logarithm of its slope and of its height."""
    base = np.average(is_it, weights=weights)
    centre, precision = special.logit(base), np.array([_SPREAD, _SPREAD]) ** -2.0
    odds = odds - centre  # so that a slope of 0 gives the base rate, and one of 1 changes nothing

    def shares(line: Floats) -> tuple[Floats, Floats]:
        plain = special.expit(centre + np.exp(line[0]) * odds + line[1])
        return plain, (1 - _WILD) * plain + _WILD * base

    def loss(line: Floats) -> float:
        mixed = shares(line)[1]
        return float(precision @ line**2 / 2 - weights @ np.log(np.where(is_it, mixed, 1 - mixed)))

    line: Floats = np.array([_least(lambda own: loss(np.array([own, 0])), 0.1), 0])
    for _ in range(200):
        plain, mixed = shares(line)
        steepness = (1 - _WILD) * plain * (1 - plain)
        slopes = np.stack([np.exp(line[0]) * odds, np.ones(len(odds))]) * steepness
        pulls = slopes * (weights / (mixed * (1 - mixed)))
        step = np.linalg.solve(
            pulls @ slopes.T + np.diag(precision), pulls @ (is_it - mixed) - precision * line
        )
        step, worst = step / max(abs(step).max(), 1), loss(line) + 1e-9
        while loss(line + step) > worst:
            step /= 2
        line = line + step
        if abs(step).max() < 1e-9:
            break
    ends = np.array([-FAR, FAR])
    return ends, centre + np.exp(line[0]) * (ends - centre) + line[1]


def _isotonic(odds: Floats, is_it: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Lines between the middles of the steps, so that rows on one step keep their order."""
    # Platt's targets, which allow for the next row being of the other kind.
    yes, no = weights @ is_it, weights @ (1 - is_it)
    targets = np.where(is_it, (yes + 1) / (yes + 2), 1 / (no + 2))
    points, places = np.unique(odds.round(9), return_inverse=True)
    totals = np.bincount(places, weights)
    fit = optimize.isotonic_regression(
        np.bincount(places, weights * targets) / totals, weights=totals
    )
    starts = np.flatnonzero(np.diff(fit.x, prepend=-1) > 1e-12)
    shares = np.add.reduceat(totals * special.expit(points), starts)
    middles = special.logit(shares / np.add.reduceat(totals, starts))
    lasts = np.r_[starts[1:], len(points)] - 1
    return np.clip(middles, points[starts], points[lasts]), special.logit(fit.x[starts])


def calibrate(
    method: str, logs: Floats, truth: Ints, weights: Floats, labels: list[Any]
) -> dict[str, Any]:
    """The fitted map, in plain values: a power, or by label some log-odds and what they become."""
    classes = np.unique(truth).tolist()
    if len(classes) < 2:
        return {"power": 1.0, "curves": {}}
    if method == "temperature":
        return {
            "power": inverse_temperature(logs, truth, weights, np.zeros(len(labels)), 1e-5),
            "curves": {},
        }
    odds, curves = _against_the_rest(logs), {}
    for k in classes:
        curve = (_sigmoid if method == "sigmoid" else _isotonic)(
            odds[:, k], (truth == k) * 1.0, weights
        )
        curves[labels[k]] = [part.tolist() for part in curve]
    return {"power": 1.0, "curves": curves}


def mapped(logs: Floats, power: float, curves: Sequence[Any]) -> Floats:
    """Log probabilities after the map, which are still to be normalised."""
    logs = power * np.maximum(logs, -FAR)
    if any(curves):
        odds = _against_the_rest(logs)
        for k, curve in enumerate(curves):
            logs[:, k] = special.log_expit(np.interp(odds[:, k], *curve) if curve else odds[:, k])
    return logs


@dataclass(frozen=True)
class Recalibrated(Likelihood):
    """A model's calibrated posterior over the class frequencies, so that any priors reweight it."""

    inner: Likelihood
    log_shares: Floats  # the priors under which the map was fitted
    power: float
    curves: Sequence[Any]  # for each class; None leaves it as it is

    @classmethod
    def of(
        cls, inner: Likelihood, log_shares: Floats, fitted: Mapping[str, Any], labels: list[Any]
    ) -> "Recalibrated":
        return cls(
            inner, log_shares, fitted["power"], [fitted["curves"].get(label) for label in labels]
        )

    def _mapped(self, scores: Floats) -> Floats:
        possible = np.isfinite(self.log_shares)
        logs = mapped(normalised(scores, self.log_shares), self.power, self.curves)
        logs = with_doubt(normalised(logs, np.where(possible, 0, -np.inf)), self.log_shares, DOUBT)
        return np.subtract(logs, self.log_shares, where=possible, out=np.zeros(logs.shape))

    def scores(self, batch: Batch) -> Floats:
        return self._mapped(self.inner.scores(batch))

    def log_likelihood(self, batch: Batch) -> Floats:
        """The joint probabilities keep the inner model's total."""
        totals = log_sum_exp(self.inner.log_joint(batch, self.log_shares).T)
        return self.scores(batch) + totals[:, None]

    def reasons(self, batch: Batch, pair: ClassPair) -> Reasons:
        slopes = [np.ptp(c[1]) / np.ptp(c[0]) for c in self.curves if c and len(c[0]) == 2]
        blank = self._mapped(np.zeros((1, len(self.log_shares))))
        inner = self.inner.reasons(batch, pair)
        return rescaled(inner, pair, self.scores(batch), blank, max(1, self.power, *slopes))
