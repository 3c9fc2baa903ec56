"""k-center with free centres starts on the points, where Gonzalez's factor 2 is earned."""

from dataclasses import replace

import numpy as np

from foci._support.arrays import Floats, Ints
from foci.methods.base import Solution
from foci.problem.problem import Problem


def held_on_points(problem: Problem, start: Floats) -> tuple[Problem, Ints]:
    """The problem with its free centres held on the points or where they start, and the start as sites of it."""
    space, n_fixed = problem.space, len(problem.fixed)
    sites = np.arange(space.n_sites, space.n_sites + len(start))
    if len(start):
        space = space.with_more_sites(space.like(start))
    candidates = problem.sites
    if len(start) > n_fixed:
        candidates = np.concatenate([candidates, sites[n_fixed:]])
    return replace(problem, space=space, candidates=candidates, fixed=sites[:n_fixed]), sites


def set_free(problem: Problem, held: Problem, found: Solution) -> Solution:
    """What was found for the `held` problem, as a solution of the free one."""
    centers = held.space.coordinates(found.centers)
    centers[: len(problem.fixed)] = problem.fixed
    return replace(found, assignment=problem.assign(centers))
