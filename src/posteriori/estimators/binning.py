"""What the models that cut numeric columns into bins share."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from posteriori.data.cuts import ValueCounts
from posteriori.data.kinds import user_kind
from posteriori.data.schema import Column, Schema
from posteriori.data.values import as_number
from posteriori.errors import DataError
from posteriori.estimators.base import BayesClassifier
from posteriori.estimators.fitted import Model
from posteriori.estimators.options import Bins
from posteriori.stats.sample import SAMPLE_ROWS, Sample, sample_size
from posteriori.stats.summary import Summary


class Binning(BayesClassifier[Model]):
    """Takes edges from `bins`, and chooses the others from a sample of the whole source."""

    _sample_rows: ClassVar[int] = SAMPLE_ROWS

    bins: Bins

    def _binned(self, schema: Schema) -> list[Column]:
        """The numeric columns that are to have bins."""
        return schema.nodes[: len(schema.numbers)]

    def _rules(self, schema: Schema) -> dict[Column, Any]:
        given = self.bins if isinstance(self.bins, Mapping) else {}
        return {schema.column(key, "bins"): own for key, own in given.items()}

    def _given(self, schema: Schema, label: str | None) -> Schema:
        edges = {
            column: tuple(edge for edge in map(as_number, own) if np.isfinite(edge))
            for column, own in self._rules(schema).items()
            if not isinstance(own, str | Integral)
        }
        return replace(schema, edges=edges) if edges else schema

    def _lacks_choices(self, schema: Schema) -> bool:
        return any(column not in schema.edges for column in self._binned(schema))

    def _sample_size(self, schema: Schema) -> int:
        return sample_size(schema, self._sample_rows) if self._lacks_choices(schema) else 0

    def _choose(self, summary: Summary, label: str | None) -> Schema | None:
        schema, rules = summary.schema, self._rules(summary.schema)
        binned = dict.fromkeys(self._binned(schema)) if rules or "drawn" in summary.parts else {}
        for column in rules.keys() - binned.keys():
            kind = user_kind(schema.kinds[schema.position(column, "bins")])
            if kind != "ignore":
                remedy = "Set numeric='bins' for it" if kind == "numeric" else "Make it numeric"
                raise DataError(
                    f"`bins` names the {kind} column {column!r}. {remedy}, or leave it out."
                )
        if "drawn" not in summary.parts:
            return None
        drawn = Sample.within(summary)
        batch, edges = drawn.batch, dict(schema.edges)
        usual = "auto" if isinstance(self.bins, Mapping) else self.bins
        # An inferred kind shows that a column has values, even if the sample missed them all.
        declared = {schema.column(key, "kinds") for key in self.kinds or ()}
        for column in binned:
            if column not in edges:
                values = np.ascontiguousarray(batch.dense[:, schema.variable_of[column]])
                tally = ValueCounts.of(values, batch.labels, batch.weights, len(schema.classes))
                if len(tally.values) or (len(batch) == drawn.most and column not in declared):
                    are_times = schema.kinds[schema.position(column, "bins")] == "date"
                    edges[column] = tally.cut(rules.get(column, usual), are_times)
        return replace(schema, edges=edges)

    @property
    def bins_(self) -> dict[Column, list[float]]:
        """The edges between each column's bins. A value on an edge is in the bin above it."""
        return {column: list(edges) for column, edges in self._schema.edges.items()}
