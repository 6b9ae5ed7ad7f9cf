"""From an estimator to the engine's `Recipe` and `Fitted`, and back."""

import copy
from typing import TYPE_CHECKING, Any

from sklearn.base import BaseEstimator, clone

from posteriori import registry
from posteriori.learning.fitted import Fitted, L
from posteriori.learning.recipe import Recipe
from posteriori.storage.splitters import NamedSplitter

if TYPE_CHECKING:
    from posteriori.estimators.base import BayesClassifier


def recipe_of(model: "BayesClassifier[Any]") -> Recipe:
    """A checked copy of the estimator's options as they are now."""
    options = {}
    for name in model._recipe_type.declared_options():
        value = vars(model)[name] if name in vars(model) else getattr(model, name)
        if hasattr(value, "__next__"):  # an iterator can be read only once
            setattr(model, name, value := list(value))
        options[name] = for_engine(value)
    return model._recipe_type(**options, defaults=model._defaults())


def fitted_of(model: "BayesClassifier[L]") -> Fitted[L]:
    """What the estimator has learned so far. Later updates leave this value as it is."""
    if not hasattr(type(model), "_fitted"):
        raise TypeError(f"This takes one of posteriori's models, not a {type(model).__name__}.")
    return model._fitted


def estimator_of(model: Recipe | Fitted[Any], like: Any = None) -> Any:
    """An estimator with these options, fitted if the model is.

    It has the class, and the settings of `set_output`, of the one that it is to be `like`.
    """
    recipe = model.recipe if isinstance(model, Fitted) else model
    if getattr(like, "_recipe_type", None) is not type(recipe):
        like = None
    options = {
        name: for_user(value, getattr(like, name, None)) for name, value in recipe.options.items()
    }
    if like is None:
        estimator = registry.estimator_type(recipe.name)(**options)
    else:
        vars(estimator := clone(like)).update(options)
    if isinstance(model, Fitted):
        estimator._state = model
    return estimator


def for_user(value: Any, like: Any = None) -> Any:
    """A copy with estimators for recipes, and scikit-learn's splitters for named ones."""
    if isinstance(value, Recipe):
        return estimator_of(value, like)
    if type(value) is dict:
        return {key: for_user(entry) for key, entry in value.items()}
    if type(value) is list:
        return [for_user(entry) for entry in value]
    return value.restore() if isinstance(value, NamedSplitter) else copy.deepcopy(value)


def for_engine(option: Any) -> Any:
    """A copy of an option's value, with a recipe for an estimator."""
    if option is None or isinstance(option, str | int | float):
        return option
    is_estimator = isinstance(option, BaseEstimator) and hasattr(option, "_recipe_type")
    return recipe_of(option) if is_estimator else copy.deepcopy(option)
