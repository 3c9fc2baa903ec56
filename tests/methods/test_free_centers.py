import numpy as np
import pytest
from partitions import ball_radius, free_cost, free_optimum, median_cost
from scipy.optimize import nnls
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import foci

PROBLEMS = [("kmedian", "euclidean"), ("kmedian", "manhattan"), ("kcenter", "euclidean"), ("kcenter", "chebyshev")]
SCIPY = {"manhattan": "cityblock", "hamming": "cityblock"}


def one_center(data, objective, weights=None, **options):
    labels = np.zeros(np.shape(data)[0], int)
    return foci.evaluate(data, objective, labels=labels, candidates="free", weights=weights, **options)


@pytest.mark.parametrize("seed", range(40))
def test_geometric_median_and_ball_match_their_oracles(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(2, 9), rng.integers(1, 5)
    rows = rng.integers(-2, 3, shape) * 1.5 if seed % 2 else rng.normal(size=shape)
    weights = rng.lognormal(size=len(rows))
    assert one_center(rows, "kmedian", weights).cost == pytest.approx(median_cost(rows, weights), rel=1e-9)
    assert one_center(rows, "kcenter").cost == pytest.approx(ball_radius(rows), rel=1e-10)


def test_geometric_median_stops_on_a_point_that_is_one_and_leaves_one_that_is_not():
    star = np.array([[0.0, 0], [5, 0], [0, 7], [-1, -1]]) + 0.1
    assert np.array_equal(one_center(star, "kmedian", [1.01, 1, 1, 1]).centers, star[:1])
    through_the_mean = np.array([[0.0, 0], [1, 0.1], [1, -0.1], [1, 0], [-3, 0]]) + 0.1
    assert one_center(through_the_mean, "kmedian").cost == pytest.approx(median_cost(through_the_mean, np.ones(5)))


@pytest.mark.parametrize("shape", [(3000, 2), (400, 150), "circle", "simplex"])
def test_the_centre_of_a_ball_lies_in_the_hull_of_its_rim(shape):
    rng, turns = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 500)
    special = {"circle": np.c_[np.cos(turns), np.sin(turns)] + 7, "simplex": 2 * np.eye(130)}
    rows = special[shape] if shape in special else rng.normal(size=shape)
    result = one_center(rows, "kcenter")
    rim = rows[result.distances > result.cost * (1 - 1e-9)] - result.centers
    assert nnls(np.r_[rim.T, np.ones((1, len(rim)))], np.r_[np.zeros(rows.shape[1]), 1])[1] < 1e-8


@pytest.mark.parametrize("method", [foci.Auto(0.2), foci.Lloyd(tol=0), foci.Swap()])
@pytest.mark.parametrize(
    ("form", "objective", "metric"),
    [("dense", *problem) for problem in PROBLEMS]
    + [("sparse", *problem) for problem in PROBLEMS[:3]]
    + [("bits", "kmedian", "hamming"), ("bits", "kmedian", "euclidean"), ("bits", "kcenter", "euclidean")],
)
def test_each_cluster_ends_with_its_best_centre(form, objective, metric, method):
    rng = np.random.default_rng(1)
    rows = (rng.random((24, 5)) < 0.6) * (1.0 if form == "bits" else rng.normal(1, size=(24, 5)))
    weights = rng.integers(0, 4, 24) * 1.0
    data = foci.Bits(rows, metric) if form == "bits" else csr_array(rows) if form == "sparse" else rows
    fixed = np.array([[1, 0, 1, 0, 1 if metric == "hamming" else 0.5]])
    result = foci.cluster(
        data, 5, objective, metric=metric, candidates="free", weights=weights, fixed=fixed, method=method
    )
    distances = cdist(rows, result.centers, SCIPY.get(metric, metric))
    assert result.center_indices is None and np.array_equal(result.centers[:1], fixed)
    assert result.distances == pytest.approx(distances.min(axis=1), abs=1e-7)
    assert np.array_equal(result.predict(rows), result.labels)
    for cluster in range(1, 5):
        members = (result.labels == cluster) & (weights > 0)
        best = free_cost(rows[members], weights[members], objective, metric)
        assert result.table()["cost"][cluster] == pytest.approx(best, rel=1e-7, abs=1e-7)


