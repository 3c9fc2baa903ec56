"""The site that serves one cluster at least cost: exactly, or in linear time by sampling."""

import math
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from foci._support.arrays import Floats, Ints
from foci.kernels.lists import grouped
from foci.methods.weightless import weightless_by_cluster
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment
from foci.spaces.base import TooManyNeighbors

_MOST_GAPS = 1 << 21  # distances between sites, held at once
_MOST_LISTED = 1 << 23  # distances held at once
_SLACK = 1e-6  # for rounding in a caller's function

# Work, in nanoseconds.
_WORTH_PRUNING = 2e6  # for a cluster
_RADII_SOONER = 8  # radii are worth pruning at this many times less
_WORTH_A_BOUND = 400  # for one site
_BOUND_WORK = 3  # to bound one site by another
_EXPENSIVE_PAIR = 10  # for one distance

_FEW = 64  # members, or sites
_BATCH = 16  # sites that are measured in about the time of one, unless distances are expensive
_LEAST_CENTERS_TO_LIST = 16  # with fewer, most sites are near every cluster
_SITES_A_SEARCH = 16  # about this many are ruled out by the search from one of them
_FAR_MORE_SITES = 4  # times the members: most sites are then far from the cluster
_MANY_MEMBERS = 250
_NEARBY_PART = 4  # a better centre is sought among the nearest quarter of the members
_HALVING_RATE = 4  # times fewer sites and more points in each round


def rival_sites(problem: Problem, assignment: Assignment) -> Callable[[int, Ints], Ints]:
    """From a cluster and its members to where its centre is sought.

    That is on its own rows, those of weight 0 included, if the rows are the candidates. Else it is on every candidate
    that is nearer to some member.
    """
    if _is_among_members(problem):
        weightless = weightless_by_cluster(problem, assignment.centers)
        return lambda cluster, members: np.concatenate([_own_sites(problem)[members], weightless[cluster]])
    if len(assignment) >= _LEAST_CENTERS_TO_LIST and (near := assignment.anchors):
        with suppress(TooManyNeighbors):
            lists = problem.space.neighbors(problem.sites, assignment.distances, limit=_MOST_LISTED, near=near)
            starts, sites, _ = grouped(near.labels[lists.points], lists.owners(), lists.values, len(assignment))
            return lambda cluster, _: problem.sites[np.unique(sites[starts[cluster] : starts[cluster + 1]])]
    return lambda *_: problem.sites


def _is_among_members(problem: Problem) -> bool:
    return problem.points_are_candidates and len(problem.sites) <= len(problem.space) + len(problem.weightless_sites)


def _own_sites(problem: Problem) -> Ints:
    assert problem.space.own_sites is not None
    return problem.space.own_sites


def cluster_costs(problem: Problem, members: Ints, sites: Ints, weights: Floats | None = None) -> Floats:
    """What these points would cost if all were served from each of the sites."""
    weights = problem.weights[members] if weights is None else weights
    return problem.space.site_costs(sites, members, problem.objective, weights)[0]


def contending_costs(problem: Problem, members: Ints, sites: Ints) -> Floats:
    """As `cluster_costs`, but it may give inf for a site that is shown not to be the best."""
    space = problem.space
    are_few = len(members) <= _FEW and _SITES_A_SEARCH * len(members) < len(sites) <= _MOST_LISTED // len(members)
    if space.measures_by_search and are_few:  # one search from each member finds every site
        return problem.objective.totals(space.distances_from(members, sites), problem.weights[members])
    searched = len(members)
    if space.measures_by_search and not _is_among_members(problem):  # a search from afar crosses the whole graph
        searched = len(space)
    work = len(sites) * searched * space.pair_work
    if not problem.objective.is_sum and not space.measures_by_search and work > _WORTH_PRUNING / _RADII_SOONER:
        return _contending_radii(problem, members, sites)
    obeys_triangles = (space.is_metric and space.has_sites_as_points) or space.measures_by_search
    has_far_sites = len(members) > _MANY_MEMBERS and len(sites) > _FAR_MORE_SITES * len(members)
    may_spare = len(members) * space.pair_work > _WORTH_A_BOUND or has_far_sites
    if obeys_triangles and may_spare and len(sites) > _BATCH and work > _WORTH_PRUNING:
        return _contending_norms(problem, members, sites)
    return cluster_costs(problem, members, sites)


