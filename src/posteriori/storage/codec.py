"""Options and statistics as JSON and arrays. Only registered types are ever built."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np

from posteriori import registry
from posteriori.arrays import Array
from posteriori.data.schema import Schema
from posteriori.data.validity import is_valid
from posteriori.data.values import as_number, is_date
from posteriori.errors import require
from posteriori.stats.summary import Summary
from posteriori.stats.words import Words
from posteriori.storage.splitters import NamedSplitter


@runtime_checkable
class Configured(Protocol):
    """All that a file needs of a recipe."""

    @property
    def name(self) -> str: ...
    @property
    def options(self) -> Mapping[str, Any]: ...


class UnknownModelError(ValueError):
    """A model, an option or an option's value that this release lacks."""


def pack_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Row numbers or marks in a pandas series would otherwise be written as a dict."""
    cv = options.get("cv")
    if np.iterable(cv) and not hasattr(cv, "split"):
        options = {**options, "cv": [list(map(np.asarray, split)) for split in cv]}
    return {name: pack_option(value) for name, value in options.items()}


def pack_option(value: Any) -> Any:
    """JSON has only strings for keys, so a dict becomes a list of pairs."""
    if isinstance(value, np.generic) and not isinstance(value, np.datetime64 | np.timedelta64):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, type):  # among the `members` of `AutoBayes`
        return value.__name__
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return value.tolist()
    if hasattr(value, "columns") and hasattr(value, "stack"):  # a labelled pandas table of costs
        value = value.stack()
    if hasattr(value, "keys"):
        return {"pairs": [list(map(pack_option, pair)) for pair in dict(value).items()]}
    if hasattr(value, "split"):
        splitter = NamedSplitter.of(value)
        return {"splitter": splitter.name, "options": splitter.options}
    if is_date(value) or isinstance(value, dt.timedelta | np.timedelta64):
        return as_number(value)
    if np.iterable(value):
        return list(map(pack_option, value))
    if isinstance(value, Configured):
        pairs = [list(pair) for pair in pack_options(value.options).items()]
        return {"model": value.name, "options": {"pairs": pairs}}
    if is_dataclass(value):
        raise TypeError(f"{type(value).__name__} cannot be saved without `registry.stored`.")
    return float(value)


def unpack_option(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(unpack_option, value))
    if not isinstance(value, dict):
        return value
    if "model" in value:
        return unpack_recipe(value["model"], unpack_option(value["options"]))
    if "splitter" in value:
        return NamedSplitter(value["splitter"], value["options"])
    pairs = {tuple(k) if isinstance(k, list) else k: unpack_option(v) for k, v in value["pairs"]}
    require(len(pairs) == len(value["pairs"]), "it gives one name two values")
    return pairs


def unpack_recipe(model: str, options: Mapping[str, Any]) -> Any:
    try:
        return registry.recipe_type(model)(**options)
    except (TypeError, ValueError) as error:
        raise UnknownModelError(f"{model}: {error}") from error


def as_plain(value: Any) -> Any:
    """An option as a file would give it back: lists, dicts and numbers, which compare by value."""
    return unpack_option(pack_option(value))


def pack_summary(summary: Summary) -> tuple[dict[str, Any], dict[str, Array]]:
    """A description, and the arrays that it names. An array that is held twice is written once."""
    arrays: dict[str, Array] = {}
    paths: dict[int, str] = {}  # by the identity of the array

    def pack(value: Any, path: str) -> Any:
        if isinstance(value, np.ndarray):
            path = paths.setdefault(id(value), path)
            arrays[path] = value
            return {"array": path}
        if isinstance(value, tuple):
            return [pack(entry, f"{path}.{i}") for i, entry in enumerate(value)]
        if isinstance(value, Summary):
            return {"summary": describe(value, f"{path}.")}
        if type(value) in registry.STORED_NAMES:
            value = value.flattened() if isinstance(value, Words) else value
            names = (field.name for field in fields(value))
            packed = {name: pack(getattr(value, name), f"{path}.{name}") for name in names}
            return {"statistic": registry.STORED_NAMES[type(value)], **packed}
        return pack_option(value)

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
            "plan": pack(schema.plan, f"{prefix}plan"),
            "meanings": [
                [column, pack(meaning, "")] for column, meaning in schema.meanings.items()
            ],
            "label_meaning": pack(schema.label_meaning, ""),
            "conventions": pack(schema.conventions, ""),
            "rows": summary.n_rows,
            "shortfall": summary.shortfall,
            "statistics": {name: pack(part, prefix + name) for name, part in summary.parts.items()},
        }

    return describe(summary, ""), arrays


def unpack_summary(description: Mapping[str, Any], arrays: Mapping[str, Array]) -> Summary:
    """Raises an error if the description makes no sense."""
    unused = set(arrays)

    def unpack(value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(unpack, value))
        if not isinstance(value, dict):
            return value
        if "statistic" in value:
            given = {name: unpack(field) for name, field in value.items() if name != "statistic"}
            return registry.stored_type(value["statistic"])(**given)
        if "summary" in value:
            return build(value["summary"])
        if "array" in value:
            unused.discard(value["array"])
            return arrays[value["array"]]
        return unpack_option(value)

    def build(description: Mapping[str, Any]) -> Summary:
        names = description["columns"]
        schema = Schema(
            None if names is None else _as_tuple(names),
            _as_tuple(description["kinds"]),
            tuple(map(_as_tuple, _as_tuple(description["levels"]))),
            _as_classes(description["classes"], description["class_type"]),
            _as_tuple(description["declared"]),
            description["target"],
            unpack(description["plan"]),
            meanings=dict(unpack(description["meanings"])),
            label_meaning=unpack(description["label_meaning"]),
            conventions=unpack(description["conventions"]),
        )
        require(
            len(schema.meanings) == len(description["meanings"]), "it gives a column two meanings"
        )
        require(is_valid(schema), "its columns, classes or choices are altered")
        parts = {name: unpack(part) for name, part in description["statistics"].items()}
        summary = Summary(schema, parts, description["rows"], description["shortfall"])
        require(summary.is_valid(), "its statistics do not fit its columns and classes")
        return summary

    summary = build(description)
    require(not unused, "it holds arrays that belong to nothing")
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
