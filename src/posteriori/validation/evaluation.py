"""How well a fitted model does on rows whose labels are known."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from posteriori.arrays import Array, Floats, Ints
from posteriori.data.examples import LabelledTable, nothing_labelled
from posteriori.data.labels import unite_classes
from posteriori.data.notices import report_respellings
from posteriori.errors import counted, listing, notify
from posteriori.inference.answers import source_to_predict
from posteriori.inference.outputs import Prediction, Proba
from posteriori.inference.predictor import Output, Predictor
from posteriori.learning.dataset import Dataset
from posteriori.sources.source import Total
from posteriori.validation import measures

_CALIBRATION_BINS = 10


@dataclass(frozen=True, repr=False)
class Evaluation:
    """The quality of some predictions.

    Attributes
    ----------
    classes : array
        The model's classes and any others among the labels, sorted.
    proba : array, rows x classes
        The predicted probabilities of the rows that have a label.
    confusion : array, classes x classes
        Counts, with the true class down and the predicted one across.
    truth, choice : array
        Each row's class and prediction, as positions among the classes.
    costs : array, classes x classes, or None
        Those of the model.
    accuracy, balanced_accuracy : float
        The share of right predictions, and its mean over the classes that occur.
    log_loss : float
        The mean of -log P(true class), with probabilities taken as 1e-15 at least.
    brier : float
        The mean squared error of the probabilities, summed over the classes. With two classes it
        is that of one of them.
    auc : float
        The area under the ROC curve of each class against the rest, averaged over the classes
        that occur. NaN if only one does.
    calibration_error : float
        The mean gap between the greatest probability and how often it is right, in ten bins.
    cost : float
        The mean cost under the model's `costs`. Without them, each mistake costs 1.
    rows, splits : array or None
        In cross-validation: each row's number in the input, and the split that held it out. Rows
        are in the input's order, and one that several splits held out comes that often.
    """

    classes: Array
    proba: Floats
    confusion: Ints
    truth: Ints
    choice: Ints
    costs: Floats | None
    accuracy: float
    balanced_accuracy: float
    log_loss: float
    brier: float
    auc: float
    calibration_error: float
    cost: float
    rows: Any = None
    splits: Any = None

    def __repr__(self) -> str:
        values = ((name, value) for name, value in vars(self).items() if isinstance(value, float))
        return f"Evaluation({', '.join(f'{name}={value:.4g}' for name, value in values)})"

    @classmethod
    def of(
        cls, classes: Array, truth: Ints, proba: Floats, choice: Ints, costs: Floats | None
    ) -> "Evaluation":
        """From positions among the classes."""
        n_rows, n_classes = proba.shape
        confusion = np.bincount(truth * n_classes + choice, minlength=n_classes**2)
        confusion = confusion.reshape(n_classes, n_classes)
        occurring = np.flatnonzero(confusion.any(axis=1))
        confidence = proba.max(axis=1)
        bins = np.fmin(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
        gaps = np.bincount(bins, confidence - (proba.argmax(axis=1) == truth))
        means = {
            name: float(measures.by_row(name, proba, truth, choice, costs).mean())
            for name in ("accuracy", "log_loss", "brier", "cost")
        }
        has_proba = not np.isnan(confidence).any()
        return cls(
            classes,
            proba,
            confusion,
            truth,
            choice,
            costs,
            balanced_accuracy=float(
                np.mean([confusion[k, k] / confusion[k].sum() for k in occurring])
            ),
            auc=measures.roc_auc(proba, truth) if has_proba else np.nan,
            calibration_error=float(np.abs(gaps).sum() / n_rows),
            **means,
        )


def accuracy(predictor: Predictor, X: Any, y: Any, weights: Any, n_jobs: int | None) -> float:
    def count(rows: LabelledTable, predictions: Array) -> Floats:
        is_right = predictions == rows.labels.classes[rows.labels.codes]
        weights = np.ones(len(is_right)) if rows.weights is None else rows.weights
        return np.array([weights[is_right].sum(), weights.sum()])

    right, total = _compare(predictor, Prediction(), count, X, y, weights, n_jobs)
    if not total:
        raise nothing_labelled()
    return float(right / total)


def evaluate_predictor(predictor: Predictor, X: Any, y: Any, n_jobs: int | None) -> Evaluation:
    schema, decision = predictor.schema, predictor.decision
    parts = _compare(
        predictor, Proba(), lambda rows, proba: [(rows.labels, proba)], X, y, None, n_jobs
    )
    classes = reduce(unite_classes, (labels.classes for labels, _ in parts), schema.classes)
    truth = np.concatenate(
        [
            np.searchsorted(classes, labels.classes)[labels.codes]
            for labels, _ in parts
            if len(labels.codes)
        ]
        or [np.empty(0, int)]
    )
    if not len(truth):
        raise nothing_labelled()
    known = np.searchsorted(classes, schema.classes)
    unseen = np.delete(classes, known).tolist()
    if unseen:
        rows = counted(int(np.isin(truth, known, invert=True).sum()), "row")
        notify(f"The model never saw the label {listing(unseen)}. Counted {rows} as mistakes.")

    proba, choice, stop = np.zeros((len(truth), len(classes))), np.empty_like(truth), len(truth)
    while parts:  # each is freed as soon as it is copied
        part = parts.pop()[1]
        span, stop = slice(stop - len(part), stop), stop - len(part)
        proba[span, known], choice[span] = part, known[decision.choose(part)]
    costs = None
    if decision.costs is not None:
        costs = 1 - np.eye(len(classes))
        costs[np.ix_(known, known)] = decision.costs
    return Evaluation.of(classes, truth, proba, choice, costs)


def _compare(
    predictor: Predictor,
    output: Output,
    compare: Callable[[LabelledTable, Array], Total],
    X: Any,
    y: Any,
    weights: Any,
    n_jobs: int | None,
) -> Total:
    """Adds up a comparison of the labelled rows with the answers for them."""
    source = source_to_predict(predictor, X, y, weights)
    n_jobs = source.threads(n_jobs)

    def task(rows: LabelledTable) -> Total:
        unite_classes(predictor.schema.classes, rows.labels.classes)  # refuses another type
        spellings = predictor.schema.spellings(None)
        met = [label for label in rows.labels.classes.tolist() if label in spellings]
        report_respellings({label: spellings[label] for label in met}, None)
        return compare(rows.respelled(spellings), predictor.answer([output], rows.table, n_jobs)[0])

    return Dataset(source, y, weights).add_up(lambda: task, 1)
