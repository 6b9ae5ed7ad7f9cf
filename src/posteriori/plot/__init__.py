"""Plots, with matplotlib. Each takes `ax=` and returns it.

Those that take `X` and `y` use up to 20,000 of the rows, from any source, and give up to about
2,000 of them a dot. A plot that leaves something out says so in a note beneath it.
"""

from posteriori.plot.calibration import reliability
from posteriori.plot.cards import scorecard
from posteriori.plot.columns import distribution, regions
from posteriori.plot.effects import effect
from posteriori.plot.model import graph, learning_curve, mutual_information, tuning, waterfall
from posteriori.plot.projection import biplot, scores
from posteriori.plot.quality import confusion, cost_curve, precision_recall, roc
from posteriori.plot.risk import bands, cutoffs, ks, segments
from posteriori.plot.stability import drift

__all__ = [
    "bands",
    "biplot",
    "confusion",
    "cost_curve",
    "cutoffs",
    "distribution",
    "drift",
    "effect",
    "graph",
    "ks",
    "learning_curve",
    "mutual_information",
    "precision_recall",
    "regions",
    "reliability",
    "roc",
    "scorecard",
    "scores",
    "segments",
    "tuning",
    "waterfall",
]
