"""The likelihood of naive Bayes: a sum of independent terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.batch import Batch, LabelledBatch
from posteriori.data.schema import Column, Schema
from posteriori.export.graph import Expression, total
from posteriori.export.inputs import Inputs
from posteriori.families.naive.count_terms import CountTerms
from posteriori.families.naive.densities import KernelTerms
from posteriori.families.naive.export import export_terms
from posteriori.families.naive.terms import Terms
from posteriori.families.naive.text import TextTerms
from posteriori.inference.exported_reasons import Contributions, ExportedPair, added_up
from posteriori.inference.likelihood import Likelihood
from posteriori.inference.reasons import ClassPair, Reasons
from posteriori.inference.sampling import Random
from posteriori.stats.words import Layer


@dataclass(frozen=True)
class Naive(Likelihood):
    n_classes: int
    terms: Mapping[str, Terms]
    words: Mapping[Column, Layer]  # those that were kept
    selected: Sequence[Column] | None  # the other columns that `max_features` kept, best first

    def log_likelihood(self, batch: Batch) -> Floats:
        logs = self.scores(batch)
        for terms in self.terms.values():
            if isinstance(terms, KernelTerms):
                logs += terms.log_tails(batch)
        return logs

    def scores(self, batch: Batch) -> Floats:
        scores = np.zeros((len(batch), self.n_classes))
        for terms in self.terms.values():
            terms.add_to(scores, batch)
        return scores

    def reasons(self, batch: Batch, pair: ClassPair) -> Reasons:
        predicted, against = (
            Reasons.join([terms.itemise(batch, classes) for terms in self.terms.values()])
            for classes in pair
        )
        return replace(predicted, values=predicted.values - against.values)

    def draw_into(self, batch: LabelledBatch, random: Random) -> None:
        for terms in self.terms.values():
            terms.draw_into(batch, random)

    def log_class_densities(self, batch: Batch) -> Floats:
        """With the multinomial factors, which the scores lack."""
        logs = self.log_likelihood(batch)
        for terms in self.terms.values():
            if isinstance(terms, TextTerms):
                logs += terms.log_factor(batch)
            elif isinstance(terms, CountTerms):
                logs += terms.log_factor(batch.numbers)
        return logs

    def selected_columns(self) -> Sequence[Column] | None:
        return self.selected

    def export(self, inputs: Inputs, schema: Schema) -> Expression:
        parts = [
            part for terms in self.terms.values() for _, part in export_terms(inputs, terms, schema)
        ]
        return total([*parts, np.zeros(self.n_classes)])

    def export_reasons(self, inputs: Inputs, schema: Schema, pair: ExportedPair) -> Contributions:
        return added_up(
            (position, pair.gap(part))
            for terms in self.terms.values()
            for position, part in export_terms(inputs, terms, schema, apart=True)
        )
