"""The exact p-swaps, for sums and for the radius, against enumeration."""

import math
from collections import Counter
from itertools import combinations
from unittest.mock import patch

import numpy as np
import pytest
from enumeration import SPACES, can_improve, costs_of
from scipy.spatial.distance import cdist

import foci
from foci._support.budget import Budget
from foci.kernels.lists import Neighbors
from foci.lagrangian.lists import gains_at
from foci.methods.swap import bottleneck, multiswap, openings
from foci.methods.swap.bottleneck import bottleneck_swaps, lowering_swap
from foci.methods.swap.multiswap import improving_swap
from foci.methods.swap.openings import Openings
from foci.methods.swap.tuning import SWAP_TUNING, SwapTuning
from foci.problem.posing import pose
from foci.spaces.objectives import KCENTER, KMEANS, KMEDIAN

OBJECTIVES = ["kmedian", "kmeans", "kcenter"]
ALWAYS_ASCEND = SwapTuning(least_ascent_saving=0, ascent_steps=15)


def descend(problem, table, centers, largest, tuning=SWAP_TUNING):
    """Swap to stability at each p, holding every answer against enumeration. Counts the swaps for each."""
    find_swap = improving_swap if problem.objective.is_sum else lowering_swap
    n_fixed, made = len(problem.fixed), Counter()
    for p in range(1, largest + 1):
        while (better := find_swap(problem, centers, p, Budget(), tuning)) is not None:
            before, after = costs_of(table, [centers, better], problem.objective, problem.weights)
            assert after < before
            assert len(set(better)) == len(centers)
            assert np.count_nonzero(better != centers) <= p
            assert list(better[:n_fixed]) == list(problem.fixed)
            assert set(better[n_fixed:]) <= set(problem.sites)
            centers = better
            made[p] += 1
        assert not can_improve(table, centers, problem.sites, p, problem.objective, problem.weights, n_fixed)
    return made


def spy_on(module, name):
    return patch.object(module, name, wraps=getattr(module, name))


def lists_of(table):
    points, sites = table.shape
    return Neighbors(np.arange(sites + 1) * points, np.tile(np.arange(points, dtype=np.int32), sites), table.T.ravel())


