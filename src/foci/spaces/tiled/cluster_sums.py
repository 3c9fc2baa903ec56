"""The weighted sum of each cluster, kept up to date from the points that move."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from foci._support.arrays import Floats, Labels
from foci._support.buffers import recycled
from foci._support.threads import Outcome, even_slices, run_slices, run_tasks, thread_count
from foci.kernels.lloyd.means import Totals, finish_means, transfer
from foci.kernels.simd import LANES
from foci.spaces.tiled.tables import DenseTable

if TYPE_CHECKING:
    from foci.spaces.tiled.space import TiledSpace

_BLOCK_ROWS = 16384  # at least
_MOST_BLOCKS = 32
_BLOCK_WORK = 200  # nanoseconds of adding rows that a block needs, for each coordinate of its sums
_WORTH_THREADS = 200_000  # nanoseconds
_MOST_SHRINKING = 1024  # a cluster's peak mass over its present one


class ClusterSums:
    """Blocks of rows have sums of their own. The blocks depend on the data alone, and so does every rounding."""

    def __init__(self, space: TiledSpace, weights: Floats, references: Floats, labels: Labels) -> None:
        self._space, self._weights = space, weights
        k, width = references.shape
        self._references = np.empty((k, 0))
        if isinstance(space.table, DenseTable):  # a start far outside the data would swamp its digits
            self._references = np.ascontiguousarray(references.clip(-space.table.largest, space.table.largest))
        self._points = space.points_for(references)
        self._row_work = 4 + space.table.row_work
        n_blocks = min(len(space) // _BLOCK_ROWS, len(space) * self._row_work / (_BLOCK_WORK * k * width), _MOST_BLOCKS)
        self._blocks = even_slices(len(space), 1 << max(int(n_blocks).bit_length() - 1, 0), LANES)
        shape = len(self._blocks), k
        self._totals = Totals(np.zeros((*shape, width)), np.zeros(shape), np.zeros(shape, np.int64))
        self._counted = recycled(len(space), np.int32)
        self._counted.fill(-1)
        self._peak = np.zeros(k)
        self.n_moved = len(space)
        self._moves_ahead: list[int] = []
        self.follow(labels)
        self.is_fresh = True

    @property
    def stride(self) -> int | None:
        """The rows in a block, if there are blocks enough for `follow_rows` to keep every thread busy."""
        return self._blocks[0].stop if len(self._blocks) > 1 and len(self._blocks) >= thread_count() else None

    def follow_rows(self, labels: Labels, rows: slice) -> None:
        """Take in whole blocks ahead of `follow`, while they are in this thread's cache. All must be, or none."""
        size = self._blocks[0].stop
        moved = self._transfer(labels, slice(rows.start // size, -(-rows.stop // size)), slice(0, len(self._peak)))
        self._counted[rows] = labels[rows]
        self._moves_ahead.append(moved)

    def _transfer(self, labels: Labels, blocks: slice, clusters: slice) -> int:
        return transfer(
            self._points, self._space.rows, self._weights, self._counted, labels, self._blocks[0].stop,
            blocks.start, blocks.stop, clusters.start, clusters.stop, self._references, self._totals,
        )  # fmt: skip

    def follow(self, labels: Labels) -> bool:
        """Take the new labels in. False if a cluster has shrunk so far that what is left of its sum is rounding."""
        n_moved = sum(self._moves_ahead)
        if not self._moves_ahead:
            shares = thread_count() if self.n_moved * self._row_work + len(labels) / 4 > _WORTH_THREADS else 1
            block_shares = even_slices(len(self._blocks), shares)
            cluster_shares = even_slices(len(self._peak), max(1, shares // len(block_shares)))
            tasks = [(blocks, clusters) for blocks in block_shares for clusters in cluster_shares]
            n_moved += sum(run_tasks(lambda task: self._transfer(labels, *task), tasks)) // len(cluster_shares)
            np.copyto(self._counted, labels)
        self._moves_ahead = []
        self.n_moved = n_moved
        if n_moved:
            self.masses, self.sizes = self._totals.masses.sum(0), self._totals.sizes.sum(0)
            self.is_fresh = False
            np.maximum(self._peak, self.masses, out=self._peak)
        return bool((self.masses * _MOST_SHRINKING >= self._peak).all())

    def means(self, fallback: Floats, on_sphere: bool) -> Floats:
        """A cluster that has no points, or on the sphere no direction, gets its row of `fallback`."""
        means, fallback = np.empty(fallback.shape), np.ascontiguousarray(fallback)

        def finish(part: slice) -> None:
            sums, references = self._totals.sums, self._references
            finish_means(sums, self.masses, self.sizes, references, fallback, on_sphere, part.start, part.stop, means)

        run_slices(finish, len(means), fallback.shape[1] * len(self._blocks))
        return means


def relabel_in_slices(
    relabel: Callable[[slice], Outcome],
    labels: Labels,
    work_each: float,
    sums: ClusterSums | None,
    longest: int = 1 << 18,
) -> list[Outcome]:
    """Share the points among the threads, in whole vectors. Where they can, the sums follow each slice at once."""
    stride = sums.stride if sums else None

    def task(part: slice) -> Outcome:
        outcome = relabel(part)
        if sums and stride:
            sums.follow_rows(labels, part)
        return outcome

    return run_slices(task, len(labels), work_each, stride or LANES, longest)
