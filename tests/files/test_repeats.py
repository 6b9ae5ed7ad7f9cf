"""A file is read once, however many paths lead to it."""

import os
from pathlib import Path

import pytest

import posteriori as po

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs links")


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "a.csv", "copy.csv":
        Path(name).write_text("x\n1\n2\n")
    Path("soft").symlink_to("a.csv")
    Path("hard").hardlink_to("a.csv")
    for name in "ham/1.txt", "ham/old/2.txt", "spam/3.txt":
        Path("mail", name).parent.mkdir(parents=True, exist_ok=True)
        Path("mail", name).write_text(f"text {Path(name).stem}")


@pytest.mark.parametrize("again", ["a.csv", "./a.csv", "mail/../a.csv", "a*.csv", "soft", "hard"])
def test_a_table_by_another_name(again):
    with pytest.warns(po.DataWarning, match="once"):
        data = po.scan(["a.csv", again])
    assert data.collect()["x"].to_list() == [1, 2]


def test_a_copy_is_another_file():
    assert po.scan(["a.csv", "copy.csv"]).collect()["x"].to_list() == [1, 2, 1, 2]


@pytest.mark.parametrize(
    "paths",
    [
        ["mail", "mail/"],
        ["mail", "mail/ham"],
        ["mail/ham/1.txt", "mail"],
        ["mail", "mail/ham/old"],
        ["mail", "mail/**/*.txt"],
    ],
    ids=" ".join,
)
def test_folders_that_overlap(paths):
    model = po.MultinomialNB().fit(po.scan("mail"), "label")
    with pytest.warns(po.DataWarning, match="once"):
        model.partial_fit(po.scan(paths), "label")
    assert model.class_count_.tolist() == [4, 2]


def test_links_within_a_folder():
    Path("mail/ham/same.txt").symlink_to("1.txt")
    Path("mail/ham/older").symlink_to("old")
    with pytest.warns(po.DataWarning, match="once"):
        assert po.scan("mail").collect()["text"].to_list() == ["text 1", "text 2", "text 3"]
