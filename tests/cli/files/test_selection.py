"""Which columns are features."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal


def table(header, *columns):
    return header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


A = [3.5, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8]
B = [2, 7.5, 1, 8, 2, 8, 1, 8, 2, 8, 4, 5]
CODES = [907, 13, 55, 401, 2, 78, 640, 31, 99, 150, 8, 222]


@pytest.mark.parametrize(
    "name", ["", "id", "ID", "customer_id", "customerId", "Customer ID", "geonameid", "Unnamed: 0"]
)
def test_identifier_is_no_feature(read, name):
    dataset = read(table(f"{name},a,b", CODES, A, B))
    assert dataset.feature_names == ["a", "b"]
    assert dataset.points.at(np.array([3, 0])) == ["401", "907"]


@pytest.mark.parametrize("name", ["amount_paid", "acid", "humid", "price"])
def test_distinct_whole_numbers_may_be_a_feature(read, name):
    assert read(table(f"{name},a,b", CODES, A, B)).feature_names == [name, "a", "b"]


def test_row_numbers_are_no_feature(read):
    assert read(table("obs,a,b", range(1, 13), A, B)).selection.features == [1, 2]
    assert read(table("x,a,b", range(1, 13), A, B)).selection.features == [0, 1, 2]


def test_text_and_dates_are_left_out(read):
    dataset = read(table("a,kind,day,seen,b", A, "xy" * 6, ["2024-01-05"] * 12, ["05.01.2024"] * 12, B))
    assert dataset.selection.left_out == {1: "text", 2: "text", 3: "text"}


def test_header_of_a_data_frame_without_names(read):
    assert_array_equal(read(table("0,1", A, B)).values, np.c_[A, B])
    assert_array_equal(read("0,1\n2,2\n4,7\n").values, [[0, 1], [2, 2], [4, 7]])


def test_wavelengths_as_a_header(read):
    assert read(table("400,410,420,430,440", A, B, A, B, A)).rows.has_header
    assert not read("1,2,3,4,5\n6,7,8,9,10\n").rows.has_header


@pytest.mark.parametrize("options", [{"columns": "net_pay,B"}, {"columns": "2-3"}, {"exclude": "1"}, {"id": "CODE"}])
def test_columns_by_name_in_any_case_or_by_position(read, options):
    assert_array_equal(read(table("code,Net Pay,b", CODES, A, B), **options).values, np.c_[A, B])


@pytest.mark.parametrize(
    ("columns", "message"),
    [("c", "no column 'c'.*a, b, b"), ("0", "no column"), ("a,1", "twice"), ("b", "Columns 2, 3.*position")],
)
def test_unclear_column(read, columns, message):
    with pytest.raises(ValueError, match=message):
        read(table("a,b,b", CODES, A, B), columns=columns)


@pytest.mark.parametrize("header", ["lon,lat", "Longitude,Latitude", "pickup_lng,pickup_lat"])
def test_latitude_and_longitude_in_either_order(read, header):
    dataset = read(table(header, A, B))
    assert dataset.space.metric == "haversine"
    assert_array_equal(dataset.values, np.c_[B, A])


def test_latitude_and_longitude_among_other_numbers(read):
    with pytest.raises(ValueError, match=r"--columns lat,lon.*--metric"):
        read(table("lat,lon,people", A, B, CODES))
    assert read(weights="people").space.metric == "haversine"
    assert read(metric="haversine").feature_names == ["lat", "lon"]
    assert read(metric="euclidean").feature_names == ["lat", "lon", "people"]


def test_swapped_coordinates(read):
    with pytest.raises(ValueError, match=r"data row 2, column 'lat'.*swapped"):
        read("lat,lon\n10,10\n139,35\n3,4\n")


def test_zero_row_under_cosine(read):
    with pytest.raises(ValueError, match=r"data row 2.*zeros"):
        read("a,b\n1,2\n0,0\n3,4\n", metric="cosine")


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ("0,3,4\n3,0,5\n4,5,0\n", "matrix"),
        ("0,3,4\n2,0,5\n9,1,0\n", "matrix"),
        (",a,b,c\na,0,3,4\nb,3,0,5\nc,4,5,0\n", "matrix"),
        ("1,.3,.4\n.3,1,.5\n.4,.5,1\n", "matrix"),
        ("source,target,length\n10,20,3\n20,30,4\n", "edges"),
        ("0,1,30\n1,2,46\n2,3,1\n3,4,28\n", "edges"),
        ("here,there,km\nOslo,Bern,3\nBern,Rome,4\nRome,Pisa,1\n", "edges"),
    ],
)
def test_matrix_or_edges_are_never_features_unless_told(read, content, kind):
    with pytest.raises(ValueError, match=f"--as {kind}"):
        read(content)
    assert read(kind="vectors").values is not None


@pytest.mark.parametrize("name", ["id", "obs"])
def test_row_numbers_beside_ratings_are_no_edges(read, name):
    assert read(table(f"{name},stars", range(1, 61), [3, 4, 5, 3, 4, 5] * 10)).feature_names == ["stars"]


def test_phylip_without_as(read):
    with pytest.raises(ValueError, match="--as matrix"):
        read("3\nA\t0\t1\t2\nB\t1\t0\t3\nC\t2\t3\t0\n")


def test_total_without_a_label(read):
    with pytest.raises(ValueError, match="--skip-rows -1"):
        read(table("a,b", [*A, sum(A)], [*B, sum(B)]))
    assert len(read("0\n1\n2\n3\n").values) == 4


def test_skipped_rows_keep_the_numbers_of_the_others(read):
    dataset = read(table("a,b", A, B), skip_rows="1,2,4")
    assert dataset.points.at(np.arange(3)) == ["3", "5", "6"]
    assert_array_equal(dataset.points.find(["5"], "--fixed"), [1])


def test_one_column_with_all_the_spread(read):
    content = table("age,income,same", A, [1000 * b for b in B], [0.1] * 12)
    (note,) = read(content).notes
    assert "'income'" in note
    assert "--scale" in note
    scaled = read(scale=True)
    assert not scaled.notes
    assert_allclose(scaled.scaled(scaled.values).std(axis=0), [1, 1, 0], atol=1e-12)


def test_scaling_counts_a_weight_as_copies(read):
    weighted = read("a,w\n1,3\n5,1\n90,0\n", weights="w", scale=True).scaling
    assert_allclose(weighted, read("a\n1\n1\n1\n5\n", scale=True).scaling)


@pytest.mark.parametrize("options", [{"directed": True}, {"missing": "category"}, {"sheet": "a"}, {"packed": True}])
def test_option_that_does_not_apply(read, options):
    with pytest.raises(ValueError, match=f"--{next(iter(options))} does not apply"):
        read(table("a,b", A, B), **options)
