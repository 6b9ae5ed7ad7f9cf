"""Each kernel against a few lines of NumPy or SciPy."""

import numpy as np
import pytest
from scipy import sparse, special, stats
from support import assert_close

from posteriori.kernels import cells, compiler, moments, posterior, scores, sums


def rows(n_rows, width, blanks=0.2):
    random = np.random.default_rng(n_rows + width)
    X = random.integers(0, 4, (n_rows, width)).astype(float)
    X[random.random(X.shape) < blanks] = np.nan
    labels, weights = random.integers(0, 3, n_rows).astype(np.int32), random.random(n_rows)
    return X, labels, weights, np.eye(3)[labels].T * weights


@pytest.mark.parametrize("shape", [(0, 3), (1, 1), (7, 64), (203, 131)])
@pytest.mark.parametrize("plain", [False, True])
def test_sums_about_a_centre(shape, plain):
    X, labels, weights, by_class = rows(*shape, blanks=0 if plain else 0.2)
    by_class = np.sign(by_class) if plain else by_class
    centre = np.arange(3.0 * shape[1]).reshape(3, -1) / 100
    found = moments.sums_about(centre, X, labels, None if plain else weights)
    deviations = np.nan_to_num(X - centre[labels])
    assert_close(found[moments.COUNT], by_class @ ~np.isnan(X))
    assert_close(found[moments.DRIFT], by_class @ deviations)
    assert_close(found[moments.SQUARES], by_class @ deviations**2)
    for k in range(3):
        assert (found[moments.LOW, k] == np.fmin.reduce(X[labels == k], 0, initial=np.inf)).all()
        assert (found[moments.HIGH, k] == np.fmax.reduce(X[labels == k], 0, initial=-np.inf)).all()


def test_fingerprints_tell_near_and_round_values_apart():
    values = [0.0, 1, -1, 2, 4, 0.5, 1e6, 1e6 + 1, 1e9, 1e9 + 1, 0.1, np.nextafter(0.1, 1)]
    marks = np.sort([moments._fingerprint(float(value)) for value in values])
    assert np.diff(marks).min() > 1e-3
    assert moments._fingerprint(-0.0) == moments._fingerprint(0.0) == 1


def test_counting():
    X, labels, weights, by_class = rows(50, 5)
    flags = np.zeros((3, 3, 5))
    sums.add_flags(X, labels, weights, flags)
    assert_close(flags, [by_class @ (X == 0), by_class @ (X == 1), by_class @ (X > 1)])

    levels = np.zeros((3, 4))
    sums.add_levels(np.nan_to_num(X, nan=-1).astype(np.int32), labels, weights, levels)
    assert_close(levels, by_class @ (X[:, :, None] == np.arange(4)).sum(axis=1))

    X = np.nan_to_num(X)
    matrix, totals = sparse.csr_array(X), np.zeros((2, 3, 5))
    sums.add_dense(X, labels, weights, totals[0])
    sums.add_sparse(matrix.indptr, matrix.indices, matrix.data, labels, weights, totals[1])
    assert_close(totals, [by_class @ X] * 2)


def test_survey():
    assert cells.survey(np.array([0, np.nan, -np.inf, 5, 5.1, np.nan, -1]), 0.0, 5.0) == (2, 3)


@pytest.mark.parametrize("n_rows", [1, 64, 150])
def test_normal_terms(n_rows):
    X = rows(n_rows, 5)[0]
    means, deviations = np.random.default_rng(0).uniform(0.5, 2, (2, 5, 3))
    found = np.zeros((n_rows, 3))
    peaks = stats.norm.logpdf(0, 0, deviations)
    scores.add_normal_terms(X, means, np.sqrt(0.5) / deviations, peaks, found)
    assert_close(found, np.nansum(stats.norm.logpdf(X[:, :, None], means, deviations), axis=1))


def test_softmax_down_to_the_smallest_floats():
    odds = np.c_[np.zeros(20_001), np.r_[np.linspace(0, -800, 20_000), -np.inf]]
    expected = special.softmax(odds, axis=1)
    posterior.softmax(odds)
    np.testing.assert_allclose(odds, expected, rtol=5e-14, atol=1e-320)
    assert odds[-1].tolist() == [1, 0]


def test_impossible_rows_get_the_priors():
    joint = np.array([[-np.inf, -np.inf], [np.nan, 0], [np.inf, 0], [-np.inf, -5]])
    out = np.empty_like(joint)
    assert posterior.log_odds(joint, np.log([0.2, 0.8]), out) == 3
    assert_close(np.exp(out), [[0.25, 1]] * 3 + [[0, 1]])


def test_a_kernel_compiles_where_it_cannot_be_cached():
    space = {}
    exec(compile("def double(x): return 2 * x", "/no/such/folder/file.py", "exec"), space)
    assert compiler.kernel(space["double"])(21) == 42


def test_pairs_with_weights_and_as_bits():
    random = np.random.default_rng(0)
    states = (random.integers(3, size=(20_000, 4)) + 3 * np.arange(4)).astype(np.int32)
    states[random.random(states.shape) < 0.1] = -1
    rows, weights = np.flatnonzero(random.random(20_000) < 0.5), random.random(20_000)
    marks = (states[rows, :, None] == np.arange(12)).any(axis=1).astype(float)
    weighted, plain = np.zeros((2, 12, 12))
    sums.add_pairs(states, rows, weights, weighted)
    sums.add_plain_pairs(states, rows, plain)
    assert_close(weighted, np.triu(marks.T * weights[rows] @ marks))
    assert (plain == np.triu(marks.T @ marks)).all()
