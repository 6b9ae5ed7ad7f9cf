"""All that a fitted model can be asked: predictions, reasons, samples, and what it learned."""

import os
from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib.util import find_spec
from typing import IO, Any, Generic

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from posteriori.arrays import Array, Floats
from posteriori.data.documents import Documents
from posteriori.data.examples import LabelledTable, nothing_labelled
from posteriori.data.kinds import WHY_LEFT_OUT, Reading, user_kind
from posteriori.data.labels import unite_classes
from posteriori.data.results import like_input
from posteriori.data.schema import Column, Schema
from posteriori.data.values import Level
from posteriori.errors import DataError, listing, notify
from posteriori.estimators import explaining, generating, options
from posteriori.estimators.dataset import Dataset
from posteriori.estimators.fitted import Fitted, Model
from posteriori.estimators.predicting import write_predictions
from posteriori.estimators.predictor import (
    CHOICE,
    LOG_DENSITY,
    LOG_JOINT,
    LOG_PROBA,
    PROBA,
    Output,
    Predictor,
)
from posteriori.estimators.sharing import on_snapshot
from posteriori.export import dialects, sql
from posteriori.export.describe import Program, describe
from posteriori.export.inputs import Target
from posteriori.files.spec import ColumnSpec
from posteriori.sources.choosing import as_source
from posteriori.sources.scan import Scan, scan
from posteriori.sources.source import Source, Total


def _generates(model: "Answering[Any]") -> bool:
    return model._has_density


