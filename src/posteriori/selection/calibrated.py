"""A model whose probabilities are corrected by how it did on held-out rows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from posteriori.data.schema import Schema
from posteriori.errors import notify
from posteriori.models.calibration import Recalibrated, calibrate
from posteriori.models.decision import Decision
from posteriori.selection.crossing import Estimator, out_of_fold
from posteriori.selection.folds import Folds
from posteriori.selection.survey import Survey
from posteriori.selection.wrapper import Wrapper
from posteriori.stats.summary import Summary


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
    cv : int, "loo", splitter or list of (train, test), default=5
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
    [0.7, 0.2]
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

    def _cross_validate(self, survey: Survey) -> dict[str, Any]:
        folds = Folds.of(self.cv, survey)
        logs, fair = out_of_fold(self._plain(), survey, folds), folds.fair(survey)
        truth, weights = survey.truth[np.concatenate(folds.tests)], folds.weights(survey)
        if len(np.unique(truth[fair])) < 2:
            notify(
                "Calibration takes held-out rows of two classes. There are none, so the "
                "probabilities stay as they are."
            )
        return calibrate(
            self.method, logs[fair], truth[fair], weights[fair], survey.classes.tolist()
        )

    def _build(self, summary: Summary) -> tuple[Recalibrated, Decision]:
        (inner, plain), classes = self._plain()._build(summary), summary.schema.classes
        model = Recalibrated.of(
            inner, plain.log_priors, summary.chosen[self._key], classes.tolist()
        )
        return model, Decision.of(self.priors, self.costs, classes, plain.priors)

    def _overruled(self, summary: Summary, params: Mapping[str, Any]) -> Summary:
        return self.model._overruled(summary, params)
