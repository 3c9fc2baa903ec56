"""How the files that options name are matched to the data, and what the summary says of it."""

from pathlib import Path

import pytest

TOWNS = "id,latitude,longitude\n1,51.5,-0.1\n2,52.5,-1.9\n3,53.5,-2.2\n4,55.9,-4.3\n"


@pytest.mark.parametrize(
    "sites",
    [
        "id,lat,lon\n1,55.9,-3.2\n2,57.1,-2.1\n",
        "id,X,Y\n1,-3.2,55.9\n2,-2.1,57.1\n",
        "SiteLon;SiteLat;id;capacity\n-3.2;55.9;1;7\n-2.1;57.1;2;9\n",
    ],
)
def test_sites_under_other_names_for_the_coordinates(foci, sites):
    foci.write("towns.csv", TOWNS)
    foci.write("sites.csv", sites)
    report = foci.json("cluster towns.csv -k 2 --candidates sites.csv")
    assert sorted(report["centers"]) == [[55.9, -3.2], [57.1, -2.1]]
    assert "by coordinates" in report["reading"]["candidates"]
    assert ("not used: capacity" in report["reading"]["candidates"]) == ("capacity" in sites)


@pytest.mark.parametrize("sites", ["id,a,b\n1,55.9,-3.2\n2,57.1,-2.1\n", "id,lat\n1,55.9\n2,57.1\n"])
def test_numbers_that_may_be_places_are_a_question(foci, sites):
    foci.write("towns.csv", TOWNS)
    foci.write("sites.csv", sites)
    assert "latitude, longitude" in foci.error("cluster towns.csv -k 2 --candidates sites.csv")


def test_sites_by_id(foci):
    foci.write("towns.csv", TOWNS)
    foci.write("sites.csv", "id,capacity\n3,10\n4,20\n")
    assert "Candidates 2 from sites.csv, by id; not used: capacity" in foci.summary(
        "cluster towns.csv -k 1 --candidates sites.csv"
    )
    assert "Candidates every point" in foci.summary("cluster towns.csv -k 1")


def test_unnamed_columns_beside_reordered_data(foci):
    foci.write("towns.csv", "lon,lat\n-0.1,51.5\n-1.9,52.5\n")
    foci.write("sites.csv", "-3.2,55.9\n-2.1,57.1\n")
    assert "another order" in foci.error("cluster towns.csv -k 1 --candidates sites.csv")


def test_side_file_keyed_by_another_column_of_the_data(foci):
    foci.write("in.csv", "id,account_no,x\n1,2,0\n2,3,10\n3,1,30\n")
    foci.write("weights.csv", "account_no,weight\n1,100\n2,1\n3,1\n")
    report = foci.json("cluster in.csv -k 1 --objective kmedian --weights weights.csv")
    assert report["centers"] == [[30]]
    assert "by id (account_no)" in report["reading"]["weights"]


def test_weights_among_other_columns_are_matched_by_name(foci):
    foci.write("roads.csv", "from,to,km\n1,2,1\n2,3,1\n")
    foci.write("weights.csv", "node_id,kind,demand\n3,town,9\n2,farm,1\n1,farm,1\n")
    assert foci.json("cluster roads.csv --as edges -k 1 --weights weights.csv")["center_ids"] == ["3"]
    foci.write("weights.csv", "node,demand,population\n3,9,1\n")
    assert "demand or population" in foci.error("cluster roads.csv --as edges -k 1 --weights weights.csv")


def test_side_files_are_written_as_the_data(foci):
    foci.write("in.csv", "name;x\nRome, IT;0,5\nOslo, NO;2,5\nBern, CH;3,5\n")
    foci.write("weights.csv", "3,75\n1,25\n1,25\n")
    report = foci.json("cluster in.csv -k 1 --objective kmedian --decimal-comma --weights weights.csv")
    assert (report["center_ids"], report["cost"]) == (["Rome, IT"], 6.25)


def test_fixed_fingerprints(foci):
    foci.write("library.fps", "#num_bits=12\n0f00\ta\n0e00\tb\nf00f\tc\n")
    foci.write("owned.fps", "#num_bits=12\n0700\tmine\n")
    report = foci.json("cluster library.fps -k 2 --objective kcenter --method gonzalez --fixed owned.fps")
    assert (report["center_ids"], report["cost"]) == (["mine", "c"], 0.5)
    foci.write("owned.fps", "0700\tmine\n")
    assert "16 bits" in foci.error("cluster library.fps -k 2 --fixed owned.fps")


