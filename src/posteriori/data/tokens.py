"""The one tokeniser: from documents to the keys of their words."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from posteriori.arrays import Array, Bools, Ints
from posteriori.data.blocks import Sparse
from posteriori.data.values import as_level, is_blank, is_list
from posteriori.errors import DataError, notify, shorten
from posteriori.kernels import words
from posteriori.registry import stored

STRINGS, LISTS = 1, 2  # the forms of documents, as bits
LONGEST_DOCUMENT = 2**27  # characters
LONGEST_SPELLING = 64  # bytes; the key still stands for the whole word

# Thai and Lao, Myanmar, Khmer, Tai, kana, Bopomofo, Han, Yi, Balinese and Javanese.
UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u1950-\u19df\u1a20-\u1aaf\u3005-\u3007\u3040-\u312f"
    "\u31f0-\u31ff\u3400-\u9fff\ua000-\ua48f"
    "\u1b00-\u1b7f\ua980-\ua9df\uf900-\ufaff\U00020000-\U0003ffff]"
)
# Soft hyphens, joiners, direction marks and variation selectors, which hide inside words.
_INVISIBLE = re.compile(
    "[\xad\u034f\u061c\u115f\u1160\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\u3164"
    "\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e01ef]"
)
# Normalising a run of marks takes quadratic time. No language has 30 in a row, so a space ends it.
_MANY_MARKS = re.compile(r"[^\0-\x7f\w\s]{30}")
_UNCLASSIFIED = 255


def _classify(character: str) -> int:
    category = unicodedata.category(character)
    if category[0] == "M":
        return words.MARK
    if category[0] in "LN" or character == "_":
        return words.UNSPACED if category != "Nd" and UNSPACED.match(character) else words.LETTER
    # A character that this Python does not know yet is most likely a new emoji.
    return words.SYMBOL if category[0] in "PS" or category == "Cn" else words.SPACE


# By code point. Classifying them all would take longer than most fits, so it is filled as needed.
_CLASSES = np.full(0x110000, _UNCLASSIFIED, np.uint8)
_CLASSES[:128] = [_classify(chr(point)) for point in range(128)]


def _fold(document: str) -> str:
    document = document.replace("\uff9e", "\u3099").replace("\uff9f", "\u309a")  # marks in disguise
    plain = unicodedata.normalize("NFKC", _MANY_MARKS.sub(r"\g<0> ", _INVISIBLE.sub("", document)))
    folded = plain.casefold().replace("i\N{COMBINING DOT ABOVE}", "i")  # from the Turkish capital
    return unicodedata.normalize("NFC", folded).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


@stored("spellings")
@dataclass(frozen=True)
class Spellings:
    """Strings, end to end."""

    text: Array
    edges: Ints

    @classmethod
    def of(cls, text: Array, spans: Ints, runs: Ints) -> "Spellings":
        out = np.empty(LONGEST_SPELLING * len(runs), np.uint8)
        edges = np.zeros(len(runs) + 1, np.int64)
        words.spell(text, spans, runs, LONGEST_SPELLING, out, edges)
        return cls(out[: edges[-1]].copy(), edges)

    def take(self, positions: Ints) -> "Spellings":
        spans = np.stack([self.edges[positions], self.edges[positions + 1]], axis=1)
        return Spellings.of(self.text, spans, np.arange(len(positions))[:, None] + np.array([0, 1]))

    def __add__(self, other: "Spellings") -> "Spellings":
        edges = np.concatenate([self.edges, other.edges[1:] + len(self.text)])
        return Spellings(np.concatenate([self.text, other.text]), edges)

    def tolist(self) -> list[str]:
        text = self.text.tobytes()
        return [
            text[start:end].decode(errors="ignore") for start, end in pairwise(self.edges.tolist())
        ]


@dataclass(frozen=True)
class Index:
    """Gives each of some distinct keys its position."""

    slots: Ints
    keys: Array

    @classmethod
    def build(cls, keys: Array) -> tuple["Index", Ints, Ints]:
        """Also returns where each distinct key first appears, and the position of every key."""
        slots = np.full(2 << len(keys).bit_length(), -1, np.int32)
        known = np.empty_like(keys)
        firsts = np.empty(len(keys), np.int64)
        numbers = np.empty(len(keys), np.int32)
        n_distinct = words.number_keys(keys, slots, known, firsts, numbers)
        return cls(slots, known[:n_distinct]), firsts[:n_distinct], numbers

    def find(self, keys: Array) -> Ints:
        """The position of each key, or -1."""
        numbers = np.empty(len(keys), np.int32)
        words.look_up_keys(keys, self.slots, self.keys, numbers)
        return numbers

    def counts(self, tokens: "Tokens") -> Sparse:
        """Documents x keys. Other words are left out."""
        numbers = self.find(tokens.keys)
        return Sparse(tokens.indptr, np.maximum(numbers, 0), (numbers >= 0).astype(float))


@dataclass(frozen=True)
class Tokens:
    """The words and runs of words of some documents."""

    indptr: Ints
    keys: Array
    filled: Bools  # an empty document is not a blank one
    form: int  # STRINGS or LISTS; 0 if there are no words
    _text: Array
    _spans: Ints
    _runs: Ints

    def spell(self, positions: Ints) -> Spellings:
        return Spellings.of(self._text, self._spans, self._runs[positions].astype(np.int64))


@dataclass(frozen=True)
class Tokeniser:
    ngrams: int
    presence: bool  # whether a word counts once in a document, however often it occurs
    buckets: int | None

    def __call__(self, documents: Sequence[Any]) -> Tokens:
        """A document is a string, a list of the user's own tokens, or a blank."""
        filled, are_lists = np.ones(len(documents), bool), False
        if not set(map(type, documents)) <= {str}:
            are_lists = any(map(is_list, documents))
            filled[:] = [is_list(document) or not is_blank(document) for document in documents]
            documents = [
                (document if are_lists else _as_text(document))
                if is_filled
                else []
                if are_lists
                else ""
                for document, is_filled in zip(documents, filled, strict=True)
            ]
        text, spans, unspaced, indptr = _cut_lists(documents) if are_lists else _cut_text(documents)

        keys = np.empty(len(spans), np.uint64)
        words.hash_words(text, spans, keys)
        most_keys = len(keys) * max(self.ngrams, 1 + bool(unspaced.any()))
        joined = np.empty(most_keys, np.uint64)
        runs = np.empty((most_keys, 2), np.int32)
        ends = np.zeros_like(indptr)
        words.join_words(keys, unspaced, indptr, self.ngrams, joined, runs, ends)
        joined = joined[: ends[-1]]
        if self.buckets:
            joined %= np.uint64(self.buckets)
        return Tokens(
            ends,
            joined,
            filled,
            (LISTS if are_lists else STRINGS) * bool(len(joined)),
            text,
            spans,
            runs,
        )


