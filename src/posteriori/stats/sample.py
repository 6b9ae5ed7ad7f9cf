"""A random sample of a whole source, from which a model makes its choices before it learns."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.data.batch import LabelledBatch
from posteriori.data.schema import Move, Schema
from posteriori.stats.summary import Summary

SAMPLE_ROWS = 20_000
_MOST_CELLS, _LEAST_ROWS = 2**24, 1000


def sample_size(schema: Schema, most: int = SAMPLE_ROWS) -> int:
    """Fewer rows of a wide table."""
    return min(most, max(_MOST_CELLS // len(schema.kinds), _LEAST_ROWS))


def draw(labels: Ints, most: int) -> tuple[Ints, Floats]:
    """Gives each row a random key, and returns the rows of the least keys with those keys."""
    keys = np.random.default_rng(zlib.crc32(labels.tobytes())).random(len(labels))
    rows = _least(keys, most)
    return rows, keys[rows]


def _least(keys: Floats, most: int) -> Ints:
    return np.sort(np.argpartition(keys, most)[:most]) if len(keys) > most else np.arange(len(keys))


@dataclass(frozen=True)
class Sample:
    """The rows of the least keys, in the source's order. It lasts for one fit, and only adds up."""

    reveals = "a sample of the rows"

    batch: LabelledBatch
    keys: Floats
    most: int

    @classmethod
    def within(cls, summary: Summary) -> "Sample":
        """With weights as in estimation."""
        return summary.at_full_weight().part("drawn", cls)

    def plus(self, other: "Sample", schema: Schema) -> "Sample":
        keys, most = np.r_[self.keys, other.keys], min(self.most, other.most)
        rows, n_ours = _least(keys, most), len(self.keys)
        ours, theirs = self.batch.take(rows[rows < n_ours]), rows[rows >= n_ours] - n_ours
        return Sample(ours.followed_by(other.batch.take(theirs)), keys[rows], most)

    def minus(self, other: "Sample", schema: Schema) -> "Sample":
        raise TypeError("A sample is never kept, so nothing is removed from one.")

    def moved(self, move: Move) -> "Sample":
        return replace(self, batch=self.batch.moved(move))

    def scaled(self, factor: float) -> "Sample":
        return replace(self, batch=replace(self.batch, weights=self.batch.weights * factor))

    def check_within(self, weights: Floats, schema: Schema) -> None:
        """Nothing is removed."""

    def agrees_with(self, schema: Schema) -> bool:
        return False
