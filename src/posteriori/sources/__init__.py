"""Where rows come from: memory, files (`scan`), queries and readers (`lazy`), Dask and Spark.

Read `source` first. A `Source` does two things: `add_up` sums a task's results over its tables,
and `map` applies a task to each table. `dispatch` picks the source for what the user gave as X.
"""
