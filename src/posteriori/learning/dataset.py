"""The labelled rows of a source, or some of them."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic

from posteriori.arrays import Ints
from posteriori.data.examples import LabelledTable, Unlabelled
from posteriori.data.kinds import InputSpec
from posteriori.data.labels import label_name
from posteriori.data.schema import Schema
from posteriori.errors import DataError, counted, notify
from posteriori.files.expected_columns import ExpectedColumns, ReadAs
from posteriori.sources.source import Place, Source, Total


@dataclass(frozen=True)
class _Counted(Generic[Total]):
    value: Total
    n_unlabelled: int

    def __add__(self, other: "_Counted[Total]") -> "_Counted[Total]":
        return _Counted(self.value + other.value, self.n_unlabelled + other.n_unlabelled)


@dataclass(frozen=True)
class Dataset:
    """`y`, `weights` and `groups` are as the user gave them. Rows are numbered over the source."""

    source: Source
    y: Any
    weights: Any = None
    groups: Any = None
    only: Ints | None = None  # the rows that take part, sorted
    starts: Mapping[int, int] = field(default_factory=dict)  # the first row of each partition
    expects_more: bool = False  # rows, in later calls
    quiet: bool = False
    name: str | None = None  # of the labels, where `y` has lost it
    declared: Sequence[Any] = ()  # classes that the user named
    label_spellings: Mapping[str, str] = field(default_factory=dict)
    known_classes: Collection[Any] = ()  # which are no blanks, even if they look like one
    earlier_weights: str | None = None  # the column that held the weights of the model's rows
    unlabelled: Unlabelled = Unlabelled.UNEXPECTED
    # Those that were drawn from it, by how they were read. The models within another share them.
    samples: dict[Any, Any] = field(default_factory=dict, init=False, compare=False)

    def __post_init__(self) -> None:
        if self.y is None:
            raise DataError(
                "This requires y to be passed, but the target y is None. Give the labels, or the "
                "name of their column."
            )
        for role, column in ("groups", self.groups), ("weights", self.weights):
            if isinstance(column, str) and column == self.target:
                raise DataError(
                    f"Column {column!r} is the target, so it cannot also hold the {role}."
                )

    @property
    def target(self) -> str | None:
        """The column that holds the labels, if one does."""
        return self.y if isinstance(self.y, str) else None

    @property
    def label_name(self) -> str | None:
        return self.name or label_name(self.y)

    def read_as(
        self, known: Schema | None, kinds: Mapping[Any, str], input_spec: InputSpec
    ) -> "Dataset":
        """With the cells of files read as a model of this schema, or of these kinds, wants them."""

        def make_spec(earlier: ExpectedColumns) -> ExpectedColumns:
            spec = ExpectedColumns.of(known, kinds, input_spec, self.y, self.weights)
            if not isinstance(self.groups, str):
                return spec
            if spec.named.get(self.groups) is ReadAs.NOTHING:
                spec = replace(spec, named={**spec.named, self.groups: ReadAs.WORDS})
            return replace(spec, groups=self.groups)

        data = replace(
            self,
            source=self.source.expecting(make_spec),
            label_spellings=known.label_meaning.spellings if known else {},
            known_classes=known.classes.tolist() if known else self.known_classes,
        )
        if input_spec.unlabelled and self.unlabelled is Unlabelled.UNEXPECTED:
            return replace(data, unlabelled=Unlabelled.SKIPPED)
        return data

    def unlabelled_rows(self) -> "Dataset":
        """All those of the source, since `only` chooses among the labelled ones."""
        return replace(self, only=None, unlabelled=Unlabelled.ALONE)

    def settled_as(self, schema: Schema) -> "Dataset":
        """As it was read at first, but for what the evidence of all its rows has decided."""
        return replace(
            self,
            source=self.source.expecting(lambda spec: spec.settled_as(schema)),
            label_spellings=schema.label_meaning.spellings,
        )

    def add_up(
        self, start: Callable[[], Callable[[LabelledTable], Total]], n_jobs: int | None
    ) -> Total:
        """Adds up a task over the tables, and reports the rows that have no label."""
        groups = self.groups if isinstance(self.groups, str) else None
        # Workers get these, and never the source.
        only, starts, spellings = self.only, self.starts, self.label_spellings
        unlabelled, classes = self.unlabelled, self.known_classes
        unnamed_weights = self.earlier_weights if self.weights is None else None

        def start_labelled() -> Callable[[Any, Any, Any, Place], _Counted[Total]]:
            task = start()

            def run(table: Any, y: Any, weights: Any, place: Place) -> _Counted[Total]:
                rows = LabelledTable.of(table, y, weights, n_jobs, groups, unlabelled, classes)
                if unnamed_weights and unnamed_weights in (rows.table.names or ()):
                    raise DataError(
                        f"The model learned with the weights in column {unnamed_weights!r}. "
                        "Name that column again with --weights (in Python, sample_weight) or, to "
                        "count each of these rows once, drop it."
                    )
                rows = replace(
                    rows.respelled(spellings),
                    partition=place.partition,
                    first=starts.get(place.partition, 0) + place.row,
                )
                return _Counted(task(rows if only is None else rows.among(only)), rows.n_unlabelled)

            return run

        total = self.source.add_up(start_labelled, self.y, self.weights)
        if total.n_unlabelled and unlabelled is Unlabelled.UNEXPECTED and not self.quiet:
            notify(
                f"Left out {counted(total.n_unlabelled, 'row')} with a blank in the target column "
                f"{self.y!r}."
            )
        return total.value
