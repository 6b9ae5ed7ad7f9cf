"""Spark data frames as a source of rows. Only `mapInArrow` is used, which Spark Connect has too."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from inspect import signature
from operator import add
from typing import Any

import pyarrow as pa
from pyspark import TaskContext, __version__
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_schema
from pyspark.sql.types import StructField, StructType

from posteriori.arrays import Array
from posteriori.errors import DataError, listing
from posteriori.sources.batches import as_tables
from posteriori.sources.source import Layout, Place, Source, TaskFactory, Total, is_per_row

_OLDEST_VERSION = (3, 5)


class SparkSource(Source):
    """Each partition is summarised where it lies, and the driver adds the summaries in order."""

    has_workers = True

    def __init__(self, frame: Any) -> None:
        if tuple(map(int, __version__.split(".")[:2])) < _OLDEST_VERSION:
            raise DataError(f"Spark {__version__} is not supported. Use Spark 3.5 or later.")
        if not hasattr(frame, "mapInArrow"):
            raise DataError(
                "X must be a Spark SQL data frame. For pandas on Spark, use to_spark()."
            )
        self._frame, self._names = frame, list(frame.columns)
        self._numbered = frame.toDF(*map(str, range(len(self._names))))  # dots upset `mapInArrow`

    def _empty(self) -> Any:
        """A table without rows. A task fails on it at once if a column is absent."""
        needs_zone = "timezone" in signature(to_arrow_schema).parameters  # in the later versions
        options: dict[str, Any] = {"timezone": "UTC"} if needs_zone else {}
        return to_arrow_schema(self._frame.schema, **options).empty_table()

    def add_up(self, start: TaskFactory[Total], y: Any, weights: Any) -> Total:
        if self._frame.isStreaming:
            raise DataError(
                "A streaming frame has no last row, so it can only be predicted or transformed. "
                "To learn from it, evaluate on it or explain it, use writeStream.foreachBatch."
            )
        if is_per_row(y) or is_per_row(weights):
            raise DataError("Spark's rows have no order, so y and sample_weight must name columns.")

        names = self._names  # the workers get this list, and never `self` with its session

        def summarise(batches: Iterable[Any]) -> Iterator[Any]:
            task, total, context = start(), None, TaskContext.get()
            place = Place(context.partitionId(), 0)
            try:
                for table in _tables(batches, names):
                    result = task(table, y, weights, place)
                    place = Place(place.partition, place.row + len(table))
                    total = result if total is None else total + result
            except DataError as error:  # returned to the driver, or Spark would wrap it
                yield pa.record_batch({"result": [pickle.dumps(error)]})
            else:
                if total is not None:
                    yield pa.record_batch({"result": [pickle.dumps(total)]})

        first = start()(self._empty(), y, weights, Place(0, 0))
        rows = self._numbered.mapInArrow(summarise, "result binary").collect()
        return reduce(add, (_unpack(row.result) for row in rows), first)

    def map(self, task: Callable[[Any], Array], layout: Layout) -> Any:
        """The lazy frame, with the answer's columns added."""
        names, new_names = self._names, layout.columns
        clashes = [name for name in names if name.lower() in map(str.lower, new_names)]
        if clashes:
            raise DataError(
                f"The frame already has the column {listing(clashes)}. Rename or drop it."
            )
        task(self._empty())
        dtype_kind = layout.dtype.kind
        arrow_type = {"b": pa.bool_(), "i": pa.int64(), "u": pa.int64(), "f": pa.float64()}.get(
            dtype_kind, pa.string()
        )

        numbers = list(map(str, range(len(names) + len(new_names))))
        fields = self._numbered.schema.fields + [
            StructField(number, from_arrow_type(arrow_type)) for number in numbers[len(names) :]
        ]

        def extend(batches: Iterable[Any]) -> Iterator[Any]:
            for table in _tables(batches, names):
                columns = task(table).reshape(len(table), len(new_names)).T
                added = [pa.array(column, arrow_type) for column in columns]
                yield from pa.table([*table.columns, *added], numbers).to_batches()

        return self._numbered.mapInArrow(extend, StructType(fields)).toDF(*names, *new_names)


def _tables(batches: Iterable[Any], names: list[str]) -> Iterator[Any]:
    return (table.rename_columns(names) for table in as_tables(batches))


def _unpack(content: bytes) -> Any:
    result = pickle.loads(content)
    if isinstance(result, DataError):
        raise result
    return result
