"""A model whose probabilities are corrected by how it did on held-out rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.data.schema import Schema
from posteriori.errors import notify, quietly
from posteriori.inference.decision import Decision, normalised
from posteriori.meta.calibration import Recalibrated, calibrate, mapped
from posteriori.selection import scoring
from posteriori.selection.crossing import Estimator, out_of_fold
from posteriori.selection.folds import Folds, why_flat
from posteriori.selection.survey import Survey
from posteriori.selection.wrapper import Wrapper
from posteriori.stats.summary import Summary

_MOST_SCORES = 2**23  # held-out rows times classes; more would add only memory
_FLAT = 0.25  # the share of their spread that the probabilities keep, below which a notice says why
_CHANCE_AREA = 0.6


class Calibrated(Wrapper):
    """Probabilities that mean what they say, from a model that is too sure or not sure enough.

    The map is fitted on the log-odds of held-out rows, and applied to the model of all rows. The
    model's `priors` then reweight the result, and its `costs` decide. No class that has rows gets
    a probability of 0 or 1. The map is fitted once; later rows update the model beneath it.

    Parameters
    ----------
    model : estimator
        Any of posteriori's.
    method : {"sigmoid", "isotonic", "temperature"}, default="sigmoid"
        A line (Platt's) or any rising curve for each class's log-odds against the rest, or one
        power of all the probabilities. A curve needs about a thousand rows.
    cv : int, "time", "loo", splitter or list of (train, test), default=5
        As in `cross_validate`.

    References
    ----------
    Platt (1999), Probabilistic outputs for support vector machines.

    Examples
    --------
    >>> import posteriori as po
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> models = po.NaiveBayes(), po.Calibrated(po.NaiveBayes())
    >>> [round(po.cross_validate(model, X, y).log_loss, 1) for model in models]
    [0.6, 0.1]
    """

    _key = "calibration"
    _has_density = False

    def __init__(self, model: Any, method: str = "sigmoid", cv: Any = 5) -> None:
        self.model = model
        self.method = method
        self.cv = cv

    def _grid(self, schema: Schema, n_rows: int) -> Mapping[str, Sequence[Any]]:
        return self.model._grid(schema, n_rows)

    def _plain(self) -> Estimator:
        """With the class frequencies as priors, since held-out rows come in those."""
        return self.model._with_options({"priors": None})

    def _as_chosen(self, survey: Survey) -> Estimator:
        """The plain model, with the options that any tuning will choose from all rows.

        If each split were tuned by itself, the map would be fitted to other models than the last.
        """
        model = self.model
        if isinstance(model, Wrapper):
            with quietly():
                model = model._within({model._key: model._cross_validate(survey)})
        return model._with_options({"priors": None})

    def _cross_validate(self, survey: Survey) -> dict[str, Any]:
        folds = Folds.of(self.cv, survey).thinned(_MOST_SCORES // len(survey.classes))
        logs, fair = out_of_fold(self._as_chosen(survey), survey, folds), folds.fair(survey)
        truth, weights = survey.truth[np.concatenate(folds.tests)], folds.weights(survey)
        if len(np.unique(truth[fair])) < 2:
            notify(
                "Calibration takes held-out rows of two classes. There are none, so the "
                "probabilities stay as they are."
            )
        logs, truth, weights = logs[fair], truth[fair], weights[fair]
        labels = survey.classes.tolist()
        fitted = calibrate(self.method, logs, truth, weights, labels)
        if len(np.unique(truth)) > 1:
            curves = [fitted["curves"].get(label) for label in labels]
            self._report_flattening(logs, mapped(logs, fitted["power"], curves), truth)
        return fitted

    def _report_flattening(self, logs: Floats, calibrated_logs: Floats, truth: Ints) -> None:
        proba = np.exp(logs)
        spread, spread_after = (
            proba.std(axis=0).max(),
            normalised(calibrated_logs, as_logs=False).std(axis=0).max(),
        )
        if spread_after < _FLAT * spread and (area := scoring.area(proba, truth)) < _CHANCE_AREA:
            notify(
                "Calibration gives every row about the class frequencies, because the model does "
                f"not tell held-out rows apart: its area under the ROC curve is {area:.2f}, where "
                f"guessing gives 0.5. {why_flat(self.cv)}"
            )

    def _build(self, summary: Summary) -> tuple[Recalibrated, Decision]:
        (inner, plain), classes = self._plain()._build(summary), summary.schema.classes
        model = Recalibrated.of(
            inner, plain.log_priors, summary.chosen[self._key], classes.tolist()
        )
        return model, Decision.of(self.priors, self.costs, classes, plain.priors)

    def _overruled(self, summary: Summary, params: Mapping[str, Any]) -> Summary:
        return self.model._overruled(summary, params)
