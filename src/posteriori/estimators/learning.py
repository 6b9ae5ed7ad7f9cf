"""From any source of rows to a summary, in one pass where the first rows reveal the kinds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, Protocol

import numpy as np

from posteriori.arrays import Ints
from posteriori.data import notices
from posteriori.data.batch import LabelledBatch
from posteriori.data.documents import Documents
from posteriori.data.encoding import locate
from posteriori.data.examples import Labelled
from posteriori.data.kinds import Kind, Reading, positions
from posteriori.data.profile import Profile
from posteriori.data.schema import Column, Schema, refuse_too_many_columns
from posteriori.data.table import Table
from posteriori.errors import DataError, counted, listing, notify
from posteriori.files.wants import Wants
from posteriori.sources.source import Source, Total
from posteriori.stats.drawn import Drawn, draw
from posteriori.stats.statistic import Statistic
from posteriori.stats.summary import Summary


@dataclass(frozen=True)
class _Tally(Generic[Total]):
    value: Total
    n_unlabelled: int

    def __add__(self, other: "_Tally[Total]") -> "_Tally[Total]":
        return _Tally(self.value + other.value, self.n_unlabelled + other.n_unlabelled)


def fold_labelled(
    source: Source,
    y: Any,
    weights: Any,
    start: Callable[[], Callable[[Labelled], Total]],
    n_jobs: int | None,
    *,
    quiet: bool = False,
) -> Total:
    """Adds up a task over the source's labelled rows, and reports those that have no label."""
    if y is None:
        raise DataError(
            "This requires y to be passed, but the target y is None. Give the labels, or the name "
            "of their column."
        )

    def start_labelled() -> Callable[[Any, Any, Any], _Tally[Total]]:
        task = start()

        def run(table: Any, y: Any, weights: Any) -> _Tally[Total]:
            rows = Labelled.of(table, y, weights, n_jobs)
            return _Tally(task(rows), rows.n_unlabelled)

        return run

    tally = source.fold(start_labelled, y, weights)
    if tally.n_unlabelled and not quiet:
        notify(
            f"Left out {counted(tally.n_unlabelled, 'row')} with a blank in the target column "
            f"{y!r}."
        )
    return tally.value


@dataclass(frozen=True)
class _Lesson:
    """What some rows teach under the kinds that were guessed from them."""

    base: Schema  # the columns, with the kinds that were known before these rows
    undecided: Ints
    profile: Profile  # of the undecided columns
    summary: Summary | None  # None if parts of the rows were guessed to be of different kinds
    extra: frozenset[str]

    def __add__(self, other: "_Lesson") -> "_Lesson":
        if self.base.columns != other.base.columns or len(self.undecided) != len(other.undecided):
            raise DataError(
                "The parts of the table have different columns. Give them all the same."
            )
        summary = None
        if self.summary and other.summary:
            pairs = set(zip(self.summary.schema.kinds, other.summary.schema.kinds, strict=True))
            parts = {frozenset(own.parts) for own in (self.summary, other.summary) if own.n_rows}
            if len(parts) < 2 and all(a == b or "blank" in (a, b) for a, b in pairs):
                summary = self.summary + other.summary
        return replace(self, profile=self.profile + other.profile, summary=summary)


class Hooks(Protocol):
    """What `BayesClassifier` documents, and a model supplies."""

    @property
    def _reading(self) -> Reading: ...
    def _given(self, schema: Schema, label: str | None) -> Schema: ...
    def _sample_size(self, schema: Schema) -> int: ...
    def _choose(self, summary: Summary, label: str | None) -> Schema | None: ...
    def _size(self, schema: Schema, n_rows: int) -> int: ...
    def _gather(self, batch: LabelledBatch) -> Mapping[str, Statistic]: ...


