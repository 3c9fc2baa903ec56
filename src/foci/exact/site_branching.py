"""Branch and bound for k rows of a table of costs: multipliers rule out most sites and pairs, and HiGHS does the rest.

At multipliers λ, any k sites cost at least Σλ − their gains. So a site whose gain falls too far short of the k-th
largest is in no better answer, and neither is a pair that costs too much more than its point's λ (Beasley, 1993). While
k is small, opening or closing one site and ascending again is quicker than HiGHS.
"""

from typing import NamedTuple

import numpy as np

from foci._support.arrays import Floats, Ints
from foci._support.tolerances import (
    DUAL_SUM_ERROR,
    HIGHS_ERROR,
    LARGEST_WHOLE_COST,
    LEAST_WHOLE_GOAL_MARGIN,
    WHOLE_COST_ERROR,
    WHOLE_GOAL_MARGIN,
)
from foci.exact.integer_program import choose_sites
from foci.lagrangian.ascent import ascend, best_step, largest
from foci.lagrangian.lists import near_pairs
from foci.lagrangian.rounds import are_whole
from foci.methods.base import Run
from foci.methods.incumbent import goal_for
from foci.methods.plan import Step

_FEW_CENTERS = 12
_MOST_NODES = 20_000
_ROOT_ASCENT, _NODE_ASCENT = (300, 0.02), (40, 0.05)  # steps, and the first as a share of a multiplier
_SMALL_MULTIPLIER = 1e-3  # far below a cover's costs of 1
_FLOOR_DIVISOR = 20  # a floor is this many times below the mean multiplier, and the least start as far below that
_CAP_RISE = 1.25  # in multipliers
_DOUBTFUL_SHARE = 0.6  # of the steps: branch on the site that was open most nearly so often


class SiteNode(NamedTuple):
    """The answers that have the sites `opened`, and the rest among `sites`."""

    opened: Ints
    sites: Ints
    ceilings: Floats
    """What each point costs if no further site serves it."""
    multipliers: Floats
    bound: float = 0
    doubtful: int = 0
    """Which of `sites` to branch on."""


