"""The seam between data and algorithms: the questions that every space answers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple

from foci.arrays import Array, Centers, Floats, Ints, Labels


class Neighbors(NamedTuple):
    """For the j-th site asked about, its points are points[starts[j]:starts[j + 1]], in no promised order."""

    starts: Ints
    points: Labels
    distances: Floats


class TooManyNeighbors(Exception):
    """The lists would pass their limit: ask for fewer sites or smaller radii."""


class Space(ABC):
    """Points, numbered sites where a centre could lie, and the distance from each point to each site."""

    metric: str
    """euclidean, manhattan, chebyshev, cosine, haversine, hamming, tanimoto, precomputed, path or function."""
    is_metric: bool
    """Whether the distance is known to be symmetric and to obey the triangle inequality, sites included."""
    n_sites: int
    own_sites: Ints | None
    """The site that lies on each point; None where sites are separate from points."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def distances(self, centers: Centers, rows: Ints | None = None) -> Floats:
        """The block of distances from points (all, or `rows`) to centres: shape (points, centres)."""

    @abstractmethod
    def nearest(self, centers: Centers, depth: int = 1) -> tuple[Labels, Floats]:
        """Each point's `depth` nearest centres and its distances to them, nearest first; -1 and inf for none."""

    @abstractmethod
    def neighbors(self, sites: Ints, radii: Floats, *, limit: int | None = None) -> Neighbors:
        """For each site, every point i at a finite distance of at most radii[i] from it."""

    @abstractmethod
    def take(self, rows: Ints) -> Space:
        """The space of some of the points. Sites keep their numbers."""

    def coordinates(self, sites: Ints) -> Floats:
        """Dense float64 rows in which the distance is Euclidean (unit rows under cosine), for free centres."""
        raise NotImplementedError

    def fingerprint_arrays(self) -> list[Array]:
        raise NotImplementedError
