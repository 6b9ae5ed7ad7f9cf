"""The one table model behind TAN, AODE, KDB and general networks."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter

import numpy as np
from scipy.sparse import csr_array

from posteriori.arrays import Floats, Ints
from posteriori.data.schema import Schema
from posteriori.errors import DataError, listing
from posteriori.inference.importances import finite
from posteriori.inference.sampling import draw_categorical
from posteriori.kernels import networks as kernels

CLASS = -1  # in the place of a variable
MOST_TERMS = 2**25  # the most that summing out one row's blanks may take


class TooManyBlanksError(DataError):
    """Exact inference is past its cap."""


@dataclass(frozen=True)
class ConditionalTable:
    """log P(child | parents) in each class, whether or not the class is one of the parents."""

    child: int
    parents: tuple[int, ...]  # other than the class
    logs: Floats  # axes: each parent, the child unless it is the class, and the classes


@dataclass(frozen=True)
class Network:
    """A product of tables, laid out for the kernels with children before their parents."""

    schema: Schema
    children: Ints
    scopes: Ints
    strides: Ints
    offsets: Ints
    logs: Floats

    @classmethod
    def of(cls, schema: Schema, tables: Sequence[ConditionalTable]) -> "Network":
        by_child = {table.child: table for table in tables}
        order = TopologicalSorter({table.child: table.parents for table in tables}).static_order()
        children = np.array([*order][::-1], int)
        width = max((table.logs.ndim - 1 for table in tables), default=0)
        scopes, strides = np.zeros((2, len(tables), width), int)
        lines = [by_child[child].logs.reshape(-1, len(schema.classes)) for child in children]
        for t, table in enumerate(by_child[child] for child in children):
            scope = [v for v in (*table.parents, table.child) if v != CLASS]
            scopes[t] = (scope or [children[children != CLASS].max(initial=0)])[0]
            scopes[t, : len(scope)] = scope
            strides[t, : len(scope)] = len(lines[t]) // np.cumprod(schema.sizes[scope])
        starts = np.cumsum([0, *map(len, lines)])[:-1]
        offsets = starts - (strides * schema.state_starts[scopes]).sum(axis=1)
        logs = np.concatenate([np.empty((0, len(schema.classes))), *lines])
        return cls(schema, children, scopes, strides, offsets, np.ascontiguousarray(logs))

    def log_product(self, states: Ints) -> Floats:
        """For each row and class, the log of the product with the row's blanks summed out."""
        scores = np.zeros((len(states), self.logs.shape[1]))
        has_blanks = np.empty(len(states), bool)
        tables = self.scopes, self.strides, self.offsets, self.logs
        kernels.add_table_terms(states, *tables, scores, has_blanks)
        if len(rows := np.flatnonzero(has_blanks)):
            firsts, cap = self.schema.state_starts, float(MOST_TERMS)
            row = kernels.eliminate(
                states, rows, *tables, self.children, firsts, self._elimination_order, cap, scores
            )
            if row >= 0:
                blanks = [self.schema.nodes[v] for v in np.flatnonzero(states[row] < 0)]
                raise TooManyBlanksError(
                    f"Summing out the blank or unseen values of {listing(blanks)} in one row "
                    f"would take over {MOST_TERMS:,} terms, which is the limit. Fill some of them, "
                    "or use fewer parents or bins. TAN and AODE take any blanks."
                )
        return scores

    def changes_by_swaps(self, states: Ints, steps: Ints) -> tuple[Floats, Floats]:
        """The log products of rows without blanks, and their changes, variables x rows x classes.

        Each variable's state moves by its step in turn, which touches only the tables that have it.
        """
        logs = finite(self.logs)
        lines = self.offsets + (states[:, self.scopes] * self.strides).sum(axis=2)
        terms, tables = logs.take(lines.T, axis=0), np.arange(len(self.scopes))
        changes = np.zeros((*states.T.shape, logs.shape[1]))
        for variables, strides in zip(self.scopes.T, self.strides.T, strict=True):
            of_tables = logs.take((lines + steps[:, variables] * strides).T, axis=0) - terms
            owners = csr_array(
                (np.ones(len(tables)), (variables, tables)), (len(changes), len(tables))
            )
            changes += (owners @ of_tables.reshape(len(tables), -1)).reshape(changes.shape)
        return terms.sum(axis=0), changes

    def table(self, t: int) -> tuple[list[int], Floats]:
        """A table's parents other than the class, and its logs as in `ConditionalTable`."""
        scopes = self.scopes[t][self.strides[t] > 0]
        strides = self.strides[t][self.strides[t] > 0]
        order = np.argsort(scopes == self.children[t], kind="stable")
        spans = [
            np.array(self.schema.span(self.schema.nodes[v])) * stride
            for v, stride in zip(scopes[order], strides[order], strict=True)
        ]
        lines = self.offsets[t] + sum(np.ix_(*spans))
        return [v for v in scopes.tolist() if v != self.children[t]], self.logs[lines]

    def draw(self, labels: Ints, chances: Floats) -> Ints:
        """Each variable in turn given its parents and the labels, and in the last place the class.

        `chances` has a place for each of those. A state is -1 where there is no table.
        """
        schema, n_classes = self.schema, self.logs.shape[1]
        states = np.full(chances.shape, -1)
        for t, v in reversed(list(enumerate(self.children.tolist()))):
            is_parent = self.scopes[t] != v
            lines = (
                self.offsets[t] + states[:, self.scopes[t, is_parent]] @ self.strides[t, is_parent]
            )
            if v == CLASS:
                cases, case_of_row = np.unique(lines, return_inverse=True)
                states[:, v] = draw_categorical(self.logs[cases], case_of_row, chances[:, v])
                continue
            cases, case_of_row = np.unique(lines * n_classes + labels, return_inverse=True)
            span = np.arange(schema.state_starts[v], schema.state_starts[v + 1])
            logs = self.logs[cases[:, None] // n_classes + span, cases[:, None] % n_classes]
            states[:, v] = span[draw_categorical(logs, case_of_row, chances[:, v])]
        return states

    @cached_property
    def revealing_order(self) -> Ints:
        """Parents first. The variables that share no table with the class come after the others."""
        order = self.children[self.children != CLASS][::-1]
        if len(order) == len(self.children):
            return order
        firsts = self.schema.state_starts[self.scopes]
        starts = self.offsets + (firsts * self.strides).sum(axis=1)
        has_class = np.add.reduceat((self.logs != self.logs[:, :1]).any(axis=1), starts) > 0
        near_class = np.isin(order, self.scopes[has_class][self.strides[has_class] > 0])
        return np.r_[order[near_class], order[~near_class]]

    @cached_property
    def _elimination_order(self) -> Ints:
        """The order in which to sum out: each time, the variable with the fewest neighbours."""
        sizes = self.schema.sizes.tolist()
        neighbours: list[set[int]] = [set() for _ in sizes]  # each set includes its variable
        for scopes, strides in zip(self.scopes, self.strides, strict=True):
            scope = scopes[strides > 0].tolist()
            for v in scope:
                neighbours[v].update(scope)
        waiting = sorted((len(adjacent), -sizes[v], v) for v, adjacent in enumerate(neighbours))
        order: dict[int, None] = {}
        while waiting:
            degree, _, v = heapq.heappop(waiting)
            if v not in order and degree == len(neighbours[v]):
                order[v] = None
                for u in neighbours[v] - {v}:
                    neighbours[u].update(neighbours[v])
                    neighbours[u].remove(v)
                    heapq.heappush(waiting, (len(neighbours[u]), -sizes[u], u))
        return np.array(list(order), int)
