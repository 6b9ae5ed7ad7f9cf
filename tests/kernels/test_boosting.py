"""The kernels of `BoostedBayes`, each against plain NumPy or brute force."""

from itertools import product

import numpy as np
import pytest
from scipy.special import softmax
from support import assert_close

from posteriori.families.boosted.tables import VALUE_UNITS, Tables
from posteriori.kernels import boosting, shares
from posteriori.kernels.cuts import LAST_BIN, MERGED_BINS, choose_cuts
from posteriori.kernels.lanes import LANES
from posteriori.kernels.tables import UNKNOWN, add_tables, find_cells

SINGLE = 1e-5  # probabilities and gradients are in single precision


def cells_of(bins, cuts):
    inside = [(low <= bins[i]) & (bins[i] <= high) for i, low, high in cuts]
    return sum((marks * 2**d for d, marks in enumerate(inside)), np.zeros(bins.shape[1], int))


def rows_of(n_classes, n_rows=2500):
    random = np.random.default_rng(0)
    proba = np.ascontiguousarray(random.dirichlet(np.ones(n_classes), n_rows).T, np.float32)
    labels = random.integers(n_classes, size=n_rows, dtype=np.int32)
    return proba, labels, random.uniform(0.5, 1.5, n_rows).astype(np.float32)


def chosen_cuts(bins, gradients, hessians, depth, directions=None):
    n_inputs, n_rows = bins.shape
    directions = np.zeros((n_inputs, 256), np.int8) if directions is None else directions
    inputs = bins, bins.max(axis=1).astype(np.int64), bins.min(axis=1) == 0, directions
    sample = np.arange(n_rows, dtype=np.uint32), *np.float32([gradients, hessians])
    tried, cuts = np.arange(2 * LANES) % n_inputs, np.empty((depth, 3), np.int32)
    room = np.empty(2 ** (depth - 1) * len(tried) * MERGED_BINS, np.int64)
    choose_cuts(*inputs, *sample, tried, np.zeros_like(tried), 4.0, room, cuts)
    return cuts


@pytest.mark.parametrize("seed", range(3))
def test_each_cut_is_the_best_after_those_before_it(seed):
    random = np.random.default_rng(seed)
    firsts = np.arange(11)[:, None] % 2  # every other input has blanks
    bins = random.integers(firsts, random.integers(3, 14, (11, 1)), (11, 700), np.uint8)
    gradients = random.normal(size=700) + (bins[0] % 3 == 0) - (bins[1] > 1) * (bins[2] > 1)
    hessians = random.uniform(0.1, 0.3, 700)

    def merit(cuts):
        cells = cells_of(bins, cuts)
        return np.sum(np.bincount(cells, gradients) ** 2 / (np.bincount(cells, hessians) + 4))

    cuts = chosen_cuts(bins, gradients, hessians, 5).tolist()
    ranges = [each for b in range(1, 14) for each in ((b, LAST_BIN), (1, b))]
    for d in range(5):
        best = max(merit([*cuts[:d], (i, *each)]) for i, each in product(range(11), ranges))
        assert merit(cuts[: d + 1]) == pytest.approx(best, rel=SINGLE)


def test_merged_bins_still_find_a_step():
    bins = np.tile(np.arange(1, 249, dtype=np.uint8), (1, 3))
    ((_, low, high),) = chosen_cuts(bins, np.where(bins[0] > 101, 1, -1), np.ones(744), 1)
    assert abs(low - 102) < 4  # as many bins are merged
    assert high == LAST_BIN


def test_no_cut_steps_against_its_direction():
    bins = np.tile(np.arange(1, 9, dtype=np.uint8), (1, 20))
    rising, falling = (np.full((1, 256), sign, np.int8) for sign in (1, -1))
    sample = bins, np.where(bins[0] > 4, 1, -1), np.ones(160), 1
    assert chosen_cuts(*sample, rising).tolist() == [[0, 5, LAST_BIN]]
    assert not cells_of(bins, chosen_cuts(*sample, falling)).any()


