"""The rule by which mixture discriminant analysis shares a class's rows among its subclasses."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from posteriori.arrays import Floats, Ints, are_finite
from posteriori.data.batch import LabelledBatch
from posteriori.data.plan import NO_PLAN
from posteriori.data.quantiles import LEAST_ROWS
from posteriori.data.schema import Schema
from posteriori.data.validity import are_levels
from posteriori.data.values import Level, as_level
from posteriori.families.discriminant.coordinates import Coordinates, distinct_points
from posteriori.families.discriminant.plan import GaussianPlan
from posteriori.families.growth import labels_with_rows
from posteriori.registry import stored
from posteriori.stats.summary import Summary

_COMMON_SHARE = 0.1  # of its class, with which a subclass may consist of copies of one row
_LEAST_SHARE = 0.02  # of a row; a smaller share goes to its other subclasses
_STARTS, _STEPS = 2, 8
_MOST_FOR_COVARIANCE = 256  # coordinates, for the steps that need their covariance


def subclass(label: Any, number: int) -> str:
    return f"{as_level(label)!r} #{number + 1}"


@stored("subclasses")
@dataclass(frozen=True, eq=False)
class Subclasses(GaussianPlan):
    """Within each class, shares are the softmax of linear scores. One without any stays whole."""

    reveals = "the centres of the subclasses"

    coordinates: Coordinates
    labels: tuple[Level, ...]  # the class of each subclass
    slopes: Floats  # subclasses x coordinates
    intercepts: Floats

    @classmethod
    def of(cls, batch: LabelledBatch, most_subclasses: int) -> "Subclasses":
        return cls._on(Coordinates.of(batch), batch, most_subclasses)

    @classmethod
    def _on(
        cls, coordinates: Coordinates, batch: LabelledBatch, most_subclasses: int
    ) -> "Subclasses":
        """k-means in each class, and then EM with one covariance for all subclasses."""
        points, counts = distinct_points(coordinates.read(batch), batch)
        present, counts = batch.schema.classes[counts.any(axis=0)], counts[:, counts.any(axis=0)]
        classes = [(points[weights > 0], weights[weights > 0]) for weights in counts.T]
        shares = [
            _clusters(
                members,
                weights,
                min(most_subclasses, len(members), int(weights.sum() / LEAST_ROWS + 1e-6)),
            )
            for members, weights in classes
        ]
        full_covariance = points.shape[1] <= min(_MOST_FOR_COVARIANCE, counts.sum() / 5)
        for _ in range(_STEPS if full_covariance else 1):
            rules = _rules(classes, shares, full_covariance)
            shares = [
                _shares(members @ slopes.T + intercepts) * weights[:, None]
                for (members, weights), (slopes, intercepts) in zip(classes, rules, strict=True)
            ]
        rules = [_without_tiny(*rule, *rows) for rule, rows in zip(rules, classes, strict=True)]
        labels = [
            as_level(label)
            for label, (_, intercepts) in zip(present.tolist(), rules, strict=True)
            for _ in intercepts
        ]
        return cls(coordinates, tuple(labels), *map(np.concatenate, zip(*rules, strict=True)))

    def with_classes_of(self, batch: LabelledBatch, most_subclasses: int) -> "Subclasses":
        """With rules for those of the batch's classes that have none."""
        new = self._on(self.coordinates, batch, most_subclasses)
        both = replace(
            self,
            labels=self.labels + new.labels,
            slopes=np.vstack([self.slopes, new.slopes]),
            intercepts=np.r_[self.intercepts, new.intercepts],
        )
        n_old = len(self.labels)
        added = [n_old + i for i, label in enumerate(new.labels) if label not in self._rules]
        return both._only(sorted([*range(n_old), *added], key=both.labels.__getitem__))

    def within(self, summary: Summary) -> "Subclasses":
        """Without the classes, and the names of the levels, that have no rows."""
        labels = labels_with_rows(summary)
        kept = self._only([i for i, label in enumerate(self.labels) if label in labels])
        return replace(kept, coordinates=self.coordinates.within(summary.schema))

    def _only(self, rules: list[int]) -> "Subclasses":
        labels = tuple(self.labels[i] for i in rules)
        return replace(
            self, labels=labels, slopes=self.slopes[rules], intercepts=self.intercepts[rules]
        )

    def agrees_with(self, schema: Schema) -> bool:
        return (
            super().agrees_with(schema)
            and self.coordinates.agrees_with(schema)
            and are_levels(self.labels)
            and list(self.labels) == sorted(self.labels)
            and are_finite(self.slopes, len(self.labels), len(self.coordinates.means))
            and are_finite(self.intercepts, len(self.labels))
        )

    @cached_property
    def _rules(self) -> dict[Level, list[int]]:
        rules = defaultdict(list)
        for i, label in enumerate(self.labels):
            rules[label].append(i)
        return dict(rules)

    def _rules_of(self, label: Any) -> list[int]:
        return self._rules.get(as_level(label), [])

    def names(self, classes: Any) -> dict[str, int]:
        """The name of every subclass that these classes can have, and the position of its class."""
        return {
            subclass(label, number): k
            for k, label in enumerate(classes.tolist())
            for number in range(len(self._rules_of(label)) or 1)
        }

    def divide(self, batch: LabelledBatch) -> LabelledBatch:
        """The rows with subclasses as their labels: one copy for each that has a share of it."""
        points = np.nan_to_num(self.coordinates.read(batch))
        names = list(self.names(batch.schema.classes))
        parts: list[tuple[Ints, Ints, Floats]] = [(np.empty(0, int), np.empty(0, int), np.empty(0))]
        first = 0
        for k, label in enumerate(batch.schema.classes.tolist()):
            rows, rules = np.flatnonzero(batch.labels == k), self._rules_of(label)
            shares = (
                _shares(points[rows] @ self.slopes[rules].T + self.intercepts[rules])
                if len(rules)
                else np.ones((len(rows), 1))
            )
            members, numbers = np.nonzero(shares)
            parts.append((rows[members], first + numbers, shares[members, numbers]))
            first += shares.shape[1]
        rows, labels, shares = map(np.concatenate, zip(*parts, strict=True))
        classes, places = np.unique(np.array(names, object), return_inverse=True)
        schema = replace(batch.schema, classes=classes, declared=(), plan=NO_PLAN)
        return replace(
            batch.take(rows),
            schema=schema,
            labels=places[labels].astype(np.int32),
            weights=batch.weights[rows] * shares,
        )


