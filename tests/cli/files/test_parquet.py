"""Parquet as data frames write it."""

import datetime
import os
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from foci.cli.files import writing
from foci.cli.files.large import read_in_blocks
from foci.cli.files.options import ReadOptions
from foci.cli.files.source import Source
from foci.cli.files.table import Table
from foci.cli.files.tables import read_table
from foci.cli.files.writing import write_table


@pytest.fixture
def source(tmp_path, monkeypatch, workspace):
    monkeypatch.chdir(tmp_path)
    return lambda name, **options: Source(Path(name), ReadOptions(**options), workspace)


def meanings(table):
    return {table.names[column]: meaning for column, meaning in table.stored_as.items()}


def written(table, name):
    write_table(Path(name), [table, Table.of(table.workspace, ["cluster"], [np.arange(len(table))])], table)
    return name


def shops():
    columns = {
        "x": [1.5, 2, 9],
        "wait": pd.to_timedelta(["1 days 02:03:04.5", "-3 hours", None]),
        "month": pd.PeriodIndex(["2020-01", None, "1969-12"], freq="M"),
        "band": pd.interval_range(0, 3),
        "day": pd.date_range("2020", periods=3),
        "grade": pd.Categorical([3, 1, 3]),
    }
    return pd.DataFrame(columns, pd.Index([7, 3, 4], name="store"))


MEANINGS = {"wait": "duration", "month": "date", "band": "duration", "day": "date", "grade": "category"}


@pytest.mark.parametrize("is_folder", [False, True])
def test_pandas_types_are_marked_and_come_back(source, is_folder):
    frame = shops()
    os.mkdir("parts")
    frame.to_parquet("parts/a.parquet")
    table = (
        read_in_blocks(source("parts", columns="x"), False)[0].rows
        if is_folder
        else read_table(source("parts/a.parquet"))
    )
    assert meanings(table) == MEANINGS | {"store": "index"}

    text = pd.read_csv(written(table, "out.csv"), dtype=str, keep_default_na=False)
    assert text.wait.tolist() == ["1 days 02:03:04.500000", "-1 days +21:00:00", ""]
    assert text.month.tolist() == ["2020-01", "", "1969-12"]
    assert text.band.tolist() == ["(0, 1]", "(1, 2]", "(2, 3]"]
    back = pd.read_parquet(written(table, "out.parquet")).set_index("store").drop(columns="cluster")
    pd.testing.assert_frame_equal(back, frame.astype({"grade": int}))
    assert pl.read_parquet("out.parquet", columns=["wait"])["wait"][1] == datetime.timedelta(hours=-3)


def test_without_pyarrow_they_come_back_as_text(source, monkeypatch):
    shops().to_parquet("a.parquet")
    monkeypatch.setattr(writing, "find_spec", lambda name: None)
    assert pd.read_parquet(written(read_table(source("a.parquet")), "out.parquet")).month[0] == "2020-01"


def test_periods_and_durations_read_as_pandas_shows_them(source):
    frequencies = ["Y", "Y-JUN", "Q", "Q-MAR", "M", "2M", "W", "W-WED", "D", "h", "min", "s", "ms", "us", "ns"]
    counts = [-101, -1, 0, 5, 601]
    columns = {frequency: pd.PeriodIndex.from_ordinals(counts, freq=frequency) for frequency in frequencies}
    columns |= {f"in {unit}": np.array(counts, f"m8[{unit}]") for unit in ("s", "ms", "us", "ns")}
    frame = pd.DataFrame(columns)
    frame.to_parquet("a.parquet")
    table = read_table(source("a.parquet"))
    for column, name in enumerate(frame):
        assert [cell for (cell,) in table.head(5, [column])] == [str(cell) for cell in frame[name]], name


