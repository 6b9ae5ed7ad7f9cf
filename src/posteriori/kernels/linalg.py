"""LAPACK, called directly: for a small matrix, SciPy's wrappers take longer than the work."""

import numpy as np
from scipy.linalg import lapack

from posteriori.arrays import Floats


def cholesky(matrix: Floats) -> Floats:
    """The lower factor of a symmetric matrix, in LAPACK's order.

    NumPy's lets other threads run meanwhile, and SciPy's does not.
    """
    return np.linalg.cholesky(matrix, upper=True).T


def is_positive_definite(matrix: Floats, margin: float) -> bool:
    """Whether every eigenvalue exceeds the margin, at a tenth of the cost of finding them."""
    lowered = matrix.copy()
    lowered.flat[:: len(matrix) + 1] -= margin
    return not lapack.dpotrf(lowered.T, lower=True, clean=False, overwrite_a=True)[1]


def solve_cholesky(lower: Floats, rows: Floats) -> Floats:
    """The rows times the inverse of the matrix that has this factor."""
    return lapack.dpotrs(lower, rows.T, lower=True)[0].T if rows.size else rows


def invert_lower(lower: Floats) -> Floats:
    return lapack.dtrtri(lower, lower=True)[0] if lower.size else lower
