"""`Conformal`: prediction sets, and a test of whether a row belongs to any class.

Start with `recipe.py`, and then `held_out.py`, which keeps how held-out rows have scored.

- `distances.py` measures how far a row lies from each class, whatever the model within.
- `parts.py` has that distance for the numbers, for the categories and for a text.
- `strangeness.py` makes one number of those distances.
- `tails.py` turns a score into a p-value.
- `blanks.py` finds the rows that lack too much for the held-out rows to speak for them.
- `outputs.py` makes the sets and the typicality from p-values.
- `coverage.py` measures the sets on labelled rows.
"""

from posteriori.meta.sets.recipe import ConformalRecipe

__all__ = ["ConformalRecipe"]
