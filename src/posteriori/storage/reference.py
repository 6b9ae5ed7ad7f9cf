"""A model's `Reference` as arrays. Columns and classes are written as their positions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from posteriori.arrays import Array, Ints, are_finite, are_positions
from posteriori.data.schema import Schema
from posteriori.errors import require
from posteriori.stats.deciles import Deciles
from posteriori.stats.reference import Reference, Tempering
from posteriori.stats.usual_ranges import UsualRanges

PREFIX = "reference."  # of the names of its arrays
_FAULT = "its record of how the rows were spread is altered"
_FIELDS = ("edges", "shares", "totals")


def pack(reference: Reference, schema: Schema) -> dict[str, Array]:
    labels, tempering = schema.classes.tolist(), reference.tempering
    arrays = {
        "columns.keys": _positions(reference.columns.keys, schema.columns),
        **{f"columns.{name}": getattr(reference.columns, name) for name in _FIELDS},
        "scores.keys": _positions(reference.scores.keys, labels),
        **{f"scores.{name}": getattr(reference.scores, name) for name in _FIELDS},
        "ranges.keys": _positions(reference.ranges.keys, schema.columns),
        "ranges.bounds": reference.ranges.bounds,
        "biases": np.array([tempering.biases.get(label, 0.0) for label in labels], float),
        "figures": np.array(
            [reference.weight, reference.noise, tempering.power, tempering.weight], float
        ),
    }
    return {PREFIX + name: array for name, array in arrays.items()}


def unpack(arrays: dict[str, Array], schema: Schema) -> Reference:
    """Takes its arrays out of `arrays`."""

    def array(name: str) -> Array:
        return arrays.pop(PREFIX + name)

    def keys(name: str, among: Sequence[Any]) -> tuple[Any, ...]:
        positions = array(f"{name}.keys")
        require(are_positions(positions, len(positions), stop=len(among)), _FAULT)
        return tuple(among[i] for i in positions.tolist())

    def deciles(name: str, among: Sequence[Any]) -> Deciles:
        return Deciles(keys(name, among), *(array(f"{name}.{field}") for field in _FIELDS))

    labels = schema.classes.tolist()
    require(are_finite(values := array("biases"), len(labels)), _FAULT)
    biases = dict(zip(labels, values.tolist(), strict=True))
    require(are_finite(figures := array("figures"), 4), _FAULT)
    weight, noise, power, tempered = figures.tolist()
    reference = Reference(
        deciles("columns", schema.columns),
        UsualRanges(keys("ranges", schema.columns), array("ranges.bounds")),
        deciles("scores", labels),
        Tempering(power, biases, tempered),
        weight,
        noise,
    )
    require(reference.is_valid(), _FAULT)
    within = reference.within(schema)
    is_within = (within.columns.keys, within.ranges.keys) == (
        reference.columns.keys,
        reference.ranges.keys,
    )
    require(is_within, _FAULT)
    return reference


def _positions(keys: Sequence[Any], among: Sequence[Any]) -> Ints:
    known = {key: i for i, key in enumerate(among)} if keys else {}
    return np.array([known[key] for key in keys], np.int32)
