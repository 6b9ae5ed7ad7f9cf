import notices
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from support import assert_close, assert_same

import posteriori as po
from posteriori.families.networks import TANRecipe


def edges(values, y, bins, weights=None):
    return po.TAN(bins=bins).fit(np.array(values, float)[:, None], y, weights).bins_[0]


def test_supervised_cuts_of_iris_are_the_well_known_ones():
    found = po.TAN(bins="mdl").fit(*load_iris(return_X_y=True)).bins_
    published = [[5.55, 6.15], [2.95, 3.35], [2.45, 4.75], [0.8, 1.75]]
    # An edge lies at most one step of single precision beside the middle.
    np.testing.assert_allclose(list(found.values()), published, rtol=2**-23)


@pytest.mark.parametrize("stored_as", [np.float64, np.float32])
@pytest.mark.parametrize("scale", [1e-3, 0.1, 0.7, -0.01, 1000.1])
def test_single_precision_moves_no_value_across_an_edge(scale, stored_as):
    values = (np.arange(1, 400) * scale).round(6)
    found = edges(values[::2].astype(stored_as), np.arange(200) % 2, 200)
    singles = values.astype(np.float32)
    for rounded in singles.astype(float), singles.astype(str).astype(float):
        assert np.digitize(rounded, found).tolist() == np.digitize(values, found).tolist()


def test_julian_days_move_no_second_across_an_edge():
    seconds = 1_700_000_000 + np.arange(399)
    X = pd.DataFrame({"at": pd.to_datetime(seconds[::2], unit="s")})
    found = po.TAN(bins=200).fit(X, np.arange(200) % 2).bins_["at"]
    julian_days = seconds / 86400 + 2440587.5
    assert np.digitize(julian_days - 2440587.5, found).tolist() == [
        (i + 1) // 2 for i in range(399)
    ]


def test_noise_gets_no_supervised_cut_and_even_bins_by_default():
    x, y = np.arange(800), np.random.default_rng(0).integers(2, size=800)
    assert edges(x, y, "mdl") == []
    assert edges(x, y, "auto") == [99.5 + 100 * i for i in range(7)]


def test_the_default_finds_a_rare_class_in_a_tail():
    assert 989.5 in edges(np.arange(1000), np.arange(1000) >= 990, "auto")


def test_quantiles_give_a_common_value_its_own_bin():
    assert edges([0] * 90 + [*range(1, 10)], [0] * 99, 4) == [0.5, 3.5, 6.5]
    assert edges([1, 2, 3, 4], [0] * 4, 2, [3, 1, 1, 1]) == [1.5]
    assert edges([1, np.nextafter(1, 2)], [0, 1], 5) == [np.nextafter(1, 2)]


@notices.may_give(notices.SEPARATES)
def test_bins_equal_categories_made_by_numpy():
    X, y = load_iris(return_X_y=True)
    cuts = {0: [5, 6.5], 1: [-np.inf, 3, np.inf], 2: np.linspace(1, 7, 121 + 30), 3: [1, 1.5, 2]}
    codes = np.column_stack([np.digitize(X[:, j], cuts[j]) for j in cuts])
    binned, plain = po.NaiveBayes(numeric="bins", bins=cuts), po.CategoricalNB()
    for model in binned, plain:
        model.set_params(alpha=0)  # so that empty bins do not count
    assert_close(binned.fit(X, y).predict_proba(X), plain.fit(codes, y).predict_proba(codes))
    assert_close(binned.predict_proba([[np.nan] * 4]), [binned.priors_])


def test_a_sorted_file_is_sampled_from_end_to_end(write, small_runs, monkeypatch):
    monkeypatch.setattr(TANRecipe, "sample_rows", 400)
    data = po.scan(write("x,y\n" + "".join(f"{i / 2},{i // 1000}\n" for i in range(2000))))
    model = po.TAN(bins=4).fit(data, "y")
    assert_close(model.bins_["x"], [250, 500, 750], 75)  # three standard errors
    assert model.class_count_.tolist() == [1000, 1000]
    assert model.bins_ == po.TAN(bins=4).fit(data, "y").bins_


def test_bins_are_fixed_at_the_first_fit_and_shared_to_merge():
    X, y = load_iris(return_X_y=True)
    first = po.TAN().fit(X[::2], y[::2])
    with pytest.raises(po.DataError, match=r"different bins.*bins=first.bins_"):
        first.merge(po.TAN().fit(X[1::2], y[1::2]))
    expected = po.TAN(bins=first.bins_).fit(X, y)
    assert_same(first.merge(po.TAN(bins=first.bins_).fit(X[1::2], y[1::2])), expected, X, 0)
    assert_same(first.partial_fit(X[1::2], y[1::2]), expected, X, 0)
    with pytest.warns(po.DataWarning, match="fixed from only 3 rows"):
        po.TAN().partial_fit(X[::50], y[::50])


@pytest.mark.parametrize("kinds", [None, {"late": "numeric"}])
@pytest.mark.parametrize("sampled", [60, 1000])
def test_a_blank_column_gets_bins_with_its_first_values(kinds, sampled, monkeypatch):
    monkeypatch.setattr(TANRecipe, "sample_rows", sampled)
    X = pd.DataFrame({"x": np.arange(60) % 7, "late": np.arange(60) / 2})
    y = np.arange(60) % 2
    model = po.TAN(bins=2, kinds=kinds).fit(X.assign(late=np.nan), y)
    with pytest.raises(po.DataError, match="always been blank"):
        model.forget(X, y)
    assert model.partial_fit(X, y).bins_ == {"x": [2.5], "late": [14.75]}


def test_many_classes_get_few_enough_bins_to_be_paired():
    y = np.arange(20_000) % 200
    assert 50 < len(edges(np.random.default_rng(0).normal(y, 0.3), y, "auto")) < 128


def test_edges_may_be_dates(tmp_path):
    days = pd.DataFrame({"day": pd.date_range("1970-01-01", periods=8)})
    model = po.TAN(bins={"day": [pd.Timestamp("1970-01-05")]}).fit(days, [0] * 4 + [1] * 4)
    model.save(tmp_path / "m")
    assert po.load(tmp_path / "m").merge(model).bins_ == {"day": [4]}
