"""What the designs that are made of arrays share, and the numbers that they are built on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.data.batch import Batch, LabelledBatch
from posteriori.data.kinds import Kind
from posteriori.data.schema import Column, Design, Schema, moved
from posteriori.data.values import Level

Rows = TypeVar("Rows", bound=Batch)

_MOST_LEVELS = 64  # of one column; the rarer ones are all alike
FURTHEST = 3  # after squashing, which is about twenty standard deviations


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
            "Each model chose its own basis, subclasses, members or outliers from its rows, so "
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
    """Numbers are held within generous bounds, so that no wild cell ruins a member."""

    members: tuple[Member, ...]
    bounded: tuple[Column, ...]
    bounds: Floats  # the least and the greatest, x those columns

    @classmethod
    def of(cls, members: tuple[Member, ...], sample: Batch) -> "Members":
        if not isinstance(sample.numbers, np.ndarray):
            return cls(members, (), np.empty((2, 0)))
        low, high = (own.reduce(sample.dense, axis=0) for own in (np.fmin, np.fmax))
        kept = np.flatnonzero(low < high)
        bounds = np.array([low - (high - low), high + (high - low)])[:, kept]
        return cls(members, tuple(sample.schema.nodes[j] for j in kept), bounds)

    def limit(self, batch: Rows) -> Rows:
        if not self.bounded:
            return batch
        batch.check()
        bounds = np.full((2, len(batch.schema.numbers) + 1), [[-np.inf], [np.inf]])
        bounds[:, [batch.schema.variable_of.get(column, -1) for column in self.bounded]] = (
            self.bounds
        )
        return replace(batch, numbers=np.clip(batch.dense, *bounds[:, :-1]))


def quantiles(points: Floats, weights: Floats, shares: Any) -> Floats:
    """Of sorted values. Halfway between two where a share falls between them."""
    below = np.cumsum(weights) / weights.sum()
    low, high = (np.searchsorted(below, np.add(shares, nudge)) for nudge in (-1e-9, 1e-9))
    return points[low] / 2 + points[np.minimum(high, len(points) - 1)] / 2


def column_quantiles(cells: Floats, weights: Floats, shares: Sequence[float]) -> Floats:
    """`quantiles` of each column's filled cells, as shares x columns. NaN where there are none."""
    if not len(cells):
        return np.full((len(shares), cells.shape[1]), np.nan)
    columns = np.ascontiguousarray(cells.T)
    order, lines = np.argsort(columns, axis=1), np.arange(len(columns))
    below = np.cumsum(
        weights[order] * (np.arange(len(cells)) < (~np.isnan(columns)).sum(axis=1)[:, None]), axis=1
    )

    def at(share: float) -> Floats:
        return columns[lines, order[lines, (below >= share * below[:, -1:]).argmax(axis=1)]] / 2

    return np.array([at(share - 1e-9) + at(share + 1e-9) for share in shares])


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
        cells, names = batch.dense, batch.schema.nodes
        low, medians, high = column_quantiles(cells, batch.weights, [0.1, 0.5, 0.9])
        spreads = high - low
        if (flat := spreads == 0).any():  # then that of the few values that differ
            gaps = abs(cells[:, flat] - medians[flat])
            spreads[flat] = column_quantiles(
                np.where(gaps > 0, gaps, np.nan), batch.weights, [0.5]
            )[0]
        kept = sorted(np.flatnonzero(spreads > 0).tolist(), key=names.__getitem__)
        columns, medians, spreads = tuple(names[j] for j in kept), medians[kept], spreads[kept]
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

    def positions(self, schema: Schema) -> Ints:
        """For each coordinate, that of its column in the table."""
        names = (*self.columns, *self.indicators.columns)
        return np.array([schema.position(name, "basis") for name in names], int)[self.owners]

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
    return np.hstack([np.clip(squashed, -FURTHEST, FURTHEST), indicators.read(batch)])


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
