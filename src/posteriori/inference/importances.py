"""The arithmetic of importances: how much a column moves the log-odds.

Give one column of a row the value of another row. Half the mean square of the change in a score is
the *variance* that the column causes; if the score is a sum of terms, it is that of the column's
term. Only differences between classes matter, so each score is taken less the mean of all classes'
scores, and the variances are averaged, both by the priors. The importance is the square root.
"""

import numpy as np

from posteriori.arrays import Floats, Ints
from posteriori.data.schema import Schema
from posteriori.stats.moments import ratio

IMPOSSIBLE = -50.0  # stands in for the log of a probability of 0, which has no variance


def finite(logs: Floats) -> Floats:
    return np.where(np.isfinite(logs), logs, IMPOSSIBLE)


def class_variance(scores: Floats, priors: Floats) -> Floats:
    """The variance among the classes, which are along the last axis."""
    gaps = scores - scores[..., :1]  # exactly 0 where the classes agree
    return (gaps - (gaps @ priors)[..., None]) ** 2 @ priors


def swap_variances(changes: Floats, priors: Floats) -> Floats:
    """From the changes in the scores, rows x variables x classes."""
    return class_variance(changes, priors).mean(axis=0) / 2


def table_variances(table: Floats, shares: Floats, owners: Ints, priors: Floats) -> Floats:
    """Each state's part of the variance of a term that is looked up in a table, states x classes.

    A state has a share of all rows, and a variable that owns it. A blank counts as the mean term.
    """
    table = finite(table)
    means = np.zeros((owners.max(initial=0) + 1, table.shape[1]))
    filled = np.bincount(owners, shares).astype(float)
    np.add.at(means, owners, ratio(shares, filled[owners])[:, None] * table)
    return shares * class_variance(table - means[owners], priors)


def of_columns(variances: Floats, positions: Ints, schema: Schema) -> Floats:
    """Adds up the variances that belong to each column of the table."""
    return np.bincount(positions, variances, len(schema.kinds)).astype(float)
