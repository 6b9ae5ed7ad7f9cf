"""The nonlinear bases of flexible discriminant analysis."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, repeat
from typing import Literal, TypeAlias

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from posteriori.arrays import Bools, Floats, Ints, are_counts, are_finite, is_finite
from posteriori.data.batch import Batch, LabelledBatch
from posteriori.data.notices import FEW_ROWS
from posteriori.data.plan import Plan
from posteriori.data.quantiles import LEAST_ROWS, column_quantiles
from posteriori.data.schema import Column, Schema
from posteriori.data.validity import are_numeric
from posteriori.families.discriminant.coordinates import Coordinates, Indicators, distinct_points
from posteriori.families.discriminant.landmarks import draw_landmarks
from posteriori.kernels import threads
from posteriori.kernels.densities import radial
from posteriori.registry import stored

Shape: TypeAlias = Literal["matern", "laplace", "gaussian"]

# What the distance is multiplied by, whether it is squared, and the slope of the factor in front.
SHAPES = {"matern": (2.0, False, 1.0), "laplace": (1.0, False, 0.0), "gaussian": (1.0, True, 0.0)}
GRID = 2.0**22  # steps in a unit of the coordinates; see `_on_grid`
_RELEVANCE_POINTS, _ROUNDS = 300, 2  # of the trial fit, whose work grows with the points cubed
_SORTED_CELLS = 2**17  # at a time, since sorting takes several times their memory
_RAMPS = 8  # of one column, at most
_CONSTANT_RAMP_WIDTH = 2.0**-20  # the relative width of a constant column's ramp
_RAMP_PENALTY = 100.0  # at which one `penalty` suits both bases


def _on_grid(points: Floats) -> Floats:
    """Rounds so that sums of products are exact, which gives a row the same bits in any batch."""
    return np.round(points * GRID) / GRID


def _similarities(
    points: Floats, others: Floats, shape: Shape, width: float, extra: Floats | float = 0.0
) -> Floats:
    squares = (points**2).sum(axis=1) + extra, (others**2).sum(axis=1)
    return _of_products(points @ others.T.copy(), squares, shape, width)


def _of_products(
    products: Floats, squares: tuple[Floats, Floats], shape: Shape, width: float
) -> Floats:
    """Turns inner products into similarities in place, given both sides' squared lengths."""
    factor, is_squared, slope = SHAPES[shape]
    radial(products, *squares, factor / width ** (1 + is_squared), is_squared, slope)
    return products


