"""Tells from its plan whether a query gives the same rows in the same order at every run.

Only steps that are known to keep the order pass, so an unknown one leads to a refusal.
"""

import json
import re
from typing import Any

import narwhals.stable.v2 as nw
import polars as pl

_QUOTED = re.compile(r'"(\\.|[^"\\])*"')
_POLARS_ORDERED_LINE = re.compile(
    r"$|\[|DF \[|(?!PYTHON)\w+ SCAN \[|PROJECT |ESTIMATED ROWS|FROM$|PLAN \d|END |CACHE|SELECT "
    r"|WITH_COLUMNS|FILTER |SLICE|ROW INDEX|EXPLODE|UNNEST|HCONCAT"
    r"|(AGGREGATE|UNIQUE|UNION|SORT BY )\[[^()]*maintain_order: true"
)
_POLARS_UNORDERED_CALL = re.compile(
    r"\.(sample|shuffle|unique|mode|value_counts|sort_by|arg_sort|top_k\w*|bottom_k\w*)\("
)
_DUCKDB_ORDERED_STEP = re.compile(
    r"PROJECTION|FILTER|(STREAMING_)?LIMIT|UNION|UNNEST|EMPTY_RESULT|RANGE|GENERATE_SERIES"
    r"|(SEQ|COLUMN_DATA|DUMMY|PARQUET|PANDAS|(PYTHON_)?ARROW)_SCAN|READ_(CSV|PARQUET|(ND)?JSON)\w*"
)
_DUCKDB_RANDOM = re.compile(r"Sample Method|(random|uuid\w*|nextval)\W*\(", re.IGNORECASE)
_DUCKDB_ROW_NUMBERS = {"rowid", "file_index", "file_row_number"}


def is_relation(X: Any) -> bool:
    """Whether it is a DuckDB relation."""
    return type(X).__name__ == "DuckDBPyRelation"


def has_certain_order(X: Any) -> bool:
    """A reader has, since it is read only once. The queries of other libraries are not known to."""
    if isinstance(X, pl.LazyFrame):
        return _polars_keeps_order(X)
    if is_relation(X):
        return _duckdb_keeps_order(X)
    is_query = isinstance(nw.from_native(X, pass_through=True), nw.LazyFrame)
    return not is_query and not hasattr(type(X), "explain")


def _polars_keeps_order(query: pl.LazyFrame) -> bool:
    plan = _QUOTED.sub('""', query.explain(optimized=False))
    steps_keep_it = all(_POLARS_ORDERED_LINE.match(line.strip()) for line in plan.splitlines())
    return steps_keep_it and not _POLARS_UNORDERED_CALL.search(plan)


def _duckdb_keeps_order(query: Any) -> bool:
    try:
        plan = query.explain(format="json")
    except TypeError:  # an older DuckDB, which only draws its plans
        return False
    if _DUCKDB_RANDOM.search(plan + query.sql_query()):
        return False
    # A relation does not show its connection, so the setting is read through it, from no rows.
    setting = query.limit(0).aggregate("current_setting('preserve_insertion_order'), count(*)")
    return all(map(_step_keeps_order, json.loads(plan))) and bool(setting.fetchall()[0][0])


def _step_keeps_order(step: dict[str, Any]) -> bool:
    """The optimiser adds joins and sorts of its own: for a long `IN`, and by row for a `LIMIT`."""
    details = step.get("extra_info", {})
    keys = details.get("Order By") or details.get("Conditions") or "?"
    columns = {key.split()[0] for key in ([keys] if isinstance(keys, str) else keys)}
    keeps_it = (
        _DUCKDB_ORDERED_STEP.fullmatch(step["name"].strip()) is not None
        or details.get("Join Type") == "MARK"
        or (
            (step["name"] == "ORDER_BY" or details.get("Join Type") == "SEMI")
            and columns <= _DUCKDB_ROW_NUMBERS
        )
    )
    return keeps_it and all(map(_step_keeps_order, step["children"]))
