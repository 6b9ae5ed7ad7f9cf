"""Scores a network's graph, and searches for the one of highest score."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy.special import gammaln, xlogy

from posteriori.arrays import Bools, Floats, Ints
from posteriori.data.batch import LabelledBatch
from posteriori.families.networks.graph import Arc, Graph, Node, by_name
from posteriori.families.networks.statistics import MOST_PAIRED_STATES, TableCounts, families
from posteriori.families.networks.structure import MOST_FAMILY_CELLS
from posteriori.kernels import sums
from posteriori.kernels.networks import mark_detours
from posteriori.stats.summary import Summary

Criterion: TypeAlias = Literal["bic", "bdeu"]
Parents: TypeAlias = tuple[int, ...]

_PATIENCE = 20  # rounds without a gain, for each node
_MOST_WORK = 2**34  # a measure of the cells read, after which no further round starts
_ROUNDING = 1e-6


def _scores(counts: Floats, sizes: Ints, criterion: Criterion, weight: float) -> Floats:
    """The score of a child with its parents and, in turn, each of some further ones.

    `counts` is the parents' combinations x the child's values x the values of all further parents,
    which have these `sizes`.
    """
    (n_given, n_values, _), starts = counts.shape, np.cumsum(sizes) - sizes
    counts = counts[counts.any(axis=(1, 2))]
    totals = counts.sum(axis=1)
    if criterion == "bic":
        fit = xlogy(counts, counts).sum(axis=(0, 1)) - xlogy(totals, totals).sum(axis=0)
        return np.add.reduceat(fit, starts) - np.log(weight) / 2 * (n_values - 1) * n_given * sizes
    prior = np.repeat(1 / (n_given * sizes), sizes)  # one imagined row, spread evenly
    fit = (gammaln(counts + prior / n_values) - gammaln(prior / n_values)).sum(axis=(0, 1))
    fit -= (gammaln(totals + prior) - gammaln(prior)).sum(axis=0)
    return np.add.reduceat(fit, starts)


def _score(counts: Floats, criterion: Criterion, weight: float) -> float:
    """That of one table, whose last axis is the child's."""
    table = counts.reshape(-1, counts.shape[-1], 1)
    return float(_scores(table, np.ones(1, int), criterion, weight)[0])


def score(summary: Summary, criterion: Criterion) -> float:
    """That of the schema's graph. A blank child is left out; a blank parent is one more value."""
    schema, has_rows = summary.schema, summary.class_weights > 0
    singles = summary.state_counts.sum(axis=0)
    tables: dict[Node, Floats] = {node: singles[schema.span(node)] for node in schema.nodes}
    tables[None] = summary.class_weights[has_rows]
    counts = summary.part("families", TableCounts).tables
    for family, table in zip(families(schema), counts, strict=True):
        for axis, node in enumerate(family):
            kept = np.ones(table.shape[axis], bool)
            kept[:-1] = has_rows if node is None else True
            kept[-1] = axis < len(family) - 1 and table.take(-1, axis).any()
            table = table.compress(kept, axis)
        tables[family[-1]] = table
    weight = summary.class_weights.sum()
    return math.fsum(_score(table, criterion, weight) for table in tables.values() if table.size)


class _Scorer:
    """Scores the families of some rows' nodes, each once."""

    def __init__(self, batch: LabelledBatch, nodes: list[Node], criterion: Criterion) -> None:
        schema, states = batch.schema, batch.states()
        self.n_values = np.array([len(schema.span(node)) for node in nodes])
        codes = np.empty((len(batch), len(nodes)), np.int32)
        for i, node in enumerate(nodes):
            own = batch.labels if node is None else states[:, schema.variable_of[node]]
            codes[:, i] = np.where(own < 0, self.n_values[i], own - schema.span(node).start)
        rows = codes.view(np.dtype((np.void, codes.strides[0])))[:, 0]
        _, firsts, places = np.unique(rows, return_index=True, return_inverse=True)
        codes, self._weights = codes[firsts], np.bincount(places, batch.weights).astype(float)
        self._columns = np.ascontiguousarray(codes.T)
        self.sizes = np.maximum(self.n_values, codes.max(axis=0) + 1)  # with blanks, as parents
        self._narrow = np.flatnonzero(self.n_values <= MOST_PAIRED_STATES)
        sizes = self.sizes[self._narrow]
        self._codes = np.ascontiguousarray(
            codes[:, self._narrow] + np.cumsum(sizes) - sizes, np.int32
        )
        self._criterion, self._weight = criterion, batch.weights.sum()
        self._known: dict[tuple[int, Parents], float] = {}
        self._changes: dict[tuple[int, Parents], Floats] = {}
        self.work = 0

    def _cells(self, child: int, parents: Parents) -> int:
        return math.prod(self.sizes[[*parents, child]].tolist())

    def can_judge(self, child: int, parents: Parents) -> bool:
        """Whether the rows could fill the family's table."""
        return self._cells(child, parents) <= min(max(self._weight, 64), MOST_FAMILY_CELLS)

    def _index(self, child: int, parents: Parents) -> Ints:
        family = [*parents, child]
        return np.ravel_multi_index(tuple(self._columns[family]), tuple(self.sizes[family]))

    def score(self, child: int, parents: Parents) -> float:
        if (child, parents) not in self._known:
            cells = self._cells(child, parents)
            counts: Any = np.bincount(self._index(child, parents), self._weights, cells)
            table = counts.reshape(-1, self.sizes[child])[:, : self.n_values[child]]
            self._known[child, parents] = _score(table, self._criterion, self._weight)
        return self._known[child, parents]

    def changes(self, child: int, parents: Parents) -> Floats:
        """For each node, what it gains to remove it from the parents, or else to add it."""
        if (child, parents) not in self._changes:
            scores, sizes = np.full(len(self.sizes), -np.inf), self.sizes[self._narrow]
            cells = self._cells(child, parents)
            if self.can_judge(child, parents) and 0 < cells * sizes.sum() <= 16 * MOST_FAMILY_CELLS:
                counts = np.zeros((cells, sizes.sum()))
                index = self._index(child, parents).astype(np.int32)
                sums.add_levels(self._codes, index, self._weights, counts)
                by_child = counts.reshape(-1, self.sizes[child], sizes.sum())
                table = by_child[:, : self.n_values[child]]
                scores[self._narrow] = _scores(table, sizes, self._criterion, self._weight)
                scores[cells * self.sizes > MOST_FAMILY_CELLS] = -np.inf
                self.work += 2 * self._codes.size + 32 * counts.size
            for parent in parents:
                scores[parent] = self.score(child, tuple(p for p in parents if p != parent))
            self._changes[child, parents] = scores - self.score(child, parents)
        return self._changes[child, parents]


