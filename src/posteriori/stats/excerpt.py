"""A few thousand rows that stand for all those of a source.

A fit keeps one until its `Reference` is needed, so that learning itself sorts and scores nothing.
It lives in memory alone: no file or pickle holds it.
"""

import math
import zlib
from dataclasses import dataclass, replace
from functools import lru_cache, reduce

import numpy as np
from scipy import sparse

from posteriori.arrays import Array, Floats, Ints
from posteriori.data.batch import LabelledBatch
from posteriori.data.blocks import Sparse, as_matrix
from posteriori.data.encoding import Encoded
from posteriori.data.move import Move
from posteriori.data.schema import Schema
from posteriori.stats.statistic import ACCURACY
from posteriori.stats.summary import Gather

EXCERPT = "excerpt"  # the name of its part in a summary, during a fit
_LEAST_ROWS, _MOST_ROWS, _MOST_CELLS = 64, 4096, 2**19
_MOST_PIECES, _GLIMPSED_PIECES = 100, 4
_VANISHED = 1e-20  # a share of the heaviest row's weight
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_GOLDEN = (5**0.5 - 1) / 2


def excerpt_size(rows: Encoded) -> int:
    """Fewer rows of a wide table."""
    return min(max(_MOST_CELLS // max(rows.cells_in_a_row, 1), _LEAST_ROWS), _MOST_ROWS)


def with_excerpt(gather: Gather, rows: Encoded) -> Gather:
    """Gathers the same from each batch of a table, and its share of an excerpt as well."""
    capacity = excerpt_size(rows)
    return lambda batch: {**gather(batch), EXCERPT: Excerpt.of(batch, rows.n_rows, capacity)}


@dataclass(frozen=True)
class DrawnRows:
    """Rows with their own weights, each of which stands for a number of rows like it."""

    batch: LabelledBatch
    multiples: Floats

    @property
    def weights(self) -> Floats:
        """Of all the rows that each stands for."""
        return self.batch.weights * self.multiples

    @property
    def noise(self) -> float:
        """The variance that drawing gives a sum of weights. It is 0 if no row was passed over."""
        return float(self.weights**2 @ (1 - 1 / self.multiples))

    @property
    def is_complete(self) -> bool:
        return bool((self.multiples == 1).all())

    def take(self, rows: Ints) -> "DrawnRows":
        return DrawnRows(self.batch.take(rows), self.multiples[rows])

    def followed_by(self, other: "DrawnRows") -> "DrawnRows":
        """A sparse matrix stays sparse."""
        batches = self.batch, other.batch
        multiples = np.concatenate([self.multiples, other.multiples])
        if not any(isinstance(batch.numbers, Sparse) for batch in batches):
            return DrawnRows(self.batch.followed_by(other.batch), multiples)
        width = len(self.batch.schema.numbers)
        matrix = sparse.vstack([as_matrix(batch.numbers, width) for batch in batches], "csr")
        head, tail = (replace(batch, numbers=np.empty((len(batch), 0))) for batch in batches)
        numbers = Sparse(matrix.indptr, matrix.indices, matrix.data)
        return DrawnRows(replace(head.followed_by(tail), numbers=numbers), multiples)

    def thinned(self, capacity: int) -> "DrawnRows":
        """About so many rows, each drawn with a chance in proportion to what it stands for."""
        weights = self.weights
        chances = np.minimum(weights / weights.sum() * capacity, 1)
        random = np.random.default_rng(zlib.crc32(weights.tobytes()))
        rows = np.flatnonzero(random.random(len(chances)) < chances)
        return DrawnRows(self.batch.take(rows), self.multiples[rows] / chances[rows])

    def without(self, gone: "DrawnRows") -> tuple["DrawnRows", "DrawnRows"]:
        """What remains once those rows are taken out, and those of them that were not here.

        A row that is here once goes with all that it stands for. Equal rows share the loss.
        """
        keys, places = np.unique(
            np.r_[_hashes(self.batch), _hashes(gone.batch)], return_inverse=True
        )
        ours, theirs = np.split(places, [len(self)])
        n_copies = np.bincount(ours, minlength=len(keys))
        own = np.where(n_copies[ours] > 1, self.weights, self.batch.weights)
        held, lost = np.bincount(ours, own, len(keys)), np.bincount(theirs, gone.weights, len(keys))

        def reduced(rows: DrawnRows, shares: Floats) -> DrawnRows:
            rows = replace(rows, batch=replace(rows.batch, weights=rows.batch.weights * shares))
            return rows.take(np.flatnonzero(shares > ACCURACY))

        return reduced(self, 1 - lost[ours] / held[ours]), reduced(
            gone, 1 - held[theirs] / lost[theirs]
        )

    def __len__(self) -> int:
        return len(self.multiples)


@dataclass(frozen=True)
class Excerpt:
    """Each piece keeps the schema that it was read under, so that adding one costs nothing."""

    reveals = "a sample of the rows"

    pieces: tuple[DrawnRows, ...]
    capacity: int  # in rows; it holds up to twice as many

    @classmethod
    def of(cls, batch: LabelledBatch, n_rows: int, capacity: int) -> "Excerpt":
        """This batch's share of a table of `n_rows`."""
        n_drawn = min(math.ceil(len(batch) * capacity / max(n_rows, 1)), len(batch))
        rows, multiples = _spread_rows(len(batch), n_drawn)
        return cls((DrawnRows(batch.take(rows), multiples),), capacity)

    def rows(self, schema: Schema) -> DrawnRows:
        """As one batch under this schema, which must have their classes."""
        pieces = [DrawnRows(piece.batch.under(schema), piece.multiples) for piece in self.pieces]
        while len(pieces) > 1:  # in pairs, so that no row is copied often
            pairs = (pieces[i : i + 2] for i in range(0, len(pieces), 2))
            pieces = [reduce(DrawnRows.followed_by, pair) for pair in pairs]
        return pieces[0]

    def glimpse(self, schema: Schema, most_rows: int) -> LabelledBatch:
        """Some rows from throughout, for a look that must take less time than `rows` does."""
        pieces = self.pieces[:: math.ceil(len(self.pieces) / _GLIMPSED_PIECES)]
        step = math.ceil(sum(map(len, pieces)) / most_rows) or 1
        if step > 1:
            pieces = tuple(piece.take(np.arange(0, len(piece), step)) for piece in pieces)
        return Excerpt(pieces, self.capacity).rows(schema).batch

    def plus(self, other: "Excerpt", schema: Schema) -> "Excerpt":
        both = Excerpt(self.pieces + other.pieces, min(self.capacity, other.capacity))
        if sum(piece.multiples.size for piece in both.pieces) > 2 * both.capacity:
            return replace(both, pieces=(both.rows(schema).thinned(both.capacity),))
        is_scattered = len(both.pieces) > _MOST_PIECES
        return replace(both, pieces=(both.rows(schema),)) if is_scattered else both

    def minus(self, other: "Excerpt", schema: Schema) -> "Excerpt":
        raise TypeError("Rows are removed from an excerpt by `DrawnRows.without`.")

    def moved(self, move: Move) -> "Excerpt":
        return self

    def scaled(self, factor: float) -> "Excerpt":
        """Without the rows that have faded to nothing, as their class may be about to."""
        least = _VANISHED * max(piece.batch.weights.max(initial=0) for piece in self.pieces)
        pieces = []
        for piece in self.pieces:
            if not (are_left := piece.batch.weights > least).all():
                piece = piece.take(np.flatnonzero(are_left))
            weights = piece.batch.weights * factor
            pieces.append(replace(piece, batch=replace(piece.batch, weights=weights)))
        return replace(self, pieces=tuple(pieces))

    def spelled_like(self, other: Schema) -> "Excerpt":
        """With the other schema's spelling of the columns."""
        pieces = (
            replace(p, batch=replace(p.batch, schema=p.batch.schema.spelled_like(other)))
            for p in self.pieces
        )
        return replace(self, pieces=tuple(pieces))

    def check_within(self, weights: Floats, schema: Schema) -> None:
        """Nothing is removed."""

    def agrees_with(self, schema: Schema) -> bool:
        return False


def _hashes(batch: LabelledBatch) -> Array:
    """Equal for equal rows of one schema, whether they are dense or sparse, within this process."""
    others = [batch.labels, *batch.codes.T]
    others += [[hash(str(text)) % 2**52 for text in texts] for texts in batch.texts]
    blocks = as_matrix(batch.numbers, len(batch.schema.numbers)), np.array(others, float).T
    matrix = sparse.hstack([sparse.csr_array(block) for block in blocks], "csr")
    cells = np.nan_to_num(matrix.data, nan=np.inf).view(np.uint64) + matrix.indices.astype(
        np.uint64
    )
    for _ in range(2):
        cells = (cells ^ cells >> np.uint64(32)) * _MIXER
    return np.diff(np.r_[np.uint64(0), cells.cumsum()][matrix.indptr])


@lru_cache(8)  # the chunks of a table are of one or two lengths
def _spread_rows(n_rows: int, n_drawn: int) -> tuple[Ints, Floats]:
    """A row from each of so many equal stretches, and the lengths of those."""
    starts = np.arange(n_drawn + 1) * n_rows // max(n_drawn, 1)
    offsets = (np.arange(n_drawn) ** 2 * _GOLDEN + 0.5) % 1  # which follow no period of the rows
    lengths = np.diff(starts)
    return starts[:-1] + (offsets * lengths).astype(int), lengths.astype(float)
