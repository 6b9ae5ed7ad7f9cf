"""The scores of boosted tables, and their reasons."""

from collections.abc import Collection, Iterator

import numpy as np

from posteriori.arrays import Array, Floats
from posteriori.data.batch import Batch
from posteriori.data.schema import Schema
from posteriori.export.graph import Expression, constant, total
from posteriori.export.inputs import Inputs
from posteriori.families.boosted.binning import InputBinner
from posteriori.families.boosted.plan import BoostedPlan, BoostingStage
from posteriori.families.boosted.shapley_export import grids_of
from posteriori.inference.exported_reasons import Contributions, ExportedPair, added_up
from posteriori.inference.likelihood import Likelihood
from posteriori.inference.reasons import ClassPair, Reasons
from posteriori.kernels.tables import UNKNOWN
from posteriori.kernels.tiles import sum_in_order

_MOST_SHAPLEY_VALUES = 200_000  # in the query of a stage's reasons


class _StageScorer:
    """A stage, for batches of one schema."""

    def __init__(self, stage: BoostingStage, schema: Schema) -> None:
        self.stage, self.bins_of = stage, InputBinner(stage.binning, schema)
        classes = schema.classes.tolist()
        self.loadings = stage.loadings(classes)
        lines = {label: i for i, label in enumerate(stage.classes)}
        self._line_of_class = np.array([lines.get(label, -1) for label in classes], int)
        self.positions = np.array(
            [schema.position(c, "columns") for c in stage.binning.columns], int
        )

    def scores(self, bins: Array) -> Floats:
        has_unknown = bins.max(axis=1, initial=0) == UNKNOWN
        outputs = np.sum([tables.sums(bins, has_unknown) for tables in self.stage.tables], axis=0)
        for i in np.flatnonzero(has_unknown).tolist():
            outputs += self.stage.gaps[i, :, None] * (bins[i] == UNKNOWN)
        # The product with the loadings, in steps that round alike in a batch of any size.
        n_classes = len(self.stage.classes)
        scores = np.zeros((n_classes + 1, bins.shape[1]))  # the last line is for any other class
        scores[n_classes - len(outputs) : n_classes] = outputs
        scores[:n_classes] -= sum_in_order(outputs) / n_classes
        return scores[self._line_of_class].T

    def contributions(self, bins: Array, pair: ClassPair) -> Floats:
        """Rows x the stage's columns. Knowing an input takes its gap away again."""
        stage, owners, n_columns = self.stage, self.stage.binning.owners, len(self.positions)
        values = np.sum([t.shapley_values(bins, owners, n_columns) for t in stage.tables], axis=0)
        for is_known, gap, columns in zip(
            bins != UNKNOWN, stage.gaps, owners.tolist(), strict=True
        ):
            for column in set(columns):
                values[:, column] -= is_known[:, None] * gap / len(set(columns))
        contrasts = self.loadings.T[pair.predicted] - self.loadings.T[pair.against]
        return np.einsum("rck,rk->rc", values, contrasts)

    def export(self, inputs: Inputs) -> Expression:
        bins = self._exported_bins(inputs)
        gaps = bins.where_above(UNKNOWN - 1, 1, 0) @ self.stage.gaps
        outputs = total([*(tables.export(bins) for tables in self.stage.tables), gaps])
        return outputs.named("sum") @ self.loadings

    def export_reasons(
        self, inputs: Inputs, pair: ExportedPair
    ) -> Iterator[tuple[int, Expression]]:
        """As `contributions`, with each column's position."""
        stage, owners, bins = self.stage, self.stage.binning.owners, self._exported_bins(inputs)
        grids = [grid for tables in stage.tables for grid in grids_of(tables)]
        if sum(grid.n_numbers(owners) for grid in grids) > _MOST_SHAPLEY_VALUES:
            n_tables = sum(len(tables.cuts) for tables in stage.tables)
            depth = max(tables.depth for tables in stage.tables)
            inputs.refuse_reasons(f"{n_tables:,} boosted tables of depth {depth}")
        terms = [term for grid in grids for term in grid.export(bins, owners)]
        for i, columns in enumerate(map(set, owners.tolist())):
            is_known = bins[i].where_above(UNKNOWN - 1, 0, 1)
            terms += [(column, is_known * (-stage.gaps[i] / len(columns))) for column in columns]
        contrasts = (pair.signs @ self.loadings.T).named("contrast")
        for column, values in added_up(terms).items():
            yield int(self.positions[column]), (values * contrasts).reduce("sum")

    def _exported_bins(self, inputs: Inputs) -> Expression:
        return inputs.shared(("bins", id(self)), lambda: self.stage.binning.export(inputs))


class BoostedTables(Likelihood):
    """Log-likelihood ratios. There is no density over the columns."""

    def __init__(self, plan: BoostedPlan, schema: Schema) -> None:
        self.plan, self._n_classes = plan, len(schema.classes)
        self._stages = [_StageScorer(stage, schema) for stage in plan.stages]

    def log_likelihood(self, batch: Batch) -> Floats:
        scores = np.zeros((len(batch), self._n_classes))
        for stage in self._stages:
            scores += stage.scores(stage.bins_of(batch))
        return scores

    def scores_given(self, batch: Batch, columns: Collection[int]) -> Floats:
        scores = np.zeros((len(batch), self._n_classes))
        for stage in self._stages:
            bins, is_given = stage.bins_of(batch), np.isin(stage.positions, list(columns))
            bins[~is_given[stage.stage.binning.owners].all(axis=1)] = UNKNOWN
            scores += stage.scores(bins)
        return scores

    def reasons(self, batch: Batch, pair: ClassPair) -> Reasons:
        """The Shapley values of the columns, where a set of them is worth its `scores_given`."""
        positions = batch.schema.positions("numeric", "date", "category", "text")
        values = np.zeros((len(batch), len(positions)))
        for stage in self._stages:
            places = np.searchsorted(positions, stage.positions)
            values[:, places] += stage.contributions(stage.bins_of(batch), pair)
        return Reasons.of_cells(values, positions)

    def export(self, inputs: Inputs, schema: Schema) -> Expression:
        nothing = constant(np.zeros(self._n_classes))
        return total([nothing, *(stage.export(inputs) for stage in self._stages)])

    def export_reasons(self, inputs: Inputs, schema: Schema, pair: ExportedPair) -> Contributions:
        return added_up(
            term for stage in self._stages for term in stage.export_reasons(inputs, pair)
        )
