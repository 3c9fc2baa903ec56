"""The reduction over tiles that costs one cluster from many sites."""

from typing import Any

import numpy as np

from foci._support.arrays import Array, Floats, Ints
from foci.kernels.compile import kernel
from foci.kernels.distance.curves import Curve, to_distances
from foci.kernels.distance.tiles import TILE_ROWS, TILE_SIZE, tile
from foci.kernels.simd import LANES, fma, load, maximum, scratch, splat, store, where


@kernel
def site_costs(
    points: Any, curve: Curve, is_squared: bool, rows: Array, weights: Floats, panels: Array, costs: Floats, worst: Ints
) -> None:
    """Add what these rows would cost from each site. Without weights, find the largest distance, and its row."""
    block = scratch(TILE_SIZE, np.float64)
    for start in range(0, len(rows), TILE_ROWS):
        some = rows[start : start + TILE_ROWS]
        for p in range(len(panels)):
            tile(points, some, panels[p], block)
            total, farthest, so_far = splat(0.0), splat(0), load(costs, p * LANES)
            if len(weights):
                for r in range(len(some)):
                    cost = to_distances(curve, load(block, r * LANES))
                    total = fma(cost * cost if is_squared else cost, splat(weights[start + r]), total)
                store(costs, p * LANES, so_far + total)
                continue
            for r in range(len(some)):
                keys = load(block, r * LANES)
                total, farthest = maximum(total, keys), where(total < keys, splat(start + r), farthest)
            total = to_distances(curve, total)
            store(worst, p * LANES, where(so_far < total, farthest, load(worst, p * LANES)))
            store(costs, p * LANES, maximum(so_far, total))
