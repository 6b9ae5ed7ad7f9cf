"""Prints an expression graph as one SELECT, in steps that keep each engine within its limits."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np

from posteriori.data.schema import Column, Schema
from posteriori.errors import DataError, listing, plain
from posteriori.export.dialects import DIALECTS, Dialect, identifier, number_literal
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
from posteriori.export.written import reader_of

MOST_COLUMNS, MOST_STEPS, MOST_NUMBERS = 1600, 300, 500_000  # PostgreSQL has the fewest columns
_MOST_ARGUMENTS = 40  # of one sum or function; SQLite takes 127, and a depth of 1,000
_MOST_DEPTH = 12  # its parser's stack holds 100


class TooLargeError(DataError):
    """A query that some engine would not take."""


@dataclass(eq=False)
class _Term:
    """One number for each row: pieces of text, with other terms between them."""

    parts: tuple["str | _Term", ...]
    name: str = "v"
    is_source: bool = False  # it reads the user's table

    @property
    def args(self) -> list["_Term"]:
        return [part for part in self.parts if isinstance(part, _Term)]


Cell = _Term | float


def _term(template: str, *cells: Cell) -> _Term:
    parts: list[str | _Term] = []
    for text, cell in zip(template.split("{}"), [*cells, ""], strict=True):
        parts += [text, cell if isinstance(cell, str | _Term) else number_literal(cell)]
    return _Term(tuple(parts))


class _Printer:
    def __init__(self, schema: Schema, dialect: Dialect, prefix: str) -> None:
        self._schema, self._dialect = schema, dialect
        self.reader = reader_of(dialect, schema.conventions, prefix)
        self._sources: dict[tuple[str, Column], _Term] = {}

    def _source(self, op: str, column: Column) -> _Term:
        """A category's "code" or whether it is "empty", or a "value" as "number" and "filled"."""
        if (op, column) not in self._sources:
            self._sources[op, column] = self._read(op, column)
        return self._sources[op, column]

    def _read(self, op: str, column: Column) -> _Term:
        schema, dialect = self._schema, self._dialect
        if op == "number":
            return _term("COALESCE({}, 0)", self._source("value", column))
        if op == "filled":
            return _term("CASE WHEN {} IS NULL THEN 0 ELSE 1 END", self._source("value", column))
        cell = f"t.{identifier(column if isinstance(column, str) else f'x{column}')}"
        if op in ("code", "empty"):
            text = (code_sql if op == "code" else blank_sql)(dialect, cell, schema, column)
            return _Term((text,), is_source=True)
        read = self.reader.days if schema.kind_of(column) == "date" else self.reader.number
        return _Term((read(cell, schema.conventions.ways.get(column)),), "cell", True)

    def _double(self, template: str, *cells: Cell) -> _Term:
        return _term(self._dialect.as_double.format(template), *cells)

    def many(self, op: str, cells: Sequence[Cell]) -> Cell:
        if op == "add":
            known = sum(cell for cell in cells if isinstance(cell, float))
            cells = [
                *(cell for cell in cells if isinstance(cell, _Term)),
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
        return _term(
            f"({' + '.join(slots)})"
            if op == "add"
            else f"{getattr(self._dialect, op)}({', '.join(slots)})",
            *cells,
        )

    def _product(self, a: Cell, b: Cell) -> Cell:
        return 0.0 if 0 in (a, b) else a if b == 1 else _term("({} * {})", a, b)

    def _elementwise(self, op: str, cells: Sequence[Cell]) -> Cell:
        a, *rest = cells
        match op:
            case "add" | "greatest" | "least":
                return self.many(op, cells)
            case "multiply":
                return self._product(a, rest[0])
            case "subtract":
                return a if rest[0] == 0 else _term("({} - {})", a, rest[0])
            case "divide":
                return _term("({} / {})", a, rest[0])
            case "choose":
                return self._double("CASE WHEN {} > {} THEN {} ELSE {} END", *cells)
            case "exp":
                return _term("EXP({})", self.many("greatest", [a, LEAST_POWER]))
            case "log":
                return _term(
                    "CASE WHEN {} > {} THEN LN({}) ELSE {} END", a, LEAST_POSITIVE, a, LOG_ZERO
                )
            case "flush":
                return _term("CASE WHEN ABS({}) > 1e-50 THEN {} ELSE 0 END", a, a)
        return _term({"square": "POWER({}, 2)", "abs": "ABS({})", "sqrt": "SQRT({})"}[op], a)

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
                cases = "".join(
                    f" WHEN {{}} < {self._dialect.exact(edge)} THEN {i}"
                    for i, edge in enumerate(expression.value)
                )
                return [
                    _term(
                        f"CASE{cases} ELSE {len(expression.value)} END",
                        *first * len(expression.value),
                    )
                    if cases
                    else 0.0
                ]
            case "look_up":
                return [self._looked_up(first[0], column) for column in expression.value.T.tolist()]
        return [
            self._elementwise(expression.op, [operand[i % len(operand)] for operand in args])
            for i in range(expression.width)
        ]

    def _looked_up(self, index: Cell, values: list[float]) -> Cell:
        cases = "".join(
            f" WHEN {i} THEN {number_literal(value)}"
            for i, value in enumerate(values)
            if value != values[-1]
        )
        return (
            self._double(f"CASE {{}}{cases} ELSE {number_literal(values[-1])} END", index)
            if cases
            else values[-1]
        )


def to_sql(program: Program, dialect: str, table: str | Sequence[str], keep: Sequence[str]) -> str:
    engine = DIALECTS[dialect]
    parts = [table] if isinstance(table, str) else list(table)
    prefix = "stage" if parts[-1].lower().startswith("step") else "step"  # which must not hide it
    printer = _Printer(program.schema, engine, prefix)
    cells: dict[Expression, list[Cell]] = {}
    expressions = in_order(program.proba, program.losses, *filter(None, [program.unknown]))
    if (
        sum(
            np.count_nonzero(expression.value)
            for expression in expressions
            if expression.op in ("matmul", "look_up")
        )
        > MOST_NUMBERS
    ):
        raise _too_large(f"over {MOST_NUMBERS:,} numbers")
    for expression in expressions:
        cells[expression] = printer.cells(expression, [cells[arg] for arg in expression.args])
        for cell in cells[expression]:
            if isinstance(cell, _Term) and cell.name == "v":
                cell.name = expression.name

    labels, losses = program.schema.classes.tolist(), cells[program.losses]
    least = printer.many("least", losses)
    choices = (
        part
        for loss, label in zip(losses, labels, strict=True)
        for part in (" WHEN ", _term("{} <= {}", loss, least), f" THEN {engine.literal(label)}")
    )
    answers: list[Cell] = [_Term(("CASE", *choices, " END")), *cells[program.proba]]
    template, guard = (
        ("CASE WHEN {} <= 0 THEN {} END", cells[program.unknown]) if program.unknown else ("{}", [])
    )
    outputs = [(name, _Term((f"t.{identifier(name)}",), "key", is_source=True)) for name in keep]
    outputs += zip(
        ["prediction", *(f"p_{label}" for label in labels)],
        (_term(template, *guard, answer) for answer in answers),
        strict=True,
    )
    spelled = Counter(name.encode()[: 63 if dialect == "postgres" else None] for name, _ in outputs)
    if twice := [name.decode(errors="ignore") for name, n in spelled.items() if n > 1]:
        raise DataError(
            f"The query would have two columns named {listing(twice)}. Rename a class, or keep "
            "another column."
        )

    steps, final = _steps([_Term((term,)) for _, term in outputs])
    sources = [
        ".".join(map(identifier, parts)) + " AS t",
        *(f"{prefix}{i + 1}" for i in range(len(steps))),
    ]
    fence = f"\n  {engine.fence}" * bool(engine.fence)
    written = printer.reader.tables() + [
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


def _steps(outputs: list[_Term]) -> tuple[list[list[str]], list[str]]:
    """The lines of each step, and the outputs' text. What is used twice is computed once."""
    terms = post_order(outputs, lambda term: term.args)
    uses, numbers = Counter(arg for term in terms for arg in term.args), count(1)
    names: dict[_Term, str] = {}
    texts: dict[_Term, str] = {}
    depths: dict[_Term, int] = {}
    needs: dict[_Term, set[_Term]] = {}
    for term in terms:
        texts[term] = "".join(
            part if isinstance(part, str) else names.get(part) or texts.pop(part)
            for part in term.parts
        )
        needs[term] = {
            need for arg in term.args for need in ([arg] if arg in names else needs[arg])
        }
        depths[term] = 1 + max((depths[arg] for arg in term.args if arg not in names), default=0)
        if term.is_source or uses[term] > 1 or (uses[term] and depths[term] >= _MOST_DEPTH):
            names[term] = f"{term.name}_{next(numbers)}"

    # All that can go together does. If that is too wide, ever smaller runs of terms take turns.
    window = len(names) + 1
    while window > 8:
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
            raise _too_large(f"over {MOST_STEPS} steps")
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
    raise _too_large(f"over {MOST_COLUMNS:,} columns in one step")


def _too_large(need: str) -> TooLargeError:
    return TooLargeError(
        f"The query would take {need}, which is the limit. Export to ONNX, or fit a smaller model: "
        "--model nb --set max_features=200, or --model lda."
    )
