"""What a model remembers of how its rows were spread, to compare new rows with.

It changes no prediction. Category columns need no part in it, as every summary counts their levels.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from posteriori.arrays import Floats, is_count, is_finite, is_positive
from posteriori.data.schema import Column, Schema
from posteriori.data.values import Level
from posteriori.stats.deciles import Deciles
from posteriori.stats.usual_ranges import UsualRanges


@dataclass(frozen=True)
class Tempering:
    """What calibrates a model's scores on held-out rows: a factor, and a term for each class."""

    power: float = 1.0
    biases: Mapping[Level, float] = field(default_factory=dict)
    weight: float = 0.0  # of the rows that it was fitted to

    def apply(self, scores: Floats, schema: Schema) -> Floats:
        biases = [self.biases.get(label, 0.0) for label in schema.classes.tolist()]
        return self.power * scores + np.array(biases)

    def plus(self, other: "Tempering") -> "Tempering":
        """Their mean, by weight."""
        if not (weight := self.weight + other.weight):
            return self
        ours, theirs = self.weight / weight, other.weight / weight
        biases = {
            label: ours * self.biases.get(label, 0) + theirs * other.biases.get(label, 0)
            for label in {**self.biases, **other.biases}
        }
        return Tempering(ours * self.power + theirs * other.power, biases, weight)

    def is_valid(self) -> bool:
        are_finite = all(map(is_finite, self.biases.values()))
        return is_positive(self.power) and is_count(self.weight) and are_finite


@dataclass(frozen=True)
class Reference:
    """It is empty in a model from a file of version 1 or 2."""

    columns: Deciles = field(default_factory=Deciles.empty)  # numbers, and the lengths of texts
    ranges: UsualRanges = field(default_factory=UsualRanges.empty)
    scores: Deciles = field(default_factory=Deciles.empty)  # of held-out rows, by label
    tempering: Tempering = field(default_factory=Tempering)
    weight: float = 0.0  # of the rows that it describes
    noise: float = 0.0  # the variance of that weight, as only some of the rows were looked at

    def plus(self, other: "Reference") -> "Reference":
        if not self.weight or not other.weight:
            return self if self.weight else other
        heavy, light = (self, other) if self.weight >= other.weight else (other, self)
        weight = self.weight + other.weight
        return Reference(
            heavy.columns.plus(light.columns),
            light.ranges.unite(heavy.ranges, light.weight / weight),
            heavy.scores.plus(light.scores),
            heavy.tempering.plus(light.tempering),
            weight,
            self.noise + other.noise,
        )

    def scaled(self, factor: float) -> "Reference":
        return replace(
            self.with_scores_scaled(factor),
            columns=self.columns.scaled(factor),
            weight=self.weight * factor,
            noise=self.noise * factor**2,
        )

    def with_scores_scaled(self, factor: float) -> "Reference":
        tempering = replace(self.tempering, weight=self.tempering.weight * factor)
        return replace(self, scores=self.scores.scaled(factor), tempering=tempering)

    def without_scores(self) -> "Reference":
        """For a model that now scores the same rows in another way."""
        return replace(self, scores=Deciles.empty(), tempering=Tempering())

    def within(self, schema: Schema) -> "Reference":
        """Without any column that the schema leaves out, or any class that it lacks."""
        labels = set(schema.classes.tolist())
        columns = {*schema.nodes[: len(schema.numbers)], *schema.text_columns}
        biases = {k: bias for k, bias in self.tempering.biases.items() if k in labels}
        return replace(
            self,
            columns=self.columns.among(columns),
            ranges=self.ranges.among(schema.variable_of),
            scores=self.scores.among(labels),
            tempering=replace(self.tempering, biases=biases),
        )

    def renamed(self, names: Mapping[Column, Column]) -> "Reference":
        return replace(
            self,
            columns=replace(self.columns, keys=tuple(names[key] for key in self.columns.keys)),
            ranges=replace(self.ranges, keys=tuple(names[key] for key in self.ranges.keys)),
        )

    def is_valid(self) -> bool:
        parts = self.columns, self.ranges, self.scores, self.tempering
        return all(p.is_valid() for p in parts) and is_count(self.weight) and is_count(self.noise)


NO_REFERENCE = Reference()
