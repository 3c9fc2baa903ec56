"""The searches reach what the linear relaxation allows, also when the input is too large for their caches."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

import foci
from foci._support.budget import Budget
from foci.certificates.check.median_boxes import NORMS
from foci.certificates.search import median_boxes, packing, plan
from foci.certificates.search.tuning import TUNING
from foci.kernels.bounds.median_boxes import bound_box
from foci.lagrangian import lists
from foci.lagrangian.multipliers import search_multipliers
from foci.spaces import batches

POINTS = np.random.default_rng(0).random((120, 2))
TABLE = cdist(POINTS, POINTS)


@pytest.fixture(params=["roomy", "cramped"])
def caches(request, monkeypatch):
    if request.param == "cramped":
        monkeypatch.setattr(batches, "_PAIRS_AT_ONCE", 1)
        monkeypatch.setattr(lists, "PAIRS_KEPT", 1)
        for module in (lists, packing):
            monkeypatch.setattr(module, "LARGEST_TABLE", 1)
        monkeypatch.setattr(packing, "TUNING", replace(TUNING, packing_pairs_per_center=1))


def relaxed_sum(costs, k):
    n = len(costs)
    each, ones = sparse.eye_array(n), np.ones((1, n))
    within = sparse.hstack([sparse.eye_array(n * n), -sparse.kron(ones.T, each)])
    totals = sparse.block_diag([sparse.kron(each, ones), ones])
    return linprog(np.r_[costs.ravel(), np.zeros(n)], within, np.zeros(n * n), totals, np.r_[np.ones(n), k]).fun


def relaxed_radius(table, k):
    radii = np.unique(table)
    low, high, ones = 0, len(radii) - 1, np.ones(len(table))
    while low < high:
        middle = (low + high) // 2
        is_covered = linprog(ones, -1.0 * (table <= radii[middle]), -ones).fun <= k + 1e-9
        low, high = (low, middle) if is_covered else (middle + 1, high)
    return radii[low]


@pytest.mark.parametrize("objective", ["kmedian", "kmeans"])
def test_multipliers_reach_the_relaxation_even_from_poor_centres(caches, objective):
    in_one_corner = np.argsort(POINTS.sum(axis=1))[:5]
    result = foci.evaluate(POINTS, objective, centers=in_one_corner, candidates="points")
    best = relaxed_sum(TABLE ** (1 + (objective == "kmeans")), 5)
    assert 0.998 * best < result.certify(np.inf).lower_bound <= best * (1 + 1e-9)


def test_packings_reach_the_relaxation(caches):
    result = foci.cluster(POINTS, 6, "kcenter", method=foci.Gonzalez())
    best = relaxed_radius(TABLE, 6)
    assert 0.99 * best < result.certify(np.inf).lower_bound <= best


def test_a_large_graph_is_searched_from_its_hard_points(monkeypatch):
    monkeypatch.setattr("foci.spaces.graph.SMALL_GRAPH", 0)
    monkeypatch.setattr(packing, "LARGEST_TABLE", 1)
    monkeypatch.setattr(packing, "TUNING", replace(TUNING, packing_pairs_per_center=1))
    path = foci.Graph.from_edges(np.arange(104), np.arange(1, 105))
    assert foci.cluster(path, 5, "kcenter", method=foci.Gonzalez()).certify(np.inf).lower_bound == 10


def test_multipliers_within_a_reach_bound_the_cost_of_distances_cut_there():
    result = foci.cluster(POINTS, 4, "kmedian")
    *_, found = search_multipliers(result._posed.problem, np.arange(120), result.center_indices, Budget(), reach=0.15)
    assert found.multipliers.max() <= 0.15
    assert found.bound == pytest.approx(relaxed_sum(np.minimum(TABLE, 0.15), 4), rel=0.005)


@pytest.mark.parametrize(
    ("objective", "metric", "dimension", "kind", "share"),
    [
        ("kmedian", "euclidean", 2, "free_medians", 0.9),
        ("kmedian", "haversine", 2, "free_medians", 0.9),
        ("kmeans", "euclidean", 2, "free_means", 0.9),
        ("kmedian", "manhattan", 5, "point_prices", 0.4),
        ("kmeans", "manhattan", 2, "point_prices", 0.2),
    ],
)
def test_inputs_too_large_for_all_pairs_fall_back(monkeypatch, objective, metric, dimension, kind, share):
    rows = 40 * np.random.default_rng(1).random((1300, dimension))
    result = foci.cluster(rows, 3, objective, metric=metric, candidates="points", fixed=[0], method=foci.Lloyd())
    direct = result.certify(np.inf).lower_bound
    monkeypatch.setattr(plan, "search_multipliers", fail_on_all_rows(len(rows)))
    monkeypatch.setattr(median_boxes, "TUNING", replace(TUNING, median_sample=300))
    certificate = result.certify(60)
    assert certificate.witness.kind == kind
    assert share * direct < certificate.lower_bound < 1.001 * direct
    assert foci.verify(rows, certificate) == certificate.lower_bound


def fail_on_all_rows(n):
    def search(problem, *arguments, **options):
        return search_multipliers(problem, *arguments, **options) if len(problem.space) < n else iter(())

    return search


@pytest.mark.parametrize("metric", NORMS)
def test_a_box_bounds_the_gain_everywhere_in_it(metric):
    rng = np.random.default_rng(0)
    points = np.column_stack([rng.normal(size=(60, 3)), rng.uniform(1, 2, 60), rng.uniform(1, 3, 60)])

    def gains(spots):
        costs = points[:, 3] * cdist(spots, points[:, :3], metric.replace("manhattan", "cityblock"))
        return np.maximum(points[:, 4] - costs, 0).sum(axis=1)

    for size in 2.0 ** -np.arange(-2, 9):
        middle = points[rng.integers(60), :3] * rng.integers(2) / 2
        box = middle + size * np.array([[-1], [0], [1]]) * rng.random(3)
        _, at_middle, bound = bound_box(NORMS[metric], points, box, np.empty_like(points), np.empty(8))
        inside = np.clip(middle + size * rng.normal(size=(500, 3)), box[0], box[2])
        assert at_middle == pytest.approx(gains(box[1:2])[0])
        assert gains(inside).max() <= bound
    assert bound < 1.001 * gains(inside).max()
