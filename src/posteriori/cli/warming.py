"""Runs every kernel once on generated rows, so that its machine code is in the cache.

A kernel is compiled anew for each type and layout of its arrays. So the rows come in each form
that makes a difference, and pass through the public calls as a user's would.
"""

import logging
import tempfile
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

import posteriori as po
from posteriori.arrays import Array, Ints
from posteriori.errors import quietly
from posteriori.kernels.compiler import numpy_up_to

_N_ROWS, _WIDTH = 3000, 6  # too many cells to count as a small table


def warm_up() -> None:
    import_module("posteriori.kernels.jit")  # from now on, no kernel is left to Python
    with quietly(), numpy_up_to(0), tempfile.TemporaryDirectory() as folder:
        for model, X, y in _jobs(Path(folder)):
            logging.getLogger(__name__).info(f"Compiling for {type(model).__name__}")
            model.fit(X, y).predict_proba(X)
            if isinstance(X, pl.DataFrame):
                model.explain(X.sample(len(X), seed=0))
                model.predict_proba(X.row(0, named=True))
                _ = model.feature_importances_


def _jobs(folder: Path) -> Iterator[tuple[Any, Any, Any]]:
    """Each is a model with its rows and labels."""
    random = np.random.default_rng(0)
    y = random.integers(2, size=_N_ROWS)
    numbers = random.normal(size=(_N_ROWS, _WIDTH)) + y[:, None] / 2
    with_blanks = np.where(random.random(numbers.shape) < 0.05, np.nan, numbers)
    for X in (*_layouts(numbers), *_layouts(with_blanks)):
        yield from ((model, X, y) for model in (po.LDA(), po.QDA(), po.GaussianNB()))
    counts = random.poisson(1 + y[:, None], numbers.shape)
    for X in (layout for step in (1, 1.0, 2, 2.0) for layout in _layouts(step * counts)):
        yield from ((model, X, y) for model in (po.CategoricalNB(), po.MultinomialNB(), po.TAN()))
    for index_type in np.int32, np.int64:
        matrix = sparse.csr_array(counts.astype(float))
        matrix.indptr, matrix.indices = (
            a.astype(index_type) for a in (matrix.indptr, matrix.indices)
        )
        yield from ((model, matrix, y) for model in (po.MultinomialNB(), po.BernoulliNB()))

    table = _mixed_table(with_blanks, counts, y)
    for model in (
        po.NaiveBayes(numeric="kernel"),
        po.BoostedBayes(monotone={"x0": "rising"}),
        po.AutoBayes(),
    ):
        yield model, table, y
    for model in po.FlexibleDA(), po.MixtureDA(), po.AODE(), po.BayesNet(), po.Scorecard():
        yield model, table.drop("text"), y
    yield po.MultinomialNB(ngrams=2), table["text"].to_list(), y
    labelled = table.drop("text").with_columns(label=y)
    for rows in labelled.head(100), pl.concat([labelled] * 10):
        rows.write_csv(folder / "rows.csv")
        yield po.TAN(), po.scan(folder / "rows.csv"), "label"


def _layouts(cells: Array) -> Iterator[Array]:
    """By row, by column and with gaps, and each also read-only, as a data frame's arrays are."""
    for layout in cells.copy(), np.asfortranarray(cells), np.repeat(cells, 2, axis=1)[:, ::2]:
        yield layout
        read_only = layout.view()
        read_only.flags.writeable = False
        yield read_only


def _mixed_table(numbers: Array, counts: Ints, y: Ints) -> pl.DataFrame:
    """The last two categories tell the class only together."""
    shops = np.arange(_N_ROWS) % 40
    return pl.DataFrame(numbers, [f"x{j}" for j in range(_WIDTH)]).with_columns(
        text=pl.Series([" ".join(f"w{j}{n}" for j, n in enumerate(row)) for row in counts]),
        shop=pl.Series([f"shop {n}" for n in shops]),
        town=pl.Series(
            [f"town {n}" for n in (shops + y + (counts[:, 0] == 0)) % 2 + counts[:, 1] % 3 * 2]
        ),
    )
