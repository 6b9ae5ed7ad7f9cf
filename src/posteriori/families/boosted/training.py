"""Makes a stage from the rows of a fit or an update."""

import logging
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.data.schema import Column
from posteriori.families.boosted import boosting
from posteriori.families.boosted.likelihood import BoostedTables
from posteriori.families.boosted.monotone import Shape
from posteriori.families.boosted.plan import BoostedPlan, BoostingStage
from posteriori.families.boosted.rows import Extras, TrainingBins, bin_rows
from posteriori.families.boosted.tables import Tables
from posteriori.inference.importances import class_variance
from posteriori.kernels import threads
from posteriori.kernels.heap import trim_heap
from posteriori.stats.moments import ratio
from posteriori.validation.cohort import Cohort
from posteriori.validation.folds import Folds

_LOG = logging.getLogger(__name__)

SHARE_FOLDS = 5  # a training row gets its level's shares from the others of these
# The rows that swap cells to measure importances. Where inputs are many, they are fewer.
_SWAP_ROWS, _SWAP_CELLS, _LEAST_SWAP_ROWS = 1500, 2**22, 20


class Trained(NamedTuple):
    plan: BoostedPlan
    held_out: Floats  # log probabilities: the held-out rows x all the cohort's classes


@dataclass(frozen=True)
class Training:
    cohort: Cohort
    earlier: BoostedPlan
    shapes: dict[Column, str]  # as the option asks for them
    schedule: boosting.Schedule
    rounds: int | None  # None to choose them
    extras: Extras

    def run(self, share_folds: Folds, splits: Folds) -> Trained:
        """The first folds cover all rows. The splits choose the depth and the rounds."""
        cohort, earlier, schedule = self.cohort, self.earlier, self.schedule
        drawn = f" of {cohort.n_labelled:,}" if len(cohort) < cohort.n_labelled else ""
        _LOG.info("Binning %s%s rows", f"{len(cohort):,}", drawn)
        folds = np.empty(len(cohort), np.int8)
        for i, test in enumerate(share_folds.tests):
            folds[test] = i
        likelihood = BoostedTables(earlier, cohort.schema) if earlier.stages else None
        shapes: dict[Column, Shape | str] = {**self.shapes, **earlier.shape_of}
        extras = self.extras._replace(
            combinations=self.extras.combinations and schedule.depths[0] > 2
        )
        rows = bin_rows(cohort, folds, likelihood, shapes, extras, schedule.n_jobs)
        trim_heap(len(cohort))
        classes = np.flatnonzero(np.bincount(cohort.labels))

        n_held_out = sum(map(len, splits.tests))
        boosted = boosting.Boosted((), np.tile(np.log(rows.class_shares), (n_held_out, 1)))
        if len(rows.bins) and self.rounds:
            boosted = boosting.boost_for(self.rounds, rows, schedule)
        elif len(rows.bins):
            pairs = [(splits.train(i), test) for i, test in enumerate(splits.tests)]
            boosted = boosting.boost_with_early_stopping(rows, pairs, schedule)

        held_out = np.full((len(boosted.held_out), len(cohort.classes)), -np.inf)
        held_out[:, classes] = boosted.held_out
        if not boosted.tables:
            return Trained(earlier, held_out)
        stage = _stage(
            tuple(cohort.classes[classes].tolist()), rows, boosted.tables, schedule.n_jobs
        )
        all_shapes = {**earlier.shape_of, **rows.shapes}
        stages, n_rows = (*earlier.stages, stage), earlier.n_rows or len(cohort)
        plan = BoostedPlan(stages, tuple(all_shapes), tuple(all_shapes.values()), n_rows)
        return Trained(plan, held_out)


def _stage(
    classes: tuple[object, ...], rows: TrainingBins, tables: tuple[Tables, ...], n_jobs: int | None
) -> BoostingStage:
    """With only the inputs that the tables read, and with what each of those does to the scores."""
    is_used = np.zeros(len(rows.bins), bool)
    for of_depth in tables:
        is_used[of_depth.inputs] = True
    binning = rows.binning.keeping(is_used)
    tables = tuple(of_depth.renumbered(np.cumsum(is_used) - 1) for of_depth in tables)

    n_inputs, n_outputs = len(binning.sources), tables[0].values.shape[2]
    n_drawn = int(np.clip(_SWAP_CELLS // (n_inputs * n_outputs), _LEAST_SWAP_ROWS, _SWAP_ROWS))
    chances = rows.weights / rows.weights.sum(dtype=float)
    drawn = np.random.default_rng(0).choice(
        len(chances), n_drawn, p=chances / chances.sum(dtype=float)
    )
    sample = np.ascontiguousarray(rows.bins[:, drawn][is_used])

    def swap_changes(owners: Ints) -> Floats:
        return np.sum([of_depth.swap_changes(sample, owners) for of_depth in tables], axis=0)

    # An input's part of the gap is its part of the variance of the scores.
    sums = np.sum([of_depth.sums(sample, np.zeros(n_inputs, bool)) for of_depth in tables], axis=0)
    owners = np.arange(n_inputs)[:, None], binning.owners
    by_input, by_column = threads.run(swap_changes, owners, n_jobs)
    covariances = np.maximum((by_input * -np.diff(sums)).mean(axis=2), 0) + 1e-12
    gaps = -ratio(covariances, covariances.sum(axis=0)) * sum(of_depth.mean for of_depth in tables)

    by_column = by_column.transpose(0, 2, 1)
    if n_outputs == 1:
        by_column = by_column * np.array([0, 1])
    variances = class_variance(by_column, rows.class_shares).mean(axis=1) / 2
    return BoostingStage(classes, binning, tables, gaps, variances)  # type: ignore[arg-type]
