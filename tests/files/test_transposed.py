"""A table with a row for each gene reads as the same table with a row for each sample."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from notices import HEADER, READ_AS_BLANK, may_give

import posteriori as po

SAMPLES = [f"s-{i}" for i in range(20)]
GENES = [f"g{i}" for i in range(6)]
STATUS = ["ill", "well"] * 10
LEVELS = (np.random.default_rng(0).normal(8, 1, (6, 20)) + [2, 0] * 10).round(2)
TABLE = pd.DataFrame(LEVELS, pd.Index(GENES, name="gene"), SAMPLES)
SHEET = pd.DataFrame({"status": STATUS, "id": SAMPLES})[::-1]
TSV = TABLE.to_csv(sep="\t")
QUOTED = TABLE.to_csv(sep="\t", quoting=2)
NO_SAMPLE, UNUSED = "which is no sample", "only genes are inputs"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("genes.csv")
    SHEET.to_csv("samples.csv", index=False)


def scan(path="genes.csv", labels="samples.csv"):
    return po.scan(path, transposed=True, labels=labels)


def assert_is_the_table(found):
    assert found.columns == ["sample", "status", "id", *GENES]
    assert found["status"].to_list() == STATUS
    np.testing.assert_array_equal(found[GENES].to_numpy(), LEVELS.T)


def with_columns(**columns):
    return pd.concat([pd.DataFrame(columns, TABLE.index), TABLE], axis=1).to_csv(sep="\t")


FORMS = {
    "tabs": TSV,
    "empty first cell": TSV.removeprefix("gene"),
    "one name fewer": TSV.removeprefix("gene\t"),
    "write.table": QUOTED.removeprefix('"gene"\t').replace("\t", " "),
    "decimal commas": TABLE.to_csv(sep=";", decimal=","),
    "numbered rows": TABLE.reset_index().to_csv(),
    "names by R": TSV.replace("s-", "S."),
    "GCT": "#1.2\n6\t20\n" + with_columns(Description="a kinase"),
    "featureCounts": '# Program:featureCounts; Command:"featureCounts" "-a"\n'
    + with_columns(Chr=1, Start=range(6), End=range(9, 15), Strand="+", Length=9),
    "series matrix": '!Series_title\t"A 5" study"\n\n'
    + ("!Sample_title" + '\t"liver"' * 20 + "\n") * 300
    + f"!series_matrix_table_begin\n{QUOTED}!series_matrix_table_end\n",
}


@may_give(HEADER, NO_SAMPLE, "one name short")
@pytest.mark.parametrize("form", FORMS)
def test_forms_of_text(form):
    Path("genes.gz").write_bytes(gzip.compress(FORMS[form].encode()))
    assert_is_the_table(scan("genes.gz").collect())


def test_two_sheets_of_a_workbook():
    import xlsxwriter

    with xlsxwriter.Workbook("study.xlsx") as book:
        pl.DataFrame(TABLE.reset_index().to_dict("list")).write_excel(book, "levels")
        pl.DataFrame(SHEET.to_dict("list")).write_excel(book, "samples")
    labels = po.scan("study.xlsx", sheet="samples")
    data = po.scan("study.xlsx", sheet="levels", transposed=True, labels=labels)
    assert_is_the_table(data.collect())


def test_files_hold_further_samples():
    TABLE.iloc[:, :7].to_csv("a.csv")
    TABLE.iloc[::-1, 7:].to_csv("b.csv")
    assert_is_the_table(scan(["a.csv", "b.csv"]).collect())
    with pytest.raises(po.DataError, match=r"'s-0'.* is in more than one file"):
        scan(["a.csv", "genes.csv"]).collect()


def test_the_model_is_that_of_the_turned_table_and_its_output_names_the_samples():
    model = po.LDA().fit(scan(), "status")
    expected = po.LDA().fit(LEVELS.T, STATUS).predict_proba(LEVELS.T)
    TABLE.iloc[::-1].to_csv("new.csv")
    model.predict_file(po.scan("new.csv", transposed=True), "out.csv")
    written = pl.read_csv("out.csv")
    assert written["sample"].to_list() == SAMPLES
    np.testing.assert_allclose(written[["p_ill", "p_well"]].to_numpy(), expected, atol=1e-6)
    with pytest.raises(ValueError, match="also an input"):
        model.predict_file(scan(), "samples.csv")


def test_other_columns_of_the_labels_are_inputs_only_if_they_are_named():
    SHEET.assign(patient=np.arange(20) // 2, age=np.arange(20) % 7).to_csv("more.csv", index=False)
    data = scan(labels="more.csv")
    with pytest.warns(po.DataWarning, match=f"'patient', 'age', since {UNUSED}"):
        assert list(po.LDA().fit(data, "status").feature_names_in_) == GENES
    model = po.LDA(kinds={"age": "numeric"})
    result = po.cross_validate(model, data, "status", groups="patient")
    assert (result.splits[::2] == result.splits[1::2]).all()
    with pytest.warns(po.DataWarning, match=f"'patient', since {UNUSED}"):
        assert list(model.fit(data, "status").feature_names_in_) == ["age", *GENES]
    assert len(po.evaluate(model, data, "status", by="patient").segments) == 10


def test_a_row_can_hold_the_labels():
    Path("one.tsv").write_text(TSV + "\t".join(["status", *STATUS]))
    model = po.LDA().fit(po.scan("one.tsv", transposed=True), "status")
    np.testing.assert_allclose(model.means_[0], LEVELS[:, ::2].mean(axis=1))


@may_give(READ_AS_BLANK)
def test_rows_of_one_name_are_averaged_and_those_of_none_left_out():
    Path("twice.csv").write_text("gene,a,b\nx,1,2\ny,5,null\nx,4,NA\n---,1,1\nnan,7,8\n")
    with pytest.warns(match="several rows named 'x'"), pytest.warns(match="1 row without.*line 5"):
        found = po.scan("twice.csv", transposed=True).collect()
    assert found.columns == ["sample", "x", "y", "nan"]
    assert found.rows() == [("a", 2.5, 5, 7), ("b", 2, None, 8)]


def test_lines_for_other_samples_get_a_notice():
    TABLE.iloc[:, 1:].to_csv("fewer.csv")
    with pytest.warns(po.DataWarning, match="lists 1 sample that the table lacks: 's-0'"):
        assert scan("fewer.csv").collect()["status"].to_list() == STATUS[1:]


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        (SHEET[1:], "no line for the sample 's-19'. To leave"),
        (SHEET.replace("s-19", "s_19"), "If its 's_19' is 's-19', spell them alike"),
        (pd.concat([SHEET, SHEET[:1]]), "line 22 names the sample 's-19' again"),
        (SHEET[["status"]], "No column of samples.csv holds the names"),
        (SHEET.assign(twin=SAMPLES), "'id' and 'twin' of samples.csv both hold"),
        (SHEET.rename(columns={"status": "state"}), "no column 'status'.*'state'"),
    ],
)
def test_faults_of_the_labels(sheet, message):
    sheet.to_csv("samples.csv", index=False)
    with pytest.raises(po.DataError, match=message):
        po.LDA().fit(scan(), "status")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gene,a,b\nx,1,2\ny,3,failed\nz,5,6\n", "line 3, column 'b': 'failed' is not a number"),
        ("gene,a,a\nx,1,2\n", "more than one column is named 'a'"),
        ("a,b\n1.5,2\n0.5,3\n2.5,1\n", "where a transposed table has the names"),
        (TSV + "\t".join(["Total", *map(str, LEVELS.sum(axis=0))]), "line 8.*a row of totals"),
        ("gene,a\nx,1\n", "no row 'status'.*--labels"),
    ],
)
def test_faults_of_the_table(text, message):
    Path("bad.csv").write_text(text)
    with pytest.raises(po.DataError, match=message):
        po.LDA().fit(po.scan("bad.csv", transposed=True), "status")


def test_labels_need_a_transposed_table():
    with pytest.raises(ValueError, match="--transposed"):
        po.scan("genes.csv", labels="samples.csv")
