"""Hands memory that was freed back to the system."""

import ctypes
import sys

# With fewer, taking the pages back again would cost more than it saves.
_MANY_ROWS, _MANY_CELLS = 2**19, 2**25


def trim_heap(n_rows: int, width: int = 1) -> None:
    """After work on so many rows. glibc keeps what each thread has freed for that thread alone."""
    if (n_rows < _MANY_ROWS and n_rows * width < _MANY_CELLS) or sys.platform != "linux":
        return
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