def test_a_named_range_of_pandas_is_a_column(source):
    pd.DataFrame({"x": [1.5, 2, 9]}, pd.RangeIndex(10, 40, 10, name="store")).to_parquet("a.parquet")
    table = read_table(source("a.parquet"))
    assert meanings(table) == {"store": "index"}
    assert table.head(3, [0, 1]) == [("1.5", "10"), ("2.0", "20"), ("9.0", "30")]


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_polars_types_are_marked_and_come_back(source, unit):
    wait = pl.Series([datetime.timedelta(hours=25)], dtype=pl.Duration(unit))
    frame = pl.DataFrame({"x": [5], "wait": wait, "zone": pl.Series(["7"], dtype=pl.Categorical)})
    frame.write_parquet("a.parquet")
    table = read_table(source("a.parquet"))
    assert meanings(table) == {"wait": "duration", "zone": "category"}
    assert table.cell(0, 1) == "1 days 01:00:00"
    assert pl.read_parquet(written(table, "out.parquet"))["wait"].equals(frame["wait"], check_dtypes=True)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32])
def test_lists_of_bits(source, dtype):
    bits = np.random.default_rng(0).integers(0, 2, (5, 9))
    pd.DataFrame({"first": bits[:, 0], "rest": list(bits[:, 1:].astype(dtype))}).to_parquet("a.parquet")
    assert_array_equal(read_table(source("a.parquet")).flags([0, 1], blank_is_no=False), bits)


@pytest.mark.parametrize("faulty", [[0, 2], [0, None], [0], None])
def test_faulty_list_of_bits_is_named(source, faulty):
    pl.DataFrame({"bits": [[0, 1], faulty]}).write_parquet("a.parquet")
    with pytest.raises(ValueError, match="data row 2, column 'bits'"):
        read_table(source("a.parquet")).flags([0], blank_is_no=False)


def test_parts_from_different_writers(source):
    os.mkdir("parts")
    first = {"name": ["a", "b"], "x": np.int32([1, 2]), "v": [[1.0, 2], [3.0, 4]], "note": [None, None]}
    pd.DataFrame(first, index=[5, 3]).to_parquet("parts/1.parquet", index=True)
    vectors = pl.Series([[5, 6]], dtype=pl.Array(pl.Float32, 2))
    pl.DataFrame({"v": vectors, "x": [2.5], "note": ["n"], "name": ["c"]}).write_parquet("parts/2.parquet")
    third = {"x": [2**40], "name": pa.array(["d"]).dictionary_encode(), "v": [[7, 8]], "note": ["m"]}
    pq.write_table(pa.table(third), "parts/3.parquet", use_compliant_nested_type=False)
    dataset, _ = read_in_blocks(source("parts", columns="x,v"), False)
    back = pd.read_parquet(written(dataset.rows, "out.parquet"))
    assert back.name.tolist() == list("abcd")
    assert back.x.tolist() == [1, 2, 2.5, 2**40]
    assert_array_equal(np.stack(back.v), [[1, 2], [3, 4], [5, 6], [7, 8]])

    pq.write_table(pa.table(third | {"x": ["7"]}), "parts/4.parquet")
    with pytest.raises(ValueError, match=r"4.parquet has other columns, or other types, than .*: x\."):
        read_in_blocks(source("parts", columns="x,v"), False)


@pytest.mark.skipif(os.name == "nt", reason="Windows forbids these names")
def test_each_file_of_a_folder_is_read_once_and_without_links(source, monkeypatch):
    monkeypatch.delattr(os, "symlink")
    os.mkdir("it's [1]")
    names = ["*", "a?", "a[1]", "a1", "q\"'", "{a,b}", "k=v"]
    for name in names:
        with open(f"it's [1]/{name}.parquet", "wb") as stream:
            pq.write_table(pa.table({"name": [name], "x": [1.5]}), stream)
    dataset, _ = read_in_blocks(source("it's [1]", columns="x"), False)
    assert sorted(pd.read_parquet(written(dataset.rows, "out.parquet")).name) == sorted(names)
