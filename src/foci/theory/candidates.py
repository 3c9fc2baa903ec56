"""Finite candidate sets that come close to every mean (Inaba, Katoh and Imai, 1994)."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement, islice
from typing import Any

import numpy as np

from foci._support.arrays import Array, Floats, read_only
from foci._support.checks import check_count
from foci.theory.angle import angle_bounds
from foci.theory.inputs import distinct_points, euclidean_space

_MOST_MEANS = 2 * 10**6
_MOST_TERMS = 10**8
_TERMS_AT_ONCE = 2**20
_WORK_ON_ANGLE = 5e7  # rough nanoseconds


@dataclass(frozen=True, eq=False)
class CentroidCandidates:
    """The distinct means of all multisets of `m` points of `data`. NumPy reads it as an array, one row a mean."""

    means: Floats
    data: Floats
    """The distinct points that it was built from."""
    m: int

    @property
    def eps(self) -> float:
        """Any weighted cluster of these points has a candidate that costs at most 1 + eps times its mean."""
        return 1 / self.m

    @cached_property
    def angle(self) -> float:
        """An upper bound on the hull angle of `data`."""
        return angle_bounds(self.data, _WORK_ON_ANGLE)[1]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.means.shape

    def __len__(self) -> int:
        return len(self.means)

    def __getitem__(self, index: Any) -> Any:
        return self.means[index]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.means, dtype=dtype, copy=copy)

    def __repr__(self) -> str:
        return f"<{len(self):,} candidates: the means of {self.m} of {len(self.data):,} points, eps = {self.eps:.3g}>"


def centroid_candidates(X: Any, m: int) -> CentroidCandidates:
    """The means of all multisets of m rows of X, without repeats, to pass as `candidates=`.

    k-means by `Swap(p)` over them is within `swap_factor(p, angle, 1 / m)` of the optimum with free centres, which is
    3 + 2/p + 1/m on binary data. There are up to C(n + m − 1, m) of them for n distinct rows, so this is for small
    inputs: more than two million means, or 10⁸ numbers to read or add, are refused.

    Args:
        X: An array, a frame, a sparse matrix, or Euclidean `Vectors` or `Bits`.
        m: How many rows each mean averages.

    Returns:
        The means, which NumPy reads as an array, with their `eps`.

    Example:
        >>> foci.theory.centroid_candidates([[0, 0], [2, 4]], 2).means.tolist()
        [[0.0, 0.0], [1.0, 2.0], [2.0, 4.0]]
    """
    m = check_count("m", m)
    space = euclidean_space(X)
    if len(space) * space.table.width > _MOST_TERMS:
        raise ValueError(f'X has more than {_MOST_TERMS:,} values, too many to copy. Use candidates="points".')
    points = read_only(distinct_points(space))
    if m == 1:
        return CentroidCandidates(points, points, m)
    count, width = points.shape
    if _multisets_exceed(count, m, min(_MOST_MEANS, _MOST_TERMS // (m * width))):
        raise ValueError(
            f"{count:,} distinct points of {width:,} columns have too many multisets of {m} to average: the limits are "
            f"{_MOST_MEANS:,} means and {_MOST_TERMS:,} numbers to add. Lower m; m = 1 gives the points themselves."
        )
    multisets = combinations_with_replacement(range(count), m)
    means = []
    while batch := list(islice(multisets, math.ceil(_TERMS_AT_ONCE / (m * width)))):
        # Sorted terms round alike, so equal means come out equal; clipping keeps a mean of copies on its point.
        terms = np.sort(points[np.array(batch)], axis=1)
        means.append(np.clip(terms.mean(axis=1), terms[:, 0], terms[:, -1]))
    return CentroidCandidates(read_only(np.unique(np.concatenate(means), axis=0)), points, m)


def _multisets_exceed(count: int, size: int, limit: int) -> bool:
    # C(a + b, b) at least doubles with each step of b up to a, so 64 steps pass any limit.
    return math.comb(count + size - 1, min(size, count - 1, 64)) > limit
