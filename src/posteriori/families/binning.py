"""What the models that cut numeric columns into bins share."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from numbers import Integral
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np

from posteriori.data.cuts import ValueCounts
from posteriori.data.kinds import user_kind
from posteriori.data.plan import NO_PLAN, Bins, Edges, Plan
from posteriori.data.schema import Column, Schema
from posteriori.data.values import as_number, is_number
from posteriori.errors import DataError
from posteriori.learning.fitted import Fitted
from posteriori.learning.options import Rule, Stage, is_list, one_of, option, whole
from posteriori.learning.recipe import Recipe
from posteriori.stats.sample import SAMPLE_ROWS, Sample, sample_size

BinsOption: TypeAlias = Literal["auto", "mdl"] | int | Mapping[Any, Any]

MOST_BINS = 10_000
_METHOD = one_of("auto", "mdl") | whole(1, MOST_BINS)


def _are_edges(value: Any) -> bool:
    if not is_list(value) or not all(is_number(edge) and edge == edge for edge in value):
        return False
    return len(value) <= MOST_BINS and all(a < b for a, b in pairwise(map(as_number, value)))


def _are_bins(value: Any) -> bool:
    if isinstance(value, Mapping):
        return all(_METHOD.accepts(entry) or _are_edges(entry) for entry in value.values())
    return _METHOD.accepts(value)


_BINS = Rule(
    _are_bins,
    f"'auto', 'mdl', a number up to {MOST_BINS:,}, or a dict that gives columns one of those or "
    "rising edges",
)


class BinningRecipe(Recipe):
    """Takes edges from `bins`, and chooses the others from a sample of the whole source."""

    sample_rows: ClassVar[int] = SAMPLE_ROWS

    bins: BinsOption = option("auto", _BINS, Stage.PLANNING, may_differ=True)

    def binned_columns(self, schema: Schema) -> list[Column]:
        return schema.nodes[: len(schema.numbers)]

    def given_plan(self, schema: Schema) -> Plan:
        return _with_edges(NO_PLAN, self.given_edges(schema))

    def given_edges(self, schema: Schema) -> Edges:
        return {
            column: tuple(edge for edge in map(as_number, edges) if np.isfinite(edge))
            for column, edges in self._bins_by_column(schema).items()
            if not isinstance(edges, str | Integral)
        }

    def check_columns(self, schema: Schema) -> None:
        named = self._bins_by_column(schema).keys()
        for column in named - set(self.binned_columns(schema)) if named else ():
            kind = user_kind(schema.kinds[schema.position(column, "bins")])
            if kind != "ignore":
                remedy = "Set numeric='bins' for it" if kind == "numeric" else "Make it numeric"
                raise DataError(
                    f"`bins` names the {kind} column {column!r}. {remedy}, or leave it out."
                )

    def sample_size(self, schema: Schema) -> int:
        lacks_edges = any(column not in schema.edges for column in self.binned_columns(schema))
        return sample_size(schema, self.sample_rows) if lacks_edges else 0

    def plan_from_sample(self, sample: Sample) -> Plan:
        batch, schema = sample.batch, sample.batch.schema
        edges, methods = dict(schema.edges), self._bins_by_column(schema)
        usual_method = "auto" if isinstance(self.bins, Mapping) else self.bins
        # An inferred kind shows that a column has values, even if the sample missed them all.
        declared = {schema.column(key, "kinds") for key in self.kinds or ()}
        for column in self.binned_columns(schema):
            if column not in edges:
                values = np.ascontiguousarray(batch.dense[:, schema.variable_of[column]])
                counts = ValueCounts.of(values, batch.labels, batch.weights, len(schema.classes))
                if len(counts.values) or (sample.is_full and column not in declared):
                    are_times = schema.kinds[schema.position(column, "bins")] == "date"
                    edges[column] = counts.cut(methods.get(column, usual_method), are_times)
        return _with_edges(schema.plan, edges)

    def accepts_plan(self, schema: Schema) -> bool:
        return type(schema.plan) in (Plan, Bins)

    def facts(self, fitted: Fitted[Any]) -> dict[str, Any]:
        return {"bins": bin_edges(fitted.schema)}

    def _bins_by_column(self, schema: Schema) -> dict[Column, Any]:
        """The method, or the edges, of each column that the option names."""
        given = self.bins if isinstance(self.bins, Mapping) else {}
        return {schema.column(key, "bins"): value for key, value in given.items()}


def bin_edges(schema: Schema) -> dict[Column, list[float]]:
    return {column: list(edges) for column, edges in schema.edges.items()}


def _with_edges(plan: Plan, edges: Edges) -> Plan:
    if isinstance(plan, Bins):
        return replace(plan, edges=edges)
    return Bins(edges) if edges else plan
