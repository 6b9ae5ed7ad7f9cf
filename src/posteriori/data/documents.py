"""A list or a series of documents as a table."""

from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from posteriori.arrays import Array, Ints
from posteriori.data.table import ArrayTable, Table
from posteriori.data.values import is_blank, is_list


class Documents(ArrayTable):
    """A list or a series of documents, as one text column."""

    def __init__(self, array: Array, title: str | None) -> None:
        super().__init__(array)
        self.title = title  # the name of a series

    def take(self, rows: Ints) -> Table:
        return Documents(self._array[rows], self.title)

    @classmethod
    def of(cls, X: Any, expected: bool = False) -> "Documents | None":
        """None unless the items are strings or lists of strings.

        Lists of equal length are the rows of a table, and blanks alone say nothing, unless
        documents are `expected`. Even then, a sentence in such a list is a cell and no token.
        """
        if isinstance(shape := getattr(X, "shape", None), tuple) and len(shape) > 1:
            return None
        title = getattr(X, "name", None) if getattr(X, "ndim", 1) == 1 else None
        series = nw.from_native(X, series_only=True, pass_through=True)
        if isinstance(series, nw.Series):
            X, expected = series.to_list(), expected or series.dtype == nw.String
        elif hasattr(X, "to_pylist") and not hasattr(X, "schema"):  # an Arrow array
            X = X.to_pylist()
        elif getattr(X, "ndim", 0) == 1 and not hasattr(X, "dask") and hasattr(X, "tolist"):
            X = X.tolist()
        if not isinstance(X, list | tuple) or not _are_documents(X, expected):
            return None
        is_named = isinstance(title, str) and title and isinstance(series, nw.Series)
        return cls(np.fromiter(X, object, len(X))[:, None], title if is_named else None)


def _are_documents(items: Sequence[Any], expected: bool) -> bool:
    types = set(map(type, items))
    if not any(issubclass(item_type, list | tuple | np.ndarray) for item_type in types):
        has_strings = any(issubclass(item_type, str | bytes) for item_type in types)
        return has_strings or (expected and all(map(is_blank, items)))
    are_even = all(map(is_list, items)) and len(set(map(len, items))) == 1
    if are_even and not expected:
        return False
    tokens = (token for item in items if is_list(item) for token in item)
    return all(
        isinstance(token, str) and not (are_even and token.count(" ") > 1) for token in tokens
    )
