"""Boosted tables of one depth, as a model keeps them."""

from dataclasses import dataclass, replace

import numpy as np

from posteriori.arrays import Array, Floats, Ints, are_of_type, are_positions
from posteriori.data.plan import ByValue
from posteriori.export.graph import Expression, table_sum
from posteriori.kernels import tables as kernels
from posteriori.kernels.tables import SHARE_UNITS, UNKNOWN
from posteriori.registry import stored

MOST_DEPTH = 8  # a cell's number is one byte
VALUE_UNITS = 2**13  # in a log-odds of 1


@stored("tables")
@dataclass(frozen=True, eq=False)
class Tables(ByValue):
    """`kernels.tables` describes the arrays. Whole numbers are small, and add up exactly."""

    cuts: Ints
    values: Array
    shares: Array

    @classmethod
    def rounded(cls, cuts: Ints, values: Floats, shares: Floats) -> "Tables":
        """Each table's shares still add up to 1."""
        below = np.round(np.cumsum(shares, axis=1) * SHARE_UNITS)
        return cls(
            cuts,
            np.round(values * VALUE_UNITS).clip(-(2**15), 2**15 - 1).astype(np.int16),
            np.diff(below, axis=1, prepend=0).astype(np.uint16),
        )

    @property
    def depth(self) -> int:
        return self.cuts.shape[1]

    @property
    def inputs(self) -> Ints:
        return self.cuts[:, :, 0]

    @property
    def mean(self) -> Floats:
        """Of their sum over the training rows, for each output."""
        total = np.einsum("tc,tck->k", self.shares, self.values, dtype=np.int64)
        return total / (SHARE_UNITS * VALUE_UNITS)

    def renumbered(self, new_inputs: Ints) -> "Tables":
        cuts = self.cuts.copy()
        cuts[:, :, 0] = new_inputs[self.inputs]
        return replace(self, cuts=cuts)

    def sums(self, bins: Array, has_unknown: Array) -> Floats:
        """Outputs x rows."""
        sums = np.zeros((self.values.shape[2], bins.shape[1]))
        kernels.add_tables(bins, has_unknown, self.cuts, self.values, self.shares, sums)
        return sums / VALUE_UNITS

    def shapley_values(self, bins: Array, owners: Ints, n_columns: int) -> Floats:
        """Rows x columns x outputs. They add up to each row's sum, less the mean."""
        values = np.zeros((bins.shape[1], n_columns, self.values.shape[2]))
        kernels.add_shapley_values(bins, owners, self.cuts, self.values, self.shares, values)
        return values / VALUE_UNITS

    def swap_changes(self, bins: Array, owners: Ints) -> Floats:
        """Owners x outputs x rows but the last: the sum, less that with the next row's bins."""
        changes = np.zeros((owners.max() + 1, self.values.shape[2], bins.shape[1] - 1))
        kernels.add_swaps(bins, owners, self.cuts, self.values, changes)
        return changes / VALUE_UNITS

    def export(self, bins: Expression) -> Expression:
        return table_sum(bins, self.cuts, self.values / VALUE_UNITS, self.shares / SHARE_UNITS)

    def suit(self, n_inputs: int, n_outputs: int) -> bool:
        n_tables, depth = self.cuts.shape[:2]
        return (
            1 <= depth <= MOST_DEPTH
            and are_of_type(self.cuts, np.int32, n_tables, depth, 3)
            and are_positions(self.inputs, n_tables, depth, stop=n_inputs)
            and are_positions(self.cuts[:, :, 1:], n_tables, depth, 2, stop=UNKNOWN)
            and bool((self.cuts[:, :, 1] <= self.cuts[:, :, 2]).all())
            and are_of_type(self.values, np.int16, n_tables, 2**depth, n_outputs)
            and are_of_type(self.shares, np.uint16, n_tables, 2**depth)
            and bool((self.shares.sum(axis=1) == SHARE_UNITS).all())
        )
