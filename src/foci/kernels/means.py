"""The bookkeeping of Lloyd's iteration with free centres: which points to look at again, and the clusters' sums."""

from typing import Any

import numpy as np
from numba.extending import overload

from foci.arrays import Array, Floats, Ints, Labels
from foci.kernels.compile import BARE, kernel
from foci.kernels.simd import lowest_bit
from foci.kernels.tiles import ListedBits, PackedBits, SparseRows, SquaredRows


@kernel
def spend_leeway(labels: Labels, leeway: Floats, loss: Floats, begin: int, end: int, active: Array) -> int:
    """Take each cluster's `loss` from its points' leeway, and list the points that have none left."""
    count = 0
    for position in range(begin, end):
        i = np.uint32(position)
        left = leeway[i] - loss[np.uint32(labels[i])]
        leeway[i], active[np.uint32(count)] = left, i
        count += not left > 0
    return count


def _add_row(points: Any, row: int, weight: float, reference: Floats, total: Floats) -> None:
    """Add a weighted row. Dense rows are taken relative to `reference`, so that a large offset loses no digits."""
    raise NotImplementedError("only compiled code calls this")


def _add_dense(points: Any, row: int, weight: float, reference: Floats, total: Floats) -> None:
    for column in range(len(total)):
        total[column] += weight * (points.values[row, column] - reference[column])


def _add_sparse(points: Any, row: int, weight: float, reference: Floats, total: Floats) -> None:
    for e in range(points.starts[row], points.starts[row + 1]):
        total[points.columns[e]] += weight * points.values[e]


def _add_listed_bits(points: Any, row: int, weight: float, reference: Floats, total: Floats) -> None:
    for e in range(points.starts[row], points.starts[row + 1]):
        total[points.columns[e]] += weight


def _add_packed_bits(points: Any, row: int, weight: float, reference: Floats, total: Floats) -> None:
    for w in range(points.words.shape[1]):
        word = points.words[row, w]
        while word:
            total[w * 64 + lowest_bit(word)] += weight
            word &= word - 1


@overload(_add_row, jit_options={**BARE, "forceinline": True})
def _choose_add_row(points: Any, row: int, weight: float, reference: Floats, total: Floats) -> Any:
    return {
        SquaredRows: _add_dense,
        SparseRows: _add_sparse,
        ListedBits: _add_listed_bits,
        PackedBits: _add_packed_bits,
    }[points.instance_class]


@kernel
def transfer(
    points: Any,
    rows: Array,
    weights: Floats,
    moved: Ints,
    sources: Labels,
    targets: Labels,
    first: int,
    stop: int,
    references: Floats,
    sums: Floats,
    masses: Floats,
    sizes: Ints,
) -> None:
    """Take the `moved` points out of their source cluster (-1 for none) and into their target.

    Only clusters first … stop − 1 are touched, so threads share nothing and every sum is added up in one order.
    """
    for m in range(len(moved)):
        i = np.uint32(moved[m])
        for cluster, sign in ((sources[i], -1), (targets[i], 1)):
            if first <= cluster < stop:
                _add_row(points, rows[i], sign * weights[i], references[cluster], sums[cluster])
                masses[cluster] += sign * weights[i]
                sizes[cluster] += sign
