"""Hands memory that was freed back to the system."""

import ctypes
import sys

_MANY_ROWS = 2**19  # with fewer, taking the pages back again would cost more than it saves


def trim_heap(n_rows: int) -> None:
    """After work on so many rows. glibc keeps what each thread has freed for that thread alone."""
    if n_rows < _MANY_ROWS or sys.platform != "linux":
        return
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
