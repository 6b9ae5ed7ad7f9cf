"""The measures by which candidates are ranked, and sums of them that add up over chunks of rows."""

from dataclasses import dataclass

import numpy as np

from posteriori.arrays import Bools, Floats, Ints
from posteriori.data.batch import LabelledBatch
from posteriori.inference.decision import Decision, normalised
from posteriori.inference.predictor import Predictor
from posteriori.validation.score_counts import ScoreCounts

MEASURES = ("log_loss", "accuracy", "balanced_accuracy", "brier", "auc", "cost")
HIGHER_IS_BETTER = ("accuracy", "balanced_accuracy", "auc")
PROBABILITY_SCORES = ("log_loss", "brier")
_LEAST_PROBABILITY = 1e-15


def by_row(name: str, proba: Floats, truth: Ints, choice: Ints, costs: Floats | None) -> Floats:
    """Each row's part of a measure that is a mean."""
    if name == "log_loss":
        of_truth = proba.take(np.arange(len(truth)) * proba.shape[1] + truth)
        return -np.log(np.maximum(of_truth, _LEAST_PROBABILITY))
    if name == "brier":
        return squared_errors(proba, truth) / (2 if proba.shape[1] == 2 else 1)
    if name == "cost":
        return (choice != truth).astype(float) if costs is None else costs[truth, choice]
    return (choice == truth).astype(float)


def squared_errors(proba: Floats, truth: Ints) -> Floats:
    """Each row's, summed over the classes."""
    return np.einsum("ij,ij->i", proba, proba) - 2 * proba[np.arange(len(truth)), truth] + 1


def roc_auc(proba: Floats, truth: Ints, weights: Floats | None = None) -> float:
    """The mean area under the ROC curves of the classes that occur. NaN if only one does."""
    areas = [ScoreCounts.of(proba[:, k], truth == k, weights).area for k in np.unique(truth)]
    return float(np.mean(areas)) if areas else np.nan


def roc_auc_by_row(proba: Floats, truth: Ints) -> Floats:
    """Each row's part of `roc_auc`, up to a factor, for rows of at least two classes."""
    parts = np.zeros(len(truth))
    for k in np.unique(truth):
        scores, is_member = proba[:, k], truth == k
        parts += ScoreCounts.of(scores, is_member).area_parts(scores, is_member, 0.5)
    return parts * len(truth)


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
        kept = np.flatnonzero(is_compared.take(positions))
        return cls(
            np.array(sums, float),
            [(proba, truth, weights)] if name == "auc" else [],
            [(positions[kept], scores.take(kept, axis=0))],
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
