"""The densities that naive Bayes can give a numeric column. Each makes its part of the model."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from posteriori.arrays import Bools, Floats
from posteriori.families import information
from posteriori.families.marginals import Marginals
from posteriori.families.naive.densities import Density, KernelTerms, PoissonTerms
from posteriori.families.naive.terms import BinTerms, FlagTerms, NormalTerms, Terms
from posteriori.stats.histograms import Histograms
from posteriori.stats.moments import Moments
from posteriori.stats.summary import Summary


@dataclass(frozen=True)
class NumericPart:
    """Some numeric columns: how much each tells, and the terms of those that are kept."""

    information: Callable[[], Floats]  # -inf for a column that it does not cover
    terms: Callable[[Bools], Mapping[str, Terms]]

    def __add__(self, other: "NumericPart") -> "NumericPart":
        return NumericPart(
            lambda: np.maximum(self.information(), other.information()),
            lambda kept: {**self.terms(kept), **other.terms(kept)},
        )


def _part(
    name: str, own: Bools, tell: Callable[[], Floats], terms: Callable[[Bools], Terms]
) -> NumericPart:
    """`tell` gives a value for each of the columns that `own` marks."""

    def spread() -> Floats:
        values = np.full(len(own), -np.inf)
        values[own] = tell()
        return values

    return NumericPart(spread, lambda kept: {name: terms(own & kept)})


@dataclass(frozen=True)
class Densities:
    summary: Summary
    marginals: Marginals
    alpha: float

    @property
    def _moments(self) -> Moments:
        return self.summary.part("moments", Moments)

    @property
    def _weight(self) -> float:
        return float(self.summary.class_weights.sum())

    def gaussian(self, own: Bools) -> NumericPart:
        marginals = self.marginals
        arrays = marginals.means, marginals.variances, self._moments.count
        return _part(
            "numbers",
            own,
            lambda: information.of_gaussians(
                arrays[0][:, own], arrays[1][:, own], arrays[2][:, own], self._weight
            ),
            lambda kept: NormalTerms.of(marginals, kept),
        )

    def flags(self, own: Bools) -> NumericPart:
        zeros, ones = self.summary.counts("zeros"), self.summary.counts("ones")
        return _part(
            "flags",
            own,
            lambda: information.of_presence(ones, self._moments.count, self._weight)[own],
            lambda kept: FlagTerms.of(zeros, ones, np.flatnonzero(kept), self.alpha),
        )

    def bins(self, own: Bools) -> NumericPart:
        counts, sizes = self.summary.counts("bins"), self.summary.schema.sizes[: len(own)]
        return _part(
            "bins",
            own,
            lambda: information.of_columns(counts, sizes, self._weight)[own],
            lambda kept: BinTerms.of(counts, sizes, self.alpha, kept),
        )

    def poisson(self, own: Bools) -> NumericPart:
        moments = self._moments
        return _part(
            "poisson",
            own,
            lambda: information.of_poissons(
                moments.mean[:, own], moments.count[:, own], self._weight
            ),
            lambda kept: PoissonTerms.of(moments, np.flatnonzero(kept), self.alpha),
        )

    def kernel(self, own: Bools) -> NumericPart:
        histograms = self.summary.part("histograms", Histograms).columns
        filled = self._moments.count
        found = {
            j: Density.of(histograms[j], self.marginals, j, self.summary.class_weights > 0)
            for j in np.flatnonzero(own).tolist()
        }
        return _part(
            "kernel",
            own,
            lambda: np.array([found[j].information(filled[:, j], self._weight) for j in found]),
            lambda kept: KernelTerms(np.flatnonzero(kept), [found[j] for j in found if kept[j]]),
        )
