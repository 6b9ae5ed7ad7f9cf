"""The models that `AutoBayes` has chosen."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from posteriori.arrays import (
    Floats,
    are_finite,
)
from posteriori.data.batch import Batch
from posteriori.data.plan import Chosen
from posteriori.data.schema import Column, Design, Schema
from posteriori.data.validity import (
    are_numeric,
    is_valid,
)

Rows = TypeVar("Rows", bound=Batch)


@dataclass(frozen=True, eq=False)
class Member(Chosen):
    """A model within `AutoBayes`, and what it chose from the sample."""

    model: str
    options: Mapping[str, Any]
    edges: Mapping[Column, Any]
    design: Design | None

    def schema_from(self, outer: Schema) -> Schema:
        edges = {column: tuple(own) for column, own in self.edges.items()}
        return replace(
            outer.without(self.options.get("kinds") or ()), edges=edges, design=self.design
        )


@dataclass(frozen=True, eq=False)
class Members(Chosen):
    """Numbers are held within generous bounds, so that no wild cell ruins a member."""

    members: tuple[Member, ...]
    bounded: tuple[Column, ...]
    bounds: Floats  # the least and the greatest, x those columns

    @classmethod
    def of(cls, members: tuple[Member, ...], sample: Batch) -> "Members":
        if not isinstance(sample.numbers, np.ndarray):
            return cls(members, (), np.empty((2, 0)))
        low, high = (own.reduce(sample.dense, axis=0) for own in (np.fmin, np.fmax))
        kept = np.flatnonzero(low < high)
        bounds = np.array([low - (high - low), high + (high - low)])[:, kept]
        return cls(members, tuple(sample.schema.nodes[j] for j in kept), bounds)

    def agrees_with(self, schema: Schema) -> bool:
        return (
            len(self.members) > 0
            and all(is_valid(member.schema_from(schema)) for member in self.members)
            and are_numeric(self.bounded, schema)
            and len(set(self.bounded)) == len(self.bounded)
            and are_finite(self.bounds, 2, len(self.bounded))
            and bool((self.bounds[0] < self.bounds[1]).all())
        )

    def limit(self, batch: Rows) -> Rows:
        if not self.bounded:
            return batch
        batch.check()
        bounds = np.full((2, len(batch.schema.numbers) + 1), [[-np.inf], [np.inf]])
        places = [batch.schema.variable_of.get(column, -1) for column in self.bounded]
        bounds[:, places] = self.bounds
        return replace(batch, numbers=np.clip(batch.dense, *bounds[:, :-1]))
