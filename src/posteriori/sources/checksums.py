"""Tells a file from others by its content, whatever its name, and in a time that hardly grows."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from posteriori.files.opening import File

_BYTES = 4  # enough to tell files apart, and too few to hold any of their content
_BLOCK, _MOST_BLOCKS, _MOST_DOCUMENTS = 2**16, 32, 256


def checksum(file: File, sheet: str | int | None) -> int:
    """Another sheet of a workbook, or another folder such as `year=2024`, holds other rows."""
    digest = hashlib.sha256(repr((sheet, sorted(file.partition.items()))).encode())
    for part in _parts_of_folder(file.path) if file.is_directory else _parts(file.path):
        digest.update(part)
    return int.from_bytes(digest.digest()[:_BYTES])


def _parts(path: Path) -> Iterator[bytes]:
    """Its size and its content. Of a large file, that is some blocks from its start to its end."""
    size = path.stat().st_size
    yield size.to_bytes(8)
    with path.open("rb") as stream:
        if size <= _BLOCK * _MOST_BLOCKS:
            yield stream.read()
            return
        for i in range(_MOST_BLOCKS):
            stream.seek((size - _BLOCK) * i // (_MOST_BLOCKS - 1))
            yield stream.read(_BLOCK)


def _parts_of_folder(folder: Path) -> Iterator[bytes]:
    """The names of its documents, whose subfolders are their labels, and the content of some."""
    names = sorted(
        f"{Path(parent).relative_to(folder).as_posix()}/{name}"
        for parent, _, names in os.walk(folder)
        for name in names
        if not name.startswith(".")
    )
    yield os.fsencode("\0".join(names))
    for name in names[:: len(names) // _MOST_DOCUMENTS + 1]:
        if (path := folder / name).is_file() and os.access(path, os.R_OK):
            yield from _parts(path)
