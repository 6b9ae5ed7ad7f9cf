"""The commands. Heavy imports wait inside them, so that `--help` is quick."""

import os
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

import posteriori as po
from posteriori.cli import arguments
from posteriori.cli.arguments import ModelName

app = typer.Typer(
    help="Classifiers built on Bayes' rule, for tables with mixed columns and blanks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file.")]
Data = Annotated[Path, typer.Argument(metavar="DATA", help="A CSV file, or - for standard input.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def _repeated(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{text} May be repeated.")


def _version(asked: bool) -> None:
    if asked:
        print(f"posteriori {po.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def fit(
    data: Data,
    target: Annotated[str, typer.Option(metavar="COLUMN", help="The column to predict.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The model file. [default: DATA.model]")
    ] = None,
    model: Annotated[ModelName, typer.Option(help="The kind of model.")] = ModelName.nb,
    settings: Annotated[
        list[str] | None, _repeated("--set", "OPTION=VALUE", "An option of the model.")
    ] = None,
    kinds: Annotated[
        list[str] | None, _repeated("--kind", "COLUMN=KIND", "numeric, category, text or ignore.")
    ] = None,
    costs: Annotated[
        list[str] | None, _repeated("--cost", "TRUE:PREDICTED=COST", "Other mistakes cost 1.")
    ] = None,
    priors: Annotated[
        str | None, typer.Option(help="uniform, or shares such as bad=0.2,good=0.8.")
    ] = None,
) -> None:
    """Fit a model to a table and save it."""
    from posteriori.cli import display
    from posteriori.sources.csv import read_csv

    estimator = model.create(settings or [], kinds or [])
    output = output or Path(f"{'posteriori' if str(data) == '-' else data.stem}.model")
    _protect(output, data)
    given = estimator.kinds or {}
    words = [target, *(name for name in given if given[name] != "numeric")]
    estimator.fit(read_csv(data, words, given), target)
    if priors or costs:
        classes = estimator.classes_.tolist()
        estimator = estimator.with_params(
            priors=arguments.priors(priors, classes), costs=arguments.costs(costs or [], classes)
        )
    estimator.save(output)
    display.describe(estimator)
    print(display.plain(f"Saved the model to {output}."))


def _protect(output: Path | None, *inputs: Path) -> None:
    if output and output.exists() and any(i.exists() and output.samefile(i) for i in inputs):
        raise ValueError(f"{output} is also an input, which would be lost. Choose another output.")


def _read_for(model: Any, data: Path, *more: str) -> Any:
    from posteriori.sources.csv import read_csv

    numbers = [name for name, kind in model.kinds_.items() if kind == "numeric"]
    numbers += [
        name for name, own in model.categories_.items() if not any(isinstance(v, str) for v in own)
    ]
    return read_csv(data, [*(model.kinds_.keys() - numbers), *more], numbers)


@app.command()
def predict(
    model: ModelFile,
    data: Data,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A file, in place of standard output.")
    ] = None,
) -> None:
    """Write each row's prediction and class probabilities as CSV."""
    import polars as pl

    from posteriori.storage.atomic import replacing

    estimator = po.load(model)
    _protect(output, model, data)
    table = _read_for(estimator, data)
    names = [f"p_{label}" for label in estimator.classes_.tolist()]
    result = pl.DataFrame(estimator.predict_proba(table), names, orient="row")
    result.insert_column(0, pl.Series("prediction", estimator.predict(table).tolist()))
    if output is None:
        result.write_csv(sys.stdout.buffer)
    else:
        with replacing(output) as file:
            result.write_csv(file)


@app.command()
def evaluate(
    model: ModelFile,
    data: Data,
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The labels. [default: the model's target]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure a model on rows whose labels are known."""
    from posteriori.cli import display

    estimator = po.load(model)
    target = target or estimator.target_
    if target is None:
        raise ValueError("The model does not know its target column. Name it with --target.")
    display.evaluation(po.evaluate(estimator, _read_for(estimator, data, target), target), as_json)


@app.command()
def show(model: ModelFile, as_json: AsJson = False) -> None:
    """Describe a model, and say what its file holds of the training data."""
    from posteriori.cli import display

    estimator = po.load(model)
    display.describe(estimator, as_json)
    if not as_json:
        display.privacy(estimator)


def _say(kind: str, message: object) -> None:
    from posteriori.cli.display import plain

    print(f"{kind}: {plain(message)}", file=sys.stderr)


def main() -> None:
    """Runs a command. A mistake in the data or the options ends in one plain message."""
    with warnings.catch_warnings():
        warnings.simplefilter("default", po.DataWarning)
        warnings.showwarning = lambda message, *_, **__: _say("Notice", message)
        try:
            app(prog_name="posteriori")
        except OSError as error:
            place = f"{os.fsdecode(error.filename)}: " if error.filename else ""
            _say("Error", f"{place}{error.strerror or error}")
            sys.exit(1)
        except ValueError as error:
            _say("Error", error)
            sys.exit(1)
