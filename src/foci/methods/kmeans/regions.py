"""k-means with so many centres, in so many dimensions, that no point can afford to be compared with them all.

The points are divided into regions of a few dozen centres, and each region is a small problem of its own.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels, members_of
from foci.methods.base import Run
from foci.methods.kmeans.parallel import run_independently
from foci.methods.kmeans.splitting import split_and_merge
from foci.methods.kmeans.tuning import KMeansTuning
from foci.methods.lloyd import iterate
from foci.methods.sampling import draw, sketched
from foci.methods.seeding import filled_assignment, seeded
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment

RegionSearch = Callable[[Problem, Floats, Run], Floats]
"""From a problem and a start to its centres."""


def by_regions(
    problem: Problem, start: Floats, rounds: int, search: RegionSearch, run: Run, tuning: KMeansTuning
) -> Floats:
    """Find centres region by region. Each round then mends the borders, and searches within other ones."""
    centers = seeded(problem, start, run).centers if len(start) else _top_down(problem, search, run, tuning)
    for _ in range(rounds):
        if run.budget.expired():
            break
        assignment = filled_assignment(problem, centers, run)
        iterate(problem, assignment, run, tuning.mending_steps)
        split_and_merge(problem, assignment, run, tuning)
        centers = _regrouped(problem, assignment, search, run, tuning)
    return centers


def _top_down(problem: Problem, search: RegionSearch, run: Run, tuning: KMeansTuning) -> Floats:
    """Divide the points, and share out the centres by what each region costs. There must be no fixed centres."""
    count = math.ceil(problem.k / tuning.centers_per_region)
    rows, repeats = np.unique(draw(problem.weights, tuning.points_per_region * count, run.rng), return_counts=True)
    sample = replace(problem.on_rows(rows, repeats.astype(np.float64)), k=count)
    regions = problem.assign(search(sample, problem.fixed, run))
    costs = np.bincount(regions.labels, regions.costs, len(regions))
    shares = _shared_out(problem.k, costs, regions.sizes, width=regions.centers.shape[1])
    parts = _parts(problem, regions.labels, len(regions))
    tasks = [replace(part, k=int(share)) for part, share in zip(parts, shares, strict=True) if share]
    tasks.sort(key=lambda part: -len(part.space) * part.k)
    return np.concatenate(run_independently(lambda part, own: search(part, part.fixed, own), tasks, run))


def _regrouped(
    problem: Problem, assignment: Assignment, search: RegionSearch, run: Run, tuning: KMeansTuning
) -> Floats:
    """Form new regions from whole clusters, and search each from the centres that it has."""
    centers = assignment.centers
    groups = _halved(sketched(centers, run.rng), np.arange(len(centers)), run.rng, tuning)
    region_of = np.zeros(len(centers), np.int32)
    for region, group in enumerate(groups):
        region_of[group] = region

    def free_centers(task: tuple[Problem, Ints], own: Run) -> Floats:
        part, group = task
        start = centers[group]
        fixed = centers[group[group < len(problem.fixed)]]
        if len(part.space) and len(fixed) < len(group) and not own.budget.expired():
            start = search(replace(part, k=len(group), fixed=fixed), start, own)
        return start[len(fixed) :]

    tasks = list(zip(_parts(problem, region_of[assignment.labels], len(groups)), groups, strict=True))
    return np.concatenate([problem.fixed, *run_independently(free_centers, tasks, run)])


def _parts(problem: Problem, regions: Labels, count: int) -> list[Problem]:
    return [problem.on_rows(rows, problem.weights[rows]) for rows in members_of(regions, count)]


def _shared_out(k: int, costs: Array, sizes: Ints, width: int) -> Ints:
    """One centre for each region that has points, and the rest where they save most, up to one for each point.

    With m centres, a region is taken to cost m^(−2 / width) of what it does with one (Zador, 1982). The shares are
    rounded by the Sainte-Laguë method.
    """
    claims = costs ** (width / (width + 2))
    shares = np.minimum(sizes, 1)
    for _ in range(min(k, sizes.sum()) - shares.sum()):
        shares[np.where(shares < sizes, claims / (shares + 0.5), -1).argmax()] += 1
    return shares


def _halved(centers: Floats, group: Ints, rng: np.random.Generator, tuning: KMeansTuning) -> list[Ints]:
    """Cut a group across a direction in which it is long, until each piece is a region. Pieces stay ascending."""
    count = math.ceil(len(group) / tuning.centers_per_region)
    if count == 1:
        return [group]
    offsets = centers[group] - centers[group].mean(axis=0)
    along = rng.normal(size=len(group))
    for _ in range(tuning.power_iterations):
        direction = np.einsum("i,ij->j", along, offsets)
        along = np.einsum("ij,j->i", offsets, direction / (np.abs(direction).max() or 1))
        along /= np.abs(along).max() or 1
    pieces = np.split(group[np.argsort(along)], [len(group) * (count // 2) // count])
    return [region for piece in pieces for region in _halved(centers, np.sort(piece), rng, tuning)]
