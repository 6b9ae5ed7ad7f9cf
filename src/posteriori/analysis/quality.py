"""A quick estimate of how a model's options do on held-out rows.

Models are told by their names, so that the command `fit` imports only the one that it fits.
"""

import logging
from contextlib import suppress
from numbers import Integral
from typing import Any

from posteriori.data.schema import Schema
from posteriori.errors import quietly
from posteriori.learning.fitted import Fitted
from posteriori.learning.options import same
from posteriori.learning.recipe import Recipe
from posteriori.stats.sample import SAMPLE_ROWS
from posteriori.validation.cross_validator import CrossValidator
from posteriori.validation.evaluation import Evaluation
from posteriori.validation.folds import is_splitter

_CHEAP_CELLS = 2 * 10**7
_ESTIMATED_CELLS = 2 * 10**6  # of the rows from which a fit's quality is estimated
_MOST_SCORES = 2**22  # held-out rows times classes
_N_FOLDS, _ENOUGH_TESTED = 5, 1000


def rows_to_estimate_from(schema: Schema) -> int:
    """100,000, or fewer of a wide table."""
    return max(_ESTIMATED_CELLS // _width(schema), _ENOUGH_TESTED)


def _width(schema: Schema) -> int:
    return max(len(schema.nodes), 20)


def estimate_if_cheap(fitted: Fitted[Any], X: Any, y: Any, groups: Any = None) -> Evaluation | None:
    """Cross-validates a fitted model's options on its training rows, unless that takes long."""
    recipe, width = _without_sets(fitted.recipe), _width(fitted.schema)
    most_rows = SAMPLE_ROWS  # on which `AutoBayes` chooses in any case
    if recipe.name != "AutoBayes":
        n_rows = fitted.summary.n_rows
        if recipe.input_spec.unlabelled:  # each split reads them, even if the fit left them out
            n_rows = max(n_rows, fitted.facts.get("unlabelled_rows", 0))
        if n_rows * width * recipe.relative_cost > _CHEAP_CELLS:
            return None
        most_rows = rows_to_estimate_from(fitted.schema)
    logging.getLogger(__name__).info("Measuring it on held-out rows")
    with quietly(), suppress(ValueError):
        return estimate_quality(fitted.recipe, X, y, groups, most_rows)
    return None


def estimate_quality(
    recipe: Recipe,
    X: Any,
    y: Any,
    groups: Any = None,
    most_rows: int = SAMPLE_ROWS,
    label_name: str | None = None,
) -> Evaluation:
    """Cross-validates on a sample, in five folds, or in time order if the model's `cv` is.

    `AutoBayes` makes its whole choice again in each, so it gets no more folds than it takes.
    """
    validator = CrossValidator(recipe, X, y, groups, most_rows, label_name=label_name)
    folds = validator.folds("time" if _follows_time(recipe) else _N_FOLDS)
    recipe = _without_sets(recipe)
    if recipe.name == "AutoBayes":
        n_folds = -(-_N_FOLDS * _ENOUGH_TESTED // len(validator.cohort))
        if n_folds >= _N_FOLDS and isinstance(cv := recipe.options["cv"], Integral):
            # Its own folds are then as large as those of the whole fit, and fewer.
            recipe = recipe.with_options(cv=max(round(int(cv) * (1 - 1 / _N_FOLDS)), 2))
        folds = folds.select(slice(-n_folds, None))  # in time order, the last have learned most
    most_tested = max(_MOST_SCORES // len(validator.cohort.classes), _ENOUGH_TESTED)
    return validator.evaluate(recipe, folds.thinned(most_tested))


def _without_sets(recipe: Recipe) -> Recipe:
    """The recipe inside any `Conformal`, which has the same probabilities and fits sooner."""
    return recipe.wrapped if recipe.wrapped and recipe.name == "Conformal" else recipe


def _follows_time(recipe: Recipe) -> bool:
    cv = recipe.options.get("cv")
    if is_splitter(cv, "TimeSeriesSplit") or same(cv, "time"):
        return True
    return recipe.wrapped is not None and _follows_time(recipe.wrapped)
