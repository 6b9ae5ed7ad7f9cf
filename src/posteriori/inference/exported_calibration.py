"""The arithmetic of `calibration` as expressions, for SQL and ONNX."""

from collections.abc import Sequence

import numpy as np

from posteriori.arrays import Floats
from posteriori.export.graph import Expression, Operand, constant, joined, log_sum, piecewise_linear
from posteriori.inference.calibration import MOST_LOG_ODDS, Curve
from posteriori.inference.exported_reasons import Contributions, ExportedPair, summing_to
from posteriori.inference.reasons import NO_COLUMN


def log_ratios(logs: Expression, log_shares: Floats, prior_share: float) -> Expression:
    possible = np.isfinite(log_shares)
    spread = np.where(possible, prior_share * np.exp(log_shares), 1)
    mixed = logs.map("exp") * (1 - prior_share) + spread
    return ((mixed.map("log") - np.where(possible, log_shares, 0)) * possible).named("evidence")


def rescale_reasons(
    reasons: Contributions, pair: ExportedPair, scores: Expression, shifts: Operand, steepest: float
) -> Contributions:
    shift = pair.gap(shifts)
    scaled = summing_to(reasons, pair.gap(scores) - shift, steepest)
    return scaled | {NO_COLUMN: scaled[NO_COLUMN] + shift}


def apply_calibration(logs: Expression, power: float, curves: Sequence[Curve | None]) -> Expression:
    logs = logs.at_least(-MOST_LOG_ODDS) * power
    if not any(curves):
        return logs
    others = np.nonzero(~np.eye(logs.width, dtype=bool))[1]
    odds = (
        (logs - log_sum(logs[others], logs.width)).clip(-MOST_LOG_ODDS, MOST_LOG_ODDS).named("odds")
    )
    odds = joined([_along(curve, odds[k]) for k, curve in enumerate(curves)])
    return odds.at_most(0) - ((odds.map("abs") * -1.0).map("exp") + 1).map("log")


def _along(curve: Curve | None, x: Expression) -> Expression:
    if not curve:
        return x
    knots, values = map(np.array, curve)
    if len(knots) < 2:
        return constant(values)
    return piecewise_linear(x, knots, values[:, None])
