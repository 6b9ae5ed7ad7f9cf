"""The loop that splits delimited text into cells.

No fast CSV parser tells on which line a row starts, how many cells it really had, or whether a cell
was quoted, and most fail on an inch sign. This loop settles those things and rewrites the text
without quotes, which polars then parses.
"""

import numpy as np

from posteriori.arrays import Array, Ints
from posteriori.kernels.compiler import exact_inner, exact_kernel, unsigned

CELL, ROW, QUOTED = 0x1F, 0x1E, 0x02  # start a cell, end a row, and mark a cell that had quotes
LINE, CELLS, FILLED = range(3)

_TAB, _LF, _CR, _SPACE, _QUOTE = 9, 10, 13, 32, 34


@exact_inner
def _skip_spaces(text: Array, i: int, separator: int) -> int:
    while i < len(text) and text[i] != separator and (text[i] == _SPACE or text[i] == _TAB):
        i += 1
    return i


@exact_inner
def _copy_quoted(text: Array, i: int, out: Array, o: int) -> tuple[int, int, int]:
    """Copies up to the closing quote. Returns the places after it, and the line breaks inside."""
    breaks = 0
    while i + 1 < len(text):
        byte = text[i]
        if byte == _QUOTE and text[i + 1] != _QUOTE:
            return i + 1, o, breaks
        if byte == _QUOTE or (byte == _CR and text[i + 1] == _LF):
            i += 1
        if byte == _CR or byte == _LF:
            byte, breaks = _LF, breaks + 1
        out[o] = byte if 0 < byte < ROW or byte > CELL else _SPACE
        i, o = i + 1, o + 1
    return len(text), o, breaks


@exact_inner
def _copy_bare(text: Array, i: int, separator: int, out: Array, o: int) -> tuple[int, int]:
    """Copies up to the end of the cell. Returns the places after it."""
    while i < len(text):
        byte = text[unsigned(i)]
        if byte == separator:
            break
        if byte < _SPACE:
            if byte == _LF or byte == _CR:
                break
            byte = byte if 0 < byte < ROW else _SPACE
        out[unsigned(o)] = byte
        i, o = i + 1, o + 1
    return i, o


@exact_inner
def _last_separator(text: Array, i: int, separator: int) -> int:
    """The last of the separators that start here, or the line's end if that follows them."""
    while i + 1 < len(text) and text[i] == separator:
        after = text[i + 1]
        if after != separator and after != _LF and after != _CR:
            break
        i += 1
    return i


@exact_kernel()
def split_rows(
    text: Array,
    line: int,
    separator: int,
    is_repeated: bool,
    mark_quotes: bool,
    drop_na: bool,
    keep_empty: bool,
    out: Array,
    rows: Ints,
) -> tuple[int, int, int, int]:
    """Rewrites the whole rows at the start of the text, or as many as `rows` has room for.

    `out` must be twice as long as the text, plus 2. For each row, `rows` gets its line,
    its number of cells, and the number up to its last filled one. `drop_na` empties a bare NA.
    An empty line is a row only with `keep_empty`. With `is_repeated`, separators in a row count as
    one, and those at either end of a line as none.
    Returns the bytes read, the bytes written, the number of rows, and the next line.
    """
    read, written, n_rows = 0, 0, 0
    while n_rows < rows.shape[0]:
        i, o, n_cells, filled, breaks, quoted = read, written, 0, 0, 0, False
        while is_repeated and i < len(text) and text[i] == separator:
            i += 1
        while True:
            out[o], out[o + 1] = CELL, QUOTED
            start = o + 1
            i = _skip_spaces(text, i, separator)
            quoted = i < len(text) and text[i] == _QUOTE
            if quoted:
                end, o, inner_breaks = _copy_quoted(text, i + 1, out, start + mark_quotes)
                end = _skip_spaces(text, end, separator)
                if end == len(text):
                    return read, written, n_rows, line
                # A quote that does not enclose the whole cell is part of its text.
                quoted = text[end] == separator or text[end] == _LF or text[end] == _CR
                if quoted:
                    i, breaks, start = end, breaks + inner_breaks, start + mark_quotes
            if not quoted:
                i, o = _copy_bare(text, i, separator, out, start)
            while o > start and (out[o - 1] == _SPACE or out[o - 1] == _TAB):
                o -= 1
            if is_repeated:
                i = _last_separator(text, i, separator)
            if i == len(text) or (text[i] == _CR and i + 1 == len(text)):
                return read, written, n_rows, line
            n_cells += 1
            filled = n_cells if o > start else filled
            if drop_na and not quoted and o == start + 2 and out[start] == 78 and out[o - 1] == 65:
                o = start
            i += 1
            if text[i - 1] != separator:
                break
        read = i + 1 if text[i - 1] == _CR and text[i] == _LF else i
        if n_cells > 1 or filled or keep_empty:
            rows[n_rows, LINE], rows[n_rows, CELLS], rows[n_rows, FILLED] = line, n_cells, filled
            out[o] = ROW
            written, n_rows = o + 1, n_rows + 1
        line += 1 + breaks
    return read, written, n_rows, line


def _count_bare_in_numpy(text: Array, separator: np.uint8) -> tuple[int, int, int]:
    byte, after = text[:-1], text[1:]
    ends, next_ends = (byte == separator) | (byte == _LF), (after == separator) | (after < _SPACE)
    control = (byte < _SPACE) & ~ends & ~((byte == _CR) & (after == _LF))
    padded = (ends & (after == _SPACE)) | ((byte == _SPACE) & next_ends)
    others = np.sum(control | padded | (byte == _QUOTE)) + (text[0] == _SPACE) + (text[-1] != _LF)
    return int(np.sum(byte == separator)), int(np.sum(byte == _LF)) + 1, int(others)


@exact_kernel(_count_bare_in_numpy, work=lambda text, _: len(text) // 8)
def count_bare(text: Array, separator: np.uint8) -> tuple[int, int, int]:
    """The separators, the line feeds, and the bytes that `split_rows` would do something about.

    Those are quotes, control characters, a lone carriage return, and a space at a cell's edge. The
    first byte is taken to follow a line feed. The loop is vector code, and very cheap.
    """
    separators, feeds, others = 0, 0, 0
    for start in range(0, len(text) - 1, 128):
        a, b, c = np.uint8(0), np.uint8(0), np.uint8(0)  # the same three; bytes fill wider vectors
        for i in range(np.uint64(start), np.uint64(min(start + 128, len(text) - 1))):
            byte, after = text[i], text[i + np.uint64(1)]
            ends = (byte == separator) | (byte == _LF)
            next_ends = (after == separator) | (after < _SPACE)
            control = (byte < _SPACE) & ~ends & ~((byte == _CR) & (after == _LF))
            padded = (ends & (after == _SPACE)) | ((byte == _SPACE) & next_ends)
            a = np.uint8(a + (byte == separator))
            b = np.uint8(b + (byte == _LF))
            c = np.uint8(c + (control | padded | (byte == _QUOTE)))
        separators, feeds, others = separators + int(a), feeds + int(b), others + int(c)
    return separators, feeds + 1, others + int(text[0] == _SPACE) + int(text[-1] != _LF)
