"""Candidates, fixed centres and radii, on every kind of file."""

import pytest
from pytest import approx

KMEDIAN = "--objective kmedian"


def test_yes_no_columns(foci):
    foci.write("in.csv", "name,x,may,must\na,0,0,yes\nb,1,0,\nc,10,1,no\nd,11,0,\ne,20,1,\n")
    report = foci.json(f"cluster in.csv -k 2 {KMEDIAN} --candidates may --fixed must")
    assert (report["center_ids"], report["cost"], report["n_fixed"]) == (["a", "c"], 12, 1)
    assert report["columns"] == ["x"]


@pytest.mark.parametrize("candidates", ["c\ne\n", "Name\ne\nc\n", "note,name\nold,c\nnew,e\n"])
def test_files_of_names(foci, candidates):
    foci.write("may.csv", candidates)
    foci.write("must.txt", "a\n")
    report = foci.json(f"cluster line.csv -k 2 {KMEDIAN} --candidates may.csv --fixed must.txt")
    assert (report["center_ids"], report["cost"]) == (["a", "c"], 12)


@pytest.mark.parametrize(
    ("fixed", "name", "cost"), [("West\n", "West", 15), ("depot,x,y\nOld,0.5,0\n", "Old", 11), ("x,y\n1,0\n", "1", 11)]
)
def test_files_of_rows(foci, fixed, name, cost):
    foci.write("sites.csv", "Y,site,X\n0,West,-2\n0,Mid,11\n0,East,90\n")
    foci.write("must.csv", fixed)
    report = foci.json(f"cluster line.csv -k 2 {KMEDIAN} --candidates sites.csv --fixed must.csv")
    assert (report["center_ids"], report["cost"]) == ([name, "Mid"], approx(cost))
    assert report["centers"][1] == [11, 0]


def test_fixed_points_beside_separate_sites(foci):
    foci.write("in.csv", "name,x,y,must\na,0,0,\nb,1,0,x\nc,10,0,\n")
    foci.write("sites.csv", "site,x,y\nMid,11,0\nEast,90,0\n")
    report = foci.json(f"cluster in.csv -k 2 {KMEDIAN} --candidates sites.csv --fixed must")
    assert (report["center_ids"], report["cost"]) == (["b", "Mid"], 2)


def test_given_rows_are_scaled_like_the_data(foci):
    foci.write("must.csv", "x,y\n20,0\n")
    report = foci.json("cluster line.csv -k 3 --scale --fixed must.csv")
    assert report["centers"][0] == approx([20, 0])
    assert sorted(x for x, _ in report["centers"]) == approx([0.5, 10.5, 20])


@pytest.mark.parametrize(
    ("fixed", "message"),
    [
        ("Paris\n", "'Paris' (data rows 1, 3)"),
        ("Lyons\nRome\nPisa\n", "'Lyons', 'Pisa'"),
        ("Rome\nRome\n", "more than once"),
    ],
)
def test_name_that_is_shared_unknown_or_repeated(foci, fixed, message):
    foci.write("in.csv", "name,x\nParis,0\nRome,4\nParis,9\n")
    foci.write("must.txt", fixed)
    assert message in foci.error(f"cluster in.csv -k 3 {KMEDIAN} --id name --fixed must.txt")


def test_radius(foci):
    report = foci.json("cluster line.csv --radius 1")
    assert (report["objective"], report["k"], report["cost"]) == ("kcenter", 3, 1)


def test_matrix_of_points_by_sites(foci):
    foci.write("times.csv", ",North,South\nAl,1,9\nBo,8,2\nCy,7,inf\n")
    foci.write("people.csv", "id,weight\nCy,1\nAl,10\nBo,1\n")
    report = foci.json("cluster times.csv --as matrix -k 1 --weights people.csv --out out.csv")
    assert (report["center_ids"], report["cost"]) == (["North"], 25)
    assert foci.rows("out.csv")[2] == {"id": "Cy", "cluster": "0", "center": "North", "distance": "7.0"}
    foci.write("must.txt", "South\n")
    assert foci.json("cluster times.csv --as matrix -k 2 --fixed must.txt")["center_ids"] == ["South", "North"]


def test_depots_on_a_road_network(foci):
    foci.write("roads.csv", "from,to,km\n10,20,1\n20,30,1\n30,40,5\n40,50,1\n")
    foci.write("demand.csv", "node,demand\n10,1\n30,1\n40,1\n50,3\n")
    foci.write("depots.csv", "10\n")
    report = foci.json("cluster roads.csv --as edges -k 2 --weights demand.csv --fixed depots.csv --out out.csv")
    assert (report["center_ids"], report["cost"]) == (["10", "50"], 3)
    assert {row["node"]: row["center"] for row in foci.rows("out.csv")}["20"] == "10"


def test_centers_of_baskets_name_their_items(foci):
    foci.write("baskets.txt", "tea,jam\ntea\ntea,milk\ntea,jam\n")
    foci.run("cluster baskets.txt --as baskets -k 1 --centers-out centers.csv")
    (center,) = foci.rows("centers.csv")
    assert [float(center[item]) for item in ("tea", "jam", "milk")] == [1, 0.5, 0.25]


def test_node_without_demand_may_reach_no_center(foci):
    foci.write("roads.csv", "from,to,km\na,b,1\nc,d,1\n")
    foci.write("demand.csv", "node,demand\na,2\nb,1\n")
    foci.run("cluster roads.csv --as edges -k 1 --weights demand.csv --out out.csv")
    assert foci.rows("out.csv")[3] == {"node": "d", "cluster": "-1", "center": "", "distance": "inf"}
    assert "unreachable" in foci.error("cluster roads.csv --as edges -k 1")


def test_centers_of_a_survey_name_their_categories(foci):
    foci.write("survey.csv", "drink,size\ntea,big\ntea,big\ntea,small\nmilk,big\n")
    command = "cluster survey.csv --as categories -k 1 --centers-out centers.csv"
    foci.run(command)
    assert float(foci.rows("centers.csv")[0]["drink=tea"]) == 0.75
    foci.run(f"{command} --metric hamming")
    assert [(row["drink"], row["size"]) for row in foci.rows("centers.csv")] == [("tea", "big")]
