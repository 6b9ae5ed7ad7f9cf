"""A file as people save it gives the table of the clean one."""

import csv
import datetime as dt
import gzip
import io
import re
import unicodedata

import notices
import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, strategies as st
from polars.testing import assert_frame_equal

import posteriori as po

random = np.random.default_rng(0)
CLEAN = pl.DataFrame(
    {
        "größe": [
            None if i % 9 == 4 else x for i, x in enumerate(random.normal(5, 9, 60).round(2))
        ],
        "pay": random.integers(900, 2_000_000, 60),
        "land": random.choice(
            ["NA", "None", "Côte d\N{RIGHT SINGLE QUOTATION MARK}Or", 'a, "b"; c'], 60
        ),
        "day": [dt.date(2024, 1, 20) + dt.timedelta(7 * i) for i in range(60)],
        "ok": random.random(60) < 0.5,
        "risk": random.choice(["good", "bad"], 60),
    }
)


def text(cell=lambda name, value: value, header=CLEAN.columns, end=(), **dialect):
    out = io.StringIO()
    writer = csv.writer(out, **{"lineterminator": "\n", **dialect})
    writer.writerow([*header, *end])
    writer.writerows([*(cell(*item) for item in row.items()), *end] for row in CLEAN.to_dicts())
    return out.getvalue()


def changed(column, change):
    return lambda name, value: change(value) if name == column and value is not None else value


def german(name, value):
    if name == "day":
        return f"{value:%d.%m.%Y}"
    is_number = name in ("größe", "pay") and value is not None
    return f"{value:,}".translate({44: 46, 46: 44}) if is_number else value


def blank_as(word):
    return lambda name, value: word if value is None else value


