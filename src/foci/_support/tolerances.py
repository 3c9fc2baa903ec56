"""The margins that proofs rest on. They are not for tuning: a smaller one can make a bound false.

All are relative unless they say otherwise. Two kinds stay beside the arithmetic whose roundings they count: margins
that grow with the input, which are multiples of `EPSILON`, and those inside kernels.
"""

import sys

EPSILON = sys.float_info.epsilon

# The checkers.
DISTANCE_ERROR = 1e-11
"""How far a distance computed in float64 may be from the same distance computed another way."""
TRIANGLE_ERROR = 1e-4
"""How far the rounded distances of a metric may break the triangle inequality."""
NEARLY_WHOLE = DISTANCE_ERROR / 10
"""How far costs may be from whole numbers for a bound to be rounded up. `DISTANCE_ERROR` then pays for the rest."""
RADIUS_ERROR = 4 * EPSILON
"""Of a radius found from a cost, by a division and a root. Widening it by this loses no pair."""
PAIRWISE_SUM_ERROR = 256 * EPSILON
"""Of a sum by NumPy. It adds by halves, so the error grows only with the logarithm of the count."""
LEAST_BOUND = 1e-250
"""For each unit of weight. Among smaller numbers rounding is not relative, so no margin covers it."""

# Certificates.
OPTIMAL_GAP = 1e-9
"""A bound this near the cost is called optimal. It is well above the checkers' margins."""
ROUNDING = 1e-10
"""How far two machines' values for one cost or bound may be apart."""
CONTRADICTION = 1e-6
"""A bound so far above a cost is no rounding: the data has changed, or its distance is not what was declared."""

# `Exact` and `PTAS`.
WHOLE_COST_ERROR = 1e-14
"""How far each cost may be from a whole number and count as one, as the square of a rounded root does."""
LARGEST_WHOLE_COST = 1e11
"""Absolute. Below it, those errors add up to far less than 1."""
WHOLE_GOAL_MARGIN, LEAST_WHOLE_GOAL_MARGIN = 1e-12, 1e-9
"""By how much a bound must pass a whole number to prove the next. The second is absolute."""
DUAL_SUM_ERROR = 1e-13
"""Of the sums of multipliers and of gains, which NumPy adds by halves."""
HIGHS_ERROR = 1e-3
"""Absolute, of HiGHS's bound on whole costs. Its own tolerances are about 1e-6."""
SAME_DISTANCE = 1e-12
"""Distances this close differ only by rounding."""
BALL_ERROR = 1e-13
"""Of the radius of a smallest enclosing ball."""
BOX_ERROR = 1e-14
"""Of a box's half widths. Widening them by this keeps its corners inside."""
GOAL_ERROR = 1e-13
"""Of the division that turns a cost and a factor into the bound to be proved."""

# The line, and swaps of several centres.
LINE_BOUND_ERROR = 1e-14
"""Of the line's Lagrangian bound, as a share of its terms."""
WIDEST_LINE_WEIGHTS = 1e13
"""The total weight over the least. Beyond it, rounding could hide a point."""
SWAP_BOUND_ERROR = 1e-9
"""Of the Lagrangian bound that rules out a swap, as a share of Σλ."""
