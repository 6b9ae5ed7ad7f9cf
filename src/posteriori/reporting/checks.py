"""Checks of a model's assumptions, each with what to do next."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.batch import LabelledBatch
from posteriori.data.values import confusable
from posteriori.designs.outliers import Outliers
from posteriori.errors import DataError, counted, listing
from posteriori.estimators.augmented import TAN
from posteriori.estimators.discriminant import QDA, RDA
from posteriori.estimators.independent import IndependentColumns
from posteriori.models import structure
from posteriori.reporting.study import Study
from posteriori.selection.analysis import box_m
from posteriori.selection.validation import shuffled_estimate

_MOST_COMPARED = 3000  # columns, pair by pair


class Check(NamedTuple):
    title: str
    finding: str
    advice: str = ""  # empty if all is well


def checks(study: Study, gaussian: bool) -> Iterator[Check]:
    """`gaussian` asks for the assumptions of discriminant analysis too."""
    yield _leak(study)
    yield _classes(study)
    yield _calibration(study)
    is_naive = isinstance(study.layers[-1], IndependentColumns)
    if is_naive:
        yield _dependence(study)
    if (batch := study.measurements) is None:
        return
    residuals = _residuals(batch)
    yield _outliers(study, batch)
    if gaussian or (is_naive and getattr(study.layers[-1], "numeric", "") == "gaussian"):
        yield _shapes(batch, residuals.copy())
    if gaussian:
        yield _rows(study)
        yield _collinearity(batch, residuals)
        if study.complete:
            yield _covariances(study)


def _residuals(batch: LabelledBatch) -> Floats:
    """Deviations from the class's mean, in the pooled deviation. NaN if that is zero."""
    residuals = batch.dense.copy()
    for k in np.unique(batch.labels):
        own = residuals[batch.labels == k]
        residuals[batch.labels == k] = own - _means(own)
    deviations = np.sqrt(_means(residuals**2))
    varies = deviations > 1e-12 * np.sqrt(_means(batch.dense**2))
    return residuals / np.where(varies, deviations, np.nan)


def _means(cells: Floats) -> Floats:
    return np.nansum(cells, axis=0) / np.maximum((~np.isnan(cells)).sum(axis=0), 1)


def _leak(study: Study) -> Check:
    title = "A column that gives the label away"
    shares = {name: nats / study.entropy for name, nats in study.ranking.head(20).rows()}
    if leaks := [name for name, share in shares.items() if share > 0.93]:
        return Check(
            title,
            f"By itself, {listing(leaks)} tells almost all there is to know about the label.",
            "Make sure that it is known before the label is. If not, give it the kind 'ignore' "
            "and fit again.",
        )
    return Check(
        title,
        f"No single column tells more than {max(shares.values(), default=0):.0%} of what there is "
        "to know.",
    )


def _classes(study: Study) -> Check:
    labels = study.schema.classes.tolist()
    if twins := confusable([], labels):
        finding = f"The labels {listing(twins)} differ only in case, spaces or the like."
        return Check("Classes", finding, "If they mean the same, spell them alike and fit again.")
    sizes = np.bincount(study.batch.labels, minlength=len(labels))
    is_whole = len(study.batch) == study.survey.n_labelled
    if is_whole and (rare := [labels[k] for k in np.flatnonzero((sizes > 0) & (sizes < 5))]):
        finding = f"The class {listing(rare)} has fewer than five rows."
        return Check("Classes", finding, "Check its spelling. Little can be learned from so few.")
    return Check("Classes", "No label looks like a slip of another, and none is very rare.")