class SiteBranching:
    """The search for k rows of `costs` (sites × points) that cost less than `cost`. It lowers that as it finds them."""

    def __init__(self, costs: Floats, ceilings: Floats, k: int, cost: float, run: Run, is_cover: bool = False) -> None:
        self.k, self.cost, self.run, self.is_cover = k, cost, run, is_cover
        self.ceilings = np.minimum(ceilings, 2 * cost)  # one point at this cost spoils an answer
        self.costs = np.minimum(costs, self.ceilings, order="C")
        self.is_whole = cost < LARGEST_WHOLE_COST and all(
            are_whole(some, WHOLE_COST_ERROR) for some in (self.ceilings, self.costs)
        )
        self.sites: Ints | None = None

    @property
    def goal(self) -> float:
        """A bound that leaves no better answer."""
        if self.is_whole:
            return round(self.cost) - 1 + WHOLE_GOAL_MARGIN * self.cost + LEAST_WHOLE_GOAL_MARGIN
        return goal_for(self.cost, 0)

    def root(self, multipliers: Floats) -> SiteNode:
        return SiteNode(np.empty(0, np.int64), np.arange(len(self.costs)), self.ceilings, multipliers)

    def solve(self, multipliers: Floats) -> float:
        """Search from these multipliers. Returns a lower bound on the optimum."""
        root = self._narrowed(self.root(np.minimum(multipliers, self.ceilings)))
        if root:
            root = self.ascended(root, *_ROOT_ASCENT)
        return self.finish(root) if root else self.cost

    def finish(self, root: SiteNode) -> float:
        """Branch, and leave to HiGHS what that does not settle. Returns a lower bound on the optimum."""
        nodes, budget = [root], self.run.budget
        for done in range(_MOST_NODES if self.k <= _FEW_CENTERS else 0):
            if not nodes or budget.expired():
                break
            self.run.begin(Step("branch and bound on sites"))
            budget.report("branching", done)
            if (node := nodes.pop()).bound < self.goal:
                children = (self.ascended(child, *_NODE_ASCENT) for child in self._children(node))
                nodes += sorted(filter(None, children), key=lambda child: -child.bound)
        bound = min((node.bound for node in nodes), default=np.inf)
        if bound < self.goal and not budget.expired():
            bound = max(bound, self._by_highs(root))
        return self.cost if bound >= self.goal else bound

    def _children(self, node: SiteNode) -> tuple[SiteNode, SiteNode]:
        """With its doubtful site open, and closed."""
        site = node.sites[node.doubtful]
        closed = node._replace(sites=np.delete(node.sites, node.doubtful))
        ceilings = np.minimum(node.ceilings, self.costs[site])
        return closed._replace(opened=np.append(node.opened, site), ceilings=ceilings), closed

    def ascended(self, node: SiteNode, steps: int, first_step: float) -> SiteNode | None:
        """The node at better multipliers, without the sites that they rule out; None if it holds no better answer."""
        k, costs = self.k - len(node.opened), self.costs[node.sites]
        if len(costs) <= k or k == 1:
            totals = np.minimum(costs, node.ceilings).sum(axis=1)
            self._offer(node, node.sites[np.argsort(totals)[:k]])
            return None
        multipliers = node.multipliers
        if self.is_cover and multipliers.any():
            multipliers = multipliers * (_SMALL_MULTIPLIER / multipliers.max())
        floor = multipliers.mean() / _FLOOR_DIVISOR or _SMALL_MULTIPLIER  # they move by factors, so none may be 0
        caps = node.ceilings if self.is_cover else np.minimum(node.ceilings, _CAP_RISE * multipliers + 2 * floor)
        multipliers = np.clip(multipliers, floor / _FLOOR_DIVISOR, caps)
        lists = near_pairs(costs, np.nextafter(caps, -1))
        step = best_step(ascend(lists, multipliers, caps, k, first_step, steps, self.run.budget.remaining), self.goal)
        self._offer(node, node.sites[step.opened])
        self._offer(node, node.sites[largest(step.usage, k)])
        shares = step.usage * k / step.usage.sum()
        return self._narrowed(node._replace(multipliers=step.multipliers), shares, step.gains)

    def _narrowed(self, node: SiteNode, shares: Floats | None = None, gains: Floats | None = None) -> SiteNode | None:
        bounds = self._bounds_with(node, gains)
        is_left = bounds < self.goal
        if not is_left.any():
            return None
        doubtful = 0 if shares is None else int(np.abs(shares[is_left] - _DOUBTFUL_SHARE).argmin())
        return node._replace(sites=node.sites[is_left], bound=max(node.bound, bounds.min()), doubtful=doubtful)

    def _bounds_with(self, node: SiteNode, gains: Floats | None = None) -> Floats:
        """For each of the node's sites, a bound on the answers that have it."""
        if gains is None:
            gains = np.maximum(node.multipliers - self.costs[node.sites], 0).sum(axis=1)
        paid = node.multipliers.sum()
        top = gains[largest(gains, self.k - len(node.opened))]
        return paid - top.sum() - DUAL_SUM_ERROR * (paid + top.sum()) + np.maximum(top.min() - gains, 0)

    def _offer(self, node: SiteNode, sites: Ints) -> None:
        cost = np.minimum(self.costs[sites].min(axis=0, initial=np.inf), node.ceilings).sum()
        if cost < self.cost:
            self.cost, self.sites = float(cost), np.concatenate([node.opened, sites])

    def _by_highs(self, root: SiteNode) -> float:
        self.run.begin(Step("solve an integer program by HiGHS"))
        costs, bounds = self.costs[root.sites], self._bounds_with(root)
        if self.is_cover:
            is_kept = costs == 0
            ceilings = np.full(len(self.ceilings), np.inf)
        else:
            is_kept = bounds[:, None] + np.maximum(costs - root.multipliers, 0) < self.goal
            ceilings = np.where(bounds.min() + self.ceilings - root.multipliers < self.goal, self.ceilings, np.inf)
        is_kept &= costs < self.ceilings
        unit = 1 if self.is_whole else self.cost
        sites, bound = choose_sites(costs, is_kept, ceilings, self.k, unit, self.run.budget)
        if sites is not None:
            self._offer(root, root.sites[sites])
        return bound - HIGHS_ERROR if self.is_whole else bound
