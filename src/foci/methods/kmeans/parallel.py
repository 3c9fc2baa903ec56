"""Searches that share the threads."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from foci._support.threads import run_tasks
from foci.methods.base import Run

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")


def run_independently(search: Callable[[Task, Run], Outcome], tasks: Sequence[Task], run: Run) -> list[Outcome]:
    """Each search has its own random numbers and notes no stages, so it does not matter which thread runs it."""
    runs = [Run(np.random.default_rng(seed), run.budget) for seed in run.rng.integers(1 << 62, size=len(tasks))]
    try:
        return run_tasks(lambda pair: search(*pair), list(zip(tasks, runs, strict=True)))
    except BaseException:  # Ctrl-C reaches only this thread: stop the others too
        run.budget.cut_short = True
        raise
