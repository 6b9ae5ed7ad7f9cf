"""What users read off a fitted naive Bayes model."""

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.schema import Column, Schema
from posteriori.families.naive.count_terms import CountTerms
from posteriori.families.naive.likelihood import Naive
from posteriori.families.naive.terms import LevelTerms, NormalTerms
from posteriori.learning.fitted import Fitted


def vocabulary(fitted: Fitted[Naive]) -> dict[Column, list[str]]:
    layers = fitted.likelihood.words
    return {column: sorted(filter(None, layers[column].spellings.tolist())) for column in layers}


def gaussians(fitted: Fitted[Naive]) -> NormalTerms:
    if not isinstance(terms := fitted.likelihood.terms.get("numbers"), NormalTerms):
        raise AttributeError("The model has no numeric columns.")
    return terms


def level_counts(fitted: Fitted[Naive]) -> list[Floats]:
    return _by_category(fitted.summary.counts("levels"), fitted.schema)


def level_log_probabilities(fitted: Fitted[Naive]) -> list[Floats]:
    terms = fitted.likelihood.terms["levels"]
    assert isinstance(terms, LevelTerms)
    return _by_category(terms.table.T, fitted.schema)


def count_log_probabilities(fitted: Fitted[Naive]) -> Floats:
    terms = fitted.likelihood.terms["numbers"]
    assert isinstance(terms, CountTerms)
    return terms.logs.copy()


def _by_category(table: Floats, schema: Schema) -> list[Floats]:
    """From classes x all levels."""
    ends = np.cumsum(schema.sizes[len(schema.numbers) :])
    return np.split(table.copy(), ends, axis=1)[:-1]
