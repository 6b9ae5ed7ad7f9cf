"""Tells from its first cells what a column of a file holds."""

import polars as pl

from posteriori.files.notations import BOOLEAN, DATE, NUMBER, Notation

_FEW_VALUES = 10  # distinct values
_STRAY_SHARE = 0.05
_WITH_UNIT = r"^[-+]?(\d+(?:[.,]\d+)*) ?([^\d\s.,]\S{0,7})$"


def infer_notation(cells: pl.Series) -> Notation | None:
    """The notation of cells none of which is blank, or None for words.

    Numbers with a stray word among them are still numbers, so that reading them is an error.
    """
    counts = cells.alias("value").value_counts(name="count")
    values, weights = counts["value"], counts["count"]
    if BOOLEAN.readable(values).all():
        return BOOLEAN
    if not values.str.contains(r"\d").any():
        return None
    is_number = NUMBER.readable(values)
    if is_number.all() or _are_measurements(values, weights, is_number):
        return NUMBER
    return DATE if 2 * weights.filter(DATE.readable(values)).sum() > len(cells) else None


def are_strays(n_words: int, n_numbers: int) -> bool:
    """Whether words are so few among numbers that they must be mistakes."""
    return n_words <= min(n_numbers, max(2, _STRAY_SHARE * (n_numbers + n_words)))


def _are_measurements(values: pl.Series, weights: pl.Series, is_number: pl.Series) -> bool:
    """Whether a mix of numbers and words is a faulty numeric column, and no set of codes."""
    numbers, words = values.filter(is_number), values.filter(~is_number)
    n_numbers, n_words = int(weights.filter(is_number).sum()), int(weights.filter(~is_number).sum())
    if n_words > n_numbers:
        return (len(numbers) > _FEW_VALUES and len(words) <= 3) or _have_one_unit(words)
    if are_strays(n_words, n_numbers):
        return True
    if len(numbers) <= _FEW_VALUES and n_numbers >= 2 * len(numbers):  # such as 1, 2, 3 and "more"
        return False
    are_tickets = len(words) > _FEW_VALUES and not numbers.str.contains("[.,]").any()
    return not are_tickets or _have_one_unit(words)


def _have_one_unit(words: pl.Series) -> bool:
    """Such as 39.1 mm and 40 mm, in more values than a category is likely to have."""
    parts = words.str.extract_groups(_WITH_UNIT).struct.unnest().drop_nulls()
    amounts, units = parts.get_columns()
    varied = len(parts) > _FEW_VALUES or amounts.str.contains("[.,]").sum() > 2
    return varied and 2 * len(parts) > len(words) and units.n_unique() <= 3