class Answering(ClassifierMixin, BaseEstimator, Generic[Model]):
    """The half of `BayesClassifier` that only reads its state."""

    _reading: Reading = Reading()
    _has_density: bool = True  # over the columns
    _state: Fitted[Model]

    n_jobs: int | None

    def _source(self, X: Any, known: Schema | None) -> Source:
        expects_documents = known.is_just_text if known else self._reading.counts
        if expects_documents and self._reading.text:
            X = Documents.of(X, expected=True) or X
        return as_source(X)

    # Predicting

    def predict(self, X: Any) -> Any:
        """The class of least expected cost: without `costs`, the most probable one.

        Like the other predictions, it is a lazy array for Dask, and for Spark the frame with a
        further column, `prediction`.
        """
        return self._ask(X, CHOICE)

    def predict_proba(self, X: Any) -> Any:
        """P(class | row), rows x classes. Blanks and unseen categories are summed out."""
        return self._ask(X, PROBA)

    def predict_log_proba(self, X: Any) -> Any:
        """log P(class | row), which stays exact where the probability underflows."""
        return self._ask(X, LOG_PROBA)

    def predict_joint_log_proba(self, X: Any) -> Any:
        """log P(row, class)."""
        return self._ask(X, LOG_JOINT)

    def predict_file(
        self,
        data: Scan | str | os.PathLike[str],
        output: str | os.PathLike[str] | IO[bytes],
        keep: Sequence[str] = (),
        reasons: int = 0,
    ) -> None:
        """Write `prediction` and `p_<class>` for each row of a file or scan, in bounded memory.

        The output is CSV, TSV, Parquet or Excel by its suffix, and CSV if it is a binary stream.
        A file is replaced only once all rows are written. `keep` names columns to copy in front,
        and `reasons` adds that many of each row's largest contributions.
        """
        data = scan(data) if isinstance(data, str | os.PathLike) else data
        write_predictions(self._fitted.predictor, data, output, keep, reasons, self.n_jobs)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of `predict`. `y` may be the name of a column."""

        def count(rows: LabelledTable, choices: Array) -> Floats:
            right = choices == rows.labels.classes[rows.labels.codes]
            weights = np.ones(len(right)) if rows.weights is None else rows.weights
            return np.array([weights[right].sum(), weights.sum()])

        right, total = self._test(self._fitted.predictor, X, y, sample_weight, CHOICE, count)
        if not total:
            raise nothing_labelled()
        return float(right / total)

    def explain(self, X: Any, top: int | None = None) -> Any:
        """Why each row got its prediction, in a table of the input's library, or else polars.

        A row's lines compare the class that was `predicted` with the most probable other one,
        `against`. Each gives a `feature` (a column or a word), its `value` as text, and its
        `contribution`. With the line "(prior)", they sum to log P(predicted) - log P(against).

        Parameters
        ----------
        top : int, optional
            Keeps this many contributions of each row, the largest in size. The line "(other)"
            holds the rest.
        """
        options.check({"top": top})
        predictor = self._fitted.predictor
        source = self._to_predict(predictor, X)
        task = partial(explaining.explain, predictor, top=top, n_jobs=source.threads(self.n_jobs))
        parts = source.fold(lambda: lambda table, *_: [task(table)], None, None)
        return like_input(explaining.join(parts), X)

    @available_if(_generates)
    def score_samples(self, X: Any) -> Any:
        """log p(row), which is low for a row that fits no class. Blanks are summed out.

        A column in bins counts by the probability of its bin, and counts are given their total.
        """
        return self._ask(X, LOG_DENSITY)

    @available_if(_generates)
    def sample(self, n: int, random_state: Any = None) -> tuple[Any, Array]:
        """Draw `n` rows and their labels from the model, with classes by `priors_`.

        The rows are a polars table if the columns have names. Those that take no part are blank.
        """
        options.check({"n": n})
        batch = generating.draw(self._fitted.predictor, n, np.random.default_rng(random_state))
        return generating.decode(batch), batch.schema.classes[batch.labels]

    @available_if(_generates)
    def bayes_error(self) -> float:
        """How often the most probable class would be wrong, if the model were true.

        It is exact for two Gaussian classes with one covariance. Otherwise it is measured on up to
        250,000 rows drawn from the model, always the same ones.
        """
        return generating.bayes_error(self._fitted.predictor)

    def to_sql(
        self, dialect: str, table: str | Sequence[str] = "data", keep: Sequence[str] = ()
    ) -> str:
        """One SELECT over the raw table, which returns `prediction` and `p_<class>`.

        Parameters
        ----------
        dialect : {"sqlite", "duckdb", "postgres"}
        table : str, or a pair (schema, table)
        keep : sequence of str
            Columns to carry along, such as a key.

        Raises
        ------
        DataError
            If a part of the model has no SQL. The message says what to fit instead.
        """
        if dialect not in dialects.DIALECTS:
            raise ValueError(
                f"dialect must be one of {listing(dialects.DIALECTS)}, not {dialect!r}."
            )
        return sql.to_sql(
            self._program("SQL"),
            dialect,
            table,
            list(dict.fromkeys([keep] if isinstance(keep, str) else keep)),
        )

    @on_snapshot
    def to_onnx(self) -> Any:
        """An `onnx.ModelProto` with the outputs `prediction`, `probabilities` and `classes`.

        Each column is an input of shape (rows, 1): doubles with NaN for blanks, or strings for a
        category. A matrix of counts without names is the one input `X`.
        """
        if not find_spec("onnx"):
            raise ValueError("This needs the package onnx. Install it with: pip install onnx")
        from posteriori.export.onnx import to_onnx

        schema = self._schema
        if not schema.nodes and not len(schema.texts):
            raise DataError("The model uses no column, so there is nothing to export.")
        is_matrix = not schema.names and len(schema.numbers) == len(schema.kinds)
        return to_onnx(
            self._program("ONNX"), is_matrix and (self._reading.counts or len(schema.kinds) > 1000)
        )

    def _program(self, target: Target) -> Program:
        predictor = self._fitted.predictor
        program = describe(predictor.model, predictor.schema, predictor.decision, target)
        if program.caveat:
            notify(program.caveat)
        return program

    def _task(self, predictor: Predictor, source: Source, output: Output) -> Callable[[Any], Array]:
        return partial(predictor.answer, output, source.threads(self.n_jobs))

    def _to_predict(
        self, predictor: Predictor, X: Any, y: Any = None, weights: Any = None
    ) -> Source:
        return self._source(X, predictor.schema).expecting(
            lambda: ColumnSpec.to_predict(predictor.schema, predictor.reading, y, weights)
        )

    def _ask(self, X: Any, output: Output) -> Any:
        if (predictor := self._fitted.predictor).is_a_batch(X):
            return predictor.answer_batch(output, X)
        source = self._to_predict(predictor, X)
        return source.map(self._task(predictor, source, output), output.layout(predictor))

    def _test(
        self,
        predictor: Predictor,
        X: Any,
        y: Any,
        weights: Any,
        output: Output,
        compare: Callable[[LabelledTable, Array], Total],
    ) -> Total:
        """Adds up a comparison of the labelled rows with the answers for them."""
        schema, source = predictor.schema, self._to_predict(predictor, X, y, weights)
        predict = self._task(predictor, source, output)

        def task(rows: LabelledTable) -> Total:
            unite_classes(schema.classes, rows.labels.classes)  # refuses labels of another type
            return compare(rows, predict(rows.table))

        return Dataset(source, y, weights).fold(lambda: task, 1)

    # What was learned

    @property
    def _fitted(self) -> Fitted[Model]:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._state

    @property
    def _schema(self) -> Schema:
        return self._fitted.summary.schema

    @property
    def _layers(self) -> list[Any]:
        """This model, and then any fitted ones that it wraps."""
        return [self]

    @property
    def classes_(self) -> Array:
        """The labels, sorted."""
        return self._schema.classes.copy()

    @property
    def class_count_(self) -> Floats:
        """The total weight of each class's rows."""
        return self._fitted.summary.class_weights.copy()

    @property
    def priors_(self) -> Floats:
        """The prior probability of each class."""
        return self._fitted.decision.priors.copy()

    @property
    def kinds_(self) -> dict[Column, str]:
        """Each column's kind: "numeric", "category", "text" or "ignore"."""
        schema = self._schema
        return dict(zip(schema.columns, map(user_kind, schema.kinds), strict=True))

    @property
    def left_out_(self) -> dict[Column, str]:
        """The columns that take no part, and why."""
        schema = self._schema
        kinds = zip(schema.columns, schema.kinds, strict=True)
        return {
            column: WHY_LEFT_OUT[kind]
            for column, kind in kinds
            if kind in WHY_LEFT_OUT and not (kind == "text" and self._reading.text)
        }

    @property
    def categories_(self) -> dict[Column, list[Level]]:
        """The levels of each category column."""
        return {column: list(codes) for column, codes in self._schema.level_codes.items()}

    @property
    def target_(self) -> str | None:
        """The name of the target column, if `y` was given as one."""
        return self._schema.target

    @property
    def holds_(self) -> list[str]:
        """What the model, and so its file, reveals of the training data."""
        return ["column names, labels and category levels", *self._fitted.summary.reveals]

    @property
    def n_features_in_(self) -> int:
        """The number of input columns."""
        return len(self._schema.kinds)

    @property
    def feature_names_in_(self) -> Array:
        """The names of the input columns, if they had any."""
        if (names := self._schema.names) is None:
            raise AttributeError("The model was fitted on columns without names.")
        return np.array(names, object)

    @classmethod
    @cache
    def _get_param_names(cls) -> list[str]:
        """scikit-learn reads the signature on every call, which would be a third of a small fit."""
        return super()._get_param_names()

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = self._reading.counts
        tags.input_tags.categorical = self._reading.numbers == "category"
        return tags
