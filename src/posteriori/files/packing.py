"""Sees through gzip, bzip2, xz, and a zip archive of one file."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import PurePosixPath
from typing import IO, Any

from posteriori.errors import DataError

ZIP = b"PK\x03\x04"
_COMPRESSIONS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_ZIP_METHODS = {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA}
_SYSTEM_FILES = {"Thumbs.db", "desktop.ini", "__MACOSX"}
_DESCRIPTION = re.compile(r"(readme|licen[cs]e|index)(\.(txt|md))?|.*\.names", re.IGNORECASE)


@contextmanager
def unpacking(raw: io.BufferedReader, name: str) -> Iterator[IO[bytes]]:
    """The content of a packed file. Any other file, such as a workbook, is given as it is."""
    try:
        with ExitStack() as stack:
            yield _content(raw, stack)
    except (EOFError, OSError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        if isinstance(error, OSError) and error.errno:  # a fault of the disk, and not of the file
            raise
        raise DataError(f"{name} is damaged or cut short. Copy it again.") from error


def _content(raw: io.BufferedReader, stack: ExitStack) -> IO[bytes]:
    start = raw.peek(16)
    for signature, open_compressed in _COMPRESSIONS.items():
        if re.match(signature, start):
            return stack.enter_context(open_compressed(raw))
    if start.startswith(ZIP):
        if zipfile.is_zipfile(raw):
            archive = stack.enter_context(zipfile.ZipFile(raw))
            members = data_members(archive)
            if len(members) == 1 and _can_unpack(members[0]):
                return stack.enter_context(archive.open(members[0]))
        raw.seek(0)
    return raw


def _can_unpack(member: zipfile.ZipInfo) -> bool:
    has_password = member.flag_bits & 1
    return member.compress_type in _ZIP_METHODS and not has_password


def data_members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """The files of an archive, without the hidden ones and those that only describe the others."""
    shown = [
        member
        for member in archive.infolist()
        if not member.is_dir() and all(map(is_shown, PurePosixPath(member.filename).parts))
    ]
    return [m for m in shown if not _DESCRIPTION.fullmatch(PurePosixPath(m.filename).name)] or shown


def is_shown(name: str) -> bool:
    """Whether a file or folder is the user's, and neither hidden nor the operating system's."""
    return not name.startswith(".") and name not in _SYSTEM_FILES