def test_drawn_rows_give_the_sums_of_all_on_average():
    proba, labels, weights = rows_of(3)
    contrast, sums, sizes = np.array([True, False, True]), np.zeros((2, 2500)), []
    for seed in np.random.default_rng(0).integers(2**31, size=400).tolist():
        rows, *terms = boosting.draw_rows(proba, labels, weights, 500, 2500, contrast, 900.0, seed)
        sums[:, rows] += np.array(terms) / 400
        sizes.append(len(rows))
    p = proba[contrast].sum(axis=0)
    expected = weights * [contrast[labels] - p, p * (1 - p)] * (np.arange(2500) >= 500)
    assert abs(sums - expected).mean() < 0.015  # the noise of 400 draws is about 0.01
    assert np.mean(sizes) == pytest.approx(900, rel=0.02)


@pytest.mark.parametrize(("n_classes", "n_outputs"), [(2, 1), (3, 3)])
def test_sums_of_gradients_and_bayes_rule(n_classes, n_outputs):
    (proba, labels, weights), random = rows_of(n_classes), np.random.default_rng(1)
    cells, sums = random.integers(4, size=2500, dtype=np.uint8), np.zeros((n_outputs, 4, 2))
    boosting.sum_gradients(proba, labels, weights, 100, 2400, cells, sums)
    in_cell = (cells == np.arange(4)[:, None]) * weights
    terms = np.array([np.eye(n_classes)[labels].T - proba, proba * (1 - proba)])
    expected = np.einsum("ci,tki->kct", in_cell[:, 100:2400], terms[:, -n_outputs:, 100:2400])
    assert_close(sums, expected, 100 * SINGLE)

    values, expected = random.normal(size=(4, n_outputs)), proba.copy()
    steps = np.pad(values, [(0, 0), (n_classes - n_outputs, 0)])[cells].T
    expected[:, 100:2400] = softmax(np.log(proba) + steps, axis=0)[:, 100:2400]
    boosting.apply_table(proba, 100, 2400, cells, values)
    assert_close(proba, expected, SINGLE)


@pytest.mark.parametrize("pull", [0.0, 8.0])
def test_newton_steps_shrink_toward_the_cell_that_was_divided(pull):
    random, values = np.random.default_rng(0), np.empty((8, 2))
    sums = np.stack([random.normal(size=(2, 8)), random.uniform(1, 9, (2, 8))], axis=2)

    def step(cell, n_cuts):
        gradient, hessian = sums[:, np.arange(8) % 2**n_cuts == cell % 2**n_cuts].sum(axis=1).T
        parent = step(cell, n_cuts - 1) if n_cuts else 0
        return (gradient + pull * parent) / (hessian + pull + 1)

    boosting.newton_steps(sums, 1.0, pull, 0.3, values)
    assert_close(values, [0.3 * step(cell, 3) for cell in range(8)])


def test_a_table_is_made_monotone_and_then_left_alone():
    random, signs = np.random.default_rng(0), np.array([1, 0, -1, 1, -1])
    for _ in range(20):
        values, weights = random.normal(size=32), random.exponential(size=32)
        boosting.make_monotone(values, weights, signs)
        cube, before = values.reshape([2] * 5).T, values.copy()
        assert all((sign * np.diff(cube, axis=d) >= 0).all() for d, sign in enumerate(signs))
        boosting.make_monotone(values, weights, signs)
        assert (values == before).all()


def test_counts_leave_out_the_rows_own_fold():
    _, labels, weights = rows_of(3, 200)
    levels = np.random.default_rng(1).integers(30, size=200, dtype=np.int32)
    folds, starts = np.repeat([0, 1, 3], [50, 70, 80]), np.array([0, 50, 120, 120, 200])
    totals, counts = np.zeros((30, 3)), np.empty((200, 3), np.float32)
    shares.count_in_other_folds(levels, labels, weights, starts, totals, counts)
    by_row = np.eye(3)[labels] * weights[:, None]
    assert_close(totals, np.eye(30)[levels].T @ by_row)
    assert_close(counts, ((levels == levels[:, None]) & (folds != folds[:, None])) @ by_row, SINGLE)

    bins, edges, prior = np.empty(200, np.uint8), np.array([0.2, 0.4, 0.6]), np.array([0.3, 0.5, 1])
    shares.bin_shares(counts, prior, 1, edges, bins)
    smoothed = (counts + prior) / (counts + prior).sum(axis=1, keepdims=True)
    assert (bins == 1 + np.digitize(smoothed[:, 1], edges)).all()


