"""The default on awkward vectors and graphs: its worst cost over some seeds, beside the planted answer's."""

import sys
import time
from collections.abc import Callable
from itertools import product

import numpy as np

import foci
from benchmarks.commands import is_chosen, parser_for
from benchmarks.graph_shapes import GRAPH_SHAPES, PlantedGraph
from benchmarks.shapes import SHAPES, Planted

PROBLEMS = {
    "kmeans": ("kmeans", "free"),
    "kmeans-on-points": ("kmeans", "points"),
    "kmedian": ("kmedian", "points"),
    "kmedian-free": ("kmedian", "free"),
    "kcenter": ("kcenter", "points"),
}
MOST_EXCESS = {"kmeans": 0.01, "kmedian": 0.01, "kcenter": 0.05}


def problems_for(shape: Callable) -> list[str]:
    """A graph has no free centres."""
    return [name for name, (_, candidates) in PROBLEMS.items() if shape in SHAPES or candidates == "points"]


def excess(planted: Planted | PlantedGraph, problem: str, seed: int) -> tuple[float, float]:
    """By what share the default costs more than the planted answer, and its seconds."""
    objective, candidates = PROBLEMS[problem]
    if isinstance(planted, Planted):
        data, k, weights = planted.rows, planted.k, planted.weights
        answer = {"labels": planted.labels} if candidates == "free" else {"centers": planted.middle_rows()}
    else:
        data, k, centers = planted
        weights, answer = None, {"centers": centers}
    planted_cost = foci.evaluate(data, objective, candidates=candidates, weights=weights, **answer).cost
    began = time.perf_counter()
    result = foci.cluster(data, k, objective, candidates=candidates, weights=weights, seed=seed)
    return result.cost / planted_cost - 1, time.perf_counter() - began


def main() -> int:
    parser = parser_for("benchmarks.gauntlet", __doc__, "filters")
    parser.add_argument("--rows", type=int, nargs="+", default=[100, 3000, 100_000, 1_000_000], help="the sizes")
    parser.add_argument("--seeds", type=int, default=3, help="each draws the data and seeds the search (default: 3)")
    options = parser.parse_args()
    print("| shape, problem | rows | worst excess | least seconds | |\n|---|---|---|---|---|")
    n_missed = 0
    for shape, n, problem in product(SHAPES + GRAPH_SHAPES, options.rows, PROBLEMS):
        name = f"{shape.__name__}, {problem}"
        if problem not in problems_for(shape) or not is_chosen(name, options.filters):
            continue
        runs = [excess(shape(n, np.random.default_rng(seed)), problem, seed) for seed in range(options.seeds)]
        excesses, seconds = zip(*runs, strict=True)
        is_missed = max(excesses) > MOST_EXCESS[PROBLEMS[problem][0]]
        n_missed += is_missed
        verdict = "missed" if is_missed else ""
        print(f"| {name} | {n:,} | {max(excesses):+.2%} | {min(seconds):.3f} | {verdict} |", flush=True)
    return int(n_missed > 0)


if __name__ == "__main__":
    sys.exit(main())
