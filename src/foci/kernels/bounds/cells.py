"""Cutting runs of weighted points in two, as in a k-d tree."""

from foci._support.arrays import Floats, Ints
from foci.kernels.compile import kernel


@kernel
def measure_cells(
    points: Floats, weights: Floats, starts: Ints, stops: Ints, totals: Floats, means: Floats, scatters: Floats
) -> None:
    """Fill in each run's weight, mean, and scatter along each axis. Copies of one point scatter by exactly 0."""
    for cell in range(len(starts)):
        run, run_weights = points[starts[cell] : stops[cell]], weights[starts[cell] : stops[cell]]
        total = 0.0
        for row in range(len(run)):
            total += run_weights[row]
        totals[cell] = total
        for axis in range(points.shape[1]):
            moment = scatter = 0.0
            for row in range(len(run)):
                moment += run_weights[row] * (run[row, axis] - run[0, axis])
            mean = run[0, axis] + moment / total
            for row in range(len(run)):
                offset = run[row, axis] - mean
                scatter += run_weights[row] * offset * offset
            means[cell, axis], scatters[cell, axis] = mean, scatter


@kernel
def cut_cells(
    points: Floats, weights: Floats, order: Ints, starts: Ints, stops: Ints, axes: Ints, cuts: Floats, middles: Ints
) -> None:
    """Move each run's points below its cut to the front, and note where the rest start. Neither side is left empty."""
    for cell in range(len(starts)):
        middle = starts[cell]
        for row in range(starts[cell], stops[cell]):
            is_below = points[row, axes[cell]] < cuts[cell]
            # Swapping regardless spares a branch that cannot be predicted.
            for axis in range(points.shape[1]):
                points[row, axis], points[middle, axis] = points[middle, axis], points[row, axis]
            weights[row], weights[middle] = weights[middle], weights[row]
            order[row], order[middle] = order[middle], order[row]
            middle += is_below
        middles[cell] = min(max(middle, starts[cell] + 1), stops[cell] - 1)
