"""Naive Bayes, on columns of any kind and on counts."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.data.schema import Column
from posteriori.estimators.base import BayesClassifier
from posteriori.families.binning import BinsOption, bin_edges
from posteriori.families.naive import (
    BernoulliNBRecipe,
    CategoricalNBRecipe,
    ComplementNBRecipe,
    GaussianNBRecipe,
    MultinomialNBRecipe,
    NaiveBayesRecipe,
    results,
)
from posteriori.families.naive.likelihood import Naive
from posteriori.inference.decision import Costs, Priors
from posteriori.learning.recipe import Blanks, Kinds, TopWords


class NaiveClassifier(BayesClassifier[Naive]):
    """What all naive Bayes models tell of the columns and words that they use."""

    def top_words(self, n: int = 10) -> TopWords:
        """For each text column and class, the `n` words that speak most for that class."""
        return self._fitted.top_words(n)

    @property
    def selected_(self) -> list[Column]:
        """The columns that `max_features` keeps, from the best. Its words are in `vocabulary_`."""
        if (selected := self._fitted.likelihood.selected) is None:
            raise AttributeError("The model keeps every column, as max_features is None.")
        return list(selected)

    @property
    def vocabulary_(self) -> dict[Column, list[str]]:
        """The words of each text column that the model uses, sorted. Hashed ones have no names."""
        return results.vocabulary(self._fitted)


class NaiveBayes(NaiveClassifier, recipe=NaiveBayesRecipe):
    """Naive Bayes on any mix of numeric, category and text columns.

    The columns are taken to be independent within a class. A category column has

        P(value | class) = (count + alpha) / (non-blank count in the class + alpha * levels)

    and a numeric one is by default Gaussian, with its scatter divided by `n_k - ddof`. There is no
    variance floor: a column that is constant within a class borrows the pooled variance there. A
    numeric column that has held only 0 and 1 is a category of two levels. Blank cells and unseen
    categories are left out of the product. Each text column has its own vocabulary, and is
    scored as in `MultinomialNB`.

    Parameters
    ----------
    alpha : float, default=1
        Added to the count of every level. The class prior is never smoothed.
    ddof : {0, 1}, default=0
        Subtracted from the class's count in the divisor of a variance.
    numeric : {"gaussian", "kernel", "poisson", "bins"} or dict by column, default="gaussian"
        The density of the numeric columns. "kernel" is a Gaussian kernel density with Silverman's
        bandwidth, "poisson" has the rate (total + alpha) / non-blank count, and "bins" makes
        categories of them.
    bins : "auto", "mdl", int or dict, default="auto"
        How the columns with `numeric="bins"` are cut, as in `TAN`.
    ngrams : int, default=1
        Runs of up to this many words are features too.
    presence : bool, default=True
        Whether a word counts once in a document, however often it occurs there.
    min_count : float, default=1
        Words with a lower count in all are left out, until more documents bring them in.
    max_features : int, optional
        Keeps only this many columns and words: those of most mutual information with the class.
    buckets : int, optional
        Hashes the words into this many buckets, which bounds memory and stores no word.
    priors : "uniform", sequence or dict by label, optional
        By default the class frequencies. They are scaled to a sum of 1.
    costs : matrix or dict, optional
        The cost of each (true, predicted) pair. In a dict, other mistakes cost 1.
    kinds : dict, optional
        "numeric", "category", "text" or "ignore" for the columns whose kind is not to be inferred.
    blanks : "ignore", "evidence" or list of columns, default="ignore"
        With "evidence", or in the listed columns, being blank is a fact that the model learns from.
    n_jobs : int, optional
        The number of threads. By default, all that the process is allowed.

    References
    ----------
    Hastie, Tibshirani and Friedman, The Elements of Statistical Learning, section 6.6.3.

    Examples
    --------
    >>> import posteriori as po
    >>> X = [["own", 40.0], ["own", 52.0], ["rent", None], ["rent", 21.0], ["own", 25.0]]
    >>> model = po.NaiveBayes().fit(X, ["good", "good", "bad", "bad", "bad"])
    >>> model.predict_proba([["rent", None]]).round(3)
    array([[0.783, 0.217]])
    """

    def __init__(
        self,
        *,
        alpha: float = 1,
        ddof: int = 0,
        numeric: str | Mapping[Any, str] = "gaussian",
        bins: BinsOption = "auto",
        ngrams: int = 1,
        presence: bool = True,
        min_count: float = 1,
        max_features: int | None = None,
        buckets: int | None = None,
        priors: Priors = None,
        costs: Costs = None,
        kinds: Kinds = None,
        blanks: Blanks = "ignore",
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.ddof = ddof
        self.numeric = numeric
        self.bins = bins
        self.ngrams = ngrams
        self.presence = presence
        self.min_count = min_count
        self.max_features = max_features
        self.buckets = buckets
        super().__init__(priors=priors, costs=costs, kinds=kinds, blanks=blanks, n_jobs=n_jobs)

    @property
    def theta_(self) -> Floats:
        """The mean of each numeric column in each class."""
        return results.gaussians(self._fitted).means.copy()

    @property
    def var_(self) -> Floats:
        """The variance of each numeric column in each class."""
        return results.gaussians(self._fitted).variances.copy()

    @property
    def bins_(self) -> dict[Column, list[float]]:
        """The edges between each column's bins. A value on an edge is in the bin above it."""
        return bin_edges(self._fitted.schema)

    @property
    def n_categories_(self) -> Ints:
        """The number of levels of each category column."""
        return np.array([len(levels) for levels in self._fitted.categories.values()], int)

    @property
    def category_count_(self) -> list[Floats]:
        """For each category column, the weight of its levels: classes x levels."""
        return results.level_counts(self._fitted)

    @property
    def feature_log_prob_(self) -> list[Floats]:
        """For each category column, log P(level | class): classes x levels."""
        return results.level_log_probabilities(self._fitted)


