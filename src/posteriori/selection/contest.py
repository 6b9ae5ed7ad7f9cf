"""How `AutoBayes` finds its members: a heat on the first rows, a final, and a blend."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from posteriori.arrays import Floats
from posteriori.errors import DataError
from posteriori.kernels import threads
from posteriori.meta import blend
from posteriori.meta.calibration import inverse_temperature
from posteriori.selection.crossing import Estimator, held_out, log_proba
from posteriori.selection.folds import Folds
from posteriori.selection.survey import Survey

_LOG = logging.getLogger(__name__)
_HEAT_ROWS, _SURE_HEAT_ROWS = 30, 200  # held out, before any group is dropped, and one more is
_GROUPS_IN_THE_FINAL = 5
_MOST_DOUBT = 0.02


@dataclass(frozen=True)
class Entrant:
    model: Estimator
    power: float  # the inverse of its temperature
    log_loss: float | None
    evidence: Floats


@dataclass(frozen=True)
class Outcome:
    winners: list[tuple[Entrant, float]]  # with their weights, from the greatest
    biases: Floats
    doubts: tuple[float, float]
    failures: dict[str, str]


class _Judge:
    """Scores answers for the held-out rows of some folds."""

    def __init__(self, survey: Survey, folds: Folds) -> None:
        self.fair = folds.fair(survey)
        self.truth = survey.truth[np.concatenate(folds.tests)[self.fair]]
        self.weights = folds.weights(survey)[self.fair]
        self.weight = round(float(self.weights.sum()), 6)
        shares = np.bincount(survey.truth, survey.weights, len(survey.classes))
        with np.errstate(divide="ignore"):
            self.log_shares = np.log(shares / shares.sum())
        # No probability is more extreme than this many rows can bear out.
        self.doubts = (
            min(_MOST_DOUBT, 5 / (self.weight or 1)),
            min(_MOST_DOUBT, 0.5 / (self.weight or 1)),
        )

    def best(
        self, group: Sequence[Estimator], answers: Sequence[Floats], most: int
    ) -> list[Entrant]:
        found, own = [], (np.arange(len(self.truth)), self.truth)
        for model, logs in zip(group, answers, strict=True):
            ratios = logs[self.fair] - np.nan_to_num(self.log_shares, neginf=0)
            power = inverse_temperature(ratios, self.truth, self.weights, self.log_shares, 0.05)
            evidence = blend.evidence(ratios, power, self.log_shares, self.doubts[0])
            loss = -self.weights @ (evidence + self.log_shares)[own] / self.weight
            found.append(Entrant(model, power, round(float(loss), 8), evidence))
        return sorted(found, key=lambda entrant: entrant.log_loss or 0)[:most]

    def weigh(self, entrants: Sequence[Entrant], most: int) -> tuple[Floats, Floats]:
        evidences = np.stack([entrant.evidence for entrant in entrants])
        with threads.single_threaded_blas:
            return blend.weigh(evidences, self.log_shares, self.truth, self.weights, most)


def unopposed(model: Estimator, n_classes: int) -> Outcome:
    """Where nothing can be held out, a model is hardly trusted."""
    return Outcome(
        [(Entrant(model, 1.0, None, np.empty(0)), 0.02)],
        np.zeros(n_classes),
        (_MOST_DOUBT,) * 2,
        {},
    )


def run(
    groups: list[list[Estimator]], survey: Survey, folds: Folds, most: int, n_jobs: int | None
) -> Outcome:
    """The models of a group gather the same statistics, and are tried together."""
    final, failures = _Judge(survey, folds), {}
    if not final.weight:
        return unopposed(groups[0][0], len(survey.classes))

    def attempt(folds: Folds, places: Sequence[int]) -> dict[int, list[Floats]]:
        def answers(i: int) -> list[Floats] | DataError:
            try:
                results = held_out(groups[i], survey, folds, log_proba)
            except DataError as error:
                return error
            return [
                np.concatenate([logs for part in own for logs in part])
                for own in zip(*results, strict=True)
            ]

        found = {}
        for n, (i, own) in enumerate(
            zip(places, threads.run(answers, places, n_jobs), strict=True)
        ):
            _LOG.info("Tried %d of %d kinds of model", n + 1, len(places))
            if isinstance(own, DataError):
                failures[type(groups[i][0]).__name__] = str(own)
            else:
                found[i] = own
        if not found:
            raise DataError(next(iter(failures.values())))
        return found

    sizes = np.cumsum([survey.full_weights[test].sum() for test in folds.tests]).round(6)
    n_first = int(np.searchsorted(sizes, _HEAT_ROWS)) + 1
    first, rest = folds.part(slice(n_first)), folds.part(slice(n_first, None))
    answers = attempt(first, range(len(groups)))
    if rest.tests:
        heat, places = _Judge(survey, first), list(answers)
        n_kept = _GROUPS_IN_THE_FINAL - (heat.weight >= _SURE_HEAT_ROWS)
        if len(places) > n_kept and len(np.unique(heat.truth)) > 1:
            entrants = [heat.best(groups[i], answers[i], 1)[0] for i in places]
            weights = heat.weigh(entrants, len(entrants))[0]
            order = np.lexsort(
                ([own.log_loss or 0 for own in entrants], -(weights / weights.sum()).round(2))
            )
            places = [places[j] for j in order[:n_kept]]
        answers = {
            i: [np.vstack(pair) for pair in zip(answers[i], own, strict=True)]
            for i, own in attempt(rest, places).items()
        }
    entrants = [
        entrant for i in sorted(answers) for entrant in final.best(groups[i], answers[i], 2)
    ]
    weights, biases = final.weigh(entrants, most)
    order = np.argsort(-weights.round(6), kind="stable")[: np.count_nonzero(weights)]
    return Outcome(
        [(entrants[j], float(weights[j])) for j in order], biases, final.doubts, failures
    )
