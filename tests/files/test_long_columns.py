"""Columns of words, which are read by their distinct cells and remembered from run to run."""

import numpy as np
import polars as pl
import pytest

import posteriori as po
from posteriori.data.frames import factorise


@pytest.mark.parametrize("n_rows", [100, 40_000])
def test_each_cell_gets_the_place_of_its_first_appearance(n_rows):
    words = np.random.default_rng(0).choice([None, "", "a", "A", "a ", "é" * 40], n_rows).tolist()
    firsts, codes = factorise(pl.Series(words, dtype=pl.String))
    distinct = list(dict.fromkeys(words))
    assert firsts.tolist() == list(map(words.index, distinct))
    assert codes.tolist() == list(map(distinct.index, words))


def test_runs_with_the_same_cells_in_another_order_and_then_with_a_new_one(write, small_runs):
    random = np.random.default_rng(0)
    towns = [
        *random.choice(["Zu\u0308rich", "Bern", ""], 600),
        *random.choice(["Bern", "Genf"], 99),
    ]
    path = write("town,x\n" + "".join(f"{town},{i}\n" for i, town in enumerate(towns)))
    expected = [{"Zu\u0308rich": "Z\u00fcrich", "": None}.get(town, town) for town in towns]
    assert po.scan(path).collect()["town"].to_list() == expected
