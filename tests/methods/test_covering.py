"""The default for k-center and for a radius: against brute force and HiGHS, and by its recipes for large inputs."""

from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, milp
from scipy.sparse import block_diag
from scipy.sparse.csgraph import dijkstra
from scipy.spatial.distance import cdist

import foci
from foci.methods.cover_search import CoverTuning
from foci.methods.kcenter.default import default_kcenter
from foci.methods.kcenter.tuning import KCenterTuning
from foci.spaces import graph
from foci.spaces.objectives import KCENTER
from tests.enumeration import SPACES, costs_of
from tests.methods.tuned import solved
from tests.streets import streets


def fewest(covers):
    ones = np.ones(covers.shape[1])
    return round(milp(ones, constraints=LinearConstraint(covers, lb=1), integrality=ones).fun)


def assert_is_a_lean_cover(table, centers, radius, n_fixed=0):
    covers = table[:, centers] <= radius
    assert covers.any(axis=1).all()
    assert covers[covers.sum(axis=1) == 1].any(axis=0)[n_fixed:].all()


@pytest.mark.parametrize("name", ["euclidean", "tanimoto", "graph", "items", "gaps"])
def test_tiny_inputs_get_the_least_radius_and_the_fewest_centers(name):
    for seed in range(6):
        space, table = SPACES[name](np.random.default_rng(seed), 16)
        fixed, sites, k = [15][: seed % 2], np.arange(16 - 3 * (seed % 3)), 3 + seed % 3
        given = {"fixed": fixed or None, "candidates": sites, "seed": seed}
        every = [[*fixed, *others] for others in combinations(sites, k - len(fixed))]
        radius = costs_of(table, every, KCENTER, np.ones(len(table))).min()
        assert foci.cluster(space, k, "kcenter", **given).cost == pytest.approx(radius)
        radius *= 1 + 1e-9
        centers = foci.cluster(space, radius=radius, **given).center_indices
        assert_is_a_lean_cover(table, centers, radius, len(fixed))
        left = table[~(table[:, fixed] <= radius).any(axis=1)]
        assert len(centers) == len(fixed) + fewest(left[:, sites] <= radius)


@pytest.mark.parametrize("kind", ["vectors", "undirected", "directed"])
def test_a_growing_set_of_hard_points_comes_near_the_optimum(monkeypatch, kind):
    monkeypatch.setattr(graph, "SMALL_GRAPH", 0)
    if kind == "vectors":
        space = np.random.default_rng(0).normal(size=(400, 2))
        table, radius = cdist(space, space), 0.5
    else:
        roads, radius = streets(16, kind == "directed"), 20
        space, table = foci.Graph(roads, directed=kind == "directed"), dijkstra(roads)
    k, centers = fewest(table <= radius), foci.cluster(space, radius=radius).center_indices
    assert_is_a_lean_cover(table, centers, radius)
    assert len(centers) <= k + 1
    result = foci.cluster(space, k, "kcenter")
    assert result.cost <= 1.05 * radius
    assert kind == "directed" or result.guarantee.factor == 2


def test_crowded_points_beat_farthest_first_at_any_thread_count():
    points, effort = np.random.default_rng(1).random((30_000, 2)), foci.Auto(0.3)
    first = foci.cluster(points, 12, "kcenter", method=foci.Gonzalez())
    result, alone = (foci.cluster(points, 12, "kcenter", method=effort, threads=threads) for threads in (2, 1))
    assert np.array_equal(result.center_indices, alone.center_indices) and result.cost < 0.85 * first.cost
    centers = foci.cluster(points, radius=first.cost, method=effort).center_indices
    assert_is_a_lean_cover(cdist(points, points[centers]), np.arange(len(centers)), first.cost)
    assert len(centers) < 12


@pytest.mark.parametrize(
    "tuning",
    [KCenterTuning(round_pairs=2000), KCenterTuning(greedy_work=2e6), KCenterTuning(CoverTuning(most_listed=3000))],
    ids=["too many to list", "too many to measure", "longer than foreseen"],
)
def test_samples_stand_in_for_lists_that_are_too_long(tuning):
    points, sites = np.random.default_rng(2).random((2, 1500, 2))
    sampled, usual = (
        solved(default_kcenter, each, points, None, None, 0.1, radius=0.1, candidates=sites)[0].centers
        for each in (tuning, KCenterTuning())
    )
    assert not np.array_equal(sampled, usual)
    assert_is_a_lean_cover(cdist(points, sites), sampled - len(points), 0.1)


@pytest.mark.parametrize("is_directed", [False, True])
@pytest.mark.parametrize("is_constrained", [False, True])
def test_a_large_graph_is_searched_through_landmarks(is_directed, is_constrained):
    tuning = KCenterTuning(least_landmarks=500, landmarks_per_center=20)
    roads = block_diag([streets(48, is_directed), streets(6, is_directed)], "csr")
    n, space = roads.shape[0], foci.Graph(roads, directed=is_directed)
    weights = np.arange(n) % 5 * 1.0 if is_constrained else np.ones(n)
    given = {"weights": weights, "fixed": [7], "candidates": np.arange(0, n, 3)} if is_constrained else {}
    first = foci.cluster(space, 12, "kcenter", method=foci.Gonzalez(), **given)
    result, stages = solved(default_kcenter, tuning, space, 12, "kcenter", **given)
    assert stages["ShrinkRadius"].landmarks == 500 and result.assignment.cost < first.cost
    cover, stages = solved(default_kcenter, tuning, space, None, None, radius=first.cost, **given)
    centers = cover.centers
    table = dijkstra(roads.T, indices=centers).T[weights > 0]
    assert_is_a_lean_cover(table, np.arange(len(centers)), first.cost, is_constrained)
    assert stages["CoverAndThin"].landmarks == 500 and len(centers) <= 12
    if is_constrained:
        assert all(found[0] == 7 and not (found[1:] % 3).any() for found in (centers, result.centers))


@pytest.mark.parametrize("is_directed", [False, True])
@pytest.mark.parametrize("stride", [1, 3])
def test_farthest_first_on_a_graph_picks_as_on_its_table(monkeypatch, is_directed, stride):
    monkeypatch.setattr(graph, "SMALL_GRAPH", 0)
    roads = block_diag([streets(20, is_directed), streets(3, is_directed)], "csr")
    table, weights = dijkstra(roads), (np.arange(409) % stride == 0) * 1.0
    picks = [0]
    while len(picks) < 60:
        picks.append(int(np.where(weights > 0, table[:, picks].min(axis=1), -1).argmax()))
    space = foci.Graph(roads, directed=is_directed)
    result = foci.cluster(space, 60, "kcenter", weights=weights, init=[0], method=foci.Gonzalez())
    assert result.center_indices.tolist() == picks
    assert np.array_equal(result.labels, table[:, picks].argmin(axis=1))
