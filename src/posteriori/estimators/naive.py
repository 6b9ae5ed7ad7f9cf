"""Naive Bayes on columns of numbers and categories."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from posteriori.arrays import Bools, Floats, Ints
from posteriori.data.batch import LabelledBatch
from posteriori.data.kinds import Reading
from posteriori.data.schema import Schema
from posteriori.estimators.independent import IndependentColumns, NumericPart
from posteriori.estimators.options import Costs, Kinds, Priors
from posteriori.models import information
from posteriori.models.marginals import Marginals
from posteriori.models.naive import FlagTerms, LevelTerms, NormalTerms, Terms
from posteriori.stats.counts import count_flags
from posteriori.stats.moments import Moments
from posteriori.stats.statistic import Statistic
from posteriori.stats.summary import Summary


class NaiveBayes(IndependentColumns):
    """Naive Bayes on any mix of numeric, category and text columns.

    The columns are taken to be independent within a class. A category column has

        P(value | class) = (count + alpha) / (non-blank count in the class + alpha * levels)

    and a numeric one is Gaussian, with its scatter divided by `n_k - ddof`. There is no variance
    floor: a column that is constant within a class borrows the pooled variance there. A numeric
    column that has held only 0 and 1 is a category of two levels. Blank cells and unseen
    categories are left out of the product. Each text column has its own vocabulary, and is
    scored as in `MultinomialNB`.

    Parameters
    ----------
    alpha : float, default=1
        Added to the count of every level. The class prior is never smoothed.
    ddof : {0, 1}, default=0
        Subtracted from the class's count in the divisor of a variance.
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

    _reading = Reading(text=True)
    _flags: ClassVar[bool] = True

    def __init__(
        self,
        *,
        alpha: float = 1,
        ddof: int = 0,
        ngrams: int = 1,
        presence: bool = True,
        min_count: float = 1,
        max_features: int | None = None,
        buckets: int | None = None,
        priors: Priors = None,
        costs: Costs = None,
        kinds: Kinds = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.ddof = ddof
        self.ngrams = ngrams
        self.presence = presence
        self.min_count = min_count
        self.max_features = max_features
        self.buckets = buckets
        self.priors = priors
        self.costs = costs
        self.kinds = kinds
        self.n_jobs = n_jobs

    def _size(self, schema: Schema, n_rows: int) -> int:
        return len(schema.classes) * (12 * len(schema.numbers) + len(schema.level_owners))

    def _gather_numbers(self, batch: LabelledBatch) -> Mapping[str, Statistic]:
        moments = Moments.gather(batch.dense, batch, "numbers")
        return {"moments": moments, **(count_flags(batch) if self._flags else {})}

    def _estimate_numbers(self, summary: Summary) -> NumericPart:
        if not len(summary.schema.numbers):
            return NumericPart(lambda: np.empty(0), lambda kept: {})
        moments = summary.part("moments", Moments)
        marginals = Marginals.of(moments, self.ddof, summary.schema)
        normal = marginals.varies
        if self._flags:
            normal = normal & summary.counts("others").any(axis=0)
        flags = marginals.varies & ~normal

        def tell() -> Floats:
            values, weight, filled = (
                np.full(len(normal), -np.inf),
                summary.class_weights.sum(),
                moments.count,
            )
            means, variances = marginals.means[:, normal], marginals.variances[:, normal]
            values[normal] = information.of_gaussians(means, variances, filled[:, normal], weight)
            if flags.any():
                values[flags] = information.of_presence(summary.counts("ones"), filled, weight)[
                    flags
                ]
            return values

        def terms(kept: Bools) -> dict[str, Terms]:
            found: dict[str, Terms] = {"numbers": NormalTerms.of(marginals, normal & kept)}
            if len(columns := np.flatnonzero(flags & kept)):
                zeros, ones = summary.counts("zeros"), summary.counts("ones")
                found["flags"] = FlagTerms.of(zeros, ones, columns, self.alpha)
            return found

        return NumericPart(tell, terms)

    def _normal(self) -> NormalTerms:
        normal = self._fitted.model.terms.get("numbers")
        if not isinstance(normal, NormalTerms):
            raise AttributeError("The model has no numeric columns.")
        return normal

    @property
    def theta_(self) -> Floats:
        """The mean of each numeric column in each class."""
        return self._normal().means.T.copy()

    @property
    def var_(self) -> Floats:
        """The variance of each numeric column in each class."""
        return self._normal().variances.copy()

    @property
    def n_categories_(self) -> Ints:
        """The number of levels of each category column."""
        return np.array([len(levels) for levels in self._schema.levels], int)

    @property
    def category_count_(self) -> list[Floats]:
        """For each category column, the weight of its levels: classes x levels."""
        return self._by_column(self._fitted.summary.counts("levels"))

    @property
    def feature_log_prob_(self) -> list[Floats]:
        """For each category column, log P(level | class): classes x levels."""
        levels = self._fitted.model.terms["levels"]
        assert isinstance(levels, LevelTerms)
        return self._by_column(levels.table.T)

    def _by_column(self, table: Floats) -> list[Floats]:
        return np.split(table.copy(), np.cumsum(self.n_categories_), axis=1)[:-1]


class GaussianNB(NaiveBayes):
    """`NaiveBayes` in which every column of numbers or booleans is Gaussian, even one of 0 and 1.

    It has the options of `NaiveBayes`. Columns of strings are still categories.

    Examples
    --------
    >>> import posteriori as po
    >>> model = po.GaussianNB().fit([[-1], [1], [1], [3]], [0, 0, 1, 1])
    >>> model.predict_log_proba([[30]]).round(6)
    array([[-58.,   0.]])
    """

    _reading = Reading(booleans="numeric", text=True)
    _flags = False


class CategoricalNB(NaiveBayes):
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

    _reading = Reading(numbers="category", text=True)
