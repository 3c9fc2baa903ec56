"""A clustering problem, validated, in the form that methods and certificates work on."""

from dataclasses import dataclass, field, fields, replace
from enum import Enum, auto
from functools import cached_property

import numpy as np

from foci._support.arrays import Centers, Floats, Ints
from foci.spaces.assignment import Assignment
from foci.spaces.base import Space
from foci.spaces.objectives import Objective

_PLAIN_FIELDS = ("space", "objective", "k", "weights", "candidates", "weightless")


class Count(Enum):
    """What a problem's k says about the number of centres."""

    EXACTLY = auto()
    AT_MOST = auto()
    """The method chooses how many, as in a cover."""
    UNSTATED = auto()
    """Given centres or a certificate will tell. Until then k is 0, and no method takes the problem."""


@dataclass(frozen=True, eq=False)
class Problem:
    """Every field but those of the plain problem is a *condition*, which is None or empty unless it was asked for.

    Make one problem from another with `replace`, which keeps its conditions.
    """

    space: Space
    """The points of positive weight, and the sites."""
    objective: Objective
    k: int
    """How many centres, fixed ones included, in the sense of `count`."""
    weights: Floats
    """Positive, one for each point of `space`."""
    candidates: Ints | None
    """The sites where a centre that is not fixed may lie, ascending; None if centres are free."""
    fixed: Centers
    """Sites, or coordinates if centres are free. It may be empty."""
    radius: float | None = None
    weightless: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """The sites on the rows of weight 0, ascending. They are no points of `space`, but they may be candidates."""

    @cached_property
    def conditions(self) -> frozenset[str]:
        """The names of those that were asked for. A method, theorem or witness applies only if it lists them all."""
        values = {each.name: getattr(self, each.name) for each in fields(self) if each.name not in _PLAIN_FIELDS}
        return frozenset(name for name, value in values.items() if value is not None and np.size(value))

    def has_only(self, *conditions: str) -> bool:
        return self.conditions.issubset(conditions)

    @property
    def count(self) -> Count:
        """It follows from k and the conditions, so that `replace` cannot leave it behind."""
        if not self.k:
            return Count.UNSTATED
        return Count.EXACTLY if self.radius is None else Count.AT_MOST

    @property
    def is_free(self) -> bool:
        return self.candidates is None

    @cached_property
    def sites(self) -> Ints:
        """The sites that a search may open: the candidates or, for free centres, the points."""
        sites = self.space.own_sites if self.candidates is None else self.candidates
        assert sites is not None
        return sites

    @cached_property
    def is_site_open_to_use(self) -> np.ndarray:
        """For each site of the space, whether a centre may lie there."""
        allowed = np.zeros(self.space.n_sites, bool)
        allowed[self.sites] = True
        if not self.is_free:
            allowed[self.fixed] = True
        return allowed

    @cached_property
    def points_are_candidates(self) -> bool:
        """Whether a centre may lie on every point. There may be further candidates."""
        own = self.space.own_sites
        if self.is_free or own is self.candidates:
            return True
        return own is not None and bool(self.is_site_open_to_use[own].all())

    @cached_property
    def weightless_sites(self) -> Ints:
        """The candidates that lie on rows of weight 0."""
        if self.is_free or not len(self.weightless):
            return self.weightless[:0]
        return self.weightless[np.isin(self.weightless, self.sites)]

    def centers_at(self, sites: Ints) -> Centers:
        """Centres on these sites, in the form that this problem's centres take."""
        return self.space.coordinates(sites) if self.is_free else sites

    def assign(self, centers: Centers, depth: int = 1) -> Assignment:
        return self.space.assign(centers, self.objective, self.weights, depth)

    def on_rows(self, rows: Ints, weights: Floats) -> "Problem":
        """The same problem for some of the points, with the same candidates."""
        return replace(self, space=self.space.take(rows), weights=weights)


def cost_at_fixed(problem: Problem) -> Floats:
    """Each point's cost at its nearest fixed centre. At multipliers no higher, the fixed centres gain nothing."""
    if not len(problem.fixed):
        return np.full(len(problem.space), np.inf)
    return problem.objective.costs(problem.space.nearest(problem.fixed)[1].ravel(), problem.weights)
