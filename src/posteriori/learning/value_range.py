"""Which values of a numeric column are worth drawing, as far as a fitted model knows them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.schema import Column
from posteriori.stats.margins import Margins
from posteriori.stats.summary import Summary

_SHARES = np.linspace(0.002, 0.998, 101)  # without the furthest values, which squeeze the rest


@dataclass(frozen=True)
class ValueRange:
    values: Floats  # rising from the first to the last to draw, and denser where the rows are
    edges: Floats = field(default_factory=lambda: np.empty(0))  # at which the scores jump
    is_binary: bool = False  # the column holds nothing but the first value and the last
    least: float = -np.inf  # the model may refuse a number below this

    @classmethod
    def of_edges(cls, edges: Sequence[float] | Floats) -> "ValueRange | None":
        """An outer bin has the width of the next or the mean, but stops at 0 if edges are above."""
        if not len(cuts := np.array(edges, float)):
            return None
        widths = np.diff(cuts) if len(cuts) > 1 else abs(cuts) + (cuts == 0)
        widths = np.maximum(widths, widths.mean())
        low = max(cuts[0] - widths[0], 0 if cuts[0] > 0 else -np.inf)
        return cls(np.r_[low, cuts, cuts[-1] + widths[-1]], cuts)

    @classmethod
    def of_cells(cls, cells: Floats) -> "ValueRange | None":
        """From a sample of the column, which may have blanks."""
        if not len(distinct := np.unique(filled := cells[~np.isnan(cells)])):
            return None
        values = np.quantile(filled, _SHARES, method="nearest")
        return cls(values if values[0] < values[-1] else distinct, is_binary=len(distinct) <= 2)

    @classmethod
    def of_summary(cls, summary: Summary, column: Column) -> "ValueRange | None":
        """From the column's bins and its moments, whichever the summary has."""
        of_bins = cls.of_edges(summary.schema.edges.get(column, ()))
        margins, j = Margins.of(summary), summary.schema.variable_of[column]
        if not margins or not margins.filled[j]:
            return of_bins
        low, high = margins.lows[j], margins.highs[j]
        if margins.is_binary(j):
            return cls(np.array([low, high]), is_binary=True, least=low)
        # The quantiles of a column that seldom varies would all be the same.
        around_mean = margins.means[j] + np.array([-2, 2]) * np.sqrt(margins.variances[j])
        values = np.sort(np.r_[margins.quantiles(j, _SHARES), np.clip(around_mean, low, high)])
        return cls.unite([cls(values, least=low), of_bins])

    @classmethod
    def unite(cls, ranges: Iterable["ValueRange | None"]) -> "ValueRange | None":
        """One that covers them all."""
        if not (known := [each for each in ranges if each]):
            return None
        binary = next((each for each in known if each.is_binary), None)
        if binary and all(each.is_binary or len(each.edges) == 1 for each in known):
            return binary
        least = max(each.least for each in known)
        values = np.sort(np.concatenate([each.values for each in known]))
        edges = np.unique(np.concatenate([each.edges for each in known]))
        return cls(np.maximum(values, least), edges, least=least)
