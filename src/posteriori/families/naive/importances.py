"""The variance of each column's term in naive Bayes. Formulas serve tables of any width."""

from collections.abc import Iterator

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.families.naive.count_terms import CountTerms, PresenceTerms, WordTerms
from posteriori.families.naive.densities import KernelTerms, PoissonTerms
from posteriori.families.naive.likelihood import Naive
from posteriori.families.naive.terms import BinTerms, FlagTerms, LevelTerms, NormalTerms, Terms
from posteriori.families.naive.text import TextTerms
from posteriori.inference.importances import (
    IMPOSSIBLE,
    class_variance,
    finite,
    of_columns,
    table_variances,
)
from posteriori.learning.fitted import Fitted
from posteriori.stats.histograms import Histograms
from posteriori.stats.margins import Margins
from posteriori.stats.moments import Moments, ratio
from posteriori.stats.statistic import owners
from posteriori.stats.summary import Summary
from posteriori.stats.words import Words


def importances(fitted: Fitted[Naive]) -> Floats:
    variances, positions = zip(
        *(part for terms in fitted.likelihood.terms.values() for part in _parts(terms, fitted)),
        strict=True,
    )
    return np.sqrt(of_columns(np.concatenate(variances), np.concatenate(positions), fitted.schema))


def _parts(terms: Terms, fitted: Fitted[Naive]) -> Iterator[tuple[Floats, Ints]]:
    """Variances, with the positions of the columns that they count for."""
    summary, schema, priors = fitted.summary, fitted.schema, fitted.predictor.decision.priors

    def of_table(table: Floats, counts: Floats, variables: Ints) -> Floats:
        shares = counts.sum(axis=0) / summary.class_weights.sum()
        return table_variances(table, shares, variables, priors)

    def of_slopes(slopes: Floats, columns: Ints | slice) -> tuple[Floats, Ints]:
        margins = Margins.of(summary)
        assert margins
        variances = (margins.filled * margins.variances)[columns]
        return variances * class_variance(slopes, priors), schema.numbers[columns]

    match terms:
        case NormalTerms():
            yield _of_normals(terms, summary, priors), schema.numbers[terms.used]
        case LevelTerms():
            variances = of_table(terms.table, summary.counts("levels"), schema.level_owners)
            yield variances, schema.categories[schema.level_owners]
        case BinTerms():
            positions = owners(schema, "bins")
            yield of_table(terms.table, summary.counts("bins"), positions), positions
        case KernelTerms():
            histograms = summary.part("histograms", Histograms).columns
            for j, density in zip(terms.columns.tolist(), terms.densities, strict=True):
                centres = histograms[j].centres
                table, zeros = np.zeros((len(centres), len(priors))), np.zeros(len(centres), int)
                density.add_to(table, centres)
                yield of_table(table, histograms[j].counts, zeros), zeros + schema.numbers[j]
        case FlagTerms():
            if_zero, if_one = np.split(finite(terms.table), 2)
            yield of_slopes(if_one - if_zero, terms.columns)
        case PoissonTerms():
            with np.errstate(divide="ignore"):
                slopes = finite(np.log(terms.rates))
            yield of_slopes(slopes, terms.columns)
        case CountTerms():
            yield of_slopes(_slopes(terms), slice(None))
        case TextTerms():
            yield np.array([_of_text(terms, fitted)]), schema.texts[[terms.place]]
        case _:
            raise NotImplementedError(f"{type(terms).__name__} lacks a formula for its variance.")


def _of_normals(terms: NormalTerms, summary: Summary, priors: Floats) -> Floats:
    """The terms are a z² + b z, for the standardised value z of a mixture of the classes."""
    counts = summary.part("moments", Moments).count[:, terms.used]
    shares = ratio(counts, counts.sum(axis=0))
    means, variances = terms.means[:, terms.used], terms.variances[:, terms.used]
    means = means - (shares * means).sum(axis=0)
    total = (shares * (variances + means**2)).sum(axis=0)
    means, variances = means / np.sqrt(total), variances / total
    skew = (shares * means * (means**2 + 3 * variances)).sum(axis=0)
    kurtosis = (shares * (means**4 + 6 * means**2 * variances + 3 * variances**2)).sum(axis=0)
    a, b = -0.5 / variances, means / variances
    # z² is skew x z, plus a rest that is uncorrelated with z.
    of_line = class_variance((b + a * skew).T, priors)
    of_rest = class_variance(a.T, priors) * np.maximum(kurtosis - 1 - skew**2, 0)
    return (of_line + of_rest) * counts.sum(axis=0) / summary.class_weights.sum()


def _slopes(terms: CountTerms) -> Floats:
    """What one more of each count, or its presence, adds to the scores: columns x classes."""
    if isinstance(terms, PresenceTerms):
        slopes, vetoes = terms.finite.change, terms.vetoes.change if terms.vetoes else None
    else:
        assert isinstance(terms, WordTerms)
        slopes, vetoes = terms.table.finite, terms.table.vetoes
    return slopes if vetoes is None else slopes + IMPOSSIBLE * vetoes


def _of_text(terms: TextTerms, fitted: Fitted[Naive]) -> float:
    """Within a class the words are independent, and each is Poisson or else present or not."""
    summary, priors = fitted.summary.at_full_weight(), fitted.predictor.decision.priors
    documents = summary.part("words", Words).columns[terms.place].documents
    layer = fitted.likelihood.words[fitted.schema.text_columns[terms.place]]
    rates, slopes = ratio(layer.counts, documents[:, None]), _slopes(terms.terms)
    shares = documents / summary.class_weights.sum()
    spreads = np.maximum(rates * (1 - rates), 0) if terms.tokeniser.presence else rates
    within = shares @ spreads @ class_variance(slopes, priors)
    between = table_variances(rates @ slopes, shares, np.zeros(len(shares), int), priors)
    return float(within + between.sum())
