"""Naive Bayes on a matrix of counts, or on text."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from posteriori.arrays import Bools, Floats, Ints
from posteriori.data.batch import LabelledBatch
from posteriori.data.blocks import as_matrix, presence
from posteriori.data.kinds import Reading
from posteriori.estimators.independent import IndependentColumns, NaiveWithWords
from posteriori.estimators.numeric import NumericPart
from posteriori.estimators.options import Costs, Kinds, Priors
from posteriori.families import information
from posteriori.families.naive import leave_one_out
from posteriori.families.naive.count_terms import CountTerms, PresenceTerms, WordTerms
from posteriori.stats.counts import count_entries
from posteriori.stats.statistic import Statistic
from posteriori.stats.summary import Summary


class CountClassifier(IndependentColumns):
    """Numbers and booleans are the counts. A category column is a term as in `NaiveBayes`."""

    _reading = Reading(booleans="numeric", counts=True, text=True)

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
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.ngrams = ngrams
        self.presence = presence
        self.min_count = min_count
        self.max_features = max_features
        self.buckets = buckets
        super().__init__(priors=priors, costs=costs, kinds=kinds, n_jobs=n_jobs)

    def _gather_numbers(self, batch: LabelledBatch) -> Mapping[str, Statistic]:
        return count_entries(batch.block, batch, "amounts")

    def _estimate_numbers(self, summary: Summary) -> NumericPart:
        totals, filled = summary.counts("totals"), summary.counts("filled")
        used = np.broadcast_to(filled.any(axis=0), totals.shape[1])
        tell = information.of_presence if self._always_presence else information.of_amounts
        return NumericPart(
            lambda: np.where(used, tell(totals, filled, summary.class_weights.sum()), -np.inf),
            lambda kept: {"numbers": self._count_terms(totals, filled, used & kept)},
        )

    def _left_out_numbers(
        self, summary: Summary, model: NaiveWithWords, batch: LabelledBatch
    ) -> Floats | None:
        totals, weights = summary.counts("totals"), summary.class_weights
        if (summary.counts("filled") != weights[:, None]).any():
            return None
        rows = as_matrix(batch.numbers, totals.shape[1])
        return self._left_out_counts(totals, weights, rows, batch.labels, shrinks=False)

    @property
    def feature_count_(self) -> Floats:
        """The weighted total of each numeric column in each class."""
        return self._fitted.summary.counts("totals").copy()

    @property
    def feature_log_prob_(self) -> Floats:
        """The weight of each numeric column in each class, as in scikit-learn."""
        terms = self._fitted.model.terms["numbers"]
        assert isinstance(terms, CountTerms)
        return terms.logs.copy()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on the Gaussian blobs of scikit-learn's checks
        return tags


class MultinomialNB(CountClassifier):
    """Naive Bayes for counts, such as those of words, in a dense or sparse matrix or in text.

        P(column | class) = (total + alpha) / (all totals of the class + alpha * columns)

    A row scores the sum of its counts times these logarithms. A blank adds nothing, and a negative
    count is an error.

    Parameters
    ----------
    alpha : float, default=1
        Added to every column's total.
    ngrams, presence, min_count, max_features, buckets, priors, costs, kinds, n_jobs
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


class ComplementNB(CountClassifier):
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

    _has_density = False

    def _count_terms(self, totals: Floats, filled: Floats, used: Bools) -> WordTerms:
        return WordTerms.complement(totals, used, self.alpha)

    def _left_out_counts(
        self, totals: Floats, filled: Floats, rows: Any, labels: Ints, shrinks: bool
    ) -> Floats:
        return leave_one_out.words(totals, rows, labels, self.alpha, shrinks, complement=True)


class BernoulliNB(CountClassifier):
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

    _always_presence = True

    def _gather_numbers(self, batch: LabelledBatch) -> Mapping[str, Statistic]:
        return count_entries(presence(batch.block, len(batch.schema.numbers)), batch, "numbers")

    def _count_terms(self, totals: Floats, filled: Floats, used: Bools) -> PresenceTerms:
        return PresenceTerms.of(totals, filled, used, self.alpha)

    def _left_out_counts(
        self, totals: Floats, filled: Floats, rows: Any, labels: Ints, shrinks: bool
    ) -> Floats:
        return leave_one_out.presence(totals, filled, rows, labels, self.alpha, shrinks)
