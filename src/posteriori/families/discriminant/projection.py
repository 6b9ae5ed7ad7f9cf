"""Fisher's projection, and the model that classifies in its first axes."""

from dataclasses import dataclass, replace

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.batch import Batch
from posteriori.families.discriminant.gaussian import Gaussian
from posteriori.inference.decision import normalised

_ZERO_SHARE = 1e-13  # an eigenvalue below this share of the first, or of 1, is rounding
_OFF_ORIGIN_SHARE = 1e-6  # a centroid is off the origin beyond this share of the furthest one


@dataclass(frozen=True)
class Projection:
    """The axes along which the class means lie furthest apart, given their one covariance."""

    model: Gaussian
    log_priors: Floats
    origin: Floats  # the prior-weighted mean, standardised
    axes: Floats  # standardised columns x axes
    mixes: Floats  # classes x axes: the covariance times an axis is this mix of the class means
    ratios: Floats

    @classmethod
    def of(
        cls, model: Gaussian, priors: Floats, log_priors: Floats, most_axes: int | None
    ) -> "Projection":
        origin = priors @ model.means
        means = model.means - origin
        solved = model.factors.solve(0, means)
        roots = np.sqrt(priors)[:, None]
        eigenvalues, vectors = _eigen(roots * solved, roots * means)
        rank = np.count_nonzero(
            eigenvalues[: len(means) - 1] > _ZERO_SHARE * eigenvalues.max(initial=1)
        )
        kept = slice(min(rank, means.shape[1], most_axes or rank))
        mixes = roots * vectors[:, kept] / np.sqrt(eigenvalues[kept])

        # The sign rule: the first class that is clearly off the origin lies on the negative side.
        centroids = means @ solved.T @ mixes
        first = np.argmax(abs(centroids) > _OFF_ORIGIN_SHARE * abs(centroids).max(axis=0), axis=0)
        mixes *= -np.sign(centroids[first, np.arange(len(first))])
        ratios = eigenvalues[kept] / eigenvalues[:rank].sum()
        return cls(model, log_priors, origin, solved.T @ mixes, mixes, ratios)

    def reduced(self) -> Gaussian:
        """The same covariance with the means moved into the span of the axes.

        Its posteriors are those of the distances in the projection, and it handles blanks as is.
        """
        means = self.model.means - self.origin
        return replace(self.model, means=self.origin + means @ self.axes @ self.mixes.T @ means)

    def transform(self, batch: Batch) -> Floats:
        """The scores. For a row with blanks, their expected value given the filled cells."""
        rows, blank = self.model.units.read(batch)
        scores = (rows - self.origin) @ self.axes
        if blank is not None and (has_blanks := blank.any(axis=1)).any():
            rows, blank = rows[has_blanks], blank[has_blanks]
            linear = self.model.score_rows(rows, blank, relative=True)
            expected = normalised(linear, self.log_priors, as_logs=False) @ self.model.means
            # The regression of a score on the filled cells is a mix of the discriminant scores.
            linear -= self.model.score_rows(expected * ~blank, blank, relative=True)
            scores[has_blanks] = (expected - self.origin) @ self.axes + linear @ self.mixes
        return scores


def _eigen(solved: Floats, means: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues of `solved @ means.T`, from the greatest, and their vectors.

    Both are classes x columns. The problem is only as large as the lesser of those two.
    """
    if len(means) <= means.shape[1] + 1:
        eigenvalues, vectors = np.linalg.eigh(solved @ means.T)
        return eigenvalues[::-1], vectors[:, ::-1]
    basis, triangle = np.linalg.qr(means)
    eigenvalues, vectors = np.linalg.eigh(basis.T @ solved @ triangle.T)
    return eigenvalues[::-1], basis @ vectors[:, ::-1]
