"""Compiled loops over arrays, and the threads that run them.

Read `compiler` first: it has the decorator that compiles every loop. Then read `sums`, whose loops
are the simplest. `lanes` and `tiles` hold the vector operations that the faster loops share, and
`threads` runs chunks of rows in parallel.

Kernels check no bounds. Their callers validate the input and allocate the output.
"""
