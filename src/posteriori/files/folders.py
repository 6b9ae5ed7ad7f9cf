"""Reads a folder of documents: one for each file, and a subfolder for each class."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from posteriori.errors import DataError
from posteriori.files.cells import ROWS_IN_A_RUN, Cells
from posteriori.files.opening import BLOCK, LONGEST_ROW, File
from posteriori.files.options import Options
from posteriori.files.wants import Want, Wants

TEXT, LABEL, FILE = "text", "label", "file"

_TABLES = {".csv", ".tsv", ".gz", ".parquet", ".jsonl", ".xlsx"}
_LITTER = {"Thumbs.db", "desktop.ini", "__MACOSX"}


def read(folder: File, options: Options, wants: Wants) -> Iterator[Cells]:
    """The columns are named after the model's target, and its text column if it has just one."""
    paths = _documents(folder)
    texts = [name for name, want in wants.named.items() if want is Want.TEXT and name != TEXT]
    text, label = texts[0] if len(texts) == 1 else TEXT, wants.target or LABEL
    has_labels = wants.learning or label in wants.named
    run: list[tuple[str, str | None, str]] = []
    size = 0
    for number, path in enumerate(paths, 1):
        file = File(str(Path(folder.name, path)), folder.path / path)
        if file.size > LONGEST_ROW:
            raise DataError(
                f"{file.name} is over {LONGEST_ROW // 2**20} MB, the limit for a document."
            )
        document = b"".join(file.blocks(options.encoding)).decode()
        run.append((document, path.parts[0] if len(path.parts) > 1 else None, path.as_posix()))
        size += len(document)
        if size > BLOCK or len(run) == ROWS_IN_A_RUN or number == len(paths):
            frame = pl.DataFrame(run, dict.fromkeys([text, label, FILE], pl.String), orient="row")
            frame = frame[:, [text] + [label] * has_labels + [FILE] * (FILE in wants.verbatim)]
            folder.done = number / len(paths)
            numbers = np.arange(number - len(run), number) + 1
            yield Cells(
                frame,
                f"{folder.name}, document",
                numbers,
                frozenset([text]),
                is_typed_by_hand=False,
            )
            run, size = [], 0


def _documents(folder: File) -> list[Path]:
    """Sorted, relative to the folder, and without hidden files."""
    paths = []
    for root, folders, names in os.walk(folder.path, followlinks=False):
        folders[:] = filter(_is_shown, folders)
        paths += [Path(root, name).relative_to(folder.path) for name in filter(_is_shown, names)]
    if tables := [path for path in paths if path.suffix.lower() in _TABLES]:
        raise DataError(
            f"{folder.name} holds tables, such as {tables[0]}, and a folder is read as documents. "
            f"Name the files, as in '{Path(folder.name, '**', '*' + tables[0].suffix)}'."
        )
    if not paths:
        raise DataError(f"{folder.name} is an empty folder.")
    return sorted(paths)


def _is_shown(name: str) -> bool:
    return not name.startswith(".") and name not in _LITTER
