"""The model that chooses, calibrates and blends the others."""

import copy
import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from posteriori.data.batch import LabelledBatch
from posteriori.data.blocks import Sparse
from posteriori.data.kinds import Reading
from posteriori.data.notices import report_blank_classes
from posteriori.data.schema import Column, Schema
from posteriori.errors import DataError, notify, quietly, require
from posteriori.estimators.dataset import Dataset
from posteriori.estimators.options import FIXED, Costs, Kinds, Priors
from posteriori.estimators.sharing import on_snapshot
from posteriori.families.naive.terms import report_exact_levels
from posteriori.inference.decision import Decision
from posteriori.kernels import threads
from posteriori.meta import blend
from posteriori.meta.members import Member, Members, Rows
from posteriori.selection import contest, stored_choices
from posteriori.selection.candidates import FAMILIES, MODELS, Candidates, families
from posteriori.selection.crossing import Estimator
from posteriori.selection.folds import Folds, report_copies, why_flat
from posteriori.selection.survey import Survey
from posteriori.selection.wrapper import Choosing
from posteriori.stats.nested import Nested
from posteriori.stats.sample import SAMPLE_ROWS
from posteriori.stats.statistic import Statistic
from posteriori.stats.summary import Summary

_LOG = logging.getLogger(__name__)

_ENOUGH_HELD_OUT = 2500  # rows, after which further folds are not worth their time
_ENOUGH_OF_A_CLASS = 100
_MOST_SCORES = 2**20  # held-out rows times classes, which are kept for each candidate
_LEAST_HELD_OUT = 100
_MOST_MEMBERS = 5
_FLAT_WEIGHT = 0.1  # of all members together, below which they hardly move the priors
_FEW_ROWS = 2000
_THREADED_ROWS = 500  # with fewer, threads would only queue for the interpreter


