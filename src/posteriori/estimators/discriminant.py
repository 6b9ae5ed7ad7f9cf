"""Linear, quadratic and regularised discriminant analysis."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, TypeVar

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.batch import LabelledBatch
from posteriori.data.kinds import Reading
from posteriori.data.schema import Schema
from posteriori.estimators.designed import Designed
from posteriori.estimators.fitted import Fitted
from posteriori.estimators.options import Costs, Kinds, Priors, Shrinkage
from posteriori.estimators.projecting import Projecting, Scoring, check_axes
from posteriori.estimators.sharing import on_snapshot
from posteriori.families.discriminant import coefficients, leave_one_out
from posteriori.families.discriminant.canonical import Canonical, analyse, feature_moments
from posteriori.families.discriminant.likelihood import (
    Discriminant,
    Discriminants,
    LinearDiscriminant,
)
from posteriori.families.discriminant.outliers import Outliers
from posteriori.families.discriminant.regularisation import PLENTY, Regularisation
from posteriori.inference.decision import Decision
from posteriori.stats.comoments import Comoments
from posteriori.stats.nested import Nested
from posteriori.stats.rows import gather_spread, spread_size, within_scatter
from posteriori.stats.statistic import Statistic
from posteriori.stats.summary import UNCAPPED_SHRINKAGE, Summary

Model = TypeVar("Model", bound=Discriminant)


def _weighed(summary: Summary) -> Summary:
    """In a robust model, that of the rows under their lowered weights."""
    if "within" not in summary.parts:
        return summary
    return summary.part("within", Nested).summaries[0].under(replace(summary.schema, design=None))


class DiscriminantAnalysis(Scoring[Model], Designed[Model]):
    """Gaussian classes. Fitted arrays run over the numeric columns, then over all the levels."""

    _reading = Reading(indicators=True)
    _by_class: ClassVar[bool] = True

    shrinkage: Shrinkage
    ridge: float
    ddof: int
    robust: bool

    def _size(self, schema: Schema, n_rows: int) -> int:
        return spread_size(schema, n_rows, self._by_class)

    def _gather(self, batch: LabelledBatch) -> Mapping[str, Statistic]:
        return super()._gather(batch) or {"spread": gather_spread(batch, self._by_class)}

    def _sample_size(self, schema: Schema) -> int:
        return super()._sample_size(schema) if self.robust else 0

    def _design(self, batch: LabelledBatch) -> Outliers:
        return Outliers.of(batch)

    def _within(self, batch: LabelledBatch) -> Summary:
        assert isinstance(batch.schema.design, Outliers)
        return Summary.of(batch.schema.design.weighed(batch), self._gather)

    def _discriminant(self, summary: Summary, pooling: float) -> Discriminant:
        made = summary.shared("discriminants", lambda: Discriminants(_weighed(summary)))
        is_capped = UNCAPPED_SHRINKAGE not in summary.chosen
        options = Regularisation(pooling, self.shrinkage, self.ridge, is_capped=is_capped)
        return made.make(options, self.ddof)

    def _grid(self, schema: Schema, n_rows: int) -> Mapping[str, Sequence[Any]]:
        is_wide = n_rows <= len(schema.feature_owners)
        return {"shrinkage": [0.0, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9, 1.0][is_wide:]}

    def _left_out(self, summary: Summary, model: Model, batch: LabelledBatch) -> Floats | None:
        counts, spread = summary.class_weights, summary.parts["spread"]
        freedom = counts.min() - 1 if self._by_class else counts.sum() - len(counts)
        is_plain = len(counts) > 1 and not self.ridge and not model.shrinkages.any()
        is_plain &= self.shrinkage != "auto" or freedom - 1 >= PLENTY * model.marginals.varies.sum()
        is_complete = isinstance(spread, Comoments) and (counts == spread.moments.count.T).all()
        return (
            leave_one_out.discriminant(model, batch, counts, self.ddof)
            if is_plain and is_complete
            else None
        )

    @property
    def features_(self) -> list[str]:
        """What the fitted arrays run over, such as `mass` and `island=Dream`."""
        return self._schema.feature_names

    @property
    def means_(self) -> Floats:
        """Classes x features."""
        return self._fitted.model.marginals.means.copy()

    @property
    @on_snapshot
    def covariance_(self) -> Floats:
        """The regularised covariance, built on request: in `QDA` and `RDA`, one for each class."""
        model = self._fitted.model
        return self._for_classes(
            np.stack([model.covariance(g) for g in range(len(model.matrices))])
        )

    @property
    @on_snapshot
    def shrinkage_(self) -> Any:
        """The shrinkage that was applied: in `QDA` and `RDA`, one for each class."""
        return self._for_classes(self._fitted.model.shrinkages)

    def _for_classes(self, values: Floats) -> Any:
        if not self._by_class:
            return values[0]
        return np.repeat(values, len(self._schema.classes) // len(values), axis=0)


def _linear(fitted: Fitted[LinearDiscriminant]) -> tuple[Floats, Floats]:
    """The slopes of `decision_function` over the features, and its intercepts."""
    model = fitted.model
    slopes, intercepts = model.gaussian.discriminants
    coef = model.per_unit(slopes).T
    intercepts = intercepts + fitted.decision.log_priors - coef @ model.marginals.centre
    if len(coef) == 2:
        return np.diff(coef, axis=0), np.diff(intercepts)
    return coef, intercepts


def _linear_by_column(fitted: Fitted[LinearDiscriminant]) -> tuple[Floats, Floats]:
    return coefficients.by_column(*_linear(fitted), fitted.summary.schema)


class LDA(Projecting[LinearDiscriminant], DiscriminantAnalysis[LinearDiscriminant]):
    """Linear discriminant analysis: Gaussian classes with one covariance, and Fisher's projection.

    The pooled covariance S is the within-class scatter over `n - ddof * K`. The model uses

        C = (1 - shrinkage) * S + shrinkage * diag(S) + ridge * I

    A category column enters with an indicator for each level. In training, each pair of columns
    is judged by the rows that have both. At prediction, blanks and unseen categories are
    integrated out. With more columns than rows, no columns x columns matrix is formed.

    Parameters
    ----------
    shrinkage : "auto" or float, default="auto"
        "auto" is 0 with ten or more degrees of freedom for each column that varies, and an
        analytic estimate with fewer. Shrinkage does not depend on units.
    ridge : float, default=0
        Added to every variance, in the columns' own units.
    ddof : {0, 1}, default=1
        1 gives the answer of R's MASS, and 0 that of scikit-learn.
    robust : bool, default=False
        Down-weights the rows that lie far from their class, by a rule fixed at the first fit.
    n_components : int, optional
        The number of axes that `transform` returns and that prediction uses.
    priors, costs, kinds, n_jobs
        As in `NaiveBayes`. Priors weight the projection, but never the covariance.

    References
    ----------
    Fisher (1936), The use of multiple measurements in taxonomic problems.

    Examples
    --------
    >>> import posteriori as po
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = po.LDA().fit(X, y)
    >>> model.score(X, y), model.explained_variance_ratio_.round(4)
    (0.98, array([0.9912, 0.0088]))
    """

    _by_class = False

    def __init__(
        self,
        *,
        shrinkage: Shrinkage = "auto",
        ridge: float = 0,
        ddof: int = 1,
        robust: bool = False,
        n_components: int | None = None,
        priors: Priors = None,
        costs: Costs = None,
        kinds: Kinds = None,
        n_jobs: int | None = None,
    ) -> None:
        self.shrinkage = shrinkage
        self.ridge = ridge
        self.ddof = ddof
        self.robust = robust
        self.n_components = n_components
        super().__init__(priors=priors, costs=costs, kinds=kinds, n_jobs=n_jobs)

    def _estimate(self, summary: Summary, decision: Decision) -> LinearDiscriminant:
        check_axes(self.n_components, summary.schema)
        full = self._discriminant(summary, pooling=1)
        return LinearDiscriminant.projected(full, decision, self.n_components)

    def _grid(self, schema: Schema, n_rows: int) -> Mapping[str, Sequence[Any]]:
        grid, most = super()._grid(schema, n_rows), min(len(schema.classes) - 1, len(schema.nodes))
        axes = sorted(
            {round(most * share) for share in (0.2, 0.4, 0.7)} - {0, 1, most}, reverse=True
        )
        return {**grid, "n_components": [None, *axes]} if axes else grid

    def _left_out(
        self, summary: Summary, model: LinearDiscriminant, batch: LabelledBatch
    ) -> Floats | None:
        return None if self.n_components else super()._left_out(summary, model, batch)

    def canonical(self) -> Canonical:
        """The canonical axes, the tests of a MANOVA, and the coefficients, as in SPSS and SAS.

        Where the sample allows the tests, the whole result rests on the plain pooled covariance,
        whatever `shrinkage`, `ridge` and `n_components` are, and the tests equal R's `manova`. It
        does not with scattered blanks, with a singular covariance, or under `robust`. The axes and
        distances then rest on `covariance_`, and the result says so. Classes count by their rows,
        whatever the priors.
        """
        fitted = self._fitted
        summary = _weighed(fitted.summary.at_full_weight())
        classifier = replace(fitted.model, gaussian=fitted.model.full)
        return analyse(summary, classifier, fitted.options["ddof"], fitted.options["robust"])

    @property
    def coef_(self) -> Floats:
        """The slopes of `decision_function`: classes x input columns, or one row for two classes.

        On rows without blanks, `X @ coef_.T + intercept_` is `decision_function(X)`. A column that
        is left out has the slope 0. A boolean, or a category of two levels, counts as 0 for its
        first level and 1 for its second, unless the levels are numbers. A category of more levels
        has no single slope, so this raises `AttributeError`; read `expanded_coef_` then.
        """
        return _linear_by_column(self._fitted)[0]

    @property
    def intercept_(self) -> Floats:
        """The intercepts that go with `coef_`."""
        return _linear_by_column(self._fitted)[1]

    @property
    def expanded_coef_(self) -> Floats:
        """As `coef_`, but over `features_`, in which every level has an indicator."""
        return _linear(self._fitted)[0]

    @property
    def expanded_intercept_(self) -> Floats:
        """The intercepts that go with `expanded_coef_`."""
        return _linear(self._fitted)[1]

    @property
    def feature_importances_(self) -> Floats:
        """One number for each input column, free of units. They sum to 1.

        It is in proportion to the standard deviation of the column's term in the scores: for a
        numeric column and two classes, the size of its slope times its standard deviation.
        """
        fitted = self._fitted
        summary, model = _weighed(fitted.summary.at_full_weight()), fitted.model
        slopes = model.per_unit(model.gaussian.discriminants[0]).T
        moments = feature_moments(summary)
        return coefficients.importances(slopes, fitted.decision.priors, moments, summary.schema)

    @property
    @on_snapshot
    def scalings_(self) -> Floats:
        """The axes of the projection: features x axes."""
        return self._fitted.model.per_unit(self._fitted.model.projection.axes)

    @property
    def within_scatter_(self) -> Floats:
        """The sums of products of deviations from the class means. A blank adds nothing."""
        summary = _weighed(self._fitted.summary.at_full_weight())
        return within_scatter(summary.parts["spread"], summary.schema)

    @property
    @on_snapshot
    def between_scatter_(self) -> Floats:
        """n times the prior-weighted covariance of the class means."""
        weight = _weighed(self._fitted.summary.at_full_weight()).class_weights.sum()
        means = self.means_ - self.priors_ @ self.means_
        return weight * (means.T * self.priors_) @ means


class QDA(DiscriminantAnalysis[Discriminant]):
    """Quadratic discriminant analysis: Gaussian classes, each with its own covariance.

    A class's covariance is its scatter over `n_k - ddof`, regularised as in `LDA`. Where a class
    does not vary, it borrows the pooled variance, so even a class of one row can be fitted.

    Parameters
    ----------
    shrinkage, ridge, ddof, robust
        As in `LDA`. "auto" is decided for each class.
    priors, costs, kinds, n_jobs
        As in `NaiveBayes`.

    References
    ----------
    Hastie, Tibshirani and Friedman, The Elements of Statistical Learning, section 4.3.

    Examples
    --------
    >>> import posteriori as po
    >>> model = po.QDA().fit([[-1], [0], [1], [-9], [0], [9]], ["calm"] * 3 + ["wild"] * 3)
    >>> model.predict([[-5], [0.5], [5]])
    array(['wild', 'calm', 'wild'], dtype=object)
    """

    def __init__(
        self,
        *,
        shrinkage: Shrinkage = "auto",
        ridge: float = 0,
        ddof: int = 1,
        robust: bool = False,
        priors: Priors = None,
        costs: Costs = None,
        kinds: Kinds = None,
        n_jobs: int | None = None,
    ) -> None:
        self.shrinkage = shrinkage
        self.ridge = ridge
        self.ddof = ddof
        self.robust = robust
        super().__init__(priors=priors, costs=costs, kinds=kinds, n_jobs=n_jobs)

    def _estimate(self, summary: Summary, decision: Decision) -> Discriminant:
        return self._discriminant(summary, pooling=0)


class RDA(DiscriminantAnalysis[Discriminant]):
    """Regularised discriminant analysis, between `QDA` (pooling 0) and `LDA` (pooling 1).

    Before shrinkage and ridge, a class's covariance is `(1 - pooling) * S_k + pooling * S`.

    Parameters
    ----------
    pooling : float, default=0.5
        The share of the pooled covariance.
    shrinkage, ridge, ddof, robust, priors, costs, kinds, n_jobs
        As in `QDA`.

    References
    ----------
    Hastie, Tibshirani and Friedman, The Elements of Statistical Learning, equation 4.13.

    Examples
    --------
    >>> import posteriori as po
    >>> model = po.RDA().fit([[-1], [0], [1], [-9], [0], [9]], ["calm"] * 3 + ["wild"] * 3)
    >>> model.covariance_.ravel().round(6)
    array([21., 61.])
    """

    def __init__(
        self,
        *,
        pooling: float = 0.5,
        shrinkage: Shrinkage = "auto",
        ridge: float = 0,
        ddof: int = 1,
        robust: bool = False,
        priors: Priors = None,
        costs: Costs = None,
        kinds: Kinds = None,
        n_jobs: int | None = None,
    ) -> None:
        self.pooling = pooling
        self.shrinkage = shrinkage
        self.ridge = ridge
        self.ddof = ddof
        self.robust = robust
        super().__init__(priors=priors, costs=costs, kinds=kinds, n_jobs=n_jobs)

    def _estimate(self, summary: Summary, decision: Decision) -> Discriminant:
        return self._discriminant(summary, self.pooling)

    def _grid(self, schema: Schema, n_rows: int) -> Mapping[str, Sequence[Any]]:
        shrinkages = super()._grid(schema, n_rows)["shrinkage"]
        return {"pooling": [1.0, 0.9, 0.7, 0.4, 0.1, 0.0], "shrinkage": [*shrinkages[:-1:2], 1.0]}

    def _left_out(
        self, summary: Summary, model: Discriminant, batch: LabelledBatch
    ) -> Floats | None:
        return None if self.pooling else super()._left_out(summary, model, batch)
