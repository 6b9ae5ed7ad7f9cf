"""Models, data and assertions that many tests share."""

from functools import lru_cache
from itertools import combinations
from math import comb

import narwhals as nw
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import posteriori as po

DISCRIMINANTS = [po.LDA, po.QDA, po.RDA]
GAUSSIANS = [*DISCRIMINANTS, po.GaussianNB, po.NaiveBayes]
COUNTERS = [po.MultinomialNB, po.BernoulliNB, po.ComplementNB]
NETWORKS = [po.TAN, po.AODE, po.KDB, po.BayesNet]
MODELS = [*GAUSSIANS, po.CategoricalNB, *COUNTERS, *NETWORKS]


FLEXIBLE = [po.FlexibleDA, po.MixtureDA]
# `BoostedBayes` is no sum over rows: it cannot merge or forget, and has no density.
WITH_BOOSTED = [*MODELS, po.BoostedBayes]


def settled(Model, name="", **options):
    """The model with nothing left to choose from its first rows, on a `mixed_table`."""

    def make(kinds, **more):
        if Model in NETWORKS or options.get("numeric") == "bins":
            more["bins"] = {column: [0.5, 1.5] for column in kinds if kinds[column] == "numeric"}
        return Model(kinds=kinds, **options, **more)

    make.__name__ = Model.__name__ + name
    return make


_ARCS = [("x0", "flag"), ("colour", "flag"), ("size", "colour")]
# Every way of learning whose result depends on the rows alone, and not on their batches.
LEARNERS = [
    *MODELS[: -len(NETWORKS)],
    *(settled(po.NaiveBayes, f"-{name}", numeric=name) for name in ("bins", "kernel", "poisson")),
    settled(po.TAN),
    settled(po.AODE),
    settled(po.KDB, arcs=_ARCS),
    settled(po.BayesNet, arcs=[*_ARCS, ("class", "x0"), ("size", "class")]),
]

on_spark = [
    pytest.mark.engine,
    pytest.mark.xdist_group("spark"),  # one worker, and so one session
    # Raised inside pyspark, about its own sockets and its support for pandas.
    pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore:PySpark:FutureWarning"),
]


def each(models):
    return pytest.mark.parametrize("Model", models, ids=lambda model: model.__name__)


def like(model):
    """An unfitted model that has the options of this one, and what it chose from its first rows."""
    chosen = {
        name: getattr(model, f"{name}_") for name in ("bins", "arcs") if name in model.get_params()
    }
    return clone(model).set_params(**chosen)


def unshrunk(Model, **options):
    return Model(shrinkage=0, **options) if Model in DISCRIMINANTS else Model(**options)


def assert_close(actual, expected, tolerance=1e-9):
    """1e-9 leaves room for rounding in a solve whose condition number is up to a million."""
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, equal_nan=False)


def assert_same(a, b, X, tolerance=1e-9):
    assert a.classes_.tolist() == b.classes_.tolist()
    assert a.categories_ == b.categories_
    assert_close(a.predict_proba(X), b.predict_proba(X), tolerance)


def saved_bytes(model, folder):
    model.save(folder / "snapshot.model")
    return (folder / "snapshot.model").read_bytes()


def mixed_table(Model, seed, n_rows=80, n_numbers=3, blanks=0.1, text=False):
    """Numbers that suit the model, a flag, two categories with rare levels, and a rare class."""
    X, y = _mixed_table(Model in GAUSSIANS, seed, n_rows, n_numbers, blanks, text)
    kinds = dict.fromkeys(X, "category" if Model is po.CategoricalNB else "numeric")
    kinds |= {"colour": "category", "size": "category"}
    if text:
        kinds |= {"subject": "text", "body": "text"}
    return X.copy(), y.copy(), kinds


@lru_cache(8)
def _mixed_table(continuous, seed, n_rows, n_numbers, blanks, text):
    random = np.random.default_rng(seed)
    k = random.choice(4, n_rows, p=[0.45, 0.3, 0.2, 0.05])
    numbers = random.normal(size=(n_rows, n_numbers)) + random.normal(size=(n_rows, 1))
    numbers += 0.5 * random.normal(size=(4, n_numbers))[k]
    if not continuous:
        numbers = np.floor(np.abs(numbers))
    columns = {f"x{j}": own for j, own in enumerate(numbers.T)}
    columns["flag"] = (random.random(n_rows) < 0.3 + 0.1 * k).astype(float)
    columns["colour"] = np.array(["red", "green", "blue", "grey", "pink"])[
        np.minimum(random.poisson(0.6 + 0.3 * k), 4)
    ]
    columns["size"] = random.choice(["S", "M", "XL"], n_rows, p=[0.6, 0.37, 0.03])
    for name in ("subject", "body") if text else ():
        words = (random.poisson(9 + 2 * c, random.integers(6)).tolist() for c in k.tolist())
        columns[name] = [" ".join([f"w{n}" for n in own]) for own in words]
    X = pd.DataFrame(columns)
    return X.mask(random.random(X.shape) < blanks), np.array(["a", "b", "c", "d"])[k]


