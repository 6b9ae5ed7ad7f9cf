"""Several models as one: a weighted sum of their calibrated log-likelihood ratios."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize

from posteriori.arrays import Floats, Ints
from posteriori.data.batch import Batch
from posteriori.data.schema import Schema
from posteriori.inference.decision import normalised
from posteriori.inference.likelihood import Likelihood
from posteriori.inference.reasons import ClassPair, Reasons
from posteriori.meta.calibration import FAR, rescaled, with_doubt

_RIDGE = 10.0  # on the weights, which spreads them over members that do equally well
_PULL = 4.0  # of their sum toward 1
_BIAS = 0.2  # the prior deviation of what is added to a class's score
_LEAST_WEIGHT = 0.03  # as a share of them all
_LUCK = 4.0  # nats that the best of many useless candidates gains by chance


def evidence(scores: Floats, power: float, log_shares: Floats, doubt: float) -> Floats:
    """A member's calibrated posterior over the prior. The doubt bounds what it can claim."""
    possible = np.isfinite(log_shares)
    ratios = np.maximum(normalised(scores, np.where(possible, 0, -np.inf)), -FAR)
    logs = with_doubt(normalised(power * ratios, log_shares), log_shares, doubt)
    return np.subtract(logs, log_shares, where=possible, out=np.zeros(logs.shape))


def weigh(
    evidences: Floats, log_shares: Floats, truth: Ints, weights: Floats, most: int
) -> tuple[Floats, Floats]:
    """The weight of each candidate, with few above zero, and the bias of each class.

    `evidences` is candidates x held-out rows x classes.
    """
    powers = _fit(evidences, log_shares, truth, weights)[0]
    kept = np.argsort(-powers.round(5), kind="stable")[:most]
    kept = kept[powers[kept] >= min(_LEAST_WEIGHT * powers.sum(), powers[kept[0]])]
    if most == 1:
        kept = np.argmax(
            (evidences[:, np.arange(len(truth)), truth] @ weights).round(6), keepdims=True
        )
    own, biases, gain = _fit(evidences[kept], log_shares, truth, weights)
    trust = max(1 - _LUCK / max(gain, 1e-9), 0.05)
    powers = np.zeros(len(evidences))
    powers[kept] = trust * own
    if not powers.any():
        powers[kept[0]] = 0.01
    return powers, trust * biases


def _fit(
    evidences: Floats, log_shares: Floats, truth: Ints, weights: Floats
) -> tuple[Floats, Floats, float]:
    """The most probable weights and biases, and how much likelihood they gain over the priors."""
    (n_members, n_rows, n_classes), rows = evidences.shape, np.arange(len(truth))
    flat = evidences.reshape(n_members, -1)

    def log_proba(values: Floats) -> Floats:
        scores = (values[:n_members] @ flat).reshape(n_rows, n_classes)
        return normalised(scores, log_shares + _BIAS * values[n_members:])

    def loss(values: Floats) -> tuple[float, Floats]:
        powers, biases, logs = values[:n_members], values[n_members:], log_proba(values)
        errors, excess = np.exp(logs), powers.sum() - 1
        errors[rows, truth] -= 1
        errors *= weights[:, None]
        total = (_RIDGE * powers @ powers + _PULL * excess**2 + biases @ biases) / 2
        slopes = flat @ errors.reshape(-1) + _RIDGE * powers + _PULL * excess
        pulls = _BIAS * errors.sum(axis=0) + biases
        return total - weights @ logs[rows, truth], np.concatenate([slopes, pulls])

    start = np.r_[np.full(n_members, 1 / n_members), np.zeros(n_classes)]
    bounds = [(0, None)] * n_members + [(None, None)] * n_classes
    found = optimize.minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-8}
    ).x
    gain = weights @ (log_proba(found)[rows, truth] - log_shares[truth])
    return found[:n_members], _BIAS * found[n_members:], float(gain)


@dataclass(frozen=True)
class Voice:
    """One member, and its say."""

    model: Likelihood
    schema: Schema
    view: Callable[[Batch], Batch]  # the rows as it reads them
    power: float
    weight: float


@dataclass(frozen=True)
class Blend(Likelihood):
    limit: Callable[[Batch], Batch]
    voices: Sequence[Voice]
    log_shares: Floats
    biases: Floats
    doubts: tuple[float, float]  # in each member, and in the result

    def _evidence(self, voice: Voice, batch: Batch) -> Floats:
        return evidence(
            voice.model.scores(voice.view(batch)), voice.power, self.log_shares, self.doubts[0]
        )

    def _combined(self, evidences: Sequence[Floats]) -> Floats:
        """A row about which no member has anything to say gets the priors."""
        scores = sum(voice.weight * own for voice, own in zip(self.voices, evidences, strict=True))
        assert isinstance(scores, np.ndarray)
        scores += self.biases * (abs(scores).max(axis=1, keepdims=True) > 1e-12)
        return evidence(scores, 1, self.log_shares, self.doubts[1])

    def log_likelihood(self, batch: Batch) -> Floats:
        """Up to a constant, as there is no density over the columns."""
        batch = self.limit(batch)
        return self._combined([self._evidence(voice, batch) for voice in self.voices])

    def reasons(self, batch: Batch, pair: ClassPair) -> Reasons:
        batch = self.limit(batch)
        evidences = [self._evidence(voice, batch) for voice in self.voices]
        parts = [
            voice.model.reasons(voice.view(batch), pair)
            .summing_to(pair.gap(own), voice.power)
            .times(voice.weight)
            for voice, own in zip(self.voices, evidences, strict=True)
        ]
        scores = self._combined(evidences)
        return rescaled(Reasons.join(parts), pair, scores, self.biases * (abs(scores) > 1e-12), 1)
