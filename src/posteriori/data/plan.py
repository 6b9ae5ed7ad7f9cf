"""What the designs that are made of arrays share."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Chosen:
    """Compares by value, arrays included."""

    def __eq__(self, other: object) -> bool:
        if self is other or type(self) is not type(other):
            return self is other
        pairs = ((getattr(self, field.name), getattr(other, field.name)) for field in fields(self))
        return all(np.array_equal(a, b) if isinstance(a, np.ndarray) else a == b for a, b in pairs)

    def __hash__(self) -> int:
        return hash(type(self))

    def conflict(self, other: Any) -> str:
        return (
            "Each model chose its own basis, subclasses, members or outliers from its rows, so "
            "their statistics do not add up. Teach one the other's rows with partial_fit."
        )
