"""k-means and k-median on data in blocks: search on the blocks' merged coresets, then refine on all rows.

Coresets are random, so no factor is claimed.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from foci._support.arrays import Array, Floats, Ints
from foci.methods.auto import Auto
from foci.methods.base import Run
from foci.methods.blocks.coresets import Outlying, coreset_by_cost, first_coreset
from foci.methods.blocks.farthest import filled
from foci.methods.blocks.plan import BlockCoreset, MoveInPasses, OfferInPasses, SearchSample
from foci.methods.blocks.problem import BlockProblem, Outcome
from foci.methods.blocks.weightless import weightless_sites
from foci.methods.lloyd import LloydIterations, iterate
from foci.methods.outlying import OfferOutlyingPoints
from foci.methods.seeding import SEEDING, seeded
from foci.spaces.assignment import Assignment
from foci.spaces.blocks.answers import Sample, best_of_each

# Differences below these are rounding, and move no centre.
_NO_DIRECTION = 1e-12  # the length of a mean of unit rows
_SAME_DIRECTION = 1e-15  # in each coordinate
_SAME_MEAN = 1e-13  # as a share of the cluster's radius, or of a bit
_SAME_COST = 1e-12  # as a share


def search_coreset(
    problem: BlockProblem, start: Array, stage: BlockCoreset, search: SearchSample, offers: OfferInPasses, run: Run
) -> "MergedAssignment":
    """The pass that costs a search's centres tells whether its coreset did justice to the outlying rows."""
    coreset = first_coreset(problem, stage, run)
    sites = weightless_sites(problem, coreset, stage.rows, run)
    run.begin(search)
    centers = _searched(problem, coreset, sites, start, search, run)
    expected = Outlying.in_coreset(problem, centers, coreset, run)
    assignment = MergedAssignment(problem, centers, run, expected.beyond)
    for _ in range(offers.rounds):
        error = abs(assignment.tally.outlying_cost - expected.cost)
        can_gain = assignment.cost > 0 and problem.k > len(problem.fixed)
        if not can_gain or error <= (offers.near_enough - 1) * assignment.cost or run.budget.expired():
            break
        run.begin(offers)
        coreset = coreset_by_cost(problem, assignment.centers, assignment.tally, stage.rows, run)
        centers = _searched(problem, coreset, sites, start, search, run.unlisted())
        expected = Outlying.in_coreset(problem, centers, coreset, run)
        if not assignment.move(centers, expected.beyond):
            break
    if len(problem.fixed) < len(start) == problem.k:  # the coreset may have misled
        assignment.move(start)
    return assignment


def _searched(
    problem: BlockProblem, coreset: Sample, sites: Sample | None, start: Array, stage: SearchSample, run: Run
) -> Array:
    """The default's centres for the coreset, with the `sites` as further candidates."""
    sample = Sample.joined([coreset, sites]) if sites else coreset
    few = problem.on_sample(sample, problem.fixed, sample.scores)
    found = Auto(stage.effort).solve(few, start[: few.k] if problem.is_free else few.fixed, run).assignment
    OfferOutlyingPoints().improve(few, found, run.unlisted())  # far rows weigh little beside those that stand for many
    return problem.centers_of(few, sample, found.centers)


def seed_on_coreset(problem: BlockProblem, start: Floats, stage: BlockCoreset, run: Run) -> Floats:
    coreset = first_coreset(problem, stage, run)
    run.begin(SEEDING)
    few = problem.on_sample(coreset, problem.fixed, coreset.scores)
    return seeded(few, start[: few.k], run).centers


