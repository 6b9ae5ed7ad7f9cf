"""The search for a model's best options, without refitting."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.utils.metaestimators import available_if

from posteriori.arrays import Bools, Floats
from posteriori.errors import UnreadyError
from posteriori.estimators import options
from posteriori.estimators.options import FIXED
from posteriori.estimators.sharing import on_snapshot
from posteriori.selection import scoring
from posteriori.selection.crossing import Estimator, held_out, out_of_fold
from posteriori.selection.evidence import Answers, HeldOutRows
from posteriori.selection.folds import Folds
from posteriori.selection.survey import Survey
from posteriori.selection.wrapper import Wrapper
from posteriori.stats.summary import Summary
from posteriori.storage.codec import pack_option, unpack_option

MOST_CANDIDATES = 10_000
_CLEARLY = 2  # standard errors
_MOST_ACCURATE = 3  # candidates of a user's grid, which may challenge its best score
_MOST_COMPARED_ROWS = 5000
_MOST_SCORES = 2**24  # that are kept: candidates times held-out rows times classes


class Tuned(Wrapper):
    """A model with the options that do best in cross-validation.

    Each fold is gathered once, and all candidates are estimated from the sums of the folds. Only
    an option that decides what is gathered, such as `bins` or `ngrams`, reads the rows again. The
    choice is made at the first fit; later rows update the model beneath it.

    Parameters
    ----------
    model : estimator
        Any of posteriori's.
    grid : dict of lists, or a list of such dicts, optional
        The options to try, in all their combinations. Every model has a default one, which leaves
        alone the options that were set, and keeps the model as it is unless another candidate is
        better by two standard errors.
    cv : int, "time", "loo", splitter or list of (train, test), default=5
        As in `cross_validate`.
    scoring : {"log_loss", "brier", "cost", "accuracy", "balanced_accuracy", "auc"}
        As in `Evaluation`, over all held-out rows. Of equal candidates, the first wins. The first
        two are also taken after a temperature, so that no candidate loses just for being too sure.

    Attributes
    ----------
    best_params_ : dict
    cv_results_ : dict of columns
        For each candidate: its `params`, each option, the score under its name, and its `rank`.
    model_ : estimator
        The best model, fitted on all rows.

    Examples
    --------
    >>> import posteriori as po
    >>> from sklearn.datasets import load_wine
    >>> po.Tuned(po.LDA(), {"shrinkage": [0.1, 1]}).fit(*load_wine(return_X_y=True)).best_params_
    {'shrinkage': 0.1}
    """

    _key = "tuning"

    def __init__(
        self,
        model: Any,
        grid: Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Sequence[Any]]] | None = None,
        cv: Any = 5,
        scoring: str = "log_loss",
    ) -> None:
        self.model = model
        self.grid = grid
        self.cv = cv
        self.scoring = scoring

    @property
    def _has_density(self) -> bool:  # type: ignore[override]
        return self.model._has_density

    @available_if(lambda self: hasattr(self.model, "decision_function"))
    def decision_function(self, X: Any) -> Any:
        """That of `model_`."""
        return self.model_.decision_function(X)

    def _default_grid(self, survey: Survey) -> dict[str, list[Any]]:
        """Its first candidate is the model as it is. An option that the user has set stays."""
        inner = self.model
        while isinstance(inner, Wrapper):
            inner = inner.model
        usual, given = type(inner)().get_params(), inner.get_params()
        return {
            name: [given[name], *(value for value in values if value != given[name])]
            for name, values in self.model._grid(survey.summary.schema, len(survey)).items()
            if options.same(usual[name], given[name])
        }

    def _candidates(self, survey: Survey) -> list[dict[str, Any]]:
        grid = self._default_grid(survey) if self.grid is None else self.grid
        grids = [grid] if isinstance(grid, Mapping) else grid
        if (
            not 0
            < (size := sum(math.prod(map(len, own.values())) for own in grids))
            <= MOST_CANDIDATES
        ):
            raise ValueError(
                f"grid must have from 1 to {MOST_CANDIDATES:,} combinations, not {size:,}."
            )
        listed = [
            dict(zip(own, values, strict=True))
            for own in grids
            for values in product(*own.values())
        ]
        candidates = unpack_option(pack_option(listed))
        if any("kinds" in options.flat(own) for own in candidates):
            raise ValueError("kinds cannot be tuned. Give compare a model for each choice.")
        return candidates

    def _cross_validate(self, survey: Survey) -> dict[str, Any]:
        candidates, folds = self._candidates(survey), Folds.of(self.cv, survey)
        if self.scoring == "auc":  # which is no sum, so that all probabilities are kept
            folds = folds.thinned(max(_MOST_SCORES // (len(candidates) * len(survey.classes)), 100))
        variants = [self.model._with_options(params) for params in candidates]
        is_compared = _rows_to_compare(survey, folds, len(candidates))
        tallies = self._tallies(variants, candidates, survey, folds, is_compared)
        scores = np.full(len(candidates), np.nan)
        scores[list(tallies)] = [tally.score(self.scoring) for tally in tallies.values()]
        best = int(_ranks(scores, self.scoring).argmin())
        if answers := _answers(tallies, variants, survey, folds):
            best = self._choose_among(answers, best)
        values = [None if np.isnan(score) else score for score in scores.tolist()]
        return {"best": candidates[best], "candidates": candidates, "scores": values}

    def _tallies(
        self,
        variants: list[Estimator],
        candidates: list[dict[str, Any]],
        survey: Survey,
        folds: Folds,
        is_compared: Bools,
    ) -> dict[int, scoring.Tally]:
        """By position, those of the candidates whose options suit every split."""
        alike: dict[str, dict[int, Estimator]] = defaultdict(dict)  # in what they gather
        for i, (variant, params) in enumerate(zip(variants, candidates, strict=True)):
            variant._check_options()
            gathering = [
                own for name, own in params.items() if name in FIXED or isinstance(variant, Wrapper)
            ]
            alike[repr(gathering)][i] = variant
        totals, errors = {}, []
        for group in alike.values():
            models = list(group.values())
            if folds.are_single:
                results = [[self._left_out_tally(m, survey, folds, is_compared) for m in models]]
            else:
                judge = partial(scoring.tally, self.scoring, is_compared)
                results = held_out(models, survey, folds, judge)
            for i, *tallies in zip(group, *results, strict=True):
                if failed := [tally for tally in tallies if isinstance(tally, UnreadyError)]:
                    errors += failed
                else:
                    totals[i] = sum(tallies[1:], tallies[0])
        if not totals:
            raise errors[0]
        return dict(sorted(totals.items()))

    def _left_out_tally(
        self, variant: Estimator, survey: Survey, folds: Folds, is_compared: Bools
    ) -> Any:
        try:
            logs, places = out_of_fold(variant, survey, folds), np.concatenate(folds.tests)
        except UnreadyError as error:
            return error
        decision = scoring.decision_of(variant, survey)
        scores = logs - np.nan_to_num(decision.log_priors, neginf=0)
        truth, weights = survey.truth[places], survey.weights[places]
        return scoring.Tally.of(self.scoring, scores, decision, truth, weights, places, is_compared)

    def _choose_among(self, answers: dict[int, Answers], best_scored: int) -> int:
        """The favourite, unless another candidate is clearly better.

        The favourite is the model as it is or, in the user's grid, the one that scored best. A
        score of probabilities punishes a candidate that knows most but is too sure of itself, so
        it is taken after a temperature.
        """
        favourite = 0 if self.grid is None and 0 in answers else best_scored
        challengers = list(answers)
        if self.grid is not None:  # a temperature for each would take as long as the search
            challengers.sort(key=lambda i: answers[i].mean_loss("accuracy"))
            challengers = sorted(challengers[:_MOST_ACCURATE])
        better = [i for i in challengers if self._beats(answers[i], answers[favourite])]
        return min(better, key=lambda i: answers[i].mean_loss(self.scoring), default=favourite)

    def _beats(self, challenger: Answers, favourite: Answers) -> bool:
        gain = challenger.gain_over(favourite, self.scoring)
        if self.grid is not None or self.scoring not in scoring.PROBABILITY_SCORES:
            return gain > _CLEARLY
        # The model that is returned has no temperature, so it must gain as it is too.
        plain_gain = challenger.gain_over(favourite, self.scoring, tempered=False)
        if gain > _CLEARLY:
            return plain_gain > 0
        is_as_accurate = challenger.gain_over(favourite, "accuracy") >= 0
        return gain > 0 and plain_gain > _CLEARLY and is_as_accurate

    def _within(self, chosen: Mapping[str, Any]) -> Estimator:
        return (
            self.model._with_options(chosen[self._key]["best"])
            if self._key in chosen
            else self.model
        )

    def _overruled(self, summary: Summary, params: Mapping[str, Any]) -> Summary:
        tuning, names = summary.chosen[self._key], options.flat(params)
        best = {
            name: own for name, own in tuning["best"].items() if name.split("__")[-1] not in names
        }
        return self.model._overruled(
            replace(summary, chosen={**summary.chosen, self._key: {**tuning, "best": best}}), params
        )

    @property
    def _tuning(self) -> Any:
        self._fitted.predictor  # noqa: B018  (refuses a model that has had no rows)
        return unpack_option(pack_option(self._fitted.summary.chosen[self._key]))

    @property
    @on_snapshot
    def best_params_(self) -> dict[str, Any]:
        return self._tuning["best"]

    @property
    @on_snapshot
    def cv_results_(self) -> dict[str, Any]:
        tuning, name = self._tuning, self._fitted.options["scoring"]
        candidates, scores = tuning["candidates"], np.array(tuning["scores"], float)
        tried = dict.fromkeys(option for params in candidates for option in params)
        columns = {option: [params.get(option) for params in candidates] for option in tried}
        ranks = _ranks(scores, name)
        if tuning["best"] in candidates:  # it comes first, even if another scored a little better
            best = candidates.index(tuning["best"])
            ranks = np.where(np.arange(len(ranks)) == best, 1, ranks + (ranks < ranks[best]))
        return {"params": candidates, **columns, name: scores, "rank": ranks}


def _rows_to_compare(survey: Survey, folds: Folds, n_candidates: int) -> Bools:
    """Marks the held-out rows whose answers are kept."""
    tested = np.concatenate(folds.tests)
    times_tested = np.bincount(tested, minlength=len(survey))
    repeats = len(tested) / np.count_nonzero(times_tested)
    times_tested[tested[~folds.fair(survey)]] = 0
    tested = np.flatnonzero(times_tested)
    most = min(_MOST_COMPARED_ROWS, _MOST_SCORES // (n_candidates * len(survey.classes)))
    is_compared = np.zeros(len(survey), bool)
    is_compared[np.random.default_rng(0).permutation(tested)[: int(most / repeats)]] = True
    return is_compared


def _answers(
    tallies: dict[int, scoring.Tally], variants: list[Estimator], survey: Survey, folds: Folds
) -> dict[int, Answers]:
    """Those of each candidate for the compared rows. Empty if those are not of two classes."""
    positions = np.concatenate([places for places, _ in next(iter(tallies.values())).compared])
    if len(np.unique(survey.truth[positions])) < 2:
        return {}
    related = survey.groups if folds.originals is None else folds.originals
    distinct, clusters = np.unique(
        positions if related is None else related[positions], return_inverse=True
    )
    weights = survey.full_weights[positions] / np.bincount(positions)[positions]
    repeats = survey.full_weights[distinct] if related is None else 1.0
    rows = HeldOutRows(survey.truth[positions], weights, clusters, repeats)
    return {
        i: Answers(
            rows,
            np.concatenate([scores for _, scores in tally.compared]),
            scoring.decision_of(variants[i], survey),
        )
        for i, tally in tallies.items()
    }


def _ranks(scores: Floats, name: str) -> Any:
    losses = -scores if name in scoring.HIGHER_IS_BETTER else scores
    return rankdata(np.nan_to_num(losses.round(10), nan=np.inf), "min").astype(int)
