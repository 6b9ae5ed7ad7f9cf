"""Bins and look-ups in SQL. A short one is a CASE, and a long one reads an array."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from posteriori.arrays import Array, Floats, Ints
from posteriori.export.dialects import (
    MOST_CASES,
    Dialect,
    DuckDB,
    SQLite,
    compact_json,
    number_literal,
    postgres_array,
)
from posteriori.export.terms import Cell, Term, fill

_BYTES = 8  # of a BIGINT
_RUN = 16  # a search first finds a run of this many bins, and then the bin
_BUCKETS = 1009  # a prime, so that the keys of pairs spread evenly


@dataclass
class Lookups(ABC):
    dialect: Dialect

    def bin(self, x: Cell, edges: list[float]) -> Cell:
        """How many of the edges it has reached."""
        if len(edges) > MOST_CASES:
            return self._search(x, edges)
        limits = [self.dialect.exact(edge) for edge in edges]
        return _first_below(x, limits, range(len(edges) + 1))

    def at(self, index: Cell, values: list[float]) -> Cell:
        """The value at this index, or the last for -1."""
        last = values[-1]
        cases = [f" WHEN {i} THEN {number_literal(v)}" for i, v in enumerate(values) if v != last]
        if not cases:
            return last
        if len(cases) > MOST_CASES:
            numbers = [int(v) if v % 1 == 0 and abs(v) < 1e15 else v for v in [last, *values]]
            return self.element(numbers, fill("CAST({} AS INTEGER) + 1", index))
        choice = f"CASE {{}}{''.join(cases)} ELSE {number_literal(last)} END"
        return fill(self.dialect.as_double.format(choice), index)

    def among(self, key: Cell, keys: Ints, values: Array, default: Floats) -> list[Cell]:
        """One search finds eight of the values, as the bytes of one integer."""
        words = np.zeros((len(keys), -(-len(default) // _BYTES)), "<i8")
        words.view(np.uint8)[:, : len(default)] = values
        whole = fill("CAST({} AS BIGINT)", key).as_column("sought")
        found = [self._find(whole, keys, column).as_column("bytes") for column in words.T]
        byte = self.dialect.as_double.format("COALESCE(({} >> {}) & 255, {})")
        return [
            fill(byte, found[i // _BYTES], i % _BYTES * 8, otherwise)
            for i, otherwise in enumerate(default.tolist())
        ]

    @abstractmethod
    def element(self, numbers: Sequence[float], position: Term | str) -> Term:
        """The number at this integer, counted from 0, as a double. It takes no search."""

    @abstractmethod
    def _search(self, x: Cell, edges: list[float]) -> Cell:
        """As `bin`, for many edges."""

    @abstractmethod
    def _find(self, key: Term, keys: Ints, words: Ints) -> Term:
        """The word that goes with the key, or NULL."""


def _first_below(x: Cell, limits: Sequence[str], results: Sequence[Cell]) -> Cell:
    """The result for the first limit that lies above x, or else the last result."""
    if not limits:
        return float(results[0]) if isinstance(results[0], int) else results[0]
    cases = "".join(f" WHEN {{x}} < {limit} THEN {{}}" for limit in limits)
    return fill(f"CASE{cases} ELSE {{}} END", *results, x=x)


@dataclass
class _SQLiteLookups(Lookups):
    """It has no arrays, but it cuts a blob at once, where it would count through text."""

    dialect: SQLite

    def element(self, numbers: Sequence[float], position: Term | str) -> Term:
        texts = list(map(str, numbers))
        width = max(map(len, texts))
        return fill(
            "CAST(SUBSTR(CAST('{text}' AS BLOB), ({position}) * {size} + 1, {size}) AS REAL)",
            text="".join(text.rjust(width) for text in texts),
            position=position,
            size=f"({width} * LENGTH(CAST('0' AS BLOB)))",  # a database may be in UTF-16
        )

    def _search(self, x: Cell, edges: list[float]) -> Cell:
        # The planner compares each constant with all before it, unless it is within a function.
        limits = [f"IFNULL({self.dialect.exact(edge)}, 0)" for edge in edges]
        bins = range(len(edges) + 1)
        runs = [_first_below(x, limits[i : i + _RUN - 1], bins[i : i + _RUN]) for i in bins[::_RUN]]
        return _first_below(x, limits[_RUN - 1 :: _RUN], runs)

    def _find(self, key: Term, keys: Ints, words: Ints) -> Term:
        pairs = list(zip(keys.tolist(), words.tolist(), strict=True))
        return fill(self.dialect.indexed(pairs, "{}"), key)


class _DuckDBLookups(Lookups):
    def element(self, numbers: Sequence[float], position: Term | str) -> Term:
        return fill("{}[{} + 1]", _list(numbers, "DOUBLE[]"), position)

    def _search(self, x: Cell, edges: list[float]) -> Cell:
        count = "LEN([1 FOR edge IN {} IF edge <= {}])"
        runs = [edges[i : i + _RUN - 1] for i in range(0, len(edges) + 1, _RUN)]
        run = fill(count, _list(edges[_RUN - 1 :: _RUN], "DOUBLE[]"), x)
        within = fill(count, fill("{}[{} + 1]", _list(runs, "DOUBLE[][]"), run), x)
        return fill("({} * {} + {})", run, _RUN, within)

    def _find(self, key: Term, keys: Ints, words: Ints) -> Term:
        """It scans one bucket of keys. A join would be as quick, but might reorder the rows."""
        n_buckets = min(_BUCKETS, len(keys))
        buckets = abs(keys) % n_buckets
        members = np.split(np.argsort(buckets), np.cumsum(np.bincount(buckets))[:-1])
        return fill(
            "{words}[{bucket}][LIST_POSITION({keys}[{bucket}], {key})]",
            words=_list([words[each].tolist() for each in members], "BIGINT[][]"),
            keys=_list([keys[each].tolist() for each in members], "BIGINT[][]"),
            bucket=fill(f"ABS({{}}) % {n_buckets} + 1", key),
            key=key,
        )


def _list(items: Sequence[Any], sql_type: str) -> str:
    """As text, which DuckDB reads much sooner than so many constants."""
    return f"CAST('{compact_json(items)}' AS {sql_type})"


class _PostgreSQLLookups(Lookups):
    def element(self, numbers: Sequence[float], position: Term | str) -> Term:
        return fill("({})[{} + 1]", postgres_array(numbers, "FLOAT8"), position)

    def _search(self, x: Cell, edges: list[float]) -> Cell:
        return fill("WIDTH_BUCKET(CAST({} AS FLOAT8), {})", x, postgres_array(edges, "FLOAT8"))

    def _find(self, key: Term, keys: Ints, words: Ints) -> Term:
        """It finds a key of JSON by binary search."""
        table = compact_json(dict(zip(keys.tolist(), words.tolist(), strict=True)))
        return fill("CAST(CAST('{}' AS JSONB) -> CAST({} AS TEXT) AS BIGINT)", table, key)


def lookups_of(dialect: Dialect) -> Lookups:
    if isinstance(dialect, SQLite):
        return _SQLiteLookups(dialect)
    return (_DuckDBLookups if isinstance(dialect, DuckDB) else _PostgreSQLLookups)(dialect)
