"""The table's columns as nodes, and what an export cannot do with them."""

from dataclasses import dataclass, field
from typing import Any, Literal, NoReturn

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.schema import Column, Schema
from posteriori.errors import DataError
from posteriori.export.graph import Expression
from posteriori.kernels.cells import LARGEST

Target = Literal["SQL", "ONNX"]


class NotExportableError(DataError):
    """A part of the model that the target cannot compute."""


@dataclass
class Inputs:
    """Made for one export. It notes the columns that must be filled."""

    schema: Schema
    target: Target
    bounds: dict[Column, Floats] = field(default_factory=dict)
    unknown: list[Expression] = field(default_factory=list)
    needed: dict[Column, None] = field(default_factory=dict)
    _inputs: dict[Any, Expression] = field(default_factory=dict)

    def refuse(self, cause: str) -> NoReturn:
        raise NotExportableError(f"{cause} cannot be exported to {self.target}.")

    def _input(self, op: str, columns: Any, name: str) -> Expression:
        key = op, tuple(columns)
        return self._inputs.setdefault(key, Expression(op, len(key[1]), value=key[1], name=name))

    def filled(self, columns: Any) -> Expression:
        return self._input("filled", columns, "has")

    def code(self, column: Column) -> Expression:
        """A category's level, counted from 0, and -1 for a blank."""
        return self._input("code", [column], "level")

    def numbers(self, columns: Any) -> Expression:
        """With 0 for blanks."""
        values = self._input("number", columns, "x")
        if not self.bounds.keys() & set(columns):
            return values
        bounds = np.array([self.bounds.get(column, [-LARGEST, LARGEST]) for column in columns])
        return values.clip(*bounds.T).named("x")

    def state(self, schema: Schema, v: int) -> Expression:
        """A variable's bin or level, counted from 0, and -1 for a blank."""
        column = schema.nodes[v]
        if v >= len(schema.numbers):
            return self.code(column)
        bins = self.numbers([column]).bin(schema.edges[column])
        return self.filled([column]).where_above(0, bins, -1).named("bin")

    def require(self, columns: list[Column]) -> None:
        for column in (column for column in columns if column not in self.needed):
            self.needed[column] = None
            is_level = column in self.schema.level_codes
            code = self.code(column) if is_level else self.filled([column]) - 1
            self.unknown.append(code.where_above(-1, 0, 1))

    def indicators(self, column: Column, levels: Any, blank: Floats | float = 0.0) -> Expression:
        known = list(self.schema.level_codes[column])
        table = np.array([[value == level for level in levels] for value in known], float)
        lines = [table.reshape(-1, len(levels)), np.zeros(len(levels)) + blank]
        return self.code(column).look_up(np.vstack(lines))
