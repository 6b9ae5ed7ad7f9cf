"""Replaces a file in one step, so that a reader sees the old one or the new one, whole."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A new file that takes the path's place, and its permissions, if the block succeeds."""
    target = Path(path).resolve()
    if Path(path).exists() and not target.is_file():  # a pipe or a device cannot be replaced
        with Path(path).open("wb") as file:
            yield file
        return
    draft = target.with_name(f".posteriori-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename == str(draft) or error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        draft.unlink(missing_ok=True)


def locked(path: str | os.PathLike[str]) -> FileLock:
    """Hold it from reading a model to replacing it, so that updates wait for each other.

    The system frees the lock when its process ends, however that happens.
    """
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(path))
    return FileLock(target.with_name(f".{target.name}.lock"))
