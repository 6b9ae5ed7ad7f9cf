"""Pooling, shrinkage toward the diagonal, and the ridge, in that order."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from posteriori.arrays import Floats
from posteriori.families.discriminant.covariance import SampleCovariance
from posteriori.families.discriminant.matrices import SAFE_RIDGE, ZERO_EIGENVALUE, Full, Matrix
from posteriori.families.marginals import Marginals

AMPLE_FREEDOM = 10  # degrees of freedom for each feature, from which on nothing is shrunk
# The most likely shrinkage suits the density, and classifying does better with somewhat more.
_MOST_OVER_LIKELIEST = 3
# Less shrinkage must raise the separation by this factor, and by this many standard errors.
_CLEAR_RATIO, _CLEAR_NOISE = 1.3, 0.5
MOST_DECOMPOSED = 500  # features; with more, eigenvalues take longer than the fit and gain nothing
_SHRINKAGES = np.geomspace(1e-9, 1, 217)  # that are compared, each a tenth above the last


@dataclass(frozen=True)
class Regularisation:
    pooling: float
    shrinkage: float | Literal["auto"]
    ridge: float
    penalty: Floats | None = None  # what the ridge multiplies: a matrix, its diagonal, or else I
    is_capped: bool = True  # whether the likelihood sets a ceiling on automatic shrinkage

    def is_like(self, other: "Regularisation") -> bool:
        """As `==`, but the penalty matrices must be the same object, which is quick to see."""
        ours, theirs = ({**vars(each), "penalty": id(each.penalty)} for each in (self, other))
        return ours == theirs

    def _ridges(self, marginals: Marginals) -> Floats:
        """What the ridge adds, in standardised units: a matrix or its diagonal."""
        varies, penalty = marginals.varies, self.penalty
        factors = self.ridge / marginals.pooled[varies]
        if penalty is None or penalty.ndim == 1:
            return factors if penalty is None else factors * penalty[varies]
        ridges = (penalty if varies.all() else penalty[np.ix_(varies, varies)]) * np.sqrt(factors)
        ridges *= np.sqrt(factors)[:, None]
        return ridges

    def apply(self, covariance: SampleCovariance) -> tuple[Floats, list[Matrix], Matrix]:
        """The shrinkage and covariance of each class (or the one of all), and the pooled one."""
        marginals = covariance.marginals
        ridge = self._ridges(marginals)
        blends = [
            matrix.blend(covariance.pooled, self.pooling) if 0 < self.pooling < 1 else matrix
            for matrix in covariance.classes or [covariance.pooled]
        ]
        if self.shrinkage != "auto":
            shrinkages = np.full(len(blends), float(self.shrinkage))
        else:
            separation = _Separation(covariance)
            shrinkages = np.array(
                [
                    self._automatic_shrinkage(covariance, k, blend, separation)
                    for k, blend in enumerate(blends)
                ]
            )
            if covariance.classes and self.pooling and covariance.weight < len(ridge):
                # Every blend of wide data spans all the training rows, and the least shrunk one
                # would claim them all.
                shrinkages[:] = shrinkages[covariance.has_rows].mean()
        if covariance.classes:
            shrinkages[~covariance.has_rows] = shrinkages[covariance.has_rows][0]
        matrices = [
            _shrunk(blend, shrinkage, ridge)
            for blend, shrinkage in zip(blends, shrinkages, strict=True)
        ]
        if not covariance.classes:
            return shrinkages, matrices, matrices[0]
        # Where no row varies, as in the sum of a column's indicators, a class's variance is only
        # what it was given. If the classes were given unlike amounts, that favours some whatever
        # the row holds: the unshrunk matrix then has those directions dropped.
        unlike = (
            np.ptp(shrinkages) > 0
            or not marginals.has_variance[covariance.has_rows][:, marginals.varies].all()
        )
        if unlike and covariance.weight - covariance.has_rows.sum() >= len(ridge):
            return shrinkages, matrices, covariance.pooled
        return shrinkages, matrices, _shrunk(covariance.pooled, shrinkages.min(), ridge)

    def _automatic_shrinkage(
        self, covariance: SampleCovariance, k: int, matrix: Matrix, separation: "_Separation"
    ) -> float:
        """The shrinkage of least squared error: the correlations' variance over their mean square.

        For Gaussian rows a standardised product has the variance 1 + r^2, so the sum of the
        squared correlations is all that this needs, and fourth moments need not be kept. It fades
        to 0 as the rows become plenty, so that no single row changes the model much.

        Squared error hardly notices a direction of small variance, such as shape beside size, and
        would bury it. The likelihood does notice, and so it sets a ceiling.
        """
        marginals, width = covariance.marginals, covariance.counts.shape[1]
        pooled_freedom = covariance.freedoms.sum()
        freedom = covariance.freedoms[k] if covariance.classes else pooled_freedom
        scarcity = scarcity_of(freedom, width)
        if scarcity < ZERO_EIGENVALUE:
            return 0.0
        squares = matrix.squared_correlations()
        if squares <= ZERO_EIGENVALUE:
            return scarcity
        usable = marginals.varies_within if self.pooling else marginals.has_variance[k]
        n_usable = np.count_nonzero(usable)
        share = (1 - self.pooling) ** 2  # of the blend's variance that the class's own rows cause
        variance = (share / freedom if freedom > 1e-9 else 0) + (1 - share) / max(pooled_freedom, 1)
        shrinkage = scarcity * least_error_shrinkage(variance, int(n_usable), squares)
        if n_usable > MOST_DECOMPOSED or not shrinkage or not self.is_capped:
            return shrinkage
        dense = matrix.take(usable[marginals.varies]).dense()
        shrinkage = min(shrinkage, _MOST_OVER_LIKELIEST * _likeliest_shrinkage(dense, 1 / variance))
        return min(shrinkage, separation.best_shrinkage(shrinkage))


def scarcity_of(freedom: float, width: int) -> float:
    """Near 1 where the rows are few for so many features, and 0 or less where they are ample."""
    return 1 - (freedom / (AMPLE_FREEDOM * width)) ** 2 if width else 0


def least_error_shrinkage(variance: float, width: int, squares: float) -> float:
    """From the variance of a correlation of 0, and the sum of the squared correlations."""
    return min(1.0, variance * (width * (width - 1) + squares) / squares)


def _shrunk_spectra(
    eigenvalues: Floats, shrinkages: Floats, freedom: float
) -> tuple[Floats, Floats, Floats]:
    """For each shrinkage s: the eigenvalues of C, the trace t, and 1 - (1 - s) t / freedom.

    With R the correlations, C = (1 - s) R + s I and t = trace(inv(C) R), a row that is left out has
    a squared distance of about t / (1 - (1 - s) t / freedom), by the Sherman-Morrison formula.
    """
    variances = np.outer(1 - shrinkages, eigenvalues) + shrinkages[:, None]
    traces = (1 / variances) @ eigenvalues
    return variances, traces, 1 - (1 - shrinkages) * traces / freedom


def _likeliest_shrinkage(covariance: Floats, freedom: float) -> float:
    """The shrinkage under which a new Gaussian row would be most likely."""
    deviations = np.sqrt(np.diagonal(covariance))
    eigenvalues = np.linalg.eigvalsh(covariance / deviations / deviations[:, None])
    is_nonzero = eigenvalues > ZERO_EIGENVALUE
    if np.count_nonzero(is_nonzero) < freedom - 0.5:
        # The rows could have filled more directions, so new rows will not vary in those either.
        eigenvalues = eigenvalues[is_nonzero]
    variances, traces, remaining = _shrunk_spectra(np.maximum(eigenvalues, 0), _SHRINKAGES, freedom)
    distances = traces / np.maximum(remaining, 1e-12)
    return float(_SHRINKAGES[(np.log(variances).sum(axis=1) + distances).argmin()])


@dataclass(frozen=True)
class _Separation:
    """How far apart the classes of new rows would lie, under each shrinkage of the pooled matrix.

    That is the squared distance between the class means along the discriminants, less what noise
    adds to it, over the variance of new rows along them.
    """

    covariance: SampleCovariance

    def best_shrinkage(self, shrinkage: float) -> float:
        """This shrinkage, or a lower one if that clearly parts the classes better.

        One tight direction among many ordinary ones hardly changes the likelihood, yet the classes
        may differ in it alone.
        """
        rank = len(self._spectrum[0])
        if rank >= self.covariance.freedoms.sum() - 0.5:  # then no direction is well determined
            return shrinkage
        (given,), lower = self._at(np.array([shrinkage])), self._on_grid[shrinkage > _SHRINKAGES]
        noise = np.sqrt(2 * self._n_contrasts * rank)
        if lower.max(initial=0) <= max(_CLEAR_RATIO * given, given + _CLEAR_NOISE * noise):
            return shrinkage
        return float(_SHRINKAGES[np.flatnonzero(lower > 0.99 * lower.max())[-1]])

    @cached_property
    def _on_grid(self) -> Floats:
        return self._at(_SHRINKAGES)

    def _at(self, shrinkages: Floats) -> Floats:
        (eigenvalues, between), freedom = self._spectrum, self.covariance.freedoms.sum()
        variances, traces, remaining = _shrunk_spectra(eigenvalues, shrinkages, freedom)
        stretches = 1 / remaining  # from learned rows to new ones
        distances = (between / variances).sum(axis=1) - self._n_contrasts * traces * stretches
        spreads = (between * eigenvalues / variances**2).sum(axis=1) * stretches**2
        return np.maximum(distances, 0) ** 2 / np.maximum(spreads, 1e-300)

    @property
    def _n_contrasts(self) -> int:
        return int(np.count_nonzero(self.covariance.has_rows)) - 1

    @cached_property
    def _spectrum(self) -> tuple[Floats, Floats]:
        """The eigenvalues that are not zero, and the scatter of the class means along each."""
        covariance, marginals = self.covariance, self.covariance.marginals
        eigenvalues, vectors = covariance.pooled_spectrum
        deviations = np.sqrt(np.where(marginals.varies, marginals.pooled, 1))
        means = ((marginals.means - marginals.centre) / deviations)[:, marginals.varies]
        weighted = (means * np.sqrt(covariance.counts))[
            :, marginals.varies_within[marginals.varies]
        ]
        is_nonzero = eigenvalues > ZERO_EIGENVALUE
        return eigenvalues[is_nonzero], ((weighted @ vectors) ** 2).sum(axis=0)[is_nonzero]


def _shrunk(matrix: Matrix, shrinkage: float, ridge: Floats) -> Matrix:
    if not shrinkage and not ridge.any():
        return matrix
    if ridge.ndim == 2:
        total = _shrunk(matrix, shrinkage, np.zeros(len(ridge))).dense() + ridge
        total.flat[:: len(total) + 1] *= 1 + SAFE_RIDGE
        return Full(total, is_definite=True)
    return matrix.adjust(1 - shrinkage, shrinkage * matrix.diagonal() + ridge)
