"""Local search by swaps (Arya et al., 2004; Tatti, 2008): replace at most p centres while that lowers the cost.

The result is p-stable: one complete pass over unchanged centres found no swap that helps. docs/guarantees.md gives the
factor that this earns. `single` finds swaps of one centre, `multiswap` those of several, and `bottleneck` those for
k-center.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from foci._support.arrays import Centers, Floats
from foci._support.checks import check_count
from foci.methods.base import Evidence, Method, Run, Solution
from foci.methods.feasibility import Unreachable, reaching_all
from foci.methods.gonzalez import Gonzalez
from foci.methods.lloyd import iterate
from foci.methods.on_points import held_on_points, set_free
from foci.methods.plan import Stage
from foci.methods.seeding import SEEDING, fill, filled_assignment, keep_start_if_better, seeded
from foci.methods.swap.bottleneck import bottleneck_swaps
from foci.methods.swap.multiswap import improving_swap, refuse_if_hopeless
from foci.methods.swap.single import DEPTH, SingleSwaps
from foci.methods.swap.tuning import SWAP_TUNING, SwapTuning
from foci.problem.problem import Problem
from foci.spaces.assignment import LEAST_GAIN, Assignment

Improve = Callable[[Problem, Assignment], Assignment]


_UNTIL_CONVERGED = 1 << 30  # iterations


@dataclass(frozen=True)
class SwapUntilStable(Stage):
    p: int
    recenters: bool = False

    def __str__(self) -> str:
        action = "recentre and swap centres for points" if self.recenters else "swap centres"
        swap = "single swap" if self.p == 1 else f"swap of up to {self.p} centres"
        return f"{action} until no {swap} helps"


@dataclass(frozen=True)
class Swap(Method):
    """Local search until no swap of at most `p` centres for other candidates lowers the cost.

    For k-median under a metric, cost ≤ (3 + 2/p) × the optimum on the candidates. With free centres it swaps in points
    and recentres. For k-center it starts from `Gonzalez`, and keeps that guarantee.

    Args:
        p: The most centres that one swap replaces. Time grows steeply with it, and what plainly cannot finish is
            refused unless there is a `time_limit`.

    Example:
        >>> result = foci.cluster([0, 1, 2, 10, 11, 12], 2, "kmedian", init=[0, 1], method=foci.Swap())
        >>> sorted(result.center_indices.tolist()), result.cost, result.stop
        ([1, 4], 4.0, 'stable')
    """

    p: int = 1

    def __post_init__(self) -> None:
        check_count("p", self.p)

    def check(self, problem: Problem, has_time_limit: bool) -> None:
        refuse_if_hopeless(problem, self.p, has_time_limit)

    def solve(self, problem: Problem, start: Centers, run: Run) -> Solution:
        if problem.objective.is_sum:
            return stable_solution(problem, start, self.p, run)
        if problem.is_free:
            return _stable_balls(problem, start, self.p, run, SWAP_TUNING)
        first = Gonzalez().solve(problem, start, run)
        run.begin(SwapUntilStable(self.p))
        assignment = filled_assignment(problem, bottleneck_swaps(problem, first.centers, self.p, run.budget), run)
        return Solution(assignment, "stable", Evidence() if run.budget.cut_short else first.evidence)


def _stable_balls(problem: Problem, start: Floats, p: int, run: Run, tuning: SwapTuning) -> Solution:
    """k-center with free centres: recentre and swap in points, in turn, until no swap lowers the radius."""
    held, sites = held_on_points(problem, start)
    found = set_free(problem, held, Gonzalez().solve(held, sites, run))
    assignment = found.assignment
    run.begin(SwapUntilStable(p, recenters=True))
    while not run.budget.cut_short:
        iterate(problem, assignment, run, tuning.lloyd_iterations)
        radius = assignment.cost
        assignment.move(bottleneck_swaps(problem, assignment.centers, p, run.budget, tuning))
        fill(problem, assignment, run)
        if assignment.cost >= radius * (1 - LEAST_GAIN / 2):
            break
    return replace(found, stop="stable")


def stable_solution(
    problem: Problem, start: Centers, p: int, run: Run, improve: Improve | None = None, tuning: SwapTuning = SWAP_TUNING
) -> Solution:
    """For a sum of costs: seed, `improve` if there is a better way to begin, and swap until p-stable."""
    quick = replace(problem, space=problem.space.for_swaps())
    depth = 1 if problem.is_free else DEPTH
    if len(start) < problem.k:
        run.begin(SEEDING)
    try:
        assignment = reaching_all(quick, seeded(quick, start, run, depth), run)
    except Unreachable:
        if not quick.space.is_approximate:
            raise
        quick = problem
        assignment = reaching_all(problem, seeded(problem, start, run, depth), run)
    if improve:
        assignment = improve(quick, assignment)
        fill(quick, assignment, run)
    if quick.space.is_approximate:  # stability must be shown on the true distances
        assignment = filled_assignment(problem, stabilize(quick, assignment, 1, run, tuning).centers, run, depth)
        assignment = reaching_all(problem, keep_start_if_better(problem, start, assignment, depth), run)
        assignment = stabilize(problem, assignment, p, run, tuning, is_nearly_stable=True)
    else:
        assignment = stabilize(quick, assignment, p, run, tuning)
    return Solution(assignment, "stable", Evidence(stable=0 if run.budget.cut_short else p))


def stabilize(
    problem: Problem,
    assignment: Assignment,
    p: int,
    run: Run,
    tuning: SwapTuning = SWAP_TUNING,
    is_nearly_stable: bool = False,
) -> Assignment:
    """Swap until the centres are p-stable, or time is up."""
    search = SingleSwaps(problem, run, tuning, is_nearly_stable)
    recenters = problem.is_free
    cost = np.inf
    while not run.budget.cut_short:
        run.begin(SwapUntilStable(p, problem.is_free))
        if recenters:
            swapped, cost_before = assignment.centers, cost
            iterate(problem, assignment, run, _UNTIL_CONVERGED)
            cost = assignment.cost
            if cost >= cost_before:  # rounding in the means has undone the swap, and would again
                assignment.move(swapped)
                recenters = False
        centers = search.improve(assignment)
        if centers is None and p > 1 and not run.budget.cut_short:
            centers = improving_swap(problem, assignment.centers, p, run.budget, tuning)
        if centers is None:
            break
        assignment.move(centers)
        fill(problem, assignment, run)
    return assignment
