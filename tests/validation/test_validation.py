"""Cross-validation against real refits."""

import dask.dataframe as dd
import notices
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import model_selection as splitters
from sklearn.base import clone
from sklearn.datasets import load_iris, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mutual_info_score
from sklearn.svm import SVC
from support import (
    COUNTERS,
    FLEXIBLE,
    MODELS,
    assert_close,
    awkward_table,
    each,
    mixed_table,
    settled,
)

import posteriori as po
from posteriori.learning import training
from posteriori.validation import held_out


def refitted(model, X, y, splits):
    """Each held-out row's probabilities, in the order of the rows."""
    classes, rows, parts = np.unique(y), [], []
    take = (lambda own: X.iloc[own]) if hasattr(X, "iloc") else X.__getitem__
    for train, test in splits:
        fitted = clone(model).fit(take(np.sort(train)), y[np.sort(train)])
        parts.append(np.zeros((len(test), len(classes))))
        parts[-1][:, np.searchsorted(classes, fitted.classes_)] = fitted.predict_proba(take(test))
        rows.append(test)
    return np.concatenate(parts)[np.argsort(np.concatenate(rows), kind="stable")]


@pytest.mark.thorough_except("folds-*", "overlapping-LDA")
@each([*MODELS, *FLEXIBLE, settled(po.NaiveBayes, "-kernel", numeric="kernel")])
@pytest.mark.parametrize(
    "cv",
    [splitters.KFold(4), splitters.ShuffleSplit(2, random_state=0)],
    ids=["folds", "overlapping"],
)
@notices.may_give(notices.EMPTY_CLASS, notices.NO_ARC, notices.UNUSED_TEXT)
def test_folds_equal_refits(Model, cv):
    X, y, kinds = mixed_table(Model, 0, text=True)
    y[0], model = "lone", Model(kinds=kinds)
    assert_close(po.cross_validate(model, X, y, cv).proba, refitted(model, X, y, cv.split(X)))
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize(
    "model",
    [
        po.Tuned(po.RDA(), cv=2),
        po.Calibrated(po.TAN(), cv=2),
        po.NaiveBayes(numeric="kernel", max_features=2),
        po.LDA(priors=[1, 2, 3]),
    ],
    ids=repr,
)
def test_a_number_gives_shuffled_stratified_folds_and_choices_are_made_within(model):
    X, y = load_wine(return_X_y=True)
    cv = splitters.StratifiedKFold(3, shuffle=True, random_state=0)
    assert_close(
        po.cross_validate(model, X, y, 3).proba,
        splitters.cross_val_predict(model, X, y, cv=cv, method="predict_proba"),
    )


@pytest.mark.thorough_except("LDA(shrinkage=0)", "QDA*", "NaiveBayes()", "MultinomialNB()")
@pytest.mark.parametrize(
    "model",
    [
        po.LDA(shrinkage=0),
        po.LDA(ddof=0, priors="uniform"),
        po.QDA(shrinkage=0),
        po.NaiveBayes(),
        po.GaussianNB(ddof=1),
        po.CategoricalNB(),
        *(M() for M in COUNTERS),
        po.MultinomialNB(presence=False, ngrams=2),
    ],
    ids=repr,
)
def test_leaving_one_out_by_formula_equals_refits(model, monkeypatch):
    is_naive = "alpha" in model.get_params()
    X, y, kinds = mixed_table(
        type(model), 1, n_rows=150, blanks=0.1 * isinstance(model, po.NaiveBayes), text=is_naive
    )
    y[y == "d"] = "a"
    if isinstance(model, po.QDA):
        X, kinds = X.iloc[:, :4], None
    else:
        X.loc[3, "colour"] = "only here"
    if isinstance(model, po.NaiveBayes):
        X.loc[y == "b", "x1"], X.loc[5, "flag"] = 2, 7
    refits, inner = [], held_out._refitted
    monkeypatch.setattr(
        held_out, "_refitted", lambda m, s, folds: refits.extend(folds.tests) or inner(m, s, folds)
    )
    model = clone(model).set_params(kinds=kinds)
    some = [0, 1, 2, 3, 4, 5, *range(6, 150, 9)]
    expected = refitted(model, X, y, [(np.delete(np.arange(150), i), [i]) for i in some])
    assert_close(po.cross_validate(model, X, y, "loo").proba[some], expected)
    assert len(refits) < 4


