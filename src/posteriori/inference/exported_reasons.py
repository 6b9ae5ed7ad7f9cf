"""The arithmetic of `reasons` and `explanations` as expressions, for reasons in SQL."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from posteriori.arrays import Floats
from posteriori.export.graph import LOG_ZERO, Expression, Operand, constant, joined, total
from posteriori.inference.reasons import LARGEST_SCALED, NO_COLUMN, SAME_ODDS

ABSENT_COLUMNS = -2  # in the place of a position: all the counts that a row lacks

Contributions: TypeAlias = dict[int, Expression]  # one number each, by the columns' positions


@dataclass(frozen=True)
class ExportedPair:
    """As `ClassPair`. Each has 1 for its class, and 0 for the others."""

    predicted: Expression
    against: Expression
    signs: Expression  # the first less the second

    @classmethod
    def of(cls, losses: Expression, joint: Expression) -> "ExportedPair":
        """The class of least loss, against the most probable other one."""
        gains = losses * -1.0
        predicted = _first(gains.reduce("max").where_above(gains, 0, 1)).named("predicted")
        if joint.width == 2:
            against = constant(1) - predicted
        else:
            others = predicted.where_above(0, 2 * LOG_ZERO, joint)
            shortfalls = others.reduce("max").named("top") - others
            against = _first(shortfalls.where_above(SAME_ODDS, 0, constant(1) - predicted))
        return cls(predicted, against.named("against"), (predicted - against).named("sign"))

    def gap(self, scores: Operand) -> Expression:
        scores = constant(scores)
        if self.signs.width == 2:
            return (scores[0] - scores[1]) * self.signs[0]
        return (scores * self.signs).reduce("sum")

    def are_possible(self, joint: Expression, log_priors: Floats) -> Expression:
        """0 in a row that no class allows, or if one of the two classes has no prior."""
        has_no_prior = (self.signs.map("abs") * np.isinf(log_priors)).reduce("sum")
        return joint.reduce("max").where_above(LOG_ZERO / 1e9, constant(1) - has_no_prior, 0)


def _first(marks: Expression) -> Expression:
    """With only the first of its ones."""
    countdown = np.arange(marks.width, 0, -1.0)
    return (marks * countdown).reduce("max").where_above(countdown, 0, marks)


def added_up(terms: Iterable[tuple[int, Expression]]) -> Contributions:
    """From terms with their columns' positions."""
    by_column: dict[int, list[Expression]] = {}
    for position, term in terms:
        by_column.setdefault(position, []).append(term)
    return {position: total(parts) for position, parts in by_column.items()}


def summing_to(contributions: Contributions, target: Expression, steepest: float) -> Contributions:
    """As `Reasons.summing_to`."""
    contributions = {NO_COLUMN: constant(0), **contributions}
    values = joined(list(contributions.values())).clip(-LARGEST_SCALED, LARGEST_SCALED)
    sums, sizes = values.reduce("sum"), values.map("abs").reduce("sum")
    factor = target.map("abs").at_least(steepest * SAME_ODDS) / sums.map("abs").at_least(SAME_ODDS)
    factor = factor.at_most(steepest).named("factor")
    shortfall = target - factor * sums
    tilt = (shortfall / sizes.at_least(SAME_ODDS)).clip(factor * -1.0, factor).named("tilt")
    scaled = values * factor + values.map("abs") * tilt
    terms = [(position, scaled[i]) for i, position in enumerate(contributions)]
    return added_up([*terms, (NO_COLUMN, shortfall - tilt * sizes)])
