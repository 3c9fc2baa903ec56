"""Seeded inputs of awkward shapes, each with a planted answer that the default should match."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foci._support.arrays import members_of


@dataclass(frozen=True)
class Planted:
    """Rows, and the clusters that they were drawn from."""

    data: np.ndarray
    labels: np.ndarray
    weights: np.ndarray | None = None

    @property
    def k(self) -> int:
        return int(self.labels.max()) + 1

    @property
    def centers(self) -> np.ndarray:
        """For each cluster, the row nearest its mean: the planted answer where centres lie on points."""
        middles = []
        for members in members_of(self.labels, self.k):
            weights = None if self.weights is None else self.weights[members]
            mean = np.average(self.data[members], axis=0, weights=weights)
            middles.append(members[np.square(self.data[members] - mean).sum(axis=1).argmin()])
        return np.array(middles)


Shape = Callable[[int, np.random.Generator], Planted]


def around(centers: np.ndarray, sizes: np.ndarray, rng: np.random.Generator) -> Planted:
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    return Planted(centers[labels] + rng.normal(size=(len(labels), centers.shape[1])), labels)


def far_apart(count: int, width: int, gap: float, rng: np.random.Generator) -> np.ndarray:
    """Distinct corners of a lattice, so that no two are nearer than `gap`."""
    side = int(np.ceil((4 * count) ** (1 / width))) + 1
    corners = np.unique(rng.integers(side, size=(8 * count, width)), axis=0)
    return gap * rng.permutation(corners)[:count].astype(float)


def wild_rows(n: int, rng: np.random.Generator) -> Planted:
    """One normal cluster in 16 columns, with 30 rows multiplied by 100,000."""
    rows = rng.normal(size=(n, 16))
    labels = np.zeros(n, np.int64)
    wild = rng.choice(n, 30, replace=False)
    rows[wild] *= 1e5
    labels[wild] = np.arange(1, 31)
    return Planted(rows, labels)


def far_specks(n: int, rng: np.random.Generator) -> Planted:
    """Five large clusters, and up to 45 far ones of three rows."""
    specks = min(45, n // 10)
    sizes = np.array([(n - 3 * specks) // 5] * 5 + [3] * specks)
    return around(far_apart(len(sizes), 8, 30 * n**0.5, rng), sizes, rng)


def faint_specks(n: int, rng: np.random.Generator) -> Planted:
    """In the plane: 20 large clusters, and 20 of three rows just far enough away to deserve their centres."""
    sizes = np.array([(n - 60) // 20] * 20 + [3] * 20)
    near = far_apart(20, 2, 12, rng)
    angles = np.linspace(0, 2 * np.pi, 20, endpoint=False)
    far = near.mean(axis=0) + (100 + n**0.5) * np.column_stack([np.cos(angles), np.sin(angles)])
    return around(np.vstack([near, far]), sizes, rng)


def zipf_sizes(n: int, rng: np.random.Generator) -> Planted:
    """Up to 200 separated clusters, whose sizes fall as a power of their rank."""
    shares = np.arange(1, min(200, n // 10) + 1) ** -1.5
    sizes = np.maximum(n * shares / shares.sum(), 1).astype(np.int64)
    return around(far_apart(len(sizes), 8, 1000, rng), sizes, rng)


def mostly_copies(n: int, rng: np.random.Generator) -> Planted:
    """One row many times over, and ten clusters of the 200 others."""
    each = min(20, n // 20)
    planted = around(far_apart(11, 4, 50, rng), np.array([n - 10 * each] + [each] * 10), rng)
    planted.data[planted.labels == 0] = planted.data[planted.labels.argmin()]
    return planted


def sorted_rows(n: int, rng: np.random.Generator) -> Planted:
    """Clusters of uneven sizes, one after another."""
    sizes = 1 + rng.multinomial(n - 30, rng.dirichlet(np.full(30, 0.5)))
    planted = around(far_apart(30, 4, 100, rng), sizes, rng)
    order = np.argsort(planted.labels, kind="stable")
    return Planted(planted.data[order], planted.labels[order])


def extreme_weights(n: int, rng: np.random.Generator) -> Planted:
    """Even clusters, with weights that span twelve orders of magnitude."""
    planted = around(far_apart(20, 4, 1000, rng), np.full(20, n // 20), rng)
    return Planted(planted.data, planted.labels, 10 ** rng.uniform(-6, 6, len(planted.data)))


def heavy_tails(n: int, rng: np.random.Generator) -> Planted:
    """Separated clusters whose rows follow Student's t with three degrees of freedom."""
    labels = rng.permutation(np.arange(n) % 15)
    return Planted(far_apart(15, 6, 200, rng)[labels] + rng.standard_t(3, size=(n, 6)), labels)


def near_twins(n: int, rng: np.random.Generator) -> Planted:
    """k near n: up to 3,000 rows, a tenth of which lie beside another."""
    n = min(n, 3000)
    sizes = np.array([2] * (n // 10) + [1] * (n - 2 * (n // 10)))
    return around(far_apart(len(sizes), 3, 100, rng), sizes, rng)


def noisy_copies(prototypes: np.ndarray, sizes: np.ndarray, flips: int, rng: np.random.Generator) -> Planted:
    """Binary rows, each its prototype with so many bits flipped."""
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    rows = prototypes[labels]
    for columns in rng.integers(rows.shape[1], size=(flips, len(rows))):
        rows[np.arange(len(rows)), columns] ^= True
    return Planted(rows, labels)


def zipf_scaffolds(n: int, rng: np.random.Generator) -> Planted:
    """Fingerprints round up to 40 scaffolds, whose numbers fall as a power of their rank."""
    shares = np.arange(1, min(40, n // 10) + 1) ** -1.5
    sizes = np.maximum(n * shares / shares.sum(), 1).astype(np.int64)
    return noisy_copies(rng.random((len(sizes), 256)) < 0.2, sizes, 3, rng)


BIT_SHAPES: list[Shape] = [zipf_scaffolds]
SHAPES: list[Shape] = [
    wild_rows,
    far_specks,
    faint_specks,
    zipf_sizes,
    mostly_copies,
    sorted_rows,
    extreme_weights,
    heavy_tails,
    near_twins,
]
