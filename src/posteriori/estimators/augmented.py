"""Naive Bayes with arcs between the columns: TAN, AODE and KDB."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from posteriori.data.schema import Column, Schema
from posteriori.errors import DataError
from posteriori.estimators.networks import (
    NetworkClassifier,
    OneGraph,
    class_name,
    read_arcs,
    refuse_left_out,
)
from posteriori.estimators.options import Arcs, Bins, Costs, Kinds, Priors
from posteriori.families.networks import structure
from posteriori.families.networks.graph import Graph
from posteriori.families.networks.network import Networks
from posteriori.families.networks.smoothing import Method
from posteriori.families.networks.statistics import Pairs
from posteriori.inference.decision import Decision
from posteriori.stats.summary import Summary


@dataclass(frozen=True, kw_only=True)
class Tree(Networks):
    graph: Graph


class TAN(OneGraph):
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
    priors, costs, kinds, n_jobs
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
        bins: Bins = "auto",
        priors: Priors = None,
        costs: Costs = None,
        kinds: Kinds = None,
        n_jobs: int | None = None,
    ) -> None:
        self.smoothing = smoothing
        self.alpha = alpha
        self.root = root
        self.bins = bins
        super().__init__(priors=priors, costs=costs, kinds=kinds, n_jobs=n_jobs)

    def _estimate(self, summary: Summary, decision: Decision) -> Tree:
        schema, root = summary.schema, None
        if self.root is not None:
            column = schema.column(self.root, "root")
            refuse_left_out([column], "root", schema)
            root = schema.variable_of.get(column)
        parents = structure.spanning_tree(summary, root)
        arcs = [(schema.nodes[parent], schema.nodes[child]) for child, parent in parents.items()]
        graph = Graph.of(arcs, True, class_name(schema, schema.target))
        return Tree([self._tables(summary).tree(parents)], graph=graph)

    def _graph(self) -> Graph:
        tree = self._fitted.model
        assert isinstance(tree, Tree)
        return tree.graph


class AODE(NetworkClassifier):
    """Averaged one-dependence estimators: each column in turn is the parent of all the others.

    P(row | class) is the mean over those networks. A blank is summed out in each of them, also in
    the one whose shared parent it is.

    Parameters
    ----------
    smoothing, alpha, bins, priors, costs, kinds, n_jobs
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
        bins: Bins = "auto",
        priors: Priors = None,
        costs: Costs = None,
        kinds: Kinds = None,
        n_jobs: int | None = None,
    ) -> None:
        self.smoothing = smoothing
        self.alpha = alpha
        self.bins = bins
        super().__init__(priors=priors, costs=costs, kinds=kinds, n_jobs=n_jobs)

    def _estimate(self, summary: Summary, decision: Decision) -> Networks:
        tables, paired = self._tables(summary), summary.part("pairs", Pairs).variables
        hubs = paired[summary.schema.sizes[paired] > 1].tolist()
        return Networks([tables.star(hub) for hub in hubs] or [tables.tree({})])


class KDB(OneGraph):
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
    smoothing, alpha, bins, priors, costs, kinds, n_jobs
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
        bins: Bins = "auto",
        priors: Priors = None,
        costs: Costs = None,
        kinds: Kinds = None,
        n_jobs: int | None = None,
    ) -> None:
        self.k = k
        self.arcs = arcs
        self.smoothing = smoothing
        self.alpha = alpha
        self.bins = bins
        super().__init__(priors=priors, costs=costs, kinds=kinds, n_jobs=n_jobs)

    def _given(self, schema: Schema, label: str | None) -> Schema:
        schema = super()._given(schema, label)
        if self.arcs is None:
            return schema
        target = class_name(schema, label, self.arcs)
        arcs = read_arcs(self.arcs, "arcs", schema, target)
        if any(None in arc for arc in arcs):
            raise DataError(
                f"In KDB, {target!r} is the parent of every column. Leave out its arcs."
            )
        return replace(schema, design=Graph.of(arcs, True, target))

    def _grid(self, schema: Schema, n_rows: int) -> Mapping[str, Sequence[Any]]:
        return {**({"k": [1, 2, 3]} if self.arcs is None else {}), **super()._grid(schema, n_rows)}

    def _chooses(self, schema: Schema) -> bool:
        return not schema.design or super()._chooses(schema)

    def _choose(self, summary: Summary, label: str | None) -> Schema | None:
        schema = summary.schema
        if isinstance(schema.design, Graph):
            refuse_left_out((node for arc in schema.design.arcs for node in arc), "arcs", schema)
        if (chosen := super()._choose(summary, label)) or schema.design:
            return chosen
        arcs = structure.nearest_parents(summary.at_full_weight(), self.k)
        named = [(schema.nodes[parent], schema.nodes[child]) for parent, child in arcs]
        return replace(schema, design=Graph.of(named, True, class_name(schema, label)))

    def _estimate(self, summary: Summary, decision: Decision) -> Networks:
        return Networks([self._tables(summary).graph(augmented=True)])
