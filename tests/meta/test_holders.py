"""What a model that holds others says, where the held model or its folds can learn nothing."""

import notices
import numpy as np
import pytest
from support import assert_close

import posteriori as po


def blobs(n_rows, n_classes):
    y = np.arange(n_rows) % n_classes
    return np.random.default_rng(0).normal(size=(n_rows, 2)) + y[:, None], y


@pytest.fixture(params=["AutoBayes", "Calibrated", "Tuned"])
def holder(request):
    return {
        "AutoBayes": po.AutoBayes(members=["boosted"]),
        "Calibrated": po.Calibrated(po.BoostedBayes(rounds=10)),
        "Tuned": po.Tuned(po.BoostedBayes(rounds=10), {"depth": [1, 2]}),
    }[request.param].fit(*blobs(300, 2))


def test_the_boosted_tables_within_learn_a_new_class(holder):
    X, _ = blobs(60, 2)
    assert holder.partial_fit(X[:30] + 8, np.full(30, 2)).score(X[30:] + 8, np.full(30, 2)) > 0.9


def test_a_refusal_to_forget_names_the_model(holder):
    name = type(holder).__name__
    with pytest.raises(ValueError, match=f"^(This {name} holds a BoostedBayes|{name} cannot)"):
        holder.forget(*blobs(10, 2))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_time_order_on_rows_sorted_by_class_does_not_favour_the_last_class(n_classes):
    X, y = blobs(420, n_classes)
    order = np.argsort(y, kind="stable")
    for model, notice in [
        (po.AutoBayes(cv="time"), "as in a sorted table"),
        (po.Calibrated(po.LDA(), cv="time"), notices.ONE_CLASS),
    ]:
        with pytest.warns(po.DataWarning, match=notice):
            model.fit(X[order], y[order])
        assert_close(model.predict_proba(X).mean(axis=0), np.full(n_classes, 1 / n_classes), 0.05)
