"""Random points, drawn in proportion to weight or cost, and the coresets that are made of them."""

from dataclasses import dataclass

import numpy as np

from foci._support.arrays import Floats, Ints
from foci.methods.plan import Stage
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment

ROUGH_CENTERS = 16
"""Enough centres to tell which points are outlying."""

_SKETCH_WIDTH = 256


@dataclass(frozen=True)
class Coreset(Stage):
    size: int

    def __str__(self) -> str:
        return f"draw a coreset of about {self.size:,} points"


def draw(shares: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Independent draws in proportion to `shares`. Infinite shares come before all others."""
    totals = np.cumsum(shares)
    if totals[-1] == np.inf:
        totals = np.cumsum(shares == shares.max())
    return np.searchsorted(totals, (1 - rng.random(count)) * totals[-1])


def some(numbers: Ints, count: int, rng: np.random.Generator) -> Ints:
    """At most `count` of these ascending numbers, in order."""
    if count >= len(numbers):
        return numbers
    return np.sort(rng.choice(numbers, count, replace=False))


def coreset(problem: Problem, rough: Assignment | None, size: int, rng: np.random.Generator) -> Problem:
    """About `size` weighted points that cost about what all do, under any centres.

    Half are drawn by their cost under the `rough` centres, so that no outlying group is missed, and half evenly from
    each of its clusters (sensitivity sampling; Feldman and Langberg, 2011). With None, a few random points serve as
    those centres, so all points must be candidates. `seeding.smaller` chooses them with more care.
    """
    if rough is None:
        rows = np.unique(draw(problem.weights, ROUGH_CENTERS, rng))
        rough = problem.assign(problem.centers_at(problem.sites[rows]))
    costs = rough.costs
    clusters = rough.labels + 1  # points that reach no centre form cluster 0
    shares = problem.weights / np.bincount(clusters, problem.weights)[clusters]
    shares /= shares.sum()
    if 0 < (cost := costs.sum()) < np.inf:
        shares += costs / cost
    return sampled(problem, shares, size, rng)


def sampled(problem: Problem, shares: Floats, size: int, rng: np.random.Generator) -> Problem:
    """About `size` points, drawn in proportion to `shares` and weighted to make up for it."""
    totals = np.cumsum(shares)
    step = totals[-1] / size
    # Stratified sampling has less noise than independent draws, and periodic data cannot mislead it.
    drawn = np.searchsorted(totals, (np.arange(size) + rng.random(size)) * step).clip(max=len(totals) - 1)
    rows, counts = np.unique(drawn, return_counts=True)
    return problem.on_rows(rows, problem.weights[rows] * counts * step / shares[rows])


def sketched(centers: Floats, rng: np.random.Generator) -> Floats:
    """Very wide rows folded into few columns with random signs, which roughly keeps their distances."""
    k, width = centers.shape
    if width <= 4 * _SKETCH_WIDTH:
        return centers
    folds, rest = divmod(width, _SKETCH_WIDTH)
    signs = rng.choice([-1.0, 1.0], (folds, _SKETCH_WIDTH))
    folded = np.einsum("ijc,jc->ic", centers[:, rest:].reshape(k, *signs.shape), signs)
    folded[:, :rest] += centers[:, :rest]
    return folded


def sites_for(problem: Problem, rows: Ints) -> Ints:
    """The best site for each of some points: its own, or else the nearest candidate; -1 if it reaches none."""
    if problem.points_are_candidates:
        assert problem.space.own_sites is not None
        return problem.space.own_sites[rows]
    return problem.space.nearest_sites(rows, problem.sites)
