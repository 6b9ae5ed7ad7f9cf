"""Bayesian networks: naive Bayes with arcs between the columns, and any graph."""

from collections.abc import Mapping
from typing import Any

from posteriori.data.schema import Column
from posteriori.estimators.base import BayesClassifier
from posteriori.families.binning import BinsOption, bin_edges
from posteriori.families.networks import (
    AODERecipe,
    BayesNetRecipe,
    KDBRecipe,
    TANRecipe,
    dot,
    queries,
    search,
)
from posteriori.families.networks.arcs import Arcs
from posteriori.families.networks.likelihood import Networks
from posteriori.families.networks.smoothing import Method
from posteriori.inference.decision import Costs, Priors
from posteriori.learning.recipe import Blanks, Kinds


class NetworkClassifier(BayesClassifier[Networks]):
    """A model of bins and levels."""

    @property
    def bins_(self) -> dict[Column, list[float]]:
        """The edges between each column's bins. A value on an edge is in the bin above it."""
        return bin_edges(self._fitted.schema)


class OneGraph(NetworkClassifier):
    """A network that has a single graph to show."""

    _hidden_when_calibrated = ("to_bif", "query")

    @property
    def arcs_(self) -> list[tuple[Column, Column]]:
        """Pairs (parent, child). `TAN` and `KDB` leave out the arcs from the class."""
        return queries.graph_of(self._fitted).named_arcs

    def to_bif(self) -> str:
        """The network in the Bayesian Interchange Format, which pgmpy and pyAgrum read.

        Names become plain words, and bins `bin0` and so on. Comments give the originals.
        """
        return queries.to_bif(self._fitted)

    def to_dot(self) -> str:
        """The graph in the DOT language, which Graphviz draws. The class is the shaded node."""
        fitted = self._fitted
        return dot.to_dot(queries.graph_of(fitted), fitted.schema)


class TAN(OneGraph, recipe=TANRecipe):
    """Tree-augmented naive Bayes: each column has the class and at most one column as parents.

    The tree is the one of greatest mutual information given the class. It follows from the counts
    of pairs, so it changes with `partial_fit`, `merge` and `forget` as it would in a new fit. With
    n counting the rows in which the cells concerned are filled,

        P(value | parents) = (n(value, parents) + alpha * m * Q) / (n(parents) + alpha * m)

    Blanks and unseen categories are summed out exactly. The class prior is never smoothed.

    Parameters
    ----------
    smoothing : {"backoff", "laplace"}, default="backoff"
        With "backoff", Q is the same probability with one parent fewer, and m is estimated for
        each table by leaving each row out. With "laplace", m counts the values and Q is 1 / m.
    alpha : float, default=1
        Scales the smoothing. With "laplace" it is added to every count.
    root : column, optional
        The column without a parent. By default, the one that tells most about the class.
    bins : "auto", "mdl", int or dict, default="auto"
        How numeric columns are cut at the first fit: by supervised cuts ("mdl"), into this many
        quantiles, or by both ("auto"). A dict gives columns one of these, or their edges.
        Updates add bins for new ranges, except to edges that were given.
    priors, costs, kinds, blanks, n_jobs
        As in `NaiveBayes`.

    References
    ----------
    Friedman, Geiger and Goldszmidt (1997), Bayesian network classifiers.

    Examples
    --------
    >>> import posteriori as po
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 5, ["same", "other", "other", "same"] * 5
    >>> model = po.TAN(smoothing="laplace").fit(X, y)
    >>> model.arcs_, model.predict_proba([[0, 1], [0, None]]) * 7
    ([(0, 1)], array([[6. , 1. ],
           [3.5, 3.5]]))
    """

    def __init__(
        self,
        *,
        smoothing: Method = "backoff",
        alpha: float = 1,
        root: Column | None = None,
        bins: BinsOption = "auto",
        priors: Priors = None,
        costs: Costs = None,
        kinds: Kinds = None,
        blanks: Blanks = "ignore",
        n_jobs: int | None = None,
    ) -> None:
        self.smoothing = smoothing
        self.alpha = alpha
        self.root = root
        self.bins = bins
        super().__init__(priors=priors, costs=costs, kinds=kinds, blanks=blanks, n_jobs=n_jobs)


class AODE(NetworkClassifier, recipe=AODERecipe):
    """Averaged one-dependence estimators: each column in turn is the parent of all the others.

    P(row | class) is the mean over those networks. A blank is summed out in each of them, also in
    the one whose shared parent it is.

    Parameters
    ----------
    smoothing, alpha, bins, priors, costs, kinds, blanks, n_jobs
        As in `TAN`.

    References
    ----------
    Webb, Boughton and Wang (2005), Not so naive Bayes: aggregating one-dependence estimators.

    Examples
    --------
    >>> import posteriori as po
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 5, ["same", "other", "other", "same"] * 5
    >>> po.AODE().fit(X, y).predict([[0, 1], [1, 1]])
    array(['other', 'same'], dtype=object)
    """

    def __init__(
        self,
        *,
        smoothing: Method = "backoff",
        alpha: float = 1,
        bins: BinsOption = "auto",
        priors: Priors = None,
        costs: Costs = None,
        kinds: Kinds = None,
        blanks: Blanks = "ignore",
        n_jobs: int | None = None,
    ) -> None:
        self.smoothing = smoothing
        self.alpha = alpha
        self.bins = bins
        super().__init__(priors=priors, costs=costs, kinds=kinds, blanks=blanks, n_jobs=n_jobs)


