"""k-center as set cover: ask for k centres that cover every point within a smaller radius, again and again."""

from dataclasses import replace

import numpy as np

from foci._support.arrays import is_among
from foci.methods.base import Run
from foci.methods.centers.recentering import recentering
from foci.methods.cover_search import CoverSearch
from foci.methods.graph_sites import hubs, on_highest_degrees
from foci.methods.kcenter.landmarks import contracted
from foci.methods.kcenter.plan import ShrinkRadius
from foci.methods.kcenter.tuning import KCenterTuning
from foci.methods.lloyd import iterate
from foci.methods.seeding import fill
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment
from foci.spaces.graph import SMALL_GRAPH, Graph
from foci.spaces.path_trees import tree_middles

_JUST_BELOW = 1 - 1e-11  # times a radius, and still smaller after rounding


def shrink_radius(
    problem: Problem, best: Assignment, run: Run, stage: ShrinkRadius, tuning: KCenterTuning
) -> Assignment:
    """Centres whose largest distance is no more than that of `best`."""
    run.begin(stage)
    if not run.budget.expired() and len(hubs(problem, 1)):
        with run.budget.interruptible():
            best = min(best, on_highest_degrees(problem), key=lambda assignment: assignment.cost)
    if best.cost and not run.budget.expired():
        if stage.landmarks:
            best = _shrunk_on_landmarks(problem, best, run, stage, tuning)
        else:
            best = _shrunk(problem, best, run, stage.effort, tuning)
        if isinstance(problem.space, Graph) and problem.space.n_sites > SMALL_GRAPH:
            best = _on_tree_middles(problem, problem.space, best, run, tuning)
    fill(problem, best, run)
    return best


def _on_tree_middles(problem: Problem, graph: Graph, best: Assignment, run: Run, tuning: KCenterTuning) -> Assignment:
    """Landmarks and samples of the nodes may lack the middle of a cluster."""
    is_allowed = is_among(np.arange(graph.n_sites), problem.sites, graph.n_sites)
    radius = np.inf
    while best.cost < radius * tuning.worthwhile_ratio and not run.budget.expired():
        radius = best.cost
        with run.budget.interruptible():
            centers = tree_middles(graph, best.centers, is_allowed)
            centers[: len(problem.fixed)] = problem.fixed
            if len(np.unique(centers)) == len(centers):  # an edge of length 0 may put a centre in another's cluster
                best = min(best, problem.assign(centers), key=lambda assignment: assignment.cost)
    return best


def _shrunk_on_landmarks(
    problem: Problem, best: Assignment, run: Run, stage: ShrinkRadius, tuning: KCenterTuning
) -> Assignment:
    on_landmarks = None
    with run.budget.interruptible():
        small, start, nodes = contracted(problem, best, stage.landmarks, run, tuning)
        if len(small.space):
            on_landmarks = _shrunk(small, small.assign(start), run, stage.effort, tuning)
    if on_landmarks is None:
        return best
    found = problem.assign(nodes[on_landmarks.centers])
    return found if found.cost < best.cost else best


def _shrunk(problem: Problem, best: Assignment, run: Run, effort: float, tuning: KCenterTuning) -> Assignment:
    search = CoverSearch(problem, run, problem.k, effort, tuning.cover)
    step = tuning.first_step
    has_failed = False
    while (radius := best.cost) and not search.is_spent:
        # After a failure comes the easiest question: if that fails too, there is no use in asking any other.
        easiest = radius * _JUST_BELOW
        aim = easiest if has_failed else min(radius * (1 - step), easiest)
        moves = (recentered(problem, moved, search, tuning) for moved in search.moves(best, aim))
        found = next((moved for moved in moves if moved.cost < radius), None)
        has_failed = found is None
        if found is not None:
            best = found
        elif aim == easiest:
            break
        else:
            step /= tuning.retreat
    if search.is_sampled and not problem.space.measures_by_search:  # the sample may lack the middle of a cluster
        while not run.budget.expired() and _recenter_once(problem, best, run, tuning):
            pass
    return best


def recentered(problem: Problem, assignment: Assignment, search: CoverSearch, tuning: KCenterTuning) -> Assignment:
    """Where the hard points are few of many, each centre is free to move to the middle of its cluster."""
    n_rows = len(problem.space) + len(problem.weightless_sites)
    if n_rows <= tuning.crowded_points * len(assignment) or problem.space.measures_by_search:
        return assignment
    while not search.is_spent:
        search.work -= tuning.recentering_checks * search.check_work
        if not _recenter_once(problem, assignment, search.run, tuning):
            break
    return assignment


def _recenter_once(problem: Problem, assignment: Assignment, run: Run, tuning: KCenterTuning) -> bool:
    """True if the radius fell by enough to try again."""
    problem, radius = replace(problem, k=len(assignment)), assignment.cost
    iterate(problem, assignment, run, 1, recenter=recentering(problem, run, sample=1))
    return assignment.cost < radius * tuning.worthwhile_ratio
