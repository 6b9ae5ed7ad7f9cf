"""The flags by which `fit` and `report` are told which model to learn."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any

import typer

from posteriori.cli import arguments
from posteriori.cli.arguments import ModelName
from posteriori.cli.flags import AUTO, Costs, Groups, Kinds, Settings

if TYPE_CHECKING:
    from posteriori.learning.recipe import Recipe


@dataclass(frozen=True)
class ModelFlags:
    """Each field is a flag."""

    model: Annotated[ModelName, typer.Option(help="The kind of model.")] = AUTO
    settings: Settings = None
    kinds: Kinds = None
    costs: Costs = None
    priors: Annotated[
        str | None, typer.Option(help="uniform, or shares such as bad=0.2,good=0.8.")
    ] = None
    tune: Annotated[
        bool, typer.Option("--tune", help="Choose its options by cross-validation.")
    ] = False
    calibrate: Annotated[
        bool, typer.Option("--calibrate", help="Correct its probabilities by cross-validation.")
    ] = False
    sets: Annotated[
        float | None,
        typer.Option(metavar="LEVEL", help="Add prediction sets and typicality, such as at 0.9."),
    ] = None
    unlabelled: Annotated[
        bool, typer.Option("--unlabelled", help="Also learn from the rows with a blank target.")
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
        if self.model == AUTO:
            raise ValueError(
                "--unlabelled needs a --model: lda for numbers, nb for mixed columns, or "
                "multinomial for text."
            )
        return SemiSupervisedRecipe(model=self._classifier())

    def _classifier(self) -> "Recipe":
        from posteriori.meta import CalibratedRecipe, TunedRecipe

        settings, kinds = self.settings or [], self.kinds or []
        if self.model == AUTO or not (self.tune or self.calibrate):  # auto does both by itself
            return arguments.recipe(self.model, settings, kinds, self.groups)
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
