"""All the inputs of a stage: how a batch of rows becomes bins."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from posteriori.arrays import Array, Bools, Ints
from posteriori.data.batch import Batch
from posteriori.data.plan import ByValue
from posteriori.data.schema import Column, Schema
from posteriori.export.graph import Expression, joined
from posteriori.export.inputs import Inputs
from posteriori.families.boosted.levels import Category, LevelInputs, LookUp, StateReader
from posteriori.families.boosted.numbers import NumberBinner, NumberInput
from posteriori.families.boosted.text import TextInputs, WordKeys
from posteriori.registry import stored


@stored("binning")
@dataclass(frozen=True, eq=False)
class Binning(ByValue):
    """The inputs stand in this order: those of numbers, of levels, and of texts."""

    numbers: tuple[NumberInput, ...]
    categories: tuple[Category, ...]  # that the inputs of levels read
    levels: tuple[LevelInputs, ...]
    texts: tuple[TextInputs, ...]

    @cached_property
    def sources(self) -> list[tuple[Column, ...]]:
        """The column, or the two, that each input reads."""
        groups = self.levels + self.texts
        return [(each.column,) for each in self.numbers] + [
            group.columns for group in groups for _ in range(group.width)
        ]

    @cached_property
    def columns(self) -> list[Column]:
        return list(dict.fromkeys(column for source in self.sources for column in source))

    @cached_property
    def owners(self) -> Ints:
        """Inputs x 2: the places of its sources among `columns`. A single one stands twice."""
        places = {column: i for i, column in enumerate(self.columns)}
        pairs = [(places[source[0]], places[source[-1]]) for source in self.sources]
        return np.array(pairs, np.int64).reshape(-1, 2)

    def categories_of(self, inputs: LevelInputs) -> list[Category]:
        return [self._category_of[column] for column in inputs.columns]

    @cached_property
    def _category_of(self) -> dict[Column, Category]:
        return {category.column: category for category in self.categories}

    def keeping(self, are_used: Bools) -> "Binning":
        """Only these inputs, with nothing of the columns that none of them reads."""
        widths = [len(self.numbers), *(group.width for group in self.levels + self.texts)]
        of_numbers, *of_groups = np.split(are_used, np.cumsum(widths)[:-1])
        marks: Iterator[Bools] = iter(of_groups)
        levels = tuple(each.keeping(used) for each in self.levels if (used := next(marks)).any())
        texts = tuple(each.keeping(used) for each in self.texts if (used := next(marks)).any())
        read = {column for each in levels for column in each.columns}
        categories = tuple(category for category in self.categories if category.column in read)
        return Binning(tuple(compress(self.numbers, of_numbers)), categories, levels, texts)

    def export(self, inputs: Inputs) -> Expression:
        for text in self.texts:
            inputs.refuse(f"The text column {text.column!r}")
        states = {category.column: category.export(inputs) for category in self.categories}
        of_levels = [
            each.export([states[column] for column in each.columns], self.categories_of(each))
            for each in self.levels
        ]
        return joined([each.export(inputs) for each in self.numbers] + of_levels).named("bin")

    def agrees_with(self, schema: Schema) -> bool:
        typed = (self.numbers, NumberInput), (self.categories, Category), (self.texts, TextInputs)
        return all(
            isinstance(each, kind) and each.agrees_with(schema)
            for group, kind in typed
            for each in group
        ) and all(
            isinstance(each, LevelInputs)
            and set(each.columns) <= self._category_of.keys()
            and each.suits(self.categories_of(each))
            for each in self.levels
        )


class Binner:
    """A binning, ready for batches of one schema."""

    def __init__(self, binning: Binning, schema: Schema) -> None:
        self._binning, categories = binning, binning.categories
        self._numbers = NumberBinner(binning.numbers, schema)
        self._read_states = StateReader(categories, schema)
        self._unknown_states = np.array([category.unknown for category in categories], np.int32)
        lines = {category.column: i for i, category in enumerate(categories)}
        self._look_ups = [
            LookUp(each, [lines[column] for column in each.columns], binning.categories_of(each))
            for each in binning.levels
        ]
        self._text_places = [schema.text_columns.index(each.column) for each in binning.texts]

    def __call__(self, batch: Batch) -> Array:
        """Inputs x rows."""
        binning = self._binning
        blocks = [self._numbers(batch)]
        if self._look_ups:
            states = self._read_states(batch)
            has_unknown = bool((states == self._unknown_states[:, None]).any())
            blocks += [look_up(states, has_unknown) for look_up in self._look_ups]
        for text, place in zip(binning.texts, self._text_places, strict=True):
            blocks.append(text.bins_of(WordKeys.of(batch.texts[place])))
        return np.concatenate(blocks)