class AutoBayes(Choosing):
    """Tries the other models on a table or on text, calibrates them, and blends the best few.

    Candidates are scored by cross-validation on up to 20,000 rows of the whole source. The winners
    are then fitted on all rows, in one pass. The choice is kept; later rows update the members.
    The same input gives the same model.

    Parameters
    ----------
    max_members : int, optional
        By default 5. With 1 it is the best single model, calibrated.
    members : list, optional
        The families to try, as classes or as names: "nb", "lda", "qda", "rda", "tan", "aode",
        "kdb", "additive", "kernel", "mixture", "multinomial", "complement" and "bernoulli".
    cv : int, "time", splitter or list of (train, test), default=5
        As in `cross_validate`. Of a number of folds, only as many are used as it takes to hold out
        2,500 rows.
    random_state : int, default=0
        Shuffles the folds.
    priors, costs, kinds, n_jobs
        As in `NaiveBayes`.

    Attributes
    ----------
    members_ : list of dict
        Each member's `model`, `options`, `weight` and cross-validated `log_loss` by itself. Those
        losses flatter the members, which were chosen by them.
    skipped_ : dict
        The families that were not tried, and why.

    Examples
    --------
    >>> import posteriori as po
    >>> from sklearn.datasets import make_moons
    >>> X, y = make_moons(400, noise=0.1, random_state=0)
    >>> po.AutoBayes().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.98
    True
    """

    _reading = Reading(text=True, sparse=True)
    _has_density = False

    def __init__(
        self,
        *,
        max_members: int | None = None,
        members: Any = None,
        cv: Any = 5,
        random_state: Any = 0,
        priors: Priors = None,
        costs: Costs = None,
        kinds: Kinds = None,
        n_jobs: int | None = None,
    ) -> None:
        self.max_members = max_members
        self.members = members
        self.cv = cv
        self.random_state = random_state
        super().__init__(priors=priors, costs=costs, kinds=kinds, n_jobs=n_jobs)

    def _check_options(self) -> None:
        super()._check_options()
        families(self.members)

    def _check_learned(self, summary: Summary) -> None:
        if members := _members(summary.schema):
            require(
                stored_choices.is_blend(summary.chosen["blend"], len(members)),
                "its blend is altered",
            )
        for member in members:
            _estimator(member)._check_options()
        super()._check_learned(replace(summary, chosen={}))
        if not summary.is_empty:
            parts = summary.part("members", Nested).summaries
            for member, part in zip(_gatherers(summary.schema), parts, strict=True):
                _estimator(member)._check_learned(part)

    # Choosing

    def _learn(self, data: Dataset, known: Summary | None) -> Summary:
        if known and known.schema.design:
            return super()._learn(data, known)
        _LOG.info("Reading the rows")
        survey = Survey.of(self, data, known, SAMPLE_ROWS, balance=True)
        if not len(survey):
            return super()._learn(replace(data, quiet=True), known)
        if not data.expects_more and not survey.is_nested:  # before the search, and not after it
            Decision.of(self.priors, self.costs, survey.classes, np.ones(len(survey.classes)))
        with quietly():
            sample = survey.held(self)
            batch = sample.collect(self)
            members, chosen = self._select(sample, batch)
        report_blank_classes(batch)
        if isinstance(self.cv, Integral) and sample.groups is None:
            report_copies(sample.originals)
        is_flat = sum(chosen["weights"]) < _FLAT_WEIGHT and len(survey.classes) > 1
        if is_flat and not isinstance(self.cv, Integral):
            notify(
                "The model gives every row about the class frequencies, because no candidate told "
                f"held-out rows apart. {why_flat(self.cv)}"
            )
        schema = replace(survey.summary.schema, design=members)
        _LOG.info("Fitting %d chosen models to all rows", len(members.members))
        whole = replace(survey.data, only=data.only)
        summary = super()._learn(whole, survey.summary.under(schema))
        return replace(summary, chosen={"blend": chosen})

    def _groups(
        self, survey: Survey, batch: LabelledBatch
    ) -> tuple[Candidates, list[list[Estimator]], dict[str, str]]:
        numbers = batch.numbers
        holds_counts = isinstance(numbers, Sparse) and not (numbers.data < 0).any()
        n_rows = survey.full_weights.sum() * survey.n_labelled / len(survey)
        candidates = Candidates(survey.summary.schema, round(n_rows, 3), holds_counts)
        found = {family: candidates.of(family) for family in families(self.members)}
        skipped = {family: why for family, why in found.items() if isinstance(why, str)}
        groups = [group for own in found.values() if not isinstance(own, str) for group in own]
        if not groups and self.members is not None:
            reasons = "; ".join(f"{family}: {why}" for family, why in skipped.items())
            raise DataError(f"None of the families in `members` suits the table ({reasons}).")
        return candidates, groups or [[FAMILIES["nb"](n_jobs=1)]], skipped

    def _folds(self, survey: Survey) -> Folds:
        """Those of `cv`, but no more of them than the choice needs and memory allows."""
        folds = Folds.of(self.cv, survey, int(self.random_state or 0))
        if isinstance(self.cv, Integral):
            distinct = slice(None) if folds.originals is None else np.unique(folds.originals)
            sizes = np.sort(np.bincount(survey.truth[distinct], minlength=2))
            share = max(_ENOUGH_HELD_OUT / sizes.sum(), _ENOUGH_OF_A_CLASS / max(sizes[-2], 1))
            folds = folds.part(slice(int(np.ceil(share * len(folds.tests)))))
        return folds.thinned(max(_MOST_SCORES // len(survey.classes), _LEAST_HELD_OUT))

    def _select(self, survey: Survey, batch: LabelledBatch) -> tuple[Members, dict[str, Any]]:
        candidates, groups, skipped = self._groups(survey, batch)
        n_jobs = self.n_jobs if len(survey) > _THREADED_ROWS else 1
        if len(np.unique(survey.truth)) < 2:
            outcome = contest.unopposed(groups[0][0], len(survey.classes))
        else:
            most = self.max_members or _MOST_MEMBERS
            outcome = contest.run(groups, survey, self._folds(survey), most, n_jobs)
        winners = [candidates.in_full(entrant.model) for entrant, _ in outcome.winners]
        return Members.of(_settled(winners, survey, n_jobs), batch), {
            "powers": [entrant.power for entrant, _ in outcome.winners],
            "weights": [weight for _, weight in outcome.winners],
            "losses": [entrant.log_loss for entrant, _ in outcome.winners],
            "biases": dict(zip(survey.classes.tolist(), outcome.biases.tolist(), strict=True)),
            "doubts": list(outcome.doubts),
            "rows": round(float(survey.full_weights.sum()), 6),
            "skipped": skipped | outcome.failures,
        }

    # Learning and predicting

    def _size(self, schema: Schema, n_rows: int) -> int:
        return sum(
            _estimator(own)._size(own.schema_from(schema), n_rows) for own in _gatherers(schema)
        )

    def _row_cells(self, schema: Schema) -> int:
        def cells(member: Member) -> int:
            model, own = _estimator(member), member.schema_from(schema)
            return (
                model._row_cells(own)
                + len(own.feature_owners) * model._reading.indicators
                + len(schema.numbers) * (not model._reading.counts)
            )

        return max(map(cells, _members(schema)), default=0)

    def _gather(self, batch: LabelledBatch) -> Mapping[str, Statistic]:
        batch = (
            batch.schema.design.limit(batch) if isinstance(batch.schema.design, Members) else batch
        )
        views = (
            (own, _view(_estimator(own)._reading, own.schema_from(batch.schema), batch))
            for own in _gatherers(batch.schema)
        )
        return {
            "members": Nested(
                tuple(Summary.of(rows, _estimator(own)._gather) for own, rows in views)
            )
        }

    def _estimate(self, summary: Summary, decision: Decision) -> blend.Blend:
        schema, chosen, voices = summary.schema, summary.chosen["blend"], []
        if chosen["rows"] < min(_FEW_ROWS, summary.class_weights.sum() / 10):
            notify(
                "The model chose its members, and how far to trust them, from "
                f"{chosen['rows']:,.0f} rows. It now has {summary.class_weights.sum():,.0f}, and "
                "would do better if it were fitted again."
            )
        report_exact_levels(summary.counts("levels"), schema)
        gatherers, parts = _gatherers(schema), summary.part("members", Nested).summaries
        aligned = [
            part.under(own.schema_from(schema)) for own, part in zip(gatherers, parts, strict=True)
        ]
        for member, power, weight in zip(
            _members(schema), chosen["powers"], chosen["weights"], strict=True
        ):
            part = aligned[[_gathering(own) for own in gatherers].index(_gathering(member))]
            own = part.schema
            with quietly():
                model = _estimator(member)._build(part)[0]
            voices.append(
                blend.Voice(
                    model, own, partial(_view, _estimator(member)._reading, own), power, weight
                )
            )
        log_shares = Decision.of(None, None, schema.classes, summary.class_weights).log_priors
        biases = np.array([chosen["biases"].get(label, 0.0) for label in schema.classes.tolist()])
        assert isinstance(schema.design, Members)
        return blend.Blend(schema.design.limit, voices, log_shares, biases, tuple(chosen["doubts"]))

    @property
    @on_snapshot
    def members_(self) -> list[dict[str, Any]]:
        schema, chosen = self._fitted.predictor.schema, self._fitted.summary.chosen["blend"]
        return [
            {
                "model": member.model,
                "options": copy.deepcopy(dict(member.options)),
                "weight": weight / sum(chosen["weights"]),
                "log_loss": loss,
            }
            for member, weight, loss in zip(
                _members(schema), chosen["weights"], chosen["losses"], strict=True
            )
        ]

    def top_words(self, n: int = 10) -> dict[Column, dict[Any, list[str]]]:
        """As in `NaiveBayes`, from a member that reads the text. Empty if none does."""
        summary = self._fitted.summary
        for member, part in zip(
            _gatherers(summary.schema), summary.part("members", Nested).summaries, strict=True
        ):
            model = _estimator(member)
            if hasattr(model, "top_words") and len(part.schema.texts):
                model._state = model._pending(part)
                with quietly():
                    return model.top_words(n)
        return {}

    @property
    @on_snapshot
    def skipped_(self) -> dict[str, str]:
        self._fitted.predictor  # noqa: B018  (refuses a model that has had no rows)
        return dict(self._fitted.summary.chosen["blend"]["skipped"])


def _gathering(member: Member) -> str:
    fixed = {name: own for name, own in member.options.items() if name in (*FIXED, "kinds")}
    return repr((member.model, sorted(fixed.items())))


def _gatherers(schema: Schema) -> list[Member]:
    """Members that differ only in how they estimate share their statistics."""
    return list({_gathering(member): member for member in _members(schema)}.values())


def _estimator(member: Member) -> Estimator:
    return MODELS[member.model](**member.options)


def _view(reading: Reading, schema: Schema, batch: Rows) -> Rows:
    """The rows in a member's schema, which lacks the columns that it ignores."""
    if schema.kinds != batch.schema.kinds:
        batch = batch.under(schema)
    batch = replace(batch, schema=schema, least=reading.least)
    batch.check()
    return batch


def _members(schema: Schema) -> tuple[Member, ...]:
    return schema.design.members if isinstance(schema.design, Members) else ()


def _settled(models: list[Estimator], survey: Survey, n_jobs: int | None) -> tuple[Member, ...]:
    """Lets each model make its choices from the whole sample."""

    def settle(model: Estimator) -> Member:
        known, usual = survey.known_for(model), type(model)().get_params()
        schema = known.schema
        if model._chooses(schema):
            with quietly():
                schema = model._learner(survey.data, known).choose(survey.data)
        options = {
            name: own
            for name, own in model.get_params().items()
            if own != usual[name] and name != "n_jobs"
        }
        edges = {column: list(own) for column, own in schema.edges.items()}
        return Member(type(model).__name__, options, edges, schema.design)

    return tuple(threads.run(settle, models, n_jobs))
