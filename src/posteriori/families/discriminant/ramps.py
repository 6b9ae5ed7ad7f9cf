"""Extends an additive basis to new rows, and trims it to those that remain.

A new ramp lies beyond all earlier rows, and a new indicator is of a level that none of them had.
So each new feature is 0 for those rows, or blank where their column is, and the sums stay exact.
"""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple, TypeAlias, cast

import numpy as np

from posteriori.arrays import Bools, Floats
from posteriori.data.batch import LabelledBatch
from posteriori.data.move import Move
from posteriori.data.schema import Column, Schema
from posteriori.data.values import Level, in_order
from posteriori.families.discriminant.bases import AdditiveBasis, knots_of, ramps_for_a_column
from posteriori.families.discriminant.coordinates import MOST_LEVELS, Indicators
from posteriori.families.growth import is_of_new_class
from posteriori.families.outer_cuts import ColumnEnd, gap_misfit
from posteriori.stats.comoments import Summable
from posteriori.stats.margins import Margins
from posteriori.stats.nested import Nested
from posteriori.stats.ranges import RANGES, Ranges
from posteriori.stats.statistic import Statistic
from posteriori.stats.summary import Summary

_MOST_FEATURES = 2 * MOST_LEVELS  # of one column, once it is extended
_ROUNDING = 1e-6  # of a ramp's mean


class Ramp(NamedTuple):
    low: float
    high: float
    is_lowered: bool = False


Ramps: TypeAlias = dict[Column, list[Ramp]]  # each column's, from the lowest
Levels: TypeAlias = dict[Column, tuple[Level, ...]]


def extended(summary: Summary, batch: LabelledBatch, size: int) -> Summary:
    """With ramps for new ranges and columns, and indicators for new levels."""
    schema, basis, ranges = summary.schema, _basis(summary), summary.part(RANGES, Ranges)
    ramps, n_ramps = _ramps_of(basis), ramps_for_a_column(size, batch.schema)
    numbers, moving = [schema.variable_of[column] for column in ramps], set(ranges.moving)
    for i in ranges.exceeded(numbers, batch.numbers_of(list(ramps))):
        column = schema.nodes[numbers[i]]
        longer = _longer(ramps[column], summary, batch, column, n_ramps)
        if longer != ramps[column] and len(longer) <= _MOST_FEATURES:
            ramps[column] = longer
            moving.add(numbers[i])
    for column in batch.schema.nodes[: len(batch.schema.numbers)]:
        if column not in ramps and _has_been_blank(summary, column):
            (knots,) = knots_of(batch, [column], n_ramps)
            ramps[column] = [Ramp(*ends) for ends in pairwise(knots.tolist())]

    levels = basis.indicators.named
    for column, found in Indicators.of(batch, 1).named.items():
        known, kept = schema.level_codes.get(column, {}), levels.get(column, ())
        if kept or not known:  # otherwise the basis does not know which earlier rows were blank
            room = _MOST_FEATURES - len(kept) if len(known) < _MOST_FEATURES else 0
            new = tuple(level for level in found if level not in known and level not in kept)
            levels[column] = kept + new[:room]
    return _restated(summary, ramps, levels, replace(ranges, moving=tuple(sorted(moving))))


def trimmed(summary: Summary) -> Summary:
    """Without the levels that have no rows, nor an extended column's ramps beyond all rows."""
    schema, basis, ranges = summary.schema, _basis(summary), summary.part(RANGES, Ranges)
    ramps, limits = _ramps_of(basis), {}
    for j in () if summary.is_empty else ranges.moving:
        if (column := schema.nodes[j]) not in ramps:
            continue
        heights, is_constant, filled_share = _heights(summary, column)
        if filled_share:
            last = len(heights) - 1
            stop = max(np.flatnonzero(~is_constant | (heights > _ROUNDING)), default=0)
            first = min(np.flatnonzero(~is_constant | (heights < 1 - _ROUNDING)), default=last)
            old, first = ramps[column], min(first, stop)
            ramps[column] = old[first : stop + 1]
            # Halfway up the next ramp, as rounding may have hidden a row at its very foot.
            limits[j] = (
                old[first - 1].low / 2 + old[first - 1].high / 2 if first else -np.inf,
                old[stop + 1].low / 2 + old[stop + 1].high / 2 if stop < last else np.inf,
            )
    levels = basis.indicators.within(schema).named
    return _restated(summary, ramps, levels, ranges.narrowed(limits))


def misfit(summary: Summary, batch: LabelledBatch) -> str | None:
    """A ramp across a gap between earlier rows is too gentle to set a new class there apart."""
    new = batch.take(np.flatnonzero(is_of_new_class(summary, batch)))
    for column, ramps in _ramps_of(_basis(summary)).items() if len(new) else ():
        heights, (lows, highs, _) = _heights(summary, column)[0], np.array(ramps).T
        cells = new.numbers_of([column])[:, 0]
        if cause := gap_misfit(column, cells, lows, highs, np.minimum(heights, 1 - heights)):
            return cause
    return None


