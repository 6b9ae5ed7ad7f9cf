"""Finds the level of a category's cell in an export, as `data.encoding` does in the library."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

import numpy as np

from posteriori.data.values import Level, tidy, yes_or_no
from posteriori.export.dialects import Dialect

_WHOLE_DOUBLES = 2**53  # up to here, each whole number has a double of its own


def spellings(levels: Sequence[Level], decomposed: bool) -> dict[str, int]:
    """The code of each text that means a level, such as 7, 7.0 or True.

    `decomposed` adds the spellings with their accents apart, for a target that cannot compose them.
    """
    codes = {str(level): code for code, level in enumerate(levels)}
    for code, level in enumerate(levels):
        others = []
        if isinstance(level, str):
            if decomposed and level == tidy(level):
                others = [unicodedata.normalize("NFD", level)]
        elif isinstance(level, int):
            others = [str(int(level)), f"{int(level)}.0"]
            if level in (0, 1):
                truth = str(bool(level))
                others += [truth, truth.lower(), truth.upper()]
        for text in others:
            codes.setdefault(text, code)
    return codes


def code_sql(dialect: Dialect, cell: str, levels: Sequence[Level]) -> str:
    """The position of the cell among the levels, and -1 for a blank or an unseen value."""
    if not levels:
        return "-1"
    return (
        f"CASE WHEN {cell} IS NULL THEN -1 "
        f"WHEN {dialect.is_text(cell)} THEN {_code_of_text(dialect, cell, levels)} "
        f"ELSE {_code_of_value(dialect, cell, levels)} END"
    )


def _case(subject: str, codes: Iterable[tuple[str, int]], otherwise: str) -> str:
    cases = "".join(f" WHEN {value} THEN {code}" for value, code in codes)
    return f"CASE {subject}{cases} ELSE {otherwise} END" if cases else otherwise


def _text_case(dialect: Dialect, text: str, codes: Mapping[str, int], otherwise: str) -> str:
    return _case(text, ((dialect.literal(key), code) for key, code in codes.items()), otherwise)


def _code_of_text(dialect: Dialect, cell: str, levels: Sequence[Level]) -> str:
    """The text as it is, or else tidied."""
    text, codes = dialect.text(cell), spellings(levels, not dialect.composes_accents)
    words = [level for level in levels if isinstance(level, str)]
    otherwise = "-1"
    if not words:  # then a word such as Y must not pass for an unseen value
        codes = {"": -1} | dict.fromkeys(spellings([False, True], False), -1) | codes
        otherwise = _code_of_number(dialect, dialect.number(cell), _numbers(levels), "-1")
    tidied = _text_case(dialect, dialect.tidy(text), codes, otherwise)
    padded = {word: codes[word] for word in words if word != tidy(word)}
    return _text_case(dialect, text, padded, tidied)


def _code_of_value(dialect: Dialect, cell: str, levels: Sequence[Level]) -> str:
    """For a cell that is no text: a number, a boolean, a date or a duration."""
    codes, truths = _numbers(levels), yes_or_no(levels)
    are_words = all(isinstance(level, str) for level in levels)
    value = dialect.number(cell) if are_words else dialect.number_or_days(cell)
    unseen = "-1" if codes or truths else dialect.stop(cell, "not text, as it was in training")
    codes |= {int(truth): levels.index(level) for truth, level in truths.items()}
    if near_misses := _near_misses(codes):
        unseen = (
            f"CASE WHEN {dialect.is_single_precision(cell)} "
            f"AND {value} IN ({', '.join(map(dialect.exact, near_misses))}) "
            f"THEN {dialect.stop(cell, 'a category in another precision than in training')} "
            f"ELSE {unseen} END"
        )
    by_number = _code_of_number(dialect, value, codes, unseen)
    if all(abs(number) < _WHOLE_DOUBLES for number in codes):
        return by_number
    digits = {str(number): code for number, code in codes.items()}
    by_digits = _text_case(dialect, dialect.text(cell), digits, "-1")
    return f"CASE WHEN {dialect.is_integer(cell)} THEN {by_digits} ELSE {by_number} END"


def _code_of_number(dialect: Dialect, value: str, codes: Mapping[float, int], unseen: str) -> str:
    doubles = ((dialect.exact(key), code) for key, code in codes.items() if float(key) == key)
    return _case(value, doubles, unseen)


def _numbers(levels: Sequence[Level]) -> dict[float, int]:
    """The code of each number that means a level.

    A table may hold the levels "007" and "2" as numbers, unless "7" is a level as well.
    """
    written = {
        code: number
        for code, level in enumerate(levels)
        if isinstance(level, str) and (number := _parsed(level)) is not None
    }
    repeats = Counter(written.values())
    # Among several spellings of a number, the plain one is what a database would print.
    codes = {n: code for code, n in written.items() if repeats[n] == 1 or str(n) == levels[code]}
    return codes | {
        level + 0: code for code, level in enumerate(levels) if not isinstance(level, str)
    }


def _parsed(text: str) -> float | None:
    with suppress(ValueError):
        if math.isfinite(number := float(text)):
            return int(text) if text.removeprefix("-").isdecimal() else number
    return None


def _near_misses(numbers: Mapping[float, int]) -> list[float]:
    """What a column of single precision makes of these numbers, where that is another number."""
    with np.errstate(over="ignore"):
        singles = np.array([float(number) for number in numbers], np.float32)
    rounded = {float(form) for single in singles for form in (single, str(single))}
    return sorted(filter(math.isfinite, rounded - numbers.keys()))