def test_the_gain_of_a_pair_over_naive_bayes():
    (_, labels, weights), prior = rows_of(3, 200), np.float32([0.2, 0.3, 0.5])
    counts, first, second = np.random.default_rng(1).exponential(2, (3, 200, 3)).astype(np.float32)
    naive = softmax(np.log(prior * first * second), axis=1)
    joint = (counts + 20 * naive) / (counts.sum(axis=1, keepdims=True) + 20)
    found = shares.pair_gain(counts, prior, first, second, labels, weights, 20.0)
    assert found == pytest.approx(weights @ np.log(joint / naive)[np.arange(200), labels], SINGLE)


@pytest.fixture
def tables():
    """Six tables of depth 4, with their 64 training rows, whose shares need no rounding."""
    random = np.random.default_rng(0)
    train = random.integers(6, size=(4, 64), dtype=np.uint8)
    lows = random.integers(1, 5, (6, 4))
    cuts = np.stack([random.integers(4, size=(6, 4)), lows, lows + 2], axis=2).astype(np.int32)
    in_cells = np.array([np.bincount(cells_of(train, each), minlength=16) / 64 for each in cuts])
    return Tables.rounded(cuts, random.uniform(-2, 2, (6, 16, 2)), in_cells), train


def plain_sums(tables, bins):
    pairs = zip(tables.values, tables.cuts, strict=True)
    return sum(values[cells_of(bins, cuts)] / VALUE_UNITS for values, cuts in pairs).T


@pytest.mark.parametrize("n_rows", [3, 2100])  # fewer than the cells, and more than a tile
def test_unknown_bins_are_averaged_over_the_training_rows(tables, n_rows):
    (tables, train), random = tables, np.random.default_rng(1)
    bins = random.integers(6, size=(4, n_rows), dtype=np.uint8)
    find_cells(bins, tables.cuts[0], 0, n_rows, cells := np.empty(n_rows, np.uint8))
    assert (cells == cells_of(bins, tables.cuts[0])).all()
    bins[1:][random.random((3, n_rows)) < 0.4] = UNKNOWN
    filled = (np.where(bins == UNKNOWN, row[:, None], bins) for row in train.T)
    expected = np.mean([plain_sums(tables, each) for each in filled], axis=0)
    assert_close(tables.sums(bins, np.arange(4) > 0), expected)
    assert_close(tables.mean, plain_sums(tables, train).mean(axis=1))


@pytest.mark.parametrize("depth", [1, 3, 8])
def test_numpy_adds_tables_to_the_same_bits_as_the_compiled_loop(depth):
    random = np.random.default_rng(depth)
    bins = random.integers(9, size=(5, 300), dtype=np.uint8)
    bins[1:][random.random((4, 300)) < 0.3] = UNKNOWN
    lows = random.integers(1, 9, (40, depth))
    highs = np.where(random.random(lows.shape) < 0.5, LAST_BIN, lows + 1)
    cuts = np.stack([random.integers(5, size=lows.shape), lows, highs], axis=2).astype(np.int32)
    values = random.uniform(-5, 5, (40, 2**depth, 3))  # some are the largest that a cell holds
    tables = Tables.rounded(cuts, values, random.dirichlet(np.ones(2**depth), 40))
    arguments = bins, np.arange(5) > 0, tables.cuts, tables.values, tables.shares
    add_tables.plain(*arguments, plain := np.zeros((3, 300)))
    add_tables.compiled(*arguments, compiled := np.zeros((3, 300)))
    assert plain.all()
    assert np.array_equal(plain, compiled)


def test_swaps_take_a_columns_bins_from_the_next_row(tables):
    (tables, bins), owners = tables, np.array([[0, 0], [1, 1], [0, 1], [2, 2]])
    for column, changes in enumerate(tables.swap_changes(bins, owners)):
        swapped = np.where((owners == column).any(axis=1)[:, None], bins[:, 1:], bins[:, :-1])
        assert_close(changes, plain_sums(tables, bins[:, :-1]) - plain_sums(tables, swapped))
