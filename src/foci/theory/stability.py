"""Whether anyone's centres are p-stable."""

from dataclasses import replace
from typing import Any

import numpy as np

from foci._support.budget import Budget
from foci._support.checks import check_count
from foci.methods.swap.bottleneck import lowering_swap
from foci.methods.swap.multiswap import improving_swap, is_hopeless
from foci.problem.arguments import is_indices, rows_of, selection
from foci.problem.posing import pose
from foci.problem.problem import Count


def is_stable(data: Any, centers: Any, candidates: Any, p: int, objective: str = "kmeans") -> bool:
    """Whether no swap of at most p of `centers` for `candidates` lowers the cost by more than a part in 10¹².

    Points move to their nearest centre after a swap, and nothing is recentred.

    Args:
        data: An array, or any space.
        centers: Indices, a mask or rows. They need not be candidates.
        candidates: "points", indices, a mask or rows.
        p: The most centres that one swap replaces.
        objective: "kmeans", "kmedian" or "kcenter".

    Returns:
        True if the centres are p-stable.

    Example:
        >>> rows = np.array([0, 1, 2, 10, 11, 12])
        >>> foci.theory.is_stable(rows, [1, 4], "points", 1), foci.theory.is_stable(rows, [0, 4], "points", 1)
        (True, False)
    """
    p = check_count("p", p)
    if candidates is None or (isinstance(candidates, str) and candidates != "points"):
        raise ValueError(f'Swaps need finite `candidates`: "points", indices, a mask or rows, not {candidates!r}.')
    posed = pose(data, Count.UNSTATED, objective, candidates=candidates)
    problem = posed.problem
    chosen = selection(centers, posed.indexed, "centers")
    if chosen is None:
        raise ValueError("`centers` is empty.")
    if not is_indices(chosen):
        space = posed.data.with_more_sites(rows_of(chosen, posed.data, "centers"))
        problem = replace(problem, space=space)
        chosen = np.arange(posed.data.n_sites, space.n_sites)
    problem = replace(problem, k=len(chosen), candidates=np.union1d(problem.sites, chosen))
    if is_hopeless(problem, p):
        raise ValueError(f"There are too many swaps of {p} centres to rule out. Lower p, or give fewer candidates.")
    find_swap = improving_swap if problem.objective.is_sum else lowering_swap
    return find_swap(problem, chosen, p, Budget()) is None
