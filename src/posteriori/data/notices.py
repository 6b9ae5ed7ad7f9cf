"""What a user should hear about the columns and labels of rows that were just learned."""

from collections.abc import Collection, Sequence
from itertools import islice

import numpy as np

from posteriori.data.batch import LabelledBatch
from posteriori.data.kinds import WHY_LEFT_OUT
from posteriori.data.schema import Column, Schema
from posteriori.data.values import Level, confusable
from posteriori.errors import counted, listing, notify

_FEW_ROWS = 50


def report_left_out(schema: Schema, position: int) -> None:
    column, why = schema.columns[position], WHY_LEFT_OUT[schema.kinds[position]]
    notify(f"Left out the column {column!r}: {why}. To use it, give it another kind.")


def report_spellings(schema: Schema, known: Schema | None) -> None:
    """New labels and levels that are nearly others."""

    def report(subject: str, old: Sequence[Level], new: Sequence[Level]) -> None:
        if twins := confusable(old, new):
            notify(
                f"{subject} {listing(twins)} differ only in case, spaces or the like, and are kept "
                "apart. If they mean the same, spell them alike."
            )

    report("The labels", known.classes.tolist() if known else [], schema.classes.tolist())
    for column, levels in schema.level_codes.items():
        old = known.level_codes.get(column, ()) if known else ()
        report(f"In column {column!r}, the values", list(old), list(levels))


def report_sentences(schema: Schema, given: Collection[Column]) -> None:
    """Columns that were inferred to be categories, though their many levels are long."""
    for column, levels in schema.level_codes.items():
        lengths = [len(str(level).split(maxsplit=50)) for level in islice(levels, 200)]
        if column not in given and len(lengths) > 20 and sum(lengths) > 5 * len(lengths):
            notify(
                f"Column {column!r} is a category, as its values repeat, but they look like text. "
                "If they are, give it the kind 'text'."
            )


def report_near_keys(schema: Schema, n_rows: int, given: Collection[Column]) -> None:
    """Columns such as people's names, which tell nothing and which the model would store."""
    for column, levels in schema.level_codes.items():
        are_many = n_rows >= _FEW_ROWS and 4 * len(levels) > 3 * n_rows
        if are_many and column not in given and isinstance(next(iter(levels)), str):
            notify(
                f"Column {column!r} has {len(levels):,} different values in "
                f"{counted(n_rows, 'row')}, and the model stores them all. If they are names or "
                "keys, give it the kind 'ignore'."
            )


def report_blank_classes(batch: LabelledBatch) -> None:
    """Columns that are blank throughout a class, to a model that may learn from that."""
    if not isinstance(batch.numbers, np.ndarray):
        return
    filled, sizes = np.c_[~np.isnan(batch.dense), batch.codes >= 0], np.bincount(batch.labels)
    shares = np.array([filled[batch.labels == k].mean(axis=0) for k in np.flatnonzero(sizes >= 10)])
    if shares.size and len(
        telling := np.flatnonzero((shares.min(axis=0) == 0) & (shares.max(axis=0) > 0.5))
    ):
        notify(
            f"The column {listing([batch.schema.nodes[v] for v in telling])} is blank throughout "
            "some classes and filled in others. If it is filled in only once the label is known, "
            "give it the kind 'ignore'."
        )


def report_early_choice(n_rows: int) -> None:
    """Bins and graphs last, however few rows they were chosen from."""
    if n_rows < _FEW_ROWS:
        notify(
            f"The model's bins, graph or basis were fixed from only {counted(n_rows, 'row')}, and "
            "later rows will not change them. Start with a larger batch."
        )
