"""Chooses the arcs of TAN and KDB from the counts of pairs. Ties go by column name."""

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from posteriori.arrays import Floats, Ints
from posteriori.data.schema import Schema
from posteriori.families import information
from posteriori.families.networks.statistics import Pairs
from posteriori.stats.summary import Summary

_FEW_STATES = 20  # with more, a column's arcs must pay for their parameters
MOST_TABLE_CELLS = 2**20  # of a table whose parents are chosen here


def _name_ranks(schema: Schema) -> Ints:
    return np.argsort(np.argsort(np.array(schema.nodes), kind="stable"))


def _by_relevance(summary: Summary) -> Ints:
    """The variables, from the one that tells most about the class."""
    schema, weight = summary.schema, summary.class_weights.sum()
    relevance = information.of_columns(summary.state_counts, schema.sizes, weight)
    return np.lexsort((_name_ranks(schema), -relevance.round(12)))


def dependence(summary: Summary) -> Floats:
    """The mutual information of each pair of variables given the class, or -inf for no arc.

    A pair is judged by the rows that have both, and scaled by their share. Chance alone gives a
    column of many levels high values with every other, so its arcs are charged one nat for each
    parameter, as in Akaike's criterion.
    """
    schema, pairs = summary.schema, summary.part("pairs", Pairs)
    matrix = np.full((len(schema.sizes),) * 2, -np.inf)
    variables = pairs.variables[schema.sizes[pairs.variables] > 0]
    if len(variables) < 2:
        return matrix
    sizes = schema.sizes[variables]
    starts = np.cumsum(sizes) - sizes

    def across(table: Floats) -> Floats:
        return np.add.reduceat(table, starts, axis=1)

    def down(table: Floats) -> Floats:
        return np.add.reduceat(table, starts, axis=0)

    gain = np.zeros((len(sizes),) * 2)
    for counts in pairs.values:
        margins = across(counts)
        totals, singles = down(margins), down(xlogy(margins, margins))
        gain += down(across(xlogy(counts, counts))) + xlogy(totals, totals) - singles - singles.T
    is_charged = np.maximum.outer(sizes, sizes) > _FEW_STATES
    gain -= is_charged * np.outer(sizes - 1, sizes - 1) * np.count_nonzero(summary.class_weights)
    mutual = np.round((gain + gain.T) / 2 / summary.class_weights.sum(), 12)
    matrix[np.ix_(variables, variables)] = np.where(is_charged & (mutual <= 0), -np.inf, mutual)
    np.fill_diagonal(matrix, -np.inf)
    for pair in schema.indicator_pairs:  # where a column is filled, its indicator is a constant
        a, b = map(schema.variable_of.__getitem__, pair)
        matrix[a, b] = matrix[b, a] = -np.inf
    return matrix


def spanning_tree(summary: Summary, root: int | None) -> dict[int, int]:
    """Each variable's parent in the tree of greatest dependence.

    Without a root, and in a part that no arc joins to the root, the variable that tells most about
    the class is one.
    """
    dependences, ranks = dependence(summary), _name_ranks(summary.schema)
    a, b = np.nonzero((dependences > -np.inf) & (ranks[:, None] < ranks))
    if not len(a):
        return {}
    is_constant = summary.schema.sizes == 1  # such a column is joined last, and so as a leaf
    order = np.lexsort(
        (ranks[b], ranks[a], -dependences[a, b], is_constant[a] * 1 + is_constant[b])
    )
    lengths = np.zeros(dependences.shape)
    lengths[a[order], b[order]] = 1 + np.arange(len(order))
    tree = sparse.csgraph.minimum_spanning_tree(lengths)
    components = sparse.csgraph.connected_components(tree, directed=False)[1]
    candidates = _by_relevance(summary)
    candidates = candidates[np.argsort(is_constant[candidates], kind="stable")]
    candidates = candidates if root is None else np.r_[root, candidates]
    roots = candidates[np.unique(components[candidates], return_index=True)[1]]
    paths = sparse.csgraph.dijkstra(tree, False, roots, return_predecessors=True, min_only=True)
    parents = paths[1]
    return {v: parent for v, parent in enumerate(parents.tolist()) if parent >= 0}


def nearest_parents(summary: Summary, k: int) -> list[tuple[int, int]]:
    """KDB's arcs: into each variable, from the k more relevant ones that it depends on most."""
    schema, dependences = summary.schema, dependence(summary)
    order, ranks, arcs = _by_relevance(summary), _name_ranks(schema), []
    order = order[schema.sizes[order] > 1]
    for i, child in enumerate(order.tolist()):
        earlier = order[:i][dependences[child, order[:i]] > -np.inf]
        parents = earlier[np.lexsort((ranks[earlier], -dependences[child, earlier]))][:k]
        n_cells = (
            np.cumprod(schema.sizes[parents] + 1.0) * schema.sizes[child] * len(schema.classes)
        )
        arcs += [(parent, child) for parent in parents[n_cells <= MOST_TABLE_CELLS].tolist()]
    return arcs
