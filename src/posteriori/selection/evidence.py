"""Whether one candidate is clearly better than another, on the same held-out rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.inference.decision import Decision, normalised
from posteriori.meta.calibration import FAR, inverse_temperature
from posteriori.selection import scoring


@dataclass(frozen=True)
class HeldOutRows:
    """The rows on which candidates are compared."""

    truth: Ints
    weights: Floats
    clusters: Ints  # numbered from 0; rows of one group, or copies, are not independent
    repeats: Floats | float  # how many independent rows each cluster stands for


@dataclass(frozen=True)
class Answers:
    """One candidate's answers for those rows."""

    rows: HeldOutRows
    scores: Floats  # log-likelihoods, up to a constant for each row
    decision: Decision

    def mean_loss(self, measure: str) -> float:
        """After a temperature. It is rounded, so that rounding errors break no tie."""
        return round(float(np.average(self._losses(measure, True), weights=self.rows.weights)), 10)

    def gain_over(self, other: "Answers", measure: str, tempered: bool = True) -> float:
        """By how many standard errors these answers are better than the others.

        Tempered probabilities are raised to the power that suits them best. That leaves what a
        candidate knows, and takes away how sure of itself it is.
        It applies to log-loss and the Brier score.
        """
        weights = self.rows.weights
        gains = other._losses(measure, tempered) - self._losses(measure, tempered)
        mean = np.average(gains, weights=weights)
        deviations = np.bincount(self.rows.clusters, weights * (gains - mean))
        standard_error = np.sqrt((deviations**2 / self.rows.repeats).sum()) / weights.sum()
        return round(mean / max(standard_error, 1e-6), 3)

    def _losses(self, measure: str, tempered: bool) -> Floats:
        """Each row's part of a measure, such that lower is better."""
        tempered &= measure in scoring.PROBABILITY_SCORES
        proba = self._tempered if tempered else self._proba(self.scores)
        truth = self.rows.truth
        if measure == "auc":
            return -scoring.area_by_row(proba, truth)
        choice = self.decision.choose(proba)
        values = scoring.by_row(measure, proba, truth, choice, self.decision.costs)
        if measure == "balanced_accuracy":
            values = values / np.bincount(truth, self.rows.weights)[truth]
        return -values if measure in scoring.HIGHER_IS_BETTER else values

    def _proba(self, scores: Floats) -> Floats:
        return normalised(scores, self.decision.log_priors, as_logs=False)

    @cached_property
    def _tempered(self) -> Floats:
        rows, log_priors = self.rows, self.decision.log_priors
        possible = np.where(np.isfinite(log_priors), 0, -np.inf)
        scores = np.maximum(normalised(self.scores, possible), -FAR)
        power = inverse_temperature(scores, rows.truth, rows.weights, log_priors, 0.05)
        return self._proba(power * scores)
