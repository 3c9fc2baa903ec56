"""Long tables of pairs, networks with one-way streets, and wide matrices with more than distances."""

import numpy as np
import pytest

COSTS = "\n1,1,40\n1,2,50\n2,1,45\n2,2,60\n3,1,30\n3,2,70\n"
HEADERS = [
    "origin,destination,minutes",
    "OriginID,DestinationID,Total_TravelTime",
    "InputID,TargetID,Distance",
    "from_id,to_id,travel_time",
    "customer,store,km",
    "here,there,minutes",
    "von,nach,minuten",
    "home,clinic,effort",
]


@pytest.mark.parametrize("header", HEADERS)
def test_long_table(foci, header):
    foci.write("od.csv", header + COSTS)
    assert "--as pairs" in foci.error("cluster od.csv -k 2")
    assert foci.json("cluster od.csv -k 2 --as pairs")["cost"] == 115
    assert "--as pairs" in foci.json("cluster od.csv -k 2 --as edges")["notes"][0]


def test_long_table_is_no_wide_matrix(foci):
    foci.write("od.csv", HEADERS[0] + COSTS)
    assert "--as pairs" in foci.error("cluster od.csv -k 1 --as matrix")


SERVICE = "distance,name,DestinationName,demand\n1,A,x,10\n9,A,y,1\n8,A,z,1\n5,B,x,10\n1,B,y,1\n1,B,z,1\n"


def test_demand_on_each_pair_tells_the_origins(foci):
    foci.write("od.csv", SERVICE)
    assert "--as pairs" in foci.error("cluster od.csv -k 1")
    assert "--weights demand" in foci.error("cluster od.csv -k 1 --as pairs")
    report = foci.json("cluster od.csv -k 1 --as pairs --weights demand --out out.csv")
    assert (report["center_ids"], report["cost"]) == (["A"], 27)
    assert report["reading"]["columns"] == "DestinationName (origin), name (site), distance (cost)"
    assert [row["DestinationName"] for row in foci.rows("out.csv")] == ["x", "y", "z"]
    assert "data row 2" in foci.error("cluster od.csv -k 1 --as pairs --weights demand --columns 2,3,1")


def test_pairs_with_side_files_proofs_and_new_rows(foci):
    foci.write("od.csv", HEADERS[0] + COSTS + "4,2,5\n")
    foci.write("people.csv", "origin,demand\n4,2\n1,1\n")
    foci.write("open.txt", "2\n")
    reading = "od.csv --as pairs --weights people.csv"
    assert foci.json(f"cluster {reading} -k 1 --fixed open.txt")["cost"] == 60
    assert foci.json(f"cluster {reading} -k 2 --certify 1 --save od.foci")["cost"] == 50
    assert foci.json(f"verify {reading} od.foci")["optimal"]
    foci.write("new.csv", "origin,destination,minutes\n8,2,7\n9,2,3\n9,5,1\n")
    foci.run("assign new.csv od.foci --as pairs --out out.csv")
    assert [(row["center"], float(row["distance"])) for row in foci.rows("out.csv")] == [("2", 7), ("2", 3)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADERS[0] + COSTS + "1,2,51\n", "'1', '2' different costs"),
        (HEADERS[0] + COSTS + "4,2,\n", "--missing unreachable"),
        (HEADERS[0] + COSTS + "4,2,-1\n", "data row 7"),
        (HEADERS[0] + COSTS + ",2,1\n", "names no origin"),
        ("origin,destination,minutes,km\n1,1,4,3\n1,2,5,4\n", "minutes or km"),
    ],
)
def test_faulty_pairs(foci, content, message):
    foci.write("od.csv", content)
    assert message in foci.error("cluster od.csv -k 1 --as pairs")


@pytest.mark.parametrize(
    "content",
    [
        "id,source,target,cost,reverse_cost\n1,a,b,1,-1\n2,b,c,1,-1\n3,c,a,10,4\n",
        "u,v,length,oneway\na,b,1,True\nb,c,1,yes\nc,a,10,1\na,c,4,1\n",
        "from,to,km,one_way\nb,a,1,-1\nb,c,1,yes\nc,a,10,no\n",
    ],
)
def test_one_way_streets(foci, content):
    foci.write("roads.csv", content)
    foci.write("depot.txt", "a\n")
    assert foci.json("evaluate roads.csv --as edges --centers depot.txt")["cost"] == 21
    column = content.splitlines()[0].split(",")[-1]
    assert foci.json(f"evaluate roads.csv --as edges --centers depot.txt --exclude {column}")["cost"] == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("from,to,length,minutes\na,b,1,2\n", "length or minutes"),
        ("from,to,km,oneway\na,b,1,T\n", "which way"),
        ("from,to,km,reverse_cost\na,b,1,-1\n", "differ by direction"),
    ],
)
def test_unclear_network(foci, content, message):
    foci.write("roads.csv", content)
    assert message in foci.error("cluster roads.csv --as edges -k 1")


ZONES = ",SiteA,SiteB\n1,30,40\n2,35,25\n4,20,45\n7,50,15\n"


