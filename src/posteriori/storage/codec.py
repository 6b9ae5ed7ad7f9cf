"""Options and statistics as JSON and arrays. Only the types listed here are ever built."""

import datetime as dt
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

from posteriori.arrays import Array
from posteriori.data.schema import Schema
from posteriori.data.tokens import Spellings
from posteriori.data.validity import is_valid
from posteriori.data.values import as_number, is_date
from posteriori.errors import require
from posteriori.families.discriminant.bases import AdditiveBasis, KernelBasis
from posteriori.families.discriminant.coordinates import Coordinates, Indicators
from posteriori.families.discriminant.outliers import Outliers
from posteriori.families.discriminant.subclasses import Subclasses
from posteriori.families.networks.graph import Graph
from posteriori.families.networks.statistics import Pairs, TableCounts
from posteriori.meta.members import Member, Members
from posteriori.stats.comoments import Comoments
from posteriori.stats.counts import Counts, Filled
from posteriori.stats.histograms import Histogram, Histograms
from posteriori.stats.moments import Moments
from posteriori.stats.nested import Nested
from posteriori.stats.rows import Rows
from posteriori.stats.summary import Summary
from posteriori.stats.words import Layer, Vocabulary, Words
from posteriori.storage import splitters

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
    "families": TableCounts,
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


def pack_options(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: pack_option(value) for name, value in _with_plain_splits(options).items()}


def _with_plain_splits(options: Mapping[str, Any]) -> Mapping[str, Any]:
    """Row numbers or marks in a pandas series would otherwise be written as a dict."""
    cv = options.get("cv")
    if hasattr(cv, "split") or not np.iterable(cv):
        return options
    return {**options, "cv": [list(map(np.asarray, split)) for split in cv]}


def pack_option(value: Any) -> Any:
    """JSON has only strings for keys, so a dict becomes a list of pairs."""
    if isinstance(value, type):  # a family of models
        return value.__name__
    if hasattr(value, "get_params"):
        value = Described(type(value).__name__, _with_plain_splits(value.get_params(deep=False)))
    if isinstance(value, Described):
        return {"model": value.model, "options": pack_option(value.options)}
    if hasattr(value, "split") and not isinstance(value, str):
        name, options = splitters.describe(value)
        return {"splitter": name, "options": options}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return value.tolist()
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


def unpack_option(value: Any, splitter: Callable[[str, Any], Any] = splitters.create) -> Any:
    """`splitter` makes one of its name and options."""

    def unpack(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(unpack, value))
        if not isinstance(value, dict):
            return value
        if "model" in value:
            return Described(value["model"], unpack(value["options"]))
        if "splitter" in value:
            return splitter(value["splitter"], value["options"])
        pairs = {tuple(k) if isinstance(k, list) else k: unpack(v) for k, v in value["pairs"]}
        require(len(pairs) == len(value["pairs"]), "it gives one name two values")
        return pairs

    return unpack(value)


def comparable(value: Any) -> Any:
    """An option in a form that compares by value, as arrays and splitters do not."""
    return unpack_option(pack_option(value), lambda name, options: (name, options))


def pack_summary(summary: Summary) -> tuple[dict[str, Any], dict[str, Array]]:
    """A description, and the arrays that it names."""
    arrays: dict[str, Array] = {}

    def pack(value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray):
            arrays[path] = value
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


def unpack_summary(description: Mapping[str, Any], arrays: dict[str, Array]) -> Summary:
    """Takes the arrays that it uses out of `arrays`. Raises an error if it makes no sense."""

    def unpack(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(unpack, value))
        if not isinstance(value, dict):
            return value
        if "statistic" in value:
            given = {name: unpack(field) for name, field in value.items() if name != "statistic"}
            return _STATISTICS[value["statistic"]](**given)
        if "summary" in value:
            return unpack_summary(value["summary"], arrays)
        return arrays.pop(value["array"]) if "array" in value else unpack_option(value)

    names, edges = description["columns"], unpack_option({"pairs": description["edges"]})
    schema = Schema(
        None if names is None else _as_tuple(names),
        _as_tuple(description["kinds"]),
        tuple(map(_as_tuple, _as_tuple(description["levels"]))),
        _as_classes(description["classes"], description["class_type"]),
        _as_tuple(description["declared"]),
        description["target"],
        {column: _as_tuple(values) for column, values in edges.items()},
        unpack(description["design"]),
    )
    require(is_valid(schema), "its columns, classes, bins or design are altered")
    parts = {name: unpack(part) for name, part in description["statistics"].items()}
    chosen = unpack_option(description["chosen"])
    summary = Summary(schema, parts, description["rows"], description["shortfall"], chosen)
    require(summary.is_valid(), "its statistics do not fit its columns and classes")
    require(isinstance(chosen, dict), "its choices are altered")
    return summary


def _as_tuple(values: Any) -> tuple[Any, ...]:
    require(isinstance(values, list), "it lacks a list")
    return tuple(values)


def _as_classes(labels: Any, class_type: str) -> Array:
    dtype, fault = np.dtype(class_type), "its classes are not of their type"
    require(dtype.name == class_type and dtype.kind in "biufOU", fault)
    classes = np.array(_as_tuple(labels), dtype)
    require(classes.tolist() == labels, fault)
    return classes
