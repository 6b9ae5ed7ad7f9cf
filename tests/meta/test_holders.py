"""What a model that holds others says, where the held model or its folds can learn nothing."""

import notices
import numpy as np
import pytest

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


def test_an_update_from_which_boosted_tables_learn_nothing_says_so(holder):
    X, y = blobs(10, 2)
    with pytest.warns(po.DataWarning, match=f"{notices.IDLE_UPDATE}, because it is too small"):
        holder.partial_fit(X, y)
    with pytest.warns(po.DataWarning, match=f"{notices.IDLE_UPDATE}, because it has only one"):
        holder.partial_fit(X + 5, np.full(10, 2))


def test_a_refusal_to_forget_names_both_models(holder):
    with pytest.raises(ValueError, match=f"This {type(holder).__name__} holds a BoostedBayes"):
        holder.forget(*blobs(10, 2))
