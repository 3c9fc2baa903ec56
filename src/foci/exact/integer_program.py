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


class Outcome(NamedTuple):
    sites: Ints | None
    """The best found, as rows of the table."""
    bound: float
    """No choice that the model allows costs less."""


def choose_sites(costs: Floats, is_kept: Array, ceilings: Floats, k: int, unit: float, budget: Budget) -> Outcome:
    """At most k rows of `costs` (sites × points) that serve every point by a kept pair, or at its ceiling, if finite.

    `unit` is 1 if all costs are whole, and else about the cost of an answer.
    """
    from scipy.sparse import coo_array, vstack

    sites, points = np.nonzero(is_kept & (costs < ceilings))
    has_ceiling, m = np.flatnonzero(ceilings < np.inf), len(costs)
    points, paid = np.r_[points, has_ceiling], np.r_[costs[sites, points], ceilings[has_ceiling]]
    if len(np.unique(points)) < len(ceilings):
        return Outcome(None, math.inf)
    order = np.lexsort((paid, points))
    points, paid, sites = points[order], paid[order], np.r_[sites, np.full(len(has_ceiling), -1)][order]
    is_new = np.r_[True, (np.diff(points) > 0) | (np.diff(paid) > 0)]
    level_of_pair, levels, is_first = np.cumsum(is_new) - 1, paid[is_new], np.r_[True, np.diff(points[is_new]) > 0]
    # Row l: (pays more than level l) + (sites open at level l) ≥ (pays more than level l − 1), which is 1 at first.
    inner, is_pair = np.flatnonzero(~is_first), sites >= 0
    rows, columns = np.r_[level_of_pair[is_pair], inner - 1, inner], m + np.arange(len(inner))
    entries = np.r_[np.ones(len(rows) - len(inner)), -np.ones(len(inner))]
    matrix = coo_array((entries, (rows, np.r_[sites[is_pair], columns, columns])), (len(levels), m + len(inner)))
    least = is_first.astype(np.float64)
    least[level_of_pair[~is_pair]] = -np.inf
    is_site, scale = np.arange(m + len(inner)) < m, 1 if unit == 1 else _SCALE / unit
    # Where nothing has a cost it is a cover, and the fewest sites are a better guide than none.
    steps = np.r_[np.zeros(m), scale * (levels[inner] - levels[inner - 1])] if len(inner) else np.ones(m)
    found = _solved(
        c=steps,
        integrality=is_site,
        bounds=(0, 1),
        constraints=(vstack([matrix, coo_array(-1.0 * is_site[None])]), np.r_[least, -k], np.inf),
        options={"mip_rel_gap": 0, "time_limit": max(budget.remaining, 0)},
    )
    if found.status == 2:  # infeasible
        return Outcome(None, math.inf)
    if found.status == 1:
        budget.cut_short = True
    extra = found.mip_dual_bound / scale if len(inner) and found.status < 2 and found.mip_dual_bound else 0
    return Outcome(None if found.x is None else np.flatnonzero(found.x[:m] > 0.5), levels[is_first].sum() + extra)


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
        wait([outcome], timeout=0.2)
    return outcome.result()
