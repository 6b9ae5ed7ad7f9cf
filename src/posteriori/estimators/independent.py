"""What all naive Bayes models share: category columns, text columns, and the choice of features."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from posteriori.arrays import Bools, Floats
from posteriori.data.batch import LabelledBatch
from posteriori.data.schema import Column
from posteriori.data.tokens import Index, Tokeniser
from posteriori.estimators.base import BayesClassifier
from posteriori.estimators.numeric import NumericPart
from posteriori.models import information
from posteriori.models.counts import WordTerms
from posteriori.models.decision import Decision
from posteriori.models.naive import LevelTerms, Naive, Terms
from posteriori.models.text import TextTerms, most_telling
from posteriori.stats.statistic import SLACK, Statistic
from posteriori.stats.summary import Summary
from posteriori.stats.words import Layer, Words


@dataclass(frozen=True)
class NaiveWithWords(Naive):
    words: Mapping[Column, Layer]  # those that were kept


class IndependentColumns(BayesClassifier[NaiveWithWords]):
    """A sum of terms. Subclasses say what a numeric column is, and how counts of words score."""

    _always_presence: ClassVar[bool] = False

    alpha: float
    ngrams: int
    presence: bool
    min_count: float
    max_features: int | None
    buckets: int | None

    @abstractmethod
    def _gather_numbers(self, batch: LabelledBatch) -> Mapping[str, Statistic]: ...

    @abstractmethod
    def _estimate_numbers(self, summary: Summary) -> NumericPart: ...

    def _count_terms(self, totals: Floats, filled: Floats, used: Bools) -> Terms:
        """`filled` weighs the cells that are not blank; `used` marks the columns that take part."""
        return WordTerms.multinomial(totals, used, self.alpha)

    @property
    def _tokeniser(self) -> Tokeniser:
        return Tokeniser(self.ngrams, self._always_presence or bool(self.presence), self.buckets)

    def _gather(self, batch: LabelledBatch) -> Mapping[str, Statistic]:
        return {**self._gather_numbers(batch), "words": Words.gather(batch, self._tokeniser)}

    def _estimate(self, summary: Summary, decision: Decision) -> NaiveWithWords:
        schema, numbers = summary.schema, self._estimate_numbers(summary)
        vocabularies = summary.part("words", Words).columns
        layers = [own.flat() for own in vocabularies]
        filled = [own.documents[:, None] for own in vocabularies]
        kept = [np.ones(len(schema.numbers), bool), np.ones(len(schema.levels), bool)]
        least = self.min_count * (1 - SLACK) if self.min_count > 1 else 0
        kept += [layer.counts.sum(axis=0) >= least for layer in layers]
        if self.max_features:
            kept = self._select(summary, numbers, layers, filled, kept)

        terms = dict(numbers.terms(kept[0]))
        terms["levels"] = LevelTerms.of(summary.counts("levels"), schema, self.alpha, kept[1])
        words = {}
        for i, position in enumerate(schema.texts):
            layer = layers[i] if kept[2 + i].all() else layers[i].take(np.flatnonzero(kept[2 + i]))
            counted = self._count_terms(layer.counts, filled[i], np.ones(len(layer), bool))
            terms[f"text {i}"] = TextTerms(
                i, self._tokeniser, vocabularies[i].forms, Index.build(layer.keys)[0], counted
            )
            words[schema.columns[position]] = layer
        return NaiveWithWords(len(schema.classes), terms, words)

    def _select(
        self,
        summary: Summary,
        numbers: NumericPart,
        layers: list[Layer],
        filled: list[Floats],
        allowed: list[Bools],
    ) -> list[Bools]:
        """Marks the `max_features` columns and words that tell most about the class."""
        schema, weight = summary.schema, summary.class_weights.sum()
        n_levels = schema.sizes[len(schema.numbers) :]
        of_words = information.of_presence if self._tokeniser.presence else information.of_amounts
        values = [
            numbers.information(),
            information.of_columns(summary.counts("levels"), n_levels, weight),
        ]
        values += [
            of_words(layer.counts, own, weight) for layer, own in zip(layers, filled, strict=True)
        ]
        # Ties go by the column's name, and then by the word's key, so that order changes nothing.
        ranks = np.argsort(np.argsort(np.array(schema.columns), kind="stable"))
        owners = [schema.numbers, schema.categories]
        owners += [np.full(len(layer), i) for layer, i in zip(layers, schema.texts, strict=True)]
        groups = [np.where(may, own, -np.inf) for own, may in zip(values, allowed, strict=True)]
        return information.best(groups, ranks[np.concatenate(owners)], self.max_features or 0)

    @property
    def vocabulary_(self) -> dict[Column, list[str]]:
        """The words of each text column that the model uses, sorted. Hashed ones have no names."""
        words = self._fitted.model.words
        return {column: sorted(filter(None, words[column].spellings.tolist())) for column in words}

    def top_words(self, n: int = 10) -> dict[Column, dict[Any, list[str]]]:
        """For each text column and class, the `n` words that speak most for that class."""
        if not isinstance(n, int | np.integer) or n < 0:
            raise ValueError(f"n must be a whole number of 0 or more, not {n!r}.")
        labels = self._schema.classes.tolist()
        return {
            column: {
                label: list(filter(None, layer.spellings.take(places).tolist()))
                for label, places in zip(labels, most_telling(layer, n), strict=True)
            }
            for column, layer in self._fitted.model.words.items()
        }
