"""The models that `AutoBayes` tries, given the size and the kinds of the table."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from posteriori.data.schema import Column, Schema
from posteriori.errors import listing
from posteriori.estimators.augmented import AODE, KDB, TAN
from posteriori.estimators.counts import BernoulliNB, ComplementNB, MultinomialNB
from posteriori.estimators.discriminant import LDA, QDA, RDA
from posteriori.estimators.flexible import FlexibleDA, MixtureDA
from posteriori.estimators.naive import NaiveBayes
from posteriori.families.networks.statistics import MOST_PAIRED_STATES
from posteriori.selection.crossing import Estimator

# The command line's names. The last few are tried only when they are asked for.
FAMILIES: dict[str, Any] = {
    "nb": NaiveBayes,
    "lda": LDA,
    "rda": RDA,
    "tan": TAN,
    "aode": AODE,
    "additive": FlexibleDA,
    "kernel": FlexibleDA,
    "mixture": MixtureDA,
    "multinomial": MultinomialNB,
    "complement": ComplementNB,
    "bernoulli": BernoulliNB,
    "qda": QDA,
    "kdb": KDB,
}
MODELS: dict[str, Any] = {model.__name__: model for model in FAMILIES.values()}
_ON_REQUEST = ("qda", "kdb")
_MOST_INDICATORS = 64  # of one column, in the models with a covariance
_MOST_MEANS = 2**20  # classes times features; a pass holds some thirty numbers for each
_KERNEL_WORK = 4e11  # rows times the square of the landmarks


def families(members: Any) -> list[str]:
    """From their names, or from the models' classes or the names of those."""
    if members is None:
        return [name for name in FAMILIES if name not in _ON_REQUEST]
    found: list[str] = []
    for member in (
        members.split(",")
        if isinstance(members, str)
        else [members]
        if isinstance(members, type)
        else members
    ):
        name = (member.__name__ if isinstance(member, type) else str(member)).strip().lower()
        own = [
            f
            for f, model in FAMILIES.items()
            if name in (f, model.__name__.lower(), model.__name__.lower().removesuffix("da"))
        ]
        if not own:
            raise ValueError(
                f"members names {member!r}, but the families are {listing(FAMILIES, 20)}."
            )
        found += own
    if not found:
        raise ValueError("members must name at least one family.")
    return [name for name in FAMILIES if name in found]


@dataclass(frozen=True)
class Candidates:
    """Each group gathers the same statistics. Limits keep every candidate within seconds."""

    schema: Schema
    n_rows: float  # in the whole source
    holds_counts: bool  # a sparse matrix with nothing negative

    def of(self, family: str) -> list[list[Estimator]] | str:
        """The groups, or why there are none."""
        schema, n_classes = self.schema, len(self.schema.classes)
        texts = schema.text_columns
        others = [*schema.nodes, *(schema.columns[i] for i in schema.positions("blank"))]
        if family in ("multinomial", "complement", "bernoulli"):
            if not texts and not self.holds_counts:
                return "there is no text, and no sparse matrix of counts"
            grid: dict[str, list[Any]] = {
                "min_count": [1, 2][: 1 + bool(texts)],
                "alpha": [0.05, 0.3, 1.0],
            }
            ngrams = [1, 2][: 1 + bool(texts)] if family == "multinomial" else [1 + bool(texts)]
            return [
                self._group(family, others if texts else [], {"ngrams": n}, **grid) for n in ngrams
            ]
        if family == "nb":
            return [self._group(family, texts if schema.nodes else [], {})]
        if not schema.nodes:
            return "there are no numeric or category columns"

        sizes = schema.sizes[len(schema.numbers) :]
        if family in ("tan", "aode", "kdb"):
            bins = 16 if family == "aode" else 8
            states = bins * len(schema.numbers) + sizes[sizes <= MOST_PAIRED_STATES].sum()
            if n_classes * states**2 > 2**24:
                return "there are too many pairs of columns"
            return [self._group(family, [], {"bins": bins} if family == "aode" else {})]

        width = len(schema.numbers) + np.minimum(sizes, _MOST_INDICATORS).sum()
        if family == "kernel":
            if width > 20_000 or n_classes > 500:
                return "there are too many columns or classes"
            size = min(self._landmarks, max(500, int(min(self.n_rows, 20_000)) // 14))
            rough = {"kernel": "laplace", "width": 0.3, "weigh": False}
            smooth = {"kernel": "gaussian", "width": 0.5, "weigh": False}
            return [
                self._group(family, [], {**shape, "n_basis": size}, penalty=penalties)
                for shape, penalties in [
                    ({}, [0.003, 0.02, 0.15, 1.0]),
                    (rough, [0.15, 1.0]),
                    (smooth, [0.02, 0.15, 1.0]),
                ]
            ]
        if family == "additive":
            if width > 1500 or n_classes * min(8 * width, 1500) > _MOST_MEANS:
                return "there are too many columns, levels or classes"
            return [self._group(family, [], {"basis": "additive"}, penalty=[0.01, 0.1, 0.5, 2.0])]

        crowded = [
            schema.nodes[len(schema.numbers) + j] for j in np.flatnonzero(sizes > _MOST_INDICATORS)
        ]
        width -= _MOST_INDICATORS * len(crowded)
        if not width:
            return "the columns have too many levels"
        if family == "lda":
            if min(width, self.n_rows) > 2000:
                return "there are too many columns and levels"
            return [self._group(family, crowded, {}, shrinkage=[0.001, 0.1, 0.5])]
        if n_classes * width**2 * (4 if family == "mixture" else 1) > 2**20:
            return "there are too many columns for a covariance in each class"
        if family == "mixture":
            if n_classes > 100:
                return "there are too many classes"
            return [
                self._group(family, crowded, {"n_subclasses": 8}, pooling=[1.0], shrinkage=[0.2])
                + self._group(family, crowded, {"n_subclasses": 8}, pooling=[0.5], shrinkage=[0.02])
            ]
        poolings = {"pooling": [0.1, 0.85]} if family == "rda" else {}
        return [self._group(family, crowded, {}, **poolings, shrinkage=[0.01, 0.2])]

    @property
    def _landmarks(self) -> int:
        return int(
            np.clip(np.sqrt(_KERNEL_WORK / self.n_rows), 500, 2000 if self.n_rows > 8000 else 1000)
        )

    def in_full(self, model: Estimator) -> Estimator:
        """A winner as it is fitted to all rows. Kernels are tried with fewer landmarks."""
        is_kernel = isinstance(model, FlexibleDA) and model.basis == "kernel"
        return model._with_options({"n_basis": self._landmarks}) if is_kernel else model

    def _group(
        self, family: str, ignored: list[Column], fixed: Any, **grid: list[Any]
    ) -> list[Estimator]:
        kinds = dict.fromkeys(ignored, "ignore") or None
        return [
            FAMILIES[family](**fixed, **dict(zip(grid, values, strict=True)), kinds=kinds, n_jobs=1)
            for values in product(*grid.values())
        ]
