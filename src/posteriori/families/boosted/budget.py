"""How many rows boosting holds. Of a larger source it takes a sample, with more of rare classes."""

from posteriori.data.schema import Schema
from posteriori.families.boosted.categories import FOUND_BYTES
from posteriori.families.boosted.shares import most_inputs
from posteriori.families.boosted.text import WordKeys
from posteriori.kernels.heap import trim_heap
from posteriori.learning.dataset import Dataset
from posteriori.learning.recipe import Recipe
from posteriori.validation.cohort import Cohort

MOST_ROWS = 2_000_000
_MOST_BYTES = 520 * 2**20
_LEAST_ROWS = 1000
_BYTES_OF_A_ROW = 85  # its number, label, weight, fold and copies, with the work on those
_BYTES_OF_A_CLASS = 20  # a probability in each split, now and at the best round
_BYTES_OF_A_NUMBER = 3  # its bin, twice, and room for reading a wide table
_BYTES_OF_A_WORD = 60
_TEXT_SAMPLE = 500  # rows


def cohort_within_budget(recipe: Recipe, data: Dataset, known: Schema | None) -> Cohort:
    cohort = Cohort.of(recipe, data, known, MOST_ROWS, balance=True, capacity=_capacity)
    trim_heap(cohort.n_labelled)
    if len(cohort) and not data.expects_more and not cohort.is_nested:
        cohort.decision_for(recipe)  # which refuses wrong priors before the work, not after it
    if not len(cohort.schema.texts) or len(cohort) <= _LEAST_ROWS:
        return cohort
    sample = cohort.take(cohort.draw(_TEXT_SAMPLE)).collect()
    n_words = sum(len(WordKeys.of(documents).keys) for documents in sample.texts) / len(sample)
    return cohort.take(cohort.draw(_capacity(cohort.schema, MOST_ROWS, n_words), balance=True))


def _capacity(schema: Schema, most_rows: int, n_words: float = 0) -> int:
    """A bin is one byte, and a level four. Both are held twice while the batches are joined."""
    n_classes, n_categories = len(schema.classes), len(schema.positions("category"))
    n_level_inputs = n_categories * most_inputs(n_classes)
    n_bytes = _BYTES_OF_A_ROW + _BYTES_OF_A_CLASS * n_classes + _BYTES_OF_A_WORD * n_words
    n_bytes += _BYTES_OF_A_NUMBER * len(schema.numbers) + 2 * (n_level_inputs + 4 * n_categories)
    return min(most_rows, max(int((_MOST_BYTES - 2 * FOUND_BYTES) // n_bytes), _LEAST_ROWS))
