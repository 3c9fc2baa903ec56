"""Run a search under a tuning that sends a small input down the path for large ones."""

import numpy as np

from foci._support.budget import Budget
from foci._support.threads import using_threads
from foci.methods.base import Run
from foci.problem.posing import pose, starting_centers


def solved(search, tuning, data, k, objective, effort=1, init=None, time_limit=None, threads=2, **given):
    """The solution, and the stages that ran, by the names of their classes."""
    posed = pose(data, k, objective, **given)
    run = Run(np.random.default_rng(0), Budget(time_limit))
    with using_threads(threads):
        solution = search(posed.problem, starting_centers(posed, init), run, effort, tuning)
    return solution, {type(stage).__name__: stage for stage in run.stages}
