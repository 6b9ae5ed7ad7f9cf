"""An mbox or a Maildir gives a decoded document for each message."""

import gzip
import mailbox
from email.message import EmailMessage

import pytest

import posteriori as po

TEXTS = {"ham": "lunch at the café tomorrow", "spam": "win a free prize now"}


def message(label):
    mail = EmailMessage()
    mail["Subject"] = "hello"
    mail.set_content(TEXTS[label], cte="base64")
    return mail


def fill(box, label):
    for _ in range(3):
        box.add(message(label))
    box.close()


def documents(paths):
    return [(text.split(), label) for text, label in po.scan(paths).collect().rows()]


EXPECTED = [(["hello", *text.split()], label) for label, text in TEXTS.items() for _ in range(3)]


def test_an_mbox_for_each_class(tmp_path):
    (folder := tmp_path / "mail").mkdir()
    for label in TEXTS:
        fill(mailbox.mbox(folder / f"{label}.mbox"), label)
    assert documents(folder) == documents(folder / "*.mbox") == EXPECTED
    model = po.MultinomialNB().fit(po.scan(folder / "*.mbox"), "label")
    (tmp_path / "inbox.gz").write_bytes(gzip.compress((folder / "spam.mbox").read_bytes()))
    model.predict_file(tmp_path / "inbox.gz", tmp_path / "out.csv", keep=["file"])
    rows = po.scan(tmp_path / "out.csv").collect()["file", "prediction"].rows()
    assert rows == [(f"inbox.gz#{i}", "spam") for i in (1, 2, 3)]
    assert model.partial_fit(po.scan(folder / "ham.mbox"), "label").class_count_.tolist() == [6, 3]
    with pytest.raises(po.DataError, match="none of the model's classes"):
        model.partial_fit(po.scan(tmp_path / "inbox.gz"), "label")


@pytest.mark.parametrize("form", ["mbox", "Maildir", "bare files"])
def test_a_folder_for_each_class(tmp_path, form):
    for label in TEXTS:
        if form == "Maildir":
            fill(mailbox.Maildir(tmp_path / label), label)
            (tmp_path / label / "tmp" / "1").write_text("half delivered")
            (tmp_path / label / "dovecot-uidlist").write_text("3 V1")
            continue
        (tmp_path / label).mkdir()
        if form == "mbox":
            fill(mailbox.mbox(tmp_path / label / "2024.mbox"), label)
        for i in range(3 * (form == "bare files")):
            (tmp_path / label / str(i)).write_bytes(message(label).as_bytes(unixfrom=i == 0))
    assert documents(tmp_path) == documents([tmp_path / label for label in TEXTS]) == EXPECTED
    if form != "bare files":
        pattern = "*/*.mbox" if form == "mbox" else "*/new"
        assert documents(sorted(tmp_path.glob(pattern))) == EXPECTED


def test_the_subfolders_of_a_maildir(tmp_path):
    box = mailbox.Maildir(tmp_path / "ham")
    fill(box.add_folder("spam"), "spam")
    fill(box, "ham")
    assert sorted(documents(tmp_path / "ham")) == EXPECTED


def test_from_within_a_text_starts_no_message(write):
    path = write("From a@b Mon Jan  1 10:00:00 2024\nSubject: hi\n\nDear all\n\nFrom now on\n")
    assert [words for words, _ in documents(path)] == [["hi", "Dear", "all", "From", "now", "on"]]


def test_a_note_is_no_mail(write, tmp_path):
    for name in "new", "old":  # not the folders of a Maildir
        (tmp_path / name).mkdir()
        write("Subject: lunch\nPlace: here\n\nCome", f"{name}/1")
    words = ["Subject:", "lunch", "Place:", "here", "Come"]
    assert documents(tmp_path) == [(words, "new"), (words, "old")]
