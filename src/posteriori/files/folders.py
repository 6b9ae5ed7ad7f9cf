"""Reads a folder of documents: one for each file, and a subfolder for each class."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from posteriori.data.values import loosely
from posteriori.errors import DataError, listing
from posteriori.files.cells import ROWS_IN_A_RUN, Cells
from posteriori.files.opening import BLOCK, LONGEST_ROW, File
from posteriori.files.options import Options
from posteriori.files.wants import Want, Wants

TEXT, LABEL, FILE = "text", "label", "file"

_TABLES = {".csv", ".tsv", ".parquet", ".jsonl", ".xlsx"}
_DOCUMENTS = {".txt", ".eml", ".md"}
_LITTER = {"Thumbs.db", "desktop.ini", "__MACOSX"}


def is_document(file: File, wants: Wants) -> bool:
    """Whether a model of just text is asked about a file that is one message, and no table."""
    needed = {name: want for name, want in wants.named.items() if want is not Want.NOTHING}
    only_text = list(needed.values()) == [Want.TEXT] or wants.others is Want.TEXT
    if wants.learning or not only_text or file.path.suffix.lower() not in _DOCUMENTS:
        return False
    names = re.split(r'[,;\t|"\r]', file.start().decode(errors="ignore").partition("\n")[0])
    return not set(map(loosely, names)) & set(map(loosely, needed))


def read(
    folder: File, options: Options, wants: Wants, note: Callable[[str], None]
) -> Iterator[Cells]:
    """The columns are named after the model's target, and its text column if it has just one."""
    root, paths = (
        (folder.path, _documents(folder))
        if folder.is_folder
        else (folder.path.parent, [Path(folder.path.name)])
    )
    texts = [name for name, want in wants.named.items() if want is Want.TEXT and name != TEXT]
    text, label = texts[0] if len(texts) == 1 else TEXT, wants.target or LABEL
    columns = (
        [text]
        + [label] * (wants.learning or label in wants.named)
        + [FILE] * (FILE in wants.verbatim)
    )
    own_label = (
        _own_label(folder, wants.named.get(label))
        if all(len(p.parts) == 1 for p in paths)
        else None
    )
    run: list[tuple[str, str | None, str]] = []
    size, binary = 0, []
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
            document = b"".join(file.blocks(options.encoding)).decode()
            run.append(
                (document, shown.parts[0] if len(path.parts) > 1 else own_label, shown.as_posix())
            )
            size += len(document)
        if size > BLOCK or len(run) == ROWS_IN_A_RUN or number == len(paths):
            frame = pl.DataFrame(run, dict.fromkeys([text, label, FILE], pl.String), orient="row")
            folder.done = number / len(paths)
            numbers = np.arange(number - len(run), number) + 1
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


def _own_label(folder: File, classes: object) -> str | None:
    """A folder without subfolders is one class, named as it is."""
    name = folder.path.resolve().name
    if isinstance(classes, Collection) and name not in map(str, classes):
        raise DataError(
            f"{folder.name} has no subfolders, and its name is none of the model's classes, "
            f"{listing(classes)}. Put the documents in a subfolder named after their class."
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
        raise DataError(
            f"{folder.name} holds tables, such as {tables[0]}, and a folder is read as documents. "
            f"Name the files, as in '{Path(folder.name, '**', '*' + tables[0].suffix)}'."
        )
    if not paths:
        raise DataError(f"{folder.name} is an empty folder.")
    return sorted(paths)


def _is_shown(name: str) -> bool:
    return not name.startswith(".") and name not in _LITTER
