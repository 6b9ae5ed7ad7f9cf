"""A spam filter, as its messages really come."""

from pathlib import Path

import pytest

import posteriori as po

SPAM, HAM = "win a free prize now", "lunch at the café tomorrow"


def choices(result):
    return [line.partition(",")[0] for line in result.out.splitlines()[1:]]


@pytest.fixture
def model(run):
    Path("messages").write_text(f"spam\t{SPAM}\nham\t{HAM}\n" * 3, "utf-8")
    options = "--header", 0, "--target", "column 1", "--kind", "column 2=text"
    run("fit", "messages", *options, "--model", "multinomial", "-o", "m")
    return "m"


def test_a_message_from_a_pipe(run, model):
    result = run("predict", model, "-", stdin=b"WIN a prize, now\n")
    assert (choices(result), result.err) == (["spam"], "")


def test_a_table_from_a_pipe_is_still_a_table(run, model):
    table = b"An export,,\nid,day,column 2\n1,Mon,free prize\n2,Tue,lunch tomorrow\n"
    assert choices(run("predict", model, "-", stdin=table)) == ["spam", "ham"]


def test_a_message_on_each_line(run, model):
    Path("lines.txt").write_text("free prize\nlunch tomorrow\n")
    whole = run("predict", model, "lines.txt")
    assert len(choices(whole)) == 1
    assert "as one document. If each line is one, use --header 0" in whole.err
    assert choices(run("predict", model, "lines.txt", "--header", 0)) == ["spam", "ham"]


def test_one_message_is_learned_under_the_name_of_its_folder(run, model):
    Path("spam").mkdir()
    for path in "spam/1.txt", "1.txt":
        Path(path).write_text("bitcoin")
    run("update", model, "spam/1.txt")
    assert po.load(model).class_count_.tolist() == [3, 4]
    assert "none of the model's classes" in run("update", model, "1.txt", "--force", status=1).err


@pytest.mark.parametrize(
    "mail",
    [
        b"Subject: lunch\nContent-Transfer-Encoding: base64\n\nY2Fmw6k=",
        b"Subject: =?utf-8?q?lunch?=\nContent-Type: text/plain; charset=iso-8859-1\n"
        b"Content-Transfer-Encoding: quoted-printable\n\nca=\nf=E9",
        b"Subject: lunch\nContent-Type: text/plain; charset=no-such\n\ncaf\xe9",
        b"Subject: lunch\nContent-Type: text/plain; charset=idna\n\ncaf\xe9",
        b"Subject: lunch\nContent-Type: multipart/mixed\n\ncaf\xc3\xa9",
        b'To: <"@\n'
        b"Subject: lunch\nContent-Type: multipart/mixed; boundary=x\n\n--x\n\ncaf\xc3\xa9\n"
        b"--x\nContent-Type: image/png\n\nfree prize\n--x--\n",
    ],
)
def test_mail_is_decoded(run, model, mail):
    Path("1.eml").write_bytes(mail)
    fitted = po.load(model)
    assert (fitted.predict_proba(po.scan("1.eml")) == fitted.predict_proba(["lunch café"])).all()
