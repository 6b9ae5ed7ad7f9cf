from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import posteriori as po


@pytest.fixture(scope="package", params=[2, 3], ids=["two classes", "three classes"])
def shops(request):
    """A model with a pair of categories and parts of a date, and its rows, which have no blanks."""
    random = np.random.default_rng(0)
    (x, z), (a, b) = random.normal(size=(2, 3000)), random.integers(12, size=(2, 3000))
    day = pd.Timestamp("2020") + pd.to_timedelta(random.integers(800 * 24, size=3000), "h")
    X = pd.DataFrame({"x": x, "z": z, "shop": a, "item": b, "day": day})
    X = X.assign(shop=X.shop.map("s{}".format), item=X.item.map("i{}".format))
    parts = (day.day_of_week > 4) * 2 + (day.month > 6) + (day.hour > 11) + (day.day > 15)
    scores = np.c_[x * (1 + z), (a + b) % 2 * 4 - parts, z + a % 3 - 2][:, : request.param]
    y = np.array(["p", "q", "r"])[(scores + random.gumbel(size=scores.shape)).argmax(axis=1)]
    model = po.BoostedBayes(depth=4, rounds=60).fit(X, y)
    assert model.combinations_ == [("shop", "item")]
    return SimpleNamespace(model=model, X=X, y=y)
