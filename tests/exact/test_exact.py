"""Every proof starts from poor centres here, so that the search has to find the optimum, and not only confirm it."""

from itertools import combinations

import numpy as np
import pytest
from enumeration import SPACES, costs_of
from partitions import best_partition, free_cost, free_optimum, pair_optimum
from scipy.spatial.distance import cdist

import foci
from foci._support.budget import Budget
from foci.exact import limits, proving, site_branching
from foci.exact import sites as exact_sites
from foci.methods.base import Solution
from foci.methods.feasibility import reaching_all
from foci.methods.pairwise import solving as pairwise
from foci.spaces.objectives import objective_named

OBJECTIVES = ["kmeans", "kmedian", "kcenter"]


@pytest.fixture(autouse=True)
def poor_starts(monkeypatch):
    class Poor:
        def __init__(self, effort=1):
            pass

        def solve(self, problem, start, run):
            if problem.radius is not None:
                return foci.Gonzalez().solve(problem, start, run)
            firsts = problem.centers_at(problem.sites[: problem.k - len(start)])
            return Solution(reaching_all(problem, problem.assign(np.concatenate([start, firsts])), run), "done")

    monkeypatch.setattr(proving, "Auto", Poor)
    monkeypatch.setattr(exact_sites, "Auto", Poor)
    for search in ("lower_sum", "lower_diameter"):
        monkeypatch.setattr(pairwise, search, lambda problem, labels, *_: labels)


def stop_after(monkeypatch, looks):
    """Make time run out at a given look at the clock."""
    left = iter(range(looks))

    def expired(self):
        self.cut_short = self.cut_short or next(left, None) is None
        return self.cut_short

    monkeypatch.setattr(Budget, "expired", expired)


def assert_optimal(result, optimum):
    assert result.cost == pytest.approx(optimum, rel=1e-9)
    assert (result.stop, result.guarantee.factor) == ("optimal", 1)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("name", SPACES)
def test_finite_candidates_in_every_space(name, objective):
    rng = np.random.default_rng(0)
    space, table = SPACES[name](rng, 16)
    weights, goal = rng.integers(1, 4, len(table)) * 1.0, objective_named(objective, space.metric)
    result = foci.cluster(space, 4, objective, candidates="points", weights=weights, method=foci.Exact())
    assert_optimal(result, costs_of(table, list(combinations(range(16), 4)), goal, weights).min())
    assert result.guarantee.against == "candidates"
    result = foci.cluster(space, 4, objective, candidates=np.arange(12), fixed=[14], method=foci.Exact())
    sets = [(14, *others) for others in combinations(range(12), 3)]
    assert_optimal(result, costs_of(table, sets, goal, np.ones(len(table))).min())


@pytest.mark.parametrize("nodes", [0, 3, 10_000], ids=["highs", "both", "branching"])
@pytest.mark.parametrize("objective", ["kmedian", "kcenter"])
def test_random_costs_whose_relaxation_is_loose(objective, nodes, monkeypatch):
    monkeypatch.setattr(site_branching, "_MOST_NODES", nodes)
    sets, goal = list(combinations(range(18), 4)), objective_named(objective, "precomputed")
    stages = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        table = rng.integers(30, size=(45, 18)) if seed % 2 else rng.random((45, 18)) * 10.0 ** (4 * seed - 6)
        result = foci.cluster(foci.Matrix(table), 4, objective, method=foci.Exact())
        assert_optimal(result, costs_of(table, sets, goal, np.ones(45)).min())
        stages += map(str, result.plan)
    assert ("branch and bound on sites" in stages) == (nodes > 0)
    assert ("solve an integer program by HiGHS" in stages) == (nodes < 10_000)


def test_a_radius_gets_the_fewest_centres():
    for seed in range(5):
        table = np.random.default_rng(seed).random((25, 13))
        radius = table.min(axis=1).max() * 1.1
        result = foci.cluster(foci.Matrix(table), radius=radius, method=foci.Exact())
        assert result.cost <= radius and result.stop == "optimal"
        assert table[:, list(combinations(range(13), result.k - 1))].min(axis=2).max(axis=0).min() > radius


@pytest.mark.parametrize(
    ("objective", "metric"),
    [(objective, "euclidean") for objective in OBJECTIVES] + [("kmedian", "manhattan"), ("kcenter", "chebyshev")],
)
def test_free_centres_on_tiny_inputs(objective, metric):
    for seed, k in enumerate([1, 2, 3]):
        rng = np.random.default_rng(seed)
        rows, weights = rng.normal(size=(7, 2 + seed)), rng.lognormal(size=7)
        options = {"metric": metric, "candidates": "free", "weights": weights, "method": foci.Exact()}
        assert_optimal(foci.cluster(rows, k, objective, **options), free_optimum(rows, weights, k, objective, metric))


def test_spherical_means():
    rows = np.random.default_rng(0).normal(size=(8, 3))
    units = rows / np.linalg.norm(rows, axis=1)[:, None]
    optimum = best_partition(8, 3, lambda members: len(members) - np.linalg.norm(units[members].sum(axis=0)))
    assert_optimal(foci.cluster(rows, 3, metric="cosine", method=foci.Exact()), optimum)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_free_centre_beside_a_fixed_one(objective):
    rows, fixed, join = (
        np.random.default_rng(3).normal(size=(7, 2)),
        [[0.5, 0.5]],
        max if "center" in objective else sum,
    )
    to_fixed = cdist(rows, fixed)[:, 0] ** (1 + (objective == "kmeans"))
    optimum = min(
        join([free_cost(rows[list(members)], np.ones(size), objective), *np.delete(to_fixed, members)])
        for size in range(1, 8)
        for members in combinations(range(7), size)
    )
    assert_optimal(foci.cluster(rows, 2, objective, candidates="free", fixed=fixed, method=foci.Exact()), optimum)


