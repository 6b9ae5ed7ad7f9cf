"""Covariances in the forms that score rows quickly, including those that are singular."""

from collections.abc import Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np

from posteriori.arrays import Bools, Floats
from posteriori.families.discriminant.matrices import ZERO_EIGENVALUE, Full, LowRank, Matrix
from posteriori.inference.sampling import Random
from posteriori.kernels.linalg import cholesky, invert_lower, is_positive_definite, solve_cholesky

NEGLIGIBLE, _CLEAR = 1e-7, 1e-3  # components of a unit vector
_FLOOR = 1e-6  # of its spread, the variance of a direction in which only the class means vary
_LEAST_MEAN_GAP = 1e-4  # class means that differ by less than this, in such a direction, are equal
_ROUNDING = 1e-14  # of the eigenvalues, as a share of the greatest variance
_LOG_TWO_PI = float(np.log(2 * np.pi))


class Whitened:
    """Full covariances. With a basis, they are in its coordinates, and the rest is dropped."""

    def __init__(
        self, matrices: Sequence[Floats], basis: Floats | None, lowers: Sequence[Floats] = ()
    ) -> None:
        """`lowers` are the matrices' Cholesky factors, if those are known."""
        self._matrices, self.basis = matrices, basis
        self._lowers = lowers or list(map(cholesky, matrices))
        self.rank = len(matrices[0])
        diagonals = np.array([lower.diagonal() for lower in self._lowers])
        self.log_peaks = -np.log(diagonals).sum(axis=1) - self.rank * _LOG_TWO_PI / 2

    def _to_columns(self, rows: Floats) -> Floats:
        """From the basis's coordinates to the columns."""
        return rows if self.basis is None else rows @ self.basis.T

    @cached_property
    def whiteners(self) -> list[Floats]:
        """Rows times one of these have unit covariance."""
        return [
            np.ascontiguousarray(self._to_columns(invert_lower(lower)).T) for lower in self._lowers
        ]

    def solve(self, g: int, rows: Floats) -> Floats:
        """The rows times the inverse of covariance g."""
        inner = rows if self.basis is None else rows @ self.basis
        return self._to_columns(solve_cholesky(self._lowers[g], inner))

    @cached_property
    def precision_diagonals(self) -> list[Floats]:
        """The diagonal of the inverse of each covariance."""
        return [(whitener**2).sum(axis=1) for whitener in self.whiteners]

    def times(self, g: int, rows: Floats) -> Floats:
        """The rows times covariance g."""
        inner = rows if self.basis is None else rows @ self.basis
        return self._to_columns(inner @ self._matrices[g])

    def noise(self, g: int, n_rows: int, random: Random) -> Floats:
        """Rows of mean zero and covariance g."""
        return self._to_columns(random.normal(size=(n_rows, self.rank)) @ self._lowers[g].T)

    def log_volumes(self, g: int) -> Floats:
        """Each column's share of the log determinant: the diagonal of the matrix's logarithm."""
        vectors, singular_values, _ = np.linalg.svd(self._lowers[g])
        return 2 * np.log(singular_values) @ self._to_columns(vectors.T) ** 2

    def restrict(self, columns: Bools) -> "Whitened":
        """The covariances of these columns alone."""
        if self.basis is None:
            return Whitened([matrix[np.ix_(columns, columns)] for matrix in self._matrices], None)
        basis, singular_values, rotation = np.linalg.svd(self.basis[columns], full_matrices=False)
        kept = singular_values > NEGLIGIBLE
        change = singular_values[kept, None] * rotation[kept]
        # From the factors, since rotating a nearly singular matrix can leave it indefinite.
        uppers = (np.linalg.qr((change @ lower).T).R for lower in self._lowers)
        lowers = [np.ascontiguousarray(upper.T * np.sign(upper.diagonal())) for upper in uppers]
        return Whitened([lower @ lower.T for lower in lowers], basis[:, kept], lowers)

    @cached_property
    def dropped(self) -> Floats | None:
        """The projection on the directions outside the basis."""
        return None if self.basis is None else np.eye(len(self.basis)) - self.basis @ self.basis.T

    @cached_property
    def _ties(self) -> Floats:
        """An orthonormal basis of those directions. Each is a combination that never varies."""
        if self.basis is None:
            return np.empty((self.rank, 0))
        return np.linalg.qr(self.basis, mode="complete").Q[:, self.rank :].copy()

    def ties_of(self, columns: Bools) -> Floats | None:
        """The ties in which these columns take part. None if their part is too faint to use."""
        _, parts, rotation = np.linalg.svd(self._ties[columns], full_matrices=False)
        is_clear = parts > _CLEAR
        if (parts[~is_clear] > NEGLIGIBLE / 100).any():
            return None
        return self._ties @ rotation[is_clear].T

    @cached_property
    def precisions(self) -> list[Floats]:
        """The inverse covariances, with a variance of 1 in the dropped directions."""
        dropped = 0 if self.dropped is None else self.dropped
        return [whitener @ whitener.T + dropped for whitener in self.whiteners]


