"""What a model knows of its table: columns, kinds, levels and classes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from posteriori.arrays import Array, Bools, Ints
from posteriori.data.kinds import Kind, positions, user_kind
from posteriori.data.labels import unite_classes
from posteriori.data.values import Level, in_order, respell
from posteriori.errors import DataError, listing

Column: TypeAlias = str | int  # a name or, in a table without names, a position

MOST_COLUMNS, MOST_CLASSES, MOST_LEVELS = 2**24, 50_000, 1_000_000


@dataclass(frozen=True, eq=False)
class Schema:
    """The axes along which every statistic is laid out.

    *Numbers* are the numeric columns, in order. *Levels* are those of all category columns, one
    column after another. *Features* are the numbers followed by an indicator for each level.
    """

    names: tuple[str, ...] | None
    kinds: tuple[Kind, ...]
    levels: tuple[tuple[Level, ...], ...]  # for each category column
    classes: Array
    declared: tuple[Level, ...] = ()  # classes that stay even while they have no rows
    target: str | None = None

    def __post_init__(self) -> None:
        if len(self.classes) > MOST_CLASSES:
            target = "y" if self.target is None else f"The target column {self.target!r}"
            raise DataError(
                f"{target} has over {MOST_CLASSES:,} classes, which is the limit. Check that it "
                "holds classes, and not identifiers or measurements."
            )
        for i, levels in enumerate(self.levels):
            if len(levels) > MOST_LEVELS:
                raise DataError(
                    f"Column {self.columns[self.categories[i]]!r} has over {MOST_LEVELS:,} levels, "
                    "which is the limit. Group them, or give the column the kind 'ignore'."
                )

    @property
    def columns(self) -> Sequence[Column]:
        return self.names or range(len(self.kinds))

    @cached_property
    def numbers(self) -> Ints:
        """The positions of the numeric columns."""
        return positions(self.kinds, "numeric", "date")

    @cached_property
    def categories(self) -> Ints:
        """The positions of the category columns."""
        return positions(self.kinds, "category")

    @cached_property
    def texts(self) -> Ints:
        """The positions of the text columns."""
        return positions(self.kinds, "text")

    @property
    def is_just_text(self) -> bool:
        """Whether the only column that takes part is one of text."""
        return len(self.texts) == 1 and not len(self.numbers) and not len(self.categories)

    @cached_property
    def level_owners(self) -> Ints:
        """For each level, which of the category columns it belongs to."""
        return np.repeat(np.arange(len(self.levels)), [len(levels) for levels in self.levels])

    @cached_property
    def feature_owners(self) -> Ints:
        """For each feature, the position of its column."""
        return np.concatenate([self.numbers, self.categories[self.level_owners]])

    @cached_property
    def level_codes(self) -> Mapping[Column, Mapping[Level, int]]:
        """For each category column, the code of each level."""
        codes = iter(range(len(self.level_owners)))
        return {
            self.columns[position]: {level: next(codes) for level in levels}
            for position, levels in zip(self.categories, self.levels, strict=True)
        }

    @property
    def feature_names(self) -> list[str]:
        """Such as `mass` and `island=Dream`."""
        numbers = [str(self.columns[position]) for position in self.numbers]
        codes = self.level_codes
        return numbers + [f"{column}={level}" for column in codes for level in codes[column]]

    def spelled_like(self, other: "Schema") -> "Schema":
        """With the other's spelling of the names that differ only in case, spaces or accents."""
        if not self.names or not other.names or self.names == other.names:
            return self
        return replace(self, names=tuple(respell(self.names, other.names)))

    def unite(self, other: "Schema") -> "Schema":
        """A schema for the rows of both, with the columns in this one's order."""
        kinds = self._unite_kinds(other)
        levels = []
        for column, kind in zip(self.columns, kinds, strict=True):
            if kind == "category":
                ours, theirs = (schema.level_codes.get(column, {}) for schema in (self, other))
                refuse_lookalikes(column, ours, theirs)
                levels.append(
                    tuple(ours) if theirs.keys() <= ours.keys() else in_order([*ours, *theirs])
                )
        classes = unite_classes(self.classes, other.classes)
        declared = in_order(self.declared + other.declared)
        return Schema(
            self.names, kinds, tuple(levels), classes, declared, self.target or other.target
        )

    def _unite_kinds(self, other: "Schema") -> tuple[Kind, ...]:
        if (self.names, self.kinds) == (other.names, other.kinds):
            return self.kinds
        if (self.names is None) != (other.names is None):
            raise DataError("Only one of the models has column names. Fit both on named tables.")
        ours, theirs = (dict(zip(s.columns, s.kinds, strict=True)) for s in (self, other))
        lone = [
            column
            for column, kind in (ours | theirs).items()
            if (column in ours) != (column in theirs) and user_kind(kind) != "ignore"
        ]
        if lone:
            raise DataError(f"Only one of the models has the column {listing(lone)}.")
        for column, kind in ours.items():
            their = theirs.get(column, kind)
            if kind == "blank":
                ours[column] = their
            elif their != "blank" and user_kind(their) != user_kind(kind):
                raise DataError(
                    f"Column {column!r} has the kind {user_kind(kind)!r} in one model and "
                    f"{user_kind(their)!r} in the other. Fit both with the same `kinds`."
                )
        return tuple(ours.values())

    def keep(self, classes: Bools, levels: Bools) -> "Schema":
        """Only these levels, and these classes with the declared ones."""
        kept = iter(levels)
        declared = np.array([label in self.declared for label in self.classes.tolist()], bool)
        return replace(
            self,
            levels=tuple(tuple(level for level in own if next(kept)) for own in self.levels),
            classes=self.classes[classes | declared],
        )


