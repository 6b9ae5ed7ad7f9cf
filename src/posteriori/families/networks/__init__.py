"""Bayesian networks over bins and levels: TAN, AODE, KDB, and any graph.

Start with `recipe`, then `augmented` (TAN, AODE and KDB) or `bayes_net`. `statistics` counts
combinations of states, `structure` and `search` choose the arcs, and `tables` estimates a
`network`, whose product is the `likelihood`. `queries`, `bif` and `dot` serve a single graph.
"""

from posteriori.families.networks.augmented import AODERecipe, KDBRecipe, TANRecipe
from posteriori.families.networks.bayes_net import BayesNetRecipe
from posteriori.families.networks.candidates import CANDIDATES, compared

__all__ = ["CANDIDATES", "AODERecipe", "BayesNetRecipe", "KDBRecipe", "TANRecipe", "compared"]
