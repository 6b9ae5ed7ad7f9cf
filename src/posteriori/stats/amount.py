"""One number that is weighed like the rows, and so follows fades, but to which no row adds."""

from dataclasses import dataclass

from posteriori.arrays import Floats, is_count
from posteriori.data.move import Move
from posteriori.data.schema import Schema
from posteriori.registry import stored


@stored("amount")
@dataclass(frozen=True)
class Amount:
    reveals = ""

    value: float

    def plus(self, other: "Amount", schema: Schema) -> "Amount":
        return Amount(self.value + other.value)

    def minus(self, other: "Amount", schema: Schema) -> "Amount":
        return self

    def moved(self, move: Move) -> "Amount":
        return self

    def scaled(self, factor: float) -> "Amount":
        return Amount(float(self.value * factor))

    def check_within(self, weights: Floats, schema: Schema) -> None:
        """It counts no rows."""

    def agrees_with(self, schema: Schema) -> bool:
        return is_count(self.value)
