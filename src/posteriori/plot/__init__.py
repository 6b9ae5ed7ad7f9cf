"""Plots, with matplotlib. Each takes `ax=` and returns it.

Those that take `X` and `y` draw up to 2,000 of the rows, from any source.
"""

from posteriori.plot.model import graph, learning_curve, mutual_information, tuning, waterfall
from posteriori.plot.quality import confusion, cost_curve, precision_recall, reliability, roc
from posteriori.plot.rows import biplot, distribution, regions, scores

__all__ = [
    "biplot",
    "confusion",
    "cost_curve",
    "distribution",
    "graph",
    "learning_curve",
    "mutual_information",
    "precision_recall",
    "regions",
    "reliability",
    "roc",
    "scores",
    "tuning",
    "waterfall",
]
