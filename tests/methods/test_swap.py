from unittest.mock import patch

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import foci
from foci.methods.swap import search, single
from foci.methods.swap.tuning import SwapTuning
from tests.methods.tuned import solved


def best_single_swap(costs, to_centers):
    rests = [
        np.delete(to_centers, j, axis=1).min(axis=1, keepdims=True, initial=np.inf) for j in range(to_centers.shape[1])
    ]
    return min(np.minimum(rest, costs).sum(axis=0).min() for rest in rests)


def test_a_center_crosses_to_where_it_is_needed():
    assert foci.cluster([0, 1, 2, 100, 101, 200, 201], 3, "kmedian", init=[0, 2, 3], method=foci.Swap()).cost == 4


@pytest.mark.parametrize(
    ("n", "width", "k"),
    [(600, 2, 1), (600, 2, 2), (1200, 2, 20), (2200, 20, 5), (900, 60, 40)],
)
@pytest.mark.parametrize("objective", ["kmedian", "kmeans"])
def test_stable_means_that_no_swap_helps(n, width, k, objective):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(n, width)) * rng.lognormal(0, 0.3, (n, 1)), rng.random(n) + 0.01
    result = foci.cluster(X, k, objective, weights=weights, method=foci.Swap())
    power = 2 if objective == "kmeans" else 1
    costs, to_centers = (weights[:, None] * cdist(X, sites) ** power for sites in (X, result.centers))
    assert result.stop == "stable"
    assert best_single_swap(costs, to_centers) >= result.cost * (1 - 1e-11)


def test_gains_inside_far_apart_groups_are_not_lost_to_rounding():
    X = np.random.default_rng(0).normal(size=(300, 2)) + 1e9 * (np.arange(300) % 3)[:, None]
    result = foci.cluster(X, 3, candidates="points", init=[0, 1, 2], method=foci.Swap())
    assert result.cost == pytest.approx(sum(cdist(X[j::3], X[j::3], "sqeuclidean").sum(axis=0).min() for j in range(3)))


@pytest.mark.parametrize(
    ("tuning", "owner", "name"),
    [
        (SwapTuning(most_listed=100), np, "split"),
        (SwapTuning(kept_pair_work=0), single, "CandidateLists"),
        (SwapTuning(scouting_pair_work=0, scouting_points_per_center=0, scouting_batches=0), single, "draw"),
    ],
    ids=["lists that are too long", "kept lists", "scouting"],
)
def test_every_path_ends_stable(tuning, owner, name):
    def swap(problem, start, run, effort, tuning):
        return search.stable_solution(problem, start, 1, run, tuning=tuning)

    X = np.random.default_rng(0).normal(size=(200, 2))
    table = cdist(X, X)
    with patch.object(owner, name, wraps=getattr(owner, name)) as spy:
        found, _ = solved(swap, tuning, foci.Matrix(table), 4, "kmedian")
    assert spy.called
    assert best_single_swap(table, table[:, found.centers]) >= found.assignment.cost * (1 - 1e-11)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_copies_of_a_center_are_not_scored(metric, monkeypatch):
    rng = np.random.default_rng(0)
    points = np.vstack([np.zeros((3000, 3)), rng.normal(size=(200, 3)) + 5])
    swap_gains, scored = foci.Vectors.swap_gains, []

    def recording(space, sites, *others):
        scored.extend(sites)
        return swap_gains(space, sites, *others)

    monkeypatch.setattr(foci.Vectors, "swap_gains", recording)
    result = foci.cluster(points, 4, "kmedian", metric=metric, init=[0, 3000, 3001, 3002], method=foci.Swap())
    assert scored and min(scored) >= 3000
    costs = cdist(points, points[2999:], {"manhattan": "cityblock"}.get(metric, metric))
    to_centers = costs[:, np.maximum(result.center_indices - 2999, 0)]
    assert best_single_swap(costs, to_centers) >= result.cost * (1 - 1e-9)
