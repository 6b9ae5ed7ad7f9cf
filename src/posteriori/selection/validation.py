"""How well models do on rows that they have not seen."""

import logging
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import TimeSeriesSplit

from posteriori.arrays import Floats, Ints
from posteriori.data.examples import nothing_labelled
from posteriori.data.results import from_rows, like_input, take
from posteriori.errors import DataError, counted, notify, quietly
from posteriori.estimators import options
from posteriori.estimators.augmented import AODE, TAN
from posteriori.estimators.base import BayesClassifier
from posteriori.estimators.counts import BernoulliNB, ComplementNB, MultinomialNB
from posteriori.estimators.dataset import Dataset
from posteriori.estimators.discriminant import LDA, QDA, RDA
from posteriori.estimators.naive import NaiveBayes
from posteriori.selection import scoring
from posteriori.selection.auto import AutoBayes
from posteriori.selection.baselines import Foreign, Standardised, baselines
from posteriori.selection.crossing import out_of_fold
from posteriori.selection.evaluation import Evaluation
from posteriori.selection.folds import Folds
from posteriori.selection.survey import Survey
from posteriori.stats.sample import SAMPLE_ROWS

MOST_COMPARED = 50_000  # rows
_CHEAP_CELLS = 2 * 10**7
_ESTIMATED_CELLS = 2 * 10**6  # of the rows from which a fit's quality is estimated
_MOST_SCORES = 2**22  # held-out rows times classes, in that estimate
_MOST_PAIRED = 500  # columns; with more, networks and kernel densities are not tried unasked
_ENOUGH_TESTED = 1000
_MOST_TESTED = 5000  # rows, at each point of a learning curve


def cross_validate(model: Any, X: Any, y: Any, cv: Any = 5, groups: Any = None) -> Evaluation:
    """Evaluate a model on held-out rows. The result equals a new fit for each split.

    Each fold is gathered once, and a split's model is estimated from the sum of the others. A model
    that chooses bins or a graph, or is tuned or calibrated, does so within each split. Only the
    columns' kinds come from all rows. The model itself is left as it is.

    Parameters
    ----------
    model : classifier
    X, y
        As in `fit`, from any source.
    cv : int, "time", "loo", splitter or list of (train, test), default=5
        A number gives shuffled, stratified folds, always the same ones, with the copies of a row in
        one fold. "time" learns from earlier rows and tests on later ones. "loo" leaves out each
        row, or each group; priors that are not given are then estimated without it.
    groups : array-like or str, optional
        Rows of one group stay in one fold. A column that it names is no input.

    Examples
    --------
    >>> import posteriori as po
    >>> from sklearn.datasets import load_iris
    >>> po.cross_validate(po.LDA(), *load_iris(return_X_y=True), cv="loo").accuracy
    0.98
    """
    trial = _Trial(model, X, y, groups)
    return trial.evaluate(model, trial.folds(cv))


def compare(
    X: Any, y: Any, models: Any = None, cv: Any = 5, groups: Any = None, kinds: options.Kinds = None
) -> Any:
    """Cross-validate several models on the same folds, in up to 50,000 rows drawn from the source.

    Parameters
    ----------
    X, y, cv, groups
        As in `cross_validate`.
    models : list or dict by name, optional
        Ours, or any scikit-learn classifiers. By default those of ours that suit the columns, and
        the baselines: logistic regression, a tree, nearest neighbours and the majority class.
    kinds : dict, optional
        For all the models. One of ours may overrule it with its own.

    Returns
    -------
    table
        From the least log-loss: `model`, `accuracy`, `accuracy_se`, `log_loss`, `log_loss_se` and
        `seconds`. Standard errors come from the spread between the folds.
    """
    named = None if models is None else _named(models)
    trial = _Trial(
        next(iter(named.values())) if named else None, X, y, groups, MOST_COMPARED, kinds
    )
    folds, lines = trial.folds(cv), []
    for name, model in (named or _suited(trial.survey, X) | baselines()).items():
        start = time.perf_counter()
        try:
            result = trial.evaluate(model, folds)
        except ValueError as error:
            if named:
                raise
            notify(f"Left out {name}. {error}")
            continue
        lines.append(
            {"model": name, **_with_errors(result), "seconds": time.perf_counter() - start}
        )
    table = from_rows([list(line.values()) for line in lines], list(lines[0]))
    return like_input(take(table, np.argsort(table["log_loss"], kind="stable")), X)


