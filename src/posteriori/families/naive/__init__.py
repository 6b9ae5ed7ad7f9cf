"""Naive Bayes: the columns are independent within a class, so the score is a sum of terms.

Start with `recipe`, which all six models share. `column_recipes` and `count_recipes` say what a
numeric column is to each. `likelihood` adds up the terms, which are in `terms`, `densities`,
`count_terms` and `text`. `importances` has the variance of each.
"""

from posteriori.families.naive.candidates import CANDIDATES, default_comparison
from posteriori.families.naive.column_recipes import (
    CategoricalNBRecipe,
    GaussianNBRecipe,
    NaiveBayesRecipe,
)
from posteriori.families.naive.count_recipes import (
    BernoulliNBRecipe,
    ComplementNBRecipe,
    MultinomialNBRecipe,
)

__all__ = [
    "CANDIDATES",
    "BernoulliNBRecipe",
    "CategoricalNBRecipe",
    "ComplementNBRecipe",
    "GaussianNBRecipe",
    "MultinomialNBRecipe",
    "NaiveBayesRecipe",
    "default_comparison",
]
