"""A block of numbers, dense or sparse, and the few changes that apply to both forms."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from posteriori.arrays import Floats, Ints
from posteriori.kernels import cells


class Sparse(NamedTuple):
    """Compressed rows. Unlike SciPy's, they can be views of part of a larger matrix."""

    indptr: Ints
    indices: Ints
    data: Floats


Block: TypeAlias = Floats | Sparse


def stored(block: Block) -> Floats:
    """The values that a block holds."""
    return block.data if isinstance(block, Sparse) else block


def refilled(block: Block, values: Floats) -> Block:
    """The same block, holding other values."""
    return block._replace(data=values) if isinstance(block, Sparse) else values


def taken(block: Block, rows: Ints, width: int) -> Block:
    """Only these rows."""
    if not isinstance(block, Sparse):
        return block[rows]
    whole = sparse.csr_array((len(block.indptr) - 1, width))
    whole.indptr, whole.indices, whole.data = block  # the constructor would copy views
    matrix = whole[rows]
    return Sparse(matrix.indptr, matrix.indices, matrix.data)


def as_matrix(block: Block, width: int) -> Any:
    """SciPy's compressed rows, with each cell stored once and no zeros. Blanks are stored."""
    if not isinstance(block, Sparse):
        return sparse.csr_array(block)
    matrix = sparse.csr_array(block[::-1], (len(block.indptr) - 1, width), copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def without_blanks(block: Block) -> Block:
    """Zero in place of each blank."""
    return refilled(block, np.nan_to_num(stored(block)))


def blanks(block: Block) -> Block:
    """One for each blank, and zero elsewhere."""
    return refilled(block, np.isnan(stored(block)).astype(float))


def presence(block: Block, width: int) -> Block:
    """One in place of each positive count."""
    if not isinstance(block, Sparse):
        return np.sign(block)
    values = np.empty_like(block.data)
    cells.mark_presence(*block, np.full(width, -1), values)
    return refilled(block, values)