def test_equal_weights_give_the_usual_median_and_bits_stay_bits():
    rows = np.random.default_rng(0).normal(size=(50, 3))
    assert np.array_equal(one_center(rows, "kmedian", metric="manhattan").centers[0], np.median(rows, axis=0))
    bits = [[1, 1, 0], [1, 0, 0], [1, 1, 1], [0, 0, 0]]
    assert one_center(bits, "kmedian", metric="hamming").centers.tolist() == [[1, 0, 0]]


@pytest.mark.parametrize(("objective", "metric"), PROBLEMS)
def test_factors_and_bounds_hold_against_the_free_optimum(objective, metric):
    for seed in range(3):
        rng = np.random.default_rng(seed)
        rows, weights = rng.normal(size=(7, 2)) * rng.lognormal(size=(7, 1)), rng.lognormal(size=7)
        optimum = free_optimum(rows, weights, 3, objective, metric)
        for method, p in (foci.Auto(0.2), 1), (foci.Swap(1), 1), (foci.Swap(2), 2):
            result = foci.cluster(rows, 3, objective, metric=metric, candidates="free", weights=weights, method=method)
            assert (result.guarantee.factor, result.guarantee.against) == (
                4 + 2 / p if objective == "kmedian" else 2,
                "free",
            )
            assert optimum * (1 - 1e-8) <= result.cost <= result.guarantee.factor * optimum
        assert 0 < result.certify(0.3).lower_bound <= optimum


@pytest.mark.parametrize(("objective", "metric"), PROBLEMS)
def test_no_swap_for_a_point_improves_what_swap_returns(objective, metric):
    rows = np.random.default_rng(2).normal(size=(60, 2))
    result = foci.cluster(rows, 5, objective, metric=metric, candidates="free", method=foci.Swap())
    to_centers, to_points = (cdist(rows, sites, SCIPY.get(metric, metric)) for sites in (result.centers, rows))
    for leaver in range(5):
        served = np.minimum(np.delete(to_centers, leaver, axis=1).min(axis=1)[:, None], to_points)
        assert (served.sum(0) if objective == "kmedian" else served.max(0)).min() >= result.cost * (1 - 1e-10)


def test_a_large_input_is_searched_on_a_summary_and_earns_no_factor():
    rng = np.random.default_rng(0)
    corners = 50 * rng.normal(size=(6, 3))
    rows = corners[np.arange(6000) % 6] + rng.normal(size=(6000, 3))
    one, two = (foci.cluster(rows, 6, "kmedian", metric="manhattan", candidates="free", threads=t) for t in (1, 2))
    assert one.guarantee is None and one.sizes.tolist() == [1000] * 6
    assert np.array_equal(one.centers, two.centers)
    assert np.array_equal(one.centers[0], np.median(rows[one.labels == 0], axis=0))


def test_gonzalez_returns_indices_and_is_certified_against_free_centres():
    rows = np.array([[0.0, 0], [2, 0], [10, 0], [12, 0]])
    result = foci.cluster(rows, 2, "kcenter", candidates="free", fixed=[3], method=foci.Gonzalez())
    assert result.center_indices.tolist() == [3, 0] and result.cost == 2
    assert result.predict(rows).tolist() == [1, 1, 0, 0]
    result = foci.cluster(rows, 2, "kcenter", candidates="free", method=foci.Gonzalez())
    assert foci.verify(rows, result.certify()) == pytest.approx(1, rel=1e-3)


def test_free_centres_cover_a_radius_with_fewer():
    rows = np.array([[0.0, 0], [2, 0], [10, 1], [12, 1], [30, 5], [30, 7]])
    assert foci.cluster(rows, radius=1.1).k == 6
    result = foci.cluster(rows, radius=1.1, candidates="free")
    assert result.k == 3 and result.cost == pytest.approx(1)


@pytest.mark.parametrize(
    ("objective", "metric"),
    [("kmedian", "chebyshev"), ("kmedian", "cosine"), ("kcenter", "manhattan"), ("kcenter", "haversine")],
)
def test_a_distance_without_a_sound_centre_is_refused(objective, metric):
    with pytest.raises(ValueError, match="no free centres"):
        foci.cluster([[1, 2], [3, 5], [4, 4]], 2, objective, metric=metric, candidates="free")


def test_a_tolerance_that_would_be_ignored_is_refused():
    with pytest.raises(ValueError, match="max_iter"):
        foci.cluster([[1, 2], [3, 5]], 1, "kmedian", metric="manhattan", candidates="free", method=foci.Lloyd(tol=0.1))
