"""Split the k-means clusters that gain most by it, and merge as many pairs that lose least (Ward, 1963).

This finds the separated clusters that a summary or a division into regions has missed.
A round takes O(n + k²) distances.
"""

from dataclasses import replace

import numpy as np

from foci._support.arrays import Array, Floats, Labels
from foci.methods.base import Run
from foci.methods.sampling import sketched
from foci.methods.seeding import fill
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment
from foci.spaces.tiled.means import means_of
from foci.spaces.tiled.space import TiledSpace
from foci.spaces.vectors import Vectors

_MOST_ROUNDS = 30
_WORTHWHILE = 2e-3  # of the cost


def split_and_merge(problem: Problem, assignment: Assignment, run: Run) -> bool:
    """Improve the assignment in place while much is to be gained. True if it changed."""
    for done in range(_MOST_ROUNDS):
        if len(assignment) < problem.k or run.budget.expired():
            return done > 0
        if (centers := _rearranged(problem, assignment, run.rng)) is None:
            return done > 0
        assignment.move(centers)
        fill(problem, assignment, run)
    return True


def round_work(problem: Problem) -> float:
    """Rough nanoseconds for a round that finds nothing."""
    space, k = problem.space, problem.k
    assert isinstance(space, TiledSpace)
    return (
        5e5
        + len(space) * (30 + 6 * space.table.row_work)
        + k * (20 * space.table.width + k * min(space.table.width, 1024) / 20)
    )


def _rearranged(problem: Problem, assignment: Assignment, rng: np.random.Generator) -> Floats | None:
    k, labels = len(assignment), assignment.labels
    masses = np.bincount(labels, problem.weights, k)
    partners, losses = _mergers(assignment.centers, masses, rng)
    if np.bincount(labels, assignment.costs).max() <= losses.min() / 2 ** (problem.space.metric == "cosine"):
        return None  # no split gains more than its cluster costs
    in_second_half, gains = _splits(problem, assignment, rng)
    is_used, names, new_names, saved = np.arange(k) < len(problem.fixed), np.arange(k), np.arange(k), 0.0
    to_split = (cluster for cluster in np.argsort(-gains, kind="stable") if not is_used[cluster])
    for merged in np.argsort(losses, kind="stable"):
        if is_used[merged] or is_used[partners[merged]]:
            continue
        is_used[[merged, partners[merged]]] = True
        if (split := next(to_split, None)) is None or gains[split] <= losses[merged]:
            break
        is_used[split], names[merged], new_names[split] = True, partners[merged], merged
        saved += gains[split] - losses[merged]
    if saved <= _WORTHWHILE * assignment.cost:
        return None
    is_split = new_names != np.arange(k)
    return centers_of(problem, np.where(in_second_half & is_split[labels], new_names[labels], names[labels]))


def centers_of(problem: Problem, labels: Array) -> Floats:
    """The fixed centres, and the means of the other clusters that have points. A label of -1 counts for none."""
    centers, has_points = _means(problem, labels.astype(np.int32, copy=False))
    centers[: len(problem.fixed)], has_points[: len(problem.fixed)] = problem.fixed, True
    return centers if has_points.all() else centers[has_points]


def _means(problem: Problem, labels: Labels) -> tuple[Floats, Array]:
    members = np.full(problem.k + 1, -1)
    members[labels] = np.arange(len(labels))
    near = problem.centers_at(problem.sites[members[:-1]])
    return means_of(problem.space, problem.weights, labels, near), members[:-1] >= 0


def _splits(problem: Problem, assignment: Assignment, rng: np.random.Generator) -> tuple[Array, Floats]:
    """Halve every cluster between two of its points, drawn as in k-means++. Each point's half, and each gain."""
    space, labels, k = problem.space, assignment.labels, len(assignment)
    assert isinstance(space, TiledSpace)

    def keys_to_drawn(shares: Floats) -> Floats:
        bids, highest, drawn = shares / rng.exponential(size=len(labels)), np.zeros(k), np.zeros(k, np.int64)
        np.maximum.at(highest, labels, bids)
        winners = np.flatnonzero(bids == highest[labels])
        drawn[labels[winners]] = winners
        return space.own_keys(problem.centers_at(problem.sites[drawn]), labels)

    to_first = keys_to_drawn(problem.weights)
    in_second_half = keys_to_drawn(problem.weights * to_first) < to_first
    halves = (2 * labels + in_second_half).astype(np.int32)
    means, masses = _means(replace(problem, k=2 * k), halves)[0], np.bincount(halves, problem.weights, 2 * k)
    return in_second_half, _ward(masses[::2], masses[1::2], np.square(means[::2] - means[1::2]).sum(axis=1))


def _mergers(centers: Floats, masses: Array, rng: np.random.Generator) -> tuple[Labels, Floats]:
    """Each centre's nearest other, or in very many columns a near one, and what merging the two would lose."""
    sketch = sketched(centers, rng)
    nearest = Vectors(sketch).nearest_keys(sketch, 2)[0]
    partners = np.where(nearest[:, 0] == np.arange(len(centers)), nearest[:, 1], nearest[:, 0])
    return partners, _ward(masses, masses[partners], Vectors(centers).own_keys(centers, partners))


def _ward(first_mass: Array, second_mass: Array, square: Floats) -> Floats:
    return square * first_mass * (second_mass / np.maximum(first_mass + second_mass, np.finfo(float).tiny))
