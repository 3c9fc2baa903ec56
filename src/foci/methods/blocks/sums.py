"""k-means and k-median on partitioned rows: search on the blocks' merged summaries, then refine on all rows.

Summaries merge and reduce (Har-Peled and Mazumdar, 2004). They are random, so no factor is claimed.
"""

import math
from functools import partial

import numpy as np

from foci._support.arrays import Array, Floats, Ints
from foci.methods.auto import Auto
from foci.methods.base import Run
from foci.methods.blocks.farthest import filled
from foci.methods.blocks.problem import BlockProblem, Outcome, Quota, block_problem
from foci.methods.blocks.weightless import weightless_sites
from foci.methods.lloyd import Lloyd, iterate
from foci.methods.seeding import seeded, smaller
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment
from foci.spaces.blocks.answers import Sample, best_of_each
from foci.spaces.blocks.space import Block, Reader
from foci.spaces.objectives import Objective
from foci.spaces.rows import RowSpace

_MOVES = 3  # on all rows, for an effort of 1
_WORTH_A_PASS = 1e-3  # the share of the cost that a move must be expected to save


def search_and_refine(problem: BlockProblem, start: Array, run: Run, effort: float) -> Outcome:
    coreset = _summary(problem, run, effort)
    if sites := weightless_sites(problem, coreset, run, effort):
        coreset = Sample.joined([coreset, sites])
    few = problem.on_sample(coreset, problem.fixed, coreset.scores)
    found = Auto(effort).solve(few, start[: few.k] if problem.is_free else few.fixed, run)
    assignment = MergedAssignment(problem, problem.centers_of(few, coreset, found.centers), run)
    if len(problem.fixed) < len(start) == problem.k:  # the summary may have misled
        assignment.move(start)
    if (problem.is_free and problem.space.metric == "manhattan") or problem.k == len(problem.fixed):
        return assignment.outcome("done")  # the blocks' medians do not merge
    assignment.least_gain = _WORTH_A_PASS / effort
    _iterate(assignment, math.ceil(_MOVES * effort), assignment.least_gain)
    return assignment.outcome("done")


def lloyd(problem: BlockProblem, start: Floats, run: Run, method: Lloyd) -> Outcome:
    """Lloyd's own iteration on all rows, a pass each. Only the seeding is on a summary."""
    if len(start) < problem.k:
        coreset = _summary(problem, run, 1)
        few = problem.on_sample(coreset, problem.fixed, coreset.scores)
        start = seeded(few, start[: few.k], run).centers
    assignment = MergedAssignment(problem, start, run)
    return assignment.outcome(_iterate(assignment, method.max_iter, method.tol))


def _iterate(assignment: "MergedAssignment", max_iter: int, tol: float) -> str:
    large = assignment.problem
    if not assignment.cost:
        return "converged"
    # The iteration needs no rows of its problem, as this assignment never leaves a centre idle.
    stand_in = Problem(large.space.example, large.objective, len(assignment), np.ones(1), None, large.fixed)
    recenter = assignment.free_centers if large.is_free else assignment.medoids
    return iterate(stand_in, assignment, assignment.run, max_iter, tol, lambda _: recenter())


