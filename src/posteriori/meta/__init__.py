"""Models that hold other models: `Tuned`, `Calibrated` and `AutoBayes`.

Start with `composite.py`, the one way to hold children. `wrapper.py` is the case of a single child.

- `tuned.py` scores a grid of options, and `significance.py` says whether one is clearly best.
- `calibrated.py` corrects probabilities by a map that `inference/calibration.py` fits.
- `adaptation.py` gives a fitted model new shares of the classes, or such a map from new rows.
- `semi_supervised.py` learns from rows without a label, by the steps and the guard in `em.py`.
- `auto.py` collects the families' candidates, `contest.py` decides which are tried on what
  rows, `selection.py` cross-validates them, `weighting.py` fits the weights of the best few, and
  `blend.py` makes one likelihood of those. `updates.py` and `reweighing.py` teach it more rows.
"""
