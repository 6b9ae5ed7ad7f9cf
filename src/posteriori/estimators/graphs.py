"""A Bayesian network on any graph."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from posteriori.arrays import Ints
from posteriori.data.encoding import level_codes
from posteriori.data.schema import Schema
from posteriori.data.values import as_level, as_number, is_blank
from posteriori.errors import DataError, listing, notify, shorten
from posteriori.estimators.networks import (
    OneGraph,
    class_name,
    read_arcs,
    read_node,
    refuse_left_out,
)
from posteriori.estimators.options import Arcs, Bins, Costs, Kinds, Priors
from posteriori.estimators.sharing import on_snapshot
from posteriori.families.networks import search
from posteriori.families.networks.graph import Graph, Node
from posteriori.families.networks.network import Networks, TooManyBlanksError
from posteriori.families.networks.smoothing import Method
from posteriori.inference.decision import Decision
from posteriori.stats.sample import Sample
from posteriori.stats.summary import Summary

MOST_SEARCHED = 1000  # columns


class BayesNet(OneGraph):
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
    smoothing, alpha, bins, costs, kinds, n_jobs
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

    _sample_rows = 100_000
    _cost = 200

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
        bins: Bins = "auto",
        priors: Priors = None,
        costs: Costs = None,
        kinds: Kinds = None,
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
        super().__init__(priors=priors, costs=costs, kinds=kinds, n_jobs=n_jobs)

    def _certain(self, schema: Schema, label: str | None) -> Graph:
        """The arcs that are given or required, checked against the other options."""
        target = class_name(schema, label, self.arcs, self.required, self.forbidden)
        arcs, required, forbidden = (
            read_arcs(getattr(self, option), option, schema, target)
            for option in ("arcs", "required", "forbidden")
        )
        graph = Graph.of(arcs + required, False, target)

        def refuse(wrong: set[Any], fault: str) -> None:
            if wrong:
                names = sorted(((graph.name(a), graph.name(b)) for a, b in wrong), key=str)
                raise DataError(f"The arc {listing(names)} {fault}.")

        refuse(set(graph.arcs) & set(forbidden), "is forbidden, but also given or required")
        if self.arcs is not None:
            refuse(set(required) - set(arcs), "is required, but not in `arcs`")
        for child, parents in graph.parents.items():
            if self.max_parents is not None and len(parents) > self.max_parents:
                raise DataError(
                    f"{graph.name(child)!r} is given {len(parents)} parents, but max_parents is "
                    f"{self.max_parents}."
                )
        return graph

    def _given(self, schema: Schema, label: str | None) -> Schema:
        graph = self._certain(schema, label)
        if self.arcs is None and len(schema.kinds) - schema.kinds.count("ignore") > MOST_SEARCHED:
            raise DataError(
                f"A graph is learned for {MOST_SEARCHED:,} columns at most. Use fewer, or give "
                "arcs."
            )
        return replace(super()._given(schema, label), design=None if self.arcs is None else graph)

    def _lacks_choices(self, schema: Schema) -> bool:
        return not schema.design or super()._lacks_choices(schema)

    def _choose(self, summary: Summary, label: str | None) -> Schema | None:
        schema, chosen = summary.schema, super()._choose(summary, label)
        graph = schema.design if isinstance(schema.design, Graph) else self._certain(schema, label)
        option = "required" if self.arcs is None else "arcs"
        refuse_left_out((node for arc in graph.arcs for node in arc), option, schema)
        if not chosen or schema.design:
            return chosen
        batch = replace(Sample.within(summary).batch, schema=chosen)
        forbidden = read_arcs(self.forbidden, "forbidden", schema, graph.target)
        graph = search.learn(batch, self.criterion, self.max_parents, graph, forbidden)
        if len(schema.classes) > 1 and not any(None in arc for arc in graph.arcs):
            notify(
                "No arc to or from the class was worth its parameters, so every row gets the "
                "priors. Require one, or use TAN."
            )
        return replace(chosen, design=graph)

    def _estimate(self, summary: Summary, decision: Decision) -> Networks:
        network, has_rows = self._tables(summary).graph(augmented=False), summary.class_weights > 0
        try:
            logs = network.log_product(_blank_rows(summary.schema, 1))[0]
        except TooManyBlanksError:  # this only splits the joint probability into two factors
            logs = np.log(
                summary.class_weights / summary.class_weights.sum(),
                where=has_rows,
                out=np.zeros(len(has_rows)),
            )
        return Networks([network], np.where(np.isfinite(logs), logs, 0))

    def _build(self, summary: Summary) -> tuple[Networks, Decision]:
        model, decision = super()._build(summary)
        if self.priors is None:
            shares = np.exp(model.log_shares) * (summary.class_weights > 0)
            decision = Decision.of(None, self.costs, summary.schema.classes, shares)
        return model, decision

    @property
    @on_snapshot
    def score_(self) -> float:
        """The graph's BIC or BDeu on the rows learned, in nats. Higher is better."""
        self._graph()
        return search.score(
            self._fitted.summary.at_full_weight(), self._fitted.options["criterion"]
        )

    @on_snapshot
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
        if evidence is not None and not hasattr(evidence, "keys"):
            raise TypeError(
                f"evidence must be a dict of names and values, not {shorten(evidence)}."
            )
        schema, graph, predictor = self._schema, self._graph(), self._fitted.predictor
        asked = read_node(variable, "variable", schema, graph.target)
        refuse_left_out([asked], "variable", schema)
        if not (span := schema.span(asked)):
            raise DataError(f"Column {asked!r} has been blank so far.")
        states = _blank_rows(schema, 1 if asked is None else len(span))
        weights = predictor.decision.log_priors
        allowed = np.ones(len(span), bool)
        for name, value in dict({} if evidence is None else evidence).items():
            node = read_node(name, "evidence", schema, graph.target)
            if (state := _state(schema, node, value, graph)) < 0:
                continue
            if node == asked:
                allowed = np.array(span) == state
            elif node is None:
                weights = np.where(np.arange(len(weights)) == state, weights, -np.inf)
            else:
                states[:, schema.variable_of[node]] = state
        if asked is not None:
            states[:, schema.variable_of[asked]] = span
        joint = predictor.model.of_states(states) - predictor.model.log_shares + weights
        logs = np.logaddexp.reduce(joint, axis=int(asked is not None))
        logs = np.where(allowed, logs, -np.inf)
        if logs.max() == -np.inf:
            raise DataError(
                "The model gives this evidence no probability. If alpha is 0, raise it."
            )
        shares = np.exp(logs - np.logaddexp.reduce(logs)).tolist()
        return dict(zip(_values(schema, asked), shares, strict=True))