class MergedAssignment(Assignment):
    """The blocks' assignments, of which only their merged tally is kept. Each move is a pass."""

    least_gain: float | None = None
    """If set, a move is little when it, or the next, saves less than this share of the cost."""

    def __init__(self, problem: BlockProblem, centers: Array, run: Run) -> None:
        self.problem, self.run, self._gain, self._shift = problem, run, math.inf, math.inf
        self.centers, self.tally, *_ = filled(problem, centers, run, averages=True)

    def move(self, centers: Array) -> bool:
        """False if the centres are the same, or would cost more."""
        if np.array_equal(centers, self.centers):
            return False
        moved = filled(self.problem, centers, self.run, averages=True)
        gain = self.cost - self.problem.cost(moved.tally)
        if gain < 0 or len(moved.centers) < len(self):
            return False
        is_refilled = not np.array_equal(moved.centers, centers) or len(centers) != len(self)
        self._shift = math.inf if is_refilled else float(np.square(centers - self.centers, dtype=float).sum())
        self.centers, self.tally, self._gain = moved.centers, moved.tally, gain
        return True

    @property
    def cost(self) -> float:
        return self.problem.cost(self.tally)

    @property
    def sizes(self) -> Ints:
        return self.tally.sizes

    def moved_little(self, tol: float) -> bool:
        if self.least_gain is not None:
            return min(self._gain, self._promise()) <= self.least_gain * self.cost
        return self._shift <= tol * self._variance()

    def _promise(self) -> float:
        """For free k-means, what the next move would save if no row changed its cluster. That needs no pass."""
        if not self.problem.is_free or self.problem.objective.power != 2:
            return math.inf
        return float(np.sum(self.tally.offsets * (self._averages() - self.centers)))

    def _variance(self) -> float:
        """The data's variance, averaged over its columns, from how the clusters lie around their centres."""
        tally, mass = self.tally, self.tally.masses.sum()
        apart = self.centers - (tally.masses @ self.centers + tally.offsets.sum(axis=0)) / mass
        within = self.cost * (2 if self.problem.space.metric == "cosine" else 1)
        between = 2 * np.sum(apart * tally.offsets) + tally.masses @ np.square(apart).sum(axis=1)
        return float((within + between) / mass / apart.shape[1])

    def _averages(self) -> Floats:
        """Each cluster's mean or, for Euclidean k-median, Weiszfeld's step from its centre."""
        centers, pulls = self.problem.placed(self.centers).coordinates(self.problem.space.example), self.tally.pulls
        return centers + self.tally.offsets / np.where(pulls > 0, pulls, 1)[:, None]

    def free_centers(self) -> Floats:
        centers, metric = self._averages(), self.problem.space.metric
        if metric == "cosine":
            lengths = np.linalg.norm(centers, axis=1, keepdims=True)
            is_kept = (lengths < 1e-12) | (np.abs(centers - self.centers).max(axis=1, keepdims=True) < 1e-15)
            return np.where(is_kept, self.centers, centers / np.maximum(lengths, 1e-12))
        if metric == "hamming":
            return (centers > 0.5 + 1e-13).astype(np.float64)
        # Sums about the mean are rounding, which would keep a settled centre trembling.
        is_settled = np.abs(centers - self.centers).max(axis=1) <= 1e-13 * self.tally.radii
        return np.where(is_settled[:, None], self.centers, centers)

    def medoids(self) -> Array:
        """Each cluster's row nearest to its average, where that serves it better. It takes two passes."""
        problem, placed = self.problem, self.problem.placed(self.centers)
        nearest = problem.space.gather(partial(placed.nearest_members, targets=self._averages()), best_of_each)
        if self.run.budget.expired():
            return self.centers.copy()
        rows = problem.centers_on(nearest)
        costs: Floats = problem.space.gather(
            partial(placed.costs_from, others=problem.placed(rows)), partial(np.sum, axis=0)
        )
        return np.where((costs < self.tally.costs * (1 - 1e-12))[:, None], rows, self.centers)

    def outcome(self, stop: str) -> Outcome:
        return Outcome(self.centers, self.tally, stop)


def _summary(problem: BlockProblem, run: Run, effort: float) -> Sample:
    """Rows that are scored by their weights."""
    quota, objective = problem.quota(run, effort), problem.objective
    run.budget.report("summarising", 0)
    merge = partial(_merged_summaries, problem.space.read, objective, quota)
    return problem.space.gather(partial(_block_summary, objective, quota), merge)


def _block_summary(objective: Objective, quota: Quota, block: Block) -> Sample | None:
    if not block.weights.any():
        return None
    return Sample.of(block, *_drawn(block.space, block.weights, objective, quota.share(block), quota.run(block.first)))


def _merged_summaries(read: Reader, objective: Objective, quota: Quota, summaries: list[Sample]) -> Sample:
    whole = Sample.joined(summaries)
    if len(whole.numbers) < 2 * quota.total:
        return whole
    run = quota.run(whole.numbers[0], whole.numbers[-1])
    rows, weights = _drawn(read(whole.values), whole.scores, objective, quota.total, run)
    return whole.at(rows)._replace(scores=weights)


def _drawn(space: RowSpace, weights: Floats, objective: Objective, size: int, run: Run) -> tuple[Ints, Floats]:
    local = block_problem(space, weights, objective, size)
    few = smaller(local, local.fixed, size, run)
    assert few.space.own_sites is not None
    return few.space.own_sites, few.weights
