"""Loops for tables of logarithms. `scores` is rows by classes, and is added to."""

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.kernels import tiles
from posteriori.kernels.compiler import exact_kernel


def _add_level_terms_in_numpy(codes: Ints, table: Floats, scores: Floats) -> None:
    scores += tiles.sum_lines_in_numpy(table, codes)


@exact_kernel(_add_level_terms_in_numpy, work=lambda codes, table, _: codes.size * table.shape[1])
def add_level_terms(codes: Ints, table: Floats, scores: Floats) -> None:
    """Adds the table's line for each code other than -1."""
    lines, width = codes.reshape(-1), codes.shape[1]
    for i in range(codes.shape[0]):
        tiles.add_lines(table, lines, None, i * width, (i + 1) * width, scores, i)


def _work_of_product(
    indptr: Ints, indices: Ints, data: Floats, table: Floats, scores: Floats
) -> int:
    return scores.size + int(indptr[-1] - indptr[0]) * table.shape[1]


def _add_sparse_product_in_numpy(
    indptr: Ints, indices: Ints, data: Floats, table: Floats, scores: Floats
) -> None:
    entries, rows = slice(indptr[0], indptr[-1]), np.repeat(np.arange(len(scores)), np.diff(indptr))
    terms = data[entries, None] * table[indices[entries]]
    for k in range(table.shape[1]):
        scores[:, k] += np.bincount(rows, terms[:, k], len(scores))


@exact_kernel(_add_sparse_product_in_numpy, work=_work_of_product)
def add_sparse_product(
    indptr: Ints, indices: Ints, data: Floats, table: Floats, scores: Floats
) -> None:
    """Adds the product of compressed rows and a table."""
    for i in range(scores.shape[0]):
        tiles.add_lines(table, indices, data, indptr[i], indptr[i + 1], scores, i)


def _write_log_shares_in_numpy(
    counts: Floats, alpha: float, log_totals: Floats, table: Floats
) -> None:
    table[:] = tiles.log_in_numpy(counts.T + alpha) - log_totals


@exact_kernel(_write_log_shares_in_numpy)
def write_log_shares(counts: Floats, alpha: float, log_totals: Floats, table: Floats) -> None:
    """log (count + alpha) less its class's log total, turned into columns x classes.

    Most counts of words are small and whole, so those logarithms are taken once.
    """
    (n_classes, width), logs = counts.shape, np.empty(min(counts.size // 8, 1024) + 1)
    for count in range(len(logs)):
        logs[count] = np.log(count + alpha)
    for j in range(width):
        for k in range(n_classes):
            n = np.int64(counts[k, j] if 0 <= counts[k, j] < len(logs) else 0)
            log_count = logs[np.uint64(n)] if n == counts[k, j] else np.log(counts[k, j] + alpha)
            table[j, k] = log_count - log_totals[k]
