"""Quotation marks, decimal marks and very wide tables, from the file to the table and back."""

import csv
import gzip
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

from foci.cli.files.array_files import load_array
from foci.cli.files.options import ReadOptions
from foci.cli.files.source import Source, records
from foci.cli.files.table import Table
from foci.cli.files.tables import read_table
from foci.cli.files.writing import write_table


@pytest.fixture
def table_of(tmp_path, monkeypatch, workspace):
    monkeypatch.chdir(tmp_path)

    def table_of(content=None, name="data.csv", **options):
        if content is not None:
            Path(name).write_bytes(content.encode())
        return read_table(Source(Path(name), ReadOptions(**options), workspace))

    return table_of


def cells_of(table):
    return [list(row) for row in table.head(len(table), range(len(table.names)))]


def as_csv(rows, **form):
    text = io.StringIO()
    csv.writer(text, **form).writerows(rows)
    return text.getvalue()


def films(n_rows, opened, closed, column, ending='12"'):
    rows = [[f"{row}.5", str(row % 7)] for row in range(n_rows)]
    for number, row in enumerate(rows):
        row.insert(column, {opened: '"Heroes', closed: ending}.get(number, f"film {number}"))
    return rows


STRAY = [(6, 1, 4), (6, 1, 2), (6, 0, 5), (6, 3, None), (6, 5, None), (900, 600, 800), (900, 1, 800), (900, 700, None)]


@pytest.mark.parametrize("ending", ['12"', '12" vinyl'])
@pytest.mark.parametrize("column", [0, 1, 2])
@pytest.mark.parametrize("shape", STRAY)
def test_stray_quotes_never_swallow_rows(table_of, shape, column, ending):
    rows = films(*shape, column, ending)
    lines = [["a", "b", "c"], *rows]
    assert cells_of(table_of("".join("\t".join(row) + "\n" for row in lines))) == rows
    for separator in ",;|":
        with pytest.raises(ValueError, match=f"data.csv, line {shape[1] + 2}: a quotation mark"):
            table_of("".join(separator.join(row) + "\n" for row in lines))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ('name,a,b\n"Heroes,0,1\nx,1,0\n12",2,2\n', {}),
        ('a\n"b\nc\nd"\ne\n', {}),
        ('milk,"Heroes\nbread\ntea,jam,12"\n', {"line_breaks": False}),
    ],
)
def test_stray_quotes_in_matrices_lists_and_baskets(tmp_path, content, options):
    (tmp_path / "copy").write_text(content)
    with pytest.raises(ValueError, match="quotation mark"):
        list(records(tmp_path / "copy", ",", **options))


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("column", [0, 1, 2])
@pytest.mark.parametrize(
    "note",
    [
        "two\nlines",
        "Flat B, Elm House, High St\nLeeds",
        "12 Main St\nSpringfield, IL, USA",
        'a; b\n\n"c", d\te\n' * 80 + "f",
        "x, y; " * 40_000 + "z",
    ],
    ids=["two lines", "commas first", "commas last", "many lines", "long"],
)
def test_quoted_cells_are_read(table_of, note, column, separator):
    rows = [[f"{row}.5", str(row)] for row in range(5)]
    for row in rows:
        row.insert(column, note)
    assert cells_of(table_of(as_csv([["a", "b", "c"], *rows], delimiter=separator))) == rows


@pytest.mark.parametrize("piece", ["long ", "a, b\nc "])
def test_a_cell_of_megabytes(table_of, piece):
    rows = [["1.5", piece * 600_000 + ".", "2"], ["3", "short", "4"]]
    assert cells_of(table_of(as_csv([["a", "b", "c"], *rows]))) == rows


@pytest.mark.parametrize("separator", ",;\t")
def test_many_quoted_columns(table_of, separator):
    values = np.random.default_rng(0).normal(size=(60, 768))
    rows = [[f"dim{column}" for column in range(768)], *values.tolist()]
    assert_array_equal(table_of(as_csv(rows, delimiter=separator, quoting=csv.QUOTE_ALL)).numbers(range(768)), values)


@pytest.mark.parametrize("top", ["", "price\n", "Price, net\n"])
def test_one_column_of_decimal_commas(table_of, top):
    table = table_of(top + "3,75\n4,5\n1.200,25\n-7,0\n", decimal_comma=True)
    assert len(table.names) == 1
    assert_array_equal(table.numbers([0])[:, 0], [3.75, 4.5, 1200.25, -7])


def test_one_name_above_decimal_commas_is_not_two_columns(table_of):
    with pytest.raises(ValueError, match="--decimal-comma"):
        table_of("price\n3,75\n4,5\n6,25\n").numbers([0])
    assert table_of("id,weight\n3,75\n4,5\n", decimal_comma=True).names == ["id", "weight"]


