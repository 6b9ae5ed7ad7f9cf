"""What the designs that are made of arrays share, and the numbers that they are built on."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.data.batch import Batch, LabelledBatch
from posteriori.data.kinds import Kind
from posteriori.data.schema import Column, Design, Schema, moved
from posteriori.data.values import Level

_MOST_LEVELS = 64  # of one column; the rarer ones are all alike
_FURTHEST = 3  # after squashing, which is about twenty standard deviations


@dataclass(frozen=True, eq=False)
class Chosen:
    """Compares by value, arrays included."""

    def __eq__(self, other: object) -> bool:
        if self is other or type(self) is not type(other):
            return self is other
        pairs = ((getattr(self, field.name), getattr(other, field.name)) for field in fields(self))
        return all(np.array_equal(a, b) if isinstance(a, np.ndarray) else a == b for a, b in pairs)

    def __hash__(self) -> int:
        return hash(type(self))

    def conflict(self, other: Any) -> str:
        return (
            "Each of the models chose its own basis, subclasses or members from its first rows, so "
            "their statistics do not add up. Teach one the other's rows with partial_fit."
        )


@dataclass(frozen=True, eq=False)
class Member(Chosen):
    """A model within `AutoBayes`, and what it chose from the sample."""

    model: str
    options: Mapping[str, Any]
    edges: Mapping[Column, Any]
    design: Design | None

    def schema_from(self, outer: Schema) -> Schema:
        edges = {column: tuple(own) for column, own in self.edges.items()}
        return replace(
            outer.without(self.options.get("kinds") or ()), edges=edges, design=self.design
        )


@dataclass(frozen=True, eq=False)
class Members(Chosen):
    members: tuple[Member, ...]


def quantiles(points: Floats, weights: Floats, shares: Any) -> Floats:
    """Of sorted values. Halfway between two where a share falls between them."""
    below = np.cumsum(weights) / weights.sum()
    low, high = (np.searchsorted(below, np.add(shares, nudge)) for nudge in (-1e-9, 1e-9))
    return points[low] / 2 + points[np.minimum(high, len(points) - 1)] / 2


def filled_values(batch: LabelledBatch, j: int) -> tuple[Floats, Floats]:
    """A numeric column's distinct values, and their weights."""
    filled = ~np.isnan(batch.dense[:, j])
    values, places = np.unique(batch.dense[filled, j], return_inverse=True)
    return values, np.bincount(places, batch.weights[filled], len(values)).astype(float)


def numbers_of(batch: Batch, columns: tuple[Column, ...]) -> Floats:
    """These numeric columns, by name. One that the batch lacks is blank."""
    batch.check()
    places = np.array([batch.schema.variable_of.get(column, -1) for column in columns], int)
    return (
        batch.dense[:, places]
        if (places >= 0).all()
        else moved(batch.dense, None, places, fill=np.nan)
    )


@dataclass(frozen=True, eq=False)
class Indicators(Chosen):
    """One for each of the commoner levels of the category columns."""

    columns: tuple[Column, ...]
    levels: tuple[tuple[Level, ...], ...]

    @classmethod
    def of(cls, batch: LabelledBatch) -> "Indicators":
        codes, known = batch.codes, batch.schema.level_codes
        weights = np.broadcast_to(batch.weights[:, None], codes.shape)[codes >= 0]
        counts = (
            np.bincount(codes[codes >= 0], weights, len(batch.schema.level_owners))
            .round(6)
            .tolist()
        )
        found = {}
        for column in sorted(known):
            held = [level for level, code in known[column].items() if counts[code]]
            if len(held) > _MOST_LEVELS:
                held.sort(key=lambda level: -counts[known[column][level]])
                found[column] = tuple(
                    level for level in held[:_MOST_LEVELS] if counts[known[column][level]] > 1
                )
            elif len(held) > 1:
                found[column] = tuple(held)
        found = {column: levels for column, levels in found.items() if levels}
        return cls(tuple(found), tuple(found.values()))

    @property
    def owners(self) -> Ints:
        return np.repeat(np.arange(len(self.levels)), list(map(len, self.levels)))

    def read(self, batch: Batch) -> Floats:
        """NaN where the column is blank or its value unseen."""
        schema, known = batch.schema, batch.schema.level_codes
        places = [
            schema.variable_of[c] - len(schema.numbers) if c in known else -1 for c in self.columns
        ]
        codes = moved(batch.codes, None, np.array(places, int), fill=-1)[:, self.owners]
        wanted = [
            known.get(c, {}).get(level, -1)
            for c, own in zip(self.columns, self.levels, strict=True)
            for level in own
        ]
        return np.where(codes < 0, np.nan, codes == np.array(wanted, int))


