"""The count of each word in each class, for every text column."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from posteriori.arrays import (
    Array,
    Floats,
    Ints,
    are_counts,
    are_positions,
    is_count,
)
from posteriori.data.batch import LabelledBatch
from posteriori.data.blocks import Sparse, presence
from posteriori.data.move import Move, moved
from posteriori.data.schema import Column, Schema
from posteriori.data.tokens import LISTS, STRINGS, Index, Spellings, Tokeniser, compare_forms
from posteriori.errors import DataError
from posteriori.kernels import sums
from posteriori.registry import stored
from posteriori.stats.counts import subtract_all
from posteriori.stats.statistic import ACCURACY, LARGEST_STATISTIC, never_learned

_BYTES_IN_A_WORD = 32  # its key, and about its spelling


@stored("layer")
@dataclass(frozen=True)
class Layer:
    """Some words, in the order of their keys, and their counts."""

    keys: Array
    counts: Floats  # classes x words
    spellings: Spellings  # all empty if the vocabulary is hashed

    def take(self, positions: Ints) -> "Layer":
        return Layer(
            self.keys[positions],
            self.counts.take(positions, axis=1),
            self.spellings.take(positions),
        )

    def overlaid_by(self, newer: "Layer") -> "Layer":
        """The words of both, with the newer counts where both have a word."""
        keys = np.concatenate([self.keys, newer.keys])
        order = np.argsort(keys, kind="stable")
        is_last = np.diff(keys[order], append=keys[order[:1]] - np.uint64(1)) != 0
        both = Layer(keys, np.hstack([self.counts, newer.counts]), self.spellings + newer.spellings)
        return both.take(order[is_last])

    def agrees_with(self, n_classes: int) -> bool:
        text, edges = self.spellings.text, self.spellings.edges
        return (
            (self.keys.dtype.name, text.dtype.name) == ("uint64", "uint8")
            and self.keys.ndim == text.ndim == 1
            and bool((self.keys[1:] > self.keys[:-1]).all())
            and are_counts(self.counts, n_classes, len(self))
            and are_positions(edges, len(self) + 1, stop=len(text) + 1)
            and (edges[0], edges[-1]) == (0, len(text))
            and bool((np.diff(edges) >= 0).all())
        )

    def __len__(self) -> int:
        return len(self.keys)


@stored("vocabulary")
@dataclass(frozen=True)
class Vocabulary:
    """The words of one column.

    An update lays the new counts of its own words over the old ones, and two layers are joined
    only once they are of like size. So its cost follows the new messages, not the history.
    """

    layers: tuple[Layer, ...]  # the oldest first
    documents: Floats  # by class: the weight of those that are not blank
    total: Floats  # by class: the sum of all counts
    most: Floats  # by class: no word is in more documents than this; 0 if that is not counted
    noise: float  # a bound on the error that removals of fractions have left
    forms: int = 0  # the forms of the documents so far, as bits: STRINGS and LISTS

    @classmethod
    def gather(
        cls, documents: Sequence[Any], batch: LabelledBatch, tokeniser: Tokeniser, column: Column
    ) -> "Vocabulary":
        n_classes = len(batch.schema.classes)
        if not len(batch):
            return cls.empty(n_classes)
        tokens = tokeniser(documents)
        index, firsts, numbers = Index.build(tokens.keys)
        _check_size(len(firsts), n_classes, column)
        block: Any = Sparse(tokens.indptr, numbers, np.ones(len(numbers)))
        if tokeniser.presence:
            block = presence(block, len(firsts))
        counts = np.zeros((n_classes, len(firsts)))
        sums.add_sparse(
            block.indptr, block.indices, block.data, batch.labels, batch.weights, counts
        )
        order = np.argsort(index.keys)
        spellings = _unspelled(len(order)) if tokeniser.buckets else tokens.spell(firsts[order])
        layer = Layer(index.keys[order], counts.take(order, axis=1), spellings)
        filled = np.bincount(batch.labels, batch.weights * tokens.filled, n_classes).astype(float)
        return cls(
            (layer,),
            filled,
            counts.sum(axis=1),
            counts.max(axis=1, initial=0) * tokeniser.presence,
            0.0,
            tokens.form,
        )

    @classmethod
    def empty(cls, n_classes: int) -> "Vocabulary":
        zeros = np.zeros(n_classes)
        layer = Layer(np.empty(0, np.uint64), np.empty((n_classes, 0)), _unspelled(0))
        return cls((layer,), zeros, zeros, zeros, 0.0)

    def flat(self) -> Layer:
        """One layer, without the words that have been forgotten."""
        layer = reduce(lambda newer, older: older.overlaid_by(newer), reversed(self.layers))
        present = layer.counts.any(axis=0)
        return layer if present.all() else layer.take(np.flatnonzero(present))

    def among(self, keys: Array) -> "Vocabulary":
        """With only these words, and the totals of all."""
        layer = self.flat()
        return replace(self, layers=(layer.take(np.flatnonzero(np.isin(layer.keys, keys))),))

    def _counts(self, keys: Array) -> Floats:
        counts = np.zeros((len(self.documents), len(keys)))
        for layer in filter(None, self.layers):
            positions = np.minimum(np.searchsorted(layer.keys, keys), len(layer) - 1)
            is_known = layer.keys[positions] == keys
            counts[:, is_known] = layer.counts[:, positions[is_known]]
        return counts

    def _stacked(self, layer: Layer) -> tuple[Layer, ...]:
        layers = list(self.layers)
        while layers and 2 * len(layer) >= len(layers[-1]):
            layer = layers.pop().overlaid_by(layer)
        if not layers:
            layer = replace(self, layers=(layer,)).flat()
        return (*layers, layer)

    def plus(self, other: "Vocabulary", column: Column) -> "Vocabulary":
        compare_forms(self.forms, other.forms)
        added = other.flat()
        counts = self._counts(added.keys) + added.counts
        layers = self._stacked(replace(added, counts=counts))
        _check_size(len(layers[0]), len(counts), column)
        most = np.maximum(self.most, counts.max(axis=1, initial=0) * (self.most + other.most > 0))
        return Vocabulary(
            layers,
            self.documents + other.documents,
            self.total + other.total,
            most,
            self.noise + other.noise,
            self.forms | other.forms,
        )

    def minus(self, other: "Vocabulary", column: Column, labels: list[Any]) -> "Vocabulary":
        removed = other.flat()
        before = np.c_[self._counts(removed.keys), self.documents, self.total]
        taken = np.c_[removed.counts, other.documents, other.total]
        rest, noise = subtract_all(before, taken, self.noise, f"column {column!r}")
        if (rest < 0).any():
            k, position = np.argwhere(rest < 0)[0]
            word = "".join(
                removed.spellings.take(np.arange(len(removed))[position : position + 1]).tolist()
            )
            what = repr(word) if word else "those words"
            raise never_learned(
                f"the class {labels[k]!r} has not held {what} that often in column {column!r}"
            )
        layers = self._stacked(replace(removed, counts=np.ascontiguousarray(rest[:, :-2])))
        documents, total = rest[:, -2].copy(), rest[:, -1].copy()
        result = replace(self, layers=layers, documents=documents, total=total, noise=noise)
        if (result.most > result.documents).any():  # the bound may be stale
            result = replace(result, most=result.flat().counts.max(axis=1, initial=0))
        return result

    def moved(self, classes: Ints) -> "Vocabulary":
        if np.array_equal(classes, np.arange(len(self.documents))):
            return self
        layers = tuple(replace(layer, counts=moved(layer.counts, classes)) for layer in self.layers)
        return Vocabulary(
            layers,
            moved(self.documents, classes),
            moved(self.total, classes),
            moved(self.most, classes),
            self.noise,
            self.forms,
        )

    def scaled(self, factor: float) -> "Vocabulary":
        layers = tuple(replace(layer, counts=layer.counts * factor) for layer in self.layers)
        return Vocabulary(
            layers,
            self.documents * factor,
            self.total * factor,
            self.most * factor,
            self.noise * factor,
            self.forms,
        )

    def suits(self, tokeniser: Tokeniser) -> bool:
        """Whether it can have been gathered with this one, as far as that shows."""
        layer = self.flat()
        if not len(layer):
            return True
        if tokeniser.buckets:
            is_keyed_so = int(layer.keys[-1]) < tokeniser.buckets and not len(layer.spellings.text)
        else:  # of the user's own tokens, one may be empty
            is_keyed_so = int((np.diff(layer.spellings.edges) == 0).sum()) <= 1
        return bool(is_keyed_so and self.most.any() == tokeniser.presence)

    def agrees_with(self, n_classes: int) -> bool:
        return (
            all(are_counts(array, n_classes) for array in (self.documents, self.total, self.most))
            and is_count(self.noise)
            and type(self.forms) is int
            and 0 <= self.forms <= STRINGS | LISTS
            and len(self.layers) == 1
            and self.layers[0].agrees_with(n_classes)
        )


@stored("words")
@dataclass(frozen=True)
class Words:
    """A vocabulary for each text column."""

    columns: tuple[Vocabulary, ...]

    @property
    def reveals(self) -> str:
        if any(
            len(layer.spellings.text) for vocabulary in self.columns for layer in vocabulary.layers
        ):
            return "every word of the training text"
        return "hashes of the training text's words" if self.columns else ""

    @classmethod
    def gather(cls, batch: LabelledBatch, tokeniser: Tokeniser) -> "Words":
        named = zip(batch.texts, batch.schema.text_columns, strict=True)
        return cls(
            tuple(Vocabulary.gather(documents, batch, tokeniser, name) for documents, name in named)
        )

    def flattened(self) -> "Words":
        """As it is saved: the same for the same counts, and with no trace of a forgotten word."""
        return Words(
            tuple(replace(vocabulary, layers=(vocabulary.flat(),)) for vocabulary in self.columns)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Older layers may spell forgotten words, so a pickle leaves them out too."""
        return Words, (self.flattened().columns,)

    def plus(self, other: "Words", schema: Schema) -> "Words":
        return Words(tuple(map(Vocabulary.plus, self.columns, other.columns, schema.text_columns)))

    def minus(self, other: "Words", schema: Schema) -> "Words":
        named = zip(self.columns, other.columns, schema.text_columns, strict=True)
        return Words(
            tuple(ours.minus(theirs, name, schema.classes.tolist()) for ours, theirs, name in named)
        )

    def moved(self, move: Move) -> "Words":
        empty = Vocabulary.empty(len(move.classes))
        return Words(
            tuple(self.columns[i].moved(move.classes) if i >= 0 else empty for i in move.texts)
        )

    def scaled(self, factor: float) -> "Words":
        return Words(tuple(vocabulary.scaled(factor) for vocabulary in self.columns))

    def check_within(self, weights: Floats, schema: Schema) -> None:
        for vocabulary, name in zip(self.columns, schema.text_columns, strict=True):
            wrong = (vocabulary.documents == 0) & (vocabulary.total > 0)
            wrong |= vocabulary.documents > weights * (1 + ACCURACY) + vocabulary.noise
            wrong |= vocabulary.most > vocabulary.documents * (1 + ACCURACY) + vocabulary.noise
            if wrong.any():
                label = schema.classes.tolist()[wrong.argmax()]
                raise never_learned(f"the class {label!r} never held that text in column {name!r}")

    def agrees_with(self, schema: Schema) -> bool:
        sound = all(vocabulary.agrees_with(len(schema.classes)) for vocabulary in self.columns)
        return sound and len(self.columns) == len(schema.texts)


def _unspelled(n_words: int) -> Spellings:
    return Spellings(np.empty(0, np.uint8), np.zeros(n_words + 1, np.int64))


def _check_size(n_words: int, n_classes: int, column: Column) -> None:
    if n_words * (8 * n_classes + _BYTES_IN_A_WORD) > LARGEST_STATISTIC:
        raise DataError(
            f"Column {column!r} has {n_words:,} different words, which with {n_classes:,} classes "
            f"pass the limit of {LARGEST_STATISTIC // 2**30} GiB. Lower ngrams, or set buckets."
        )
