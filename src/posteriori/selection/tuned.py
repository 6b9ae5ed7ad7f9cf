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

from posteriori.arrays import Floats
from posteriori.errors import UnreadyError
from posteriori.estimators import options
from posteriori.estimators.options import FIXED
from posteriori.selection import scoring
from posteriori.selection.crossing import Estimator, held_out, out_of_fold
from posteriori.selection.folds import Folds
from posteriori.selection.survey import Survey
from posteriori.selection.wrapper import Wrapper
from posteriori.stats.summary import Summary
from posteriori.storage.codec import pack_option, unpack_option

MOST_CANDIDATES = 10_000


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
        alone the options that were set.
    cv : int, "loo", splitter or list of (train, test), default=5
        As in `cross_validate`.
    scoring : {"log_loss", "brier", "cost", "accuracy", "balanced_accuracy", "auc"}
        As in `Evaluation`, over all held-out rows. Of equal candidates, the first wins.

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

    def _candidates(self, survey: Survey) -> list[dict[str, Any]]:
        grid = self.grid
        if grid is None:  # an option that the user has set stays as it is
            inner = self.model
            while isinstance(inner, Wrapper):
                inner = inner.model
            usual, given = type(inner)().get_params(), inner.get_params()
            grid = {
                name: own
                for name, own in self.model._grid(survey.summary.schema, len(survey)).items()
                if options.same(usual[name], given[name])
            }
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
        alike: dict[str, dict[int, Estimator]] = defaultdict(dict)  # in what they gather
        for i, params in enumerate(candidates):
            variant = self.model._with_options(params)
            variant._check_options()
            gathering = [
                own for name, own in params.items() if name in FIXED or isinstance(variant, Wrapper)
            ]
            alike[repr(gathering)][i] = variant
        scores, judge = np.full(len(candidates), np.nan), partial(scoring.tally, self.scoring)
        errors = []
        for variants in alike.values():
            if folds.are_single:
                results = [[self._left_out_tally(own, survey, folds) for own in variants.values()]]
            else:
                results = held_out(list(variants.values()), survey, folds, judge)
            for i, *tallies in zip(variants, *results, strict=True):
                errors += (own := [tally for tally in tallies if isinstance(tally, UnreadyError)])
                scores[i] = np.nan if own else sum(tallies[1:], tallies[0]).score(self.scoring)
        if errors and np.isnan(scores).all():
            raise errors[0]
        best = int(_ranks(scores, self.scoring).argmin())
        values = [None if np.isnan(score) else score for score in scores.tolist()]
        return {"best": candidates[best], "candidates": candidates, "scores": values}

    def _left_out_tally(self, variant: Estimator, survey: Survey, folds: Folds) -> Any:
        try:
            logs, places = out_of_fold(variant, survey, folds), np.concatenate(folds.tests)
        except UnreadyError as error:
            return error
        decision = scoring.decision_of(variant, survey)
        return scoring.Tally.of(
            self.scoring, np.exp(logs), decision, survey.truth[places], survey.weights[places]
        )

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
    def best_params_(self) -> dict[str, Any]:
        return self._tuning["best"]

    @property
    def cv_results_(self) -> dict[str, Any]:
        tuning, name = self._tuning, self._fitted.options["scoring"]
        candidates, scores = tuning["candidates"], np.array(tuning["scores"], float)
        tried = dict.fromkeys(option for params in candidates for option in params)
        columns = {option: [params.get(option) for params in candidates] for option in tried}
        return {"params": candidates, **columns, name: scores, "rank": _ranks(scores, name)}


def _ranks(scores: Floats, name: str) -> Any:
    losses = -scores if name in scoring.HIGHER_IS_BETTER else scores
    return rankdata(np.nan_to_num(losses.round(10), nan=np.inf), "min").astype(int)
