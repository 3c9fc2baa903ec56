"""The sites in the middle of groups of points, where the groups have means.

In many dimensions a few points lie much nearer to all the others than the rest do. They make the best medoids, and an
even sample of the candidates misses them. They are the points nearest to the means, which one pass finds.
"""

import numpy as np

from foci._support.arrays import Floats, Ints, Labels, ranks_within
from foci.methods.base import Run
from foci.methods.kmedian.plan import ChooseCentralSites, SwapWithCentralSites
from foci.methods.sampling import draw, sites_for, some
from foci.methods.seeding import coreset_if_worthwhile, filled_assignment
from foci.methods.swap.single import DEPTH, swap_among
from foci.methods.weightless import weightless_around
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment
from foci.spaces.objectives import KMEANS
from foci.spaces.tiled.means import MeanAssignment, means_of
from foci.spaces.tiled.space import TiledSpace


def central_and_random_sites(problem: Problem, sample: Problem, stage: ChooseCentralSites, run: Run) -> Ints:
    """The groups are formed on the `sample`, by two of Lloyd's steps. Their sites come from all the points."""
    seeds = np.unique(sites_for(sample, some(np.arange(len(sample.space)), stage.n_groups, run.rng)))
    groups = sample.space.assign(sample.space.coordinates(seeds), KMEANS, sample.weights)
    assert isinstance(groups, MeanAssignment)
    groups.move(groups.means())
    means = groups.means()
    central = _nearest_to_means(problem, problem.space.labels(means), means, stage.sites_per_group)
    # Not from the sample: each of its points would overrate its own site.
    drawn = draw(problem.weights, stage.n_groups * stage.sites_per_group, run.rng)
    return sites_for(problem, np.union1d(central, drawn))


def swap_with_central_sites(problem: Problem, found: Assignment, stage: SwapWithCentralSites, run: Run) -> Assignment:
    """All the points choose the sites, and a sample the swaps. Those stand only if they help all the points."""
    for done in range(stage.rounds):
        if not found.cost or len(found) == len(problem.fixed) or run.budget.expired():
            break
        run.begin(stage)
        run.budget.report("swapping", done, stage.rounds)
        swapped = found
        with run.budget.interruptible():
            rows = _nearest_to_means(problem, found.labels, problem.space.coordinates(found.centers), stage.sites_each)
            weightless = weightless_around(problem, found.centers, stage.sites_each, run.rng)
            sites = np.union1d(sites_for(problem, rows), weightless)
            sample = coreset_if_worthwhile(problem, found, stage.sample_size, run.rng)
            if (centers := swap_among(sample, sample.assign(found.centers, DEPTH), sites)) is not None:
                swapped = filled_assignment(problem, centers, run)
        if swapped.cost >= found.cost:
            break
        found = swapped
    return found


def _nearest_to_means(problem: Problem, labels: Labels, near: Floats, each: int) -> Ints:
    """`each` points of every group. `near` has a place near each group."""
    space = problem.space
    assert isinstance(space, TiledSpace)
    order = np.argsort(space.own_keys(means_of(space, problem.weights, labels, near), labels))
    return order[ranks_within(labels[order], len(near)) < each]
