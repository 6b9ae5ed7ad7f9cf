"""Bayesian networks over bins and levels: TAN, AODE, KDB, and any graph.

Start with `recipe.py`, then `augmented.py` (TAN, AODE and KDB) or `bayes_net.py`. Rows are counted
in `statistics.py`. The arcs are chosen from those counts (`structure.py`) or by a search
(`search.py`). `tables.py` estimates each node's conditional probabilities, and `network.py`
multiplies them and sums out blanks, for all four models alike.
"""

from posteriori.families.networks.augmented import AODERecipe, KDBRecipe, TANRecipe
from posteriori.families.networks.bayes_net import BayesNetRecipe
from posteriori.families.networks.candidates import CANDIDATES, default_comparison

__all__ = [
    "CANDIDATES",
    "AODERecipe",
    "BayesNetRecipe",
    "KDBRecipe",
    "TANRecipe",
    "default_comparison",
]
