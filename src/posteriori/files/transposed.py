"""Turns a table with a row for each gene and a column for each sample.

The file is read by the usual readers, and then held in memory, since every sample needs its last
line.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from posteriori.arrays import Bools, Floats
from posteriori.data.values import loosely
from posteriori.errors import DataError, counted, listing
from posteriori.files.cells import FileCells, as_text
from posteriori.files.columns import ColumnParser
from posteriori.files.conventions import ConventionDetector
from posteriori.files.expected_columns import ExpectedColumns, ReadAs
from posteriori.files.formats import whole_table
from posteriori.files.header import unnamed
from posteriori.files.opening import File
from posteriori.files.options import ScanOptions
from posteriori.files.totals import TotalsDetector
from posteriori.files.values import is_blank_word, plain_numbers

_NO_NAME = ["", "NA", "---"]  # other words for a blank, such as nan, are names of genes
_LIKE_A_NUMBER = r"^[\x01\s]*[-+\u2212]?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?\s*%?$"
# Columns of numbers that featureCounts, Ensembl and cBioPortal write beside the samples.
_ANNOTATION = re.compile(
    r"(gene.?|transcript.?)?(chr(om(osome)?)?|start|end|stop|strand|length|width)"
    r"|entrez.?(gene)?.?(id)?|gene.?id"
)


@dataclass(frozen=True)
class Samples:
    """The samples of one file."""

    names: list[str]
    genes: pl.DataFrame  # a row for each sample
    words: Mapping[str, pl.Series]  # the file's rows that hold words, such as the samples' classes
    notes: Sequence[str]

    @classmethod
    def read(cls, file: File, options: ScanOptions) -> Self:
        notes: list[str] = []
        cells = whole_table(file, replace(options, skips_comments=True), notes.append)
        gene_names, cells = _split_off_names(cells, file, notes.append)
        cells, holds_words = _only_samples(cells, file, notes.append)
        word_rows = zip(
            gene_names.filter(holds_words), cells.frame.filter(holds_words).rows(), strict=True
        )
        words = {name: pl.Series(name, row, pl.String, strict=False) for name, row in word_rows}
        levels = _numbers(_rows(cells, ~holds_words), options, notes.append)
        names, levels = _averaged(gene_names.filter(~holds_words).to_list(), levels, file, notes)
        genes = pl.DataFrame(levels, names, orient="col", nan_to_null=True)
        return cls(cells.frame.columns, genes, words, notes)


def _rows(cells: FileCells, are_kept: Bools) -> FileCells:
    return replace(cells, frame=cells.frame.filter(are_kept), lines=cells.lines[are_kept])


def _split_off_names(
    cells: FileCells, file: File, note: Callable[[str], None]
) -> tuple[pl.Series, FileCells]:
    """The genes' names and the other cells. A first column that only counts rows is dropped."""
    frame = cells.frame
    if frame.width > 2 and _counts_rows(frame.to_series(0)):
        are_numbers, are_words = _numbers_and_words(frame.to_series(1))
        frame = frame[:, 1:] if are_words.sum() > are_numbers.sum() else frame
    if frame.width < 2 or not len(frame):
        raise DataError(f"{file.name} needs a row for each gene: its name, then its values.")
    names = as_text(frame.to_series(0)).str.strip_chars().fill_null("")
    if _are_measurements(names):
        raise DataError(
            f"The first column of {file.name} holds values such as {names[0]}, where a transposed "
            "table has the names of its genes. Put those first."
        )
    has_name = ~names.is_in(_NO_NAME).to_numpy()
    if not has_name.all():
        note(
            f"Left out {counted(int((~has_name).sum()), 'row')} without a name in the first "
            f"column, from {cells.place(int(has_name.argmin()))} on."
        )
    are_kept = has_name & ~names.str.starts_with("!").to_numpy()  # GEO's comments, in a sheet
    return names.filter(are_kept), _rows(replace(cells, frame=frame[:, 1:]), are_kept)


