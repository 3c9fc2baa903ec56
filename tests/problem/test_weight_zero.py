"""A point of weight 0 adds no cost, and stays a candidate."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from enumeration import METRIC_SPACES, SPACES, can_improve, costs_of
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

import foci
from foci.spaces.objectives import objective_named

OBJECTIVES = ["kmeans", "kmedian", "kcenter"]
HUB = foci.Graph.from_edges(["A", "B", "C"], ["hub"] * 3, [10, 10, 10])
DEMAND = [1, 1, 1, 0]


def tiny(name, seed, n=11):
    rng = np.random.default_rng(seed)
    space, table = SPACES[name](rng, n)
    weights = rng.integers(1, 4, len(table)) * (rng.permutation(len(table)) >= 4.0)
    return space, table[weights > 0], weights


def optimum(table, k, objective, weights, fixed=()):
    others = [site for site in range(table.shape[1]) if site not in fixed]
    choices = [[*fixed, *chosen] for chosen in combinations(others, k - len(fixed))]
    return costs_of(table, choices, objective, weights[weights > 0]).min()


def fewest(table, radius):
    covers = table <= radius
    for count in range(1, len(table) + 1):
        if any(covers[:, chosen].any(axis=1).all() for chosen in combinations(range(table.shape[1]), count)):
            return count


@pytest.mark.parametrize("method", [foci.Auto(), foci.Exact()])
def test_a_hub_without_demand_covers_its_spokes(method):
    result = foci.cluster(HUB, radius=10, weights=DEMAND, method=method)
    assert result.center_ids.tolist() == ["hub"]


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("name", SPACES)
def test_answers_and_proofs_are_about_all_the_candidates(name, objective):
    for seed, k, fixed in [(0, 1, []), (1, 2, []), (2, 3, [0])]:
        space, table, weights = tiny(name, seed)
        goal, options = objective_named(objective, space.metric), {"weights": weights, "fixed": fixed}
        least = optimum(table, k, goal, weights, fixed)
        if least == np.inf:
            continue
        for method in (foci.Exact(), foci.Auto(), foci.Swap(), foci.Lloyd(), foci.Gonzalez()):
            result = foci.cluster(space, k, objective, candidates="points", method=method, **options)
            cost = costs_of(table, [result.center_indices], goal, weights[weights > 0])[0]
            assert result.cost == pytest.approx(cost)
            if isinstance(method, foci.Exact) or (k == 1 and isinstance(method, foci.Auto | foci.Lloyd)):
                assert cost == pytest.approx(least)
            if result.guarantee:
                assert cost <= result.guarantee.factor * least * (1 + 1e-9)
            if result.stop == "stable":
                sites = range(table.shape[1])
                assert not can_improve(table, result.center_indices, sites, 1, goal, weights[weights > 0], len(fixed))
        certificate = result.certify(0.2)
        assert foci.verify(space, certificate, weights=weights) <= least * (1 + 1e-9)
        assert len(certificate.problem.candidates) == table.shape[1] - len(fixed)


@pytest.mark.parametrize("name", METRIC_SPACES)
def test_covers_use_all_the_candidates(name):
    for seed in range(3):
        space, table, weights = tiny(name, seed)
        radius = np.quantile(table, 0.4) * (1 + 1e-6)
        for method in (foci.Exact(), foci.Auto()):
            assert foci.cluster(space, radius=radius, weights=weights, method=method).k == fewest(table, radius)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_the_line_is_solved_over_all_the_candidates(objective):
    goal = objective_named(objective, "euclidean")
    for seed in range(60):
        rng = np.random.default_rng(seed)
        values = rng.integers(0, 25, 12) * 1.0 if seed % 2 else rng.normal(size=12)
        weights = rng.integers(1, 3, 12) * (rng.permutation(12) >= rng.integers(1, 9))
        table = np.abs(values[weights > 0, None] - values)
        for k in range(1, min(5, len(np.unique(values[weights > 0])) + 1)):
            result = foci.cluster(values, k, objective, candidates="points", weights=weights)
            assert result.stop == "optimal" and result.cost == pytest.approx(optimum(table, k, goal, weights))
        radius = np.quantile(table, 0.3)
        if objective == "kcenter":
            cover = foci.cluster(values, radius=radius, weights=weights)
            assert cover.stop == "optimal" and cover.cost <= radius and cover.k == fewest(table, radius)


def test_gonzalez_earns_its_factor_only_from_a_point_with_weight():
    rows, options = [[0, 0], [1, 0], [900, 0]], {"weights": [1, 1, 0], "method": foci.Gonzalez()}
    assert foci.cluster(rows, 1, "kcenter", init=[2], **options).guarantee is None
    for seed in range(8):
        result = foci.cluster(rows, 1, "kcenter", seed=seed, **options)
        assert (result.cost, result.guarantee.factor) == (1, 2)


def test_a_weightless_candidate_outside_two_valued_columns_loosens_the_factor():
    rows = 2.0 * np.array([[0, 0], [0, 1], [1, 0], [1, 1], [5, 5]])
    options = {"weights": [1, 1, 1, 1, 0], "method": foci.Swap()}
    assert foci.cluster(rows, 2, candidates="points", **options).guarantee.factor == 25
    assert foci.cluster(rows, 2, candidates=[0, 1, 2, 3], **options).guarantee.factor == 5


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_sweep_and_evaluate_follow(objective):
    rows, weights = np.array([[-1, 0], [1, 0], [0, 1], [0, -1], [0, 0]]), [1, 1, 1, 1, 0]
    options = {"candidates": "points", "weights": weights}
    for result in (
        foci.sweep(rows, [1, 2], objective, **options)[1],
        foci.evaluate(rows, objective, labels=[0] * 5, **options),
        foci.evaluate(rows, objective, centers=[[0, 0]], **options),
    ):
        assert result.center_indices.tolist() == [4]


def test_more_centres_than_points_with_weight():
    with pytest.warns(UserWarning, match="3 centres already stand"):
        assert foci.cluster(HUB, 4, weights=DEMAND).cost == 0


def stars(n_stars, n_leaves):
    """Hubs in a chain, and then their leaves."""
    hubs, leaves = np.arange(n_stars), n_stars + np.arange(n_stars * n_leaves)
    sources, targets = np.append(hubs[:-1], leaves % n_stars), np.append(hubs[1:], leaves)
    lengths = np.append(np.full(n_stars - 1, 20), np.ones(len(leaves)))
    return foci.Graph.from_edges(sources, targets, lengths), np.append(0 * hubs, np.ones(len(leaves)))


@pytest.mark.parametrize("options", [{"k": 8}, {"k": 8, "objective": "kcenter"}, {"radius": 1}])
@pytest.mark.parametrize("effort", [1, 0.1])  # with less, it searches among landmarks
def test_the_few_weightless_hubs_of_a_large_graph_are_found(options, effort):
    graph, weights = stars(8, 3000)
    result = foci.cluster(graph, weights=weights, method=foci.Auto(effort), **options)
    assert sorted(result.center_indices) == list(range(8))


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_search_on_samples_finds_the_weightless_middles_of_spheres(objective):
    rng = np.random.default_rng(0)
    middles, shell = 30 * rng.normal(size=(4, 8)), rng.normal(size=(30_000, 8))
    shell /= np.linalg.norm(shell, axis=1, keepdims=True)
    rows, weights = np.vstack([middles, shell + np.tile(middles, (7500, 1))]), np.arange(30_004) >= 4
    result = foci.cluster(rows, 4, objective, candidates="points", weights=weights, method=foci.Auto(0.1))
    assert sorted(result.center_indices) == [0, 1, 2, 3]


@pytest.mark.parametrize("directed", [False, True])
def test_little_demand_on_a_large_graph_is_served_as_from_its_table(directed):
    rng, nodes = np.random.default_rng(0), np.arange(3600).reshape(60, 60)
    ends = np.append(nodes[:-1], nodes[:, :-1]), np.append(nodes[1:], nodes[:, 1:])
    roads = coo_array((rng.uniform(1, 9, 4 * 3540), (np.concatenate(ends), np.concatenate(ends[::-1])))).tocsr()
    demand = np.sort(rng.choice(3600, 40, replace=False))
    table = dijkstra(roads, directed, indices=demand)
    result = foci.cluster(foci.Graph(roads, directed), 3, weights=np.isin(np.arange(3600), demand))
    assert result.stop == "stable" and result.cost == pytest.approx(table[:, result.center_indices].min(axis=1).sum())
    assert result.cost <= 1.005 * foci.cluster(foci.Matrix(table), 3, method=foci.Exact()).cost


def test_a_file_whose_candidates_leave_out_the_weightless_rows_keeps_that_meaning():
    result = foci.load(Path(__file__).with_name("without_weightless_candidates.foci"))
    assert result.cost == 40
    for certificate in (result.certificate, result.certify(data=HUB)):
        assert foci.verify(HUB, certificate, weights=DEMAND) == 40
        assert "of 4 points" in repr(certificate) and "among 3 candidates" in repr(certificate)
    assert foci.cluster(HUB, 1, weights=DEMAND).certify().lower_bound == 30
