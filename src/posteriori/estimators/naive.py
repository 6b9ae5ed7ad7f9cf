"""Naive Bayes on columns of numbers and categories."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from posteriori.arrays import Array, Floats, Ints
from posteriori.data.batch import LabelledBatch
from posteriori.data.kinds import Reading
from posteriori.data.schema import Column, Schema
from posteriori.errors import DataError, quietly, require
from posteriori.estimators.binning import Binning
from posteriori.estimators.consistency import DISAGREE
from posteriori.estimators.independent import IndependentColumns, NaiveWithWords
from posteriori.estimators.numeric import Densities, NumericPart
from posteriori.estimators.options import Bins, Costs, Kinds, Priors
from posteriori.estimators.sharing import on_snapshot
from posteriori.families.marginals import Marginals
from posteriori.families.naive import leave_one_out
from posteriori.families.naive.densities import refuse_negative
from posteriori.families.naive.terms import FlagTerms, LevelTerms, NormalTerms
from posteriori.stats.counts import count_codes, count_flags
from posteriori.stats.histograms import MOST_CELLS, Histograms
from posteriori.stats.moments import Moments
from posteriori.stats.statistic import Statistic
from posteriori.stats.summary import Summary


class NaiveBayes(IndependentColumns, Binning[NaiveWithWords]):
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
        numeric: str | Mapping[Any, str] = "gaussian",
        bins: Bins = "auto",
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
        self.numeric = numeric
        self.bins = bins
        self.ngrams = ngrams
        self.presence = presence
        self.min_count = min_count
        self.max_features = max_features
        self.buckets = buckets
        super().__init__(priors=priors, costs=costs, kinds=kinds, n_jobs=n_jobs)

    def _densities(self, schema: Schema) -> Array:
        """The name of each numeric column's density."""
        if self.bins not in ("auto", {}) and not self._uses("bins"):
            raise ValueError("bins is given, but no column is cut into any. Set numeric='bins'.")
        if isinstance(self.numeric, str):
            return np.full(len(schema.numbers), self.numeric, "U8")
        names = np.full(len(schema.kinds), "gaussian")
        for column, name in self.numeric.items():
            position = schema.position(column, "numeric")
            if (kind := schema.kinds[position]) in ("category", "text"):
                raise DataError(
                    f"`numeric` names the {kind} column {column!r}. Give it the kind 'numeric', or "
                    "leave it out."
                )
            names[position] = name
        return names[schema.numbers]

    def _uses(self, density: str) -> bool:
        names = [self.numeric] if isinstance(self.numeric, str) else self.numeric.values()
        return density in names

    def _binned(self, schema: Schema) -> list[Column]:
        if not self._uses("bins"):
            return []
        return [schema.nodes[j] for j in np.flatnonzero(self._densities(schema) == "bins")]

    def _size(self, schema: Schema, n_rows: int) -> int:
        each = 12 + self._uses("kernel") * min(n_rows, MOST_CELLS)
        return len(schema.classes) * (each * len(schema.numbers) + int(schema.firsts[-1]))

    def _gather_numbers(self, batch: LabelledBatch) -> Mapping[str, Statistic]:
        parts: dict[str, Statistic] = {"moments": Moments.gather(batch.dense, batch, "numbers")}
        if self._flags:
            parts |= count_flags(batch)
        if self._uses("bins"):
            parts["bins"] = count_codes(batch.bins(), batch, "bins")
        if self._uses("kernel"):
            parts["histograms"] = Histograms.gather(
                batch, self._densities(batch.schema) == "kernel"
            )
        if self._uses("poisson"):
            refuse_negative(batch, np.flatnonzero(self._densities(batch.schema) == "poisson"))
        return parts

    def _check_learned(self, summary: Summary) -> None:
        super()._check_learned(summary)
        if summary.is_empty:
            return
        densities, moments = self._densities(summary.schema), summary.part("moments", Moments)
        require((moments.low[:, densities == "poisson"] >= 0).all(), DISAGREE)
        if self._uses("kernel"):
            held = [
                column.counts.any() for column in summary.part("histograms", Histograms).columns
            ]
            require(np.array_equal(held, (densities == "kernel") & moments.count.any(0)), DISAGREE)

    def _estimate_numbers(self, summary: Summary) -> NumericPart:
        names = self._densities(summary.schema)
        if not len(names):
            return NumericPart(lambda: np.empty(0), lambda kept: {})
        marginals = Marginals.of(summary.part("moments", Moments), self.ddof, summary.schema)
        if self._flags:
            is_flag = ~summary.counts("others").any(axis=0)
            names[is_flag & ((names == "gaussian") | (names == "kernel"))] = "flags"
        filled = summary.part("moments", Moments).count.any(axis=0)
        densities = Densities(summary, marginals, self.alpha)
        part = densities.gaussian(marginals.varies & (names == "gaussian"))
        for name in ("flags", "bins", "poisson", "kernel"):
            if (own := (marginals.varies | (name == "poisson") & filled) & (names == name)).any():
                part += getattr(densities, name)(own)
        return part

    def _left_out_numbers(
        self, summary: Summary, model: NaiveWithWords, batch: LabelledBatch
    ) -> Floats | None:
        normal, flags = model.terms.get("numbers"), model.terms.get("flags")
        if model.terms.keys() & {"bins", "poisson", "kernel"}:
            return None
        if not isinstance(normal, NormalTerms):
            return np.zeros((len(batch), model.n_classes))
        moments, used = summary.part("moments", Moments), normal.used
        with quietly():
            marginals = Marginals.of(moments, self.ddof, summary.schema)
        scores = leave_one_out.normal(moments, marginals, used, batch, self.ddof)
        if self._flags:  # without its one other value, a column would turn into a flag
            cells = batch.dense[:, summary.counts("others").sum(axis=0) == 1]
            scores[((cells != 0) & (cells != 1) & ~np.isnan(cells)).any(axis=1)] = np.nan
        if isinstance(flags, FlagTerms):
            counts = np.stack(
                [summary.counts(name)[:, flags.columns] for name in ("zeros", "ones")], 2
            )
            owners, codes = np.arange(counts[0].size) // 2, flags.codes(batch)
            codes = np.where(
                codes < 0, -1, 2 * (codes % len(flags.columns)) + codes // len(flags.columns)
            )
            scores += leave_one_out.values(
                counts.reshape(len(counts), -1), owners, codes, batch.labels, self.alpha
            )
        return scores

    def _normal(self) -> NormalTerms:
        normal = self._fitted.model.terms.get("numbers")
        if not isinstance(normal, NormalTerms):
            raise AttributeError("The model has no numeric columns.")
        return normal

    @property
    def theta_(self) -> Floats:
        """The mean of each numeric column in each class."""
        return self._normal().means.copy()

    @property
    def var_(self) -> Floats:
        """The variance of each numeric column in each class."""
        return self._normal().variances.copy()

    @property
    def n_categories_(self) -> Ints:
        """The number of levels of each category column."""
        return np.array([len(levels) for levels in self._schema.levels], int)

    @property
    @on_snapshot
    def category_count_(self) -> list[Floats]:
        """For each category column, the weight of its levels: classes x levels."""
        return self._by_column(self._fitted.summary.counts("levels"))

    @property
    @on_snapshot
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
