"""k-means with so many centres, in so many dimensions, that no point can afford to look at them all.

The points are divided into regions of a few dozen centres, and each region is a small problem of its own.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels, members_of
from foci.methods.base import Run
from foci.methods.kmeans.genetic_search import side_by_side
from foci.methods.sampling import draw, sketched
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment

Search = Callable[[Problem, Floats, Run], Floats]
"""From a problem and a start to its centres."""

CENTERS_PER_REGION = 28
_DRAWS_PER_REGION = 300


def top_down(problem: Problem, search: Search, run: Run) -> Floats:
    """Divide the points, and share out the centres by what each region costs. There must be no fixed centres."""
    count = _n_regions(problem.k)
    rows, repeats = np.unique(draw(problem.weights, _DRAWS_PER_REGION * count, run.rng), return_counts=True)
    regions = problem.assign(
        search(replace(problem.on_rows(rows, repeats.astype(np.float64)), k=count), problem.fixed, run)
    )
    shares = _shared_out(
        problem.k, np.bincount(regions.labels, regions.costs, len(regions)), regions.sizes, regions.centers.shape[1]
    )
    parts = _parts(problem, regions.labels, len(regions))
    tasks = [replace(part, k=int(share)) for part, share in zip(parts, shares, strict=True) if share]
    tasks.sort(key=lambda part: -len(part.space) * part.k)
    return np.concatenate(side_by_side(lambda part, own: search(part, part.fixed, own), tasks, run))


def regrouped(problem: Problem, assignment: Assignment, search: Search, run: Run) -> Floats:
    """Form new regions from whole clusters, and search each from the centres that it has."""
    centers, n_fixed, region_of = assignment.centers, len(problem.fixed), np.zeros(len(assignment), np.int32)
    groups = _halved(sketched(centers, run.rng), np.arange(len(centers)), run.rng)
    for region, group in enumerate(groups):
        region_of[group] = region

    def improved(task: tuple[Problem, Ints], own: Run) -> Floats:
        part, group = task
        start, fixed = centers[group], centers[group[group < n_fixed]]
        if len(part.space) and len(fixed) < len(group) and not own.budget.expired():
            start = search(replace(part, k=len(group), fixed=fixed), start, own)
        return start[len(fixed) :]

    tasks = list(zip(_parts(problem, region_of[assignment.labels], len(groups)), groups, strict=True))
    return np.concatenate([problem.fixed, *side_by_side(improved, tasks, run)])


def _n_regions(k: int) -> int:
    return -(-k // CENTERS_PER_REGION)


def _parts(problem: Problem, regions: Labels, count: int) -> list[Problem]:
    return [problem.on_rows(rows, problem.weights[rows]) for rows in members_of(regions, count)]


def _shared_out(k: int, costs: Array, sizes: Ints, width: int) -> Ints:
    """One centre for each region that has points, and the rest where they save most, up to one for each point.

    With m centres, a region is taken to cost m^(−2 / width) of what it does with one (Zador, 1982).
    """
    shares, costs = np.minimum(sizes, 1), costs ** (width / (width + 2))
    for _ in range(min(k, sizes.sum()) - shares.sum()):
        shares[np.where(shares < sizes, costs / (shares + 0.5), -1).argmax()] += 1
    return shares


def _halved(centers: Floats, group: Ints, rng: np.random.Generator) -> list[Ints]:
    """Cut a group across a direction in which it is long, until each piece is a region. Pieces stay ascending."""
    if (count := _n_regions(len(group))) == 1:
        return [group]
    offsets = centers[group] - centers[group].mean(axis=0)
    along = rng.normal(size=len(group))
    for _ in range(3):  # a few power iterations, so that the direction stays random
        direction = np.einsum("i,ij->j", along, offsets)
        along = np.einsum("ij,j->i", offsets, direction / (np.abs(direction).max() or 1))
        along /= np.abs(along).max() or 1
    pieces = np.split(group[np.argsort(along)], [len(group) * (count // 2) // count])
    return [region for piece in pieces for region in _halved(centers, np.sort(piece), rng)]
