"""The parts of a date, by arithmetic that serves NumPy and the exports alike."""

from collections.abc import Callable
from typing import Any

import numpy as np

from posteriori.arrays import Floats

# The days that the rows must span, so that each value of a part has come round twice.
PARTS = {"hour": 2, "weekday": 14, "day": 61, "month": 730}

_NUDGE = 1e-7  # days; rounding must not put a time on the hour into the hour before
_DAYS_FROM_MARCH_OF_YEAR_0 = 719_468
_DAYS_IN_400_YEARS = 146_097


def parts_worth_trying(days: Floats) -> list[str]:
    span = np.fmax.reduce(days, initial=-np.inf) - np.fmin.reduce(days, initial=np.inf)
    return [part for part, least_span in PARTS.items() if span >= least_span]


def date_part(part: str, days: Any, floor: Callable[[Any], Any]) -> Any:
    """From days since 1970. Each part counts from 0, and the weekday from Monday."""

    def remainder(number: Any, divisor: int) -> Any:
        return number - floor(number / divisor) * divisor

    days = days + _NUDGE
    if part == "hour":
        return floor((days - floor(days)) * 24)
    if part == "weekday":
        return remainder(floor(days) + 3, 7)
    # Years are counted from March, which puts the leap day last.
    of_era = remainder(floor(days) + _DAYS_FROM_MARCH_OF_YEAR_0, _DAYS_IN_400_YEARS)
    leap_days = floor(of_era / 1460) - floor(of_era / 36_524) + floor(of_era / 146_096)
    year = floor((of_era - leap_days) / 365)
    of_year = of_era - (year * 365 + floor(year / 4) - floor(year / 100))
    month = floor((of_year * 5 + 2) / 153)
    return remainder(month + 2, 12) if part == "month" else of_year - floor((month * 153 + 2) / 5)
