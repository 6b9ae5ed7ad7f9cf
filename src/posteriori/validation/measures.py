"""The measures by which candidates are ranked, and sums of them that add up over chunks of rows."""

from dataclasses import dataclass

import numpy as np

from posteriori.arrays import Bools, Floats, Ints
from posteriori.data.batch import LabelledBatch
from posteriori.inference.decision import Decision, normalised
from posteriori.inference.predictor import Predictor

MEASURES = ("log_loss", "accuracy", "balanced_accuracy", "brier", "auc", "cost")
HIGHER_IS_BETTER = ("accuracy", "balanced_accuracy", "auc")
PROBABILITY_SCORES = ("log_loss", "brier")
_LEAST_PROBABILITY = 1e-15


def by_row(name: str, proba: Floats, truth: Ints, choice: Ints, costs: Floats | None) -> Floats:
    """Each row's part of a measure that is a mean."""
    if name in PROBABILITY_SCORES:
        right = proba[np.arange(len(truth)), truth]
        if name == "log_loss":
            return -np.log(np.maximum(right, _LEAST_PROBABILITY))
        squares = np.einsum("ij,ij->i", proba, proba) - 2 * right + 1
        return squares / 2 if proba.shape[1] == 2 else squares
    if name == "cost":
        return (choice != truth).astype(float) if costs is None else costs[truth, choice]
    return (choice == truth).astype(float)


def roc_auc(proba: Floats, truth: Ints, weights: Floats | None = None) -> float:
    """The mean area under the ROC curves of the classes that occur. NaN if only one does."""
    occurring = np.unique(truth)
    if len(occurring) < 2:
        return np.nan
    return float(np.mean([_roc_auc_of_class(proba[:, k], truth == k, weights) for k in occurring]))


def roc_auc_by_row(proba: Floats, truth: Ints) -> Floats:
    """Each row's part of `roc_auc`, up to a factor: how it ranks among those of the other side.

    These are DeLong's components, whose spread gives the area's standard error.
    """
    parts = np.zeros(len(truth))
    for k in np.unique(truth):
        for side, sign in (truth == k, 1), (truth != k, -1):
            scores, others = sign * proba[side, k], np.sort(sign * proba[~side, k])
            below = np.searchsorted(others, scores, "left") + np.searchsorted(
                others, scores, "right"
            )
            parts[side] += (below / 2 / max(len(others), 1) - 0.5) / max(len(scores), 1)
    return parts * len(truth)


def _roc_auc_of_class(scores: Floats, is_member: Bools, weights: Floats | None) -> float:
    """The chance that a row of the class outscores another, with ties as half.

    scikit-learn's takes several times the memory, which matters for a large file.
    """
    ours, others = np.sort(scores[is_member]), np.sort(scores[~is_member])
    places = np.searchsorted(others, ours, "left"), np.searchsorted(others, ours, "right")
    if weights is None:
        return float(sum(ranks.sum() for ranks in places) / 2 / len(ours) / len(others))
    below = np.r_[0, weights[~is_member][scores[~is_member].argsort()].cumsum()]
    beaten = (below[places[0]] + below[places[1]]) / 2 / below[-1]
    return float(np.average(beaten, weights=weights[is_member][scores[is_member].argsort()]))


@dataclass(frozen=True)
class MeasureSums:
    """What is kept of one candidate's answers for some held-out rows."""

    sums: Floats  # by true class: that of the weights, and that of the weighted measure
    rows: list[tuple[Floats, Ints, Floats]]  # kept only for the area, which is no sum
    compared: list[tuple[Ints, Floats]]  # the positions and scores of a few rows

    @classmethod
    def of(
        cls,
        name: str,
        scores: Floats,
        decision: Decision,
        truth: Ints,
        weights: Floats,
        positions: Ints,
        is_compared: Bools,
    ) -> "MeasureSums":
        """`scores` are log-likelihoods. `is_compared` runs over all rows of the cohort."""
        proba = normalised(scores, decision.log_priors, as_logs=False)
        choice = truth if name in PROBABILITY_SCORES else decision.choose(proba)
        values = by_row(name, proba, truth, choice, decision.costs)
        sums = [np.bincount(truth, part, proba.shape[1]) for part in (weights, weights * values)]
        kept = is_compared[positions]
        return cls(
            np.array(sums, float),
            [(proba, truth, weights)] if name == "auc" else [],
            [(positions[kept], scores[kept])],
        )

    def __add__(self, other: "MeasureSums") -> "MeasureSums":
        return MeasureSums(
            self.sums + other.sums, self.rows + other.rows, self.compared + other.compared
        )

    def score(self, name: str) -> float:
        weights, totals = self.sums[:, self.sums[0] > 0]
        if name == "auc":
            return roc_auc(*map(np.concatenate, zip(*self.rows, strict=True)))
        return float(
            (totals / weights).mean()
            if name == "balanced_accuracy"
            else totals.sum() / weights.sum()
        )


def sum_measure(
    name: str, is_compared: Bools, predictor: Predictor, batch: LabelledBatch, positions: Ints
) -> MeasureSums:
    scores, decision = predictor.scores(batch), predictor.decision
    return MeasureSums.of(
        name, scores, decision, batch.labels, batch.weights, positions, is_compared
    )