FORMS = {
    "clean": text(),
    "semicolons": text(delimiter=";"),
    "tabs": text(delimiter="\t"),
    "bars": text(delimiter="|"),
    "decimal commas": text(german, delimiter=";"),
    "quoted decimal commas": text(german),
    "thousands": text(changed("pay", "{:,}".format)),
    "spaces between thousands": text(changed("pay", lambda v: f"{v:,}".replace(",", "\u202f"))),
    "currency": text(changed("pay", "${:,.2f}".format)),
    "per cent": text(changed("größe", lambda v: f"{v * 100:.0f}%")),
    "exponents": text(changed("pay", "{:.9E}".format)),
    "minus sign": text(changed("größe", lambda v: str(v).replace("-", "\N{MINUS SIGN}"))),
    "byte-order mark": "\ufeff" + text(),
    "UTF-16": text(delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + text()).encode("utf-16-be"),
    "Windows-1252": text().encode("cp1252"),
    "decomposed accents": unicodedata.normalize("NFD", text()),
    "CRLF": text(lineterminator="\r\n"),
    "CR": text(lineterminator="\r"),
    "mixed line ends": text().replace("good\n", "good\r\n"),
    "no last line end": text().rstrip(),
    "gzip": gzip.compress(text().encode()),
    "sep line": "sep=;\r\n" + text(delimiter=";"),
    "title": "Loans, all of them\n\n" + text(),
    "padded title": "Loans,,,,,\n,,,,,\nExported,2024-01-01,,,,\n" + text(),
    "group names": "a,,b,c,d,\n" + text(),
    "empty rows": text().replace("bad\n", "bad\n\n  \n,,,,,\n"),
    "trailing separator": text(end=[""]),
    "trailing separator below the header": text().replace("d\n", "d,\n"),
    "spaces": text(
        lambda _, v: None if v is None else f" {v}\xa0", [f" {n} " for n in CLEAN.columns]
    ),
    "space before quotes": text(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "all quoted": text(quoting=csv.QUOTE_ALL),
    "boolean case": text(changed("ok", lambda v: str(v).upper())),
    **{
        f"blank as {word}": text(blank_as(word))
        for word in ("NA", "n/a", "?", "#N/A", "NaN", "NULL")
    },
    **{
        f"dates as {form}": text(changed("day", lambda v, form=form: v.strftime(form)))
        for form in (
            *("%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y", "%Y/%m/%d", "%d %b %Y", "%d-%b-%y", "%B %d, %Y"),
            *(
                "%Y-%m-%d 00:00:00",
                "%Y-%m-%dT00:00:00.000Z",
                "%Y-%m-%dT02:00+02:00",
                "%m/%d/%Y 12:00 AM",
            ),
        )
    },
}


@pytest.mark.thorough_except("True-*")
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("in_runs", [False, True])
@notices.may_give(notices.EMPTY_ROW, notices.HEADER, notices.KEPT_AS_VALUE, notices.READ_AS_BLANK)
@notices.may_give(notices.NOT_UNICODE)
def test_text_files(form, in_runs, write, request):
    if in_runs:
        request.getfixturevalue("small_runs")
    assert_frame_equal(po.scan(write(FORMS[form])).collect(), CLEAN)


@pytest.mark.thorough_except("CRLF")
@pytest.mark.parametrize("form", ["clean", "CRLF", "UTF-16", "Windows-1252", "gzip"])
@notices.may_give(notices.KEPT_AS_VALUE, notices.NOT_UNICODE)
def test_blocks_may_end_anywhere(form, write, monkeypatch):
    for size in range(900, 960, 7):
        monkeypatch.setattr("posteriori.files.opening.BLOCK", size)
        assert_frame_equal(po.scan(write(FORMS[form])).collect(), CLEAN)


@pytest.mark.usefixtures("small_runs")
@pytest.mark.parametrize("form", ["parquet", "ndjson", "excel"])
@notices.may_give(notices.KEPT_AS_VALUE)
def test_typed_files(form, tmp_path):
    getattr(CLEAN, f"write_{form}")(tmp_path / "t.xlsx")  # the content tells the format
    assert_frame_equal(po.scan(tmp_path / "t.xlsx").collect(), CLEAN)


@pytest.mark.usefixtures("small_runs")
@notices.may_give(notices.KEPT_AS_VALUE)
def test_a_glob_of_different_files(tmp_path):
    folder = tmp_path / "data"
    folder.mkdir()
    CLEAN[:20].write_csv(folder / "1 [a].csv")
    CLEAN[20:40, ::-1].rename(str.upper).write_csv(
        folder / "2.csv", separator=";", decimal_comma=True
    )
    CLEAN[:0].write_csv(folder / "3.csv")
    CLEAN[40:].write_excel(folder / "4.xlsx")
    assert_frame_equal(po.scan(folder / "*").collect(), CLEAN)
    assert_frame_equal(po.scan(folder / "1 [a].csv").collect(), CLEAN[:20])


@notices.may_give(notices.HEADER, notices.MIXED, notices.SEPARATES, notices.SHEET)
def test_a_workbook_as_people_lay_it_out(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "See the next sheet")
        sheet = book.add_worksheet("Data")
        sheet.write(1, 1, "Title")
        sheet.write_row(3, 1, ["x", "code", "y"])
        for i in range(1300):
            sheet.write_row(4 + i, 1, [1e-13 * i, "007" if i % 2 else "x", "ab"[i % 2]])
        sheet.write_formula(5, 1, "=NA()", None, "#N/A")
        sheet.write_string(6, 1, " 2.5 ")
        other = book.add_worksheet("Broken")
        other.write_row(2, 1, ["x", "z"])
        for i in range(1300):
            other.write_row(3 + i, 1, ["oops" if i == 1250 else i / 2, 1])
    table = po.scan(tmp_path / "t.xlsx", sheet="data").collect()
    assert table[:4].rows() == [
        (0, "x", "a"),
        (None, "007", "b"),
        (2.5, "x", "a"),
        (pytest.approx(3e-13, abs=0), "007", "b"),
    ]
    assert po.LDA().fit(po.scan(tmp_path / "t.xlsx"), "y").class_count_.sum() == 1300
    with pytest.raises(po.DataError, match="more than one sheet: 'Data', 'Broken'"):
        po.scan(tmp_path / "t.xlsx").collect()
    with pytest.raises(po.DataError, match="sheet 'Broken', row 1254, column 'x': 'oops'"):
        po.scan(tmp_path / "t.xlsx", sheet=3).collect()


def test_a_lone_point_is_a_decimal_unless_it_is_text_in_a_workbook(write, tmp_path):
    assert po.scan(write("x,y\n1.234,a\n2.500,b\n")).collect()["x"].to_list() == [1.234, 2.5]
    pl.DataFrame({"x": [1.234], "z": ["0,5"]}).write_excel(tmp_path / "t.xlsx")
    assert po.scan(tmp_path / "t.xlsx").collect().row(0) == (1.234, 0.5)
    pl.DataFrame({"x": ["3.750"], "z": [0.5]}).write_excel(tmp_path / "t.xlsx")
    with pytest.warns(po.DataWarning, match=r"'3\.750' can mean"):
        po.scan(tmp_path / "t.xlsx").collect()


def test_true_numbers_follow_no_convention(write, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        for i, row in enumerate(
            [("x", "z", "c"), (1.234, 1.234, 1.5), (2.5, "1.234", "a"), (3, 1, "b"), (4, 2, "c")]
        ):
            sheet.write_row(i, 0, row)
    table = po.scan(tmp_path / "t.xlsx", decimal=",").collect()
    assert table.rows()[:2] == [(1.234, 1.234, "1.5"), (2.5, 1234, "a")]
    assert po.scan(write('{"x": 1.234}\n{"x": "1,5"}'), decimal=",").collect()["x"].to_list() == [
        1.234,
        1.5,
    ]


def test_typed_strings_stay_as_they_are_and_stand_ins_go_by_value(tmp_path):
    table = pl.DataFrame({"c": ["", " u", "#N/A", "1"], "x": [-999.0, 1.5, 2, 3]})
    for form in ("parquet", "ndjson"):
        getattr(table, f"write_{form}")(tmp_path / "t")
        found = po.scan(tmp_path / "t", blanks="-999").collect()
        assert_frame_equal(found, table.with_columns(x=pl.Series([None, 1.5, 2, 3])))


@pytest.mark.usefixtures("small_runs")
def test_later_rows_and_earlier_files_settle_a_doubt(write):
    late = write("day;x\n" + "01/02/2024;1,101\n" * 300 + "13/02/2024;1,5\n")
    table = po.scan([late, write("day;x\n02/03/2024;1.275\n", "next.csv")]).collect()
    assert table[[0, -1]].rows() == [(dt.date(2024, 2, 1), 1.101), (dt.date(2024, 3, 2), 1275)]


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("weight\n78,5\n60\n61,25\n", [(78.5,), (60,), (61.25,)]),
        ("x\n1\n\n2\n", [(1,), (None,), (2,)]),
        ("Weight, kg;Height, cm\n70,5;180,2\n", [(70.5, 180.2)]),
        (
            '"my x"\t"my y"\n"r 1"\tNA\t"a b"\n"r 2"\t"c d"\tNA\n',
            [("r 1", None, "a b"), ("r 2", "c d", None)],
        ),
        (
            "x,rating\n1.5,good\n2.5,poor\n4,average\n",
            [(1.5, "good"), (2.5, "poor"), (4, "average")],
        ),
        ("x,day\n($1.50),31.01.24\n", [(-1.5, dt.date(2024, 1, 31))]),
    ],
)
def test_small_odd_files(write, content, rows):
    assert po.scan(write(content)).collect().rows() == rows


