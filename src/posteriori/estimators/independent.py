"""What all naive Bayes models share: category columns, text columns, and the choice of features."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from posteriori.arrays import Bools, Floats, Ints
from posteriori.data.batch import Batch, LabelledBatch
from posteriori.data.blocks import as_matrix
from posteriori.data.schema import Column, Schema
from posteriori.data.tokens import Index, Tokeniser
from posteriori.errors import require
from posteriori.estimators.base import BayesClassifier
from posteriori.estimators.consistency import DISAGREE
from posteriori.estimators.numeric import NumericPart
from posteriori.estimators.sharing import on_snapshot
from posteriori.families import information
from posteriori.families.naive import leave_one_out
from posteriori.families.naive.count_terms import CountTerms, WordTerms
from posteriori.families.naive.terms import LevelTerms, Naive
from posteriori.families.naive.text import TextTerms, most_telling
from posteriori.inference.decision import Decision
from posteriori.stats.statistic import SLACK, Statistic
from posteriori.stats.summary import Summary
from posteriori.stats.words import Layer, Words


@dataclass(frozen=True)
class NaiveWithWords(Naive):
    words: Mapping[Column, Layer]  # those that were kept
    selected: Sequence[Column] | None  # the other columns that `max_features` kept, best first

    def log_densities(self, batch: Batch) -> Floats:
        """With the multinomial factors, which the scores lack."""
        logs = self.log_likelihood(batch)
        for terms in self.terms.values():
            if isinstance(terms, TextTerms):
                logs += terms.log_factor(batch)
            elif isinstance(terms, CountTerms):
                logs += terms.log_factor(batch.numbers)
        return logs


class IndependentColumns(BayesClassifier[NaiveWithWords]):
    """A sum of terms. Subclasses say what a numeric column is, and how counts of words score."""

    _always_presence: ClassVar[bool] = False

    ddof: int = 0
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

    def _count_terms(self, totals: Floats, filled: Floats, used: Bools) -> CountTerms:
        """`filled` weighs the cells that are not blank; `used` marks the columns that take part."""
        return WordTerms.multinomial(totals, filled, used, self.alpha)

    @abstractmethod
    def _left_out_numbers(
        self, summary: Summary, model: NaiveWithWords, batch: LabelledBatch
    ) -> Floats | None: ...

    def _left_out_counts(
        self, totals: Floats, filled: Floats, rows: Any, labels: Ints, shrinks: bool
    ) -> Floats:
        return leave_one_out.words(totals, rows, labels, self.alpha, shrinks, complement=False)

    def _left_out(
        self, summary: Summary, model: NaiveWithWords, batch: LabelledBatch
    ) -> Floats | None:
        if self.max_features or self.min_count > 1 or not self.alpha:
            return None
        if (scores := self._left_out_numbers(summary, model, batch)) is None:
            return None
        owners, labels = summary.schema.level_owners, batch.labels
        scores += leave_one_out.values(
            summary.counts("levels"), owners, batch.codes, labels, self.alpha
        )
        texts = (terms for terms in model.terms.values() if isinstance(terms, TextTerms))
        for terms, layer, own in zip(
            texts, model.words.values(), summary.part("words", Words).columns, strict=True
        ):
            if len(layer):
                tokens, _, block = terms.read(batch)
                rows = as_matrix(block, len(layer))
                left_out = self._left_out_counts(layer.counts, own.documents, rows, labels, True)
                scores += tokens.filled[:, None] * left_out
        return scores

    def _grid(self, schema: Schema, n_rows: int) -> Mapping[str, Sequence[Any]]:
        width = len(schema.nodes)
        sizes = {round(width * share) for share in (0.75, 0.5, 0.25, 0.1, 0.03, 0.01)} - {0, width}
        sizes |= {few for few in (3, 10, 30) if few < width / 200}  # of genes, a few may tell most
        sizes = {10_000, 3000, 1000, 300} if len(schema.texts) else sizes
        return {
            "max_features": [None, *sorted(sizes, reverse=True)],
            "alpha": [1.0, 0.3, 3.0, 0.1, 10.0, 0.03],
        }

    @property
    def _tokeniser(self) -> Tokeniser:
        return Tokeniser(self.ngrams, self._always_presence or bool(self.presence), self.buckets)

    def _gather(self, batch: LabelledBatch) -> Mapping[str, Statistic]:
        return {**self._gather_numbers(batch), "words": Words.gather(batch, self._tokeniser)}

    def _check_learned(self, summary: Summary) -> None:
        super()._check_learned(summary)
        for vocabulary in () if summary.is_empty else summary.part("words", Words).columns:
            require(vocabulary.suits(self._tokeniser), DISAGREE)

    def _estimate(self, summary: Summary, decision: Decision) -> NaiveWithWords:
        schema, numbers = summary.schema, self._estimate_numbers(summary)
        vocabularies = summary.part("words", Words).columns
        layers = [own.flat() for own in vocabularies]
        filled = [own.documents[:, None] for own in vocabularies]
        kept = [np.ones(len(schema.numbers), bool), np.ones(len(schema.levels), bool)]
        least = self.min_count * (1 - SLACK) if self.min_count > 1 else 0
        kept += [layer.counts.sum(axis=0) >= least for layer in layers]
        selected = None
        if self.max_features:
            kept, selected = self._select(summary, numbers, layers, filled, kept)

        terms = dict(numbers.terms(kept[0]))
        terms["levels"] = LevelTerms.of(summary.counts("levels"), schema, self.alpha, kept[1])
        words = {}
        for i, position in enumerate(schema.texts):
            layer = layers[i] if kept[2 + i].all() else layers[i].take(np.flatnonzero(kept[2 + i]))
            counted = self._count_terms(layer.counts, filled[i], np.ones(len(layer), bool))
            terms[f"text {i}"] = TextTerms(
                i,
                self._tokeniser,
                vocabularies[i].forms,
                Index.build(layer.keys)[0],
                layer.spellings,
                counted,
            )
            words[schema.columns[position]] = layer
        return NaiveWithWords(len(schema.classes), terms, words, selected)

    def _select(
        self,
        summary: Summary,
        numbers: NumericPart,
        layers: list[Layer],
        filled: list[Floats],
        allowed: list[Bools],
    ) -> tuple[list[Bools], list[Column]]:
        """Marks the `max_features` columns and words that tell most, and names those columns."""
        schema, weight = summary.schema, summary.class_weights.sum()
        n_levels = schema.sizes[len(schema.numbers) :]
        of_words = information.of_presence if self._tokeniser.presence else information.of_amounts
        values = [
            summary.shared(f"information {self.ddof}", numbers.information),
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
        merits = np.round(np.concatenate(groups), 12)
        best = np.lexsort((ranks[np.concatenate(owners)], -merits))[: self.max_features]
        best, kept = best[merits[best] > -np.inf], np.zeros(len(merits), bool)
        kept[best] = True
        selected = [schema.nodes[v] for v in best[best < len(schema.nodes)].tolist()]
        return np.split(kept, np.cumsum([len(group) for group in groups])[:-1]), selected

    @property
    def selected_(self) -> list[Column]:
        """The columns that `max_features` keeps, from the best. Its words are in `vocabulary_`."""
        if (selected := self._fitted.model.selected) is None:
            raise AttributeError("The model keeps every column, as max_features is None.")
        return list(selected)

    @property
    def vocabulary_(self) -> dict[Column, list[str]]:
        """The words of each text column that the model uses, sorted. Hashed ones have no names."""
        words = self._fitted.model.words
        return {column: sorted(filter(None, words[column].spellings.tolist())) for column in words}

    @on_snapshot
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