@pytest.mark.parametrize("objective", ["diameter", "minsum", "minsum_squared"])
@pytest.mark.parametrize("name", ["euclidean", "cosine", "graph"])
def test_pairwise_objectives_on_tiny_inputs(name, objective):
    rng = np.random.default_rng(0)
    (space, table), weights = SPACES[name](rng, 9), rng.lognormal(size=9)
    for k in (1, 2, 4):
        result = foci.cluster(space, k, objective, weights=weights, method=foci.Exact())
        assert_optimal(result, pair_optimum(table, weights, k, objective))


def test_points_at_distance_zero_may_still_need_clusters_of_their_own():
    table = foci.Matrix([[0, 0, 0], [0, 0, 5], [0, 5, 0.0]])
    assert_optimal(foci.cluster(table, 3, "minsum", init=[0], method=foci.Exact()), 0)


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("eps", [0.3, 0.02])
def test_the_searches_of_the_ptas_keep_their_factor(objective, eps, monkeypatch):
    monkeypatch.setitem(limits.TINY, objective, 0)
    for seed, (k, fixed) in enumerate([(2, None), (3, None), (3, [[0.0, 1.0]])]):
        rng = np.random.default_rng(seed)
        rows, weights = rng.normal(size=(8, 2)), rng.lognormal(size=8)
        options = {"candidates": "free", "weights": weights, "fixed": fixed}
        result = foci.cluster(rows, k, objective, method=foci.PTAS(eps), **options)
        with monkeypatch.context() as patch:
            patch.setitem(limits.TINY, objective, 8)
            optimum = foci.cluster(rows, k, objective, method=foci.Exact(), **options).cost
        assert result.guarantee.factor <= 1 + eps and result.guarantee.against == "free"
        assert optimum * (1 - 1e-9) <= result.cost <= result.guarantee.factor * optimum * (1 + 1e-9)


def test_the_ptas_searches_on_where_a_certificate_falls_short(monkeypatch):
    monkeypatch.undo()
    turns = 2 * np.pi * np.arange(5) / 5
    pentagons = np.r_[np.c_[np.cos(turns), np.sin(turns)], np.c_[np.cos(turns) + 30, np.sin(turns)]]
    result = foci.cluster(np.repeat(pentagons, 4, axis=0), 5, method=foci.PTAS(0.15))
    assert [*map(str, result.plan)][-2:] == ["seek a certificate for a lower bound", "branch and bound on boxes"]
    assert "boxes" in result.guarantee.theorem and result.guarantee.factor <= 1.15
    assert result.cost <= result.guarantee.factor * free_optimum(pentagons, np.full(10, 4.0), 5, "kmeans")


@pytest.mark.parametrize("looks", [0, 1, 2, 4, 8, 30])
def test_a_search_cut_short_claims_only_what_holds(looks, monkeypatch):
    rng = np.random.default_rng(looks)
    rows, table = rng.normal(size=(9, 2)), rng.random((45, 18))
    least = table[:, list(combinations(range(18), 4))].min(axis=2)
    cases = [
        (foci.Matrix(table), 4, "kmedian", foci.Exact(), least.sum(axis=0).min()),
        (foci.Matrix(table), 4, "kcenter", foci.Exact(), least.max(axis=0).min()),
        (rows, 3, "minsum", foci.Exact(), pair_optimum(cdist(rows, rows), np.ones(9), 3, "minsum")),
        (rows, 3, "kmeans", foci.Exact(), free_optimum(rows, np.ones(9), 3, "kmeans")),
        (rows[:7], 3, "kcenter", foci.PTAS(0.01), free_optimum(rows[:7], np.ones(7), 3, "kcenter")),
        (rows[:, 0], 4, "kmeans", foci.Exact(), free_optimum(rows[:, :1], np.ones(9), 4, "kmeans")),
    ]
    for data, k, objective, method, optimum in cases:
        stop_after(monkeypatch, looks)
        result = foci.cluster(data, k, objective, method=method, time_limit=1e4)
        assert result.k == k and (looks or result.stop == "time_limit")
        assert result.guarantee is None or result.cost <= result.guarantee.factor * optimum * (1 + 1e-9)


@pytest.mark.parametrize(
    ("shape", "objective", "options", "message"),
    [
        ((5000, 2), "kmedian", {"method": foci.Exact()}, "pairs of a point and a candidate"),
        ((500, 2), "kmeans", {"method": foci.Exact()}, "PTAS"),
        ((500, 2), "minsum", {"method": foci.Exact(), "time_limit": 1}, "at most"),
        ((500, 9), "kmedian", {"method": foci.PTAS(0.1)}, "cannot finish"),
        ((50, 2), "kmedian", {"method": foci.PTAS(0.1), "metric": "manhattan"}, "Euclidean"),
        ((50, 2), "kmeans", {"method": foci.PTAS(0.1), "candidates": "points"}, "Exact"),
        ((50, 2), "diameter", {"method": foci.PTAS(0.1)}, "no centres"),
    ],
)
def test_refusals(shape, objective, options, message):
    with pytest.raises(ValueError, match=message):
        foci.cluster(np.random.default_rng(0).normal(size=shape), 5, objective, **options)


@pytest.mark.parametrize("eps", [0, -1, np.nan, np.inf])
def test_eps_is_a_positive_number(eps):
    with pytest.raises(ValueError, match="eps"):
        foci.PTAS(eps)
