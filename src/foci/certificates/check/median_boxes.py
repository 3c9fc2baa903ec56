"""The checker for k-median under a norm in up to three dimensions, wherever centres may lie.

The bound is Σλ − k·max ρ(c) over all of space. Moving a centre into the points' bounding box shortens every distance,
so the checker halves that box until the bound on ρ in each piece is close to a value that ρ is known to take.
"""

from collections import deque
from collections.abc import Iterator

import numpy as np

from foci._support.arrays import Floats
from foci.certificates.check.bounds import lagrangian
from foci.kernels.bounds.median_boxes import CHEBYSHEV, EUCLIDEAN, MANHATTAN, bound_box
from foci.problem.problem import Problem, cost_at_fixed

NORMS = {"manhattan": MANHATTAN, "euclidean": EUCLIDEAN, "chebyshev": CHEBYSHEV}
FINEST_TOLERANCE = 1e-6  # so that no witness can make the halving endless


def box_bound(problem: Problem, multipliers: Floats, guess: float, tolerance: float) -> float:
    """`guess` at max ρ and the relative `tolerance` only say when to stop halving; any values give a true bound."""
    multipliers = np.minimum(multipliers, cost_at_fixed(problem))
    most, _ = deque(branch(problem, multipliers, guess, tolerance), maxlen=1)[0]
    return lagrangian(multipliers, np.full(problem.k - len(problem.fixed), most))


def branch(
    problem: Problem, multipliers: Floats, guess: float, tolerance: float
) -> Iterator[tuple[float, Floats | None]]:
    """After each box: the highest bound on ρ in the boxes settled so far, and its middle if ρ there is above `guess`.

    The last bound holds everywhere.
    """
    points = problem.space.coordinates(problem.sites)
    rows = np.zeros((len(points), 5))  # x, y, z, weight, multiplier
    rows[:, : points.shape[1]] = points
    rows[:, 3] = problem.weights
    rows[:, 4] = multipliers
    waiting = [(rows, rows[:, :3].min(axis=0), rows[:, :3].max(axis=0))]
    norm, corners = NORMS[problem.space.metric], np.empty(8)
    most, reached = 0.0, guess
    while waiting:
        rows, low, high = waiting.pop()
        middle = low / 2 + high / 2
        kept = np.empty_like(rows)
        count, at_middle, bound = bound_box(norm, rows, np.array([low, middle, high]), kept, corners)
        reached = max(reached, at_middle)
        axis = (high - low).argmax()
        if bound > reached * (1 + max(tolerance, FINEST_TOLERANCE)) and low[axis] < middle[axis] < high[axis]:
            new_low, new_high = low.copy(), high.copy()
            new_low[axis] = new_high[axis] = middle[axis]
            kept = kept[:count].copy() if count < len(rows) else rows
            waiting += [(kept, low, new_high), (kept, new_low, high)]
        else:
            most = max(most, bound)
        yield most, middle[: points.shape[1]] if at_middle > guess else None