@dataclass(frozen=True, eq=False)
class Coordinates(Chosen):
    """A row as a point, in which columns count about equally whatever their units and outliers.

    A number is squashed by asinh, which leaves the bulk almost as it is and takes the logarithm
    of the tails. A blank is at the mean.
    """

    columns: tuple[Column, ...]
    medians: Floats
    spreads: Floats
    indicators: Indicators
    means: Floats  # of the squashed numbers, then of the indicators
    factors: Floats
    variances: Floats  # of the results

    @classmethod
    def of(cls, batch: LabelledBatch) -> "Coordinates":
        found = {}
        for j, column in enumerate(batch.schema.nodes[: len(batch.schema.numbers)]):
            values, weights = filled_values(batch, j)
            if len(values) > 1:
                low, median, high = quantiles(values, weights, [0.1, 0.5, 0.9])
                gaps = abs(values - median)
                found[column] = median, high - low or float(np.median(gaps[gaps > 0]))
        columns = tuple(sorted(found))
        medians, spreads = np.array([found[column] for column in columns]).reshape(-1, 2).T.copy()
        indicators = Indicators.of(batch)
        raw = _raw(batch, columns, medians, spreads, indicators)
        weights = batch.weights[:, None] * ~np.isnan(raw)
        means = np.nansum(weights * raw, axis=0) / weights.sum(axis=0)
        variances = np.nansum(weights * (raw - means) ** 2, axis=0) / weights.sum(axis=0)
        factors = np.r_[variances[: len(columns)] ** -0.5, np.full(len(indicators.owners), 1.2)]
        return cls(columns, medians, spreads, indicators, means, factors, variances * factors**2)

    @property
    def owners(self) -> Ints:
        """For each coordinate, which of the columns it comes from."""
        return np.r_[np.arange(len(self.columns)), len(self.columns) + self.indicators.owners]

    def read(self, batch: Batch) -> Floats:
        """With NaN for blanks."""
        return (
            _raw(batch, self.columns, self.medians, self.spreads, self.indicators) - self.means
        ) * self.factors


def _raw(
    batch: Batch,
    columns: tuple[Column, ...],
    medians: Floats,
    spreads: Floats,
    indicators: Indicators,
) -> Floats:
    with np.errstate(over="ignore"):
        squashed = np.arcsinh((numbers_of(batch, columns) - medians) / spreads)
    return np.hstack([np.clip(squashed, -_FURTHEST, _FURTHEST), indicators.read(batch)])


def distinct_points(points: Floats, batch: LabelledBatch) -> tuple[Floats, Floats]:
    """The distinct points, with blanks at 0, and the weight of each in each class.

    They come in an order of their own, so choices made from them do not depend on that of the rows.
    """
    points = np.nan_to_num(points)
    mix = np.random.default_rng(0).integers(2**62, size=points.shape[1]) * 2 + 1
    keys = (np.round(points * 2**20).astype(np.int64) * mix).sum(axis=1)  # wraps around, as a hash
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    n_classes = len(batch.schema.classes)
    counts = np.bincount(places * n_classes + batch.labels, batch.weights, len(firsts) * n_classes)
    return points[firsts], counts.astype(float).reshape(-1, n_classes)


def plain_schema(width: int, classes: Any) -> Schema:
    """That of unnamed numbers."""
    kind: Kind = "numeric"
    return Schema(None, (kind,) * width, (), classes)