@dataclass(frozen=True)
class Move:
    """For each place on each axis of one schema, its place in an older one, or -1 if it is new."""

    schema: Schema
    classes: Ints
    numbers: Ints
    levels: Ints
    features: Ints
    categories: Ints
    texts: Ints
    siblings: Ints  # like `features`, but a new level takes the place of any level of its column

    @classmethod
    def between(cls, old: Schema, new: Schema) -> "Move | None":
        """None if nothing moves."""
        if (old.names, old.kinds, old.levels) == (new.names, new.kinds, new.levels) and (
            old.classes.tolist() == new.classes.tolist()
        ):
            return None
        numbers, categories, texts = (
            _places([old.columns[i] for i in was], [new.columns[i] for i in now])
            for was, now in [
                (old.numbers, new.numbers),
                (old.categories, new.categories),
                (old.texts, new.texts),
            ]
        )
        places = []
        for column, codes in new.level_codes.items():
            known = old.level_codes.get(column, {})
            any_level = next(iter(known.values()), -1)
            places += [(known.get(level, -1), any_level) for level in codes]
        levels, siblings = np.array(places, int).reshape(-1, 2).T

        def after_numbers(places: Ints) -> Ints:
            return np.concatenate([numbers, np.where(places < 0, -1, places + len(old.numbers))])

        classes = _places(old.classes.tolist(), new.classes.tolist())
        features = after_numbers(levels)
        return cls(
            new, classes, numbers, levels, features, categories, texts, after_numbers(siblings)
        )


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


def refuse_too_many_columns(width: int) -> None:
    if width > MOST_COLUMNS:
        raise DataError(f"X has {width:,} columns, and the limit is {MOST_COLUMNS:,}. Use fewer.")


def refuse_lookalikes(column: Column, known: Mapping[Level, int], new: Iterable[Level]) -> None:
    """The number 7 must not pass for an unseen level where the model knows '7' or '007'."""
    unseen = [level for level in new if level not in known]
    types = {isinstance(level, str) for level in unseen}
    if not unseen or not known:
        return
    # Levels are sorted with strings last, so the two ends tell which types there are.
    ends = next(iter(known)), next(reversed(list(known)))
    if len(types | {isinstance(end, str) for end in ends}) == 1:
        return
    looks = {(_look(level), isinstance(level, str)): level for level in known}
    for level in unseen:
        twin = looks.get((_look(level), not isinstance(level, str)))
        if twin is not None:
            raise DataError(
                f"Column {column!r} holds {level!r} where the model knows {twin!r}. Give the "
                "column the same type as in training."
            )


def _look(level: Level) -> str | float:
    text = str(level).casefold()
    try:
        return float(text)
    except ValueError:
        return text
