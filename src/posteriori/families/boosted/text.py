"""Inputs that are a text's naive Bayes scores. Training rows get them from the other folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from posteriori.arrays import Array, Bools, Floats, Ints, are_of_type
from posteriori.data.blanks import are_common
from posteriori.data.blocks import Sparse, as_matrix, presence
from posteriori.data.plan import ByValue
from posteriori.data.schema import Column, Schema
from posteriori.data.tokens import Index, Tokeniser
from posteriori.data.validity import are_among
from posteriori.families.boosted.numbers import BLANK, are_edges, choose_edges
from posteriori.kernels.tables import UNKNOWN
from posteriori.registry import stored

TOKENISER = Tokeniser(ngrams=2, presence=True, buckets=None)

_ALPHA = 0.3  # added to each count
_LEAST_DOCUMENTS = 2  # that have a word
_MOST_WEIGHTS = 2**21  # words times classes
_MOST_CLASSES = 64  # the commonest
_SCORE_BINS = 62


class WordKeys(NamedTuple):
    """The keys of the words in some documents, one document after another."""

    keys: Array
    lengths: Ints
    filled: Bools

    @classmethod
    def of(cls, documents: Sequence[Any]) -> "WordKeys":
        tokens = TOKENISER(documents)
        return cls(tokens.keys.copy(), np.diff(tokens.indptr), tokens.filled)

    @classmethod
    def joined(cls, parts: Sequence["WordKeys"]) -> "WordKeys":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def presences(self, index: Index) -> Any:
        """A sparse matrix, documents x the words of the index."""
        places, width = index.find(self.keys), len(index.keys)
        counts = Sparse(np.r_[0, self.lengths.cumsum()], np.maximum(places, 0), (places >= 0) * 1.0)
        return as_matrix(presence(counts, width), width)


@stored("text inputs")
@dataclass(frozen=True, eq=False)
class TextInputs(ByValue):
    """Each input is the lead of one class's score over the best of the others."""

    column: Column
    keys: Array  # of the words
    weights: Floats  # words x classes: log-likelihoods
    classes: tuple[int, ...]  # for each input, its place in the weights
    edges: tuple[Floats, ...]
    learns_blanks: bool

    @property
    def width(self) -> int:
        return len(self.classes)

    def keeping(self, are_kept: Bools) -> "TextInputs":
        kept = np.flatnonzero(are_kept).tolist()
        return replace(
            self,
            classes=tuple(self.classes[i] for i in kept),
            edges=tuple(self.edges[i] for i in kept),
        )

    @cached_property
    def _index(self) -> Index:
        return Index.build(self.keys)[0]

    def bins_of(self, words: WordKeys) -> Array:
        """Inputs x documents."""
        return self.binned(_leads(words.presences(self._index) @ self.weights), words.filled)

    def binned(self, leads: Floats, filled: Bools) -> Array:
        pairs = zip(self.classes, self.edges, strict=True)
        bins = np.array([1 + np.searchsorted(edges, leads[:, k], "right") for k, edges in pairs])
        return np.where(filled, bins, BLANK if self.learns_blanks else UNKNOWN).astype(np.uint8)

    def agrees_with(self, schema: Schema) -> bool:
        n_words, n_classes = len(self.keys), self.weights.shape[-1]
        return (
            are_among((self.column,), schema.text_columns)
            and are_of_type(self.keys, np.uint64, n_words)
            and len(np.unique(self.keys)) == n_words > 0
            and are_of_type(self.weights, np.float32, n_words, n_classes)
            and bool(np.isfinite(self.weights).all())
            and n_classes > 1
            and all(type(k) is int and 0 <= k < n_classes for k in self.classes)
            and len(self.edges) == self.width > 0
            and all(map(are_edges, self.edges))
            and isinstance(self.learns_blanks, bool)
        )


def _leads(scores: Floats) -> Floats:
    second, first = np.partition(scores, -2, axis=1)[:, -2:].T[:, :, None]
    return scores - np.where(scores == first, second, first)


def learn_text(
    column: Column, words: WordKeys, labels: Ints, weights: Floats, folds: Ints
) -> tuple[TextInputs, Array] | None:
    """The inputs, and the training rows' bins. None if no word occurs twice."""
    classes = np.sort(np.argsort(-np.bincount(labels, weights), kind="stable")[:_MOST_CLASSES])
    if not len(words.keys):
        return None
    index = Index.build(words.keys)[0]
    presences = words.presences(index)
    n_documents = presences.T @ np.ones(len(labels))
    kept = np.argsort(-n_documents, kind="stable")[: _MOST_WEIGHTS // len(classes)]
    if not len(kept := kept[n_documents[kept] >= _LEAST_DOCUMENTS]):
        return None
    kept = kept[np.argsort(index.keys[kept])]  # so that their order tells nothing of the rows
    presences = presences[:, kept]

    def count(rows: Any) -> Floats:
        return presences[rows].T @ (weights[rows, None] * (labels[rows, None] == classes))

    totals, leads = count(slice(None)), np.empty((len(labels), len(classes)))
    for fold in np.unique(folds).tolist():
        rows = np.flatnonzero(folds == fold)
        leads[rows] = _leads(presences[rows] @ _log_likelihoods(totals - count(rows)))
    read = (1,) if len(classes) == 2 else tuple(range(len(classes)))
    inputs = TextInputs(
        column,
        index.keys[kept],
        _log_likelihoods(totals).astype(np.float32),
        read,
        tuple(choose_edges(leads[words.filled, k], _SCORE_BINS) for k in read),
        are_common(int(np.count_nonzero(~words.filled)), len(labels)),
    )
    return inputs, inputs.binned(leads, words.filled)


def _log_likelihoods(counts: Floats) -> Floats:
    """Less their mean over the classes. A word that was never seen says nothing."""
    smoothed = np.maximum(counts, 0) + _ALPHA
    logs = np.log(smoothed / smoothed.sum(axis=0))
    return (logs - logs.mean(axis=1, keepdims=True)) * (counts.sum(axis=1, keepdims=True) > 1e-9)
