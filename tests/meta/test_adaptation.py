"""`adapt`, on Gaussian classes whose shares and true probabilities are known."""

import sqlite3
from contextlib import closing

import notices
import numpy as np
import pandas as pd
import pytest
from scipy import special
from sklearn.base import clone
from sklearn.metrics import log_loss
from support import assert_close

import posteriori as po


def table(n_rows, shares, seed, gap=1.0):
    """With two classes, the log-likelihood ratio is gap * (a + b + c) - 1.5 * gap**2."""
    random = np.random.default_rng(seed)
    k = random.choice(len(shares), n_rows, p=shares)
    cells = random.normal(gap * k[:, None], 1, (n_rows, 3))
    return pd.DataFrame(cells, columns=list("abc")).assign(label=k)


OLD, NEW = table(4000, [0.9, 0.1], 0), table(4000, [0.4, 0.6], 1)
SHARE_ERROR = 0.06  # three standard deviations of the estimate, over seeds


def loss(model, rows):
    return log_loss(rows.label, model.predict_proba(rows))


@pytest.mark.parametrize("model", [po.LDA(), po.TAN(), po.BoostedBayes(depth=1)], ids=repr)
def test_without_labels_it_finds_the_new_shares(model):
    model = clone(model).fit(OLD, "label")
    before, adapted = model.predict_proba(NEW), model.adapt(NEW.drop(columns="label"))
    assert type(adapted) is type(model)
    assert_close(adapted.priors_, [0.4, 0.6], SHARE_ERROR)
    weighted = before / model.priors_ * adapted.priors_
    assert_close(adapted.predict_proba(NEW), weighted / weighted.sum(axis=1, keepdims=True))
    assert np.array_equal(model.predict_proba(NEW), before)
    assert_close(model.adapt(table(4000, [0.9, 0.1], 2)).priors_, [0.9, 0.1], 0.02)


def test_three_classes_and_priors_that_were_given():
    model = po.LDA(priors="uniform").fit(table(6000, [0.6, 0.3, 0.1], 0), "label")
    adapted = model.adapt(table(6000, [0.1, 0.3, 0.6], 1))
    assert_close(adapted.priors_, [0.1, 0.3, 0.6], SHARE_ERROR)
    assert_close(adapted.with_params(priors=None).priors_, model.class_count_ / 6000)


def test_an_overconfident_model_finds_them_too():
    def with_copies(rows):
        return rows.assign(**{f"{name}{i}": rows[name] for name in "abc" for i in range(3)})

    model = po.GaussianNB().fit(with_copies(table(4000, [0.5, 0.5], 0, 0.6)), "label")
    new = with_copies(table(4000, [0.85, 0.15], 1, 0.6))
    assert_close(model.adapt(new).priors_, [0.85, 0.15], SHARE_ERROR)  # plain EM gives about 0.7


def test_a_column_that_moved_is_not_taken_for_new_shares():
    model, new = po.LDA().fit(OLD, "label"), table(4000, [0.9, 0.1], 1)
    with pytest.warns(po.DataWarning, match="do not explain how the column 'a'.* stay as they"):
        adapted = model.adapt(new.assign(a=new.a + 1.5))
    assert_close(adapted.priors_, model.priors_)


def test_a_column_that_does_not_matter_may_move():
    noise = np.random.default_rng(5).normal(size=4000)
    model = po.LDA().fit(OLD.assign(d=noise), "label")
    assert_close(model.adapt(NEW.assign(d=noise + 1)).priors_, [0.4, 0.6], SHARE_ERROR)


WEAKER = table(4000, [0.4, 0.6], 1, gap=0.5)


@pytest.mark.parametrize(
    "model",
    [
        po.LDA(),
        po.BoostedBayes(depth=1),
        po.Calibrated(po.GaussianNB()),
        po.Tuned(po.Calibrated(po.LDA(), cv=2), {"ridge": [0]}, cv=2),
    ],
    ids=repr,
)
def test_with_labels_it_comes_near_the_true_probabilities(model, tmp_path):
    model, rows = clone(model).fit(OLD, "label"), table(4000, [0.4, 0.6], 2, gap=0.5)
    model.adapt(NEW, "label").adapt(WEAKER, "label").save(tmp_path / "m")
    adapted = po.load(tmp_path / "m")
    truth = special.expit(0.5 * (rows.a + rows.b + rows.c) - 0.375 + np.log(1.5))
    assert loss(adapted, rows) < 1.02 * log_loss(rows.label, truth) < 0.6 * loss(model, rows)
    assert_close(adapted.priors_[1], WEAKER.label.mean(), 0.002)
    assert po.drift(adapted, table(4000, [0.9, 0.1], 3)).psi.max() < 0.05


@pytest.mark.parametrize("y", [None, "label"])
@notices.may_give(notices.NO_ANSWER)
def test_the_new_model_exports_and_explains(y):
    adapted, rows = po.LDA().fit(OLD, "label").adapt(NEW, y), NEW[:20]
    proba = adapted.predict_proba(rows)
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql("data", database)
        assert_close(pd.read_sql(adapted.to_sql("sqlite"), database).iloc[:, 1:], proba)
    odds = adapted.explain(rows).groupby("row").contribution.sum()
    assert_close(odds, abs(special.logit(proba[:, 1])))


@pytest.mark.parametrize(("rows", "y"), [(NEW, None), (WEAKER, "label")], ids=["shares", "map"])
def test_it_gives_way_to_later_rows_and_takes_new_classes(rows, y):
    adapted, later = po.LDA().fit(OLD, "label").adapt(rows, y), table(3000, [0.2, 0.3, 0.5], 3)
    before = adapted.predict_proba(NEW)
    assert_close(
        adapted.partial_fit(NEW[:4], "label").predict_proba(NEW), before, 0.01
    )  # a row in a thousand
    adapted.fade(1e-8).partial_fit(later, "label")
    never_adapted = po.LDA().fit(pd.concat([OLD, NEW[:4]]), "label").fade(1e-8)
    never_adapted.partial_fit(later, "label")
    assert_close(adapted.predict_proba(NEW), never_adapted.predict_proba(NEW), 1e-5)


def test_labels_of_one_class_rule_no_other_out():
    adapted = po.LDA().fit(OLD, "label").adapt(NEW[NEW.label == 1][:45], "label")
    assert_close(adapted.priors_[0], 5 * (OLD.label == 0).mean() / 50)  # five rows of the old kind


def test_refusals():
    model = po.LDA().fit(OLD, "label")
    with pytest.raises(po.DataError, match="has no class 2"):
        model.adapt(table(50, [0.3, 0.3, 0.4], 0), "label")
    with pytest.raises(po.DataError, match="no rows"):
        model.adapt(NEW[:0])
    adapted = model.adapt(NEW, "label")
    with pytest.raises(ValueError, match="Merge first, and then adapt"):
        adapted.merge(adapted)
