"""Boosted naive Bayes, and its extension to small tables over several columns."""

from collections.abc import Mapping
from typing import Any, Self

from posteriori.data.schema import Column
from posteriori.estimators.base import BayesClassifier
from posteriori.families.boosted import BoostedBayesRecipe
from posteriori.families.boosted.likelihood import BoostedTables
from posteriori.inference.decision import Costs, Priors
from posteriori.learning.recipe import Kinds


class BoostedBayes(BayesClassifier[BoostedTables], recipe=BoostedBayesRecipe):
    """A product of small tables over binned columns, each correcting those before it.

    Naive Bayes counts each column's evidence by itself, and so counts repeated evidence twice. Here
    each table is fitted to what the earlier ones leave unexplained:

        log P(class | row) = log P(class) + sum over tables of table[cell of the row, class] + const

    A table of depth d asks d questions, such as "age > 40", and so has 2 ** d cells. Categories
    and their combinations enter by their shares of the classes, dates also by their parts, and text
    by its naive Bayes scores. The model learns from blanks. A blank in a column that had almost
    none is averaged out. So is an unseen level, unless training met enough rare levels.

    Parameters
    ----------
    depth : "auto" or int from 1 to 8, default="auto"
        With 1 it is boosted naive Bayes, with one term for each column, and with 2 it has pairs.
        By default it starts as deep as the rows allow, and goes on with 2 and then 1, each for as
        long as it lowers the held-out log-loss.
    rounds : "auto" or int, default="auto"
        By default, two to five splits are boosted until their held-out log-loss is least, and the
        model is their mean. A number fits that many tables to all rows, and holds none out.
        An update always chooses its rounds on held-out rows.
    learning_rate : "auto" or float, default="auto"
        The share of its Newton step that each table takes.
    monotone : dict or "auto", optional
        For two classes: "rising" or "falling" by numeric column, for the probability of the second
        class. With "auto", for one column or for all, it finds the shape: either of those, or one
        turn. The shape holds whatever the other columns are.
    cv : int, "time", splitter or list of (train, test), default=5
        The splits that choose the depth and the rounds, as in `cross_validate`.
    random_state : int, default=0
        The same seed and rows give the same model, with any number of threads.
    priors, costs, kinds, n_jobs
        As in `NaiveBayes`.

    Attributes
    ----------
    tables_ : dict
        The number of tables of each depth.
    combinations_ : list of tuple
        The pairs and triples of columns whose joint values the tables look up.
    shapes_ : dict
        The shape to which `monotone` holds each column, in words.

    References
    ----------
    Elkan (1997), Boosting and naive Bayesian learning. Lou, Caruana, Gehrke and Hooker (2013),
    Accurate intelligible models with pairwise interactions.

    Examples
    --------
    >>> import numpy as np, posteriori as po
    >>> X = np.random.default_rng(0).normal(size=(4000, 3))
    >>> y = X[:, 0] * X[:, 1] > 0
    >>> po.BoostedBayes().fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]) > 0.98
    True
    """

    def __init__(
        self,
        *,
        depth: int | str = "auto",
        rounds: int | str = "auto",
        learning_rate: float | str = "auto",
        monotone: Mapping[Any, str] | str | None = None,
        cv: Any = 5,
        random_state: Any = 0,
        priors: Priors = None,
        costs: Costs = None,
        kinds: Kinds = None,
        n_jobs: int | None = None,
    ) -> None:
        self.depth = depth
        self.rounds = rounds
        self.learning_rate = learning_rate
        self.monotone = monotone
        self.cv = cv
        self.random_state = random_state
        self.priors = priors
        self.costs = costs
        self.kinds = kinds
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn from these rows alone, as any model does.

        Rows of one of the `groups` are held out together. It gives a value for each row, or names a
        column, which is then no input.
        """
        return self._fit(X, y, sample_weight, groups)

    @property
    def tables_(self) -> dict[int, int]:
        """The number of tables of each depth."""
        return {each["depth"]: each["count"] for each in self._fitted.facts["tables"]}

    @property
    def combinations_(self) -> list[tuple[Column, ...]]:
        """The pairs and triples of columns whose joint values the tables look up."""
        return list(map(tuple, self._fitted.facts["combinations"]))

    @property
    def shapes_(self) -> dict[Column, str]:
        """The shape to which `monotone` holds each column, in words."""
        return {each["column"]: each["shape"] for each in self._fitted.facts["shapes"]}
