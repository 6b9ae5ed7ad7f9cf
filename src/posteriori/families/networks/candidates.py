"""The networks that `AutoBayes` and `compare` try."""

from functools import partial

from posteriori.data.schema import Schema
from posteriori.families.networks.augmented import AODERecipe, KDBRecipe, TANRecipe
from posteriori.families.networks.statistics import MOST_PAIRED_STATES
from posteriori.learning.candidates import (
    TOO_WIDE_TO_EXPORT,
    Candidate,
    Problem,
    UnsuitableError,
    first_only,
    require_columns,
)
from posteriori.learning.recipe import Recipe

_MOST_PAIR_COUNTS = 2**24
_USUAL_BINS, _AODE_BINS = 8, 16  # of a column
_MOST_COMPARED_COLUMNS = 500


def _if_pairs_are_few(recipe: Recipe, n_bins: int, problem: Problem) -> list[Recipe]:
    require_columns(problem)
    if problem.most_columns:
        raise UnsuitableError(TOO_WIDE_TO_EXPORT)
    schema = problem.schema
    n_levels = schema.sizes[len(schema.numbers) :]
    n_states = n_bins * len(schema.numbers) + n_levels[n_levels <= MOST_PAIRED_STATES].sum()
    if len(schema.classes) * n_states**2 > _MOST_PAIR_COUNTS:
        raise UnsuitableError("there are too many pairs of columns")
    return [recipe]


_tan = partial(_if_pairs_are_few, TANRecipe(), _USUAL_BINS)
_aode = partial(_if_pairs_are_few, AODERecipe(bins=_AODE_BINS), _AODE_BINS)
_kdb = partial(_if_pairs_are_few, KDBRecipe(), _USUAL_BINS)

CANDIDATES = [
    Candidate("tan", "TAN", _tan, rank=40, exports=("SQL", "ONNX"), probe=first_only),
    Candidate("aode", "AODE", _aode, rank=50, exports=("ONNX",)),
    Candidate("kdb", "KDB", _kdb, rank=130, on_request=True),
]


def default_comparison(schema: Schema, are_counts: bool) -> dict[str, Recipe]:
    """What `compare` tries by default, by the names in its table."""
    if are_counts or len(schema.nodes) > _MOST_COMPARED_COLUMNS:
        return {}
    return {"TAN": TANRecipe(), "AODE": AODERecipe()}
