"""Each kernel, compiled and in NumPy, against a few lines of NumPy or SciPy."""

import numpy as np
import pytest
from scipy import sparse, special, stats
from support import assert_close

from posteriori.kernels import (
    cells,
    compiler,
    densities,
    gaussians,
    moments,
    posterior,
    scatter,
    scores,
    sums,
)
from posteriori.kernels.lanes import LANES


@pytest.fixture(autouse=True, params=[0, 2**60], ids=["compiled", "in NumPy"])
def form(request, monkeypatch):
    monkeypatch.setattr(compiler, "has_numba_started", lambda: not request.param)
    monkeypatch.setattr(compiler._Exact, "plain_seconds", -np.inf)
    with compiler.numpy_up_to(request.param):
        yield


def rows(n_rows, width, blanks=0.2):
    random = np.random.default_rng(n_rows + width)
    X = random.integers(0, 4, (n_rows, width)).astype(float)
    X[random.random(X.shape) < blanks] = np.nan
    labels, weights = random.integers(0, 3, n_rows).astype(np.int32), random.random(n_rows)
    return X, labels, weights, np.eye(3)[labels].T * weights


def moments_of(X, labels, weights, n_classes=3):
    found = np.zeros((n_classes, moments.SLOTS, X.shape[1] + LANES))
    n_odd = moments.write_moments(X, labels, weights, found)
    return found[..., :-LANES].transpose(1, 0, 2), n_odd


@pytest.mark.parametrize("shape", [(0, 3), (1, 1), (7, 64), (203, 131), (2500, 9)])
@pytest.mark.parametrize(("blanks", "weighted"), [(0, False), (0.001, False), (0.2, True)])
def test_moments(shape, blanks, weighted):
    X, labels, weights, by_class = rows(*shape, blanks)
    if not weighted:
        weights, by_class = np.ones(len(X)), np.sign(by_class)
    found, n_odd = moments_of(X, labels, weights)
    counts = by_class @ ~np.isnan(X)
    means = by_class @ np.nan_to_num(X) / np.where(counts, counts, 1)
    assert bool(n_odd) == np.isnan(X).any()
    assert_close(found[moments.COUNT], counts)
    assert_close(found[moments.CENTRE] + found[moments.SHIFT], means)
    assert_close(found[moments.SCATTER], by_class @ np.nan_to_num(X - means[labels]) ** 2)
    for k in range(3):
        assert (found[moments.LOW, k] == np.fmin.reduce(X[labels == k], 0, initial=np.inf)).all()
        assert (found[moments.HIGH, k] == np.fmax.reduce(X[labels == k], 0, initial=-np.inf)).all()


def test_fingerprints_are_those_of_the_file_format_and_tell_near_values_apart():
    values = np.array([0, 1, -1, 2, 4, 0.5, 1e6, 1e6 + 1, 1e9, 1e9 + 1, 0.1, np.nextafter(0.1, 1)])
    cells = np.r_[values, -0.0][None]
    marks = moments_of(cells, np.zeros(1, np.int32), np.ones(1))[0][moments.PRINTS, 0]
    hashes = [(bits ^ bits >> 32) * 0x9E3779B1 % 2**32 for bits in values.view("u8").tolist()]
    assert marks.tolist() == [1 + own / 2**32 for own in [*hashes, 0]]
    assert np.diff(np.sort(marks[:-1])).min() > 1e-3


@pytest.mark.parametrize("shape", [(0, 2), (1, 1), (70, 7), (300, 50), (200, 126), (600, 140)])
def test_products_of_residuals(shape):
    X, labels, weights, _ = rows(*shape)
    mean, residue = np.random.default_rng(0).normal(size=(2, 3, shape[1]))
    flagged, order = np.array([0, shape[1] - 1]), np.argsort(labels, kind="stable")
    residuals = scatter.Residuals(X, labels, weights, mean, residue, flagged)
    expected = np.c_[np.nan_to_num(X - (mean + residue)[labels]), ~np.isnan(X[:, flagged])]
    expected *= np.sqrt(weights)[:, None]
    assert_close(residuals.of(order), expected[order])
    found = residuals.products(order, np.searchsorted(labels[order], np.arange(4)))
    assert_close(found, [expected[labels == k].T @ expected[labels == k] for k in range(3)])


@pytest.mark.parametrize("dtype", [np.int64, float])
@pytest.mark.parametrize("width", [1, 5, 200])
def test_small_values(dtype, width):
    random = np.random.default_rng(width)
    X = random.choice([0, 5, 63, 64, 130, 255], (40, width)).astype(dtype)
    odd = [-1, 256, 2**32 + 5] if dtype is np.int64 else [0.5, np.inf, -1e300]
    X[:3, -1] = odd
    seen = np.zeros((width, cells.SMALL + 1), bool)
    cells.mark_small(X.reshape(-1), seen)
    assert (seen[:, :-1] == (X[:, :, None] == np.arange(cells.SMALL)).any(axis=0)).all()
    assert seen[:, -1].tolist() == [False] * (width - 1) + [True]

    X[:3, -1] = 0 if dtype is np.int64 else np.nan
    shifts, codes = np.arange(width, dtype=np.int32), np.empty((2, X.size), np.int32)
    cells.shift_small(X.reshape(-1), shifts, codes[0])
    table = shifts[:, None] + np.arange(cells.SMALL, dtype=np.int32)
    cells.look_up_small(X.reshape(-1), table, codes[1])
    assert (codes == np.nan_to_num(X + shifts, nan=-1).reshape(-1)).all()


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


