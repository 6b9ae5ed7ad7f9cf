"""Reads a folder of documents: one for each file, and a subfolder for each class."""

import email
import email.policy
import glob
import os
import re
from collections.abc import Callable, Collection, Hashable, Iterator
from email.headerregistry import HeaderRegistry
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from posteriori.data.values import loosely
from posteriori.errors import DataError, listing, shell_word
from posteriori.files.cells import ROWS_IN_A_RUN, Cells, unnamed
from posteriori.files.opening import BLOCK, LONGEST_ROW, File, identity, repeated
from posteriori.files.options import ScanOptions, hint, is_encoding
from posteriori.files.spec import ColumnSpec, ReadAs

TEXT, LABEL, FILE = "text", "label", "file"
# By its identity, where each document was first met. Folders may overlap, or hold links.
Firsts: TypeAlias = dict[Hashable, tuple[File, Path]]

_TABLES = {".csv", ".tsv", ".parquet", ".jsonl", ".xlsx"}
_DOCUMENTS = {".txt", ".eml", ".md"}
_PIPED_START = 2**16  # bytes
_SYSTEM_FILES = {"Thumbs.db", "desktop.ini", "__MACOSX"}
# Every header is read as plain text, since spam is full of malformed addresses.
_MAIL = email.policy.default.clone(header_factory=HeaderRegistry(use_default_map=False))


def is_document(file: File, options: ScanOptions, spec: ColumnSpec) -> bool:
    """Whether a model of just text is given a file of messages, and no table."""
    needed = {
        name: read_as for name, read_as in spec.named.items() if read_as is not ReadAs.NOTHING
    }
    inputs = [read_as for name, read_as in needed.items() if name != spec.target]
    if inputs != [ReadAs.TEXT] and spec.others is not ReadAs.TEXT:
        return False
    if file.is_piped:  # it has no name to go by, so any sign of a table makes it one
        start = file.start(_PIPED_START)
        if _needs_labels(spec) or b"\0" in start or options.separator or options.header:
            return False
    elif file.path.suffix.lower() in _DOCUMENTS:
        start = file.start().partition(b"\n")[0]
    else:
        return False
    names = re.split(r'[,;\t|"\r\n\ufeff]', start.decode(errors="ignore"))
    if options.header == 0:
        names = list(map(unnamed, range(len(re.split(b"[,;\t|]", start.partition(b"\n")[0])))))
    return not set(map(loosely, names)) & set(map(loosely, needed))


def _needs_labels(spec: ColumnSpec) -> bool:
    return spec.learning or spec.target in spec.named


def _mail(content: bytes, encoding: str | None) -> str:
    """The sender, the subject and the text, which mail mostly holds encoded."""
    message = email.message_from_bytes(content, policy=_MAIL)
    texts = [str(message.get(name, "")) for name in ("from", "subject")]
    for part in message.walk():
        # A mail may claim to have parts, and have none.
        if part.get_content_maintype() in ("text", "multipart") and not part.is_multipart():
            body: Any = part.get_payload(decode=True)
            charset = part.get_content_charset(encoding or "utf-8")
            texts.append(body.decode(charset if is_encoding(charset) else "latin-1", "replace"))
    return "\n".join(texts).encode(errors="replace").decode()


def _read_document(file: File, options: ScanOptions) -> str:
    if file.path.suffix.lower() == ".eml":
        return _mail(file.path.read_bytes(), options.encoding)
    return b"".join(file.blocks(options.encoding)).decode()