def test_a_late_decimal(write):
    table = po.scan(write("x,y\n" + "3,a\n" * 200_000 + "2.7,b\n")).collect()
    assert table["x"][-2:].to_list() == [3, 2.7]


@notices.may_give(notices.NOT_UNICODE)
def test_a_late_accent(write, monkeypatch):
    monkeypatch.setattr("posteriori.files.opening.BLOCK", 1000)
    table = po.scan(write(("x,y\n" + "3,a\n" * 2000 + "2,é\n").encode("cp1252"))).collect()
    assert table["y"][-1] == "é"


@pytest.mark.usefixtures("small_runs")
@pytest.mark.parametrize("first", ["NA", "None", "true", ""])
@notices.may_give(notices.KEPT_AS_VALUE)
def test_late_words_give_the_early_cells_their_meaning(write, first):
    table = po.scan(write("land,y\n" + f"{first},1\n" * 100 + "DE,2\n")).collect()
    assert table["land"].to_list() == [first or None] * 100 + ["DE"]


@notices.may_give(notices.KEPT_AS_VALUE)
def test_r_quotes_its_text(write):
    table = po.scan(write('"","land","x"\n"1","NA",1\n"2",NA,NA\n"3","DE",2\n')).collect()
    assert table.rows() == [(1, "NA", 1), (2, None, None), (3, "DE", 2)]


