"""Naive Bayes on a matrix of counts."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from posteriori.arrays import Bools, Floats
from posteriori.data.batch import LabelledBatch
from posteriori.data.blocks import presence
from posteriori.data.kinds import Reading
from posteriori.estimators.base import BayesClassifier
from posteriori.estimators.options import Costs, Kinds, Priors
from posteriori.models.counts import PresenceTerms, WordTerms
from posteriori.models.decision import Decision
from posteriori.models.naive import Naive
from posteriori.stats.counts import count_entries
from posteriori.stats.statistic import Statistic
from posteriori.stats.summary import Summary


class CountClassifier(BayesClassifier[Naive]):
    """Numbers and booleans are the counts. A category column is a term as in `NaiveBayes`."""

    _reading = Reading(booleans="numeric", counts=True)

    def __init__(
        self,
        *,
        alpha: float = 1,
        priors: Priors = None,
        costs: Costs = None,
        kinds: Kinds = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.priors = priors
        self.costs = costs
        self.kinds = kinds
        self.n_jobs = n_jobs

    @abstractmethod
    def _terms(self, totals: Floats, filled: Floats, used: Bools) -> WordTerms | PresenceTerms:
        """`filled` weighs the cells that are not blank; `used` marks columns that have any."""

    def _gather(self, batch: LabelledBatch) -> Mapping[str, Statistic]:
        return count_entries(batch.numbers, batch, "amounts")

    def _estimate(self, summary: Summary, decision: Decision) -> Naive:
        totals, filled = summary.counts("totals"), summary.counts("filled")
        used = np.broadcast_to(filled.any(axis=0), totals.shape[1])
        return Naive.of({"numbers": self._terms(totals, filled, used)}, summary, self.alpha)

    @property
    def feature_count_(self) -> Floats:
        """The weighted total of each numeric column in each class."""
        return self._fitted.summary.counts("totals").copy()

    @property
    def feature_log_prob_(self) -> Floats:
        """The weight of each numeric column in each class, as in scikit-learn."""
        terms = self._fitted.model.terms["numbers"]
        assert isinstance(terms, WordTerms | PresenceTerms)
        return terms.logs.copy()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on the Gaussian blobs of scikit-learn's checks
        return tags


class MultinomialNB(CountClassifier):
    """Naive Bayes for counts, such as those of words, in a dense or sparse matrix.

        P(column | class) = (total + alpha) / (all totals of the class + alpha * columns)

    A row scores the sum of its counts times these logarithms. A blank adds nothing, and a negative
    count is an error.

    Parameters
    ----------
    alpha : float, default=1
        Added to every column's total.
    priors, costs, kinds, n_jobs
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
    """

    def _terms(self, totals: Floats, filled: Floats, used: Bools) -> WordTerms:
        return WordTerms.multinomial(totals, used, self.alpha)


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

    def _terms(self, totals: Floats, filled: Floats, used: Bools) -> WordTerms:
        return WordTerms.complement(totals, used, self.alpha)


class BernoulliNB(CountClassifier):
    """Naive Bayes on whether each count is above zero. Absence is evidence too.

        P(present | class) = (rows with it + alpha) / (non-blank rows of the class + 2 * alpha)

    A blank is neither present nor absent. It has the options of `MultinomialNB`.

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

    def _gather(self, batch: LabelledBatch) -> Mapping[str, Statistic]:
        return count_entries(presence(batch.numbers, len(batch.schema.numbers)), batch, "numbers")

    def _terms(self, totals: Floats, filled: Floats, used: Bools) -> PresenceTerms:
        return PresenceTerms.of(totals, filled, used, self.alpha)
