"""The optimum over finite candidates, for any distances: prices rule out most sites and pairs, and HiGHS does the rest.

At prices λ, any k sites cost at least Σλ − their gains. So a site whose gain falls too far short of the k-th largest is
in no better answer, and neither is a pair that costs too much more than its price (Beasley, 1993). While k is small,
opening or closing one site and pricing again is quicker than HiGHS. k-center asks the same question of each radius in
turn: a pair costs 0 within it and 1 beyond, and the answer to beat costs 1.
"""

from itertools import islice
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Floats, Ints
from foci.exact.integer_program import choose_sites
from foci.kernels.lists import Neighbors
from foci.lagrangian.ascent import ascend, best_step, largest
from foci.lagrangian.lists import near_pairs
from foci.lagrangian.multipliers import search_multipliers, starting_multipliers
from foci.methods.auto import Auto
from foci.methods.base import Run
from foci.methods.incumbent import Incumbent, goal_for
from foci.problem.problem import Problem, cost_at_fixed

_THEOREM = "prices, then branch and bound"
_MULTIPLIER_ROUNDS = 4
_FEW_CENTERS = 12
_MOST_NODES = 20_000
_NODE_STEPS, _NODE_STEP = 40, 0.05


def least_sum(best: Incumbent, run: Run) -> None:
    problem = best.problem
    costs = problem.objective.costs(problem.space.distances(problem.sites).T, problem.weights)
    choice = _Choice(costs, cost_at_fixed(problem), problem.k - len(problem.fixed), best.cost, run)
    multipliers = starting_multipliers(problem, best.assignment.centers, choice.ceilings)[0]
    for found in islice(
        search_multipliers(problem, problem.sites, best.assignment.centers, run.budget), _MULTIPLIER_ROUNDS
    ):
        multipliers = found.multipliers
    lower = choice.solve(multipliers)
    if choice.sites is not None:
        best.offer(np.concatenate([problem.fixed, problem.sites[choice.sites]]))
    best.prove(lower, _THEOREM)


def least_radius(best: Incumbent, run: Run) -> None:
    """Prices alone often show that the next smaller radius is too small. If not, search harder before branching."""
    covers, is_thorough = _Covers(best.problem, run), False
    while best.cost:
        found, is_decided = covers.attempt(covers.next_below(best.cost), best.problem.k, is_thorough)
        if found is not None:
            best.offer(found)
        elif is_decided or is_thorough or run.budget.expired():
            best.prove(best.cost * is_decided, _THEOREM)
            return
        else:
            best.keep(Auto().solve(best.problem, best.assignment.centers, run).assignment)
            is_thorough = True


def smallest_cover(problem: Problem, centers: Ints, run: Run) -> tuple[Ints, bool]:
    """No more centres than these that cover the problem's radius, and whether they are proved the fewest."""
    assert problem.radius is not None
    covers = _Covers(problem, run)
    while len(centers) > max(len(problem.fixed), 1):
        found, is_decided = covers.attempt(problem.radius, len(centers) - 1, True)
        if found is None:
            return centers, is_decided
        centers = found
    return centers, True


class _Covers:
    def __init__(self, problem: Problem, run: Run) -> None:
        self.problem, self.run = problem, run
        self.distances, self.to_fixed = problem.space.distances(problem.sites).T, cost_at_fixed(problem)

    def next_below(self, radius: float) -> float:
        """The largest distance below this one, rounding aside; −1 if there is none."""
        radius *= 1 - 1e-12
        return max(float(table.max(where=table < radius, initial=-1)) for table in (self.distances, self.to_fixed))

    def attempt(self, radius: float, k: int, is_thorough: bool) -> tuple[Ints | None, bool]:
        """At most k centres within the radius of every point, or None; and whether that is sure."""
        problem, is_open = self.problem, self.to_fixed > radius
        if not is_open.any():
            return problem.fixed, True
        is_beyond = self.distances[:, is_open] > radius
        if k == len(problem.fixed) or is_beyond.all(axis=0).any():
            return None, True
        choice = _Choice(
            is_beyond.astype(float), np.ones(is_open.sum()), k - len(problem.fixed), 1, self.run, is_cover=True
        )
        root = choice.priced(choice.root(1 / (~is_beyond).sum(axis=0) ** 2), 400, 0.3)
        root = root and choice.priced(root, 2000, 0.1) if is_thorough else root
        is_decided = not root or (is_thorough and choice.finish(root) >= 1)
        if choice.sites is None:
            return None, is_decided
        return np.concatenate([problem.fixed, problem.sites[choice.sites]]), True


class _Node(NamedTuple):
    """The answers that have the sites `opened`, and the rest among `sites`."""

    opened: Ints
    sites: Ints
    ceilings: Floats
    """What each point costs if no further site serves it."""
    multipliers: Floats
    bound: float = 0
    doubtful: int = 0
    """Which of `sites` the relaxation was most nearly half open at."""


