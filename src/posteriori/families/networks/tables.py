"""Estimates the tables of a network from a summary, given its arcs."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from posteriori.arrays import Floats, Ints, log_of
from posteriori.errors import listing, notify
from posteriori.families import information
from posteriori.families.networks.graph import Node
from posteriori.families.networks.network import CLASS, ConditionalTable, Network
from posteriori.families.networks.smoothing import Smoothing
from posteriori.families.networks.statistics import (
    MOST_PAIRED_STATES,
    Pairs,
    TableCounts,
    pairable,
    scopes,
)
from posteriori.families.networks.tree_estimate import TreeEstimate
from posteriori.stats.summary import Summary


class TableEstimator:
    """Makes networks from the counts of single states, and those of pairs or of scopes."""

    def __init__(self, summary: Summary, smoothing: Smoothing) -> None:
        self.summary, self.schema, self.smoothing = summary, summary.schema, smoothing
        self.counts = summary.state_counts
        self.owners = np.repeat(np.arange(len(self.schema.sizes)), self.schema.sizes)

    @cached_property
    def _overall(self) -> Floats:
        return self.smoothing.first(self.counts.sum(axis=0), self.owners)

    @cached_property
    def _by_class(self) -> Floats:
        return self.smoothing.step(self._overall, self.counts, self.owners)

    def _states(self, v: int) -> slice:
        return slice(self.schema.state_starts[v], self.schema.state_starts[v + 1])

    def _network(self, tables: list[ConditionalTable], shares: Floats) -> Network:
        """A variable without a table takes its part of `shares`, which is classes x states."""
        logs, has_table = log_of(shares.T), {table.child for table in tables}
        rest = [v for v in np.flatnonzero(self.schema.sizes).tolist() if v not in has_table]
        return Network.of(
            self.schema, tables + [ConditionalTable(v, (), logs[self._states(v)]) for v in rest]
        )

    @cached_property
    def _pairs(self) -> tuple[Floats, Ints, Ints]:
        """The counts, the states that they run over, and the place of each state among those."""
        pairs = self.summary.part("pairs", Pairs)
        states = self.schema.states_of(pairs.variables)
        if unpaired := [
            self.schema.nodes[v] for v in np.setdiff1d(pairable(self.schema), pairs.variables)
        ]:
            notify(
                f"The column {listing(unpaired)} once had over {MOST_PAIRED_STATES} levels, so it "
                "has no arcs. A new fit would give it some."
            )
        places = np.searchsorted(states, np.arange(self.schema.state_starts[-1]))
        return pairs.values, states, places

    def _with_parent(self, parent: int, children: Ints | slice) -> Floats:
        """The counts of these states with the parent's: classes x parent x states."""
        pair_counts, _, places = self._pairs
        return pair_counts.take(places[self._states(parent)], axis=1).take(places[children], axis=2)

    def _given_parent(self, counts: Floats, children: Ints | slice) -> Floats:
        """From those counts, log P(state | the parent's, class): parent x states x classes."""
        shares = self.smoothing.step(self._by_class[:, children], counts, self.owners[children])
        return log_of(shares).transpose(1, 2, 0)

    def along_arcs(self, parents: Mapping[int, int]) -> TreeEstimate:
        """The counts that a tree needs, given the parent of each variable that has one."""
        counts = (self._with_parent(parent, self._states(v)) for v, parent in parents.items())
        return TreeEstimate(
            tuple(map(int, parents)), tuple(map(int, parents.values())), tuple(counts)
        )

    def tree(self, arcs: TreeEstimate) -> Network:
        """The class is a parent of every variable, and the children of these arcs have one more."""
        tables = [
            ConditionalTable(v, (parent,), self._given_parent(counts, self._states(v)))
            for v, parent, counts in zip(arcs.children, arcs.parents, arcs.counts, strict=True)
        ]
        return self._network(tables, self._by_class)

    def star(self, hub: int) -> Network:
        """The tree in which the hub is the parent of all paired variables, made in one piece."""
        schema, (_, states, places) = self.schema, self._pairs
        children = np.flatnonzero(schema.sizes)
        children = np.append(children[children != hub], hub)
        firsts, n_singles = schema.state_starts[children], schema.state_starts[-1]
        paired = (states.take(places[firsts], mode="clip") == firsts) & (children != hub)
        variables, strides = np.ones((2, len(children), 2), int)
        variables[:, 0], variables[:, 1], strides[:, 1] = children, hub, paired * len(states)
        offsets = paired * (
            n_singles + places[firsts] - firsts - schema.state_starts[hub] * len(states)
        )
        given_hub = self._given_parent(self._with_parent(hub, states), states)
        given_hub = given_hub.reshape(-1, len(schema.classes))
        logs = np.ascontiguousarray(np.vstack([log_of(self._by_class.T), given_hub]))
        return Network(schema, children, variables, strides, offsets, logs)

    def graph(self, augmented: bool) -> Network:
        """The schema's graph. Unless it is `augmented`, the class is a node like any other."""
        counts = self.summary.part("families", TableCounts).tables
        by_scope = dict(zip(scopes(self.schema), counts, strict=True))
        if not augmented and all(scope[-1] is not None for scope in by_scope):
            by_scope[None,] = np.r_[self.summary.class_weights, 0]
        tables = [
            self._conditional(scope, table)
            for scope, table in by_scope.items()
            if table.shape[-1] > 1
        ]
        shares = self._by_class if augmented else np.broadcast_to(self._overall, self.counts.shape)
        return self._network(tables, shares)

    def _conditional(self, scope: tuple[Node, ...], counts: Floats) -> ConditionalTable:
        """Backs off by dropping the parent that tells least about the child, and the class last."""
        has_rows = self.summary.class_weights > 0  # a declared class is no value of its node yet
        counts = counts[..., np.r_[has_rows, False]] if scope[-1] is None else counts[..., :-1]

        def backoff_order(axis: int) -> tuple[bool, float]:
            pair = counts.sum(axis=tuple(a for a in range(len(scope) - 1) if a != axis))[:-1]
            return scope[axis] is not None, -round(information.of_table(pair), 12)

        axes = sorted((a for a in range(len(scope) - 1) if counts.shape[a] > 1), key=backoff_order)
        blank_axes = [a for a in range(len(scope) - 1) if a not in axes]
        margins = [
            counts.transpose(*axes, *blank_axes, -1).reshape(*(counts.shape[a] for a in axes), -1)
        ]
        for _ in axes:
            margins.insert(0, margins[0].sum(axis=-2))
        shares = self.smoothing.chain([table[(slice(-1),) * (table.ndim - 1)] for table in margins])

        *parents, child = (
            CLASS if (node := scope[a]) is None else self.schema.variable_of[node]
            for a in (*axes, -1)
        )
        if child == CLASS:
            logs = np.full((*shares.shape[:-1], len(has_rows)), -np.inf)
            logs[..., has_rows] = log_of(shares)
        elif CLASS in parents:
            logs = np.moveaxis(log_of(shares), 0, -1)
        else:
            logs = np.broadcast_to(log_of(shares)[..., None], (*shares.shape, len(has_rows)))
        return ConditionalTable(child, tuple(v for v in parents if v != CLASS), logs)
