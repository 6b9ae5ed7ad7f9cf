import re

import numpy as np
import pytest
from hypothesis import given, strategies as st

import posteriori as po
from posteriori.data.tokens import Tokeniser


def words(document, ngrams=1):
    tokens = Tokeniser(ngrams, False, None)([document])
    return tokens.spell(np.arange(len(tokens.keys))).tolist()


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ("WIN £1,000 now!!", "win £ 1 , 000 now ! !"),
        (
            "Straße STRASSE \N{FULLWIDTH LATIN CAPITAL LETTER A}\N{LATIN SMALL LIGATURE FI}",
            "strasse strasse afi",
        ),
        ("cafe\u0301 CAFÉ", "café café"),
        ("it\N{RIGHT SINGLE QUOTATION MARK}s", "it ' s"),
        ("vi\xadag\u200dra\0x\ty", "viagra x y"),
        ("fr\u200bee \u0130STANBUL", "free istanbul"),
        ("ok👍❤\ufe0f", "ok 👍 ❤"),
        ("ЖИЗНЬ مرحبا हिन्दी 안녕 하세요", "жизнь مرحبا हिन्दी 안녕 하세요"),
        ("\ud800", "?"),
        ("", ""),
    ],
)
def test_words_of_spaced_scripts(document, expected):
    assert words(document) == expected.split()


def test_unspaced_scripts_give_letters_and_their_pairs():
    assert words("中奖了abc") == ["中", "中 奖", "奖", "奖 了", "了", "abc"]
    assert words("ดีมา") == ["ดี", "ดี ม", "ม", "ม า", "า"]


def test_runs_of_words_and_given_tokens():
    assert words("a b c", ngrams=2) == ["a", "a b", "b", "b c", "c"]
    assert words(["New York", "!"], ngrams=2) == ["New York", "New York !", "!"]


@given(st.text(st.characters(max_codepoint=127), max_size=40))
def test_ascii_against_a_regular_expression(document):
    assert words(document) == re.findall(r"\w+|[!-~]", document.lower())


def test_keys_never_change():
    """They are in model files. The expected one is FNV-1a and MurmurHash3's finish, written out."""
    key = 0xCBF29CE484222325
    for byte in "é1".encode():
        key = (key ^ byte) * 0x100000001B3 % 2**64
    for factor in (0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53):
        key = (key ^ key >> 33) * factor % 2**64
    assert Tokeniser(1, True, None)(["É1"]).keys.tolist() == [key ^ key >> 33]
    assert Tokeniser(1, True, 1000)(["É1"]).keys.tolist() == [(key ^ key >> 33) % 1000]


def test_a_run_of_marks_is_cut_before_it_is_normalised():
    assert len(words("a" + "\u0301" * 3000 + "\u0323" * 3000)) == 200


def test_huge_documents_and_words(monkeypatch, tmp_path):
    long = "x" * 1_000_000
    model = po.MultinomialNB().fit([f"{long}a", f"{long}b", "lunch today " * 400_000], [0, 1, 2])
    assert model.predict([f"{long}b", "lunch " * 10**6]).tolist() == [1, 2]
    model.save(tmp_path / "m")
    assert (tmp_path / "m").stat().st_size < 10_000
    monkeypatch.setattr("posteriori.data.tokens.LONGEST_DOCUMENT", 1000)
    with pytest.raises(po.DataError, match="over 1,000 characters"):
        model.predict([long])
