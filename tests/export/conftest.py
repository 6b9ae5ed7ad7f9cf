"""Real engines."""

import sqlite3

import duckdb
import pandas as pd
import pytest


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


@pytest.fixture(params=["sqlite", "duckdb", pytest.param("postgres", marks=pytest.mark.engine)])
def database(request):
    """A dialect's name, and a connection to its engine."""
    dialect = request.param
    connection = {
        "sqlite": lambda: sqlite3.connect(":memory:"),
        "duckdb": duckdb.connect,
        "postgres": lambda: request.getfixturevalue("postgres"),
    }[dialect]()
    yield dialect, connection
    if dialect != "postgres":
        connection.close()


@pytest.fixture
def in_database(database):
    """Loads a pandas table, runs a model's query on it, and returns the result in order."""
    dialect, connection = database
    types = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "M": "TIMESTAMP"}

    def run(model, table, name="data", options=None, **own_types):
        table = table.reset_index(drop=True).copy().rename_axis("order").reset_index()
        typed = {c: types.get(table[c].dtype.kind, "TEXT") for c in table} | own_types
        columns = ", ".join(f"{quoted(c)} {sql_type}" for c, sql_type in typed.items())
        connection.execute(f"DROP TABLE IF EXISTS {quoted(name)}")
        connection.execute(f"CREATE TABLE {quoted(name)} ({columns})")
        rows = [
            [
                None if pd.isna(cell) else str(cell) if isinstance(cell, pd.Timestamp) else cell
                for cell in row
            ]
            for row in table.astype(object).to_numpy()
        ]
        target, slot = (
            (quoted(name).replace("%", "%%"), "%s")
            if dialect == "postgres"
            else (quoted(name), "?")
        )
        connection.cursor().executemany(
            f"INSERT INTO {target} VALUES ({', '.join([slot] * table.shape[1])})", rows
        )
        result = connection.execute(model.to_sql(dialect, name, ["order"], **options or {}))
        return pd.DataFrame(
            result.fetchall(), columns=[own[0] for own in result.description]
        ).sort_values("order")

    run.dialect = dialect
    return run
