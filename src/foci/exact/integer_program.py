"""Choosing sites as an integer program, which HiGHS solves through SciPy.

A point has a variable for each distinct cost at which a site would serve it: whether it pays more than that (Elloumi,
2010). The relaxation is as tight as the textbook model's, which has a variable and a row for every pair.
"""

import math
import threading
from concurrent.futures import Future, wait
from typing import Any, NamedTuple

import numpy as np

from foci._support.arrays import Array, Floats, Ints
from foci._support.budget import Budget

_SCALE = 1e6  # the cost that HiGHS sees; its tolerances are absolute, and about 1e-6
_SOLVED, _TIME_IS_UP, _INFEASIBLE = range(3)  # the statuses of `milp`
_WAKE_SECONDS = 0.2


class ChosenSites(NamedTuple):
    sites: Ints | None
    """The best found, as rows of the table."""
    bound: float
    """No choice that the model allows costs less."""


def choose_sites(costs: Floats, is_kept: Array, ceilings: Floats, k: int, unit: float, budget: Budget) -> ChosenSites:
    """At most k rows of `costs` (sites × points) that serve every point by a kept pair, or at its ceiling, if finite.

    `unit` is 1 if all costs are whole, and else about the cost of an answer.
    """
    from scipy.sparse import coo_array, vstack

    # A ceiling is a pair with the site −1. Pairs are sorted by point, and then by cost.
    sites, points = np.nonzero(is_kept & (costs < ceilings))
    has_ceiling = np.flatnonzero(ceilings < np.inf)
    paid = np.r_[costs[sites, points], ceilings[has_ceiling]]
    sites = np.r_[sites, np.full(len(has_ceiling), -1)]
    points = np.r_[points, has_ceiling]
    if len(np.unique(points)) < len(ceilings):
        return ChosenSites(None, math.inf)
    order = np.lexsort((paid, points))
    sites, points, paid = sites[order], points[order], paid[order]

    # A level is a distinct cost of one point. All but each point's first are inner.
    is_new = np.r_[True, (np.diff(points) > 0) | (np.diff(paid) > 0)]
    level_of_pair = np.cumsum(is_new) - 1
    levels = paid[is_new]
    is_first = np.r_[True, np.diff(points[is_new]) > 0]
    inner = np.flatnonzero(~is_first)

    # Row l: (pays more than level l) + (sites open at level l) ≥ (pays more than level l − 1), which is 1 at first.
    n_sites, n_variables = len(costs), len(costs) + len(inner)
    has_site = sites >= 0
    rows = np.r_[level_of_pair[has_site], inner - 1, inner]
    inner_columns = np.arange(n_sites, n_variables)
    columns = np.r_[sites[has_site], inner_columns, inner_columns]
    entries = np.r_[np.ones(len(rows) - len(inner)), -np.ones(len(inner))]
    matrix = coo_array((entries, (rows, columns)), (len(levels), n_variables))
    least = is_first.astype(np.float64)
    least[level_of_pair[~has_site]] = -np.inf

    is_site = np.arange(n_variables) < n_sites
    scale = 1 if unit == 1 else _SCALE / unit
    # Where nothing has a cost it is a cover, and the fewest sites are a better guide than none.
    steps = np.r_[np.zeros(n_sites), scale * (levels[inner] - levels[inner - 1])] if len(inner) else np.ones(n_sites)
    found = _solved(
        c=steps,
        integrality=is_site,
        bounds=(0, 1),
        constraints=(vstack([matrix, coo_array(-1.0 * is_site[None])]), np.r_[least, -k], np.inf),
        options={"mip_rel_gap": 0, "time_limit": max(budget.remaining, 0)},
    )
    if found.status == _INFEASIBLE:
        return ChosenSites(None, math.inf)
    if found.status == _TIME_IS_UP:
        budget.cut_short = True
    bound = levels[is_first].sum()
    if len(inner) and found.status in (_SOLVED, _TIME_IS_UP) and found.mip_dual_bound:
        bound += found.mip_dual_bound / scale
    return ChosenSites(None if found.x is None else np.flatnonzero(found.x[:n_sites] > 0.5), bound)


def _solved(**model: Any) -> Any:
    """HiGHS cannot be interrupted, so it gets a thread of its own, and Ctrl-C still reaches the caller."""
    from scipy.optimize import milp

    outcome: Future[Any] = Future()

    def solve() -> None:
        try:
            outcome.set_result(milp(**model))
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=solve, name="foci-highs", daemon=True).start()
    while not outcome.done():
        wait([outcome], timeout=_WAKE_SECONDS)
    return outcome.result()
