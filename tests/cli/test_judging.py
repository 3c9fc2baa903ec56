"""`foci evaluate`, on clusterings made elsewhere."""

import pytest
from pytest import approx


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
