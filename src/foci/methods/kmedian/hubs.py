"""A search on a sample of a graph's nodes is unlikely to meet its hubs. This offers them, judged on all the points."""

import numpy as np

from foci.methods.base import Run
from foci.methods.graph_sites import crossroads_of_each_cluster, hubs, on_highest_degrees
from foci.methods.kmedian.in_time import moved_in_time
from foci.methods.kmedian.plan import OFFER_HUBS
from foci.methods.kmedian.tuning import KMedianTuning
from foci.methods.swap.single import swap_among
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment


def or_highest_degrees(problem: Problem, found: Assignment, run: Run) -> Assignment:
    """Whichever costs less: `found`, or centres on the highest degrees."""
    rival = found
    with run.budget.interruptible():
        rival = on_highest_degrees(problem)
    if rival.cost < found.cost:
        return moved_in_time(problem, found, rival.centers, run)
    return found


def with_hubs(problem: Problem, found: Assignment, run: Run, tuning: KMedianTuning) -> Assignment:
    """An assignment that costs no more than `found`, nor than the highest degrees."""
    if len(problem.fixed) == problem.k or run.budget.cut_short:
        return found
    top = hubs(problem, problem.k)
    if not len(top) or run.budget.expired():
        return found
    run.begin(OFFER_HUBS)
    top = np.union1d(top, found.centers)  # those that give way to the highest degrees may come back
    found = or_highest_degrees(problem, found, run)
    for _ in range(tuning.hub_rounds):
        if run.budget.expired():
            break
        centers = None
        with run.budget.interruptible():
            centers = swap_among(problem, found, np.union1d(top, crossroads_of_each_cluster(problem, found)))
        if centers is None:
            break
        found = moved_in_time(problem, found, centers, run)
    return found
