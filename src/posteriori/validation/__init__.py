"""How well a recipe does on rows that it has not seen.

Start with `held_out`, which fits and scores all the splits in a few passes. A `cohort` is the list
of the labelled rows, `folds` splits it, and `copies` finds the rows that must stay together.
`measures`, `evaluation` and `calibration` say how good predictions are, and `trial` runs several
models on the same folds. `rehearsal` makes a cohort of an update's rows and of synthetic ones.
"""
