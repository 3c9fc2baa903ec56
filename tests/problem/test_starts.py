"""Duplicates, starts, weights and settings: small inputs with known answers."""

import numpy as np
import pytest
from scipy.sparse import csr_array

import foci

METHODS = [foci.Auto(), foci.Gonzalez(), foci.Lloyd(), foci.Swap()]
every_method = pytest.mark.parametrize("method", METHODS, ids=repr)
every_objective = pytest.mark.parametrize("objective", ["kmeans", "kmedian", "kcenter"])


@every_method
@every_objective
@pytest.mark.parametrize("init", [None, [[1e3], [2e3], [3e3], [4e3], [5e3]]])
@pytest.mark.parametrize("scale", [1, 0.1])
def test_fewer_distinct_points_than_k(method, objective, init, scale):
    with pytest.warns(UserWarning, match="distinct"):
        result = foci.cluster(np.array([0, 0, 5, 5, 9]) * scale, 5, objective, method=method, init=init)
    assert (result.k, result.cost, sorted(result.sizes)) == (3, 0, [1, 2, 2])


@every_method
@every_objective
def test_every_k_gives_k_clusters(method, objective):
    rows = np.random.default_rng(0).normal(size=(12, 2))
    X = np.vstack([rows, np.repeat(rows[:1], 499, axis=0)])
    for k in range(1, 13):
        assert np.count_nonzero(foci.cluster(X, k, objective, method=method).sizes) == k


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 0}, "k must be at least 1"),
        ({"k": 2.5}, "k must be a whole number"),
        ({"k": 6}, "only 5 rows"),
        ({"k": None}, "either k"),
        ({"radius": 1}, "either k"),
        ({"k": None, "radius": -1}, "radius"),
        ({"k": None, "radius": 1, "objective": "kmeans"}, "kcenter"),
        ({"k": None, "radius": 1, "method": foci.Swap()}, "needs k"),
        ({"objective": "means"}, "Unknown objective"),
        ({"metric": "taxi"}, "Unknown metric"),
        ({"init": [1, 1]}, "repeats the index 1"),
        ({"fixed": [2, 2]}, "repeats the index 2"),
        ({"init": [5]}, "numbered 0 to 4"),
        ({"fixed": [-1]}, "numbered 0 to 4"),
        ({"fixed": [0, 1, 2]}, "count toward k"),
        ({"init": [0, 1, 2]}, "k is 2"),
        ({"init": [[0, 1]]}, "2 columns"),
        ({"candidates": [3]}, "only 1 candidates"),
        ({"candidates": []}, "empty"),
        ({"candidates": [True, False]}, "2 entries"),
        ({"weights": [1, 1, -1, 1, 1]}, "-1 at row 2"),
        ({"weights": [1, np.nan, 1, 1, 1]}, "NaN at row 1"),
        ({"weights": [0] * 5}, "All weights are 0"),
        ({"weights": [1, 1]}, "5 rows"),
        ({"threads": 0}, "threads"),
        ({"time_limit": -1}, "time_limit"),
        ({"seed": -1}, "seed"),
        ({"device": "tpu"}, "device"),
        ({"objective": "kmedian", "method": foci.Lloyd(tol=0.1)}, "tol"),
    ],
)
def test_refusals_name_the_cause(options, message):
    with pytest.raises(ValueError, match=message):
        foci.cluster([0, 1, 10, 11, 20], **{"k": 2, **options})


def test_no_rows_and_no_method():
    with pytest.raises(ValueError, match="no rows"):
        foci.cluster(np.empty((0, 3)), 1)
    with pytest.raises(TypeError, match=r"foci\.Swap\(\)"):
        foci.cluster([1, 2], 1, method="swap")


def test_numpy_k_and_empty_fixed():
    X = np.random.default_rng(0).normal(size=(50, 2))
    assert foci.cluster(X, np.int8(3), fixed=[]).cost == foci.cluster(X, 3).cost


def test_seeds():
    X = np.random.default_rng(0).normal(size=(5000, 2))

    def start(seed):
        return foci.cluster(X, 20, method=foci.Lloyd(max_iter=0), seed=seed).cost

    generator = np.random.default_rng(7)
    assert start(generator) == start(7) != start(generator)
    assert start(None) != start(None)


def test_a_start_that_is_no_candidate_becomes_its_nearest():
    for init in ([1, 3], [[1.0], [11.0]]):
        result = foci.cluster([0, 1, 10, 11, 20], 2, "kmedian", candidates=[0, 2, 4], init=init, method=foci.Lloyd(0))
        assert result.center_indices.tolist() == [0, 2]


@pytest.mark.parametrize("method", [foci.Auto(), foci.Swap()], ids=repr)
def test_an_index_names_a_point(method):
    result = foci.cluster([0, 1, 10, 11, 20], 2, "kmedian", candidates=[2, 4], fixed=[0], method=method)
    assert (result.center_indices.tolist(), result.cost) == ([0, 2], 12)


