from dataclasses import dataclass
from fractions import Fraction
from functools import cache

import numpy as np
import pytest

import foci
from foci.methods.line import is_on_a_line
from foci.problem.posing import pose
from foci.problem.problem import Problem

OBJECTIVES = ["kmeans", "kmedian", "kcenter"]


def optimum(values, weights, k, objective, is_free):
    """The plain dynamic programme, in exact arithmetic."""
    points = sorted((Fraction(x), Fraction(w)) for x, w in zip(values.tolist(), weights.tolist(), strict=True) if w)

    @cache
    def run_cost(begin, end):
        run = points[begin:end]
        centers = list(map(Fraction, values.tolist()))
        if is_free:
            centers += [sum(x * w for x, w in run) / sum(w for _, w in run), (run[0][0] + run[-1][0]) / 2]
        if objective == "kcenter":
            return min(max(center - run[0][0], run[-1][0] - center) for center in centers)
        return min(sum(w * abs(x - center) ** (1 + (objective == "kmeans")) for x, w in run) for center in centers)

    @cache
    def least(end, count):
        join = max if objective == "kcenter" else sum
        splits = (join([least(cut, count - 1), run_cost(cut, end)]) for cut in range(1, end if count > 1 else 0))
        return min([run_cost(0, end), *splits])

    return float(least(len(points), k))


SHAPES = {
    "skewed": lambda rng: rng.lognormal(sigma=2, size=14),
    "even": lambda rng: np.arange(14.0),  # many counts of runs tie at one price
    "repeats": lambda rng: np.r_[np.arange(8), rng.integers(8, size=6)] * 1.0,
    "far from zero": lambda rng: 1e9 + rng.integers(1000, size=14),
    "far apart": lambda rng: 1e8 * rng.integers(-1, 2, size=14) + rng.integers(100, size=14),
}


@pytest.mark.parametrize("candidates", ["free", "points"])
@pytest.mark.parametrize("objective", OBJECTIVES)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_k_gets_the_optimum(shape, objective, candidates):
    rng = np.random.default_rng(0)
    values = SHAPES[shape](rng)
    weights = np.ones(14) if shape == "even" else rng.integers(1, 5, 14) * np.r_[np.ones(13), 0] / 4
    for k in (1, 2, 3, 5, 8):
        result = foci.cluster(values, k, objective, candidates=candidates, weights=weights)
        assert result.cost == pytest.approx(optimum(values, weights, k, objective, candidates == "free"), rel=1e-12)
        assert result.k == k and result.guarantee.factor == pytest.approx(1, abs=1e-6)
        assert result.stop == "optimal" or (objective, candidates) == ("kcenter", "free")


@pytest.mark.parametrize("objective", OBJECTIVES[:2])
def test_a_longer_line_matches_the_quadratic_programme(objective):
    values, k = np.sort(np.random.default_rng(1).standard_t(2, size=150)), 17
    costs = np.full((151, 151), np.inf)
    for begin, end in zip(*np.triu_indices(151, 1), strict=True):
        run = values[begin:end]
        costs[begin, end] = len(run) * run.var() if objective == "kmeans" else abs(run - run[len(run) // 2]).sum()
    least = costs[0]
    for _ in range(k - 1):
        least = (least[:, None] + costs).min(axis=0)
    assert foci.cluster(values, k, objective, method=foci.Exact()).cost == pytest.approx(least[-1], rel=1e-12)


def test_rounding_beyond_reach_claims_no_optimum():
    values = np.r_[np.arange(6) * 1e-9, 1e15, -1e15]
    assert foci.cluster(values, 4).stop == "done"


def test_a_radius_gets_the_fewest_centres_and_a_diameter_its_optimum():
    values = np.array([0.0, 1, 2, 3, 4, 5, 10, 12])
    assert foci.cluster(values, radius=1).k == 4
    assert foci.cluster(values, radius=1, candidates="free").k == 3
    result = foci.cluster(values, 3, "diameter")
    assert (result.cost, result.stop, result.guarantee.factor) == (2, "optimal", 1)


def test_an_unknown_condition_keeps_a_problem_off_the_line():
    @dataclass(frozen=True, eq=False)
    class WithQuota(Problem):
        quota: float | None = None

    plain = pose(np.arange(9.0), 2, "kmedian").problem
    parts = plain.space, plain.objective, plain.k, plain.weights, plain.candidates, plain.fixed
    assert is_on_a_line(WithQuota(*parts)) and is_on_a_line(WithQuota(*parts, radius=1.0))
    assert not is_on_a_line(WithQuota(*parts, quota=3))


def test_no_time_still_gives_k_centres():
    result = foci.cluster(np.random.default_rng(0).normal(size=500), 7, time_limit=0)
    assert (result.k, result.stop, result.guarantee) == (7, "time_limit", None)
