"""The estimator that gives prediction sets, and tells strangers from the known classes."""

from typing import Any

from posteriori.arrays import Bools, Floats
from posteriori.estimators.composite import WrapperClassifier
from posteriori.inference.answers import answer
from posteriori.meta.sets import ConformalRecipe


class Conformal(WrapperClassifier, recipe=ConformalRecipe):
    """A model that also says which classes a row may belong to, and whether it belongs to any.

    Its predictions and probabilities are those of the model within, whose methods and fitted
    attributes it has too. The thresholds come from rows that cross-validation holds out, and apply
    to the model of all rows. They hold for new rows that are drawn as each class's rows were,
    whatever the shares of the classes. `priors` and `costs` do not change them.

    It refuses whatever would leave the thresholds behind: `partial_fit`, `merge`, `forget`, `fade`,
    and `with_params` of anything but `level`, `priors`, `costs` and `n_jobs`.

    Parameters
    ----------
    model : estimator
        Any of posteriori's.
    level : float, default=0.9
        The share of each class's rows whose set is to hold that class. A class with fewer than
        level / (1 - level) rows, which is 9 at 0.9, is in every set, and a notice says so.
    cv : int, "time", "loo", splitter or list of (train, test), default=5
        As in `cross_validate`.

    Attributes
    ----------
    model_ : estimator
        The fitted model within.

    Examples
    --------
    >>> import posteriori as po
    >>> from sklearn.datasets import load_iris
    >>> model = po.Conformal(po.LDA(), level=0.95).fit(*load_iris(return_X_y=True))
    >>> flowers = [[5.0, 3.4, 1.5, 0.2], [5.0, 3.4, 6.0, 0.2]]
    >>> model.predict_set(flowers).tolist()
    [[True, False, False], [False, False, False]]
    >>> (model.typicality(flowers) < 0.01).tolist()
    [False, True]
    """

    _calibrates = False

    def __init__(self, model: Any, level: float = 0.9, cv: Any = 5) -> None:
        self.model = model
        self.level = level
        self.cv = cv

    def predict_set(self, X: Any) -> Bools:
        """The classes that each row may belong to.

        Parameters
        ----------
        X : table
            From any source.

        Returns
        -------
        array of bool, rows x classes
            In the order of `classes_`. At least the share `level` of each class's rows get their
            own class. A row that gets none is unlike them all: its `typicality` is under 0.05.
        """
        predictor = self._fitted.predictor
        in_set, _ = predictor.further_outputs
        return answer(predictor, in_set, X, self.n_jobs)

    def typicality(self, X: Any) -> Floats:
        """A p-value for the hypothesis that a row belongs to one of the classes.

        Parameters
        ----------
        X : table
            From any source. Only the filled cells count.

        Returns
        -------
        array of float
            The share of genuine rows that lie at least as far from their nearest class. It is
            under 0.05 for about 5% of genuine new rows, and near 0 for a stranger. With n training
            rows, a value under 1 / (n + 1) is an extrapolation.
        """
        predictor = self._fitted.predictor
        _, typicality = predictor.further_outputs
        return answer(predictor, typicality, X, self.n_jobs)
