"""The methods and fitted attributes that every estimator has."""

import inspect
import os
from collections.abc import Callable, Sequence
from functools import cache
from typing import IO, TYPE_CHECKING, Any, ClassVar, Generic, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import estimator_html_repr, metaestimators

from posteriori import registry
from posteriori.arrays import Array, Floats
from posteriori.data.results import DataFrame
from posteriori.data.schema import Column
from posteriori.data.values import Level
from posteriori.errors import UnreadyError, listing
from posteriori.estimators import docstrings
from posteriori.estimators.conversion import estimator_of, for_engine, recipe_of
from posteriori.estimators.locking import Method, holds_lock
from posteriori.estimators.notebook import model_html
from posteriori.inference import simulation
from posteriori.inference.answers import answer
from posteriori.inference.decision import Costs, Priors
from posteriori.inference.explanations import explain
from posteriori.inference.outputs import LogDensity, LogJoint, LogProba, Prediction, Proba
from posteriori.inference.predictor import Output
from posteriori.inference.top_reasons import MOST_REASONS, top_reasons
from posteriori.inference.wording import GivenWording
from posteriori.learning import exporting, lifecycle
from posteriori.learning.fitted import Fitted, L
from posteriori.learning.options import NONE, whole
from posteriori.learning.predict_file import predict_file
from posteriori.learning.recipe import Ability, Blanks, Kinds, Recipe
from posteriori.validation.evaluating import accuracy

if TYPE_CHECKING:
    from onnx import ModelProto


def available_if(check: Callable[[Any], bool]) -> Callable[[Method], Method]:
    """scikit-learn's decorator, with the types that keep a method's signature for type checkers."""
    return metaestimators.available_if(check)


def _has_density(model: "BayesClassifier[Any]") -> bool:
    return Ability.DENSITY in model._abilities


def _can_update(model: "BayesClassifier[Any]") -> bool:
    return Ability.UPDATE in model._abilities