@stored("kernel")
@dataclass(frozen=True, eq=False)
class KernelBasis(Plan):
    """A row's similarity to each of some points, the landmarks."""

    coordinates: Coordinates
    scales: Floats
    landmarks: Floats
    shape: Shape
    width: float
    holds_rows: bool = True  # as the landmarks, in a model from a file of version 2
    is_early: bool = False  # chosen from only a few rows

    @classmethod
    def of(
        cls, batch: LabelledBatch, shape: Shape, width: float, size: int, weigh: bool
    ) -> "KernelBasis":
        coordinates = Coordinates.of(batch)
        points, counts = distinct_points(coordinates.read(batch), batch)
        scales = _to_unit_distance(np.ones(points.shape[1]), coordinates.variances)
        for _ in range(_ROUNDS if weigh and len(points) > 1 else 0):
            tried = _on_grid(points[:_RELEVANCE_POINTS] * scales)
            relevance = _relevance(tried, counts[:_RELEVANCE_POINTS]) * scales**2
            owners = coordinates.owners
            relevance = (np.bincount(owners, relevance) / np.bincount(owners))[owners]
            if relevance.max() > 1e-20:
                scales = _to_unit_distance(relevance**0.25, coordinates.variances)
        landmarks = draw_landmarks(_on_grid(points * scales), counts.round(6).argmax(axis=1), size)
        return cls(
            coordinates,
            scales,
            _on_grid(landmarks),
            shape,
            float(width),
            holds_rows=False,
            is_early=bool(counts.sum().round(6) < FEW_ROWS),
        )

    @property
    def reveals(self) -> str:  # type: ignore[override]
        if self.holds_rows:
            return "training rows, rescaled, as the landmarks of the kernel"
        return "random points near groups of rows, as the landmarks of the kernel"

    def __len__(self) -> int:
        return len(self.landmarks)

    def agrees_with(self, schema: Schema) -> bool:
        return (
            self.coordinates.agrees_with(schema)
            and are_counts(self.scales, len(self.coordinates.means))
            and are_finite(self.landmarks, max(len(self), 1), len(self.scales))
            and self.shape in SHAPES
            and is_finite(self.width)
            and self.width > 0
            and isinstance(self.holds_rows, bool)
            and isinstance(self.is_early, bool)
        )

    def _points(self, batch: Batch) -> tuple[Floats, Floats]:
        """The points, and what each blank adds: its mean squared distance from the centre."""
        points = self.coordinates.read(batch)
        is_blank = np.isnan(points)
        return _on_grid(np.where(is_blank, 0, points) * self.scales), is_blank * self.variances

    @cached_property
    def variances(self) -> Floats:
        return _on_grid(self.coordinates.variances * self.scales**2)

    def expand(self, batch: Batch) -> Floats:
        points, extra = self._points(batch)
        return _similarities(points, self.landmarks, self.shape, self.width, extra.sum(axis=1))

    def distances_to_landmarks(self, batch: Batch) -> Floats:
        """From each row to the nearest one, in the columns that the row has."""
        points = self.coordinates.read(batch) * self.scales
        filled, points = ~np.isnan(points), np.nan_to_num(points)
        squares = filled @ self.landmarks.T**2 - 2 * points @ self.landmarks.T
        return np.sqrt(np.maximum(squares.min(axis=1) + (points**2).sum(axis=1), 0))

    @cached_property
    def spacing(self) -> float:
        """The distance within which nine landmarks in ten have one of another group."""
        some, lengths = self.landmarks[:: len(self) // 200 + 1], (self.landmarks**2).sum(axis=1)
        squares = (some**2).sum(axis=1)[:, None] - 2 * some @ self.landmarks.T + lengths
        nearest = np.partition(squares, LEAST_ROWS, axis=1)[:, LEAST_ROWS]
        return float(np.sqrt(max(np.quantile(nearest, 0.9), 0)))

    def itemise(self, batch: Batch, slopes: Floats) -> tuple[Floats, Floats]:
        """Each coordinate's part of a weighted sum of the features, less that of a blank row.

        A squared distance is a sum over the coordinates, so the change in a similarity is shared
        as the change in that sum is. Also returns the features of a blank row.
        """
        (points, extra), centre = self._points(batch), np.zeros((1, len(self.scales)))
        total_variance = self.variances.sum()
        (blank,) = _similarities(centre, self.landmarks, self.shape, self.width, total_variance)
        square_changes = points**2 + extra - self.variances
        changes = square_changes.sum(axis=1, keepdims=True) - 2 * points @ self.landmarks.T
        rates = slopes * (self.expand(batch) - blank) / np.where(changes, changes, np.inf)
        parts = square_changes * rates.sum(axis=1, keepdims=True)
        return parts - 2 * points * (rates @ self.landmarks), blank

    def expand_completed(self, batch: Batch, known: Bools, n_donors: int) -> Iterator[Floats]:
        """The features, as each of some landmarks in turn supplies the unknown coordinates."""
        (points, extra), landmarks = self._points(batch), self.landmarks
        products, lengths = (points * known) @ landmarks.T, (landmarks**2).sum(axis=1)
        squares = (points**2 + extra) @ known
        for donor in landmarks[:: -(-len(self) // n_donors)] * ~known:
            both = squares + donor @ donor, lengths
            yield _of_products(products + landmarks @ donor, both, self.shape, self.width)

    def values_of(self, column: Column) -> Floats:
        """The landmarks' values of a numeric column, if it counts for enough to tell them."""
        if column not in self.coordinates.columns:
            return np.empty(0)
        i = self.coordinates.columns.index(column)
        if self.scales[i] * GRID < 100:
            return np.empty(0)
        return self.coordinates.numbers_at(i, self.landmarks[:, i] / self.scales[i])

    def changes_by_swaps(
        self, rows: Ints, donors: Ints, slopes: Floats
    ) -> Iterator[tuple[int, Floats]]:
        """How the features times `slopes` change as some landmarks take the cells of others.

        For each variable in turn, it yields its first coordinate and the changes.
        """
        points, given, across = self.landmarks[rows], self.landmarks[donors], self.landmarks.T
        products, lengths = points @ across, (self.landmarks**2).sum(axis=1)
        before = _similarities(points, self.landmarks, self.shape, self.width) @ slopes
        starts = np.flatnonzero(np.diff(self.coordinates.owners, prepend=-1, append=-1)).tolist()
        for start, stop in pairwise(starts):
            old, new = points[:, start:stop], given[:, start:stop]
            squares = lengths[rows] + (new**2 - old**2).sum(axis=1), lengths
            swapped = products + (new - old) @ across[start:stop]
            yield start, _of_products(swapped, squares, self.shape, self.width) @ slopes - before

    @cached_property
    def penalty(self) -> Floats:
        """The kernel's own norm, and a trace of a ridge for landmarks that coincide."""
        matrix = _similarities(self.landmarks, self.landmarks, self.shape, self.width)
        matrix.flat[:: len(matrix) + 1] += 1e-6
        return matrix


def _to_unit_distance(scales: Floats, variances: Floats) -> Floats:
    """Rescales so that the root mean square distance between two rows is 1."""
    return scales / np.sqrt(2 * variances @ scales**2) if len(scales) else scales


def _relevance(points: Floats, counts: Floats) -> Floats:
    """The mean squared slope along each coordinate of a kernel regression of the classes.

    Radhakrishnan and others (2024) learn a whole metric this way; its diagonal does as well here.
    """
    weights = counts.sum(axis=1)
    counts = counts[:, np.argsort(-counts.sum(axis=0).round(6), kind="stable")[:32]]
    targets = counts / weights[:, None] - counts.sum(axis=0) / weights.sum()
    matrix = _similarities(points, points, "matern", 1)
    matrix.flat[:: len(matrix) + 1] += 0.1 / weights
    coefficients = cho_solve(cho_factor(matrix, check_finite=False), targets, check_finite=False)
    # The slope of the Matern kernel, over the distance.
    pulls = _similarities(points, points, "laplace", 0.5)
    relevance = np.zeros(points.shape[1])
    for dual in coefficients.T[: 1 if targets.shape[1] == 2 else None]:
        relevance += (
            weights @ (pulls @ (dual[:, None] * points) - (pulls @ dual)[:, None] * points) ** 2
        )
    return relevance


@stored("additive")
@dataclass(frozen=True, eq=False)
class AdditiveBasis(Plan):
    """Ramps from 0 to 1 between a numeric column's quantiles, and indicators of the levels.

    Their sums are broken lines that are flat outside the training range. A ridge on them keeps
    each piece from being steep.
    """

    reveals = "quantiles of the numeric columns"

    columns: tuple[Column, ...]  # of each ramp
    lows: Floats
    highs: Floats
    indicators: Indicators
    lowered: tuple[int, ...] = ()  # ramps that run from -1 to 0, as they came below earlier rows

    @classmethod
    def of(cls, batch: LabelledBatch, size: int) -> "AdditiveBasis":
        schema, ramps = batch.schema, []
        n_ramps = ramps_for_a_column(size, schema)
        columns = sorted(schema.nodes[: len(schema.numbers)])
        for column, knots in zip(columns, knots_of(batch, columns, n_ramps), strict=True):
            ramps += [(column, low, high) for low, high in pairwise(knots.tolist())]
        lows, highs = (np.array([ramp[i] for ramp in ramps]) for i in (1, 2))
        return cls(tuple(ramp[0] for ramp in ramps), lows, highs, Indicators.of(batch, 1))

    def __len__(self) -> int:
        return max(len(self.columns) + len(self.indicators.owners), 1)

    def agrees_with(self, schema: Schema) -> bool:
        return (
            are_numeric(self.columns, schema)
            and all(are_finite(ends, len(self.columns)) for ends in (self.lows, self.highs))
            and bool((self.lows < self.highs).all())
            and self.indicators.agrees_with(schema)
            and self.indicators.levels == tuple(self.indicators.named.values())
            and self.lowered == tuple(i for i in range(len(self.columns)) if i in self.lowered)
            and all(type(i) is int for i in self.lowered)
        )

    @cached_property
    def origins(self) -> Floats:
        """Where each ramp is 0."""
        return np.where(np.isin(np.arange(len(self.columns)), self.lowered), self.highs, self.lows)

    def expand(self, batch: Batch) -> Floats:
        """The features of each row, with NaN for those of a blank."""
        clipped = np.clip(batch.numbers_of(self.columns), self.lows, self.highs)
        features = np.hstack(
            [(clipped - self.origins) / (self.highs - self.lows), self.indicators.read(batch)]
        )
        return np.ascontiguousarray(features) if features.shape[1] else np.zeros((len(batch), 1))

    @property
    def penalty(self) -> Floats:
        return np.full(len(self), _RAMP_PENALTY)

    def values_of(self, column: Column) -> Floats:
        """The ends of a numeric column's ramps."""
        ramps = np.array([name == column for name in self.columns], bool)
        return np.r_[self.lows[ramps], self.highs[ramps]]

    @property
    def sources(self) -> list[Column]:
        """For each feature, its column."""
        return [*self.columns, *(self.indicators.columns[i] for i in self.indicators.owners)]

    def owners(self, schema: Schema) -> Ints:
        """For each feature, the position of its column."""
        return np.array([schema.position(name, "basis") for name in self.sources] or [0])


Basis: TypeAlias = KernelBasis | AdditiveBasis


def ramps_for_a_column(size: int, schema: Schema) -> int:
    return int(np.clip(size // max(len(schema.numbers), 1), 1, _RAMPS))


def knots_of(batch: LabelledBatch, columns: list[Column], n_ramps: int) -> list[Floats]:
    """Each column's quantiles, or its few values. A value of fewer than four rows is blurred."""
    shares = np.linspace(0.01, 0.99, n_ramps + 1)
    knots: list[Floats] = []
    for few in threads.chunks(len(columns), _SORTED_CELLS // max(len(batch), 1)):
        cells = batch.numbers_of(columns[few])
        quantiles = column_quantiles(cells, batch.weights, shares, LEAST_ROWS)
        knots += map(_knots, cells.T, repeat(batch.weights), quantiles.T)
    return knots


def _knots(cells: Floats, weights: Floats, quantiles: Floats) -> Floats:
    """The first that gives two knots: the quantiles, the few values, the ends, the spread."""
    filled = ~np.isnan(cells)
    values = np.unique(cells[filled])
    if len(values) > len(quantiles) and len(knots := np.unique(quantiles)) > 1:
        return knots
    if len(values) < 2:  # a ramp that is always 0 records the blanks, for any later ones
        return np.r_[
            values, values + np.maximum(abs(values) * _CONSTANT_RAMP_WIDTH, _CONSTANT_RAMP_WIDTH**5)
        ]
    counts = np.bincount(values.searchsorted(cells[filled]), weights[filled]).astype(float)
    at_values, at_ends = (counts.cumsum() - counts / 2) / counts.sum(), np.array([0.0, 1.0])
    for shares in (at_values, at_ends) if len(values) <= len(quantiles) else (at_ends,):
        knots = np.unique(column_quantiles(values[:, None], counts, shares, LEAST_ROWS))
        if len(knots) > 1:
            return knots
    mean = np.average(values, weights=counts)  # of a table that has only a few rows
    return np.unique(mean + np.array([-2, 2]) * np.average(abs(values - mean), weights=counts))
