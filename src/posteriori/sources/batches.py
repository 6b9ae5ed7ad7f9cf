"""Arrow's record batches as tables of a size that suits a task."""

from collections.abc import Iterable, Iterator
from typing import Any

import pyarrow as pa

from posteriori.sources.source import TABLE_CELLS


def as_tables(batches: Iterable[Any]) -> Iterator[Any]:
    """Small batches are joined, and large ones cut. No table is empty."""
    waiting, n_cells = [], 0
    for batch in batches:
        step = TABLE_CELLS // max(batch.num_columns, 1) + 1
        for start in range(0, batch.num_rows, step):
            waiting.append(piece := batch.slice(start, step))
            n_cells += piece.num_rows * piece.num_columns
            if n_cells >= TABLE_CELLS:
                yield pa.Table.from_batches(waiting)
                waiting, n_cells = [], 0
    if n_cells:
        yield pa.Table.from_batches(waiting)
