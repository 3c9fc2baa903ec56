import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from large_inputs import bits, blobs, distances
from typer.testing import CliRunner

import foci
from foci.cli.commands import app

X = blobs()


def run(arguments, code=0, command="cluster"):
    outcome = CliRunner().invoke(app, [command, *arguments.split()], catch_exceptions=False)
    assert outcome.exit_code == code, outcome.output
    return " ".join(outcome.output.split())


@pytest.fixture(autouse=True)
def frame(tmp_path, monkeypatch):
    """Twelve files, one of them empty, in a folder whose name is a pattern."""
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame({"name": [f"=p{row}" for row in range(6000)], "x": X[:, 0], "yz": list(X[:, 1:])})
    frame["w"] = np.arange(6000) % 3
    (tmp_path / "a[1]").mkdir()
    (tmp_path / "a[1]/_SUCCESS").touch()
    for part in range(12):
        frame[550 * part : 550 * (part + 1)].to_parquet(
            f"a[1]/part.{part}.parquet", row_group_size=200, index=False, schema=schema_of(frame)
        )
    return frame


def schema_of(frame):
    import pyarrow

    return pyarrow.Schema.from_pandas(frame, preserve_index=False)


def check_rows(table, report, rows, weights=1):
    expected = distances(rows, report["centers"], report["metric"])
    np.testing.assert_allclose(table.distance, expected.min(axis=1), atol=1e-9)
    np.testing.assert_array_equal(table.cluster, expected.argmin(axis=1))
    assert report["cost"] == pytest.approx(np.sum(weights * table.distance ** (1 + (report["objective"] == "kmeans"))))


def test_a_folder_of_parquet_files(frame):
    report = json.loads(run("a[1] -k 6 --objective kmedian --effort 0.1 --weights w --out out.csv --json"))
    table = pd.read_csv("out.csv")
    assert (report["rows"], report["columns"]) == (6000, ["x", "yz"])
    assert report["center_ids"] == frame.name[report["center_indices"]].tolist()
    assert table.name.tolist() == ("'" + frame.name).tolist()
    assert table.center.tolist() == ["'" + report["center_ids"][cluster] for cluster in table.cluster]
    check_rows(table, report, X, frame.w)


def test_the_summary():
    summary = run("a[1] -k 2 --weights w --centers-out centers.csv")
    assert "6,000 rows in 12 files" in summary
    assert "Weights w, 6,000 in all" in summary
    assert list(pd.read_csv("centers.csv").columns[-3:]) == ["x", "yz1", "yz2"]


def test_a_large_npy_file_is_streamed(small_blocks):
    np.save("x.npy", X.astype(np.float16))
    np.save("w.npy", np.arange(6000))
    report = json.loads(run("x.npy -k 4 --weights w.npy --out out.parquet --json"))
    table = pd.read_parquet("out.parquet")
    assert table.row.tolist() == list(range(1, 6001))
    check_rows(table, report, X.astype(np.float16), np.arange(6000))
    assert report["plan"]
    assert "--certify needs all the rows" in run("x.npy -k 4 --certify 0.1", code=2)
    assert "Proved" in run("x.npy -k 4 --certify 0.1 --in-memory")


def test_a_folder_is_saved_and_assigned(frame):
    report = json.loads(run("a[1] -k 4 --objective kmedian --effort 0.1 --weights w --save x.foci --out a.csv --json"))
    saved, first = foci.load("x.foci"), pd.read_csv("a.csv")
    assert (saved.center_ids.tolist(), list(saved.plan)) == (report["center_ids"], report["plan"])
    assert saved.labels.tolist() == first.cluster.tolist()
    assigned = json.loads(run("a[1] x.foci --out b.csv --json", command="assign"))
    pd.testing.assert_frame_equal(pd.read_csv("b.csv"), first)
    assert assigned["sizes"] == report["sizes"]
    assert (assigned["mean_distance"], assigned["max_distance"]) == pytest.approx(first.distance.agg(["mean", "max"]))
    assert "would overwrite an input" in run("a[1] x.foci --out a[1]/part.3.parquet", code=2, command="assign")


