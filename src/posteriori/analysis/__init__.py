"""The public functions that judge models and columns.

`comparison` has `evaluate`, `cross_validate`, `compare` and `learning_curve`, for our models and,
through `foreign` and `baselines`, for scikit-learn's. `classical` has Box's test and stepwise
selection, `classification` the leave-one-out table, and `ranking` mutual information. `quality` is
the quick estimate that `fit` prints.
"""
