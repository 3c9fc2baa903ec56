"""Split the k-means clusters that gain most by it, and merge as many pairs that lose least (Ward, 1963).

This finds the separated clusters that a coreset or a division into regions has missed.
A round takes O(n + k²) distances.
"""

import numpy as np

from foci._support.arrays import Array, Floats, Labels
from foci.methods.base import Run
from foci.methods.kmeans.cluster_means import centers_of, cluster_means
from foci.methods.kmeans.tuning import KMeansTuning
from foci.methods.sampling import sketched
from foci.methods.seeding import fill
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment
from foci.spaces.tiled.space import TiledSpace
from foci.spaces.vectors import Vectors


def split_and_merge(problem: Problem, assignment: Assignment, run: Run, tuning: KMeansTuning) -> bool:
    """Improve the assignment in place while much is to be gained. True if it changed."""
    has_changed = False
    while len(assignment) == problem.k and not run.budget.expired():
        centers = _rearranged(problem, assignment, run.rng, tuning.least_split_gain)
        if centers is None:
            break
        cost = assignment.cost
        assignment.move(centers)
        fill(problem, assignment, run)
        has_changed = True
        if assignment.cost >= cost:  # the gain was only rounding
            break
    return has_changed


def _rearranged(problem: Problem, assignment: Assignment, rng: np.random.Generator, least_gain: float) -> Floats | None:
    """The centres after one round; None unless it saves more than the share `least_gain` of the cost."""
    k, labels = len(assignment), assignment.labels
    partners, losses = _mergers(assignment.centers, np.bincount(labels, problem.weights, k), rng)
    most_gain = np.bincount(labels, assignment.costs).max()  # no split gains more than its cluster costs
    if problem.space.metric == "cosine":  # gains are in squared chords, each twice the cosine distance
        most_gain *= 2
    if most_gain <= losses.min():
        return None
    in_second_half, gains = _splits(problem, assignment, rng)

    new_label = np.arange(k)
    second_half_label = np.arange(k)
    is_used = np.arange(k) < len(problem.fixed)
    to_split = (cluster for cluster in np.argsort(-gains, kind="stable") if not is_used[cluster])
    saved = 0.0
    for merged in np.argsort(losses, kind="stable"):
        if is_used[merged] or is_used[partners[merged]]:
            continue
        is_used[[merged, partners[merged]]] = True
        split = next(to_split, None)
        if split is None or gains[split] <= losses[merged]:
            break
        is_used[split] = True
        new_label[merged] = partners[merged]
        second_half_label[split] = merged
        saved += gains[split] - losses[merged]
    if saved <= least_gain * assignment.cost:
        return None
    is_split = second_half_label != np.arange(k)
    leaves = in_second_half & is_split[labels]
    return centers_of(problem, np.where(leaves, second_half_label[labels], new_label[labels]))


def _splits(problem: Problem, assignment: Assignment, rng: np.random.Generator) -> tuple[Array, Floats]:
    """Halve every cluster between two of its points, drawn as in k-means++. Each point's half, and each gain."""
    space, labels, k = problem.space, assignment.labels, len(assignment)
    assert isinstance(space, TiledSpace)

    def squares_to_drawn(shares: Floats) -> Floats:
        """Draw one point of each cluster in proportion to `shares`, and measure the others from it."""
        bids = shares / rng.exponential(size=len(labels))
        highest = np.zeros(k)
        np.maximum.at(highest, labels, bids)
        winners = np.flatnonzero(bids == highest[labels])
        drawn = np.zeros(k, np.int64)
        drawn[labels[winners]] = winners
        return space.own_keys(problem.centers_at(problem.sites[drawn]), labels)

    to_first = squares_to_drawn(problem.weights)
    in_second_half = squares_to_drawn(problem.weights * to_first) < to_first
    halves = (2 * labels + in_second_half).astype(np.int32)
    means, _ = cluster_means(problem, halves, 2 * k)
    masses = np.bincount(halves, problem.weights, 2 * k)
    return in_second_half, _ward(masses[::2], masses[1::2], np.square(means[::2] - means[1::2]).sum(axis=1))


def _mergers(centers: Floats, masses: Array, rng: np.random.Generator) -> tuple[Labels, Floats]:
    """Each centre's nearest other, or in very many columns a near one, and what merging the two would lose."""
    sketch = sketched(centers, rng)
    nearest = Vectors(sketch).nearest_keys(sketch, 2)[0]
    partners = np.where(nearest[:, 0] == np.arange(len(centers)), nearest[:, 1], nearest[:, 0])
    return partners, _ward(masses, masses[partners], Vectors(centers).own_keys(centers, partners))


def _ward(first_mass: Array, second_mass: Array, square: Floats) -> Floats:
    """What it costs to merge two clusters whose means are this squared distance apart."""
    return square * first_mass * (second_mass / np.maximum(first_mass + second_mass, np.finfo(float).tiny))