def test_numbers_that_name_a_matrix_s_rows(foci):
    foci.write("m.csv", "zone" + ZONES)
    report = foci.json("cluster m.csv --as matrix -k 1")
    assert (report["center_ids"], report["cost"]) == (["SiteB"], 125)
    assert report["reading"]["candidates"] == "2 sites: SiteA, SiteB"
    foci.write("m.csv", "Gebiet" + ZONES)
    assert "--id none" in foci.error("cluster m.csv --as matrix -k 1")
    assert foci.json("cluster m.csv --as matrix -k 1 --id 1")["cost"] == 125
    assert foci.json("cluster m.csv --as matrix -k 1 --id none")["cost"] == 14
    foci.write("m.csv", "SiteC" + ZONES)
    assert foci.json("cluster m.csv --as matrix -k 1")["center_ids"] == ["SiteC"]


def test_weights_and_blanks_in_a_wide_matrix(foci):
    foci.write("m.csv", "town,demand,North,South\nAl,10,1,9\nBo,1,,2\nCy,1,7,\n")
    command = "cluster m.csv --as matrix -k 2"
    assert "--missing unreachable" in foci.error(f"{command} --weights demand")
    assert "--weights demand" in foci.error(f"{command} --missing unreachable")
    assert foci.json(f"{command} --missing unreachable --weights demand")["cost"] == 19
    assert foci.json(f"{command} --missing unreachable --exclude demand")["cost"] == 10


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [("0,3,\n3,0,\n4,5,\n", "", "blank"), ("0,,\n3,0,\n4,5,0\n", "--missing unreachable", "triangle")],
)
def test_blanks_that_are_not_unreachable(foci, content, flags, message):
    foci.write("m.csv", content)
    assert message in foci.error(f"cluster m.csv --as matrix -k 1 {flags}")


def test_condensed_order_is_said(foci):
    line = np.array([0, 1, 3, 7, 15])
    distances = abs(line - line[:, None])
    np.save("upper.npy", distances[np.triu_indices(5, 1)])
    np.save("lower.npy", distances[np.tril_indices(5, -1)])
    for arguments, order in (("upper.npy", "upper order"), ("lower.npy --order lower", "lower order")):
        report = foci.json(f"cluster {arguments} --as matrix -k 1")
        assert report["cost"] == 21
        assert order in report["reading"]["read"]


def test_points_that_may_separate_thousands_in_a_matrix(foci):
    foci.write("m.csv", "0;950;1.200\n950;0;2.000\n1.200;2.000;0\n")
    assert "1200 or 1.2" in foci.error("cluster m.csv --as matrix -k 1")
    assert foci.json("cluster m.csv --as matrix -k 1 --decimal-comma")["cost"] == 2150
    assert foci.json("cluster m.csv --as matrix -k 1 --decimal-point")["cost"] == 3.2


def test_names_that_differ_by_a_slip_are_noted(foci):
    foci.write("roads.csv", "from,to,km\nBath,Cork,1\ncork.,Hull,1\n")
    assert "'Cork' and 'cork.'" in foci.json("cluster roads.csv --as edges -k 2")["notes"][0]


def test_row_names_in_a_later_column_are_no_site(foci):
    foci.write("m.csv", "SiteA,SiteB,zone\n30,40,1\n35,25,2\n20,45,4\n50,15,7\n")
    assert "'zone'" in foci.error("cluster m.csv --as matrix -k 1")
    assert foci.json("cluster m.csv --as matrix -k 1 --exclude zone")["cost"] == 125


@pytest.mark.parametrize("flags", ["", "--directed"])
def test_two_way_streets_with_a_row_for_each_direction(foci, flags):
    foci.write("roads.csv", "u,v,oneway,minutes\n1,2,False,1\n2,1,False,9\n2,3,False,1\n3,2,False,9\n")
    assert foci.json(f"cluster roads.csv --as edges -k 1 {flags}")["cost"] == 3


def test_customers_are_served_whichever_way_goods_go(foci):
    foci.write("od.csv", "from_warehouse,to_customer,cost\nN,a,1\nN,b,2\nS,a,5\nS,b,NA\n")
    assert foci.json("cluster od.csv --as pairs -k 1 --missing unreachable")["center_ids"] == ["N"]


def test_pairs_that_leave_out_the_diagonal(foci):
    foci.write("od.csv", "InputID,TargetID,Distance\nA,B,3\nA,C,5\nB,A,3\nB,C,7\nC,A,5\nC,B,7\n")
    assert "to itself" in foci.error("cluster od.csv --as pairs -k 3")
    assert foci.json("cluster od.csv --as pairs -k 3 --missing unreachable")["cost"] == 11


def test_unsorted_numbers_may_name_rows_and_towns_are_sites(foci):
    foci.write("m.csv", "district,North,South\n12,30,40\n3,35,25\n24,20,45\n17,50,15\n")
    assert "--id 1" in foci.error("cluster m.csv --as matrix -k 1")
    foci.write("m.csv", "id,Madrid,Eilat,Ashkelon\na,30,40,50\nb,35,26,60\n")
    assert foci.json("cluster m.csv --as matrix -k 1")["center_ids"] == ["Madrid"]
