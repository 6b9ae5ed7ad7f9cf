"""Covariances in the forms that score rows quickly, including those that are singular."""

from collections.abc import Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy.linalg import solve_triangular

from posteriori.arrays import Bools, Floats
from posteriori.kernels.linalg import is_positive
from posteriori.kernels.scores import squared_distances
from posteriori.models.matrices import ZERO_EIGENVALUE, Full, LowRank, Matrix

NEGLIGIBLE = 1e-7  # a component of a unit vector
_FLOOR = 1e-6  # of its spread, the variance of a direction in which only the class means vary
_APART = 1e-4  # class means that differ by less than this, in such a direction, are equal
_LOG_TWO_PI = float(np.log(2 * np.pi))


def _inverse_factor(matrix: Floats) -> Floats:
    """The inverse of the lower Cholesky factor."""
    lower = np.linalg.cholesky(matrix)
    return solve_triangular(lower, np.eye(len(lower)), lower=True, check_finite=False)


class Whitened:
    """Full covariances. With a basis, they are in its coordinates, and the rest is dropped."""

    def __init__(self, matrices: Sequence[Floats], basis: Floats | None) -> None:
        self._matrices, self.basis = matrices, basis
        self.whiteners, self.log_peaks = [], []
        for matrix in matrices:
            whitener = _inverse_factor(matrix).T
            self.log_peaks.append(
                np.log(np.diagonal(whitener)).sum() - len(matrix) * _LOG_TWO_PI / 2
            )
            self.whiteners.append(
                np.ascontiguousarray(whitener) if basis is None else basis @ whitener
            )

    def solve(self, g: int, rows: Floats) -> Floats:
        """The rows times the inverse of covariance g."""
        return rows @ self.whiteners[g] @ self.whiteners[g].T

    def distances(self, g: int, rows: Floats, mean: Floats) -> Floats:
        """Squared Mahalanobis distances."""
        out = np.empty(len(rows))
        squared_distances(rows @ self.whiteners[g], mean @ self.whiteners[g], out)
        return out

    def restrict(self, columns: Bools) -> "Whitened":
        """The covariances of these columns alone."""
        if self.basis is None:
            return Whitened([matrix[np.ix_(columns, columns)] for matrix in self._matrices], None)
        basis, lengths, turn = np.linalg.svd(self.basis[columns], full_matrices=False)
        kept = lengths > NEGLIGIBLE
        change = lengths[kept, None] * turn[kept]
        return Whitened([change @ matrix @ change.T for matrix in self._matrices], basis[:, kept])

    @cached_property
    def dropped(self) -> Floats | None:
        """The projection on the directions outside the basis."""
        return None if self.basis is None else np.eye(len(self.basis)) - self.basis @ self.basis.T

    @cached_property
    def precisions(self) -> list[Floats]:
        """The inverse covariances, with a variance of 1 in the dropped directions."""
        dropped = 0 if self.dropped is None else self.dropped
        return [whitener @ whitener.T + dropped for whitener in self.whiteners]


class Woodbury:
    """Covariances of the form F'F + D, inverted through the small matrix I + F inv(D) F'."""

    def __init__(self, matrices: Sequence[LowRank]) -> None:
        self._matrices = matrices
        self._cores, self.log_peaks = [], []
        for matrix in matrices:
            rows = matrix.rows()
            rows /= np.sqrt(matrix.extra)
            core = _inverse_factor(rows @ rows.T + np.eye(len(rows)))
            log_volume = np.log(matrix.extra).sum() + len(matrix.extra) * _LOG_TWO_PI
            self._cores.append(core)
            self.log_peaks.append(np.log(np.diagonal(core)).sum() - log_volume / 2)

    def _inner(self, g: int, divided: Floats) -> Floats:
        parts = [np.sqrt(weight) * (divided @ rows.T) for weight, rows in self._matrices[g].parts]
        return np.hstack(parts) @ self._cores[g].T

    def solve(self, g: int, rows: Floats) -> Floats:
        matrix = self._matrices[g]
        inner = self._inner(g, rows / matrix.extra) @ self._cores[g]
        return (rows - inner @ matrix.rows()) / matrix.extra

    def distances(self, g: int, rows: Floats, mean: Floats) -> Floats:
        deviations = rows - mean
        divided = deviations / self._matrices[g].extra
        inner = self._inner(g, divided)
        return np.einsum("ij,ij->i", deviations, divided) - np.einsum("ij,ij->i", inner, inner)

    def restrict(self, columns: Bools) -> "Woodbury":
        return Woodbury([matrix.take(columns) for matrix in self._matrices])


