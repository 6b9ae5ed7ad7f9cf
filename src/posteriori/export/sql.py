"""Prints an expression graph as one SELECT, in steps that keep each engine within its limits."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import count

import numpy as np

from posteriori.data.schema import Column, Schema
from posteriori.errors import DataError, plain
from posteriori.export.dialects import Dialect, identifier
from posteriori.export.graph import (
    LEAST_POSITIVE,
    LEAST_POWER,
    LOG_ZERO,
    Expression,
    in_order,
    post_order,
)
from posteriori.export.levels import blank_sql, code_sql
from posteriori.export.program import Program
from posteriori.export.reason_terms import reason_terms
from posteriori.export.request import SqlRequest, source_name
from posteriori.export.sql_lookups import lookups_of
from posteriori.export.sql_tables import table_sums_of
from posteriori.export.terms import Cell, Term, fill
from posteriori.export.written import reader_of

MOST_COLUMNS, MOST_STEPS, MOST_NUMBERS = 1600, 300, 500_000  # PostgreSQL has the fewest columns
MOST_PACKED_NUMBERS = 20_000_000  # in table sums and sparse look-ups, which are data and not code
_MOST_ARGUMENTS = 40  # of one sum or function; SQLite takes 127, and a depth of 1,000
_MOST_DEPTH = 12  # its parser's stack holds 100
_LEAST_WINDOW = 9  # of terms that take their turn together


class TooLargeError(DataError):
    """A query that some engine would not take."""

    def __init__(self, need: str) -> None:
        super().__init__(
            f"The query would take {need}, which is the limit. Export to ONNX, or fit a smaller "
            "model: --model nb --set max_features=200, or --model lda."
        )
        self.need = need


class _Printer:
    def __init__(self, schema: Schema, dialect: Dialect, prefix: str) -> None:
        self._schema, self._dialect = schema, dialect
        self.reader = reader_of(dialect, schema.conventions, prefix)
        self._lookups, self.table_sums = lookups_of(dialect), table_sums_of(dialect, prefix)
        self._sources: dict[tuple[str, Column], Term] = {}

    def _source(self, op: str, column: Column) -> Term:
        """A category's "code" or whether it is "empty", or a "value" as "number" and "filled"."""
        if (op, column) not in self._sources:
            self._sources[op, column] = self._read(op, column)
        return self._sources[op, column]

    def _read(self, op: str, column: Column) -> Term:
        schema, dialect = self._schema, self._dialect
        if op == "number":
            return fill("COALESCE({}, 0)", self._source("value", column))
        if op == "filled":
            return fill("CASE WHEN {} IS NULL THEN 0 ELSE 1 END", self._source("value", column))
        cell = f"t.{identifier(source_name(column))}"
        if op in ("code", "empty"):
            text = (code_sql if op == "code" else blank_sql)(dialect, cell, schema, column)
            return Term((text,), is_source=True)
        read = self.reader.days if schema.kind_of(column) == "date" else self.reader.number
        return Term((read(cell, schema.conventions.ways.get(column)),), "cell", True)

    def _double(self, template: str, *cells: Cell) -> Term:
        return fill(self._dialect.as_double.format(template), *cells)

    def many(self, op: str, cells: Sequence[Cell]) -> Cell:
        if op == "add":
            known = sum(cell for cell in cells if isinstance(cell, float))
            cells = [
                *(cell for cell in cells if isinstance(cell, Term)),
                *[float(known)] * bool(known),
            ] or [0.0]
        if len(cells) > _MOST_ARGUMENTS:
            return self.many(
                op,
                [
                    self.many(op, cells[i : i + _MOST_ARGUMENTS])
                    for i in range(0, len(cells), _MOST_ARGUMENTS)
                ],
            )
        if len(cells) == 1:
            return cells[0]
        slots = ["{}"] * len(cells)
        return fill(
            f"({' + '.join(slots)})"
            if op == "add"
            else f"{getattr(self._dialect, op)}({', '.join(slots)})",
            *cells,
        )

    def _product(self, a: Cell, b: Cell) -> Cell:
        return 0.0 if 0 in (a, b) else a if b == 1 else fill("({} * {})", a, b)

    def _elementwise(self, op: str, cells: Sequence[Cell]) -> Cell:
        a, *rest = cells
        match op:
            case "add" | "greatest" | "least":
                return self.many(op, cells)
            case "multiply":
                return self._product(a, rest[0])
            case "subtract":
                return a if rest[0] == 0 else fill("({} - {})", a, rest[0])
            case "divide":
                return fill("(CAST({} AS DOUBLE PRECISION) / {})", a, rest[0])
            case "choose":
                return self._double("CASE WHEN {} > {} THEN {} ELSE {} END", *cells)
            case "exp":
                return fill("EXP({})", self.many("greatest", [a, LEAST_POWER]))
            case "log":
                return fill(
                    "CASE WHEN {} > {} THEN LN({}) ELSE {} END", a, LEAST_POSITIVE, a, LOG_ZERO
                )
            case "flush":
                return fill("CASE WHEN ABS({}) > 1e-50 THEN {} ELSE 0 END", a, a)
            case "square":
                return fill("POWER({}, 2)", a)
        return fill({"abs": "ABS({})", "sqrt": "SQRT({})", "floor": "FLOOR({})"}[op], a)

    def cells(self, expression: Expression, args: list[list[Cell]]) -> list[Cell]:
        """One for each of the expression's numbers."""
        first = args[0] if args else []
        match expression.op:
            case "constant":
                return expression.value.tolist()
            case "number" | "filled" | "code" | "empty":
                return [self._source(expression.op, column) for column in expression.value]
            case "take":
                return [first[i] for i in expression.value]
            case "join":
                return [cell for operand in args for cell in operand]
            case "sum" | "max":
                op, size = (
                    "add" if expression.op == "sum" else "greatest",
                    len(first) // expression.width,
                )
                return [self.many(op, first[i : i + size]) for i in range(0, len(first), size)]
            case "matmul":
                return [
                    self.many(
                        "add",
                        [
                            self._product(first[i], float(column[i]))
                            for i in np.flatnonzero(abs(column) > 1e-100)
                        ],
                    )
                    for column in expression.value.T
                ]
            case "bin":
                return [self._lookups.bin(first[0], expression.value.tolist())]
            case "look_up":
                return [self._lookups.at(first[0], line) for line in expression.value.T.tolist()]
            case "look_up_among":
                return self._lookups.among(first[0], *expression.value)
            case "table_sum":
                return self.table_sums.print(first, expression.value)
        return [
            self._elementwise(expression.op, [operand[i % len(operand)] for operand in args])
            for i in range(expression.width)
        ]


