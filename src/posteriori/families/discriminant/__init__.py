"""Discriminant analysis: Gaussian classes, in the columns, in a basis, or in subclasses.

Start with `recipes` (LDA, QDA and RDA). From the scatter, `covariance` and `regularisation` lead to
`factors`, with which `gaussian` scores rows; `likelihood` puts these together. `flexible_recipes`
has FlexibleDA and MixtureDA. The plans are in `outliers`, `bases`, `subclasses` and `panel`, whose
likelihoods are in `tempered`. What users read off a fitted model is in `results`, `canonical`,
`class_tables` and `importances`. `given` makes a model from given parameters.
"""

from posteriori.families.discriminant.candidates import CANDIDATES, default_comparison
from posteriori.families.discriminant.flexible_recipes import FlexibleDARecipe, MixtureDARecipe
from posteriori.families.discriminant.recipes import LDARecipe, QDARecipe, RDARecipe

__all__ = [
    "CANDIDATES",
    "FlexibleDARecipe",
    "LDARecipe",
    "MixtureDARecipe",
    "QDARecipe",
    "RDARecipe",
    "default_comparison",
]