@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("kind", SPACES)
def test_exact_in_every_space(kind, objective, monkeypatch):
    monkeypatch.setattr("foci.spaces.graph.SMALL_GRAPH", 0)  # or it would be searched as a matrix
    for seed in range(8):
        rng = np.random.default_rng(seed)
        space, table = SPACES[kind](rng, 14)
        sites, k = rng.permutation(14)[: 14 - seed % 3 * 2], 1 + seed % 5
        weights, fixed = rng.integers(1, 5, len(table)), sites[: seed % 4 // 3]
        problem = pose(space, k, objective, candidates=sites, weights=weights, fixed=fixed).problem
        descend(problem, table, sites[:k], 3)


@pytest.mark.parametrize(
    ("objective", "tuning", "spied"),
    [
        ("kmedian", SWAP_TUNING, (multiswap, "add_orphan_gains")),
        ("kmedian", SwapTuning(most_pairs=200), (multiswap, "neighbor_batches")),
        ("kmeans", ALWAYS_ASCEND, (openings, "ascend")),
        ("kcenter", SWAP_TUNING, (bottleneck, "swapped")),
        ("kcenter", SwapTuning(most_kept_bits=0), (bottleneck, "swapped")),
    ],
    ids=["plain", "groups of sites", "multipliers everywhere", "radius", "no hard points kept"],
)
def test_exact_where_larger_swaps_matter(objective, tuning, spied):
    made = Counter()
    with spy_on(*spied) as spy:
        for seed in range(25):
            table = np.random.default_rng(seed).random((30, 16)) ** 2
            made += descend(pose(foci.Matrix(table), 4, objective).problem, table, np.arange(4), 3, tuning)
    assert spy.called
    assert made[2] and made[3]


@pytest.mark.parametrize("count", [2, 3, 4])
def test_multipliers_never_rule_out_the_only_good_set(count):
    tuning = SwapTuning(least_ascent_saving=0)
    for seed in range(10):
        table = np.random.default_rng(seed).random((25, 14))
        paid, lists = np.ones(25), lists_of(table)
        sets = list(combinations(range(14), count))
        costs = costs_of(table, sets, KMEDIAN, paid)
        above, below = (Openings(lists, paid / 4, costs.min() + gap, Budget(), tuning) for gap in (1e-9, -1e-9))
        assert tuple(sorted(above.find(paid, gains_at(lists, paid), count))) == sets[costs.argmin()]
        with spy_on(openings, "ascend") as ascend:
            assert below.find(paid, gains_at(lists, paid), count) is None
        assert ascend.called


def test_search_for_a_pair_resumes_after_a_pause():
    never_ascend = SwapTuning(least_ascent_saving=math.inf)
    table, paid = np.ones((200, 700)), np.ones(200)
    table[:120, :-2] = table[::2, -2] = table[1::2, -1] = 0
    lists = lists_of(table)
    assert Openings(lists, paid, 0.5, Budget(), never_ascend).find(paid, gains_at(lists, paid), 2) == [698, 699]


def test_two_centres_enter_here_and_one_leaves_far_away():
    line = np.array([0, 10, 20, 1000, 1003.0])
    problem = pose(line, 3, "kmeans", candidates="points", weights=[1, 0.01, 1, 14, 14]).problem
    centers = np.array([1, 3, 4])
    assert improving_swap(problem, centers, 1, Budget()) is None
    assert sorted(improving_swap(problem, centers, 2, Budget()))[:2] == [0, 2]


def test_free_centres_swap_for_points():
    verdicts = set()
    for seed in range(30):
        points = np.random.default_rng(seed).random((24, 2))
        problem, centers = pose(points, 6, "kmeans").problem, foci.cluster(points, 6, method=foci.Swap()).centers
        table, ones = cdist(points, np.vstack([points, centers])), np.ones(24)
        better = improving_swap(problem, centers, 2, Budget())
        assert (better is not None) == can_improve(table, range(24, 30), range(24), 2, KMEANS, ones)
        if better is not None:
            assert (cdist(points, better).min(axis=1) ** 2).sum() < (table[:, 24:].min(axis=1) ** 2).sum()
        verdicts.add(better is None)
    assert verdicts == {True, False}


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_double_swap_reaches_stranded_points(objective):
    table = np.where([[1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 1, 0], [0, 0, 0, 1]], 5.0, np.inf)
    made = descend(pose(foci.Matrix(table), 2, objective).problem, table, np.arange(2), 2)
    assert made == {2: 1}


def test_far_clusters_do_not_drown_a_small_gain():
    line = np.array([0, 1, 2 + 4e-5, 1 + 1e-5, 1e9, 1e9 + 1, 1e9 + 2])
    problem = pose(line, 2, "kmeans", candidates="points").problem
    assert list(improving_swap(problem, np.array([1, 5]), 2, Budget())) == [3, 5]


@pytest.mark.parametrize("p", [1, 2])
def test_radius_search_ends_stable(p):
    points = np.random.default_rng(p).random((70, 2))
    centers = bottleneck_swaps(pose(points, 5, "kcenter").problem, np.arange(5), p, Budget())
    assert not can_improve(cdist(points, points), centers, range(70), p, KCENTER, np.ones(70))


def test_spent_budget_changes_nothing_and_says_so():
    line, centers, budgets = np.arange(20.0), np.arange(3), (Budget(0), Budget(0))
    assert improving_swap(pose(line, 3, "kmedian").problem, centers, 2, budgets[0]) is None
    assert list(bottleneck_swaps(pose(line, 3, "kcenter").problem, centers, 2, budgets[1])) == [0, 1, 2]
    assert all(budget.cut_short for budget in budgets)


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_hopeless_work_is_refused_or_cut_short(objective):
    points = np.random.default_rng(0).random((600, 2))
    with pytest.raises(ValueError, match="time_limit"):
        foci.cluster(points, 60, objective, method=foci.Swap(10))
    result = foci.cluster(points, 60, objective, method=foci.Swap(10), time_limit=0.1)
    assert (result.stop, result.guarantee) == ("time_limit", None)


def test_p_beyond_the_unused_candidates_costs_nothing():
    result = foci.cluster(np.arange(41.0) ** 2, 40, "kmedian", method=foci.Swap(30))
    assert result.cost == 1
