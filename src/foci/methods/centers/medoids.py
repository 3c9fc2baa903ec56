"""The site that serves one cluster at least cost: exactly, or in linear time by sampling."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from foci._support.arrays import Floats, Ints
from foci.kernels.lists import grouped
from foci.methods.weightless import weightless_by_cluster
from foci.problem.problem import Problem
from foci.spaces.assignment import Assignment
from foci.spaces.base import TooManyNeighbors

_MOST_GAPS = 1 << 21
# In nanoseconds: for a cluster, for one site, and to bound one site by another.
_WORTH_PRUNING, _WORTH_A_BOUND, _BOUND_WORK = 2e6, 400, 3
_FEW = 64
_SITES_A_SEARCH = 16  # about so many are ruled out by the search from one of them
_MOST_LISTED = 1 << 23
_SLACK = 1e-6  # for rounding in a caller's function


def rival_sites(problem: Problem, assignment: Assignment) -> Callable[[int, Ints], Ints]:
    """From a cluster and its members to where its centre is sought.

    That is on its own rows, those of weight 0 included, if the rows are the candidates. Else it is on every candidate
    that is nearer to some member.
    """
    if _is_among_members(problem):
        weightless = weightless_by_cluster(problem, assignment.centers)
        return lambda cluster, members: np.concatenate([_own_sites(problem)[members], weightless[cluster]])
    if len(assignment) >= _FEW // 4 and (near := assignment.anchors):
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
    searched = max(len(members), len(space) * (space.measures_by_search and not _is_among_members(problem)))
    work = len(sites) * searched * space.pair_work
    if not problem.objective.is_sum and not space.measures_by_search and work > _WORTH_PRUNING / 8:
        return _contending_radii(problem, members, sites)
    obeys_triangles = (space.is_metric and space.has_sites_as_points) or space.measures_by_search
    may_spare = len(members) * space.pair_work > _WORTH_A_BOUND or len(sites) > 4 * len(members) > 1000
    if obeys_triangles and may_spare and len(sites) > 16 and work > _WORTH_PRUNING:
        return _contending_norms(problem, members, sites)
    return cluster_costs(problem, members, sites)


def _contending_norms(problem: Problem, members: Ints, sites: Ints) -> Floats:
    """The root of a cost is a norm of the distances, so by the triangle inequality a poor site rules out those near it.

    This is trimed (Newling and Fleuret, 2017). In the plane about 10√n of n sites are measured.
    """
    space, weights, root = problem.space, problem.weights[members], 1 / problem.objective.power
    unit, count = weights.sum() ** root if problem.objective.is_sum else 1.0, 2 if space.pair_work > 10 else 16
    totals, bounds, left = np.full(len(sites), np.inf), np.zeros(len(sites)), np.arange(len(sites))
    while len(left):
        is_pivot = np.zeros(len(left), bool)
        if len(left) == len(sites) > 4 * len(members) and space.own_sites is not None:  # a member rules out the far
            is_pivot[min(np.searchsorted(sites, space.own_sites[members[0]]), len(sites) - 1)] = True
        else:
            is_pivot[:: -(-len(left) // count)] = True
        pivots, left = left[is_pivot], left[~is_pivot]
        joined = members if space.measures_by_search else members[:0]  # one search finds both
        block = space.with_points_at(joined, sites[left]).distances(sites[pivots])
        if len(joined):
            totals[pivots] = problem.objective.totals(block[: len(members)], weights)
        else:
            totals[pivots] = cluster_costs(problem, members, sites[pivots])
        norms, gaps = totals[pivots] ** root, unit * block[len(joined) :]
        with np.errstate(invalid="ignore"):  # inf − inf rules nothing out
            found = norms * (1 - _SLACK) - gaps
            found = np.fmax(found, gaps * (1 - _SLACK) - norms) if space.is_metric else found
        bounds[left] = np.fmax(bounds[left], np.fmax.reduce(found, axis=1))
        before, left = len(left), left[bounds[left] <= totals.min() ** root * (1 + _SLACK)]
        if (before - len(left)) * len(members) * space.pair_work < _BOUND_WORK * before * len(pivots) and count > 16:
            totals[left] = cluster_costs(problem, members, sites[left])  # in many dimensions the bounds spare little
            break
        most = max(count, _MOST_GAPS // (len(joined) + len(left) + 1))
        count = min(count + max(count // 2, 16 * (count >= 16)), most)
    return totals


def _contending_radii(problem: Problem, members: Ints, sites: Ints) -> Floats:
    """A site's distance from any one member bounds its radius, and the members that decide a radius are few."""
    space, totals, bounds = problem.space, np.full(len(sites), np.inf), np.zeros(len(sites))
    left, least = np.arange(len(sites)), 1 if space.pair_work > 10 else 16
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
        nearest = members[_least(distances[members], max(len(members) // 4, _FEW))]
        others = weightless[cluster]
        return np.concatenate([_own_sites(problem)[nearest], others[: max(len(others) // 4, _FEW)]])

    return nearest_rows


def _near_the_middle(problem: Problem, members: Ints, distances: Floats) -> Ints:
    from_middle = problem.space.distances(problem.sites, members[[distances.argmin()]])[0]
    return problem.sites[_least(from_middle, max(len(problem.sites) // problem.k, _FEW))]


def _least(values: Floats, count: int) -> Ints:
    count = min(count, len(values))
    return np.sort(np.argpartition(values, count - 1)[:count])


def shortlist(problem: Problem, members: Ints, sites: Ints, sample: int, rng: np.random.Generator) -> Ints:
    """Judge all sites on the same few points, keep the best quarter, and repeat with four times the points.

    This is correlated sequential halving (Baharav and Tse, 2019).
    """
    weights = problem.weights[members]
    # Sorting by exponential clocks draws by weight without replacement.
    judges = np.argsort(rng.exponential(size=len(members)) / weights)
    totals, seen = np.zeros(len(sites)), 0
    while sample < len(members) and len(sites) > 4:
        fresh = judges[seen:sample]
        totals += cluster_costs(problem, members[fresh], sites, np.maximum(weights[fresh], weights.sum() / sample))
        best = np.argsort(totals, kind="stable")[: max(4, len(sites) // 4)]
        sites, totals, seen, sample = sites[best], totals[best] / 4, sample, 4 * sample  # a judge now stands for fewer
    return sites
