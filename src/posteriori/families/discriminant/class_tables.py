"""The tables of a canonical analysis that describe classes and single features."""

from dataclasses import replace

import numpy as np
import scipy

from posteriori.arrays import Array, Bools, Floats
from posteriori.families.discriminant.likelihood import Discriminant
from posteriori.sheets import Sheet
from posteriori.stats.moments import Moments

CONSTANT = "(constant)"


def means_and_deviations(
    moments: Moments, shown: tuple[Array, ...], features: list[str], labels: Array
) -> tuple[Sheet, Sheet]:
    """Of the filled cells, with the denominator n - 1. `shown` picks the classes and features."""
    counts, scatter = moments.count[shown], (moments.scatter * ~moments.constant)[shown]
    means = np.where(counts > 0, moments.mean[shown], np.nan)
    deviations = np.sqrt(scatter / np.where(counts > 1, counts - 1, np.nan))
    return (
        Sheet.of("Class means", "feature", features, labels, means.T),
        Sheet.of("Standard deviations", "feature", features, labels, deviations.T),
    )


def classification_functions(
    model: Discriminant, has_rows: Bools, log_priors: Floats, features: list[str]
) -> Sheet:
    """Class k has the slopes inv(C) m_k, and the constant log(prior_k) - m_k' inv(C) m_k / 2."""
    factor, marginals = model.gaussian.units.factor, model.marginals
    means = marginals.means[np.ix_(has_rows, marginals.varies)] * factor
    slopes = model.gaussian.factors.solve(0, means)
    constants = log_priors[has_rows] - (slopes * means).sum(axis=1) / 2
    sheet = Sheet.of(
        "Classification functions",
        "feature",
        [CONSTANT, *features],
        model.schema.classes[has_rows],
        np.c_[constants, slopes * factor].T,
    )
    note = "A row goes to the class of the highest sum. The constants include the log priors."
    return replace(sheet, note=note, digits=8)  # the classes differ in the later ones


def pairs(
    labels: Array, squared_distances: Floats, sizes: Floats, rank: int, ddof: int, caveat: str
) -> Sheet:
    """Hotelling's test of each pair of classes, with the covariance that is pooled over all."""
    a, b = np.triu_indices(len(labels), 1)
    squares, df_within = squared_distances[a, b], sizes.sum() - len(sizes)
    df2 = np.full(len(a), np.nan if caveat else df_within - rank + 1)
    denominator = max(sizes.sum() - ddof * len(sizes), 1)  # of the covariance
    f_values = squares / (1 / sizes[a] + 1 / sizes[b]) / denominator * df2 / max(rank, 1)
    columns = {
        "other": labels[b],
        "squared_distance": squares,
        "F": f_values,
        "df1": np.full(len(a), rank),
        "df2": df2,
        "p": scipy.stats.f.sf(f_values, rank, df2),
    }
    note = caveat or "The p-values are not corrected for their number." * (len(a) > 1)
    return Sheet("Does each pair of classes differ?", labels[a].tolist(), columns, note, "class")


def univariate(
    features: list[str], means: Floats, counts: Floats, ddof: int, varies: Bools, bias: str
) -> Sheet:
    """An analysis of variance of each feature. The means are in units of the pooled deviation.

    A `bias` says why no p-value holds.
    """
    n_rows, n_classes = counts.sum(axis=0), np.count_nonzero(counts, axis=0)
    scatter = (counts * (means - (counts * means).sum(axis=0) / n_rows) ** 2).sum(axis=0)
    df1, df2 = n_classes - 1, n_rows - n_classes
    with np.errstate(divide="ignore", invalid="ignore"):
        between_over_within = np.where(varies, scatter / (n_rows - ddof * n_classes), np.nan)
        f_values = between_over_within / df1 * df2
    p_values = scipy.stats.f.sf(f_values, df1, df2) * (np.nan if bias else 1)
    is_tested, rates = ~np.isnan(p_values), p_values.copy()
    note = bias and f"No p-value holds, as {bias}."
    if (n_tests := np.count_nonzero(is_tested)) > 1:
        rates[is_tested] = scipy.stats.false_discovery_control(p_values[is_tested])
        note = (
            "p is not corrected for the number of tests, and fdr is Benjamini and Hochberg's false "
            f"discovery rate. Of the {n_tests:,} tests, {np.count_nonzero(rates < 0.05):,} pass at "
            f"an fdr of 0.05, and {np.count_nonzero(p_values * n_tests < 0.05):,} after "
            "Bonferroni's correction."
        )
    columns = {"F": f_values, "df1": df1, "df2": df2, "p": p_values, "fdr": rates}
    columns["wilks"] = 1 / (1 + between_over_within)
    return Sheet("Each feature by itself", features, columns, note, "feature")
