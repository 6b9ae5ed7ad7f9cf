"""Reads any list of files as one table, a run of rows at a time."""

import re
import sys
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice

import narwhals.stable.v2 as nw
import polars as pl

from posteriori.data.frames import FrameTable
from posteriori.data.meaning import Conventions
from posteriori.data.values import respell
from posteriori.errors import DataError, listing, notify
from posteriori.files.cells import FileCells, ParserSchema
from posteriori.files.columns import ColumnParser
from posteriori.files.conventions import ConventionDetector
from posteriori.files.expected_columns import ExpectedColumns, ReadAs
from posteriori.files.formats import Formats
from posteriori.files.opening import File, prefetched
from posteriori.files.options import ScanOptions
from posteriori.files.sample_table import SampleTable
from posteriori.files.totals import TotalsDetector

_PATIENCE = 1.0  # seconds before a progress bar appears


@dataclass(frozen=True)
class Run:
    table: pl.DataFrame
    cells: FileCells  # the same rows; those of the `verbatim` columns are as they were written
    conventions: Conventions  # of its file, so far

    def as_table(self) -> FrameTable:
        table = FrameTable(nw.from_native(self.table))
        table.conventions, table.has_types = self.conventions, bool(self.cells.declared_strings)
        return table


class FileReader:
    """Iterate over it to read the files. After a `Reread`, iterate again."""

    def __init__(
        self,
        files: Sequence[File],
        options: ScanOptions,
        expected: ExpectedColumns,
        samples: SampleTable | None = None,  # if the files are transposed
    ) -> None:
        options = replace(
            options,
            blanks=tuple(dict.fromkeys(expected.conventions.blanks + options.blanks)),
            usual_encoding=expected.conventions.encoding,
            usual_separator=expected.conventions.separator,
        )
        self._files, self._options, self._expected = files, options, expected
        self._notes: dict[str, bool] = {}  # whether each has been given
        self._formats, self._samples = Formats(files, options, expected, self._note), samples
        self._columns = ColumnParser(
            expected, options, self._note, partial(self._whole_column, files)
        )

    def _note(self, message: str) -> None:
        self._notes.setdefault(message, False)

    def _cells(self, file: File, parser_schema: Callable[[], ParserSchema]) -> Iterator[FileCells]:
        if self._samples:
            return self._samples.cells(file, self._expected, self._note)
        return self._formats.cells(file, parser_schema)

    def __iter__(self) -> Iterator[Run]:
        names: list[str] = []
        earlier = self._expected.conventions.ways
        with _progress(self._files) as advance:
            for file in self._files:
                detector = ConventionDetector(
                    self._options, self._note, earlier, partial(self._whole_column, [file])
                )
                for run in self._read(file, names, detector):
                    advance(file)
                    yield run
                earlier = detector.for_next_file
        self._columns.report()
        for message in [message for message, was_shown in self._notes.items() if not was_shown]:
            self._notes[message] = True
            notify(message)

    def _read(self, file: File, names: list[str], detector: ConventionDetector) -> Iterator[Run]:
        """Holds each run back until the next has come, to check the last before it is used."""
        totals = TotalsDetector(partial(self._whole_column, [file]), self._options.blanks)
        parser_schema, previous = ParserSchema(), None
        runs = self._cells(file, lambda: parser_schema)  # always the latest one
        # Reading ahead waits for the first run, which tells the parser which columns are numbers.
        for as_read in chain(islice(runs, 1), prefetched(runs)):
            spelled = self._spelled(as_read, file, names)
            cells = self._aligned(as_read, spelled, file, names)
            table, options = self._columns.read(cells, detector), self._options
            conventions = Conventions(
                detector.settled, options.blanks, options.encoding, options.separator
            )
            run = Run(table, cells, conventions)
            spellings = zip(as_read.frame.columns, spelled, strict=True)
            as_text = {*self._expected.verbatim, *self._columns.may_be_padded}
            parser_schema = detector.parser_schema.spelled(
                {old: new for old, new in spellings if new not in as_text}
            )
            if cells.is_typed_by_hand:
                totals.add(run.table)
            if previous and len(previous.table) and len(run.table):
                yield previous
            if not previous or len(run.table):
                previous = run
        if previous:
            if previous.cells.is_typed_by_hand:
                totals.check_last_rows(previous.table, previous.cells)
            yield previous

    def _whole_column(self, files: Sequence[File], name: str) -> Iterator[pl.Series]:
        for cells in chain.from_iterable(self._cells(file, ParserSchema) for file in files):
            if name in (spelled := respell(cells.frame.columns, [name])):
                yield cells.frame.to_series(spelled.index(name)).cast(pl.String).str.strip_chars()

    def _spelled(self, cells: FileCells, file: File, names: list[str]) -> list[str]:
        """The columns' names, as the model and the first file spell them."""
        columns = cells.frame.columns
        if patterns := [name for name in columns if re.fullmatch(r"\*|\^.*\$", name)]:
            raise DataError(  # polars would take it for a pattern of names
                f"{file.name}: a column cannot be named {listing(patterns)}. Rename it."
            )
        return respell(columns, [*self._expected.named, *names])

    def _aligned(
        self, cells: FileCells, spelled: list[str], file: File, names: list[str]
    ) -> FileCells:
        """Renames the columns and orders them as in the first file, which fills in `names`."""
        frame = cells.frame
        declared_strings = frozenset(
            new
            for old, new in zip(frame.columns, spelled, strict=True)
            if old in cells.declared_strings
        )
        frame = frame.clone()
        frame.columns = spelled
        if not names:
            names += spelled
        needed = self._needed({*names, *spelled})
        unmatched = sorted(needed - (set(names) & set(spelled)))
        if unmatched:
            raise DataError(
                f"Only one of {self._files[0].name} and {file.name} has the column "
                f"{listing(unmatched)}. Give all the files the same columns."
            )
        present = set(spelled)
        return replace(
            cells,
            frame=frame[[name for name in names if name in present]],
            declared_strings=declared_strings,
        )

    def _needed(self, names: Collection[str]) -> set[str]:
        expected = self._expected
        return {
            name
            for name in names
            if expected.named.get(name, expected.others) is not ReadAs.NOTHING
        }


@contextmanager
def _progress(files: Sequence[File]) -> Iterator[Callable[[File], None]]:
    """A bar on standard error, if that is a terminal and the reading takes a while."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task("Reading", total=sum(file.size for file in files))
    started, done = time.monotonic(), {}

    def advance(file: File) -> None:
        done[file] = file.done * file.size
        if time.monotonic() - started >= _PATIENCE:
            bar.update(task, completed=sum(done.values()))
            bar.start()

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()
