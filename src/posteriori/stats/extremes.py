"""The least and the greatest value of each numeric column, as far as a summary knows them."""

import numpy as np

from posteriori.arrays import Floats
from posteriori.stats.comoments import Comoments
from posteriori.stats.moments import Moments
from posteriori.stats.nested import Nested
from posteriori.stats.summary import Summary


def extremes(summary: Summary) -> Floats | None:
    """2 x numeric columns, from its moments or from those of the one model that it wraps."""
    schema = summary.schema
    for part in summary.parts.values():
        if isinstance(moments := part.moments if isinstance(part, Comoments) else part, Moments):
            lows, highs = (
                moments.low.min(axis=0, initial=np.inf),
                moments.high.max(axis=0, initial=-np.inf),
            )
            return np.array([lows, highs])[:, : len(schema.numbers)]
        if isinstance(part, Nested) and len(schema.child_schemas) == len(part.summaries) == 1:
            inner = part.summaries[0]
            return extremes(inner) if inner.schema.kinds == schema.kinds else None
    return None
