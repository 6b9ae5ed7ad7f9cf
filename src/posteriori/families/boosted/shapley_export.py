"""The Shapley values of boosted tables as look-ups, for reasons in SQL.

A cut tells apart only a few ranges of its input's bins, of which unknown is one. So what some
tables give to each column is listed in a *grid*, with a cell for each combination of those ranges.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from math import prod

import numpy as np

from posteriori.arrays import Ints
from posteriori.export.graph import Expression, total
from posteriori.families.boosted.tables import Tables
from posteriori.kernels.tables import UNKNOWN


@dataclass(frozen=True)
class Grid:
    """Of some tables that read the same inputs."""

    tables: Tables  # with those inputs numbered from 0
    inputs: Ints
    edges: list[list[int]]  # for each input, the bins at which a range starts, but for the first

    @classmethod
    def of(cls, tables: Tables, places: list[int]) -> "Grid":
        cuts = tables.cuts[places]
        inputs, numbers = np.unique(cuts[:, :, 0], return_inverse=True)
        cuts[:, :, 0] = numbers.reshape(cuts.shape[:2])
        ranges = (cuts[cuts[:, :, 0] == i, 1:] + [0, 1] for i in range(len(inputs)))
        edges = [np.setdiff1d(np.append(ends, UNKNOWN), 0).tolist() for ends in ranges]
        return cls(Tables(cuts, tables.values[places], tables.shares[places]), inputs, edges)

    @property
    def n_cells(self) -> int:
        return prod(len(edges) + 1 for edges in self.edges)

    def n_numbers(self, owners: Ints) -> int:
        return self.n_cells * len(np.unique(owners[self.inputs])) * self.tables.values.shape[2]

    def export(self, bins: Expression, owners: Ints) -> Iterator[tuple[int, Expression]]:
        """Each owner of its inputs, with that column's value for each output."""
        columns, places = np.unique(owners[self.inputs], return_inverse=True)
        cells = np.array(list(product(*([0, *edges] for edges in self.edges))), np.uint8)
        values = self.tables.shapley_values(
            np.ascontiguousarray(cells.T), places.reshape(len(self.inputs), -1), len(columns)
        )
        for j, column in enumerate(columns.tolist()):
            yield column, self._cell(bins).look_up(values[:, j])

    def _cell(self, bins: Expression) -> Expression:
        """It is written out for each column, since a step of the query has room for few cells."""
        sizes = [len(edges) + 1 for edges in self.edges]
        ranges = (bins[i].bin(edges) for i, edges in zip(self.inputs, self.edges, strict=True))
        return total([place * prod(sizes[i + 1 :]) for i, place in enumerate(ranges)])


def grids_of(tables: Tables) -> list[Grid]:
    """Tables of the same inputs share a grid, unless their own grids are smaller together."""
    by_inputs: dict[frozenset[int], list[int]] = {}
    for t, inputs in enumerate(tables.inputs.tolist()):
        by_inputs.setdefault(frozenset(inputs), []).append(t)
    grids = []
    for places in by_inputs.values():
        shared, apart = Grid.of(tables, places), [Grid.of(tables, [t]) for t in places]
        grids += [shared] if shared.n_cells <= sum(grid.n_cells for grid in apart) else apart
    return grids
