"""The first reading of some rows, which settles what their columns mean on the way.

That comes from the known schema, then from the options `kinds` and `blanks`, then from the values
of all rows. Each table is collected by the best guess so far, while the evidence of all is added
up. Only if that says otherwise is the source read again.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from posteriori.arrays import Ints
from posteriori.data import notices
from posteriori.data.batch_table import BatchTable
from posteriori.data.documents import Documents
from posteriori.data.encoding import column_positions
from posteriori.data.examples import LabelledTable, Unlabelled
from posteriori.data.kinds import InputSpec, Kind
from posteriori.data.labels import check_classes
from posteriori.data.meaning import USUAL, Meaning
from posteriori.data.placeholders import Extremes, may_hold_placeholders
from posteriori.data.profile import Profile, ProfileScope
from posteriori.data.schema import Column, Schema, refuse_too_many_columns
from posteriori.data.schema_inference import InferenceRequest, SchemaInference
from posteriori.data.table import ArrayTable, Table
from posteriori.errors import DataError, listing, notify
from posteriori.learning.dataset import Dataset
from posteriori.learning.recipe import Blanks, Recipe
from posteriori.stats.extremes import extremes
from posteriori.stats.summary import Summary

Collect: TypeAlias = Callable[[Schema, LabelledTable], Summary]
SideTask: TypeAlias = Callable[[LabelledTable], Any]  # whose results add up


@dataclass(frozen=True)
class _Collected:
    """The summary of some rows, and the total of the side task."""

    summary: Summary
    side_total: Any

    def __add__(self, other: "_Collected") -> "_Collected":
        return _Collected(self.summary + other.summary, self.side_total + other.side_total)


@dataclass(frozen=True)
class _Findings:
    """What some rows show, and what was collected under the guesses that were made from them."""

    request: InferenceRequest
    profile: Profile
    collected: _Collected | None  # None if parts of the rows were read in different ways
    new_columns: frozenset[str]  # which the known schema lacks
    has_unlabelled: bool = False
    inferred: SchemaInference | None = None  # as long as these are the rows of one table

    def __add__(self, other: "_Findings") -> "_Findings":
        _require_same_columns(self.request, other.request)
        ours, theirs, collected = self.collected, other.collected, None
        if ours and theirs and not (self.profile.labels and other.profile.labels):
            summary = (ours if self.profile.labels else theirs).summary  # the other has no rows
            collected = _Collected(summary, ours.side_total + theirs.side_total)
        elif ours and theirs and _can_be_added(ours.summary, theirs.summary):
            collected = ours + theirs
        has_unlabelled = self.has_unlabelled or other.has_unlabelled
        return _Findings(
            self.request, self.profile + other.profile, collected, self.new_columns, has_unlabelled
        )


def _require_same_columns(ours: InferenceRequest, theirs: InferenceRequest) -> None:
    if ours.schema.columns != theirs.schema.columns or len(ours.positions) != len(theirs.positions):
        raise DataError("The parts of the table have different columns. Give them all the same.")


def _can_be_added(ours: Summary, theirs: Summary) -> bool:
    part_names = {frozenset(summary.parts) for summary in (ours, theirs) if summary.n_rows}
    return len(part_names) < 2 and _read_alike(ours.schema, theirs.schema)


def _read_alike(used: Schema, schema: Schema) -> bool:
    """Whether rows that were read under one would give the same under the other.

    A column that is blank in either says nothing against the other, but for its indicator.
    """
    if not _have_same_kinds(used, schema):
        pairs = set(zip(used.kinds, schema.kinds, strict=True))
        if not all(ours == theirs or "blank" in (ours, theirs) for ours, theirs in pairs):
            return False
    filled = [
        column
        for column in {*used.meanings, *schema.meanings, *used.conventions.ways}
        if "blank" not in (used.kind_of(column), schema.kind_of(column))
    ]
    return (
        used.blank_indicators == schema.blank_indicators
        and used.label_meaning == schema.label_meaning
        and all(used.meaning(column) == schema.meaning(column) for column in filled)
        and all(
            way == schema.conventions.ways.get(column, way)
            for column, way in used.conventions.ways.items()
        )
    )


def _have_same_kinds(ours: Schema, theirs: Schema) -> bool:
    """Mostly they share one tuple, which may be too long to compare quickly."""
    return ours.kinds is theirs.kinds or ours.kinds == theirs.kinds


def _vouches(summary: Summary, request: InferenceRequest, skimmed: Extremes) -> bool:
    """Whether the rows that a skim passed over can hold no placeholder that matters.

    A model reads a table in memory as fast as a search would. But its moments bound the values.
    """
    schema, input_spec = summary.schema, request.input_spec
    if input_spec.counts or input_spec.bins:
        return True
    if not (are_numeric := np.isin(request.positions, schema.numbers)).any():
        return True
    if (known_ends := extremes(summary)) is None:
        return False
    intervals = np.full((2, 2, len(are_numeric)), np.nan)
    places = np.searchsorted(schema.numbers, request.positions[are_numeric])
    intervals[..., are_numeric] = np.array(known_ends)[..., places]
    starts, ends = intervals
    are_dates = np.isin(request.positions, schema.positions("date"))
    are_apart = skimmed.are_apart(starts) | skimmed.are_apart(ends)
    return not (may_hold_placeholders(starts, ends, are_dates) & are_apart).any()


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
    is_update: bool
    named_labels: frozenset[Any]  # by the user, and so spelled as they are meant
    n_jobs: int | None

    def explore(self, earlier: list[_Findings], rows: LabelledTable) -> _Findings:
        """`earlier` holds the findings of any tables before this one, and is updated."""
        table = rows.table
        schema = self.known or self._first_schema(table)
        columns = column_positions(table, schema, self.recipe.unwrapped.name)
        request = self._request(table, schema, columns)
        scope = ProfileScope(
            columns[request.positions], request.known_kinds, request.has_keys, self.is_whole
        )
        may_skim = self.is_whole and not self.side_task
        profile = so_far = Profile.of(rows, scope, may_skim, self.n_jobs)
        if earlier:
            _require_same_columns(earlier[0].request, request)
            so_far = earlier[0].profile + profile
        earlier[:] = [_Findings(request, so_far, None, frozenset())]
        inferred = SchemaInference(request, so_far, is_final=self.is_whole)
        new_columns = frozenset[str]()
        if names := schema.names:
            new_columns = frozenset(table.names or ()) - {*names, schema.target}
        collected = self.collect_under(inferred.schema, rows)
        findings = _Findings(request, profile, collected, new_columns, rows.n_unlabelled > 0)
        if profile.is_skimmed and not _vouches(collected.summary, request, profile.extremes):
            return replace(findings, profile=Profile.of(rows, scope, False, self.n_jobs))
        return replace(findings, inferred=inferred)

    def collect_under(self, schema: Schema, rows: LabelledTable) -> _Collected:
        rows = rows.respelled(schema.label_meaning.spellings)
        schema = replace(schema, target=self.target, label_name=self.label_name)
        if not self.known and (plan := self.recipe.given_plan(schema)) is not schema.plan:
            schema = replace(schema, plan=plan)
        return _Collected(self.collect(schema, rows), self.side_task(rows) if self.side_task else 0)

    def _request(self, table: Table, schema: Schema, columns: Ints) -> InferenceRequest:
        given = [schema.position(key, "kinds") for key in self.kinds if schema.has_column(key)]
        special = self.recipe.special_values.items()
        return InferenceRequest.of(
            schema,
            self.recipe.input_spec,
            given,
            columns,
            self.named_labels,
            {schema.position(key, "special"): values for key, values in special},
            is_first=not self.known,
            is_update=self.is_update,
            is_frame=not isinstance(table, ArrayTable),
        )

    def _first_schema(self, table: Table) -> Schema:
        recipe = self.recipe
        kinds, target = dict(self.kinds), self.label_name or "y"
        if kinds.get(target) == "category" and target not in (table.names or ()):
            del kinds[target]  # it asks for the labels exactly as they are
        schema = _columns_of(table, kinds, recipe.unwrapped.name, recipe.input_spec)
        # Rows that were held in memory keep what was decided when they were first read.
        held = table.batch.schema.meanings if isinstance(table, BatchTable) else {}
        meanings = {**dict.fromkeys(schema.category_names, Meaning(is_exact=True)), **held}
        return replace(
            schema,
            label_name=self.label_name,
            meanings=_with_indicators(schema, meanings, recipe.blanks),
            label_meaning=Meaning(is_exact=len(kinds) < len(self.kinds)),
        )


@dataclass(frozen=True)
class FirstPass:
    data: Dataset  # as further passes are to read it
    summary: Summary  # under the settled schema
    side_total: Any
    task: _Task
    findings: _Findings
    inferred: SchemaInference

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
        data, is_whole = data.read_as(known, kinds, recipe.input_spec), data.source.is_whole
        task = _Task(
            recipe,
            known,
            kinds,
            collect,
            side_task,
            data.target,
            data.label_name,
            is_whole,
            is_update=data.expects_more,
            named_labels=frozenset([*data.declared, *recipe.named_labels]),
            n_jobs=data.source.threads(recipe.n_jobs),
        )
        findings = data.add_up(lambda: partial(task.explore, []), task.n_jobs)
        inferred, collected = findings.inferred, findings.collected
        if not (inferred and is_whole):
            inferred = SchemaInference(findings.request, findings.profile, is_final=True)
        settled = inferred.schema
        data = data.settled_as(settled)
        if not collected or not _is_settled(collected.summary, settled):
            again = partial(task.collect_under, settled)
            collected = replace(data, quiet=True).add_up(lambda: again, task.n_jobs)
        summary = collected.summary
        conventions = settled.conventions.unite(inferred.file_conventions)
        if conventions != summary.schema.conventions:
            summary = replace(summary, schema=replace(summary.schema, conventions=conventions))
        if not known and not data.expects_more:
            if findings.has_unlabelled and data.unlabelled is Unlabelled.UNEXPECTED:
                _refuse_one_class(summary.schema, data)
            check_classes(summary.schema.classes, findings.profile.n_rows, data.label_name)
        return cls(data, summary, collected.side_total, task, findings, inferred)

    def report(self, schema: Schema) -> None:
        """Tells the user about the columns, given a schema with the levels of all rows."""
        known, given_kinds, recipe = self.task.known, self.task.kinds, self.task.recipe
        before, inferred = self.findings.request.schema, self.inferred
        if self.findings.new_columns:
            columns = listing(sorted(self.findings.new_columns))
            notify(f"Left out the column {columns}, which the first fit lacked.")
        for position in schema.positions("identifier", "text"):
            is_new = not known or before.kinds[position] == "blank"
            if is_new and not (schema.kinds[position] == "text" and recipe.input_spec.text):
                notices.report_left_out(schema, position)
        notices.report_blank_words(inferred.blank_words)
        notices.report_lookalikes(inferred.lookalikes)
        notices.report_wrapped_centuries(inferred.wrapped_centuries)
        notices.report_meanings(schema, before)
        notices.report_spellings(schema, known)
        if not known:
            notices.report_near_keys(schema, self.findings.profile.n_rows, given_kinds)
        if not known and recipe.input_spec.text:
            notices.report_sentences(schema, given_kinds)
        if not known and isinstance(recipe.blanks, str) and recipe.blanks == "ignore":
            notices.report_unused_evidence(inferred.unused_evidence)


def _refuse_one_class(schema: Schema, data: Dataset) -> None:
    """In a target of ticks and blanks, the blanks are the other class."""
    if len(schema.classes) == 1:
        raise DataError(
            f"The target {data.y!r} has only the class {listing(schema.classes.tolist())}, and "
            "blanks. If a blank stands for another class, fill in a word for that."
        )


def _is_settled(summary: Summary, settled: Schema) -> bool:
    return _have_same_kinds(summary.schema, settled) and _read_alike(summary.schema, settled)


def read_schema(
    recipe: Recipe, data: Dataset, known: Schema | None = None, side_task: SideTask | None = None
) -> tuple[Schema, Any]:
    """A first pass that gathers nothing: the schema of all the rows, and the side task's total."""
    collect = partial(_without_statistics, recipe, data.source.threads(recipe.n_jobs))
    if known or not recipe.input_spec.unlabelled:
        first = FirstPass.over(data, recipe, known, collect, side_task)
        first.report(first.summary.schema)
        return first.summary.schema, first.side_total
    # A few labelled rows cannot tell what the columns mean, so they settle the classes alone.
    of_all_rows = FirstPass.over(
        replace(data, unlabelled=Unlabelled.INCLUDED), recipe, None, collect
    )
    of_all_rows.report(of_all_rows.summary.schema)
    columns = replace(of_all_rows.summary.schema, classes=np.empty(0))
    first = FirstPass.over(data, recipe, columns, collect, side_task)
    schema = first.summary.schema
    check_classes(schema.classes, first.findings.profile.labels.total(), data.label_name)
    notices.report_spellings(schema, columns)
    return schema, first.side_total


def _without_statistics(
    recipe: Recipe, n_jobs: int | None, schema: Schema, rows: LabelledTable
) -> Summary:
    examples = rows.encode(
        schema.without_values(), recipe.input_spec, recipe.unwrapped.name, n_jobs
    )
    return Summary.of(examples.batch(slice(0, 0)), lambda batch: {})


def _with_indicators(
    schema: Schema, meanings: Mapping[Column, Meaning], blanks: Blanks
) -> Mapping[Column, Meaning]:
    """Also where no cell is blank yet, so that later rows and other models add up."""
    if isinstance(blanks, str):
        columns = list(schema.columns) if blanks == "evidence" else []
    else:
        columns = [schema.column(key, "blanks") for key in blanks]
    added = {c: replace(meanings.get(c, USUAL), has_blank_indicator=True) for c in columns}
    return {**meanings, **added}


def _columns_of(
    table: Table, kinds: Mapping[Column, Kind], model: str, input_spec: InputSpec
) -> Schema:
    """With the kinds that were given, and the others undecided."""
    if isinstance(table, Documents):
        if not input_spec.text:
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
