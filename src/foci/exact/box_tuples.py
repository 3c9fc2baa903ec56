"""Branch and bound for Euclidean k-means and k-median with free centres. Time is exponential in k·d.

A node gives each centre a box. It is dropped once its bound is within the factor asked for of the best cost so far, and
else its widest side is halved. Centres are kept in the order of one coordinate, so that each set of them is met once.
"""

import numpy as np

from foci._support.arrays import Floats
from foci._support.threads import run_slices
from foci._support.tolerances import BOX_ERROR
from foci.kernels.bounds.box_tuples import SCRATCH_PER_POINT, bound_tuples
from foci.methods.base import Run
from foci.methods.incumbent import Incumbent
from foci.methods.lloyd import iterate
from foci.methods.plan import Step

_BATCH_WORK = 2e7  # nanoseconds
_LARGEST_BATCH = 2048  # nodes


def search_boxes(best: Incumbent, run: Run) -> None:
    run.begin(Step("branch and bound on boxes"))
    problem, n_fixed = best.problem, len(best.problem.fixed)
    columns = problem.space.coordinates(problem.sites).T.copy()
    caps = problem.space.nearest(problem.fixed)[1][:, 0] ** 2 if n_fixed else np.full(columns.shape[1], np.inf)
    k = problem.k - n_fixed
    leading = int(columns.var(axis=1).argmax())
    node_work = 200 + columns.size * (k + 6)  # the cost model, in nanoseconds
    batch = int(np.clip(_BATCH_WORK / node_work, 1, _LARGEST_BATCH))

    def measured(boxes: Floats) -> tuple[Floats, Floats, Floats]:
        middles, found = boxes.mean(axis=1), np.empty((len(boxes), 2))
        halves = np.maximum(boxes[:, 1] - middles, middles - boxes[:, 0]) * (1 + BOX_ERROR)

        def bound(part: slice) -> None:
            scratch = np.zeros((SCRATCH_PER_POINT, len(caps))), np.empty((k, len(columns) + 1))
            is_squared = problem.objective.power == 2
            bound_tuples(columns, problem.weights, caps, is_squared, middles[part], halves[part], *scratch, found[part])

        run_slices(bound, len(boxes), node_work)
        return middles, found[:, 0], found[:, 1]

    # Some optimal centres lie in the hull of the points. A node is (low or high corner, centre, column).
    boxes = np.repeat(np.stack([columns.min(axis=1), columns.max(axis=1)])[None, :, None], k, axis=2)
    bounds = np.zeros(1)
    floor = np.inf  # the least bound of a node too small to halve
    done = 0
    while len(boxes) and not run.budget.expired():
        run.budget.report("branching", done)
        children, is_too_small = _halved(boxes[-batch:], leading)
        floor = min(floor, bounds[-batch:][is_too_small].min(initial=np.inf))
        middles, child_bounds, costs = measured(children)
        if costs.min(initial=np.inf) < best.cost:
            assignment = problem.assign(np.concatenate([problem.fixed, middles[costs.argmin()]]))
            iterate(problem, assignment, run)
            best.keep(assignment)
        kept = np.argsort(-child_bounds, kind="stable")
        kept = kept[child_bounds[kept] < best.goal]
        boxes = np.concatenate([boxes[:-batch], children[kept]])
        bounds = np.concatenate([bounds[:-batch], child_bounds[kept]])
        done += len(children)
    best.prove(min(best.goal, floor, bounds.min(initial=np.inf)), "branch and bound on boxes")


def _halved(boxes: Floats, leading: int) -> tuple[Floats, np.ndarray]:
    """The halves of these nodes, and which nodes are too small for float64 to halve."""
    flat, each = boxes.reshape(len(boxes), 2, -1), np.arange(len(boxes))
    sides = (flat[:, 1] - flat[:, 0]).argmax(axis=1)
    ends, halves = flat[each, :, sides], np.stack([flat, flat])
    halves[0, each, 1, sides] = halves[1, each, 0, sides] = cuts = ends.mean(axis=1)
    is_too_small = (cuts <= ends[:, 0]) | (cuts >= ends[:, 1])
    children = halves[:, ~is_too_small].reshape(-1, *boxes.shape[1:])
    lows, highs = children[:, 0, :, leading], children[:, 1, ::-1, leading]
    lows[:], highs[:] = np.maximum.accumulate(lows, axis=1), np.minimum.accumulate(highs, axis=1)
    return children[(lows <= highs[:, ::-1]).all(axis=1)], is_too_small
