"""Which bounds to seek for k-means with free centres, given the size and shape of the data and the time there is."""

from collections.abc import Iterator

import numpy as np

from foci._support.arrays import Floats
from foci._support.threads import thread_count
from foci.certificates.check.blas import one_blas_thread
from foci.certificates.check.free_means import above_underflow
from foci.certificates.check.rows import RowReader
from foci.certificates.search.free_means.boxes import box_proofs
from foci.certificates.search.free_means.parts import part_proofs, plain_proofs
from foci.certificates.search.free_means.task import Task
from foci.certificates.search.proofs import Clock, Proof
from foci.certificates.search.tuning import TUNING

_ORDER_OF_SUMS = 1e-12  # the checker may add up in another order, and must not return less


def free_mean_proofs(
    points: RowReader, weights: Floats, centers: Floats, k: int, n_fixed: int, clock: Clock
) -> Iterator[Proof]:
    """Lower bounds, each with a witness for which the checker returns no less.

    `centers` is anyone's clustering, and its first `n_fixed` rows are fixed. The search ends when it has converged, or
    in time for the clock's best witness to be checked once.
    """
    if len(points) <= k - n_fixed or not points.dimension:
        return
    proofs = _proofs(Task(points, weights, centers, k, n_fixed), clock)
    while True:
        with one_blas_thread():  # as in the checker, and not while the caller runs
            proof = next(proofs, None)
        if proof is None:
            return
        yield proof._replace(bound=above_underflow(proof.bound * (1 - _ORDER_OF_SUMS), weights))


def _proofs(task: Task, clock: Clock) -> Iterator[Proof]:
    if clock.spare() <= 0:
        return
    if task.has_plain_optimum:
        yield from plain_proofs(task, clock)
    elif task.points.dimension <= TUNING.box_columns:
        yield from box_proofs(task, task.points.dimension, clock)
    else:
        n_axes, share = _projection(task) if task.has_frame else (0, 0.0)
        parts_miss_rows = len(task.points) * TUNING.part_seconds_per_row > clock.spare() * thread_count()
        low_share, high_share = TUNING.box_shares
        wants_boxes = share > (low_share if parts_miss_rows else high_share)
        clock.start_stage(TUNING.parts_before_boxes if wants_boxes else 1)
        yield from plain_proofs(task, clock)
        yield from part_proofs(task, clock)
        clock.start_stage(1)
        if wants_boxes and clock.spare() > 0:
            yield from box_proofs(task, n_axes, clock)


def _projection(task: Task) -> tuple[int, float]:
    """How many principal axes the boxes should use, and about what share of the clustering's cost lies along them."""
    sample, weights = task.sample
    origin, axes = task.frame
    offsets, centers = sample - origin, task.centers - origin
    labels = (np.einsum("ij,ij->i", centers, centers) - 2 * offsets @ centers.T).argmin(axis=1)
    residuals = offsets - centers[labels]
    cost = weights @ np.einsum("ij,ij->i", residuals, residuals)
    most = next((count for rows, count in TUNING.box_axes if len(task.points) <= rows), TUNING.box_columns)
    shares = np.cumsum(weights @ (residuals @ axes[:, :most]) ** 2) / (cost or 1.0)
    n_axes = int(np.argmax(shares >= shares[-1] - TUNING.negligible_axis)) + 1
    return n_axes, float(shares[n_axes - 1])
