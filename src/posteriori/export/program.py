"""A model's whole arithmetic, from the columns to the prediction, once for all targets."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.reason_texts import Wording
from posteriori.data.schema import Column, Schema
from posteriori.export.graph import LOG_ZERO, Expression, total
from posteriori.export.inputs import Inputs


@dataclass(frozen=True)
class ReasonPart:
    """What a column adds to a row's reasons."""

    name: Column
    amount: Expression
    cell: Expression | None  # as `Inputs.cell` gives it


@dataclass(frozen=True)
class ReasonProgram:
    top: int
    wording: Wording
    parts: Mapping[int, ReasonPart]  # by their columns' positions


@dataclass(frozen=True)
class Program:
    schema: Schema
    proba: Expression
    losses: Expression  # the prediction is the first class of the least
    unknown: Expression | None  # above 0 in a row that has no exact answer here
    caveat: str
    reasons: ReasonProgram | None = None

    @property
    def outputs(self) -> list[Expression]:
        parts = self.reasons.parts.values() if self.reasons else ()
        of_reasons = (each for part in parts for each in (part.amount, part.cell))
        return list(filter(None, [self.proba, self.losses, self.unknown, *of_reasons]))

    @classmethod
    def of(
        cls, inputs: Inputs, scores: Expression, log_priors: Floats, costs: Floats | None
    ) -> "Program":
        """Bayes' rule, on scores that were made from these inputs."""
        logs = log_posterior(scores, log_priors)
        proba = logs.map("exp").named("p")
        losses = logs * -1.0 if costs is None else proba @ costs
        unknown = total(inputs.unknown).named("unknown") if inputs.unknown else None
        possible = np.isfinite(log_priors).astype(float)
        return cls(inputs.schema, proba * possible, losses.named("loss"), unknown, inputs.caveat())


def log_posterior(scores: Expression, log_priors: Floats) -> Expression:
    """Log probabilities. A row that no class allows gets the priors."""
    joint = (scores + log_priors).named("score")
    top = joint.reduce("max").named("top")
    joint = top.where_above(LOG_ZERO / 1e9, joint, log_priors).named("score")
    odds = (joint - joint.reduce("max").named("top")).named("odds")
    return (odds - odds.map("exp").reduce("sum").map("log").named("total")).named("log_p")
