"""Points that lie where the training rows do, and are none of them.

Neighbouring rows are put in groups that share no row, and landmarks are drawn at random around
each group's centre. So a landmark depends on a row only through the centre and the radius of its
group, and there is no system of equations that could be solved for the rows.
"""

import hashlib

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.data.quantiles import LEAST_ROWS

_FARTHEST = 1.2  # that a row counts as lying from its group's median, over the usual distance
_FIRSTS_AT_ONCE = 32  # points whose distances share one matrix product
_SEED_GRID = 2**10  # coarse, so that the rounding of other units gives the same seed


def draw_landmarks(points: Floats, classes: Ints, size: int) -> Floats:
    """Up to `size` landmarks. The points are distinct, centred at 0, and in a random order."""
    random, n_landmarks = _seeded_by(points), min(size, len(points))
    if len(points) < LEAST_ROWS:
        return points.std(axis=0) * random.normal(size=(n_landmarks, points.shape[1]))
    groups = _without_outliers(points[_groups(points, classes, n_landmarks)])
    centres = groups.mean(axis=1)
    variances = groups.var(axis=1)
    radii, shape = np.sqrt(variances.sum(axis=1)), np.sqrt(variances.sum(axis=0))
    shape /= np.linalg.norm(shape) or 1
    owners = np.arange(n_landmarks) % len(groups)
    steps = random.normal(size=(n_landmarks, points.shape[1]))
    return centres[owners] + radii[owners, None] * shape * steps


def _seeded_by(points: Floats) -> np.random.Generator:
    """The same rows give the same draws, and nobody can repeat them without all the rows."""
    digest = hashlib.sha256(np.round(points * _SEED_GRID).astype("<i8").tobytes()).digest()
    return np.random.default_rng(int.from_bytes(digest))


def _groups(points: Floats, classes: Ints, most_groups: int) -> Ints:
    """Groups x their points. They keep to one class, but the classes that are too small join."""
    strata = np.where(np.bincount(classes)[classes] < LEAST_ROWS, -1, classes)
    if 0 < np.count_nonzero(strata < 0) < LEAST_ROWS and len(points) < 2 * LEAST_ROWS:
        strata[:] = -1
    members = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
    # Each stratum's next group waits for its turn, and rare classes first get a few each.
    n_early = most_groups // (4 * len(members))
    turns = sorted(
        (number >= n_early, number / len(rows), i)
        for i, rows in enumerate(members)
        for number in range(min(len(rows) // LEAST_ROWS, most_groups))
    )
    quotas = np.bincount([turn[2] for turn in turns[:most_groups]], minlength=len(members))
    return np.vstack(
        [rows[_neighbours(points[rows], n)] for rows, n in zip(members, quotas, strict=True)]
    )


def _neighbours(points: Floats, n_groups: int) -> Ints:
    """The first point that is still free takes the nearest free ones, and so on."""
    lengths = (points**2).sum(axis=1)  # that of a taken point is made infinite
    # Ties go to the earlier point, also where other units have changed the last bits.
    lengths += 1e-4 * np.arange(len(points)) / len(points)
    groups: list[Ints] = []
    while len(groups) < n_groups:
        firsts = np.flatnonzero(lengths < np.inf)[: min(n_groups - len(groups), _FIRSTS_AT_ONCE)]
        for first, products in zip(firsts.tolist(), 2 * points[firsts] @ points.T, strict=True):
            if lengths[first] < np.inf:
                groups.append((lengths - products).argpartition(LEAST_ROWS - 1)[:LEAST_ROWS].copy())
                lengths[groups[-1]] = np.inf
    return np.sort(np.array(groups, int).reshape(n_groups, LEAST_ROWS), axis=1)


def _without_outliers(groups: Floats) -> Floats:
    """Pulls in a point that lies far from the rest, or its group's centre would point at it."""
    medians = _medians(groups)
    distances = np.linalg.norm(groups - medians, axis=2, keepdims=True)
    limits = _FARTHEST * _medians(distances)
    factors = np.divide(limits, distances, out=np.ones(distances.shape), where=distances > limits)
    return medians + (groups - medians) * factors


def _medians(groups: Floats) -> Floats:
    """Over each group's points, which are too few to pay for `np.median`."""
    ordered = np.sort(groups, axis=1)
    return (ordered[:, [(LEAST_ROWS - 1) // 2]] + ordered[:, [LEAST_ROWS // 2]]) / 2
