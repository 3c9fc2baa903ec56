"""Farthest-first on data in blocks, exactly, with many picks to a pass.

A pass brings back the rows farthest from the centres so far, and the largest distance among the rest. `Gonzalez` runs
on those rows while its picks are at least that far, since until then no row that stayed behind could be picked.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from foci._support.arrays import Array, Floats
from foci.methods.base import Evidence, Run
from foci.methods.blocks.plan import FarthestInPasses
from foci.methods.blocks.problem import BlockProblem, Outcome, Quota
from foci.methods.gonzalez import Gonzalez
from foci.spaces.blocks.answers import Sample, Tally, highest
from foci.spaces.blocks.block import Block


def farthest_first(problem: BlockProblem, start: Array, stage: FarthestInPasses, run: Run) -> Outcome:
    """`start` is the fixed centres. Only a cover, which earns no factor in any case, may start from more."""
    run.begin(stage)
    quota = problem.quota(run, stage.rows)
    is_cover = problem.radius is not None
    radius = problem.radius or 0
    centers = start
    if not len(centers):
        first = problem.passes.sample(partial(_random_row, quota), partial(Sample.joined, most=1))
        centers = problem.centers_on(first)
    while len(centers) < problem.k:
        run.budget.report("farthest-first", len(centers), None if is_cover else problem.k)
        tally = _with_farthest(problem, centers, quota)
        if tally.picked is None or tally.radii.max() <= radius:
            return Outcome(centers, tally, evidence=Evidence(farthest_first=True))
        if not is_cover and run.budget.expired():  # part of a cover answers nothing
            return filled(problem, centers, run)
        just_below_the_rest = np.nextafter(max(tally.picked.best_left_out, 0), 0)
        centers = _extended(problem, centers, tally.picked, max(just_below_the_rest, radius), quota)
    return Outcome(centers, problem.passes.totals(problem.placed(centers)), evidence=Evidence(farthest_first=True))


def filled(problem: BlockProblem, centers: Array, run: Run, with_sums: bool = False, beyond: float = np.inf) -> Outcome:
    """k centres that each serve a row, fixed ones aside; fewer only if they stand on every row."""
    most_in_use = -1
    while True:
        tally = problem.passes.totals(problem.placed(centers), with_sums, beyond)
        in_use = tally.sizes > 0
        in_use[: len(problem.fixed)] = True
        is_stuck = not tally.radii.any() or in_use.sum() <= most_in_use  # rounding alone may be all that is left
        if in_use.all() and (len(centers) == problem.k or is_stuck):
            return Outcome(centers, tally)
        centers = centers[in_use]
        most_in_use = max(most_in_use, len(centers))
        if not is_stuck:
            quota = problem.quota(run)
            if picked := _with_farthest(problem, centers, quota).picked:
                centers = _extended(problem, centers, picked, 0, quota)


def _with_farthest(problem: BlockProblem, centers: Array, quota: Quota) -> Tally:
    pick = partial(_farthest_rows, quota, problem.tuning.farthest_surplus)
    return problem.passes.farthest(problem.placed(centers), pick, quota.total)


def _extended(problem: BlockProblem, centers: Array, far: Sample, least: float, quota: Quota) -> Array:
    """The centres, and the next picks among these rows that are farther than `least`; always at least one."""
    few = replace(problem.on_sample(far, centers), radius=least)
    if few.is_free:
        space = few.space.with_more_sites(few.space.like(centers))
        few = replace(few, space=space, candidates=few.sites, fixed=np.arange(len(space), space.n_sites))
    picks = Gonzalez().solve(few, few.fixed, quota.run()).centers[len(centers) :]
    if not len(picks):
        picks = np.array([far.scores.argmax()])
    return np.concatenate([centers, problem.centers_of(few, far, picks)])


def _farthest_rows(quota: Quota, surplus: int, block: Block, distances: Floats) -> Sample | None:
    rows, best_left_out = highest(distances, surplus * quota.share(block))
    rows = rows[distances[rows] > 0]
    return Sample.of(block, rows, distances[rows], best_left_out) if len(rows) else None


def _random_row(quota: Quota, block: Block) -> Sample | None:
    rows = np.flatnonzero(block.weights)
    if not len(rows):
        return None
    scores = quota.run(block.first).rng.random(len(rows))
    best = np.array([scores.argmax()])
    return Sample.of(block, rows[best], scores[best])
