"""Rows of weight 0 are in no summary of the cost, so a pass of its own brings them in as candidates."""

from dataclasses import replace
from functools import partial

import numpy as np

from foci.methods.base import Run
from foci.methods.blocks.problem import BlockProblem, Quota
from foci.methods.gonzalez import Gonzalez
from foci.spaces.blocks.answers import Placed, Sample, highest
from foci.spaces.blocks.space import Block
from foci.spaces.objectives import KCENTER

_ROUGH_CENTERS = 64


def weightless_sites(problem: BlockProblem, points: Sample, run: Run, effort: float) -> Sample | None:
    """The rows of weight 0, scored 0; or if they are many a draw, in which those near these points are likelier."""
    if problem.is_free or not problem.space.n_weightless or run.budget.expired():
        return None
    quota = problem.quota(run, effort)
    few = replace(problem.on_sample(points, problem.fixed[:0]), objective=KCENTER, k=_ROUGH_CENTERS, radius=0)
    rough = problem.centers_of(few, points, Gonzalez().solve(few, few.fixed, run).centers)
    question = partial(_drawn, problem.placed(rough), quota, problem.space.n_weightless)
    sites = problem.space.gather(question, partial(Sample.joined, most=quota.total))
    return sites._replace(scores=np.zeros(len(sites.numbers)))


def _drawn(rough: Placed, quota: Quota, n_weightless: int, block: Block) -> Sample | None:
    if not len(rows := np.flatnonzero(block.weights == 0)):
        return None
    space, centers = rough.against(block.space)
    distances = space.take(rows).nearest(centers)[1][:, 0]
    # Sorting by exponential clocks draws without replacement, here in inverse proportion to the distance.
    scores = -distances * quota.run(block.first).rng.exponential(size=len(rows))
    kept, _ = highest(scores, max(quota.total * len(rows) // n_weightless, quota.share(block)))
    return Sample.of(block, rows[kept], scores[kept])
