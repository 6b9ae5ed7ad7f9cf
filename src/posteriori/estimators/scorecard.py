"""The credit scorecard."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from sklearn.base import TransformerMixin

from posteriori.arrays import Array, Floats, Ints
from posteriori.data.results import DataFrame, in_library
from posteriori.data.schema import Column
from posteriori.estimators.base import BayesClassifier
from posteriori.estimators.locking import locks_transforms, on_snapshot
from posteriori.export.request import source_name
from posteriori.families.scorecard import ScorecardRecipe
from posteriori.families.scorecard.likelihood import CardLikelihood
from posteriori.families.scorecard.results import Evidence, Score
from posteriori.families.scorecard.table import bin_table
from posteriori.inference.decision import Costs, Priors
from posteriori.learning.recipe import Kinds
from posteriori.sources.dispatch import rereadable


class _MethodAndOption:
    """A method whose name is also an option's. Setting it sets the option, which `vars` has."""

    def __init__(self, method: Any) -> None:
        self._method, self.__doc__ = method, method.__doc__

    def __get__(self, model: Any, owner: type | None = None) -> Any:
        return self._method.__get__(model, owner)

    def __set__(self, model: Any, value: Any) -> None:
        vars(model)[self._method.__name__] = value


@locks_transforms
class Scorecard(TransformerMixin, BayesClassifier[CardLikelihood], recipe=ScorecardRecipe):
    """Naive Bayes on a few bins of each column, with a weight for each column, in whole points.

    It takes two classes, of which one is the *event*, such as a default. Each bin has a weight of
    evidence, woe = ln(its share of the other class / its share of the events), and

        ln(odds against the event) = intercept + sum over columns of weight x woe
        score = points + pdo x log2(odds against the event / odds)

    The weights come from a logistic regression, and none is negative. A column that adds nothing
    is dropped: `left_out_` says why, and new rows need not have it. The probabilities follow from
    the whole points, so `table()` is the whole model. Blanks have a bin of their own, which is
    neutral if training had none.

    Parameters
    ----------
    event : label, optional
        The class whose risk is scored. By default it is the rarer one.
    points, odds, pdo : float, default=600, 50 and 20
        A row scores `points` if the odds against the event are `odds` to 1, and each further `pdo`
        points double those odds.
    monotone : "auto", dict or None, default="auto"
        How the risk may move as a number rises. With "auto" it rises, falls, or turns once if that
        fits clearly better. A dict holds some columns to "rising" or "falling", and None allows any
        shape.
    special : dict, optional
        By column, values that each get a bin of their own, as in `{"late": [96, 98]}`.
    min_bin : "auto" or float, default="auto"
        The least size of a bin: a share of the rows if below 1, and otherwise a number of them. By
        default it is what holds 25 rows of the rarer class on average, but from 1% to 5% of the
        rows, and at least 30. Blanks and special values may have less.
    bins : "auto", int or dict, default="auto"
        The most bins of a column, beside blanks and special values. "auto" is 8. A dict gives a
        column such a number, or its edges as in `{"age": [25, 40, 60]}`, or its groups as in
        `{"purpose": [["car", "home"], ["study"]]}`. Edges and groups stay as they are.
    max_features : int, optional
        The most columns on the card.
    priors, costs, kinds, n_jobs
        As in `NaiveBayes`. Priors shift all scores, and costs set the cut-off of `predict`.

    Attributes
    ----------
    event_ : label
        The class whose risk is scored.
    selected_ : list
        The columns on the card.
    bins_ : dict
        The edges or the groups of each, in the form that `bins` takes.
    weights_ : dict
        The weight of each.

    References
    ----------
    Siddiqi (2006), Credit Risk Scorecards. Thomas, Edelman and Crook (2002), Credit Scoring and
    Its Applications.

    Examples
    --------
    >>> import numpy as np, posteriori as po
    >>> random = np.random.default_rng(0)
    >>> late = random.poisson(0.5, 2000)
    >>> is_bad = random.random(2000) < 0.05 + 0.2 * np.minimum(late, 2)
    >>> card = po.Scorecard().fit({"late": late}, is_bad)
    >>> card.table()["bin"].to_list()
    ['< 1', '[1, 2)', '>= 2', '(blank)']
    >>> card.points({"late": [0, 3]}).tolist()
    [573, 493]
    """

    def __init__(
        self,
        *,
        event: Any = None,
        points: float = 600,
        odds: float = 50,
        pdo: float = 20,
        monotone: Mapping[Any, str] | str | None = "auto",
        special: Mapping[Any, Collection[Any]] | None = None,
        min_bin: float | str = "auto",
        bins: Mapping[Any, Any] | int | str = "auto",
        max_features: int | None = None,
        priors: Priors = None,
        costs: Costs = None,
        kinds: Kinds = None,
        n_jobs: int | None = None,
    ) -> None:
        self.event = event
        self.points = points
        self.odds = odds
        self.pdo = pdo
        self.monotone = monotone
        self.special = special
        self.min_bin = min_bin
        self.bins = bins
        self.max_features = max_features
        self.priors = priors
        self.costs = costs
        self.kinds = kinds
        self.n_jobs = n_jobs

    def table(self) -> DataFrame:
        """The card, with a line for each bin. A row's score is the sum of its bins' points.

        Returns
        -------
        data frame
            In the library of the table that it was fitted to, or else polars. `feature` and `bin`
            name the line. `rows` and `events` count the training rows, and `rate` is their ratio.
            `woe` is the weight of evidence, `iv` the bin's part of its column's information value,
            and `points` a whole number.
        """
        fitted = self._fitted
        return in_library(bin_table(fitted.likelihood.points, fitted.schema), fitted.library)

    @_MethodAndOption
    @on_snapshot
    def points(self, X: Any) -> Ints:
        """Each row's score, a whole number that is higher for a safer row.

        The option of the same name is in `get_params()`.
        """
        return self._answer(Score(self._fitted.likelihood.points), X)

    def transform(self, X: Any) -> Floats:
        """The weight of evidence of each cell, rows x the columns of `selected_`."""
        return self._answer(Evidence(self._fitted.likelihood.points), X)

    def fit_transform(self, X: Any, y: Any, sample_weight: Any = None) -> Floats:
        """`fit`, then `transform` of the same rows."""
        X = rereadable(X)
        return self.fit(X, y, sample_weight).transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the columns on the card."""
        return np.array(list(map(source_name, self.selected_)), object)

    @property
    def event_(self) -> Any:
        """The class whose risk is scored."""
        return self._fitted.likelihood.points.card.event

    @property
    def selected_(self) -> list[Column]:
        """The columns on the card, in the order of the table."""
        return [bins.column for bins in self._fitted.likelihood.points.card.columns]

    @property
    def bins_(self) -> dict[Column, list[Any]]:
        """The edges or the groups of each column on the card, in the form that `bins` takes."""
        return {
            bins.column: bins.as_option() for bins in self._fitted.likelihood.points.card.columns
        }

    @property
    def weights_(self) -> dict[Column, float]:
        """The weight of each column on the card. Naive Bayes would give each the weight 1."""
        card = self._fitted.likelihood.points.card
        return {b.column: w for b, w in zip(card.columns, card.weights.tolist(), strict=True)}

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The options, as in scikit-learn."""
        return super().get_params(deep) | {"points": vars(self)["points"]}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
