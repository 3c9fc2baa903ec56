"""The default on graphs with hubs and with small islands, against centres that are known to be good."""

import itertools

import numpy as np
import pytest
from scipy.sparse.csgraph import dijkstra

import foci
from benchmarks import inputs
from benchmarks.graph_shapes import grid_and_islands, linked_stars, one_way_stars, preferential_attachment
from foci._support.budget import Budget
from foci.spaces import center_search
from foci.spaces import graph as graph_module
from tests.streets import streets

OBJECTIVES = ["kmedian", "kmeans", "kcenter"]
QUICK = foci.Auto(0.1)  # small graphs then take the plans of large ones


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("shape", [linked_stars, one_way_stars, preferential_attachment])
def test_the_default_costs_no_more_than_the_highest_degrees(shape, objective):
    graph, k, hubs = shape(20_000, np.random.default_rng(0))
    found = foci.cluster(graph, k, objective, method=QUICK, seed=0)
    assert found.cost <= foci.evaluate(graph, objective, centers=hubs).cost * (1 + 1e-12)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_hubs_are_found_by_their_demand_among_candidates_and_beside_fixed_centres(objective):
    rng = np.random.default_rng(0)
    graph, _, hubs = linked_stars(30_000, rng)
    stars = foci.evaluate(graph, "kmedian", centers=hubs).labels
    wanted = hubs[::3]
    weights = np.isin(hubs[stars], wanted) * rng.uniform(1, 2, len(graph))
    candidates = np.union1d(hubs, rng.choice(len(graph), 25_000, replace=False))
    asked = {"weights": weights, "candidates": candidates, "fixed": wanted[:2]}
    found = foci.cluster(graph, len(wanted), objective, method=QUICK, seed=0, **asked)
    assert set(found.center_indices) == set(wanted)


@pytest.mark.parametrize(("radius", "most"), [(1, 50), (2, 20)])
def test_a_cover_uses_hubs(radius, most):
    graph, _, _ = linked_stars(60_000, np.random.default_rng(0))
    assert foci.cluster(graph, None, "kcenter", radius=radius, method=QUICK, seed=0).k <= most


def test_a_cover_needs_no_more_centres_than_the_hubs_that_would_do():
    graph, k, hubs = preferential_attachment(30_000, np.random.default_rng(0))
    radius = foci.evaluate(graph, "kcenter", centers=hubs).cost
    together, alone = (foci.cluster(graph, radius=radius, method=QUICK, threads=threads) for threads in (2, 1))
    assert together.k <= k and together.cost <= radius
    assert np.array_equal(together.center_indices, alone.center_indices)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_small_islands_add_little_work(objective, monkeypatch):
    graph, k, planted = grid_and_islands(8000, np.random.default_rng(0))
    on_grid = foci.evaluate(graph, objective, centers=planted).labels < 9
    search_within, listed = graph_module.search_within, []

    def counting(*arguments):
        done = search_within(*arguments)
        listed.append(arguments[-1].starts[done])
        return done

    monkeypatch.setattr(graph_module, "search_within", counting)
    foci.cluster(graph, 9, objective, weights=on_grid.astype(float), candidates=on_grid, method=QUICK, seed=0)
    without_islands = sum(listed)
    listed.clear()
    found = foci.cluster(graph, k, objective, method=QUICK, seed=0)
    assert sum(listed) <= 3 * without_islands
    assert found.cost <= 1.1 * foci.evaluate(graph, objective, centers=planted).cost


@pytest.mark.parametrize("objective", ["kmedian", "kcenter"])
@pytest.mark.parametrize("shape", [linked_stars, grid_and_islands])
def test_time_may_run_out_inside_any_search(shape, objective, monkeypatch):
    graph, k, _ = shape(22_000, np.random.default_rng(0))
    monkeypatch.setattr(center_search, "EDGES_AT_ONCE", 16_000)
    for looks in 1.6 ** np.arange(16):
        ticks = itertools.count()
        monkeypatch.setattr(Budget, "remaining", property(lambda _, looks=looks, ticks=ticks: looks - next(ticks)))
        found = foci.cluster(graph, k, objective, method=QUICK, seed=0, threads=1)
        given = foci.evaluate(graph, objective, centers=found.center_indices)
        assert found.k == k and found.cost == given.cost < np.inf
        assert np.array_equal(found.labels, given.labels)


@pytest.mark.parametrize(
    "asked", [{"k": 30, "objective": "kmedian"}, {"k": 30, "objective": "kcenter"}, {"radius": 20}]
)
def test_few_searches_of_the_whole_graph_follow_the_time_limit(asked, monkeypatch):
    graph = foci.Graph(inputs.grid(150).adjacency())
    search, late = graph_module.CenterSearch, []

    def noting(searched, *arguments):
        late.append(searched.n_sites == graph.n_sites and clock["looks"] < 0)
        return search(searched, *arguments)

    def remaining(_):
        clock["looks"] -= 1
        return clock["looks"] + 1

    monkeypatch.setattr(center_search, "EDGES_AT_ONCE", 40_000)
    monkeypatch.setattr(graph_module, "CenterSearch", noting)
    monkeypatch.setattr(Budget, "remaining", property(remaining))
    for looks in 2 ** np.arange(10):
        clock = {"looks": looks}
        late.clear()
        found = foci.cluster(graph, method=QUICK, threads=1, **asked)
        # A cover takes one to be completed and one to be labelled, and before those perhaps one to leave the landmarks.
        assert sum(late) <= (3 if "radius" in asked else 2)
        assert found.cost <= asked["radius"] if "radius" in asked else found.k == 30
        assert np.array_equal(found.labels, found.predict(np.arange(len(graph))))


@pytest.mark.parametrize("given", [{}, {"weights": np.arange(3600) % 3}, {"candidates": np.arange(0, 3600, 7)}])
@pytest.mark.parametrize("is_directed", [False, True])
def test_a_cover_is_completed_when_there_is_no_time(is_directed, given):
    roads = streets(60, is_directed)
    found = foci.cluster(foci.Graph(roads, is_directed), radius=60, time_limit=0, **given)
    table = dijkstra(roads.T, indices=found.center_indices).T
    assert (found.stop, found.guarantee) == ("time_limit", None) and found.cost <= 60
    assert np.array_equal(found.distances, table.min(axis=1)) and np.array_equal(found.labels, table.argmin(axis=1))


def test_landmarks_keep_fixed_centres_that_hang_on_edges_of_length_0():
    n, stems = 7000, np.array([500, 1500, 2500, 3500])
    leaves = n + np.arange(4)
    sources, targets = np.append(np.arange(1, n), leaves), np.append(np.arange(n - 1), stems)
    path = foci.Graph.from_edges(sources, targets, np.append(np.ones(n - 1), np.zeros(4)))
    quick = foci.Auto(0.01)
    found = foci.cluster(path, 7, "kcenter", fixed=leaves, method=quick)
    farthest_first = foci.cluster(path, 7, "kcenter", fixed=leaves, method=foci.Gonzalez())
    assert "landmarks" in found.plan[1] and found.cost < 0.75 * farthest_first.cost
    assert foci.cluster(path, 1, "kcenter", fixed=leaves[:1], method=quick).cost == n - 1 - 500