@pytest.mark.parametrize("fit", ["table.csv --scale", "table.csv --objective kcenter --scale", "x.npy"])
@pytest.mark.parametrize("new", ["x.npy", "table.parquet"])
def test_assigning_in_blocks_agrees_with_assigning_in_memory(fit, new, request):
    table = pd.DataFrame(X * [1, 100, 1], columns=["a", "b", "c"])
    table.to_csv("table.csv", index=False)
    table[["a", "b", "c"] if fit == "x.npy" else ["c", "a", "b"]].to_parquet("table.parquet", row_group_size=700)
    np.save("x.npy", table.to_numpy())
    run(f"{fit} -k 4 --effort 0.1 --save x.foci")
    assert "in blocks" not in run(f"{new} x.foci --out whole.csv", command="assign")
    request.getfixturevalue("small_blocks")
    assert "in blocks" in run(f"{new} x.foci --out blocks.csv", command="assign")
    pd.testing.assert_frame_equal(pd.read_csv("blocks.csv"), pd.read_csv("whole.csv"))
    assert pd.read_csv("blocks.csv").cluster.tolist() == foci.load("x.foci").labels.tolist()


def test_assigning_places_and_packed_bits_in_blocks(small_blocks):
    places = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (900, 2)) * [170, 80], columns=["lon", "lat"])
    places.to_parquet("places.parquet")
    np.save("places.npy", places.to_numpy())
    np.save("bits.npy", packed := np.packbits(bits(), axis=1))
    for data, files in [
        (foci.Vectors(places, "haversine"), ["places.parquet", "places.npy"]),
        (foci.Bits(packed, "tanimoto", packed=True), ["bits.npy --packed"]),
    ]:
        result = foci.cluster(data, 3, "kcenter", method=foci.Gonzalez())
        result.save("x.foci")
        for file in files:
            assert "in blocks" in run(f"{file} x.foci --out out.csv", command="assign")
            np.testing.assert_allclose(pd.read_csv("out.csv").distance, result.distances, atol=1e-6)


def test_what_cannot_be_assigned_in_blocks(small_blocks):
    foci.cluster(pd.DataFrame(X[:50, :2], columns=["x", "v"]), 2).save("x.foci")
    assert "lacks the column 'v'" in run("a[1] x.foci", code=2, command="assign")
    np.save("x.npy", X)
    assert "3 columns, but the data has 2" in run("x.npy x.foci", code=2, command="assign")
    foci.cluster(foci.Matrix(1 - np.eye(3)), 2).save("x.foci")
    assert "x.foci needs matrix" in run("a[1] x.foci", code=2, command="assign")


def test_on_a_scheduler(scheduler):
    np.save("bits.npy", np.packbits(bits(), axis=1))
    report = json.loads(run(f"bits.npy --packed -k 3 --method gonzalez --scheduler {scheduler} --out out.csv --json"))
    check_rows(pd.read_csv("out.csv"), report, np.pad(bits(), ((0, 0), (0, 5))))
    assert run(f"a[1] -k 3 --json --scheduler {scheduler}") == run("a[1] -k 3 --json")


def test_a_bad_value_is_named_by_its_row_in_all_files(frame):
    frame.loc[5600, "x"] = None
    frame[5500:].to_parquet("a[1]/part.10.parquet", index=False, schema=schema_of(frame))
    assert "NaN at row 5601, column 'x'" in run("a[1] -k 3", code=2)


def test_refusals(frame, tmp_path):
    (tmp_path / "none").mkdir()
    for arguments, message in [
        ("a[1] -k 3 --certify 1", "--certify needs all the rows"),
        ("a[1] -k 3 --fixed w", "--fixed needs all the rows"),
        ("a[1] -k 3 --scale", "--scale needs all the rows"),
        ("a[1] -k 3 --skip-rows 1", "--skip-rows does not apply"),
        ("a[1] -k 3 --as categories", "only vectors and bits"),
        ("a[1] -k 3 --columns name", "'name' of"),
        ("a[1] -k 3 --in-memory", "is for a .npy file"),
        ("a[1] -k 3 --out a[1]/part.3.parquet", "would overwrite an input"),
        ("none -k 3", "no .parquet files"),
    ]:
        assert message in run(arguments, code=2)
    frame[["x"]].to_parquet("a[1]/stray.parquet")
    assert "stray.parquet has other columns" in run("a[1] -k 3", code=2)


def test_the_index_that_dask_writes_is_no_feature(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 2)), columns=["a", "b"])
    dd.from_pandas(frame, 3).to_parquet(tmp_path / "parts")
    arguments = ["cluster", str(tmp_path / "parts"), "-k", "1"]
    cost = json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)["cost"]
    assert cost == pytest.approx(frame.var(ddof=0).sum() * 90)
    assert CliRunner().invoke(app, [*arguments, "--out", str(tmp_path / "parts/out.parquet")]).exit_code == 2
