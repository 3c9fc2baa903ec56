"""Branch and bound for Euclidean k-center with free centres, on which ball takes a point that is left uncovered.

Each ball holds a core of the points given to it, and the largest of their radii is a lower bound. A point that is more
than 1 + eps radii away makes a ball grow by so much that a core needs O(1/eps) points, in any dimension (Bădoiu and
Clarkson, 2003). So time is exponential in k/eps, and linear in n and d.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Floats
from foci._support.tolerances import BALL_ERROR, SAME_DISTANCE
from foci.kernels.search.balls import new_ball, smallest_ball
from foci.methods.base import Run
from foci.methods.incumbent import Incumbent
from foci.methods.lloyd import iterate
from foci.methods.plan import Step
from foci.problem.problem import cost_at_fixed

_REMEMBERED = 1 << 22  # distances
_LLOYD_ITERATIONS = 10
Core = tuple[int, ...]


class _CoreBall(NamedTuple):
    shares: Floats
    radius: float
    distances: Floats
    """From the centre to every point."""
    grown: Floats
    """At most the radius that it would have with each point."""


def search_cores(best: Incumbent, run: Run) -> None:
    run.begin(Step("branch and bound on core sets"))
    problem, space, sites = best.problem, best.problem.space, best.problem.sites
    k = problem.k - len(problem.fixed)
    to_fixed = cost_at_fixed(problem)
    n_remembered = max(_REMEMBERED // len(space), 4 * k)

    @lru_cache(n_remembered)
    def distances_to(point: int) -> Floats:
        return space.distances(sites[point : point + 1])[:, 0]

    @lru_cache(n_remembered)
    def ball_of(core: Core) -> _CoreBall:
        squares = np.array([distances_to(point) for point in core]) ** 2
        ball = new_ball(len(core))
        variance = smallest_ball(np.ascontiguousarray(squares[:, core]), len(core), ball)
        # With any shares, the variance of the core and one more point bounds the squared radius around them all.
        to_center = np.maximum(np.einsum("i,ij->j", ball.shares, squares) - variance, variance)
        with np.errstate(invalid="ignore"):
            grown = np.fmax((to_center + variance) / (2 * np.sqrt(to_center)), np.sqrt(squares.max(axis=0)) / 2)
        return _CoreBall(ball.shares, math.sqrt(variance), np.sqrt(to_center), grown * (1 - BALL_ERROR))

    def centers_of(cores: tuple[Core, ...]) -> Floats:
        rows = [space.coordinates(sites[list(core)]) for core in cores]
        centers = [some[0] + ball_of(core).shares @ (some - some[0]) for core, some in zip(cores, rows, strict=True)]
        return np.vstack([problem.fixed, *centers])

    # A node has a bound and the cores. Leaving a point to a fixed centre only raises the bound.
    nodes: list[tuple[float, tuple[Core, ...]]] = [(0.0, ())]
    floor = math.inf  # the least bound of a node that rounding let go
    done = 0
    while nodes and not run.budget.expired():
        bound, cores = nodes.pop()
        done += 1
        balls = [ball_of(core) for core in cores]
        bound = max([bound, *(ball.radius * (1 - BALL_ERROR) for ball in balls)])
        if bound >= best.goal:
            continue
        run.budget.report("branching", done)
        served = np.minimum.reduce([to_fixed, *(ball.distances for ball in balls)])
        if (radius := served.max()) < best.cost * (1 - SAME_DISTANCE):
            assignment = problem.assign(centers_of(cores))
            iterate(problem, assignment, run, _LLOYD_ITERATIONS)
            best.keep(assignment)
        # Of the points left uncovered, take the one that is hardest to give to any ball.
        hardness = np.minimum.reduce([to_fixed, *(ball.grown for ball in balls)]) if len(cores) == k else served
        point = int(np.where(served >= min(radius, best.cost), hardness, -1).argmax())
        if served[point] <= bound * (1 + SAME_DISTANCE) or any(point in core for core in cores):
            floor = min(floor, bound)  # only rounding has left the point uncovered
            continue
        children = [
            (max(bound, ball.grown[point]), (*cores[:place], tuple(sorted((*core, point))), *cores[place + 1 :]))
            for place, (core, ball) in enumerate(zip(cores, balls, strict=True))
        ]
        if len(cores) < k:
            children.append((bound, (*cores, (point,))))
        children.append((max(bound, to_fixed[point]), cores))
        nodes += sorted((child for child in children if child[0] < best.goal), reverse=True)
    best.prove(min([best.goal, floor, *(bound for bound, _ in nodes)]), "branch and bound on core sets")
