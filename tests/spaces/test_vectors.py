import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.sparse import coo_array, csr_array, issparse
from scipy.spatial.distance import cdist

import foci

PAIRS = np.array([0, 1, 10, 11])
METHODS = [foci.Auto(), foci.Lloyd(), foci.Swap()]


@pytest.mark.parametrize("method", METHODS, ids=repr)
@pytest.mark.parametrize("copies", [1, 300])
def test_large_offsets(method, copies):
    for X in (np.float32(1e6 + PAIRS), 1e12 + PAIRS, np.float32(np.r_[PAIRS, 1e6 + PAIRS])):
        rows = np.column_stack([np.repeat(X, copies), np.full(len(X) * copies, X[0])])
        assert foci.cluster(rows, len(X) // 2, method=method).cost == pytest.approx(copies * len(X) / 4)


@pytest.mark.parametrize("objective", ["kmeans", "kmedian", "kcenter"])
@pytest.mark.parametrize("scale", [2.0**-100, 2.0**100])
def test_scale_changes_no_label(objective, scale):
    X = np.random.default_rng(0).normal(size=(700, 5)).astype(np.float32)
    for method in (foci.Auto(0.1), foci.Lloyd()):
        expected = foci.cluster(X, 9, objective, method=method).labels
        np.testing.assert_array_equal(foci.cluster(X * np.float32(scale), 9, objective, method=method).labels, expected)


def test_every_form_of_array_gives_the_same(tmp_path):
    X = np.random.default_rng(0).integers(0, 200, (300, 4)).astype(np.float64)
    np.save(tmp_path / "x.npy", X)
    forms = [X.astype(dtype) for dtype in (np.float16, np.float32, np.uint8, np.int64, object, ">f8")]
    forms += [np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2], np.load(tmp_path / "x.npy", mmap_mode="r")]
    forms += [X.tolist(), np.ma.array(X), pd.DataFrame(X).astype("Int64"), pl.DataFrame(X)]
    expected, before = foci.cluster(X, 5), X.copy()
    for form in forms:
        np.testing.assert_array_equal(foci.cluster(form, 5).centers, expected.centers)
    np.testing.assert_array_equal(X, before)
    assert foci.cluster(X > 100, 5).cost == foci.cluster((X > 100) * 1.0, 5).cost


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e200, 2j, None, "n/a", np.ma.masked])
def test_a_bad_cell_is_named(value):
    X = np.full((4, 3), 2.0, object if value is None or isinstance(value, str) else complex if value == 2j else float)
    X = np.ma.array(X) if value is np.ma.masked else X
    X[2, 1] = value
    with pytest.raises(ValueError, match="row 2, column 1"):
        foci.cluster(X, 2)


def test_a_bad_cell_in_a_frame_or_sparse_matrix_is_named():
    with pytest.raises(ValueError, match="NaN at row 1, column 'b'"):
        foci.cluster(pd.DataFrame({"a": [1, 2, 3], "b": [1, None, 3]}), 2)
    with pytest.raises(ValueError, match="NaN at row 2, column 1"):
        foci.cluster(csr_array([[1, 0], [0, 0], [0, np.nan]]), 2)


@pytest.mark.parametrize("form", [np.array, csr_array])
def test_cosine_refuses_a_zero_row_and_survives_a_zero_mean(form):
    with pytest.raises(ValueError, match="Row 1 is all zeros"):
        foci.cluster(form([[1.0, 2], [0, 0], [3, 1]]), 2, metric="cosine")
    result = foci.cluster(form([[1.0, 0], [-3, 0]]), 1, metric="cosine")
    assert result.cost == pytest.approx(2)
    assert np.linalg.norm(result.centers) == pytest.approx(1)


def test_haversine():
    def between(first, second):
        return foci.Vectors([first, second], "haversine").distances(np.array([0]))[1, 0]

    assert round(between([10, 20], [-10, -160])) == 20015
    assert between([0, 179], [0, -179]) == pytest.approx(222.39, abs=0.01)
    assert between([5, 180], [5, -180]) == between([90, 0], [90, 77]) == 0
    with pytest.raises(ValueError, match="swapped"):
        between([139, 35], [0, 0])


