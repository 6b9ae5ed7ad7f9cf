"""Tables of results, from NumPy columns to the caller's data-frame library.

Results are computed in NumPy, and polars only stores them. Its constructors and casts need no
threads, so they work in a forked process, where its queries would wait for ever.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from posteriori.arrays import Array
from posteriori.data.inputs import library_of

Columns: TypeAlias = Mapping[str, Array]  # a column of objects holds strings, with None for a blank
# In the library that the caller's table comes from, which only the value of that table tells.
DataFrame: TypeAlias = Any


def as_column(values: Sequence[Any]) -> Array:
    """Python values of one type as a column."""
    return np.array(values, object if any(isinstance(value, str) for value in values) else None)


def from_rows(rows: Sequence[Sequence[Any]], names: Sequence[str]) -> Columns:
    return {name: as_column([row[j] for row in rows]) for j, name in enumerate(names)}


def as_records(columns: Columns) -> list[dict[str, Any]]:
    """A dict of Python values for each row."""
    rows = zip(*(values.tolist() for values in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def take(columns: Columns, rows: Array) -> Columns:
    """Only these rows, in this order."""
    return {name: values[rows] for name, values in columns.items()}


def concatenate(tables: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def like_input(columns: Columns, X: Any) -> Any:
    """The table in the data-frame library that `X` comes from, or else in polars."""
    return in_library(columns, library_of(X))


def in_library(columns: Columns, library: str) -> Any:
    """The table that suits data from the package of this name."""
    if library in ("pandas", "dask"):
        import pandas as pd

        return pd.DataFrame(columns)
    if library == "pyarrow":
        import pyarrow as pa

        return pa.table(
            {
                name: pa.array(values, pa.large_string() if values.dtype == object else None)
                for name, values in columns.items()
            }
        )
    return pl.DataFrame(
        pl.Series(name, values.tolist(), pl.String)
        if values.dtype == object
        else pl.Series(name, values)
        for name, values in columns.items()
    )
