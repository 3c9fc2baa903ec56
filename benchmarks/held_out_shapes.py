"""Further shapes with planted answers. No number was tuned on them, so the gauntlet reports them apart."""

import math

import numpy as np

from benchmarks.graph_shapes import PlantedGraph, graph_of
from benchmarks.shapes import Planted, Shape, around, far_apart, noisy_copies


def _even(n: int, k: int) -> np.ndarray:
    return np.full(k, n // k)


def nested_scales(n: int, rng: np.random.Generator) -> Planted:
    """Each cluster lies twice as far out as the last, and is half as large."""
    sizes = np.maximum(n >> np.arange(1, 21), 1)
    directions = rng.normal(size=(20, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return around(100 * 2.0 ** np.arange(20)[:, None] * directions, sizes, rng)


def far_from_the_origin(n: int, rng: np.random.Generator) -> Planted:
    return around(1e6 + far_apart(12, 5, 40, rng), _even(n, 12), rng)


def rare_in_many_columns(n: int, rng: np.random.Generator) -> Planted:
    """In 48 columns: ten large clusters, and ten of two rows."""
    return around(far_apart(20, 48, 10 * n**0.5, rng), np.append(_even(n - 20, 10), [2] * 10), rng)


def heavy_rows_in_a_crowd(n: int, rng: np.random.Generator) -> Planted:
    """Twelve rows of one cloud each weigh as much as all the others, and so deserve centres."""
    labels = np.zeros(n, np.int64)
    labels[rng.choice(n, 12, replace=False)] = np.arange(1, 13)
    return Planted(rng.normal(size=(n, 6)), labels, np.where(labels > 0, n, 1.0))


def whole_numbers(n: int, rng: np.random.Generator) -> Planted:
    """Rounded rows, so that copies and ties are everywhere."""
    planted = around(far_apart(16, 3, 30, rng), _even(n, 16), rng)
    return Planted(planted.data.round(), planted.labels)


def periodic_rows(n: int, rng: np.random.Generator) -> Planted:
    """The rows cycle through 16 clusters, and the very last ones form three more."""
    labels = np.append(np.arange(n - 6) % 16, [16, 16, 17, 17, 18, 18])
    return Planted(far_apart(19, 4, 20 * n**0.5, rng)[labels] + rng.normal(size=(n, 4)), labels)


def many_small_clusters(n: int, rng: np.random.Generator) -> Planted:
    """Up to 1,000 equal clusters in three columns."""
    k = min(n // 5, 1000)
    return around(far_apart(k, 3, 30, rng), _even(n, k), rng)


def thin_rods(n: int, rng: np.random.Generator) -> Planted:
    """Clusters that are ten times as long as they are wide, each in its own direction."""
    planted = around(far_apart(14, 5, 500, rng), _even(n, 14), rng)
    axes = rng.normal(size=(14, 5))
    along = rng.uniform(-10, 10, (len(planted.labels), 1))
    return Planted(planted.data + along * axes[planted.labels], planted.labels)


def mostly_weightless(n: int, rng: np.random.Generator) -> Planted:
    """Only the first row of each cluster, and one in twenty of the others, have any weight."""
    planted = around(far_apart(10, 4, 100, rng), _even(n, 10), rng)
    weights = (rng.random(len(planted.labels)) < 0.05).astype(float)
    weights[np.unique(planted.labels, return_index=True)[1]] = 1
    return Planted(planted.data, planted.labels, weights)


def rare_scaffolds(n: int, rng: np.random.Generator) -> Planted:
    """Five common fingerprints, and 20 rare ones that weigh enough to deserve centres."""
    planted = noisy_copies(rng.random((25, 512)) < 0.1, np.append(_even(n - 60, 5), [3] * 20), 2, rng)
    return Planted(planted.data, planted.labels, np.where(planted.labels < 5, 1, max(n / 200, 1)))


def short_baskets(n: int, rng: np.random.Generator) -> Planted:
    """Twenty sets of six items, which share none. Each row adds or drops one item."""
    return noisy_copies(np.repeat(np.eye(20, dtype=bool), 6, axis=1), _even(n, 20), 1, rng)


def _renumbered(sources, targets, lengths, centers, rng: np.random.Generator) -> PlantedGraph:
    nodes = rng.permutation(max(sources.max(), targets.max()) + 1)
    return PlantedGraph(graph_of(nodes[sources], nodes[targets], len(nodes), lengths), len(centers), nodes[centers])


def distant_trees(n: int, rng: np.random.Generator) -> PlantedGraph:
    """Eight binary trees, whose roots have few edges. Long edges join their last leaves."""
    size = 2 ** int(math.log2(n / 8 + 1)) - 1
    roots, children = size * np.arange(8), np.arange(1, size)
    sources = np.append(roots[:, None] + children, roots[:-1] + size - 1)
    targets = np.append(roots[:, None] + (children - 1) // 2, roots[1:] + size - 1)
    return _renumbered(sources, targets, np.append(np.ones(8 * (size - 1)), [1000] * 7), roots, rng)


def archipelago(n: int, rng: np.random.Generator) -> PlantedGraph:
    """Up to 30 separate paths of uneven lengths, each with a centre in its middle."""
    k = min(30, n // 10)
    sizes = 2 + rng.multinomial(n - 2 * k, rng.dirichlet(np.full(k, 0.5)))
    ends = np.cumsum(sizes)
    sources = np.setdiff1d(np.arange(n), ends - 1)
    return _renumbered(sources, sources + 1, None, ends - (sizes + 1) // 2, rng)


def remote_outposts(n: int, rng: np.random.Generator) -> PlantedGraph:
    """A square grid with four centres, and twelve single nodes at the ends of very long edges."""
    side = math.isqrt(n)
    grid = np.arange(side * side).reshape(side, side)
    outposts = grid.size + np.arange(12)
    sources = np.concatenate([grid[1:].ravel(), grid[:, 1:].ravel(), outposts])
    targets = np.concatenate([grid[:-1].ravel(), grid[:, :-1].ravel(), rng.choice(grid.size, 12)])
    lengths = np.where(sources < grid.size, 1.0, n * side)
    lines = side * np.array([1, 3]) // 4
    return _renumbered(sources, targets, lengths, np.append(grid[np.ix_(lines, lines)], outposts), rng)


HELD_OUT_SHAPES: list[Shape] = [
    nested_scales,
    far_from_the_origin,
    rare_in_many_columns,
    heavy_rows_in_a_crowd,
    whole_numbers,
    periodic_rows,
    many_small_clusters,
    thin_rods,
    mostly_weightless,
]
HELD_OUT_BIT_SHAPES: list[Shape] = [rare_scaffolds, short_baskets]
HELD_OUT_GRAPH_SHAPES = [distant_trees, archipelago, remote_outposts]
