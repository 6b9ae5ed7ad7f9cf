"""From the first pass to the draft, and from the second to the card."""

from dataclasses import replace

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.schema import Column, Schema
from posteriori.families.scorecard.bins import ColumnBins, LevelBins, NumberBins, by_column
from posteriori.families.scorecard.edges import extra_digits, round_edges
from posteriori.families.scorecard.evidence import weights_of_evidence
from posteriori.families.scorecard.groups import group_levels
from posteriori.families.scorecard.joining import join_bins
from posteriori.families.scorecard.options import Requests
from posteriori.families.scorecard.plan import Card, Draft
from posteriori.families.scorecard.regression import Regression
from posteriori.families.scorecard.rows import BinnedRows, held_shares
from posteriori.families.scorecard.selection import BinnedColumn, Selection
from posteriori.stats.histograms import Histograms
from posteriori.stats.summary import Summary

_IS_A_DATE = (
    "it is a date, so all later rows would get the points of the last ones. Give the time since "
    "that date instead, or give the column the kind 'numeric'"
)


def make_draft(summary: Summary, histograms: Histograms, event: int, requests: Requests) -> Draft:
    """`event` is its position among the classes."""
    schema, order = summary.schema, [1 - event, event]
    totals, level_counts = summary.class_weights[order], summary.counts("levels")[order]
    drafted: list[tuple[ColumnBins, int]] = []
    for column in _usable_columns(schema):
        if column in schema.level_codes:
            counts = level_counts[:, list(schema.level_codes[column].values())]
            drafted.append(_level_bins(column, counts, totals, requests))
            continue
        special, histogram = (
            requests.special_numbers(column),
            histograms.columns[schema.variable_of[column]],
        )
        edges = (
            requests.edges(column)
            if requests.is_overruled(column)
            else round_edges(histogram, special, schema.kind_of(column) == "date")
        )
        drafted.append((NumberBins(column, edges, special), 0))
    return Draft(
        schema.classes.tolist()[event],
        totals,
        tuple(bins for bins, _ in drafted),
        tuple(n_ranked for _, n_ranked in drafted),
        held_shares(totals, summary.n_rows, len(drafted)),
    )


def _usable_columns(schema: Schema) -> list[Column]:
    columns = (schema.columns[i] for i in schema.positions("numeric", "date", "category").tolist())
    return [column for column in columns if not schema.meaning(column).has_span]


def _level_bins(
    column: Column, counts: Floats, totals: Floats, requests: Requests
) -> tuple[LevelBins, int]:
    """Also how many rates were ranked."""
    if requests.is_overruled(column):
        groups, other, n_ranked = requests.groups(column), None, 0
    else:
        levels, special = list(requests.schema.level_codes[column]), requests.special_levels(column)
        usual = [i for i, level in enumerate(levels) if level not in special and counts[:, i].any()]
        groups, other, n_ranked = group_levels(
            [levels[i] for i in usual], counts[:, usual], requests.rules(column, totals)
        )
        groups += [(level,) for level in special]
    if requests.schema.is_tick(column) and groups:
        other = 0
    elif other is None:
        groups, other = [*groups, ()], len(groups)
    return LevelBins(column, tuple(groups), other), n_ranked


def make_card(
    draft: Draft, rows: BinnedRows, requests: Requests, max_features: int | None, n_jobs: int | None
) -> Card:
    schema = requests.schema
    small_counts = by_column(rows.counts, draft.columns)
    columns = [
        _joined(bins, counts, n_ranked, draft.totals, requests)
        for bins, counts, n_ranked in zip(draft.columns, small_counts, draft.n_ranked, strict=True)
    ]
    regression = Regression(rows.held(), [each.evidence for each in columns], draft.totals, n_jobs)
    selection = Selection(columns, regression, max_features)
    kept = [columns[j] for j in selection.kept.tolist()]
    causes = {columns[j].bins.column: cause for j, cause in selection.causes.items()}
    causes |= dict.fromkeys(schema.with_spans, _IS_A_DATE)
    dropped = tuple(column for column in schema.columns if column in causes)
    return Card(
        draft.event,
        draft.totals,
        tuple(each.bins for each in kept),
        np.hstack([np.empty((2, 0)), *(each.counts for each in kept)]),
        selection.coefficients[1:],
        float(selection.coefficients[0]),
        dropped,
        tuple(causes[column] for column in dropped),
    )


def _joined(
    bins: ColumnBins, small_counts: Floats, n_ranked: int, totals: Floats, requests: Requests
) -> BinnedColumn:
    starts, n_searched = np.arange(len(bins)), 0
    if isinstance(bins, LevelBins):
        n_searched = max(n_ranked - int(np.count_nonzero(small_counts[:, :-1].any(axis=0))), 0)
        if bins.groups[-1:] == ((),) and not small_counts[:, -2:].any():
            # Neither other levels nor blanks have occurred, so one empty bin serves both.
            starts, bins = starts[:-1], replace(bins, groups=bins.groups[:-1])
    elif not requests.is_overruled(bins.column):
        rules = requests.rules(bins.column, totals)
        surcharges = extra_digits(bins.edges, requests.schema.kind_of(bins.column) == "date")
        cuts = join_bins(small_counts[:, : bins.n_ranges], rules, surcharges)
        starts = np.r_[0, cuts, starts[bins.n_ranges :]]
        # In simulations, the search gains from noise about as much as this many given cuts.
        n_searched = min(len(cuts) + 2, len(bins.edges) - len(cuts)) * bool(len(cuts))
        bins = replace(bins, edges=tuple(bins.edges[i - 1] for i in cuts.tolist()))
    counts = np.add.reduceat(small_counts, starts, axis=1)
    evidence = np.repeat(
        weights_of_evidence(counts, totals), np.diff(starts, append=small_counts.shape[1])
    )
    n_filled = int(np.count_nonzero(counts.any(axis=0)))
    return BinnedColumn(bins, counts, evidence, (n_filled - 1 + n_searched) * (n_filled > 1))