def _calibration(study: Study) -> Check:
    result = study.result
    stated = result.proba.max(axis=1)
    right = np.mean(result.proba.argmax(axis=1) == result.truth)
    # What a perfectly calibrated model would show on this many rows.
    chance = (
        0.8
        * np.sqrt(np.bincount((stated * 10).clip(0, 9).astype(int), stated * (1 - stated))).sum()
        / len(stated)
    )
    finding = (
        f"On average it says {stated.mean():.0%} for its likeliest class, and is right {right:.0%} "
        f"of the time. The calibration error is {result.calibration_error:.3f}, of which chance "
        f"alone would give about {chance:.3f}."
    )
    if result.calibration_error < max(0.03, 2 * chance):
        return Check("Calibration", finding)
    if hasattr(study.model, "cv") and not hasattr(study.model, "grid"):
        return Check(
            "Calibration",
            finding,
            "It is calibrated already, so read its probabilities with care. More rows help, and "
            "so does naming any groups.",
        )
    return Check(
        "Calibration",
        finding,
        "Wrap it in Calibrated, or fit with --calibrate, before you act on its probabilities.",
    )


def _dependence(study: Study) -> Check:
    title = "Independent columns"
    advice = "Naive Bayes counts shared evidence twice. Calibrate it, or try TAN, AODE or LDA."
    if len(study.schema.nodes) < 2:
        return Check(
            title,
            "There is no pair of columns to compare. Words are never independent, which "
            "calibration shows.",
        )
    try:
        summary = TAN(bins=4, kinds=study.kinds)._summarise(study.X, study.y, None, None)
    except DataError:
        return Check(
            title,
            "There are too many columns to compare in pairs. With so many, some are sure to "
            "depend on others.",
            advice,
        )
    sizes, names = summary.schema.sizes, summary.schema.nodes
    chance = np.outer(sizes - 1, sizes - 1) * len(summary.schema.classes) / summary.n_rows
    excess = np.triu(np.maximum(structure.dependence(summary) - chance, 0), 1)
    a, b = np.unravel_index(excess.argmax(), excess.shape)
    if n_pairs := int((excess > 0.1).sum()):
        return Check(
            title,
            f"Within the classes, {counted(n_pairs, 'pair')} of columns share over 0.1 nats. The "
            f"closest are {names[a]!r} and {names[b]!r}.",
            advice,
        )
    return Check(title, "Within the classes, no two columns share more than 0.1 nats.")


def _outliers(study: Study, batch: LabelledBatch) -> Check:
    weights = Outliers.of(batch).weights(batch)
    far = np.flatnonzero(weights < 0.01)
    if not len(far):
        return Check("Outliers", "No row lies very far from the rest of its class.")
    rows = (study.survey.rows[far[np.argsort(weights[far], kind="stable")]] + 1).tolist()
    finding = (
        f"Very far from the rest of their class: {len(far):,} of the {len(batch):,} rows. "
        f"From the furthest: row {listing(rows)}, counted from 1 below the header."
    )
    return Check(
        "Outliers",
        finding,
        "Look for errors in them. If they are real, take logarithms of skewed columns, or use "
        "robust=True in LDA, QDA or RDA.",
    )


def _shapes(batch: LabelledBatch, residuals: Floats) -> Check:
    for k in np.unique(batch.labels):  # so that unequal spreads do not pass for heavy tails
        own = batch.labels == k
        residuals[own] /= np.maximum(np.sqrt(_means(residuals[own] ** 2)), 1e-9)
    n_rows = np.maximum((~np.isnan(residuals)).sum(axis=0), 1)
    skewed = abs(_means(residuals**3)) > np.maximum(1, 4 * np.sqrt(6 / n_rows))
    heavy = _means(residuals**4) - 3 > np.maximum(3, 4 * np.sqrt(24 / n_rows))
    few = np.array([1 < len(np.unique(own[~np.isnan(own)])) <= 5 for own in batch.dense.T])
    faults = {
        "Skewed": skewed & ~few,
        "With heavy tails": heavy & ~skewed & ~few,
        "With five values at most": few,
    }
    found = [
        f"{name}: {listing([batch.schema.nodes[j] for j in np.flatnonzero(own)])}."
        for name, own in faults.items()
        if own.any()
    ]
    if not found:
        return Check("Gaussian columns", "Within the classes, no column is far from bell-shaped.")
    return Check(
        "Gaussian columns",
        " ".join(found),
        "Take logarithms of skewed columns, and make categories of those with few values. TAN and "
        "FlexibleDA assume no shape.",
    )


