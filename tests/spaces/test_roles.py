"""One table of column roles, and the same reading of it by files and by data frames."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

import foci
from foci.cli.files.options import ReadOptions
from foci.cli.files.reading import read_dataset
from foci.cli.files.source import Source
from foci.cli.files.workspace import open_workspace
from foci.spaces.inputs.roles import Column, Role

DISTINCT = [907, 13, 55, 401, 2, 78, 640, 31, 99, 150, 8, 222]
REPEATED = [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8]
FRACTIONS = [2, 7.5, 1, 8.25, 2.5, 8, 1.75, 6, 2.25, 8.5, 4, 5]
DAYS = [45_000 + number for number in DISTINCT]
FLAGS = [0, 1] * 6

NO_FEATURES = [
    *((name, REPEATED, "identifier") for name in ("id", "customerID", "Store Id", "CustomerNo", "order_key")),
    *((name, DISTINCT, "identifier") for name in ("AccountNumber", "OBJECTID", "index", "Unnamed: 0", "Policy #")),
    *((name, DISTINCT, "identifier") for name in ("OID_", "OBJECTID_1", "Kundennummer")),
    *((name, REPEATED, "code") for name in ("Zip", "zip_code", "PostalCode", "FIPS", "Phone", "TRACTCE", "area_code")),
    *((name, DAYS, "date") for name in ("date", "opened", "SignupDate", "created_at", "birthdate")),
    ("order_date", [20240100 + number for number in REPEATED], "date"),
    ("time", [1.7e9 + number for number in DISTINCT], "date"),
    ("cluster", FLAGS, "earlier result"),
    ("cluster_2", REPEATED, "earlier result"),
]
FEATURES = [
    *((name, DISTINCT) for name in ("amount_paid", "acid", "humid", "price", "number_of_visits", "distance")),
    *((name, REPEATED) for name in ("education_num", "key", "opened", "year", "room_number", "day")),
    *((name, FRACTIONS) for name in ("body_mass_index", "NO", "mach_number", "long_term_debt", "lat_ms", "cluster")),
    *((name, DAYS) for name in ("income", "sales_to_date", "time", "amount_owed", "units_shipped", "total_purchased")),
    *((name, FLAGS) for name in ("smoker_no", "zip", "name")),
]


def from_file(folder, frame, **options):
    frame.to_csv(folder / "data.csv", index=False)
    with open_workspace(1) as workspace:
        return read_dataset(Source(folder / "data.csv", ReadOptions(**options), workspace), {})


@pytest.mark.parametrize(("name", "cells", "reason"), NO_FEATURES)
def test_column_that_measures_nothing(tmp_path, name, cells, reason):
    columns = {"a": FRACTIONS, name: cells, "b": FRACTIONS[::-1]}
    assert from_file(tmp_path, pd.DataFrame(columns)).selection.left_out[1] in (reason, "identifier")
    for frame in (pd.DataFrame(columns), pl.DataFrame(columns, strict=False)):
        with pytest.raises(ValueError, match=rf"'{name}' \({reason}\).*metric="):
            foci.cluster(frame, 2)
    obeyed = foci.cluster(pd.DataFrame(columns), 2, metric="euclidean")
    assert obeyed.cost == foci.cluster(pd.DataFrame(columns).to_numpy(), 2).cost


@pytest.mark.parametrize(("name", "cells"), FEATURES)
def test_feature_with_a_misleading_name(tmp_path, name, cells):
    frame = pd.DataFrame({"a": FRACTIONS, name: cells, "b": FRACTIONS[::-1]})
    assert from_file(tmp_path, frame).feature_names == ["a", name, "b"]
    assert foci.cluster(frame, 2).centers.shape == (2, 3)


@pytest.mark.parametrize(
    ("role", "names", "others"),
    [
        (Role.SOURCE, "source from_id FromNode src node1 start_node u", "start origin fromage"),
        (Role.TARGET, "target to_id TargetID dst node_2 EndNode v", "end total"),
        (Role.ORIGIN, "origin OriginID InputID customer_id tract", "input original_price"),
        (Role.SITE, "destination DestinationID store FacilityName", "DestinationRank store_area"),
        (Role.LENGTH, "length Total_TravelTime minutes cost_s km weight", "reverse_cost lanes maxspeed"),
        (Role.REVERSE_LENGTH, "reverse_cost rcost minutes_back", "cost revenue"),
        (Role.ONE_WAY, "oneway one_way IsOneWay", "highway"),
        (Role.WEIGHT, "weight Demand POP2000 population", "popularity"),
    ],
)
def test_roles_by_name(role, names, others):
    def fits(name):
        return Column(name, lambda: list(map(str, REPEATED))).may_be(role)

    assert list(filter(fits, names.split())) == names.split()
    assert not list(filter(fits, others.split()))


def test_leading_zeros_and_earlier_results_in_a_file(tmp_path):
    padded = [f"{number:05}" for number in REPEATED]
    months = [f"{number:02}" for number in REPEATED]
    frame = pd.DataFrame({"distance": FRACTIONS, "area": padded, "month": months})
    frame = frame.assign(cluster=FLAGS, center=REPEATED, distance_2=FRACTIONS)
    assert from_file(tmp_path, frame).feature_names == ["distance", "month"]


LONDON_AND_CARDIFF = [51.5074, 51.48], [-0.1278, -3.18]
DEGREES = [
    ("latitude", "longitude"),
    ("Lattitude", "Longitude"),
    ("CustomerLat", "CustomerLon"),
    ("INTPTLAT", "INTPTLONG"),
    ("Lat (°)", "Long (°)"),
]


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("names", DEGREES)
def test_degrees_give_kilometres(tmp_path, names, step):
    frame = pd.DataFrame(dict(zip(names, LONDON_AND_CARDIFF, strict=True))).iloc[:, ::step]
    assert foci.cluster(from_file(tmp_path, frame).space, 1).cost == approx(211, abs=0.5)
    with pytest.warns(UserWarning, match='metric="euclidean"') as caught:
        result = foci.cluster(frame, 1, "kcenter")
    assert caught[0].filename == __file__
    assert (result.cost, result.unit) == (approx(211, abs=0.5), "km")
    assert foci.cluster(frame, 1, "kcenter", metric="euclidean").cost == approx(3.05, abs=0.01)


@pytest.mark.parametrize(
    "names",
    [
        ("Y", "X"),
        ("CENTROIDY", "CENTROIDX"),
        ("North", "East"),
        ("Breite", "Länge"),
        ("POINT_Y", "POINT_X"),
        ("ycoord", "xcoord"),
    ],
)
def test_x_is_the_longitude(tmp_path, names):
    frame = pd.DataFrame(dict(zip(names, LONDON_AND_CARDIFF, strict=True))).iloc[:, ::-1]
    for options in ({}, {"columns": ",".join(frame.columns)}):
        assert foci.cluster(from_file(tmp_path, frame, metric="haversine", **options).space, 1).cost == approx(
            211, abs=0.5
        )
    assert foci.cluster(frame, 1, metric="haversine").cost == approx(211, abs=0.5)
    by_position = from_file(tmp_path, frame, metric="haversine", columns="1,2")
    assert foci.cluster(by_position.space, 1).cost == approx(339, abs=0.5)
    assert "--metric haversine" in from_file(tmp_path, frame).notes[0]


def test_rows_follow_the_order_of_the_fitted_frame(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"lon": rng.uniform(-10, 20, 60), "lat": rng.uniform(40, 60, 60)})
    plain = foci.cluster(frame[["lat", "lon"]].to_numpy(), 4, metric="haversine", fixed=[[50.0, 5.0]])
    result = foci.cluster(frame, 4, metric="haversine", fixed=[[5.0, 50.0]])
    assert result.cost == plain.cost
    assert np.array_equal(result.centers, plain.centers[:, ::-1])
    assert foci.verify(frame, result.certify(1)) <= result.cost
    result.save(tmp_path / "places.foci")
    for fitted in (result, foci.load(tmp_path / "places.foci")):
        for new in (frame, frame[["lat", "lon"]], frame.to_numpy(), frame.set_axis(["X", "Y"], axis=1)):
            assert np.array_equal(fitted.predict(new), result.labels)


def test_degrees_among_other_numbers_are_a_question():
    with pytest.raises(ValueError, match=r"data\[\['lat', 'lon'\]\].*euclidean"):
        foci.cluster(pd.DataFrame({"lon": FRACTIONS, "lat": REPEATED, "people": DISTINCT}), 2)


def test_an_explicit_fit_is_followed():
    frame = pd.DataFrame({"customer_id": DISTINCT, "lat": FRACTIONS, "lon": REPEATED})
    result = foci.cluster(foci.Vectors(frame), 2, "kmedian")
    assert np.array_equal(result.predict(frame), result.labels)
    assert foci.verify(frame, result.certify(1)) <= result.cost


@pytest.mark.parametrize("cell", [datetime.date(2024, 1, 5), datetime.timedelta(days=3), datetime.time(9)])
def test_dates_in_a_polars_frame(cell):
    with pytest.raises(ValueError, match=r"'seen'.*dates or times"):
        foci.cluster(pl.DataFrame({"a": FRACTIONS, "seen": [cell] * 12}, strict=False), 2, metric="euclidean")


@pytest.mark.parametrize("dtype", ["category", "Int64", "Float32"])
def test_missing_value_in_a_pandas_column(dtype):
    column = pd.Series(REPEATED, dtype=dtype).where(np.arange(12) != 4)
    with pytest.raises(ValueError, match="row 4, column 'b'"):
        foci.cluster(pd.DataFrame({"a": DISTINCT, "b": column}), 2)
    with pytest.raises(ValueError, match=r"weights.*row 4"):
        foci.cluster(FRACTIONS, 2, weights=column)


@pytest.mark.parametrize(
    ("name", "cells"),
    [("atomic_number", DISTINCT), ("Price_Index", DISTINCT), ("Chlorid", DISTINCT), ("loan_closed", DAYS)],
)
def test_a_mere_hint_is_a_question(tmp_path, name, cells):
    frame = pd.DataFrame({"a": FRACTIONS, name: cells})
    with pytest.raises(ValueError, match=f"--exclude {name}"):
        from_file(tmp_path, frame)
    with pytest.raises(ValueError, match=name):
        foci.cluster(frame, 2)
    assert from_file(tmp_path, frame, columns=f"a,{name}").feature_names == ["a", name]


@pytest.mark.parametrize("names", [("pct_flat", "pct_long"), ("Eilat", "Ashkelon"), ("u", "v")])
def test_names_that_only_end_like_coordinates(tmp_path, names):
    frame = pd.DataFrame(dict(zip(names, (REPEATED, [20 + number for number in REPEATED]), strict=True)))
    assert from_file(tmp_path, frame).space.metric == foci.cluster(frame, 2).metric == "euclidean"


def test_a_frame_of_pairs_is_no_table_of_features():
    frame = pd.DataFrame({"origin": [1, 1, 2, 2], "destination": [1, 2, 1, 2], "minutes": [40, 50, 45, 60]})
    with pytest.raises(ValueError, match=r"Matrix\.from_pairs"):
        foci.cluster(frame, 2)


def test_missing_weight_in_a_nullable_array():
    with pytest.raises(ValueError, match="row 1"):
        foci.cluster([0, 1, 2], 1, weights=pd.array([1, None, 2], dtype="Int64"))
