"""What can be asked of a fitted network that has a single graph."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from posteriori.arrays import Ints
from posteriori.data.encoding import level_codes
from posteriori.data.schema import Schema
from posteriori.data.values import as_level, as_number, is_blank
from posteriori.errors import DataError, listing, notify, shorten
from posteriori.families.networks import bif
from posteriori.families.networks.arcs import read_node, refuse_left_out
from posteriori.families.networks.graph import Graph, Node
from posteriori.families.networks.likelihood import Networks
from posteriori.learning.fitted import Fitted


def graph_of(fitted: Fitted[Networks]) -> Graph:
    assert fitted.likelihood.graph
    return fitted.likelihood.graph


def to_bif(fitted: Fitted[Networks]) -> str:
    graph = graph_of(fitted)
    if not graph.augmented and fitted.recipe.priors is not None:
        raise DataError(
            "BIF has no way to reweight a node by priors. Export with_params(priors=None)."
        )
    return bif.to_bif(fitted.likelihood.members[0], graph, fitted.predictor.decision.priors)


def query(
    fitted: Fitted[Networks], variable: Any, evidence: Mapping[Any, Any] | None
) -> dict[Any, float]:
    """P(variable | evidence), with all other variables summed out."""
    if evidence is not None and not hasattr(evidence, "keys"):
        raise TypeError(f"evidence must be a dict of names and values, not {shorten(evidence)}.")
    schema, likelihood, graph = fitted.schema, fitted.likelihood, graph_of(fitted)
    asked = read_node(variable, "variable", schema, graph.target)
    refuse_left_out([asked], "variable", schema)
    if not (span := schema.span(asked)):
        raise DataError(f"Column {asked!r} has been blank so far.")
    states = blank_rows(schema, 1 if asked is None else len(span))
    log_priors = fitted.predictor.decision.log_priors
    allowed = np.ones(len(span), bool)
    indicators: dict[Any, Any] = dict(schema.indicator_pairs)  # a value says that it is no blank
    for name, value in dict({} if evidence is None else evidence).items():
        node = read_node(name, "evidence", schema, graph.target)
        if (state := _state(schema, node, value, graph)) < 0:
            continue
        if node == asked:
            allowed = np.array(span) == state
        elif node is None:
            log_priors = np.where(np.arange(len(log_priors)) == state, log_priors, -np.inf)
        else:
            states[:, schema.variable_of[node]] = state
        if (indicator := indicators.get(node)) and False in schema.level_codes[indicator]:
            states[:, schema.variable_of[indicator]] = _state(schema, indicator, False, graph)
    if asked is not None:
        states[:, schema.variable_of[asked]] = span
    joint = likelihood.of_states(states) - likelihood.log_shares + log_priors
    logs = np.logaddexp.reduce(joint, axis=int(asked is not None))
    logs = np.where(allowed, logs, -np.inf)
    if logs.max() == -np.inf:
        raise DataError("The model gives this evidence no probability. If alpha is 0, raise it.")
    shares = np.exp(logs - np.logaddexp.reduce(logs)).tolist()
    return dict(zip(_values(schema, asked), shares, strict=True))


def blank_rows(schema: Schema, n_rows: int) -> Ints:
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
