"""Every row of the table: when it is reported, and that brute force cannot break it."""

import re
from dataclasses import replace
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pytest
from enumeration import METRIC_SPACES, SPACES, costs_of, swaps_of
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import foci
from foci.methods.base import Evidence
from foci.problem.posing import pose
from foci.spaces.objectives import KCENTER, objective_named
from foci.theory import centroid_candidates, hull_angle, swap_factor, tight_example
from foci.theory.guarantees import ASSUMPTIONS, THEOREMS, guarantee_for

PAGE = Path(__file__).parents[2] / "docs" / "guarantees.md"
BITS = np.random.default_rng(0).integers(0, 2, (12, 7))
REALS = np.random.default_rng(0).normal(size=(12, 2))
WITHOUT_LAST = np.append(np.ones(11), 0)
OUTLIER_LAST = np.vstack([BITS[:11], np.full(7, 9)])


def claim(result):
    return result.guarantee and (pytest.approx(result.guarantee.factor), result.guarantee.against)


def free_kmeans_optimum(points, weights, k):
    """The least cost of any partition."""
    labels = np.array(list(product(range(k), repeat=len(points))))
    members = (labels[:, None, :] == np.arange(k)[:, None]) * weights
    lengths = np.linalg.norm(members @ points, axis=2)
    return weights @ (points**2).sum(axis=1) - (lengths**2 / np.maximum(members.sum(axis=2), 1e-9)).sum(axis=1).max()


def worst_stable(table, sites, k, p, objective, weights):
    """The costliest centres that no p-swap improves, and the optimum on these sites."""
    sets = list(combinations(sites, k))
    costs = costs_of(table, sets, objective, weights)
    for place in np.argsort(-costs):
        if costs_of(table, list(swaps_of(sets[place], sites, p)), objective, weights).min() >= costs[place] * (
            1 - 1e-13
        ):
            return list(sets[place]), costs[place], costs.min()


@pytest.mark.parametrize(
    ("data", "options", "expected"),
    [
        (BITS, {}, (5, "free")),
        (foci.Bits(BITS), {}, (5, "free")),
        (csr_array(BITS), {}, (5, "free")),
        ((BITS - BITS.mean(axis=0)) / BITS.std(axis=0), {}, (5, "free")),
        (REALS, {}, (swap_factor(2, 1, 1), "free")),
        (BITS + np.eye(12, 7), {}, (swap_factor(2, 1, 1), "free")),
        (BITS, {"metric": "cosine"}, None),
        (BITS, {"candidates": "points"}, (4, "candidates")),
        (BITS, {"candidates": 1 - BITS}, (4, "candidates")),
        (3 * BITS, {"candidates": [0, 2, 4, 6]}, (4, "candidates")),
        (BITS, {"candidates": 0.25 + BITS / 2}, (4, "candidates")),
        (BITS, {"candidates": 0.25 + BITS}, (16, "candidates")),
        (REALS, {"candidates": "points"}, (16, "candidates")),
        (OUTLIER_LAST, {"weights": WITHOUT_LAST}, (5, "free")),
        (OUTLIER_LAST, {"weights": WITHOUT_LAST, "candidates": np.arange(12)}, (16, "candidates")),
        (BITS, {"candidates": centroid_candidates(BITS, 2)}, (4.5, "free")),
        (foci.Bits(BITS), {"candidates": centroid_candidates(BITS, 2)}, (4.5, "free")),
        (REALS, {"candidates": centroid_candidates(REALS, 2)}, (swap_factor(2, 1, 0.5), "free")),
        (BITS[:8], {"candidates": centroid_candidates(BITS, 2)}, (4.5, "free")),
        (BITS, {"candidates": centroid_candidates(BITS[:11], 2), "weights": WITHOUT_LAST}, (4.5, "free")),
        (BITS, {"candidates": centroid_candidates(BITS[:11], 2)}, (4, "candidates")),
        (BITS, {"candidates": centroid_candidates(BITS, 2)[1:]}, (4, "candidates")),
        (BITS, {"candidates": centroid_candidates(BITS, 2), "objective": "kmedian"}, (4, "candidates")),
        (BITS, {"metric": "manhattan", "objective": "kmeans"}, (49, "candidates")),
        (BITS, {"metric": "hamming", "objective": "kmeans"}, (49, "candidates")),
        (BITS, {"metric": "tanimoto"}, (4, "candidates")),
        (BITS, {"metric": "cosine", "objective": "kmedian"}, None),
        (foci.Matrix(cdist(REALS, REALS), is_metric=True), {}, (4, "candidates")),
        (foci.Matrix(cdist(REALS, REALS)), {}, None),
        (foci.Matrix(cdist(REALS, REALS)), {"objective": "kmeans"}, None),
        (BITS, {"fixed": [0]}, None),
        (REALS, {"fixed": [0], "objective": "kmedian"}, None),
        (REALS, {"objective": "kcenter"}, (2, "free")),
        (BITS, {"time_limit": 0}, None),
        (BITS, {"method": foci.Lloyd()}, None),
        (BITS, {"method": foci.Gonzalez()}, None),
    ],
)
def test_what_a_sum_earns(data, options, expected):
    assert claim(foci.cluster(data, 3, **{"method": foci.Swap(2), **options})) == expected


