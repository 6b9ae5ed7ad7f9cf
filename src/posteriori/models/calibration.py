"""Maps from a model's probabilities to ones that hold on rows that it has not seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import optimize, special

from posteriori.arrays import Floats, Ints
from posteriori.data.batch import Batch
from posteriori.kernels import posterior
from posteriori.models.decision import Likelihood
from posteriori.models.reasons import NO_COLUMN, Contest, Reasons

DOUBT = 1e-6  # the share of every row's probability that is spread evenly over the classes
FAR = 1e4  # log-odds beyond this are all alike
_SPREAD = 2  # the prior deviation of the logarithm of a temperature


def normalised(joint: Floats, log_priors: Floats | None = None) -> Floats:
    """Log probabilities, from scores and priors."""
    logs, joint = np.empty(joint.shape), np.ascontiguousarray(joint)
    posterior.log_odds(joint, np.zeros(joint.shape[1]) if log_priors is None else log_priors, logs)
    shares = logs.copy()
    posterior.softmax(shares)
    logs += np.log(shares.max(axis=1, keepdims=True, initial=0))
    return logs


def with_doubt(logs: Floats, possible: Floats) -> Floats:
    """Keeps the classes that are marked away from 0 and 1."""
    return np.logaddexp(
        logs + np.log1p(-DOUBT),
        np.log(DOUBT / possible.sum()),
        where=possible > 0,
        out=np.full(logs.shape, -np.inf),
    )


def _against_the_rest(logs: Floats) -> Floats:
    """Each class's log-odds, which stay exact where its probability rounds to 1."""
    logs = np.maximum(logs, -FAR)
    top = np.arange(len(logs)), logs.argmax(axis=1)
    others = logs.copy()
    others[top] = -np.inf
    odds = logs - np.log1p(-np.exp(others))
    odds[top] = logs[top] - np.logaddexp.reduce(others, axis=1)
    return np.clip(odds, -FAR, FAR)


def inverse_temperature(logs: Floats, truth: Ints, weights: Floats) -> float:
    """The power of the probabilities that is most likely, under a mild prior around 1."""
    logs = np.maximum(logs, -FAR)
    logs -= logs.max(axis=1, keepdims=True, initial=-FAR)
    observed = weights @ logs[np.arange(len(logs)), truth]

    def slope(log_power: float) -> float:
        shares = np.exp(log_power) * logs
        posterior.softmax(shares)
        expected = weights @ np.einsum("ij,ij->i", shares, logs)
        return float(expected - observed + log_power / _SPREAD**2 / np.exp(log_power))

    return float(np.exp(_root(slope, -16, 8)))


def _root(rising: Any, low: float, high: float) -> float:
    """Or the end that is nearest to one."""
    if rising(low) >= 0 or rising(high) <= 0:
        return low if rising(low) >= 0 else high
    return float(optimize.brentq(rising, low, high, xtol=1e-12))


def _sigmoid(odds: Floats, targets: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Platt's line by Newton's method. One that would fall is made flat."""
    centre, base = np.average(odds, weights=weights), np.average(targets, weights=weights)
    scale = np.sqrt(np.average((odds - centre) ** 2, weights=weights))
    x = np.stack([np.ones(len(odds)), (odds - centre) / (scale or 1)])
    line = np.array([special.logit(base), 0])

    def loss(line: Floats) -> float:
        return float(weights @ (np.logaddexp(0, line @ x) - targets * (line @ x)))

    for _ in range(100 if scale > 1e-9 and weights @ (x[1] * (targets - base)) > 0 else 0):
        shares = special.expit(line @ x)
        curvature = (x * weights * shares * (1 - shares)) @ x.T + 1e-12 * np.eye(2)
        step, worst = (
            np.linalg.solve(curvature, x @ (weights * (targets - shares))),
            loss(line) * (1 + 1e-12),
        )
        while loss(line + step) > worst:
            step /= 2
        line += step
        if abs(step).max() < 1e-10:
            break
    ends = np.array([-FAR, FAR])
    return ends, line[0] + line[1] * (ends - centre) / (scale or 1)


def _isotonic(odds: Floats, targets: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Lines between the middles of the steps, so that rows on one step keep their order."""
    points, places = np.unique(odds.round(9), return_inverse=True)
    totals = np.bincount(places, weights)
    fit = optimize.isotonic_regression(
        np.bincount(places, weights * targets) / totals, weights=totals
    )
    starts = np.flatnonzero(np.diff(fit.x, prepend=-1) > 1e-12)
    middles = np.add.reduceat(totals * special.expit(points), starts) / np.add.reduceat(
        totals, starts
    )
    lasts = np.r_[starts[1:], len(points)] - 1
    return np.clip(special.logit(middles), points[starts], points[lasts]), special.logit(
        fit.x[starts]
    )


def calibrate(
    method: str, logs: Floats, truth: Ints, weights: Floats, labels: list[Any]
) -> dict[str, Any]:
    """The fitted map, in plain values: a power, or by label some log-odds and what they become."""
    if method == "temperature" or not len(truth):
        return {"power": inverse_temperature(logs, truth, weights), "curves": {}}
    odds, curves = _against_the_rest(logs), {}
    for k in np.unique(truth).tolist():
        # Platt's targets, which allow for the next row being of the other kind.
        yes, no = weights[truth == k].sum(), weights[truth != k].sum()
        targets = np.where(truth == k, (yes + 1) / (yes + 2), 1 / (no + 2))
        curve = (_sigmoid if method == "sigmoid" else _isotonic)(odds[:, k], targets, weights)
        curves[labels[k]] = [part.tolist() for part in curve]
    return {"power": 1.0, "curves": curves}


@dataclass(frozen=True)
class Recalibrated:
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
        logs: Floats = self.power * np.maximum(normalised(scores, self.log_shares), -FAR)
        if any(self.curves):
            odds = _against_the_rest(logs)
            for k, curve in enumerate(self.curves):
                logs[:, k] = special.log_expit(
                    np.interp(odds[:, k], *curve) if curve else odds[:, k]
                )
        logs = with_doubt(normalised(logs, np.where(possible, 0, -np.inf)), possible)
        return np.subtract(logs, self.log_shares, where=possible, out=np.zeros(logs.shape))

    def scores(self, batch: Batch) -> Floats:
        return self._mapped(self.inner.scores(batch))

    def log_likelihood(self, batch: Batch) -> Floats:
        """The joint probabilities keep the inner model's total."""
        logs = self.inner.log_likelihood(batch)
        return self._mapped(logs) + np.logaddexp.reduce(
            logs + self.log_shares, axis=1, keepdims=True
        )

    def reasons(self, batch: Batch, contest: Contest) -> Reasons:
        slopes = [np.ptp(c[1]) / np.ptp(c[0]) for c in self.curves if c and len(c[0]) == 2]
        blank = self._mapped(np.zeros((1, len(self.log_shares))))
        shift = contest.gap(np.broadcast_to(blank, (len(batch), blank.shape[1])))
        inner = self.inner.reasons(batch, contest)
        scaled = inner.summing_to(
            contest.gap(self.scores(batch)) - shift, max(1, self.power, *slopes)
        )
        return Reasons.join([scaled, Reasons.of_cells(shift[:, None], np.array([NO_COLUMN]))])
