"""Pairs a cohort's rows with its labels at random, in the ways that its design allows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from posteriori.arrays import Bools, Ints
from posteriori.validation.folds import joined_groups


@dataclass(frozen=True)
class Design:
    """Rows change places within their group, or all together where there are no groups.

    A place keeps its label, its fold and its number of copies. So the folds stay stratified, and a
    class that was oversampled stays so. A group with just one label has nothing to gain from that,
    and instead exchanges its label with other such groups.
    """

    labels: Ints
    units: Ints  # for each row; a unit is a row with its copies
    firsts: Ints  # the first row of each unit
    strata: Ints  # for each unit: those that may change places share one
    blocks: Ints  # for each row: its group, joined with those that share copies with it
    is_pure: Bools  # for each block: whether it is a group with one label

    @classmethod
    def of(cls, labels: Ints, groups: Ints | None, originals: Ints | None) -> Self:
        originals = np.arange(len(labels)) if originals is None else originals
        _, firsts, units = np.unique(originals, return_index=True, return_inverse=True)
        if groups is None:
            together = np.zeros(len(labels), int)
            return cls(labels, units, firsts, together[firsts], together, np.array([False]))
        blocks = np.unique(joined_groups(groups, originals, 1), return_inverse=True)[1]
        is_pure = _are_alike(labels, blocks)
        may_move = _are_alike(groups, units) & ~is_pure[blocks[firsts]]
        strata = np.where(may_move, groups[firsts], -1 - np.arange(len(firsts)))
        return cls(labels, units, firsts, strata, blocks, is_pure)

    @property
    def can_vary(self) -> bool:
        """Whether any draw pairs a row with another label."""
        strata = np.unique(self.strata, return_inverse=True)[1]
        exchanged = self.labels[self.is_pure[self.blocks]]
        return not _are_alike(self.labels[self.firsts], strata).all() or len(set(exchanged)) > 1

    def draw(self, random: np.random.Generator) -> tuple[Ints, Ints]:
        """The row and the label at each place."""
        donors = np.empty(len(self.firsts), int)
        shuffled = np.lexsort((random.random(len(donors)), self.strata))
        donors[np.argsort(self.strata, kind="stable")] = shuffled
        stays = (donors == np.arange(len(donors)))[self.units]
        rows = np.where(stays, np.arange(len(self.units)), self.firsts[donors[self.units]])

        of_blocks = np.empty(len(self.is_pure), self.labels.dtype)
        of_blocks[self.blocks] = self.labels
        of_blocks[self.is_pure] = random.permutation(of_blocks[self.is_pure])
        return rows, np.where(self.is_pure[self.blocks], of_blocks[self.blocks], self.labels)


def _are_alike(values: Ints, owners: Ints) -> Bools:
    """For each owner, numbered from 0, whether all its rows have one value."""
    one_of_each = np.empty(owners.max() + 1, values.dtype)
    one_of_each[owners] = values
    return np.bincount(owners, values != one_of_each[owners]) == 0
