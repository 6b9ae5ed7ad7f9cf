"""Finds the files that a user means, and reads their bytes as UTF-8."""

import codecs
import errno
import glob
import gzip
import os
import shutil
import tempfile
import weakref
import zlib
from collections.abc import Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeAlias, TypeVar

import charset_normalizer

from posteriori.errors import DataError, listing, notify
from posteriori.files.options import hint
from posteriori.files.space import naming_full_temporary_folder
from posteriori.files.terminal import standard_stream

Item = TypeVar("Item")
Paths: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

FIRST_BLOCK, BLOCK = 2**21, 2**24  # bytes
_CELLS_IN_A_BLOCK = 2**21
LONGEST_ROW = 2**27  # bytes
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # by preference: nearly any bytes are valid cp1252


class File:
    """A file that can be read again. Standard input and pipes are copied to a temporary one."""

    def __init__(self, name: str, path: Path | None = None) -> None:
        self.name, self.path = name, path or Path(name).absolute()
        self.is_folder = name != "-" and self.path.is_dir()
        self.is_piped = name == "-"
        if self.is_piped:
            self.name = "standard input"
            self._copy(standard_stream("input"))
        elif not self.is_folder and not self.path.is_file():
            with self.path.open("rb") as pipe:
                self._copy(pipe)
        self.size = self.path.stat().st_size
        self.done = 0.0  # the share that the latest reader has read

    def _copy(self, stream: IO[bytes]) -> None:
        with (
            naming_full_temporary_folder(),
            tempfile.NamedTemporaryFile(prefix="posteriori-", delete=False) as copy,
        ):
            self.path = Path(copy.name)
            weakref.finalize(self, self.path.unlink)
            shutil.copyfileobj(stream, copy)

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, IO[bytes]]]:
        with self.path.open("rb") as raw:
            try:
                yield gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw, raw
            except (EOFError, gzip.BadGzipFile, zlib.error) as error:
                raise DataError(f"{self.name} is damaged or cut short. Copy it again.") from error

    def start(self, size: int = 512) -> bytes:
        """The first bytes, which tell the format."""
        with self._open() as (stream, _):
            return stream.read(size)

    def blocks(self, encoding: str | None) -> Iterator[bytes]:
        """The text in UTF-8, a block at a time. Blocks may end anywhere."""
        decoder = codecs.getincrementaldecoder(encoding)() if encoding else None
        size = 0
        with self._open() as (stream, raw):
            try:
                while block := _read_lines(stream, min(size or FIRST_BLOCK, BLOCK)):
                    size = size or _CELLS_IN_A_BLOCK * _bytes_in_a_cell(block[-(2**16) :])
                    self.done = raw.tell() / self.size
                    if not decoder and not block.isascii():
                        decoder = codecs.getincrementaldecoder(_encoding(block))()
                    yield (
                        decoder.decode(block).removeprefix("\ufeff").encode() if decoder else block
                    )
                if decoder:
                    decoder.decode(b"", final=True)
            except UnicodeError as error:
                raise DataError(
                    f"{self.name} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. "
                    f"Save it as UTF-8, or name its encoding with {hint('encoding', 'NAME')}."
                ) from error


def _read_lines(stream: IO[bytes], size: int) -> bytes:
    """About `size` bytes, up to the end of a line if one is near."""
    near = min(4 * FIRST_BLOCK, BLOCK)
    if isinstance(stream, gzip.GzipFile):  # which cannot go back cheaply
        return stream.read(size) + stream.readline(near)
    start = stream.seek(size, os.SEEK_CUR) - size  # measuring first saves a copy of the block
    size += len(stream.readline(near))
    stream.seek(start)
    return stream.read(size)


def _bytes_in_a_cell(text: bytes) -> int:
    """Roughly. Memory goes by the cell, so a file of short cells needs small blocks."""
    return max(len(text) // (1 + sum(map(text.count, b",;\t|\n"))), 2)


def prefetched(items: Iterator[Item]) -> Iterator[Item]:
    """Makes the next item on a thread, while the caller works on this one."""
    pool = ThreadPoolExecutor(1, thread_name_prefix="posteriori")
    try:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
    finally:
        pool.shutdown(wait=False)  # an abandoned generator may be closed from any thread


def _encoding(block: bytes) -> str:
    whole = block + b"\0" * (len(block) % 2)  # a line of UTF-16 can end one byte further on
    matches = charset_normalizer.from_bytes(whole, cp_isolation=_ENCODINGS, threshold=99)
    return min((match.encoding for match in matches), key=_ENCODINGS.index, default="utf_8")


def find(paths: Paths) -> list[File]:
    """Each path stands for itself if it exists, and is otherwise a glob. `-` is standard input.

    A file that is named more than once, in whatever way, is there once.
    """
    names = []
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        name = os.fspath(path)
        matches = [name] if name == "-" or Path(name).exists() else _matches(name)
        if not matches:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
        names += matches
    if not names:
        raise ValueError("There is no file to read: the list of paths is empty.")
    firsts: dict[Hashable, str] = {}
    repeats = []
    for name in names:
        if (key := _standard_input() if name == "-" else identity(name)) in firsts:
            repeats.append(name)
        firsts.setdefault(key, name)
    if repeats:
        notify(repeated(repeats))
    return [File(name) for name in firsts.values()]


def identity(path: str | os.PathLike[str]) -> Hashable:
    """What all names of one file have in common. Some file systems do not number their files."""
    status = Path(path).stat()
    return (status.st_dev, status.st_ino) if status.st_ino else Path(path).resolve()


def _standard_input() -> Hashable:
    return identity("/dev/stdin") if Path("/dev/stdin").exists() else "-"


def repeated(names: Sequence[str]) -> str:
    return f"Read {listing(list(dict.fromkeys(names)))} once, though the paths lead there again."


def _matches(pattern: str) -> list[str]:
    names = glob.glob(str(Path(pattern).expanduser()), recursive=True)  # noqa: PTH207  (any root)
    # Excel keeps a lock file named ~$book.xlsx beside each workbook that is open.
    return sorted(n for n in names if Path(n).is_file() and not Path(n).name.startswith("~$"))
