"""The argument and options by which every command is told its data."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

import posteriori as po

_DATA = Annotated[
    list[str],
    typer.Argument(
        metavar="DATA...",
        help="Tables in files, a glob, a folder of documents, or - for standard input.",
    ),
]


def _option(kind: Any, flag: str, metavar: str, text: str) -> Any:
    return Annotated[kind | None, typer.Option(flag, metavar=metavar, help=text)]


_OPTIONS = {
    "sheet": _option(str, "--sheet", "NAME", "The sheet of a workbook."),
    "encoding": _option(str, "--encoding", "NAME", "If not UTF-8 or UTF-16."),
    "separator": _option(str, "--separator", "SIGN", "If not , ; | tabs or spaces."),
    "header": _option(int, "--header", "NUMBER", "The line of the column names, or 0 for none."),
    "decimal": _option(str, "--decimal", ".|,", "The decimal mark."),
    "date_order": _option(str, "--date-order", "dmy|mdy", "How to read 01/02/2024."),
    "blanks": _option(list[str], "--blank", "WORD", "A word that means a blank. May be repeated."),
    "transposed": Annotated[
        bool | None, typer.Option("--transposed", help="Rows are genes, and columns are samples.")
    ],
    "labels": _option(str, "--labels", "FILE", "With --transposed: a line for each sample."),
}


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the options of `scan`, and the scan itself as its parameter `data`."""

    @wraps(command)
    def run(data: list[str], **given: Any) -> None:
        from posteriori.sources.smallness import kernels_for

        options = {name: given.pop(name) for name in _OPTIONS}
        scan = po.scan(data, **{n: v for n, v in options.items() if v is not None})
        with kernels_for(scan):
            command(data=scan, **given)

    declared = inspect.signature(command).parameters.values()
    parameters = [p.replace(annotation=_DATA) if p.name == "data" else p for p in declared] + [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in _OPTIONS.items()
    ]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def new_target(given: str | None, data: Any) -> str:
    if given is None and not data.is_folder:
        raise ValueError("Name the column to predict with --target.")
    return given or "label"


def known_target(known: str | None, given: str | None, data: Any) -> str:
    if not (target := given or known or "label" * data.is_folder):
        raise ValueError("The model does not know its target column. Name it with --target.")
    return target
