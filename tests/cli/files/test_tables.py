"""However a table was saved, it reads as the clean file does or the message says what to do."""

import gzip

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

HEADER = "shop,width,height\n"
BODY = "São Paulo,1.5,20\nOslo,-2.25,31\nLima,3,1200.5\nPune,4,7\n"
CLEAN = HEADER + BODY
VALUES = [[1.5, 20], [-2.25, 31], [3, 1200.5], [4, 7]]
SHOPS = ["São Paulo", "Oslo", "Lima", "Pune"]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def assert_clean(dataset):
    assert_array_equal(dataset.values, VALUES)
    assert dataset.points.at(np.arange(4)) == SHOPS


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "bom": "\ufeff" + CLEAN,
    "bom, no header": "\ufeff" + BODY,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.strip(),
    "blank rows": "\n" + CLEAN.replace("31\n", "31\n\n   \n,,\n") + ",,\n\n",
    "no header": BODY,
    "title": "Shops of the world\n\n" + CLEAN,
    "padded title": "Shops of the world,,\n,,\n" + CLEAN,
    "remarks": "# Exported: 2024-01-05\n# Source: sales, north\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "group names": ",Size,\n" + CLEAN,
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "spaces": CLEAN.replace(",", ", "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + BODY.replace("\n", ",\n"),
    "line break in a name": 'shop,"width\n(m)",height\n' + BODY,
    "row names as R writes them": "width,height\n" + BODY,
    "years as names": "shop,2019,2020\n" + BODY,
}


@pytest.mark.parametrize("form", SAME)
def test_same_as_the_clean_file(read, form):
    assert_clean(read(SAME[form]))


SETTLED = {
    "decimal commas": (EUROPEAN, "row 1, column 'width'.*--decimal-comma", {"decimal_comma": True}),
    "decimal commas, no header": (EUROPEAN.partition("\n")[2], "--decimal-comma", {"decimal_comma": True}),
    "cp1252": (CLEAN.encode("cp1252"), "--encoding", {"encoding": "cp1252"}),
    "utf-16": (CLEAN.encode("utf-16"), "--encoding", {"encoding": "utf-16"}),
    "utf-16, no mark": (CLEAN.replace("ã", "a").encode("utf-16-le"), "--encoding", None),
    "units": (HEADER + ",m,cm\n" + BODY, "row 1, column 'width'.*units.*--skip-rows 1", {"skip_rows": "1"}),
    "totals": (CLEAN + "Total,6.25,1258.5\n", "total.*--skip-rows -1", {"skip_rows": "-1"}),
    "words and numbers on top": ("shop,width,7\n" + BODY, "--header.*--no-header", {"header": True}),
    "a table above": ("a,b,c\n1,2,3\n\n" + CLEAN, "data row 2", {"skip_lines": 3}),
}


@pytest.mark.parametrize("form", SETTLED)
def test_message_names_the_option_that_settles_it(read, form):
    content, message, options = SETTLED[form]
    with pytest.raises(ValueError, match=message):
        read(content)
    if options:
        assert_clean(read(content, **options))


@pytest.mark.parametrize("cell", ["n/a", "", "NaN", "inf", "#DIV/0!", "3 m", '"1,300.5"', "−3", "(3)", "three"])
def test_faulty_cell_is_named(read, cell):
    with pytest.raises(ValueError, match="data row 3, column 'width'"):
        read(CLEAN.replace("Lima,3", f"Lima,{cell}"))


@pytest.mark.parametrize("form", ["${}", "{}%", "{} kg", '"{},000"', "{} 000", "({})", "{}-", "€ {}", '"{},5"'])
def test_column_of_formatted_numbers_is_never_dropped(read, form):
    with pytest.raises(ValueError, match="data row 1, column 'b'"):
        read("a,b\n" + "".join(f"{row}.5,{form.format(row + 1)}\n" for row in range(5)))


def test_faults_far_down_the_file(read):
    rows = [f"{row}.5,{row % 7}" for row in range(3000)]
    with pytest.raises(ValueError, match="data row 3001, column 'b'"):
        read("\n".join(["a,b", *rows, "1,n/a"]))
    with pytest.raises(ValueError, match="data row 1, column 'c'"):
        read("\n".join(["a,b,c", *(row + "," for row in rows), "1,2,3"]))