def test_quotes_inside_cells(write):
    table = po.scan(write('a,b\n1,5" nail\n2,"so" it is\n3,6" nail\n4,"x\r\ny"\n')).collect()
    assert table["b"].to_list() == ['5" nail', '"so" it is', '6" nail', "x\ny"]


@notices.may_give(notices.READ_AS_BLANK)
def test_json_keeps_its_strings_and_finds_late_keys(write):
    lines = ['{"zip": "007", "x": 1}', "", '{"x": "NA", "zip": "1"}', '{"x": 2.5, "late": true}']
    table = po.scan(write("\n".join(lines))).collect()
    assert table.rows() == [("007", 1, None), ("1", None, None), (None, 2.5, True)]


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1,234", "2,500"], {"decimal": ","}, [1.234, 2.5]),
        (["1,234", "2,500"], {"decimal": "."}, [1234, 2500]),
        (["1.234", "2.500"], {"decimal": ","}, [1234, 2500]),
        (["1.234", "2.5"], {}, [1.234, 2.5]),
        (["1,234", "2,5"], {}, [1.234, 2.5]),
        (["1,234", "0,125"], {}, [1.234, 0.125]),
        (["1,234", "1,000,000"], {}, [1234, 1e6]),
        (["01/02/2024"], {"date_order": "mdy"}, [dt.date(2024, 1, 2)]),
        (["1", "-999.0", "unknown"], {"blanks": ["-999", "unknown"]}, [1, None, None]),
        (["NA", "DE"], {"blanks": "NA"}, [None, "DE"]),
        (["2", "3", "5more"] * 9, {}, ["2", "3", "5more"] * 9),
        (["36 months", "60 months"], {}, ["36 months", "60 months"]),
        (["1.2.3", "12:30"], {}, ["1.2.3", "12:30"]),
    ],
)
@notices.may_give(notices.MIXED)
def test_a_columns_meaning(write, cells, options, expected):
    path = write("x;y\n" + "".join(f"{cell};a\n" for cell in cells))
    assert po.scan(path, **options).collect()["x"].to_list() == expected


def test_tickets_are_words_with_a_notice(write):
    cells = [f"PC {i}" if i % 4 == 0 else str(1000 + 7 * i) for i in range(100)]
    data = po.scan(write("\n".join(["x", *cells, *cells])))
    assert data.collect()["x"].to_list() == cells * 2
    with pytest.warns(po.DataWarning, match="'x' mixes numbers and words"):
        assert po.NaiveBayes().fit(data, [0] * 200).kinds_ == {"x": "category"}


def test_a_stray_word_that_comes_before_the_numbers_is_found_too(write, small_runs):
    data = po.scan(write("x,n,y\npending,1,w\n" + ",1,w\n" * 50 + ROWS))
    with pytest.raises(po.DataError, match="line 2, column 'x': 'pending' is not a number"):
        po.NaiveBayes().fit(data, "y")


def test_odd_names(write):
    names = ["a*", "^a.*", "a", "A", "1"]
    table = po.scan(write(",".join(names) + "\n1,u,2.5,,v\n")).collect()
    assert (table.columns, table.row(0)) == (names, (1, "u", 2.5, None, "v"))


words = st.text('ab ,;\t"\n', max_size=6).map(lambda word: f"x{word}x")


