"""Clusterings made elsewhere, and certificates."""

from dataclasses import replace

import pytest
from pytest import approx

from foci import load


def test_labels_in_a_column_keep_their_names(foci):
    foci.write("in.csv", "x,group\n0,10\n2,10\n10,9\n14,9\n3,9\n")
    report = foci.json("evaluate in.csv --labels group --out out.csv")
    assert (report["columns"], report["sizes"], report["cost"]) == (["x"], [3, 2], approx(64))
    assert [row["cluster"] for row in foci.rows("out.csv")] == ["10", "10", "9", "9", "9"]


@pytest.mark.parametrize(
    "labels", ["0\n0\n1\n1\n1\n", "label\nu\nu\nv\nv\nv\n", "name,zone\ne,v\nd,v\nc,v\nb,u\na,u\n"]
)
def test_labels_in_a_file(foci, labels):
    foci.write("labels.csv", labels)
    assert foci.json("evaluate line.csv --labels labels.csv --objective kmedian")["cost"] == 11


@pytest.mark.parametrize(
    ("labels", "message"), [("0\n1\n", "2 rows for 5 points"), ("name,zone\na,u\nb,v\n", "c, d, e")]
)
def test_labels_for_too_few_rows(foci, labels, message):
    foci.write("labels.csv", labels)
    assert message in foci.error("evaluate line.csv --labels labels.csv")


@pytest.mark.parametrize("objective", ["kmeans", "kmedian", "kcenter"])
def test_our_own_outputs_cost_what_was_reported(foci, objective):
    flags = f"line.csv --objective {objective}"
    cost = foci.json(f"cluster {flags} -k 2 --out out.csv --centers-out centers.csv")["cost"]
    assert foci.json(f"evaluate {flags} --centers centers.csv")["cost"] == approx(cost)
    assert foci.json(f"evaluate {flags} --labels out.csv")["cost"] <= cost * (1 + 1e-12)  # it picks the best centres


def test_centers_that_are_no_points(foci):
    foci.write("plan.csv", "site,x,y\nMid,12,0\nOld,0.5,0\n")
    foci.write("must.csv", "site,x,y\nOld,0.5,0\n")
    report = foci.json("evaluate line.csv --centers plan.csv --fixed must.csv --objective kmedian")
    assert (report["center_ids"], report["centers"], report["cost"]) == (["Old", "Mid"], [[0.5, 0], [12, 0]], 12)


def test_certificate_of_a_poor_clustering_is_bounded_by_the_optimum(foci):
    foci.write("plan.txt", "a\nb\n")
    command = "evaluate line.csv --centers plan.txt --objective kmedian --certify 2"
    report = foci.json(command)
    assert report["cost"] == 38
    assert 10.9 < report["lower_bound"] <= 11
    assert report["gap"] == approx(1 - report["lower_bound"] / 38)
    assert "Proved no clustering is more than 71" in foci.summary(command)


def test_verify(foci):
    foci.write("in.csv", "x,people,must\n0,1,1\n1,2,0\n10,3,0\n11,1,0\n20,1,0\n")
    made = foci.json(
        "cluster in.csv -k 2 --objective kmedian --weights people --fixed must --certify 2 --certificate p"
    )
    command = "verify in.csv p --weights people --exclude must"
    checked = foci.json(command)
    assert (checked["cost"], checked["lower_bound"]) == (13, approx(made["lower_bound"]))
    assert "Verified optimal" in foci.summary(command)
    assert "other data" in foci.error("verify in.csv p --weights people")
    assert "weights" in foci.error("verify in.csv p --columns x")
    replace(load("p"), cost=14.0, lower_bound=14.0).save("p")
    assert "proves only" in foci.error(command)
    assert "not a foci file" in foci.error("verify in.csv in.csv")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--certificate p", "needs --certify"),
        ("--certify 0", "positive"),
        ("--certify 1 --certificate line.csv", "input"),
    ],
)
def test_faulty_request_for_a_proof(foci, flags, message):
    assert message in foci.error(f"cluster line.csv -k 2 {flags}")