def awkward_table(Model, n_rows=400):
    """Sorted by class and level, with columns whose kinds only the whole table reveals."""
    X, y, _ = mixed_table(Model, 0, n_rows=n_rows)
    X = X.assign(label=y).sort_values(["label", "colour"], ignore_index=True)
    X["id"] = np.random.default_rng(0).permutation(n_rows) + 1
    X["key"] = [f"k{i}" for i in range(n_rows)]
    X["shop"] = [f"the shop no {i % 30}" for i in range(n_rows)]
    X["note"] = [f"about {i % 5} of {label} no {i % 290}" for i, label in enumerate(X.label)]
    X["weight"] = np.arange(n_rows) % 3 + 1
    X.loc[:150, ["x1", "size"]] = np.nan
    X.loc[[5, 300], "label"] = np.nan
    return X


def lockers(seed, n_rows, n_classes):
    """A lot gives each triple of hall, row and height its class, but some codes have their own.

    There are few heights, so the pair of hall and row tells a little, which leads to the triple.
    """
    lots, random = np.random.default_rng(0), np.random.default_rng(seed + 1)
    by_cell, by_code = lots.integers(n_classes, size=(10, 10, 5)), lots.random(120) < 0.15
    hall, row, height, code = random.integers([10, 10, 5, 120], size=(n_rows, 4)).T
    y = np.where(by_code[code], 0, by_cell[hall, row, height])
    y = np.where(random.random(n_rows) < 0.05, random.integers(n_classes, size=n_rows), y)
    X = pd.DataFrame({"hall": hall, "row": row, "height": height / 4, "code": code * 1.5})
    X = X.assign(hall=X.hall.map("h{}".format), row=X.row.map("r{}".format))
    return X, np.array(["p", "q", "r"])[y]


def assert_explains(model, X):
    """Each row's contributions, whole or cut short, sum to its log-odds."""
    logs, choices = model.predict_log_proba(X), model.predict(X)
    for top in None, 2:
        lines = pd.DataFrame(
            {
                name: np.array(own)
                for name, own in nw.from_native(model.explain(X, top)).to_dict().items()
            }
        )
        rows = lines.groupby("row").agg(
            {"predicted": "first", "against": "first", "contribution": "sum"}
        )
        assert rows.predicted.tolist() == choices.tolist()
        a, b = (
            np.searchsorted(model.classes_, rows[name].tolist())
            for name in ("predicted", "against")
        )
        others = np.where(np.arange(logs.shape[1]) == a[:, None], -np.inf, logs)
        assert (logs[rows.index, b] == others.max(axis=1)).all()
        np.testing.assert_allclose(
            rows.contribution, logs[rows.index, a] - logs[rows.index, b], 1e-9, 1e-8
        )
        assert not lines.contribution.isna().any()


def knowing(X, columns):
    """Training had no blanks, so the others are averaged out."""
    return X.assign(**{c: X[c].where(np.zeros(len(X), bool)) for c in X if c not in columns})


def assert_shapley_values(model, X):
    """The reasons, against those from every set of the columns."""
    lines, rows, n_columns = model.explain(X), np.arange(len(X)), X.shape[1]
    pair = lines.groupby("row")[["predicted", "against"]].first()
    predicted, against = np.searchsorted(model.classes_, pair.to_numpy(str)).T
    worth = {}
    for known in (frozenset(each) for n in range(n_columns + 1) for each in combinations(X, n)):
        logs = model.predict_log_proba(knowing(X, known))
        worth[known] = logs[rows, predicted] - logs[rows, against]
    found = lines.pivot_table("contribution", "row", "feature", fill_value=0)
    assert_close(found["(prior)"], worth[frozenset()])
    for column in X:
        others = (known for known in worth if column not in known)
        gains = (
            (worth[known | {column}] - worth[known]) / comb(n_columns - 1, len(known))
            for known in others
        )
        assert_close(found[column], sum(gains) / n_columns)


def run_onnx(exported, X):
    """The predictions, probabilities and classes for a pandas table."""
    import onnxruntime

    def text(cell):
        if pd.isna(cell):
            return ""
        return str(int(cell) if isinstance(cell, float) and cell % 1 == 0 else cell)

    def feed(own):
        cells = X if own.name == "X" else X[[own.name]]
        return cells.map(text).to_numpy(object) if "string" in own.type else cells.to_numpy(float)

    session = onnxruntime.InferenceSession(exported.SerializeToString())
    return session.run(None, {own.name: feed(own) for own in session.get_inputs()})
