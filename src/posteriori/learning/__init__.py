"""How any model learns from any source of rows.

Start with `recipe`: a `Recipe` holds a model's options, and says what to choose, what to gather and
how to estimate. `training` is the one driver that makes the passes over the rows; `first_pass`
settles the columns' kinds on the way. The result is a `Fitted`, which `lifecycle` updates, merges,
saves and loads. `options` has the rules for options, and `candidates` what a family offers to
`AutoBayes`.
"""
