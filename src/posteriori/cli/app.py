"""The commands. Heavy imports wait inside them, so that `--help` is quick."""

import errno
import io
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import posteriori as po
from posteriori.cli import arguments
from posteriori.cli.arguments import ModelName
from posteriori.cli.data import reads_data
from posteriori.errors import plain

app = typer.Typer(
    help="Classifiers built on Bayes' rule, for tables with mixed columns and blanks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_AUTO = ModelName("auto")


def _repeated(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{text} May be repeated.")


def _output(text: str) -> Any:
    return typer.Option("--output", "-o", metavar="FILE", help=text)


ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file.")]
Target = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The labels, if not in the model's own target.")
]
NewTarget = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="The column to predict. Required for a table.")
]
Kinds = Annotated[
    list[str] | None, _repeated("--kind", "COLUMN=KIND", "numeric, category, text or ignore.")
]
Settings = Annotated[
    list[str] | None, _repeated("--set", "OPTION=VALUE", "As in Python: shrinkage=0.2.")
]
Costs = Annotated[
    list[str] | None, _repeated("--cost", "TRUE:PREDICTED=COST", "Other mistakes cost 1.")
]
Groups = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Rows with one value here stay in one fold.")
]
Instead = Annotated[Path | None, _output("Save here, and leave MODEL as it is.")]
Force = Annotated[
    bool,
    typer.Option("--force", help="Replace a file of another type, or a model that holds updates."),
]
ForceAgain = Annotated[
    bool,
    typer.Option(
        "--force", help="Take a file a second time, or replace an output that would be lost."
    ),
]
Top = Annotated[int, typer.Option(min=1, metavar="NUMBER", help="How many to list.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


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
@reads_data
def fit(
    data: Any,
    target: NewTarget = None,
    output: Annotated[
        Path | None, _output("The model file. By default, named after the data.")
    ] = None,
    model: Annotated[ModelName, typer.Option(help="The kind of model.")] = _AUTO,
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
    if model == _AUTO:  # which does both by itself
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
    target = _new_target(target, data)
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
    with _saving(output):
        outputs.check_model(output, force, replacement=fitted.summary)
        lifecycle.save(fitted, output)
        description.describe(fitted)
        display.estimate(quality)
        if quality:
            description.limit_of_estimate(fitted)


@app.command()
@reads_data
def compare(
    data: Any,
    target: NewTarget = None,
    models: Annotated[
        list[ModelName] | None,
        _repeated("--model", "NAME", "As in fit. By default, all that suit."),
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
        _new_target(target, data),
        named | baselines() if named else None,
        arguments.folds(folds),
        groups,
        arguments.kinds(kinds or []),
    )
    display.comparison(table, as_json)


@app.command()
@reads_data
def report(
    data: Any,
    target: NewTarget = None,
    output: Annotated[Path | None, _output("The page. By default, named after the data.")] = None,
    model: Annotated[ModelName, typer.Option(help="The kind of model.")] = _AUTO,
    settings: Settings = None,
    kinds: Kinds = None,
    costs: Costs = None,
    groups: Groups = None,
    force: Force = False,
) -> None:
    """Write an HTML page: the verdict, the data, the model, and checks of its assumptions."""
    from posteriori.cli import display, outputs
    from posteriori.estimators.base import estimator_of

    output, target = output or Path(f"{data.stem}.html"), _new_target(target, data)
    data.refuse_to_replace(output)
    page = outputs.document(output, force, outputs.HTML)
    estimator = estimator_of(arguments.recipe(model, settings or [], kinds or [], groups))
    if costs:
        classes = po.NaiveBayes(kinds=estimator.kinds).fit(data, target).classes_.tolist()
        estimator.set_params(costs=arguments.costs(costs, classes))
    with outputs.announcing(output, "Wrote the report"), display.progress():
        po.report(estimator, data, target, page, groups)


@app.command()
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
        po.mutual_information(data, _new_target(target, data), arguments.kinds(kinds or [])),
        top,
        as_json,
    )


@app.command()
@reads_data
def predict(
    model: ModelFile,
    data: Any,
    output: Annotated[Path | None, _output("A .csv, .tsv, .parquet or .xlsx file.")] = None,
    keep: Annotated[
        list[str] | None, _repeated("--keep", "COLUMN", "Copy it to the output.")
    ] = None,
    reasons: Annotated[
        int,
        typer.Option(
            min=0, metavar="NUMBER", help="Add each row's strongest reasons: + for, - against."
        ),
    ] = 0,
    force: Force = False,
) -> None:
    """Write each row's prediction and class probabilities."""
    from posteriori.cli import outputs
    from posteriori.files.terminal import standard_stream
    from posteriori.learning.lifecycle import load
    from posteriori.learning.predict_file import predict_file

    fitted = load(model)
    destination: Any
    if output and str(output) != "-":
        _refuse_to_replace_model(model, output)
        data.refuse_to_replace(output)
        destination = outputs.predictions(output, force, len(fitted.schema.classes))
    else:
        destination = standard_stream("output")
    predict_file(fitted, data, destination, keep or [], reasons, fitted.recipe.n_jobs)


@app.command()
@reads_data
def evaluate(model: ModelFile, data: Any, target: Target = None, as_json: AsJson = False) -> None:
    """Measure a model on rows whose labels are known."""
    from posteriori.cli import display
    from posteriori.learning.lifecycle import load
    from posteriori.validation.evaluation import evaluate_predictor

    fitted = load(model)
    target = _target(fitted.schema.target, target, data)
    result = evaluate_predictor(fitted.predictor, data, target, fitted.recipe.n_jobs)
    display.evaluation(result, as_json)


@app.command()
def show(model: ModelFile, as_json: AsJson = False) -> None:
    """Describe a model, and what it reveals of the data."""
    from posteriori.cli import description
    from posteriori.learning.lifecycle import load

    fitted = load(model)
    if as_json:
        description.describe_as_json(fitted)
    else:
        description.describe(fitted)
        description.top_words(fitted)
        description.privacy(fitted)


@app.command()
@reads_data
def update(
    model: ModelFile,
    data: Any,
    target: Target = None,
    fade: Annotated[
        float | None,
        typer.Option(
            metavar="FACTOR", help="First multiply the weight of the rows so far by this."
        ),
    ] = None,
    output: Instead = None,
    force: ForceAgain = False,
) -> None:
    """Teach a model more rows."""
    from posteriori.cli import display, outputs
    from posteriori.learning import lifecycle

    def step(before: Any) -> Any:
        if not force:
            outputs.refuse_learned(before.ledger, data)
        if fade is not None:
            before = lifecycle.fade(before, fade)
        labels = _target(before.schema.target, target, data)
        after = lifecycle.update(before, before.recipe, data, labels)
        return after, partial(display.change, "Learned", before, after)

    _change(step, model, data, output or model, force)


@app.command()
@reads_data
def forget(
    model: ModelFile,
    data: Any,
    target: Target = None,
    output: Instead = None,
    force: ForceAgain = False,
) -> None:
    """Remove rows that a model has learned."""
    from posteriori.cli import display, outputs
    from posteriori.learning import lifecycle

    def step(before: Any) -> Any:
        if not force:
            outputs.refuse_forgotten(before.ledger, data)
        labels = _target(before.schema.target, target, data)
        after = lifecycle.forget(before, before.recipe, data, labels)
        return after, partial(display.change, "Forgot", before, after)

    _change(step, model, data, output or model, force)


@app.command()
@reads_data
def adapt(
    model: ModelFile,
    data: Any,
    target: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="Recalibrate on these labels. Without it, none are read."
        ),
    ] = None,
    output: Instead = None,
    force: Force = False,
) -> None:
    """Adapt a model to a changed population, without learning its rows."""
    from posteriori.cli import display
    from posteriori.meta import adaptation

    def step(before: Any) -> Any:
        after = adaptation.adapt(before, data, target, before.recipe.n_jobs)
        return after, partial(display.priors, before, after)

    _change(step, model, data, output or model, force)


@app.command()
@reads_data
def drift(model: ModelFile, data: Any, top: Top = 100, as_json: AsJson = False) -> None:
    """List the columns by how far they have moved from the training rows. No labels are needed."""
    from posteriori.analysis.drift import drift_table
    from posteriori.cli import display
    from posteriori.learning.lifecycle import load

    fitted = load(model)
    display.drift(drift_table(fitted, data, fitted.recipe.n_jobs), top, as_json)


@app.command()
def merge(
    models: Annotated[
        list[Path], typer.Argument(metavar="MODEL...", help="Two or more model files.")
    ],
    output: Annotated[Path, _output("The merged model.")],
    force: Force = False,
) -> None:
    """Join models, as if fitted on all their rows."""
    from posteriori.cli import description, outputs
    from posteriori.files.opening import identity
    from posteriori.learning import lifecycle

    if len(set(map(identity, models))) < max(len(models), 2):
        raise ValueError("Name two or more different model files.")
    outputs.check_model(output, force, models)
    with _saving(output):
        merged = lifecycle.load(models[0])
        histories = {models[0]: merged.history}
        for path in models[1:]:
            other = lifecycle.load(path)
            histories[path] = other.history
            try:
                merged = lifecycle.merge(merged, other)
            except (TypeError, ValueError) as error:
                raise ValueError(f"{path} does not agree with {models[0]}. {error}") from error
        merged = replace(
            merged, history=outputs.history_of_merge(output, histories)
        ).require_predictor()
        outputs.check_model(output, force, models, merged.summary)
        lifecycle.save(merged, output)
        description.describe(merged)


@app.command()
def export(
    model: ModelFile,
    sql: Annotated[
        str | None,
        typer.Option(metavar="DIALECT", help="Print a query for sqlite, duckdb or postgres."),
    ] = None,
    table: Annotated[
        str, typer.Option(metavar="NAME", help="The table that the query reads.")
    ] = "data",
    schema: Annotated[str | None, typer.Option(metavar="NAME", help="That table's schema.")] = None,
    keep: Annotated[
        list[str] | None, _repeated("--keep", "COLUMN", "Carry it along in the query.")
    ] = None,
    onnx: Annotated[Path | None, typer.Option(metavar="FILE", help="Write an ONNX model.")] = None,
    bif: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a network as BIF.")
    ] = None,
    predict_only: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a smaller model file, which cannot learn."),
    ] = None,
    force: Force = False,
) -> None:
    """Write a model for a database or another program."""
    from posteriori.cli import display, outputs
    from posteriori.storage.atomic import replacing

    if [sql, onnx, bif, predict_only].count(None) != 3:
        raise ValueError(
            "Give one of --sql DIALECT, --onnx FILE, --bif FILE and --predict-only FILE."
        )
    if predict_only:
        _export_for_prediction(model, predict_only, force)
        return
    estimator, output = po.load(model), onnx or bif
    if not output:
        display.data(estimator.to_sql(sql or "", (schema, table) if schema else table, keep or []))
        return
    _refuse_to_replace_model(model, output)
    destination = outputs.document(output, force, outputs.BIF if bif else outputs.ONNX)
    if onnx:
        content = estimator.to_onnx().SerializeToString()
    elif to_bif := getattr(estimator, "to_bif", None):
        content = to_bif().encode()
    else:
        raise ValueError(
            f"BIF holds one network, and {type(estimator).__name__} is none. Fit with --model tan, "
            "kdb or bayesnet."
        )
    with outputs.announcing(output, "Wrote the model"), replacing(destination) as file:
        file.write(content)


