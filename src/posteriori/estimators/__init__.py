"""The public classes: scikit-learn estimators that hold options and documentation.

They compute nothing. `base` turns an estimator's options into a recipe, hands that to the engine,
and keeps the `Fitted` that comes back. There is one module for each family. `composite` offers the
methods of the models within another, and `locking` lets threads share a model. Other packages reach
the engine's side of an estimator through `base.recipe_of`, `fitted_of` and `estimator_of`.
"""
