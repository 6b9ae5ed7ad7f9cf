"""Two forms of a covariance matrix with the same operations: whole, or as a few long rows."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from posteriori.arrays import Bools, Floats

SAFE_RIDGE = 1e-8  # with this share of each variance added, a matrix can surely be factored
ZERO_EIGENVALUE = 1e-10  # of a correlation matrix; its rounding errors are near 1e-15 x columns


@dataclass(frozen=True)
class Full:
    matrix: Floats
    is_definite: bool = False  # known to have no eigenvalue near zero

    def diagonal(self) -> Floats:
        return self.matrix.diagonal()

    def blend(self, other: "Full", share: float) -> "Full":
        """(1 - share) of this and `share` of the other."""
        return Full((1 - share) * self.matrix + share * other.matrix)

    def adjust(self, factor: float, diagonal: Floats) -> "Full":
        """This times a factor, plus a diagonal matrix."""
        matrix = factor * self.matrix
        matrix.flat[:: len(matrix) + 1] += diagonal
        return Full(matrix, bool((diagonal > SAFE_RIDGE * np.maximum(matrix.diagonal(), 1)).all()))

    def squared_correlations(self) -> float:
        """The sum of the squared correlations, off the diagonal."""
        inverse = 1 / self.diagonal()
        squares = self.matrix**2
        np.fill_diagonal(squares, 0)
        return float(inverse @ squares @ inverse)

    def dense(self) -> Floats:
        return self.matrix

    def take(self, columns: Bools) -> "Full":
        return Full(self.matrix if columns.all() else self.matrix[np.ix_(columns, columns)])


@dataclass(frozen=True)
class LowRank:
    """The sum of `weight * rows.T @ rows` over the parts, plus a diagonal. Parts are shared."""

    parts: tuple[tuple[float, Floats], ...]
    extra: Floats

    def rows(self) -> Floats:
        """One factor for all the parts."""
        roots = np.concatenate([np.full(len(rows), weight**0.5) for weight, rows in self.parts])
        factor = np.concatenate([rows for _, rows in self.parts])
        factor *= roots[:, None]
        return factor

    def combined(self, coefficients: Floats) -> Floats:
        """Their product with `rows`, without making that."""
        total, start = np.zeros((len(coefficients), len(self.extra))), 0
        for weight, rows in self.parts:
            total += weight**0.5 * coefficients[:, start : start + len(rows)] @ rows
            start += len(rows)
        return total

    def diagonal(self) -> Floats:
        return self.extra + sum(
            weight * np.einsum("ij,ij->j", rows, rows) for weight, rows in self.parts
        )

    def blend(self, other: "LowRank", share: float) -> "LowRank":
        parts = self._times(1 - share) + other._times(share)
        return LowRank(parts, (1 - share) * self.extra + share * other.extra)

    def adjust(self, factor: float, diagonal: Floats) -> "LowRank":
        return LowRank(self._times(factor), factor * self.extra + diagonal)

    def _times(self, factor: float) -> tuple[tuple[float, Floats], ...]:
        return tuple((factor * weight, rows) for weight, rows in self.parts)

    def squared_correlations(self) -> float:
        rows = self.rows() / np.sqrt(self.diagonal())
        return float(((rows @ rows.T) ** 2).sum() - (np.einsum("ij,ij->j", rows, rows) ** 2).sum())

    def dense(self) -> Floats:
        rows = self.rows()
        return Full(rows.T @ rows).adjust(1, self.extra).matrix

    def within(self, basis: Floats) -> Floats:
        """basis.T @ this @ basis."""
        rows = self.rows() @ basis
        return rows.T @ rows + (basis.T * self.extra) @ basis

    def take(self, columns: Bools) -> "LowRank":
        return LowRank(
            tuple((weight, rows[:, columns]) for weight, rows in self.parts), self.extra[columns]
        )


Matrix: TypeAlias = Full | LowRank
