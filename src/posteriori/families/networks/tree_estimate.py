"""All that `TAN` needs to predict, in the place of the counts of every pair of columns."""

from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter

from posteriori.arrays import Floats, are_counts
from posteriori.data.schema import Schema
from posteriori.registry import stored
from posteriori.stats.lean import Estimate


@stored("tree estimate")
@dataclass(frozen=True)
class TreeEstimate(Estimate):
    """The arcs of the tree, and the counts along each."""

    reveals = "counts by class of the pairs of values in each column and its parent"

    children: tuple[int, ...]  # variables
    parents: tuple[int, ...]
    counts: tuple[Floats, ...]  # classes x the parent's states x the child's

    def scaled(self, factor: float) -> "TreeEstimate":
        return replace(self, counts=tuple(counts * factor for counts in self.counts))

    def agrees_with(self, schema: Schema) -> bool:
        sizes, arcs = schema.sizes.tolist(), list(zip(self.parents, self.children, strict=True))
        if not all(type(v) is int and 0 <= v < len(sizes) and sizes[v] for a in arcs for v in a):
            return False
        try:
            TopologicalSorter({child: [parent] for parent, child in arcs}).prepare()
        except CycleError:
            return False
        return len(set(self.children)) == len(arcs) == len(self.counts) and all(
            are_counts(counts, len(schema.classes), sizes[parent], sizes[child])
            for (parent, child), counts in zip(arcs, self.counts, strict=True)
        )
