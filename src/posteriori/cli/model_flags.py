"""The flags by which `fit` and `report` are told which model to learn."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

from posteriori.cli import arguments
from posteriori.cli.arguments import ModelName
from posteriori.cli.flags import Groups, Kinds, Settings, repeated

if TYPE_CHECKING:
    from posteriori.learning.recipe import Recipe

_AUTO = ModelName("auto")


@dataclass(frozen=True)
class ModelFlags:
    """Each field is a flag."""

    model: Annotated[
        ModelName, typer.Option(metavar="NAME", help=f"The model to fit: {arguments.MODEL_NAMES}.")
    ] = _AUTO
    settings: Settings = None
    kinds: Kinds = None
    costs: Annotated[
        list[str] | None,
        repeated(
            "--cost",
            "TRUE:PREDICTED=COST",
            "What a mistake costs. With `--cost bad:good=5`, predicting good for a bad row costs "
            "5, and other mistakes cost 1. Each prediction is the class of least expected cost.",
        ),
    ] = None
    priors: Annotated[
        str | None,
        typer.Option(
            metavar="SHARES",
            help="The share of each class among the rows to be predicted, if not as in DATA: "
            "`uniform`, `bad=0.2,good=0.8`, or `0.2,0.8` in the order of the sorted classes.",
        ),
    ] = None
    tune: Annotated[
        bool,
        typer.Option(
            "--tune",
            help="Choose the model's options by cross-validation, for the least log-loss or, with "
            "`--calibrate`, the least Brier score. The model auto always does so.",
        ),
    ] = False
    calibrate: Annotated[
        bool,
        typer.Option(
            "--calibrate",
            help="Correct the model's probabilities by cross-validation. The model auto always "
            "does so.",
        ),
    ] = False
    sets: Annotated[
        float | None,
        typer.Option(
            metavar="LEVEL",
            help="Add prediction sets, which hold the true class in this share of the rows, such "
            "as 0.9. Predictions then have the columns `in_<class>` and `typicality`.",
        ),
    ] = None
    unlabelled: Annotated[
        bool,
        typer.Option(
            "--unlabelled",
            help="Also learn from the rows whose target is missing. It needs a `--model`.",
        ),
    ] = False
    groups: Groups = None

    def recipe(self) -> "Recipe":
        """Without the priors and costs, which cannot be read before the classes are known."""
        if self.unlabelled:
            return self._semi_supervised()
        if self.sets is None:
            return self._classifier()
        from posteriori.meta.sets import ConformalRecipe

        settings, cv = arguments.take_cv(self.settings or [])
        model = replace(self, settings=settings, sets=None).recipe()
        if "cv" in model.options:  # then it takes the same folds
            model = self._classifier()
        return ConformalRecipe(model=model, level=self.sets, cv=cv)

    def _semi_supervised(self) -> "Recipe":
        from posteriori.meta.semi_supervised import SemiSupervisedRecipe

        if self.tune or self.calibrate or self.sets is not None:
            raise ValueError("--unlabelled cannot go with --tune, --calibrate or --sets.")
        if self.model == _AUTO:
            raise ValueError(
                "--unlabelled needs a --model: lda for numbers, nb for mixed columns, or "
                "multinomial for text."
            )
        return SemiSupervisedRecipe(model=self._classifier())

    def _classifier(self) -> "Recipe":
        settings, kinds = self.settings or [], self.kinds or []
        if self.model == _AUTO or not (self.tune or self.calibrate):  # auto does both by itself
            return arguments.recipe(self.model, settings, kinds, self.groups)
        from posteriori.meta.calibrated import CalibratedRecipe
        from posteriori.meta.tuned import TunedRecipe

        settings, cv = arguments.take_cv(settings)
        recipe = arguments.recipe(self.model, settings, kinds, self.groups)
        if self.tune:
            scoring = "brier" if self.calibrate else "log_loss"
            recipe = TunedRecipe(model=recipe, cv=cv, scoring=scoring)
        return CalibratedRecipe(model=recipe, cv=cv) if self.calibrate else recipe

    @property
    def has_priors_or_costs(self) -> bool:
        return bool(self.priors or self.costs)

    def priors_and_costs(self, classes: Sequence[Any]) -> dict[str, Any]:
        """Those two options, for a model of these classes."""
        return {
            "priors": arguments.priors(self.priors, classes),
            "costs": arguments.costs(self.costs or [], classes),
        }


def takes_model_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command all those flags, and their values together as its parameter `flags`."""
    flags = inspect.signature(ModelFlags).parameters

    @wraps(command)
    def run(**given: Any) -> None:
        command(flags=ModelFlags(**{name: given.pop(name) for name in flags}), **given)

    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for declared in inspect.signature(command).parameters.values()
        for parameter in (flags.values() if declared.name == "flags" else [declared])
    ]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    return run
