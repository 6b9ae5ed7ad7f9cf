"""The short panel of columns that `max_features` chooses, and how sure it may be of its answers.

Columns are ranked by their correlation-adjusted t-scores (Zuber and Strimmer, 2009). With "auto",
the whole ranking is made again in each of five splits, whose held-out rows choose the size.
"""

from dataclasses import dataclass

import numpy as np

from posteriori.arrays import Floats, Ints, is_count, is_positive
from posteriori.data.batch import LabelledBatch
from posteriori.data.schema import Column, Schema
from posteriori.data.validity import are_among
from posteriori.families.discriminant.plan import GaussianPlan
from posteriori.families.discriminant.regularisation import AMPLE_FREEDOM
from posteriori.inference.calibration import inverse_temperature, log_ratios
from posteriori.inference.decision import normalised
from posteriori.registry import stored
from posteriori.stats.moments import ratio
from posteriori.validation.folds import Folds

_SIZES = 1, 2, 3, 5, 7, 10, 14, 20, 28, 38, 50
_SHORTLIST = 300  # features of greatest F, among which correlations count
# Correlations among features that were picked from many are mostly luck, so they are shrunk more.
_RANKING_SHRINKAGE, _PANEL_SHRINKAGE = 0.5, 0.7
_AS_GOOD = 0.002  # in log-loss, within which the smaller panel wins
_LEAST_SPREAD = 1e-6  # within the classes, as a share of that of all rows


@stored("panel")
@dataclass(frozen=True, eq=False)
class Panel(GaussianPlan):
    columns: tuple[Column, ...]  # from the best
    shrinkage: float  # which "auto" stands for
    power: float  # by which the log-likelihoods are multiplied
    prior_share: float  # of each row's probability, which is spread as the classes are

    def agrees_with(self, schema: Schema) -> bool:
        return (
            super().agrees_with(schema)
            and are_among(self.columns, schema.columns)
            and 0 < len(set(self.columns)) == len(self.columns)
            and is_positive(self.power)
            and all(is_count(share) and share <= 1 for share in (self.shrinkage, self.prior_share))
        )


@dataclass(frozen=True)
class _Classes:
    """The features of some rows, in pooled standard deviations. A blank is at its class's mean."""

    centre: Floats
    scales: Floats  # 0 for a feature that never varies
    means: Floats  # classes x features, about the centre
    residuals: Floats  # rows x features, whose products add up to the correlations
    sizes: Floats  # classes x features: the weight of the filled cells
    freedoms: Floats  # of each feature's variance
    freedom: float  # of one without blanks

    @classmethod
    def of(cls, features: Floats, labels: Ints, weights: Floats, n_classes: int) -> "_Classes":
        members = (labels == np.arange(n_classes)[:, None]) * weights
        sizes, is_blank = members.sum(axis=1), np.isnan(features)
        counts = np.broadcast_to(sizes[:, None], (n_classes, features.shape[1]))
        if has_blanks := is_blank.any():
            features, counts = np.where(is_blank, 0, features), members @ ~is_blank
        sums, n_filled = members @ features, counts.sum(axis=0)
        centre = ratio(sums.sum(axis=0), n_filled)
        means = np.where(counts > 0, ratio(sums, counts), centre)
        residuals = features - means[labels]
        residuals *= np.sqrt(weights)[:, None] * (~is_blank if has_blanks else 1)
        means -= centre
        within, between = (
            np.einsum("ij,ij->j", residuals, residuals),
            (counts * means**2).sum(axis=0),
        )
        varies = within + between > (1e-13 * centre) ** 2 * n_filled
        roots = np.sqrt(np.maximum(within, _LEAST_SPREAD**2 * between)) * varies
        freedoms = np.maximum(n_filled - np.count_nonzero(counts, axis=0), 0)
        scales = ratio(np.sqrt(np.maximum(freedoms, 1)), roots)
        residuals *= ratio(np.ones(len(roots)), roots)
        freedom = max(sizes.sum() - np.count_nonzero(sizes), 1)
        return cls(centre, scales, means * scales, residuals, counts, freedoms, freedom)

    def t_scores(self) -> Floats:
        """Classes x features. With blanks, those of a full feature that is just as significant.

        A variance from a few cells is often tiny by luck. The match is by Bartlett's chi-square,
        and counts only for the share of the rows that the feature can help.
        """
        t_scores = self.means * np.sqrt(self.sizes)
        squares, offset = (t_scores**2).sum(axis=0), (len(t_scores) - 3) / 2
        chi_squares = np.maximum(self.freedoms + offset, 0) * np.log1p(
            ratio(squares, self.freedoms)
        )
        matched = self.freedom * np.expm1(chi_squares / max(self.freedom + offset, 0.5))
        filled = self.sizes.sum(axis=0) / self.sizes.sum(axis=0).max()
        return t_scores * np.where(filled < 1 - 1e-9, np.sqrt(filled * ratio(matched, squares)), 1)

    def ranking(self, owners: Ints, n_columns: int) -> Ints:
        """The positions of the best columns, from the best. A category adds up its levels."""
        t_scores = self.t_scores()
        plain = np.round((t_scores**2).sum(axis=0), 9)
        shortlist = np.argsort(-plain, kind="stable")[: max(_SHORTLIST, 2 * n_columns)]
        residuals, t_scores = self.residuals[:, shortlist], t_scores[:, shortlist]
        shrinkage = max(self._shrinkage(residuals), _RANKING_SHRINKAGE * self._scarcity, 1e-3)
        _, roots, axes = np.linalg.svd(residuals, full_matrices=False)
        stretches = ((1 - shrinkage) * roots**2 + shrinkage) ** -0.5 - shrinkage**-0.5
        adjusted = t_scores / np.sqrt(shrinkage) + (t_scores @ axes.T * stretches) @ axes
        merits = np.bincount(owners[shortlist], (adjusted**2).sum(axis=0), owners.max() + 1)
        # Each further level gains something by chance, and costs as much again on new rows.
        merits -= 2 * np.maximum(np.bincount(owners) - 2, 0) * (len(t_scores) - 1)
        merits, columns = np.round(merits, 7), np.flatnonzero(np.bincount(owners))
        return columns[np.argsort(-merits[columns], kind="stable")[:n_columns]]

    def shrinkage(self, kept: Ints) -> float:
        """That of a panel of these features."""
        return float(
            max(self._shrinkage(self.residuals[:, kept]), _PANEL_SHRINKAGE * self._scarcity)
        )

    @property
    def _scarcity(self) -> float:
        """Near 1 if the features far outnumber the rows, and 0 if the rows are ample."""
        width = len(self.centre)
        return width / (width + self.freedom) * self._fading(width)

    def _fading(self, width: int) -> float:
        return max(1 - (self.freedom / (AMPLE_FREEDOM * width)) ** 2, 0)

    def _shrinkage(self, residuals: Floats) -> float:
        """That of least squared error, as in `regularisation`."""
        n_rows, width = residuals.shape
        products = residuals @ residuals.T if n_rows < width else residuals.T @ residuals
        squares = max((products**2).sum() - np.trace(products), 1e-12)
        return self._fading(width) * min(
            (width * (width - 1) + squares) / self.freedom / squares, 1
        )

    def scores(self, features: Floats, kept: Ints) -> Floats:
        """Those of LDA on these features, for other rows. A blank is at the centre."""
        residuals, means = self.residuals[:, kept], self.means[:, kept]
        correlations = (1 - self.shrinkage(kept)) * residuals.T @ residuals
        np.fill_diagonal(correlations, 1 + 1e-6)
        slopes = np.linalg.solve(correlations, means.T)
        standardised = np.nan_to_num((features[:, kept] - self.centre[kept]) * self.scales[kept])
        return standardised @ slopes - (means.T * slopes).sum(axis=0) / 2