def _blank_rows(schema: Schema, n_rows: int) -> Ints:
    return np.full((n_rows, len(schema.nodes)), -1, np.int32)


def _values(schema: Schema, node: Node) -> list[Any]:
    if node is None:
        return schema.classes.tolist()
    if node in schema.level_codes:
        return list(schema.level_codes[node])
    return list(pairwise((-np.inf, *schema.edges[node], np.inf)))


def _state(schema: Schema, node: Node, value: Any, graph: Graph) -> int:
    """The state that a value stands for, or -1."""
    if node in schema.edges and isinstance(value, tuple) and value in _values(schema, node):
        return schema.span(node)[_values(schema, node).index(value)]
    if not np.isscalar(value) and np.iterable(value):
        raise DataError(
            f"The evidence for {graph.name(node)!r} must be one value, not {shorten(value)}."
        )
    if is_blank(value) or not (span := schema.span(node)):
        return -1
    if node is not None and node not in schema.level_codes:
        try:
            if np.isfinite(number := as_number(value)):
                return span[int(np.searchsorted(schema.edges[node], number, "right"))]
        except (TypeError, ValueError):
            pass
        raise DataError(f"Column {node!r} is numeric, but the evidence is {shorten(value)}.")
    known = dict(zip(_values(schema, node), span, strict=True))
    (state,) = level_codes(graph.name(node), known, [as_level(value)])
    if state < 0:
        notify(
            f"The model has never seen {shorten(value)} in {graph.name(node)!r}, so it is no "
            f"evidence. It knows {listing(known)}."
        )
    return state