class Woodbury:
    """Covariances of the form F'F + D, inverted through the small matrix I + F inv(D) F'."""

    def __init__(self, matrices: Sequence[LowRank]) -> None:
        self._matrices = matrices
        self._cores, self.log_peaks = [], np.empty(len(matrices))
        for g, matrix in enumerate(matrices):
            rows = matrix.rows()
            rows /= np.sqrt(matrix.extra)
            core = invert_lower(cholesky(rows @ rows.T + np.eye(len(rows))))
            log_volume = np.log(matrix.extra).sum() + len(matrix.extra) * _LOG_TWO_PI
            self._cores.append(core)
            self.log_peaks[g] = np.log(np.diagonal(core)).sum() - log_volume / 2

    def _inner(self, g: int, divided: Floats) -> Floats:
        parts = [np.sqrt(weight) * (divided @ rows.T) for weight, rows in self._matrices[g].parts]
        return np.hstack(parts) @ self._cores[g].T

    def solve(self, g: int, rows: Floats) -> Floats:
        matrix = self._matrices[g]
        inner = self._inner(g, rows / matrix.extra) @ self._cores[g]
        return (rows - matrix.combined(inner)) / matrix.extra

    @cached_property
    def precision_diagonals(self) -> list[Floats]:
        return [
            (1 - ((core @ matrix.rows()) ** 2).sum(axis=0) / matrix.extra) / matrix.extra
            for core, matrix in zip(self._cores, self._matrices, strict=True)
        ]

    def times(self, g: int, rows: Floats) -> Floats:
        factor = self._matrices[g].rows()
        return rows @ factor.T @ factor + rows * self._matrices[g].extra

    def distances(self, g: int, deviations: Floats) -> Floats:
        """Squared Mahalanobis distances."""
        divided = deviations / self._matrices[g].extra
        inner = self._inner(g, divided)
        return np.einsum("ij,ij->i", deviations, divided) - np.einsum("ij,ij->i", inner, inner)

    def noise(self, g: int, n_rows: int, random: Random) -> Floats:
        rows, extra = self._matrices[g].rows(), self._matrices[g].extra
        shared = random.normal(size=(n_rows, len(rows))) @ rows
        return shared + random.normal(size=shared.shape) * np.sqrt(extra)

    def log_volumes(self, g: int) -> Floats:
        matrix = self._matrices[g]
        _, singular_values, vectors = np.linalg.svd(
            matrix.rows() / np.sqrt(matrix.extra), full_matrices=False
        )
        return np.log(matrix.extra) + np.log1p(singular_values**2) @ vectors**2

    def restrict(self, columns: Bools) -> "Woodbury":
        return Woodbury([matrix.take(columns) for matrix in self._matrices])


Factors: TypeAlias = Whitened | Woodbury


