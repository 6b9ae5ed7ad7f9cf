"""Spares a call on a small table from compiling loops, which would take far longer than the call.

Each kernel leaves little work to NumPy anyway. But a model may widen a small table into many
features, and then it is the table that shows how soon the call will be over.
"""

from contextlib import AbstractContextManager
from itertools import islice
from typing import Any

import numpy as np

from posteriori.data.inputs import library_of
from posteriori.data.records import has_many_cells
from posteriori.kernels.compiler import LITTLE_WORK, has_numba_started, numpy_up_to
from posteriori.sources.scan import Scan

_SMALL_CELLS, _SMALL_BYTES = 2**13, 2**19  # of a table in memory, and of files
_WORK_OF_SMALL_TABLES = 2**19  # NumPy takes about 10 ms for it
_IN_MEMORY = {"numpy", "pandas", "polars", "pyarrow"}


def kernels_for(X: Any) -> AbstractContextManager[None]:
    """The context for a call on these rows."""
    return numpy_up_to(little_work_for(X))


def little_work_for(X: Any) -> int:
    return _WORK_OF_SMALL_TABLES if _is_small(X) else LITTLE_WORK.get()


def is_served(X: Any) -> bool:
    """A service asks for one row after another, and so gets compiled loops if Numba runs anyway."""
    shape = X.shape if type(X) is np.ndarray else _shape(X)
    is_record = type(X) is dict and not any(map(has_many_cells, islice(X.values(), 1)))
    return (is_record or shape[:1] == (1,)) and has_numba_started()


def _is_small(X: Any) -> bool:
    if isinstance(X, Scan):
        return sum(file.size for file in X.files) <= _SMALL_BYTES
    return len(shape := _shape(X)) == 2 and shape[0] * shape[1] <= _SMALL_CELLS


def _shape(X: Any) -> tuple[int, ...]:
    """Empty unless it is known at once, as it is not for a frame of Dask or a query."""
    return getattr(X, "shape", ()) if library_of(X) in _IN_MEMORY else ()
