"""Says which disk is full. The system's error for a failed write names no file."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager


@contextmanager
def naming_full_disk(place: str | os.PathLike[str], remedy: str = "") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.filename or error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise OSError(error.errno, f"{error.strerror}{remedy}", os.fspath(place)) from None


def naming_full_temporary_folder() -> AbstractContextManager[None]:
    return naming_full_disk(tempfile.gettempdir(), ". Set TMPDIR to a folder with more room.")
