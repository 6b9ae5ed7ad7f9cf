"""The rows and the results from which a report is written."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import entr

from posteriori.arrays import Floats
from posteriori.data.batch import LabelledBatch
from posteriori.data.examples import nothing_labelled
from posteriori.data.held import HeldTable
from posteriori.data.schema import Schema
from posteriori.errors import DataError, DataWarning, quietly
from posteriori.estimators.dataset import Dataset
from posteriori.estimators.discriminant import LDA, DiscriminantAnalysis
from posteriori.selection.evaluation import Evaluation
from posteriori.selection.ranking import mutual_information
from posteriori.selection.survey import Survey
from posteriori.selection.validation import shuffled_estimate
from posteriori.stats.drawn import SAMPLE_ROWS


@dataclass(frozen=True)
class Study:
    """`batch` holds all the labelled rows, or a sample of them."""

    model: Any  # fitted
    survey: Survey
    batch: LabelledBatch
    X: Any  # those rows, for the public functions
    notices: list[str]
    result: Evaluation  # on held-out rows

    @classmethod
    def of(cls, model: Any, X: Any, y: Any, groups: Any) -> "Study":
        model._check_options()
        with warnings.catch_warnings(record=True) as heard:
            warnings.simplefilter("always", DataWarning)
            if not model.__sklearn_is_fitted__():
                kinds = {
                    **({groups: "ignore"} if isinstance(groups, str) else {}),
                    **(model.kinds or {}),
                }
                model = model._with_options({"kinds": kinds or None})._fit(X, y, None, groups)
            known = model._fitted.summary
            survey = Survey.of(
                model, Dataset(model._source(X, known.schema), y, groups=groups), known, SAMPLE_ROWS
            )
        if not len(survey):
            raise nothing_labelled()
        if len(np.unique(survey.truth)) < 2:
            raise DataError("A report takes rows of at least two classes.")
        with quietly():
            batch, result = survey.collect(model), shuffled_estimate(model, X, y, groups)
        notices = list(
            dict.fromkeys(str(own.message) for own in heard if own.category is DataWarning)
        )
        rows = X.tocsr()[survey.rows] if survey.is_sparse else HeldTable(batch)
        return cls(model, survey, batch, rows, notices, result)

    @property
    def schema(self) -> Schema:
        return self.batch.schema

    @property
    def y(self) -> Any:
        return self.schema.classes[self.batch.labels]

    @property
    def kinds(self) -> dict[Any, str]:
        """For other models of the same rows. Text is there only if this model reads it."""
        return {
            column: "ignore" if column in self.model.left_out_ else kind
            for column, kind in self.model.kinds_.items()
        }

    @cached_property
    def layers(self) -> list[Any]:
        """The model, and any within it."""
        return self.model._layers

    @cached_property
    def shares(self) -> Floats:
        """Those of the classes among the held-out rows."""
        return self.result.confusion.sum(axis=1) / len(self.result.truth)

    @property
    def entropy(self) -> float:
        return float(entr(self.shares).sum())

    @cached_property
    def ranking(self) -> Any:
        return mutual_information(self.X, self.y, None if self.survey.is_sparse else self.kinds)

    @cached_property
    def measurements(self) -> LabelledBatch | None:
        """The numeric columns alone, if there are any and they are not sparse."""
        schema = self.schema
        if self.survey.is_sparse or not len(schema.numbers):
            return None
        return self.batch.under(schema.without([*schema.level_codes, *schema.text_columns]))

    @cached_property
    def complete(self) -> LabelledBatch | None:
        """The rows that have all measurements, if they are enough to analyse."""
        if (batch := self.measurements) is None:
            return None
        batch = batch.take(np.flatnonzero(~np.isnan(batch.dense).any(axis=1)))
        n_classes = len(np.unique(batch.labels))
        return (
            batch
            if n_classes > 1 and len(batch) > n_classes and np.ptp(batch.dense, axis=0).any()
            else None
        )

    def discriminant(self, kind: Any = LDA, **options: Any) -> tuple[Any, Any, Any]:
        """An unfitted model of the complete rows, and those with their labels."""
        batch = self.complete
        assert batch
        kinds = {
            column: "numeric" if column in batch.schema.variable_of else "ignore"
            for column in batch.schema.columns
        }
        return kind(kinds=kinds, **options), HeldTable(batch), batch.schema.classes[batch.labels]

    @property
    def is_discriminant(self) -> bool:
        return isinstance(self.layers[-1], DiscriminantAnalysis)