def compare_forms(learned: int, given: int) -> None:
    if learned and given & ~learned:
        notify(
            "The model learned from one form of document and is given another. Strings are folded "
            "and cut by its tokeniser, and lists of tokens are not, so their words may not match."
        )


def _as_text(document: Any) -> str:
    if isinstance(document, bytes):
        raise DataError("A document is bytes. Decode it first.")
    return str(as_level(document))


def _fold_utf8(text: bytes) -> bytes:
    """Folds each stretch that is not ASCII, with the character before it, which a mark may join."""
    is_foreign = np.frombuffer(text + b"\0", np.uint8) > 127
    is_foreign[:-1] |= is_foreign[1:].copy()
    cuts = np.flatnonzero(np.diff(is_foreign, prepend=False)).tolist()
    pieces = [text[start:stop] for start, stop in pairwise([0, *cuts, len(text)])]
    folded = {piece: _fold(piece.decode()) for piece in set(pieces[1::2])}
    points = np.frombuffer("".join(folded.values()).encode("utf-32-le"), np.uint32)
    for point in np.unique(points[_CLASSES[points] == _UNCLASSIFIED]).tolist():
        _CLASSES[point] = _classify(chr(point))
    pieces[1::2] = [folded[piece].encode() for piece in pieces[1::2]]
    return b"".join(pieces)


def _cut_text(documents: Sequence[str]) -> tuple[Array, Ints, Bools, Ints]:
    """The documents are joined, each ending in a null character, which counts as a space."""
    if max(map(len, documents), default=0) > LONGEST_DOCUMENT:
        raise DataError(
            f"A document has over {LONGEST_DOCUMENT:,} characters, which is the limit. Shorten it."
        )
    joined = "\0".join([*documents, ""]).encode(errors="replace")
    text = np.frombuffer((joined if joined.isascii() else _fold_utf8(joined)).lower(), np.uint8)
    edges = np.concatenate([[0], np.flatnonzero(text == 0) + 1])
    if len(edges) > len(documents) + 1:
        return _cut_text([document.replace("\0", " ") for document in documents])
    spans, unspaced = np.empty((len(text), 2), np.int64), np.empty(len(text), bool)
    indptr = np.zeros_like(edges)
    words.find_words(text, edges, _CLASSES, spans, unspaced, indptr)
    return text, spans[: indptr[-1]], unspaced[: indptr[-1]], indptr


def _cut_lists(documents: Sequence[Any]) -> tuple[Array, Ints, Bools, Ints]:
    for document in documents:
        if not is_list(document) or not all(isinstance(token, str) for token in document):
            raise DataError(
                f"Some documents are lists of tokens, but {shorten(document)} is not a list of "
                "strings. Give all documents in one form."
            )
    tokens = [token.encode(errors="replace") for document in documents for token in document]
    edges = np.cumsum([0, *map(len, tokens)], dtype=np.int64)
    indptr = np.cumsum([0, *map(len, documents)], dtype=np.int64)
    spans = np.stack([edges[:-1], edges[1:]], axis=1)
    return np.frombuffer(b"".join(tokens), np.uint8), spans, np.zeros(len(spans), bool), indptr
