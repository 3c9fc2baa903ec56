"""What cost is: each objective, as a power of the distance and a way to total it."""

from dataclasses import dataclass

import numpy as np

from foci._support.arrays import Floats


@dataclass(frozen=True)
class Objective:
    name: str
    title: str
    power: int
    """A point costs its weight times its distance to this power."""
    is_sum: bool
    """Whether the points' costs add up. If not the largest counts, and weights play no part."""
    wording: str
    is_pairwise: bool = False
    """Whether it has no centres, and is a total over the pairs of points within each cluster."""

    def costs(self, distances: Floats, weights: Floats) -> Floats:
        """Each point's cost. `weights` must be positive, and broadcast against `distances`."""
        if not self.is_sum:
            return distances
        return weights * (distances * distances if self.power == 2 else distances)

    def totals(self, block: Floats, weights: Floats) -> Floats:
        """The cost of each column of distances."""
        if not self.is_sum:
            return block.max(axis=0)
        return np.einsum("i,ij->j", weights, block * block if self.power == 2 else block)

    def total(self, costs: Floats) -> float:
        return float(np.sum(costs) if self.is_sum else np.max(costs))


KMEANS = Objective("kmeans", "k-means", 2, True, "sum of squared distances")
SPHERICAL_KMEANS = Objective("kmeans", "spherical k-means", 1, True, "sum of 1 − cos")
KMEDIAN = Objective("kmedian", "k-median", 1, True, "sum of distances")
KCENTER = Objective("kcenter", "k-center", 1, False, "largest distance")

DIAMETER = Objective("diameter", "min-diameter clustering", 1, False, "largest distance within a cluster", True)
MINSUM = Objective("minsum", "min-sum clustering", 1, True, "sum of distances within clusters", True)
MINSUM_SQUARED = Objective(
    "minsum_squared", "min-sum clustering", 2, True, "sum of squared distances within clusters", True
)

OBJECTIVES = {objective.name: objective for objective in (KMEANS, KMEDIAN, KCENTER, DIAMETER, MINSUM, MINSUM_SQUARED)}


def objective_named(name: str, metric: str) -> Objective:
    if not isinstance(name, str) or name not in OBJECTIVES:
        raise ValueError(f"Unknown objective {name!r}. Choose one of {', '.join(OBJECTIVES)}.")
    return SPHERICAL_KMEANS if (name, metric) == ("kmeans", "cosine") else OBJECTIVES[name]


FREE_CENTERS = {
    "kmeans": ("euclidean", "cosine"),
    "kmedian": ("euclidean", "manhattan", "hamming"),
    "kcenter": ("euclidean", "chebyshev"),
}
"""For each objective, the distances under which a cluster has a best centre that foci can compute."""


def has_free_centers(objective: str, metric: str) -> bool:
    return metric in FREE_CENTERS.get(objective, ())


def no_free_centers(objective: str, metric: str) -> str:
    offered = "; ".join(f"{name} under {' or '.join(metrics)}" for name, metrics in FREE_CENTERS.items())
    return (
        f"{objective} under the {metric} distance has no free centres (there are for {offered}). "
        'Use candidates="points".'
    )