@pytest.mark.parametrize(
    ("data", "options", "expected"),
    [
        (REALS, {}, (2, "free")),
        (REALS, {"init": [5]}, (2, "free")),
        (REALS, {"fixed": [[9.0, 9.0]]}, (2, "free")),
        (REALS, {"candidates": np.arange(11), "weights": WITHOUT_LAST}, (2, "free")),
        (REALS, {"candidates": np.arange(11)}, (3, "candidates")),
        (REALS, {"metric": "cosine"}, None),
        (REALS, {"metric": "cosine", "candidates": np.arange(11)}, None),
        (REALS, {"init": [0, 1]}, None),
        (REALS, {"init": [1], "fixed": [0]}, None),
        (REALS, {"k": None, "radius": 1}, None),
        (foci.Matrix(cdist(REALS, REALS)), {}, None),
    ],
)
def test_what_farthest_first_earns(data, options, expected):
    assert claim(foci.cluster(data, objective="kcenter", method=foci.Gonzalez(), **{"k": 3, **options})) == expected


@pytest.mark.parametrize("kind", METRIC_SPACES)
def test_farthest_first_against_brute_force(kind):
    # Rows of weight 0 stand for places where a free centre could lie.
    weights = np.repeat([1, 0], [8, 6])
    for seed in range(12):
        space, table = SPACES[kind](np.random.default_rng(seed), 14)
        sites, fixed = np.arange(8) if seed % 2 else np.arange(6, 13), [13] * (seed % 3 == 0)
        options = {"candidates": sites, "fixed": fixed, "weights": weights, "seed": seed}
        result = foci.cluster(space, 3, "kcenter", method=foci.Gonzalez(), **options)
        places = range(14) if result.guarantee.against == "free" else sites
        sets = [[*fixed, *others] for others in combinations(places, 3 - len(fixed))]
        assert result.cost <= result.guarantee.factor * costs_of(table, sets, KCENTER, weights).min() + 1e-9


def test_farthest_first_factors_are_reached():
    # Both optima are 1.
    options = {"k": 1, "objective": "kcenter", "method": foci.Gonzalez()}
    on_points = foci.cluster([0.0, 1.0, 2.0], init=[0], **options)
    on_sites = [foci.cluster([0.0, 2.0], candidates=[[-0.9999], [1.0]], seed=seed, **options) for seed in range(8)]
    for result in on_points, max(on_sites, key=lambda result: result.cost):
        assert result.cost == pytest.approx(result.guarantee.factor, rel=1e-3)