@given(rows=st.lists(st.tuples(words, words, words), max_size=9), separator=st.sampled_from(",;\t"))
def test_whatever_pythons_csv_module_writes(rows, separator, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([("a", "b", "c"), *rows])
    assert po.scan(path, separator=separator).collect().rows() == rows


ROWS = "".join(f"{i % 7}.5,{i},w{i % 2}\n" for i in range(40))


@pytest.mark.usefixtures("small_runs")
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"x,n,y\n{ROWS}tall,1,w\n{ROWS}", "line 42, column 'x': 'tall' is not a number.*--kind"),
        (f"x,n,y\ncm,kg,\n{ROWS}", "line 2, column 'x': 'cm' is not a number.*units"),
        (f'x,n,y\n\n1,1,"a\nb"\n1,2\n{ROWS}', "line 5 has 2 cells.*'y'"),
        (f"x,n,y\n{ROWS}1,2,3,w\n", "line 42 has 4 cells.*'y'.*quotes"),
        (f"x,n,y\n{ROWS}1,2,3,\n", "line 42 has 4 cells"),
        (f"x,n\n{ROWS}", "line 2 has 3 cells, but the header on line 1 has 2"),
        (f"x,n,y\n{ROWS}135,780,Total\n", "line 42, column 'y'.*totals.*Delete"),
        (f"x,n,y\n{ROWS}135,780,\n\n", "line 42, column 'x'.*totals"),
        (f"x,n,y\n{ROWS}Total,780,\n", "line 42, column 'x'.*totals"),
        (f"x,n,x\n{ROWS}", "line 1: more than one column is named 'x'"),
        (
            'x,y\n7,a\n"1,234",b\n',
            "line 3, column 'x': '1,234' can mean 1234.0 or 1.234.*--decimal",
        ),
        ("x;y\n1.234;a\n950;b\n", "line 2, column 'x': '1.234' can mean 1.234 or 1234"),
        ("x\ty\n950\ta\n3.750\tb\n", "line 3, column 'x': '3.750' can mean"),
        ("x;y\n1.5;a\n1,5;b\n", "column 'x': the number .* written differently"),
        ("x|y\n" + "1.234|a\n" * 30 + "1,5|b\n", "line 32, column 'x': the number '1,5'"),
        ("x,y\n01/02/2024,a\n", "line 2, column 'x': '01/02/2024' can mean.*--date-order"),
        ("x,y\n2024-01-01,a\n2024-01-02,a\n2024-02-30,a\n", "line 4, column 'x'.* not a date"),
        ("x,y\n1.5 mm,a\n2.5 mm,a\n3.5 mm,a\n", "line 2, column 'x': '1.5 mm'"),
        ("x,y\n1,a\ninf,a\n", "line 3, column 'x'.*infinite"),
        ('x,y\n1,a\n2,"b\n3,c\n', "line 3: a quote opens and never closes"),
        ('{"x": 1}\n{"x": \n', "line 2 is not one whole JSON object"),
        ("", "is empty"),
        (f"x,n,y\n{ROWS}135,780,Total 2024\n3.4,19.5,Mean\n,,Source: us\n", "line 42.*totals"),
        (f"x,n,y\n{ROWS}135,780,All\n", "line 42.*totals"),
        ('x,tags\n1.234,"1,2"\n', "line 2, column 'x': '1.234' can mean"),
        ("x,y\n1,2\n".encode("utf-16-le"), "--encoding"),
        ("x,y\n1,2\n".encode("utf-32"), "--encoding"),
        ("x,*\n1,2\n", "cannot be named"),
        (b"x,y\n\x81\x8d,1\n", "--encoding"),
        (gzip.compress(ROWS.encode())[:-20], "cut short"),
        (b"PAR1 and no more", "cut short"),
        (b"PK\x03\x04 and no more", "cannot be read as a workbook"),
    ],
    ids=lambda value: re.sub(r"\W+", "-", str(value))[-24:],
)
def test_what_is_ambiguous_names_its_place(write, content, message):
    with pytest.raises(po.DataError, match=rf"t\.csv.*{message}"):
        po.scan(write(content)).collect()


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("1e3,2.5,w", [(1000, 2.5, "w")]),
        ("NaN,NA,", [(None, None, None)]),
        (' 1.5 ,"7", w ', [(1.5, 7, "w")]),
        (",,", []),
        ("", []),
        ("1,2\n1,2,w,4", "line 2002 has 2 cells"),
        ("1,2,w,4\n1,2", "line 2002 has 4 cells"),
        ("1,2,w,\n1,2", "line 2002 has 4 cells"),
        ("1,x,w", "line 2002, column 'n': 'x'"),
        ("inf,1,w", "line 2002, column 'x'.*infinite"),
    ],
)
@notices.may_give(notices.EMPTY_ROW, notices.READ_AS_BLANK)
def test_one_odd_line_deep_in_a_plain_file(write, monkeypatch, end, line, expected):
    """There, the text is parsed without being rewritten, and straight into numbers."""
    monkeypatch.setattr("posteriori.files.opening.BLOCK", 2000)
    data = po.scan(write(f"x,n,y\n{ROWS * 50}{line}\n{ROWS * 50}".replace("\n", end)))
    if isinstance(expected, str):
        with pytest.raises(po.DataError, match=expected):
            data.collect()
    else:
        plain = [(i % 7 + 0.5, i, f"w{i % 2}") for i in range(40)] * 50
        assert data.collect().rows() == plain + expected + plain


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("1.234;NA;a.b", (1234, None, "a.b")),
        ("NA;1.234,5;NA", (None, 1234.5, "NA")),
        ("n/a;7,25;1,5", (None, 7.25, "1,5")),
        ("1.5;1;w", "line 2002, column 'x'.*written differently"),
        ("1;NB;w", "line 2002, column 'n': 'NB'"),
    ],
)
@notices.may_give(notices.KEPT_AS_VALUE, notices.READ_AS_BLANK)
def test_one_odd_line_deep_among_decimal_commas_and_blanks(write, monkeypatch, line, expected):
    """There, the parser itself is told the decimal mark and the word for a blank."""
    monkeypatch.setattr("posteriori.files.opening.BLOCK", 2000)
    plain = [(i + 0.5 if i % 5 else None, i, "v.w"[i % 2 :]) for i in range(40)] * 50
    lines = "".join(f"{str(x or 'NA').replace('.', ',')};{n};{y}\n" for x, n, y in plain)
    data = po.scan(write(f"x;n;y\n{lines}{line}\n{lines}"))
    if isinstance(expected, str):
        with pytest.raises(po.DataError, match=expected):
            data.collect()
    else:
        assert data.collect().rows() == [*plain, expected, *plain]