class BayesClassifier(ClassifierMixin, BaseEstimator, Generic[L]):
    """Bayes' rule over a model of the columns in each class. A call that fails changes nothing.

    A subclass names its recipe, as in `class LDA(BayesClassifier, recipe=LDARecipe)`, and takes the
    recipe's options in its constructor. Its docstring borrows the entries below, as the module
    `docstrings` explains.

    Parameters
    ----------
    priors : "uniform", sequence or dict, optional
        The shares of the classes among the rows to predict: in the order of `classes_`, or by
        label. They are scaled to a sum of 1. By default they are the shares in training.
    costs : dict or matrix, optional
        The cost of each mistake, as `{(true, predicted): cost}`, where other mistakes cost 1, or as
        a matrix with a row for each true class. `predict` picks the class of least expected cost.
        Costs never change the probabilities.
    kinds : dict, optional
        Overrules the kind that is inferred for a column, as in `{"postcode": "category"}`. The
        kinds are "numeric", "category", "text" and "ignore". Columns without names go by position.
    blanks : "ignore", "evidence" or list of columns, default="ignore"
        By default a blank (a missing value) tells nothing about the class. With "evidence", or in
        the listed columns, the model also learns from whether a cell is blank.
    n_jobs : int, optional
        The number of threads, which never changes the result. None and -1 use all the cores that
        the process is allowed, and -2 uses one fewer.
    """

    _recipe_type: ClassVar[type[Recipe]]
    # Its methods and attributes that would be wrong for a calibrated form of the model.
    _hidden_when_calibrated: ClassVar[tuple[str, ...]] = ()
    _state: Fitted[L]  # which a method reads once, as another thread may replace it

    def __init_subclass__(cls, recipe: type[Recipe] | None = None, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        docstrings.fill_in(cls)
        if recipe:
            cls._recipe_type = recipe
            if unmatched := inspect.signature(cls).parameters.keys() ^ recipe.declared_options():
                raise TypeError(
                    f"Only one of {cls.__name__} and its recipe has the option "
                    f"{listing(unmatched)}. A recipe declares each with `option`."
                )

    def __init__(
        self,
        *,
        priors: Priors = None,
        costs: Costs = None,
        kinds: Kinds = None,
        blanks: Blanks = "ignore",
        n_jobs: int | None = None,
    ) -> None:
        self.priors = priors
        self.costs = costs
        self.kinds = kinds
        self.blanks = blanks
        self.n_jobs = n_jobs

    # Learning

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from these rows, and discard whatever was learned before.

        Parameters
        ----------
        X : table
            A row for each example. It may be a pandas, polars or pyarrow table, an array, a sparse
            matrix, a dict of columns, a list of rows, records or documents, files from `scan`, a
            lazy query, an Arrow reader, or a Dask or Spark collection. Cells may be blank.
        y : array-like or str
            The labels, or the name of the column of `X` that holds them.
        sample_weight : array-like or str, optional
            A weight for each row, or the name of their column. A weight of 2 counts as two rows.

        Returns
        -------
        self
            The fitted model.

        Examples
        --------
        The labels are a column of the table, or are given beside it:

        >>> import posteriori as po
        >>> loans = {"income": [1, 2, 3, 5, 6, 7], "risk": ["bad"] * 3 + ["good"] * 3}
        >>> po.LDA().fit(loans, "risk").classes_.tolist()
        ['bad', 'good']
        >>> po.LDA().fit([[1], [2], [3], [5], [6], [7]], [0, 0, 0, 1, 1, 1]).means_.tolist()
        [[2.0], [6.0]]
        """
        return self._fit(X, y, sample_weight, None)

    @holds_lock
    def _fit(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Self:
        self._state = lifecycle.fit(recipe_of(self), X, y, sample_weight, groups)
        return self

    @available_if(_can_update)
    @holds_lock
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Learn from these rows as well. They may bring new classes, levels and words.

        The first call may take the place of `fit`. `Scorecard`, `Conformal` and `SemiSupervised` do
        not have this method.

        Parameters
        ----------
        X : table
            The rows, in any form that `fit` takes.
        y : array-like or str
            The labels, or the name of their column.
        classes : array-like, optional
            Labels to list in `classes_` before they have rows. Until then their probability is 0.
        sample_weight : array-like or str, optional
            A weight for each row, or the name of their column.

        Returns
        -------
        self
            The updated model.

        Raises
        ------
        DataError
            If what the first fit chose, such as a kernel or a graph, cannot serve the new rows.
            Fit the model again on all the rows then.

        Examples
        --------
        The second call brings a new class:

        >>> import posteriori as po
        >>> model = po.LDA().partial_fit([[1], [3], [5], [7]], ["a", "a", "b", "b"])
        >>> model = model.partial_fit([[9], [11]], ["c", "c"])
        >>> model.classes_.tolist(), model.means_.tolist()
        (['a', 'b', 'c'], [[2.0], [6.0], [10.0]])
        """
        fitted = self._state if self.__sklearn_is_fitted__() else None
        if updated := lifecycle.update(fitted, recipe_of(self), X, y, sample_weight, classes):
            self._state = updated
        return self

    @holds_lock
    def forget(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Remove rows that were learned earlier from all of the model's sums.

        What was chosen with their help stays, such as bins, tuned options or a calibration.

        Parameters
        ----------
        X : table
            The rows to remove, in any form that `fit` takes.
        y : array-like or str
            The labels with which they were learned, or the name of their column.
        sample_weight : array-like or str, optional
            The weights with which they were learned, or the name of their column.

        Returns
        -------
        self
            The model without those rows.

        Raises
        ------
        DataError
            If the sums show that the rows were never learned, or if the rows lie so far out that
            what remains would have fewer than six correct digits.
        ValueError
            If the model has faded, or cannot forget exactly: `BoostedBayes`, `Scorecard`,
            `Conformal`, `SemiSupervised`, and `AutoBayes` without `reversible=True`.

        Examples
        --------
        The third row had the wrong label:

        >>> import posteriori as po
        >>> model = po.LDA().fit([[1], [3], [8], [5], [7]], ["a", "a", "a", "b", "b"])
        >>> model.means_.tolist()
        [[4.0], [6.0]]
        >>> model.forget([[8]], ["a"]).means_.round(6).tolist()
        [[2.0], [6.0]]
        """
        self._state = lifecycle.forget(self._fitted, recipe_of(self), X, y, sample_weight)
        return self

    @holds_lock
    def fade(self, factor: float) -> Self:
        """Multiply the weight of all rows learned so far, so that later rows count for more.

        The model is then that of a fit with those weights. It cannot `forget` rows afterwards.

        Parameters
        ----------
        factor : float
            Above 0, and at most 1. With `fade(0.5)` before each month's `partial_fit`, a month
            counts half as much as the next.

        Returns
        -------
        self
            The faded model.

        Raises
        ------
        ValueError
            For `BoostedBayes`, `Scorecard`, `Conformal`, `SemiSupervised`, and `AutoBayes` without
            `reversible=True`.

        Examples
        --------
        Four old rows of each class count as two, beside one new row:

        >>> import posteriori as po
        >>> model = po.LDA().fit([[1], [3], [5], [7]] * 2, ["a", "a", "b", "b"] * 2)
        >>> model = model.fade(0.5).partial_fit([[5], [9]], ["a", "b"])
        >>> model.class_count_.tolist(), model.means_.round(6).tolist()
        ([3.0, 3.0], [[3.0], [7.0]])
        """
        self._state = lifecycle.fade(self._fitted, factor)
        return self

    def adapt(self, X: Any, y: Any = None) -> Any:
        """Correct the probabilities for a changed population, without learning its rows.

        Without labels, the new shares of the classes are estimated by EM and become the priors.
        That assumes that each class looks as it did. If the columns have moved in ways that new
        shares do not explain, the priors move less or not at all, and a notice says so.

        With labels, their shares become the priors, and a sigmoid is fitted from the model's
        log-odds to the labels.

        The correction replaces any `priors`. It weakens as later updates outweigh the earlier rows.

        Parameters
        ----------
        X : table
            Rows of the new population, in any form that `fit` takes. A sample of up to about 50,000
            of them is used.
        y : array-like or str, optional
            The labels, or the name of their column. Use rows that the model has not learned.

        Returns
        -------
        model
            A new fitted model. With labels, it is a `Calibrated` around this one.

        References
        ----------
        Saerens, Latinne and Decaestecker (2002), Adjusting the outputs of a classifier to new a
        priori probabilities: a simple procedure.

        Examples
        --------
        The species were equally common in training, but half of the new flowers are of the first.
        With so few rows, the priors move only part of the way:

        >>> import posteriori as po
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> model = po.LDA().fit(X, y)
        >>> model.adapt(X[[*range(50), *range(50, 150, 2)]]).priors_.round(2).tolist()
        [0.45, 0.27, 0.28]
        """
        from posteriori.meta.adaptation import adapt  # here, to keep `meta` out of start-up

        return estimator_of(adapt(self._fitted, X, y, self.n_jobs), like=self)

    def merge(self, other: Self) -> Self:
        """Join two models that were fitted on different rows, as if fitted on the rows of both.

        Parameters
        ----------
        other : model
            A fitted model of the same class, with the same options and kinds of columns. It must
            also have the same bins, graph or basis, if there are any.

        Returns
        -------
        model
            A new fitted model. Of two `Tuned` or `Calibrated` models, it keeps the first one's
            options or calibration.

        Raises
        ------
        ValueError
            If the models do not agree, and for `BoostedBayes`, `Scorecard`, `Conformal`,
            `SemiSupervised`, and `AutoBayes` without `reversible=True`.

        Examples
        --------
        >>> import posteriori as po
        >>> north = po.LDA().fit([[1], [3], [5], [7]], ["a", "a", "b", "b"])
        >>> south = po.LDA().fit([[3], [5], [7], [9]], ["a", "a", "b", "b"])
        >>> both = north.merge(south)
        >>> both.class_count_.tolist(), both.means_.tolist()
        ([4.0, 4.0], [[3.0], [7.0]])
        """
        if type(other) is not type(self):
            raise TypeError(f"Cannot merge a {type(other).__name__} into a {type(self).__name__}.")
        return estimator_of(lifecycle.merge(self._fitted, other._fitted), like=self)

    def with_params(self, **params: Any) -> Self:
        """Change options in a copy of the fitted model, without the training data.

        In contrast, `set_params` takes effect only at the next call that learns.

        Parameters
        ----------
        **params
            The new options, such as `priors`, `costs`, `alpha` or `shrinkage`.

        Returns
        -------
        model
            A new fitted model.

        Raises
        ------
        ValueError
            If an option decides what is learned from the rows, as `bins` does. That takes a fit.

        Examples
        --------
        >>> import posteriori as po
        >>> model = po.LDA().fit([[1], [2], [3], [5], [6], [7]], ["ok"] * 3 + ["ill"] * 3)
        >>> careful = model.with_params(costs={("ill", "ok"): 20})
        >>> model.predict([[3.5]]).tolist(), careful.predict([[3.5]]).tolist()
        (['ok'], ['ill'])
        """
        added = {name: params.pop(name) for name in self._added_params & params.keys()}
        changes = {name: for_engine(value) for name, value in params.items()}
        model = estimator_of(lifecycle.with_options(self._fitted, changes), like=self)
        return model.set_params(**added)

    def save(self, path: str | os.PathLike[str], predict_only: bool = False) -> None:
        """Write the model to a file, which `posteriori.load` reads.

        The file is not anonymous. It holds labels, levels, words and sums over rows, and a sum over
        few rows gives them away. `holds_` lists what it reveals.

        Parameters
        ----------
        path : str or path
            Where to write. A file that is already there is replaced in one step.
        predict_only : bool, default=False
            Keep only what prediction needs, in a file that is smaller and reveals less. The loaded
            model predicts, explains and exports as this one does, but for rounding, and takes other
            `priors` and `costs`. It refuses updates, `adapt`, `drift` and other options.

        Examples
        --------
        >>> import tempfile, posteriori as po
        >>> loans = {"income": [1, 2, 3, 5, 6, 7], "risk": ["bad"] * 3 + ["good"] * 3}
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     po.LDA().fit(loans, "risk").save(f"{folder}/risk.model")
        ...     model = po.load(f"{folder}/risk.model")
        >>> model.predict({"income": [2, 6]}).tolist()
        ['bad', 'good']
        """
        for model in self, *self.get_params().values():
            if isinstance(model, BayesClassifier) and not _is_registered(type(model)):
                raise TypeError(
                    f"Only posteriori's own models can be saved; pickle a {type(model)}."
                )
        lifecycle.save(self._fitted, path, predict_only)

    # Predicting

    def predict(self, X: Any) -> Array:
        """Predict each row's class: the most probable one or, with `costs`, the cheapest.

        Columns are matched by name, or by position if there are no names. Given 50 rows or more, a
        notice names any column whose values lie far from the training data, as after a change of
        units. That is not checked on Dask, Spark or a sparse matrix.

        Parameters
        ----------
        X : table
            The rows, in any form that `fit` takes.

        Returns
        -------
        ndarray of shape (rows,)
            The labels. For Dask this is a lazy array, and for Spark the frame with the further
            column `prediction`. The other methods that predict are lazy there too.

        Examples
        --------
        >>> import posteriori as po
        >>> loans = {"income": [1, 2, 3, 5, 6, 7], "risk": ["bad"] * 3 + ["good"] * 3}
        >>> po.LDA().fit(loans, "risk").predict({"income": [3.5, 4.5]}).tolist()
        ['bad', 'good']
        """
        return self._answer(Prediction(), X)

    def predict_proba(self, X: Any) -> Floats:
        """Give the probability of each class, P(class | row).

        Blanks and levels that training never met are summed out, unless the model has learned what
        they mean. As in `predict`, a notice names columns that lie far from the training data.

        Parameters
        ----------
        X : table
            The rows, in any form that `fit` takes.

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of `classes_`. Each row sums to 1.

        Examples
        --------
        A row that is all blank gets the priors:

        >>> import posteriori as po
        >>> loans = {"income": [1, 2, 3, 5, 6, 7], "risk": ["bad"] * 3 + ["good"] * 3}
        >>> po.LDA().fit(loans, "risk").predict_proba({"income": [3.5, None]}).round(2).tolist()
        [[0.88, 0.12], [0.5, 0.5]]
        """
        return self._answer(Proba(), X)

    def predict_log_proba(self, X: Any) -> Floats:
        """Give log P(class | row), which stays exact where the probability would round to 0.

        Parameters
        ----------
        X : table
            The rows, in any form that `fit` takes.

        Returns
        -------
        ndarray of shape (rows, classes)
            Natural logarithms, in the order of `classes_`.

        Examples
        --------
        A probability of exp(-1000) is too small for a float, but its logarithm is not:

        >>> import posteriori as po
        >>> loans = {"income": [1, 2, 3, 5, 6, 7], "risk": ["bad"] * 3 + ["good"] * 3}
        >>> model = po.LDA().fit(loans, "risk")
        >>> round(float(model.predict_log_proba({"income": [254]})[0, 0]))
        -1000
        """
        return self._answer(LogProba(), X)

    def predict_joint_log_proba(self, X: Any) -> Floats:
        """Give log P(row, class): the log prior plus the log-likelihood, before normalising.

        In a model that lacks `score_samples`, only the differences within a row have a meaning.

        Parameters
        ----------
        X : table
            The rows, in any form that `fit` takes.

        Returns
        -------
        ndarray of shape (rows, classes)
            Natural logarithms, in the order of `classes_`.

        Examples
        --------
        Of the four loans, one is a bad loan to an owner, and two are good loans to owners:

        >>> import numpy as np, posteriori as po
        >>> loans = {"home": ["own", "own", "rent", "own"], "risk": ["good", "good", "bad", "bad"]}
        >>> model = po.CategoricalNB(alpha=0).fit(loans, "risk")
        >>> np.exp(model.predict_joint_log_proba({"home": ["own"]})).round(2).tolist()
        [[0.25, 0.5]]
        """
        return self._answer(LogJoint(), X)

    def predict_file(
        self,
        data: Any,
        output: str | os.PathLike[str] | IO[bytes],
        keep: Sequence[str] = (),
        reasons: int = 0,
        *,
        wording: GivenWording = None,
    ) -> None:
        r"""Predict for a file of any size, and write the result to another, in bounded memory.

        The output has the columns `prediction`, and `p_<class>` for each class. A `Scorecard` adds
        its score, and `Conformal` its sets and typicality.

        Parameters
        ----------
        data : str, path, scan, lazy query or reader
            The rows. For a table in memory, use `predict` and `predict_proba`.
        output : str, path or binary stream
            CSV, TSV, Parquet or Excel, by its suffix. A stream gets CSV. A file that is already
            there must be empty or hold earlier predictions. It is replaced only once all rows are
            written.
        keep : sequence of str, default=()
            Columns of the input to copy in front, such as a key.
        reasons : int, default=0
            Add this many columns with the texts that the method `reasons` gives.
        wording : dict or path, optional
            Your own text for each column, as in `reasons`.

        Examples
        --------
        >>> import pathlib, tempfile, posteriori as po
        >>> loans = {"income": [1, 2, 3, 5, 6, 7], "risk": ["bad"] * 3 + ["good"] * 3}
        >>> model = po.LDA().fit(loans, "risk")
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     new, scored = pathlib.Path(folder, "new.csv"), pathlib.Path(folder, "scored.csv")
        ...     _ = new.write_text("id,income\nA17,3.5\n")
        ...     model.predict_file(new, scored, keep=["id"])
        ...     print(scored.read_text(), end="")  # doctest: +ELLIPSIS
        id,prediction,p_bad,p_good
        A17,bad,0.88...,0.11...
        """
        predict_file(self._fitted, data, output, keep, reasons, wording, self.n_jobs)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the accuracy of `predict`. `posteriori.evaluate` gives many more measures.

        Parameters
        ----------
        X : table
            The rows, in any form that `fit` takes.
        y : array-like or str
            The true labels, or the name of their column.
        sample_weight : array-like or str, optional
            A weight for each row, or the name of their column.

        Returns
        -------
        float
            The weighted share of the rows that get their true class.

        Examples
        --------
        Learn from every second flower, and test on the others:

        >>> import posteriori as po
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> po.LDA().fit(X[::2], y[::2]).score(X[1::2], y[1::2])
        0.96
        """
        return accuracy(self._fitted.predictor, X, y, sample_weight, self.n_jobs)

    def reasons(self, X: Any, top: int = 4, *, wording: GivenWording = None) -> DataFrame:
        """List the cells that speak for each row's prediction, strongest first.

        `explain` also gives those that speak against it.

        Parameters
        ----------
        X : table
            The rows, in any form that `fit` takes.
        top : int, default=4
            The most reasons that a row gets.
        wording : dict or path, optional
            Your own text for each column, or a file with the columns' names and their texts.
            Columns that share a text are added up, and give one reason.

        Returns
        -------
        data frame
            The columns `reason_1`, `reason_2` and so on, in the input's library or else in polars.
            A reason is its column's text from `wording`, or else the cell and its contribution to
            the log-odds, as in `income = 12 (+0.83)`. A row with fewer reasons gets blanks.

        Examples
        --------
        >>> import posteriori as po
        >>> loans = {"home": ["own", "own", "rent", "own"], "risk": ["good", "good", "bad", "bad"]}
        >>> model = po.CategoricalNB().fit(loans, "risk")
        >>> model.reasons({"home": ["rent"]}, top=2).row(0)
        ('home = rent (+0.69)', None)
        """
        whole(1, MOST_REASONS).check("top", top)
        return top_reasons(self._fitted.predictor, X, top, wording, self.n_jobs)

    def explain(self, X: Any, top: int | None = None) -> DataFrame:
        """Split each row's log-odds into the contributions of its cells, for and against.

        The predicted class is compared with the most probable other class. A row's contributions,
        with that of the prior, sum to log P(predicted) - log P(against).

        Parameters
        ----------
        X : table
            The rows, in any form that `fit` takes.
        top : int, optional
            Keep this many contributions of each row, the largest in size. The line "(other)" then
            holds the rest.

        Returns
        -------
        data frame
            A line for each contribution, in the input's library or else in polars. `row` is the
            row's position, and `predicted` and `against` are the two classes. `feature` is a
            column, a word or "(prior)", `value` is the cell as text, and a positive `contribution`
            speaks for the prediction.

        Examples
        --------
        The income speaks for a bad loan more strongly than the prior speaks against it:

        >>> import posteriori as po
        >>> loans = {"income": [1, 2, 3, 5, 6, 7], "risk": ["bad"] * 3 + ["good"] * 3}
        >>> model = po.LDA(priors={"bad": 0.25, "good": 0.75}).fit(loans, "risk")
        >>> for line in model.explain({"income": [3]}).to_dicts():
        ...     print(line["predicted"], line["feature"], round(line["contribution"], 2))
        bad (prior) -1.1
        bad income 4.0
        """
        (NONE | whole(0)).check("top", top)
        return explain(self._fitted.predictor, X, top, self.n_jobs)

    @available_if(_has_density)
    def score_samples(self, X: Any) -> Floats:
        """Give the log density of each row, log p(row), which is low for a row that fits no class.

        Blanks are summed out, so compare rows that have the same blanks. A column in bins counts by
        the probability of its bin, and the probability of counts is conditional on their total.

        This method, `sample` and `bayes_error` need a model of how the columns are distributed.
        `AutoBayes`, `BoostedBayes`, `Scorecard`, `FlexibleDA`, `ComplementNB` and `Calibrated` have
        none, and lack all three.

        Parameters
        ----------
        X : table
            The rows, in any form that `fit` takes.

        Returns
        -------
        ndarray of shape (rows,)
            Natural logarithms.

        Examples
        --------
        An income of 20 is predicted with great confidence, but fits neither class:

        >>> import posteriori as po
        >>> loans = {"income": [1, 2, 3, 5, 6, 7], "risk": ["bad"] * 3 + ["good"] * 3}
        >>> po.LDA().fit(loans, "risk").score_samples({"income": [6, 20]}).round(1).tolist()
        [-1.6, -99.6]
        """
        # Without the notice of far rows, since finding those is what this method is for.
        return answer(self._fitted.predictor, LogDensity(), X, self.n_jobs)

    @available_if(_has_density)
    def sample(self, n: int, random_state: Any = None) -> tuple[Any, Array]:
        """Draw new rows from the model, with classes in the shares of `priors_`.

        Only the models that have `score_samples` have this method.

        Parameters
        ----------
        n : int
            The number of rows.
        random_state : int or numpy.random.Generator, optional
            The same seed gives the same rows.

        Returns
        -------
        X : polars.DataFrame or ndarray
            The rows, as a data frame if the columns have names. Columns that are left out are
            blank.
        y : ndarray of shape (n,)
            Their labels.

        Examples
        --------
        >>> import posteriori as po
        >>> loans = {"income": [1, 2, 3, 5, 6, 7], "risk": ["bad"] * 3 + ["good"] * 3}
        >>> X, y = po.LDA().fit(loans, "risk").sample(1000, random_state=0)
        >>> X.shape, round(X.filter(y == "good")["income"].mean())
        ((1000, 1), 6)
        """
        whole(0).check("n", n)
        return simulation.sample(self._fitted.predictor, n, random_state)

    @available_if(_has_density)
    def bayes_error(self) -> float:
        """Give the error rate of choosing the most probable class, if the model were true.

        It measures how much the fitted classes overlap. For the error on real rows, use
        `posteriori.cross_validate`. Only the models that have `score_samples` have this method.

        Returns
        -------
        float
            Exact for two Gaussian classes with one covariance. Otherwise it is counted on up to
            250,000 rows drawn from the model, which are always the same ones.

        Examples
        --------
        Each class's mean lies two standard deviations from the boundary:

        >>> import posteriori as po
        >>> loans = {"income": [1, 2, 3, 5, 6, 7], "risk": ["bad"] * 3 + ["good"] * 3}
        >>> round(po.LDA().fit(loans, "risk").bayes_error(), 4)
        0.0228
        """
        return simulation.bayes_error(self._fitted.predictor)

    def to_sql(
        self,
        dialect: str,
        table: str | Sequence[str] = "data",
        keep: Sequence[str] = (),
        *,
        reasons: int = 0,
        wording: GivenWording = None,
    ) -> str:
        """Export the model as one SELECT statement, which scores a raw table inside a database.

        Parameters
        ----------
        dialect : {"sqlite", "duckdb", "postgres"}
            The database that is to run it.
        table : str or (schema, table), default="data"
            The table or view to read.
        keep : sequence of str, default=()
            Columns to copy to the result, such as a key.
        reasons : int, default=0
            Add this many columns with the texts that the method `reasons` gives.
        wording : dict or path, optional
            Your own text for each column, as in `reasons`.

        Returns
        -------
        str
            A query with the columns `prediction`, and `p_<class>` for each class. A notice names
            any column in which a blank would give NULL.

        Raises
        ------
        DataError
            If a part of the model cannot be written in SQL, or cannot give reasons there. The
            message says what to fit instead.

        Examples
        --------
        >>> import sqlite3, posteriori as po
        >>> loans = {"income": [1, 2, 3, 5, 6, 7], "risk": ["bad"] * 3 + ["good"] * 3}
        >>> query = po.GaussianNB().fit(loans, "risk").to_sql("sqlite", "applicants", keep=["id"])
        >>> database = sqlite3.connect(":memory:")
        >>> _ = database.execute("CREATE TABLE applicants AS SELECT 'A17' AS id, 3.5 AS income")
        >>> database.execute(query).fetchall()  # doctest: +ELLIPSIS
        [('A17', 'bad', 0.95..., 0.04...)]
        >>> database.close()
        """
        return exporting.to_sql(self._fitted.predictor, dialect, table, keep, reasons, wording)

    def to_onnx(self) -> "ModelProto":
        """Export the model to ONNX, which onnxruntime runs in many languages.

        It needs the package onnx.

        Returns
        -------
        onnx.ModelProto
            Its outputs are `prediction`, `probabilities` and `classes`. Each column is an input of
            shape (rows, 1): doubles with NaN for blanks, or strings for a category. A matrix
            without names is the one input `X` if it holds counts or has over 1,000 columns.

        Raises
        ------
        DataError
            If a part of the model cannot be written in ONNX. The message says what to fit instead.

        Examples
        --------
        >>> import onnxruntime, posteriori as po
        >>> loans = {"income": [1, 2, 3, 5, 6, 7], "risk": ["bad"] * 3 + ["good"] * 3}
        >>> exported = po.GaussianNB().fit(loans, "risk").to_onnx()
        >>> session = onnxruntime.InferenceSession(exported.SerializeToString())
        >>> session.run(["probabilities"], {"income": [[3.5]]})[0].round(2).tolist()
        [[0.95, 0.05]]
        """
        return exporting.to_onnx(self._fitted.predictor)

    def _answer(self, output: Output, X: Any) -> Any:
        fitted = self._fitted
        return answer(fitted.predictor, output, X, self.n_jobs, fitted.limits)

    # What was learned

    @property
    def _fitted(self) -> Fitted[L]:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._state

    @property
    def classes_(self) -> Array:
        """The labels, sorted. Arrays with a value for each class follow this order."""
        return self._fitted.schema.classes.copy()

    @property
    def class_count_(self) -> Floats:
        """The number of training rows in each class, or their total weight."""
        fitted = self._fitted
        fitted.require_rows("class_count_")
        return fitted.summary.class_weights.copy()

    @property
    def priors_(self) -> Floats:
        """The prior probability of each class, as prediction uses it."""
        return self._fitted.predictor.decision.priors.copy()

    @property
    def kinds_(self) -> dict[Column, str]:
        """A dict of each column's kind, which is "numeric", "category", "text" or "ignore"."""
        return self._fitted.kinds

    @property
    def left_out_(self) -> dict[Column, str]:
        """A dict of the columns that the model does not use, each with the reason."""
        return self._fitted.left_out

    @property
    def readings_(self) -> dict[Column, list[str]]:
        """A dict of what else was decided about each column, such as "999 is read as blank"."""
        return self._fitted.readings

    @property
    def categories_(self) -> dict[Column, list[Level]]:
        """A dict of the levels (the values) of each category column."""
        return self._fitted.categories

    @property
    def feature_importances_(self) -> Floats:
        """How much each input column moves the log-odds, as shares that sum to 1.

        They are in the order of the input's columns. Each is in proportion to the standard
        deviation of the column's term in the log-odds, over rows like the training rows, so units
        do not matter. Where columns interact, it is in proportion to the root mean square change
        when a row takes that cell from another row. A column that is left out gets 0.

        They describe the model, and not the accuracy that a column adds. They are computed when
        they are first read.
        """
        return self._fitted.importances

    @property
    def target_(self) -> str | None:
        """The name of the column of labels if `y` named one, and otherwise None."""
        return self._fitted.schema.target

    @property
    def holds_(self) -> list[str]:
        """A list, in words, of what the model and its file reveal about the training data."""
        return self._fitted.reveals

    @property
    def n_features_in_(self) -> int:
        """The number of input columns, including those that are left out."""
        return len(self._fitted.schema.kinds)

    @property
    def feature_names_in_(self) -> Array:
        """The names of the input columns. It exists only if they had names."""
        if (names := self._fitted.schema.names) is None:
            raise AttributeError("The model was fitted on columns without names.")
        return np.array(names, object)

    # In a notebook

    def _repr_html_(self) -> str | None:
        """Its tables or, while it cannot predict, scikit-learn's diagram of its options."""
        if get_config()["display"] != "diagram":
            return None
        try:
            fitted = self._fitted
            return model_html(repr(estimator_of(fitted.recipe, like=self)), fitted)
        except (NotFittedError, UnreadyError):
            return estimator_html_repr(self)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        page = self._repr_html_()
        return {"text/plain": repr(self)} | ({"text/html": page} if page else {})

    def _get_fitted_attr_html(self, doc_link: str = "") -> tuple[()]:
        """Keeps scikit-learn's diagram, as of a pipeline, from reading every fitted attribute.

        Ours are computed when they are read, and `covariance_` of 50,000 columns takes 20 GB.
        """
        return ()

    # For scikit-learn

    @property
    def _abilities(self) -> Ability:
        return self._recipe_type.abilities

    @property
    def _added_params(self) -> set[str]:
        """The parameters that a user's subclass adds, which the engine never sees."""
        return set(self._get_param_names()).difference(self._recipe_type.declared_options())

    @classmethod
    @cache
    def _defaults(cls) -> dict[str, Any]:
        parameters = inspect.signature(cls).parameters.values()
        return {each.name: each.default for each in parameters if each.default is not each.empty}

    @classmethod
    @cache
    def _get_param_names(cls) -> list[str]:
        """scikit-learn reads the signature on every call, which would be a third of a small fit."""
        return super()._get_param_names()

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        tags, input_spec = super().__sklearn_tags__(), self._recipe_type.input_spec
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = input_spec.counts
        tags.input_tags.categorical = input_spec.numbers == "category"
        tags.classifier_tags.poor_score = input_spec.counts  # on the Gaussian blobs of its checks
        return tags


def _is_registered(estimator_type: type) -> bool:
    name = estimator_type.__name__
    return name in registry.models() and registry.estimator_type(name) is estimator_type
