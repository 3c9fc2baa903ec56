import pickle
import tracemalloc
from dataclasses import replace
from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest
from enumeration import SPACES
from partitions import pair_cost, pair_optimum
from scipy import sparse
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import foci
from foci._support.budget import Budget
from foci._support.threads import using_threads
from foci.certificates.check.witnesses import Witness
from foci.methods.base import Run
from foci.methods.pairwise.minsum import MinsumTuning, lower_sum
from foci.problem.posing import pose

OBJECTIVES = ["diameter", "minsum", "minsum_squared"]
SYMMETRIC = [name for name in SPACES if name != "gaps"]


def cost_of(table, weights, labels, objective):
    costs = [pair_cost(table, weights, np.flatnonzero((labels == c) & (weights > 0)), objective) for c in set(labels)]
    return max(costs) if objective == "diameter" else sum(costs)


def loads_of(table, weights, labels, objective):
    """What each row of `table` would pay in each cluster."""
    shares = np.eye(labels.max() + 1)[labels] * weights[:, None]
    if objective == "diameter":
        return (table[:, :, None] * (shares > 0)).max(axis=1)
    return table ** (1 + (objective == "minsum_squared")) @ shares


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("name", SYMMETRIC)
def test_a_result_is_costed_from_its_labels(name, objective):
    rng = np.random.default_rng(1)
    space, table = SPACES[name](rng, 40)
    weights = rng.integers(0, 4, 40) * 1.0
    result = foci.cluster(space, 4, objective, weights=weights, method=foci.Auto(0.3))
    labels, loads = result.labels, loads_of(table, weights, result.labels, objective)
    assert labels.dtype == np.int32 and result.k == 4 and result.table()["weight"].all()
    assert result.centers is result.center_indices is result.center_ids is result.separation is None
    assert result.cost == pytest.approx(cost_of(table, weights, labels, objective))
    assert (np.max if objective == "diameter" else np.sum)(result.table()["cost"]) == pytest.approx(result.cost)
    assert loads[np.arange(40), result.predict(space)] == pytest.approx(loads.min(axis=1), abs=1e-7)
    assert np.array_equal(labels[weights == 0], result.predict(space)[weights == 0])
    assert result.transform(space)[np.arange(40), labels] == pytest.approx(result.distances, abs=1e-7)
    assert (result.guarantee is not None) == (objective == "diameter" and space.is_metric)
    given = foci.evaluate(space, objective, labels=labels * 10, weights=weights)
    assert given.cost == result.cost and np.array_equal(given.distances, result.distances)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("name", SYMMETRIC)
def test_costs_bounds_and_factors_meet_brute_force(name, objective):
    for k in (2, 3):
        rng = np.random.default_rng(k)
        space, table = SPACES[name](rng, 8)
        weights = rng.lognormal(size=8)
        optimum, result = pair_optimum(table, weights, k, objective), foci.cluster(space, k, objective, weights=weights)
        assert optimum * (1 - 1e-9) <= result.cost <= 1.01 * optimum
        assert 0.3 * optimum < foci.verify(space, result.certify(), weights=weights) <= optimum
        if objective == "diameter" and space.is_metric:
            first = foci.cluster(space, k, objective, method=foci.Gonzalez())
            assert first.guarantee.factor == 2 and first.cost <= 2 * optimum


@pytest.mark.parametrize("objective", OBJECTIVES[1:])
def test_no_move_or_exchange_helps(objective):
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(size=(30, 4)), rng.integers(1, 3, 30) * 1.0
    table, result = cdist(rows, rows), foci.cluster(rows, 5, objective, weights=weights, method=foci.Auto(1e-3))
    loads = loads_of(table, weights, result.labels, objective)
    assert np.array_equal(loads.argmin(axis=1), result.labels)
    for pair in map(list, combinations(range(30), 2)):
        labels = result.labels.copy()
        labels[pair] = labels[pair[::-1]]
        assert cost_of(table, weights, labels, objective) >= result.cost * (1 - 1e-11)


