"""Time zones and Arrow's rarer types, in memory and in Parquet."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from support import assert_close

import posteriori as po

SECONDS = 1_700_000_000 + 7919 * np.arange(12)
DAYS, y = SECONDS / 86400, [0, 1] * 6
X = np.array([1.5, 2, 4, 7, 3, 1, 8, 2.5, 6, 5, 0, 9])
WORDS = pa.array(["a", "b", "b"] * 4)


def class_means(values):
    return np.reshape(values, (6, 2)).mean(axis=0)[:, None]


def times(zone):
    return pa.array(SECONDS * 1000, pa.timestamp("ms", zone))


def stored(table, folder):
    pq.write_table(table, folder / "table.parquet")
    return po.scan(folder / "table.parquet")


@pytest.mark.parametrize("zone", ["+05:30", "-03:30", "GMT+08:00", "UTC+8", "Z", "Asia/Kolkata"])
def test_a_zone_changes_no_instant(zone, tmp_path):
    table = pa.table({"x": X, "at": times(zone)})
    other = po.LDA().fit(table.select(["x"]), y)
    for data in table, stored(table, tmp_path):
        assert_close(po.LDA().fit(data, y).means_[:, 1:], class_means(DAYS))
        assert_close(other.predict_proba(data), other.predict_proba(X[:, None]))
    for name in "out.parquet", "out.csv", "out.xlsx":
        other.predict_file(data, tmp_path / name, keep=["at"])
    for kept in pd.read_parquet(tmp_path / "out.parquet"), pd.read_csv(tmp_path / "out.csv"):
        assert [pd.Timestamp(time).timestamp() for time in kept["at"]] == SECONDS.tolist()


def test_pandas_and_dask_take_a_fixed_offset(tmp_path):
    dd = pytest.importorskip("dask.dataframe")
    zone = dt.timezone(dt.timedelta(hours=5, minutes=30))
    frame = pd.DataFrame({"at": [dt.datetime.fromtimestamp(second, zone) for second in SECONDS]})
    frame.to_parquet(tmp_path / "table.parquet")
    backed = pd.read_parquet(tmp_path / "table.parquet", dtype_backend="pyarrow")
    for data in frame, backed, dd.read_parquet(tmp_path / "table.parquet"):
        assert_close(po.LDA().fit(data, y).means_, class_means(DAYS))


def test_a_time_on_an_edge_is_above_it_in_every_library():
    edges = SECONDS.astype("datetime64[s]")
    frame = pd.DataFrame({"at": edges.astype("datetime64[us]")})
    model = po.NaiveBayes(numeric="bins", bins={"at": edges}).fit(frame, [0, 0, 1] * 4)
    expected = model.predict_proba(frame + pd.Timedelta(seconds=1))
    for data in frame, pl.from_pandas(frame), pa.table(frame):
        assert_close(model.predict_proba(data), expected, 0)


NUMBERS = {
    "decimal256": (pa.array([Decimal(x) for x in X], pa.decimal256(50, 2)), X),
    "hundreds": (pa.array([Decimal(int(200 * x)) for x in X], pa.decimal128(5, -2)), 200 * X),
    "runs": (pc.run_end_encode(pa.array(X)), X),
    "encoded times": (times("+05:30").dictionary_encode(), DAYS),
    "intervals": (
        pa.array([pa.MonthDayNano([1, n, 43_200 * 10**9]) for n in range(-1, 12)])[1:],
        30.5 + np.arange(12),
    ),
}
CONTAINERS = {
    "list of times": pa.ListArray.from_arrays(range(13), times("+05:30")),
    "struct of times": pa.StructArray.from_arrays([times("+05:30")], ["at"]),
    "list view": pa.array([[1]] * 12, pa.list_view(pa.int64())),
    "union": pa.UnionArray.from_sparse(pa.array([0] * 12, pa.int8()), [WORDS, pa.array(X)]),
}


@pytest.mark.parametrize("name", NUMBERS)
def test_numbers_of_rare_types(name):
    column, values = NUMBERS[name]
    assert_close(po.LDA().fit(pa.table({"x": column}), y).means_, class_means(values))


@pytest.mark.parametrize("name", CONTAINERS)
def test_a_container_is_refused_by_name_or_ignored(name):
    table = pa.table({"x": X, "box": CONTAINERS[name]})
    with pytest.raises(po.DataError, match="'box' holds lists or other containers"):
        po.LDA().fit(table, y)
    assert_close(po.LDA(kinds={"box": "ignore"}).fit(table, y).means_, class_means(X))


def test_an_extension_type_is_read_as_what_it_stores(tmp_path):
    table = pa.table({"word": WORDS.cast(pa.json_())})
    for data in table, table.to_pandas(types_mapper=pd.ArrowDtype), stored(table, tmp_path):
        assert po.NaiveBayes().fit(data, y).categories_ == {"word": ["a", "b"]}


def test_what_polars_cannot_read_or_print_is_a_plain_error(tmp_path):
    model = po.LDA().fit(pa.table({"x": X}), y)
    with pytest.raises(po.DataError, match="a type that cannot be read"):
        model.predict(stored(pa.table({"x": X, "box": CONTAINERS["list view"]}), tmp_path))
    data = stored(pa.table({"x": X, "until": pa.array([2**31 - 1] * 12, pa.date32())}), tmp_path)
    for name in "out.csv", "out.xlsx":
        with pytest.raises(po.DataError, match="'until' holds a date outside"):
            model.predict_file(data, tmp_path / name, keep=["until"])
