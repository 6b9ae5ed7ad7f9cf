"""Re-indexes arrays from the axes of one schema to those of another."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from posteriori.arrays import Array, Ints
from posteriori.data.schema import Column, Schema


@dataclass(frozen=True)
class Move:
    """For each place on each axis of one schema, its place in an older one, or -1 if it is new."""

    old: Schema
    schema: Schema
    classes: Ints
    numbers: Ints
    levels: Ints
    features: Ints
    categories: Ints
    texts: Ints
    siblings: Ints  # like `features`, but a new level takes the place of any level of its column
    # By column, how many bins were added below the old ones or, if negative, dropped there.
    bin_shifts: Mapping[Column, int] = field(default_factory=dict)

    @classmethod
    def between(cls, old: Schema, new: Schema) -> "Move | None":
        """None if nothing moves."""
        if _layout(old) == _layout(new):
            return None
        numbers = _places(old.nodes[: len(old.numbers)], new.nodes[: len(new.numbers)])
        categories = _places(old.category_names, new.category_names)
        texts = _places(old.text_columns, new.text_columns)
        places, any_levels = list[int](), list[int]()
        for column, codes in new.level_codes.items():
            known = old.level_codes.get(column, {})
            any_level = next(iter(known.values()), -1)
            places += map(known.get, codes, repeat(-1))
            any_levels += [any_level] * len(codes)
        levels, siblings = np.array(places, int), np.array(any_levels, int)

        def after_numbers(places: Ints) -> Ints:
            return np.concatenate([numbers, np.where(places < 0, -1, places + len(old.numbers))])

        classes = _places(old.classes.tolist(), new.classes.tolist())
        features = after_numbers(levels)
        siblings = after_numbers(siblings)
        return cls(old, new, classes, numbers, levels, features, categories, texts, siblings)

    @cached_property
    def bins(self) -> Ints:
        places: list[int] = []
        for node in self.schema.nodes[: len(self.numbers)]:
            size = len(self.schema.span(node))
            old, shift = self.old.span(node), self.bin_shifts.get(node, 0)
            kept = [-1] * shift + list(old[max(-shift, 0) :])
            places += kept[:size] + [-1] * (size - len(kept))
        return np.array(places, int)

    @property
    def states(self) -> Ints:
        levels = np.where(self.levels < 0, -1, self.levels + len(self.old.lower_edges))
        return np.concatenate([self.bins, levels])


def _layout(schema: Schema) -> tuple[Any, ...]:
    columns = schema.names, schema.kinds, schema.blank_indicators, schema.with_spans
    return *columns, schema.levels, schema.classes.tolist(), schema.edges


def _places(old: Iterable[object], new: Iterable[object]) -> Ints:
    places = {key: i for i, key in enumerate(old)}
    return np.array([places.get(key, -1) for key in new], int)


def moved(array: Array, *places: Ints | None, fill: float = 0) -> Array:
    """Re-indexes the leading axes, filling new places. None leaves an axis as it is."""
    for axis, place in enumerate(places):
        if place is not None:
            shape = (*array.shape[:axis], len(place), *array.shape[axis + 1 :])
            result = np.full(shape, fill, array.dtype)
            before: Any = (slice(None),) * axis
            result[(*before, place >= 0)] = array[(*before, place[place >= 0])]
            array = result
    return array


def recoded(codes: Ints, places: Ints) -> Ints:
    """Old codes as new ones, given each new one's old place. The rest, and blanks, are -1."""
    new = np.full(max(codes.max(initial=-1), places.max(initial=-1)) + 2, -1, np.int32)
    new[places[places >= 0]] = np.flatnonzero(places >= 0)
    return new[codes]
