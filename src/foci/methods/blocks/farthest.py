"""Farthest-first on partitioned rows, exactly, with many picks to a pass.

A pass brings back the rows farthest from the centres so far, and the largest distance among the rest. `Gonzalez` runs
on those rows while its picks are at least that far, since until then no row that stayed behind could be picked.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from foci._support.arrays import Array, Floats, Labels
from foci.methods.base import Evidence, Run
from foci.methods.blocks.problem import BlockProblem, Outcome, Quota
from foci.methods.gonzalez import Gonzalez
from foci.spaces.blocks.answers import Sample, Tally, highest
from foci.spaces.blocks.space import Block


def farthest_first(problem: BlockProblem, run: Run, start: Array | None = None) -> Outcome:
    """`start` is for a cover, which earns no factor in any case."""
    quota, centers = problem.quota(run), problem.fixed if start is None else start
    if not len(centers):
        centers = problem.centers_on(problem.space.gather(partial(_random_row, quota), partial(Sample.joined, most=1)))
    while len(centers) < problem.k:
        run.budget.report("farthest-first", len(centers), problem.k if problem.radius is None else None)
        tally = _with_farthest(problem, centers, quota)
        if tally.picked is None or tally.radii.max() <= (problem.radius or 0):
            return Outcome(centers, tally, evidence=Evidence(farthest_first=True))
        if problem.radius is None and run.budget.expired():  # part of a cover answers nothing
            return filled(problem, centers, run)
        least = max(np.nextafter(max(tally.picked.best_left_out, 0), 0), problem.radius or 0)
        centers = _extended(problem, centers, tally.picked, least, quota)
    return Outcome(centers, problem.tally(centers), evidence=Evidence(farthest_first=True))


def filled(problem: BlockProblem, centers: Array, run: Run, averages: bool = False) -> Outcome:
    """k centres that each serve a row, fixed ones aside; fewer only if they stand on every row."""
    n_fixed, most_in_use = len(problem.fixed), -1
    while True:
        tally = problem.tally(centers, averages)
        in_use = (tally.sizes > 0) | (np.arange(len(centers)) < n_fixed)
        is_stuck = not tally.radii.any() or in_use.sum() <= most_in_use  # rounding alone may be all that is left
        if in_use.all() and (len(centers) == problem.k or is_stuck):
            return Outcome(centers, tally)
        centers, most_in_use = centers[in_use], max(most_in_use, in_use.sum())
        if not is_stuck and (picked := _with_farthest(problem, centers, quota := problem.quota(run)).picked):
            centers = _extended(problem, centers, picked, 0, quota)


def _with_farthest(problem: BlockProblem, centers: Array, quota: Quota) -> Tally:
    return problem.tally(centers, pick=partial(_farthest_rows, quota), most=quota.total)


def _extended(problem: BlockProblem, centers: Array, far: Sample, least: float, quota: Quota) -> Array:
    """The centres, and the next picks among these rows that are farther than `least`; always at least one."""
    few = replace(problem.on_sample(far, centers), radius=least)
    if few.is_free:
        space = few.space.with_more_sites(few.space.like(centers))
        few = replace(few, space=space, candidates=few.sites, fixed=np.arange(len(space), space.n_sites))
    picks = Gonzalez().solve(few, few.fixed, quota.run()).centers[len(centers) :]
    picks = picks if len(picks) else np.array([far.scores.argmax()])
    return np.concatenate([centers, problem.centers_of(few, far, picks)])


def _farthest_rows(quota: Quota, block: Block, _: Labels, distances: Floats) -> Sample | None:
    # Sorted data has its farthest rows in few blocks, so each offers more than its share.
    rows, best_left_out = highest(distances, 4 * quota.share(block))
    rows = rows[distances[rows] > 0]
    return Sample.of(block, rows, distances[rows], best_left_out) if len(rows) else None


def _random_row(quota: Quota, block: Block) -> Sample | None:
    if not len(rows := np.flatnonzero(block.weights)):
        return None
    scores = quota.run(block.first).rng.random(len(rows))
    best = np.array([scores.argmax()])
    return Sample.of(block, rows[best], scores[best])
