"""What the plots share: colours that colour-blind readers can tell apart, and safe labels."""

import textwrap
from collections.abc import Sequence
from typing import Any

from posteriori.errors import DataError, listing, plain

# Okabe and Ito's, without the yellow. Beyond them, classes differ by marker and dash too.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#333333")
_MARKERS, _DASHES = "o^sDvPX", ("-", "--", ":", "-.")
GREY = "#777777"
MOST_IN_A_LEGEND = len(_COLOURS)
SIZE = (4.8, 3.6)


def colour(k: int) -> str:
    return _COLOURS[k % len(_COLOURS)]


def marker(k: int) -> str:
    return _MARKERS[(k + k // len(_COLOURS)) % len(_MARKERS)]


def line(k: int) -> dict[str, Any]:
    return {"color": colour(k), "linestyle": _DASHES[k // len(_COLOURS) % len(_DASHES)]}


def label(value: Any, most: int = 24) -> str:
    """Shortened in the middle, as long names often differ at their ends. `$` starts no formula."""
    text = plain(value)
    if len(text) > most:
        text = f"{text[: most - most // 3 - 1]}…{text[-(most // 3) :]}"
    return text.replace("$", r"\$")


def labels(values: Sequence[Any], most: int = 24) -> list[str]:
    """Like `label`, but no shorter than it takes to tell them apart."""
    n_distinct, longest = len(set(map(plain, values))), max(map(len, map(plain, values)), default=0)
    while most < longest and len({label(value, most) for value in values}) < n_distinct:
        most += 2
    return [label(value, most) for value in values]


def class_place(classes: Sequence[Any], label: Any) -> int:
    """That of the class which a plot's option `label` names."""
    if label not in classes:
        raise DataError(f"label must be one of the classes, {listing(classes)}, not {label!r}.")
    return classes.index(label)


def axes(ax: Any, title: str, x: str = "", y: str = "", *, size: tuple[float, float] = SIZE) -> Any:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.set(xlabel=x, ylabel=y)
    ax.set_title(title, fontsize=11)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def legend(ax: Any, handles: Sequence[Any], names: Sequence[str], beside: float = 0) -> None:
    """Many entries go beside the plot, as do any that are given a place there, in its widths.

    The space keeps a name like `_a` from being hidden.
    """
    options: dict[str, Any] = {
        "fontsize": 8,
        "framealpha": 0.7,
        "edgecolor": "none",
        "markerscale": 1.6,
    }
    if beside or len(handles) > MOST_IN_A_LEGEND:
        options |= {"loc": "center left", "bbox_to_anchor": (beside or 1, 0.5)}
    if len(handles) > MOST_IN_A_LEGEND:
        options |= {
            "fontsize": 6.5,
            "labelspacing": 0.12,
            "ncols": 1 + len(handles) // 31,
        }
    if len(handles) > 60:
        note(ax, f"There is no room for a legend of {len(handles):,} entries.")
    elif len(handles) > 1:
        ax.legend(handles, [f" {name}" for name in names], **options)


def note(ax: Any, sentence: str) -> None:
    """Adds to the small print beneath the plot."""
    ax.annotate(
        textwrap.fill(
            f"{take_note(ax)} {plain(sentence)}".strip(),
            72,
            break_long_words=False,
            break_on_hyphens=False,
        ),
        (0, 0),
        (0, -4),
        xycoords=("axes fraction", ax.xaxis.label if ax.axison else "axes fraction"),
        textcoords="offset points",
        va="top",
        fontsize=7,
        color="#555555",
        parse_math=False,
        gid="note",
    )


def take_note(ax: Any) -> str:
    """Removes the small print, and returns it as one line."""
    for text in ax.texts:
        if text.get_gid() == "note":
            text.remove()
            return text.get_text().replace("\n", " ")
    return ""
