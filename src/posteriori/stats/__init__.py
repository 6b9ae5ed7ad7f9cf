"""The sufficient statistics: sums over rows, by class, that can be added and subtracted.

Read `statistic` first, for what every statistic can do, and then `counts`, the simplest one.
`moments`, `comoments`, `histograms` and `words` hold the other sums. `summary` joins a schema and
its statistics into all that a model has learned.
"""