@pytest.mark.parametrize("objective", ["kmedian", "kmeans"])
@pytest.mark.parametrize("kind", METRIC_SPACES)
def test_worst_stable_centres_against_brute_force(kind, objective):
    for seed in range(4):
        rng, p = np.random.default_rng(seed), 1 + seed // 3
        space, table = SPACES[kind](rng, 10)
        sites, weights = np.arange(seed % 2 * 2, 10), rng.lognormal(size=10)
        start, worst, best = worst_stable(table, sites, 3, p, objective_named(objective, space.metric), weights)
        result = foci.cluster(space, 3, objective, candidates=sites, weights=weights, init=start, method=foci.Swap(p))
        assert result.guarantee.against == "candidates"
        assert result.cost == pytest.approx(worst)
        assert result.cost <= result.guarantee.factor * best + 1e-9


@pytest.mark.parametrize("m", [None, 1, 2])
@pytest.mark.parametrize("kind", ["bits", "standardised", "simplex", "reals"])
def test_kmeans_against_the_free_optimum(kind, m):
    for seed in range(8):
        rng, p = np.random.default_rng(seed), 1 + seed % 2
        bits, noise, weights = rng.integers(0, 2, (7, 9)), rng.normal(size=(7, 9)), rng.lognormal(size=7)
        points = {"bits": bits, "standardised": bits * noise[0] + noise[1], "simplex": np.eye(7, 9) + noise / 20}
        points = points.get(kind, noise[:, :2])
        candidates = centroid_candidates(points, m) if m else "free"
        result = foci.cluster(points, 3, candidates=candidates, weights=weights, method=foci.Swap(p), seed=seed)
        assert result.guarantee.against == "free"
        assert result.cost <= result.guarantee.factor * free_kmeans_optimum(points, weights, 3)
        if m:
            assert result.guarantee.factor == swap_factor(p, hull_angle(points)[1], 1 / m)


def test_stable_medians_against_places_that_are_no_candidates():
    on_points = pose(np.eye(9), 3, "kmedian", metric="manhattan").problem
    as_free = replace(on_points, candidates=None, fixed=np.empty((0, 9)))
    guarantee = guarantee_for(as_free, Evidence(stable=2))
    cost = foci.cluster(np.eye(9), 3, "kmedian", metric="manhattan", method=foci.Swap(2)).cost
    corners = np.array(list(product([0, 1], repeat=9)))
    table = cdist(np.eye(9), corners[corners.sum(axis=1) <= 2], "cityblock")
    optimum = costs_of(table, list(combinations(range(table.shape[1]), 3)), on_points.objective, np.ones(9)).min()
    assert (guarantee.factor, guarantee.against) == (5, "free")
    assert optimum < cost <= guarantee.factor * optimum


def test_swap_stays_in_the_tight_example_within_its_factor():
    data, local, optimal = tight_example(6, 13, 5)
    result = foci.cluster(data, 6, candidates=np.vstack([local, optimal]), init=np.arange(6), method=foci.Swap(2))
    assert result.cost == pytest.approx(13 / 5 * foci.evaluate(data, centers=optimal).cost)
    assert claim(result) == (4, "candidates")


def test_guarantee_reads_as_a_sentence():
    guarantee = foci.cluster(REALS, 3, "kcenter", method=foci.Gonzalez()).guarantee
    assert str(guarantee) == "at most 2 times the optimum with free centres (Gonzalez)"


def test_page_shows_the_table():
    tables = [re.findall(r"^\| (.*) \|$", block, re.MULTILINE) for block in PAGE.read_text("utf-8").split("\n\n")]
    theorems, assumptions, *_ = ([row.split(" | ") for row in table[1:]] for table in tables if table)
    assert theorems == [
        [row.name, ", ".join(row.assumptions), row.formula, row.against, ", ".join(row.conditions) or "none"]
        for row in THEOREMS
    ]
    assert [name for name, _ in assumptions] == list(ASSUMPTIONS)


def test_page_examples_run():
    examples = re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL)
    assert examples
    exec("\n".join(examples), {})