def panel_of_size(batch: LabelledBatch, size: int) -> Panel:
    """Its probabilities are those of plain LDA."""
    return _panel(batch, batch.features(), size, power=1.0, prior_share=0.0)


def best_panel(batch: LabelledBatch, folds: Folds, weights: Floats) -> Panel:
    """`weights` say how much evidence each held-out row is, one split after another."""
    features, schema = batch.features(), batch.schema
    owners, n_classes = schema.feature_owners, len(schema.classes)
    n_columns = int(np.count_nonzero(np.bincount(owners)))
    sizes = sorted({min(size, n_columns) for size in _SIZES})
    by_split = []
    for i, test in enumerate(folds.tests):
        train = folds.train(i)
        classes = _Classes.of(features[train], batch.labels[train], batch.weights[train], n_classes)
        ranking, rows = classes.ranking(owners, sizes[-1]), features[test]
        by_split.append([classes.scores(rows, _features_of(ranking[:n], owners)) for n in sizes])

    truth, shares = (
        batch.labels[np.concatenate(folds.tests)],
        np.bincount(batch.labels, batch.weights, n_classes),
    )
    with np.errstate(divide="ignore"):
        log_shares = np.log(shares / shares.sum())
    prior_share = 1 / max(float(weights.sum()), 2)  # no surer than so many rows can bear out
    powers, losses = [], []
    for scores in np.concatenate(by_split, axis=1):
        powers.append(min(inverse_temperature(scores, truth, weights, log_shares, 0.05), 1))
        ratios = log_ratios(normalised(powers[-1] * scores, log_shares), log_shares, prior_share)
        losses.append(-np.average(ratios[np.arange(len(truth)), truth], weights=weights))
    # Few rows make the losses noisy, and neighbouring sizes do about alike.
    smoothed = np.convolve([losses[0], *losses, losses[-1]], [0.25, 0.5, 0.25], "valid")
    best = int(np.argmax(smoothed <= smoothed.min() + _AS_GOOD))
    return _panel(batch, features, sizes[best], round(powers[best], 6), prior_share)


def _panel(
    batch: LabelledBatch, features: Floats, size: int, power: float, prior_share: float
) -> Panel:
    schema = batch.schema
    classes = _Classes.of(features, batch.labels, batch.weights, len(schema.classes))
    ranking = classes.ranking(schema.feature_owners, size)
    shrinkage = round(classes.shrinkage(_features_of(ranking, schema.feature_owners)), 9)
    return Panel(tuple(schema.columns[i] for i in ranking.tolist()), shrinkage, power, prior_share)


def _features_of(columns: Ints, owners: Ints) -> Ints:
    is_kept = np.zeros(owners.max() + 1, bool)
    is_kept[columns] = True
    return np.flatnonzero(is_kept[owners])
