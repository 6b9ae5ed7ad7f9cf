"""Loops that apply Bayes' rule to rows of log-likelihoods."""

import math

import numpy as np

from posteriori.arrays import Floats
from posteriori.kernels.compiler import kernel

_LOG_2, _LOG2_E = math.log(2), 1 / math.log(2)
_TAYLOR = tuple(1 / math.factorial(n) for n in reversed(range(14)))


@kernel
def log_odds(scores: Floats, log_priors: Floats, out: Floats) -> int:
    """Each class's log joint probability less the row's greatest.

    A row that no class allows gets the priors. Returns the number of such rows.
    """
    impossible = 0
    for i in range(scores.shape[0]):
        top, total = -np.inf, 0.0
        for k in range(scores.shape[1]):
            joint = scores[i, k] + log_priors[k]
            out[i, k] = joint
            top = joint if joint > top else top
            total += joint
        if not np.isfinite(top) or total != total:
            impossible += 1
            top = -np.inf
            for k in range(scores.shape[1]):
                out[i, k] = log_priors[k]
                top = max(top, log_priors[k])
        for k in range(scores.shape[1]):
            out[i, k] -= top
    return impossible


@kernel
def _exp(x: float) -> float:
    """exp(x) for x <= 0, to 2e-14 or better. Unlike the C library's, it vectorises."""
    x = x if x > -746.0 else -746.0
    power = np.floor(x * _LOG2_E + 0.5)
    rest = x - power * _LOG_2
    series = 0.0
    for term in _TAYLOR:
        series = series * rest + term
    # Adding 2**52 leaves a whole number in the last bits, from where it shifts into the exponent.
    # It is raised by 64 and the result lowered again, to reach the smallest floats too.
    exponent = np.float64(power + (2.0**52 + 1023 + 64)).view(np.uint64) << np.uint64(52)
    return series * np.uint64(exponent).view(np.float64) * 2.0**-64


@kernel
def softmax(odds: Floats) -> None:
    """Turns the result of `log_odds` into probabilities, in place."""
    flat = odds.reshape(-1)
    for i in range(flat.shape[0]):
        flat[i] = _exp(flat[i])
    for i in range(odds.shape[0]):
        total = 0.0
        for k in range(odds.shape[1]):
            total += odds[i, k]
        for k in range(odds.shape[1]):
            odds[i, k] /= total


@kernel
def radial(
    products: Floats, squares: Floats, others: Floats, scale: float, is_squared: bool, slope: float
) -> None:
    """Turns inner products into (1 + slope * r) * exp(-r), in place.

    r is `scale` times the distance, or times its square. It shares `_exp`, and so this file.
    """
    for i in range(products.shape[0]):
        for j in range(products.shape[1]):
            square = max(squares[i] + others[j] - 2 * products[i, j], 0.0)
            r = scale * (square if is_squared else np.sqrt(square))
            products[i, j] = (1 + slope * r) * _exp(-r)
