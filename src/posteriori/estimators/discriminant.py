"""Discriminant analysis: linear, quadratic, regularised, flexible, and with subclasses."""

from typing import Any, Literal, Self, TypeVar

import numpy as np
from sklearn.base import TransformerMixin

from posteriori.arrays import Array, Floats
from posteriori.data.schema import Column
from posteriori.estimators.base import BayesClassifier, estimator_of, recipe_of
from posteriori.estimators.locking import locks_transforms
from posteriori.families.discriminant import (
    FlexibleDARecipe,
    LDARecipe,
    MixtureDARecipe,
    QDARecipe,
    RDARecipe,
    given,
    results,
)
from posteriori.families.discriminant.bases import Shape
from posteriori.families.discriminant.canonical import Canonical
from posteriori.families.discriminant.flexible_likelihoods import Expanded, Mixture
from posteriori.families.discriminant.likelihood import Discriminant, LinearDiscriminant
from posteriori.families.discriminant.recipes import DiscriminantRecipe, Shrinkage
from posteriori.inference.decision import Costs, Priors
from posteriori.inference.outputs import DecisionScores
from posteriori.learning.recipe import Blanks, Kinds
from posteriori.sources.dispatch import rereadable

Gaussians = TypeVar("Gaussians", bound=Discriminant)
WithAxes = TypeVar("WithAxes", bound=LinearDiscriminant | Expanded)


class DiscriminantAnalysis(BayesClassifier[Gaussians]):
    """Gaussian classes. Fitted arrays run over the numeric columns, then over all the levels."""

    _hidden_when_calibrated = (
        "decision_function",
        "coef_",
        "intercept_",
        "expanded_coef_",
        "expanded_intercept_",
    )

    @classmethod
    def _of_parameters(cls, means: Any, covariance: Any, priors: Priors, classes: Any) -> Self:
        model = cls().set_params(shrinkage=0)
        recipe = recipe_of(model)
        assert isinstance(recipe, DiscriminantRecipe)
        fitted = given.from_parameters(recipe, means, covariance, priors, classes)
        return estimator_of(fitted, like=model)

    def decision_function(self, X: Any) -> Floats:
        """The discriminant score of each class or, with two classes, the second less the first."""
        return self._answer(DecisionScores(), X)

    @property
    def features_(self) -> list[str]:
        """What the fitted arrays run over, such as `mass` and `island=Dream`."""
        return self._fitted.schema.feature_names

    @property
    def means_(self) -> Floats:
        """Classes x features."""
        return self._fitted.likelihood.marginals.means.copy()

    @property
    def covariance_(self) -> Floats:
        """The regularised covariance, built on request: in `QDA` and `RDA`, one for each class."""
        return results.covariances(self._fitted)

    @property
    def shrinkage_(self) -> float | Floats:
        """The shrinkage that was applied: in `QDA` and `RDA`, one for each class."""
        return results.shrinkages(self._fitted)


