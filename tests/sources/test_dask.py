"""Dask, on a real cluster of worker processes."""

import os
import signal

import notices
import numpy as np
import pandas as pd
import pytest
from support import WITH_BOOSTED, assert_close, assert_same, awkward_table, each

import posteriori as po

distributed = pytest.importorskip("distributed")
da, dd = pytest.importorskip("dask.array"), pytest.importorskip("dask.dataframe")

pytestmark = pytest.mark.engine


@pytest.fixture(scope="module", autouse=True)
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(host="127.0.0.1", **options) as cluster,
        cluster.get_client() as client,
    ):
        yield client


def partitioned(table):
    """The first partition is empty, and so is a later one."""
    edges = [(0, 0), (0, 30), (30, 150), (150, 150), (150, 290), (290, len(table))]
    return dd.from_map(lambda edge: table[edge[0] : edge[1]], edges, meta=table[:0])


@each(WITH_BOOSTED)
@notices.may_give(
    notices.TELLING_BLANKS, notices.IDENTIFIER, notices.UNLABELLED, notices.UNUSED_TEXT
)
def test_a_frame_gives_the_in_memory_model(Model):
    table = awkward_table(Model)
    frame, expected = partitioned(table), Model().fit(table, "label", "weight")
    model = Model().fit(frame, "label", "weight")
    assert model.kinds_ == expected.kinds_
    assert_same(model, expected, table)
    proba = model.predict_proba(frame)
    assert isinstance(proba, da.Array)
    assert_close(proba.compute(), expected.predict_proba(table))
    assert (model.predict(frame).compute() == expected.predict(table)).all()


def test_arrays_and_every_method():
    X = np.random.default_rng(0).normal(size=(300, 4))
    y, weights = np.repeat([0, 1, 2], 100), np.arange(300) % 3
    lazy, expected = da.from_array(X, ((100, 0, 150, 50), (3, 1))), po.LDA().fit(X, y, weights)
    for labels in (y, da.from_array(y, 75), dd.from_pandas(pd.Series(y), npartitions=2)):
        assert_same(po.LDA().fit(lazy, labels, weights), expected, X)
    frame = dd.from_pandas(pd.DataFrame(X).add_prefix("x").assign(y=y), npartitions=3)
    for labels in (y, frame.y):
        assert_same(po.LDA().fit(frame.drop(columns="y"), labels, weights), expected, X)
    for method in (
        "predict_log_proba",
        "predict_joint_log_proba",
        "decision_function",
        "transform",
    ):
        result, wanted = getattr(expected, method)(lazy), getattr(expected, method)(X)
        assert result.shape == wanted.shape
        assert_close(result.compute(), wanted)
    assert (
        expected.score(lazy, y) == po.evaluate(expected, lazy, y).accuracy == expected.score(X, y)
    )
    assert_same(po.LDA().fit(X, y, weights).partial_fit(lazy, y).forget(lazy, y), expected, X)


def test_rows_stay_on_the_workers_and_predictions_wait(tmp_path):
    driver = os.getpid()

    def make(seed):
        assert os.getpid() != driver
        (tmp_path / str(seed)).touch()
        return pd.DataFrame({"x": np.arange(10) + seed, "y": seed % 2})

    frame = dd.from_map(make, range(4), meta={"x": int, "y": int})
    model = po.LDA().fit(pd.DataFrame({"x": [0, 1, 5, 6], "y": [0, 0, 1, 1]}), "y")
    predictions = model.predict(frame)
    assert not list(tmp_path.iterdir())
    assert len(predictions.compute()) == model.fit(frame, "y").class_count_.sum() == 40


@notices.may_give(
    notices.TELLING_BLANKS, notices.IDENTIFIER, notices.UNLABELLED, notices.UNUSED_TEXT
)
def test_errors_in_the_data_come_home():
    table = awkward_table(po.LDA)
    with pytest.raises(po.DataError, match="lacks the column 'x0'"):
        po.LDA().fit(table, "label").predict(partitioned(table.drop(columns="x0")))
    table.loc[200, "x2"] = np.inf
    with pytest.raises(po.DataError, match="'x2' holds infinity"):
        po.LDA().fit(partitioned(table), "label")


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
@notices.may_give(
    notices.TELLING_BLANKS, notices.IDENTIFIER, notices.UNLABELLED, notices.UNUSED_TEXT
)
def test_a_worker_killed_during_the_fit(tmp_path):
    table = awkward_table(po.QDA)

    def die_once(part):
        if 200 in part.index and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return part

    model = po.QDA().fit(partitioned(table).map_partitions(die_once, meta=table[:0]), "label")
    assert (tmp_path / "died").exists()
    assert_same(model, po.QDA().fit(table, "label"), table)


def test_a_series_of_documents():
    table = awkward_table(po.MultinomialNB).dropna(subset="label")
    frame, expected = partitioned(table), po.MultinomialNB().fit(table.note, table.label)
    model = po.MultinomialNB().fit(frame.note, frame.label)
    assert_close(model.predict_proba(frame.note).compute(), expected.predict_proba(table.note))


def test_a_shuffle_between_workers_is_matched_by_position_only_once_persisted():
    y = np.arange(200) % 2
    table = pd.DataFrame({"x": np.random.default_rng(0).normal(20 * y), "key": np.arange(200) % 7})
    frame = dd.from_pandas(table.assign(y=y), npartitions=4)
    keys = dd.from_pandas(pd.DataFrame({"key": range(7)}), npartitions=3)
    for shuffled in frame.shuffle("key"), frame.merge(keys, on="key"):
        model = po.LDA().fit(shuffled[["x"]], shuffled.y)
        with pytest.raises(po.DataError, match=r"persist\(\)"):
            model.predict(shuffled)
        kept = shuffled.persist()
        assert model.predict(kept).compute().tolist() == kept.y.compute().tolist()
