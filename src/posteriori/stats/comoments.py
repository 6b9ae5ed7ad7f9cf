"""The scatter between columns, for the models with a full covariance."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from posteriori.arrays import (
    Bools,
    Floats,
    Ints,
    are_counts,
    are_finite,
    are_positions,
)
from posteriori.data.batch import LabelledBatch
from posteriori.data.move import Move, moved
from posteriori.data.schema import Schema
from posteriori.kernels.linalg import is_positive_definite
from posteriori.kernels.scatter import Residuals
from posteriori.registry import stored
from posteriori.stats.moments import MOMENT_ARRAYS, Moments, ratio
from posteriori.stats.statistic import (
    ACCURACY,
    ROUNDING,
    check_size,
    never_learned,
    refuse_inexact,
    rounded_up,
)

COVARIANCES = (
    "covariances, which give away a row that is alone with its level or far from all others"
)


class Summable(Protocol):
    """Comoments, or the components that stand in for them in a wide table."""

    def as_comoments(self, schema: Schema) -> "Comoments": ...


def residuals(
    features: Floats, batch: LabelledBatch, moments: Moments, flagged: Ints | None = None
) -> Residuals:
    flagged = np.empty(0, np.int64) if flagged is None else flagged
    return Residuals(features, batch.labels, batch.weights, moments.mean, moments.residue, flagged)


def _grouped(keys: Ints) -> tuple[Ints, Ints]:
    """The first feature with each key, and each feature's group.

    Groups are in the order of their first features, which says nothing of how the rows came.
    """
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return np.sort(firsts), firsts.argsort().argsort()[places]


def blank_groups(features: Floats, batch: LabelledBatch) -> tuple[Ints, Ints]:
    """The first feature of each group, and the group of each feature."""
    if not (features.size and batch.has_blanks):
        return np.zeros(min(features.shape[1], 1), int), np.zeros(features.shape[1], int)
    keys = np.where(np.isnan(features).any(axis=0), batch.schema.feature_owners, -1)
    return _grouped(keys)


def joint_groups(ours: Ints, theirs: Ints) -> tuple[Ints, Ints, Ints]:
    """Each feature's group among the rows of both, and for each such group, ours and theirs."""
    firsts, groups = _grouped(ours * (theirs.max(initial=0) + 1) + theirs)
    return groups, ours[firsts], theirs[firsts]


def moved_groups(groups: Ints, move: Move) -> tuple[Ints, Ints]:
    """The group of each feature of the new schema, and the old place of each group, or -1."""
    old_groups = moved(groups, move.siblings, fill=-1)
    firsts, groups = _grouped(old_groups)
    return groups, old_groups[firsts]


