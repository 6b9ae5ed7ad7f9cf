"""Each column's mean and variance in each class, with fallbacks for a class of few values."""

from dataclasses import dataclass

import numpy as np

from posteriori.arrays import Bools, Floats
from posteriori.data.schema import Schema
from posteriori.errors import DataError
from posteriori.families.separators import report_separators
from posteriori.stats.moments import Moments, ratio
from posteriori.stats.statistic import owners

_FLOOR_SHARE = 1e-9  # of its total variance, for a column that has none within any class
_LEAST_VARIANCE = 1e-280  # below this, squares have lost digits to underflow


@dataclass(frozen=True)
class Marginals:
    """Arrays are classes x columns, or have one value for each column."""

    means: Floats  # a class that is blank throughout takes the mean of all rows
    variances: Floats  # the class's own where it has one; else pooled or, with no values, the total
    has_variance: Bools
    pooled: Floats  # positive wherever the column varies
    centre: Floats  # the mean of all rows
    varies: Bools
    varies_within: Bools

    @classmethod
    def of(cls, moments: Moments, ddof: float, schema: Schema) -> "Marginals":
        all_rows = moments.total
        count, constant = moments.count, moments.constant
        varies, varies_within = ~all_rows.constant[0], ~constant.all(axis=0)
        total_variance = ratio(all_rows.scatter, all_rows.count)[0] * varies
        positions = owners(schema, moments.weight.axis)

        n_rows, n_classes = all_rows.count[0], np.count_nonzero(count, axis=0)
        freedom = n_rows - ddof * n_classes
        pooled = ratio(
            (moments.scatter * ~constant).sum(axis=0), np.where(freedom > 0, freedom, n_rows)
        )
        pooled = np.where(varies_within, pooled, _FLOOR_SHARE * total_variance)
        too_small = varies & (pooled < _LEAST_VARIANCE)
        if too_small.any():
            column = schema.columns[positions[too_small.argmax()]]
            raise DataError(f"Column {column!r} varies by less than 1e-140. Use smaller units.")
        report_separators(positions[varies & ~varies_within & (n_rows > n_classes)], schema)

        variances = ratio(moments.scatter, count - ddof)
        has_variance = ~constant & (variances >= _LEAST_VARIANCE)
        return cls(
            np.where(count > 0, moments.mean, all_rows.mean),
            np.where(has_variance, variances, np.where(count > 0, pooled, total_variance)),
            has_variance,
            pooled,
            all_rows.mean[0],
            varies,
            varies_within,
        )