def learning_curve(
    models: Any,
    X: Any,
    y: Any,
    sizes: Sequence[int] | None = None,
    repeats: int = 20,
    random_state: Any = 0,
) -> Any:
    """The error of some models against the number of rows that they learn from.

    At each size, `repeats` random sets of rows are learned, with every class in each where there is
    room, and up to 5,000 of the other rows are tested, but no copy of a learned one. All
    models get the same sets.

    Parameters
    ----------
    models : classifier, list or dict by name
        As in `compare`.
    sizes : sequence of int, optional
        By default up to eight, from 10 rows to four fifths of them.

    Returns
    -------
    table
        `model`, `rows`, `error`, `error_se`, `log_loss` and `log_loss_se`.
    """
    named, random = _named(models), np.random.default_rng(random_state)
    options.check({"repeats": repeats})
    sizes = None if sizes is None else np.ravel(sizes).tolist()
    trial = _Trial(
        next(iter(named.values())),
        X,
        y,
        None,
        max([MOST_COMPARED, *(2 * n for n in (() if sizes is None else sizes))]),
    )
    truth, n_classes = trial.survey.truth, len(trial.survey.classes)
    if sizes is None:
        most = max(4 * len(truth) // 5, 1)
        sizes = (
            np.unique(np.geomspace(min(max(10, 2 * n_classes), most), most, 8).round())
            .astype(int)
            .tolist()
        )
    if not len(sizes) or not all(
        isinstance(n, int | np.integer) and 0 < n < len(truth) for n in sizes
    ):
        raise DataError(
            f"sizes must be whole numbers from 1 to {len(truth) - 1:,}, so that a row is left to "
            "test on."
        )
    originals = trial.survey.originals
    originals = np.arange(len(truth)) if originals is None else originals
    orders = []
    for _ in range(repeats):
        order = np.argsort(np.argsort(random.permutation(len(truth)))[originals], kind="stable")
        firsts = np.unique(truth[order], return_index=True)[1]
        orders.append(np.r_[order[np.sort(firsts)], np.delete(order, firsts)])

    def split(order: Ints, n_learned: int) -> tuple[Ints, Ints]:
        train, rest = order[:n_learned], order[n_learned:]
        unseen = rest[~np.isin(originals[rest], originals[train])]
        return train, unseen[-_MOST_TESTED:]

    lines = []
    for name, model in named.items():
        for n in sizes:
            splits = [split(order, n) for order in orders]
            if not any(len(test) for _, test in splits):
                notify(f"Left out the size {n:,}: every other row is a copy of a learned one.")
                continue
            folds = Folds.listed(len(truth), splits)
            accuracy, spread, *loss = _with_errors(trial.evaluate(model, folds)).values()
            lines.append([name, int(n), 1 - accuracy, spread, *loss])
    columns = ["model", "rows", "error", "error_se", "log_loss", "log_loss_se"]
    return like_input(from_rows(lines, columns), X)


def shuffled_estimate(
    model: BayesClassifier[Any],
    X: Any,
    y: Any,
    groups: Any = None,
    most: int = SAMPLE_ROWS,
    label: str | None = None,
) -> Evaluation:
    """Five folds of up to `most` rows, which are in time order if the model's own folds are.

    `AutoBayes` makes its whole choice again in each, so it gets no more folds than it takes.
    """
    trial = _Trial(model, X, y, groups, most, label=label)
    folds = trial.folds("time" if _follows_time(model) else 5)
    if isinstance(model, AutoBayes):
        n_folds = -(-5 * _ENOUGH_TESTED // len(trial.survey))
        folds = folds.part(slice(-n_folds, None))  # in time order, the last have learned most
    most_tested = max(_MOST_SCORES // len(trial.survey.classes), _ENOUGH_TESTED)
    return trial.evaluate(model, folds.thinned(most_tested))


def _follows_time(model: BayesClassifier[Any]) -> bool:
    given = [cv for name, cv in model.get_params().items() if name.split("__")[-1] == "cv"]
    return any(isinstance(cv, TimeSeriesSplit) or options.same(cv, "time") for cv in given)


def estimate_quality(
    model: BayesClassifier[Any], X: Any, y: Any, groups: Any = None
) -> Evaluation | None:
    """That of a fitted model's options on its own rows, or None if that is not cheap."""
    summary, is_auto = model._fitted.summary, isinstance(model, AutoBayes)
    width = max(len(summary.schema.nodes), 20)
    if not is_auto and summary.n_rows * width * model._cost > _CHEAP_CELLS:
        return None
    most = SAMPLE_ROWS if is_auto else max(_ESTIMATED_CELLS // width, _ENOUGH_TESTED)
    logging.getLogger(__name__).info("Measuring it on held-out rows")
    with quietly(), suppress(ValueError):
        return shuffled_estimate(model, X, y, groups, most)
    return None


class _Trial:
    """Some rows, on which any number of models are tried."""

    def __init__(
        self,
        first: Any,
        X: Any,
        y: Any,
        groups: Any,
        most: int | None = None,
        kinds: options.Kinds = None,
        label: str | None = None,  # the name of `y`, where it has lost it
    ) -> None:
        self._X, self._y, self._groups, self._kinds = X, y, groups, kinds
        self._surveys: dict[str, tuple[Survey, Survey]] = {}
        self._most, self._label = most, label
        first = self._with_kinds(first if isinstance(first, BayesClassifier) else NaiveBayes())
        survey = self._look(first)
        if not len(survey):
            raise nothing_labelled()
        if len(survey) < survey.n_labelled:
            notify(
                f"Used {len(survey):,} of the {counted(survey.n_labelled, 'row')}, drawn at random."
            )
        self.survey = self._keep(first, survey)[1]

    def _with_kinds(self, model: BayesClassifier[Any]) -> BayesClassifier[Any]:
        return (
            model._with_options({"kinds": {**self._kinds, **(model.kinds or {})}})
            if self._kinds
            else model
        )

    def _look(self, model: BayesClassifier[Any]) -> Survey:
        model._check_options()
        data = Dataset(model._source(self._X, None), self._y, groups=self._groups, name=self._label)
        return Survey.of(model, data, most=self._most)

    def _keep(self, model: BayesClassifier[Any], survey: Survey) -> tuple[Survey, Survey]:
        return self._surveys.setdefault(
            repr((model._reading, model.kinds)), (survey, survey.held(model))
        )

    def _surveys_for(self, model: BayesClassifier[Any]) -> tuple[Survey, Survey]:
        """From the source, and from memory. Models that read the columns alike share them."""
        model._check_options()
        with quietly():
            key = repr((model._reading, model.kinds))
            return self._surveys.get(key) or self._keep(model, self._look(model))

    @cached_property
    def _foreign(self) -> Foreign:
        return Foreign(self._X, self._surveys_for(self._with_kinds(NaiveBayes()))[0])

    def folds(self, cv: Any) -> Folds:
        cv = list(cv) if hasattr(cv, "__next__") else cv
        options.check({"cv": cv})
        return Folds.of(cv, self.survey)

    def evaluate(self, model: Any, folds: Folds) -> Evaluation:
        costs = None
        if isinstance(model, BayesClassifier):
            model = self._with_kinds(model)
            survey = self._surveys_for(model)[1]
            decision = scoring.decision_of(model, survey)
            proba = np.exp(out_of_fold(model, survey, folds))
            choice, costs = decision.choose(proba), decision.costs
        else:
            _refuse_others(model)
            proba, choice = self._foreign.out_of_fold(model, folds)
        places, survey = np.concatenate(folds.tests), self.survey
        order = np.argsort(places, kind="stable")
        splits = np.repeat(np.arange(len(folds.tests)), list(map(len, folds.tests)))
        result = Evaluation.of(
            survey.classes, survey.truth[places[order]], proba[order], choice[order], costs
        )
        return replace(result, rows=survey.rows[places[order]], splits=splits[order])


def _refuse_others(model: Any) -> None:
    if not isinstance(model, Standardised) and not (
        hasattr(model, "fit") and not isinstance(model, type) and is_classifier(model)
    ):
        raise TypeError(f"A model must be a classifier, such as LDA(), not {model!r}.")


def _named(models: Any) -> dict[str, Any]:
    if isinstance(models, Mapping):
        named = {str(name): model for name, model in models.items()}
    else:
        named, seen = {}, Counter[str]()
        listed = list(models) if isinstance(models, list | tuple) else [models]
        kinds = Counter(map(type, listed))
        for model in listed:
            name = (
                type(model).__name__ if kinds[type(model)] == 1 else " ".join(repr(model).split())
            )
            seen[name] += 1
            named[name if seen[name] == 1 else f"{name} {seen[name]}"] = model
    if not named:
        raise ValueError("Give at least one model.")
    for model in named.values():
        _refuse_others(model)
    return named


def _suited(survey: Survey, X: Any) -> dict[str, Any]:
    schema = survey.summary.schema
    if schema.is_just_text or hasattr(X, "tocsr"):
        return _named([MultinomialNB(), ComplementNB(), BernoulliNB(), AutoBayes()])
    models = _named([NaiveBayes(), LDA(), QDA(), RDA(), AutoBayes()])
    if len(schema.nodes) <= _MOST_PAIRED:
        models |= _named([TAN(), AODE()])
        if len(schema.numbers):
            models["NaiveBayes, kernel"] = NaiveBayes(numeric="kernel")
    return models


def _with_errors(result: Evaluation) -> dict[str, float]:
    assert result.splits is not None
    found, sizes = {}, np.bincount(result.splits)
    for name in "accuracy", "log_loss":
        values = scoring.by_row(name, result.proba, result.truth, result.choice, None)
        means: Floats = np.bincount(result.splits, values) / sizes
        found[name] = float(values.mean())
        found[f"{name}_se"] = (
            float(means.std(ddof=1) / np.sqrt(len(sizes))) if len(sizes) > 1 else np.nan
        )
    return found
