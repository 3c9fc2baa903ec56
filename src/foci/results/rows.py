"""How a result holds each row's label and distance: in memory, or for data in blocks as a way to get them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, NoReturn

import numpy as np

from foci._support.arrays import Array, Floats, Ints, Labels, read_only
from foci.spaces.inputs.large import not_in_blocks
from foci.spaces.objectives import Objective


class ClusterTotals(NamedTuple):
    """For each cluster."""

    weights: Floats
    distances: Floats
    """The weighted sum."""
    costs: Floats
    radii: Floats

    @property
    def mean_distance(self) -> float:
        return float(self.distances.sum() / self.weights.sum())

    @property
    def largest_distance(self) -> float:
        return float(self.radii.max())


@dataclass(frozen=True, eq=False)
class HeldRows:
    labels: Labels
    distances: Floats
    given_weights: Floats | None
    objective: Objective
    k: int

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def is_weighted(self) -> bool:
        return self.given_weights is not None

    @property
    def weights(self) -> Floats:
        return np.ones(len(self)) if self.given_weights is None else self.given_weights

    def parts(self) -> Iterator[Sequence[Array]]:
        """The labels and distances of one run of rows after another."""
        yield self.labels, self.distances

    @cached_property
    def sizes(self) -> Ints:
        return read_only(self._by_cluster(None))

    @cached_property
    def totals(self) -> ClusterTotals:
        weights = self.weights
        distances = np.where(weights > 0, self.distances, 0)  # a row of weight 0 may reach no centre
        cluster_weights = self._by_cluster(weights)
        radii = np.zeros(self.k)
        np.maximum.at(radii, self.labels, distances)
        costs = radii
        if self.objective.is_sum:
            costs = self._by_cluster(self.objective.costs(distances, weights))
            if self.objective.is_pairwise:  # a row's distance is a mean over its cluster, and a pair has two rows
                costs = cluster_weights * costs / 2
        return ClusterTotals(cluster_weights, self._by_cluster(weights * distances), costs, radii)

    def _by_cluster(self, values: Floats | None) -> Array:
        return np.bincount(self.labels + 1, values, self.k + 1)[1:]


@dataclass(frozen=True, eq=False)
class BlockRows:
    """Only the totals are in memory. The labels and distances come from a pass over the data, or from a saved file."""

    sizes: Ints
    totals: ClusterTotals
    is_weighted: bool
    whole: Callable[[], Sequence[Any]]
    """Gives the labels and the distances. For Dask data they are Dask arrays."""
    parts: Callable[[], Iterator[Sequence[Array]]]
    """Gives them for one run of rows after another."""

    def __len__(self) -> int:
        return int(self.sizes.sum())

    @cached_property
    def _labels_and_distances(self) -> Sequence[Any]:
        return self.whole()

    @property
    def labels(self) -> Any:
        return self._labels_and_distances[0]

    @property
    def distances(self) -> Any:
        return self._labels_and_distances[1]

    @property
    def weights(self) -> NoReturn:
        raise not_in_blocks("A profile or a plot of the points")
