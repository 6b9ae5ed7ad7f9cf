"""The weights with which some models' evidence is best added up, from held-out rows."""

import numpy as np
from scipy import optimize

from posteriori.arrays import Floats, Ints
from posteriori.inference.decision import normalised

_RIDGE = 10.0  # on the weights, which spreads them over members that do equally well
_PULL = 4.0  # of their sum toward 1
_BIAS = 0.2  # the prior deviation of what is added to a class's score
_LEAST_WEIGHT = 0.03  # as a share of them all
_LUCK = 4.0  # nats that the best of many useless candidates gains by chance


def weigh(
    evidences: Floats, log_shares: Floats, truth: Ints, row_weights: Floats, most_members: int
) -> tuple[Floats, Floats]:
    """The weight of each candidate, with few above zero, and the bias of each class.

    `evidences` is candidates x held-out rows x classes.
    """
    weights = _fit(evidences, log_shares, truth, row_weights)[0]
    kept = np.argsort(-weights.round(5), kind="stable")[:most_members]
    kept = kept[weights[kept] >= min(_LEAST_WEIGHT * weights.sum(), weights[kept[0]])]
    if most_members == 1:
        kept = np.argmax(
            (evidences[:, np.arange(len(truth)), truth] @ row_weights).round(6), keepdims=True
        )
    kept_weights, biases, gain = _fit(evidences[kept], log_shares, truth, row_weights)
    trust = max(1 - _LUCK / max(gain, 1e-9), 0.05)
    weights = np.zeros(len(evidences))
    weights[kept] = trust * kept_weights
    if not weights.any():
        weights[kept[0]] = 0.01
    return weights, trust * biases


def _fit(
    evidences: Floats, log_shares: Floats, truth: Ints, row_weights: Floats
) -> tuple[Floats, Floats, float]:
    """The most probable weights and biases, and how much likelihood they gain over the priors."""
    (n_members, n_rows, n_classes), rows = evidences.shape, np.arange(len(truth))
    flat = evidences.reshape(n_members, -1)

    def log_proba(values: Floats) -> Floats:
        scores = (values[:n_members] @ flat).reshape(n_rows, n_classes)
        return normalised(scores, log_shares + _BIAS * values[n_members:])

    def loss(values: Floats) -> tuple[float, Floats]:
        weights, biases, logs = values[:n_members], values[n_members:], log_proba(values)
        errors, excess = np.exp(logs), weights.sum() - 1
        errors[rows, truth] -= 1
        errors *= row_weights[:, None]
        total = (_RIDGE * weights @ weights + _PULL * excess**2 + biases @ biases) / 2
        slopes = flat @ errors.reshape(-1) + _RIDGE * weights + _PULL * excess
        pulls = _BIAS * errors.sum(axis=0) + biases
        return total - row_weights @ logs[rows, truth], np.concatenate([slopes, pulls])

    start = np.r_[np.full(n_members, 1 / n_members), np.zeros(n_classes)]
    bounds = [(0, None)] * n_members + [(None, None)] * n_classes
    optimum = optimize.minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-8}
    ).x
    gain = row_weights @ (log_proba(optimum)[rows, truth] - log_shares[truth])
    return optimum[:n_members], _BIAS * optimum[n_members:], float(gain)