class MergedAssignment(Assignment):
    """The blocks' assignments, of which only their merged tally is kept. Each move is a pass."""

    def __init__(self, problem: BlockProblem, centers: Array, run: Run, beyond: float = math.inf) -> None:
        self.problem = problem
        self.run = run
        self._gain = self._shift = math.inf  # of the last move
        self._least_gain: float | None = None
        """If set, a move is little when it, or the next, saves less than this share of the cost."""
        self.centers, self.tally, *_ = filled(problem, centers, run, with_sums=True, beyond=beyond)

    def refine(self, stage: MoveInPasses) -> Outcome:
        self.run.begin(stage)
        self._least_gain = stage.least_gain
        self._iterate(stage.moves, stage.least_gain)
        return self.outcome("done")

    def lloyd(self, stage: LloydIterations) -> Outcome:
        self.run.begin(stage)
        return self.outcome(self._iterate(stage.max_iter, stage.tol))

    def outcome(self, stop: str) -> Outcome:
        return Outcome(self.centers, self.tally, stop)

    def _iterate(self, max_iter: int, tol: float) -> str:
        if not self.cost:
            return "converged"
        # The iteration needs no rows of its problem, as this assignment never leaves a centre idle.
        stand_in = replace(self.problem.template, k=len(self), candidates=None, fixed=self.problem.fixed)
        recenter = self._free_centers if self.problem.is_free else self._medoids
        return iterate(stand_in, self, self.run, max_iter, tol, lambda _: recenter())

    def move(self, centers: Array, beyond: float = math.inf) -> bool:
        """False if the centres are the same, or would cost more."""
        if np.array_equal(centers, self.centers):
            return False
        moved = filled(self.problem, centers, self.run, with_sums=True, beyond=beyond)
        gain = self.cost - self.problem.cost(moved.tally)
        if gain < 0 or len(moved.centers) < len(self):
            return False
        is_refilled = not np.array_equal(moved.centers, centers) or len(centers) != len(self)
        self._shift = math.inf
        if not is_refilled:  # rows of the data may be booleans
            self._shift = float(np.square(np.subtract(centers, self.centers, dtype=float)).sum())
        self._gain = gain
        self.centers, self.tally, *_ = moved
        return True

    @property
    def cost(self) -> float:
        return self.problem.cost(self.tally)

    @property
    def sizes(self) -> Ints:
        return self.tally.sizes

    def moved_little(self, tol: float) -> bool:
        if self._least_gain is not None:
            return min(self._gain, self._next_gain()) <= self._least_gain * self.cost
        return self._shift <= tol * self._variance()

    def _next_gain(self) -> float:
        """For free k-means, what the next move would save if no row changed its cluster. That needs no pass."""
        if not self.problem.is_free or self.problem.objective.power != 2:
            return math.inf
        return float(np.sum(self.tally.offsets * (self._averages() - self.centers)))

    def _variance(self) -> float:
        """The data's variance, averaged over its columns, from how the clusters lie around their centres."""
        tally = self.tally
        mass = tally.masses.sum()
        apart = self.centers - (tally.masses @ self.centers + tally.offsets.sum(axis=0)) / mass
        within = self.cost * (2 if self.problem.passes.example.metric == "cosine" else 1)  # d² = 2(1 − cos)
        between = 2 * np.sum(apart * tally.offsets) + tally.masses @ np.square(apart).sum(axis=1)
        return float((within + between) / mass / apart.shape[1])

    def _averages(self) -> Floats:
        """Each cluster's mean or, for Euclidean k-median, Weiszfeld's step from its centre."""
        centers = self.problem.placed(self.centers).coordinates(self.problem.passes.example)
        pulls = self.tally.pulls
        return centers + self.tally.offsets / np.where(pulls > 0, pulls, 1)[:, None]

    def _free_centers(self) -> Floats:
        centers = self._averages()
        metric = self.problem.passes.example.metric
        if metric == "hamming":
            return (centers > 0.5 + _SAME_MEAN).astype(np.float64)
        shifts = np.abs(centers - self.centers).max(axis=1, keepdims=True)
        if metric == "cosine":
            lengths = np.linalg.norm(centers, axis=1, keepdims=True)
            is_kept = (lengths < _NO_DIRECTION) | (shifts < _SAME_DIRECTION)
            return np.where(is_kept, self.centers, centers / np.maximum(lengths, _NO_DIRECTION))
        return np.where(shifts <= _SAME_MEAN * self.tally.radii[:, None], self.centers, centers)

    def _medoids(self) -> Array:
        """Each cluster's row nearest to its average, where that serves it better. It takes two passes."""
        problem = self.problem
        placed = problem.placed(self.centers)
        nearest = problem.passes.sample(partial(placed.nearest_members, targets=self._averages()), best_of_each)
        if self.run.budget.expired():
            return self.centers.copy()
        rows = problem.centers_on(nearest)
        is_better = problem.passes.costs_from(placed, problem.placed(rows)) < self.tally.costs * (1 - _SAME_COST)
        return np.where(is_better[:, None], rows, self.centers)
