"""What a model knows of its table: columns, kinds, levels, bins and classes."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from operator import attrgetter
from typing import Any, TypeAlias

import numpy as np

from posteriori.arrays import Array, Bools, Floats, Ints
from posteriori.data.kinds import Kind, user_kind
from posteriori.data.meaning import NO_CONVENTIONS, USUAL, Conventions, Meaning
from posteriori.data.notations import BLANK_TEXTS, NOES
from posteriori.data.plan import NO_PLAN, Bins, Edges, Plan
from posteriori.data.schema_union import unite_schemas
from posteriori.data.spellings import foresee_spellings
from posteriori.data.values import Level, respell
from posteriori.errors import DataError, listing

Column: TypeAlias = str | int  # a name or, in a table without names, a position

MOST_COLUMNS, MOST_CLASSES, MOST_LEVELS = 2**24, 50_000, 1_000_000

_WITH_INDICATORS: tuple[Kind, ...] = ("numeric", "date", "category", "blank")


@dataclass(frozen=True, eq=False)
class Schema:
    """The axes along which every statistic is laid out.

    *Numbers* are the numeric columns, in order. *Levels* are those of all category columns, one
    column after another. *Features* are the numbers followed by an indicator for each level.
    *Variables* are the numeric columns followed by the category columns, and their *states* are
    the bins followed by the levels. A numeric column that has no edges has no states.

    A column whose blanks are evidence has a *blank indicator*: one more category, after the table's
    columns. It is named as in "income is blank", and has the position of its column.
    """

    names: tuple[str, ...] | None
    kinds: tuple[Kind, ...]
    levels: tuple[tuple[Level, ...], ...]  # for each category column
    classes: Array
    declared: tuple[Level, ...] = ()  # classes that stay even while they have no rows
    target: str | None = None  # the column that held the labels
    plan: Plan = NO_PLAN
    label_name: str | None = None  # the target, or the name of the labels' series; not in the file
    meanings: Mapping[Column, Meaning] = field(default_factory=dict)  # of the columns that have one
    label_meaning: Meaning = USUAL
    conventions: Conventions = NO_CONVENTIONS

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

    @classmethod
    def of_numbers(cls, width: int, classes: Array) -> "Schema":
        """The schema of numeric columns without names."""
        kind: Kind = "numeric"
        return cls(None, (kind,) * width, (), classes)

    @property
    def columns(self) -> Sequence[Column]:
        return self.names or range(len(self.kinds))

    @property
    def edges(self) -> Edges:
        return self.plan.edges if isinstance(self.plan, Bins) else {}

    @cached_property
    def child_schemas(self) -> list["Schema"]:
        """The schemas of the models within this one."""
        return self.plan.child_schemas(self)

    @cached_property
    def _positions(self) -> Mapping[Column, int]:
        return {column: i for i, column in enumerate(self.columns)} | self.blank_indicators

    def position(self, key: Any, option: str) -> int:
        """The position of the column that an option names."""
        column = self._named(key)
        if column not in self._positions:
            raise DataError(
                f"`{option}` names the column {column!r}, but the input columns are "
                f"{listing(self.columns, 20)}."
            )
        return self._positions[column]

    def column(self, key: Any, option: str) -> Column:
        """The column that an option names, which may be a blank indicator."""
        position = self.position(key, option)
        return key if self._named(key) in self.blank_indicators else self.columns[position]

    def has_column(self, key: Any) -> bool:
        return self._named(key) in self._positions

    def _named(self, key: Any) -> Any:
        return str(key) if self.names else key

    def meaning(self, column: Column) -> Meaning:
        return self.meanings.get(column, USUAL)

    def _positions_where(self, has: Callable[[Meaning], bool], *kinds: Kind) -> list[int]:
        """The positions of the columns of these kinds whose meaning passes the test."""
        if not (columns := {column for column, meaning in self.meanings.items() if has(meaning)}):
            return []
        pairs = enumerate(zip(self.columns, self.kinds, strict=True))
        return [i for i, (column, kind) in pairs if column in columns and kind in kinds]

    @cached_property
    def blank_indicators(self) -> dict[Column, int]:
        """The name of each blank indicator, with the position of its column."""
        positions = self._positions_where(attrgetter("has_blank_indicator"), *_WITH_INDICATORS)
        indicators: dict[Column, int] = {indicator_name(self.columns[i]): i for i in positions}
        if indicators and (taken := indicators.keys() & set(self.names or ())):
            raise DataError(f"The model needs the name {listing(taken)}. Rename that column.")
        return indicators

    @property
    def indicator_pairs(self) -> list[tuple[Column, Column]]:
        """Each variable that has a blank indicator, with that indicator."""
        pairs = ((self.columns[i], name) for name, i in self.blank_indicators.items())
        return [pair for pair in pairs if pair[0] in self.variable_of]

    def is_tick(self, column: Column) -> bool:
        """Whether it is ticked or blank, and has learned no second value since."""
        return (
            self.meaning(column).is_tick
            and bool(self.levels)
            and len(self.level_codes.get(column, ())) == 1
        )

    def blank_texts(self, column: Column) -> Collection[str]:
        """What is a blank in a category column, once the spaces around it are gone."""
        if self.meaning(column).is_exact:
            return self.conventions.blanks
        noes = NOES.difference(map(str, self.level_codes[column])) if self.is_tick(column) else ()
        return BLANK_TEXTS.union(self.conventions.blanks, noes)

    @cached_property
    def with_spans(self) -> list[Column]:
        """The date columns that are not extrapolated."""
        return [self.columns[i] for i in self._positions_where(attrgetter("has_span"), "date")]

    @cached_property
    def respellable(self) -> list[int]:
        """The positions of the category columns of words that may be spelled in other ways."""
        return [
            position
            for position, levels in zip(
                self.positions("category").tolist(), self.levels, strict=False
            )
            if not self.meaning(self.columns[position]).is_exact
            and (not levels or isinstance(levels[-1], str))
        ]

    @cached_property
    def placeholders(self) -> dict[int, tuple[float, ...]]:
        """The placeholders of each column that has any, by its place among the numbers."""
        if not (given := self.conventions.placeholders) and not self.meanings:
            return {}
        columns = enumerate(self.nodes[: len(self.numbers)])
        return {j: found for j, c in columns if (found := self.meaning(c).placeholders + given)}

    def spellings(self, column: Column | None) -> Mapping[str, str]:
        """For new rows: the level, or with None the label, that each other spelling stands for."""
        if column not in self._spellings:
            meaning = self.label_meaning if column is None else self.meaning(column)
            levels = self.classes.tolist() if column is None else self.level_codes[column]
            foreseen = {} if meaning.is_exact else foresee_spellings(levels)
            self._spellings[column] = {**foreseen, **meaning.among(levels).spellings}
        return self._spellings[column]

    @cached_property
    def _spellings(self) -> dict[Column | None, Mapping[str, str]]:
        return {}

    @cached_property
    def _kinds_present(self) -> frozenset[Kind]:
        kinds = self.kinds  # a wide matrix has only one, and counting is quicker than hashing
        return frozenset(kinds[:1] if kinds and kinds.count(kinds[0]) == len(kinds) else kinds)

    def positions(self, *wanted: Kind) -> Ints:
        """Where these kinds occur. Wide tables have few kinds, so all or none is quick."""
        if self._kinds_present.isdisjoint(wanted):
            return np.arange(0)
        if self._kinds_present.issubset(wanted):
            return np.arange(len(self.kinds))
        return np.flatnonzero([kind in wanted for kind in self.kinds])

    @cached_property
    def numbers(self) -> Ints:
        """The positions of the numeric columns."""
        return self.positions("numeric", "date")

    @cached_property
    def categories(self) -> Ints:
        """The positions of the category columns, and then those of the indicators."""
        positions = self.positions("category")
        return (
            np.r_[positions, list(self.blank_indicators.values())]
            if self.blank_indicators
            else positions
        )

    @cached_property
    def category_names(self) -> list[Column]:
        return [
            *(self.columns[i] for i in self.positions("category").tolist()),
            *self.blank_indicators,
        ]

    @cached_property
    def texts(self) -> Ints:
        """The positions of the text columns."""
        return self.positions("text")

    @property
    def text_columns(self) -> list[Column]:
        return [self.columns[position] for position in self.texts.tolist()]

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
        if not self.levels:
            return self.numbers
        return np.concatenate([self.numbers, self.categories[self.level_owners]])

    @cached_property
    def level_codes(self) -> Mapping[Column, Mapping[Level, int]]:
        """For each category column, the code of each level."""
        codes = iter(range(len(self.level_owners)))
        return {
            name: dict(zip(levels, codes, strict=False))
            for name, levels in zip(self.category_names, self.levels, strict=True)
        }

    @cached_property
    def nodes(self) -> list[Column]:
        """The name of each variable."""
        return [*map(self.columns.__getitem__, self.numbers.tolist()), *self.category_names]

    @cached_property
    def variable_of(self) -> Mapping[Column, int]:
        return {node: v for v, node in enumerate(self.nodes)}

    @cached_property
    def sizes(self) -> Ints:
        """How many states each variable has."""
        sizes = np.zeros(len(self.numbers) + len(self.levels), int)
        sizes[len(self.numbers) :] = list(map(len, self.levels))
        for column in self.edges.keys() & self.variable_of.keys() if self.edges else ():
            if (v := self.variable_of[column]) < len(self.numbers):
                sizes[v] = len(self.edges[column]) + 1
        return sizes

    @cached_property
    def state_starts(self) -> Ints:
        """The first state of each variable, and then the number of all states."""
        return np.concatenate([[0], self.sizes.cumsum()])

    @cached_property
    def lower_edges(self) -> Floats:
        """The lower edge of each bin."""
        binned = np.flatnonzero(self.sizes[: len(self.numbers)]).tolist()
        return np.array([e for v in binned for e in (-np.inf, *self.edges[self.nodes[v]])])

    def span(self, node: Column | None) -> range:
        """A column's states, if it has any. For None, the classes."""
        if node is None:
            return range(len(self.classes))
        v = self.variable_of.get(node)
        return range(0) if v is None else range(self.state_starts[v], self.state_starts[v + 1])

    def states_of(self, variables: Ints) -> Ints:
        """The states of these variables, which are in order."""
        return np.flatnonzero(np.repeat(np.isin(np.arange(len(self.sizes)), variables), self.sizes))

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
        names = tuple(respell(self.names, other.names))
        changes: dict[Column, Column] = dict(zip(self.names, names, strict=True))
        meanings = {changes[column]: meaning for column, meaning in self.meanings.items()}
        ways = {changes[column]: way for column, way in self.conventions.ways.items()}
        renamed = replace(
            self, names=names, meanings=meanings, conventions=replace(self.conventions, ways=ways)
        )
        changes |= zip(self.blank_indicators, renamed.blank_indicators, strict=True)
        return replace(renamed, plan=self.plan.renamed(changes))

    def unite(self, other: "Schema") -> "Schema":
        """A schema for the rows of both, with the columns in this one's order."""
        return unite_schemas(self, other)

    def kind_of(self, column: Column) -> Kind:
        """Its kind, or "blank" if the schema lacks the column."""
        return self.kinds[self._positions[column]] if column in self._positions else "blank"

    def without(self, ignored: Iterable[Any]) -> "Schema":
        """With these columns left out."""
        gone = {self.position(column, "kinds") for column in ignored}
        gone = {
            i
            for i in gone
            if user_kind(self.kinds[i]) != "ignore" or i in self.blank_indicators.values()
        }
        if not gone:
            return self
        kinds = ("ignore" if i in gone else kind for i, kind in enumerate(self.kinds))
        return replace(self, kinds=tuple(kinds), levels=self._levels_without(gone))

    def _levels_without(self, gone: Collection[int]) -> tuple[Any, ...]:
        pairs = zip(self.categories.tolist(), self.levels, strict=False)
        return tuple(levels for position, levels in pairs if position not in gone)

    def columns_beside(self, kept: Collection[Column]) -> list[Column]:
        """The other numeric and category columns. To keep an indicator is to keep its column."""
        is_other = np.zeros(len(self.kinds), bool)
        is_other[self.numbers] = is_other[self.categories] = True
        is_other[[self.position(column, "columns") for column in kept]] = False
        return list(compress(self.columns, is_other.tolist()))

    def with_unused(self, columns: Collection[Column]) -> "Schema":
        """With these columns marked as unused, so that only their names are kept."""
        if not columns:
            return self
        gone = {self._positions[column] for column in columns}
        kinds = ["unused" if i in gone else kind for i, kind in enumerate(self.kinds)]
        meanings = {c: m for c, m in self.meanings.items() if self._positions[c] not in gone}
        ways = {
            c: way for c, way in self.conventions.ways.items() if self._positions[c] not in gone
        }
        return replace(
            self,
            kinds=tuple(kinds),
            levels=self._levels_without(gone),
            meanings=meanings,
            conventions=replace(self.conventions, ways=ways),
        )

    def only_numbers(self) -> "Schema":
        """With all other columns left out, and without indicators."""
        others = (self.columns[i] for i in self.positions("category", "text").tolist())
        meanings = {
            c: replace(meaning, has_blank_indicator=False) for c, meaning in self.meanings.items()
        }
        return replace(self.without(others), levels=(), meanings=meanings)

    def without_values(self) -> "Schema":
        """The columns, kinds and plan, for rows that will bring their own levels and classes."""
        if not (self.levels or len(self.classes) or self.declared):
            return self
        return replace(self, levels=(), classes=np.empty(0), declared=())

    def keep(self, classes: Bools, levels: Bools) -> "Schema":
        """Only these levels, and these classes with the declared ones."""
        kept = iter(levels)
        declared = np.array([label in self.declared for label in self.classes.tolist()], bool)
        schema = replace(
            self,
            levels=tuple(tuple(level for level in column if next(kept)) for column in self.levels),
            classes=self.classes[classes | declared],
        )
        meanings = {
            column: meaning.among(schema.level_codes.get(column, ()))
            for column, meaning in self.meanings.items()
        }
        label_meaning = self.label_meaning.among(schema.classes.tolist())
        return replace(schema, meanings=meanings, label_meaning=label_meaning)


def indicator_name(column: Column) -> str:
    return f"{column} is blank"


def refuse_too_many_columns(width: int) -> None:
    if width > MOST_COLUMNS:
        raise DataError(f"X has {width:,} columns, and the limit is {MOST_COLUMNS:,}. Use fewer.")
