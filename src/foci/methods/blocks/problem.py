"""A problem on partitioned rows, and the passes that every recipe makes."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Array, Centers, Floats, Ints
from foci._support.budget import Budget
from foci.methods.base import Evidence, Run
from foci.problem.problem import Problem
from foci.spaces.blocks.answers import Picker, Placed, Sample, Tally
from foci.spaces.blocks.space import Block, BlockSpace
from foci.spaces.inputs.numbers import is_sparse
from foci.spaces.objectives import Objective
from foci.spaces.rows import RowSpace

_LEAST_DRAWN = 1 << 17
_DRAWN_A_CENTER = 1000
_MOST_DRAWN_VALUES = 1 << 24  # unless k needs more
_LEAST_A_BLOCK = 32


class Outcome(NamedTuple):
    centers: Array
    tally: Tally
    stop: str = "done"
    evidence: Evidence = Evidence()


class Quota(NamedTuple):
    """How many rows may travel in one pass, and what a block needs to work out its part."""

    total: int
    n_rows: int
    mass: float
    seed: int

    def share(self, block: Block) -> int:
        """Half by rows and half by weight, so that neither light nor heavy blocks are slighted."""
        part = (len(block.weights) / self.n_rows + block.weights.sum() / self.mass) / 2
        return max(math.ceil(self.total * part), _LEAST_A_BLOCK)

    def run(self, *place: int) -> Run:
        """Randomness that depends on where the rows lie, not on who reads them or when."""
        return Run(np.random.default_rng([self.seed, *place]), Budget())


@dataclass(frozen=True, eq=False)
class BlockProblem:
    """Its centres are coordinates if they are free, and else rows of the data."""

    space: BlockSpace
    objective: Objective
    k: int
    is_free: bool
    fixed: Array
    radius: float | None
    _numbers: dict[bytes, int] = field(default_factory=dict)

    def quota(self, run: Run, effort: float = 1) -> Quota:
        k = self.k if self.radius is None else 1
        size = min(max(_LEAST_DRAWN, _DRAWN_A_CENTER * k), _MOST_DRAWN_VALUES // self.space.width)
        total = int(max(size * effort, 40 * k, 1024))
        return Quota(total, len(self.space), self.space.mass, int(run.rng.integers(1 << 62)))

    def placed(self, centers: Array) -> Placed:
        return Placed(centers, self.is_free, self.objective)

    def tally(self, centers: Array, averages: bool = False, pick: Picker | None = None, most: int = 0) -> Tally:
        """One pass, which may also bring back at most so many picked rows."""
        question = partial(self.placed(centers).tally, averages=averages, pick=pick)
        return self.space.gather(question, partial(Tally.merged, is_sum=self.objective.is_sum, most_picked=most))

    def cost(self, tally: Tally) -> float:
        return self.objective.total(tally.costs)

    def on_sample(self, sample: Sample, fixed: Array, weights: Floats | None = None) -> Problem:
        """The problem on these rows alone, in memory. Their sites come first, and then the fixed centres'.

        Unless centres are free, some of the weights may be 0.
        """
        space, n = self.space.read(sample.values), len(sample.numbers)
        weights, k = np.ones(n) if weights is None else weights, min(self.k, n + len(fixed))
        if self.is_free:
            return Problem(space, self.objective, k, weights, None, fixed, self.radius)
        space = space.with_more_sites(space.like(fixed)) if len(fixed) else space
        weightless, rows = np.flatnonzero(weights == 0), np.flatnonzero(weights)
        few = Problem(
            space, self.objective, k, weights, np.arange(n), np.arange(n, n + len(fixed)), self.radius, weightless
        )
        return few.on_rows(rows, weights[rows]) if len(weightless) else few

    def centers_of(self, few: Problem, sample: Sample, centers: Centers) -> Array:
        """From the centres of `on_sample`'s problem to those of this one."""
        if centers.ndim == 2:
            return centers
        assert isinstance(few.space, RowSpace)
        if self.is_free:
            return few.space.coordinates(centers)
        rows = few.space.site_rows(centers)
        rows = rows.toarray() if is_sparse(rows) else rows
        for row, site in zip(rows, centers.tolist(), strict=True):
            if site < len(sample.numbers):
                self._numbers.setdefault(_key(row), int(sample.numbers[site]))
        return rows

    def centers_on(self, sample: Sample) -> Array:
        return self.centers_of(self.on_sample(sample, self.fixed[:0]), sample, np.arange(len(sample.numbers)))

    def numbers_of(self, centers: Array) -> Ints:
        """Which rows these centres are."""
        return np.array([self._numbers[_key(row)] for row in centers], np.int64)


def _key(row: Array) -> bytes:
    return row.astype(np.float64).tobytes()


def block_problem(space: RowSpace, weights: Floats, objective: Objective, k: int) -> Problem:
    """On the rows of positive weight. A site's number is its row's in `space`."""
    if not weights.all():
        rows = np.flatnonzero(weights)
        space, weights = space.take(rows), weights[rows]
    return Problem(space, objective, min(k, len(space)), weights, space.own_sites, np.empty(0, np.int64))
