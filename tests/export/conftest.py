"""Real engines. PostgreSQL is a throwaway server on loopback."""

import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from pathlib import Path

import duckdb
import pandas as pd
import psycopg
import pytest


@pytest.fixture(scope="session")
def postgres():
    found = [
        *Path("/usr/lib/postgresql").glob("*/bin/initdb"),
        *filter(None, [shutil.which("initdb")]),
    ]
    if not found:
        pytest.skip("needs PostgreSQL")
    user = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # it refuses root
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port, password = probe.getsockname()[1], os.urandom(16).hex()
        probe.close()
        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, user)

        def run(tool, *words):
            subprocess.run(
                [Path(found[0]).with_name(tool), "-D", "data", *words],
                user=user,
                cwd=folder,
                check=True,
                stdout=subprocess.DEVNULL,
            )

        run(
            "initdb",
            "-U",
            "tester",
            "-A",
            "password",
            "--pwfile",
            "password",
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
        )
        run(
            "pg_ctl",
            "-l",
            "log",
            "-o",
            f"-h 127.0.0.1 -p {port} -k {folder} -F -c jit=off",
            "start",
        )
        try:
            with psycopg.connect(
                host="127.0.0.1",
                port=port,
                user="tester",
                password=password,
                dbname="postgres",
                autocommit=True,
            ) as connection:
                yield connection
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


@pytest.fixture(params=["sqlite", "duckdb", pytest.param("postgres", marks=pytest.mark.engine)])
def in_database(request):
    """Loads a pandas table, runs a model's query on it, and returns the result in order."""
    dialect = request.param
    connection = {
        "sqlite": lambda: sqlite3.connect(":memory:"),
        "duckdb": duckdb.connect,
        "postgres": lambda: request.getfixturevalue("postgres"),
    }[dialect]()
    types = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "M": "TIMESTAMP"}

    def run(model, table, name="data", **own_types):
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
        result = connection.execute(model.to_sql(dialect, name, ["order"]))
        return pd.DataFrame(
            result.fetchall(), columns=[own[0] for own in result.description]
        ).sort_values("order")

    run.dialect = dialect
    yield run
    if dialect != "postgres":
        connection.close()