def test_blanks_and_values_out_of_range_are_counted():
    assert cells.count_blank_and_outside(
        np.array([0, np.nan, -np.inf, 5, 5.1, np.nan, -1]), 0.0, 5.0
    ) == (2, 3)


@pytest.mark.parametrize("shape", [(1, 1, 1), (8, 6, 6), (45, 13, 7), (150, 5, 2)])
@pytest.mark.parametrize("blanks", [0, 0.02])
@pytest.mark.parametrize("order", ["C", "F"])
def test_gaussian_scores(shape, blanks, order):
    (n_rows, width, n_classes), random = shape, np.random.default_rng(0)
    X = np.asarray(rows(n_rows + 2, width, blanks)[0], order=order)[1:-1]
    found = np.zeros((n_rows, n_classes))
    means, deviations = random.uniform(0.5, 2, (2, n_classes, width))
    peaks = stats.norm.logpdf(0, 0, deviations)
    odd = [gaussians.add_independent(X, means, np.sqrt(0.5) / deviations, peaks, found)]
    assert_close(found, np.nansum(stats.norm.logpdf(X[:, None], means, deviations), axis=2))

    units, offsets = random.normal(size=(2, width)), random.normal(size=n_classes)
    z = np.nan_to_num((X - units[0]) * units[1])
    odd.append(gaussians.write_linear(X, units, gaussians.panels_of(means.T), offsets, found))
    assert_close(found, z @ means.T + offsets)

    whiteners = np.triu(random.normal(size=(n_classes, width, width)))
    panels = np.array(list(map(gaussians.panels_of, whiteners)))
    depths = gaussians.depths_of(panels)
    odd.append(gaussians.write_quadratic(X, units, means, panels, depths, offsets, found))
    z = (np.where(np.isnan(X), units[0], X) - means[:, None]) * units[1]
    assert_close(found, offsets - ((z @ whiteners) ** 2).sum(axis=2).T / 2)
    assert list(map(bool, odd)) == [np.isnan(X).any()] * 3


@pytest.mark.parametrize("n_classes", [1, 2, 8, 9, 20])
def test_lines_of_a_table(n_classes):
    random = np.random.default_rng(n_classes)
    table, found = random.normal(size=(4, n_classes)), np.ones((2, 30, n_classes))
    codes = random.integers(-1, 4, (30, 5), np.int32)
    scores.add_level_terms(codes, table, found[0])
    counts = sparse.csr_array((codes[:, :, None] == np.arange(4)).sum(axis=1).astype(float))
    scores.add_sparse_product(counts.indptr, counts.indices, counts.data, table, found[1])
    assert_close(found, [1 + counts @ table] * 2)


def test_log_shares():
    counts = np.random.default_rng(0).choice([0, 1, 7, 0.5, 1e6], (3, 40))
    table, totals = np.empty((40, 3)), np.array([2.0, 30, 400])
    scores.write_log_shares(counts, 0.5, np.log(totals), table)
    assert_close(table, np.log((counts.T + 0.5) / totals), 1e-13)


def test_probabilities_down_to_the_smallest_floats():
    odds = np.c_[np.zeros(20_001), np.r_[np.linspace(0, -800, 20_000), -np.inf]]
    found = np.empty_like(odds)
    assert posterior.normalise(odds, np.zeros(2), False, found) == 0
    np.testing.assert_allclose(found, special.softmax(odds, axis=1), rtol=5e-14, atol=1e-320)
    assert found[-1].tolist() == [1, 0]
    posterior.normalise(odds, np.zeros(2), True, found)
    assert_close(found, special.log_softmax(odds, axis=1), 1e-13)


def test_impossible_rows_get_the_priors():
    joint = np.array([[-np.inf, -5], [-np.inf, -np.inf], [np.nan, 0], [np.inf, 0]])
    out = np.empty_like(joint)
    assert posterior.normalise(joint, np.log([0.2, 0.8]), False, out) == 3
    assert_close(out, [[0, 1]] + [[0.2, 0.8]] * 3)


def test_sums_of_logarithms():
    terms, found = np.random.default_rng(0).normal(0, 500, (3, 21)), np.empty(21)
    terms[:, 4] = terms[0, 20] = -np.inf
    posterior.log_sum(terms, found)
    assert_close(found, np.logaddexp.reduce(terms), 1e-12)


def test_similarities():
    a, b = np.random.default_rng(0).normal(size=(2, 11, 3))
    found, r = a @ b.T, 2 * np.linalg.norm(a[:, None] - b, axis=2)
    densities.radial(found, (a**2).sum(axis=1), (b**2).sum(axis=1), 2.0, False, 1.0)
    assert_close(found, (1 + r) * np.exp(-r))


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