def _contending_norms(problem: Problem, members: Ints, sites: Ints) -> Floats:
    """The root of a cost is a norm of the distances, so by the triangle inequality a poor site rules out those near it.

    This is trimed (Newling and Fleuret, 2017). In the plane about 10√n of n sites are measured.
    """
    space = problem.space
    weights = problem.weights[members]
    root = 1 / problem.objective.power
    unit = weights.sum() ** root if problem.objective.is_sum else 1.0
    count = 2 if space.pair_work > _EXPENSIVE_PAIR else _BATCH  # of pivots, in the next round
    totals = np.full(len(sites), np.inf)
    bounds = np.zeros(len(sites))
    left = np.arange(len(sites))
    while len(left):
        is_pivot = np.zeros(len(left), bool)
        if len(left) == len(sites) > _FAR_MORE_SITES * len(members) and space.own_sites is not None:
            # Begin with a member, which rules out the far sites.
            is_pivot[min(np.searchsorted(sites, space.own_sites[members[0]]), len(sites) - 1)] = True
        else:
            is_pivot[:: math.ceil(len(left) / count)] = True
        pivots, left = left[is_pivot], left[~is_pivot]
        joined = members if space.measures_by_search else members[:0]  # one search finds both
        block = space.with_points_at(joined, sites[left]).distances(sites[pivots])
        if len(joined):
            totals[pivots] = problem.objective.totals(block[: len(members)], weights)
        else:
            totals[pivots] = cluster_costs(problem, members, sites[pivots])
        norms = totals[pivots] ** root
        gaps = unit * block[len(joined) :]
        with np.errstate(invalid="ignore"):  # inf − inf rules nothing out
            found = norms * (1 - _SLACK) - gaps
            if space.is_metric:
                found = np.fmax(found, gaps * (1 - _SLACK) - norms)
        bounds[left] = np.fmax(bounds[left], np.fmax.reduce(found, axis=1))
        before = len(left)
        left = left[bounds[left] <= totals.min() ** root * (1 + _SLACK)]
        spared_work = (before - len(left)) * len(members) * space.pair_work
        if spared_work < _BOUND_WORK * before * len(pivots) and count > _BATCH:
            totals[left] = cluster_costs(problem, members, sites[left])  # in many dimensions the bounds spare little
            break
        most = max(count, _MOST_GAPS // (len(joined) + len(left) + 1))
        growth = max(count // 2, _BATCH) if count >= _BATCH else count // 2
        count = min(count + growth, most)
    return totals


def _contending_radii(problem: Problem, members: Ints, sites: Ints) -> Floats:
    """A site's distance from any one member bounds its radius, and the members that decide a radius are few."""
    space = problem.space
    least = 1 if space.pair_work > _EXPENSIVE_PAIR else _BATCH
    totals = np.full(len(sites), np.inf)
    bounds = np.zeros(len(sites))
    left = np.arange(len(sites))
    while len(left):
        is_tried = np.zeros(len(left), bool)
        is_tried[_least(bounds[left], least + int(np.count_nonzero(totals < np.inf)) // 2)] = True
        tried, left = left[is_tried], left[~is_tried]
        totals[tried], worst = space.site_costs(sites[tried], members, problem.objective, np.empty(0))
        bounds[left] = np.maximum(bounds[left], cluster_costs(problem, members[np.unique(worst)], sites[left]))
        # Of sites that tie, the first is the best.
        best = totals.argmin()
        left = left[(bounds[left] < totals[best]) | ((bounds[left] == totals[best]) & (left < best))]
    return totals


def sites_nearby(problem: Problem, assignment: Assignment) -> Callable[[int, Ints], Ints]:
    """From a cluster and its members to where its best centre is likely to be: near the present one."""
    distances = assignment.distances
    if not problem.points_are_candidates:
        return lambda _, members: _near_the_middle(problem, members, distances[members])
    weightless = weightless_by_cluster(problem, assignment.centers)

    def nearest_rows(cluster: int, members: Ints) -> Ints:
        nearest = members[_least(distances[members], max(len(members) // _NEARBY_PART, _FEW))]
        others = weightless[cluster]
        return np.concatenate([_own_sites(problem)[nearest], others[: max(len(others) // _NEARBY_PART, _FEW)]])

    return nearest_rows


def _near_the_middle(problem: Problem, members: Ints, distances: Floats) -> Ints:
    from_middle = problem.space.distances(problem.sites, members[[distances.argmin()]])[0]
    return problem.sites[_least(from_middle, max(len(problem.sites) // problem.k, _FEW))]


def _least(values: Floats, count: int) -> Ints:
    count = min(count, len(values))
    return np.sort(np.argpartition(values, count - 1)[:count])


def shortlist(problem: Problem, members: Ints, sites: Ints, sample: int, rng: np.random.Generator) -> Ints:
    """Measure all sites on one validation sample, keep the best quarter, and repeat with four times the points.

    This is correlated sequential halving (Baharav and Tse, 2019).
    """
    weights = problem.weights[members]
    # Sorting by exponential clocks draws by weight without replacement.
    order = np.argsort(rng.exponential(size=len(members)) / weights)
    totals = np.zeros(len(sites))
    seen = 0
    while sample < len(members) and len(sites) > _HALVING_RATE:
        fresh = order[seen:sample]
        totals += cluster_costs(problem, members[fresh], sites, np.maximum(weights[fresh], weights.sum() / sample))
        best = np.argsort(totals, kind="stable")[: max(_HALVING_RATE, len(sites) // _HALVING_RATE)]
        sites = sites[best]
        totals = totals[best] / _HALVING_RATE  # in the larger sample, each point stands for fewer
        seen = sample
        sample *= _HALVING_RATE
    return sites
