"""Whether anyone's centres are p-stable."""

from dataclasses import replace
from typing import Any

import numpy as np

from foci._support.budget import Budget
from foci._support.checks import check_count


def is_stable(data: Any, centers: Any, candidates: Any, p: int, objective: str = "kmeans") -> bool:
    """Whether no swap of at most p of `centers` for `candidates` lowers the cost by more than a part in 10¹².

    Points move to their nearest centre after a swap, and nothing is recentred. `data` is an array or any space.
    `candidates` is "points", indices, a mask or rows. `centers` is indices, a mask or rows, and need not be candidates.
    """
    # The methods import the table of guarantees from this package, so they cannot be imported before it.
    from foci.methods.swap.bottleneck import lowering_swap
    from foci.methods.swap.multiswap import improving_swap, is_hopeless
    from foci.problem.posing import is_indices, pose, rows_of, selection

    p = check_count("p", p)
    if candidates is None or (isinstance(candidates, str) and candidates != "points"):
        raise ValueError(f'Swaps need finite `candidates`: "points", indices, a mask or rows, not {candidates!r}.')
    posed = pose(data, 1, objective, candidates=candidates)
    problem, chosen = posed.problem, selection(centers, posed.indexed, "centers")
    if chosen is None:
        raise ValueError("`centers` is empty.")
    if not is_indices(chosen):
        space = posed.data.with_more_sites(rows_of(chosen, posed.data, "centers"))
        problem, chosen = replace(problem, space=space), np.arange(posed.data.n_sites, space.n_sites)
    problem = replace(problem, k=len(chosen), candidates=np.union1d(problem.sites, chosen))
    if is_hopeless(problem, p):
        raise ValueError(f"There are too many swaps of {p} centres to rule out. Lower p, or give fewer candidates.")
    find_swap = improving_swap if problem.objective.is_sum else lowering_swap
    return find_swap(problem, chosen, p, Budget()) is None
