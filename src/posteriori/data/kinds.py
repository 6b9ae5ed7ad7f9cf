"""The kinds of column."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

from posteriori.kernels.cells import LARGEST

Kind: TypeAlias = Literal[
    "numeric", "category", "text", "ignore", "date", "identifier", "blank", "unused"
]

USER_KINDS = ("numeric", "category", "text", "ignore")
WHY_LEFT_OUT: Mapping[Kind, str] = {
    "ignore": "its kind was given as 'ignore'",
    "identifier": "it is an identifier, which can give the label away",
    "text": "it is text, which this model cannot use",
    "unused": "it has told nothing about the class, so its values are not kept",
    "blank": "it has been blank so far",
}


@dataclass(frozen=True)
class InputSpec:
    """What input a model takes, and so how its columns are to be read."""

    numbers: Kind = "numeric"
    booleans: Kind = "category"
    counts: bool = False  # numbers may not be negative, and a sparse matrix stays sparse
    sparse: bool = False  # it stays sparse in any case, until something needs it dense
    text: bool = False  # if not, text columns are left out
    indicators: bool = False  # each level becomes a column, which makes rows wider
    bins: bool = False  # a number counts only by its bin, however far out it lies
    learns_from_blanks: bool = False  # in each column where they tell something about the class
    marks_unseen: bool = False  # a batch tells a new level from a blank
    unlabelled: bool = False  # it also learns from the rows that have no label

    @cached_property
    def minimum(self) -> float:
        """The least number allowed."""
        return 0.0 if self.counts else -LARGEST


def user_kind(kind: Kind) -> str:
    """The kind as users see it. Inference tells four more apart."""
    return kind if kind in USER_KINDS else "numeric" if kind == "date" else "ignore"