def _detours(arcs: Bools) -> Bools:
    detours = np.zeros_like(arcs)
    mark_detours(arcs, detours)
    return detours


@dataclass
class _Search:
    """Climbs by adding, removing and reversing arcs. Matrices are parents x children."""

    scorer: _Scorer
    required: Bools
    allowed: Bools
    most_parents: int

    def _parents(self, arcs: Bools, child: int) -> Parents:
        return tuple(np.flatnonzero(arcs[:, child]).tolist())

    def _gains(self, arcs: Bools, child: int) -> Floats:
        parents = self._parents(arcs, child)
        may_add = self.allowed[:, child] & (len(parents) < self.most_parents)
        may = np.where(arcs[:, child], ~self.required[:, child], may_add)
        return np.where(may, self.scorer.changes(child, parents), -np.inf)

    def climb(self, arcs: Bools, gains: Floats, changed: list[int]) -> None:
        while True:
            for child in changed:
                gains[:, child] = self._gains(arcs, child)
            detours = _detours(arcs)
            toggles = np.where((arcs | detours).T, -np.inf, gains)
            reversals = np.where(arcs & ~detours, gains + gains.T, -np.inf)
            moves = np.stack([toggles, reversals]).round(6)  # so that rounding breaks no tie
            self.scorer.work += 16 * moves.size
            reverse, parent, child = map(int, np.unravel_index(moves.argmax(), moves.shape))
            if moves[reverse, parent, child] <= 0:
                return
            arcs[parent, child] ^= True
            arcs[child, parent] = reverse
            changed = [child, parent][: 1 + reverse]

    def shake(self, arcs: Bools, random: np.random.Generator) -> None:
        """Reverses or removes the arcs around a few neighbouring nodes."""
        node = random.integers(len(arcs))
        near = np.flatnonzero(arcs[node] | arcs[:, node])
        chosen = np.zeros(len(arcs), bool)
        chosen[[node, *near[random.random(len(near)) < random.random()]]] = True
        around = np.argwhere(arcs & ~self.required & (chosen | chosen[:, None]))
        share = random.random()
        arcs[tuple(around.T)] = False
        for parent, child in random.permutation(around).tolist():
            parents = (*self._parents(arcs, parent), child)
            has_room = len(parents) <= self.most_parents and self.scorer.can_judge(parent, parents)
            if random.random() < share and self.allowed[child, parent] and has_room:
                arcs[child, parent] = not _detours(arcs)[parent, child]

    def total(self, arcs: Bools) -> float:
        return math.fsum(self.scorer.score(v, self._parents(arcs, v)) for v in range(len(arcs)))

    def run(self) -> Bools:
        """Climbs again after each shake, and keeps the result if it is no worse."""
        arcs, gains = self.required.copy(), np.empty(self.required.shape)
        self.climb(arcs, gains, list(range(len(arcs))))
        best, random = self.total(arcs), np.random.default_rng(0)
        idle = 0
        while idle < _PATIENCE * len(arcs) and self.scorer.work < _MOST_WORK:
            trial, own = arcs.copy(), gains.copy()
            self.shake(trial, random)
            if (trial == arcs).all():
                idle += 1
                continue
            self.climb(trial, own, np.flatnonzero((trial != arcs).any(axis=0)).tolist())
            total = self.total(trial)
            idle = 0 if total > best + _ROUNDING else idle + 1
            if total > best - _ROUNDING:
                arcs, gains, best = trial, own, total
        return arcs


def learn(
    batch: LabelledBatch,
    criterion: Criterion,
    most_parents: int | None,
    required: Graph,
    forbidden: list[Arc],
) -> Graph:
    """The best graph found by a search that is the same for any order of the rows and columns."""
    nodes = sorted(
        (node for node in (None, *batch.schema.nodes) if batch.schema.span(node)), key=by_name
    )
    places = {node: i for i, node in enumerate(nodes)}

    def matrix(arcs: list[Arc] | tuple[Arc, ...]) -> Bools:
        marks = np.zeros((len(nodes),) * 2, bool)
        for parent, child in arcs:
            if parent in places and child in places:
                marks[places[parent], places[child]] = True
        return marks

    TableCounts.size(replace(batch.schema, design=required))  # refuses a table past the limit
    scorer = _Scorer(batch, nodes, criterion)
    varies = scorer.n_values > 1
    allowed = ~matrix(forbidden) & ~np.eye(len(nodes), dtype=bool) & varies & varies[:, None]
    most = len(nodes) if most_parents is None else most_parents
    found = _Search(scorer, matrix(required.arcs), allowed, most).run()
    arcs = [(nodes[parent], nodes[child]) for parent, child in np.argwhere(found)]
    return Graph.of([*arcs, *required.arcs], False, required.target)
