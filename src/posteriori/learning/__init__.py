"""How any model learns from any source of rows.

Start with `recipe.py`: a `Recipe` holds a model's options, and says what to choose, what to gather
and how to estimate. A fit begins in `lifecycle.py`, which also updates, merges, saves and loads.
It pairs a source with its labels (`dataset.py`) and calls the driver of passes (`training.py`),
whose first pass settles the columns' kinds (`first_pass.py`). The result is a `Fitted`.

`options.py` has the rules for options, `candidates.py` what a family offers to `AutoBayes`, and
`consistency.py` the checks of a loaded model against its recipe. `describing.py` records how the
training rows were spread, and `stability.py` compares new rows with that. `synthetic.py` keeps
made-up rows in the place of real ones, which `repeats.py` thins and `condensation.py` mixes.
"""
