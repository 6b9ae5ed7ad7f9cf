"""Discriminant analysis with curved boundaries: on a nonlinear basis, or on subclasses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from posteriori.data.batch import LabelledBatch
from posteriori.data.kinds import Reading
from posteriori.data.schema import Schema
from posteriori.errors import quietly
from posteriori.estimators.designed import Designed
from posteriori.estimators.options import Costs, Kinds, Priors, Shrinkage
from posteriori.estimators.projecting import Projecting, check_axes
from posteriori.families.discriminant.bases import AdditiveBasis, Basis, KernelBasis, Shape
from posteriori.families.discriminant.flexible_likelihoods import Expanded, Mixture
from posteriori.families.discriminant.likelihood import Discriminants, LinearDiscriminant
from posteriori.families.discriminant.regularisation import Regularisation
from posteriori.families.discriminant.subclasses import Subclasses
from posteriori.inference.decision import Decision
from posteriori.stats.comoments import Comoments
from posteriori.stats.nested import Nested
from posteriori.stats.rows import gather_spread, spread_size
from posteriori.stats.summary import UNCAPPED_SHRINKAGE, Summary

_LEAST_VARIANCE = 0.003  # within the subclasses, as a share of that within the classes


class FlexibleDA(Projecting[Expanded], Designed[Expanded]):
    """Flexible discriminant analysis: penalised LDA on a nonlinear basis.

    The basis is fixed at the first fit, from up to 20,000 rows of the whole source. With S the
    pooled covariance of its features, n the number of rows and P the basis's own measure of
    roughness, the model is `LDA` with the covariance S + penalty * P / n. It is usually too sure of
    itself, which `Calibrated` mends.

    Parameters
    ----------
    basis : {"kernel", "additive"}, default="kernel"
        A row's similarity to some training rows, which finds interactions; or a broken line for
        each numeric column and an indicator for each level, which stays a sum over the columns.
    penalty : float, default=0.1
        Higher is smoother.
    n_basis : int, default=1000
        The most landmarks, or about the most pieces of all the broken lines.
    kernel : {"matern", "laplace", "gaussian"}, default="matern"
        With r the distance over `width`: (1 + 2r) exp(-2r), exp(-r) or exp(-r^2).
    width : float, default=1
        In units of the root mean square distance between two rows.
    weigh : bool, default=True
        Whether the distance gives more weight to the columns that matter more.
    n_components, priors, costs, kinds, n_jobs
        As in `LDA`.

    References
    ----------
    Hastie, Tibshirani and Buja (1994), Flexible discriminant analysis by optimal scoring.

    Examples
    --------
    >>> import posteriori as po
    >>> from sklearn.datasets import make_circles
    >>> X, y = make_circles(200, noise=0.05, factor=0.5, random_state=0)
    >>> po.FlexibleDA().fit(X[::2], y[::2]).score(X[1::2], y[1::2])
    1.0
    """

    _has_density = False
    _cost = 20

    def __init__(
        self,
        *,
        basis: Literal["kernel", "additive"] = "kernel",
        penalty: float = 0.1,
        n_basis: int = 1000,
        kernel: Shape = "matern",
        width: float = 1,
        weigh: bool = True,
        n_components: int | None = None,
        priors: Priors = None,
        costs: Costs = None,
        kinds: Kinds = None,
        n_jobs: int | None = None,
    ) -> None:
        self.basis = basis
        self.penalty = penalty
        self.n_basis = n_basis
        self.kernel = kernel
        self.width = width
        self.weigh = weigh
        self.n_components = n_components
        super().__init__(priors=priors, costs=costs, kinds=kinds, n_jobs=n_jobs)

    def _design(self, batch: LabelledBatch) -> Basis:
        if self.basis == "additive":
            return AdditiveBasis.of(batch, self.n_basis)
        return KernelBasis.of(batch, self.kernel, self.width, self.n_basis, self.weigh)

    def _row_cells(self, schema: Schema) -> int:
        return len(schema.design) if isinstance(schema.design, Basis) else 0

    def _size(self, schema: Schema, n_rows: int) -> int:
        width = self._row_cells(schema) or min(self.n_basis, n_rows)
        features = Schema.of_numbers(max(width, 1), schema.classes)
        if self.basis == "kernel":
            return Comoments.size(features, by_class=False)
        return spread_size(features, n_rows, by_class=False)

    def _within(self, batch: LabelledBatch) -> Summary:
        basis = batch.schema.design
        assert isinstance(basis, Basis)
        schema = Schema.of_numbers(len(basis), batch.schema.classes)
        rows = batch.with_numbers(schema, basis.expand(batch))
        gather = gather_spread if isinstance(basis, AdditiveBasis) else Comoments.gather
        return Summary.of(rows, lambda rows: {"spread": gather(rows, False)})

    def _estimate(self, summary: Summary, decision: Decision) -> Expanded:
        basis, classes = summary.schema.design, summary.schema.classes
        assert isinstance(basis, Basis)
        schema = Schema.of_numbers(len(basis), classes)
        check_axes(self.n_components, schema)
        (within,) = summary.part("within", Nested).summaries
        made = summary.shared("discriminants", lambda: Discriminants(within.under(schema)))
        options = Regularisation(1, 0, self.penalty / summary.class_weights.sum(), basis.penalty)
        with quietly():  # about the basis's features, which the user does not know
            full = made.make(options, ddof=0)
        return Expanded(
            basis, schema, LinearDiscriminant.projected(full, decision, self.n_components)
        )

    def _grid(self, schema: Schema, n_rows: int) -> Mapping[str, Sequence[Any]]:
        widths = {"width": [1.0, 0.4, 2.5]} if self.basis == "kernel" else {}
        return {**widths, "penalty": [0.1, 0.001, 0.003, 0.01, 0.03, 0.3, 1.0, 3.0]}


class MixtureDA(Designed[Mixture]):
    """Mixture discriminant analysis: each class is a mixture of Gaussians.

    At the first fit, k-means and then EM find the subclasses in up to 20,000 rows of the whole
    source. From then on a fixed rule shares each row among its class's subclasses, and those are
    the classes of an `RDA`. With one subclass it is that model.

    Parameters
    ----------
    n_subclasses : int, default=3
        For each class, as far as it has four rows for each.
    pooling : float, default=1
        1 gives all subclasses one covariance, and 0 each its own.
    shrinkage, ridge, ddof, priors, costs, kinds, n_jobs
        As in `RDA`.

    References
    ----------
    Hastie and Tibshirani (1996), Discriminant analysis by Gaussian mixtures.

    Examples
    --------
    >>> import posteriori as po
    >>> X = [[x + shift] for x in (0, 10, 20) for shift in (-1, -0.5, 0.5, 1)]
    >>> y = ["outer"] * 4 + ["inner"] * 4 + ["outer"] * 4
    >>> po.MixtureDA(n_subclasses=2).fit(X, y).predict([[1], [9], [22]])
    array(['outer', 'inner', 'outer'], dtype=object)
    """

    _reading = Reading(indicators=True)
    _cost = 20

    def __init__(
        self,
        *,
        n_subclasses: int = 3,
        pooling: float = 1,
        shrinkage: Shrinkage = "auto",
        ridge: float = 0,
        ddof: int = 1,
        priors: Priors = None,
        costs: Costs = None,
        kinds: Kinds = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_subclasses = n_subclasses
        self.pooling = pooling
        self.shrinkage = shrinkage
        self.ridge = ridge
        self.ddof = ddof
        super().__init__(priors=priors, costs=costs, kinds=kinds, n_jobs=n_jobs)

    def _design(self, batch: LabelledBatch) -> Subclasses:
        return Subclasses.of(batch, self.n_subclasses)

    def _size(self, schema: Schema, n_rows: int) -> int:
        return self.n_subclasses * spread_size(schema, n_rows, by_class=True)

    def _within(self, batch: LabelledBatch) -> Summary:
        assert isinstance(batch.schema.design, Subclasses)
        gather = partial(gather_spread, by_class=True)
        return Summary.of(batch.schema.design.divide(batch), lambda rows: {"spread": gather(rows)})

    def _estimate(self, summary: Summary, decision: Decision) -> Mixture:
        schema, (within,) = summary.schema, summary.part("within", Nested).summaries
        assert isinstance(schema.design, Subclasses)
        names, has_rows = schema.design.names(schema.classes), within.class_weights > 0
        subclasses, weights = within.schema.classes[has_rows], within.class_weights[has_rows]
        owners = np.array([names[name] for name in subclasses.tolist()])
        aligned = replace(schema, classes=subclasses, declared=(), design=None)
        made = summary.shared("discriminants", lambda: Discriminants(within.under(aligned)))
        with quietly():  # about the subclasses, which the user does not know
            # Subclasses that part a column's few values among them would leave it no variance.
            marginals = made.marginals(self.ddof, self.pooling < 1)
            shares = (owners == np.arange(len(schema.classes))[:, None]) * weights
            shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)
            centres = shares[owners] @ (marginals.means - marginals.centre)
            between = weights @ (marginals.means - marginals.centre - centres) ** 2 / weights.sum()
            ridges = self.ridge + np.maximum(_LEAST_VARIANCE * between - marginals.pooled, 0)
            is_capped = UNCAPPED_SHRINKAGE not in summary.chosen
            options = Regularisation(self.pooling, self.shrinkage, 0, is_capped=is_capped)
            options = replace(options, ridge=1, penalty=ridges) if ridges.any() else options
            return Mixture.of(made.make(options, self.ddof), owners, weights, len(schema.classes))

    def _grid(self, schema: Schema, n_rows: int) -> Mapping[str, Sequence[Any]]:
        return {
            "n_subclasses": [3, 1, 2, 5, 8],
            "pooling": [1.0, 0.7, 0.3],
            "shrinkage": ["auto", 0.1, 0.5],
        }
