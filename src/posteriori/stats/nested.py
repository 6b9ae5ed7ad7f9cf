"""Summaries within a summary: of the rows in a basis, in subclasses, or for each of some models."""

from dataclasses import dataclass, replace

from posteriori.arrays import Floats
from posteriori.data.move import Move
from posteriori.data.schema import Schema
from posteriori.registry import stored
from posteriori.stats.summary import Summary


@stored("nested")
@dataclass(frozen=True)
class Nested:
    """Each has a schema of its own and aligns itself, so none follows the outer one."""

    summaries: tuple[Summary, ...]

    @property
    def reveals(self) -> str:
        return "; ".join(
            dict.fromkeys(fact for summary in self.summaries for fact in summary.reveals)
        )

    def plus(self, other: "Nested", schema: Schema) -> "Nested":
        return Nested(tuple(map(Summary.__add__, self.summaries, other.summaries)))

    def minus(self, other: "Nested", schema: Schema) -> "Nested":
        return Nested(tuple(map(Summary.__sub__, self.summaries, other.summaries)))

    def moved(self, move: Move) -> "Nested":
        return self

    def scaled(self, factor: float) -> "Nested":
        return Nested(tuple(summary.scaled(factor) for summary in self.summaries))

    def check_within(self, weights: Floats, schema: Schema) -> None:
        """Each has checked its own."""

    def agrees_with(self, schema: Schema) -> bool:
        return all(isinstance(summary, Summary) for summary in self.summaries)


def spelled_like(summary: Summary, other: Schema) -> Summary:
    """With the other schema's spelling of the columns, also in the summaries within."""
    parts = {
        name: Nested(tuple(spelled_like(inner, other) for inner in part.summaries))
        for name, part in summary.parts.items()
        if isinstance(part, Nested)
    }
    schema = summary.schema.spelled_like(other)
    return replace(summary, schema=schema, parts={**summary.parts, **parts})