@pytest.mark.parametrize("objective", OBJECTIVES[1:])
def test_points_take_turns_when_their_loads_do_not_fit(objective):
    rows = np.random.default_rng(0).lognormal(size=(600, 2))
    problem, start = pose(rows, 4, objective).problem, foci.cluster(rows, 4).labels
    tuning = MinsumTuning(most_loads=1000, round_points=16)
    found = []
    for threads in (1, 2):
        with using_threads(threads):
            found.append(lower_sum(problem, start, Run(np.random.default_rng(0), Budget()), 1, tuning))
    labels = found[0]
    assert np.array_equal(labels, found[1]) and not np.array_equal(labels, start)
    assert np.array_equal(loads_of(cdist(rows, rows), np.ones(600), labels, objective).argmin(axis=1), labels)


@pytest.mark.parametrize("metric", ["euclidean", "haversine"])
def test_pruning_finds_every_farthest_fellow(metric):
    space, table = SPACES[metric](np.random.default_rng(0), 1500)
    first, result = (foci.cluster(space, 2, "diameter", method=method) for method in (foci.Gonzalez(), foci.Auto(0.2)))
    assert result.distances == pytest.approx((table * (result.labels[:, None] == result.labels)).max(axis=1))
    assert result.cost < first.cost


def test_euclidean_squares_measure_no_pairs():
    rows = np.random.default_rng(0).normal(size=(1_200_000, 2))  # their pairs would be refused
    labels = (rows[:, 0] > 1).astype(int)
    expected = sum(len(part) ** 2 * part.var(axis=0).sum() for part in (rows[labels == 0], rows[labels == 1]))
    assert foci.evaluate(rows, "minsum_squared", labels=labels).cost == pytest.approx(expected)
    with pytest.raises(ValueError, match="Cluster a sample"):
        foci.cluster(rows, 2, "minsum")


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_saved_result_predicts_and_certifies_with_its_data(objective, tmp_path):
    rng = np.random.default_rng(0)
    rows, new = rng.normal(size=(50, 2)), rng.normal(size=(20, 2))
    result = foci.cluster(rows, 3, objective)
    expected = loads_of(cdist(new, rows), np.ones(50), result.labels, objective).argmin(axis=1)
    bound = result.certify().lower_bound
    result.save(tmp_path / "result.foci")
    assert foci.verify(rows, tmp_path / "result.foci") == bound
    for copy in (foci.load(tmp_path / "result.foci"), pickle.loads(pickle.dumps(result))):
        assert repr(copy) == repr(result) and "in 3 clusters" in repr(copy) and "centre" not in repr(copy)
        assert np.array_equal(copy.predict(new, data=rows), expected)
        assert copy.certify(data=rows).lower_bound == bound
        with pytest.raises(ValueError, match="data="):
            copy.predict(new)


def test_no_witness_proves_more_than_the_optimum():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(8, 2))
    optimum = pair_optimum(cdist(rows, rows), np.ones(8), 2, "minsum")
    certificate = replace(foci.cluster(rows, 2, "minsum").certify(), lower_bound=0.0, cost=1e9)
    for _ in range(50):
        levels = certificate.witness.arrays["levels"] * rng.lognormal(sigma=0.3, size=8)
        assert foci.verify(rows, replace(certificate, witness=Witness("levels", {"levels": levels}))) <= optimum
    with pytest.raises(ValueError, match="proves nothing"):
        foci.verify(rows, replace(certificate, witness=foci.cluster(rows, 2, "kmedian").certify().witness))


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_separate_components_need_clusters_of_their_own(objective):
    graph = foci.Graph.from_edges([0, 1, 2, 4, 6], [1, 2, 3, 5, 7], [1, 5, 1, 1, 1])
    labels = foci.cluster(graph, 4, objective).labels
    assert np.array_equal(labels[::2], labels[1::2]) and len(set(labels)) == 4
    with pytest.raises(ValueError, match="unreachable"):
        foci.cluster(graph, 2, objective)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_one_cluster_duplicates_and_no_time(objective):
    rows = np.repeat([[0.0, 0], [3, 4]], 3, axis=0)
    assert foci.cluster(rows, 1, objective).cost == {"diameter": 5, "minsum": 45, "minsum_squared": 225}[objective]
    with pytest.warns(UserWarning, match="distinct"):
        assert foci.cluster(rows, 3, objective).k == 2
    result = foci.cluster(np.random.default_rng(0).normal(size=(60, 2)), 5, objective, time_limit=0)
    assert (result.k, result.stop, result.guarantee) == (5, "time_limit", None)


