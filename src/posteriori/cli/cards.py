"""How the commands print a scorecard."""

import math
from collections.abc import Mapping
from itertools import groupby
from operator import itemgetter
from typing import Any

from posteriori.cli.display import as_rows, print_table
from posteriori.errors import plain

_WIDEST_NAME = 36


def print_card(facts: Mapping[str, Any]) -> None:
    """Its columns, the most telling first, and then their bins."""
    print(plain(f"A higher score means less risk of {facts['event']!r}."), end="\n\n")
    columns = sorted(facts["card_columns"], key=itemgetter("iv"), reverse=True)
    if columns:
        print_table(["On the card", "Risk", "IV", "Weight", "Points"], map(_column, columns), 2)
    lines = []
    for feature, bins in groupby(facts["card"], itemgetter("feature")):
        lines += [[feature * (not i), *_bin(line)] for i, line in enumerate(bins)]
    print_table(["Column", "Bin", "Rows", "Rate", "WoE", "Points"], lines, 2)


def _column(line: Mapping[str, Any]) -> list[str]:
    span = f"{line['least_points']} to {line['most_points']}"
    return [
        line["feature"],
        line["shape"] or "",
        f"{line['iv']:.3f}",
        f"{line['weight']:.2f}",
        span,
    ]


def _bin(line: Mapping[str, Any]) -> list[str]:
    name = line["bin"]
    if len(name) > _WIDEST_NAME:
        name = f"{name[: _WIDEST_NAME - 3]}..."
    rate = "" if math.isnan(line["rate"]) else f"{line['rate']:.1%}"
    return [name, as_rows(line["rows"]), rate, f"{line['woe']:.2f}", str(line["points"])]
