"""Prints `table_sum` in SQL. The tables are data, so the engine has little to compile.

A row's bins are packed in one value, and a loop over the tables reads them from it. The cells of
all tables are numbered in one sequence, in which those of a table begin at its `start`.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from posteriori.arrays import Ints
from posteriori.export.dialects import Dialect, DuckDB, SQLite, compact_json, postgres_array
from posteriori.export.graph import UNITS_IN_ONE, UNKNOWN_BIN, WholeTables
from posteriori.export.sql_lookups import lookups_of
from posteriori.export.terms import Cell, Term, fill, listed

_RUN = 100  # the bins that one call packs; SQLite takes 127 arguments
_BLOCK = 64  # the tables whose cells DuckDB holds at a time


@dataclass
class TableSums(ABC):
    """For one query, in which names that start with `prefix` hide no table."""

    dialect: Dialect
    prefix: str
    tables: list[str] = field(default_factory=list)  # the entries of WITH that the sums refer to

    def print(self, bins: list[Cell], tables: WholeTables) -> list[Cell]:
        runs = [self._pack(bins[i : i + _RUN]).as_column("run") for i in range(0, len(bins), _RUN)]
        packed = fill(self._joined(" || ".join(["{}"] * len(runs))), *runs).as_column("bins")
        sums = self._sums(packed, tables)
        return [fill("(CAST({} AS DOUBLE PRECISION) / {})", each, UNITS_IN_ONE**2) for each in sums]

    def _pack(self, bins: list[Cell]) -> Term:
        """As one value, which `||` joins to others."""
        return listed("ARRAY[{}]", [fill("CAST({} AS INTEGER)", each) for each in bins])

    def _joined(self, runs: str) -> str:
        return runs

    @abstractmethod
    def _sums(self, bins: Term, tables: WholeTables) -> list[Term]:
        """Of weights times values, both in whole units."""

    def _bin(self, cut: str) -> str:
        """The bin that a cut reads, in a template that is filled with `bins`."""
        return f"{{bins}}[{cut}]"

    def _unknown(self) -> str:
        """What `_bin` gives for an unknown one."""
        return str(UNKNOWN_BIN)

    def _cell(self, depth: int) -> str:
        return _bits(
            f"{self._bin(f'cuts.input{d}')} BETWEEN cuts.low{d} AND cuts.high{d}"
            for d in range(depth)
        )

    def _mask(self, depth: int) -> str:
        return _bits(f"{self._bin(f'cuts.input{d}')} = {self._unknown()}" for d in range(depth))


def _bits(conditions: Iterable[str]) -> str:
    return " + ".join(f"CAST({test} AS INTEGER) * {2**d}" for d, test in enumerate(conditions))


def _cuts(tables: WholeTables) -> dict[str, Ints]:
    """The columns of a line for each table. Inputs are counted from 1."""
    n_tables, n_cells = tables.shares.shape
    columns: dict[str, Ints] = {"start": np.arange(n_tables) * n_cells}
    for name, array in ("input", tables.inputs + 1), ("low", tables.lows), ("high", tables.highs):
        columns |= {f"{name}{d}": column for d, column in enumerate(array.T)}
    return columns


def _lines(columns: dict[str, Ints]) -> list[list[int]]:
    return np.column_stack(list(columns.values())).tolist()


class _BySubquery(TableSums):
    """A subquery lists cells with weights: one of a table whose bins are known, else several."""

    def _sums(self, bins: Term, tables: WholeTables) -> list[Term]:
        element, columns = lookups_of(self.dialect).element, _cuts(tables)
        (_, n_cells, width), depth = tables.values.shape, tables.inputs.shape[1]
        cuts = f"{self.prefix}_cuts{len(self.tables) + 1}"
        self.tables.append(f"{cuts} ({', '.join(columns)}) AS MATERIALIZED ({self._read(columns)})")

        cell, mask, fence = self._cell(depth), self._mask(depth), self.dialect.fence
        weighted_cells = fill(
            f"SELECT start + {cell} AS place, {UNITS_IN_ONE} AS weight FROM {cuts} AS cuts "
            f"WHERE NOT {{has_unknown}} OR {mask} = 0 "
            "UNION ALL SELECT start + (cell | (cells.column1 & mask)), {share} "
            f"FROM (SELECT start, {cell} AS cell, {mask} AS mask FROM {cuts} AS cuts "
            f"WHERE {{has_unknown}} AND {mask} > 0 {fence}) AS averaged "
            f"CROSS JOIN (VALUES {', '.join(f'({c})' for c in range(n_cells))}) AS cells {fence}",
            bins=bins,
            has_unknown=self._has_unknown(bins).as_column("has_unknown"),
            share=element(tables.shares.ravel().tolist(), "start + cells.column1"),
        )
        sums = [
            fill("CAST(SUM(weight * {}) AS BIGINT)", element(values.tolist(), "place"))
            for values in tables.values.reshape(-1, width).T
        ]
        found = fill("(SELECT {} FROM ({}) AS weighted)", self._array(sums), weighted_cells)
        return [self._item(found.as_column("sums"), k) for k in range(width)]

    @abstractmethod
    def _read(self, columns: dict[str, Ints]) -> str:
        """A SELECT that gives these columns, in the form that `_bin` needs."""

    @abstractmethod
    def _has_unknown(self, bins: Term) -> Term: ...

    @abstractmethod
    def _array(self, sums: list[Term]) -> Term:
        """As one value, since a subquery gives no more."""

    @abstractmethod
    def _item(self, array: Term, k: int) -> Term: ...


class _SQLiteSums(_BySubquery):
    """The bins are a blob. Characters 256 to 511 take two bytes and keep order in any encoding."""

    def _pack(self, bins: list[Cell]) -> Term:
        return listed("CHAR({})", [fill("256 + {}", each) for each in bins])

    def _joined(self, runs: str) -> str:
        return f"CAST({runs} AS BLOB)"

    def _as_bin(self, number: str) -> str:
        return f"CAST(CHAR(256 + ({number})) AS BLOB)"

    def _bin(self, cut: str) -> str:
        return f"SUBSTR({{bins}}, {cut}, 2)"

    def _unknown(self) -> str:
        return self._as_bin(str(UNKNOWN_BIN))

    def _read(self, columns: dict[str, Ints]) -> str:
        items = []
        for i, name in enumerate(columns):
            item = f"value ->> {i}"
            if name.startswith("input"):
                item = f"2 * ({item}) - 1"
            items.append(self._as_bin(item) if name.startswith(("low", "high")) else item)
        return f"SELECT {', '.join(items)} FROM JSON_EACH('{compact_json(_lines(columns))}')"

    def _has_unknown(self, bins: Term) -> Term:
        return fill("INSTR({}, {}) > 0", bins, self._unknown())

    def _array(self, sums: list[Term]) -> Term:
        runs = [listed("JSON_ARRAY({})", sums[i : i + _RUN]) for i in range(0, len(sums), _RUN)]
        return listed("JSON_ARRAY({})", runs)

    def _item(self, array: Term, k: int) -> Term:
        return fill(f"({{}} ->> '$[{k // _RUN}][{k % _RUN}]')", array)


class _PostgreSQLSums(_BySubquery):
    def _read(self, columns: dict[str, Ints]) -> str:
        """The inner SELECTs hide the length, or a few rows would seem worth a slow JIT compile."""
        arrays = (f"(SELECT {postgres_array(c.tolist(), 'INTEGER')})" for c in columns.values())
        return f"SELECT * FROM UNNEST({', '.join(arrays)})"

    def _has_unknown(self, bins: Term) -> Term:
        return fill("{} = ANY ({})", UNKNOWN_BIN, bins)

    def _array(self, sums: list[Term]) -> Term:
        return listed("ARRAY[{}]", sums)

    def _item(self, array: Term, k: int) -> Term:
        return fill("{}[{}]", array, k + 1)


class _DuckDBSums(TableSums):
    """By loops over lists, since it would turn a subquery into a join of all rows and tables.

    It runs each loop for 2,048 rows at once, so the tables come in blocks to keep the lists short.
    """

    def _sums(self, bins: Term, tables: WholeTables) -> list[Term]:
        (_, n_cells, width), depth = tables.values.shape, tables.inputs.shape[1]
        cell, mask = self._cell(depth), self._mask(depth)
        located = (
            f"[STRUCT_PACK(start := cuts.start, cell := {cell}, mask := "
            f"CASE WHEN {{has_unknown}} THEN {mask} ELSE 0 END) FOR cuts IN block]"
        )
        known, averaged = (
            f"CAST({{values}}[(spot.start + {place}) * {width} + k] AS BIGINT)"
            for place in ("spot.cell", "(spot.cell | (c & spot.mask))")
        )
        added = (
            f"CASE WHEN spot.mask = 0 THEN {UNITS_IN_ONE} * {known} ELSE "
            + _sum(f"{{shares}}[spot.start + c + 1] * {averaged} FOR c IN RANGE({n_cells})")
            + " END"
        )
        totals = f"[{_sum(f'{added} FOR spot IN spots')} FOR k IN RANGE(1, {width + 1})]"
        # A loop over a list of one gives `spots` a name, so that all the classes share them.
        by_block = fill(
            f"[[{totals} FOR spots IN [{located}]][1] FOR block IN {{blocks}}]",
            bins=bins,
            has_unknown=fill("LIST_CONTAINS({}, {})", bins, UNKNOWN_BIN).as_column("has_unknown"),
            blocks=self._blocks(_cuts(tables)),
            values=self._numbers(tables.values.ravel().tolist(), "INTEGER[]").as_column("amounts"),
            shares=self._numbers(tables.shares.ravel().tolist(), "INTEGER[]").as_column("shares"),
        ).as_column("sums")
        return [fill("LIST_SUM([part[{}] FOR part IN {}])", k + 1, by_block) for k in range(width)]

    def _blocks(self, columns: dict[str, Ints]) -> Term:
        lines = _lines(columns)
        blocks = [lines[i : i + _BLOCK] for i in range(0, len(lines), _BLOCK)]
        fields = ", ".join(f"{name} := line[{i + 1}]" for i, name in enumerate(columns))
        named = f"[[STRUCT_PACK({fields}) FOR line IN block] FOR block IN numbers]"
        return self._numbers(blocks, "INTEGER[][][]", named).as_column("blocks")

    def _numbers(self, items: list[Any], sql_type: str, result: str = "numbers") -> Term:
        """Read once. As a constant, the list would be built again at each turn of a loop."""
        return fill(
            f"(SELECT {result} FROM (SELECT CAST(UNNEST(['{{}}']) AS {sql_type}) AS numbers))",
            compact_json(items),
        )


def _sum(loop: str) -> str:
    """Not in the 128 bits that DuckDB would choose."""
    return f"CAST(LIST_SUM([{loop}]) AS BIGINT)"


def table_sums_of(dialect: Dialect, prefix: str) -> TableSums:
    if isinstance(dialect, SQLite):
        return _SQLiteSums(dialect, prefix)
    return (_DuckDBSums if isinstance(dialect, DuckDB) else _PostgreSQLSums)(dialect, prefix)