def test_a_bare_distance_matrix_is_refused():
    table = cdist(PAIRS[:, None], PAIRS[:, None])
    with pytest.raises(ValueError, match=r"foci\.Matrix.*foci\.Vectors"):
        foci.cluster(table, 2)
    assert foci.cluster(table, 2, metric="precomputed").cost == 2
    assert foci.cluster(foci.Vectors(table), 2).objective == "kmeans"


def test_frames_keep_their_names():
    frame = pd.DataFrame({"x": PAIRS, "y": [5, 5, 5, 6]}, index=list("abcd"))
    result = foci.cluster(frame, 2, "kmedian", fixed=foci.Vectors(frame).index_of(["d", "b"]))
    assert result.center_ids.tolist() == ["d", "b"]
    np.testing.assert_array_equal(result.predict(frame[["y", "x"]]), result.labels)
    with pytest.raises(ValueError, match="lacks the column 'y'"):
        result.predict(frame[["x"]])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_sparse_rows_lose_nothing_to_a_large_shared_column(metric):
    rng = np.random.default_rng(0)
    X = np.column_stack([np.full(50, 1e9), rng.normal(size=(50, 8)) * (rng.random((50, 8)) < 0.3)])
    expected = cdist(X, X, metric.replace("manhattan", "cityblock"))
    np.testing.assert_allclose(foci.Vectors(csr_array(X), metric).distances(np.arange(50)), expected, rtol=1e-9)


def test_sparse_rows_stay_sparse_and_unchanged():
    rng = np.random.default_rng(0)
    rows, columns = np.repeat(np.arange(200), 6), rng.integers(0, 9, 1200) * 20_000
    X = coo_array((rng.random(1200), (rows, columns)), shape=(200, 200_000))
    result = foci.cluster(X, 3, "kcenter", metric="cosine", method=foci.Gonzalez())
    assert issparse(result.centers)
    assert X.nnz == 1200
    dense = X.tocsr()[:, ::20_000].toarray()
    np.testing.assert_allclose(
        result.distances, cdist(dense, dense[result.center_indices], "cosine").min(1), atol=1e-12
    )


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_wide_sparse_sites_may_use_columns_that_no_point_has(metric):
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(40, 12)) * (rng.random((40, 12)) < 0.5)
    dense[:30, [0, 5, 11]] = 0
    dense[30], dense[30, [5, 11]] = dense[0], 1e-6
    narrow = csr_array(dense)
    wide = csr_array((narrow.data, narrow.indices * 90_000, narrow.indptr), shape=(40, 1 << 20))
    space = foci.Vectors(wide[:30], metric).with_sites(foci.Vectors(wide[25:], metric))
    expected = cdist(dense[:30], dense[25:], metric.replace("manhattan", "cityblock"))
    np.testing.assert_allclose(space.distances(np.arange(15)), expected, rtol=1e-9)


@pytest.mark.parametrize(("objective", "metric"), [("kmeans", "euclidean"), ("kmedian", "manhattan")])
def test_empty_columns_change_no_free_center(objective, metric):
    rng = np.random.default_rng(0)
    narrow = csr_array(rng.random((60, 5)) * (rng.random((60, 5)) < 0.8) + 9 * np.eye(5)[np.arange(60) % 2])
    wide = csr_array((narrow.data, narrow.indices * 9000, narrow.indptr), shape=(60, 40_000))
    first, second = (foci.cluster(X, 2, objective, metric=metric, candidates="free") for X in (narrow, wide))
    assert second.cost == pytest.approx(first.cost)


def test_weights_with_the_frames_index_in_another_order_are_refused():
    frame = pd.DataFrame({"x": PAIRS, "y": PAIRS}, index=list("abcd"))
    with pytest.raises(ValueError, match="another order"):
        foci.cluster(frame, 2, weights=frame["x"][::-1])
    with pytest.raises(ValueError, match="`fixed` has the data's index in another order"):
        foci.sweep(frame, [2, 3], fixed=(frame["x"] == frame["x"].max())[::-1])
    for name in ("weights", "labels"):
        with pytest.raises(ValueError, match=f"`{name}` has the data's index in another order"):
            foci.evaluate(frame, **{"labels": [0, 0, 1, 1], name: frame["x"][::-1]})


def test_a_repeated_column_name_keeps_both_columns():
    table = foci.cluster(pd.DataFrame([[0, 2], [5, 7]], columns=["x", "x"]), 2, init=[0, 1]).table()
    assert (table["x"].tolist(), table["x (2)"].tolist()) == ([0, 5], [2, 7])