@pytest.mark.thorough_except("2-TAN()", "40-LDA()")
@pytest.mark.parametrize(
    "model", [po.LDA(), po.RDA(), po.TAN(), po.NaiveBayes(max_features=3)], ids=repr
)
@pytest.mark.parametrize("width", [2, 40])
def test_leaving_one_out_otherwise(model, width):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(36, width)), np.r_[2, np.arange(35) % 2]
    X[4, 0] = np.nan
    assert_close(
        po.cross_validate(model, X, y, "loo").proba,
        refitted(model, X, y, splitters.LeaveOneOut().split(X)),
    )


@pytest.mark.thorough_except("NaiveBayes*", "TAN*", "Calibrated*")
@pytest.mark.parametrize(
    "model",
    [
        po.NaiveBayes(max_features=5),
        po.TAN(bins="mdl"),
        po.KDB(),
        po.Tuned(po.NaiveBayes(), cv=3),
        po.Calibrated(po.LDA(), "isotonic"),
    ],
    ids=repr,
)
def test_nothing_sees_the_held_out_labels(model):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(200, 100)), np.arange(200) % 2
    assert po.cross_validate(model, X, y).accuracy < 0.6  # three standard errors


def test_groups_stay_together_and_their_column_is_no_input():
    random = np.random.default_rng(0)
    who = np.repeat(np.arange(40), 5)
    X = (
        pd.DataFrame(random.normal(size=(40, 60))[who] + random.normal(0, 0.01, (200, 60)))
        .add_prefix("x")
        .assign(who=who % 40, y=who % 2)
    )
    assert po.cross_validate(po.LDA(), X.sample(frac=1, random_state=0), "y").accuracy > 0.95
    named = po.cross_validate(po.LDA(), X, "y", groups="who")
    assert named.accuracy < 0.75
    assert (pd.Series(named.splits).groupby(who).nunique() == 1).all()
    assert_close(
        po.cross_validate(po.LDA(), X.drop(columns="who"), "y", groups=who).proba, named.proba
    )
    with pytest.raises(po.DataError, match="both sides"):
        po.cross_validate(po.LDA(), X, "y", splitters.KFold(shuffle=True), "who")
    assert po.cross_validate(po.LDA(), X, "y", "loo", "who").splits.tolist() == who.tolist()


@notices.may_give(notices.UNLABELLED)
def test_own_splits_count_all_rows():
    X = pd.DataFrame({"x": [0, 1, 9, 5, 6, 0.5, 5.5], "y": ["a", "a", None, "b", "b", "a", "b"]})
    result = po.cross_validate(po.LDA(costs={("a", "b"): 2}), X, "y", iter([(range(5), [6, 5, 2])]))
    assert (result.rows.tolist(), result.cost) == ([5, 6], 0)
    assert_close(result.proba, po.LDA().fit(X[:5], "y").predict_proba(X[5:]))
    for cv, message in [
        (1, "cv must be"),
        ([([0], [7])], "from 0 to 6"),
        ([([2], [0])], "no labelled rows"),
        ([0, 1], "pairs"),
    ]:
        with pytest.raises(ValueError, match=message):
            po.cross_validate(po.LDA(), X, "y", cv)


@pytest.mark.thorough_except("1000000-KDB()")
@pytest.mark.parametrize(
    "model", [po.RDA(), po.KDB(), po.Calibrated(po.NaiveBayes(), cv=2)], ids=repr
)
@pytest.mark.parametrize("held", [0, 10**6])
@notices.may_give(
    notices.TELLING_BLANKS, notices.IDENTIFIER, notices.UNLABELLED, notices.UNUSED_TEXT
)
def test_every_source_gives_the_same(model, held, write, awkward_runs, monkeypatch):
    table = awkward_table(po.LDA).round(6)
    expected = po.cross_validate(model, table, "label", 3, "shop")
    monkeypatch.setattr("posteriori.validation.cohort.HELD_CELLS", held)
    for source in po.scan(write(table.to_csv(index=False))), dd.from_pandas(table, npartitions=3):
        found = po.cross_validate(model, source, "label", 3, "shop")
        assert found.rows.tolist() == expected.rows.tolist()
        assert_close(found.proba, expected.proba, 1e-7)


@pytest.mark.thorough
@notices.may_give(notices.TELLING_BLANKS, notices.IDENTIFIER, notices.UNLABELLED)
def test_compare_has_baselines_on_a_raw_table():
    table = awkward_table(po.LDA).drop(columns="note")
    lines = po.compare(table, "label").set_index("model")
    assert {
        "LDA",
        "TAN",
        "logistic regression",
        "decision tree",
        "nearest neighbours",
        "majority class",
    } < set(lines.index)
    assert lines.log_loss.is_monotonic_increasing
    assert_close(lines.accuracy["majority class"], table.label.value_counts(normalize=True).max())
    assert_close(lines.log_loss["QDA"], po.cross_validate(po.QDA(), table, "label").log_loss)
    assert po.compare(table, "label", [LogisticRegression(max_iter=5000)]).accuracy[0] > 0.4


