"""The reasons of an expression graph, as terms of its query."""

from collections.abc import Callable, Mapping, Sequence

from posteriori.data.reason_texts import BLANK, AmountFormat
from posteriori.data.schema import Schema
from posteriori.export.dialects import Dialect, number_literal
from posteriori.export.graph import Expression
from posteriori.export.program import ReasonPart, ReasonProgram
from posteriori.export.sql_reasons import ReasonPrinter, grouped_by_text, reason_printer_of
from posteriori.export.terms import Cell, Term, fill

_MARK = "\0"  # which no text of a query may hold


class _Placeholders:
    """Lets terms stand in plain SQL text. Each becomes a column of an earlier step."""

    def __init__(self) -> None:
        self._terms: list[Term] = []

    def of(self, cell: Cell, name: str) -> str:
        if not isinstance(cell, Term):
            return f"({number_literal(cell)})"
        self._terms.append(cell.as_column(name if cell.name == "v" else cell.name))
        return f"{_MARK}{len(self._terms) - 1}{_MARK}"

    def term(self, text: str) -> Term:
        pieces = enumerate(text.split(_MARK))
        return Term(tuple(self._terms[int(piece)] if i % 2 else piece for i, piece in pieces))


def reason_terms(
    reasons: ReasonProgram,
    cells: Mapping[Expression, list[Cell]],
    schema: Schema,
    dialect: Dialect,
    add: Callable[[Sequence[Cell]], Cell],
) -> list[Term]:
    """One for each of `reason_1` and so on, from the cells of the program's expressions."""
    printer, form, held = reason_printer_of(dialect), AmountFormat(), _Placeholders()
    millionths = {}
    for first, group in grouped_by_text(list(reasons.parts), reasons.wording).items():
        amount = held.of(add([cells[reasons.parts[i].amount][0] for i in group]), "amount")
        millionths[first] = held.of(held.term(printer.in_millionths(amount, form)), "millionths")

    def plain(position: int) -> str:
        part = reasons.parts[position]
        value = _value_text(printer, schema, part, cells, held)
        return printer.plain_text(
            part.name, value, printer.millionths_text(millionths[position], form)
        )

    candidates = printer.candidates(millionths, reasons.wording, plain)
    strongest = held.of(held.term(printer.strongest(candidates, reasons.top)), "reasons")
    return [held.term(printer.nth(strongest, n + 1)) for n in range(reasons.top)]


def _value_text(
    printer: ReasonPrinter,
    schema: Schema,
    part: ReasonPart,
    cells: Mapping[Expression, list[Cell]],
    held: _Placeholders,
) -> str | None:
    if part.cell is None:
        return f"'{BLANK}'" if schema.has_column(part.name) else None
    value, flag = cells[part.cell]
    if part.name in schema.level_codes:
        levels = list(schema.level_codes[part.name])
        return printer.level_text(held.of(value, "level"), held.of(flag, "blank"), levels)
    number = held.of(fill("CASE WHEN {} > 0 THEN {} END", flag, value), "shown")
    is_date = schema.kind_of(part.name) == "date"
    return printer.time_text(number) if is_date else printer.number_text(number)