@locks_transforms
class Projecting(TransformerMixin, BayesClassifier[WithAxes]):
    """A model with Fisher's projection."""

    def transform(self, X: Any) -> Floats:
        """Centred scores of unit variance within the classes, on at most min(p, K - 1) axes.

        On each axis, the first class that is clearly off the origin lies on the negative side. A
        row with blanks gets its expected scores.
        """
        return self._answer(results.AxisScores(), X)

    def fit_transform(self, X: Any, y: Any, sample_weight: Any = None) -> Floats:
        """`fit`, then `transform` of the same rows."""
        X = rereadable(X)
        return self.fit(X, y, sample_weight).transform(X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the axes: `lda0`, `lda1` and so on, whatever the input's names."""
        return np.array([f"lda{i}" for i in range(len(self.explained_variance_ratio_))], object)

    @property
    def explained_variance_ratio_(self) -> Floats:
        """Each axis's share of the variance between the classes."""
        return self._fitted.likelihood.ratios.copy()


class LDA(
    Projecting[LinearDiscriminant], DiscriminantAnalysis[LinearDiscriminant], recipe=LDARecipe
):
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
        Down-weights the rows that lie far from their class, by a rule chosen at the first fit.
    n_components : int, optional
        The number of axes that `transform` returns and that prediction uses.
    max_features : int or "auto", optional
        Keep a panel of this many columns, by their correlation-adjusted t-scores. "auto" chooses
        up to 50 by cross-validation, and tempers the probabilities to what held-out rows bear
        out. The model then needs, stores and exports only the columns of `selected_`.
    priors, costs, kinds, blanks, n_jobs
        As in `NaiveBayes`. Priors weight the projection, but never the covariance.

    References
    ----------
    Fisher (1936), The use of multiple measurements in taxonomic problems. Zuber and Strimmer
    (2009), Gene ranking and biomarker discovery under correlation.

    Examples
    --------
    >>> import posteriori as po
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = po.LDA().fit(X, y)
    >>> model.score(X, y), model.explained_variance_ratio_.round(4)
    (0.98, array([0.9912, 0.0088]))
    """

    def __init__(
        self,
        *,
        shrinkage: Shrinkage = "auto",
        ridge: float = 0,
        ddof: int = 1,
        robust: bool = False,
        n_components: int | None = None,
        max_features: int | Literal["auto"] | None = None,
        priors: Priors = None,
        costs: Costs = None,
        kinds: Kinds = None,
        blanks: Blanks = "ignore",
        n_jobs: int | None = None,
    ) -> None:
        self.shrinkage = shrinkage
        self.ridge = ridge
        self.ddof = ddof
        self.robust = robust
        self.n_components = n_components
        self.max_features = max_features
        super().__init__(priors=priors, costs=costs, kinds=kinds, blanks=blanks, n_jobs=n_jobs)

    @classmethod
    def from_parameters(
        cls, means: Any, covariance: Any, priors: Priors = None, classes: Any = None
    ) -> Self:
        """A model from given numbers, such as those of a textbook or a paper.

        It predicts, explains, samples, plots, exports and saves, and `with_params` gives it other
        priors and costs. It has learned no rows, so it refuses updates, `drift` and `canonical`.

        Parameters
        ----------
        means : table, classes x columns
            A data frame, or a dict of columns, gives the columns their names. With one column, a
            list of numbers will do.
        covariance : table, columns x columns
            Symmetric and positive definite. If it has names too, they are matched to the means'.
        priors : sequence or dict, optional
            In the order of the means' rows, or by label. By default they are equal.
        classes : sequence, optional
            The labels of the means' rows. By default a pandas frame's index, or else 0, 1, ...

        Returns
        -------
        LDA
            Ready to predict. As always, its `classes_` are sorted.

        Raises
        ------
        DataError
            If the shapes disagree, or the covariance is not symmetric or not positive definite.

        Examples
        --------
        >>> import posteriori as po
        >>> model = po.LDA.from_parameters({"height": [165, 178]}, 49, classes=["woman", "man"])
        >>> model.predict({"height": [171, 172]}).tolist(), round(model.bayes_error(), 3)
        (['woman', 'man'], 0.177)
        """
        return cls._of_parameters(means, covariance, priors, classes)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn from these rows alone, as any model does.

        With `max_features="auto"`, rows of one of the `groups` are held out together. It gives a
        value for each row, or names a column, which is then no input.
        """
        return self._fit(X, y, sample_weight, groups)

    @property
    def selected_(self) -> list[Column]:
        """The columns that `max_features` keeps, from the best."""
        if (selected := self._fitted.likelihood.selected_columns()) is None:
            raise AttributeError("The model keeps every column, as max_features is None.")
        return list(selected)

    def canonical(self) -> Canonical:
        """The tables of SPSS and SAS: means, axes, tests, coefficients and distances.

        The result prints them, and its `tables` holds each as a data frame.

        Where the sample allows the tests, the whole result rests on the plain pooled covariance,
        whatever `shrinkage`, `ridge` and `n_components` are, and the tests equal R's `manova`. It
        does not with scattered blanks, with a singular covariance, or under `robust`. The axes and
        distances then rest on `covariance_`, and the result says so. Classes count by their rows,
        whatever the priors.
        """
        return results.canonical(self._fitted)

    @property
    def coef_(self) -> Floats:
        """The slopes of `decision_function`: classes x input columns, or one row for two classes.

        On rows without blanks, `X @ coef_.T + intercept_` is `decision_function(X)`. A column that
        is left out has the slope 0. A boolean, or a category of two levels, counts as 0 for its
        first level and 1 for its second, unless the levels are numbers. A category of more levels
        has no single slope, so this raises `AttributeError`; read `expanded_coef_` then.
        """
        return results.column_coefficients(self._fitted)[0]

    @property
    def intercept_(self) -> Floats:
        """The intercepts that go with `coef_`."""
        return results.column_coefficients(self._fitted)[1]

    @property
    def expanded_coef_(self) -> Floats:
        """As `coef_`, but over `features_`, in which every level has an indicator."""
        return results.expanded_coefficients(self._fitted)[0]

    @property
    def expanded_intercept_(self) -> Floats:
        """The intercepts that go with `expanded_coef_`."""
        return results.expanded_coefficients(self._fitted)[1]

    @property
    def scalings_(self) -> Floats:
        """The axes of the projection: features x axes."""
        likelihood = self._fitted.likelihood
        return likelihood.per_unit(likelihood.projection.axes)

    @property
    def within_scatter_(self) -> Floats:
        """The sums of products of deviations from the class means. A blank adds nothing."""
        return results.within_scatter(self._fitted)

    @property
    def between_scatter_(self) -> Floats:
        """n times the prior-weighted covariance of the class means."""
        return results.between_scatter(self._fitted)


class QDA(DiscriminantAnalysis[Discriminant], recipe=QDARecipe):
    """Quadratic discriminant analysis: Gaussian classes, each with its own covariance.

    A class's covariance is its scatter over `n_k - ddof`, regularised as in `LDA`. Where a class
    does not vary, it borrows the pooled variance, so even a class of one row can be fitted.

    Parameters
    ----------
    shrinkage, ridge, ddof, robust
        As in `LDA`. "auto" is decided for each class.
    priors, costs, kinds, blanks, n_jobs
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
        blanks: Blanks = "ignore",
        n_jobs: int | None = None,
    ) -> None:
        self.shrinkage = shrinkage
        self.ridge = ridge
        self.ddof = ddof
        self.robust = robust
        super().__init__(priors=priors, costs=costs, kinds=kinds, blanks=blanks, n_jobs=n_jobs)

    @classmethod
    def from_parameters(
        cls, means: Any, covariance: Any, priors: Priors = None, classes: Any = None
    ) -> Self:
        """A model from given numbers, such as those of a textbook or a paper.

        Parameters
        ----------
        means, priors, classes
            As in `LDA.from_parameters`.
        covariance : sequence or dict
            A matrix for each class: in the order of the means' rows, or by label.

        Returns
        -------
        QDA
            Ready to predict. As always, its `classes_` are sorted.

        Examples
        --------
        >>> import posteriori as po
        >>> model = po.QDA.from_parameters([0, 0], [1, 9], classes=["calm", "wild"])
        >>> model.predict_proba([[0]]).round(2)
        array([[0.75, 0.25]])
        """
        return cls._of_parameters(means, covariance, priors, classes)


class RDA(DiscriminantAnalysis[Discriminant], recipe=RDARecipe):
    """Regularised discriminant analysis, between `QDA` (pooling 0) and `LDA` (pooling 1).

    Before shrinkage and ridge, a class's covariance is `(1 - pooling) * S_k + pooling * S`.

    Parameters
    ----------
    pooling : float, default=0.5
        The share of the pooled covariance.
    shrinkage, ridge, ddof, robust, priors, costs, kinds, blanks, n_jobs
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
        blanks: Blanks = "ignore",
        n_jobs: int | None = None,
    ) -> None:
        self.pooling = pooling
        self.shrinkage = shrinkage
        self.ridge = ridge
        self.ddof = ddof
        self.robust = robust
        super().__init__(priors=priors, costs=costs, kinds=kinds, blanks=blanks, n_jobs=n_jobs)


