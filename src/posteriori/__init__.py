"""Classifiers built on Bayes' rule, for tables with mixed columns, blanks and odd units."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from posteriori import forking  # noqa: F401  (it must see every fork from now on)
from posteriori.errors import DataError, DataWarning, ModelFileError

if TYPE_CHECKING:
    from posteriori import plot
    from posteriori.estimators.augmented import AODE, KDB, TAN
    from posteriori.estimators.counts import BernoulliNB, ComplementNB, MultinomialNB
    from posteriori.estimators.discriminant import LDA, QDA, RDA
    from posteriori.estimators.flexible import FlexibleDA, MixtureDA
    from posteriori.estimators.graphs import BayesNet
    from posteriori.estimators.naive import CategoricalNB, GaussianNB, NaiveBayes
    from posteriori.loading import load
    from posteriori.reporting.page import report
    from posteriori.selection.analysis import box_m, stepwise
    from posteriori.selection.auto import AutoBayes
    from posteriori.selection.calibrated import Calibrated
    from posteriori.selection.evaluation import Evaluation, evaluate
    from posteriori.selection.ranking import mutual_information
    from posteriori.selection.tuned import Tuned
    from posteriori.selection.validation import compare, cross_validate, learning_curve
    from posteriori.sources.scan import scan

__version__ = "0.4.0.dev0"

__all__ = [
    "AODE",
    "KDB",
    "LDA",
    "QDA",
    "RDA",
    "TAN",
    "AutoBayes",
    "BayesNet",
    "BernoulliNB",
    "Calibrated",
    "CategoricalNB",
    "ComplementNB",
    "DataError",
    "DataWarning",
    "Evaluation",
    "FlexibleDA",
    "GaussianNB",
    "MixtureDA",
    "ModelFileError",
    "MultinomialNB",
    "NaiveBayes",
    "Tuned",
    "box_m",
    "compare",
    "cross_validate",
    "evaluate",
    "learning_curve",
    "load",
    "mutual_information",
    "plot",
    "report",
    "scan",
    "stepwise",
]

# Loaded on first use: scikit-learn and Numba take over a second, which `--help` must not pay.
_HOMES = {
    "estimators.augmented": ("AODE", "KDB", "TAN"),
    "estimators.counts": ("BernoulliNB", "ComplementNB", "MultinomialNB"),
    "estimators.discriminant": ("LDA", "QDA", "RDA"),
    "estimators.flexible": ("FlexibleDA", "MixtureDA"),
    "estimators.graphs": ("BayesNet",),
    "estimators.naive": ("CategoricalNB", "GaussianNB", "NaiveBayes"),
    "loading": ("load",),
    "reporting.page": ("report",),
    "selection.analysis": ("box_m", "stepwise"),
    "selection.auto": ("AutoBayes",),
    "selection.calibrated": ("Calibrated",),
    "selection.evaluation": ("Evaluation", "evaluate"),
    "selection.ranking": ("mutual_information",),
    "selection.tuned": ("Tuned",),
    "selection.validation": ("compare", "cross_validate", "learning_curve"),
    "sources.scan": ("scan",),
}


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module(f"{__name__}.plot")
    for module, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
