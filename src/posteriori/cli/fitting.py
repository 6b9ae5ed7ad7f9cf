"""The commands that learn from a table."""

from pathlib import Path
from typing import Annotated, Any

import typer

import posteriori as po
from posteriori.cli import arguments
from posteriori.cli.arguments import ModelName
from posteriori.cli.data import new_target, reads_data
from posteriori.cli.flags import (
    AUTO,
    AsJson,
    Costs,
    Force,
    Groups,
    Kinds,
    NewTarget,
    Settings,
    Top,
    output_option,
    repeated,
)


@reads_data
def fit(
    data: Any,
    target: NewTarget = None,
    output: Annotated[
        Path | None, output_option("The model file. By default, named after the data.")
    ] = None,
    model: Annotated[ModelName, typer.Option(help="The kind of model.")] = AUTO,
    settings: Settings = None,
    kinds: Kinds = None,
    costs: Costs = None,
    priors: Annotated[
        str | None, typer.Option(help="uniform, or shares such as bad=0.2,good=0.8.")
    ] = None,
    tune: Annotated[
        bool, typer.Option("--tune", help="Choose its options by cross-validation.")
    ] = False,
    calibrate: Annotated[
        bool, typer.Option("--calibrate", help="Correct its probabilities by cross-validation.")
    ] = False,
    groups: Groups = None,
    force: Force = False,
) -> None:
    """Fit a model to a table and save it.

    For example: posteriori fit loans.csv --target risk --cost bad:good=5
    """
    from posteriori.analysis.quality import estimate_if_cheap
    from posteriori.cli import description, display, outputs
    from posteriori.learning import lifecycle
    from posteriori.meta import CalibratedRecipe, TunedRecipe

    settings, cv = settings or [], 5
    if model == AUTO:  # which does both by itself
        tune = calibrate = False
    if tune or calibrate:
        settings, cv = arguments.take_cv(settings)
    recipe = arguments.recipe(model, settings, kinds or [], groups)
    if tune:
        recipe = TunedRecipe(model=recipe, cv=cv, scoring="brier" if calibrate else "log_loss")
    if calibrate:
        recipe = CalibratedRecipe(model=recipe, cv=cv)
    output = output or Path(f"{data.stem}.model")
    data.refuse_to_replace(output)
    outputs.check_model(output, force)
    target = new_target(target, data)
    with display.progress():
        fitted = lifecycle.fit(
            recipe, data, target, groups=groups if "cv" in recipe.options else None
        )
    if priors or costs:
        classes = fitted.schema.classes.tolist()
        fitted = lifecycle.with_options(
            fitted,
            {
                "priors": arguments.priors(priors, classes),
                "costs": arguments.costs(costs or [], classes),
            },
        )
    with display.progress():
        quality = estimate_if_cheap(fitted, data, target, groups)
    with outputs.saving(output):
        outputs.check_model(output, force, replacement=fitted.summary)
        lifecycle.save(fitted, output)
        description.describe(fitted)
        display.estimate(quality)
        if quality:
            description.limit_of_estimate(fitted)


@reads_data
def compare(
    data: Any,
    target: NewTarget = None,
    models: Annotated[
        list[ModelName] | None,
        repeated("--model", "NAME", "As in fit. By default, all that suit."),
    ] = None,
    kinds: Kinds = None,
    folds: Annotated[
        str, typer.Option(metavar="NUMBER|time", help="How many, or time to test on later rows.")
    ] = "5",
    groups: Groups = None,
    as_json: AsJson = False,
) -> None:
    """Cross-validate several models, beside some baselines."""
    from posteriori.analysis.baselines import baselines
    from posteriori.cli import display
    from posteriori.estimators.base import estimator_of

    named = {str(name): estimator_of(arguments.recipe(name)) for name in models or ()}
    table = po.compare(
        data,
        new_target(target, data),
        named | baselines() if named else None,
        arguments.folds(folds),
        groups,
        arguments.kinds(kinds or []),
    )
    display.comparison(table, as_json)


@reads_data
def report(
    data: Any,
    target: NewTarget = None,
    output: Annotated[
        Path | None, output_option("The page. By default, named after the data.")
    ] = None,
    model: Annotated[ModelName, typer.Option(help="The kind of model.")] = AUTO,
    settings: Settings = None,
    kinds: Kinds = None,
    costs: Costs = None,
    groups: Groups = None,
    force: Force = False,
) -> None:
    """Write an HTML page: the verdict, the data, the model, and checks of its assumptions."""
    from posteriori.cli import display, outputs
    from posteriori.estimators.base import estimator_of

    output, target = output or Path(f"{data.stem}.html"), new_target(target, data)
    data.refuse_to_replace(output)
    page = outputs.document(output, force, outputs.HTML)
    estimator = estimator_of(arguments.recipe(model, settings or [], kinds or [], groups))
    if costs:
        classes = po.NaiveBayes(kinds=estimator.kinds).fit(data, target).classes_.tolist()
        estimator.set_params(costs=arguments.costs(costs, classes))
    with outputs.announcing(output, "Wrote the report"), display.progress():
        po.report(estimator, data, target, page, groups)


@reads_data
def rank(
    data: Any,
    target: NewTarget = None,
    kinds: Kinds = None,
    top: Top = 100,
    as_json: AsJson = False,
) -> None:
    """List the columns and words by how much they tell about the target."""
    from posteriori.cli import display

    display.ranking(
        po.mutual_information(data, new_target(target, data), arguments.kinds(kinds or [])),
        top,
        as_json,
    )
