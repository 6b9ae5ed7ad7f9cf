"""Options and statistics as JSON and arrays. Only the types listed here are ever built."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

from posteriori.arrays import Array
from posteriori.data.schema import Schema
from posteriori.data.tokens import Spellings
from posteriori.data.values import as_number, is_date
from posteriori.designs.bases import AdditiveBasis, KernelBasis
from posteriori.designs.coordinates import Coordinates, Indicators
from posteriori.designs.graph import Graph
from posteriori.designs.members import Member, Members
from posteriori.designs.outliers import Outliers
from posteriori.designs.subclasses import Subclasses
from posteriori.stats.comoments import Comoments
from posteriori.stats.counts import Counts, Filled
from posteriori.stats.histograms import Histogram, Histograms
from posteriori.stats.moments import Moments
from posteriori.stats.nested import Nested
from posteriori.stats.rows import Rows
from posteriori.stats.summary import Summary
from posteriori.stats.tables import Families, Pairs
from posteriori.stats.words import Layer, Vocabulary, Words

# These names, and the names of the classes' fields, are part of the file format.
_STATISTICS: Mapping[str, Any] = {
    "counts": Counts,
    "filled": Filled,
    "moments": Moments,
    "comoments": Comoments,
    "rows": Rows,
    "words": Words,
    "vocabulary": Vocabulary,
    "layer": Layer,
    "spellings": Spellings,
    "histograms": Histograms,
    "histogram": Histogram,
    "pairs": Pairs,
    "families": Families,
    "graph": Graph,
    "nested": Nested,
    "indicators": Indicators,
    "coordinates": Coordinates,
    "kernel": KernelBasis,
    "additive": AdditiveBasis,
    "subclasses": Subclasses,
    "outliers": Outliers,
    "members": Members,
    "member": Member,
}
_NAMES = {kind: name for name, kind in _STATISTICS.items()}


class Described(NamedTuple):
    """A model within a model."""

    model: str
    options: Mapping[str, Any]


def pack_option(value: Any) -> Any:
    """JSON has only strings for keys, so a dict becomes a list of pairs.

    A splitter is code, so only its number of folds is kept.
    """
    if isinstance(value, type):  # a family of models
        return value.__name__
    if hasattr(value, "get_params"):
        return {"model": type(value).__name__, "options": pack_option(value.get_params(deep=False))}
    if hasattr(value, "split") and not isinstance(value, str):
        return max(int(getattr(value, "n_splits", 5)), 2)
    if hasattr(value, "columns") and hasattr(value, "stack"):  # a labelled pandas table of costs
        value = value.stack()
    if hasattr(value, "keys"):
        return {"pairs": [[pack_option(key), pack_option(own)] for key, own in dict(value).items()]}
    if is_date(value) or isinstance(value, dt.timedelta | np.timedelta64):
        return as_number(value)
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    return [pack_option(own) for own in value] if np.iterable(value) else float(value)


def unpack_option(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(unpack_option, value))
    if not isinstance(value, dict):
        return value
    if "model" in value:
        return Described(value["model"], unpack_option(value["options"]))
    return {
        tuple(key) if isinstance(key, list) else key: unpack_option(own)
        for key, own in value["pairs"]
    }


def pack_summary(summary: Summary) -> tuple[dict[str, Any], dict[str, Array]]:
    """A description, and the arrays that it names."""
    arrays: dict[str, Array] = {}

    def pack(value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray):
            arrays[path] = np.ascontiguousarray(value)  # safetensors scrambles any other order
            return {"array": path}
        if isinstance(value, tuple):
            return [pack(own, f"{path}.{i}") for i, own in enumerate(value)]
        if isinstance(value, Summary):
            return {"summary": describe(value, f"{path}.")}
        if isinstance(value, Mapping):
            return pack_option(value)
        if type(value) in _NAMES:
            value = value.flattened() if isinstance(value, Words) else value
            own = {f.name: pack(getattr(value, f.name), f"{path}.{f.name}") for f in fields(value)}
            return {"statistic": _NAMES[type(value)], **own}
        return value

    def describe(summary: Summary, prefix: str) -> dict[str, Any]:
        schema = summary.schema
        return {
            "columns": schema.names,
            "kinds": schema.kinds,
            "levels": schema.levels,
            "classes": schema.classes.tolist(),
            "class_type": "str" if schema.classes.dtype.kind == "U" else schema.classes.dtype.name,
            "declared": schema.declared,
            "target": schema.target,
            "edges": list(schema.edges.items()),
            "design": pack(schema.design, f"{prefix}design"),
            "chosen": pack_option(summary.chosen),
            "rows": summary.n_rows,
            "shortfall": summary.shortfall,
            "statistics": {name: pack(part, prefix + name) for name, part in summary.parts.items()},
        }

    return describe(summary, ""), arrays


def unpack_summary(description: Mapping[str, Any], arrays: Mapping[str, Array]) -> Summary:
    """Raises `ValueError`, `TypeError`, `LookupError` or `AttributeError` if it makes no sense."""

    def unpack(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(unpack, value))
        if not isinstance(value, dict):
            return value
        if "statistic" in value:
            own = {name: unpack(field) for name, field in value.items() if name != "statistic"}
            return _STATISTICS[value["statistic"]](**own)
        if "summary" in value:
            return unpack_summary(value["summary"], arrays)
        return arrays[value["array"]] if "array" in value else unpack_option(value)

    schema = Schema(
        description["columns"] and tuple(description["columns"]),
        tuple(description["kinds"]),
        tuple(map(tuple, description["levels"])),
        np.array(description["classes"], description["class_type"]),
        tuple(description["declared"]),
        description["target"],
        {column: tuple(map(float, edges)) for column, edges in description["edges"]},
        unpack(description["design"]),
    )
    parts = {name: unpack(part) for name, part in description["statistics"].items()}
    agree = len(schema.columns) == len(schema.kinds) and len(schema.levels) == len(
        schema.categories
    )
    if not agree or not all(part.fits(schema) for part in parts.values()):
        raise ValueError("its statistics do not fit its columns")
    n_rows, shortfall = int(description["rows"]), float(description["shortfall"])
    return Summary(schema, parts, n_rows, shortfall, unpack_option(description["chosen"]))
