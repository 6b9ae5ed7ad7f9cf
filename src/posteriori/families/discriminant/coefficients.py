"""A linear model's slopes over the features, restated for the columns of the input."""

import numpy as np

from posteriori.arrays import Floats
from posteriori.data.schema import Schema
from posteriori.errors import listing


def per_input_column(slopes: Floats, intercepts: Floats, schema: Schema) -> tuple[Floats, Floats]:
    """From scores x features to scores x input columns, with the intercepts that go with them.

    The two levels of a category stand for themselves if they are numbers, and else for 0 and 1.
    """
    n_levels = np.bincount(schema.feature_owners, minlength=len(schema.kinds))
    n_levels[schema.numbers] += 1  # a number has a slope, as two levels have
    n_levels[list(schema.blank_indicators.values())] -= 1  # being filled is no further level
    if many_levels := [schema.columns[i] for i in np.flatnonzero(n_levels > 2).tolist()]:
        raise AttributeError(
            f"The column {listing(many_levels)} has more than two levels, or blanks that are "
            "evidence, and so no single slope. Read expanded_coef_ and expanded_intercept_, which "
            "run over features_, or rank the columns by feature_importances_."
        )
    coef = np.zeros((len(slopes), len(schema.kinds)))
    coef[:, schema.numbers] = slopes[:, : len(schema.numbers)]
    for position, (name, levels) in zip(schema.categories, schema.level_codes.items(), strict=True):
        if len(levels) == 2:
            first, second = slopes[:, [len(schema.numbers) + code for code in levels.values()]].T
            are_numbers = all(isinstance(level, int | float) for level in levels)
            low, high = np.array(list(levels) if are_numbers else (0, 1), float)
            if name in schema.blank_indicators:  # of a column that is ticked or blank
                low, high = high, low
            coef[:, position] = (second - first) / (high - low)
            intercepts = intercepts + first - low * coef[:, position]
    return coef, intercepts
