"""Each format gives the table that was written to it, and the others are refused by name."""

import bz2
import datetime as dt
import gzip
import io
import lzma
import pickle
import sys
import tarfile
import uuid
import zipfile
from decimal import Decimal

import notices
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from polars.testing import assert_frame_equal
from scipy.io import arff, savemat
from sklearn.datasets import dump_svmlight_file

import posteriori as po

TABLE = pl.DataFrame(
    {"x": [i % 7 + 0.5 for i in range(60)], "y": [["no", "yes"][i % 3 == 0] for i in range(60)]}
)
CSV = TABLE.write_csv().encode()


def written(save):
    save(stream := io.BytesIO())
    return stream.getvalue()


def zipped(members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def tarred(stream):
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("t.csv"))


def kept(model, path, *names):
    model.predict_file(path, output := path.with_name("out.parquet"), keep=names)
    return pl.read_parquet(output)[list(names)].rows()


PACKINGS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zip": lambda content: zipped(
        {"d/": "", "d/t": content, "README.md": "Hello", "__MACOSX/d/._t": "x", ".DS_Store": "x"}
    ),
}


@pytest.mark.usefixtures("small_runs")
@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize("form", ["csv", "ndjson", "parquet", "ipc", "excel"])
def test_any_format_may_be_packed(write, packing, form):
    packed = PACKINGS[packing](written(getattr(TABLE, f"write_{form}")))
    assert_frame_equal(po.scan(write(packed)).collect(), TABLE)
    with pytest.raises(po.DataError, match="cut short"):
        po.scan(write(packed[: len(packed) // 2])).collect()


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (b"\x89HDF\r\n\x1a\n" + bytes(99), "HDF5"),
        (gzip.compress(b"X\n\0\0\0\3\0\4"), "RDS"),
        (lzma.compress(b"RDX3\nX\n\0\0\0\3"), "RData"),
        (b"SQLite format 3\0\x10\0", "SQLite"),
        (b"%PDF-1.7\n", "PDF"),
        (b"\x89PNG\r\n\x1a\n", "image"),
        (b"\xff\xd8\xff\xe0", "image"),
        (b"7z\xbc\xaf\x27\x1c", "7z"),
        (b"\x28\xb5\x2f\xfd\x04", "Zstandard"),
        (written(tarred), "tar archive"),
        (b'[\n  {\n    "x": 1\n  }\n]', "JSON array"),
        (b'<?xml version="1.0"?>\n<rows/>', "XML or HTML"),
        (b"\n<!DOCTYPE html>\n<html>", "XML or HTML"),
        (written(lambda stream: savemat(stream, {"x": [1]})), "MATLAB"),
        (written(lambda stream: np.save(stream, [1])), "NumPy"),
        (written(lambda stream: np.savez(stream, [1])), "NumPy"),
        (written(lambda stream: np.savez(stream, [1], [2])), "NumPy"),
        (written(TABLE.write_ipc_stream), "Arrow stream"),
        (written(TABLE.write_avro), "Avro"),
        (pickle.dumps([1, 2]), "pickle"),
        (zipped({"[Content_Types].xml": "", "word/document.xml": ""}), "Word"),
        (zipped({"a.csv": CSV, "b.csv": CSV}), "zip archive of 2 files.*'a.csv', 'b.csv'"),
        (zipped({"a.csv.gz": gzip.compress(CSV)}), "packed file within another"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_format(write, content, name):
    with pytest.raises(po.DataError, match=rf"t\.csv is .*{name}"):
        po.scan(write(content)).collect()


@pytest.mark.parametrize("name", ["<DATE>", "[id]", "BMI", "ORC", "BZh9", "%", "From me", "@id"])
def test_a_name_is_no_signature(write, name):
    assert po.scan(write(f"{name},y\n1,a\n")).collect().rows() == [(1, "a")]


@pytest.mark.parametrize(
    ("word", "encoding", "as_read"),
    [("zły", "cp1250", "z³y"), ("да", "cp1251", "äà"), ("café", "cp1252", "café")],
)
def test_an_assumed_encoding_gets_one_notice_for_each_file(write, word, encoding, as_read):
    content = ("x,y\n" + f"1,a\n2,{word}\n3,a\n1,{word}\n" * 9).encode(encoding)
    paths = [write(content, "a.csv"), write(content, "b.csv")]
    with pytest.warns(po.DataWarning, match=f"Windows-1252.*'{as_read}'.*--encoding") as given:
        po.TAN().fit(po.scan(paths), "y")
    assert len({str(notice.message) for notice in given}) == 2  # each is shown once
    assert po.scan(paths, encoding=encoding).collect()["y"][1] == word


def test_one_notice_covers_a_folder(write, tmp_path):
    for name in "abc":
        write("un café".encode("cp1252"), f"{name}.txt")
    with pytest.warns(po.DataWarning, match="'café'.*2 other files") as given:
        po.scan(tmp_path).collect()
    assert len(given) == 1


ARFF = """% A comment

@RELATION my data
@attribute\t'the size'\tinteger
@attribute grade{1,2,'very good'}
@attribute note string
@attribute day DATE "dd.MM.yyyy HH:mm"
@attribute stamp date
@data
1.5, 2, 'it\\'s, well', "01.02.2024 10:30", 2024-03-04T05:06:07
% Another
?,'very good',?,?,?
{3 '31.12.1999 00:00', 2 007, 4 ?}
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_arff(write, encoding):
    table = po.scan(write(ARFF.replace("\n", "\r\n").encode(encoding))).collect()
    assert table.columns == ["the size", "grade", "note", "day", "stamp"]
    assert table.rows() == [
        (1.5, "2", "it's, well", dt.datetime(2024, 2, 1, 10, 30), dt.datetime(2024, 3, 4, 5, 6, 7)),
        (None, "very good", None, None, None),
        (0, "1", "007", dt.datetime(1999, 12, 31), None),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ARFF + "1,2,5%\n", "line 14: '1,2,5%' does not have one value for each"),
        (ARFF + "1,3,a,?,?\n", "line 14.*does not declare"),
        (ARFF + "tall,1,a,?,?\n", "line 14.*a word where"),
        (ARFF + "1,1,'a,?,?\n", "line 14.*not valid"),
        (ARFF + "1,1,a,?,2024\n", "line 14, column 'stamp': '2024'"),
        (ARFF.replace("note string", "note relational"), "line 6.*declares a type"),
        (ARFF.replace("note string", "grade string"), "line 6.*second time"),
    ],
    ids=range(7),
)
def test_malformed_arff_names_its_line(write, content, message):
    with pytest.raises(po.DataError, match=message):
        po.scan(write(content)).collect()


def test_arff_by_runs_and_as_scipy_gives_it(write, monkeypatch):
    monkeypatch.setattr("posteriori.files.arff._CELLS_IN_A_RUN", 27)
    rows = "".join(f"{x},{i % 4},{y}\n" for i, (x, y) in enumerate(TABLE.rows()))
    start = "@relation r\n@attribute x real\n@attribute c {0,1,2,3}\n@attribute y {no,yes}\n@data\n"
    path = write(start + rows)
    model = po.NaiveBayes().fit(po.scan(path), "y")
    assert model.kinds_ == {"x": "numeric", "c": "category"}
    assert kept(model, path, "c", "y")[:2] == [("0", "yes"), ("1", "no")]

    records, _ = arff.loadarff(path)
    frame = pl.DataFrame({name: records[name].tolist() for name in records.dtype.names})
    for X, y in (frame, "y"), (frame.to_pandas(), "y"), (frame.drop("y"), records["y"]):
        of_bytes = po.NaiveBayes().fit(X, y)
        assert of_bytes.classes_.tolist() == ["no", "yes"]
        expected = model.predict_proba(po.scan(path))
        np.testing.assert_allclose(of_bytes.predict_proba(po.scan(path)), expected)
        np.testing.assert_allclose(model.predict_proba(X), expected)


def test_bytes_are_utf_8():
    labels = np.array(["zły".encode(), b"ok"] * 3)
    assert po.GaussianNB().fit(np.arange(6.0)[:, None], labels).classes_.tolist() == ["ok", "zły"]


@notices.may_give(notices.EXTRA_COLUMN)
def test_libsvm(write, monkeypatch):
    monkeypatch.setattr("posteriori.files.libsvm._CELLS_IN_A_RUN", 50)
    random = np.random.default_rng(0)
    X, y = random.normal(size=(60, 4)).round(3) * (random.random((60, 4)) < 0.6), [-1, 1] * 30
    path = write(written(lambda f: dump_svmlight_file(X, y, f, zero_based=False, comment="Hi")))
    model, on_arrays = po.LDA().fit(po.scan(path), "label"), po.LDA().fit(X, y)
    assert model.classes_.tolist() == [-1, 1]
    np.testing.assert_allclose(model.predict_proba(po.scan(path)), on_arrays.predict_proba(X))
    np.testing.assert_allclose(on_arrays.predict_proba(po.scan(path)), on_arrays.predict_proba(X))

    narrow, wide = write("+1 2:0.5\n-1\n", "narrow"), write("1 2:0.5 9:1\n-1 7:1 # Hi\n", "wide")
    expected = on_arrays.predict_proba([[0, 0.5, 0, 0], [0, 0, 0, 0]])
    for other in narrow, wide:
        np.testing.assert_allclose(model.predict_proba(po.scan(other)), expected)
    assert kept(model, narrow, "label", "feature 2") == [(1, 0.5), (-1, 0)]
    assert po.scan([narrow, path]).collect().shape == (62, 5)
    assert model.partial_fit(po.scan(narrow), "label").class_count_.tolist() == [31, 31]
    assert po.scan(write("1 0:2 1:3\n")).collect().columns == ["label", "feature 0", "feature 1"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1 1:1\n\n1 3:1 2:1\n", "line 3: '1 3:1 2:1' is not a row of a LIBSVM"),
        ("1,2 1:1\n", "line 1.*one label"),
        ("1 1000000:1\n", "1,000,000 features.*load_svmlight_file"),
    ],
)
def test_libsvm_that_is_not_read(write, content, message):
    with pytest.raises(po.DataError, match=message):
        po.scan(write(content)).collect()


SURVEY = pl.DataFrame(
    {
        "age": [99.0] * 20 + [20.0 + i % 9 for i in range(40)],
        "region": [1.0 + i % 4 for i in range(60)],
        "town": [["", "Zürich", "Bern", "Bern"][i % 4] for i in range(60)],
        "day": [None] * 20 + [dt.date(2024, 1, 1 + i % 5) for i in range(40)],
        "y": [float(i % 3 == 0) for i in range(60)],
    }
)
LABELS = {"age": {99: "99 or over"}, "region": {1: "N", 2: "S", 3: "other", 4: "other"}}
LABELS["y"] = {0: "no", 1: "yes"}


@pytest.mark.parametrize("form", ["sav", "dta"])
@notices.may_give(notices.PLACEHOLDER)
def test_value_labels(tmp_path, monkeypatch, form):
    monkeypatch.setattr("posteriori.files.labelled._CELLS_IN_A_RUN", 50)

    def save(table, name):
        getattr(pyreadstat, f"write_{form}")(table, tmp_path / name, variable_value_labels=LABELS)
        return tmp_path / name

    path = save(SURVEY, "all")
    table = po.scan(path).collect()
    assert table[[0, 22]].rows() == [
        (99, "N", None, None, "yes"),
        (22, "other (3)", "Bern", dt.date(2024, 1, 3), "no"),
    ]
    model = po.NaiveBayes().fit(po.scan(path), "y")
    assert (model.kinds_["age"], model.kinds_["region"]) == ("numeric", "category")
    expected = po.NaiveBayes().fit(table, "y").predict_proba(table)
    np.testing.assert_allclose(model.predict_proba(po.scan(path)), expected)

    oldest = save(SURVEY[:3], "oldest")  # all of its ages have a label
    np.testing.assert_allclose(model.predict_proba(po.scan(oldest)), expected[:3])
    assert kept(model, oldest, "y", "age")[:2] == [("yes", 99), ("no", 99)]
    unlabelled = save(SURVEY[:2].with_columns(region=pl.Series([1.0, 7.0])), "unlabelled")
    with pytest.warns(po.DataWarning, match="has not seen '7' in the column 'region'"):
        np.testing.assert_allclose(model.predict_proba(po.scan(unlabelled))[0], expected[0])
    assert po.scan([path, unlabelled], blanks="N").collect()["region"][-2:].to_list() == [None, "7"]
    assert po.LDA(kinds={"region": "numeric"}).fit(po.scan(path), "y").kinds_["region"] == "numeric"


@pytest.mark.parametrize("options", [{}, {"compress": True}, {"row_compress": True}])
def test_missing_codes_are_blanks(tmp_path, options):
    table = pl.DataFrame({"pay": [10.0, -9, 30], "vote": [1.0, 2, 9]})
    missing, labels = {"pay": [-9], "vote": [9]}, {"vote": {1: "for", 2: "against"}}
    pyreadstat.write_sav(
        table, tmp_path / "t", missing_ranges=missing, variable_value_labels=labels, **options
    )
    assert po.scan(tmp_path / "t").collect().rows() == [(10, "for"), (None, "against"), (30, None)]


@pytest.mark.parametrize("form", ["sav", "por", "dta", "xport"])
@pytest.mark.parametrize("n_rows", [60, 57])
def test_statistical_files_by_runs(tmp_path, monkeypatch, form, n_rows):
    monkeypatch.setattr("posteriori.files.labelled._CELLS_IN_A_RUN", 40)
    table = TABLE.rename(str.upper)[:n_rows]
    getattr(pyreadstat, f"write_{form}")(table, tmp_path / "t")
    assert_frame_equal(po.scan(tmp_path / "t").collect(), table)
    (tmp_path / "t").write_bytes((tmp_path / "t").read_bytes()[:-333])
    with pytest.raises(po.DataError, match="Copy it again"):
        po.scan(tmp_path / "t").collect()


def test_a_missing_library_names_its_extra(tmp_path, monkeypatch):
    pyreadstat.write_sav(TABLE, tmp_path / "t")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(po.DataError, match=r'an SPSS file.*pip install "\.\[readstat\]"'):
        po.scan(tmp_path / "t").collect()


def test_columns_in_the_names_of_folders(tmp_path):
    folder = tmp_path / "run=1" / "sales"
    table = TABLE.with_columns(
        year=pl.Series([2023] * 30 + [2024] * 30), shop=pl.Series(["a/b c", None] * 30)
    )
    table.write_parquet(folder, partition_by=["year", "shop"])
    for path in folder.rglob("*.parquet"):
        pl.read_parquet(path, hive_partitioning=False)[["x", "y"]].write_parquet(path)
    (folder / "_SUCCESS").touch()
    for given in folder, folder / "**" / "*.parquet", sorted(folder.rglob("*.parquet")):
        assert_frame_equal(po.scan(given).collect(), table, check_row_order=False)
    assert po.scan(folder / "year=2024").collect().columns == ["x", "y", "shop"]
    model = po.NaiveBayes().fit(po.scan(folder), "y")
    assert kept(model, next(folder.glob("*2024/*a*/*")), "year", "shop")[0] == ("2024", "a/b c")

    TABLE.write_csv(tmp_path / "run=1" / "t.csv")
    assert po.scan(tmp_path / "run=1" / "*.csv").collect().columns == ["x", "y"]


@pytest.mark.parametrize("store_schema", [True, False])
@pytest.mark.parametrize("digits", [20, 76])
@pytest.mark.usefixtures("small_runs")
def test_long_decimals_and_uuids(tmp_path, digits, store_schema):
    keys = [uuid.UUID(int=i * 7**40) for i in range(60)]
    columns = {
        "x": pa.array(map(Decimal, TABLE["x"]), pa.decimal256(digits, digits // 2)),
        "number": pa.array([Decimal(10**19 + i) for i in range(60)], pa.decimal256(digits, 0)),
        "key": pa.array([key.bytes for key in keys], pa.uuid()),
        "y": pa.array([label.rjust(16).encode() for label in TABLE["y"]]),
    }
    pq.write_table(pa.table(columns), path := tmp_path / "t.parquet", store_schema=store_schema)
    model = po.LDA(kinds={"key": "ignore", "number": "ignore"}).fit(po.scan(path), "y")
    assert [label.strip() for label in model.classes_] == ["no", "yes"]
    np.testing.assert_allclose(model.means_, po.LDA().fit(TABLE, "y").means_)
    found = [(key, int(number)) for key, number in kept(model, path, "key", "number")]
    assert found == [(str(key), 10**19 + i) for i, key in enumerate(keys)]
