"""Spark, in a real local session."""

import numpy as np
import pyarrow as pa
import pytest
from support import allow_notices, assert_close, assert_same, awkward_table, each, on_spark

import posteriori as po

pytestmark = [allow_notices, *on_spark]


def partitioned(spark, table):
    """Each partition has one class or none."""
    return spark.createDataFrame(pa.table(table)).repartition(7, "label")


@each([po.RDA, po.NaiveBayes, po.BernoulliNB, po.KDB, po.BayesNet])  # each way of gathering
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
    result = model.predict(model.transform(frame)).toArrow()
    assert_close(np.c_[result["lda0"], result["lda1"]], expected.transform(table))
    assert result["prediction"].to_pylist() == expected.predict(table).tolist()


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


def test_cross_validation_and_reasons(spark, monkeypatch):
    monkeypatch.setattr("posteriori.selection.survey.HELD_CELLS", 0)
    frame = partitioned(spark, awkward_table(po.LDA)).cache()
    table, model = frame.toArrow(), po.NaiveBayes()
    assert_close(*(po.cross_validate(model, own, "label").proba for own in (frame, table)))
    model.fit(table, "label")
    assert_close(*(model.explain(own, 1)["contribution"].to_numpy() for own in (frame, table)))
