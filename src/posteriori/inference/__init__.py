"""From a model's likelihood to the answers for new rows.

Start with `predictor`, which holds a `Likelihood` and a `Decision` (priors and costs) and runs them
over the chunks of a table. Each kind of answer is an `Output`, in `outputs`. `answers` gives any
of them for any source, or writes them to a file. `explanations` has the reasons, and `simulation`
draws rows from a model.
"""
