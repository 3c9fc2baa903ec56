"""A k-means problem on small groups of points, each pooled at its mean.

Any clustering of the pools costs what it would on their points, less a constant. So unlike a sample they add no noise,
and one move shifts a whole group, as no sequence of single points might.
"""

import numpy as np

from foci._support.arrays import Floats, Ints, Labels, members_of
from foci._support.threads import run_tasks
from foci.methods.kmeans.hartigan import is_dense
from foci.methods.sampling import coreset, draw
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment
from foci.spaces.tiled.cluster_sums import ClusterSums
from foci.spaces.tiled.grid import pair_work_on_grid
from foci.spaces.tiled.means import MeanAssignment
from foci.spaces.tiled.space import TiledSpace
from foci.spaces.vectors import read_like

_WIDEST_SPARSE = 512  # columns, since pools are dense
_ROUGH_CENTERS = 16
_MOST_AT_ONCE = 1024


def roughly_assigned(problem: Problem, rng: np.random.Generator) -> Assignment:
    """To a few random points: enough to tell which others are outlying."""
    return problem.assign(problem.centers_at(problem.sites[np.unique(draw(problem.weights, _ROUGH_CENTERS, rng))]))


def pooling_work(problem: Problem, count: int) -> float:
    """Rough nanoseconds for each point."""
    space = problem.space
    assert isinstance(space, TiledSpace)
    if is_dense(space):  # wider rows take about as long on their own screen
        return 3 * min(count, _MOST_AT_ONCE) * pair_work_on_grid(space.table.width)
    return count * space.pair_work if space.table.width <= _WIDEST_SPARSE else np.inf


def _evened(problem: Problem, seeds: Floats) -> Labels:
    """Each point's pool after two of Lloyd's steps, which even out their shapes."""
    pools = problem.assign(seeds)
    assert isinstance(pools, MeanAssignment)
    pools.move(pools.means())
    pools.move(pools.means())
    return pools.labels


def _evened_by_parts(problem: Problem, seeds: Floats, rng: np.random.Generator) -> Labels:
    """The same for very many seeds: a point meets only those that are nearest to the same head, which is a seed too."""
    heads = seeds[rng.choice(len(seeds), 4 * len(seeds) // _MOST_AT_ONCE, replace=False)]
    spaces = problem.space, read_like(seeds, problem.space.metric, None, seeds.shape[1])
    labels = np.zeros(len(problem.space), np.int32)

    def divide(part: tuple[Ints, ...]) -> None:
        rows, own = part
        if len(rows) and len(own):
            labels[rows] = own[_evened(problem.on_rows(rows, problem.weights[rows]), seeds[own])]

    run_tasks(divide, list(zip(*(members_of(space.labels(heads), len(heads)) for space in spaces), strict=True)))
    return labels


def pooled(problem: Problem, count: int, rng: np.random.Generator) -> Problem | None:
    """The problem on at most `count` pools; None if they would be too few to choose among."""
    space = problem.space
    assert isinstance(space, TiledSpace)
    seeds = coreset(problem, roughly_assigned(problem, rng), count, rng).space.own_sites
    assert seeds is not None
    near = space.coordinates(seeds)
    if not is_dense(space):  # against real centres, steps would be dear
        labels = np.ascontiguousarray(space.labels(seeds))
    else:
        labels = _evened(problem, near) if len(seeds) <= _MOST_AT_ONCE else _evened_by_parts(problem, near, rng)
    sums = ClusterSums(space, problem.weights, near, labels)
    means, masses = sums.means(near, False), sums.masses
    if space.metric == "cosine":  # a pool pulls as hard as its sum is long
        masses = masses * np.sqrt(np.einsum("ij,ij->i", means, means))
    if len(kept := np.flatnonzero(masses)) < 2 * problem.k:
        return None
    of_pools = read_like(means[kept], space.metric, None, means.shape[1])
    return Problem(of_pools, problem.objective, problem.k, masses[kept], None, problem.fixed)
