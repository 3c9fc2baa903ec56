"""The stages for k-median with free centres: the best of some swap searches, on a coreset if the input is large."""

from foci._support.arrays import Floats
from foci.methods import seeding
from foci.methods.base import Evidence, Run, Solution
from foci.methods.kmedian.plan import AssignAllPoints, RestartSwaps
from foci.methods.lloyd import LloydIterations
from foci.methods.outlying import OfferOutlyingPoints
from foci.methods.plan import Plan
from foci.methods.sampling import Coreset
from foci.methods.seeding import keep_start_if_better, seeded, smaller
from foci.methods.swap.search import SwapUntilStable, stabilize
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment


def free_medians(problem: Problem, start: Floats, run: Run, stages: Plan) -> Solution:
    """Without a coreset the centres are 1-stable. With one, Lloyd's method on all the points comes last."""
    small = problem
    for stage in stages:
        match stage:
            case Coreset(size):
                run.begin(stage)
                small = smaller(problem, start, size, run)
            case seeding.SEEDING:
                if len(start) < problem.k:
                    run.begin(stage)
                best = seeded(small, start, run)
            case SwapUntilStable(p):
                best = stabilize(small, best, p, run)
                evidence = Evidence(stable=0 if run.budget.cut_short else p)
            case RestartSwaps():
                best = _best_of_restarts(small, best, run, stage)
            case AssignAllPoints():
                run.begin(stage)
                centers = best.centers
                if len(start) == problem.k:
                    centers = keep_start_if_better(problem, start, problem.assign(centers)).centers
                best = seeded(problem, centers, run)
            case OfferOutlyingPoints():
                if stage.improve(problem, best, run) and small is problem:
                    best = stabilize(problem, best, 1, run)
            case LloydIterations():
                return Solution(best, stage.refine(problem, best, run))
    return Solution(best, "stable", evidence)


def _best_of_restarts(problem: Problem, best: Assignment, run: Run, stage: RestartSwaps) -> Assignment:
    for _ in range(stage.count):
        if not best.cost or run.budget.expired():
            break
        run.begin(stage)
        other = stabilize(problem, seeded(problem, problem.fixed, run), 1, run)
        if other.cost < best.cost:
            best = other
    return best
