"""How much each column and word tells about the class."""

from typing import Any

import numpy as np
from scipy import sparse

from posteriori.arrays import Floats
from posteriori.data.results import DataFrame, like_input, take
from posteriori.data.schema import Schema
from posteriori.families import information
from posteriori.families.naive import BernoulliNBRecipe, NaiveBayesRecipe
from posteriori.learning import lifecycle
from posteriori.learning.recipe import Kinds, Recipe
from posteriori.stats.words import Words

_FEW_LEVELS, _FEW_BINS, _ROWS_FOR_A_LEVEL = 20, 2, 20


def mutual_information(X: Any, y: Any, kinds: Kinds = None) -> DataFrame:
    """The mutual information of each column with the class, in nats, from the greatest.

    Being blank counts as one more value of a column.
    Numbers are cut into bins as in `TAN`. Where chance alone would give much, which is in a
    column of more than two bins, or of over twenty levels or one for every twenty rows, that much
    is subtracted. Each word of a text column, and each column of a sparse matrix, is judged by its
    presence.

    Returns
    -------
    table
        `feature` and `mutual_information`. Beside other columns, a word is named `column: word`.

    Examples
    --------
    >>> import posteriori as po
    >>> X = [["u", "p"], ["u", "q"], ["v", "p"], ["u", "q"]]
    >>> [(name, round(nats, 3)) for name, nats in po.mutual_information(X, [0, 0, 1, 1]).rows()]
    [('0', 0.216), ('1', 0.0)]
    """
    recipe: Recipe = NaiveBayesRecipe(numeric="bins", kinds=kinds, blanks="evidence")
    if sparse.issparse(X):
        recipe = BernoulliNBRecipe(kinds=kinds)
    summary = lifecycle.fit(recipe, X, y).summary
    schema, weight = summary.schema, summary.class_weights.sum()
    names = [str(node) for node in schema.nodes if node not in schema.blank_indicators]
    if sparse.issparse(X):
        values = [
            information.of_presence(summary.counts("totals"), summary.counts("filled"), weight)
        ]
        values.append(
            information.of_columns(
                summary.counts("levels"), schema.sizes[len(schema.numbers) :], weight
            )
        )
    else:
        counts, sizes = summary.state_counts, schema.sizes
        few = np.where(np.arange(len(sizes)) < len(schema.numbers), _FEW_BINS, _FEW_LEVELS)
        are_many = (sizes > few) | (sizes > np.maximum(weight / _ROWS_FOR_A_LEVEL, 2))
        chance = information.by_chance(counts, sizes, weight) * are_many
        values = [_with_blanks(information.of_columns(counts, sizes, weight) - chance, schema)]
    for position, vocabulary in zip(
        schema.texts, summary.part("words", Words).columns, strict=True
    ):
        layer, prefix = (
            vocabulary.flat(),
            "" if schema.is_just_text else f"{schema.columns[position]}: ",
        )
        names += [prefix + word for word in layer.spellings.tolist()]
        values.append(information.of_presence(layer.counts, vocabulary.documents[:, None], weight))
    features, nats = np.array(names, object), np.maximum(np.concatenate(values), 0)
    order = np.lexsort((features, -nats.round(12)))
    return like_input(take({"feature": features, "mutual_information": nats}, order), X)


def _with_blanks(nats: Floats, schema: Schema) -> Floats:
    """By the chain rule, a column tells what its indicator does and what its filled cells do."""
    positions = np.r_[schema.numbers, schema.categories]
    by_position = np.bincount(positions, np.maximum(nats, 0))
    return by_position[positions[: len(positions) - len(schema.blank_indicators)]]
