"""Rows as points, on which kernels and subclasses are built."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from posteriori.arrays import Floats, Ints, are_counts, are_finite
from posteriori.data.batch import Batch, LabelledBatch
from posteriori.data.move import moved
from posteriori.data.plan import ByValue
from posteriori.data.quantiles import LEAST_ROWS, column_quantiles
from posteriori.data.schema import Column, Schema
from posteriori.data.validity import are_among, are_levels, are_numeric, are_sorted_levels
from posteriori.data.values import Level, in_order
from posteriori.registry import stored

MOST_LEVELS = 64  # of one column; the rarer ones are all alike
COORDINATE_LIMIT = 3  # after squashing, which is about twenty standard deviations
_INDICATOR_SCALE = 1.2  # so that two levels lie about as far apart as two values of a number


@stored("indicators")
@dataclass(frozen=True, eq=False)
class Indicators(ByValue):
    """One for each of the commoner levels of the category columns."""

    columns: tuple[Column, ...]
    levels: tuple[tuple[Level | None, ...], ...]  # None for one whose rows are all forgotten

    @classmethod
    def of(cls, batch: LabelledBatch, least_levels: int = 2) -> "Indicators":
        codes, level_codes = batch.codes, batch.schema.level_codes
        weights = np.broadcast_to(batch.weights[:, None], codes.shape)[codes >= 0]
        totals = np.bincount(codes[codes >= 0], weights, len(batch.schema.level_owners))
        counts = totals.round(6).tolist()  # so that rounding breaks no tie
        kept = {}
        for column in cast(tuple[Column, ...], in_order(level_codes)):
            seen = [level for level, code in level_codes[column].items() if counts[code]]
            if len(seen) > MOST_LEVELS:
                seen.sort(key=lambda level: -counts[level_codes[column][level]])
                kept[column] = tuple(
                    level for level in seen[:MOST_LEVELS] if counts[level_codes[column][level]] > 1
                )
            elif len(seen) >= least_levels:
                kept[column] = tuple(seen)
        kept = {column: levels for column, levels in kept.items() if levels}
        return cls(tuple(kept), tuple(kept.values()))

    @property
    def owners(self) -> Ints:
        return np.repeat(np.arange(len(self.levels)), list(map(len, self.levels)))

    def agrees_with(self, schema: Schema) -> bool:
        return (
            are_among(self.columns, schema.level_codes)
            and are_sorted_levels(self.columns)
            and len(self.columns) == len(self.levels)
            and all(isinstance(levels, tuple) and levels for levels in self.levels)
            and all(
                are_levels(levels) and len(set(levels)) == len(levels)
                for levels in self.named.values()
            )
        )

    @property
    def named(self) -> dict[Column, tuple[Level, ...]]:
        """Each column's levels, without the forgotten ones."""
        pairs = zip(self.columns, self.levels, strict=True)
        return {c: tuple(level for level in levels if level is not None) for c, levels in pairs}

    def within(self, schema: Schema) -> "Indicators":
        """Without the names of the levels that the schema lacks. Their indicators stay, as 0."""
        levels = (
            tuple(level if level in schema.level_codes[column] else None for level in levels)
            for column, levels in zip(self.columns, self.levels, strict=True)
        )
        return replace(self, levels=tuple(levels))

    def read(self, batch: Batch) -> Floats:
        """NaN where the column is blank or its value unseen."""
        schema, level_codes = batch.schema, batch.schema.level_codes
        places = [
            schema.variable_of[column] - len(schema.numbers) if column in level_codes else -1
            for column in self.columns
        ]
        codes = moved(batch.codes, None, np.array(places, int), fill=-1)[:, self.owners]
        wanted = [
            -1 if level is None else level_codes.get(column, {}).get(level, -1)
            for column, levels in zip(self.columns, self.levels, strict=True)
            for level in levels
        ]
        return np.where(codes < 0, np.nan, codes == np.array(wanted, int))


