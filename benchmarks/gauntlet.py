"""The default on awkward shapes in every space: its worst cost over some seeds, beside the planted answer's."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import product
from typing import Any, NamedTuple

import numpy as np

import foci
from benchmarks.commands import is_chosen, parser_for
from benchmarks.forms import BIT_FORMS, GRAPH_FORMS, VECTOR_FORMS, Form
from benchmarks.graph_shapes import GRAPH_SHAPES, PlantedGraph
from benchmarks.held_out_shapes import HELD_OUT_BIT_SHAPES, HELD_OUT_GRAPH_SHAPES, HELD_OUT_SHAPES
from benchmarks.plan_changes import LARGEST, PROBLEMS, last_sizes_of_plans
from benchmarks.shapes import BIT_SHAPES, SHAPES, Planted

MOST_EXCESS = {"kmeans": 0.01, "kmedian": 0.01, "kcenter": 0.05}
_ROUNDING = 1e-9
_BESIDE_A_CHANGE = (0.97, 1.03)  # a shape has only about as many rows as are asked for

TUNED = [(SHAPES, VECTOR_FORMS), (BIT_SHAPES, BIT_FORMS), (GRAPH_SHAPES, GRAPH_FORMS)]
HELD_OUT = [(HELD_OUT_SHAPES, VECTOR_FORMS), (HELD_OUT_BIT_SHAPES, BIT_FORMS), (HELD_OUT_GRAPH_SHAPES, GRAPH_FORMS)]


class Outcome(NamedTuple):
    excess: float
    """The share by which the default costs more than the planted answer."""
    over_rivals: float
    """The same, against the better of Gonzalez's centres and, on a graph, the highest degrees."""
    seconds: float

    def meets_targets(self, problem: str) -> bool:
        return self.excess <= MOST_EXCESS[PROBLEMS[problem][0]] and self.over_rivals <= _ROUNDING


def outcome(planted: Planted | PlantedGraph, form: Form, problem: str, seed: int) -> Outcome:
    objective, candidates = PROBLEMS[problem]
    space = form.space(planted.data)
    data = form.given(planted.data) if form.given else space

    def cost_of(**answer: Any) -> float:
        candidates = "free" if "labels" in answer else "points"
        return foci.evaluate(space, objective, candidates=candidates, weights=planted.weights, **answer).cost

    began = time.perf_counter()
    cost = foci.cluster(data, planted.k, objective, candidates=candidates, weights=planted.weights, seed=seed).cost
    seconds = time.perf_counter() - began

    planted_cost = cost_of(labels=planted.labels) if candidates == "free" else cost_of(centers=planted.centers)
    farthest_first = foci.cluster(
        data, planted.k, "kcenter", method=foci.Gonzalez(), weights=planted.weights, seed=seed
    )
    rival_cost = cost_of(centers=farthest_first.center_indices)
    if isinstance(space, foci.Graph):
        with suppress(ValueError):  # they may leave an island unreached
            rival_cost = min(rival_cost, cost_of(centers=space.nodes_by_degree[: planted.k]))
    return Outcome(_share_over(cost, planted_cost), _share_over(cost, rival_cost), seconds)


def _share_over(cost: float, other: float) -> float:
    return 0.0 if cost == other else cost / other - 1


def cells(groups: list, filters: list[str]) -> Iterator[tuple[str, Callable, Form, str]]:
    for shapes, forms in groups:
        for shape, (space_name, form) in product(shapes, forms.items()):
            for problem in form.problems:
                if is_chosen(name := f"{shape.__name__}, {space_name}, {problem},", filters):
                    yield name.removesuffix(","), shape, form, problem


def sizes_beside_changes(shape: Callable, form: Form, problem: str) -> list[int]:
    """For rows in memory. The plan of a graph depends on its edges, and `plan_changes` covers it."""
    if form.given or form.most_rows < LARGEST or form in GRAPH_FORMS.values():
        return []
    planted = shape(LARGEST, np.random.default_rng(0))
    if len(planted.data) < 2 * planted.k:
        return []
    changes = last_sizes_of_plans(lambda n: form.space(planted.data[:n]), planted.k, problem, len(planted.data))
    return [int(share * n) for n in changes for share in _BESIDE_A_CHANGE if n >= 1000]


def main() -> int:
    parser = parser_for("benchmarks.gauntlet", __doc__, "filters")
    parser.add_argument("--rows", type=int, nargs="*", default=[100, 3000, 100_000, 1_000_000], help="the sizes")
    parser.add_argument("--changes", action="store_true", help="also just below and above each change of plan")
    parser.add_argument("--held-out", action="store_true", help="the shapes that no number was tuned on")
    parser.add_argument("--seeds", type=int, default=3, help="each draws the data and seeds the search (default: 3)")
    options = parser.parse_args()
    print("| shape, space, problem | rows | over the planted | over the rivals | least seconds | |\n|" + "---|" * 6)
    n_missed = 0
    for name, shape, form, problem in cells(HELD_OUT if options.held_out else TUNED, options.filters):
        sizes = [n for n in options.rows if n <= form.most_rows]
        for n in sizes + (sizes_beside_changes(shape, form, problem) if options.changes else []):
            runs = [
                outcome(shape(n, np.random.default_rng(seed)), form, problem, seed) for seed in range(options.seeds)
            ]
            excess, over_rivals, _ = np.max(runs, axis=0)
            is_missed = not all(run.meets_targets(problem) for run in runs)
            n_missed += is_missed
            figures = f"{excess:+.2%} | {over_rivals:+.2%} | {min(run.seconds for run in runs):.3f}"
            print(f"| {name} | {n:,} | {figures} | {'missed' if is_missed else ''} |", flush=True)
    return int(n_missed > 0)


if __name__ == "__main__":
    sys.exit(main())