def read(
    folder: File,
    options: ScanOptions,
    spec: ColumnSpec,
    note: Callable[[str], None],
    firsts: Firsts,
) -> Iterator[Cells]:
    """The columns are named after the model's target, and its text column if it has just one."""
    root, paths = (
        (folder.path, _documents(folder))
        if folder.is_folder
        else (folder.path.parent, [Path(folder.path.name)])
    )
    texts = [
        name for name, read_as in spec.named.items() if read_as is ReadAs.TEXT and name != TEXT
    ]
    text, label = texts[0] if len(texts) == 1 else TEXT, spec.target or LABEL
    columns = [text] + [label] * _needs_labels(spec) + [FILE] * (FILE in spec.verbatim)
    is_flat = all(len(path.parts) == 1 for path in paths)
    if not (paths := _unread(folder, root, paths, firsts, note)):
        return
    folder_label = _folder_label(folder, spec.named.get(label)) if is_flat else None
    run: list[tuple[str, str | None, str]] = []
    size, first, binary = 0, 1, []
    for number, path in enumerate(paths, 1):
        shown = Path(os.fsencode(path).decode(errors="replace"))
        file = File(str(Path(folder.name, shown)) if folder.is_folder else folder.name, root / path)
        if file.size > LONGEST_ROW:
            raise DataError(
                f"{file.name} is over {LONGEST_ROW // 2**20} MB, the limit for a document."
            )
        if b"\0\0" in (start := file.start()) and not start.startswith((b"\xff\xfe", b"\xfe\xff")):
            binary.append(shown.as_posix())
        else:
            document = _read_document(file, options)
            class_label = shown.parts[0] if len(path.parts) > 1 else folder_label
            parts = [document] if folder.is_folder else _messages(folder, document, options, note)
            run += [(part, class_label, shown.as_posix()) for part in parts]
            size += len(document)
        if size > BLOCK or len(run) == ROWS_IN_A_RUN or number == len(paths):
            frame = pl.DataFrame(run, dict.fromkeys([text, label, FILE], pl.String), orient="row")
            folder.done = number / len(paths)
            numbers, first = first + np.arange(len(run)), first + len(run)
            yield Cells(
                frame[:, columns],
                f"{folder.name}, document",
                numbers,
                frozenset([text]),
                is_typed_by_hand=False,
            )
            run, size = [], 0
    if binary:
        note(f"Left out {listing(binary)} in {folder.name}, as not text.")


def _unread(
    folder: File, root: Path, paths: list[Path], firsts: Firsts, note: Callable[[str], None]
) -> list[Path]:
    """Without the documents that were first met under another name."""
    unread, repeats = [], []
    for path in paths:
        if firsts.setdefault(identity(root / path), (folder, path)) == (folder, path):
            unread.append(path)
        else:
            repeats.append(str(Path(folder.name, path)) if folder.is_folder else folder.name)
    if repeats:
        note(repeated(repeats))
    return unread


def _messages(
    file: File, document: str, options: ScanOptions, note: Callable[[str], None]
) -> list[str]:
    """The documents of a file given by itself: the whole file, or with header=0 each line."""
    lines = document.removesuffix("\n").split("\n")
    if options.header == 0:
        return lines
    if len(lines) > 1 and file.path.suffix.lower() != ".eml":
        note(f"Read {file.name} as one document. If each line is one, use {hint('header', '0')}.")
    return [document]


def _folder_label(folder: File, classes: object) -> str | None:
    """A folder without subfolders is one class, named as it is. So is that of a single file."""
    name = (folder.path if folder.is_folder else folder.path.parent).resolve().name
    if isinstance(classes, Collection) and name not in map(str, classes):
        fault = "has no subfolders, and its name is" if folder.is_folder else "is in a folder named"
        raise DataError(
            f"{folder.name} {fault} none of the model's classes, {listing(classes)}. Put the "
            "documents in a subfolder named after their class."
        )
    return name


def _documents(folder: File) -> list[Path]:
    """Sorted, relative to the folder, and without hidden files."""
    paths = []
    for root, folders, names in os.walk(folder.path, followlinks=True):
        above = [parent.resolve() for parent in (Path(root), *Path(root).parents)]
        folders[:] = [n for n in folders if _is_shown(n) and Path(root, n).resolve() not in above]
        paths += [Path(root, name).relative_to(folder.path) for name in filter(_is_shown, names)]
    if tables := [
        path for path in paths if Path(path.name.lower().removesuffix(".gz")).suffix in _TABLES
    ]:
        pattern = str(Path(glob.escape(folder.name), "**", "*" + tables[0].suffix))
        raise DataError(
            f"{folder.name} holds tables, such as {tables[0]}, and a folder is read as documents. "
            f"Name the files, as in {shell_word(pattern)}."
        )
    if not paths:
        raise DataError(f"{folder.name} is an empty folder.")
    return sorted(paths)


def _is_shown(name: str) -> bool:
    return not name.startswith(".") and name not in _SYSTEM_FILES
