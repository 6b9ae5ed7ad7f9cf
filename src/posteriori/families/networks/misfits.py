"""Why new rows cannot be learned under a graph that was searched for among earlier ones.

Only the graph's own tables were counted, so it cannot take another arc.
"""

import numpy as np

from posteriori.data.batch import LabelledBatch
from posteriori.data.notices import FEW_ROWS
from posteriori.data.schema import Column
from posteriori.errors import counted, listing
from posteriori.families.growth import in_rows, is_of_new_class, tell_classes_apart
from posteriori.families.networks.graph import Graph, Node, graph_in
from posteriori.stats.ranges import RANGES, Ranges
from posteriori.stats.summary import Summary

_APART, _FAR_APART = 0.2, 0.6  # distances between two distributions of states, in total variation
_MORE_TELLING = 0.05  # of the rows that one column classifies rightly


def of_graph(summary: Summary, batch: LabelledBatch) -> str | None:
    """The cause in the user's words, or None."""
    graph, (new_rows,) = graph_in(summary.schema), is_of_new_class(summary, batch).nonzero()
    assert graph
    if len(new_rows) and np.count_nonzero(summary.class_weights) == 1:
        return "it learned its graph from a single class"
    if summary.n_rows < FEW_ROWS and len(batch) > 4 * FEW_ROWS:
        return f"it learned its graph from only {counted(summary.n_rows, 'row')}"
    for k in np.unique(batch.labels[new_rows]):
        if columns := _setting_apart(graph, summary, batch.take(np.flatnonzero(batch.labels == k))):
            return f"the column {listing(columns)} sets a new class apart, but its graph ignores it"
    if columns := _telling_unlinked(graph, summary):
        return f"the column {listing(columns)} has come to matter, but its graph ignores it"
    return None


def _neighbourhood(graph: Graph, nodes: set[Node]) -> set[Node]:
    """With their parents, children and children's parents. Of one node, its Markov blanket."""
    families = ({child, *parents} for child, parents in graph.parents.items())
    return nodes.union(*(family for family in families if family & nodes))


def _setting_apart(graph: Graph, summary: Summary, batch: LabelledBatch) -> list[Column]:
    """The columns that the class does not depend on, and in which the batch is clearly apart."""
    schema, blanket = summary.schema, _neighbourhood(graph, {None})
    states, old = batch.under(schema).states(), summary.state_counts.sum(axis=0)
    new, apart = np.bincount(states[states >= 0], minlength=len(old)), {}
    for column in schema.nodes:
        ours, theirs = (counts[schema.span(column)] for counts in (old, new))
        if (n_rows := min(theirs.sum(), summary.n_rows)) and ours.any():
            distance = abs(ours / ours.sum() - theirs / theirs.sum()).sum() / 2
            apart[column] = distance - np.sqrt(len(ours) / n_rows) / 2
    best = max((distance for column, distance in apart.items() if column in blanket), default=0)
    least = _APART if best < _FAR_APART else best
    return [c for c, distance in apart.items() if distance > least and c not in blanket]


def _telling_unlinked(graph: Graph, summary: Summary) -> list[Column]:
    """The columns with no path to the class that tell more than any that has one.

    For a column whose bins had to be extended, it is enough that it clearly tells anything.
    """
    schema, linked = summary.schema, _neighbourhood(graph, {None})
    while len(wider := _neighbourhood(graph, linked)) > len(linked):
        linked = wider
    if linked >= set(schema.nodes):
        return []
    counts = in_rows(summary, summary.state_counts)
    extended = {schema.nodes[j] for j in summary.part(RANGES, Ranges).moving} - linked
    if telling := [c for c in sorted(extended) if tell_classes_apart(counts[:, schema.span(c)])]:
        return telling
    gains, errors = {}, {}
    for column in schema.nodes:
        table = counts[:, schema.span(column)]
        if n_rows := table.sum():
            gains[column] = (table.max(axis=0).sum() - table.sum(axis=1).max()) / n_rows
            errors[column] = np.sqrt(table.size / n_rows)
    best = max((gain for column, gain in gains.items() if column in linked), default=0)
    return [c for c, gain in gains.items() if gain - errors[c] / 2 > best + _MORE_TELLING]
