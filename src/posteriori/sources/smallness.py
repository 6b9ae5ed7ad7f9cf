"""Spares work on a small table from compiling loops, which would take far longer than the work.

A kernel runs in NumPy by itself while its work is small. But a model may widen a small table into
many features, which makes a kernel's work look large. The size of the table is the better guide.
"""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from math import inf, prod
from typing import Any

from posteriori.data.inputs import library_of
from posteriori.kernels.compiler import MOST_PLAIN_WORK, numpy_up_to, patiently
from posteriori.sources.scan import Scan

_SMALL_CELLS, _SMALL_BYTES = 2**17, 2**19  # of a table in memory, and of files
_FEW_CELLS = 2**13  # with more in memory, NumPy's gathering would slow every later fit
_IN_MEMORY = {"numpy", "pandas", "polars", "pyarrow"}


@contextmanager
def kernels_for(X: Any) -> Iterator[None]:
    """The context in which to learn or predict these rows."""
    n_cells = _n_cells(X)
    is_small_file = isinstance(X, Scan) and sum(file.size for file in X.files) <= _SMALL_BYTES
    with (
        patiently() if is_small_file or n_cells <= _SMALL_CELLS else nullcontext(),
        numpy_up_to(MOST_PLAIN_WORK) if is_small_file or n_cells <= _FEW_CELLS else nullcontext(),
    ):
        yield


def _n_cells(X: Any) -> float:
    has_shape = library_of(X) in _IN_MEMORY and hasattr(X, "shape")  # a query has none
    return prod(X.shape) if has_shape else inf
