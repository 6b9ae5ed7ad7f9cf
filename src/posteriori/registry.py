"""Where each family of models lives, and the types that a model file may name.

This is the only place that lists the families. It imports none of them until one is asked for, so
the command line starts at once.
"""

from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

Stored = TypeVar("Stored", bound=type)


class Family(NamedTuple):
    """A model `X` is the class `XRecipe` in `engine`, and the class `X` in `estimators`.

    The engine may also have `CANDIDATES` for `AutoBayes`, and `default_comparison` for `compare`.
    """

    engine: str
    estimators: str
    models: Mapping[str, str | None]  # each one's name for `--model`, if it has one


FAMILIES = [
    Family("posteriori.meta.auto", "posteriori.estimators.meta", {"AutoBayes": "auto"}),
    Family("posteriori.meta.tuned", "posteriori.estimators.meta", {"Tuned": None}),
    Family("posteriori.meta.calibrated", "posteriori.estimators.meta", {"Calibrated": None}),
    Family("posteriori.meta.sets", "posteriori.estimators.conformal", {"Conformal": None}),
    Family(
        "posteriori.meta.semi_supervised",
        "posteriori.estimators.semi_supervised",
        {"SemiSupervised": None},
    ),
    Family(
        "posteriori.families.boosted",
        "posteriori.estimators.boosted",
        {"BoostedBayes": "boosted"},
    ),
    Family(
        "posteriori.families.scorecard",
        "posteriori.estimators.scorecard",
        {"Scorecard": "scorecard"},
    ),
    Family(
        "posteriori.families.naive",
        "posteriori.estimators.naive",
        {
            "NaiveBayes": "nb",
            "GaussianNB": "gaussian",
            "CategoricalNB": "categorical",
            "MultinomialNB": "multinomial",
            "BernoulliNB": "bernoulli",
            "ComplementNB": "complement",
        },
    ),
    Family(
        "posteriori.families.discriminant",
        "posteriori.estimators.discriminant",
        {
            "LDA": "lda",
            "QDA": "qda",
            "RDA": "rda",
            "FlexibleDA": "flexible",
            "MixtureDA": "mixture",
        },
    ),
    Family(
        "posteriori.families.networks",
        "posteriori.estimators.networks",
        {"TAN": "tan", "AODE": "aode", "KDB": "kdb", "BayesNet": "bayesnet"},
    ),
]


def models() -> dict[str, Family]:
    """The family of each model."""
    return {model: family for family in FAMILIES for model in family.models}


def command_names() -> dict[str, str]:
    """The model that each value of `--model` stands for."""
    return {name: model for family in FAMILIES for model, name in family.models.items() if name}


def engines() -> Iterator[ModuleType]:
    return (import_module(family.engine) for family in FAMILIES)


def recipe_type(model: str) -> Any:
    return getattr(import_module(_family_of(model).engine), f"{model}Recipe")


def estimator_type(model: str) -> Any:
    return getattr(import_module(_family_of(model).estimators), model)


def _family_of(model: str) -> Family:
    if model not in (families := models()):
        raise ValueError(f"there is no model {model!r}")
    return families[model]


# Loading a file builds these types and the families' recipes, and nothing else.
STORED_TYPES: dict[str, type] = {}
STORED_NAMES: dict[type, str] = {}


def stored(name: str) -> Callable[[Stored], Stored]:
    """Lets model files hold a dataclass. This name and its fields' are part of the format."""

    def register(dataclass: Stored) -> Stored:
        STORED_TYPES[name], STORED_NAMES[dataclass] = dataclass, name
        return dataclass

    return register


def stored_type(name: str) -> type:
    for _ in () if name in STORED_TYPES else engines():  # importing a family registers its types
        if name in STORED_TYPES:
            break
    return STORED_TYPES[name]
