"""Naive Bayes on columns of measurements and categories."""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np

from posteriori.arrays import Array, Floats
from posteriori.data.batch import LabelledBatch
from posteriori.data.kinds import InputSpec
from posteriori.data.schema import Column, Schema
from posteriori.errors import DataError, quietly, require
from posteriori.families.bell_shape import report_costly_shapes
from posteriori.families.binning import BinningRecipe
from posteriori.families.marginals import Marginals
from posteriori.families.naive import leave_one_out
from posteriori.families.naive.densities import refuse_negative
from posteriori.families.naive.likelihood import Naive
from posteriori.families.naive.numeric import NumericPart, NumericParts
from posteriori.families.naive.recipe import NaiveRecipe
from posteriori.families.naive.terms import FlagTerms, NormalTerms
from posteriori.learning.consistency import DISAGREE
from posteriori.learning.fitted import Fitted
from posteriori.learning.options import Rule, Stage, one_of, option, whole
from posteriori.stats.counts import count_codes, count_flags
from posteriori.stats.histograms import MOST_CELLS, Histograms
from posteriori.stats.moments import Moments
from posteriori.stats.ranges import RANGES, Ranges
from posteriori.stats.statistic import Statistic
from posteriori.stats.summary import Summary

_DENSITY = one_of("gaussian", "kernel", "poisson", "bins")
_DENSITIES = _DENSITY | Rule(
    lambda value: isinstance(value, Mapping) and all(map(_DENSITY.accepts, value.values())),
    "a dict that gives columns one of them",
)


class NaiveBayesRecipe(NaiveRecipe, BinningRecipe):
    input_spec = InputSpec(text=True)
    finds_flags: ClassVar[bool] = True  # and takes a column of only 0 and 1 for a category

    ddof: int = option(0, whole(0, 1), Stage.ESTIMATING)
    numeric: str | Mapping[Any, str] = option("gaussian", _DENSITIES, Stage.GATHERING)

    def densities(self, schema: Schema) -> Array:
        """The name of each numeric column's density."""
        if self.bins not in ("auto", {}) and not self._uses("bins"):
            raise ValueError("bins is given, but no column is cut into any. Set numeric='bins'.")
        if isinstance(self.numeric, str):
            return np.full(len(schema.numbers), self.numeric, "U8")
        names = np.full(len(schema.kinds), "gaussian")
        for column, name in self.numeric.items():
            position = schema.position(column, "numeric")
            if (kind := schema.kinds[position]) in ("category", "text"):
                raise DataError(
                    f"`numeric` names the {kind} column {column!r}. Give it the kind 'numeric', or "
                    "leave it out."
                )
            names[position] = name
        return names[schema.numbers]

    def _uses(self, density: str) -> bool:
        names = [self.numeric] if isinstance(self.numeric, str) else self.numeric.values()
        return density in names

    def binned_columns(self, schema: Schema) -> list[Column]:
        if not self._uses("bins"):
            return []
        return [schema.nodes[j] for j in np.flatnonzero(self.densities(schema) == "bins")]

    def statistics_size(self, schema: Schema, n_rows: int) -> int:
        per_number = 12 + self._uses("kernel") * min(n_rows, MOST_CELLS)
        return len(schema.classes) * (
            per_number * len(schema.numbers) + int(schema.state_starts[-1])
        )

    def gather_numbers(self, batch: LabelledBatch) -> Mapping[str, Statistic]:
        parts: dict[str, Statistic] = {"moments": Moments.gather(batch.dense, batch, "numbers")}
        if self.finds_flags:
            parts |= count_flags(batch)
        if self._uses("bins"):
            parts["bins"] = count_codes(batch.bins(), batch, "bins")
            parts[RANGES] = Ranges.gather(batch)
        if self._uses("kernel"):
            parts["histograms"] = Histograms.gather(batch, self.densities(batch.schema) == "kernel")
        if self._uses("poisson"):
            refuse_negative(batch, np.flatnonzero(self.densities(batch.schema) == "poisson"))
        return parts

    def check_summary(self, summary: Summary) -> None:
        super().check_summary(summary)
        densities, moments = self.densities(summary.schema), summary.part("moments", Moments)
        require((moments.low[:, densities == "poisson"] >= 0).all(), DISAGREE)
        if self._uses("kernel"):
            has_counts = [
                column.counts.any() for column in summary.part("histograms", Histograms).columns
            ]
            require(
                np.array_equal(has_counts, (densities == "kernel") & moments.count.any(0)), DISAGREE
            )

    def estimate_numbers(self, summary: Summary) -> NumericPart:
        names = self.densities(summary.schema)
        if not len(names):
            return NumericPart(lambda: np.empty(0), lambda kept: {})
        marginals = Marginals.of(summary.part("moments", Moments), self.ddof, summary.schema)
        if self.finds_flags:
            is_flag = ~summary.counts("others").any(axis=0)
            names[is_flag & ((names == "gaussian") | (names == "kernel"))] = "flags"
        parts = NumericParts(summary, marginals, self.alpha)
        part = parts.gaussian(marginals.varies & (names == "gaussian"))
        used = [name for name in ("bins", "poisson", "kernel") if self._uses(name)]
        if self.finds_flags:
            used.insert(0, "flags")
        for name in used:
            has_term = marginals.varies
            if name == "poisson":  # a constant count still has a rate, and so a term
                has_term = has_term | summary.part("moments", Moments).count.any(axis=0)
            if (columns := has_term & (names == name)).any():
                part += getattr(parts, name)(columns)
        # All the models that a search estimates from this summary rank its columns alike.
        ranked = partial(summary.shared, f"information {self.ddof}", part.information)
        return NumericPart(ranked, part.terms)

    def review(self, fitted: Fitted[Any]) -> None:
        inner = fitted.nesting[-1]  # whose options may have been tuned
        if isinstance(terms := inner.likelihood.terms.get("numbers"), NormalTerms):
            report_costly_shapes(fitted, terms.used)

    def leave_out_numbers(
        self, summary: Summary, likelihood: Naive, batch: LabelledBatch
    ) -> Floats | None:
        normal, flags = likelihood.terms.get("numbers"), likelihood.terms.get("flags")
        if likelihood.terms.keys() & {"bins", "poisson", "kernel"}:
            return None
        if not isinstance(normal, NormalTerms):
            return np.zeros((len(batch), likelihood.n_classes))
        moments, used = summary.part("moments", Moments), normal.used
        with quietly():
            marginals = Marginals.of(moments, self.ddof, summary.schema)
        scores = leave_one_out.gaussian(moments, marginals, used, batch, self.ddof)
        if self.finds_flags:  # without its one other value, a column would turn into a flag
            cells = batch.dense[:, summary.counts("others").sum(axis=0) == 1]
            scores[((cells != 0) & (cells != 1) & ~np.isnan(cells)).any(axis=1)] = np.nan
        if isinstance(flags, FlagTerms):
            counts = np.stack(
                [summary.counts(name)[:, flags.columns] for name in ("zeros", "ones")], 2
            )
            owners, codes = np.arange(counts[0].size) // 2, flags.codes(batch)
            codes = np.where(
                codes < 0, -1, 2 * (codes % len(flags.columns)) + codes // len(flags.columns)
            )
            scores += leave_one_out.categorical(
                counts.reshape(len(counts), -1), owners, codes, batch.labels, self.alpha
            )
        return scores


class GaussianNBRecipe(NaiveBayesRecipe):
    input_spec = InputSpec(booleans="numeric", text=True)
    finds_flags = False


class CategoricalNBRecipe(NaiveBayesRecipe):
    input_spec = InputSpec(numbers="category", text=True)
