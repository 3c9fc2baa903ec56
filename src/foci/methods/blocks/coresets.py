"""Coresets of data in blocks: a first one that knows no centres, and a better one by the costs under some.

Coresets merge and reduce (Har-Peled and Mazumdar, 2004). In the first, a block's share goes by its rows and weight, and
its rows are drawn by a few centres of its own. So it can miss far rows that deserve centres, or slight a costly block.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Array, Floats, Ints, totals_by
from foci.methods.base import Run
from foci.methods.blocks.plan import BlockCoreset
from foci.methods.blocks.problem import BlockProblem, Quota, plain_problem
from foci.methods.sampling import draw
from foci.methods.seeding import is_worth_a_coreset, smaller
from foci.spaces.blocks.answers import Placed, Sample, Tally
from foci.spaces.blocks.block import Block, Reader
from foci.spaces.objectives import Objective
from foci.spaces.rows import RowSpace


def first_coreset(problem: BlockProblem, stage: BlockCoreset, run: Run) -> Sample:
    """Rows that are scored by their weights."""
    run.begin(stage)
    quota = problem.quota(run, stage.rows)
    run.budget.report("drawing a coreset", 0)
    merge = partial(_merged_coresets, problem.passes.read, problem.objective, quota)
    return _without_copies(problem.passes.sample(partial(_block_coreset, problem.objective, quota), merge))


def coreset_by_cost(problem: BlockProblem, centers: Array, tally: Tally, rows: int, run: Run) -> Sample:
    """Half of the rows are drawn by their share of the whole cost, and half evenly from each cluster."""
    run.budget.report("drawing a coreset", 0)
    drawn = partial(
        _drawn_by_cost, problem.placed(centers), tally.masses, problem.cost(tally), problem.quota(run, rows)
    )
    return _without_copies(problem.passes.sample(drawn, Sample.joined))


class Outlying(NamedTuple):
    """What a coreset says of the rows that are served from much farther than most."""

    beyond: float
    """The distance that they exceed."""
    cost: float

    @classmethod
    def in_coreset(cls, problem: BlockProblem, centers: Array, coreset: Sample, run: Run) -> "Outlying":
        tuning = problem.tuning
        _, distances = problem.placed(centers).label(Block(coreset.values, None, 0, problem.passes.read))
        median = np.median(distances[draw(coreset.scores, tuning.least_sample_rows, run.rng)])
        beyond = tuning.outlying * float(median)
        return cls(beyond, float(problem.objective.costs(distances, coreset.scores)[distances > beyond].sum()))


def _block_coreset(objective: Objective, quota: Quota, block: Block) -> Sample | None:
    if not block.weights.any():
        return None
    return Sample.of(block, *_drawn(block.space, block.weights, objective, quota.share(block), quota.run(block.first)))


def _merged_coresets(read: Reader, objective: Objective, quota: Quota, coresets: list[Sample]) -> Sample:
    whole = Sample.joined(coresets)
    if not is_worth_a_coreset(len(whole.numbers), quota.total):
        return whole
    run = quota.run(whole.numbers[0], whole.numbers[-1])
    rows, weights = _drawn(read(whole.values), whole.scores, objective, quota.total, run)
    return whole.at(rows)._replace(scores=weights)


def _drawn(space: RowSpace, weights: Floats, objective: Objective, size: int, run: Run) -> tuple[Ints, Floats]:
    local = plain_problem(space, weights, objective, size)
    few = smaller(local, local.fixed, size, run)
    assert few.space.own_sites is not None
    return few.space.own_sites, few.weights


def _drawn_by_cost(centers: Placed, masses: Floats, cost: float, quota: Quota, block: Block) -> Sample | None:
    labels, distances = centers.label(block)
    rows = np.flatnonzero(block.weights)
    weights = block.weights[rows]
    of_cost = centers.objective.costs(distances[rows], weights) / cost
    of_clusters = weights / masses[labels[rows]] / np.count_nonzero(masses)
    chances = np.minimum(quota.total * (of_cost + of_clusters) / 2, 1)
    is_drawn = quota.run(block.first).rng.random(len(rows)) < chances
    return Sample.of(block, rows[is_drawn], weights[is_drawn] / chances[is_drawn])


def _without_copies(coreset: Sample) -> Sample:
    """Equal rows as one, of their total weight. Copies would crowd the others out of the search's own samples."""
    values = coreset.values
    # Equal rows share a key, and sorting keys is much quicker than sorting rows.
    keys = np.einsum("ij,j->i", values, np.random.default_rng(0).random(values.shape[1]))
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    if len(firsts) == len(values):
        return coreset
    owners = firsts[groups]
    is_copy = (values == values[owners]).all(axis=1)
    weights = totals_by(np.where(is_copy, owners, np.arange(len(values))), coreset.scores, len(values))
    kept = np.flatnonzero(weights)
    return coreset.at(kept)._replace(scores=weights[kept])
