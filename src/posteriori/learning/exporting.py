"""A fitted model as SQL or ONNX. If a part of it has neither, the error says what to fit."""

from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING

from posteriori.data.schema import Schema
from posteriori.errors import DataError, listing, notify
from posteriori.export import dialects, sql
from posteriori.export.inputs import Inputs, NotExportableError, Target
from posteriori.export.program import Program
from posteriori.inference.predictor import Predictor
from posteriori.learning.options import distinct_names

if TYPE_CHECKING:
    from onnx import ModelProto

_MOST_INPUTS = 1000  # an ONNX model of more columns without names takes them as one matrix


def to_sql(
    predictor: Predictor, dialect: str, table: str | Sequence[str], keep: Sequence[str]
) -> str:
    if dialect not in dialects.DIALECTS:
        raise ValueError(f"dialect must be one of {listing(dialects.DIALECTS)}, not {dialect!r}.")
    program, keep = _program(predictor, "SQL"), distinct_names(keep)
    try:
        query = sql.to_sql(program, dialect, table, keep)
    except sql.TooLargeError:
        program = _program(predictor, "SQL", is_lean=True)
        query = sql.to_sql(program, dialect, table, keep)
    _report(program)
    return query


def to_onnx(predictor: Predictor) -> "ModelProto":
    if not find_spec("onnx"):
        raise ValueError("This needs the package onnx. Install it with: pip install onnx")
    from posteriori.export import onnx

    schema = predictor.schema
    if not schema.nodes and not len(schema.texts):
        raise DataError("The model uses no column, so there is nothing to export.")
    is_matrix = not schema.names and len(schema.numbers) == len(schema.kinds)
    is_wide = predictor.reading.counts or len(schema.kinds) > _MOST_INPUTS
    _report(program := _program(predictor, "ONNX"))
    return onnx.to_onnx(program, is_matrix and is_wide)


def _program(predictor: Predictor, target: Target, is_lean: bool = False) -> Program:
    inputs, decision = (
        Inputs(predictor.schema, target, predictor.spans, is_lean),
        predictor.decision,
    )
    try:
        scores = predictor.likelihood.export(inputs, predictor.schema)
    except NotExportableError as error:
        raise DataError(f"{error} {_remedy(predictor.schema, target)}") from None
    return Program.of(inputs, scores, decision.log_priors, decision.costs)


def _report(program: Program) -> None:
    if program.caveat:
        notify(program.caveat)


def _remedy(schema: Schema, target: Target) -> str:
    if not schema.nodes:
        return "Turn the text into a column for each word's count, and fit on those."
    return (
        f"The best model that can is fitted by --model auto --set exportable={target.lower()}, or "
        f"in Python by AutoBayes(exportable={target.lower()!r})."
    )
