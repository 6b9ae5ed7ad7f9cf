"""The stretch of time that each date column has covered, as counts that add and subtract."""

import math
from dataclasses import dataclass, replace

import numpy as np

from posteriori.arrays import Floats, Ints, are_counts, are_finite, is_count
from posteriori.data.batch import LabelledBatch
from posteriori.data.encoding import Spans
from posteriori.data.move import Move
from posteriori.data.schema import Column, Schema
from posteriori.registry import stored
from posteriori.stats.counts import subtract_all
from posteriori.stats.statistic import never_learned

_BULK_PERIODS = 128  # for the middle 80% of the rows, so that a stray date costs no detail
_MOST_PERIODS = 4096  # that have rows
_SPAN_PERIODS = 64  # coarser, so that the span stays that of a new fit while rows are forgotten
_STRAY_SHARE = 0.02  # of the rows, at either end
_FINEST, _COARSEST = -16, 1000  # powers of two of a day; the first is about a second


def _coarseness(first: float, last: float, least: int, most_periods: int) -> int:
    """The least power of two of a day whose periods cover these days in few enough steps."""
    power = max(least, math.frexp(last - first)[1] - most_periods.bit_length() - 1)
    power = power if last > first else least
    while last // 2.0**power - first // 2.0**power >= most_periods:
        power += 1
    return power


def _period_starts(days: Floats, power: int) -> Floats:
    return np.floor(days / 2.0**power) * 2.0**power


def _quantiles(weights: Floats, share: float) -> Ints:
    """The places among sorted values at which this share of the weight lies below, and above."""
    totals = np.cumsum(weights)
    return np.searchsorted(totals, totals[-1] * np.array([share, 1 - share]))


@stored("calendar")
@dataclass(frozen=True)
class Calendar:
    """The weight of the rows in each period that has any. Periods nest, so any two add up."""

    power: int  # a period is 2**power days
    starts: Floats
    weights: Floats
    noise: float  # as in `Counts`

    @classmethod
    def of(
        cls, days: Floats, weights: Floats, least: int = _FINEST, noise: float = 0
    ) -> "Calendar":
        if not len(days):
            return _EMPTY
        order = np.argsort(days)
        days, weights = days[order], weights[order]
        early, late = days[_quantiles(weights, 0.1)].tolist()
        power = _coarseness(early, late, least, _BULK_PERIODS)
        while (
            len(firsts := np.flatnonzero(np.diff(_period_starts(days, power), prepend=-np.inf)))
            > _MOST_PERIODS
        ):
            power += 1
        return cls(
            power, _period_starts(days[firsts], power), np.add.reduceat(weights, firsts), noise
        )

    @property
    def span(self) -> tuple[float, float]:
        """With a margin of 2 to 6% on either side, for new rows from the same time.

        It leaves out a few stray dates, beyond a gap that is longer than all the others' time.
        """
        low, high = _quantiles(self.weights, _STRAY_SHARE)
        longest_gap = max(self.starts[high] - self.starts[low], 2.0**self.power)
        stretches = np.cumsum(np.diff(self.starts, prepend=self.starts[0]) > longest_gap)
        first, last = self.starts[stretches == stretches[low]][[0, -1]].tolist()
        period = 2.0 ** _coarseness(first, last, self.power, _SPAN_PERIODS)
        return (first // period - 1) * period, (last // period + 2) * period

    def plus(self, other: "Calendar") -> "Calendar":
        starts, weights = np.r_[self.starts, other.starts], np.r_[self.weights, other.weights]
        return Calendar.of(starts, weights, max(self.power, other.power), self.noise + other.noise)

    def minus(self, other: "Calendar", column: Column) -> "Calendar":
        """A few rows may lie further apart than most, and so have the longer periods."""
        power = max(self.power, other.power)
        starts, places = np.unique(_period_starts(self.starts, power), return_inverse=True)
        if np.isin(their_starts := _period_starts(other.starts, power), starts).all():
            ours = np.bincount(places, self.weights).astype(float)
            theirs = np.bincount(np.searchsorted(starts, their_starts), other.weights, len(starts))
            weights, noise = subtract_all(ours, theirs.astype(float), self.noise, "their weights")
            if (weights >= 0).all():
                return Calendar.of(starts[weights > 0], weights[weights > 0], power, noise)
        raise never_learned(f"column {column!r} never held those dates")


_EMPTY = Calendar(_FINEST, np.empty(0), np.empty(0), 0.0)


@stored("calendars")
@dataclass(frozen=True)
class Calendars:
    """One for each of the schema's columns `with_spans`."""

    columns: tuple[Calendar, ...]

    @property
    def reveals(self) -> str:
        return "the number of rows in each period of the date columns" * bool(self.columns)

    @classmethod
    def gather(cls, batch: LabelledBatch) -> "Calendars":
        calendars = []
        for column in batch.schema.with_spans:
            batch.check()
            days = batch.in_any_order[:, batch.schema.variable_of[column]]
            is_filled = ~np.isnan(days)
            calendars.append(Calendar.of(days[is_filled], batch.weights[is_filled]))
        return cls(tuple(calendars))

    def spans(self, schema: Schema) -> Spans:
        pairs = zip(schema.with_spans, self.columns, strict=True)
        return {column: calendar.span for column, calendar in pairs if len(calendar.starts)}

    def plus(self, other: "Calendars", schema: Schema) -> "Calendars":
        return Calendars(tuple(map(Calendar.plus, self.columns, other.columns)))

    def minus(self, other: "Calendars", schema: Schema) -> "Calendars":
        return Calendars(tuple(map(Calendar.minus, self.columns, other.columns, schema.with_spans)))

    def moved(self, move: Move) -> "Calendars":
        by_column = dict(zip(move.old.with_spans, self.columns, strict=True))
        return Calendars(tuple(by_column.get(column, _EMPTY) for column in move.schema.with_spans))

    def scaled(self, factor: float) -> "Calendars":
        return Calendars(
            tuple(
                replace(calendar, weights=calendar.weights * factor, noise=calendar.noise * factor)
                for calendar in self.columns
            )
        )

    def check_within(self, weights: Floats, schema: Schema) -> None:
        """The models' own statistics of these columns are kept by class, and see to that."""

    def agrees_with(self, schema: Schema) -> bool:
        return len(self.columns) == len(schema.with_spans) and all(
            isinstance(calendar, Calendar)
            and type(calendar.power) is int
            and _FINEST <= calendar.power <= _COARSEST
            and are_finite(calendar.starts, len(calendar.starts))
            and are_counts(calendar.weights, len(calendar.starts))
            and is_count(calendar.noise)
            and (np.diff(calendar.starts) > 0).all()
            for calendar in self.columns
        )
