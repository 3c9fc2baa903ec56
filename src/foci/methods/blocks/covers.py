"""k-center on partitioned rows: solve it on a core of rows, add the rows that the answer leaves uncovered, repeat.

The first core is farthest-first in each block (Malkomes et al., 2015), and some random rows, which lie nearer the
middle and so make better centres. Gonzalez's radius on any core is at most twice the optimum of all rows. So the factor
2 is earned as soon as the cost on all rows is no more than that, which it is at the latest when no row is uncovered.
"""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels
from foci.methods.auto import Auto
from foci.methods.base import Evidence, Run
from foci.methods.blocks.farthest import farthest_first, filled
from foci.methods.blocks.problem import BlockProblem, Outcome, Quota, block_problem
from foci.methods.blocks.weightless import weightless_sites
from foci.methods.gonzalez import Gonzalez
from foci.problem.problem import Problem
from foci.spaces.blocks.answers import Sample
from foci.spaces.blocks.space import Block
from foci.spaces.objectives import KCENTER

_ROUNDS = 6  # for an effort of 1; more follow only if the factor is not yet earned
_NEAR_ENOUGH = 1.005
_ROUNDING = 1 + 1e-12


def smallest_cover(problem: BlockProblem, run: Run, effort: float) -> Outcome:
    quota = problem.quota(run, effort / 2)
    core, n_weightless = _core_with_sites(problem, problem.k, quota, run, effort / 2)
    best, best_cost, twice_optimum, sites, rounds = None, math.inf, 0.0, None, 0
    while True:
        run.budget.report("covering", rounds := rounds + 1)
        few = _on_core(problem, core, n_weightless)
        first = Gonzalez().solve(few, few.fixed, run)
        if first.evidence.farthest_first:
            twice_optimum = max(twice_optimum, first.assignment.cost)
        start = first.centers if sites is None else _better(few, first.centers, np.append(few.fixed, sites))
        found = Auto(effort / 2).solve(few, start, run).assignment
        sites, centers = found.centers[len(few.fixed) :], problem.centers_of(few, core, found.centers)
        tally = problem.tally(centers, pick=partial(_uncovered, found.cost, problem.k, quota), most=quota.total)
        if best is None or problem.cost(tally) < best_cost:
            best, best_cost = Outcome(centers, tally), problem.cost(tally)
        is_earned = best_cost <= twice_optimum * _ROUNDING
        is_enough = is_earned and (best_cost <= found.cost * _NEAR_ENOUGH or rounds >= _ROUNDS * effort)
        if is_enough or not (fresh := _new_rows(tally.picked, core)) or run.budget.expired():
            break
        core = Sample.joined([core, fresh])
    if len(best.centers) < problem.k or not best.tally.sizes[len(problem.fixed) :].all():
        best = filled(problem, best.centers, run)
    return best._replace(evidence=Evidence(farthest_first=is_earned))


def cover_within_radius(problem: BlockProblem, run: Run) -> Outcome:
    """Farthest-first. It never picks a row of weight 0, so with those a cover of a core, completed, may do better."""
    plain = farthest_first(problem, run)
    if not problem.space.n_weightless or len(plain.centers) == len(problem.fixed) or run.budget.expired():
        return plain
    core, n_weightless = _core_with_sites(problem, len(plain.centers), problem.quota(run), run, 1)
    few = _on_core(problem, core, n_weightless)
    centers = problem.centers_of(few, core, Auto().solve(few, few.fixed, run).centers)
    searched = farthest_first(problem, run, centers)
    return searched if len(searched.centers) < len(plain.centers) else plain


def _core_with_sites(problem: BlockProblem, k: int, quota: Quota, run: Run, effort: float) -> tuple[Sample, int]:
    """The first core, after some rows of weight 0; and how many those are."""
    core = problem.space.gather(partial(_first_core, k, quota), partial(Sample.joined, most=quota.total))
    if sites := weightless_sites(problem, core, run, effort):
        return Sample.joined([sites, core]), len(sites.numbers)
    return core, 0


def _on_core(problem: BlockProblem, core: Sample, n_weightless: int) -> Problem:
    weights = np.ones(len(core.numbers))
    weights[:n_weightless] = 0
    return problem.on_sample(core, problem.fixed, weights)


def _better(few: Problem, fresh: Ints, earlier: Ints) -> Array:
    return min(earlier, fresh, key=lambda centers: few.assign(centers).cost)


def _new_rows(picked: Sample | None, core: Sample) -> Sample | None:
    if picked is None or not len(places := np.flatnonzero(~np.isin(picked.numbers, core.numbers))):
        return None
    return picked.at(places)


def _first_core(k: int, quota: Quota, block: Block) -> Sample | None:
    if not block.weights.any():
        return None
    share, run = quota.share(block) // 2, quota.run(block.first)
    local = block_problem(block.space, block.weights, KCENTER, min(k, share))
    picks = Gonzalez().solve(local, local.fixed, run).centers
    others = run.rng.choice(local.sites, min(share, len(local.sites)), replace=False)
    return _in_turn(block, np.concatenate([picks, others[~np.isin(others, picks)]]))


def _uncovered(radius: float, k: int, quota: Quota, block: Block, _: Labels, distances: Floats) -> Sample | None:
    """Farthest-first among the rows beyond the radius, from the worst of them."""
    if not (is_beyond := distances > radius * _ROUNDING).any():
        return None
    local = block_problem(block.space, is_beyond.astype(np.float64), KCENTER, min(2 * k, quota.share(block) // 2))
    start = np.array([distances.argmax()])
    return _in_turn(block, Gonzalez().solve(replace(local, radius=0), start, quota.run(block.first)).centers)


def _in_turn(block: Block, rows: Ints) -> Sample:
    return Sample.of(block, rows, -np.arange(len(rows), dtype=np.float64))
