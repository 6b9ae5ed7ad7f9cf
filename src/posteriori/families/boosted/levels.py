"""Inputs that are looked up by the level of a category, or by the levels of two."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from posteriori.arrays import Array, Bools, Ints, are_bytes, are_positions
from posteriori.data.batch import Batch
from posteriori.data.plan import ByValue
from posteriori.data.schema import Column, Schema, indicator_name
from posteriori.data.tokens import Index
from posteriori.data.validity import are_among, are_sorted_levels
from posteriori.data.values import Level
from posteriori.export.graph import Expression
from posteriori.export.inputs import Inputs
from posteriori.kernels.tables import UNKNOWN
from posteriori.registry import stored

_MOST_LISTED_KEYS = 2**14  # of all that could occur; beyond this, keys are found by their hash


@stored("category states")
@dataclass(frozen=True, eq=False)
class Category(ByValue):
    """A column's *states*: its levels, and then blank, new, and unknown, which is averaged out."""

    column: Column
    levels: tuple[Level, ...]
    learns_blanks: bool
    learns_new: bool  # levels, because training rows often had one that the other folds lacked

    @property
    def blank(self) -> int:
        return len(self.levels)

    @property
    def unknown(self) -> int:
        return len(self.levels) + 2

    @property
    def n_states(self) -> int:
        return len(self.levels) + 3

    def states_of_levels(self, schema: Schema) -> Ints:
        """The state of each of the schema's levels, and last that of any other value."""
        states = {level: state for state, level in enumerate(self.levels)}
        other = self.blank + 1 if self.learns_new else self.unknown
        return np.array(
            [*(states.get(level, other) for level in schema.level_codes[self.column]), other]
        )

    def blank_indicator(self, schema: Schema) -> Column | None:
        name = indicator_name(self.column)
        is_there = name in schema.blank_indicators and True in schema.level_codes[name]
        return name if self.learns_blanks and is_there else None

    def export(self, inputs: Inputs) -> Expression:
        schema = inputs.schema
        state = inputs.code(self.column).look_up(self.states_of_levels(schema)[:, None] * 1.0)
        if self.learns_new:
            state = inputs.is_empty(self.column).where_above(0, self.unknown, state)
        if (indicator := self.blank_indicator(schema)) is None:
            return state
        return inputs.indicators(indicator, [True]).where_above(0, self.blank, state)

    def agrees_with(self, schema: Schema) -> bool:
        return (
            are_among((self.column,), schema.level_codes)
            and are_sorted_levels(self.levels)
            and all(isinstance(flag, bool) for flag in (self.learns_blanks, self.learns_new))
        )


def joint_keys(states: Sequence[Any], n_states: Sequence[int]) -> Any:
    """One number for the states of one column or two, as arrays or as expressions."""
    return states[0] if len(states) == 1 else states[0] * n_states[1] + states[1]


@stored("level inputs")
@dataclass(frozen=True, eq=False)
class LevelInputs(ByValue):
    columns: tuple[Column, ...]  # one or two
    keys: Ints  # of the states that training rows had, rising
    bins: Array  # keys x inputs
    unseen: Array  # the bins of any other key

    @property
    def width(self) -> int:
        return len(self.unseen)

    def keeping(self, are_kept: Bools) -> "LevelInputs":
        """Only some inputs, and only the keys that then differ from an unseen one."""
        bins, unseen = self.bins[:, are_kept], self.unseen[are_kept]
        differ = (bins != unseen).any(axis=1)
        return replace(self, keys=self.keys[differ], bins=bins[differ], unseen=unseen)

    def export(self, states: Sequence[Expression], categories: Sequence[Category]) -> Expression:
        key = joint_keys(states, [category.n_states for category in categories])
        bins = key.look_up_among(self.keys, self.bins, self.unseen)
        for state, category in zip(states, categories, strict=True):
            bins = state.where_above(category.unknown - 1, UNKNOWN, bins)
        return bins

    def suits(self, categories: Sequence[Category]) -> bool:
        n_keys = prod(category.n_states for category in categories)
        return (
            len(categories) in (1, 2)
            and are_positions(self.keys, len(self.keys), stop=n_keys)
            and bool((np.diff(self.keys) > 0).all())
            and are_bytes(self.unseen, len(self.unseen))
            and are_bytes(self.bins, len(self.keys), self.width)
        )


class StateReader:
    """Gives the states of some categories, for batches of one schema."""

    def __init__(self, categories: Sequence[Category], schema: Schema) -> None:
        def place(column: Column) -> int:
            return schema.variable_of[column] - len(schema.numbers)

        self._places = np.array([place(category.column) for category in categories], int)
        self._of_code = np.zeros(len(schema.level_owners) + 1, np.int32)
        self._unknown = np.array([category.unknown for category in categories], np.int32)[:, None]
        self._new = []  # for each that has learned what a new level means: its line, name and state
        self._blanks = []  # for each that has them: its line and state, and where its indicator is
        for i, category in enumerate(categories):
            states = category.states_of_levels(schema)
            self._of_code[list(schema.level_codes[category.column].values())] = states[:-1]
            if category.learns_new:
                self._new.append((i, category.column, states[-1]))
            if (name := category.blank_indicator(schema)) is not None:
                self._blanks.append(
                    (i, category.blank, place(name), schema.level_codes[name][True])
                )

    def __call__(self, batch: Batch) -> Ints:
        """Categories x rows."""
        codes = batch.codes.T[self._places]
        states = np.where(codes < 0, self._unknown, self._of_code.take(codes))
        for i, column, state in self._new:
            if column in batch.unseen:
                states[i, batch.unseen[column]] = state
        for i, state, place, code in self._blanks:
            states[i, batch.codes[:, place] == code] = state
        return states


@dataclass(frozen=True)
class LookUp:
    """Level inputs, ready to be read."""

    inputs: LevelInputs
    lines: Sequence[int]  # of its columns, among the states
    categories: Sequence[Category]

    @cached_property
    def _n_states(self) -> list[int]:
        return [category.n_states for category in self.categories]

    @cached_property
    def _bins(self) -> Array:
        """Inputs x keys, and last the unseen one."""
        return np.ascontiguousarray(np.vstack([self.inputs.bins, self.inputs.unseen]).T)

    @cached_property
    def _index(self) -> Index:
        return Index.build(self.inputs.keys.astype(np.uint64))[0]

    @cached_property
    def _listed(self) -> Array | None:
        """Inputs x all the keys that could occur, where those are few."""
        if len(self.lines) > 1 and prod(self._n_states) > _MOST_LISTED_KEYS:
            return None
        return self._find(
            np.indices(self._n_states).reshape(len(self.lines), -1), may_be_unknown=True
        )

    def _find(self, states: Any, may_be_unknown: bool) -> Array:
        keys = joint_keys([states[0].astype(np.int64), *states[1:]], self._n_states)
        bins = self._bins.take(self._index.find(keys.view(np.uint64)), axis=1)
        for of_column, category in (
            zip(states, self.categories, strict=True) if may_be_unknown else ()
        ):
            bins[:, of_column == category.unknown] = UNKNOWN
        return bins

    def __call__(self, all_states: Ints, may_be_unknown: bool) -> Array:
        """Inputs x rows."""
        states = [all_states[line] for line in self.lines]
        if self._listed is None:
            return self._find(states, may_be_unknown)
        return self._listed.take(joint_keys(states, self._n_states), axis=1)