def factorise(matrices: Sequence[Matrix], pooled: Matrix, means: Floats, regular: bool) -> Factors:
    """Factors of the matrices. `regular` says that each has had a positive diagonal added.

    Otherwise, directions in which nothing varies are dropped, and those in which only the class
    means vary get a tiny variance. A class that has none in a direction borrows the pooled one.
    """
    if isinstance(pooled, Full) and all(
        isinstance(m, Full) and m.is_definite for m in (pooled, *matrices)
    ):
        return Whitened([matrix.dense() for matrix in matrices], None)
    if isinstance(pooled, Full):
        return _whiten([matrix.dense() for matrix in matrices], pooled.matrix, means, None)
    low_rank = [matrix for matrix in matrices if isinstance(matrix, LowRank)]
    if regular:
        lifts = (np.maximum(ZERO_EIGENVALUE * m.diagonal() - m.extra, 0) for m in low_rank)
        return Woodbury(
            [matrix.adjust(1, lift) for matrix, lift in zip(low_rank, lifts, strict=True)]
        )
    basis = _span(pooled, means)
    return _whiten([m.within(basis) for m in low_rank], pooled.within(basis), means @ basis, basis)


def _span(pooled: LowRank, means: Floats) -> Floats:
    """A basis of the few directions in which wide data varies at all."""
    mean_directions = np.vstack([means * (pooled.extra == 0), means * (pooled.extra > 0)])
    mean_directions /= np.maximum(np.linalg.norm(mean_directions, axis=1, keepdims=True), 1)
    basis, singular_values, _ = np.linalg.svd(
        np.vstack([pooled.rows(), mean_directions]).T, full_matrices=False
    )
    return basis[:, singular_values > NEGLIGIBLE]


def _whiten(
    matrices: list[Floats], pooled: Floats, means: Floats, basis: Floats | None
) -> Whitened:
    # A ridge can make one variance so large that its rounding passes for a small eigenvalue.
    tolerance = np.clip(_ROUNDING * pooled.diagonal().max(initial=0), ZERO_EIGENVALUE, _FLOOR / 10)
    if not is_positive_definite(pooled, tolerance):
        eigenvalues, vectors = np.linalg.eigh(pooled)
        flat = eigenvalues <= tolerance
        _, spreads, rotation = np.linalg.svd(means @ vectors[:, flat], full_matrices=False)
        floored = vectors[:, flat] @ rotation[spreads > _LEAST_MEAN_GAP].T
        kept = np.hstack([vectors[:, ~flat], floored])
        floors = np.clip(_FLOOR * spreads[spreads > _LEAST_MEAN_GAP] ** 2, 10 * tolerance, _FLOOR)
        floor = np.diag(np.r_[np.zeros(np.count_nonzero(~flat)), floors])
        matrices = [kept.T @ matrix @ kept + floor for matrix in matrices]
        pooled = kept.T @ pooled @ kept + floor
        basis = kept if basis is None else basis @ kept
    if len(matrices) > 1:
        matrices = [
            _borrow_variance(matrix, pooled, is_rotated=basis is not None) for matrix in matrices
        ]
    return Whitened(matrices, basis)


def _borrow_variance(matrix: Floats, pooled: Floats, is_rotated: bool) -> Floats:
    """Adds the pooled variance in the directions in which a class has none."""
    # A rotated axis may itself be such a direction, and its variance then mere rounding.
    scale = np.sqrt(np.maximum(matrix.diagonal(), 1e-3 * is_rotated * pooled.diagonal()))
    correlation = matrix / scale / scale[:, None]
    if is_positive_definite(correlation, ZERO_EIGENVALUE):
        return matrix
    eigenvalues, vectors = np.linalg.eigh(correlation)
    flat = vectors[:, eigenvalues <= ZERO_EIGENVALUE] / scale[:, None]
    root = cholesky(pooled)
    across = root @ np.linalg.qr(root.T @ flat)[0]
    borrowed = matrix + across @ across.T
    if is_positive_definite(borrowed / scale / scale[:, None], ZERO_EIGENVALUE):
        return borrowed
    return borrowed + np.diag(ZERO_EIGENVALUE * scale**2)  # the pooled variance was tiny too
