"""Names for points of a plot, which keep clear of each other at any size of the figure."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.patheffects import withStroke
from matplotlib.text import Annotation, Text

from posteriori.arrays import Floats, Ints
from posteriori.plot import style

_MOST_PLACED = 40  # names; further ones stay on their points
_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_GAPS = np.array([2, 7, 13, 20, 28, 38, 50, 65, 85])  # between a point and its name, in points
_PADDING = 1.5  # around a name, in points
# A place costs 1 for each point of its gap. These are for each name that it touches, for a line
# that passes under a name, for lying nearer to another's point, for each step of an arrow that it
# hides, and for hiding all the dots.
_COLLISION, _CROSSING, _AMBIGUITY, _HIDDEN_ARROW, _HIDDEN_DOTS = 1000, 60, 25, 4, 150
_STEPS = np.linspace(0, 1, 20)[:, None]  # along an arrow or a line
_EFFORT = 100  # names that are placed, over all the orders that are tried


class _Options(NamedTuple):
    """Where one name could stand. All lengths are in points."""

    point: Floats
    half: Floats  # of its width and height
    places: Floats  # of its centre
    costs: Floats  # of each place, whatever the other names do

    def lines(self, places: Floats) -> Floats:
        """Steps along the line from the point to each place: places x steps x 2."""
        return self.point + _STEPS * (places - self.point)[:, None]


class PointNames(Artist):
    """Draws nothing, but moves its names just before they are drawn, when all sizes are known."""

    zorder = 0

    def __init__(self, ax: Any, dots: Floats) -> None:
        super().__init__()
        self._ax, self._dots = ax, dots
        self._names: list[tuple[Annotation, bool]] = []  # and whether each may cover its point
        self._on_arrows = np.empty((0, 2))
        self.set_in_layout(False)
        ax.add_artist(self)

    def add_centre(self, name: str, point: Floats) -> None:
        """The name lies on the point, if there is room."""
        self._names.append((self._annotate(name, point, weight="bold"), True))

    def add_arrow(self, name: str, start: Floats, tip: Floats) -> None:
        arrow = {"arrowstyle": "->", "color": "#222222", "linewidth": 0.9, "shrinkA": 0}
        self._ax.annotate("", tip, start, arrowprops=arrow)
        self._on_arrows = np.r_[self._on_arrows, start + _STEPS * (tip - start)]
        self._names.append((self._annotate(name, tip, style="italic"), False))

    def _annotate(self, name: str, point: Floats, **font: str) -> Annotation:
        return self._ax.annotate(
            name,
            point,
            (0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            fontsize=style.font_size(self._ax, 8),
            path_effects=[withStroke(linewidth=2.5, foreground="white")],
            zorder=4,
            arrowprops={
                "arrowstyle": "-",
                "color": "#555555",
                "linewidth": 0.5,
                "shrinkA": 0,
                "shrinkB": 0,
            },
            in_layout=False,
            **font,
        )

    def draw(self, renderer: Any) -> None:
        if not (names := self._names[:_MOST_PLACED]):
            return
        unit = renderer.points_to_pixels(1)
        points, dots, on_arrows = (
            self._ax.transData.transform(each) / unit
            for each in ([name.xy for name, _ in names], self._dots, self._on_arrows)
        )
        corner, far_corner = self._ax.bbox.get_points() / unit
        options = []
        for i, (name, may_cover) in enumerate(names):
            half = Text.get_window_extent(name, renderer).size / unit / 2 + _PADDING
            offsets = np.r_[np.zeros((int(may_cover), 2)), _offsets(half)]
            places = np.clip(points[i] + offsets, corner + half, far_corner - half)
            gaps = np.linalg.norm(np.maximum(abs(places[:, None] - points) - half, 0), axis=2)
            costs = gaps[:, i] + _AMBIGUITY * (gaps.min(axis=1) < gaps[:, i])
            if not may_cover:
                costs += _HIDDEN_ARROW * _count_within(places, on_arrows, half)
                costs += _HIDDEN_DOTS * _count_within(places, dots, half) / max(len(dots), 1)
            options.append(_Options(points[i], half, places, costs))
        random = np.random.default_rng(0)
        orders = (random.permutation(len(names)) for _ in range(1 + _EFFORT // len(names)))
        _, chosen = min((_in_turn(options, order) for order in orders), key=lambda each: each[0])
        for (name, _), offset in zip(names, chosen - points, strict=True):
            name.xyann = tuple(offset)


def _in_turn(options: list[_Options], order: Ints) -> tuple[float, Floats]:
    """Each name takes the cheapest place beside those before it. Gives the cost and the places."""
    total, chosen = 0.0, np.empty((len(options), 2))
    for turn, i in enumerate(order):
        name = options[i]
        costs, lines = name.costs.copy(), name.lines(name.places)
        for j in order[:turn]:
            other, place = options[j], chosen[[j]]
            costs += _COLLISION * _count_within(name.places, place, name.half + other.half)
            costs += _CROSSING * (abs(lines - place) < other.half).all(axis=2).any(axis=1)
            costs += _CROSSING * (_count_within(name.places, other.lines(place)[0], name.half) > 0)
        total, chosen[i] = total + costs.min(), name.places[costs.argmin()]
    return total, chosen


def _offsets(half: Floats) -> Floats:
    """From a point to the centres of boxes of this half size that lie at each gap and angle."""
    directions = np.c_[np.cos(_ANGLES), np.sin(_ANGLES)]
    to_edge = np.clip(directions * np.sqrt(2), -1, 1) * half
    return (to_edge + _GAPS[:, None, None] * directions).reshape(-1, 2)


def _count_within(places: Floats, points: Floats, reach: Floats) -> Floats:
    """For each place, the points that lie within reach of it, both across and up."""
    return (abs(places[:, None] - points) < reach).all(axis=2).sum(axis=1)
