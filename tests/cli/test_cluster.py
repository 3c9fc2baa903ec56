"""The command, from a file to its summary."""

import shlex
import subprocess
import sys

import numpy as np
import pytest
from pytest import approx

import foci as library


def test_summary_begins_with_what_was_read(foci):
    foci.write("shops.csv", "id,kind,x,y\n7,a,0,0\n9,a,1,1\n4,b,10,10\n5,b,11,11\n")
    summary = foci.summary("cluster shops.csv -k 2")
    assert summary.startswith(
        "Read shops.csv: 4 rows, with a header Columns x, y Left out id (identifier), kind (text)"
    )
    assert "k-means, 2 centres" in summary
    assert "Cost 2 (sum of squared distances)" in summary


@pytest.mark.parametrize(
    ("flags", "arguments"),
    [
        ("", {}),
        ("--effort 2 --threads 1", {"method": library.Auto(2)}),
        ("--method lloyd --seed 3", {"method": library.Lloyd(), "seed": 3}),
        (
            "--objective kcenter --method gonzalez --seed 5",
            {"objective": "kcenter", "method": library.Gonzalez(), "seed": 5},
        ),
        ("--metric manhattan --method swap", {"metric": "manhattan", "method": library.Swap()}),
        ("--candidates points --method swap2", {"candidates": "points", "method": library.Swap(2)}),
    ],
)
def test_same_answer_as_the_library(foci, flags, arguments):
    points = np.random.default_rng(0).normal(size=(60, 3))
    np.savetxt("points.csv", points, delimiter=",")
    report, expected = foci.json(f"cluster points.csv -k 5 {flags}"), library.cluster(points, 5, **arguments)
    assert (report["objective"], report["k"], report["stop"]) == (expected.objective, 5, expected.stop)
    assert (report["cost"], report["sizes"]) == (expected.cost, expected.sizes.tolist())
    assert (report["guarantee"] or {}).get("factor") == (expected.guarantee and expected.guarantee.factor)


def test_time_limit_is_passed_on(foci):
    np.save("points.npy", np.random.default_rng(0).normal(size=(500, 2)))
    assert "time" in foci.json("cluster points.npy -k 20 --time-limit 1e-9")["stop"]


def test_standard_input(foci):
    assert foci.json("cluster - -k 1", input="0\n2\n")["cost"] == 2


def test_scaled_centers_are_in_the_files_units(foci):
    foci.write("people.csv", "age,income\n20,50000\n22,52000\n60,51000\n62,53000\n20,51500\n62,50500\n")
    assert "'income' holds nearly all the spread" in foci.summary("cluster people.csv -k 1")
    assert foci.json("cluster people.csv -k 1 --scale")["centers"] == [approx([41, 308000 / 6])]


def test_too_few_distinct_points_is_a_note(foci):
    foci.write("same.csv", "x\n0\n0\n5\n5\n9\n")
    report = foci.json("cluster same.csv -k 5")
    assert (report["k"], report["cost"]) == (3, 0)
    assert "distinct" in report["notes"][0]


def test_names_stay_text_at_the_terminal(foci):
    foci.write("odd.csv", "name,[red]x\n[bold]x,1\n\x1b[31m<b>,5\n:smile:,9\n")
    summary = foci.summary("cluster odd.csv -k 3 --objective kmedian")
    assert all(text in summary for text in ("[bold]x", "[red]x", r"\x1b[31m<b>", ":smile:"))
    assert "\x1b" not in summary


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nowhere.csv -k 2", "nowhere.csv: No such file"),
        (". -k 2", "directory"),
        ("line.csv", "-k"),
        ("line.csv -k 2 --radius 3", "either"),
        ("line.csv -k 0", "k"),
        ("line.csv -k 6", "6"),
        ("line.csv -k 2 --metric nearness", "nearness"),
        ("line.csv -k 2 --objective best", "best"),
        ("line.csv -k 2 --method magic", "magic"),
        ("line.csv -k 2 --method lloyd --effort 2", "--effort"),
        ("line.csv -k 2 --threads -1", "threads"),
        ("line.csv -k 2 --encoding klingon", "klingon"),
        ("line.csv -k 2 --weights people", "'people' is neither a file nor a column"),
        ("line.csv -k 2 --weights y", "every weight"),
        ("line.csv -k 2 --metric haversine --scale", "--scale"),
    ],
)
def test_bad_input_gets_one_plain_message(foci, arguments, message):
    assert message in foci.error(f"cluster {arguments}")


def test_example_shows_its_credit_and_the_same_command(foci):
    outcome = foci.run("example -k 3")
    command, credit, _, summary = outcome.stdout.split("\n", 3)
    assert "GeoNames" in credit
    assert "CC BY 4.0" in credit
    assert "k-median, 3 centres, haversine" in summary
    assert foci.run(shlex.split(command)[2:]).stdout == summary


def test_help_imports_nothing_heavy():
    run = subprocess.run([sys.executable, "-X", "importtime", "-m", "foci", "--help"], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "cluster" in run.stdout
    assert "typer" in imported
    assert not imported & {"numpy", "numba", "duckdb", "scipy"}


def test_exact_methods_and_objectives_without_centres(foci):
    exact = foci.json("cluster line.csv -k 2 --objective kcenter --method exact")
    assert (exact["cost"], exact["stop"]) == (9, "optimal")
    assert foci.json("cluster line.csv -k 2 --method ptas --eps 0.3")["guarantee"]["factor"] <= 1.3
    assert "--eps applies to --method ptas" in foci.error("cluster line.csv -k 2 --eps 0.3")
    paired = foci.json("cluster line.csv -k 3 --objective minsum --out out.csv --centers-out c.csv --save fit.foci")
    assert (paired["cost"], paired["centers"]) == (2, None) and list(foci.rows("c.csv")[0]) == [
        "cluster",
        "rows",
        "cost",
    ]
    assert "has no centres" in foci.error("assign line.csv fit.foci")