class FlexibleDA(Projecting[Expanded], recipe=FlexibleDARecipe):
    """Flexible discriminant analysis: penalised LDA on a nonlinear basis.

    The basis is chosen at the first fit, from up to 20,000 rows of the whole source. An update
    extends an additive one as needed, and refuses rows that a kernel cannot follow. With S the
    pooled covariance of its features, n the number of rows and P the basis's own measure of
    roughness, the model is `LDA` with the covariance S + penalty * P / n. It is usually too sure of
    itself, which `Calibrated` mends.

    Parameters
    ----------
    basis : {"kernel", "additive"}, default="kernel"
        A row's similarity to landmarks, which are random points near the training rows; or a
        broken line for each numeric column and an indicator for each level. The first finds
        interactions, and the second stays a sum over the columns.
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
    n_components, priors, costs, kinds, blanks, n_jobs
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

    _hidden_when_calibrated = ("decision_function",)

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
        blanks: Blanks = "ignore",
        n_jobs: int | None = None,
    ) -> None:
        self.basis = basis
        self.penalty = penalty
        self.n_basis = n_basis
        self.kernel = kernel
        self.width = width
        self.weigh = weigh
        self.n_components = n_components
        super().__init__(priors=priors, costs=costs, kinds=kinds, blanks=blanks, n_jobs=n_jobs)

    def decision_function(self, X: Any) -> Floats:
        """The discriminant score of each class or, with two classes, the second less the first."""
        return self._answer(DecisionScores(), X)


class MixtureDA(BayesClassifier[Mixture], recipe=MixtureDARecipe):
    """Mixture discriminant analysis: each class is a mixture of Gaussians.

    At the first fit, k-means and then EM find the subclasses in up to 20,000 rows of the whole
    source. From then on a fixed rule shares each row among its class's subclasses, and those are
    the classes of an `RDA`. With one subclass it is that model. A later class gets subclasses from
    its first batch.

    Parameters
    ----------
    n_subclasses : int, default=3
        For each class, as far as it has four rows for each.
    pooling : float, default=1
        1 gives all subclasses one covariance, and 0 each its own.
    shrinkage, ridge, ddof, priors, costs, kinds, blanks, n_jobs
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
        blanks: Blanks = "ignore",
        n_jobs: int | None = None,
    ) -> None:
        self.n_subclasses = n_subclasses
        self.pooling = pooling
        self.shrinkage = shrinkage
        self.ridge = ridge
        self.ddof = ddof
        super().__init__(priors=priors, costs=costs, kinds=kinds, blanks=blanks, n_jobs=n_jobs)
