"""Canonical discriminant analysis, with the tests of a one-way MANOVA."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import stats

from posteriori.arrays import Bools, Floats
from posteriori.errors import quietly
from posteriori.families.discriminant.factors import Whitened
from posteriori.families.discriminant.likelihood import Discriminant, Discriminants
from posteriori.families.discriminant.matrices import ZERO_EIGENVALUE
from posteriori.families.discriminant.projection import Projection
from posteriori.families.discriminant.regularisation import Regularisation
from posteriori.sheets import MOST_LINES, Sheet, Sheets
from posteriori.stats.rows import spread_of
from posteriori.stats.summary import Summary


class FTest(NamedTuple):
    """A statistic and its F approximation. `p` is NaN where the test does not hold."""

    value: float
    F: float
    df1: float
    df2: float
    p: float


@dataclass(frozen=True, repr=False)
class Canonical(Sheets):
    """What `LDA.canonical` returns. It prints as tables.

    Attributes
    ----------
    eigenvalues, correlations : array
        For each axis, the ratio of the scatter between the classes to that within them, and the
        canonical correlation.
    wilks, pillai, hotelling_lawley, roy : FTest
        Whether the class means differ: each has `value`, `F`, `df1`, `df2` and `p`. Wilks's uses
        Rao's F. Roy's is the largest eigenvalue, and its `p` a lower bound.
    bartlett : table
        For each axis, whether it and those after it matter: `wilks`, `chi2`, `df` and `p`.
    univariate : table
        For each feature by itself: `F`, `df1`, `df2` and `p`.
    coefficients, standardised_coefficients, structure : table, features x axes
        The axes in the user's units; times each feature's deviation within the classes; and the
        correlations of features with axes within the classes.
    centroids : table, classes x axes
    distances : table, classes x classes
        Mahalanobis distances, not squared.
    caveat : str
        Why the multivariate tests do not hold. It is empty if they do.
    covariance : str
        Which covariance the axes, coefficients and distances rest on: the plain pooled one where
        the tests hold, and otherwise the classifier's.
    """

    eigenvalues: Floats
    correlations: Floats
    wilks: FTest
    pillai: FTest
    hotelling_lawley: FTest
    roy: FTest
    bartlett: Sheet
    univariate: Sheet
    coefficients: Sheet
    standardised_coefficients: Sheet
    structure: Sheet
    centroids: Sheet
    distances: Sheet
    caveat: str
    covariance: str

    def sheets(self, most: int = MOST_LINES) -> list[Sheet]:
        """Of more than `most` features, only those that differ most between the classes."""
        by_feature = [
            self.univariate,
            self.coefficients,
            self.standardised_coefficients,
            self.structure,
        ]
        if len(self.univariate) > most:
            order = np.argsort(-np.nan_to_num(self.univariate.F, nan=np.inf), kind="stable")
            note = f"The {most} of greatest F, of {len(order):,} features."
            by_feature = [sheet.take(order[:most].tolist()).noted(note) for sheet in by_feature]
        shares = self.eigenvalues / (self.eigenvalues.sum() or 1)
        axes = {"eigenvalue": self.eigenvalues, "share": shares, "correlation": self.correlations}
        tests = np.array([self.wilks, self.pillai, self.hotelling_lawley, self.roy])
        names = ["Wilks's lambda", "Pillai's trace", "Hotelling-Lawley trace", "Roy's largest root"]
        roy_note = "Roy's p is only a lower bound, and can be tiny for noise." * (len(shares) > 1)
        return [
            Sheet("Canonical axes", self.bartlett.index, axes, self.covariance),
            Sheet(
                "Do the class means differ?",
                names,
                dict(zip(FTest._fields, tests.T, strict=True)),
                self.caveat or roy_note,
            ),
            *(self.bartlett, *by_feature, self.centroids, self.distances),
        ]


def _unshrunk(summary: Summary, varies: Bools, ddof: int) -> Discriminant | None:
    """With the plain pooled covariance. None if the means differ in a direction that it lacks."""
    if varies.sum() - len(summary.schema.levels) > summary.class_weights.sum():
        return None
    with quietly():
        model = Discriminants(summary).make(Regularisation(1, 0, 0), ddof)
    rank = np.count_nonzero(np.linalg.eigvalsh(model.matrices[0].dense()) > ZERO_EIGENVALUE)
    is_regular = rank == _rank(model) and model.marginals.varies_within[varies].all()
    return model if is_regular else None


def _rank(model: Discriminant) -> int:
    """The number of features, less those that the others determine."""
    factors = model.gaussian.factors
    return factors.rank if isinstance(factors, Whitened) else model.gaussian.means.shape[1]


def analyse(summary: Summary, classifier: Discriminant, ddof: int, robust: bool) -> Canonical:
    """`classifier` has all its axes. Its covariance serves only where the tests do not hold."""
    varies = classifier.marginals.varies
    if robust:
        obstacle = "outliers were down-weighted"
    elif spread_of(summary).has_scattered_blanks(varies):
        obstacle = "some rows have blanks, so fit on the complete ones"
    elif unshrunk := _unshrunk(summary, varies, ddof):
        return _canonical(summary, unshrunk, ddof, obstacle="")
    else:
        obstacle = "the covariance within the classes is singular"
    return _canonical(summary, classifier, ddof, obstacle)


def _describe_covariance(model: Discriminant) -> str:
    amounts = {"shrinkage": model.shrinkages[0], "ridge": model.ridge}
    applied = " and ".join(
        f"a {name} of {amount:.3g}" for name, amount in amounts.items() if amount
    )
    return (
        "The axes, coefficients and distances use the pooled covariance, "
        f"with {applied or 'no shrinkage or ridge'}."
    )


def _canonical(summary: Summary, model: Discriminant, ddof: int, obstacle: str) -> Canonical:
    """`obstacle` is why the tests do not hold, if they do not. Priors take no part."""
    schema, gaussian, marginals = summary.schema, model.gaussian, model.marginals
    counts = spread_of(summary).moments.count[:, marginals.varies]
    sizes = counts.mean(axis=1) if counts.size else np.ones(len(counts))
    n_rows, has_rows = sizes.sum(), sizes > 0
    df_between, df_within = int(has_rows.sum()) - 1, n_rows - has_rows.sum()
    projection = Projection.of(gaussian, sizes / n_rows, np.zeros(len(sizes)), None)
    means = gaussian.means - projection.origin
    centroids = (means @ projection.axes)[has_rows]
    eigenvalues = sizes[has_rows] @ centroids**2 / max(n_rows - ddof * (df_between + 1), 1)

    rank = _rank(model)
    if not len(eigenvalues):
        obstacle = "the class means do not differ at all"
    caveat = obstacle and f"The multivariate tests do not hold: {obstacle}."
    one_or_nan = np.nan if caveat else 1
    axes = [f"axis {i + 1}" for i in range(len(eigenvalues))]
    minus_log_wilks = np.log1p(eigenvalues)[::-1].cumsum()[::-1]
    n_earlier = np.arange(len(eigenvalues))
    chi2 = one_or_nan * (n_rows - 1 - (rank + df_between + 1) / 2) * minus_log_wilks
    df = (rank - n_earlier) * (df_between - n_earlier)
    columns = {
        "wilks": np.exp(-minus_log_wilks),
        "chi2": chi2,
        "df": df,
        "p": stats.chi2.sf(chi2, df),
    }

    features = [
        name for name, varies in zip(schema.feature_names, marginals.varies, strict=True) if varies
    ]
    labels, deviations = schema.classes[has_rows].tolist(), np.sqrt(model.matrices[0].diagonal())
    products = gaussian.factors.solve(0, means[has_rows]) @ means[has_rows].T
    squares = np.maximum(
        np.add.outer(np.diagonal(products), np.diagonal(products)) - products - products.T, 0
    )
    wilks, pillai, hotelling_lawley, roy = _tests(
        eigenvalues, rank, df_between, df_within, one_or_nan
    )
    return Canonical(
        eigenvalues,
        np.sqrt(eigenvalues / (1 + eigenvalues)),
        wilks,
        pillai,
        hotelling_lawley,
        roy,
        Sheet("Does this axis or a later one matter? (Bartlett)", axes, columns, caveat),
        _univariate(
            features, gaussian.means, counts, ddof, marginals.varies_within[marginals.varies]
        ),
        Sheet.of("Coefficients", features, axes, projection.axes * gaussian.units.factor[:, None]),
        Sheet.of("Standardised coefficients", features, axes, projection.axes),
        Sheet.of(
            "Structure: correlations with the axes, within the classes",
            features,
            axes,
            means.T @ projection.mixes / deviations[:, None],
        ),
        Sheet.of("Class centroids", labels, axes, centroids),
        Sheet.of("Mahalanobis distances between the classes", labels, labels, np.sqrt(squares)),
        caveat,
        _describe_covariance(model),
    )


def _tests(eigenvalues: Floats, p: int, q: int, df_within: float, one_or_nan: float) -> list[FTest]:
    """For p features and q + 1 classes."""
    s, r = max(min(p, q), 1), max(p, q, 1)
    log_wilks, trace = -np.log1p(eigenvalues).sum(), eigenvalues.sum()
    pillai, roy = (eigenvalues / (1 + eigenvalues)).sum(), eigenvalues.max(initial=0)
    root = np.sqrt((p**2 * q**2 - 4) / (p**2 + q**2 - 5)) if p * q > 2 else 1
    tests = []
    for value, ratio, df1, df2 in [
        (
            np.exp(log_wilks),
            np.expm1(-log_wilks / root),
            r * s,
            (df_within - (p - q + 1) / 2) * root - (p * q - 2) / 2,
        ),
        (pillai, pillai / (s - pillai), r * s, s * (df_within - p + s)),
        (trace, trace / s, r * s, s * (df_within - p - 1) + 2),
        (roy, roy, r, df_within - r + q),
    ]:
        f_value = one_or_nan * ratio * df2 / df1
        tests.append(
            FTest(
                *map(float, (value, f_value, df1, one_or_nan * df2, stats.f.sf(f_value, df1, df2)))
            )
        )
    return tests


def _univariate(
    features: list[str], means: Floats, counts: Floats, ddof: int, varies: Floats
) -> Sheet:
    """The means are in units of the pooled deviation."""
    n_rows, n_classes = counts.sum(axis=0), np.count_nonzero(counts, axis=0)
    scatter = (counts * (means - (counts * means).sum(axis=0) / n_rows) ** 2).sum(axis=0)
    df1, df2 = n_classes - 1, n_rows - n_classes
    with np.errstate(divide="ignore", invalid="ignore"):
        f_values = np.where(varies, scatter / df1 / (n_rows - ddof * n_classes) * df2, np.nan)
    p_values, note = stats.f.sf(f_values, df1, df2), ""
    if (n_tests := np.count_nonzero(~np.isnan(p_values))) > 1:
        note = (
            "The p-values are not corrected for their number. After Bonferroni's correction, p is "
            f"under 0.05 in {np.count_nonzero(p_values * n_tests < 0.05):,} of the {n_tests:,} "
            "tests."
        )
    columns = {"F": f_values, "df1": df1, "df2": df2, "p": p_values}
    return Sheet("Each feature by itself", features, columns, note)
