"""The default for k-median, and for k-means on candidates: make a plan, and follow it.

Where one pass over all the candidates is affordable, the centres end 1-stable and earn the guarantee of `Swap`.
"""

from dataclasses import replace

import numpy as np

from foci._support.arrays import Centers
from foci.methods.base import Run, Solution
from foci.methods.feasibility import reaching_all
from foci.methods.kmedian.free_medians import free_medians
from foci.methods.kmedian.hubs import or_highest_degrees
from foci.methods.kmedian.lagrangian_search import lagrangian_search
from foci.methods.kmedian.plan import TABULATE, KMedianFeatures, RelaxAndAnneal, plan, search_boost
from foci.methods.kmedian.sampled_medoids import sampled_medoids
from foci.methods.kmedian.tuning import KMEDIAN_TUNING, KMedianTuning
from foci.methods.seeding import SEEDING, fill, seeded
from foci.methods.swap.search import SwapUntilStable, stable_solution
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment
from foci.spaces.graph import SMALL_GRAPH
from foci.spaces.matrix import Matrix


def default_kmedian(
    problem: Problem, start: Centers, run: Run, effort: float, tuning: KMedianTuning = KMEDIAN_TUNING
) -> Solution:
    stages = plan(KMedianFeatures.of(problem), effort, tuning)
    if problem.is_free:
        return free_medians(problem, start, run, stages)
    if stages == (TABULATE,):
        return _on_a_table(problem, start, run, effort, tuning)
    seeds = None
    if problem.space.measures_by_search and problem.space.n_sites > SMALL_GRAPH:
        seeds = _seeded_on_a_graph(problem, start, run)
        if run.budget.expired():
            return Solution(seeds, "done")
        stages = plan(KMedianFeatures.of(problem, seeds), effort, tuning)
        if stages == (TABULATE,):
            return _on_a_table(problem, start, run, effort, tuning)
    first = start if seeds is None else seeds.centers
    match stages:
        case [_, RelaxAndAnneal() as planned, SwapUntilStable(p)]:

            def improve(quick: Problem, assignment: Assignment) -> Assignment:
                search = planned
                if quick.space is not problem.space:  # a matrix has been copied into a form that is quicker to read
                    search = RelaxAndAnneal(effort * search_boost(KMedianFeatures.of(quick), tuning))
                run.begin(search)
                assignment = lagrangian_search(quick, assignment, run, search.effort)
                if seeds is not None and not run.budget.expired():
                    assignment = or_highest_degrees(quick, assignment, run)
                return assignment

            return stable_solution(problem, first, p, run, improve)
    return Solution(sampled_medoids(problem, start, run, stages, tuning, seeds), "done")


def _seeded_on_a_graph(problem: Problem, start: Centers, run: Run) -> Assignment:
    """Seeding adds centres a few at a time, which is quickest where every node keeps its distance."""
    if len(start) < problem.k:
        run.begin(SEEDING)
    return reaching_all(problem, seeded(problem, start, run), run)


def _on_a_table(problem: Problem, start: Centers, run: Run, effort: float, tuning: KMedianTuning) -> Solution:
    run.begin(TABULATE)
    space = problem.space
    table = None
    with run.budget.interruptible():
        table = Matrix(space.distances_from(np.arange(len(space)), np.arange(space.n_sites)))
    if table is None:  # time is up
        return default_kmedian(problem, start, run, effort, replace(tuning, largest_table=0))
    found = default_kmedian(replace(problem, space=table), start, run, effort, tuning)
    assignment = problem.assign(found.centers)
    fill(problem, assignment, run)
    return replace(found, assignment=assignment)
