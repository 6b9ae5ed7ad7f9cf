"""The estimators that tune, calibrate, or choose and blend other models."""

from collections.abc import Mapping, Sequence
from typing import Any

from posteriori.estimators.composite import CompositeClassifier, WrapperClassifier
from posteriori.estimators.conversion import for_user
from posteriori.inference.decision import Costs, Priors
from posteriori.learning.recipe import Kinds, TopWords
from posteriori.meta.auto import AutoBayesRecipe
from posteriori.meta.calibrated import CalibratedRecipe
from posteriori.meta.tuned import TunedRecipe, best_options, results_table


class Tuned(WrapperClassifier, recipe=TunedRecipe):
    """A model with the options that do best in cross-validation.

    It does the job of scikit-learn's `GridSearchCV` in fewer passes. The rows of each fold are
    summed once, and all candidates are estimated from those sums. Only an option that decides what
    is summed, such as `bins` or `ngrams`, reads the rows again. The best candidate is fitted to all
    rows. The choice is made at the first fit, and later rows update the model within.

    `Tuned` has all the methods and fitted attributes of its model. So `Tuned(LDA())` has
    `transform`, `canonical` and `coef_`, which `help(LDA)` describes. Blanks are treated as the
    model treats them, and `priors`, `costs`, `kinds`, `blanks` and `n_jobs` are options of the
    model.

    Parameters
    ----------
    model : model
        Any of posteriori's models. A copy of it is fitted, which is `model_`.
    grid : dict of lists, or a list of such dicts, optional
        The options to try, in all their combinations, as in `{"shrinkage": [0, 0.1, 0.5]}`. Every
        model has a default grid. That grid leaves alone the options that you set, and keeps the
        model as it is unless another candidate is better by two standard errors.
    cv : see CompositeClassifier
    scoring : str, default="log_loss"
        "log_loss", "brier", "cost", "accuracy", "balanced_accuracy" or "auc", as `Evaluation`
        defines them, over all held-out rows. Of equal candidates, the first wins. The first two are
        also measured after temperature scaling, so that no candidate loses just for being too sure.

    Attributes
    ----------
    best_params_, cv_results_, model_ : see the properties
    classes_, priors_, kinds_, left_out_, feature_importances_ : see the properties

    References
    ----------
    Stone (1974), Cross-validatory choice and assessment of statistical predictions.

    Examples
    --------
    >>> import posteriori as po
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> model = po.Tuned(po.LDA(), {"shrinkage": [0.1, 1]}).fit(X, y)
    >>> model.best_params_
    {'shrinkage': 0.1}
    >>> model.transform(X).shape  # a method of LDA
    (178, 2)
    """

    _calibrates = False

    def __init__(
        self,
        model: Any,
        grid: Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Sequence[Any]]] | None = None,
        cv: Any = 5,
        scoring: str = "log_loss",
    ) -> None:
        self.model = model
        self.grid = grid
        self.cv = cv
        self.scoring = scoring

    @property
    def best_params_(self) -> dict[str, Any]:
        """A dict of the options that were chosen."""
        return for_user(best_options(self._fitted))

    @property
    def cv_results_(self) -> dict[str, Any]:
        """A dict of columns, with a line for each candidate.

        The columns are `params`, each option that was tried, the score under the name of `scoring`,
        and `rank`. A data frame can be made from it.
        """
        return for_user(results_table(self._fitted))


class Calibrated(WrapperClassifier, recipe=CalibratedRecipe):
    """A model whose probabilities are corrected to match the observed frequencies.

    Use it around a model that is too sure of itself, as naive Bayes usually is, or not sure enough.
    A map from the model's log-odds to probabilities is fitted on held-out rows, and is applied to
    the model of all rows. The default map is, for each class against the rest::

        corrected log-odds = a * log-odds + b

    The results are scaled to a sum of 1. The model's `priors` then reweight them, and its `costs`
    decide. No class that has rows gets a probability of 0 or 1. The map is fitted once, and later
    rows update the model within.

    `Calibrated` has the methods and fitted attributes of its model, such as `transform` and
    `top_words`, which that model's help describes. It lacks those that would give uncorrected
    numbers: `decision_function` and its coefficients, `query`, `to_bif`, `score_samples`, `sample`
    and `bayes_error`. `model_` has them. Blanks are treated as the model treats them, and `priors`,
    `costs`, `kinds`, `blanks` and `n_jobs` are options of the model.

    Parameters
    ----------
    model : model
        Any of posteriori's models. A copy of it is fitted, which is `model_`.
    method : {"sigmoid", "isotonic", "temperature"}, default="sigmoid"
        "sigmoid" is the straight line above (Platt scaling). "isotonic" is any rising curve, and
        needs about a thousand rows. "temperature" raises all probabilities to one power.
    cv : see CompositeClassifier

    Attributes
    ----------
    model_ : see the properties
    classes_, priors_, kinds_, left_out_, feature_importances_ : see the properties

    References
    ----------
    Platt (1999), Probabilistic outputs for support vector machines and comparisons to regularized
    likelihood methods.

    Zadrozny and Elkan (2002), Transforming classifier scores into accurate multiclass probability
    estimates.

    Examples
    --------
    Calibration cuts the log-loss of naive Bayes on columns that repeat each other:

    >>> import posteriori as po
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> round(po.cross_validate(po.NaiveBayes(), X, y).log_loss, 1)
    0.6
    >>> round(po.cross_validate(po.Calibrated(po.NaiveBayes()), X, y).log_loss, 1)
    0.1
    """

    _calibrates = True

    def __init__(self, model: Any, method: str = "sigmoid", cv: Any = 5) -> None:
        self.model = model
        self.method = method
        self.cv = cv


