"""A large graph contracted to its landmarks, on which a cover is quick to search for."""

from dataclasses import replace

import numpy as np

from foci._support.arrays import Ints
from foci.methods.base import Run
from foci.methods.graph_sites import hubs
from foci.methods.kcenter.tuning import KCenterTuning
from foci.methods.sampling import some
from foci.methods.weightless import weightless_around
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment
from foci.spaces.graph import Graph


def contracted(
    problem: Problem, assignment: Assignment, count: int, run: Run, tuning: KCenterTuning
) -> tuple[Problem, Ints, Ints]:
    """The problem on about `count` landmarks, where distances are rough.

    Returns that problem, the assignment's centres as sites of it, and the node that each of its sites stands for.
    """
    assert isinstance(problem.space, Graph)
    landmarks = _landmarks(problem, assignment.centers, count, run, tuning)
    space, cells = problem.space.contracted(landmarks)
    start = np.searchsorted(landmarks, assignment.centers)
    fixed = np.searchsorted(landmarks, problem.fixed)
    sites = np.flatnonzero(np.isin(landmarks, problem.sites))
    weightless = np.flatnonzero(np.isin(landmarks, problem.weightless))
    small = replace(problem, space=space, candidates=sites, fixed=fixed, weightless=weightless)

    to_start = space.nearest(start)[1][:, 0]
    rows = np.unique(cells[cells >= 0])
    rows = rows[to_start[rows] < np.inf]
    if problem.radius is not None:
        # Paths are longer by way of the landmarks.
        is_seen = to_start[cells] < np.inf
        detour = to_start[cells[is_seen]].sum() / (assignment.distances[is_seen].sum() or 1)
        radius = float(detour * problem.radius)
        rows = rows[space.nearest(np.union1d(sites, fixed))[1][rows, 0] <= radius]
        small = replace(small, k=len(landmarks), radius=radius)
    return small.on_rows(rows.astype(np.int64), np.ones(len(rows))), start, landmarks


def _landmarks(problem: Problem, centers: Ints, count: int, run: Run, tuning: KCenterTuning) -> Ints:
    """Farthest-first leaves no point far from a landmark. Samples stand for candidates and nodes that are no points."""
    graph = problem.space
    net = problem.assign(centers)
    net.grow_by_farthest(count)
    parts = [net.centers, hubs(problem, len(centers))]
    if not problem.points_are_candidates:
        parts.append(some(problem.sites, count // 2, run.rng))
    if len(graph) < graph.n_sites:
        parts.append(some(np.arange(graph.n_sites), count // 2, run.rng))
    parts.append(weightless_around(problem, centers, tuning.weightless_landmarks, run.rng))
    return np.unique(np.concatenate(parts))
