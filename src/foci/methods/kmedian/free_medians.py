"""The search for k-median with free centres: the best of some swap searches, on a summary if the input is large."""

from foci._support.arrays import Floats
from foci.methods.base import Evidence, Run, Solution
from foci.methods.lloyd import iterate
from foci.methods.seeding import seeded, smaller
from foci.methods.swap.search import stabilize
from foci.problem.problem import Problem

_SEARCH_WORK = 1e8  # nanoseconds of restarts, for an effort of 1
_MOST_ITERATIONS = 300


def free_medians(problem: Problem, start: Floats, run: Run, effort: float) -> Solution:
    """Without a summary the centres are 1-stable. With one, Lloyd's iteration on all points comes last."""
    few = smaller(problem, start, int(max(2048, 40 * problem.k) * effort**0.5), run)
    work = 1e7 + 4 * len(few.space) * few.space.listing_work(problem.k) + 1e4 * len(few.space)
    best = stabilize(few, seeded(few, start, run), 1, run)
    is_stable = not run.budget.cut_short
    for _ in range(int(effort * _SEARCH_WORK / work) if problem.k - len(problem.fixed) > 1 else 0):
        if not best.cost or run.budget.expired():
            break
        other = stabilize(few, seeded(few, problem.fixed, run), 1, run)
        best = other if other.cost < best.cost else best
    if few is problem:
        return Solution(best, "stable", Evidence(stable=int(is_stable)))
    if len(start) == problem.k and problem.assign(start).cost < problem.assign(best.centers).cost:
        best.move(start)
    assignment = seeded(problem, best.centers, run)
    return Solution(assignment, iterate(problem, assignment, run, _MOST_ITERATIONS))