class GaussianNB(NaiveBayes, recipe=GaussianNBRecipe):
    """`NaiveBayes` in which every column of numbers or booleans is Gaussian, even one of 0 and 1.

    It has the options of `NaiveBayes`. Columns of strings are still categories.

    Examples
    --------
    >>> import posteriori as po
    >>> model = po.GaussianNB().fit([[-1], [1], [1], [3]], [0, 0, 1, 1])
    >>> model.predict_log_proba([[30]]).round(6)
    array([[-58.,   0.]])
    """


class CategoricalNB(NaiveBayes, recipe=CategoricalNBRecipe):
    """`NaiveBayes` in which every column is a category, whatever its values are.

    It has the options of `NaiveBayes`. Values are names, never positions: 1000 and 0.2 will do.

    Examples
    --------
    >>> import posteriori as po
    >>> model = po.CategoricalNB().fit([[0], [0], [1000], [1000], [1000]], [0, 0, 0, 1, 1])
    >>> model.predict_proba([[0], [7]]).round(3)
    array([[0.783, 0.217],
           [0.6  , 0.4  ]])
    """


class CountClassifier(NaiveClassifier):
    """Numbers and booleans are the counts. A category column is a term as in `NaiveBayes`."""

    def __init__(
        self,
        *,
        alpha: float = 1,
        ngrams: int = 1,
        presence: bool = True,
        min_count: float = 1,
        max_features: int | None = None,
        buckets: int | None = None,
        priors: Priors = None,
        costs: Costs = None,
        kinds: Kinds = None,
        blanks: Blanks = "ignore",
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.ngrams = ngrams
        self.presence = presence
        self.min_count = min_count
        self.max_features = max_features
        self.buckets = buckets
        super().__init__(priors=priors, costs=costs, kinds=kinds, blanks=blanks, n_jobs=n_jobs)

    @property
    def feature_count_(self) -> Floats:
        """The weighted total of each numeric column in each class."""
        return self._fitted.summary.counts("totals").copy()

    @property
    def feature_log_prob_(self) -> Floats:
        """The weight of each numeric column in each class, as in scikit-learn."""
        return results.count_log_probabilities(self._fitted)


class MultinomialNB(CountClassifier, recipe=MultinomialNBRecipe):
    """Naive Bayes for counts, such as those of words, in a dense or sparse matrix or in text.

        P(column | class) = (total + alpha) / (all totals of the class + alpha * columns)

    A row scores the sum of its counts times these logarithms. A blank adds nothing, and a negative
    count is an error.

    Parameters
    ----------
    alpha : float, default=1
        Added to every column's total.
    ngrams, presence, min_count, max_features, buckets, priors, costs, kinds, blanks, n_jobs
        As in `NaiveBayes`.

    References
    ----------
    McCallum and Nigam (1998), A comparison of event models for naive Bayes text classification.

    Examples
    --------
    >>> import posteriori as po
    >>> model = po.MultinomialNB().fit([[3, 0], [1, 0], [1, 2], [0, 1]], ["a", "a", "b", "b"])
    >>> model.predict_proba([[1, 0]]).round(3)
    array([[0.714, 0.286]])
    >>> model.fit(["Win $500 now!", "Lunch now?"], ["spam", "ham"]).predict(["WIN a lunch for $5"])
    array(['spam'], dtype=object)
    """


class ComplementNB(CountClassifier, recipe=ComplementNBRecipe):
    """Naive Bayes for counts that scores a class by how badly all the others fit the row.

    A column's weight is minus the logarithm of its smoothed share in the other classes. The log
    prior is added as in every model; `priors="uniform"` gives scikit-learn's answer. It has the
    options of `MultinomialNB`.

    References
    ----------
    Rennie, Shih, Teevan and Karger (2003), Tackling the poor assumptions of naive Bayes text
    classifiers.

    Examples
    --------
    >>> import posteriori as po
    >>> po.ComplementNB().fit([[3, 0, 0], [0, 2, 1], [0, 0, 4]], [1, 2, 3]).predict([[0, 1, 0]])
    array([2])
    """


class BernoulliNB(CountClassifier, recipe=BernoulliNBRecipe):
    """Naive Bayes on whether each count is above zero. Absence is evidence too.

        P(present | class) = (rows with it + alpha) / (non-blank rows of the class + 2 * alpha)

    A blank is neither present nor absent. It has the options of `MultinomialNB`, and counts
    presence whatever `presence` says.

    References
    ----------
    McCallum and Nigam (1998), A comparison of event models for naive Bayes text classification.

    Examples
    --------
    >>> import posteriori as po
    >>> mails = [[1, 1, 0], [1, 0, 0], [0, 0, 1], [0, 1, 1], [1, 1, 0]]
    >>> model = po.BernoulliNB().fit(mails, ["spam", "spam", "ham", "ham", "spam"])
    >>> model.predict_proba([[1, 0, 1]]) * 253
    array([[125., 128.]])
    """