@dataclass(frozen=True)
class Learner:
    """All that a worker needs to summarise its rows for one model."""

    hooks: Hooks
    kinds: Mapping[Column, Any]
    known: Schema | None
    n_jobs: int | None
    label: str | None = None  # what the labels are called, if anything
    expects_more: bool = False  # rows, in later calls
    may_sample: bool = True

    @property
    def model(self) -> str:
        return type(self.hooks).__name__

    @property
    def reading(self) -> Reading:
        return self.hooks._reading

    def learn(self, source: Source, y: Any, weights: Any) -> Summary:
        """Kinds come from `known`, then from `kinds`, then from the values of all rows.

        Rows are gathered under the kinds of the first ones, while the evidence of all is added up.
        Only if that says otherwise is the source read again, and once more after each choice that
        the model makes from what it has gathered.
        """
        target = y if isinstance(y, str) else None
        if self.known and target in (self.known.names or ()):
            raise DataError(
                f"Column {target!r} is one of the model's inputs, so it is not its target."
            )
        source = source.expecting(
            lambda: Wants.of(self.known, self.kinds, self.reading, y, weights)
        )
        lesson = self._pass(source, y, weights, quiet=False)
        kinds = self._decide(lesson.base, lesson.undecided, lesson.profile)
        summary = lesson.summary
        if summary is None or summary.schema.kinds != kinds:
            settled = replace(self, known=replace(lesson.base, kinds=kinds))
            summary = settled._pass(source, y, weights, quiet=True).summary
            assert summary is not None
        while not summary.is_empty and (chosen := self.hooks._choose(summary, self.label)):
            if self.expects_more:
                notices.report_early_choice(summary.schema, chosen, summary.n_rows)
            settled = replace(self, known=chosen, may_sample=False)
            summary = settled._pass(source, y, weights, quiet=True).summary
            assert summary is not None
        self._report(lesson, summary.schema)
        return replace(summary, schema=replace(summary.schema, target=target))

    def _pass(self, source: Source, y: Any, weights: Any, quiet: bool) -> _Lesson:
        learner = replace(self, n_jobs=source.threads(self.n_jobs))
        teach = partial(learner._teach, y if isinstance(y, str) else None, source.is_whole)
        return fold_labelled(
            source, y, weights, lambda: partial(teach, []), learner.n_jobs, quiet=quiet
        )

    def _teach(
        self, target: str | None, is_whole: bool, guess: list[Kind], rows: Labelled
    ) -> _Lesson:
        """`guess` holds the kinds that the tables before this one suggested, and is filled in."""
        table = rows.table
        base = self.known or self.hooks._given(
            _first_schema(table, self.kinds, self.model, self.reading), self.label
        )
        places = locate(table, base, self.model)
        places = np.arange(table.width) if places is None else places
        undecided = positions(base.kinds, "blank")
        undecided = undecided[places[undecided] >= 0]
        profile = Profile.of(table, rows.everything, places[undecided], is_whole)
        kinds = self._decide(base, undecided, profile)
        guess[:] = [
            new if old == "blank" else old for old, new in zip(guess, kinds, strict=False)
        ] or kinds

        schema = Schema(
            base.names, tuple(guess), (), np.empty(0), (), target, base.edges, base.design
        )
        summary = self._summarise(rows, schema, places)
        extra = (
            frozenset(table.names or ()) - {*base.names, base.target} if base.names else frozenset()
        )
        return _Lesson(base, undecided, profile, summary, extra)

    def _summarise(self, rows: Labelled, schema: Schema, places: Ints) -> Summary:
        n_rows = rows.table.n_rows
        if self.may_sample and n_rows and (most := self.hooks._sample_size(schema)):
            drawn, keys = draw(rows.labels.codes, most)
            rows = rows.take(drawn) if n_rows > most else rows
            batch = rows.encode(schema, places, self.reading, self.n_jobs).batch(
                slice(0, len(keys))
            )
            batch.check()
            return Summary.of(batch, lambda batch: {"drawn": Drawn(batch, keys, most)})
        examples = rows.encode(schema, places, self.reading, self.n_jobs)
        size = self.hooks._size(examples.rows.schema, n_rows)
        return Summary.gather(examples, self.hooks._gather, size, self.n_jobs)

    def _decide(self, base: Schema, undecided: Ints, profile: Profile) -> tuple[Kind, ...]:
        if not len(undecided):
            return base.kinds
        identifiers = base.names is not None and len(base.names) > 1
        inferred = profile.kinds(self.reading, identifiers, base.columns, undecided)
        if len(undecided) == len(base.kinds):
            return tuple(inferred.tolist())
        kinds = np.array(base.kinds, object)
        kinds[undecided] = inferred
        return tuple(kinds.tolist())

    def _report(self, lesson: _Lesson, schema: Schema) -> None:
        if lesson.extra:
            notify(
                f"Left out the column {listing(sorted(lesson.extra))}, which the first fit lacked."
            )
        for position in positions(schema.kinds, "identifier", "text"):
            is_new = not self.known or position in lesson.undecided
            if is_new and not (schema.kinds[position] == "text" and self.reading.text):
                notices.report_left_out(schema, position)
        notices.report_spellings(schema, self.known)
        if not self.known and self.reading.text:
            notices.report_sentences(schema, self.kinds)


def _first_schema(
    table: Table, kinds: Mapping[Column, Kind], model: str, reading: Reading
) -> Schema:
    if isinstance(table, Documents):
        if not reading.text:
            raise DataError(
                f"X is a list of documents, which {model} cannot use. Use MultinomialNB."
            )
        return Schema(None if table.title is None else (table.title,), ("text",), (), np.empty(0))
    if not table.width:
        raise DataError(
            f"X has 0 feature(s) (shape=({table.n_rows}, 0)) while a minimum of 1 is required by "
            f"{model}."
        )
    refuse_too_many_columns(table.width)
    given: list[Kind] = ["blank"] * table.width
    schema = Schema(table.names, tuple(given), (), np.empty(0))
    for key, kind in kinds.items():
        given[schema.position(key, "kinds")] = kind
    return replace(schema, kinds=tuple(given))