def test_a_point_is_no_decimal_mark_beside_decimal_commas(read):
    with pytest.raises(ValueError, match="data row 3, column 'height'"):
        read(EUROPEAN.replace("1200,5", "1200.5"), decimal_comma=True)


@pytest.mark.parametrize(
    ("content", "line"),
    [("a,b\n1,2\n3,4\n5,6\n7,8,9\n", 5), ("a,b,c\n1,2,3\n4,5\n6,7,8\n", 3), ("1,2\n3,4,5\n5,6,7\n8,9,1\n", 1)],
)
def test_ragged_row_is_never_skipped(read, content, line):
    with pytest.raises(ValueError, match=f"line {line}:"):
        read(content)


def test_open_quote(read):
    with pytest.raises(ValueError, match=r"quotation mark|line 3"):
        read(CLEAN.replace("Oslo", '"Oslo'), separator=",")


def test_incomplete_first_row_is_no_title(read):
    with pytest.raises(ValueError, match="data row 1"):
        read("Rome,,\n" + BODY, header=False)
    with pytest.raises(ValueError, match="data row 1"):
        read(HEADER + "Rome,n/a,n/a\n" + BODY)


def test_commas_that_could_separate_or_mark_decimals(read):
    with pytest.raises(ValueError, match="--separator ';'"):
        read("1,5;2,5\n3,1;4,2\n")
    assert_array_equal(read(separator=";", decimal_comma=True).values, [[1.5, 2.5], [3.1, 4.2]])


def test_spaces_as_separators(read):
    with pytest.raises(ValueError, match="--separator space"):
        read("1.5 2\n3 4\n5 6\n")
    assert_array_equal(read(separator="space").values, [[1.5, 2], [3, 4], [5, 6]])


@pytest.mark.parametrize(("content", "message"), [("", "empty"), ("\n,\n", "empty"), (HEADER, "no data rows")])
def test_no_rows(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


@pytest.mark.parametrize("name", ["my data.csv", 'it\'s "x".csv', "*.csv", "a[1].csv", "a=1.CSV", "données"])
def test_that_one_file_is_read(read, tmp_path, name):
    (tmp_path / "a1.csv").write_text("shop,width,height\nDecoy,9,9\n")
    assert_clean(read(CLEAN, name))


def test_gzip(read):
    packed = gzip.compress(CLEAN.encode())
    assert_clean(read(packed, "data.csv.gz"))
    with pytest.raises(ValueError, match="not a whole gzip"):
        read(packed[:-12], "data.csv.gz")


def test_parquet(read, tmp_path):
    pl.read_csv(CLEAN.encode()).write_parquet(tmp_path / "a[1].parquet", use_pyarrow=False)
    assert_clean(read(name="a[1].parquet"))
    with pytest.raises(ValueError, match="--header does not apply"):
        read(name="a[1].parquet", header=True)
    with pytest.raises(ValueError, match="not a whole Parquet"):
        read((tmp_path / "a[1].parquet").read_bytes()[:-20], "cut.parquet")


def test_parquet_embeddings(read):
    pl.DataFrame({"shop": SHOPS, "embedding": VALUES}, strict=False).write_parquet("data.parquet")
    assert_clean(read(name="data.parquet"))
    pl.DataFrame({"embedding": [[1.0, 2.0], [3.0], [4.0, 5.0, 6.0]]}).write_parquet("data.parquet")
    with pytest.raises(ValueError, match="data row 2"):
        read(name="data.parquet")


def test_workbook(read):
    with xlsxwriter.Workbook("data.xlsx") as book:
        book.add_worksheet("Notes").write("A1", "Nothing to see")
        sheet = book.add_worksheet("Shops")
        sheet.write("B1", "Shops of the world")
        sheet.write_row("B3", ["id", "width", "height"])
        for row, values in enumerate(VALUES):
            sheet.write_row(3 + row, 1, [70 + row, *values])
    with pytest.raises(ValueError, match="--sheet: Notes, Shops"):
        read(name="data.xlsx")
    dataset = read(name="data.xlsx", sheet="Shops")
    assert_array_equal(dataset.values, VALUES)
    assert dataset.points.at(np.arange(2)) == ["70", "71"]
    with pytest.raises(ValueError, match="not a readable workbook"):
        read(CLEAN, "text.xlsx")


def test_duckdb_loads_no_extensions(workspace):
    settings = "SELECT current_setting('autoinstall_known_extensions'), current_setting('autoload_known_extensions')"
    assert workspace.query(settings) == [(False, False)]
