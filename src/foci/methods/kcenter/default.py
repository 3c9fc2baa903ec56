"""The default for k-center, and for covers within a radius: make a plan, and follow it.

For k-center no stage raises the radius, so Gonzalez's guarantee is kept. A cover earns none.
"""

from dataclasses import replace

from foci._support.arrays import Centers
from foci.methods import gonzalez
from foci.methods.base import Run, Solution
from foci.methods.kcenter import plan
from foci.methods.kcenter.covering import fewest_centers
from foci.methods.kcenter.shrinking import shrink_radius
from foci.methods.kcenter.tuning import KCENTER_TUNING, KCenterTuning
from foci.methods.lloyd import LloydIterations, iterate
from foci.methods.on_points import held_on_points, set_free
from foci.methods.seeding import seeded
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment


def default_kcenter(
    problem: Problem, start: Centers, run: Run, effort: float, tuning: KCenterTuning = KCENTER_TUNING
) -> Solution:
    on_sites = problem
    if problem.is_free:
        on_sites, start = held_on_points(problem, start)
    for stage in plan.plan(plan.KCenterFeatures.of(problem), effort, tuning):
        match stage:
            case gonzalez.FARTHEST_FIRST:
                found = gonzalez.Gonzalez().solve(on_sites, start, run)
            case plan.ShrinkRadius():
                found = replace(found, assignment=shrink_radius(on_sites, found.assignment, run, stage, tuning))
            case plan.CoverAndThin():
                found = Solution(fewest_centers(on_sites, start, run, stage, tuning), "done")
            case plan.SET_FREE:
                run.begin(stage)
                found = set_free(problem, on_sites, found)
            case LloydIterations():
                stage.refine(problem, found.assignment, run)
            case plan.RestartBalls():
                found = replace(found, assignment=_best_of_restarts(problem, found.assignment, run, stage, tuning))
            case plan.BisectCenters():
                found = replace(found, assignment=_bisected(problem, found.assignment, run, stage, tuning))
    return found


def _best_of_restarts(
    problem: Problem, best: Assignment, run: Run, stage: plan.RestartBalls, tuning: KCenterTuning
) -> Assignment:
    for _ in range(stage.count):
        if not best.cost or run.budget.expired():
            break
        run.begin(stage)
        other = seeded(problem, problem.fixed, run)
        iterate(problem, other, run, tuning.lloyd_iterations)
        if other.cost < best.cost:
            best = other
    return best


def _bisected(
    problem: Problem, best: Assignment, run: Run, stage: plan.BisectCenters, tuning: KCenterTuning
) -> Assignment:
    """Fewer free centres that are still within the radius, if k-center finds them."""
    assert problem.radius is not None
    too_few = max(len(problem.fixed), 1) - 1
    while len(best) - too_few > 1 + len(best) // tuning.bisection_divisor and not run.budget.expired():
        run.begin(stage)
        fewer = replace(problem, k=(too_few + len(best) + 1) // 2, radius=None)
        found = default_kcenter(fewer, problem.fixed, run.unlisted(), stage.effort, tuning).assignment
        if found.cost <= problem.radius:
            best = found
        else:
            too_few = fewer.k
    return best
