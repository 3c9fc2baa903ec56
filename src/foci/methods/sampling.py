"""Random points, drawn in proportion to weight or cost."""

import numpy as np

from foci._support.arrays import Floats, Ints
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment

_SKETCH_WIDTH = 256


def draw(shares: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Independent draws in proportion to `shares`. Infinite shares come before all others."""
    totals = np.cumsum(shares)
    if totals[-1] == np.inf:
        totals = np.cumsum(shares == shares.max())
    return np.searchsorted(totals, (1 - rng.random(count)) * totals[-1])


def some(numbers: Ints, count: int, rng: np.random.Generator) -> Ints:
    """At most `count` of these ascending numbers, in order."""
    return numbers if count >= len(numbers) else np.sort(rng.choice(numbers, count, replace=False))


def coreset(problem: Problem, rough: Assignment, size: int, rng: np.random.Generator) -> Problem:
    """About `size` weighted points that cost about what all do, under any centres.

    Half are drawn by their cost under the `rough` centres, so that no outlying group is missed, and half evenly from
    each of its clusters (sensitivity sampling; Feldman and Langberg, 2011).
    """
    costs, clusters, weights = rough.costs, rough.labels + 1, problem.weights
    shares = weights / np.bincount(clusters, weights)[clusters]
    shares /= shares.sum()
    if 0 < (cost := costs.sum()) < np.inf:
        shares += costs / cost
    return sampled(problem, shares, size, rng)


def sampled(problem: Problem, shares: Floats, size: int, rng: np.random.Generator) -> Problem:
    """About `size` points, drawn in proportion to `shares` and weighted to make up for it."""
    totals = np.cumsum(shares)
    step = totals[-1] / size
    # One draw from each stretch of the rows: less noise than independent draws, and safe from periodic data.
    drawn = np.searchsorted(totals, (np.arange(size) + rng.random(size)) * step).clip(max=len(totals) - 1)
    rows, counts = np.unique(drawn, return_counts=True)
    return problem.on_rows(rows, problem.weights[rows] * counts * step / shares[rows])


def sketched(centers: Floats, rng: np.random.Generator) -> Floats:
    """Very wide rows folded into few columns with random signs, which roughly keeps their distances."""
    (k, width), rest = centers.shape, centers.shape[1] % _SKETCH_WIDTH
    if width <= 4 * _SKETCH_WIDTH:
        return centers
    signs = rng.choice([-1.0, 1.0], (width // _SKETCH_WIDTH, _SKETCH_WIDTH))
    folded = np.einsum("ijc,jc->ic", centers[:, rest:].reshape(k, *signs.shape), signs)
    folded[:, :rest] += centers[:, :rest]
    return folded


def sites_for(problem: Problem, rows: Ints) -> Ints:
    """The best site for each of some points: its own, or else the nearest candidate; -1 if it reaches none."""
    if problem.points_are_candidates:
        assert problem.space.own_sites is not None
        return problem.space.own_sites[rows]
    return problem.space.nearest_sites(rows, problem.sites)
