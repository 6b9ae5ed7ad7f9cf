import dask.dataframe as dd
import notices
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.datasets import load_iris, make_moons
from sklearn.model_selection import TimeSeriesSplit
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import (
    assert_close,
    assert_explains,
    assert_same,
    awkward_table,
    mixed_table,
)

import posteriori as po
from posteriori.analysis.quality import estimate_if_cheap
from posteriori.estimators.conversion import fitted_of


@pytest.mark.thorough
@parametrize_with_checks([po.AutoBayes(members=["nb", "lda", "multinomial"])])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_it_nears_the_best_possible_where_no_one_simple_model_does():
    X, y = make_moons(3000, noise=0.2, random_state=0)
    model = po.AutoBayes().fit(X[:1000], y[:1000])
    result = po.evaluate(model, X[1000:], y[1000:])
    assert result.accuracy > 0.96
    assert result.calibration_error < 0.02
    assert 1 <= len(model.members_) <= 5
    assert "multinomial" in model.skipped_


@pytest.mark.parametrize(("truth", "model"), [("lda", "LDA"), ("qda", "QDA")])
def test_the_weight_goes_to_the_family_that_made_the_data(truth, model):
    random, y = np.random.default_rng(0), np.arange(3000) % 2
    first, second = random.normal(size=(2, 3000))
    correlation = np.where((y == 1) & (truth == "qda"), -0.9, 0.9)
    X = np.c_[first, correlation * first + np.sqrt(1 - 0.9**2) * second]
    X += np.outer(y, [0.4, -0.4]) * (truth == "lda")
    members = po.AutoBayes(members=["nb", truth]).fit(X, y).members_
    assert sum(member["weight"] for member in members if member["model"] == model) > 0.9
    classes = [X[y == k] for k in (0, 1)]
    densities = [stats.multivariate_normal(rows.mean(0), np.cov(rows.T)).pdf(X) for rows in classes]
    least = -np.log(np.choose(y, densities) / sum(densities)).mean()
    assert_close(members[0]["log_loss"], least, 0.01)


def test_every_method_and_the_same_model_each_time(tmp_path):
    X, y, kinds = mixed_table(po.LDA, 0, n_rows=300, text=True)
    model = po.AutoBayes(kinds=kinds, costs={("b", "a"): 3}).fit(X[:250], y[:250])
    assert_same(po.AutoBayes(kinds=kinds, n_jobs=1).fit(X[:250], y[:250]), model, X, 0)
    assert_explains(model, pd.concat([X[:12], X[:1].map(lambda _: None)]))
    assert_close(model.predict_proba(X[:1].map(lambda _: None)), [model.priors_])
    assert model.top_words(2)["body"]["a"]
    model.save(tmp_path / "m")
    loaded, later, labels = (
        po.load(tmp_path / "m"),
        X[250:].assign(size="new"),
        np.r_[y[250:290], ["e"] * 10],
    )
    assert_same(loaded, model, X, 0)
    assert loaded.partial_fit(later, labels).classes_[-1] == "e"
    assert abs(loaded.predict_proba(X)[:, :4] - model.predict_proba(X)).max() > 0.01
    sums = po.AutoBayes(kinds=kinds, reversible=True).fit(X[:250], y[:250])
    twice = sums.merge(sums).partial_fit(later, labels)
    assert_same(twice.forget(later, labels).forget(X[:250], y[:250]), sums, X, 1e-6)
    expected = model.predict_proba(X) / model.priors_
    assert_close(
        model.with_params(priors="uniform").predict_proba(X),
        expected / expected.sum(axis=1, keepdims=True),
    )


def test_members_can_be_limited():
    X, y = load_iris(return_X_y=True)
    (only,) = po.AutoBayes(max_members=1).fit(X, y).members_
    assert po.cross_validate(getattr(po, only["model"])(**only["options"]), X, y).accuracy > 0.95
    model = po.AutoBayes(members=[po.QDA, "kdb", "NaiveBayes"], cv=TimeSeriesSplit(3)).fit(
        X[np.arange(150) * 7 % 150], y[np.arange(150) * 7 % 150]
    )
    assert {member["model"] for member in model.members_} <= {"QDA", "KDB", "NaiveBayes"}
    for members, message in [
        (["forest"], "families are"),
        (["multinomial"], "there is no text"),
        ([po.LDA(ridge=3)], "families are"),
        ([], "at least one"),
    ]:
        with pytest.raises(ValueError, match=message):
            po.AutoBayes(members=members).fit(X, y)


@pytest.mark.thorough_except("noise")
@pytest.mark.parametrize(
    "case", ["noise", "twenty", "outliers", "skew", "lone", "wide", "constant"]
)
def test_awkward_tables_do_no_worse_than_the_priors(case):
    gains = []
    for seed in range(3):
        random = np.random.default_rng(seed)
        n, width = 20 if case in ("noise", "twenty", "wide") else 100, 500 if case == "wide" else 4
        y = np.arange(n + 1000) % 2
        X = random.normal(size=(len(y), width)) + y[:, None] * (case != "noise") * (
            np.arange(width) < 4
        )
        if case == "outliers":
            X[random.random(X.shape) < 0.03] *= 1e9
        X = np.exp(5 * X) if case == "skew" else X * (case != "constant")
        y[0] = 2 if case == "lone" else y[0]
        model = po.AutoBayes().fit(X[:n], y[:n])
        gains.append(
            -np.log(model.priors_[y[n:]]).mean() - po.evaluate(model, X[n:], y[n:]).log_loss
        )
    assert np.mean(gains) > (-0.01 if case in ("noise", "constant", "wide") else 0.05)


