"""The default for a sum of costs on sites: against brute force, against `Swap`, and by its recipes for large inputs."""

from functools import partial
from itertools import combinations

import numpy as np
import pytest
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

import foci
from foci._support.budget import Budget
from foci.methods.base import Run
from foci.methods.centers import medoids
from foci.methods.kmedian.annealing import annealed
from foci.methods.kmedian.default import default_kmedian
from foci.methods.kmedian.lagrangian_search import lagrangian_search
from foci.methods.kmedian.tuning import KMedianTuning
from foci.problem.problem import Problem
from foci.spaces import graph
from foci.spaces.objectives import KCENTER, KMEANS, KMEDIAN
from tests.enumeration import SPACES, can_improve, costs_of
from tests.methods.tuned import solved
from tests.streets import streets

NONE = np.empty(0, np.int64)


@pytest.mark.parametrize("name", ["euclidean", "tanimoto", "graph", "items", "gaps"])
@pytest.mark.parametrize("objective", [KMEDIAN, KMEANS], ids=["kmedian", "kmeans"])
def test_tiny_inputs_are_stable_and_nearly_always_optimal(name, objective):
    excesses = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        space, table = SPACES[name](rng, 16)
        weights, fixed, sites = rng.lognormal(size=len(table)), [15][: seed % 2], np.arange(16 - 3 * (seed % 3))
        result = foci.cluster(
            space, 4, objective.name, weights=weights, fixed=fixed or None, candidates=sites, seed=seed
        )
        centers = result.center_indices.tolist()
        assert centers[: len(fixed)] == fixed and set(centers) <= {*sites, *fixed} and len(set(centers)) == 4
        assert not can_improve(table, centers, sites, 1, objective, weights, len(fixed))
        every = [[*fixed, *others] for others in combinations(sites, 4 - len(fixed))]
        excesses.append(result.cost / costs_of(table, every, objective, weights).min() - 1)
    assert min(excesses) > -1e-9 and np.count_nonzero(np.array(excesses) > 1e-9) <= 1


def test_it_beats_swap_and_comes_near_its_own_bound():
    points = np.random.default_rng(0).random((1200, 2))
    result = foci.cluster(points, 80, "kmedian")
    assert result.guarantee.factor == 5
    assert result.cost < 0.997 * foci.cluster(points, 80, "kmedian", method=foci.Swap()).cost
    assert result.certify().gap < 0.006


def test_more_effort_costs_less():
    points = np.random.default_rng(1).random((1500, 2))
    low, high = (
        sum(foci.cluster(points, 60, "kmedian", method=foci.Auto(effort), seed=seed).cost for seed in range(3))
        for effort in (0.02, 6)
    )
    assert high < low


def test_annealing_and_multipliers_never_return_worse_than_their_start():
    rng = np.random.default_rng(2)
    for seed in range(20):
        table = np.where(rng.random((60, 30)) < 0.3, np.inf, rng.integers(0, 9, (60, 30)) * 10.0 ** rng.integers(9))
        table[:, :2] = 1e12
        problem = Problem(foci.Matrix(table), KMEDIAN, 6, rng.lognormal(size=60), np.arange(30), np.arange(seed % 2))
        start = problem.assign(np.arange(6), 3)
        cost, centers = start.cost, annealed(problem, start, problem.sites, 10, 1 << 20, rng)
        assert len(set(centers)) == 6 and problem.weights @ table[:, centers].min(axis=1) < cost
        again = lagrangian_search(problem, problem.assign(centers, 3), Run(rng, Budget()), 1)
        assert again.cost <= problem.assign(centers).cost and np.array_equal(again.centers[: seed % 2], problem.fixed)


AS_IF_LARGE = KMedianTuning(pass_work=2e4, least_coreset=400, least_central_coreset=400, landmarks_per_center=20)


def large_space(kind):
    if kind in ("euclidean", "manhattan"):
        return foci.Vectors(np.random.default_rng(3).random((2500, 2)), kind)
    return foci.Graph(streets(50, kind == "directed"), directed=kind == "directed")