class KDB(OneGraph, recipe=KDBRecipe):
    """The k-dependence classifier: each column has the class and up to `k` columns as parents.

    Columns are ranked by their mutual information with the class. Each takes its parents from those
    ranked above it, by their mutual information with it given the class. One pass chooses the
    graph, which is then kept, and a second fills its tables.

    Parameters
    ----------
    k : int, default=2
        The most parents of a column, beside the class.
    arcs : list of (parent, child), optional
        The arcs between the columns, in place of `k`. Models need the same ones to merge.
    smoothing, alpha, bins, priors, costs, kinds, blanks, n_jobs
        As in `TAN`.

    References
    ----------
    Sahami (1996), Learning limited dependence Bayesian classifiers.

    Examples
    --------
    >>> import posteriori as po
    >>> X = [[a, b, c] for a in (0, 1) for b in (0, 1) for c in (0, 1)] * 5
    >>> model = po.KDB().fit(X, [sum(row) % 2 for row in X])
    >>> model.arcs_, model.predict([[1, 1, 1], [1, 1, 0]])
    ([(0, 1), (0, 2), (1, 2)], array([1, 0]))
    """

    def __init__(
        self,
        *,
        k: int = 2,
        arcs: Arcs = None,
        smoothing: Method = "backoff",
        alpha: float = 1,
        bins: BinsOption = "auto",
        priors: Priors = None,
        costs: Costs = None,
        kinds: Kinds = None,
        blanks: Blanks = "ignore",
        n_jobs: int | None = None,
    ) -> None:
        self.k = k
        self.arcs = arcs
        self.smoothing = smoothing
        self.alpha = alpha
        self.bins = bins
        super().__init__(priors=priors, costs=costs, kinds=kinds, blanks=blanks, n_jobs=n_jobs)


class BayesNet(OneGraph, recipe=BayesNetRecipe):
    """A Bayesian network on a directed acyclic graph that is given or learned.

    The class is a node like any other. Its name is that of the target column or of the series of
    labels, or else "class". A graph is learned from up to 100,000 rows drawn from the whole source,
    by hill climbing with repeated shakes, and is then kept; its tables use all rows.

    Parameters
    ----------
    arcs : list of (parent, child), optional
        The whole graph. By default it is learned.
    criterion : {"bic", "bdeu"}, default="bic"
        What the search maximises, and `score_` reports. BDeu has an imagined sample of one row.
    max_parents : int, optional
        The most parents of a node.
    required, forbidden : list of (parent, child), optional
        Arcs that the graph must have, and must not have in that direction.
    smoothing, alpha, bins, costs, kinds, blanks, n_jobs
        As in `TAN`.
    priors : "uniform", sequence or dict by label, optional
        Reweight the posterior. By default, the network's own probabilities of the classes.

    References
    ----------
    Koller and Friedman (2009), Probabilistic Graphical Models, chapters 9 and 18.

    Examples
    --------
    >>> import posteriori as po
    >>> import polars as pl
    >>> days = pl.DataFrame({"rain": [True] * 4 + [False] * 4, "grass": ["wet"] * 5 + ["dry"] * 3})
    >>> model = po.BayesNet(arcs=[("rain", "grass")], alpha=0).fit(days, "grass")
    >>> round(model.query("rain", {"grass": "wet"})[True], 3)
    0.8
    """

    def __init__(
        self,
        *,
        arcs: Arcs = None,
        criterion: search.Criterion = "bic",
        max_parents: int | None = None,
        required: Arcs = None,
        forbidden: Arcs = None,
        smoothing: Method = "backoff",
        alpha: float = 1,
        bins: BinsOption = "auto",
        priors: Priors = None,
        costs: Costs = None,
        kinds: Kinds = None,
        blanks: Blanks = "ignore",
        n_jobs: int | None = None,
    ) -> None:
        self.arcs = arcs
        self.criterion = criterion
        self.max_parents = max_parents
        self.required = required
        self.forbidden = forbidden
        self.smoothing = smoothing
        self.alpha = alpha
        self.bins = bins
        super().__init__(priors=priors, costs=costs, kinds=kinds, blanks=blanks, n_jobs=n_jobs)

    @property
    def score_(self) -> float:
        """The graph's BIC or BDeu on the rows learned, in nats. Higher is better."""
        return self._fitted.facts["score"]

    def query(self, variable: Any, evidence: Mapping[Any, Any] | None = None) -> dict[Any, float]:
        """P(variable | evidence), for any column or the class, with all others summed out.

        Parameters
        ----------
        variable : name
            A column, or the class.
        evidence : dict, optional
            The values of any others. A blank, or with a notice an unseen category, is no evidence.

        Returns
        -------
        dict
            The probability of each value. For a numeric column, that of each bin (low, high).
        """
        return queries.query(self._fitted, variable, evidence)
