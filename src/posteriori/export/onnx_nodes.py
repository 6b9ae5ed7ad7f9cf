"""Collects the nodes and the constants of one ONNX graph."""

from typing import Any

import numpy as np
from onnx import helper, numpy_helper


class Nodes:
    """The names of all that it makes start with `prefix`."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, operator: str, *inputs: Any, output: str | None = None, **attributes: Any) -> str:
        """An input that is no name is a constant."""
        output = output or f"{self._prefix}{len(self.nodes)}"
        self._append(operator, inputs, [output], attributes)
        return output

    def add_many(self, n_outputs: int, operator: str, *inputs: Any, **attributes: Any) -> list[str]:
        outputs = [f"{self._prefix}{len(self.nodes)}_{i}" for i in range(n_outputs)]
        self._append(operator, inputs, outputs, attributes)
        return outputs

    def _append(self, operator: str, inputs: Any, outputs: list[str], attributes: Any) -> None:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, outputs, **attributes))

    def constant(self, value: Any) -> str:
        self.constants.append(
            numpy_helper.from_array(np.asarray(value), f"{self._prefix}c{len(self.constants)}")
        )
        return self.constants[-1].name

    def inner(self) -> "Nodes":
        """For the body of the next node, which is a loop."""
        return Nodes(f"{self._prefix}{len(self.nodes)}_in")

    def name(self, word: str) -> str:
        return f"{self._prefix}_{word}"
