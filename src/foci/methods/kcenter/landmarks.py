"""A large graph seen through its landmarks, on which a cover is quick to search for."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Ints
from foci.methods.base import Run
from foci.methods.sampling import some
from foci.methods.weightless import weightless_around
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment
from foci.spaces.graph import Graph

_LANDMARKS_A_CENTER = 80
_LEAST_LANDMARKS = 16_000
_WEIGHTLESS_A_CENTER = 4


class Coarse(NamedTuple):
    problem: Problem
    start: Ints
    landmarks: Ints
    """The node that each site of `problem` stands for."""


def is_worth_coarsening(problem: Problem, k: int, effort: float) -> bool:
    return isinstance(problem.space, Graph) and problem.space.n_sites > 4 * _count(k, effort)


def _count(k: int, effort: float) -> int:
    return int(max(_LANDMARKS_A_CENTER * k, _LEAST_LANDMARKS) * max(effort, 0.1) ** 0.5)


def coarsened(problem: Problem, assignment: Assignment, run: Run, effort: float) -> Coarse:
    """The problem on landmarks, with the assignment's centres as a start. Distances there are rough."""
    graph, count = problem.space, _count(len(assignment), effort)
    assert isinstance(graph, Graph)
    # Farthest-first leaves no point far from a landmark. Samples stand for candidates and nodes that are no points.
    net = problem.assign(assignment.centers)
    while len(net) < count and not run.budget.expired() and net.add_farthest(count - len(net), 0.0):
        pass
    others = [] if problem.points_are_candidates else [problem.sites]
    others += [np.arange(graph.n_sites)] if len(graph) < graph.n_sites else []
    samples = [some(nodes, count // 2, run.rng) for nodes in others]
    nearby = weightless_around(problem, assignment.centers, _WEIGHTLESS_A_CENTER, run.rng)
    landmarks = np.unique(np.concatenate([net.centers, nearby, *samples]))
    space, cells, offsets = graph.contracted(landmarks)
    start, fixed = np.searchsorted(landmarks, assignment.centers), np.searchsorted(landmarks, problem.fixed)
    to_start, rows, radius = space.nearest(start)[1][:, 0], np.unique(cells[cells >= 0]), None
    rows = rows[to_start[rows] < np.inf]
    if problem.radius is not None:
        # Paths are longer by way of the landmarks, and a point lies a little beyond its own.
        is_seen = to_start[cells] < np.inf
        stretch = to_start[cells[is_seen]].sum() / (assignment.distances[is_seen].sum() or 1)
        radius = max(float(stretch * (problem.radius - 1.5 * offsets.mean())), 0)
    sites = np.flatnonzero(np.isin(landmarks, problem.sites))
    if radius is not None:
        rows = rows[space.nearest(np.union1d(sites, fixed))[1][rows, 0] <= radius]
    k = problem.k if radius is None else len(landmarks)
    weightless = np.flatnonzero(np.isin(landmarks, problem.weightless))
    small = replace(problem, space=space, k=k, candidates=sites, fixed=fixed, radius=radius, weightless=weightless)
    return Coarse(small.on_rows(rows.astype(np.int64), np.ones(len(rows))), start, landmarks)
