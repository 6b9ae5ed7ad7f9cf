"""Spark, in a real local session."""

import notices
import numpy as np
import pyarrow as pa
import pytest
from support import assert_close, assert_same, awkward_table, each, on_spark

import posteriori as po

pytestmark = on_spark


def partitioned(spark, table):
    """Each partition has one class or none."""
    return spark.createDataFrame(pa.table(table)).repartition(7, "label")


@each([po.RDA, po.NaiveBayes, po.BernoulliNB, po.KDB, po.BayesNet])  # each way of gathering
@notices.may_give(
    notices.TELLING_BLANKS, notices.IDENTIFIER, notices.UNLABELLED, notices.UNUSED_TEXT
)
def test_a_frame_gives_the_in_memory_model(spark, Model):
    table = awkward_table(Model)
    frame, expected = partitioned(spark, table), Model().fit(table, "label", "weight")
    model = Model().fit(frame, "label", "weight")
    assert model.kinds_ == expected.kinds_
    assert_same(model, expected, table)
    result = model.predict(model.predict_proba(frame))
    added = ["p_a", "p_b", "p_c", "p_d", "prediction"]
    assert result.columns == [*table.columns, *added]
    result = result.toArrow().to_pandas()
    assert_close(result[added[:4]], expected.predict_proba(result))
    assert (result.prediction == expected.predict(result)).all()


def test_a_column_may_be_named_like_an_attribute_of_arrays(spark):
    frame = spark.range(20).selectExpr("id % 4 as shape", "id % 3 as dtype", "id % 2 as y")
    assert po.MultinomialNB().fit(frame, "y").class_count_.tolist() == [10, 10]


def test_other_types_and_methods(spark):
    frame = spark.range(0, 90, numPartitions=3).selectExpr(
        "cast(id * id % 7 / 4 as decimal(6, 2)) as `a.b`",
        "date_add(date'2024-01-01', cast(id as int)) as day",
        "id % 5 = 0 as flag",
        "cast(id div 30 as int) as y",
    )
    table = frame.toArrow()
    model, expected = po.LDA().fit(frame, "y"), po.LDA().fit(table, "y")
    assert_same(model, expected, table)
    assert model.score(frame, "y") == expected.score(table, "y")
    found, known = (po.evaluate(model, X, "y", by="day") for X in (frame, table))
    assert_close(found.segments["log_loss"], known.segments["log_loss"])
    assert_close(found.proba, known.proba)
    result = model.predict(model.transform(frame)).toArrow()
    assert_close(np.c_[result["lda0"], result["lda1"]], expected.transform(table))
    assert result["prediction"].to_pylist() == expected.predict(table).tolist()


@notices.may_give(
    notices.TELLING_BLANKS, notices.IDENTIFIER, notices.UNLABELLED, notices.UNUSED_TEXT
)
def test_errors_in_the_data_come_home(spark):
    table = awkward_table(po.LDA)
    model = po.LDA().fit(table, "label")
    table.loc[200, "x2"] = np.inf
    frame = partitioned(spark, table)
    for call, message in [
        (lambda: po.LDA().fit(frame, "label"), "'x2' holds infinity"),
        (lambda: po.LDA().fit(frame, "kind"), "no column 'kind'"),
        (lambda: po.LDA().fit(frame, table.label), "must name columns"),
        (lambda: po.LDA().fit(frame.limit(0), "label"), "no rows"),
        (lambda: model.predict(frame.drop("x0")), "lacks the column 'x0'"),
        (lambda: model.predict(model.predict(frame)), "already has the column 'prediction'"),
    ]:
        with pytest.raises(po.DataError, match=message):
            call()


@notices.may_give(notices.TELLING_BLANKS, notices.IDENTIFIER, notices.UNLABELLED)
def test_cross_validation_and_reasons(spark, monkeypatch):
    monkeypatch.setattr("posteriori.validation.cohort.HELD_CELLS", 0)
    frame = partitioned(spark, awkward_table(po.LDA)).cache()
    table, model = frame.toArrow(), po.NaiveBayes()
    assert_close(*(po.cross_validate(model, own, "label").proba for own in (frame, table)))
    model.fit(table, "label")
    assert_close(*(model.explain(own, 1)["contribution"].to_numpy() for own in (frame, table)))


@pytest.mark.parametrize("zone", ["GMT+08:00", "+05:30", "UTC+8"])
def test_the_zone_of_the_session_changes_no_instant(spark, zone):
    usual = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", zone)
    try:
        frame = spark.range(8).selectExpr("timestamp_seconds(id * 43200) as at", "id % 2 as y")
        model = po.LDA().fit(frame, "y")
        rows = model.predict(frame).selectExpr("unix_seconds(at)", "prediction").collect()
    finally:
        spark.conf.set("spark.sql.session.timeZone", usual)
    assert_close(model.means_, [[1.5], [2]])
    assert [tuple(row) for row in rows] == [(i * 43200, int(i > 3)) for i in range(8)]


def test_a_stream_is_scored_but_not_learned(spark, tmp_path):
    frame = spark.range(8).selectExpr("cast(id as double) as x", "id % 2 as y")
    frame.write.parquet(str(tmp_path / "rows"))
    stream = spark.readStream.schema(frame.schema).parquet(str(tmp_path / "rows"))
    writer = po.LDA().fit(frame, "y").predict(stream).writeStream.format("memory")
    writer = writer.queryName("scored").option("checkpointLocation", str(tmp_path / "state"))
    assert writer.trigger(availableNow=True).start().awaitTermination(300)
    rows = spark.table("scored").orderBy("x").collect()
    assert [row.prediction for row in rows] == [0] * 4 + [1] * 4
    with pytest.raises(po.DataError, match="A streaming frame has no last row"):
        po.LDA().fit(stream, "y")


def test_an_old_version_is_refused_by_name(spark, monkeypatch):
    monkeypatch.setattr("posteriori.sources.spark.__version__", "3.4.4")
    with pytest.raises(po.DataError, match=r"Spark 3\.4\.4 is not supported"):
        po.LDA().fit(spark.range(4), "id")
