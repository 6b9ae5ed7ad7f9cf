"""Tells each file's format from its content, and hands it to the reader of that format."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from posteriori.data.values import loosely
from posteriori.files import arff, delimited, excel, folders, labelled, libsvm, refusals, typed
from posteriori.files.cells import EXACT, Cells, Shortcut, as_text
from posteriori.files.header import Expected
from posteriori.files.opening import File
from posteriori.files.options import ScanOptions
from posteriori.files.packing import ZIP
from posteriori.files.partitions import with_partition
from posteriori.files.spec import ColumnSpec, ReadAs

_START = 2**16  # bytes, since pages of comments may come before the first telling line
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_MARKS_OF_UNICODE = b"\0\xef\xbb\xbf\xff\xfe"  # without them, ASCII looks alike in UTF-8 and UTF-16


class Formats:
    """Reads the cells of a table's files, and holds what one file settles for the others."""

    def __init__(
        self,
        files: Sequence[File],
        options: ScanOptions,
        spec: ColumnSpec,
        note: Callable[[str], None],
    ) -> None:
        self._files, self._options, self._spec, self._note = files, options, spec, note
        self._expected = Expected.of(spec)
        self._documents = folders.DocumentReader(files, options, spec, note)
        self._labelled = labelled.LabelledReader(options, spec, note)

    def cells(self, file: File, shortcut: Callable[[], Shortcut]) -> Iterator[Cells]:
        if file.is_folder or folders.is_document(file, self._options, self._spec):
            return self._documents.read(file)
        runs = self._read_table(file, shortcut)
        partition = {
            name: value
            for name, value in file.partition.items()
            if name in self._partition_columns or loosely(name) in self._expected.names
        }
        return (with_partition(cells, partition) for cells in runs) if partition else runs

    def _read_table(self, file: File, shortcut: Callable[[], Shortcut]) -> Iterator[Cells]:
        options, note, start = self._options, self._note, file.start(_START)
        if start.startswith(b"PAR1"):
            return typed.read_parquet(file)
        if start.startswith(b"ARROW1\0"):
            return typed.read_arrow(file)
        if start.startswith((ZIP, _OLD_OFFICE)):
            refusals.require_workbook(file)
            return excel.read(file, options, note, self._expected)
        if labelled_format := labelled.format_of(start):
            return self._labelled.read(file, labelled_format)
        refusals.require_text(file, start, options.encoding)
        text = start.translate(None, _MARKS_OF_UNICODE)
        if text[:512].translate(None, b" \t\r\n").startswith((b'{"', b"{}")):
            return typed.read_json_lines(file, options, note)
        if arff.is_arff(text):
            return arff.read(file, options, note)
        if libsvm.is_libsvm(start) and not options.separator:
            return libsvm.read(file, self._libsvm_features, self._spec)
        return delimited.read(file, options, note, shortcut, self._expected)

    @cached_property
    def _libsvm_features(self) -> range:
        files = [f for f in self._files if not f.is_folder and libsvm.is_libsvm(f.start(_START))]
        return libsvm.features_of(files, self._spec)

    @cached_property
    def _partition_columns(self) -> set[str]:
        """A folder that was named outright, and holds every file, is only where the table lies."""
        common = set.intersection(*(set(file.partition) for file in self._files))
        searched = {name for file in self._files for name in file.searched_partition}
        varied = {name for name in common if len({f.partition[name] for f in self._files}) > 1}
        return common & searched | varied


def whole_table(
    file: File, options: ScanOptions, note: Callable[[str], None], wanted: Collection[str] = ()
) -> Cells:
    """All of one file's cells, as they were written. The `wanted` columns choose among sheets."""
    spec = ColumnSpec(dict.fromkeys(wanted, ReadAs.ANYTHING))
    runs = list(Formats([file], options, spec, note).cells(file, Shortcut))
    columns = zip(*(run.frame.get_columns() for run in runs), strict=True)
    frame = pl.DataFrame(list(map(_joined, columns)))
    return replace(runs[0], frame=frame, lines=np.concatenate([run.lines for run in runs]))


def _joined(parts: Sequence[pl.Series]) -> pl.Series:
    """A sheet's column may hold only numbers in one run, and words too in another."""
    if len({part.dtype for part in parts}) > 1:
        parts = [
            (EXACT + as_text(part)).alias(part.name) if part.dtype.is_numeric() else part
            for part in parts
        ]
    return pl.concat(parts)