def _are_measurements(names: pl.Series) -> bool:
    """Whole numbers may be keys, and the wavelengths that name the rows of spectra are in order."""
    numbers = plain_numbers(names.str.replace(",", "."), ".")
    is_ordered = numbers.is_sorted() or numbers.is_sorted(descending=True)
    return not numbers.has_nulls() and bool((numbers % 1 != 0).any()) and not is_ordered


def _counts_rows(column: pl.Series) -> bool:
    return column.name == unnamed(0) and bool(as_text(column).str.contains(r"^\d+$").all())


def _numbers_and_words(column: pl.Series) -> tuple[Bools, Bools]:
    """Which cells hold numbers, and which hold words. The others are blank."""
    is_filled = column.is_not_null().to_numpy()
    if column.dtype.is_numeric():
        return is_filled, np.zeros(len(column), bool)
    text = column.cast(pl.String)
    are_numbers = plain_numbers(text, ".").is_finite().fill_null(False).to_numpy(writable=True)
    doubtful = np.flatnonzero(is_filled & ~are_numbers)
    rest, are_words = text[doubtful].str.strip_chars(), np.zeros(len(column), bool)
    are_numbers[doubtful] = rest.str.contains(_LIKE_A_NUMBER).to_numpy()
    are_words[doubtful] = ~(is_blank_word(rest) | rest.is_in(_NO_NAME)).to_numpy()
    return are_numbers, are_words & ~are_numbers


def _only_samples(
    cells: FileCells, file: File, note: Callable[[str], None]
) -> tuple[FileCells, Bools]:
    """The cells without the columns that describe the genes, and which rows hold words."""
    samples, annotations = [], []
    n_numbers, n_words = np.zeros((2, len(cells.frame)), int)
    for column in cells.frame.iter_columns():
        are_numbers, are_words = _numbers_and_words(column)
        is_sample = are_numbers.any() and are_numbers.sum() >= are_words.sum()
        if is_sample and not _ANNOTATION.fullmatch(loosely(column.name)):
            samples.append(column)
            n_numbers, n_words = n_numbers + are_numbers, n_words + are_words
        else:
            annotations.append(column.name)
    if not samples:
        raise DataError(
            f"{file.name} has no column of numbers beside its first, so as a transposed table it "
            "has no samples."
        )
    if annotations:
        note(f"Left out the column {listing(annotations)} of {file.name}, which is no sample.")
    return replace(cells, frame=pl.DataFrame(samples)), n_words > n_numbers


def _numbers(cells: FileCells, options: ScanOptions, note: Callable[[str], None]) -> Floats:
    """Genes x samples, by the rules for any column of numbers."""

    def whole_column(name: str) -> Iterator[pl.Series]:
        yield cells.frame.get_column(name).cast(pl.String).str.strip_chars()

    parser = ColumnParser(ExpectedColumns({}, ReadAs.NUMBERS), options, note, whole_column)
    table = parser.read(cells, ConventionDetector(options, note, {}, whole_column))
    parser.report()
    if cells.is_typed_by_hand:
        (totals := TotalsDetector(whole_column, options.blanks)).add(table)
        totals.check_last_rows(table, cells)
    return table.cast(pl.Float64).to_numpy(order="c")


def _averaged(
    names: list[str], levels: Floats, file: File, notes: list[str]
) -> tuple[list[str], Floats]:
    """One row for each name. Unlike a numbering, a mean does not depend on the rows' order."""
    times_named = Counter(names)
    if len(times_named) == len(names):
        return names, levels
    repeated = [name for name, count in times_named.items() if count > 1]
    notes.append(
        f"{file.name} has several rows named {listing(repeated, 3)}. Took the mean of each name's "
        "rows. To keep them apart, put a column of distinct names first."
    )
    places = {name: i for i, name in enumerate(times_named)}
    owners = [places[name] for name in names]
    summing = sparse.csr_array((np.ones(len(names)), (owners, np.arange(len(names)))))
    is_filled = ~np.isnan(levels)
    with np.errstate(invalid="ignore"):
        return list(places), (summing @ np.where(is_filled, levels, 0)) / (summing @ is_filled)
