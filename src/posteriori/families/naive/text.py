"""The naive Bayes term of a text column."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.data.batch import Batch, LabelledBatch
from posteriori.data.blocks import Block, Sparse, presence
from posteriori.data.tokens import LISTS, Index, Spellings, Tokeniser, Tokens, compare_forms
from posteriori.errors import DataError
from posteriori.families.naive.count_terms import CountTerms
from posteriori.families.naive.terms import log_shares
from posteriori.inference.reasons import Reasons
from posteriori.inference.sampling import Random
from posteriori.stats.words import Layer


@dataclass(frozen=True)
class TextTerms:
    """Turns the documents into counts of the known words, for the terms of a count matrix."""

    place: int  # among the text columns
    tokeniser: Tokeniser
    forms: int
    index: Index
    spellings: Spellings
    terms: CountTerms

    def read(self, batch: Batch) -> tuple[Tokens, Sparse, Block]:
        """The tokens, their count matrix, and what the terms score: the counts or presences."""
        key = self.tokeniser, self.place
        tokens = batch.shared(key, lambda: self.tokeniser(batch.texts[self.place]))
        compare_forms(self.forms, tokens.form)
        counts = self.index.counts(tokens)
        return (
            tokens,
            counts,
            presence(counts, len(self.index.keys)) if self.tokeniser.presence else counts,
        )

    def add_to(self, scores: Floats, batch: Batch) -> None:
        if len(self.index.keys):
            tokens, _, block = self.read(batch)
            text_scores = np.zeros_like(scores)
            self.terms.add_to(text_scores, Batch(batch.schema, 0.0, block, batch.codes, ()))
            scores[tokens.filled] += text_scores[tokens.filled]

    def log_factor(self, batch: Batch) -> Floats | float:
        return self.terms.log_factor(self.read(batch)[2]) if len(self.index.keys) else 0.0

    def itemise(self, batch: Batch, classes: Ints) -> Reasons:
        """Words are spelled from the documents, as a hashed vocabulary has no names."""
        column, width = batch.schema.texts[self.place], len(self.index.keys)
        if not width:
            return Reasons.of_cells(np.zeros((len(batch), 1)), np.array([column]))
        tokens, counts, block = self.read(batch)
        reasons = self.terms.itemise_block(block, classes)
        reasons = reasons.take(tokens.filled[reasons.rows])
        known = np.flatnonzero(counts.data)
        cells = (np.searchsorted(counts.indptr, known, "right") - 1) * width + counts.indices[known]
        _, firsts, repeats = np.unique(cells, return_index=True, return_counts=True)
        reasons.words[: len(firsts)] = tokens.spell(known[firsts]).tolist()  # in the same order
        reasons.counts[: len(firsts)] = repeats
        return replace(reasons, columns=np.full(len(reasons.rows), column))

    def draw_into(self, batch: LabelledBatch, random: Random) -> None:
        if self.tokeniser.buckets or self.tokeniser.ngrams > 1:
            raise DataError(
                "Text can be drawn only from single words: with ngrams=1 and no buckets."
            )
        counts = self.terms.draw(batch.labels, random)
        repeats = counts.data.astype(int)
        vocabulary = np.array(self.spellings.tolist(), object)
        words = vocabulary[np.repeat(counts.indices, repeats)].tolist()
        documents = [
            words[start:stop] for start, stop in pairwise(np.r_[0, repeats.cumsum()][counts.indptr])
        ]
        texts = documents if self.forms == LISTS else list(map(" ".join, documents))
        batch.texts = [texts if i == self.place else column for i, column in enumerate(batch.texts)]


def top_word_places(layer: Layer, n_words: int) -> list[Ints]:
    """For each class, the words whose smoothed share most exceeds that in the other classes."""

    def shares(counts: Floats) -> Floats:
        return log_shares(counts, counts.sum(axis=1, keepdims=True), len(layer), 1)

    log_odds = shares(layer.counts) - shares(np.maximum(layer.counts.sum(axis=0) - layer.counts, 0))
    log_odds = np.round(log_odds, 9) * (layer.counts > 0)  # so that rounding breaks no tie
    return [np.argsort(-row, kind="stable")[: min(n_words, (row > 0).sum())] for row in log_odds]
