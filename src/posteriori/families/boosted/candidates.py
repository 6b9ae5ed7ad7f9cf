"""The boosted model that `AutoBayes` and `compare` try."""

from posteriori.data.schema import Schema
from posteriori.families.boosted.recipe import BoostedBayesRecipe
from posteriori.learning.candidates import Candidate, Problem, UnsuitableError, require_columns
from posteriori.learning.recipe import Recipe

_LEAST_ROWS, _LEAST_ROWS_OF_A_CLASS = 500, 20  # the latter on average
_MOST_COLUMNS, _MOST_CLASSES = 2000, 100


def _boosted(problem: Problem) -> list[Recipe]:
    require_columns(problem)
    n_columns, n_classes = len(problem.schema.nodes), len(problem.schema.classes)
    least_rows = max(_LEAST_ROWS, _LEAST_ROWS_OF_A_CLASS * n_classes, n_columns)
    if problem.n_rows < least_rows and not problem.has_few_candidates:
        raise UnsuitableError("there are too few rows")
    if n_columns > _MOST_COLUMNS or n_classes > _MOST_CLASSES:
        raise UnsuitableError("there are too many columns or classes")
    return [BoostedBayesRecipe()]


CANDIDATES = [
    Candidate(
        "boosted", "BoostedBayes", _boosted, rank=55, exports=("SQL", "ONNX"), is_reversible=False
    )
]


def default_comparison(schema: Schema, are_counts: bool) -> dict[str, Recipe]:
    """What `compare` tries by default, by the names in its table."""
    is_wide = are_counts or len(schema.nodes) > _MOST_COLUMNS
    return {} if is_wide or not schema.nodes else {"BoostedBayes": BoostedBayesRecipe()}