Factors: TypeAlias = Whitened | Woodbury


def factorise(matrices: Sequence[Matrix], pooled: Matrix, means: Floats, regular: bool) -> Factors:
    """Factors of the matrices. `regular` says that each has had a positive diagonal added.

    Otherwise, directions in which nothing varies are dropped, and those in which only the class
    means vary get a tiny variance. A class that has none in a direction borrows the pooled one.
    """
    if isinstance(pooled, Full):
        return _whiten([matrix.dense() for matrix in matrices], pooled.matrix, means, None)
    wide = [matrix for matrix in matrices if isinstance(matrix, LowRank)]
    if regular:
        lifts = (np.maximum(ZERO_EIGENVALUE * m.diagonal() - m.extra, 0) for m in wide)
        return Woodbury([matrix.adjust(1, lift) for matrix, lift in zip(wide, lifts, strict=True)])
    basis = _span(pooled, means)
    return _whiten([m.within(basis) for m in wide], pooled.within(basis), means @ basis, basis)


def _span(pooled: LowRank, means: Floats) -> Floats:
    """A basis of the few directions in which wide data varies at all."""
    apart = np.vstack([means * (pooled.extra == 0), means * (pooled.extra > 0)])
    apart /= np.maximum(np.linalg.norm(apart, axis=1, keepdims=True), 1)
    basis, lengths, _ = np.linalg.svd(np.vstack([pooled.rows(), apart]).T, full_matrices=False)
    return basis[:, lengths > NEGLIGIBLE]


def _whiten(
    matrices: list[Floats], pooled: Floats, means: Floats, basis: Floats | None
) -> Whitened:
    if not is_positive(pooled, ZERO_EIGENVALUE):
        values, vectors = np.linalg.eigh(pooled)
        flat = values <= ZERO_EIGENVALUE
        _, spreads, turn = np.linalg.svd(means @ vectors[:, flat], full_matrices=False)
        floored = vectors[:, flat] @ turn[spreads > _APART].T
        kept = np.hstack([vectors[:, ~flat], floored])
        floors = np.clip(_FLOOR * spreads[spreads > _APART] ** 2, 10 * ZERO_EIGENVALUE, _FLOOR)
        floor = np.diag(np.r_[np.zeros(np.count_nonzero(~flat)), floors])
        matrices = [kept.T @ matrix @ kept + floor for matrix in matrices]
        pooled = kept.T @ pooled @ kept + floor
        basis = kept if basis is None else basis @ kept
    if len(matrices) > 1:
        matrices = [_borrow(matrix, pooled, turned=basis is not None) for matrix in matrices]
    return Whitened(matrices, basis)


def _borrow(matrix: Floats, pooled: Floats, turned: bool) -> Floats:
    """Adds the pooled variance in the directions in which a class has none."""
    # A turned axis may itself be such a direction, and its variance then mere rounding.
    scale = np.sqrt(np.maximum(np.diagonal(matrix), 1e-3 * turned * np.diagonal(pooled)))
    correlation = matrix / scale / scale[:, None]
    if is_positive(correlation, ZERO_EIGENVALUE):
        return matrix
    values, vectors = np.linalg.eigh(correlation)
    flat = vectors[:, values <= ZERO_EIGENVALUE] / scale[:, None]
    across = pooled @ flat
    return matrix + across @ np.linalg.solve(flat.T @ across, across.T)
