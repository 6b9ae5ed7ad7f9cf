"""Turns any table in memory into batches of plain arrays.

Read `schema` first: it says what a model knows of its columns and classes. Then read `batch`, the
form in which every model gets its rows. `table` is the common view of arrays and data frames,
`profile` infers each column's kind, and `encoding` reads a table under a schema. `examples` adds
the labels and weights, and `tokens` cuts text into words. `plan` is what a model chose from them.
"""
