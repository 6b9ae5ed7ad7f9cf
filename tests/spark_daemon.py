"""Spark's own daemon, which forks its Python workers, less two costs that every task would pay.

A task reads the index of each archive on the path again, and ends in a full garbage collection.
Together they take several times as long as the work on a small table.
"""

import gc
import sys

if __name__ == "__main__":
    # The archives hold copies of packages that are installed anyway.
    sys.path[:] = [entry for entry in sys.path if not entry.endswith((".zip", ".jar"))]
    sys.path_importer_cache.clear()

    # Once for all the workers. Importing does no work, so it starts no pool that a fork would lose.
    import pandas  # noqa: F401
    from pyspark import daemon

    import posteriori.learning.lifecycle  # noqa: F401

    gc.freeze()
    daemon.manager()