@every_method
def test_seeding_uses_weights(method):
    if not isinstance(method, foci.Gonzalez):
        for seed in range(10):
            result = foci.cluster([0, 4, 500], 2, weights=[1e6, 1e6, 1e-9], method=method, seed=seed)
            np.testing.assert_allclose(np.sort(result.centers.ravel()), [0, 4], atol=1e-9)
    weights = np.array([3.0, 3.0])
    assert foci.cluster([0, 2], 1, weights=weights, method=method).cost == (12 if method == foci.Gonzalez() else 6)
    assert weights.tolist() == [3, 3]


@pytest.mark.parametrize("method", [foci.Auto(), foci.Lloyd(), foci.Swap()], ids=repr)
def test_only_demand_is_weighted(method):
    assert foci.cluster([0, 1, 2], 1, "kmedian", weights=[10, 1, 0.01], method=method).center_indices.tolist() == [0]


@every_objective
def test_weight_zero_is_absent_but_labelled(objective):
    result = foci.cluster([0, 1, 900], 1, objective, weights=[2, 1, 0])
    assert result.cost == pytest.approx(foci.cluster([0, 0, 1], 1, objective).cost)
    assert result.labels.tolist() == [0, 0, 0]
    assert result.distances[2] > 898


@every_objective
def test_weights_act_as_copies(objective):
    rng = np.random.default_rng(1)
    X, weights = rng.normal(size=(200, 3)), rng.integers(1, 5, 200)
    options = {"init": X[:6], "method": foci.Lloyd()}
    weighted, repeated = (
        foci.cluster(X, 6, objective, weights=weights, **options),
        foci.cluster(np.repeat(X, weights, axis=0), 6, objective, **options),
    )
    np.testing.assert_allclose(weighted.centers, repeated.centers)
    assert weighted.cost == pytest.approx(repeated.cost)


def test_sums_are_kept_in_float64():
    X, weights = np.float32([0] + [1] * 1000), np.float32([2**24] + [1] * 1000)
    assert foci.cluster(X, 1, weights=weights).centers[0, 0] == pytest.approx(1000 / (2**24 + 1000), rel=1e-9)


def test_a_radius_that_no_candidate_meets():
    with pytest.raises(ValueError, match="worst, 4, needs a radius of 10"):
        foci.cluster([0, 1, 10, 11, 20], radius=3, candidates=[0, 2])


@pytest.mark.parametrize("method", [foci.Auto(), foci.Lloyd(), foci.Swap()], ids=repr)
def test_rounding_in_a_mean_causes_no_endless_repair(method):
    X = csr_array([[0.1, 0.7]] * 3 + [[0.3, 0.9]] * 3)
    assert foci.cluster(X, 2, method=method).cost < 1e-30
    with pytest.warns(UserWarning, match="distinct"):
        assert foci.cluster(X, 3, method=method).stop != "max_iter"
    assert foci.cluster([0.1], 1, init=[[5.0]], method=method).cost == 0


@pytest.mark.parametrize("method", [foci.Auto(), foci.Lloyd(1), foci.Swap()], ids=repr)
def test_a_start_far_outside_costs_no_digits(method):
    result = foci.cluster([[0.1, 0], [0.2, 0], [0.7, 0], [0.9, 0]], 1, init=[[1e20, 1e20]], method=method)
    np.testing.assert_allclose(result.centers, [[0.475, 0]], atol=1e-14)


@pytest.mark.parametrize("method", METHODS[:2], ids=repr)
def test_a_cover_is_finished_whatever_the_time(method):
    assert foci.cluster(np.arange(100.0), radius=1, method=method, time_limit=0).cost <= 1


@pytest.mark.parametrize("form", [np.array, csr_array])
def test_fixed_directions_are_recognised_when_given_back(form):
    for seed in range(10):
        X, options = form(np.random.default_rng(seed).random((9, 3))), {"metric": "cosine", "fixed": [0]}
        result = foci.cluster(X, 2, **options)
        assert foci.evaluate(X, centers=result.centers, **options).k == 2
        assert foci.cluster(X, 2, init=result.centers, **options).cost <= result.cost * (1 + 1e-12)


def test_a_time_limit_never_loses_a_better_start():
    X = np.random.default_rng(0).lognormal(0, 2, 2000)
    best = foci.cluster(X, 8)
    assert foci.cluster(X, 8, init=best.centers, time_limit=0).cost <= best.cost * (1 + 1e-12)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("objective", ["kmedian", "kcenter"])
@pytest.mark.parametrize("method", [foci.Auto(), foci.Gonzalez(), foci.Lloyd(), foci.Swap(), foci.Exact()], ids=repr)
def test_unreachable_points_are_named_when_every_candidate_is_fixed(method, objective, directed):
    graph = foci.Graph.from_edges([1, 2], [0, 3], [1.0, 1], directed=directed)
    with pytest.raises(ValueError, match=r"Left unreachable: (1, )?2, 3"):
        foci.cluster(graph, 1, objective, candidates=[0], fixed=[0], method=method)
