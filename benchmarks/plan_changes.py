"""The default's cost and time just below and just above each size at which its plan changes."""

import sys
from collections.abc import Callable
from functools import partial
from itertools import pairwise, product
from statistics import fmean
from typing import Any

import numpy as np

import foci
from benchmarks import inputs
from benchmarks.commands import is_chosen, parser_for, timed
from foci.methods.kcenter import plan as kcenter
from foci.methods.kcenter.tuning import KCENTER_TUNING
from foci.methods.kmeans import plan as kmeans
from foci.methods.kmeans.cost_model import features_of
from foci.methods.kmedian import plan as kmedian
from foci.methods.kmedian.tuning import KMEDIAN_TUNING
from foci.problem.posing import pose

PROBLEMS = {
    "kmeans": ("kmeans", "free"),
    "kmeans-on-points": ("kmeans", "points"),
    "kmedian": ("kmedian", "points"),
    "kmedian-free": ("kmedian", "free"),
    "kcenter": ("kcenter", "points"),
}
MOST_COST_STEP, MOST_TIME_STEP = 0.01, 2
LARGEST = 250_000

Prefix = Callable[[int], Any]
"""From n to the data's first n points."""


def stage_names(data: Any, k: int, problem_name: str) -> list[str]:
    objective, candidates = PROBLEMS[problem_name]
    problem = pose(data, k, objective, candidates=candidates).problem
    if problem_name == "kmeans":
        stages = kmeans.plan(features_of(problem), 1)
    elif problem_name == "kcenter":
        stages = kcenter.plan(kcenter.KCenterFeatures.of(problem), 1, KCENTER_TUNING)
    else:
        stages = kmedian.plan(kmedian.KMedianFeatures.of(problem), 1, KMEDIAN_TUNING)
    return ["".join(letter for letter in str(stage) if letter.isalpha()) for stage in stages]


def last_sizes_of_plans(prefix: Prefix, k: int, problem: str, largest: int) -> list[int]:
    """Each n, from 2k up, whose plan has other stages than that of n + 1."""

    def between(low: int, high: int) -> list[int]:
        if stage_names(prefix(low), k, problem) == stage_names(prefix(high), k, problem):
            return []
        if high == low + 1:
            return [low]
        middle = (low + high) // 2
        return between(low, middle) + between(middle, high)

    steps = np.unique(np.geomspace(2 * k, largest, 12).astype(int)).tolist()
    return [n for low, high in pairwise(steps) for n in between(low, high)]


def _rows(make: Callable[[int, int], np.ndarray], width: int, metric: str = "euclidean") -> Prefix:
    rows = make(LARGEST, width)
    return lambda n: foci.Vectors(rows[:n], metric)


def _fingerprints() -> Prefix:
    packed, n_bits = inputs.fingerprints(LARGEST, 512)
    return lambda n: foci.Bits(packed[:n], "euclidean", packed=True, n_bits=n_bits)


def _grid() -> Prefix:
    """Its nodes are taken in growing squares."""
    side = int(LARGEST**0.5)
    order = np.argsort(np.maximum(*np.indices((side, side))).ravel(), kind="stable")
    adjacency = inputs.grid(side).adjacency()[order][:, order]
    return lambda n: foci.Graph(adjacency[:n, :n])


INPUTS: dict[str, tuple[Callable[[], Prefix], list[str]]] = {
    "blobs-d2": (partial(_rows, inputs.blobs, 2), list(PROBLEMS)),
    "uniform-d16": (partial(_rows, inputs.uniform, 16), list(PROBLEMS)),
    "blobs-d128": (partial(_rows, inputs.blobs, 128), list(PROBLEMS)),
    "manhattan-d16": (partial(_rows, inputs.blobs, 16, "manhattan"), ["kmedian"]),
    "bits": (_fingerprints, ["kmeans", "kmedian"]),
    "grid": (_grid, ["kmedian", "kcenter"]),
}


def measured(data: Any, k: int, problem: str, seeds: int) -> tuple[float, float]:
    """The mean cost, for each point if it is a sum, and the median seconds."""
    objective, candidates = PROBLEMS[problem]
    seconds, results = timed(partial(foci.cluster, data, k, objective, candidates=candidates), seeds)
    return fmean(result.cost for result in results) / (1 if objective == "kcenter" else len(data)), seconds


def main() -> int:
    parser = parser_for("benchmarks.plan_changes", __doc__, "filters")
    parser.add_argument("--seeds", type=int, default=3, help="on each side of a change (default: 3)")
    options = parser.parse_args()
    print("| input, problem | k | points | step in cost | seconds below | seconds above | |\n|" + "---|" * 7)
    n_missed = 0
    for name, (make, problems) in INPUTS.items():
        chosen = [problem for problem in problems if is_chosen(f"{name}, {problem},", options.filters)]
        prefix = make() if chosen else None
        for problem, k in product(chosen, (10, 100)):
            for n in last_sizes_of_plans(prefix, k, problem, LARGEST):
                (cost, seconds), (next_cost, next_seconds) = (
                    measured(prefix(size), k, problem, options.seeds) for size in (n, n + 1)
                )
                cost_step, time_step = next_cost / cost - 1, max(next_seconds / seconds, seconds / next_seconds)
                is_missed = abs(cost_step) > MOST_COST_STEP or time_step > MOST_TIME_STEP
                n_missed += is_missed
                figures = f"{cost_step:+.2%} | {seconds:.3g} | {next_seconds:.3g} | {'missed' if is_missed else ''}"
                print(f"| {name}, {problem} | {k} | {n:,} | {figures} |", flush=True)
    return int(n_missed > 0)


if __name__ == "__main__":
    sys.exit(main())
