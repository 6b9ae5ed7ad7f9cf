"""Each model's arithmetic as an expression graph, once for all targets."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.schema import Schema
from posteriori.errors import DataError, listing
from posteriori.export.gaussians import discriminant, expanded
from posteriori.export.graph import NEVER, Expression, broken_line, constant, joined, log_sum, total
from posteriori.export.inputs import Inputs, Target
from posteriori.export.naive import naive
from posteriori.export.trees import networks
from posteriori.families.discriminant.flexible_likelihoods import Expanded, Mixture
from posteriori.families.discriminant.likelihood import Discriminant
from posteriori.families.naive.terms import Naive
from posteriori.families.networks.network import Networks
from posteriori.inference.decision import Decision
from posteriori.meta.blend import Blend
from posteriori.meta.calibration import DOUBT, FAR, Recalibrated
from posteriori.meta.members import Members


@dataclass(frozen=True)
class Program:
    schema: Schema
    proba: Expression
    losses: Expression  # the prediction is the first class of the least
    unknown: Expression | None  # above 0 in a row that has no exact answer here
    caveat: str


def describe(model: Any, schema: Schema, decision: Decision, target: Target) -> Program:
    inputs = Inputs(schema, target)
    joint = _posterior(_scores(inputs, model, schema), decision.log_priors)
    proba = joint.map("exp").named("p")
    losses = joint * -1.0 if decision.costs is None else proba @ decision.costs
    caveat = ""
    if inputs.needed:
        caveat = (
            f"A row gets {'NULL' if target == 'SQL' else 'NaN'} if it has a blank or an unseen "
            f"value in {listing(inputs.needed)}: the export cannot integrate those out. Naive "
            "Bayes and TAN can."
        )
    unknown = total(inputs.unknown).named("unknown") if inputs.unknown else None
    possible = (decision.priors > 0).astype(float)
    return Program(schema, proba * possible, losses.named("loss"), unknown, caveat)


def _scores(inputs: Inputs, model: Any, schema: Schema) -> Expression:
    match model:
        case Naive():
            return naive(inputs, model, schema)
        case Discriminant():
            return discriminant(inputs, model, schema)
        case Expanded():
            return expanded(inputs, model, schema)
        case Networks():
            return networks(inputs, model)
        case Mixture():
            if inputs.target == "SQL":
                inputs.refuse("MixtureDA")
            terms = discriminant(inputs, model.gaussians, schema)[model.places.ravel()]
            return log_sum(terms + model.log_shares.ravel(), len(model.places))
        case Recalibrated():
            return _calibrated(model, _scores(inputs, model.inner, schema))
        case Blend():
            return _blend(inputs, model, schema)
    raise DataError(f"A model of the type {type(model).__name__} has no export.")


def _posterior(scores: Expression, log_priors: Floats) -> Expression:
    """Log probabilities. A row that no class allows gets the priors."""
    joint = (scores + log_priors).named("score")
    top = joint.reduce("max").named("top")
    joint = top.where_above(NEVER / 1e9, joint, log_priors).named("score")
    odds = (joint - joint.reduce("max").named("top")).named("odds")
    return (odds - odds.map("exp").reduce("sum").map("log").named("total")).named("log_p")


def _doubted(logs: Expression, log_shares: Floats, doubt: float) -> Expression:
    """The posterior with some doubt, over the prior."""
    possible = np.isfinite(log_shares)
    shares = logs.map("exp") * (1 - doubt) + np.where(possible, doubt * np.exp(log_shares), 1)
    return ((shares.map("log") - np.where(possible, log_shares, 0)) * possible).named("evidence")


def _calibrated(model: Recalibrated, scores: Expression) -> Expression:
    logs = _posterior(scores, model.log_shares).at_least(-FAR) * model.power
    if any(model.curves):
        others = np.nonzero(~np.eye(logs.width, dtype=bool))[1]
        odds = (logs - log_sum(logs[others], logs.width)).clip(-FAR, FAR).named("odds")
        mapped = joined([_curve(odds[k], own) for k, own in enumerate(model.curves)])
        logs = mapped.at_most(0) - ((mapped.map("abs") * -1.0).map("exp") + 1).map("log")
    even = np.where(np.isfinite(model.log_shares), 0, -np.inf)
    return _doubted(_posterior(logs, even), model.log_shares, DOUBT)


def _curve(x: Expression, curve: Any) -> Expression:
    if not curve:
        return x
    knots, values = map(np.array, curve)
    if len(knots) < 2:
        return constant(values)
    return broken_line(x.clip(knots[0], knots[-1]), knots, values[:, None])


def _blend(inputs: Inputs, model: Blend, schema: Schema) -> Expression:
    assert isinstance(schema.design, Members)
    inputs.bounds = dict(zip(schema.design.bounded, schema.design.bounds.T, strict=True))
    even = np.where(np.isfinite(model.log_shares), 0, -np.inf)

    def evidence(scores: Expression, power: float, doubt: float) -> Expression:
        ratios = _posterior(scores, even).at_least(-FAR)
        return _doubted(_posterior(ratios * power, model.log_shares), model.log_shares, doubt)

    said = [
        evidence(_scores(inputs, own.model, own.schema), own.power, model.doubts[0]) * own.weight
        for own in model.voices
    ]
    scores = total(said)
    biases = scores.map("abs").reduce("max").where_above(1e-12, model.biases, 0)
    return evidence(scores + biases, 1, model.doubts[1])
