"""What a model expects of a file's columns."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

from posteriori.data.kinds import Reading
from posteriori.data.schema import Schema
from posteriori.data.values import Level


class ReadAs(Enum):
    ANYTHING = auto()
    NUMBERS = auto()  # or booleans, which count as numbers
    DATES = auto()
    CODES = auto()  # categories or labels: plain numbers or booleans if all are, or else words
    WORDS = auto()
    TEXT = auto()  # as it is written
    NOTHING = auto()


_BY_KIND = {"numeric": ReadAs.NUMBERS, "date": ReadAs.DATES, "category": ReadAs.CODES}


@dataclass(frozen=True)
class ColumnSpec:
    """For each named column a `ReadAs` or its known levels, and a `ReadAs` for the rest."""

    named: Mapping[str, ReadAs | Collection[Level]]
    others: ReadAs = ReadAs.ANYTHING
    learning: bool = True  # if not, a level that the model lacks is worth a notice
    target: str | None = None
    verbatim: Collection[str] = ()  # columns whose text is wanted too

    @classmethod
    def of(
        cls, known: Schema | None, kinds: Mapping[Any, str], reading: Reading, y: Any, weights: Any
    ) -> "ColumnSpec":
        """To learn from, with `y` and `weights` as they were given."""
        undecided = ReadAs.CODES if reading.numbers == "category" else ReadAs.ANYTHING
        by_kind = _BY_KIND | {"text": ReadAs.TEXT if reading.text else ReadAs.NOTHING}
        if known and known.names:
            kinds = dict(zip(known.names, known.kinds, strict=True))
        named: dict[str, ReadAs | Collection[Level]] = {
            str(name): undecided if kind == "blank" else by_kind.get(kind, ReadAs.NOTHING)
            for name, kind in kinds.items()
        }
        if known:
            named |= {str(name): levels for name, levels in known.level_codes.items() if levels}
        if isinstance(y, str):
            named[y] = (dict.fromkeys(known.classes.tolist()) if known else None) or ReadAs.CODES
        if isinstance(weights, str):
            named[weights] = ReadAs.NUMBERS
        others = undecided
        if known and (known.names or known.is_just_text):
            others = ReadAs.NOTHING if known.names else ReadAs.TEXT
        target = y if isinstance(y, str) else known.target if known else None
        return cls(named, others, target=target)

    @classmethod
    def to_predict(
        cls, known: Schema, reading: Reading, y: Any = None, weights: Any = None
    ) -> "ColumnSpec":
        """Every form is settled by the model, so that no file is read twice."""
        spec = cls.of(known, {}, reading, y, weights)
        named = {
            name: ReadAs.NOTHING if read_as in (ReadAs.ANYTHING, ReadAs.CODES) else read_as
            for name, read_as in spec.named.items()
        }
        return replace(spec, named=named, learning=False)
