"""From labels to the centres of k-means."""

import numpy as np

from foci._support.arrays import Array, Floats, Labels
from foci.problem.problem import Problem
from foci.spaces.tiled.means import means_of


def centers_of(problem: Problem, labels: Array) -> Floats:
    """The fixed centres, and the means of the other clusters that have points. A label of -1 counts for none."""
    centers, is_kept = cluster_means(problem, labels.astype(np.int32, copy=False), problem.k)
    centers[: len(problem.fixed)] = problem.fixed
    is_kept[: len(problem.fixed)] = True
    return centers if is_kept.all() else centers[is_kept]


def cluster_means(problem: Problem, labels: Labels, count: int) -> tuple[Floats, Array]:
    """The mean of each of `count` clusters, and whether it has points."""
    one_member = np.full(count + 1, -1)  # the last entry takes the label -1
    one_member[labels] = np.arange(len(labels))
    near = problem.centers_at(problem.sites[one_member[:count]])
    return means_of(problem.space, problem.weights, labels, near), one_member[:count] >= 0
