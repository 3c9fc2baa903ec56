"""Rows of weight 0 are in no coreset, so a pass of its own brings them in as candidates."""

from dataclasses import replace
from functools import partial

import numpy as np

from foci.methods.base import Run
from foci.methods.blocks.problem import BlockProblem, Quota
from foci.methods.gonzalez import Gonzalez
from foci.methods.plan import Step
from foci.spaces.blocks.answers import Placed, Sample, highest
from foci.spaces.blocks.block import Block
from foci.spaces.objectives import KCENTER


def weightless_sites(problem: BlockProblem, points: Sample, rows: int, run: Run) -> Sample | None:
    """The rows of weight 0, scored 0; or about `rows` of them, of which those near these points are likelier."""
    passes = problem.passes
    if problem.is_free or not passes.n_weightless or run.budget.expired():
        return None
    run.begin(Step("add rows of weight 0 as candidates"))
    quota = problem.quota(run, rows)
    few = problem.on_sample(points, problem.fixed[:0])
    few = replace(few, objective=KCENTER, k=problem.tuning.rough_centers, radius=0)  # no pick on a covered row
    rough = problem.centers_of(few, points, Gonzalez().solve(few, few.fixed, run.unlisted()).centers)
    draw = partial(_drawn, problem.placed(rough), quota, passes.n_weightless)
    sites = passes.sample(draw, partial(Sample.joined, most=quota.total))
    return sites._replace(scores=np.zeros(len(sites.numbers)))


def _drawn(rough: Placed, quota: Quota, n_weightless: int, block: Block) -> Sample | None:
    rows = np.flatnonzero(block.weights == 0)
    if not len(rows):
        return None
    space, centers = rough.against(block.space)
    distances = space.take(rows).nearest(centers)[1][:, 0]
    # Sorting by exponential clocks draws without replacement, here in inverse proportion to the distance.
    scores = -distances * quota.run(block.first).rng.exponential(size=len(rows))
    kept, _ = highest(scores, max(quota.total * len(rows) // n_weightless, quota.share(block)))
    return Sample.of(block, rows[kept], scores[kept])