def test_a_sweep_never_rises():
    costs = foci.sweep(np.random.default_rng(0).normal(size=(40, 3)), range(1, 12), "diameter", method=foci.Gonzalez())
    assert [result.k for result in costs.values()] == list(range(1, 12))
    assert np.all(np.diff(costs.table()["cost"]) <= 0)


SKEWED = np.array([[0, 1, 2], [1, 0, 3], [5, 3, 0.0]])


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (foci.Matrix(SKEWED), {}, "symmetric"),
        (foci.Graph(csr_array(SKEWED), directed=True), {}, "directed"),
        (foci.Items([0, 1, 2], lambda a, b: SKEWED[a, b]), {}, "symmetric"),
        (foci.Matrix(SKEWED[:, :2]), {}, "square"),
        (SKEWED, {"fixed": [0]}, "no centres"),
        (SKEWED, {"candidates": "free"}, "no centres"),
        (SKEWED, {"method": foci.Lloyd()}, "Use Auto or Exact"),
        (SKEWED, {"method": foci.Gonzalez()}, "Use Auto or Exact"),
    ],
)
def test_refusals(data, options, message):
    with pytest.raises(ValueError, match=message):
        foci.cluster(data, 2, "minsum", **options)


def test_pairs_that_cannot_be_costed_in_the_time_limit_are_refused_at_once():
    with pytest.raises(ValueError, match="time limit is too short for minsum on 200,000 points"):
        foci.cluster(np.random.default_rng(0).normal(size=(200_000, 2)), 5, "minsum", time_limit=1, threads=2)


@pytest.mark.parametrize("objective", ["diameter", "minsum"])
def test_costing_stops_with_the_time_limit(objective, monkeypatch):
    """Each call of the distance takes a millisecond, on a clock that counts nothing else."""
    calls = 0

    def distance(a, b):
        nonlocal calls
        calls += 1
        return abs(a - b)

    monkeypatch.setattr("foci._support.budget.time", SimpleNamespace(monotonic=lambda: calls / 1000))
    monkeypatch.setattr("foci._support.budget.seconds_compiling", lambda: 0)
    items = np.random.default_rng(0).random(300).tolist()
    with pytest.raises(ValueError, match="time limit is too short"):
        foci.cluster(foci.Items(items, distance), 4, objective, time_limit=2)
    assert calls < 6000, "the pairs within clusters are over 22,000"

    calls = 0
    result = foci.cluster(foci.Items(items, distance), 4, objective, time_limit=40)
    assert calls < 42_000
    assert result.cost == foci.evaluate(foci.Items(items, distance), objective, labels=result.labels).cost


def test_means_of_wide_sparse_rows_take_only_the_columns_in_use():
    rng = np.random.default_rng(0)
    narrow = rng.random((46, 12)) * (rng.random((46, 12)) < 0.4)
    narrow[:40, 9:] = 0
    rows, columns = np.nonzero(narrow)
    wide = sparse.csr_array((narrow[rows, columns], (rows, columns * 1_000_003)), shape=(46, 1 << 24))
    weights = np.arange(40) % 4

    def fit():
        result = foci.cluster(wide[:40], 4, "minsum_squared", weights=weights, init=wide[40:42])
        return result, result.transform(wide[40:])

    result, distances = fit()
    plain = foci.evaluate(narrow[:40], "minsum_squared", labels=result.labels, weights=weights)
    assert result.cost == pytest.approx(plain.cost)
    np.testing.assert_allclose(distances, plain.transform(narrow[40:]))

    tracemalloc.start()
    try:
        fit()
        assert tracemalloc.get_traced_memory()[1] < 100e6, "one dense mean takes 134 MB"
    finally:
        tracemalloc.stop()