def to_sql(program: Program, request: SqlRequest) -> str:
    engine, prefix, keep = request.dialect, request.step_prefix, request.keep
    printer = _Printer(program.schema, engine, prefix)
    cells: dict[Expression, list[Cell]] = {}
    expressions = in_order(*program.outputs)
    _check_size(expressions)
    for expression in expressions:
        cells[expression] = printer.cells(expression, [cells[arg] for arg in expression.args])
        for cell in cells[expression]:
            if isinstance(cell, Term) and cell.name == "v":
                cell.name = expression.name

    labels, losses = program.schema.classes.tolist(), cells[program.losses]
    least = printer.many("least", losses)
    choices = (
        part
        for loss, label in zip(losses, labels, strict=True)
        for part in (" WHEN ", fill("{} <= {}", loss, least), f" THEN {engine.literal(label)}")
    )
    answers: list[Cell] = [Term(("CASE", *choices, " END")), *cells[program.proba]]
    names = ["prediction", *(f"p_{label}" for label in labels)]
    if reasons := program.reasons:
        answers += reason_terms(
            reasons, cells, program.schema, engine, partial(printer.many, "add")
        )
        names += [f"reason_{n + 1}" for n in range(reasons.top)]
    template, guard = (
        ("CASE WHEN {} <= 0 THEN {} END", cells[program.unknown]) if program.unknown else ("{}", [])
    )
    outputs = [(name, Term((f"t.{identifier(name)}",), "key", is_source=True)) for name in keep]
    outputs += zip(names, (fill(template, *guard, answer) for answer in answers), strict=True)
    request.refuse_repeats([name for name, _ in outputs])

    steps, final = _steps([Term((term,)) for _, term in outputs])
    sources = [request.source, *(f"{prefix}{i + 1}" for i in range(len(steps)))]
    fence = f"\n  {engine.fence}" * bool(engine.fence)
    written = [*printer.reader.tables(), *printer.table_sums.tables] + [
        f"{prefix}{i + 1} AS (\n  SELECT\n    "
        + ",\n    ".join(lines or ["1 AS one"])
        + f"\n  FROM {sources[i]}{fence}\n)"
        for i, lines in enumerate(steps)
    ]
    columns = ",\n  ".join(
        f"{text} AS {identifier(name)}" for text, (name, _) in zip(final, outputs, strict=True)
    )
    note = f"-- {plain(program.caveat)}\n" * bool(program.caveat)
    return note + "WITH " + ",\n".join(written) + f"\nSELECT\n  {columns}\nFROM {sources[-1]}\n"


