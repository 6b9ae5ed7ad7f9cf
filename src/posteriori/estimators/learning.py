"""From any source of rows to a summary, in one pass where the first rows reveal the kinds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import Any, Protocol, TypeVar

import numpy as np

from posteriori.arrays import Ints
from posteriori.data import notices
from posteriori.data.batch import LabelledBatch
from posteriori.data.documents import Documents
from posteriori.data.encoding import encode, locate
from posteriori.data.examples import Examples, LabelledTable
from posteriori.data.kinds import Kind, Reading
from posteriori.data.labels import check_classes
from posteriori.data.profile import Profile
from posteriori.data.schema import Column, Schema, refuse_too_many_columns
from posteriori.data.table import Table
from posteriori.errors import DataError, listing, notify
from posteriori.estimators.dataset import Dataset
from posteriori.files.spec import ColumnSpec
from posteriori.kernels import threads
from posteriori.stats.sample import Sample, draw
from posteriori.stats.statistic import Statistic
from posteriori.stats.summary import Summary

Result = TypeVar("Result")


@dataclass(frozen=True)
class _Lesson:
    """What some rows teach under the kinds that were guessed from them."""

    base: Schema  # the columns, with the kinds that were known before these rows
    undecided: Ints
    profile: Profile  # of the undecided columns
    summary: Summary | None  # None if parts of the rows were guessed to be of different kinds
    extra: frozenset[str]
    notes: Any  # which add up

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
        return replace(
            self,
            profile=self.profile + other.profile,
            summary=summary,
            notes=self.notes + other.notes,
        )


class Hooks(Protocol):
    """What `BayesClassifier` documents, and a model supplies."""

    @property
    def _reading(self) -> Reading: ...
    def _given(self, schema: Schema, label: str | None) -> Schema: ...
    def _sample_size(self, schema: Schema) -> int: ...
    def _chooses(self, schema: Schema) -> bool: ...
    def _choose(self, summary: Summary, label: str | None) -> Schema | None: ...
    def _size(self, schema: Schema, n_rows: int) -> int: ...
    def _row_cells(self, schema: Schema) -> int: ...
    def _gather(self, batch: LabelledBatch) -> Mapping[str, Statistic]: ...


@dataclass(frozen=True)
class Learner:
    """All that a worker needs to summarise its rows for one model."""

    hooks: Hooks
    kinds: Mapping[Column, Any]
    known: Schema | None
    n_jobs: int | None
    label: str | None = None  # what the labels are called, if anything
    may_sample: bool = True
    note: Callable[[LabelledTable], Any] | None = None  # in a survey, which gathers nothing

    @property
    def model(self) -> str:
        return type(self.hooks).__name__

    @property
    def reading(self) -> Reading:
        return self.hooks._reading

    def learn(self, data: Dataset) -> Summary:
        """Kinds come from `known`, then from `kinds`, then from the values of all rows.

        Rows are gathered under the kinds of the first ones, while the evidence of all is added up.
        Only if that says otherwise is the source read again, and once more after each choice that
        the model makes from what it has gathered.
        """
        data, lesson, summary = self._settle(data)
        while not summary.is_empty and (chosen := self.hooks._choose(summary, self.label)):
            if data.expects_more:
                notices.report_early_choice(summary.schema, chosen, summary.n_rows)
            summary = replace(self, known=chosen, may_sample=False)._again(data)
        self._report(lesson, summary.schema)
        return summary

    def choose(self, data: Dataset) -> Schema:
        """What `learn` would fix, without its last pass. Kinds must be known."""
        learner, data = self, self.reading_of(data)
        while chosen := self.hooks._choose(learner._again(data), self.label):
            learner = replace(self, known=chosen, may_sample=False)
            if not self.hooks._chooses(chosen):
                break
        assert learner.known
        return learner.known

    def survey(self, data: Dataset, note: Callable[[LabelledTable], Any]) -> tuple[Summary, Any]:
        """A summary without rows, in the schema of all of them, and the sum of the notes."""
        _, lesson, summary = replace(self, note=note)._settle(data)
        self._report(lesson, summary.schema)
        return summary, lesson.notes

    def learn_each(self, data: Dataset, subsets: Sequence[Ints]) -> list[Summary]:
        """`learn` for each of some sets of rows, in the passes of one. Kinds must be known."""
        data, n_jobs = self.reading_of(data), data.source.threads(self.n_jobs)
        target, done = data.y if isinstance(data.y, str) else None, {}
        learners = dict.fromkeys(range(len(subsets)), replace(self, n_jobs=n_jobs))
        while learners:
            work = [(learner, subsets[i]) for i, learner in learners.items()]
            found = data.fold(lambda work=work: partial(_teach_each, work, target), n_jobs)  # type: ignore[misc]
            for j, i in enumerate(list(learners)):
                done[i] = summary = found.summaries[j]
                if not summary.is_empty and (chosen := self.hooks._choose(summary, self.label)):
                    learners[i] = replace(learners[i], known=chosen, may_sample=False)
                else:
                    del learners[i]
        return list(done.values())

    def map_batches(
        self, data: Dataset, task: Callable[[LabelledBatch], Result], most_cells: int | None = None
    ) -> list[Result]:
        """The task's result for each batch, in the known schema. By default each is a table."""
        run = partial(self._map_table, task, most_cells, data.source.threads(self.n_jobs))
        return self.reading_of(data).fold(lambda: run, self.n_jobs)

    def _map_table(
        self,
        task: Callable[[LabelledBatch], Result],
        most_cells: int | None,
        n_jobs: int | None,
        rows: LabelledTable,
    ) -> list[Result]:
        assert self.known
        encoded = encode(rows.table, self.known, self.reading, self.model, self.n_jobs)
        labels = np.searchsorted(self.known.classes, rows.labels.classes).astype(np.int32)
        examples = Examples(encoded, labels[rows.labels.codes], rows.weights)

        def run(chunk: slice) -> Result:
            batch = examples.batch(chunk)
            batch.check()
            return task(batch)

        most_rows = most_cells // max(encoded.cells_in_a_row, 1) if most_cells else encoded.n_rows
        return list(threads.run(run, threads.cut(encoded.n_rows, most_rows), n_jobs))

    def reading_of(self, data: Dataset) -> Dataset:
        return data.expecting(
            lambda: ColumnSpec.of(self.known, self.kinds, self.reading, data.y, data.weights)
        )

    def _settle(self, data: Dataset) -> tuple[Dataset, _Lesson, Summary]:
        if self.known and isinstance(data.y, str) and data.y in (self.known.names or ()):
            raise DataError(
                f"Column {data.y!r} is one of the model's inputs, so it is not its target."
            )
        data = self.reading_of(data)
        lesson = self._pass(data)
        summary = lesson.summary
        if not (summary and data.source.is_whole):
            kinds = self._decide(lesson.base, lesson.undecided, lesson.profile)
            if summary is None or summary.schema.kinds != kinds:
                summary = replace(self, known=replace(lesson.base, kinds=kinds))._again(data)
        if not self.known and not data.expects_more:
            check_classes(summary.schema.classes, lesson.profile.n_rows, self.label)
        return data, lesson, summary

    def _again(self, data: Dataset) -> Summary:
        summary = self._pass(replace(data, quiet=True)).summary
        assert summary is not None
        return summary

    def _pass(self, data: Dataset) -> _Lesson:
        learner = replace(self, n_jobs=data.source.threads(self.n_jobs))
        teach = partial(
            learner._teach, data.y if isinstance(data.y, str) else None, data.source.is_whole
        )
        return data.fold(lambda: partial(teach, []), learner.n_jobs)

    def _teach(
        self,
        target: str | None,
        is_whole: bool,
        guesses: list[tuple[Kind, ...]],
        rows: LabelledTable,
    ) -> _Lesson:
        """`guesses` holds what any tables before this one suggested, and is updated."""
        table = rows.table
        base = self.known or self.hooks._given(
            _first_schema(table, self.kinds, self.model, self.reading), self.label
        )
        places = self._places(table, base)
        undecided = base.positions("blank")
        undecided = undecided[places[undecided] >= 0]
        profile = Profile.of(table, rows.everything, places[undecided], is_whole)
        kinds = self._decide(base, undecided, profile)
        if guesses:
            kinds = tuple(
                new if old == "blank" else old for old, new in zip(guesses[0], kinds, strict=False)
            )
        guesses[:] = [kinds]

        summary = self._summarise(rows, replace(base, kinds=kinds), target, places)
        extra = (
            frozenset(table.names or ()) - {*base.names, base.target} if base.names else frozenset()
        )
        return _Lesson(
            base, undecided, profile, summary, extra, self.note(rows) if self.note else 0
        )

    def _places(self, table: Table, schema: Schema) -> Ints:
        places = locate(table, schema, self.model)
        return np.arange(table.width) if places is None else places

    def _summarise(
        self, rows: LabelledTable, base: Schema, target: str | None, places: Ints
    ) -> Summary:
        n_rows = rows.table.n_rows
        schema = replace(base, levels=(), classes=np.empty(0), declared=(), target=target)
        if self.note:
            batch = rows.encode(schema, places, self.reading, self.n_jobs).batch(slice(0, 0))
            return Summary.of(batch, lambda batch: {})
        if self.may_sample and n_rows and (most := self.hooks._sample_size(schema)):
            drawn, keys = draw(rows.labels.codes, most)
            rows = rows.take(drawn) if n_rows > most else rows
            examples = rows.encode(schema, places, self.reading, self.n_jobs)
            batch = examples.batch(slice(0, len(keys)))
            batch.check()
            return Summary.of(batch, lambda batch: {"drawn": Sample(batch, keys, most)})
        examples = rows.encode(schema, places, self.reading, self.n_jobs)
        size = self.hooks._size(examples.rows.schema, n_rows)
        return Summary.gather(
            examples, self.hooks._gather, size, self.hooks._row_cells(schema), self.n_jobs
        )

    def _decide(self, base: Schema, undecided: Ints, profile: Profile) -> tuple[Kind, ...]:
        if not len(undecided):
            return base.kinds
        identifiers = base.names is not None and len(base.names) > 1
        inferred = profile.kinds(self.reading, identifiers, base.columns, undecided)
        if len(undecided) == len(base.kinds):
            return inferred
        kinds = np.array(base.kinds, object)
        kinds[undecided] = inferred
        return tuple(kinds.tolist())

    def _report(self, lesson: _Lesson, schema: Schema) -> None:
        if lesson.extra:
            notify(
                f"Left out the column {listing(sorted(lesson.extra))}, which the first fit lacked."
            )
        for position in schema.positions("identifier", "text"):
            is_new = not self.known or position in lesson.undecided
            if is_new and not (schema.kinds[position] == "text" and self.reading.text):
                notices.report_left_out(schema, position)
        notices.report_spellings(schema, self.known)
        if not self.known:
            notices.report_near_keys(schema, lesson.profile.n_rows, self.kinds)
        if not self.known and self.reading.text:
            notices.report_sentences(schema, self.kinds)


@dataclass(frozen=True)
class _Each:
    summaries: list[Summary]

    def __add__(self, other: "_Each") -> "_Each":
        return _Each(list(map(add, self.summaries, other.summaries)))


def _teach_each(work: list[tuple[Learner, Ints]], target: str | None, rows: LabelledTable) -> _Each:
    summaries = []
    for learner, subset in work:
        assert learner.known
        places = learner._places(rows.table, learner.known)
        summaries.append(learner._summarise(rows.among(subset), learner.known, target, places))
    return _Each(summaries)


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
    blank: Kind = "blank"
    schema = Schema(table.names, (blank,) * table.width, (), np.empty(0))
    if not kinds:
        return schema
    given = list(schema.kinds)
    for key, kind in kinds.items():
        given[schema.position(key, "kinds")] = kind
    return replace(schema, kinds=tuple(given))