@stored("comoments")
@dataclass(frozen=True)
class Comoments:
    """Products of deviations from the class means, over the rows in which both cells are filled.

    When two sets of rows join, their means move, and with blanks each pair of features moves over
    its own rows. `pairs` and `drift` hold what that takes. They are kept for *groups* of features
    that have always been blank together, so a table without blanks has one group and pays nothing.
    """

    by_class: bool
    moments: Moments
    scatter: Floats  # (classes, or 1 if pooled) x features x features
    peak: Floats  # as in `Moments`, for the diagonals of `scatter`
    groups: Ints  # the group of each feature
    pairs: Floats  # classes x groups x groups: the weight of the rows in which both are filled
    drift: Floats  # classes x features x groups: the sum of deviations where the group is filled

    @property
    def reveals(self) -> str:
        has_blanks = self.has_scattered_blanks(np.ones(len(self.groups), bool))
        blanks = "; any row that is alone in its class with a blank in some column"
        return f"{self.moments.reveals}; {COVARIANCES}{blanks * has_blanks}"

    def has_scattered_blanks(self, features: Bools) -> bool:
        """Whether a row has some of these features and lacks others."""
        groups = np.unique(self.groups[features])
        pairs = self.pairs[:, groups][:, :, groups]
        return not np.allclose(pairs, pairs[:, :1, :1], 1e-9, 0)

    @staticmethod
    def size(schema: Schema, by_class: bool, n_groups: int = 1) -> int:
        n_classes, width = len(schema.classes), len(schema.feature_owners)
        each_class = MOMENT_ARRAYS * width + n_groups * (width + n_groups)
        return (n_classes if by_class else 1) * width**2 + n_classes * each_class

    @classmethod
    def gather(cls, batch: LabelledBatch, by_class: bool) -> "Comoments":
        schema = batch.schema
        check_size(cls.size(schema, by_class), schema)
        features = batch.features()
        n_classes, width = len(schema.classes), features.shape[1]
        moments = Moments.gather(features, batch, "features")
        peak = np.zeros((n_classes if by_class else 1, width))
        if not (features.size and batch.has_blanks):
            scatter: Floats = np.zeros((len(peak), width, width))
            n_rows, n_groups = len(batch), min(width, 1)
            if n_rows:
                sets = batch.by_class() if by_class else (np.arange(n_rows), np.array([0, n_rows]))
                scatter = residuals(features, batch, moments).products(*sets)
            pairs = moments.count[:, :n_groups].reshape(n_classes, n_groups, n_groups)
            drift = np.zeros((n_classes, width, n_groups))
            return cls(by_class, moments, scatter, peak, np.zeros(width, int), pairs.copy(), drift)

        firsts, groups = blank_groups(features, batch)
        check_size(cls.size(schema, by_class, len(firsts)), schema)
        scatter = np.zeros((len(peak), width, width))
        pairs = np.empty((n_classes, len(firsts), len(firsts)))
        drift = np.empty((n_classes, width, len(firsts)))
        flagged, (order, starts) = residuals(features, batch, moments, firsts), batch.by_class()
        for k in range(n_classes):
            (products,) = flagged.products(order, starts[k : k + 2])
            scatter[k if by_class else 0] += products[:width, :width]
            pairs[k], drift[k] = products[width:, width:], products[:width, width:]
        return cls(by_class, moments, scatter, peak, groups, pairs, drift)

    def _about(self, moments: Moments, groups: Ints, old_groups: Ints) -> "Comoments":
        """The sums about other means and under finer groups. Group g lies in `old_groups[g]`."""
        offsets = self.moments.offset_from(moments)
        pairs, drift = self.pairs[:, old_groups][:, :, old_groups], self.drift[:, :, old_groups]
        if len(old_groups) == 1:
            rows = offsets * np.sqrt(pairs[:, 0])
            extra = rows[:, :, None] * rows[:, None, :] if self.by_class else rows.T @ rows
            scatter: Floats = self.scatter + extra
        else:
            scatter = self.scatter.copy()
            for k, offset in enumerate(offsets):
                step = pairs[k, groups] * offset[:, None]
                half = (drift[k] + step / 2)[:, groups] * offset
                scatter[k if self.by_class else 0] += half + half.T
                drift[k] += step
        return Comoments(self.by_class, moments, scatter, self.peak, groups, pairs, drift)

    def _aligned(
        self, other: "Comoments", moments: Moments, schema: Schema
    ) -> tuple["Comoments", "Comoments"]:
        groups, ours, theirs = joint_groups(self.groups, other.groups)
        check_size(self.size(schema, self.by_class, len(ours)), schema)
        return self._about(moments, groups, ours), other._about(moments, groups, theirs)

    def plus(self, other: "Summable", schema: Schema) -> "Comoments":
        other = other.as_comoments(schema)
        ours, theirs = self._aligned(other, self.moments.plus(other.moments, schema), schema)
        return replace(
            ours,
            scatter=ours.scatter + theirs.scatter,
            peak=ours.peak + theirs.peak,
            pairs=ours.pairs + theirs.pairs,
            drift=ours.drift + theirs.drift,
        )

    def minus(self, other: "Summable", schema: Schema) -> "Comoments":
        other = other.as_comoments(schema)
        ours, theirs = self._aligned(other, self.moments.minus(other.moments, schema), schema)
        varies = ~ours.moments.constant
        kept: Bools = varies if self.by_class else varies.any(axis=0, keepdims=True)
        scatter = (ours.scatter - theirs.scatter) * (kept[:, :, None] & kept[:, None, :])
        before, after = (np.diagonal(each, axis1=1, axis2=2) for each in (ours.scatter, scatter))
        refuse_inexact(
            ROUNDING * (ours.peak + before) * kept > ACCURACY * after, schema, "features"
        )
        peak = (ours.peak + rounded_up(before)) * kept
        pairs = ours.pairs - theirs.pairs
        if (pairs < -ACCURACY * ours.pairs.max(initial=0)).any():
            raise never_learned("no rows had their pattern of blanks")
        if not all(map(_could_be_scatter, scatter, kept)):
            raise never_learned("no rows had those combinations of values")
        drift = (ours.drift - theirs.drift) * varies[:, :, None]
        return replace(ours, scatter=scatter, peak=peak, pairs=np.maximum(pairs, 0), drift=drift)

    def moved(self, move: Move) -> "Comoments":
        groups, used = moved_groups(self.groups, move)
        check_size(self.size(move.schema, self.by_class, len(used)), move.schema)
        classes = move.classes if self.by_class else None
        return Comoments(
            self.by_class,
            self.moments.moved(move),
            moved(self.scatter, classes, move.features, move.features),
            moved(self.peak, classes, move.features),
            groups,
            moved(self.pairs, move.classes, used, used),
            moved(self.drift, move.classes, move.features, used),
        )

    def scaled(self, factor: float) -> "Comoments":
        names = ("scatter", "peak", "pairs", "drift")
        arrays = {name: getattr(self, name) * factor for name in names}
        return replace(self, moments=self.moments.scaled(factor), **arrays)

    def as_comoments(self, schema: Schema) -> "Comoments":
        return self

    def check_within(self, weights: Floats, schema: Schema) -> None:
        self.moments.check_within(weights, schema)

    def agrees_with(self, schema: Schema) -> bool:
        n_classes, width = len(schema.classes), len(schema.feature_owners)
        n_matrices, n_groups = n_classes if self.by_class else 1, self.pairs.shape[-1]
        if not (
            isinstance(self.by_class, bool)
            and self.moments.agrees_with(schema)
            and self.moments.weight.axis == "features"
            and are_finite(self.scatter, n_matrices, width, width)
            and are_finite(self.peak, n_matrices, width)
            and are_counts(self.pairs, n_classes, n_groups, n_groups)
            and are_finite(self.drift, n_classes, width, n_groups)
            and are_positions(self.groups, width, stop=n_groups)
        ):
            return False
        # Where a feature is constant, rounding may leave its sum of squares just below zero.
        varies = ~self.moments.constant
        varies = varies if self.by_class else varies.any(axis=0, keepdims=True)
        squares = np.diagonal(self.scatter, axis1=1, axis2=2)
        return bool((squares[varies] >= 0).all() and (self.peak[varies] >= 0).all())


def _could_be_scatter(scatter: Floats, varies: Bools) -> bool:
    """Sums of products of real rows have no negative eigenvalue."""
    factor = ratio(varies.astype(float), np.sqrt(np.diagonal(scatter)))
    return is_positive_definite(scatter * factor * factor[:, None], -100 * ACCURACY)