@stored("coordinates")
@dataclass(frozen=True, eq=False)
class Coordinates(ByValue):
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
        low, medians, high = column_quantiles(cells, batch.weights, [0.1, 0.5, 0.9], LEAST_ROWS)
        spreads = high - low
        if (flat := spreads == 0).any():  # then that of the few values that differ
            gaps = abs(cells[:, flat] - medians[flat])
            gaps[gaps == 0] = np.nan
            spreads[flat] = column_quantiles(gaps, batch.weights, [0.5], LEAST_ROWS)[0]
        kept = sorted(np.flatnonzero(spreads > 0).tolist(), key=names.__getitem__)
        columns, medians, spreads = tuple(names[j] for j in kept), medians[kept], spreads[kept]
        indicators = Indicators.of(batch)
        unscaled = _unscaled(batch, columns, medians, spreads, indicators)
        is_filled = ~np.isnan(unscaled)
        weights, cells = batch.weights[:, None] * is_filled, np.where(is_filled, unscaled, 0)
        means = (weights * cells).sum(axis=0) / weights.sum(axis=0)
        variances = (weights * (cells - means) ** 2).sum(axis=0) / weights.sum(axis=0)
        factors = np.r_[
            variances[: len(columns)] ** -0.5, np.full(len(indicators.owners), _INDICATOR_SCALE)
        ]
        return cls(columns, medians, spreads, indicators, means, factors, variances * factors**2)

    @property
    def owners(self) -> Ints:
        """For each coordinate, which of the columns it comes from."""
        return np.r_[np.arange(len(self.columns)), len(self.columns) + self.indicators.owners]

    def agrees_with(self, schema: Schema) -> bool:
        n_numbers, width = len(self.columns), len(self.owners)
        return (
            are_numeric(self.columns, schema)
            and are_sorted_levels(self.columns)
            and self.indicators.agrees_with(schema)
            and are_finite(self.medians, n_numbers)
            and are_counts(self.spreads, n_numbers)
            and bool(self.spreads.all())
            and are_finite(self.means, width)
            and are_counts(self.factors, width)
            and are_counts(self.variances, width)
        )

    def within(self, schema: Schema) -> "Coordinates":
        """Without the names of the levels that the schema lacks. No remaining row moves."""
        return replace(self, indicators=self.indicators.within(schema))

    def positions(self, schema: Schema) -> Ints:
        """For each coordinate, the position of its column in the table."""
        names = (*self.columns, *self.indicators.columns)
        return np.array([schema.position(name, "basis") for name in names], int)[self.owners]

    def numbers_at(self, i: int, places: Floats) -> Floats:
        """The values of the numeric column i that lie at these places on its coordinate."""
        return self.medians[i] + self.spreads[i] * np.sinh(places / self.factors[i] + self.means[i])

    def read(self, batch: Batch) -> Floats:
        """The rows as points, with NaN for blanks."""
        unscaled = _unscaled(batch, self.columns, self.medians, self.spreads, self.indicators)
        return (unscaled - self.means) * self.factors


def _unscaled(
    batch: Batch,
    columns: tuple[Column, ...],
    medians: Floats,
    spreads: Floats,
    indicators: Indicators,
) -> Floats:
    with np.errstate(over="ignore"):
        squashed = np.arcsinh((batch.numbers_of(columns) - medians) / spreads)
    clipped = squashed.clip(-COORDINATE_LIMIT, COORDINATE_LIMIT)
    return np.hstack([clipped, indicators.read(batch)]) if indicators.columns else clipped


def distinct_points(points: Floats, batch: LabelledBatch) -> tuple[Floats, Floats]:
    """The distinct points, with blanks at 0, and the weight of each in each class.

    They are sorted by a hash, so choices made from them do not depend on the order of the rows.
    """
    points = np.nan_to_num(points)
    multipliers = np.random.default_rng(0).integers(2**62, size=points.shape[1]) * 2 + 1
    # The sum wraps around, as a hash does.
    keys = (np.round(points * 2**20).astype(np.int64) * multipliers).sum(axis=1)
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    n_classes = len(batch.schema.classes)
    counts = np.bincount(places * n_classes + batch.labels, batch.weights, len(firsts) * n_classes)
    return points[firsts], counts.astype(float).reshape(-1, n_classes)
