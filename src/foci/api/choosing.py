"""Whether the data show a number of clusters: silhouettes (Rousseeuw, 1987), valleys between clusters, and elbows.

A cost curve alone always has a bend somewhere, and a silhouette a highest value, even on noise. So a k is suggested
only if points are scarce along every cluster's border, and then by the sharpest elbow or else the highest silhouette.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from foci._support.arrays import Array, Floats, Labels, members_of
from foci.methods.sampling import draw
from foci.spaces.base import Space
from foci.spaces.listed import ListedSpace

SHARP_ELBOW = 2.5  # times faster before k than after
HIGH_SILHOUETTE = 0.5
_STANDARD_ERRORS = 3.5  # by which the borders must be short of points
_LEAST_CLUSTER = 8  # sampled points; among fewer any noise has gaps, and an outlier is no second cluster

_LEAST_SAMPLE = 1000  # points
_LEAST_EXPENSIVE_SAMPLE = 300  # where each distance is a path or a call
_SAMPLE_PER_CLUSTER = 15
_MOST_GROWTH = 3  # times the least sample
_UNREACHABLE = 1e9  # in place of inf, as a multiple of the largest finite distance


class Shape(NamedTuple):
    silhouette: float
    """NaN for a single cluster."""
    has_valleys: bool


class SilhouetteSample:
    """Some points and all the distances between them, on which every k is judged."""

    def __init__(self, space: Space, weights: Floats, largest_k: int) -> None:
        assert space.own_sites is not None
        least = _LEAST_EXPENSIVE_SAMPLE if isinstance(space, ListedSpace) else _LEAST_SAMPLE
        size = min(max(least, _SAMPLE_PER_CLUSTER * largest_k), _MOST_GROWTH * least)
        # A point is not its own neighbour. Its other copies are, but not its repeats in a sample.
        if np.count_nonzero(weights) <= size:
            self.rows = np.flatnonzero(weights)
            self.weights = weights[self.rows]
            self._own_weights = np.minimum(self.weights, 1)
        else:
            self.rows, counts = np.unique(draw(weights, size, np.random.default_rng(0)), return_counts=True)
            self.weights = self._own_weights = counts.astype(np.float64)
        distances = space.distances(space.own_sites[self.rows], self.rows)
        farthest = np.max(distances, where=distances < np.inf, initial=0)
        distances /= farthest or 1
        self._distances = np.minimum(distances, _UNREACHABLE, out=distances)

    def shape(self, labels: Labels) -> Shape:
        clusters, own = np.unique(labels[self.rows], return_inverse=True)
        if len(clusters) < 2:
            return Shape(math.nan, False)
        points = np.arange(len(own))
        members = np.zeros((len(own), len(clusters)))
        members[points, own] = self.weights
        totals = self._distances @ members
        masses = members.sum(axis=0)
        others = masses[own] - self._own_weights
        within = np.divide(totals[points, own], others, out=np.zeros(len(own)), where=others > 0)
        totals[points, own] = np.inf
        between = (totals / masses).min(axis=1)
        larger = np.maximum(within, between)
        widths = np.divide(between - within, larger, out=np.zeros(len(own)), where=(others > 0) & (larger > 0))
        return Shape(float(np.average(widths, weights=self.weights)), self._has_valleys(own, between**2 - within**2))

    def _has_valleys(self, own: Array, margins: Floats) -> bool:
        """Whether each cluster is at most half as dense at its border as at its middle, beyond chance.

        A margin, the difference of two squared distances, grows in step with a point's depth inside its cluster.
        """
        counts = self.weights * self.weights.sum() / np.square(self.weights).sum()  # Kish's effective sample
        sizes = np.sort(np.bincount(own, counts))
        if min(sizes.mean(), sizes[-2]) < _LEAST_CLUSTER:
            return False
        at_borders = seen = 0.0
        for members in members_of(own, len(sizes)):
            depths = margins[members]
            shares = counts[members]
            median = np.quantile(depths, 0.5, weights=shares, method="inverted_cdf")
            border = shares[depths <= median / 3].sum()
            middle = shares[np.abs(depths - median) < median / 3].sum()  # a band twice as wide
            if border > middle / 4:
                return False
            at_borders += border
            seen += border + middle
        # At an even density, each of the points seen would lie at a border with the probability 1/3.
        return bool(seen / 3 - at_borders >= _STANDARD_ERRORS * math.sqrt(2 * seen / 9))


def elbows(costs: Mapping[int, float]) -> dict[int, float]:
    """How many times faster the cost falls up to each k than from there to 2k, on logarithmic scales.

    Without clusters it falls as a power of k, and this is near 1.
    """
    ks = list(costs)
    sharpness = {}

    def slope(low: int, high: int) -> float:
        return math.log(costs[low] / costs[high]) / math.log(high / low) if costs[high] else math.inf

    for before, k, after in zip(ks, ks[1:], ks[2:], strict=False):
        if costs[before] > costs[k]:
            about_twice = max(after, *(other for other in ks if other <= 2 * k))
            later = slope(k, about_twice) if costs[k] else 0
            sharpness[k] = slope(before, k) / later if later else math.inf
    return sharpness


def suggestion(sharpness: Mapping[int, float], shapes: Mapping[int, Shape]) -> tuple[int | None, str]:
    apart = [k for k, shape in shapes.items() if shape.has_valleys]
    if sharp := [k for k in apart if sharpness.get(k, 0) >= SHARP_ELBOW]:
        k = max(sharp, key=sharpness.__getitem__)
        evidence = "the cost falls steeply up to there and slowly after"
    elif high := [k for k in apart if shapes[k].silhouette >= HIGH_SILHOUETTE]:
        k = max(high, key=lambda k: shapes[k].silhouette)
        evidence = f"of such k it has the highest silhouette, {shapes[k].silhouette:.2f}"
    else:
        return None, "No k that was tried gives clusters that stand clearly apart. Choose k by its cost and your use."
    beyond = " It is the largest k tried, so try larger ones." if k == max(shapes) else ""
    return k, f"At k = {k} few points lie between the clusters, and {evidence}.{beyond}"
