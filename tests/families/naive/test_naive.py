"""Naive Bayes against scikit-learn, and by hand where that has no answer."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn import naive_bayes
from support import COUNTERS, assert_close, each

import posteriori as po

random = np.random.default_rng(0)
y = random.integers(0, 3, 200)
X = random.poisson(random.uniform(0.5, 2, (3, 8))[y])
weights = random.uniform(0.5, 3, 200)


@each([*COUNTERS, po.CategoricalNB])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_scikit_learn_agrees(Model, form):
    A = np.minimum(X, 3)
    priors = "uniform" if Model is po.ComplementNB else None
    ours = Model(alpha=0.3, priors=priors).fit(form(A), y, weights)
    theirs = getattr(naive_bayes, Model.__name__)(alpha=0.3).fit(A, y, weights)
    assert_close(ours.predict_log_proba(form(A)), theirs.predict_log_proba(A))
    assert_close(ours.feature_log_prob_, theirs.feature_log_prob_)


def test_scikit_learn_agrees_on_gaussians():
    ours = po.GaussianNB().fit(X, y, weights)
    theirs = naive_bayes.GaussianNB(var_smoothing=0).fit(X, y, weights)
    assert_close(ours.predict_joint_log_proba(X), theirs.predict_joint_log_proba(X))
    assert_close([ours.theta_, ours.var_], [theirs.theta_, theirs.var_])


def test_a_flag_cannot_veto_a_class():
    A, labels = [[0], [0], [0], [1], [0]], [0, 0, 0, 1, 1]
    model = po.NaiveBayes().fit(A, labels)
    expected = [[0.6 / 5, 0.4 / 2], [0.6 * 4 / 5, 0.4 / 2], [0.6, 0.4]]
    assert_close(np.exp(model.predict_joint_log_proba([[1], [0], [0.5]])), expected)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_blank_counts(form):
    A, labels = form([[2, np.nan], [0, 1], [np.nan, 0], [1, 3]]), [0, 0, 1, 1]
    multinomial, bernoulli = po.MultinomialNB().fit(A, labels), po.BernoulliNB().fit(A, labels)
    assert_close(np.exp(multinomial.feature_log_prob_), [[3 / 5, 2 / 5], [2 / 6, 4 / 6]])
    assert_close(np.exp(bernoulli.feature_log_prob_), [[2 / 4, 2 / 3], [2 / 3, 2 / 4]])
    assert_close(np.exp(bernoulli.predict_joint_log_proba(form([[np.nan, 0]]))), [[1 / 6, 1 / 4]])


def test_a_class_that_is_blank_throughout_a_column():
    A = pd.DataFrame({"x": [1, 2, 6, 9, None, None], "c": ["u", "v", "u", "w", None, None]})
    joint = po.NaiveBayes().fit(A, [0, 0, 1, 1, 2, 2]).predict_joint_log_proba(A[:1])
    assert_close(joint[0, 2], np.log(stats.norm.pdf(1, 4.5, A.x.std(ddof=0)) / 3 / 3))