def test_a_class_may_be_called_total(write):
    assert len(po.scan(write("x,y\n1,Total\n2,Partial\n4,Total\n")).collect()) == 3


def test_a_total_far_above_shows_that_the_last_row_is_an_example(write, small_runs):
    with pytest.raises(po.DataError, match="totals"):
        po.scan(write(f"x,n,y\n1.5,3,w0\n{ROWS * 3}2.5,4,Total\n")).collect()
    assert len(po.scan(write(f"x,n,y\n1.5,3,Total\n{ROWS * 3}2.5,4,Total\n")).collect()) == 122


def test_a_word_that_means_a_blank_hides_no_totals(write):
    path = write("name,a,b\nu,1,2\nsum,2,2\nv,4,1\nw,3,5\nTotal,10,3\n")
    with pytest.raises(po.DataError, match=r"line 6.*totals"):
        po.scan(path, blanks=["sum"]).collect()


def test_files_must_have_the_same_columns(write):
    with pytest.raises(po.DataError, match=r"b\.csv has the column 'y', 'z'"):
        po.scan([write("x,y\n1,2\n", "a.csv"), write("x,z\n1,2\n", "b.csv")]).collect()


@pytest.mark.parametrize("content", ["a,1.5\nb,2\n", '"a";1,5\r\n"b";2', "sep=|\na|1.5\n\nb|2\n"])
def test_a_file_without_a_header(write, content):
    table = po.scan(write(content), header=0).collect()
    assert (table.columns, table.rows()) == (["column 1", "column 2"], [("a", 1.5), ("b", 2)])


def test_other_encodings_and_headers_can_be_named(write):
    path = write("a b\nжизнь x\n1 льды\n".encode("cp1251"))
    table = po.scan(path, encoding="cp1251", separator=" ", header=2).collect()
    assert table.to_dicts() == [{"жизнь": 1, "x": "льды"}]


@pytest.mark.parametrize(
    "option", [{"encoding": "x"}, {"separator": "::"}, {"header": -1}, {"decimal": "'"}]
)
def test_bad_options(option, write):
    with pytest.raises(ValueError, match=next(iter(option))):
        po.scan(write("x\n"), **option)
