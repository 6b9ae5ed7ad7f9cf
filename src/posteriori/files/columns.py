"""Turns cells into typed columns: by what a model expects of them, or else by what they hold."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import polars as pl

from posteriori.data.frames import factorise
from posteriori.data.values import Level, as_level, tidy
from posteriori.errors import DataError, listing
from posteriori.files import notations
from posteriori.files.cells import Cells, as_text
from posteriori.files.judging import infer_notation
from posteriori.files.notations import BOOLEAN, DATE, NUMBER, Notation
from posteriori.files.options import ScanOptions, hint, kind_hint
from posteriori.files.spec import ColumnSpec, ReadAs
from posteriori.files.type_counts import TypeCounts
from posteriori.files.values import Conventions

_PADDED = re.compile(r"0\d+")
_FIRST_ROWS = 1000
_MOST_EXAMPLES = 20


Form: TypeAlias = Notation | ReadAs | Collection[Level]


class Reread(Exception):
    """A late cell has changed the meaning of a column's earlier ones. Start again."""


class ColumnParser:
    """The form of each column. It is kept from run to run, file to file, and reading to reading."""

    def __init__(self, spec: ColumnSpec, options: ScanOptions, note: Callable[[str], None]) -> None:
        self._spec, self._options, self._note = spec, options, note
        self._forms: dict[str, Form] = dict(spec.named)
        as_numbers = pl.Series(options.blanks, dtype=pl.String).cast(pl.Float64, strict=False)
        self._stand_ins = as_numbers.drop_nulls().to_list()
        self._type_counts: defaultdict[str, TypeCounts] = defaultdict(TypeCounts)
        self._spellings: dict[str, dict[str, Level]] = {}
        self._blanked: defaultdict[str, set[str]] = defaultdict(set)
        self._unseen: defaultdict[str, dict[Level, None]] = defaultdict(dict)
        self._lookalike_blanks: defaultdict[str, set[str]] = defaultdict(set)

    def start(self) -> None:
        """Call it before each reading."""
        self._type_counts.clear()

    def _form(self, name: str) -> Form:
        return self._forms.get(name, self._spec.others)

    def read(self, cells: Cells, conventions: Conventions) -> pl.DataFrame:
        plain, parsed, pending = {}, {}, {}
        for column in cells.frame.get_columns():
            name, form = column.name, self._form(column.name)
            is_new = form is ReadAs.ANYTHING and name not in cells.literal
            if column.dtype.is_numeric() and (is_new or form in (NUMBER, ReadAs.NUMBERS)):
                parsed[name], self._forms[name] = column, NUMBER
                continue
            expected = (is_new or form in (NUMBER, ReadAs.NUMBERS)) and column.dtype == pl.String
            if expected and (numbers := conventions.read_plain_numbers(column)) is not None:
                if is_new:
                    self._point_out_zeros(column)
                plain[name], self._forms[name] = numbers, NUMBER
                continue
            values = self._read_by_value(column, cells)
            if isinstance(values, tuple):
                pending[column.name] = values
            else:
                parsed[column.name] = values
        parsed |= conventions.read(cells, pending, plain)
        for name in pending:
            _refuse_infinity(parsed[name], cells)
        return pl.DataFrame([self._without_stand_ins(parsed[name]) for name in cells.frame.columns])

    def _without_stand_ins(self, column: pl.Series) -> pl.Series:
        """A number that stands for a blank does so however it is written."""
        if not self._stand_ins or not column.dtype.is_numeric():
            return column
        return column.set(column.cast(pl.Float64).is_in(self._stand_ins).fill_null(False), None)

    def _read_by_value(
        self, column: pl.Series, cells: Cells
    ) -> pl.Series | tuple[pl.Series, Notation]:
        """`_read_column`, but of each distinct cell once where the column repeats a few words."""
        form, sample = self._form(column.name), column.head(_FIRST_ROWS)
        are_words = form in (ReadAs.WORDS, ReadAs.CODES) or not isinstance(form, ReadAs | Notation)
        if not are_words or column.dtype != pl.String or 2 * sample.n_unique() > len(sample):
            return self._read_column(column, cells, None)
        firsts, codes = factorise(column)
        distinct, repeats = replace(cells, lines=cells.lines[firsts]), pl.Series(np.bincount(codes))
        values = self._read_column(column.gather(firsts), distinct, repeats)
        return (
            (values[0].gather(codes), values[1])
            if isinstance(values, tuple)
            else values.gather(codes)
        )

    def _read_column(
        self, column: pl.Series, cells: Cells, repeats: pl.Series | None
    ) -> pl.Series | tuple[pl.Series, Notation]:
        """The values or, where they depend on the file's conventions, the text and its notation."""
        name, form = column.name, self._form(column.name)
        if form is ReadAs.NOTHING or column.dtype.is_nested():
            return column
        literal = name in cells.literal
        is_open = isinstance(form, ReadAs | Notation)
        if column.dtype != pl.String and ((literal and is_open) or column.dtype.is_temporal()):
            return column
        # Where the file says that these are strings, only the user's own words are blanks.
        as_written = form is ReadAs.TEXT or (
            literal and form not in (ReadAs.NUMBERS, ReadAs.DATES, NUMBER, DATE)
        )
        text = column if column.dtype == pl.String else as_text(column)
        blanks = list(self._options.blanks)
        if not as_written:
            text, blanks = text.str.strip_chars(), ["", *blanks, *notations.SPREADSHEET_ERRORS]
        text = text.set(text.is_in(blanks).fill_null(False), None) if blanks else text
        if not isinstance(form, ReadAs | Notation):
            return self._as_known(as_text(text), form, cells)
        if as_written:
            if form is not ReadAs.TEXT and text.count():
                self._become_words(name, form)
            return as_text(text)

        is_blank_word = notations.is_blank_word(text)
        values = text.set(is_blank_word, None)
        if form is not ReadAs.WORDS:
            form = self._settle(as_text(values).drop_nulls(), form)
        if form is ReadAs.WORDS:
            self._lookalike_blanks[name].update(text.filter(is_blank_word).unique())
            if self._spec.named.get(name, self._spec.others) is ReadAs.ANYTHING:
                self._type_counts[name].add(as_text(values), cells, repeats)
            return as_text(text).str.normalize("NFC")
        self._blanked[name].update(text.filter(is_blank_word).unique())
        if isinstance(form, Notation):
            return values, form
        if values.null_count() == len(values):
            return values.cast(pl.Float64)
        numbers = as_text(values).cast(pl.Float64)
        return numbers if (numbers % 1 != 0).any() else numbers.cast(pl.Int64)

    def _settle(self, filled: pl.Series, form: Form) -> Form:
        """The column's form, now that these cells have been seen too."""
        name = filled.name
        if not len(filled) or form in (NUMBER, DATE):
            return form
        if form is BOOLEAN:
            asked = self._spec.named.get(name) is ReadAs.NUMBERS
            return (
                form if asked or BOOLEAN.readable(filled).all() else self._become_words(name, form)
            )
        if form is ReadAs.CODES:
            seen = name in self._spellings
            if filled.str.contains(notations.PLAIN_NUMBER).all():
                self._spellings[name] = {}
                return form
            notation = BOOLEAN if not seen and BOOLEAN.readable(filled).all() else None
        elif form is ReadAs.NUMBERS:
            notation = BOOLEAN if BOOLEAN.readable(filled).all() else NUMBER
        elif form is ReadAs.DATES:
            notation = DATE
        else:
            notation = infer_notation(filled)
        if notation is None:
            return self._become_words(name, form)
        self._forms[name] = notation
        return notation

    def _become_words(self, name: str, was: Form) -> Form:
        self._forms[name] = ReadAs.WORDS
        misread = self._blanked.pop(name, None) or was is BOOLEAN or name in self._spellings
        self._spellings.pop(name, None)
        if misread:
            raise Reread
        return ReadAs.WORDS

    def _as_known(self, text: pl.Series, levels: Collection[Level], cells: Cells) -> pl.Series:
        """Each cell as the level that it meant in training, or as a new one of the same type."""
        name = text.name
        if name not in self._spellings:
            words = [level for level in levels if isinstance(level, str)]
            tidied: dict[str, Level] = {tidy(word): word for word in words}
            self._spellings[name] = tidied | {word: word for word in words}
        spellings = self._spellings[name]
        meanings = {
            cell: spellings.get(cell, spellings[tidy(cell)])
            if tidy(cell) in spellings
            else _meaning(tidy(cell), levels, len(spellings) > 0)
            for cell in text.drop_nulls().unique(maintain_order=True)
        }
        if not self._spec.learning and len(self._unseen[name]) < _MOST_EXAMPLES:
            self._unseen[name] |= {
                m: None for m in meanings.values() if m is not None and m not in levels
            }
        if name == self._spec.target and not spellings:
            for cell in (cell for cell, meaning in meanings.items() if isinstance(meaning, str)):
                raise DataError(
                    f"{cells.place((text == cell).arg_true()[0], name)}: {cell!r} is a word, but "
                    f"the model's labels are {listing(levels)}. Correct or empty the cell."
                )
        filled = [meaning for meaning in meanings.values() if meaning is not None]
        types = set(map(type, filled))
        if len(types) > 1 and types != {int, float}:
            return pl.Series(name, [meanings.get(cell) for cell in text], pl.Object)
        if not filled:
            return text.clear(len(text))
        return text.replace_strict(
            list(meanings), pl.Series(list(meanings.values()), strict=False), default=None
        )

    def _point_out_zeros(self, text: pl.Series) -> None:
        if any(map(_PADDED.fullmatch, filter(None, text.head(_FIRST_ROWS).to_list()))):
            self._note(
                f"Column {text.name!r} was read as numbers, though some start with 0. If they are "
                f"codes, fit with {kind_hint(text.name, 'category')}."
            )

    def report(self) -> None:
        """Accounts for the cells that were taken as blanks, and for those that look like blanks."""
        for name, type_counts in self._type_counts.items():
            type_counts.report(name, self._note)
        if names := [name for name, words in self._blanked.items() if words]:
            words = sorted(set().union(*self._blanked.values()))
            self._note(f"Read {listing(words)} as blank in {_columns(names)}.")
        if names := [name for name, words in self._lookalike_blanks.items() if words]:
            words = sorted(set().union(*self._lookalike_blanks.values()))
            self._note(
                f"Kept {listing(words)} as a value in {_columns(names)}. If it means a "
                f"blank, use {hint('blanks', words[0])}."
            )
        for name, levels in self._unseen.items():
            if levels:
                self._note(f"The model has not seen {listing(levels)} in the column {name!r}.")


def _columns(names: list[str]) -> str:
    return f"the column{'s' * (len(names) > 1)} {listing(names)}"


def _meaning(cell: str, levels: Collection[Level], has_words: bool) -> Level | None:
    """A cell that is none of the model's words."""
    if has_words and isinstance(next(iter(levels)), str):  # numbers would come first
        return cell
    if cell.lower() in notations.BLANK_WORDS:
        return None
    if cell.lower() in notations.BOOLEANS:
        return notations.BOOLEANS[cell.lower()]
    with suppress(ValueError):
        return int(cell)
    with suppress(ValueError):
        return as_level(float(cell.replace(",", ".")))
    return cell


def _refuse_infinity(values: pl.Series, cells: Cells) -> None:
    if values.dtype == pl.Float64 and len(rows := values.is_infinite().arg_true()):
        place = cells.place(rows[0], values.name)
        raise DataError(f"{place}: the number is infinite. Correct or empty the cell.")
