"""Loops that cut UTF-8 text into words and give each a 64-bit key.

Keys are stored in model files, so the way they are made must never change.
"""

import numpy as np

from posteriori.arrays import Array, Bools, Ints
from posteriori.kernels.compiler import exact_inner, exact_kernel, unsigned

# A letter joins its neighbours, a symbol stands alone, and so does a letter of a script written
# without spaces. A mark joins whatever precedes it.
SPACE, LETTER, SYMBOL, UNSPACED, MARK = range(5)


@exact_inner
def _mix(key: np.uint64) -> np.uint64:
    key = (key ^ (key >> np.uint64(33))) * np.uint64(0xFF51AFD7ED558CCD)
    key = (key ^ (key >> np.uint64(33))) * np.uint64(0xC4CEB9FE1A85EC53)
    return key ^ (key >> np.uint64(33))


@exact_kernel()
def find_words(
    text: Array, edges: Ints, classes: Array, spans: Ints, unspaced: Bools, indptr: Ints
) -> None:
    """The start and end of each word of the documents between `edges`. The text is valid UTF-8."""
    n = 0
    for document in range(len(edges) - 1):
        i, previous = edges[document], SPACE
        while i < edges[document + 1]:
            point, end = np.int64(text[unsigned(i)]), i + 1
            if point >= 0xC0:
                end = i + (2 if point < 0xE0 else 3 if point < 0xF0 else 4)
                point &= 0x7F >> (end - i)
                for j in range(i + 1, end):
                    point = (point << 6) | (text[j] & 0x3F)
            role = classes[unsigned(point)]
            if role == SPACE:
                previous = SPACE
            elif (role == LETTER and previous == LETTER) or (role == MARK and previous != SPACE):
                spans[unsigned(n - 1), 1] = end
            else:
                spans[n, 0], spans[n, 1], unspaced[n] = i, end, role == UNSPACED
                n, previous = n + 1, role
            i = end
        indptr[document + 1] = n


@exact_kernel()
def hash_words(text: Array, spans: Ints, keys: Array) -> None:
    """FNV-1a, with its bits then mixed."""
    for w in range(len(keys)):
        key = np.uint64(0xCBF29CE484222325)
        for i in range(np.uint64(spans[w, 0]), np.uint64(spans[w, 1])):
            key = (key ^ np.uint64(text[i])) * np.uint64(0x100000001B3)
        keys[w] = _mix(key)


@exact_kernel()
def join_words(
    keys: Array,
    unspaced: Bools,
    indptr: Ints,
    longest: int,
    out: Array,
    runs: Ints,
    out_indptr: Ints,
) -> None:
    """The keys of all runs of up to `longest` words, and of each pair of unspaced letters.

    `runs` gets the first word of each, and the one after its last.
    """
    n = 0
    for document in range(len(indptr) - 1):
        stop = indptr[document + 1]
        for first in range(indptr[document], stop):
            is_pair = unspaced[first] and first + 1 < stop and unspaced[first + 1]
            key = keys[first]
            for end in range(first + 1, min(first + max(longest, 1 + is_pair), stop) + 1):
                if end > first + 1:
                    key = _mix(key * np.uint64(0x9E3779B97F4A7C15) + keys[end - 1])
                out[n], runs[n, 0], runs[n, 1] = key, first, end
                n += 1
        out_indptr[document + 1] = n


@exact_inner
def _slot(key: np.uint64, slots: Ints, known: Array) -> np.uint64:
    """Where the key is in a hash table of positions in `known`, or where it would go."""
    mask = np.uint64(len(slots) - 1)
    slot = _mix(key) & mask
    while slots[slot] >= 0 and known[unsigned(slots[slot])] != key:
        slot = (slot + np.uint64(1)) & mask
    return slot


@exact_kernel()
def number_keys(keys: Array, slots: Ints, known: Array, firsts: Ints, numbers: Ints) -> int:
    """Numbers the distinct keys as they first appear, and returns their count.

    `slots` is all -1, and its length is a power of two that exceeds that of `keys`.
    """
    n_distinct = 0
    for i in range(len(keys)):
        slot = _slot(keys[i], slots, known)
        if slots[slot] < 0:
            slots[slot], known[n_distinct], firsts[n_distinct] = n_distinct, keys[i], i
            n_distinct += 1
        numbers[i] = slots[slot]
    return n_distinct


@exact_kernel()
def look_up_keys(keys: Array, slots: Ints, known: Array, numbers: Ints) -> None:
    """Each key's number in a table that `number_keys` has filled, or -1."""
    for i in range(len(keys)):
        numbers[i] = slots[_slot(keys[i], slots, known)]


@exact_kernel()
def spell(text: Array, spans: Ints, runs: Ints, most_bytes: int, out: Array, edges: Ints) -> None:
    """Writes out each run of spans, with spaces between them and cut to `most_bytes`."""
    o = 0
    for r in range(len(runs)):
        limit = o + most_bytes
        for w in range(runs[r, 0], runs[r, 1]):
            if w > runs[r, 0] and o < limit:
                out[o], o = 32, o + 1
            for i in range(spans[w, 0], min(spans[w, 1], spans[w, 0] + limit - o)):
                out[o], o = text[i], o + 1
        edges[r + 1] = o