def test_compare_equals_scikit_learns_scores(monkeypatch):
    X, y = load_iris(return_X_y=True)
    models, cv = [SVC(), po.LDA(), po.LDA(shrinkage=1)], splitters.StratifiedKFold()
    lines = {line["model"]: line for line in po.compare(X, y, models, cv).to_dicts()}
    for name, model in zip(["SVC", "LDA()", "LDA(shrinkage=1)"], models, strict=True):
        scores = splitters.cross_val_score(model, X, y, cv=cv)
        assert_close(
            [lines[name]["accuracy"], lines[name]["accuracy_se"]],
            [scores.mean(), scores.std(ddof=1) / np.sqrt(5)],
        )
    assert np.isnan(lines["SVC"]["log_loss"])
    with pytest.raises(TypeError, match="classifier"):
        po.compare(X, y, [po.LDA])
    monkeypatch.setattr("posteriori.analysis.comparison.MOST_COMPARED", 60)
    with pytest.warns(po.DataWarning, match="60 of the 150 rows"):
        assert po.compare(X, y, {"ours": po.LDA(), "theirs": SVC()})["accuracy"].min() > 0.8


@pytest.mark.thorough_except("text")
@pytest.mark.parametrize(
    "X",
    [["win cash", "see you"] * 20, sparse.csr_array(np.eye(2)[[0, 1] * 20])],
    ids=["text", "sparse"],
)
def test_compare_on_text_and_counts(X):
    lines = dict(po.compare(X, [0, 1] * 20)["model", "accuracy"].rows())
    assert lines["MultinomialNB"] == lines["logistic regression"] == 1


def test_a_learning_curve_falls_to_the_bayes_error():
    random = np.random.default_rng(0)
    y = np.arange(4000) % 2
    X = random.normal(size=(4000, 16)) + y[:, None] / 2
    curve = po.learning_curve([po.LDA(), LogisticRegression()], X, y, [10, 100, 2000], repeats=5)
    assert curve["rows"].to_list() == [10, 100, 2000] * 2
    errors = curve["error"].to_numpy().reshape(2, 3)
    assert (np.diff(errors) < 0).all()
    assert_close(errors[:, 2], 0.1587, 0.02)
    assert po.learning_curve(po.LDA(), X[:100], y[:100], repeats=2)["rows"].to_list()[::7] == [
        10,
        80,
    ]


def test_mutual_information_of_every_kind():
    random = np.random.default_rng(0)
    y = random.integers(2, size=20_000)
    X = pd.DataFrame(
        {
            "number": random.normal(2 * y),
            "level": random.binomial(3, 0.3 + 0.3 * y).astype(str),
            "noise": random.normal(size=len(y)),
            "zip": random.integers(5000, size=len(y)).astype(str),
            "note": np.where(random.random(len(y)) < 0.1 + 0.2 * y, "so late", "so"),
        }
    )
    table = po.mutual_information(X, y, {"note": "text"})
    found = dict(table.to_numpy())
    assert table.feature[:3].tolist() == ["number", "level", "note: late"]
    assert_close(
        [found["level"], found["note: late"]],
        [mutual_info_score(X[c], y) for c in ("level", "note")],
    )
    assert_close(
        [found[c] for c in ("number", "noise", "zip")], [0.3368, 0, 0], 0.01
    )  # by quadrature
    counts = sparse.csr_array(X[["note"]].eq("so late").to_numpy(float))
    assert_close(po.mutual_information(counts, y)["mutual_information"], [found["note: late"]])


@pytest.mark.parametrize("model", [po.LDA(), po.TAN()], ids=repr)
def test_folds_on_threads_of_their_own_change_no_bit(model):
    X = np.random.default_rng(0).normal(size=(40_000, 20))
    y = (X[:, 0] + X[:, 1] * X[:, 2] > 0).astype(int)
    assert training._LEAST_FOR_A_THREAD < X.size // 5 < training._MOST_FOR_A_THREAD
    alone, shared = (
        po.cross_validate(clone(model).set_params(n_jobs=n), X, y, cv=5) for n in (1, 3)
    )
    assert np.array_equal(alone.proba, shared.proba)
