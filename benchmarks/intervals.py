"""How often the 95% intervals hold the truth, in simulations.

    python benchmarks/intervals.py [RUNS]

The truth is the measure of the model that was fitted to all the given rows, on 20,000 fresh ones.
Each line gives the percentage of runs for each measure. A line "as if independent" shows the same
runs without the allowance for groups or for the overlap of the splits.
"""

import sys
import warnings
from dataclasses import dataclass, replace

import numpy as np

import posteriori as po

MEASURES = ["accuracy", "balanced_accuracy", "sensitivity", "specificity", "auc", "ks"]
MEASURES += ["log_loss", "brier", "calibration_error"]
FRESH_ROWS = 20_000


@dataclass(frozen=True)
class World:
    """Normal classes, of which the second has 40% of the groups. A group shares half the noise."""

    n_rows: int
    width: int
    distance: float  # between the classes' means
    group_size: int = 1

    def draw(self, random: np.random.Generator, n_rows: int, group_size: int) -> tuple:
        groups = np.arange(n_rows) // group_size
        y = (random.random(groups[-1] + 1) < 0.4).astype(int)[groups]
        shared = random.normal(size=(groups[-1] + 1, self.width))[groups]
        X = (shared + random.normal(size=shared.shape)) / np.sqrt(2)
        X[:, :4] += y[:, None] * self.distance / 2
        return X, y, groups if group_size > 1 else None


def coverage(world: World, is_cross_validated: bool, n_runs: int) -> np.ndarray:
    random, held = np.random.default_rng(0), []
    fresh = world.draw(random, FRESH_ROWS, 1)[:2]
    for _ in range(n_runs):
        X, y, groups = world.draw(random, world.n_rows, world.group_size)
        model = po.LDA().fit(X, y)
        if is_cross_validated:
            result = po.cross_validate(po.LDA(), X, y, groups=groups, event=1)
        else:
            X, y, groups = world.draw(random, world.n_rows, world.group_size)
            result = po.evaluate(model, X, y, event=1, groups=groups)
        truth = true_measures(model, *fresh)
        naive = replace(result, clusters=None, fold_effect=1.0)
        limits = np.array([[each.intervals[name] for name in MEASURES] for each in (result, naive)])
        held.append((limits[..., 0] <= truth) & (truth <= limits[..., 1]))
    return 100 * np.mean(held, axis=0)


def true_measures(model: po.LDA, X: np.ndarray, y: np.ndarray) -> list[float]:
    proba = model.predict_proba(X)
    result = po.Evaluation.of(model.classes_, y, proba, proba.argmax(axis=1), None)
    return [getattr(replace(result, event_index=1), name) for name in MEASURES]


SCENARIOS = [
    (False, World(60, 5, 1.5)),
    (False, World(200, 5, 1.5)),
    (False, World(200, 5, 1.5, 5)),
    (True, World(60, 5, 0)),
    (True, World(60, 5, 1.5)),
    (True, World(60, 100, 2.5)),
    (True, World(200, 5, 1.5)),
    (True, World(200, 50, 0)),
    (True, World(60, 5, 1.5, 3)),
    (True, World(200, 20, 1.5, 5)),
]

if __name__ == "__main__":
    warnings.simplefilter("ignore", po.DataWarning)
    print(*MEASURES, sep=" | ")
    for is_cross_validated, world in SCENARIOS:
        ours, naive = coverage(world, is_cross_validated, int(sys.argv[1]) if sys.argv[1:] else 500)
        print("cross_validate" if is_cross_validated else "evaluate", world)
        print(*(f"{share:5.1f}" for share in ours))
        print(*(f"{share:5.1f}" for share in naive), " as if independent", flush=True)
