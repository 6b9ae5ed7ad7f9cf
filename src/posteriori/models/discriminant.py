"""Estimates Gaussian classes from a summary, and states them in the user's units."""

from dataclasses import dataclass

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.batch import Batch
from posteriori.errors import listing, notify
from posteriori.models.decision import Decision
from posteriori.models.factors import factorise
from posteriori.models.gaussian import Gaussian, Units
from posteriori.models.marginals import Marginals
from posteriori.models.matrices import Matrix
from posteriori.models.projection import Projection
from posteriori.models.regularisation import Regularisation
from posteriori.models.sample import Sample
from posteriori.stats.comoments import Comoments
from posteriori.stats.rows import Rows
from posteriori.stats.summary import Summary


@dataclass(frozen=True)
class Discriminant:
    gaussian: Gaussian
    marginals: Marginals
    shrinkages: Floats
    matrices: list[Matrix]
    ridge: float

    @classmethod
    def of(cls, summary: Summary, options: Regularisation, ddof: int) -> "Discriminant":
        spread = summary.parts["spread"]
        assert isinstance(spread, Rows | Comoments)
        weights = summary.class_weights
        sample = Sample.of(spread, summary.schema, weights, ddof, by_class=options.pooling < 1)
        marginals = sample.marginals
        if options.pooling:
            _report_empty(sample, summary)
        units = Units.of(summary.schema, marginals.varies, marginals.centre, marginals.pooled)
        means = (marginals.means[:, marginals.varies] - units.centre) * units.factor
        shrinkages, matrices, pooled = options.apply(sample)
        factors = factorise(matrices, pooled, means, regular=shrinkages.min() + options.ridge > 0)
        return cls(Gaussian(units, means, factors), marginals, shrinkages, matrices, options.ridge)

    def scores(self, batch: Batch) -> Floats:
        return self.gaussian.scores(batch)

    def log_likelihood(self, batch: Batch) -> Floats:
        return self.gaussian.log_likelihood(batch)

    def covariance(self, g: int) -> Floats:
        """Covariance g over all features. One that never varies has only the ridge."""
        varies, factor = self.marginals.varies, self.gaussian.units.factor
        covariance = np.diag(np.full(len(varies), float(self.ridge)))
        covariance[np.ix_(varies, varies)] = self.matrices[g].dense() / factor / factor[:, None]
        return covariance

    def per_unit(self, slopes: Floats) -> Floats:
        """Slopes for standardised features, down the first axis, as slopes for all the user's."""
        result = np.zeros((len(self.marginals.varies), slopes.shape[1]))
        result[self.marginals.varies] = slopes * self.gaussian.units.factor[:, None]
        return result


@dataclass(frozen=True)
class LinearDiscriminant(Discriminant):
    projection: Projection

    @classmethod
    def projected(
        cls, full: Discriminant, decision: Decision, most: int | None
    ) -> "LinearDiscriminant":
        """With `most`, rows are classified by that many axes alone."""
        projection = Projection.of(full.gaussian, decision.priors, decision.log_priors, most)
        gaussian = full.gaussian if most is None else projection.reduced()
        return cls(gaussian, full.marginals, full.shrinkages, full.matrices, full.ridge, projection)


def _report_empty(sample: Sample, summary: Summary) -> None:
    """A shared covariance cannot give a class the wide spread that its lack of values calls for."""
    schema = summary.schema
    classes, features = np.nonzero((sample.counts == 0) & (summary.class_weights > 0)[:, None])
    if len(classes):
        positions = np.unique(schema.feature_owners[sample.marginals.varies][features])
        notify(
            f"The class {listing(schema.classes[np.unique(classes)].tolist())} has no values in "
            f"the column {listing([schema.columns[i] for i in positions])}, and takes the mean of "
            "all rows there. That favours it near the mean; QDA and naive Bayes do not."
        )