@pytest.mark.parametrize("kind", ["euclidean", "manhattan", "undirected", "directed"])
@pytest.mark.parametrize("is_constrained", [False, True])
def test_the_recipes_for_large_inputs_come_near_swap(monkeypatch, kind, is_constrained):
    monkeypatch.setattr(graph, "SMALL_GRAPH", 0)
    space, rng = large_space(kind), np.random.default_rng(4)
    given = {"weights": rng.integers(0, 4, 2500), "fixed": [7, 3], "candidates": np.arange(0, 2500, 3)}
    given = given if is_constrained else {}
    solve = partial(solved, default_kmedian, AS_IF_LARGE, space, 10, "kmedian", **given)
    result, stages = solve()
    alone, stages_alone = solve(threads=1)
    assert np.array_equal(result.centers, alone.centers) and stages == stages_alone
    assert ("MergeIntoLandmarks" if "directed" in kind else "Coreset") in stages and not result.evidence.stable
    stable = foci.cluster(space, 10, "kmedian", method=foci.Swap(), **given)
    assert result.assignment.cost < 1.03 * stable.cost
    if is_constrained:
        assert result.centers[:2].tolist() == [7, 3] and not (result.centers[2:] % 3).any()
    warm, _ = solve(init=stable.center_indices, effort=0.05)
    assert warm.assignment.cost <= stable.cost * (1 + 1e-12)
    assert len(set(solve(time_limit=0)[0].centers)) == 10


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_sampled_search_finds_the_central_points_of_many_columns(metric):
    points = 1 + np.random.default_rng(6).normal(size=(6000, 40))
    space = foci.Vectors(points, metric)
    result, stages = solved(default_kmedian, KMedianTuning(pass_work=1e7), space, 5, "kmedian")
    assert "ChooseCentralSites" in stages and "SwapWithCentralSites" in stages
    assert result.assignment.cost < 1.01 * foci.cluster(space, 5, "kmedian", method=foci.Swap()).cost


def test_few_points_on_a_graph_are_searched_on_a_table(monkeypatch):
    monkeypatch.setattr(graph, "SMALL_GRAPH", 0)
    roads, weights = streets(20, False), (np.arange(400) % 20 == 0) * 1.0
    result = foci.cluster(foci.Graph(roads), 3, "kmedian", weights=weights)
    assert "table" in result.plan[0]
    assert not can_improve(dijkstra(roads), result.center_indices.tolist(), range(400), 1, KMEDIAN, weights)
    assert foci.cluster(foci.Graph(roads), 3, "kmedian", weights=weights, time_limit=0).k == 3


def test_free_medians_from_a_coreset_come_near_those_from_all_points():
    points = np.random.default_rng(3).random((1500, 2))
    solve = partial(solved, default_kmedian, data=points, k=4, objective="kmedian", candidates="free")
    whole, _ = solve(KMedianTuning())
    rough, stages = solve(KMedianTuning(free_points=300))
    assert whole.evidence.stable == 1 and not rough.evidence.stable
    assert stages["Coreset"].size == 300 and rough.assignment.cost < 1.02 * whole.assignment.cost
    warm, _ = solve(KMedianTuning(free_points=10, free_points_per_center=2), init=whole.centers)
    assert warm.assignment.cost <= whole.assignment.cost * (1 + 1e-12)


def test_many_items_need_few_calls():
    points, calls = np.random.default_rng(5).random((6000, 2)), []

    def distance(a, b):
        calls.append(None)
        return abs(a - b)

    items = foci.Items((points @ [1, 1j]).tolist(), distance, is_metric=True)
    result = foci.cluster(items, 8, method=foci.Auto(0.3))
    assert len(calls) < 6000 * 6000 / 2 / 25
    assert result.cost < 1.03 * foci.cluster(points, 8, "kmedian").cost


@pytest.mark.parametrize("kind", ["items", "undirected", "directed"])
@pytest.mark.parametrize("objective", [KMEDIAN, KMEANS, KCENTER], ids=["kmedian", "kmeans", "kcenter"])
def test_a_pruned_medoid_is_the_exact_one(monkeypatch, kind, objective):
    monkeypatch.setattr(medoids, "_WORTH_PRUNING", 0)
    rng = np.random.default_rng(6)
    if kind == "items":
        points = rng.integers(0, 30, (400, 2))
        space = foci.Items(points.tolist(), lambda a, b: abs(a[0] - b[0]) + abs(a[1] - b[1]), is_metric=True)
        table = cdist(points, points, "cityblock")
    else:
        roads = streets(20, kind == "directed")
        space, table = foci.Graph(roads, directed=kind == "directed"), dijkstra(roads, kind == "directed")
    problem = Problem(space, objective, 1, rng.integers(1, 5, 400) * 1.0, np.arange(400), NONE)
    for members in (np.arange(400), np.arange(30, 130), np.sort(rng.choice(400, 50, replace=False))):
        exact = costs_of(table[members], np.arange(400)[:, None], objective, problem.weights[members])
        found = medoids.contending_costs(problem, members, problem.sites)
        assert found.argmin() == exact.argmin() and np.isfinite(found).sum() < 250
        np.testing.assert_allclose(found[found < np.inf], exact[found < np.inf])


@pytest.mark.parametrize("objective", ["kmedian", "kcenter"])
def test_lloyd_on_many_separate_sites_ends_with_each_cluster_on_its_best(objective):
    points, sites = np.random.default_rng(7).random((2, 600, 2))
    result = foci.cluster(points, 30, objective, candidates=sites, method=foci.Lloyd())
    table, total = cdist(points, sites), np.sum if objective == "kmedian" else np.max
    is_shut = ~np.isin(np.arange(600), result.center_indices)
    for cluster in np.unique(result.labels):
        costs = total(table[result.labels == cluster], axis=0)
        assert costs[result.center_indices[cluster]] <= costs[is_shut].min() * (1 + 1e-9)
