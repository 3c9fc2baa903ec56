"""Candidates on rows of weight 0, which a search that draws its sites from the points would miss."""

from typing import NamedTuple

import numpy as np

from foci._support.arrays import Centers, Ints, members_of
from foci.methods.sampling import some
from foci.problem.problem import Problem

_LEAST_SHARE_ON_POINTS = 0.5  # of the sites drawn


class SiteDraw(NamedTuple):
    """Draws sites evenly, except that weightless ones, which may lie far from all demand, never crowd out the rest."""

    sites: Ints
    on_points: Ints
    weightless: Ints

    @classmethod
    def among(cls, problem: Problem, sites: Ints) -> "SiteDraw":
        is_weightless = np.isin(sites, problem.weightless)
        return cls(sites, sites[~is_weightless], sites[is_weightless])

    def some(self, count: int, rng: np.random.Generator) -> Ints:
        """At most `count` of the sites, ascending."""
        if count >= len(self.sites) or not len(self.weightless):
            return some(self.sites, count, rng)
        share = max(len(self.on_points) / len(self.sites), _LEAST_SHARE_ON_POINTS)
        on_points = some(self.on_points, int(share * count), rng)
        return np.union1d(on_points, some(self.weightless, count - len(on_points), rng))


def weightless_share(problem: Problem) -> float:
    """The share of the candidates that lie on rows of weight 0."""
    return len(problem.weightless_sites) / max(len(problem.sites), 1)


def weightless_by_cluster(problem: Problem, centers: Centers) -> list[Ints]:
    """For each centre, the weightless sites that it is the nearest centre of, nearest first."""
    sites = problem.weightless_sites
    if not len(sites):
        return [sites] * len(centers)
    labels, distances = problem.space.with_points_at(sites[:0], sites).nearest(centers)
    order = np.argsort(distances[:, 0], kind="stable")
    order = order[~np.isin(sites[order], centers)]
    clusters = members_of(labels[order, 0] + 1, len(centers) + 1)[1:]  # the first reach no centre
    return [sites[order[places]] for places in clusters]


def weightless_around(problem: Problem, centers: Centers, each: int, rng: np.random.Generator) -> Ints:
    """For each centre its `each` nearest weightless sites, and as many at every scale beyond those."""
    chosen = []
    for sites in weightless_by_cluster(problem, centers)[len(problem.fixed) :]:
        chosen.append(sites[:each])
        if len(sites) > each:
            ranks = each * (len(sites) / each) ** rng.random(each)
            chosen.append(sites[np.minimum(ranks.astype(np.int64), len(sites) - 1)])
    return np.unique(np.concatenate([centers[:0], *chosen]))
