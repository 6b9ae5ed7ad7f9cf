"""What a model expects of a file's columns."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

from posteriori.data.kinds import Reading
from posteriori.data.schema import Schema
from posteriori.data.values import Level


class Want(Enum):
    ANYTHING = auto()
    NUMBERS = auto()  # or booleans, which count as numbers
    DATES = auto()
    CODES = auto()  # categories or labels: plain numbers or booleans if all are, or else words
    WORDS = auto()
    TEXT = auto()  # as it is written
    NOTHING = auto()


_BY_KIND = {"numeric": Want.NUMBERS, "date": Want.DATES, "category": Want.CODES}


@dataclass(frozen=True)
class Wants:
    """For each named column a `Want` or its known levels, and a `Want` for the rest."""

    named: Mapping[str, Want | Collection[Level]]
    others: Want = Want.ANYTHING
    learning: bool = True  # if not, a level that the model lacks is worth a notice
    target: str | None = None
    verbatim: Collection[str] = ()  # columns whose text is wanted too

    @classmethod
    def of(
        cls, known: Schema | None, kinds: Mapping[Any, str], reading: Reading, y: Any, weights: Any
    ) -> "Wants":
        """To learn from, with `y` and `weights` as they were given."""
        undecided = Want.CODES if reading.numbers == "category" else Want.ANYTHING
        by_kind = _BY_KIND | {"text": Want.TEXT if reading.text else Want.NOTHING}
        if known and known.names:
            kinds = dict(zip(known.names, known.kinds, strict=True))
        named: dict[str, Want | Collection[Level]] = {
            str(name): undecided if kind == "blank" else by_kind.get(kind, Want.NOTHING)
            for name, kind in kinds.items()
        }
        if known:
            named |= {str(name): levels for name, levels in known.level_codes.items() if levels}
        if isinstance(y, str):
            named[y] = (dict.fromkeys(known.classes.tolist()) if known else None) or Want.CODES
        if isinstance(weights, str):
            named[weights] = Want.NUMBERS
        others = undecided
        if known and (known.names or known.is_just_text):
            others = Want.NOTHING if known.names else Want.TEXT
        target = y if isinstance(y, str) else known.target if known else None
        return cls(named, others, target=target)

    @classmethod
    def to_predict(
        cls, known: Schema, reading: Reading, y: Any = None, weights: Any = None
    ) -> "Wants":
        """Every form is settled by the model, so that no file is read twice."""
        wants = cls.of(known, {}, reading, y, weights)
        named = {
            name: Want.NOTHING if want in (Want.ANYTHING, Want.CODES) else want
            for name, want in wants.named.items()
        }
        return replace(wants, named=named, learning=False)