class AutoBayes(CompositeClassifier, recipe=AutoBayesRecipe):
    """Tries the other models on your table or text, calibrates them, and blends the best few.

    Start here if you want the most accurate probabilities, and need no particular model. The chosen
    models are its *members*, and the blend is::

        log P(class | row) = log prior + sum over the members of weight * evidence + constant

    A member's evidence is its log-likelihood of the class, calibrated and bounded. The weights, and
    a small bias for each class, are fitted to held-out rows.

    `BoostedBayes` is fitted first, unless the rows are few. The other candidates are scored by
    cross-validation on a sample of up to 20,000 rows. On a large table that happens only if quick
    trials show that they can add something. The same input gives the same model. `partial_fit`
    updates the members, and makes the choice again once the rows have outgrown it. To add rows, use
    that and not `merge`, which needs `reversible=True` and the very same members and weights.

    Blanks need no imputation, and the model learns from them where they tell something.

    Once fitted, it also has its members' methods, such as `transform`, `canonical` or `to_dot`,
    each from the member of greatest weight that has it. It lacks their fitted attributes, and the
    methods that would give one member's uncorrected numbers, such as `decision_function` and
    `query`. The members in `models_` have those.

    Parameters
    ----------
    max_members : int, optional
        The most models in the blend, by default 5. With 1 it is the best single model, calibrated.
    members : list, optional
        The models to try, as classes or by name: "boosted", "nb", "lda", "panel", "qda", "rda",
        "tan", "aode", "kdb", "additive", "kernel", "mixture", "multinomial", "complement" and
        "bernoulli". "panel" is `LDA(max_features="auto")`, and "additive" and "kernel" are the
        bases of `FlexibleDA`. By default it tries all that suit the table, but for "qda" and "kdb".
    exportable : {"sql", "onnx"}, optional
        Try only the models whose export answers every row, blanks included. Text is left out.
    reversible : bool, default=False
        Try only the models that are sums over the rows, so that `forget` and `fade` are exact.
        Without it, the model refuses both. With it, the model is less accurate on most tables.
    cv : int, "time", splitter or list of (train, test), default=5
        How rows are held out. A number gives shuffled, stratified folds, of which only enough are
        used to hold out 2,500 rows. "time" learns from earlier rows and tests on later ones.
    random_state : int, default=0
        The seed of the folds and of `BoostedBayes`.
    priors, costs, kinds, n_jobs : see BayesClassifier

    Attributes
    ----------
    members_, models_, skipped_ : see the properties
    classes_, priors_, kinds_, left_out_, feature_importances_ : see the properties

    References
    ----------
    Genest and Zidek (1986), Combining probability distributions: a critique and an annotated
    bibliography. A blend of this form is called a logarithmic opinion pool there.

    Examples
    --------
    >>> import posteriori as po
    >>> from sklearn.datasets import make_moons
    >>> X, y = make_moons(400, noise=0.1, random_state=0)
    >>> model = po.AutoBayes().fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.98
    True
    >>> list(model.members_[0])
    ['model', 'options', 'weight', 'log_loss']
    """

    _calibrates = True

    def __init__(
        self,
        *,
        max_members: int | None = None,
        members: Any = None,
        exportable: str | None = None,
        reversible: bool = False,
        cv: Any = 5,
        random_state: Any = 0,
        priors: Priors = None,
        costs: Costs = None,
        kinds: Kinds = None,
        n_jobs: int | None = None,
    ) -> None:
        self.max_members = max_members
        self.members = members
        self.exportable = exportable
        self.reversible = reversible
        self.cv = cv
        self.random_state = random_state
        self.priors = priors
        self.costs = costs
        self.kinds = kinds
        self.n_jobs = n_jobs

    def top_words(self, n: int = 10) -> TopWords:
        """List the words that speak most for each class, from a member that reads the text.

        Parameters
        ----------
        n : int, default=10
            The most words for each class.

        Returns
        -------
        dict
            `{column: {label: words}}`, with the most telling word first. It is empty if no member
            reads text.

        Examples
        --------
        >>> import posteriori as po
        >>> mail = ["win the prize", "win it now", "see you at lunch", "lunch is late"] * 5
        >>> model = po.AutoBayes().fit(mail, ["spam", "spam", "ham", "ham"] * 5)
        >>> model.top_words(1)
        {0: {'ham': ['lunch'], 'spam': ['win']}}
        """
        return self._fitted.top_words(n)

    @property
    def members_(self) -> list[dict[str, Any]]:
        """A list of dicts with each member's `model`, `options`, `weight` and `log_loss`.

        The greatest weight comes first. The log-loss is that of the member alone, on held-out rows.
        It flatters the members, because they were chosen by it.
        """
        return self._fitted.facts["members"]

    @property
    def skipped_(self) -> dict[str, str]:
        """A dict of the models that were not tried, each with the reason."""
        return self._fitted.facts["skipped"]

    def _may_borrow(self, name: str) -> bool:
        """Methods only, as one member's fitted attribute would be mistaken for the blend's."""
        return super()._may_borrow(name) and not name.endswith("_")
