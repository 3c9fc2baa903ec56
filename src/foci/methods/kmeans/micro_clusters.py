"""A k-means problem on micro-clusters: small groups of points, each replaced by one weighted point at its mean.

Any clustering of them costs what it would on their points, less a constant. So unlike a sample they add no noise, and
one move shifts a whole group, as no sequence of single points might.
"""

from dataclasses import replace

import numpy as np

from foci._support.arrays import Floats, Ints, Labels, members_of
from foci._support.threads import run_tasks
from foci.methods.kmeans.tuning import KMeansTuning
from foci.methods.sampling import coreset
from foci.problem.problem import Problem
from foci.spaces.tiled.cluster_sums import ClusterSums
from foci.spaces.tiled.means import MeanAssignment
from foci.spaces.tiled.space import TiledSpace
from foci.spaces.tiled.tables import DenseTable
from foci.spaces.vectors import read_like


def micro_clustered(problem: Problem, count: int, rng: np.random.Generator, tuning: KMeansTuning) -> Problem | None:
    """The problem on at most `count` micro-clusters; None if they would be too few to choose among."""
    space = problem.space
    assert isinstance(space, TiledSpace)
    sites = coreset(problem, None, count, rng).space.own_sites
    assert sites is not None
    seeds = space.coordinates(sites)
    if not isinstance(space.table, DenseTable):  # Lloyd's steps would be expensive, since means are dense
        labels = np.ascontiguousarray(space.labels(sites))
    elif len(seeds) <= tuning.most_seeds_at_once:
        labels = _labels_after_lloyd(problem, seeds, tuning)
    else:
        labels = _labels_group_by_group(problem, seeds, rng, tuning)

    sums = ClusterSums(space, problem.weights, seeds, labels)
    means = sums.means(seeds, False)
    masses = sums.masses
    if space.metric == "cosine":  # a micro-cluster pulls as hard as its sum is long
        masses = masses * np.sqrt(np.einsum("ij,ij->i", means, means))
    kept = np.flatnonzero(masses)
    if len(kept) < tuning.least_micro_clusters_per_center * problem.k:
        return None
    on_means = read_like(means[kept], space.metric, None, means.shape[1])
    return replace(problem, space=on_means, weights=masses[kept], weightless=problem.weightless[:0])


def _labels_after_lloyd(problem: Problem, seeds: Floats, tuning: KMeansTuning) -> Labels:
    assignment = problem.assign(seeds)
    assert isinstance(assignment, MeanAssignment)
    for _ in range(tuning.grouping_steps):
        assignment.move(assignment.means())
    return assignment.labels


def _labels_group_by_group(problem: Problem, seeds: Floats, rng: np.random.Generator, tuning: KMeansTuning) -> Labels:
    """The same for very many seeds. A few of them head groups, and a point meets only the seeds of its own group."""
    n_groups = tuning.seed_groups * len(seeds) // tuning.most_seeds_at_once
    heads = seeds[rng.choice(len(seeds), n_groups, replace=False)]
    seed_space = read_like(seeds, problem.space.metric, None, seeds.shape[1])
    points_by_group = members_of(problem.space.labels(heads), n_groups)
    seeds_by_group = members_of(seed_space.labels(heads), n_groups)
    labels = np.zeros(len(problem.space), np.int32)

    def label(group: tuple[Ints, Ints]) -> None:
        rows, own_seeds = group
        if len(rows) and len(own_seeds):
            part = problem.on_rows(rows, problem.weights[rows])
            labels[rows] = own_seeds[_labels_after_lloyd(part, seeds[own_seeds], tuning)]

    run_tasks(label, list(zip(points_by_group, seeds_by_group, strict=True)))
    return labels
