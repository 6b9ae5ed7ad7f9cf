"""Refuses to match rows by position where Dask may give them in another order each time."""

from typing import Any

from posteriori.errors import DataError

# How the names of tasks begin.
_IN_ORDER_OF_ARRIVAL = ("diskshuffle-", "shuffle-barrier-")
_IN_ORDER_OF_PARTITIONS = ("taskshuffle-", "simpleshuffle-", "broadcastjoin-")

_CAUSE = "Dask may give the rows of a shuffled, merged or sorted frame in another order each time"


def require_same_order(X: Any, given: Any) -> None:
    """Labels, weights or groups must come from the steps that reorder X, and from no others."""
    steps = _reordering_steps(X)
    # An array's steps were fixed when it was made, so it shares none with a frame.
    if steps != _reordering_steps(given) or (steps and _is_frame(X) != _is_frame(given)):
        raise DataError(
            f"{_CAUSE}, so X cannot be matched with these labels, weights or groups. Give the "
            "frame and the names of its columns, or call persist() on it and take all from the "
            "result."
        )


def require_certain_order(X: Any) -> None:
    """For what is matched with X outside the computation that reads it."""
    if _reordering_steps(X):
        raise DataError(
            f"{_CAUSE}, so a value for each row could not be matched with its row. Call persist() "
            "on the frame, and use the result."
        )


def _is_frame(values: Any) -> bool:
    """Whether it is a Dask frame or series."""
    return hasattr(type(values), "map_partitions")


def _reordering_steps(values: Any) -> set[str]:
    """The steps after which the order of the rows may differ from one `compute()` to another.

    - A shuffle on disk or between workers leaves rows in the order in which they arrive.
    - Other shuffles and joins follow the partitions, which the optimiser makes of Parquet files
      according to the columns that are asked for. Only `shuffle()` itself is unaffected.
    - A sort leaves equal keys in an order that depends on what is computed from it.
    """
    if not hasattr(type(values), "__dask_graph__"):
        return set()
    import dask

    names = _task_names(values)
    plan = list(values.expr.walk()) if _is_frame(values) else []
    steps = {name for name in names if name.startswith(_IN_ORDER_OF_ARRIVAL)}
    may_join_files = dask.config.get("optimization.tune.active", True)
    if may_join_files and any("parquet" in name for name in names):
        moves = {name for name in names if name.startswith(_IN_ORDER_OF_PARTITIONS)}
        if len(moves) > len(_of_type(plan, "RearrangeByColumn")):  # which `shuffle()` adds
            steps |= moves
    return steps | {
        sort._name for sort in _of_type(plan, "SortValues") if sort.frame.npartitions > 1
    }


def _task_names(collection: Any) -> set[str]:
    """Without the results that `persist()` keeps under the name of their last task."""
    from dask.core import istask

    return {
        str(key[0] if isinstance(key, tuple) else key)
        for key, task in collection.__dask_graph__().items()
        if istask(task) and type(task).__name__ != "Alias"
    }


def _of_type(plan: list[Any], name: str) -> list[Any]:
    """By name, as these classes of Dask are private."""
    return [step for step in plan if type(step).__name__ == name]