def _export_for_prediction(model: Path, output: Path, force: bool) -> None:
    from posteriori.cli import outputs
    from posteriori.learning import lifecycle

    fitted = lifecycle.load(model)
    _refuse_to_replace_model(model, output)
    with _saving(output):
        outputs.check_model(output, force, predict_only=True)
        lifecycle.save(fitted, output, predict_only=True)


def _refuse_to_replace_model(model: Path, output: Path) -> None:
    if output.exists() and output.samefile(model):
        raise ValueError(f"{output} is the model, which would be lost. Choose another output.")


def _new_target(given: str | None, data: Any) -> str:
    if given is None and not data.is_folder:
        raise ValueError("Name the column to predict with --target.")
    return given or "label"


def _target(known: str | None, given: str | None, data: Any) -> str:
    if not (target := given or known or "label" * data.is_folder):
        raise ValueError("The model does not know its target column. Name it with --target.")
    return target


def _change(
    step: Callable[[Any], tuple[Any, Callable[[], None]]],
    path: Path,
    data: Any,
    output: Path,
    force: bool,
) -> None:
    """The step returns the changed model, and what prints the change once that is saved."""
    from posteriori.cli import outputs
    from posteriori.learning import lifecycle

    data.refuse_to_replace(output)
    outputs.check_model(output, force, [path])
    with _saving(output):
        after, print_change = step(lifecycle.load(path))
        if not after.summary.is_empty:  # one that could not predict must not replace one that can
            after.require_predictor()
        outputs.check_model(output, force, [path], after.summary)
        lifecycle.save(after, output)
        print_change()


