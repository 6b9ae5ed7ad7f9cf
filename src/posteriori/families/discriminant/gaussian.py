"""Gaussian classes: the one model behind LDA, QDA and RDA."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from posteriori.arrays import Bools, Floats, Ints
from posteriori.data.batch import Batch
from posteriori.data.schema import Schema
from posteriori.families.discriminant.factors import NEGLIGIBLE, Factors, Whitened
from posteriori.families.marginals import Marginals
from posteriori.inference.reasons import ClassPair
from posteriori.inference.sampling import Random
from posteriori.kernels import gaussians as kernels
from posteriori.kernels.cells import LARGEST

_MANY_BLANKS = 64  # past this, and half of the columns, it is cheaper to factor the filled ones
_FAR_DEVIATIONS = 1e3  # a class mean this many deviations out would cost the shortcut its digits
_LARGEST_PRECISION = 1e8  # of a feature given the others; subtracting more loses half the digits


@dataclass(frozen=True, eq=False)
class Standardiser:
    """Turns a batch into the standardised features that vary."""

    columns: Ints | None  # None if all features vary
    owners: Ints  # the column of the table that each comes from
    table: Floats  # the centres, the factors, and then each class's means

    @classmethod
    def of(cls, schema: Schema, marginals: Marginals) -> "Standardiser":
        varies = marginals.varies
        columns = None if varies.all() else np.flatnonzero(varies)
        table_rows = (
            marginals.centre[varies],
            marginals.pooled[varies] ** -0.5,
            marginals.means[:, varies],
        )
        return cls(
            columns, schema.feature_owners[varies], np.ascontiguousarray(np.vstack(table_rows))
        )

    @property
    def centre(self) -> Floats:
        return self.table[0]

    @property
    def factor(self) -> Floats:
        return self.table[1]

    @property
    def standardised_means(self) -> Floats:
        return (self.table[2:] - self.centre) * self.factor

    def select(self, batch: Batch) -> Floats:
        """The features that vary, as they are."""
        has_levels = batch.codes.shape[1] > 0
        features = batch.shared("features", batch.features) if has_levels else batch.in_any_order
        return features if self.columns is None else features.take(self.columns, axis=1)

    def read(self, batch: Batch) -> tuple[Floats, Bools | None]:
        """The standardised rows, with 0 for each blank, and a mask of the blanks or None."""
        has_blanks, features = batch.has_blanks, np.ascontiguousarray(self.select(batch))
        rows = np.empty(features.shape)
        kernels.standardise(features, self.table, rows)
        return rows, np.isnan(features) if has_blanks else None


@dataclass(frozen=True)
class Gaussian:
    """Means are standardised. `factors` holds one covariance for all classes, or one for each."""

    units: Standardiser
    means: Floats
    factors: Factors

    @cached_property
    def is_linear(self) -> bool:
        return len(self.factors.log_peaks) == 1

    @cached_property
    def discriminants(self) -> tuple[Floats, Floats]:
        """With one covariance: the slopes, columns x classes, and the intercepts of the scores."""
        slopes = self.factors.solve(0, self.means)
        return np.ascontiguousarray(slopes.T), -0.5 * (slopes * self.means).sum(axis=1)

    def scores(self, batch: Batch) -> Floats:
        return self._score(batch, relative=self.is_linear)

    def log_likelihood(self, batch: Batch) -> Floats:
        return self._score(batch, relative=False)

    def itemise(self, batch: Batch, pair: ClassPair) -> Floats:
        """Each feature's part of the gap between the two classes' log densities."""
        rows, blank = self.units.read(batch)
        if blank is None:
            return self._feature_parts(rows, pair)
        parts = np.zeros(rows.shape)
        for group in same_blanks(blank, np.flatnonzero(~blank.all(axis=1))):
            filled = ~blank[group[0]]
            group_pair = ClassPair(pair.predicted[group], pair.against[group])
            if filled.all():
                parts[group] = self._feature_parts(rows[group], group_pair)
            elif (slopes := self._slopes_given(filled)) is not None:
                parts[group] = self._linear_parts(rows[group], group_pair, slopes)
            else:
                cells = np.ix_(group, filled)
                parts[cells] = self._marginal(filled)._feature_parts(rows[cells], group_pair)
        return parts

    def changes_by_swaps(self, batch: Batch, donors: Ints, starts: Ints) -> Floats:
        """As in `Likelihood`, for the runs of features that begin at `starts`.

        A step d from x changes a log density by -d'P(x - mean) - d'Pd / 2, for the precision P.
        """
        rows, factors = self.units.read(batch)[0], self.factors
        steps, changes = rows[donors] - rows, np.empty((len(rows), len(starts), len(self.means)))
        runs = [
            np.arange(a, b) for a, b in pairwise([*starts.tolist(), rows.shape[1]]) if b > a + 1
        ]
        for g in range(len(factors.log_peaks)):
            pulls = steps * factors.precision_diagonals[g]
            for run in runs:
                unit_vectors = (run[:, None] == np.arange(rows.shape[1])).astype(float)
                pulls[:, run] = steps[:, run] @ factors.solve(g, unit_vectors)[:, run]
            parts = -steps * (pulls / 2 + factors.solve(g, rows))
            classes = slice(None) if self.is_linear else slice(g, g + 1)
            for k, slopes in enumerate(factors.solve(g, self.means[classes]), g):
                changes[..., k] = np.add.reduceat(parts + steps * slopes, starts, axis=1)
        return changes

    def of_first(self, n_features: int) -> "Gaussian":
        """The distribution of the first few features that vary."""
        units, kept = self.units, np.arange(self.means.shape[1]) < n_features
        columns = np.arange(n_features) if units.columns is None else units.columns[kept]
        first = Standardiser(
            columns, units.owners[kept], np.ascontiguousarray(units.table[:, kept])
        )
        return Gaussian(first, self.means[:, kept], self.factors.restrict(kept))

    def _marginal(self, filled: Bools) -> "Gaussian":
        return Gaussian(self.units, self.means[:, filled], self.factors.restrict(filled))

    def _slopes_given(self, filled: Bools) -> Floats | None:
        """Classes x features, with the blanks integrated out. None if that takes the marginal.

        Each class's mean moves in the blank features until their slopes vanish. Where features are
        tied, it must keep to the ties, each of which adds a Lagrange multiplier.
        """
        blank = ~filled
        if not self.is_linear or _have_many(blank[None])[0] or self._imprecise[blank].any():
            return None
        assert isinstance(self.factors, Whitened)
        if (ties := self.factors.ties_of(blank)) is None:
            return None
        slopes = self.discriminants[0]
        moves = np.hstack([self.factors.precisions[0][:, blank], ties])
        system = np.vstack([moves[blank], np.pad(ties[blank].T, [(0, 0), (0, ties.shape[1])])])
        lost = moves @ np.linalg.solve(system, np.vstack([slopes[blank], (self.means @ ties).T]))
        return (slopes - lost).T * filled

    def _linear_parts(self, rows: Floats, pair: ClassPair, slopes: Floats) -> Floats:
        a, b = pair
        return (slopes[a] - slopes[b]) * (rows - (self.means[a] + self.means[b]) / 2)

    def _feature_parts(self, rows: Floats, pair: ClassPair) -> Floats:
        if self.is_linear:
            return self._linear_parts(rows, pair, self.discriminants[0].T)
        (a, b), parts = pair, np.zeros(rows.shape)
        for k in np.union1d(a, b).tolist():
            involves_k = (a == k) | (b == k)
            deviations = rows[involves_k] - self.means[k]
            terms = deviations * self.factors.solve(k, deviations) + self.factors.log_volumes(k)
            parts[involves_k] += np.where(a[involves_k] == k, -0.5, 0.5)[:, None] * terms
        return parts

    def draw(self, labels: Ints, random: Random) -> Floats:
        """The features that vary, in the user's units."""
        rows = self.means[labels]
        for g in range(len(self.factors.log_peaks)):
            class_rows = np.flatnonzero((labels == g) | self.is_linear)
            rows[class_rows] += self.factors.noise(g, len(class_rows), random)
        return rows / self.units.factor + self.units.centre

    def _score(self, batch: Batch, relative: bool) -> Floats:
        """Log densities of the filled cells; if `relative`, less that of a class at the centre."""
        units, blank = self.units, None
        scores, n_odd = self._score_as_complete(units.select(batch), units.table, relative)
        if units.columns is None:
            batch.check_if(n_odd > 0)
        if n_odd:
            rows, blank = units.read(batch)
            assert blank is not None
            self._integrate(rows, blank, relative, scores)
        if not relative:
            log_factors = np.log(units.factor)
            # A matrix product would round a row's sum in a way that depends on the batch.
            of_filled = log_factors if blank is None else ~blank * log_factors
            scores += of_filled.sum(axis=-1, keepdims=True)
        return scores

    def score_rows(self, rows: Floats, blank: Bools | None, relative: bool) -> Floats:
        """The same for rows that are standardised already, and in those units."""
        rows = np.ascontiguousarray(rows)
        scores = self._score_as_complete(rows, self._identity_units, relative)[0]
        if blank is not None:
            self._integrate(rows, blank, relative, scores)
        return scores

    @cached_property
    def _identity_units(self) -> Floats:
        """The table of a `Standardiser` that changes nothing."""
        table = np.empty((2 + len(self.means), self.means.shape[1]))
        table[0], table[1], table[2:] = 0, 1, self.means
        return table

    def _score_as_complete(
        self, features: Floats, units: Floats, relative: bool
    ) -> tuple[Floats, int]:
        """The scores with each blank at the centre, and whether the kernel met any."""
        if not self.is_linear:
            return self._log_densities(features, units)
        scores = np.empty((len(features), len(self.means)))
        n_odd = kernels.write_linear(features, units, *self._panels, scores)
        if not relative:
            scores += self._log_densities(features, units)[0]
        return scores, n_odd

    @cached_property
    def _panels(self) -> tuple[Floats, Floats]:
        return kernels.panels_of(self.discriminants[0]), self.discriminants[1]

    @cached_property
    def _whiteners(self) -> tuple[Floats, Ints]:
        assert isinstance(self.factors, Whitened)
        panels = np.array(list(map(kernels.panels_of, self.factors.whiteners)))
        return panels, kernels.depths_of(panels)

    def _log_densities(self, features: Floats, units: Floats) -> tuple[Floats, int]:
        """Under each covariance: at its class's mean or, if the classes share it, at the centre."""
        factors, peaks = self.factors, self.factors.log_peaks
        logs = np.empty((len(features), len(peaks)))
        means = units[:1] if self.is_linear else units[2:]
        if isinstance(factors, Whitened):
            n_odd = kernels.write_quadratic(features, units, means, *self._whiteners, peaks, logs)
            return logs, n_odd
        is_filled = abs(features) <= LARGEST
        rows = features if is_filled.all() else np.where(is_filled, features, units[0])
        for g, mean in enumerate(means):
            logs[:, g] = peaks[g] - 0.5 * factors.distances(g, (rows - mean) * units[1])
        return logs, is_filled.size - int(np.count_nonzero(is_filled))

    def _integrate(self, rows: Floats, blank: Bools, relative: bool, scores: Floats) -> None:
        """Integrates the blanks out of the scores, in place."""
        needs_marginal = self._needs_marginal(blank)
        correctable = _by_pattern(blank, np.flatnonzero(blank.any(axis=1) & ~needs_marginal))
        if len(correctable):
            scores += self._corrections(rows, blank, correctable, relative)
        for group in same_blanks(blank, np.flatnonzero(needs_marginal)):
            filled = ~blank[group[0]]
            if relative and (slopes := self._slopes_given(filled)) is not None:
                scores[group] = self._linear_scores(rows[group], slopes)
            else:
                filled_cells = rows[np.ix_(group, filled)]
                scores[group] = self._marginal(filled).score_rows(filled_cells, None, relative)

    def _linear_scores(self, rows: Floats, slopes: Floats) -> Floats:
        """Of standardised rows, by a kernel that rounds alike in a batch of any size."""
        scores = np.empty((len(rows), len(slopes)))
        panels = kernels.panels_of(np.ascontiguousarray(slopes.T))
        intercepts = -0.5 * (slopes * self.means).sum(axis=1)
        kernels.write_linear(rows, self._identity_units, panels, intercepts, scores)
        return scores

    def _needs_marginal(self, blank: Bools) -> Bools:
        """The rows that `_corrections` cannot serve."""
        return _have_many(blank) | blank[:, self.entangled].any(axis=1)

    @cached_property
    def _imprecise(self) -> Bools:
        """The features for which the inverse covariance is lacking, or would lose digits."""
        factors, width = self.factors, len(self.units.owners)
        if not isinstance(factors, Whitened) or width > 2 * factors.rank + _MANY_BLANKS:
            return np.ones(width, bool)  # wide data has no inverse covariance to hold
        are_far = np.abs(self.means).max(axis=0) > _FAR_DEVIATIONS
        return are_far | (np.max(factors.precision_diagonals, axis=0) > _LARGEST_PRECISION)

    @cached_property
    def entangled(self) -> Bools:
        """The features whose blanks the inverse covariance alone cannot integrate out.

        A column that is a combination of others is one: when it is blank, they still tell it.
        """
        factors, owners, entangled = self.factors, self.units.owners, self._imprecise.copy()
        if not entangled.all() and isinstance(factors, Whitened) and factors.dropped is not None:
            # Well under what `restrict` takes for nothing, or the two could disagree on a blank.
            is_tied = (abs(factors.dropped) > NEGLIGIBLE / 100) & (owners != owners[:, None])
            entangled |= is_tied.any(axis=1)
        return entangled

    @cached_property
    def _pulls(self) -> list[Floats]:
        """Each inverse covariance times its classes' means, and the centre if it is shared."""
        if self.is_linear:
            return [np.vstack([self.discriminants[0].T, np.zeros(self.means.shape[1])])]
        return [self.factors.solve(k, mean[None]) for k, mean in enumerate(self.means)]

    def _corrections(self, rows: Floats, blank: Bools, order: Ints, relative: bool) -> Floats:
        """What integrating out the blanks adds to the scores of the rows in `order`."""
        assert isinstance(self.factors, Whitened)
        parts = []
        for precision, pulls in zip(self.factors.precisions, self._pulls, strict=True):
            parts.append(np.zeros((len(rows), len(pulls))))
            kernels.integrate_blanks(
                rows, blank, order, precision, np.ascontiguousarray(pulls), parts[-1]
            )
        if not self.is_linear:
            return np.hstack(parts)
        return parts[0][:, :-1] - parts[0][:, -1:] if relative else parts[0][:, :-1]


def _have_many(blank: Bools) -> Bools:
    """The rows with so many blanks that it is cheaper to factor the filled cells."""
    n_blank, width = np.count_nonzero(blank, axis=1), blank.shape[1]
    return (n_blank > min(max(_MANY_BLANKS, width // 2), width - 1)) & (n_blank > 0)


def _by_pattern(blank: Bools, rows: Ints) -> Ints:
    """The rows in an order that puts equal patterns of blanks together."""
    if len(rows) < 2:
        return rows
    words = np.packbits(blank[rows], axis=1)
    words = np.pad(words, [(0, 0), (0, -words.shape[1] % 8)]).view(np.uint64)
    return rows[np.lexsort(words.T)]


def same_blanks(blank: Bools, rows: Ints) -> Iterator[Ints]:
    """These rows, in sets that have the same pattern of blanks."""
    if len(ordered := _by_pattern(blank, rows)):
        patterns = blank[ordered]
        yield from np.split(
            ordered, np.flatnonzero((patterns[1:] != patterns[:-1]).any(axis=1)) + 1
        )