class _Choice:
    """The search for k rows of `costs` (sites × points) that cost less than `cost`. It lowers that as it finds them."""

    def __init__(self, costs: Floats, ceilings: Floats, k: int, cost: float, run: Run, is_cover: bool = False) -> None:
        self.ceilings = np.minimum(ceilings, 2 * cost)  # one point at this cost spoils an answer
        self.costs, self.k, self.cost = np.minimum(costs, self.ceilings, order="C"), k, cost
        self.budget, self.is_cover = run.budget, is_cover
        self.is_whole = cost < 1e11 and all(
            np.allclose(some, np.rint(some), rtol=1e-14, atol=0) for some in (self.ceilings, self.costs[0], self.costs)
        )
        self.sites: Ints | None = None

    @property
    def goal(self) -> float:
        """A bound that leaves no better answer."""
        return round(self.cost) - 1 + 1e-12 * self.cost + 1e-9 if self.is_whole else goal_for(self.cost, 0)

    def root(self, multipliers: Floats) -> _Node:
        return _Node(np.empty(0, np.int64), np.arange(len(self.costs)), self.ceilings, multipliers)

    def solve(self, multipliers: Floats) -> float:
        """Search from these prices. Returns a lower bound on the optimum."""
        root = self._narrowed(self.root(np.minimum(multipliers, self.ceilings)))
        root = root and self.priced(root, 300, 0.02)
        return self.finish(root) if root else self.cost

    def finish(self, root: _Node) -> float:
        nodes, left = [root], _MOST_NODES if self.k <= _FEW_CENTERS else 0
        while nodes and left and not self.budget.expired():
            self.budget.report("branching", _MOST_NODES - left)
            left -= 1
            if (node := nodes.pop()).bound < self.goal:
                children = (self.priced(child, _NODE_STEPS, _NODE_STEP) for child in self._children(node))
                nodes += sorted(filter(None, children), key=lambda child: -child.bound)
        bound = min((node.bound for node in nodes), default=np.inf)
        if bound < self.goal and not self.budget.expired():
            bound = max(bound, self._by_highs(root))
        return self.cost if bound >= self.goal else bound

    def _children(self, node: _Node) -> tuple[_Node, _Node]:
        site, without = node.sites[node.doubtful], node._replace(sites=np.delete(node.sites, node.doubtful))
        return without._replace(
            opened=np.append(node.opened, site), ceilings=np.minimum(node.ceilings, self.costs[site])
        ), without

    def priced(self, node: _Node, steps: int, first_step: float) -> _Node | None:
        """The node at better prices and without the sites that they rule out; None if it holds no better answer."""
        k, costs = self.k - len(node.opened), self.costs[node.sites]
        if len(costs) <= k or k == 1:
            totals = np.minimum(costs, node.ceilings).sum(axis=1)
            self._offer(node, node.sites[np.argsort(totals)[:k]])
            return None
        multipliers = node.multipliers * (
            1e-3 / node.multipliers.max() if self.is_cover and node.multipliers.any() else 1
        )
        floor = multipliers.mean() / 20 or 1e-3  # prices move by factors, so none may be 0
        caps = node.ceilings if self.is_cover else np.minimum(node.ceilings, 1.25 * multipliers + 2 * floor)
        lists = Neighbors(*near_pairs(costs, np.nextafter(caps, -1)))
        ascent = ascend(
            lists, np.clip(multipliers, floor / 20, caps), caps, k, first_step, steps, self.budget.remaining
        )
        top = best_step(ascent, self.goal)
        self._offer(node, node.sites[top.opened])
        self._offer(node, node.sites[largest(top.usage, k)])
        return self._narrowed(node._replace(multipliers=top.multipliers), top.usage * k / top.usage.sum(), top.gains)

    def _narrowed(self, node: _Node, shares: Floats | None = None, gains: Floats | None = None) -> _Node | None:
        bounds = self._bounds_with(node, gains)
        is_left = bounds < self.goal
        if not is_left.any():
            return None
        doubtful = 0 if shares is None else int(np.abs(shares[is_left] - 0.6).argmin())
        return node._replace(sites=node.sites[is_left], bound=max(node.bound, bounds.min()), doubtful=doubtful)

    def _bounds_with(self, node: _Node, gains: Floats | None = None) -> Floats:
        """For each of the node's sites, a bound on the answers that have it."""
        gains = np.maximum(node.multipliers - self.costs[node.sites], 0).sum(axis=1) if gains is None else gains
        paid, top = node.multipliers.sum(), gains[largest(gains, self.k - len(node.opened))]
        return paid - top.sum() - 1e-13 * (paid + top.sum()) + np.maximum(top.min() - gains, 0)

    def _offer(self, node: _Node, sites: Ints) -> None:
        cost = np.minimum(self.costs[sites].min(axis=0, initial=np.inf), node.ceilings).sum()
        if cost < self.cost:
            self.cost, self.sites = float(cost), np.concatenate([node.opened, sites])

    def _by_highs(self, root: _Node) -> float:
        costs, bounds = self.costs[root.sites], self._bounds_with(root)
        is_kept = bounds[:, None] + np.maximum(costs - root.multipliers, 0) < self.goal
        ceilings = np.where(bounds.min() + self.ceilings - root.multipliers < self.goal, self.ceilings, np.inf)
        if self.is_cover:
            is_kept, ceilings = costs == 0, np.full(len(ceilings), np.inf)
        is_kept &= costs < self.ceilings
        sites, bound = choose_sites(costs, is_kept, ceilings, self.k, 1 if self.is_whole else self.cost, self.budget)
        if sites is not None:
            self._offer(root, root.sites[sites])
        return bound - 1e-3 * self.is_whole
