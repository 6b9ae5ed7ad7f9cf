"""Tells what sort of table the user gave."""

from contextlib import AbstractContextManager
from importlib import import_module
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.exceptions import DuplicateError
from scipy import sparse

from posteriori.arrays import Array
from posteriori.data.documents import Documents
from posteriori.data.frames import FrameTable, duplicate_names_error
from posteriori.data.records import RecordTable, as_objects, named_columns
from posteriori.data.table import ArrayTable, Table
from posteriori.data.values import DAY, EPOCH
from posteriori.errors import DataError


def repeatable_dask() -> AbstractContextManager[Any]:
    """Settings under which a Dask frame has the same rows in the same places at every reading.

    Left to itself, Dask joins partitions according to the columns that are asked for, and its
    shuffles leave rows in the order in which they arrive.
    """
    import dask

    method = dask.config.get("dataframe.shuffle.method", None) or "tasks"
    return dask.config.set({"optimization.tune.active": False, "dataframe.shuffle.method": method})


def as_array(values: Any) -> Array:
    """Like `np.asarray`, but numbers beside strings stay numbers, and masked cells are blank."""
    if hasattr(type(values), "__dask_graph__"):
        with repeatable_dask():
            values = values.compute()
    if type(values) is list and set(map(type, values)) == {str}:  # which spares making them twice
        return np.array(values, object)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise DataError("The rows differ in length. Fill short rows with None.") from error
    if array.dtype.kind in "US" and not isinstance(values, np.ndarray):
        return np.asarray(values, object)
    if isinstance(values, np.ma.MaskedArray):
        kind = array.dtype.kind
        blank: Any = np.nan if kind in "iuf" else array.dtype.type("NaT") if kind in "Mm" else None
        return np.where(np.ma.getmaskarray(values), blank, array)
    return array


def as_records(X: Any) -> Table | None:
    """A dict of columns, one record, a list of records or a record array. None for all else."""
    if (columns := named_columns(X)) is None:
        return None
    libraries = {library_of(cells) for cells in columns.values()}
    # Series keep their types, and pandas' are matched by their index.
    for library, make in ("pandas", "DataFrame"), ("polars", "DataFrame"), ("pyarrow", "table"):
        if library in libraries:
            return as_table(getattr(import_module(library), make)(dict(columns)))
    arrays = [
        as_array(cells) if hasattr(cells, "__array__") else as_objects(cells)
        for cells in columns.values()
    ]
    return RecordTable.of(list(columns), arrays)


def library_of(value: Any) -> str:
    """The package that defines its type."""
    return type(value).__module__.partition(".")[0]


def as_table(X: Any) -> Table:
    """Wraps whatever the user gave, without copying it."""
    if not (type(X) is np.ndarray or sparse.issparse(X)) or X.ndim == 1:
        if isinstance(X, Table):
            return X
        if (records := as_records(X)) is not None:
            return records
        if documents := Documents.of(X):
            return documents
        if library_of(X) == "pyarrow" and hasattr(X, "schema"):  # a table or a record batch
            X = import_module("pyarrow").table(X)
        try:
            frame = nw.from_native(X, pass_through=True)
        except DuplicateError:
            raise duplicate_names_error(
                getattr(X, "column_names", None) or list(X.columns)
            ) from None
        if isinstance(frame, nw.DataFrame):
            return FrameTable(frame)
        if isinstance(frame, nw.LazyFrame):
            raise DataError("X is a lazy frame. Collect it first.")
        X = X if sparse.issparse(X) else as_array(X)
        if (records := as_records(X)) is not None:  # a series of dicts
            return records
    if X.ndim != 2:
        raise DataError(
            f"X must be a table of rows and columns, but its shape is {X.shape}. Reshape your "
            "data: X.reshape(-1, 1) makes one column, and X.reshape(1, -1) one row."
        )
    if X.dtype.kind == "c":
        raise DataError("Complex data not supported. Give the two parts a column each.")
    if X.dtype.kind in "Mm":
        X = (X - EPOCH if X.dtype.kind == "M" else X) / DAY
    return ArrayTable(X if isinstance(X, np.ndarray) else X.tocsr())
