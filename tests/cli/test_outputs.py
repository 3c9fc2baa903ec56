"""--out and --centers-out."""

import gzip
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pytest import approx


def test_rows_come_back_unchanged_and_in_order(foci):
    foci.write("in.csv", 'id,x\n007,1.50\nNA,-2\n1e5,+90\n\nSão Paulo,91\n"a, ""b""",0\n')
    foci.run("cluster in.csv -k 2 --objective kmedian --out out.csv")
    rows = foci.rows("out.csv")
    assert list(rows[0]) == ["id", "x", "cluster", "center", "distance"]
    assert [row["id"] for row in rows] == ["007", "NA", "1e5", "São Paulo", 'a, "b"']
    assert [row["x"] for row in rows] == ["1.50", "-2", "+90", "91", "0"]
    places = {row["id"]: float(row["x"]) for row in rows}
    assert [float(row["distance"]) for row in rows] == [abs(places[row["id"]] - places[row["center"]]) for row in rows]


def test_order_holds_across_many_blocks(foci):
    x = np.random.default_rng(0).integers(0, 2, 300_000) * 100
    pl.DataFrame({"id": np.arange(len(x)), "x": x}).write_csv("in.csv")
    report = foci.json("cluster in.csv -k 2 --method lloyd --out out.csv")
    out = pl.read_csv("out.csv")
    assert np.array_equal(out["id"], np.arange(len(x)))
    assert np.ravel(report["centers"])[out["cluster"].to_numpy()] == approx(x)


def test_formulas_stay_text_in_a_spreadsheet(foci):
    foci.write("in.csv", "name,=x\n=1+1,-1\n@SUM(A1),5\n-2+3,9\n-4,20\n")
    foci.run("cluster in.csv -k 4 --objective kmedian --out out.csv --centers-out centers.csv")
    rows = foci.rows("out.csv")
    assert [row["name"] for row in rows] == [row["center"] for row in rows] == ["'=1+1", "'@SUM(A1)", "'-2+3", "-4"]
    assert rows[0]["'=x"] == "-1"
    assert {row["center"] for row in foci.rows("centers.csv")} == {row["name"] for row in rows}
    assert foci.json("cluster in.csv -k 4 --objective kmedian --fixed centers.csv")["cost"] == 0


def test_formats(foci):
    foci.write("in.csv", "id;x;cluster\n007;0,5;old\n=1;1,5;old\n")
    for name in ("out.csv", "out.tsv", "out.csv.gz", "out.parquet"):
        foci.run(f"cluster in.csv -k 1 --decimal-comma --out {name}")
    assert Path("out.csv").read_text().splitlines()[:2] == ["id;x;cluster;cluster_2;distance", "007;0,5;old;0;0,5"]
    assert gzip.decompress(Path("out.csv.gz").read_bytes()) == Path("out.csv").read_bytes()
    assert foci.rows("out.tsv", "\t") == foci.rows("out.csv", ";")
    assert pl.read_parquet("out.parquet").rows() == [("007", 0.5, "old", 0, 0.5), ("=1", 1.5, "old", 0, 0.5)]


def test_centers_out(foci):
    foci.write("in.csv", "cost,people\n0,3\n4,1\n100,2\n")
    foci.run("cluster in.csv -k 2 --weights people --centers-out centers.csv")
    rows = sorted(pl.read_csv("centers.csv").drop("cluster").rows(named=True), key=lambda row: row["cost"])
    assert rows == [
        approx({"rows": 2, "weight": 4, "cost_2": 12, "radius": 3, "cost": 1}),
        approx({"rows": 1, "weight": 2, "cost_2": 0, "radius": 0, "cost": 100}),
    ]


@pytest.mark.parametrize("name", ["line.csv", "./sub/../line.csv", "soft.csv", "hard.csv", "fixed.csv"])
@pytest.mark.parametrize("option", ["--out", "--centers-out"])
def test_an_input_is_never_overwritten(foci, option, name):
    foci.write("fixed.csv", "a\n")
    os.mkdir("sub")
    os.symlink("line.csv", "soft.csv")
    os.link("line.csv", "hard.csv")
    before = Path(name).read_text()
    assert "overwrite an input" in foci.error(f"cluster line.csv -k 2 --fixed fixed.csv {option} {name}")
    assert Path(name).read_text() == before


def test_redirected_input_is_never_overwritten(foci):
    with open("line.csv") as stream:
        command = [sys.executable, "-m", "foci", "cluster", "-", "-k", "2", "--out", "line.csv"]
        run = subprocess.run(command, stdin=stream, capture_output=True, text=True)
    assert run.returncode == 2
    assert "overwrite an input" in run.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [("--out no/out.csv", "folder"), ("--out out.pdf", "must end in"), ("--out a.csv --centers-out a.csv", "both")],
)
def test_impossible_output_is_refused_before_reading(foci, flags, message):
    assert message in foci.error(f"cluster unread.csv -k 2 {flags}")


WRITE_PAST_A_LIMIT = """
import resource, signal, sys
from pathlib import Path
import numpy as np
from foci.cli.files.table import Table
from foci.cli.files.workspace import open_workspace
from foci.cli.files.writing import write_table

with open_workspace() as workspace:
    table = Table.of(workspace, ["x"], [np.arange(100_000)])
    signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[1]))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
    write_table(Path("out.csv"), [table], table)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
@pytest.mark.parametrize("is_killed", [True, False])
def test_previous_output_survives_a_kill_or_a_full_disk(foci, tmp_path, is_killed):
    foci.write("out.csv", "previous\n")
    command = [sys.executable, "-c", WRITE_PAST_A_LIMIT, "SIG_DFL" if is_killed else "SIG_IGN"]
    run = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"TMPDIR": str(tmp_path)})
    assert Path("out.csv").read_text() == "previous\n"
    if is_killed:
        assert run.returncode == -signal.SIGXFSZ
    else:
        assert "Cannot write out.csv" in run.stderr
        assert sorted(os.listdir()) == ["line.csv", "out.csv"]
