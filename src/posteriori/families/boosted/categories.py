"""Chooses which category columns, and which pairs of them, get inputs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from posteriori.arrays import Array, Floats, Ints
from posteriori.families.boosted.levels import Category, LevelInputs
from posteriori.families.boosted.shares import (
    MOST_SHARES,
    FoldedLabels,
    Learned,
    learn_inputs,
    numbered,
    tells_something,
)
from posteriori.kernels import threads
from posteriori.kernels.heap import trim_heap
from posteriori.kernels.shares import pair_gain

MOST_PAIRS = 30
CROWDED = 64  # levels, beyond which a column must show that it tells something

_MOST_PAIRED = 20  # columns, those that tell most by themselves
_MOST_PAIRED_CLASSES = 4 * MOST_SHARES
_PAIR_SEARCH_CELLS = 3_000_000  # rows times pairs
_PAIR_SMOOTHING = 20.0  # rows, toward what the two columns say apart
_OVERLAP = 0.75  # the power of each column's evidence in that, as the two seldom are independent
_CLEAR_GAIN = 5.0  # nats, that a pair must gain if a column of it tells nothing alone
_LEAST_PAIR_CELLS = 64  # a table tells fewer apart by its own cuts
_MOST_PAIR_KEYS = 2**20  # in all
_ROWS_AT_ONCE = 2**21  # over all threads, each of which works on several numbers for every row


def learn_categories(
    categories: Sequence[Category],
    states: Ints,
    labels: Ints,
    weights: Floats,
    folds: Ints,
    with_pairs: bool,
    n_jobs: int | None,
) -> tuple[list[Category], list[tuple[LevelInputs, Array]]]:
    """The categories as these rows have them, and their inputs, each with the rows' bins.

    `states` is categories x rows, and is used up.
    """
    if not categories:
        return [], []
    n_jobs = min(threads.count(n_jobs), max(_ROWS_AT_ONCE // len(labels), 1))
    order, totals = np.argsort(folds, kind="stable"), np.bincount(labels, weights)
    fold_starts = np.r_[0, np.bincount(folds).cumsum()]
    rows = FoldedLabels(labels[order], weights[order], fold_starts, totals / totals.sum())
    categories = list(categories)
    for i, category in enumerate(categories):
        categories[i], states[i] = _only_present(category, states[i, order])

    def tells(i: int) -> bool:
        category = categories[i]
        return len(category.levels) <= CROWDED or tells_something(
            states[i], category.n_states, rows
        )

    def learn(places: Sequence[int]) -> Learned | None:
        """None for a pair of too many keys."""
        read = [categories[i] for i in places]
        keys, levels = numbered(read, [states[i] for i in places])
        if len(keys) > _MOST_PAIR_KEYS:
            return None
        learned = learn_inputs(read, keys, levels, rows)
        for line in learned.row_bins:
            line[order] = line.copy()
        trim_heap(len(labels))
        return learned

    are_telling = list(threads.run(tells, range(len(categories)), n_jobs))
    pairs = _best_pairs(categories, are_telling, states, rows, n_jobs) if with_pairs else []
    kept = [
        i
        for i, is_telling in enumerate(are_telling)
        if is_telling or any(i in pair for pair in pairs)
    ]
    singles = list(filter(None, threads.run(lambda i: learn([i]), kept, n_jobs)))
    learned = singles + list(_within_limit(filter(None, threads.run(learn, pairs, n_jobs))))
    settled = [
        replace(categories[i], learns_new=one.learns_new)
        for i, one in zip(kept, singles, strict=True)
    ]
    return settled, [(each.inputs, each.row_bins) for each in learned]


def fill_in(values: Array, unknown: int) -> None:
    """Gives each cell that is unknown the value of a random other one."""
    if (are_unknown := values == unknown).any():
        known, random = values[~are_unknown], np.random.default_rng(0)
        values[are_unknown] = random.choice(known, are_unknown.sum()) if len(known) else 0


def _only_present(category: Category, states: Ints) -> tuple[Category, Ints]:
    """Without the levels that none of these rows has, and with the states numbered to suit."""
    fill_in(states, category.unknown)
    occurs = np.bincount(states, minlength=category.n_states) > 0
    levels = tuple(category.levels[i] for i in np.flatnonzero(occurs[: category.blank]).tolist())
    present = replace(category, levels=levels, learns_blanks=bool(occurs[category.blank]))
    return present, (np.cumsum(occurs) - 1)[states]


def _within_limit(pairs: Iterator[Learned]) -> Iterator[Learned]:
    n_keys = 0
    for pair in pairs:
        if n_keys + len(pair.inputs.keys) <= _MOST_PAIR_KEYS:
            n_keys += len(pair.inputs.keys)
            yield pair


def _best_pairs(
    categories: Sequence[Category],
    are_telling: Sequence[bool],
    states: Ints,
    rows: FoldedLabels,
    n_jobs: int | None,
) -> list[tuple[int, int]]:
    """Those whose counts in the other folds tell more than their two columns do apart."""
    n_paired = min(len(categories), _MOST_PAIRED)
    if n_paired < 2 or len(rows.class_shares) > _MOST_PAIRED_CLASSES:
        return []
    n_drawn = _PAIR_SEARCH_CELLS // (n_paired * (n_paired - 1) // 2 + len(categories))
    drawn = np.flatnonzero(
        np.random.default_rng(0).random(states.shape[1]) * states.shape[1] < n_drawn
    )
    states, rows = states[:, drawn], rows.take(drawn)
    prior = rows.class_shares.astype(np.float32)

    evidences, merits, n_levels = [], [], []  # evidence is each row's shares over the prior
    for category, column, is_telling in zip(categories, states, are_telling, strict=True):
        totals, counts = rows.count(column, category.n_states)
        evidences.append(rows.shares(counts * is_telling).astype(np.float32) / prior)
        merits.append(rows.weights @ np.log(evidences[-1][np.arange(len(drawn)), rows.labels]))
        n_levels.append(np.count_nonzero(totals.any(axis=1)))
    tempered = [evidence**_OVERLAP for evidence in evidences]

    def gain(pair: tuple[int, int]) -> float:
        keys, levels = numbered([categories[i] for i in pair], [states[i] for i in pair])
        if len(keys) <= 1.02 * max(n_levels[i] for i in pair):  # one all but implies the other
            return 0.0
        both_tell = all(are_telling[i] for i in pair)
        first, second = ((tempered if both_tell else evidences)[i] for i in pair)
        counts = rows.count(levels, len(keys))[1]
        nats = pair_gain(counts, prior, first, second, rows.labels, rows.weights, _PAIR_SMOOTHING)
        return nats if both_tell else nats - _CLEAR_GAIN

    paired = np.sort(np.argsort(-np.array(merits), kind="stable")[:n_paired]).tolist()
    pairs = [
        (i, j) for i, j in combinations(paired, 2) if n_levels[i] * n_levels[j] > _LEAST_PAIR_CELLS
    ]
    gains = np.array(list(threads.run(gain, pairs, n_jobs)))
    return [pairs[i] for i in np.argsort(-gains, kind="stable")[:MOST_PAIRS] if gains[i] > 0]
