"""The first reading of some rows, which settles the kinds of their columns on the way.

Kinds come from the known schema, then from the option `kinds`, then from the values of all rows.
Rows are collected under the kinds that the first ones suggest, while the evidence of all is added
up. Only if that says otherwise is the source read again.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from posteriori.arrays import Ints
from posteriori.data import notices
from posteriori.data.documents import Documents
from posteriori.data.encoding import column_positions
from posteriori.data.examples import LabelledTable
from posteriori.data.kinds import Kind, Reading
from posteriori.data.labels import check_classes
from posteriori.data.profile import Profile
from posteriori.data.schema import Column, Schema, refuse_too_many_columns
from posteriori.data.table import Table
from posteriori.errors import DataError, listing, notify
from posteriori.learning.dataset import Dataset
from posteriori.learning.recipe import Recipe
from posteriori.stats.summary import Summary

Collect: TypeAlias = Callable[[Schema, LabelledTable], Summary]
SideTask: TypeAlias = Callable[[LabelledTable], Any]  # whose results add up


@dataclass(frozen=True)
class _Findings:
    """What some rows show, and their summary under the kinds that were guessed from them."""

    schema: Schema  # with the kinds that were known before these rows
    undecided: Ints  # the positions of the other columns
    profile: Profile  # of those
    summary: Summary | None  # None if parts of the rows were guessed to be of different kinds
    new_columns: frozenset[str]  # which the known schema lacks
    side_total: Any

    def __add__(self, other: "_Findings") -> "_Findings":
        if self.schema.columns != other.schema.columns or len(self.undecided) != len(
            other.undecided
        ):
            raise DataError(
                "The parts of the table have different columns. Give them all the same."
            )
        summary = None
        if self.summary and other.summary and _were_read_alike(self.summary, other.summary):
            summary = self.summary + other.summary
        profile, side_total = self.profile + other.profile, self.side_total + other.side_total
        return replace(self, profile=profile, summary=summary, side_total=side_total)


def _were_read_alike(ours: Summary, theirs: Summary) -> bool:
    kinds = set(zip(ours.schema.kinds, theirs.schema.kinds, strict=True))
    part_names = {frozenset(summary.parts) for summary in (ours, theirs) if summary.n_rows}
    return len(part_names) < 2 and all(a == b or "blank" in (a, b) for a, b in kinds)


@dataclass(frozen=True)
class _Task:
    """What is done with each table. It goes to the workers, so it holds no source."""

    recipe: Recipe
    known: Schema | None
    kinds: Mapping[Column, Any]
    collect: Collect
    side_task: SideTask | None
    target: str | None
    label_name: str | None
    is_whole: bool  # there is only one table

    def __call__(self, guesses: list[tuple[Kind, ...]], rows: LabelledTable) -> _Findings:
        """`guesses` holds the kinds that any tables before this one suggested, and is updated."""
        table = rows.table
        schema = self.known or self._first_schema(table)
        places = column_positions(table, schema, self.recipe.unwrapped.name)
        undecided = schema.positions("blank")
        undecided = undecided[places[undecided] >= 0]
        profile = Profile.of(table, rows.full_table, places[undecided], self.is_whole)
        kinds = _infer_kinds(schema, undecided, profile, self.recipe.reading)
        if guesses:
            pairs = zip(guesses[0], kinds, strict=False)
            kinds = tuple(new if old == "blank" else old for old, new in pairs)
        guesses[:] = [kinds]

        guessed = replace(schema, kinds=kinds, target=self.target, label_name=self.label_name)
        summary, new_columns = self.collect(guessed, rows), frozenset[str]()
        if schema.names:
            new_columns = frozenset(table.names or ()) - {*schema.names, schema.target}
        side_total = self.side_task(rows) if self.side_task else 0
        return _Findings(schema, undecided, profile, summary, new_columns, side_total)

    def _first_schema(self, table: Table) -> Schema:
        schema = _columns_of(table, self.kinds, self.recipe.unwrapped.name, self.recipe.reading)
        schema = replace(schema, label_name=self.label_name)
        return replace(schema, plan=self.recipe.given_plan(schema))

    def run(self, data: Dataset) -> _Findings:
        return data.add_up(lambda: partial(self, []), data.source.threads(self.recipe.n_jobs))


@dataclass(frozen=True)
class FirstPass:
    data: Dataset  # as further passes are to read it
    summary: Summary  # under the settled kinds
    task: _Task
    findings: _Findings

    @classmethod
    def over(
        cls,
        data: Dataset,
        recipe: Recipe,
        known: Schema | None,
        collect: Collect,
        side_task: SideTask | None = None,
    ) -> "FirstPass":
        """Adds up `collect` over the tables, and also any `side_task`."""
        if known and data.target in (known.names or ()):
            raise DataError(
                f"Column {data.y!r} is one of the model's inputs, so it is not its target."
            )
        groups = {data.groups: "ignore"} if isinstance(data.groups, str) else {}
        kinds = {**data.source.kinds, **groups, **(recipe.kinds or {})}
        data, is_whole = data.read_as(known, kinds, recipe.reading), data.source.is_whole
        task = _Task(
            recipe, known, kinds, collect, side_task, data.target, data.label_name, is_whole
        )
        findings = task.run(data)
        summary, profile = findings.summary, findings.profile
        if not (summary and is_whole):
            settled = _infer_kinds(findings.schema, findings.undecided, profile, recipe.reading)
            if summary is None or summary.schema.kinds != settled:
                again = replace(task, known=replace(findings.schema, kinds=settled), side_task=None)
                summary = again.run(replace(data, quiet=True)).summary
                assert summary
        if not known and not data.expects_more:
            check_classes(summary.schema.classes, profile.n_rows, data.label_name)
        return cls(data, summary, task, findings)

    def report(self, schema: Schema) -> None:
        """Tells the user about the columns, given a schema with the levels of all rows."""
        known, given_kinds, findings = self.task.known, self.task.kinds, self.findings
        reads_text = self.task.recipe.reading.text
        if findings.new_columns:
            columns = listing(sorted(findings.new_columns))
            notify(f"Left out the column {columns}, which the first fit lacked.")
        for position in schema.positions("identifier", "text"):
            is_new = not known or position in findings.undecided
            if is_new and not (schema.kinds[position] == "text" and reads_text):
                notices.report_left_out(schema, position)
        notices.report_spellings(schema, known)
        if not known:
            notices.report_near_keys(schema, findings.profile.n_rows, given_kinds)
        if not known and reads_text:
            notices.report_sentences(schema, given_kinds)


def read_schema(
    recipe: Recipe, data: Dataset, known: Schema | None = None, side_task: SideTask | None = None
) -> tuple[Schema, Any]:
    """A first pass that gathers nothing: the schema of all the rows, and the side task's total."""
    collect = partial(_without_statistics, recipe, data.source.threads(recipe.n_jobs))
    first = FirstPass.over(data, recipe, known, collect, side_task)
    first.report(first.summary.schema)
    return first.summary.schema, first.findings.side_total


def _without_statistics(
    recipe: Recipe, n_jobs: int | None, schema: Schema, rows: LabelledTable
) -> Summary:
    examples = rows.encode(schema.without_values(), recipe.reading, recipe.unwrapped.name, n_jobs)
    return Summary.of(examples.batch(slice(0, 0)), lambda batch: {})


def _infer_kinds(
    schema: Schema, undecided: Ints, profile: Profile, reading: Reading
) -> tuple[Kind, ...]:
    if not len(undecided):
        return schema.kinds
    may_have_identifiers = schema.names is not None and len(schema.names) > 1
    inferred = profile.kinds(reading, may_have_identifiers, schema.columns, undecided)
    if len(undecided) == len(schema.kinds):
        return inferred
    kinds = np.array(schema.kinds, object)
    kinds[undecided] = inferred
    return tuple(kinds.tolist())


def _columns_of(table: Table, kinds: Mapping[Column, Kind], model: str, reading: Reading) -> Schema:
    """With the kinds that were given, and the others undecided."""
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
