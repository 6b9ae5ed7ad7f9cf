"""The density and the samples of discriminant analysis, for a table with category columns.

To classify, discriminant analysis takes the indicator of each level for a Gaussian number. That
gives no density: it does not sum to 1 over the levels. So the density is that of the numbers, times
the probability of each filled category given the numbers and the categories before it. A level's
probability is the expected value of its indicator, which the same means and covariance give.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.linalg import solve_triangular

from posteriori.arrays import Bools, Floats, Ints
from posteriori.data.batch import Batch, LabelledBatch
from posteriori.data.schema import Schema
from posteriori.families.discriminant.gaussian import Gaussian, same_blanks
from posteriori.families.marginals import Marginals
from posteriori.inference.decision import normalised
from posteriori.inference.likelihood import Likelihood
from posteriori.inference.sampling import Random, draw_categorical
from posteriori.stats.counts import by_column

# A regression can go below 0, so every column keeps this much probability, shared by its levels.
_LEAST_PROBABILITY = 1e-3
# On the indicators. Their covariance is singular, and a steep regression on earlier columns would
# carry each one's error on to the next.
_RIDGE = 0.02


def joint_of_posterior(model: Likelihood, batch: Batch, log_priors: Floats) -> Floats:
    """log p(x, class), such that it agrees both with the model's density and with its posterior."""
    log_posterior = normalised(model.scores(batch), log_priors)
    return log_posterior + model.log_marginal(batch, log_priors)[:, None]


@dataclass(frozen=True)
class _Regression:
    """Of the indicators of some category columns, under one covariance."""

    owners: Ints  # the column of each indicator
    on_numbers: Floats  # standardised numbers x indicators
    on_earlier: Floats  # indicators x indicators, with 0 unless the first is of an earlier column

    def probabilities(self, expected: Floats, indicators: Floats) -> Floats:
        """Given the values that are expected from the numbers, and the earlier columns."""
        shares = expected + (indicators - expected) @ self.on_earlier
        shares = np.maximum(shares, _LEAST_PROBABILITY / np.bincount(self.owners)[self.owners])
        return shares / by_column(shares, self.owners)


@dataclass(frozen=True)
class CategoryDensity:
    """Its numbers are those that vary, standardised. Its indicators are of all the levels."""

    owners: Ints  # the column of each level, among the category columns
    numbers: Gaussian | None  # None if no number varies
    shares: Floats  # classes x levels
    covariances: list[Floats]  # one, or one for each class: levels x (numbers and levels)

    @classmethod
    def of(cls, gaussian: Gaussian, marginals: Marginals, schema: Schema) -> "CategoryDensity":
        n_numeric, owners = len(schema.numbers), schema.level_owners
        n_numbers = int(np.count_nonzero(marginals.varies[:n_numeric]))
        varying = np.flatnonzero(marginals.varies[n_numeric:])
        # This turns the standardised features that vary into the numbers and the indicators.
        deviations = 1 / gaussian.units.factor[n_numbers:]
        to_indicators = np.zeros((len(owners), gaussian.means.shape[1]))
        to_indicators[varying, n_numbers + np.arange(len(varying))] = deviations
        covariances = []
        for g in range(len(gaussian.factors.log_peaks)):
            products = gaussian.factors.times(g, to_indicators)
            covariances.append(np.hstack([products[:, :n_numbers], products @ to_indicators.T]))
        numbers = gaussian.of_first(n_numbers) if n_numbers else None
        return cls(owners, numbers, marginals.means[:, n_numeric:], covariances)

    def log_class_densities(self, batch: Batch) -> Floats:
        logs = np.zeros((len(batch), len(self.shares)))
        if self.numbers:
            logs += self.numbers.log_likelihood(_without_categories(batch))
        numbers, blank_numbers = self._read_numbers(batch)
        blank_columns = batch.codes < 0
        indicators = batch.codes[:, self.owners] == np.arange(len(self.owners))
        rows_with_levels = np.flatnonzero(~blank_columns.all(axis=1))
        for rows in same_blanks(np.hstack([blank_numbers, blank_columns]), rows_with_levels):
            filled, levels = ~blank_numbers[rows[0]], ~blank_columns[rows[0]][self.owners]
            given, observed = numbers[rows], indicators[np.ix_(rows, levels)]
            for k, regression in enumerate(self._regressions(filled, levels)):
                expected = (
                    self.shares[k, levels] + self._deviations(given, k) @ regression.on_numbers
                )
                shares = regression.probabilities(expected, observed)
                logs[rows, k] += (np.log(shares) * observed).sum(axis=1)
        return logs

    def draw_into(self, batch: LabelledBatch, random: Random) -> None:
        """Draws the categories, given the labels and the numbers."""
        numbers, n_levels = self._read_numbers(batch)[0], len(self.owners)
        regressions = self._regressions(np.ones(numbers.shape[1], bool), np.ones(n_levels, bool))
        starts = np.flatnonzero(np.diff(self.owners, prepend=-1, append=-1)).tolist()
        for k, regression in enumerate(regressions):
            rows = np.flatnonzero(batch.labels == k)
            expected = self.shares[k] + self._deviations(numbers[rows], k) @ regression.on_numbers
            indicators, lines = np.zeros(expected.shape), np.arange(len(rows))
            for start, stop in pairwise(starts):
                shares = regression.probabilities(expected, indicators)[:, start:stop]
                drawn = start + draw_categorical(np.log(shares), lines, random.random(len(rows)))
                indicators[lines, drawn], batch.codes[rows, self.owners[start]] = 1, drawn

    def _read_numbers(self, batch: Batch) -> tuple[Floats, Bools]:
        """The standardised numbers with 0 for each blank, and a mask of the blanks."""
        if self.numbers is None:
            return np.empty((len(batch), 0)), np.empty((len(batch), 0), bool)
        numbers, blank = self.numbers.units.read(_without_categories(batch))
        return numbers, np.zeros(numbers.shape, bool) if blank is None else blank

    def _deviations(self, numbers: Floats, k: int) -> Floats:
        return numbers - self.numbers.means[k] if self.numbers else numbers

    def _regressions(self, filled: Bools, levels: Bools) -> list[_Regression]:
        """For each class, the regression of these levels on the filled numbers and each other."""
        owners, regressions = self.owners[levels], []
        factors = self.numbers.factors.restrict(filled) if self.numbers and filled.any() else None
        for g, covariance in enumerate(self.covariances):
            with_numbers, among_levels = np.hsplit(covariance[levels], [len(filled)])
            slopes = np.zeros(with_numbers.shape)
            if factors:
                slopes[:, filled] = factors.solve(g, with_numbers[:, filled])
            residual = among_levels[:, levels] - slopes @ with_numbers.T
            lower = np.linalg.cholesky(residual + _RIDGE * np.eye(len(owners)))
            # A column's expected value is what the whitened surprises of earlier ones add to it.
            earlier = lower * (owners[:, None] > owners)
            on_earlier = solve_triangular(lower, earlier.T, trans="T", lower=True)
            regressions.append(_Regression(owners, slopes.T, on_earlier))
        return regressions * (len(self.shares) // len(regressions))


def _without_categories(batch: Batch) -> Batch:
    return replace(batch, codes=batch.codes[:, :0])
