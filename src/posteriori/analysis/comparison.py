"""Several models, cross-validated on the same folds."""

import time
from typing import Any

import numpy as np

from posteriori import registry
from posteriori.analysis.any_model import MOST_COMPARED, AnyCrossValidator, models_by_name
from posteriori.analysis.baselines import baselines
from posteriori.arrays import Floats
from posteriori.data.results import DataFrame, from_rows, like_input, take
from posteriori.data.schema import Schema
from posteriori.errors import notify
from posteriori.learning.recipe import Kinds
from posteriori.sources.smallness import kernels_for
from posteriori.validation import measures
from posteriori.validation.evaluation import Evaluation


def compare(
    X: Any, y: Any, models: Any = None, cv: Any = 5, groups: Any = None, kinds: Kinds = None
) -> DataFrame:
    """Cross-validate several models on the same folds, and rank them by log-loss.

    It uses up to 50,000 rows, drawn at random. A scikit-learn classifier gets the table as it is.
    If it refuses that, it gets a numeric matrix: blanks (missing values) are filled with the
    training mean, each value of a category becomes a column of 0 and 1, and text becomes tf-idf.

    Parameters
    ----------
    X : table
        The rows, from any source.
    y : array-like or str
        The labels, or the name of their column.
    models : list or dict, optional
        Any of posteriori's models and scikit-learn's classifiers. A dict gives each a name. By
        default they are those of posteriori's that suit the columns, and four baselines: logistic
        regression, a decision tree, nearest neighbours and the majority class.
    cv : int, "time", "loo", splitter or list of (train, test), default=5
        How to split the rows, as in `cross_validate`.
    groups : array-like or str, optional
        Rows of one group stay in one fold, as in `cross_validate`.
    kinds : dict, optional
        The kind of any column, such as ``{"zip": "category"}``, for all the models. A model's
        option `kinds` overrules it.

    Returns
    -------
    data frame
        A line for each model, the best first, in the library of `X` or else in polars.

        - `model` is its name, and `seconds` the time that it took.
        - `accuracy` and `log_loss` are measured on all the held-out rows.
        - `accuracy_se` and `log_loss_se` are standard errors, from the spread between the folds.
        - `accuracy_low`, `accuracy_high`, `log_loss_low` and `log_loss_high` are the limits of
          the 95% intervals.

    See Also
    --------
    cross_validate : All the measures of one model.
    AutoBayes : Chooses and blends the best models for you.

    References
    ----------
    Kohavi (1995), A study of cross-validation and bootstrap for accuracy estimation and model
    selection. Proceedings of the 14th International Joint Conference on Artificial Intelligence.

    Examples
    --------
    >>> import posteriori as po
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> table = po.compare(X, y, [po.GaussianNB(), po.LDA()])
    >>> table["model"].to_list()
    ['LDA', 'GaussianNB']
    """
    named = {} if models is None else models_by_name(models)
    validator = AnyCrossValidator(
        next(iter(named.values()), None), X, y, groups, MOST_COMPARED, kinds
    )
    folds, lines = validator.folds(cv), []
    for name, model in (named or _default_models(validator.cohort.schema, X) | baselines()).items():
        start = time.perf_counter()
        try:
            with kernels_for(X):
                result = validator.evaluate(model, folds)
        except ValueError as error:
            if named:
                raise
            notify(f"Left out {name}. {error}")
            continue
        seconds = time.perf_counter() - start
        lines.append(
            {"model": name, **with_standard_errors(result), "seconds": seconds, **_limits(result)}
        )
    table = from_rows([list(line.values()) for line in lines], list(lines[0]))
    return like_input(take(table, np.argsort(table["log_loss"], kind="stable")), X)


def _default_models(schema: Schema, X: Any) -> dict[str, Any]:
    are_counts = schema.is_just_text or hasattr(X, "tocsr")
    offers = (
        engine.default_comparison
        for engine in registry.engines()
        if hasattr(engine, "default_comparison")
    )
    return {name: recipe for offer in offers for name, recipe in offer(schema, are_counts).items()}


def _limits(result: Evaluation) -> dict[str, float]:
    of = result.uncertainty
    intervals = {"accuracy": of.of_accuracy(), "log_loss": of.of_log_loss()}
    return {
        f"{name}_{end}": limit
        for name, interval in intervals.items()
        for end, limit in interval._asdict().items()
    }


def with_standard_errors(result: Evaluation) -> dict[str, float]:
    assert result.splits is not None
    columns, sizes = {}, np.bincount(result.splits)
    for name in "accuracy", "log_loss":
        values = measures.by_row(name, result.proba, result.truth, result.choice, None)
        means: Floats = np.bincount(result.splits, values) / sizes
        columns[name] = float(values.mean())
        columns[f"{name}_se"] = (
            float(means.std(ddof=1) / np.sqrt(len(sizes))) if len(sizes) > 1 else np.nan
        )
    return columns
