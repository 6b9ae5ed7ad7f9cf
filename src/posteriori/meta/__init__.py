"""Models that hold other models: `Tuned`, `Calibrated` and `AutoBayes`.

Start with `composite`, the one way to hold children. A `wrapper` holds a single one: `tuned`
does, with `significance`, and `calibrated`, with `calibration`. `auto` tries the families'
candidates, `selection` picks the best few by `weighting`, and `blend` makes one
likelihood of them.
"""

from posteriori.meta.auto import AutoBayesRecipe, compared
from posteriori.meta.calibrated import CalibratedRecipe
from posteriori.meta.tuned import TunedRecipe

__all__ = ["AutoBayesRecipe", "CalibratedRecipe", "TunedRecipe", "compared"]
