"""LDA on a basis, and Gaussians on subclasses, as models of the user's columns and classes."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from posteriori.arrays import Bools, Floats, Ints
from posteriori.data.batch import Batch, LabelledBatch
from posteriori.data.schema import Schema
from posteriori.export.graph import Expression, log_sum
from posteriori.export.inputs import Inputs
from posteriori.families.discriminant import export
from posteriori.families.discriminant.bases import AdditiveBasis, Basis
from posteriori.families.discriminant.categories import joint_of_posterior
from posteriori.families.discriminant.likelihood import Discriminant, LinearDiscriminant
from posteriori.inference.decision import log_sum_exp, normalised
from posteriori.inference.exported_reasons import Contributions, ExportedPair
from posteriori.inference.importances import finite
from posteriori.inference.likelihood import Likelihood
from posteriori.inference.reasons import NO_COLUMN, ClassPair, Reasons
from posteriori.inference.sampling import Random, draw_categorical

_DONORS, _DONORS_FOR_PAIRS = 250, 64  # landmarks to average over; a pair is asked at more points


@dataclass(frozen=True)
class Expanded(Likelihood):
    basis: Basis
    schema: Schema  # of the basis's features
    linear: LinearDiscriminant
    log_shares: Floats  # of the classes, in the training rows

    def _expanded(self, batch: Batch) -> Batch:
        return batch.shared(
            id(self.basis), lambda: batch.with_numbers(self.schema, self.basis.expand(batch))
        )

    def _is_filled(self, batch: Batch) -> Bools:
        """A row of blanks gets the priors, which a kernel would only come near."""
        return ~(np.isnan(batch.dense).all(axis=1) & (batch.codes < 0).all(axis=1))

    def log_likelihood(self, batch: Batch) -> Floats:
        """Up to a constant, as there is no density over the columns."""
        return self.linear.scores(self._expanded(batch)) * self._is_filled(batch)[:, None]

    def scores_given(self, batch: Batch, columns: Collection[int]) -> Floats:
        """To a kernel, a row of blanks is a strange row. So landmarks fill the other columns in."""
        if isinstance(basis := self.basis, AdditiveBasis):
            return super().scores_given(batch, columns)
        known = np.isin(basis.coordinates.positions(batch.schema), list(columns))
        n_donors = _DONORS if len(columns) < 2 else _DONORS_FOR_PAIRS

        def log_total_posterior(rows: Batch, known: Bools) -> Floats:
            total = np.array(-np.inf)
            for features in basis.expand_completed(rows, known, n_donors):
                scores = self.linear.scores(rows.with_numbers(self.schema, features))
                total = np.logaddexp(total, normalised(scores, self.log_shares))
            return finite(total)

        given_nothing = log_total_posterior(Batch.blank(batch.schema, 1), np.zeros_like(known))
        return log_total_posterior(batch, known) - given_nothing

    def transform(self, batch: Batch) -> Floats:
        return self.linear.transform(self._expanded(batch))

    @property
    def ratios(self) -> Floats:
        return self.linear.ratios

    def reasons(self, batch: Batch, pair: ClassPair) -> Reasons:
        if isinstance(self.basis, AdditiveBasis):
            reasons = self.linear.reasons(self._expanded(batch), pair)
            return replace(reasons, columns=self.basis.owners(batch.schema)[reasons.columns])
        slopes, intercepts = self.linear.slopes.T, self.linear.gaussian.discriminants[1]
        values, blank = self.basis.itemise(batch, slopes[pair.predicted] - slopes[pair.against])
        blank_scores = intercepts + slopes @ (blank - self.linear.marginals.centre)
        gaps = pair.gap(blank_scores * self._is_filled(batch)[:, None])
        columns = self.basis.coordinates.positions(batch.schema)
        return Reasons.join(
            [
                Reasons.of_cells(values, columns),
                Reasons.of_cells(gaps[:, None], np.array([NO_COLUMN])),
            ]
        )

    def export(self, inputs: Inputs, schema: Schema) -> Expression:
        return export.expanded(inputs, self, schema)

    def export_reasons(self, inputs: Inputs, schema: Schema, pair: ExportedPair) -> Contributions:
        return export.expanded_reasons(inputs, self, pair)


@dataclass(frozen=True)
class Mixture(Likelihood):
    gaussians: Discriminant  # whose classes are the subclasses
    log_shares: Floats  # classes x the most that one has; -inf pads
    places: Ints  # of the same shape, among the subclasses

    @classmethod
    def of(
        cls, gaussians: Discriminant, owners: Ints, weights: Floats, n_classes: int
    ) -> "Mixture":
        """A class without rows takes any subclass."""
        sizes = np.bincount(owners, minlength=n_classes)
        places = np.zeros((n_classes, sizes.max()), int)
        log_shares = np.full((n_classes, sizes.max()), -np.inf)
        log_shares[:, 0] = 0
        for k in np.flatnonzero(sizes):
            places[k, : sizes[k]] = subclasses = np.flatnonzero(owners == k)
            log_shares[k, : sizes[k]] = np.log(weights[subclasses] / weights[subclasses].sum())
        return cls(gaussians, log_shares, places)

    def _mixed(self, logs: Floats) -> Floats:
        return log_sum_exp((logs[:, self.places] + self.log_shares).transpose(2, 0, 1))

    def scores(self, batch: Batch) -> Floats:
        return self._mixed(self.gaussians.scores(batch))

    def log_likelihood(self, batch: Batch) -> Floats:
        return self._mixed(self.gaussians.log_likelihood(batch))

    def log_class_densities(self, batch: Batch) -> Floats:
        return self._mixed(self.gaussians.log_class_densities(batch))

    def changes_by_swaps(self, batch: Batch, donors: Ints) -> Floats:
        scores = self.gaussians.scores(batch)
        swapped = scores[:, None] + self.gaussians.changes_by_swaps(batch, donors)
        mixed = self._mixed(swapped.reshape(-1, scores.shape[1]))
        return mixed.reshape(*swapped.shape[:2], len(self.places)) - self._mixed(scores)[:, None]

    def log_joint(self, batch: Batch, log_priors: Floats) -> Floats:
        if not batch.schema.levels:
            return super().log_joint(batch, log_priors)
        return joint_of_posterior(self, batch, log_priors)

    def draw_into(self, batch: LabelledBatch, random: Random) -> None:
        numbers = draw_categorical(self.log_shares, batch.labels, random.random(len(batch)))
        drawn = self.places[batch.labels, numbers]
        self.gaussians.draw_into(replace(batch, labels=drawn), random)

    def export(self, inputs: Inputs, schema: Schema) -> Expression:
        if inputs.target == "SQL":
            inputs.refuse("MixtureDA")
        scores = self.gaussians.export(inputs, schema)[self.places.ravel()]
        return log_sum(scores + self.log_shares.ravel(), len(self.places))