def _check_size(expressions: list[Expression]) -> None:
    n_numbers = n_packed = 0
    for expression in expressions:
        value = expression.value
        match expression.op:
            case "matmul" | "look_up":
                n_numbers += int(np.count_nonzero(value))
            case "look_up_among":
                n_packed += sum(array.size for array in value)
            case "table_sum":
                n_packed += value.values.size + value.shares.size + 3 * value.inputs.size
    if n_numbers > MOST_NUMBERS:
        raise TooLargeError(f"over {MOST_NUMBERS:,} numbers")
    if n_packed > MOST_PACKED_NUMBERS:
        raise TooLargeError(f"over {MOST_PACKED_NUMBERS:,} numbers in its look-up tables")


def _steps(outputs: list[Term]) -> tuple[list[list[str]], list[str]]:
    """The lines of each step, and the outputs' text. What is used twice is computed once."""
    terms = post_order(outputs, lambda term: term.args)
    uses, numbers = Counter(arg for term in terms for arg in term.args), count(1)
    names: dict[Term, str] = {}
    texts: dict[Term, str] = {}
    depths: dict[Term, int] = {}
    needs: dict[Term, set[Term]] = {}
    for term in terms:
        texts[term] = "".join(
            part if isinstance(part, str) else names.get(part) or texts.pop(part)
            for part in term.parts
        )
        needs[term] = {
            need for arg in term.args for need in ([arg] if arg in names else needs[arg])
        }
        depths[term] = 1 + max((depths[arg] for arg in term.args if arg not in names), default=0)
        is_deep = uses[term] and depths[term] >= _MOST_DEPTH
        if term.is_source or term.is_column or uses[term] > 1 or is_deep:
            names[term] = f"{term.name}_{next(numbers)}"

    # All that can go together does. If that is too wide, ever smaller runs of terms take turns.
    window = max(len(names) + 1, _LEAST_WINDOW)
    while window >= _LEAST_WINDOW:
        levels, floor = {term: 0 for term in names if term.is_source}, 1
        for i, term in enumerate(named for named in names if not named.is_source):
            floor = floor if i % window or not i else max(levels.values()) + 1
            levels[term] = max([floor, *(levels[need] + 1 for need in needs[term])])
        n_steps, last_uses = max(levels.values(), default=0) + 1, dict.fromkeys(names, 0)
        for term in (*names, *outputs):
            for need in needs[term]:
                last_uses[need] = max(last_uses[need], levels.get(term, n_steps))
        widths = (
            np.cumsum(
                np.bincount(list(levels.values()), minlength=n_steps + 1)
                - np.bincount(list(last_uses.values()), minlength=n_steps + 1)
            )
            if names
            else [0]
        )
        if n_steps > MOST_STEPS:
            raise TooLargeError(f"over {MOST_STEPS} steps")
        if max(*widths, len(outputs)) <= MOST_COLUMNS:
            steps = []
            for level in range(n_steps):
                carried = ", ".join(
                    name for term, name in names.items() if levels[term] < level < last_uses[term]
                )
                steps.append(
                    [carried] * bool(carried)
                    + [
                        f"{texts[term]} AS {name}"
                        for term, name in names.items()
                        if levels[term] == level
                    ]
                )
            return steps, [texts[term] for term in outputs]
        window //= 2
    raise TooLargeError(f"over {MOST_COLUMNS:,} columns in one step")