def _rows(study: Study) -> Check:
    sizes = np.bincount(study.batch.labels) * study.survey.n_labelled / len(study.batch)
    sizes = sizes[sizes > 0]
    width = len(study.schema.feature_owners if study.is_discriminant else study.schema.numbers)
    finding = (
        f"There are {counted(round(sizes.sum()), 'row')} for "
        f"{counted(width, 'feature')}, and the smallest class has {sizes.min():,.0f}."
    )
    if sizes.sum() - len(sizes) < 10 * width:
        return Check(
            "Enough rows",
            finding,
            "With under ten rows for each, keep the automatic shrinkage or tune it, and trust "
            "held-out figures over tests.",
        )
    if sizes.min() < 5 * width and isinstance(study.layers[-1], QDA):
        return Check("Enough rows", finding, "That is few for a covariance of its own. Try RDA.")
    return Check("Enough rows", finding)


def _collinearity(batch: LabelledBatch, residuals: Floats) -> Check:
    title, names = "Collinear columns", batch.schema.nodes[:_MOST_COMPARED]
    cells = np.nan_to_num(residuals[:, : len(names)])
    cells /= np.maximum(np.linalg.norm(cells, axis=0), 1e-300)
    matrix = cells.T @ cells
    advice = (
        "Predictions are sound, but their coefficients cannot be read one by "
        "one. Drop one, or read the structure matrix."
    )
    if len(cells) > 2 * len(names):
        inverse = np.linalg.inv(matrix + 1e-9 * np.eye(len(matrix)))
        inflation = inverse.diagonal() * (matrix.diagonal() > 0.5)
        if len(close := np.argsort(-inflation)[: (inflation > 20).sum()]):
            return Check(
                title,
                "Within the classes, other columns give over 95% of the variance of "
                f"{listing([names[j] for j in close])}.",
                advice,
            )
        return Check(title, "No column is nearly a combination of the others.")
    if len(pairs := np.argwhere(abs(np.triu(matrix, 1)) > 0.95)):
        return Check(
            title,
            f"{counted(len(pairs), 'pair')} of columns correlate beyond 0.95, such as "
            f"{listing([names[j] for j in pairs[0]])}.",
            advice,
        )
    return Check(title, "No two columns correlate beyond 0.95.")


def _covariances(study: Study) -> Check:
    title, (linear, X, y) = "Equal covariances", study.discriminant()
    sizes = np.unique(y, return_counts=True)[1]
    if sizes.min() > len(study.schema.numbers):
        test = box_m(X, y, linear.kinds)
        chance = "< 0.0001" if test.p < 1e-4 else f"= {test.p:.4f}"
        finding = test.caveat or f"Box's M is {test.M:,.1f}, with p {chance}."
    else:
        finding = "Box's test does not hold, as a class has no more rows than there are columns."
    errors = {
        name: 1 - shuffled_estimate(model, X, y).accuracy
        for name, model in [
            ("LDA", linear),
            ("RDA", study.discriminant(RDA)[0]),
            ("QDA", study.discriminant(QDA)[0]),
        ]
    }
    finding += (
        " On held-out rows of the numeric columns, the errors are "
        + ", ".join(f"{own:.1%} for {name}" for name, own in errors.items())
        + "."
    )
    best = min(errors, key=errors.__getitem__)
    if errors["LDA"] - errors[best] > np.sqrt(errors["LDA"] * (1 - errors["LDA"]) / len(y)):
        if isinstance(study.layers[-1], QDA | RDA):
            return Check(
                title, f"{finding} The covariances differ, and this model allows for that."
            )
        return Check(
            title,
            finding,
            f"One covariance for all classes costs accuracy here. Try {best} in place of LDA.",
        )
    return Check(title, f"{finding} So one covariance for all classes costs little.")