@pytest.mark.parametrize("y", [["a"], ["a", "a", "a"], ["a", "b"], ["a", "b", "b"]])
def test_hardly_any_rows(y):
    X = np.arange(len(y))[:, None]
    assert_close(po.AutoBayes().fit(X, y).predict_proba(X).sum(axis=1), 1)


@pytest.mark.thorough
def test_text_and_sparse_counts():
    random = np.random.default_rng(0)
    y = np.arange(300) % 2
    words = random.integers(40, size=(300, 8)) + 20 * y[:, None]
    texts = [" ".join(f"w{n}" for n in row) for row in words]
    counts = sparse.csr_array(
        (np.ones(2400), words.ravel() * 500, np.arange(0, 2401, 8)), (300, 30_000)
    )
    for X in texts, counts:
        model = po.AutoBayes().fit(X[:200], y[:200])
        assert model.score(X[200:], y[200:]) > 0.97
        assert_explains(model, X[:5])


def test_groups_keep_it_from_learning_who_is_who():
    random = np.random.default_rng(0)
    who = np.repeat(np.arange(240), 5)
    X, y = random.normal(size=(240, 6))[who] + random.normal(0, 0.01, (1200, 6)), who % 2
    fooled, sober = (po.AutoBayes().fit(X[:200], y[:200], groups=own) for own in (None, who[:200]))
    assert (
        po.evaluate(sober, X[200:], y[200:]).log_loss
        < 0.72
        < po.evaluate(fooled, X[200:], y[200:]).log_loss
    )


@pytest.mark.thorough
@notices.may_give(notices.IDENTIFIER, notices.UNLABELLED)
def test_files_and_dask_give_the_in_memory_model(write, awkward_runs):
    table = awkward_table(po.LDA).round(6)
    expected = po.AutoBayes().fit(table, "label", "weight")
    for source in po.scan(write(table.to_csv(index=False))), dd.from_pandas(table, npartitions=3):
        assert_same(po.AutoBayes().fit(source, "label", "weight"), expected, table, 1e-6)


@pytest.mark.thorough
@notices.may_give(notices.OUTGROWN)
def test_it_chooses_on_a_sample_of_a_sorted_source_and_fits_all_rows(monkeypatch):
    monkeypatch.setattr("posteriori.families.boosted.budget.MOST_ROWS", 1000)
    monkeypatch.setattr("posteriori.meta.auto.sample_size", lambda schema: 300)
    y = np.repeat([0, 1, 2], [3000, 2970, 30])
    table = pd.DataFrame({"x": np.random.default_rng(0).normal(5 * y), "y": y})
    model = po.AutoBayes().fit(dd.from_pandas(table, npartitions=6), "y")
    assert model.class_count_.tolist() == [3000, 2970, 30]
    assert po.evaluate(model, table, "y").balanced_accuracy > 0.93


def shifted(n_rows, seed):
    """The priors have a log-loss of 0.693, and the best model one of 0.475."""
    random = np.random.default_rng(seed)
    y = random.integers(2, size=n_rows)
    return random.normal(size=(n_rows, 3)) + y[:, None] * [1.5, 0, 0], y


def test_a_wild_cell_that_comes_after_the_choice_does_no_harm():
    (X, y), (later, labels) = shifted(500, 0), shifted(100, 1)
    later[5, 0] = 1e9
    assert (
        po.evaluate(po.AutoBayes().fit(X, y).partial_fit(later, labels), *shifted(4000, 2)).log_loss
        < 0.52
    )


@pytest.mark.thorough
@notices.may_give(notices.COPIES)
def test_copies_of_rows_do_not_make_it_too_sure():
    X, y = (np.repeat(own, 3, axis=0) for own in shifted(200, 0))
    model = po.AutoBayes().fit(X, y)
    assert po.evaluate(model, *shifted(4000, 2)).log_loss < 0.55
    assert estimate_if_cheap(fitted_of(model), X, y).log_loss > 0.4


def test_the_estimate_of_a_small_table_chooses_among_folds_of_the_usual_size():
    """Four folds of four fifths of the rows are as large as five folds of them all."""
    X, y = shifted(300, 0)
    options = {"members": ["nb", "lda", "qda"]}
    found = estimate_if_cheap(fitted_of(po.AutoBayes(**options).fit(X, y)), X, y)
    expected = po.cross_validate(po.AutoBayes(cv=4, **options), X, y, cv=5)
    assert_close(found.proba, expected.proba)


def test_it_points_out_telling_blanks():
    X, y = shifted(1000, 0)
    with pytest.warns(po.DataWarning, match="column 1 is blank throughout"):
        po.AutoBayes().fit(
            np.where((y[:60, None] == 1) & [False, True, False], np.nan, X[:60]), y[:60]
        )


def test_a_column_that_wakes_up_is_no_count_of_words():
    table = pd.DataFrame({"note": ["win cash", "see you"] * 20, "late": np.nan, "y": [0, 1] * 20})
    model = po.AutoBayes(members=["multinomial"], kinds={"note": "text"}).fit(table, "y")
    assert model.partial_fit(table.assign(late=-1.5), "y").score(table, "y") == 1
