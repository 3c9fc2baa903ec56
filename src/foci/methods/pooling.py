"""A k-means problem on small groups of points, each pooled at its mean.

Any clustering of the pools costs what it would on their points, less a constant. So unlike a sample they add no noise,
and one move shifts a whole group, as no sequence of single points might.
"""

import numpy as np

from foci.methods.sampling import draw, summary
from foci.problem import Problem
from foci.spaces.assignment import Assignment
from foci.spaces.cluster_sums import ClusterSums
from foci.spaces.grid import pair_work_on_grid
from foci.spaces.means import MeanAssignment
from foci.spaces.partition import is_dense
from foci.spaces.tiled import TiledSpace
from foci.spaces.vectors import read_like

_WIDEST_SPARSE = 512  # columns, since pools are dense
_ROUGH_CENTERS = 16


def roughly_assigned(problem: Problem, rng: np.random.Generator) -> Assignment:
    """To a few random points: enough to tell which others are outlying."""
    return problem.assign(problem.centers_at(problem.sites[np.unique(draw(problem.weights, _ROUGH_CENTERS, rng))]))


def pooling_work(problem: Problem, count: int) -> float:
    """Rough nanoseconds for each point."""
    space = problem.space
    assert isinstance(space, TiledSpace)
    if is_dense(space):
        return 3 * count * pair_work_on_grid(space.table.width)
    return count * space.pair_work if space.table.width <= _WIDEST_SPARSE else np.inf


def pooled(problem: Problem, count: int, rng: np.random.Generator) -> Problem:
    """The problem on at most `count` pools; or as it is, if they would be too few to choose among."""
    space = problem.space
    assert isinstance(space, TiledSpace)
    seeds = summary(problem, roughly_assigned(problem, rng), count, rng).space.own_sites
    assert seeds is not None
    near = space.coordinates(seeds)
    if is_dense(space):  # Lloyd's steps even out the pools, and on dense rows they are cheap
        pools = MeanAssignment(space, near, problem.objective, problem.weights)
        pools.move(pools.means())
        pools.move(pools.means())
        labels = pools.labels
    else:
        labels = np.ascontiguousarray(space.labels(seeds))
    sums = ClusterSums(space, problem.weights, near, labels)
    means, masses = sums.means(near, False), sums.masses
    if space.metric == "cosine":  # a pool pulls as hard as its sum is long
        masses = masses * np.sqrt(np.einsum("ij,ij->i", means, means))
    if len(kept := np.flatnonzero(masses)) < 2 * problem.k:
        return problem
    of_pools = read_like(means[kept], space.metric, None, means.shape[1])
    return Problem(of_pools, problem.objective, problem.k, masses[kept], None, problem.fixed)
