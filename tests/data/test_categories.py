"""Category columns of every storage, side by side in one table."""

import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest

import posteriori as po
from posteriori.data.categories import Categories
from posteriori.data.frames import FrameTable
from posteriori.data.inputs import as_table

FRAMES = {
    "polars": pl.DataFrame,
    "pandas": lambda columns: pd.DataFrame(columns, dtype="string"),
    "objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "polars categories": lambda columns: pl.DataFrame(columns).cast(pl.Categorical),
    "pandas categories": lambda columns: pd.DataFrame(columns, dtype="category"),
}


def words(n_rows, width):
    """Each column has blanks, and words of its own."""
    random = np.random.default_rng(0)
    return {
        f"x{j}": random.choice([None, *(f"w{j}-{i}" for i in range(j + 2))], n_rows).tolist()
        for j in range(width)
    }


@pytest.mark.parametrize("n_rows", [60, 50_000])
def test_each_cell_gets_the_code_of_its_value(n_rows):
    random = np.random.default_rng(1)
    columns = {
        "small": random.choice([None, 0, 3, 7], n_rows).tolist(),
        **words(n_rows, 2),
        "also small": random.choice([None, 1, 2], n_rows).tolist(),
        "blank": [None] * n_rows,
        "large": random.choice([None, -5, 1000], n_rows).tolist(),
    }
    table = as_table(pl.DataFrame(columns, schema_overrides={"blank": pl.String}))
    categories = Categories(table, np.arange(len(columns)), None)
    codes = [random.integers(-1, 99, len(values)).tolist() for values in categories.values]
    found = categories.reader(codes)(slice(7, n_rows))
    for j, cells in enumerate(columns.values()):
        code_of = {None: -1, **dict(zip(categories.values[j], codes[j], strict=True))}
        assert found[:, j].tolist() == [code_of[cell] for cell in cells[7:]]


@pytest.mark.parametrize("form", FRAMES)
def test_long_columns_give_the_probabilities_of_counting(form):
    columns, y = words(40_000, 14), np.arange(40_000) % 3 // 2
    joint = np.tile(np.bincount(y) / len(y), (len(y), 1))
    for cells in map(pd.Series, columns.values()):
        counts = pd.crosstab(cells, y) + 1
        joint *= (counts / counts.sum()).reindex(cells).fillna(1).to_numpy()
    frame = FRAMES[form](columns)
    found = po.CategoricalNB(alpha=1, n_jobs=3).fit(frame, y).predict_proba(frame)
    np.testing.assert_allclose(found, joint / joint.sum(axis=1, keepdims=True), rtol=1e-10)


@pytest.mark.parametrize(
    ("n_rows", "n_jobs", "is_shared"), [(40_000, 2, True), (40_000, 1, False), (4000, 2, False)]
)
def test_only_long_columns_of_strings_are_shared_among_threads(
    monkeypatch, n_rows, n_jobs, is_shared
):
    readers, factorise = set(), FrameTable._factorise

    def spy(table, column):
        readers.add(threading.get_ident())
        return factorise(table, column)

    monkeypatch.setattr(FrameTable, "_factorise", spy)
    po.CategoricalNB(n_jobs=n_jobs).fit(pl.DataFrame(words(n_rows, 14)), np.arange(n_rows) % 2)
    assert (readers != {threading.get_ident()}) == is_shared