@pytest.mark.parametrize(
    "content",
    ["id;spend\na;950\nb;1.200\nc;12.500\n", "id\tspend\na\t950\nb\t1.200\nc\t12.500\n", "spend\n950\n1.200\n12.500\n"],
)
def test_points_that_may_separate_thousands(table_of, content):
    def spend(**options):
        table = table_of(content, **options)
        return table.numbers([len(table.names) - 1])[:, 0].tolist()

    with pytest.raises(ValueError, match=r"row 2, column 'spend'.*1200 or 1.2.*--decimal-comma.*--decimal-point"):
        spend()
    assert spend(decimal_comma=True) == [950, 1200, 12500]
    assert spend(decimal_comma=False) == [950, 1.2, 12.5]


def test_semicolons_alone_raise_the_doubt(table_of):
    with pytest.raises(ValueError, match="--decimal-point"):
        table_of("day;spend\n01.02.2024;1.200\n02.02.2024;12.500\n").numbers([1])


@pytest.mark.parametrize(
    "content",
    [
        "a,b\n1,1.200\n2,950\n",
        "a;b\n1;1.200\n2;0.123\n",
        "a;b\n1;1.200\n2;1234.567\n",
        "a;b\n1.5;1.200\n2;950\n",
        "a;b\n1;1.200\n" + "2;950\n" * 300 + "3;2.5\n",
        "a\tb\n1\t1.200\n2\t48.137\n",
    ],
    ids=range(6),
)
def test_points_that_mark_decimals(table_of, content):
    assert table_of(content).numbers([1])[0, 0] == 1.2


@pytest.mark.parametrize("cell", ["1.2", "1.2000", "0.123", "1234.567", "1,200.5"])
def test_a_point_that_groups_nothing_is_refused_beside_decimal_commas(table_of, cell):
    with pytest.raises(ValueError, match="data row 2"):
        table_of(f"a;b\n1;1.234.567,5\n2;{cell}\n", decimal_comma=True).numbers([1])


@pytest.mark.parametrize("name", ["data.csv", "data.parquet"])
def test_short_wide_table(table_of, name):
    values = np.random.default_rng(0).integers(-99, 99, (6, 1500)) / 4
    frame = pd.DataFrame(values).add_prefix("g").assign(g7=[0.0, 1, 1, 0, 1, 0])
    frame.insert(0, "name", ["007", "=1", 'a, "b"', "two\nlines", None, "é"])
    frame.to_csv(name, index=False) if name == "data.csv" else frame.to_parquet(name)
    table = table_of(name=name, skip_rows="-1")
    frame = frame[:-1]
    assert len(table.packed) >= 1500
    assert table.head(2, [8, 0]) == [("0.0", "007"), ("1.0", "=1")]
    assert_array_equal(table.numbers(range(1500, 0, -1)), frame.iloc[:, :0:-1])
    assert_array_equal(table.flags([8], blank_is_no=False)[:, 0], frame.g7)
    assert not table.is_distinct(8)
    with pytest.raises(ValueError, match="data row 2, column 'name'"):
        table.numbers([1, 0])

    added = Table.of(table.workspace, ["cluster"], [np.arange(5)])
    expected = frame.assign(cluster=np.arange(5))
    write_table(Path("out.parquet"), [table, added], table)
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), expected)
    write_table(Path("out.csv.gz"), [table, added], table)
    pd.testing.assert_frame_equal(pd.read_csv("out.csv.gz"), expected.replace("=1", "'=1"))


def test_short_wide_table_with_a_ragged_row(table_of):
    row = ",".join(["1.5"] * 1200) + "\n"
    with pytest.raises(ValueError, match=r"line 5: .* does not have the table's 1,200 cells"):
        table_of(row * 3 + "\n" + row[4:] + row)


def test_short_wide_arrays(workspace):
    values = np.random.default_rng(0).normal(size=(4, 1200))
    table = Table.of(workspace, [""] * 1201, [np.array(list("abcd")), *values.T])
    assert len(table.packed) == 1200
    assert table.cell(2, 0) == "c"
    assert_array_equal(table.numbers(range(1, 1201)), values)


@pytest.mark.parametrize("dtype", [">f8", ">f4", ">i4", ">u2", "f2", ">f2", np.longdouble, bool])
def test_arrays_of_any_byte_order_and_size(workspace, dtype):
    column = np.array([1, 9, 0, 9, 3]).astype(dtype)[::2]
    assert_array_equal(Table.of(workspace, ["w"], [column]).numbers([0])[:, 0], column)


def test_gzipped_array_leaves_no_mapped_file(tmp_path, workspace):
    with gzip.open(tmp_path / "x.npy.gz", "wb") as stream:
        np.save(stream, np.eye(3))
    before = set(workspace.folder.iterdir())
    assert_array_equal(load_array(Source(tmp_path / "x.npy.gz", ReadOptions(), workspace))[0], np.eye(3))
    assert set(workspace.folder.iterdir()) == before


def test_workbook_cells(table_of):
    with xlsxwriter.Workbook("data.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([["x", "name"], [950, "a\rb"], [1.234, "c\r\n5,d"], [2.345, '"e']]):
            sheet.write_row(number, 0, row)
    table = table_of(name="data.xlsx")
    assert cells_of(table) == [["950", "a\nb"], ["1.234", "c\n5,d"], ["2.345", '"e']]
