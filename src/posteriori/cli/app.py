"""The program: its list of commands, and how it reports notices and errors."""

import atexit
import errno
import gc
import io
import os
import sys
import warnings
from typing import Annotated, Any

import typer

import posteriori as po
from posteriori.cli import changing, checking, compiling, exporting, fitting, predicting, showing
from posteriori.errors import plain

app = typer.Typer(
    help="""Classifiers built on Bayes' rule, for tables with mixed columns and missing values.

    Start with `fit`, which saves a model, and then use that with `evaluate` and `predict`. Each
    command explains itself, as in `posteriori fit --help`.
    """,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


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


for _command in (
    fitting.fit,
    predicting.predict,
    checking.evaluate,
    showing.show,
    fitting.report,
    fitting.compare,
    fitting.rank,
    checking.permute,
    checking.drift,
    changing.update,
    changing.forget,
    changing.adapt,
    changing.merge,
    exporting.export,
):
    app.command()(_command)
app.command("compile")(compiling.compile_loops)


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
    # Imports make many lasting objects, and searching them for garbage slows a short run.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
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