def _basis(summary: Summary) -> AdditiveBasis:
    assert isinstance(summary.schema.plan, AdditiveBasis)
    return summary.schema.plan


def _ramps_of(basis: AdditiveBasis) -> Ramps:
    ramps, lowered = defaultdict(list), set(basis.lowered)
    for i, ends in enumerate(zip(basis.lows.tolist(), basis.highs.tolist(), strict=True)):
        ramps[basis.columns[i]].append(Ramp(*ends, i in lowered))
    return dict(ramps)


def _has_been_blank(summary: Summary, column: Column) -> bool:
    ends, j = summary.part(RANGES, Ranges).ends, summary.schema.variable_of.get(column)
    return j is None or (ends is not None and ends[0, j] > ends[1, j])


def _heights(summary: Summary, column: Column) -> tuple[Floats, Bools, float]:
    """The mean of each of a column's ramps, whether it is constant, and the share filled."""
    basis, (within,) = _basis(summary), summary.part("within", Nested).summaries
    margins = within.shared("margins", lambda: Margins.of(within))
    assert margins
    places = np.flatnonzero([name == column for name in basis.columns])
    heights = margins.means[places] + np.isin(places, basis.lowered)
    return heights, margins.variances[places] == 0, float(margins.filled[places[0]])


def _longer(
    ramps: list[Ramp], summary: Summary, batch: LabelledBatch, column: Column, n_ramps: int
) -> list[Ramp]:
    """A column's ramps, with any that the batch needs at either end."""
    heights, _, filled_share = _heights(summary, column)
    knots = np.array([ramps[0].low, *(ramp.high for ramp in ramps)])
    inner = np.array([ramp.high for ramp in ramps[:-1]] + [ramp.low for ramp in ramps[1:]])
    shares, cells = np.array([1 - heights[0], heights[-1]]), batch.numbers_of([column])[:, 0]
    sides = ColumnEnd.both(summary, column, cells, knots, inner, shares, filled_share, n_ramps)
    below, above = ((side.cuts() if side.is_outgrown else np.empty(0)).tolist() for side in sides)
    lower = [Ramp(-high, -low, is_lowered=True) for low, high in pairwise(below)]
    return lower[::-1] + ramps + [Ramp(*ends) for ends in pairwise(above)]


def _restated(summary: Summary, ramps: Ramps, levels: Levels, ranges: Ranges) -> Summary:
    """Under the basis of these ramps and levels."""
    listed = [(column, ramp) for column in sorted(ramps) for ramp in ramps[column]]
    columns = cast(tuple[Column, ...], in_order(column for column in levels if levels[column]))
    basis = AdditiveBasis(
        tuple(column for column, _ in listed),
        np.array([ramp.low for _, ramp in listed]),
        np.array([ramp.high for _, ramp in listed]),
        Indicators(columns, tuple(levels[column] for column in columns)),
        tuple(i for i, (_, ramp) in enumerate(listed) if ramp.is_lowered),
    )
    if basis == (old := _basis(summary)):
        return summary
    (within,) = summary.part("within", Nested).summaries
    parts: dict[str, Statistic] = {
        "within": Nested((_in_basis(within, old, basis),)),
        RANGES: ranges,
    }
    schema = replace(summary.schema, plan=basis)
    return replace(summary, schema=schema, parts={**summary.parts, **parts})


def _features(basis: AdditiveBasis) -> list[tuple[Column | None, object]]:
    """The column of each, with its ramp or its level. A basis of nothing has one of zeros."""
    by_column = [*_ramps_of(basis).items(), *basis.indicators.named.items()]
    return [(column, part) for column, parts in by_column for part in parts] or [(None, None)]


def _in_basis(within: Summary, old: AdditiveBasis, new: AdditiveBasis) -> Summary:
    """To the statistics, a new feature is what a new level is: 0 wherever its column is filled."""
    places = {feature: i for i, feature in enumerate(_features(old))}
    of_column = {column: i for (column, _), i in places.items()}
    features = np.array([places.get(feature, -1) for feature in _features(new)])
    siblings = np.array([of_column.get(column, -1) for column, _ in _features(new)])
    schema, none = Schema.of_numbers(len(new), within.schema.classes), np.empty(0, int)
    classes = np.arange(len(schema.classes))
    move = Move(within.schema, schema, classes, features, none, features, none, none, siblings)
    parts = dict(within.parts)
    if (features < 0).any():
        parts["spread"] = cast(Summable, parts["spread"]).as_comoments(within.schema)
    return replace(within, schema=schema, parts={k: part.moved(move) for k, part in parts.items()})
