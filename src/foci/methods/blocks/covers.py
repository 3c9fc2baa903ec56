"""k-center on data in blocks: solve it on a core of rows, add the rows that the answer leaves uncovered, repeat.

The first core is farthest-first in each block (Malkomes et al., 2015), and some random rows, which lie nearer the
middle and so make better centres. Gonzalez's radius on any core is at most twice the optimum of all rows. So the factor
2 is earned as soon as the cost on all rows is no more than that, which it is at the latest when no row is uncovered.
"""

import itertools
import math
from dataclasses import replace
from functools import partial

import numpy as np

from foci._support.arrays import Array, Floats, Ints
from foci._support.tolerances import SAME_DISTANCE
from foci.methods.auto import Auto
from foci.methods.base import Evidence, Run
from foci.methods.blocks.farthest import farthest_first, filled
from foci.methods.blocks.plan import BlockCore, CoverInRounds, FarthestInPasses, SearchSample
from foci.methods.blocks.problem import BlockProblem, Outcome, Quota, plain_problem
from foci.methods.blocks.weightless import weightless_sites
from foci.methods.gonzalez import Gonzalez
from foci.problem.problem import Problem
from foci.spaces.blocks.answers import Placed, Sample, Tally
from foci.spaces.blocks.block import Block
from foci.spaces.objectives import KCENTER


def smallest_cover(problem: BlockProblem, first_core: BlockCore, stage: CoverInRounds, run: Run) -> Outcome:
    core, n_weightless, quota = _core_with_sites(problem, problem.k, first_core, run)
    run.begin(stage)
    best = sites = None
    best_cost = math.inf
    twice_optimum = 0.0  # a lower bound on it
    for rounds in itertools.count(1):
        run.budget.report("covering", rounds)
        few = _on_core(problem, core, n_weightless)
        first = Gonzalez().solve(few, few.fixed, run.unlisted())
        if first.evidence.farthest_first:
            twice_optimum = max(twice_optimum, first.assignment.cost)
        start = first.centers if sites is None else _better(few, first.centers, np.append(few.fixed, sites))
        found = Auto(stage.effort).solve(few, start, run.unlisted()).assignment
        sites = found.centers[len(few.fixed) :]

        centers = problem.centers_of(few, core, found.centers)
        pick = partial(_uncovered, found.cost, problem.k, quota)
        tally = problem.passes.farthest(problem.placed(centers), pick, quota.total)
        if problem.cost(tally) < best_cost or best is None:
            best = Outcome(centers, tally)
            best_cost = problem.cost(tally)

        is_earned = best_cost <= twice_optimum * (1 + SAME_DISTANCE)
        if (is_earned and rounds >= stage.rounds) or run.budget.expired():
            break
        if is_earned and best_cost <= found.cost * stage.near_enough:
            fresh = _new_rows(_from_slighted_clusters(problem, centers, tally, found.sizes, quota), core)
        else:
            fresh = _new_rows(tally.picked, core)
        if fresh is None:
            break
        core = Sample.joined([core, fresh])
    assert best is not None
    if len(best.centers) < problem.k or not best.tally.sizes[len(problem.fixed) :].all():
        best = filled(problem, best.centers, run)
    return best._replace(evidence=Evidence(farthest_first=is_earned))


def cover_from_core(
    problem: BlockProblem, picks: FarthestInPasses, first_core: BlockCore, search: SearchSample, run: Run
) -> Outcome:
    """The smaller of two covers: by farthest-first alone, and a cover of a core that farthest-first completes."""
    plain = farthest_first(problem, problem.fixed, picks, run)
    if len(plain.centers) == len(problem.fixed) or run.budget.expired():
        return plain
    core, n_weightless, _ = _core_with_sites(problem, len(plain.centers), first_core, run)
    run.begin(search)
    few = _on_core(problem, core, n_weightless)
    centers = problem.centers_of(few, core, Auto(search.effort).solve(few, few.fixed, run).centers)
    searched = farthest_first(problem, centers, picks, run)
    return searched if len(searched.centers) < len(plain.centers) else plain


def _core_with_sites(problem: BlockProblem, k: int, stage: BlockCore, run: Run) -> tuple[Sample, int, Quota]:
    """The first core, after some rows of weight 0; how many those are; and the quota that it was drawn by."""
    run.begin(stage)
    quota = problem.quota(run, stage.rows)
    core = problem.passes.sample(partial(_first_core, k, quota), partial(Sample.joined, most=quota.total))
    if sites := weightless_sites(problem, core, stage.rows, run):
        return Sample.joined([sites, core]), len(sites.numbers), quota
    return core, 0, quota


def _on_core(problem: BlockProblem, core: Sample, n_weightless: int) -> Problem:
    weights = np.ones(len(core.numbers))
    weights[:n_weightless] = 0
    return problem.on_sample(core, problem.fixed, weights)


def _better(few: Problem, fresh: Ints, earlier: Ints) -> Array:
    return min(earlier, fresh, key=lambda centers: few.assign(centers).cost)


def _new_rows(picked: Sample | None, core: Sample) -> Sample | None:
    if picked is None:
        return None
    places = np.flatnonzero(~np.isin(picked.numbers, core.numbers))
    return picked.at(places) if len(places) else None


def _first_core(k: int, quota: Quota, block: Block) -> Sample | None:
    if not block.weights.any():
        return None
    share = quota.share(block) // 2  # one half is picked, and the other drawn
    run = quota.run(block.first)
    local = plain_problem(block.space, block.weights, KCENTER, min(k, share))
    picks = Gonzalez().solve(local, local.fixed, run).centers
    others = run.rng.choice(local.sites, min(share, len(local.sites)), replace=False)
    return _in_turn(block, np.concatenate([picks, others[~np.isin(others, picks)]]))


def _uncovered(radius: float, k: int, quota: Quota, block: Block, distances: Floats) -> Sample | None:
    """Farthest-first among the rows beyond the radius, from the worst of them."""
    is_beyond = distances > radius * (1 + SAME_DISTANCE)
    if not is_beyond.any():
        return None
    local = plain_problem(block.space, is_beyond.astype(np.float64), KCENTER, min(2 * k, quota.share(block) // 2))
    start = np.array([distances.argmax()])
    return _in_turn(block, Gonzalez().solve(replace(local, radius=0), start, quota.run(block.first)).centers)


def _from_slighted_clusters(
    problem: BlockProblem, centers: Array, tally: Tally, in_core: Ints, quota: Quota
) -> Sample | None:
    """More rows of the clusters that have few in the core, if the widest is one. Its middle may be among them."""
    is_slighted = in_core < np.minimum(tally.sizes, problem.tuning.least_sample_rows_per_center)
    if not is_slighted[tally.radii.argmax()] or not tally.radii.any() or problem.k == len(problem.fixed):
        return None
    chances = np.where(is_slighted, quota.total / len(centers) / np.maximum(tally.sizes, 1), 0)
    return problem.passes.sample(partial(_by_cluster, problem.placed(centers), chances, quota), Sample.joined)


def _by_cluster(centers: Placed, chances: Floats, quota: Quota, block: Block) -> Sample:
    labels, _ = centers.label(block)
    is_drawn = quota.run(block.first).rng.random(len(labels)) < chances[labels]
    return _in_turn(block, np.flatnonzero(is_drawn & (block.weights > 0)))


def _in_turn(block: Block, rows: Ints) -> Sample:
    """The earlier rows are wanted more, so that a merge keeps the first few of every block."""
    return Sample.of(block, rows, -np.arange(len(rows), dtype=np.float64))
