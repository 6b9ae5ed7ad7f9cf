"""pyarrow's tables as polars frames.

Arrow has types that polars does not know, and polars panics on some of them. So each column is
first brought into a plain type that means the same to a model.
"""

from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from posteriori.data.values import MICROSECONDS_IN_A_DAY

_DAYS_IN_A_MONTH = 30  # as database drivers count it
_INTERVAL = np.dtype([("months", "i4"), ("days", "i4"), ("nanoseconds", "i8")])


def to_polars(table: Any) -> pl.DataFrame:
    return pl.DataFrame(pa.table(list(map(_plain, table.columns)), table.column_names))


def _plain(column: Any) -> Any:
    dtype = column.type
    if isinstance(dtype, pa.BaseExtensionType):
        return _plain(
            pa.chunked_array([part.storage for part in column.chunks], dtype.storage_type)
        )
    if types.is_dictionary(dtype) and not _is_string(dtype.value_type):
        parts = [part.dictionary_decode() for part in column.chunks]
        return _plain(pa.chunked_array(parts, dtype.value_type))
    if types.is_run_end_encoded(dtype):
        return _plain(pc.run_end_decode(column))
    if types.is_timestamp(dtype) and dtype.tz:  # the zone says only how the instants are printed
        return column.cast(pa.timestamp(dtype.unit, "UTC"))
    if types.is_decimal256(dtype) or (
        types.is_decimal(dtype) and not 0 <= dtype.scale <= dtype.precision
    ):
        return column.cast(pa.float64())
    if types.is_interval(dtype):
        return pa.chunked_array(list(map(_as_durations, column.chunks)), pa.duration("us"))
    if not types.is_nested(dtype):
        return column
    if not _holds_tokens(dtype):
        return _as_containers(column)
    is_view = types.is_list_view(dtype) or types.is_large_list_view(dtype)
    return pa.array(column.to_pylist(), pa.large_list(pa.large_string())) if is_view else column


def _is_string(dtype: Any) -> bool:
    return types.is_string(dtype) or types.is_large_string(dtype) or types.is_string_view(dtype)


def _holds_tokens(dtype: Any) -> bool:
    """Whether a nested type is a list of strings, or of nothing so far."""
    items = getattr(dtype, "value_type", None)
    if items is not None and types.is_dictionary(items):
        items = items.value_type
    return items is not None and (_is_string(items) or types.is_null(items))


def _as_containers(column: Any) -> Any:
    """No model reads what a container holds, so only whether each cell is blank is kept."""
    is_blank = column.is_null().combine_chunks()
    return pa.StructArray.from_arrays([is_blank], ["is_blank"], mask=is_blank)


def _as_durations(intervals: Any) -> Any:
    """pyarrow has no cast from its intervals of months, days and nanoseconds."""
    if not len(intervals):
        return pa.array([], pa.duration("us"))
    parts = np.frombuffer(intervals.buffers()[1], _INTERVAL, len(intervals), 16 * intervals.offset)
    days = parts["months"] * np.int64(_DAYS_IN_A_MONTH) + parts["days"]
    microseconds = days * int(MICROSECONDS_IN_A_DAY) + parts["nanoseconds"] // 1000
    is_blank = intervals.is_null().to_numpy(zero_copy_only=False)
    return pa.array(microseconds, pa.duration("us"), mask=is_blank)
