"""The log-likelihoods of naive Bayes, less what all classes share."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.schema import Column, Schema
from posteriori.export.graph import (
    LOG_ZERO,
    MOST_DEVIATIONS,
    Expression,
    constant,
    piecewise_linear,
    standardised,
)
from posteriori.export.inputs import Inputs
from posteriori.families.naive.count_terms import PresenceTerms, WordTerms
from posteriori.families.naive.densities import KernelTerms, PoissonTerms
from posteriori.families.naive.terms import BinTerms, FlagTerms, LevelTerms, NormalTerms
from posteriori.families.naive.text import TextTerms
from posteriori.inference.exported_reasons import ABSENT_COLUMNS
from posteriori.inference.reasons import NO_COLUMN

Term: TypeAlias = tuple[int, Expression]  # a column's position, and its score for each class


def export_terms(inputs: Inputs, terms: Any, schema: Schema, apart: bool = False) -> list[Term]:
    """Counts make one term together, which has no column, unless they are wanted `apart`."""
    positions = np.r_[schema.numbers, schema.categories].tolist()

    def where_filled(j: int, term: Expression) -> Term:
        return positions[j], inputs.filled([schema.nodes[j]]).where_above(0, term, 0)

    def number(j: int) -> Expression:
        return inputs.numbers([schema.nodes[j]])

    def states(table: Floats, variables: Any, first: int) -> list[Term]:
        spans = {v: np.array(schema.span(schema.nodes[v]), int) - first for v in variables}
        if_blank = np.zeros(table.shape[1])
        return [
            (positions[v], inputs.state(schema, v).look_up(np.vstack([table[span], if_blank])))
            for v, span in spans.items()
            if len(span)
        ]

    match terms:
        case TextTerms():
            inputs.refuse(f"The text column {schema.text_columns[terms.place]!r}")
        case LevelTerms():
            return states(terms.table, len(schema.numbers) + terms.kept, len(schema.lower_edges))
        case BinTerms():
            return states(terms.table, terms.kept, 0)
        case NormalTerms():
            return [
                where_filled(j, _normal(number(j), terms, j))
                for j in np.flatnonzero(terms.used).tolist()
            ]
        case FlagTerms():
            flags = zip(terms.columns, *np.split(terms.table, 2), strict=True)
            return [where_filled(j, _flag(number(j), zero, one)) for j, zero, one in flags]
        case KernelTerms():
            densities = zip(terms.columns, terms.densities, strict=True)
            return [
                where_filled(j, piecewise_linear(number(j), density.knots, density.logs))
                for j, density in densities
            ]
    places = terms.columns if isinstance(terms, PoissonTerms) else range(len(schema.numbers))
    columns = [schema.nodes[j] for j in places]
    products = _counts(inputs, terms, columns) if columns else []
    found = []
    for values, weights, are_absent in products:
        if apart and not are_absent:
            found += [(positions[j], values[i] @ weights[i : i + 1]) for i, j in enumerate(places)]
        else:
            found.append((ABSENT_COLUMNS if are_absent else NO_COLUMN, values @ weights))
    return found


def _normal(x: Expression, terms: NormalTerms, j: int) -> Expression:
    z = standardised(x, terms.means[:, j], terms.slopes[:, j])
    return constant(terms.peaks[:, j]) - z.map("square")


def _flag(x: Expression, zero: Floats, one: Floats) -> Expression:
    return x.map("abs").where_above(0, (x - 1).map("abs").where_above(0, 0, one), zero)


class _Product(NamedTuple):
    values: Expression  # one for each column
    weights: Floats  # columns x classes
    are_absent: bool = False  # the values mark the counts of zero


def _counts(inputs: Inputs, terms: Any, columns: list[Column]) -> list[_Product]:
    counts, filled = inputs.numbers(columns), inputs.filled(columns)
    inputs.unknown.append((counts * -1.0).reduce("max").at_least(0))  # which the library refuses
    counts = counts.map("flush").clip(0, MOST_DEVIATIONS)
    if isinstance(terms, PoissonTerms):
        with np.errstate(divide="ignore"):
            return [_Product(counts, np.log(terms.rates)), _Product(filled, -terms.rates)]
    if isinstance(terms, WordTerms):
        vetoes = 0 if terms.table.vetoes is None else terms.table.vetoes
        return [_Product(counts, terms.table.finite + LOG_ZERO * vetoes)]
    assert isinstance(terms, PresenceTerms)
    present = counts.where_above(0, 1, 0)
    absent = terms.finite.absent + LOG_ZERO * (0 if terms.vetoes is None else terms.vetoes.absent)
    return [_Product(present, terms.logs.T), _Product(filled - present, absent, are_absent=True)]