def _shares(scores: Floats) -> Floats:
    by_subclass = np.ascontiguousarray(scores.T)  # NumPy is slow along short rows
    odds = np.exp(by_subclass - by_subclass.max(axis=0))
    odds[odds < np.minimum(_LEAST_SHARE * odds.sum(axis=0), 1)] = 0
    return np.ascontiguousarray((odds / odds.sum(axis=0)).T)


def _without_tiny(
    slopes: Floats, intercepts: Floats, points: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """One class's rule without its subclasses of a row or two, whose means would be those rows."""
    while len(intercepts) > 1:
        shares = _shares(points @ slopes.T + intercepts)
        sizes, n_points = weights @ shares, shares.sum(axis=0)
        n_rows = np.where(sizes >= _COMMON_SHARE * weights.sum(), sizes, n_points).round(6)
        if n_rows.min() > LEAST_ROWS - 1:
            break
        slopes, intercepts = (np.delete(part, n_rows.argmin(), 0) for part in (slopes, intercepts))
    return slopes, intercepts


def _seeds(points: Floats, weights: Floats, n_seeds: int, random: np.random.RandomState) -> Floats:
    """k-means++: a point is drawn in proportion to its squared distance from the seeds so far."""
    seeds, odds, nearest = [], weights, np.full(len(points), np.inf)
    for draw in random.random_sample(n_seeds):
        totals = odds.cumsum()
        seeds.append(points[totals.searchsorted(draw * totals[-1])])
        nearest = np.minimum(nearest, ((points - seeds[-1]) ** 2).sum(axis=1))
        odds = weights * nearest
    return np.array(seeds)


def _clusters(points: Floats, weights: Floats, n_clusters: int) -> Floats:
    """Each point's weight in its cluster, from the best of a few runs of k-means.

    scikit-learn's would add up in an order that depends on its threads.
    """
    if n_clusters < 2:
        return weights[:, None]
    random, squares = np.random.RandomState(np.random.PCG64(0)), (points**2).sum(axis=1)
    runs = []
    for _ in range(_STARTS):
        centres = _seeds(points, weights, n_clusters, random)
        for _ in range(_STEPS // 2):
            distances = squares[:, None] - 2 * points @ centres.T + (centres**2).sum(axis=1)
            distances = np.maximum(distances, 0).round(9)  # so that rounding breaks no tie
            shares = (distances.argmin(axis=1)[:, None] == np.arange(len(centres))) * weights[
                :, None
            ]
            shares = shares[:, shares.any(axis=0)]
            before, centres = centres, shares.T @ points / shares.sum(axis=0)[:, None]
            if np.array_equal(before, centres):
                break
        runs.append((round(weights @ distances.min(axis=1) / weights.sum(), 9), shares))
    return min(runs, key=lambda run: run[0])[1]


def _rules(
    classes: list[tuple[Floats, Floats]], shares: list[Floats], full_covariance: bool
) -> list[tuple[Floats, Floats]]:
    """Each class's slopes and intercepts, from its rows' weights in its subclasses."""
    shares = [class_shares[:, class_shares.any(axis=0)] for class_shares in shares]
    sizes = [class_shares.sum(axis=0) for class_shares in shares]
    means = [
        class_shares.T @ points / size[:, None]
        for (points, _), class_shares, size in zip(classes, shares, sizes, strict=True)
    ]
    weight, centres = sum(size.sum() for size in sizes), np.concatenate(means)
    weighted = centres.T * np.concatenate(sizes)
    if full_covariance:
        scatter = (
            sum((points.T * weights) @ points for points, weights in classes) - weighted @ centres
        )
        slopes = np.linalg.solve(scatter / weight + 0.01 * np.eye(len(scatter)), centres.T).T
    else:
        squares = sum(weights @ points**2 for points, weights in classes)
        scatter = squares - (weighted.T * centres).sum(axis=0)
        slopes = centres / (scatter / weight + 0.01)
    intercepts = np.log(np.concatenate(sizes)) - (slopes * centres).sum(axis=1) / 2
    spans = pairwise(accumulate(map(len, sizes), initial=0))
    return [(slopes[start:stop], intercepts[start:stop]) for start, stop in spans]
