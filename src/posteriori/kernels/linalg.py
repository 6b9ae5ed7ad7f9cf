"""What the statistics and the models both ask of LAPACK."""

import numpy as np

from posteriori.arrays import Floats


def is_positive(matrix: Floats, margin: float) -> bool:
    """Whether every eigenvalue exceeds the margin, at a tenth of the cost of finding them."""
    try:
        np.linalg.cholesky(matrix - margin * np.eye(len(matrix)))
    except np.linalg.LinAlgError:
        return False
    return True
