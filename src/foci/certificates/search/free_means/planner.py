"""Which bounds to seek, given the size and shape of the data and the time there is."""

from collections.abc import Iterator

import numpy as np

from foci._support.arrays import Floats
from foci._support.budget import Budget
from foci._support.threads import thread_count
from foci.certificates.check.blas import one_blas_thread
from foci.certificates.check.free_means import Witness, above_underflow
from foci.certificates.check.rows import Rows
from foci.certificates.search.free_means.boxes import box_proofs
from foci.certificates.search.free_means.clock import Clock, Proof
from foci.certificates.search.free_means.parts import part_proofs, plain_proof
from foci.certificates.search.free_means.task import Task

_LOW_DIMENSION = 3
_SECONDS_PER_ROW_IN_PARTS = 2.5e-5


def search(
    points: Rows, weights: Floats, k: int, centers: Floats, n_fixed: int, budget: Budget
) -> Iterator[tuple[float, Witness]]:
    """Yield ever better lower bounds, from 0 up, each with a witness for which `check` returns no less.

    `centers` is anyone's clustering, and its first `n_fixed` rows are fixed. The search ends when it has converged, or
    in time for the last witness to be checked once within the budget.
    """
    clock = Clock(budget)
    yield clock.best.bound, clock.best.witness
    if len(points) <= k - n_fixed or not points.dimension:
        return
    proofs = _proofs(Task(points, weights, centers, k, n_fixed), clock)
    while True:
        with one_blas_thread():  # as in the checker, and not while the caller runs
            proof = next(proofs, None)
        if proof is None:
            return
        bound = above_underflow(proof.bound * (1 - 1e-12), weights)
        if bound > clock.best.bound:
            clock.best = proof._replace(bound=bound)
            yield bound, proof.witness


def _proofs(task: Task, clock: Clock) -> Iterator[Proof]:
    if clock.spare() <= 0:
        return
    if task.k == 1 or not task.n_free:
        yield from plain_proof(task, clock)
    elif task.points.dimension <= _LOW_DIMENSION:
        yield from box_proofs(task, task.points.dimension, clock)
    else:
        n_axes, kept = _projection(task) if task.has_frame else (0, 0.0)
        parts_fall_short = len(task.points) * _SECONDS_PER_ROW_IN_PARTS > clock.spare() * thread_count()
        use_boxes = kept > (0.4 if parts_fall_short else 0.9)
        clock.start_stage(0.3 if use_boxes else 1)
        yield from plain_proof(task, clock)
        yield from part_proofs(task, clock)
        clock.start_stage(1)
        if use_boxes and clock.spare() > 0:
            yield from box_proofs(task, n_axes, clock)


def _projection(task: Task) -> tuple[int, float]:
    """How many principal axes the boxes should use, and about what share of the clustering's cost lies along them."""
    (sample, weights), (origin, axes) = task.sample, task.frame
    offsets, centers = sample - origin, task.centers - origin
    labels = (np.einsum("ij,ij->i", centers, centers) - 2 * offsets @ centers.T).argmin(axis=1)
    residuals = offsets - centers[labels]
    cost = weights @ np.einsum("ij,ij->i", residuals, residuals)
    most = 5 if len(task.points) <= 3000 else 4 if len(task.points) <= 20_000 else _LOW_DIMENSION
    kept = np.cumsum(weights @ (residuals @ axes[:, :most]) ** 2) / (cost or 1.0)
    n_axes = int(np.argmax(kept >= kept[-1] - 0.002)) + 1
    return n_axes, float(kept[n_axes - 1])
