"""Replaces a file in one step, so that a reader sees the old one or the new one, whole."""

import errno
import os
import secrets
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from posteriori.files.space import naming_full_disk
from posteriori.files.terminal import harmless

_MOST_LINKS = 40


@dataclass(frozen=True)
class Guarded(os.PathLike[str]):
    """A path whose file `replacing` keeps if, at the last moment, `check` raises an error."""

    path: Path
    check: Callable[[], None]

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    __str__ = __fspath__


def descriptor(path: str | os.PathLike[str]) -> int | None:
    """The descriptor of the open file that a path such as /dev/stdout stands for."""
    link, folders = Path(path), {Path(name).resolve() for name in ("/dev/fd", "/proc/self/fd")}
    for _ in range(_MOST_LINKS):
        if link.name.isdecimal() and link.parent.resolve() in folders:
            return int(link.name)
        if not link.is_symlink():
            break
        link = link.parent / link.readlink()
    return None


def is_stream(path: str | os.PathLike[str]) -> bool:
    """Whether it is written into and never replaced: a pipe, a device, or a file that is open."""
    return descriptor(path) is not None or (Path(path).exists() and not Path(path).is_file())


def replacing(path: str | os.PathLike[str]) -> AbstractContextManager[IO[bytes]]:
    """A new file that takes the path's place, and its permissions, if the block succeeds."""
    return _writing_into(path) if is_stream(path) else _drafting(path)


@contextmanager
def _writing_into(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    number = descriptor(path)
    if number == 1:
        sys.stdout.flush()
    # Opening it again by its name would empty a file that the shell has opened to append to.
    with (
        naming_full_disk(path),
        open(path if number is None else number, "wb", closefd=number is None) as file,
    ):
        yield harmless(file)


@contextmanager
def _drafting(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    target = Path(path).resolve()
    draft = target.with_name(f".posteriori-{secrets.token_hex(8)}.tmp")
    try:
        with naming_full_disk(path), draft.open("xb") as file:
            if target.exists():
                _copy_access(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        if isinstance(path, Guarded):
            path.check()
        draft.replace(target)
    except OSError as error:
        if error.filename == str(draft):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        with suppress(OSError):  # it is gone, or could not even be made
            draft.unlink()


def _copy_access(old: Path, new: Path) -> None:
    """So that all who shared the old file can use the new one. Only root can keep its owner."""
    status = old.stat()
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)) if os.name == "posix" else ():
        with suppress(OSError):
            os.chown(new, owner, group)
    shutil.copystat(old, new)  # with any access control list


@contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    """Hold it from reading a model to replacing it, so that updates wait for each other.

    The system frees the lock when its process ends, however that happens. Its file stays, and any
    account may be the next to need it.
    """
    from filelock import FileLock

    with ExitStack() as stack:
        if not is_stream(path):
            target = Path(path).resolve()
            lock = target.with_name(f".{target.name}.lock")
            try:
                stack.enter_context(FileLock(lock, mode=0o666))
            except PermissionError:
                if sys.platform == "win32" or not lock.exists():
                    raise
                stack.enter_context(_locked_for_reading(lock))
        yield


@contextmanager
def _locked_for_reading(lock: Path) -> Iterator[None]:
    """The same lock on another account's file, which `FileLock` would open for writing."""
    import fcntl

    if not os.access(lock, os.R_OK):
        remedy = "Another account left this lock file. Delete it when no command is running."
        raise PermissionError(errno.EACCES, remedy, os.fspath(lock))
    with lock.open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
