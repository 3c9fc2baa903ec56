"""A problem on data in blocks, and the way between it and the problems in memory on some of its rows."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Array, Centers, Floats, Ints
from foci._support.budget import Budget
from foci.methods.base import Evidence, Run
from foci.methods.blocks.plan import BlockFeatures, BlockTuning, sample_rows
from foci.problem.problem import Count, Problem
from foci.spaces.blocks.answers import Placed, Sample, Tally
from foci.spaces.blocks.block import Block
from foci.spaces.blocks.passes import Passes
from foci.spaces.blocks.space import BlockSpace
from foci.spaces.inputs.numbers import dense
from foci.spaces.objectives import Objective
from foci.spaces.rows import RowSpace


class Outcome(NamedTuple):
    centers: Array
    tally: Tally
    stop: str = "done"
    evidence: Evidence = Evidence()


class Quota(NamedTuple):
    """How many rows may travel in one pass, and what a block needs to work out its part."""

    total: int
    least_share: int
    n_rows: int
    mass: float
    seed: int

    def share(self, block: Block) -> int:
        """Half by rows and half by weight, so that neither light nor heavy blocks are slighted."""
        part = (len(block.weights) / self.n_rows + block.weights.sum() / self.mass) / 2
        return max(math.ceil(self.total * part), self.least_share)

    def run(self, *place: int) -> Run:
        """Randomness that depends on where the rows lie, not on who reads them or when."""
        return Run(np.random.default_rng([self.seed, *place]), Budget())


@dataclass(frozen=True, eq=False)
class BlockProblem:
    """Its centres are coordinates if they are free, and else rows of the data."""

    passes: Passes
    template: Problem
    """The problem as posed on the first row. Every sample inherits its objective, k and conditions."""
    is_free: bool
    fixed: Array
    tuning: BlockTuning
    _numbers: dict[bytes, int] = field(default_factory=dict)
    """The number of each row that has been a centre, by its values."""

    @property
    def space(self) -> BlockSpace:
        """For the result, which also names rows. Recipes use only `passes`."""
        assert isinstance(self.passes, BlockSpace)
        return self.passes

    @property
    def objective(self) -> Objective:
        return self.template.objective

    @property
    def k(self) -> int:
        return self.template.k

    @property
    def radius(self) -> float | None:
        return self.template.radius

    def features(self, start: Array) -> BlockFeatures:
        are_manhattan_medians = self.is_free and self.passes.example.metric == "manhattan"
        return BlockFeatures(
            k=self.k if self.template.count is Count.EXACTLY else None,
            width=self.passes.width,
            is_sum=self.objective.is_sum,
            can_move=self.k > len(self.fixed) and not are_manhattan_medians,
            has_weightless=self.passes.n_weightless > 0,
            has_full_start=len(start) == self.k,
        )

    def quota(self, run: Run, rows: int | None = None) -> Quota:
        """By default, the rows of a pass at an effort of 1."""
        rows = rows or sample_rows(self.features(self.fixed), 1, self.tuning)
        seed = int(run.rng.integers(1 << 62))
        return Quota(rows, self.tuning.least_rows_per_block, len(self.passes), self.passes.mass, seed)

    def placed(self, centers: Array) -> Placed:
        return Placed(centers, self.is_free, self.objective)

    def cost(self, tally: Tally) -> float:
        return self.objective.total(tally.costs)

    def on_sample(self, sample: Sample, fixed: Array, weights: Floats | None = None) -> Problem:
        """The problem on these rows alone, in memory. Their sites come first, and then the fixed centres'.

        Unless centres are free, some of the weights may be 0.
        """
        space = self.passes.read(sample.values)
        n = len(space)
        if weights is None:
            weights = np.ones(n)
        few = replace(self.template, space=space, k=min(self.k, n + len(fixed)), weights=weights)
        if self.is_free:
            return replace(few, candidates=None, fixed=fixed)
        if len(fixed):
            space = space.with_more_sites(space.like(fixed))
        few = replace(few, space=space, candidates=np.arange(n), fixed=np.arange(n, n + len(fixed)))
        if weights.all():
            return few
        rows = np.flatnonzero(weights)
        return replace(few.on_rows(rows, weights[rows]), weightless=np.flatnonzero(weights == 0))

    def centers_of(self, few: Problem, sample: Sample, centers: Centers) -> Array:
        """From the centres of `on_sample`'s problem to those of this one."""
        if centers.ndim == 2:
            return centers
        assert isinstance(few.space, RowSpace)
        if self.is_free:
            return few.space.coordinates(centers)
        rows = dense(few.space.site_rows(centers))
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


def plain_problem(space: RowSpace, weights: Floats, objective: Objective, k: int) -> Problem:
    """A problem without conditions, for choosing among a block's rows of positive weight. A site is a row's place."""
    if not weights.all():
        rows = np.flatnonzero(weights)
        space = space.take(rows)
        weights = weights[rows]
    k = min(k, len(space))
    return Problem(space, objective, k, weights=weights, candidates=space.own_sites, fixed=np.empty(0, np.int64))
