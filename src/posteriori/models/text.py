"""The naive Bayes term of a text column."""

from dataclasses import dataclass

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.data.batch import Batch
from posteriori.data.blocks import presence
from posteriori.data.tokens import Index, Tokeniser, compare_forms
from posteriori.models.naive import Terms, log_shares
from posteriori.stats.words import Layer


@dataclass(frozen=True)
class TextTerms:
    """Turns the documents into counts of the known words, for the terms of a count matrix."""

    place: int  # among the text columns
    tokeniser: Tokeniser
    forms: int
    index: Index
    terms: Terms

    def add_to(self, scores: Floats, batch: Batch) -> None:
        if not len(self.index.keys):
            return
        tokens = self.tokeniser(batch.texts[self.place])
        compare_forms(self.forms, tokens.form)
        counts = self.index.counts(tokens)
        block = presence(counts, len(self.index.keys)) if self.tokeniser.presence else counts
        own = np.zeros_like(scores)
        self.terms.add_to(own, Batch(batch.schema, 0.0, block, batch.codes, ()))
        scores[tokens.filled] += own[tokens.filled]


def most_telling(layer: Layer, n_words: int) -> list[Ints]:
    """For each class, the words whose smoothed share most exceeds that in the other classes."""

    def shares(counts: Floats) -> Floats:
        return log_shares(counts, counts.sum(axis=1, keepdims=True), len(layer), 1)

    odds = shares(layer.counts) - shares(np.maximum(layer.counts.sum(axis=0) - layer.counts, 0))
    odds = np.round(odds, 9) * (layer.counts > 0)  # so that rounding breaks no tie
    return [np.argsort(-own, kind="stable")[: min(n_words, (own > 0).sum())] for own in odds]