@pytest.mark.parametrize("today", ["site,x,y\nOld,0,0\n", "a\n"])
def test_today_beside_the_best_from_the_sites(foci, today):
    foci.write("sites.csv", "site,x,y\nMid,10,0\nEast,90,0\n")
    foci.write("today.csv", today)
    command = "evaluate line.csv --objective kmedian --centers today.csv --candidates sites.csv"
    report = foci.json(command)
    assert (report["cost"], report["best"]) == (42, {"cost": 30, "center_ids": ["Mid"]})
    assert "30 (28.6% less) with 1 centre from the candidates: Mid" in foci.summary(command)


def test_sweep_without_a_suggestion_still_reports(foci):
    foci.write("even.csv", "x\n" + "".join(f"{value}\n" for value in range(60)))
    outcome = foci.run("sweep even.csv -k 1-5 --pick suggested --report page.html --out out.csv", code=2)
    assert "silhouette" in outcome.stdout
    assert "--out" in outcome.stderr
    assert Path("page.html").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("line.csv -k 2 --metric manhattan --objective kmeans --candidates free", "Use --candidates points."),
        ("line.csv --radius 1 --method lloyd", "--method lloyd needs k. With --radius, use --method auto or"),
        ("line.csv --radius 1 --objective kmedian", "--radius goes with --objective kcenter"),
        ("Auto.csv --as matrix --is-metric -k 1", "--is-metric, but the entry (2, 1) is 2"),
        ("Auto.csv -k 1", "Auto.csv looks like"),
    ],
)
def test_messages_use_the_command_s_options(foci, arguments, message):
    foci.write("Auto.csv", "0,1\n2,0\n")
    assert message in foci.error(f"cluster {arguments}")


def test_no_weaker_factor_beside_a_proof(foci):
    command = "cluster line.csv -k 2 --objective kmedian"
    assert "times the optimum" in foci.summary(command)
    assert "times the optimum" not in foci.summary(f"{command} --certify 1")


def test_comma_separated_side_file_keeps_its_decimal_points(foci):
    foci.write("in.csv", "x;y\n0,5;1\n2,5;1\n")
    foci.write("must.csv", "x,y\n1.125,2.500\n")
    assert foci.json("cluster in.csv -k 1 --decimal-comma --fixed must.csv")["centers"] == [[1.125, 2.5]]


def test_stray_quotes_never_join_baskets(foci):
    foci.write("baskets.txt", 'milk,"Heroes\nbread\neggs,jam,x\ntea,jam,12"\n')
    assert "ine 1" in foci.error("cluster baskets.txt --as baskets -k 1")


def test_messages_name_points_as_the_file_does(foci):
    foci.write("sites.csv", "x,y\n0,0\n10,0\n")
    assert "The worst, 'e'," in foci.error("cluster line.csv --radius 2 --candidates sites.csv")


def test_the_side_file_s_own_numbers_are_not_its_key(foci):
    foci.write("roads.csv", "from,to,km\n1,2,1\n2,3,1\n")
    command = "cluster roads.csv --as edges -k 1 --weights homes.csv"
    foci.write("homes.csv", "id,node_id,demand\n1,3,100\n2,2,1\n")
    report = foci.json(command)
    assert report["center_ids"] == ["3"]
    assert "node_id as node" in report["reading"]["weights"]
    foci.write("homes.csv", "fid,osmid,demand\n1,3,100\n2,2,1\n")
    assert "fid or osmid" in foci.error(command)


@pytest.mark.parametrize(
    ("sites", "message"),
    [
        ("WKT,id\nPOINT (-3.2 55.9),1\nPOINT (-2.1 57.1),2\n", "places of their own"),
        ('site_id,location\n1,"55.9,-3.2"\n2,"57.1,-2.1"\n', "places of their own"),
        ("id,candidate\n1,no\n2,no\n3,no\n4,yes\n", "marks only some"),
    ],
)
def test_site_files_that_say_more_than_names(foci, sites, message):
    foci.write("towns.csv", TOWNS)
    foci.write("sites.csv", sites)
    assert message in foci.error("cluster towns.csv -k 1 --candidates sites.csv")


def test_numbered_stores_are_not_numbered_customers_or_nodes(foci):
    foci.write("towns.csv", TOWNS.replace("id", "customer_id"))
    foci.write("stores.csv", "store_id,address\n1,High Street\n")
    assert "places of their own" in foci.error("cluster towns.csv -k 2 --fixed stores.csv")
    foci.write("roads.csv", "from,to,km\n1,2,1\n2,3,1\n")
    foci.write("stores.csv", "id,lat,lon\n1,55.9,-3.2\n")
    assert "names nodes" in foci.error("cluster roads.csv --as edges -k 2 --fixed stores.csv")