@contextmanager
def _saving(path: Path) -> Iterator[None]:
    """Waits for other commands that write this model, and says where it went."""
    from posteriori.cli import outputs
    from posteriori.storage.atomic import locked

    with outputs.announcing(path, "Saved the model"), locked(path):
        yield


def _say(kind: str, message: object) -> None:
    print(f"{kind}: {plain(message)}", file=sys.stderr)


def _run() -> None:
    """Flushes the output here, where a failure can be reported, and not while Python exits."""
    try:
        app(prog_name="posteriori")
    finally:
        try:
            if sys.stdout:  # None if the shell has closed it
                sys.stdout.flush()
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # drops what is left
            if error.errno != errno.EPIPE:
                raise OSError(error.errno, error.strerror, "standard output") from None


def main() -> None:
    """Runs a command. A mistake in the data or the options ends in one plain message."""
    said = set()

    def notice(message: object, *_: Any, **__: Any) -> None:
        if str(message) not in said:
            said.add(str(message))
            _say("Notice", message)

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings():
        warnings.simplefilter("always", po.DataWarning)
        warnings.showwarning = notice
        try:
            _run()
        except OSError as error:
            place = f"{os.fsdecode(error.filename)}: " if error.filename else ""
            _say("Error", f"{place}{error.strerror or error}")
            sys.exit(1)
        except ValueError as error:
            _say("Error", error)
            sys.exit(1)
