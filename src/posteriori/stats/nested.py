"""Summaries within a summary: of the rows in a basis, in subclasses, or for each of some models."""

from dataclasses import dataclass

from posteriori.arrays import Floats
from posteriori.data.schema import Move, Schema
from posteriori.stats.summary import Summary


@dataclass(frozen=True)
class Nested:
    """Each has a schema of its own and aligns itself, so none follows the outer one."""

    summaries: tuple[Summary, ...]

    @property
    def reveals(self) -> str:
        return "; ".join(
            dict.fromkeys(own for summary in self.summaries for own in summary.reveals)
        )

    def plus(self, other: "Nested", schema: Schema) -> "Nested":
        return Nested(tuple(map(Summary.__add__, self.summaries, other.summaries)))

    def minus(self, other: "Nested", schema: Schema) -> "Nested":
        return Nested(tuple(map(Summary.__sub__, self.summaries, other.summaries)))

    def moved(self, move: Move) -> "Nested":
        return self

    def scaled(self, factor: float) -> "Nested":
        return Nested(tuple(own.scaled(factor) for own in self.summaries))

    def check_within(self, weights: Floats, schema: Schema) -> None:
        """Each has checked its own."""

    def agrees_with(self, schema: Schema) -> bool:
        return all(isinstance(summary, Summary) for summary in self.summaries)
