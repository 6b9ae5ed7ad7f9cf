"""Turns any table in memory into batches of plain arrays.

Read `schema` first: it says what a model knows of its columns and classes. Then read `batch`, the
form in which every model gets its rows. `table` is the common view of arrays and data frames,
`understanding` decides from a `profile` what each column means, and `encoding` reads a table by
that. `examples` adds the labels and weights, and `tokens` cuts text into words. `plan` is what a
model chose from its rows.
"""
